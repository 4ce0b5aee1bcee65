/* Checking calls of built-ins, with one function for each type rule of dsl/builtins.def. */
#include "dsl/format.h"
#include "passes/check/checker.h"

#include <string.h>

static const gki_type *refuse(gki_checker *c, const gk_node *call, size_t argument, const char *wanted) {
    return gki_mistake(c, call->kids[argument], "%s needs %s here, but this is %s", call->name, wanted,
                       gki_type_text(c->cx, call->kids[argument]->type));
}

const gki_type *gki_operand_type(const gk_node *call) {
    gki_rule rule = gki_rule_of(call);
    const gki_type *type = gki_promoted(gki_leaf(call->kids[0]->type));
    for (size_t i = 1; type && i < call->count && call->op != GKI_ROTL; i++)
        type = gki_common_type(type, gki_leaf(call->kids[i]->type));
    if (!type || rule == GKI_RULE_NUMERIC || rule == GKI_RULE_BITS) return type;
    if (strcmp(call->name, gki_builtins[call->op].name) != 0) return gki_with_scalar(type, GK_FLOAT);
    return gki_is_floating(type) || call->op == GKI_DOT || call->op == GKI_CROSS ? type
                                                                                 : gki_with_scalar(type, GKI_UNSIZED);
}

static const gki_type *arithmetic_type(gki_checker *c, const gk_node *call) {
    gki_rule rule = gki_rule_of(call);
    for (size_t i = 0; i < call->count; i++) {
        const gki_type *type = gki_value_type(c, call->kids[i]);
        if (!gki_is_number(type)) return refuse(c, call, i, "a number");
        if (rule == GKI_RULE_PREDICATE && !gki_is_scalar(type)) return refuse(c, call, i, "a scalar");
        if ((rule == GKI_RULE_BITS || call->op == GKI_OPAQUE) && !(gki_is_scalar(type) && gki_is_integer(type)))
            return refuse(c, call, i, "an integer");
        if (rule == GKI_RULE_GEOMETRY && (!gki_is_vector(type) || (call->op == GKI_CROSS && type->lanes != 3)))
            return refuse(c, call, i, call->op == GKI_CROSS ? "a 3-vector" : "a vector");
    }
    const gki_type *type = gki_operand_type(call);
    if (!type) return gki_mistake(c, call, "the vectors in %s have different lengths", call->name);
    if (rule == GKI_RULE_BITS && type->scalar == GKI_ISIZE)
        return gki_mistake(c, call, "%s depends on the width, which isize leaves open; cast it to uint or ulong",
                           call->name);
    if (rule == GKI_RULE_PREDICATE) return gki_scalar(GK_BOOL);
    if (call->op == GKI_POPCOUNT || call->op == GKI_CLZ) return gki_scalar(GK_INT);
    return call->op == GKI_DOT || call->op == GKI_LENGTH ? gki_scalar(type->scalar) : type;
}

static void fold(gk_node *call) {
    gki_value arguments[3];
    if (!gki_is_scalar(call->type) || !gki_can_fold(call->op)) return;
    const gki_type *type = gki_operand_type(call);
    for (size_t i = 0; i < call->count; i++) {
        if (!gki_known(call->kids[i])) return;
        arguments[i] = gki_convert_value(call->kids[i]->value, call->kids[i]->type, type);
    }
    call->value = gki_fold_builtin(call->op, type, arguments);
    call->flags |= GKI_KNOWN;
}

static gk_node *check_bitcast(gki_checker *c, gk_node *source) {
    gk_node *name = source->kids[0];
    if (name->kind != GK_NAME && name->kind != GK_TYPE_NAME) gki_fail(c->cx, name->span, "bitcast takes a type first");
    gk_node *syntax = gki_clone(name);
    syntax->kind = GK_TYPE_NAME;
    syntax = gki_check_type(c, syntax);
    gk_node *call = gki_checked_copy(source, GKI_KIDS(syntax, gki_check_expression(c, source->kids[1])));
    call->op = GKI_BITCAST;
    if (gki_has_mistaken_kid(call)) return call;
    const gki_type *from = gki_value_type(c, call->kids[1]), *to = syntax->type;
    /* A literal takes the width that it is read at. */
    bool fits = from->size == to->size || (from->scalar == GKI_UNSIZED && to->size == 4 * (size_t)from->lanes);
    if (from->scalar == GKI_ISIZE || to->scalar == GKI_ISIZE || to->scalar == GK_BOOL)
        gki_mistake(c, call, "bitcast needs fixed bits, which isize and bool do not have; cast first");
    else if (!from->size || !fits)
        gki_mistake(c, call, "bitcast needs equal sizes, but has %s and %s", to->name, gki_type_text(c->cx, from));
    else
        call->type = gki_spread(c, call, to);
    return call;
}

static const gki_type *derivative_type(gki_checker *c, const gk_node *call) {
    const gk_node *by = call->kids[1];
    const gki_type *type = gki_value_type(c, call->kids[0]), *variable = gki_value_type(c, by);
    if (!gki_is_number(type) || !gki_is_floating(type)) return refuse(c, call, 0, "a floating value");
    if (!gki_is_scalar(variable) || !gki_is_floating(variable)) return refuse(c, call, 1, "a floating variable");
    if (by->kind != GK_NAME || !by->decl || by->decl->flags & (GKI_GLOBAL | GKI_SHARED))
        return gki_mistake(c, by, "diff needs the name of a local variable or a parameter here");
    if (gki_is_array(by->type) && !gki_is_array(call->kids[0]->type))
        return gki_mistake(c, call, "the derivative by an array is taken element by element, but this is one value");
    return gki_spread(c, call,
                      type->scalar == GKI_UNSIZED ? gki_with_scalar(type, variable->scalar) : gki_promoted(type));
}

static const gki_type *atomic_type(gki_checker *c, const gk_node *call) {
    const gk_node *address = call->kids[0];
    if (!gki_is_reference(address->type) || gki_rank(address->type) > 1)
        return refuse(c, call, 0, "an address, as in &a[i]");
    const gki_type *type = address->type->element;
    bool bitwise = call->op >= GKI_ATOMIC_MIN && call->op <= GKI_ATOMIC_XOR;
    if (!gki_is_scalar(type) || (bitwise && gki_is_floating(type)))
        return refuse(c, call, 0, bitwise ? "an integer's address" : "a scalar's address");
    if (call->op != GKI_ATOMIC_LOAD) {
        if (!gki_check_passes(c, address, gki_pointer_type(c->cx, type, false), true)) return &gki_mistake_type;
        gki_mark_written(address, true);
    }
    for (size_t i = 1; i < call->count; i++)
        if (!gki_check_converts(c, call->kids[i], call->kids[i]->type, type)) return &gki_mistake_type;
    return call->op == GKI_ATOMIC_STORE ? &gki_void_type : type;
}

static const gki_type *command_type(gki_checker *c, const gk_node *call) {
    if (call->count && !gki_is_scalar(call->kids[0]->type)) return refuse(c, call, 0, "a scalar");
    if (call->count == 2 && call->kids[1]->kind != GK_STRING) return refuse(c, call, 1, "a string");
    if (call->op == GKI_UNZEROED && !c->scope->on_host)
        return gki_mistake(c, call, "unzeroed belongs before a program's local array, outside any forall");
    if (call->count && call->op == GKI_UNROLL &&
        !(gki_known(call->kids[0]) && gki_is_integer(call->kids[0]->type) && call->kids[0]->value.integer >= 1 &&
          call->kids[0]->value.integer <= 1024))
        return gki_mistake(c, call, "unroll takes a constant from 1 to 1024");
    if (call->op == GKI_VECTORIZE &&
        !(gki_known(call->kids[0]) && gki_is_integer(call->kids[0]->type) && call->kids[0]->value.integer >= 1 &&
          call->kids[0]->value.integer <= 64 && __builtin_popcountll((uint64_t)call->kids[0]->value.integer) == 1))
        return gki_mistake(c, call, "vectorize takes a constant power of two up to 64");
    return &gki_void_type;
}

static const gki_type *exchange_type(gki_checker *c, const gk_node *call) {
    const gki_type *type = call->kids[0]->type;
    if (!gki_is_scalar(type)) return refuse(c, call, 0, "a scalar");
    if (call->count > 1 && !(gki_is_scalar(call->kids[1]->type) && gki_is_integer(call->kids[1]->type)))
        return refuse(c, call, 1, "an integer");
    if (call->op == GKI_BALLOT) return gki_scalar(GK_UINT);
    if (call->op == GKI_BLOCK_ANY || call->op == GKI_BLOCK_ALL) return gki_scalar(GK_BOOL);
    return type->scalar == GKI_UNSIZED ? gki_scalar(GK_DOUBLE) : gki_promoted(type);
}

static const gki_type *wide_type(gki_checker *c, const gk_node *call) {
    size_t local = call->op == GKI_LOAD_WIDE ? 0 : 1;
    const gki_type *type = call->kids[local]->type;
    size_t bytes =
        gki_rank(type) == 1 && gki_known(type->extent) ? type->element->size * (size_t)type->extent->value.integer : 0;
    if (!bytes || (bytes % 16 != 0 && bytes != 8 && bytes != 4 && bytes != 2 && bytes != 1))
        return refuse(c, call, local, "an array of 1, 2, 4, 8 or a multiple of 16 bytes");
    const gki_type *pointer = gki_pointer_type(c->cx, type->element, false);
    if (!gki_check_passes(c, call->kids[0], pointer, true) || !gki_check_passes(c, call->kids[1], pointer, false))
        return &gki_mistake_type;
    gki_mark_written(call->kids[0], true);
    return &gki_void_type;
}

static const gki_type *memory_type(gki_checker *c, const gk_node *call) {
    const gki_type *type = call->kids[0]->type;
    if (call->op == GKI_LOAD_WIDE || call->op == GKI_STORE_WIDE) return wide_type(c, call);
    if (call->op == GKI_MISALIGNMENT) {
        int64_t bytes =
            gki_known(call->kids[1]) && gki_is_integer(call->kids[1]->type) ? call->kids[1]->value.integer : 0;
        if (!gki_is_reference(type)) return refuse(c, call, 0, "an address");
        return bytes > 0 && bytes <= 256 && !(bytes & (bytes - 1))
                   ? gki_scalar(GK_INT)
                   : refuse(c, call, 1, "a constant power of two up to 256");
    }
    if (!gki_is_array(type) || !gki_is_place(call->kids[0])) return refuse(c, call, 0, "an array");
    return gki_array_type(c->cx, gki_leaf(type), gki_element_count(type), GK_NO_BOUNDARY);
}

static const gki_type *guard_type(gki_checker *c, const gk_node *call) {
    for (size_t i = 0; i < 2; i++)
        if (!gki_is_scalar(call->kids[i]->type) || !gki_is_integer(call->kids[i]->type))
            return refuse(c, call, i, "an integer");
    return call->kids[2]->kind == GK_STRING ? gki_scalar(GK_BOOL) : refuse(c, call, 2, "a string");
}

static const gki_type *trait_type(gki_checker *c, const gk_node *call) {
    const char *name = call->kids[0]->kind == GK_STRING ? call->kids[0]->name : "";
    if (strcmp(name, "cpu") == 0 || strcmp(name, "lanes") == 0 || strcmp(name, "forward_progress") == 0)
        return gki_scalar(GK_BOOL);
    return gki_mistake(c, call->kids[0], "profile_has takes \"cpu\", \"lanes\" or \"forward_progress\"");
}

static const gki_type *format_type(gki_checker *c, const gk_node *call) {
    if (call->kids[0]->kind != GK_STRING) return refuse(c, call, 0, "a string");
    size_t next = 1;
    gki_conversion conversion = {.end = call->kids[0]->name};
    for (; gki_next_conversion(conversion.end, &conversion); next++) {
        char letter = conversion.letter;
        if (!letter || !strchr("diuxXocfFeEgGs", letter))
            return gki_mistake(c, call->kids[0], "printf has no conversion '%.*s'",
                               (int)(conversion.end - conversion.start), conversion.start);
        if (next == call->count) return gki_mistake(c, call, "the format needs more arguments");
        const gki_type *type = call->kids[next]->type;
        bool integer = strchr("diuxXoc", letter);
        if (letter == 's' ? type->kind != GKI_TEXT : !gki_is_scalar(type) || gki_is_integer(type) != integer)
            return refuse(c, call, next, letter == 's' ? "a string" : integer ? "an integer" : "a floating value");
    }
    return next == call->count ? &gki_void_type : gki_mistake(c, call->kids[next], "the format has no place for this");
}

gk_node *gki_check_builtin(gki_checker *c, gk_node *source, gki_builtin builtin) {
    const gki_builtin_row *row = &gki_builtins[builtin];
    if (source->count < row->fewest || source->count > row->most) {
        gk_node *call = gki_checked_copy(source, source->count, source->kids);
        bool few = source->count < row->fewest;
        unsigned bound = few ? row->fewest : row->most;
        gki_mistake(c, call, "%s takes %s%u argument%s, not %u", call->name,
                    row->fewest == row->most ? ""
                    : few                    ? "at least "
                                             : "at most ",
                    bound, bound == 1 ? "" : "s", call->count);
        return call;
    }
    if (row->rule == GKI_RULE_REINTERPRET) return check_bitcast(c, source);
    if (row->rule == GKI_RULE_REDUCTION || row->rule == GKI_RULE_PREFIXES)
        return gki_check_reduction(c, source, builtin);
    bool per_element = row->rule <= GKI_RULE_BITS || row->rule == GKI_RULE_DERIVATIVE;
    gk_node *call = gki_check_arguments(c, source, per_element && c->scope->elementwise);
    call->op = (uint8_t)builtin;
    gki_seal(call);
    if (gki_has_mistaken_kid(call)) return call;
    switch (row->rule) {
    case GKI_RULE_DERIVATIVE: call->type = derivative_type(c, call); break;
    case GKI_RULE_ATOMIC: call->type = atomic_type(c, call); break;
    case GKI_RULE_COMMAND: call->type = command_type(c, call); break;
    case GKI_RULE_FORMAT: call->type = format_type(c, call); break;
    case GKI_RULE_LANE:
    case GKI_RULE_COLLECTIVE: call->type = exchange_type(c, call); break;
    case GKI_RULE_MEMORY: call->type = memory_type(c, call); break;
    case GKI_RULE_TEXTURE: call->type = gki_texel_type(c, call); break;
    case GKI_RULE_TRAIT: call->type = trait_type(c, call); break;
    case GKI_RULE_CHECK: call->type = guard_type(c, call); break;
    default: call->type = gki_spread(c, call, arithmetic_type(c, call)); fold(call);
    }
    return call;
}

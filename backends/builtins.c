/* Built-ins in C: each is a function that both targets have, or a row of the prelude. */
#include "ast/print.h"
#include "backends/legalizer.h"
#include "dsl/format.h"

#include <string.h>

static const char *space_word(gki_space space) {
    static const char *const WORDS[] = {"private", "global", "shared", "constant"};
    return WORDS[space];
}

static gk_node *call_with(gki_legalizer *z, const char *name, const gk_node *call, size_t first, const gki_type *type,
                          bool exactly) {
    gk_node *arguments[3];
    for (size_t i = 0; i < call->count; i++)
        arguments[i] = i < first ? gki_c_expression(z, call->kids[i]) : gki_c_value(z, call->kids[i], type, exactly);
    return gki_call(z->cx, name, call->count, arguments);
}

gk_node *gki_c_apart(gki_legalizer *z, gk_node *value) {
    if (z->unit->is_mended) return value;
    return gki_call(z->cx, gki_helper_name(z, "apart", NULL, 0), 1, &value);
}

static gk_node *arithmetic(gki_legalizer *z, const gk_node *call) {
    const gki_type *type = gki_sized(z, gki_operand_type(call));
    const char *name = gki_builtins[call->op].name;
    gki_rule rule = gki_rule_of(call);
    if (call->op == GKI_SQRT && type->scalar == GK_FLOAT) gki_helper_name(z, "rounding", NULL, 0);
    if (call->op == GKI_ABS && gki_is_unsigned(type)) return gki_c_value(z, call->kids[0], type, true);
    if (call->op == GKI_ABS && gki_is_floating(type)) return call_with(z, "fabs", call, 0, type, true);
    if (z->unit->inlines_math && rule == GKI_RULE_MATH) {
        const char *row = type->size == 8 ? name : gki_format(z->cx, "%sf", name);
        if (gki_has_row(row)) return call_with(z, gki_helper_name(z, row, NULL, 0), call, 0, type, false);
    }
    if (call->op == GKI_ROTL)
        return gki_call(z->cx, gki_typed_helper(z, name, type),
                        GKI_KIDS(gki_c_value(z, call->kids[0], type, false),
                                 gki_c_value(z, call->kids[1], gki_scalar(GK_INT), false)));
    bool is_native = rule == GKI_RULE_MATH || rule == GKI_RULE_PREDICATE ||
                     ((call->op == GKI_MIN || call->op == GKI_MAX) && gki_is_integer(type));
    gk_node *result = call_with(z, is_native ? name : gki_typed_helper(z, name, type), call, 0, type, is_native);
    bool is_extreme = call->op == GKI_MIN || call->op == GKI_MAX || call->op == GKI_CLAMP;
    bool may_merge = is_extreme && call->type->scalar == GK_INT && !(call->flags & GKI_FEEDS_NO_EXTREME);
    return may_merge ? gki_c_apart(z, result) : result;
}

static gk_node *bitcast(gki_legalizer *z, const gk_node *call) {
    const gki_type *from = gki_sized(z, call->kids[1]->type), *to = call->type;
    const char *name = gki_helper_name(z, "bitcast", gki_format(z->cx, "%s_to_%s", from->name, to->name), 'T',
                                       gki_c_type(z, to, true), 'X', gki_c_type(z, from, true), 0);
    return gki_call(z->cx, name, GKI_KIDS(gki_c_expression(z, call->kids[1])));
}

static gk_node *atomic(gki_legalizer *z, const gk_node *call) {
    static const struct {
        const char *cuda, *opencl, *updated;
    } KINDS[] = {{"atomicAdd", "add", "now + v"},
                 {"atomicMin", "min", "now < v ? now : v"},
                 {"atomicMax", "max", "now > v ? now : v"},
                 {"atomicAnd", "and", "now & v"},
                 {"atomicOr", "or", "now | v"},
                 {"atomicXor", "xor", "now ^ v"},
                 {"atomicExch", "xchg", "v"},
                 {"atomicCAS", "cmpxchg", "now == old ? v : now"},
                 {"", "", "now"},
                 {"", "", "v"}};
    gk_context *cx = z->cx;
    const gki_type *type = call->kids[0]->type->element;
    gki_space space = gki_space_of(z, call->kids[0]);
    if (space != GKI_GLOBAL_SPACE && space != GKI_SHARED_SPACE)
        gki_fail(cx, call->span, "an atomic applies to an argument's or to shared memory");
    int kind = call->op - GKI_ATOMIC_ADD;
    bool is_long = type->size == 8, is_native = gki_is_integer(type) && type->size >= 4 && call->op <= GKI_ATOMIC_CAS;
    const char *row = is_native ? (call->op == GKI_ATOMIC_CAS ? "atomic_cas" : "atomic") : "atomic_update",
               *updated = KINDS[kind].updated;
    if (call->op > GKI_ATOMIC_CAS) row = gki_builtins[call->op].name;
    if (call->op == GKI_ATOMIC_ADD && gki_is_floating(type) && type->size >= 4) row = "atomic_sum";
    if (call->op == GKI_ATOMIC_ADD && type->scalar == GK_BOOL) updated = "now | v";
    if (call->op == GKI_ATOMIC_ADD && type->scalar == GK_HALF)
        updated = gki_format(cx, "%s(%s(now) + gk_from_half(v))", gki_helper_name(z, "to_half", NULL, 0),
                             gki_helper_name(z, "from_half", NULL, 0));
    if (is_long) gki_helper_name(z, "long_atomics", NULL, 0);
    z->unit->uses_long_atomics |= is_long;
    const char *c_type = gki_c_type(z, type, true), *value = gki_format(cx, ", %s v", c_type);
    bool keeps_sign = is_native && (call->op == GKI_ATOMIC_MIN || call->op == GKI_ATOMIC_MAX);
    const char *name = gki_helper_name(
        z, row,
        gki_format(cx, "%s%s%s_%s", KINDS[kind].opencl, call->op <= GKI_ATOMIC_CAS ? "_" : "", space_word(space),
                   type->name),
        'T', c_type, 'S', gki_c_space(z, space), 'W',
        keeps_sign ? c_type : gki_c_type(z, gki_scalar(is_long ? GK_ULONG : GK_UINT), false), 'C', KINDS[kind].cuda,
        'O', gki_format(cx, "%s_%s", is_long ? "atom" : "atomic", is_native ? KINDS[kind].opencl : "cmpxchg"), 'X',
        updated, 'A',
        call->count == 1   ? ""
        : call->count == 2 ? value
                           : gki_format(cx, ", %s old%s", c_type, value),
        0);
    gk_node *result = call_with(z, name, call, 1, type, false);
    if (call->op != GKI_ATOMIC_LOAD) return result;
    gk_node *writable = gki_call(cx, gki_format(cx, "%s%s *", gki_c_space(z, space), c_type), 1, result->kids);
    return gki_with_kid(result, 0, gki_with_flags(writable, GKI_C_CAST));
}

static gk_node *exchange(gki_legalizer *z, const gk_node *call) {
    static const struct {
        const char *word, *from, *cuda, *ptx;
    } LANES[] = {{"read", "by", "", "idx"},
                 {"up", "lane - by", "_up", "up"},
                 {"down", "lane + by", "_down", "down"},
                 {"xor", "lane ^ by", "_xor", "bfly"}};
    static const char *const COMBINED[][2] = {{"a + b", "a + b"},
                                              {"min(a, b)", "a < b || a != a ? a : b"},
                                              {"max(a, b)", "a > b || a != a ? a : b"},
                                              {"a | b"},
                                              {"a & b"}}; /* for integers, and for floats */
    gk_context *cx = z->cx;
    const gki_type *type = call->op == GKI_BALLOT ? gki_scalar(GK_BOOL) : gki_sized(z, call->type);
    const char *c_type = gki_c_type(z, gki_promoted(type), false), *name = NULL;
    gk_node *value = gki_c_value(z, call->kids[0], type, false), *scratch = gki_name(cx, "gk_scratch");
    if (call->op == GKI_BALLOT) return gki_call(cx, gki_helper_name(z, "ballot", NULL, 0), GKI_KIDS(value, scratch));
    if (gki_rule_of(call) == GKI_RULE_COLLECTIVE) {
        name = gki_helper_name(z, "block", gki_format(cx, "%s_%s", call->name + strlen("block_"), type->name), 'T',
                               c_type, 'X', COMBINED[call->op - GKI_BLOCK_SUM][gki_is_floating(type)], 0);
        return gki_call(cx, name, GKI_KIDS(value, scratch));
    }
    int kind = call->op - GKI_LANE_READ;
    name = gki_helper_name(z, "lane", gki_format(cx, "%s_%s", LANES[kind].word, type->name), 'T', c_type, 'X',
                           LANES[kind].from, 'C', LANES[kind].cuda, 'P', LANES[kind].ptx, 'E',
                           call->op == GKI_LANE_UP ? "0" : "31", 0);
    return gki_call(cx, name, GKI_KIDS(value, gki_c_value(z, call->kids[1], gki_scalar(GK_INT), false), scratch));
}

static gk_node *wide_access(gki_legalizer *z, const gk_node *call) {
    gk_context *cx = z->cx;
    bool loads = call->op == GKI_LOAD_WIDE;
    const gki_type *array = call->kids[!loads]->type;
    size_t count = (size_t)array->extent->value.integer, bytes = count * array->element->size;
    gki_space to = gki_space_of(z, call->kids[0]), from = gki_space_of(z, call->kids[1]), far = loads ? from : to,
              near = loads ? to : from;
    if (near != GKI_PRIVATE_SPACE || far == GKI_PRIVATE_SPACE || far == GKI_CONSTANT_SPACE)
        gki_fail(cx, call->span, "%s moves a thread's own array %s an argument's or shared memory", call->name,
                 loads ? "from" : "to");
    const char *word = bytes >= 16  ? "uint4"
                       : bytes == 8 ? "uint2"
                                    : gki_c_type(z,
                                                 gki_scalar(bytes == 4   ? GK_UINT
                                                            : bytes == 2 ? GK_USHORT
                                                                         : GK_UCHAR),
                                                 false);
    const char *suffix =
        gki_format(cx, "%s%zu_%s", far == GKI_SHARED_SPACE ? "shared_" : "", count, array->element->name);
    const char *name =
        gki_helper_name(z, loads ? "load" : "store", suffix, 'T', gki_c_type(z, array->element, true), 'W', word, 'C',
                        gki_format(cx, "%zu", count), 'K', gki_format(cx, "%zu", (bytes + 15) / 16), 'D',
                        gki_c_space(z, to), 'S', gki_c_space(z, from), 0);
    return call_with(z, name, call, 2, NULL, false);
}

static gk_node *fault_check(gki_legalizer *z, const gk_node *call) {
    gk_context *cx = z->cx;
    gki_nodes arguments = {0};
    bool asserts = call->op == GKI_ASSERT;
    const gki_type *type =
        asserts ? gki_scalar(GK_BOOL) : gki_sized(z, gki_common_type(call->kids[0]->type, call->kids[1]->type));
    if (!asserts && type->scalar != GK_INT) type = gki_scalar(GK_LONG);
    for (size_t i = 0; i < (asserts ? 1U : 2U); i++) {
        gk_node *argument = gki_c_value(z, call->kids[i], type, false);
        GKI_PUSH(cx, &arguments, argument);
    }
    GKI_PUSH(cx, &z->unit->sites, (gk_node *)call);
    GKI_PUSH(cx, &arguments, gki_int(cx, (int64_t)z->unit->sites.count));
    GKI_PUSH(cx, &arguments, gki_name(cx, "gk_fault"));
    return gki_call(cx, asserts ? gki_helper_name(z, "assert", NULL, 0) : gki_typed_helper(z, call->name, type),
                    arguments.count, arguments.items);
}

static void append_quoted(gki_text *format, const char *text) {
    gki_printer printer = {.text = {format->cx}, .for_c = true};
    gki_print_expression(&printer, gki_string_literal(format->cx, text), 0);
    gki_append(format, gki_string(&printer.text));
}

/* The targets spell the modifier for 64 bits differently, so the format is cut around a macro there. */
static gk_node *print_formatted(gki_legalizer *z, const gk_node *call) {
    gk_context *cx = z->cx;
    gki_text format = {.cx = cx}, piece = {.cx = cx};
    gk_node *result = gki_clone(call);
    gki_conversion conversion = {.end = call->kids[0]->name};
    const char *rest = conversion.end;
    gki_helper_name(z, "printf", NULL, 0);
    for (size_t i = 1; gki_next_conversion(rest, &conversion); i++, rest = conversion.end) {
        const gki_type *type =
            gki_is_scalar(call->kids[i]->type) ? gki_sized(z, gki_promoted(call->kids[i]->type)) : call->kids[i]->type;
        char letter = conversion.letter;
        if ((letter == 'd' || letter == 'i') && gki_is_unsigned(type)) letter = 'u';
        if (letter == 'c') type = gki_scalar(GK_INT);
        gki_append_bytes(&piece, rest, (size_t)(conversion.modifier - rest));
        if (gki_is_integer(type) && type->size == 8) {
            append_quoted(&format, gki_string(&piece));
            gki_appendf(&format, " %s ", gki_helper_name(z, "LONG", NULL, 0));
            piece.length = 0;
        }
        gki_append_bytes(&piece, &letter, 1);
        result->kids[i] = gki_c_value(z, call->kids[i], type, true);
    }
    gki_append(&piece, rest);
    append_quoted(&format, gki_string(&piece));
    result->kids[0] = gki_name(cx, gki_string(&format));
    return gki_call(cx, "printf", result->count, result->kids);
}

gk_node *gki_c_builtin(gki_legalizer *z, const gk_node *call) {
    switch (call->op) {
    case GKI_BARRIER:
    case GKI_LANE_BARRIER:
    case GKI_FENCE: return gki_call(z->cx, gki_helper_name(z, gki_builtins[call->op].name, NULL, 0), 0, NULL);
    case GKI_PRINTF: return print_formatted(z, call);
    case GKI_BITCAST: return bitcast(z, call);
    case GKI_FETCH:
    case GKI_INTERPOLATE: return gki_c_texture_read(z, call);
    case GKI_FLAT: return gki_c_expression(z, call->kids[0]);
    case GKI_MISALIGNMENT: return call_with(z, gki_helper_name(z, "misalignment", NULL, 0), call, 2, NULL, false);
    case GKI_LOAD_WIDE:
    case GKI_STORE_WIDE: return wide_access(z, call);
    case GKI_ASSERT:
    case GKI_GUARD:
    case GKI_GUARD_EXTENT:
        return z->unit->reports_faults ? fault_check(z, call) : gki_c_literal(z, call->type, gki_integer_value(true));
    default: break;
    }
    gki_rule rule = gki_rule_of(call);
    if (rule == GKI_RULE_LANE || rule == GKI_RULE_COLLECTIVE) return exchange(z, call);
    return rule == GKI_RULE_ATOMIC ? atomic(z, call) : arithmetic(z, call);
}

/* The host plan's expressions as C, with the meaning that runtime/plan.c gives them.
 *
 * Whatever C leaves undefined goes through a function of support/scalars.inc, which notes a fault in `gk`. */
#include "backends/host/host.h"
#include "backends/origin.h"
#include "passes/lower/lower.h"

#include <math.h>

static gk_node *value_of(gki_host *h, const gk_node *node);

/* The type that holds a value on the host. */
static const gki_type *held(const gki_type *type) {
    return gki_scalar(type->scalar == GKI_ISIZE     ? GK_LONG
                      : type->scalar == GKI_UNSIZED ? GK_DOUBLE
                      : type->scalar == GK_HALF     ? GK_FLOAT
                                                    : type->scalar);
}

static gk_node *cast(gki_host *h, const gki_type *type, gk_node *value) {
    return gki_with_flags(GKI_HOST_CALL(h, gki_host_type(h, held(type)), value), GKI_C_CAST);
}

static gk_node *narrowed(gki_host *h, const gki_type *type, gk_node *wide) {
    return type->size == 8 ? wide : cast(h, type, wide);
}

static gk_node *literal(gki_host *h, const gki_type *type, gki_value value) {
    gk_context *cx = h->cx;
    type = held(type);
    if (gki_is_floating(type) && !isfinite(value.real))
        return cast(h, type, gki_name(cx, isnan(value.real) ? "NAN" : value.real > 0 ? "INFINITY" : "-INFINITY"));
    if (type->scalar == GK_ULONG) return gki_name(cx, gki_format(cx, "%lluULL", (unsigned long long)value.integer));
    if (gki_is_floating(type) || type->scalar == GK_UINT || type->scalar == GK_BOOL)
        return gki_literal(cx, type->scalar == GK_DOUBLE ? GKI_UNSIZED : type->scalar, value);
    return gki_int(cx, value.integer);
}

static gk_node *convert(gki_host *h, gk_node *value, const gki_type *from, const gki_type *to) {
    if (to->scalar == GK_HALF && from != to) return GKI_HOST_CALL(h, "gk_round_half", cast(h, to, value));
    if (held(from) == held(to)) return value;
    if (to->scalar == GK_BOOL) return gki_binary(GKI_NE, value, gki_int(h->cx, 0));
    if (!gki_is_floating(from) || gki_is_floating(to)) return cast(h, to, value);
    gk_node *bits = gki_int(h->cx, 8 * (int64_t)held(to)->size);
    return narrowed(h, held(to),
                    GKI_HOST_CALL(h, gki_is_unsigned(to) ? "gk_to_unsigned" : "gk_to_signed", value, bits));
}

gk_node *gki_host_value(gki_host *h, const gk_node *node, const gki_type *type) {
    if (gki_known(node)) return literal(h, type, gki_convert_value(node->value, node->type, type));
    return convert(h, value_of(h, node), node->type, type);
}

gk_node *gki_host_integer(gki_host *h, const gk_node *node) { return gki_host_value(h, node, gki_scalar(GK_LONG)); }

static gk_node *condition(gki_host *h, const gk_node *node) { return gki_host_value(h, node, gki_scalar(GK_BOOL)); }

gk_node *gki_host_reason(const gk_node *at, const char *message) {
    gki_place place = gki_user_place(at);
    if (place.path) message = gki_format(at->cx, "%s:%d: %s", gki_file_name(place.path), place.line, message);
    return gki_string_literal(at->cx, message);
}

gk_node *gki_host_fault(const gk_node *site) {
    gk_context *cx = site->cx;
    if (site->op == GKI_ASSERT) return gki_host_reason(site, gki_assertion_message(site));
    const char *array = gki_rule_of(site) == GKI_RULE_CHECK ? site->kids[2]->name : NULL;
    if (site->op == GKI_GUARD_EXTENT) return gki_host_reason(site, gki_format(cx, "'%s' has a wrong extent", array));
    return gki_host_reason(site, array ? gki_format(cx, "an index is outside '%s'", array) : "a check has failed");
}

static _Noreturn void refuse(const gk_node *node) {
    gki_fail(node->cx, node->span, "a launcher that stands alone cannot work this out: %.200s", gki_print(node));
}

static gk_node *add_axes(gki_host *h, gk_node *view, const gki_type *type) {
    for (; gki_is_array(type); type = type->element)
        view = GKI_HOST_CALL(h, "gk_axis", view, gki_host_integer(h, type->extent));
    return view;
}

static gk_node *element_size(gki_host *h, const gki_type *type) {
    return gki_int(h->cx, (int64_t)gki_host_element(type)->size);
}

gk_node *gki_host_shape(gki_host *h, const gki_type *type) {
    return add_axes(h, GKI_HOST_CALL(h, "gk_items", element_size(h, type)), type);
}

static gk_node *step_into(gki_host *h, const char *how, const gk_node *at, const gk_node *array, gk_node *count) {
    const gk_node *root = gki_root(array);
    const char *message = gki_format(h->cx, "an index is outside '%s'", root ? root->name : gki_print(array));
    return GKI_RUN_CALL(h, how, gki_host_view(h, array), count, gki_host_reason(at, message));
}

gk_node *gki_host_view(gki_host *h, const gk_node *place) {
    gk_node *const *kids = place->kids;
    switch (place->kind) {
    case GK_NAME: {
        if (place->decl->flags & GKI_GLOBAL) refuse(place);
        gk_node *name = gki_name(h->cx, gki_host_name(h, place->decl));
        return gki_is_reference(place->type) ? name : GKI_HOST_CALL(h, "gk_on_host", gki_unary(GKI_ADDRESS, name));
    }
    case GK_INDEX: return step_into(h, "gk_at", place, kids[0], gki_host_integer(h, kids[1]));
    case GK_BINARY: {
        bool left = gki_is_reference(kids[0]->type);
        gk_node *count = gki_host_integer(h, kids[left]);
        if (place->op == GKI_SUB) count = GKI_RUN_CALL(h, "gk_sub", gki_int(h->cx, 0), count);
        return step_into(h, "gk_from", place, kids[!left], count);
    }
    case GK_SELECT: return gki_select(condition(h, kids[0]), gki_host_view(h, kids[1]), gki_host_view(h, kids[2]));
    case GK_FIELD: {
        int64_t offset = kids[0]->type->decl ? gki_field_named(kids[0]->type, place->name)->value.integer
                                             : (int64_t)(place->slot * place->type->size);
        gk_node *part = GKI_HOST_CALL(h, "gk_part", gki_host_view(h, kids[0]), gki_int(h->cx, offset),
                                      element_size(h, place->type));
        return add_axes(h, part, place->type);
    }
    default:
        if (!gki_calls(place, GKI_FLAT) && place->kind != GK_UNARY) refuse(place);
        return GKI_HOST_CALL(h, "gk_flat", gki_host_view(h, kids[0]));
    }
}

static gk_node *load(gki_host *h, const gk_node *place) {
    const gki_type *type = place->type;
    gk_node *word = GKI_RUN_CALL(h, "gk_read", gki_host_view(h, place));
    if (type->scalar == GK_HALF) return GKI_HOST_CALL(h, "gk_from_half", gki_field(word, "as_ushort"));
    if (type->scalar == GK_BOOL) return gki_binary(GKI_NE, gki_field(word, "as_uchar"), gki_int(h->cx, 0));
    return gki_field(word, gki_format(h->cx, "as_%s", held(type)->name));
}

static gk_node *shift(gki_host *h, gki_operator op, const gki_type *type, gk_node *a, gk_node *b) {
    gk_node *count = gki_binary(GKI_BIT_AND, b, gki_int(h->cx, 8 * (int64_t)type->size - 1));
    return cast(h, type, gki_binary(op, cast(h, op == GKI_SHL ? gki_scalar(GK_ULONG) : type, a), count));
}

static gk_node *operate(gki_host *h, gki_operator op, const gki_type *type, gk_node *a, gk_node *b) {
    bool divides = op == GKI_DIV || op == GKI_MOD;
    const char *word = gki_operators[op].word;
    type = held(type);
    if (gki_operators[op].class == GKI_SHIFT) return shift(h, op, type, a, b);
    if (gki_is_floating(type) && op == GKI_MUL && h->cx->options[GK_EXACT])
        return narrowed(h, type, GKI_HOST_CALL(h, "gk_unfused", gki_binary(op, a, b)));
    if (gki_is_floating(type) || op < GKI_ADD || (divides && b->kind == GK_LITERAL && b->value.integer > 0))
        return gki_binary(op, a, b);
    if (gki_is_unsigned(type) && !divides) return gki_binary(op, a, b);
    if (gki_is_unsigned(type))
        return narrowed(h, type, GKI_RUN_CALL(h, gki_format(h->cx, "gk_%s_unsigned", word), a, b));
    gk_node *wide = GKI_RUN_CALL(h, gki_format(h->cx, "gk_%s", word), a, b);
    return type->size == 8 ? wide : GKI_RUN_CALL(h, "gk_int", wide);
}

static gk_node *apply(gki_host *h, gki_operator op, const gk_node *left, const gk_node *right, const gki_type *type) {
    gk_node *a = gki_host_value(h, left, type);
    return operate(h, op, type, a, gki_host_value(h, right, type));
}

gk_node *gki_host_assigned(gki_host *h, const gk_node *assignment) {
    const gk_node *target = assignment->kids[0], *value = assignment->kids[1];
    if (!assignment->op) return gki_host_value(h, value, target->type);
    const gki_type *type = gki_operation_type(assignment->op, target->type, value->type);
    return convert(h, apply(h, assignment->op, target, value, type), type, target->type);
}

static gk_node *unary(gki_host *h, const gk_node *node) {
    if (node->op == GKI_NOT) return gki_unary(GKI_NOT, condition(h, node->kids[0]));
    const gki_type *type = gki_promoted(node->kids[0]->type);
    gk_node *operand = gki_host_value(h, node->kids[0], type);
    if (node->op == GKI_NEG && gki_is_integer(type)) return operate(h, GKI_SUB, type, gki_int(h->cx, 0), operand);
    return node->op == GKI_PLUS ? operand : gki_unary(node->op, operand);
}

static gk_node *pick(gki_host *h, const char *which, const gki_type *type, gk_node *a, gk_node *b) {
    const char *suffix = gki_is_floating(type) ? "_real" : gki_is_unsigned(type) ? "_unsigned" : "";
    return narrowed(h, type, GKI_HOST_CALL(h, gki_format(h->cx, "gk_%s%s", which, suffix), a, b));
}

static gk_node *call_bits(gki_host *h, const gk_node *call, const gki_type *type, gk_node *x[]) {
    bool is_signed = call->op == GKI_MULHI && !gki_is_unsigned(type);
    for (size_t i = 0; i < call->count; i++) x[i] = cast(h, gki_scalar(GK_ULONG), x[i]);
    x[call->count] = gki_int(h->cx, 8 * (int64_t)type->size);
    const char *name = gki_format(h->cx, "gk_%s%s", gki_builtins[call->op].name, is_signed ? "_signed" : "");
    return cast(h, call->type, gki_call(h->cx, name, call->count + 1, x));
}

static gk_node *call_math(gki_host *h, const gk_node *call) {
    const gki_type *type = held(gki_operand_type(call)), *real = gki_scalar(GK_DOUBLE);
    const char *name = gki_builtins[call->op].name;
    gk_node **x = GKI_NEW(h->cx, gk_node *, call->count + 1);
    for (size_t i = 0; i < call->count; i++) x[i] = gki_host_value(h, call->kids[i], type);
    if (gki_rule_of(call) == GKI_RULE_BITS) return call_bits(h, call, type, x);
    switch (call->op) {
    case GKI_OPAQUE: return x[0];
    case GKI_MIN:
    case GKI_MAX: return pick(h, name, type, x[0], x[1]);
    case GKI_CLAMP: return pick(h, "min", type, pick(h, "max", type, x[0], x[1]), x[2]);
    case GKI_ISNAN:
    case GKI_ISINF: return GKI_HOST_CALL(h, gki_format(h->cx, "gk_%s", name), x[0]);
    case GKI_MIX: return gki_binary(GKI_ADD, x[0], operate(h, GKI_MUL, type, gki_binary(GKI_SUB, x[1], x[0]), x[2]));
    case GKI_FMA: return gki_call(h->cx, type->size == 8 ? "fma" : "fmaf", 3, x);
    case GKI_RSQRT: name = "gk_rsqrt"; break;
    case GKI_ABS:
        if (gki_is_integer(type))
            return gki_is_unsigned(type) ? x[0] : narrowed(h, type, GKI_HOST_CALL(h, "gk_abs", x[0]));
        name = "fabs";
        break;
    default: break;
    }
    for (size_t i = 0; i < call->count; i++) x[i] = convert(h, x[i], type, real);
    return narrowed(h, type, gki_call(h->cx, name, call->count, x));
}

static gk_node *call_builtin(gki_host *h, const gk_node *call) {
    gk_node *const *kids = call->kids;
    if (call->op == GKI_CONSTRUCT) return gki_host_value(h, kids[0], call->type);
    if (call->op == GKI_ASSERT) return GKI_RUN_CALL(h, "gk_require", condition(h, kids[0]), gki_host_fault(call));
    if (gki_can_fold(call->op)) return call_math(h, call);
    if (call->op != GKI_GUARD && call->op != GKI_GUARD_EXTENT) refuse(call);
    gk_node *value = gki_host_integer(h, kids[0]), *extent = gki_host_integer(h, kids[1]);
    gk_node *holds =
        call->op == GKI_GUARD ? GKI_HOST_CALL(h, "gk_within", value, extent) : gki_binary(GKI_EQ, value, extent);
    return GKI_RUN_CALL(h, "gk_require", holds, gki_host_fault(call));
}

/* A program's local arrays take the slots of scratch memory after those of its callers. */
static gk_node *call_routine(gki_host *h, const gk_node *call) {
    const gki_host_routine *callee = gki_host_routine_of(h, call->decl);
    gki_nodes arguments = {0};
    GKI_PUSH(h->cx, &arguments, gki_name(h->cx, "gk"));
    if (callee->slots)
        GKI_PUSH(h->cx, &arguments, gki_binary(GKI_ADD, gki_name(h->cx, "gk_slot"), gki_int(h->cx, (int64_t)h->slots)));
    if (callee->slots && h->slots + callee->slots > h->most_slots) h->most_slots = h->slots + callee->slots;
    for (size_t i = 0; i < call->count; i++) {
        const gki_type *type = call->decl->kids[GKI_PARAMETERS]->kids[i]->type;
        const gk_node *argument = call->kids[i];
        if (!gki_is_scalar(type) && !gki_is_reference(type) && argument->kind != GK_NAME) refuse(argument);
        gk_node *passed = gki_is_reference(type) ? gki_host_view(h, argument)
                          : gki_is_scalar(type)  ? gki_host_value(h, argument, type)
                                                 : value_of(h, argument);
        GKI_PUSH(h->cx, &arguments, passed);
    }
    return gki_call(h->cx, callee->name, arguments.count, arguments.items);
}

static gk_node *value_of(gki_host *h, const gk_node *node) {
    gk_node *const *kids = node->kids;
    switch (node->kind) {
    case GK_NAME: return gki_name(h->cx, gki_host_name(h, node->decl));
    case GK_CALL_OF: return node->decl ? call_routine(h, node) : call_builtin(h, node);
    case GK_UNARY: return unary(h, node);
    case GK_SELECT: {
        gk_node *test = condition(h, kids[0]), *then = gki_host_value(h, kids[1], node->type);
        return gki_select(test, then, gki_host_value(h, kids[2], node->type));
    }
    case GK_BINARY:
        if (gki_operators[node->op].class == GKI_LOGICAL) return apply(h, node->op, kids[0], kids[1], node->type);
        return apply(h, node->op, kids[0], kids[1],
                     node->type->scalar == GK_BOOL ? gki_operation_type(node->op, kids[0]->type, kids[1]->type)
                                                   : node->type);
    default: return load(h, node);
    }
}

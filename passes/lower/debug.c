/* --debug: integer arithmetic on the device reports overflow and division by zero. The host's always does. */
#include "passes/lower/passes.h"

static bool can_fault(gki_operator op, const gki_type *type) {
    if (!type || !gki_is_integer(type) || type->scalar == GK_BOOL) return false;
    return op == GKI_DIV || op == GKI_MOD || (op >= GKI_ADD && op <= GKI_NEG && !gki_is_unsigned(type));
}

static gk_node *keep(gki_lowering *l, gk_node *value, const gki_type *type, const char *stem, gki_nodes *statements) {
    gk_node *variable = gki_variable(l->cx, type, gki_fresh(&l->names, stem), value);
    GKI_PUSH(l->cx, statements, variable);
    return gki_reference(variable);
}

static gk_node *blame(gk_node *node, void *operation) {
    if (node->kind != GK_CALL_OF || node->count != 2 || node->kids[1]->kind != GK_STRING) return node;
    node = gki_clone(node);
    node->span = ((const gk_node *)operation)->span;
    return node;
}

static gk_node *watch_scalars(gki_lowering *l, gk_node *at, gki_operator op, gk_node *a, gk_node *b,
                              const gki_type *type, gki_nodes *statements) {
    gk_context *cx = l->cx;
    gk_node *result = keep(l, NULL, type, "result", statements), *overflows = gki_zero(cx, gki_scalar(GK_BOOL));
    if (!gki_is_unsigned(type))
        overflows = GKI_EXPRESSION(cx, "$a == $least && $b == -1", {"$a", a}, {"$b", b},
                                   {"$least", gki_number(cx, type, gki_extreme(type, false))});
    gk_node *check =
        gki_fragment(cx, "passes/lower/debug.gk", gki_operators[op == GKI_MOD ? GKI_DIV : op].word,
                     GKI_BINDINGS({"$T", gki_type_node(cx, type)}, {"$a", a}, {"$b", b}, {"$result", result},
                                  {"$U", gki_type_node(cx, gki_scalar(type->size == 8 ? GK_ULONG : GK_UINT))},
                                  {"$overflows", overflows}, {"$quotient", gki_binary(op, a, b)}));
    GKI_PUSH(cx, statements, gki_rewrite(check, blame, at));
    return result;
}

static gk_node *watch(gki_lowering *l, gk_node *at, gki_operator op, gk_node *a, gk_node *b, const gki_type *type) {
    const gki_type *sized = type->scalar == GKI_ISIZE ? gki_scalar(l->wide ? GK_LONG : GK_INT) : type;
    gki_nodes statements = {0}, lanes = {0};
    a = keep(l, a, sized, "left", &statements);
    b = keep(l, b, sized, "right", &statements);
    for (int lane = 0; lane < type->lanes; lane++) {
        const char field[] = {"xyzw"[lane], '\0'};
        gk_node *part =
            watch_scalars(l, at, op, type->lanes > 1 ? gki_field(a, field) : a,
                          type->lanes > 1 ? gki_field(b, field) : b, gki_scalar(sized->scalar), &statements);
        GKI_PUSH(l->cx, &lanes, part);
    }
    return gki_sequence(&statements, gki_call(l->cx, type->name, lanes.count, lanes.items), type);
}

static gk_node *watch_assignment(gki_lowering *l, gk_node *assign) {
    gk_node *target = assign->kids[0], *value = assign->kids[1];
    const gki_type *type =
        gki_is_number(target->type) ? gki_operation_type(assign->op, target->type, value->type) : NULL;
    gki_nodes statements = {0};
    if (!can_fault(assign->op, type)) return assign;
    if (target->effects & (GKI_VISIBLE | GKI_SEQUENCED)) {

        gk_node *place = gki_fresh_name(l, "place");
        GKI_PUSH(l->cx, &statements,
                 gki_make_named(l->cx, GK_VARIABLE, place->name,
                                GKI_KIDS(gki_make(l->cx, GK_POINTER_TYPE, GKI_KIDS(gki_type_node(l->cx, target->type))),
                                         gki_unary(GKI_ADDRESS, target))));
        target = gki_unary(GKI_DEREF, place);
    }
    GKI_PUSH(l->cx, &statements,
             gki_assign(GKI_NO_OPERATOR, target, watch(l, assign, assign->op, target, value, type)));
    return gki_list(l->cx, &statements);
}

static gk_node *watch_node(gk_node *node, void *data) {
    gki_lowering *l = data;
    bool for_host = node->flags & GKI_ON_HOST || node->kind == GK_ARRAY_TYPE || node->kind == GK_INDEX_BLOCK ||
                    node->kind == GK_PROGRAM;
    if (for_host || gki_known(node) || node->flags & GKI_GLOBAL) return node;
    node = gki_map_kids(node, watch_node, l);
    if (node->kind == GK_ASSIGN && node->op) return watch_assignment(l, node);
    if (gki_calls(node, GKI_ABS) && can_fault(GKI_NEG, node->type)) {
        gki_nodes statements = {0};
        gk_node *value = keep(l, node->kids[0], node->type, "value", &statements);
        gk_node *negated = watch(l, node, GKI_SUB, gki_int(l->cx, 0), value, node->type);
        return gki_sequence(&statements, gki_builtin_call(l->cx, GKI_MAX, GKI_KIDS(value, negated)), node->type);
    }
    if ((node->kind != GK_BINARY && node->kind != GK_UNARY) || !can_fault(node->op, node->type) ||
        gki_is_reference(node->kids[0]->type))
        return node;
    if (node->kind == GK_UNARY) return watch(l, node, GKI_SUB, gki_int(l->cx, 0), node->kids[0], node->type);
    return watch(l, node, node->op, node->kids[0], node->kids[1], node->type);
}

gk_node *gki_watch_arithmetic(gki_lowering *l, gk_node *module) {
    if (!l->cx->options[GK_DEBUG]) return module;
    gki_take_names(&l->names, module);
    return gki_flatten(watch_node(module, l), &l->names);
}

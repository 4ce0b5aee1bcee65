/* How a reduction, a scan or a fold combines its terms. */
#include "passes/lower/passes.h"

#include <string.h>

static const char TEMPLATES[] = "passes/lower/monoid.gk";

gki_monoid gki_monoid_of(const gk_node *node) {
    gk_context *cx = node->cx;
    if (node->kind == GKI_FOLD)
        return (gki_monoid){node->kids[1]->type, node->kids[1], node->op, node->name, node->flags & GKI_ANY_ORDER};
    const gki_type *type = gki_leaf(node->type), *scalar = gki_is_number(type) ? gki_scalar(type->scalar) : NULL;
    gki_monoid monoid = {type, .any_order = true};
    int64_t neutral = node->op == GKI_PRODUCT || node->op == GKI_ALL;
    if (node->count == 3) {
        monoid.identity = gki_convert(node->kids[1], type);
        monoid.function = node->kids[0]->name;
        monoid.any_order = node->flags & GKI_ANY_ORDER;
    } else if (node->op == GKI_LEAST || node->op == GKI_GREATEST) {
        monoid.identity = gki_number(cx, type, gki_extreme(scalar, node->op == GKI_LEAST));
        monoid.function = node->name;
    } else {
        monoid.identity =
            gki_number(cx, type, gki_convert_value(gki_integer_value(neutral), gki_scalar(GK_INT), scalar));
        monoid.op = node->op == GKI_PRODUCT ? GKI_MUL
                    : node->op == GKI_ALL   ? GKI_BIT_AND
                    : node->op == GKI_ANY   ? GKI_BIT_OR
                                            : GKI_ADD;
    }
    return monoid;
}

gk_node *gki_combine(const gki_monoid *monoid, gk_node *a, gk_node *b) {
    return monoid->op ? gki_binary(monoid->op, a, b) : gki_call(a->cx, monoid->function, GKI_KIDS(a, b));
}

gk_node *gki_accumulate(const gki_monoid *monoid, gk_node *target, gk_node *term) {
    return gki_assign(monoid->op, target, monoid->op ? term : gki_combine(monoid, target, term));
}

gk_node *gki_fold(const gki_monoid *monoid, gk_node *target, gk_node *term) {
    gk_node *fold = gki_make_named(target->cx, GKI_FOLD, monoid->function, GKI_KIDS(target, monoid->identity, term));
    fold->op = (uint8_t)monoid->op;
    fold->flags = monoid->any_order ? GKI_ANY_ORDER : 0;
    return fold;
}

static gk_node *write_operator(gk_node *node, void *data) {
    const gki_monoid *monoid = data;
    if (node->kind == GK_CALL_OF && strcmp(node->name, "an operator") == 0)
        return gki_combine(monoid, node->kids[0], node->kids[1]);
    bool updates = gki_is_op(node, GK_ASSIGN, GKI_NO_OPERATOR) && gki_is_op(node->kids[1], GK_BINARY, monoid->op) &&
                   !(node->effects & GKI_VISIBLE) && gki_equal(node->kids[0], node->kids[1]->kids[0]);
    return updates ? gki_assign(monoid->op, node->kids[0], node->kids[1]->kids[1]) : node;
}

gk_node *gki_monoid_fragment(const gki_monoid *monoid, const char *path, const char *name, size_t count,
                             const gki_binding bindings[]) {
    gk_context *cx = monoid->identity->cx;
    gki_binding *all = GKI_NEW(cx, gki_binding, count + 3);
    memcpy(all, bindings, count * sizeof *all);
    all[count] = (gki_binding){"$T", gki_type_node(cx, monoid->type)};
    all[count + 1] = (gki_binding){"$identity", monoid->identity};
    all[count + 2] = (gki_binding){"$combine", gki_name(cx, monoid->op ? "an operator" : monoid->function)};
    gk_node *fragment = gki_fragment(cx, path, name, count + 3, all);
    return monoid->op ? gki_rewrite(fragment, write_operator, (void *)monoid) : fragment;
}

/* A NaN beats every number. */
static gk_node *wins(gk_context *cx, const gki_type *type, gki_operator op, const char *own, const char *other) {
    gk_node *value = gki_field(gki_name(cx, own), "value");
    gk_node *beats = gki_binary(op, value, gki_field(gki_name(cx, other), "value"));
    return gki_is_floating(type) ? gki_binary(GKI_OR, beats, gki_builtin_call(cx, GKI_ISNAN, 1, &value)) : beats;
}

gk_node *gki_reduce_to_position(gki_lowering *l, gk_node *call) {
    gk_context *cx = l->cx;
    gk_node *generator = call->kids[0];
    const gki_type *type = gki_promoted(gki_leaf(generator->type));
    if (type->scalar == GKI_ISIZE) type = gki_scalar(GK_LONG);
    gki_operator op = call->op == GKI_ARGMIN ? GKI_LT : GKI_GT;
    gk_node *pair = gki_add_helper(
        l, gki_format(cx, "%s_candidate", type->name),
        gki_substitute(gki_template(cx, TEMPLATES, "candidate"), GKI_BINDINGS({"$T", gki_type_node(cx, type)})));
    gk_node *better = gki_template(cx, TEMPLATES, "better");
    better = gki_substitute(better, GKI_BINDINGS({"$Pair", pair}, {"$a", gki_name(cx, "a")}, {"$b", gki_name(cx, "b")},
                                                 {"$a_wins", wins(cx, type, op, "a", "b")},
                                                 {"$b_wins", wins(cx, type, op, "b", "a")}));
    better = gki_add_helper(l, gki_format(cx, "first_%s_%s", op == GKI_LT ? "least" : "greatest", type->name), better);

    /* Positions count from the range's first value, so that none is negative. */
    gk_node *range = generator->kids[0]->kids[0], *first = range->kids[0], *index = gki_name(cx, range->name);
    if (gki_present(first)) index = gki_binary(GKI_SUB, index, first);
    generator = gki_with_kid(generator, 1, gki_call(cx, pair->name, GKI_KIDS(generator->kids[1], index)));
    gk_node *none = gki_call(cx, pair->name, GKI_KIDS(gki_int(cx, 0), gki_int(cx, -1)));
    gk_node *reduce = gki_builtin_call(cx, GKI_REDUCE, GKI_KIDS(better, none, generator));
    reduce->flags = GKI_ANY_ORDER;
    gk_node *position = gki_field(reduce, "position");
    if (gki_present(first))
        position = GKI_EXPRESSION(cx, "$position + ($first < $end ? $first : 0)", {"$position", position},
                                  {"$first", first}, {"$end", range->kids[1]});
    return gki_convert(position, gki_scalar(GKI_ISIZE));
}

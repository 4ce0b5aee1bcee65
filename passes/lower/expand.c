/* Marked subscripts become guards and boundary arithmetic, and reductions become loops. */
#include "passes/lower/passes.h"

static const char TEMPLATES[] = "passes/lower/expand.gk";

enum { SUM_BLOCK = 4096, SMALL_INDEX = 7 };

typedef struct expander {
    gki_lowering *l;
    bool sums_in_blocks, on_host;
} expander;

/* What must be worked out, and must hold, before one or more places are touched. */
typedef struct precondition {
    gki_nodes statements;
    gk_node *holds;
} precondition;

static gk_node *expand(gk_node *node, void *data);

static gk_node *kept_in_variable(expander *e, gk_node *value, const gki_type *type, const char *stem,
                                 gki_nodes *statements) {
    gk_node *variable = gki_variable(e->l->cx, type, gki_fresh(&e->l->names, stem), value);
    GKI_PUSH(e->l->cx, statements, variable);
    return gki_reference(variable);
}

static gk_node *usable_twice(expander *e, gk_node *value, const gki_type *type, const char *stem,
                             gki_nodes *statements) {
    return !value->effects && value->size <= SMALL_INDEX ? value : kept_in_variable(e, value, type, stem, statements);
}

static gk_node *guard_call(gki_builtin guard, gk_node *value, gk_node *extent, const gk_node *place) {
    const gk_node *root = gki_root(place);
    gk_node *call = gki_builtin_call(
        place->cx, guard, GKI_KIDS(value, extent, gki_string_literal(place->cx, root ? root->name : "an array")));
    call->span = place->span;
    return call;
}

gk_node *gki_apply_boundary(gki_lowering *l, gk_boundary mode, gk_node *index, const gki_type *type, gk_node *extent) {
    gk_context *cx = index->cx;
    if (mode == GK_CLAMP) return GKI_EXPRESSION(cx, "clamp($i, 0, $n - 1)", {"$i", index}, {"$n", extent});
    const char *name = mode == GK_WRAP ? "wrapped" : "mirrored",
               *key = type->scalar == GK_LONG ? gki_format(cx, "%s_long", name) : name;
    gk_node *helper = gki_find_helper(l, key);
    if (!helper)
        helper = gki_add_helper(
            l, key, gki_substitute(gki_template(cx, TEMPLATES, name), GKI_BINDINGS({"$T", gki_type_node(cx, type)})));
    return gki_call(cx, helper->name, GKI_KIDS(index, extent));
}

/* A smaller index that reads the same element. As it is, a ulong could turn negative. */
static gk_node *within_long(int mode, gk_node *index, gk_node *extent) {
    if (mode != GK_CLAMP && mode != GK_WRAP && mode != GK_MIRROR) return index;
    return GKI_EXPRESSION(index->cx, mode == GK_CLAMP ? "min($i, ulong($n))" : "$i % (2 * ulong(max($n, 1)))",
                          {"$i", index}, {"$n", extent});
}

const gki_type *gki_signed_subscript(const gk_node *place, gk_node **index, gk_node **extent) {
    const gki_type *given = gki_promoted(place->kids[1]->type);
    const gki_type *type = gki_scalar(given->scalar == GK_INT || given->scalar == GKI_ISIZE ? GKI_ISIZE : GK_LONG);
    *extent = gki_extent_of(place->kids[0]->type);
    if (given->scalar == GK_ULONG) *index = within_long(place->op, *index, *extent);
    if (gki_is_unsigned(given)) *index = gki_convert(*index, type);
    if (gki_is_unsigned(gki_promoted((*extent)->type))) *extent = gki_convert(*extent, gki_scalar(GK_LONG));
    return type;
}

static gk_node *expand_place(expander *e, gk_node *place, precondition *pre) {
    gk_context *cx = place->cx;
    if (place->kind == GK_FIELD || gki_calls(place, GKI_FLAT) || gki_is_op(place, GK_UNARY, GKI_ADDRESS))
        return gki_with_kid(place, 0, expand_place(e, place->kids[0], pre));
    if (place->kind != GK_INDEX) return expand(place, e);
    gk_node *array = expand_place(e, place->kids[0], pre), *index = expand(place->kids[1], e);
    if (place->op) {
        gk_node *extent = NULL;
        const gki_type *type = gki_signed_subscript(place, &index, &extent);
        if (place->flags & GKI_MAYBE_EMPTY)
            pre->holds = gki_and(pre->holds, guard_call(GKI_GUARD, gki_int(cx, 0), extent, place));
        /* A device's compiler takes arithmetic not to overflow, and would drop the guard of an index that has. */
        if (place->op == GKI_GUARDED && !e->on_host && place->kids[1]->kind != GK_INDEX && !gki_known(place->kids[1]))
            index = kept_in_variable(e, gki_builtin_call(cx, GKI_OPAQUE, 1, &index), type, "at", &pre->statements);
        else if (place->op == GKI_GUARDED || place->op == GK_ZERO)
            index = usable_twice(e, index, type, "at", &pre->statements);
        if (place->op == GKI_GUARDED)
            pre->holds = gki_and(pre->holds, guard_call(GKI_GUARD, index, extent, place));
        else if (place->op == GK_ZERO)
            pre->holds = gki_and(gki_and(pre->holds, gki_binary(GKI_GE, index, gki_int(cx, 0))),
                                 gki_binary(GKI_LT, index, extent));
        else
            index = gki_apply_boundary(e->l, place->op, index, type, extent);
    } else if (array == place->kids[0] && index == place->kids[1]) {
        return place;
    }
    gk_node *plain = gki_index(array, index);
    plain->type = place->type;
    plain->span = place->span;
    return plain;
}

static gk_node *guarded_value(const precondition *pre, gk_node *value, const gki_type *type) {
    if (pre->holds) {
        value =
            gki_select(pre->holds, value,
                       gki_is_scalar(type) && type->size < 4 && type->scalar != GK_BOOL ? gki_int(value->cx, 0)
                                                                                        : gki_zero(value->cx, type));
        value->type = type;
    }
    return gki_sequence(&pre->statements, value, type);
}

static gk_node *guarded_statement(precondition *pre, gk_node *statement) {
    gk_context *cx = statement->cx;
    if (pre->holds) statement = gki_if(pre->holds, statement);
    if (!pre->statements.count) return statement;
    GKI_PUSH(cx, &pre->statements, statement);
    return gki_list(cx, &pre->statements);
}

static gk_node *expand_assign(expander *e, gk_node *assign) {
    precondition pre = {0};
    gk_node *target = expand_place(e, assign->kids[0], &pre), *value = expand(assign->kids[1], e);
    /* Every thread must reach a barrier, whether or not its store is skipped. */
    if (pre.holds && value->effects & GKI_SYNCS)
        value = kept_in_variable(e, value, assign->kids[1]->type, "value", &pre.statements);
    return guarded_statement(&pre, gki_with_kid(gki_with_kid(assign, 0, target), 1, value));
}

static gk_node *expand_arguments(expander *e, gk_node *source, precondition *pre) {
    gk_node *call = source;
    for (size_t i = 0; i < source->count; i++) {
        gk_node *argument = source->kids[i];
        bool by_reference = gki_is_reference(argument->type);
        gk_node *expanded = by_reference ? expand_place(e, argument, pre) : expand(argument, e);
        /* A guarded read has been promoted, and bitcast cares. */
        if (source->op == GKI_BITCAST && i == 1 && expanded != argument)
            expanded = gki_call(e->l->cx, argument->type->name, 1, &expanded);
        call = gki_with_kid(call, i, expanded);
    }
    gki_extent_pairs pairs = source->flags & GKI_MAY_MISFIT ? gki_extents_to_match(source) : (gki_extent_pairs){0};
    for (size_t i = 0; i < pairs.count; i++)
        pre->holds = gki_and(pre->holds, guard_call(GKI_GUARD_EXTENT, pairs.items[i].offered,
                                                    expand(pairs.items[i].wanted, e), pairs.items[i].argument));
    return call;
}

static gk_node *sum_in_blocks(expander *e, const gki_monoid *monoid, gk_node *range, gk_node *part, gk_node *body,
                              gk_node *total) {
    gk_node *first = gki_present(range->kids[0]) ? range->kids[0] : gki_int(e->l->cx, 0);
    gk_context *cx = e->l->cx;
    /* Narrow vectors, as a sum that no schedule took is often short. */
    bool in_vectors = e->l->profile->is_cpu && !e->on_host && !cx->options[GK_PLAIN] && !cx->options[GK_EXACT] &&
                      !(body->effects & (GKI_LOOPS | GKI_VISIBLE));
    gk_node *hint = in_vectors ? gki_builtin_call(cx, GKI_VECTORIZE, GKI_KIDS(gki_int(cx, 4))) : gki_nothing(cx);
    return gki_monoid_fragment(monoid, TEMPLATES, "blocked_sum",
                               GKI_BINDINGS({"$hint", hint}, {"$first", first}, {"$end", range->kids[1]},
                                            {"$i", gki_name(e->l->cx, range->name)}, {"$part", part}, {"$body", body},
                                            {"$total", total}, {"$block", gki_fresh_name(e->l, "block")}));
}

/* A long that comes from data is found out too late to widen isize, so it is a fault rather than cut short. */
static gk_node *expand_bound(expander *e, gk_node *source, const char *stem, gki_nodes *statements) {
    gk_node *bound = expand(source, e);
    if (!e->l->wide && e->l->guards && source->type->scalar == GK_LONG && !gki_known(source)) {
        bound = usable_twice(e, bound, source->type, stem, statements);
        gk_node *fits = GKI_EXPRESSION(bound->cx, "$b == int($b)", {"$b", bound});
        gk_node *check =
            gki_assertion(fits, "this bound needs 64 bits, which the call could not foresee; use -D isize=long");
        check->span = source->span;
        GKI_PUSH(bound->cx, statements, check);
        /* The thread goes on, and an int counter would never reach such a bound. */
        bound = GKI_EXPRESSION(bound->cx, "$fits ? int($b) : 0", {"$fits", fits}, {"$b", bound});
    }
    return usable_twice(e, bound, gki_scalar(GKI_ISIZE), stem, statements);
}

static gk_node *expand_reduction(expander *e, gk_node *call) {
    gk_context *cx = call->cx;
    gki_monoid monoid = gki_monoid_of(call);
    gk_node *generator = gki_last(call), *ranges = generator->kids[0];
    int64_t terms = gki_constant_count(ranges);
    const gki_type *term_type = generator->kids[1]->type;
    /* Few narrow terms cannot overflow an int. */
    if (call->op == GKI_SUM && gki_is_scalar(term_type) && gki_is_integer(term_type) && term_type->size <= 2 &&
        terms >= 0 && terms <= 1 << 15)
        monoid = (gki_monoid){gki_scalar(GK_INT), gki_int(cx, 0), GKI_ADD};
    bool blocked =
        e->sums_in_blocks && call->op == GKI_SUM && gki_is_floating(monoid.type) && (terms < 0 || terms > SUM_BLOCK);
    gki_nodes statements = {0};
    for (size_t i = 0; i < ranges->count; i++)
        for (size_t side = 0; side < 2; side++) {
            gk_node *bound = ranges->kids[i]->kids[side];
            if (gki_present(bound)) bound = expand_bound(e, bound, side ? "end" : "first", &statements);
            ranges = gki_with_kid(ranges, i, gki_with_kid(ranges->kids[i], side, bound));
        }
    gk_node *total = kept_in_variable(e, expand(monoid.identity, e), monoid.type, "total", &statements);
    gk_node *sink = blocked ? gki_fresh_name(e->l, "part") : total, *term = expand(generator->kids[1], e);
    gk_node *loop =
        gki_accumulate(&monoid, sink, monoid.type->scalar == GK_BOOL ? gki_convert(term, monoid.type) : term);
    for (size_t i = ranges->count; i-- > 0;) {
        gk_node *outer = blocked && i > 0 ? gki_fresh_name(e->l, "part") : total;
        loop =
            blocked ? sum_in_blocks(e, &monoid, ranges->kids[i], sink, loop, outer) : gki_loop(ranges->kids[i], loop);
        sink = outer;
    }
    GKI_PUSH(cx, &statements, loop);
    return gki_sequence(&statements, gki_convert(total, call->type), call->type);
}

static gk_node *expand_statement(gk_node *node, void *e) {
    precondition pre = {0};
    if (node->kind != GK_CALL_OF || gki_rule_of(node) == GKI_RULE_REDUCTION) return expand(node, e);
    node = expand_arguments(e, node, &pre);
    return guarded_statement(&pre, node);
}

static gk_node *expand(gk_node *node, void *data) {
    expander *e = data;
    precondition pre = {0};
    switch (node->kind) {
    case GK_ASSIGN: return expand_assign(e, node);
    case GK_ARRAY_TYPE:
        node = gki_map_kids(node, expand, e);
        if (!node->op) return node;
        node = gki_clone(node);
        node->op = GK_NO_BOUNDARY;
        return node;
    case GK_INDEX:
    case GK_FIELD: return guarded_value(&pre, expand_place(e, node, &pre), node->type);
    case GK_CALL_OF:
        if (gki_rule_of(node) == GKI_RULE_REDUCTION) return expand_reduction(e, node);
        return guarded_value(&pre, expand_arguments(e, node, &pre), node->type);
    case GK_IF:
    case GK_FOR:
    case GK_WHILE:
    case GK_DO:
        for (size_t i = 0; i < node->count; i++) {
            bool is_condition = i == (node->kind == GK_FOR || node->kind == GK_DO);
            node = gki_with_kid(node, i, is_condition ? expand(node->kids[i], e) : expand_statement(node->kids[i], e));
        }
        return node;
    case GK_LIST:
    case GK_BLOCK: return gki_map_kids(node, expand_statement, e);
    default: return gki_map_kids(node, expand, e);
    }
}

/* A user's kernel is emitted as it was written, so its sums are plain loops. */
static gk_node *expand_declaration(gk_node *decl, void *data) {
    gki_lowering *l = data;
    if (!gki_is_callable(decl)) return decl;
    gki_take_names(&l->names, decl);
    return gki_flatten(
        expand(decl, &(expander){l, decl->kind != GK_KERNEL || decl->flags & GKI_GENERATED, decl->kind == GK_PROGRAM}),
        &l->names);
}

gk_node *gki_expand(gki_lowering *l, gk_node *module) { return gki_map_kids(module, expand_declaration, l); }

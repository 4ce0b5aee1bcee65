/* Turning a forall's body into a function of the cells around its own. The body is copied with the values of its
 * indices followed through locals, calls, and small sums and loops. */
#include "passes/lower/stencil/extractor.h"

enum { MAX_TRIPS = 128, MAX_WORK = 40000 };

static gk_node *translate(gk_node *node, void *data);

static void define(gki_extractor *e, const gk_node *decl, gki_meaning m) {
    gki_meaning *kept = GKI_NEW(e->cx, gki_meaning, 1);
    *kept = m;
    gki_map_put(e->cx, &e->meanings, decl, kept);
}

/* A counter's value: a constant, or the position and a constant. */
static void define_index(gki_extractor *e, const gk_node *decl, gki_meaning m) {
    gk_node *value = m.axis == GKI_NO_AXIS ? gki_int(e->cx, m.offset) : gki_plus(e->position[m.axis], (int)m.offset);
    m.value = gki_call(e->cx, decl->type->name, 1, &value);
    define(e, decl, m);
}

/* Whether two bounds are a constant apart. */
static bool follow_bounds(const gki_extractor *e, const gk_node *from, const gk_node *to, gki_meaning *first,
                          int64_t *end) {
    gki_meaning last = gki_follow_index(&e->meanings, to);
    *first = gki_follow_index(&e->meanings, from);
    *end = last.offset;
    return first->is_affine && last.is_affine && first->axis == last.axis;
}

static gk_node *translate_name(gki_extractor *e, gk_node *name) {
    gk_node *outer = gki_outer_variable(e, name);
    const gki_meaning *m = gki_map_get(&e->meanings, name->decl);
    return outer ? gki_as_input(e, outer) : m ? m->value : name;
}

/* A write to the iteration's own cell goes to a variable. */
static gk_node *translate_target(gki_extractor *e, gk_node *place) {
    const gk_node *root = gki_root(place);
    if (root && gki_map_get(&e->meanings, root)) return translate(place, e);
    if (place->kind == GK_FIELD) return gki_with_kid(place, 0, translate_target(e, place->kids[0]));
    gk_node *result = gki_as_result(e, place);
    return result ? result : gki_give_up(e, place, "an iteration writes something other than its own cell");
}

/* A variable that stands for a half is rounded as the array would round it. */
static gk_node *translate_assignment(gki_extractor *e, gk_node *source) {
    gk_node *assign = gki_with_kid(source, 1, translate(source->kids[1], e)),
            *target = translate_target(e, source->kids[0]);
    const gki_type *type = source->kids[0]->type;
    assign = gki_with_kid(assign, 0, target);
    if (!gki_is_scalar(type) || type->scalar != GK_HALF || target->kind != GK_NAME) return assign;
    gk_node *bits = gki_fresh_name(e->s->l, "bits");
    return gki_then(assign, gki_fragment(e->cx, "passes/lower/stencil/rule.gk", "round_to_half",
                                         GKI_BINDINGS({"$value", target}, {"$bits", bits})));
}

static gk_node *declare(gki_extractor *e, const gk_node *decl, gk_node *value, gki_meaning known) {
    gk_node *name = gki_fresh_name(e->s->l, decl->name);
    gk_node *variable = gki_make_named(e->cx, GK_VARIABLE, name->name, GKI_KIDS(translate(decl->kids[0], e), value));
    variable->flags = decl->flags & GKI_CONST;
    if (gki_is_pointer(decl->type)) gki_give_up(e, name, "the rule uses a pointer");
    if (!gki_holds_index(decl->type) || decl->flags & (GKI_ASSIGNED | GKI_ADDRESSED)) known = (gki_meaning){0};
    /* An index is written out where it is used, so a rule does not read its position just to name a neighbour's. */
    bool is_index = known.is_affine || known.mode;
    name->type = decl->type;
    known.value = is_index ? gki_call(e->cx, decl->type->name, 1, &value) : name;
    define(e, decl, known);
    return is_index ? gki_make(e->cx, GK_LIST, 0, NULL) : variable;
}

static bool leaves(gk_node *statement) {
    return gki_jumps_out(statement, GK_CONTINUE) || gki_contains_kind(statement, GK_RETURN);
}

/* Statements that end an iteration or an inlined call. What follows an early exit moves into the other branches. */
static gk_node *translate_tail(gki_extractor *e, gk_node *list) {
    gki_nodes done = {0};
    for (size_t i = 0; i < list->count && !e->obstacle; i++) {
        gk_node *statement = list->kids[i], *made = NULL;
        if (!leaves(statement)) {
            made = translate(statement, e);
            GKI_PUSH(e->cx, &done, made);
            continue;
        }
        gk_node *rest = gki_make(e->cx, GK_LIST, list->count - i - 1, list->kids + i + 1);
        if (statement->kind == GK_IF) {
            made = gki_with_kid(statement, 0, translate(statement->kids[0], e));
            for (size_t arm = 1; arm < 3; arm++) {
                gk_node *tail = translate_tail(e, gki_make(e->cx, GK_LIST, GKI_KIDS(statement->kids[arm], rest)));
                made = gki_with_kid(made, arm, gki_make(e->cx, GK_BLOCK, 1, &tail));
            }
        } else if (statement->kind == GK_BLOCK) {
            gk_node *inner = gki_make(e->cx, GK_LIST, statement->count, statement->kids);
            made = translate_tail(e, gki_make(e->cx, GK_LIST, GKI_KIDS(inner, rest)));
        } else if (statement->kind == GK_RETURN && gki_present(statement->kids[0])) {
            made = gki_assign(GKI_NO_OPERATOR, e->returned, translate(statement->kids[0], e));
        } else if (statement->kind != GK_RETURN && statement->kind != GK_CONTINUE) {
            gki_give_up(e, statement, "a function returns from inside a loop");
        }
        if (made) GKI_PUSH(e->cx, &done, made);
        break;
    }
    return gki_list(e->cx, &done);
}

static bool is_given_array(const gki_extractor *e, const gk_node *call) {
    GKI_EACH (argument, call)
        if (gki_outer_variable(e, argument) && gki_is_array(argument->type)) return true;
    return false;
}

static gk_node *inline_call(gki_extractor *e, gk_node *call) {
    const gk_node *callee = call->decl, *parameters = callee->kids[GKI_PARAMETERS];
    gki_nodes statements = {0};
    gk_node **values = GKI_NEW(e->cx, gk_node *, call->count);
    gki_meaning *known = GKI_NEW(e->cx, gki_meaning, call->count);
    if (call->flags & GKI_MAY_MISFIT || callee->type->kind == GKI_VOID)
        return gki_give_up(e, call, gki_format(e->cx, "the call of '%s' needs a guard", callee->name));
    for (size_t i = 0; i < call->count; i++) {
        gk_node *array = gki_outer_variable(e, call->kids[i]);
        const gki_type *wanted = parameters->kids[i]->type;
        if (gki_is_reference(wanted) && (!array || gki_rank(array->type) != gki_rank(wanted)))
            return gki_give_up(e, call, gki_format(e->cx, "'%s' is given a pointer or part of an array", callee->name));
        known[i] = gki_is_array(wanted) ? (gki_meaning){.array = array} : gki_follow_index(&e->meanings, call->kids[i]);
        if (!known[i].array) values[i] = translate(call->kids[i], e);
    }
    for (size_t i = 0; i < call->count; i++) {
        const gk_node *parameter = parameters->kids[i];
        if (!known[i].array) {
            gk_node *variable = declare(e, parameter, values[i], known[i]);
            GKI_PUSH(e->cx, &statements, variable);
            continue;
        }
        define(e, parameter, known[i]);
        const gki_type *given = known[i].array->type;
        for (const gki_type *axis = parameter->type; gki_is_array(axis); axis = axis->element, given = given->element)
            if (axis->extent->kind == GK_NAME && axis->extent->decl->kind == GK_SIZE) {
                gki_meaning size = gki_follow_index(&e->meanings, given->extent);
                size.extent = given->extent;
                size.value = gki_call(e->cx, "isize", GKI_KIDS(translate(given->extent, e)));
                define(e, axis->extent->decl, size);
            }
    }
    gk_node *outer = e->returned,
            *result = e->returned = gki_fresh_name(e->s->l, gki_format(e->cx, "%s_value", callee->name));
    GKI_PUSH(e->cx, &statements, gki_variable(e->cx, callee->type, result->name, NULL));
    gk_node *body = translate_tail(e, callee->kids[GKI_BODY]);
    GKI_PUSH(e->cx, &statements, body);
    e->returned = outer;
    return gki_sequence(&statements, result, callee->type);
}

static void add_terms(gki_extractor *e, const gk_node *generator, size_t axis, const gki_monoid *monoid, gk_node *total,
                      gki_nodes *statements) {
    const gk_node *ranges = generator->kids[0];
    if (axis == ranges->count) {
        gk_node *term = translate(generator->kids[1], e);
        if (monoid->type->scalar == GK_BOOL) term = gki_call(e->cx, "bool", 1, &term);
        GKI_PUSH(e->cx, statements, gki_accumulate(monoid, total, term));
        return;
    }
    const gk_node *range = ranges->kids[axis];
    gki_meaning index;
    int64_t end = 0;
    if (!follow_bounds(e, range->kids[0], range->kids[1], &index, &end) || end - index.offset > MAX_TRIPS)
        gki_give_up(e, total, "a reduction in the rule has no small constant range");
    for (; index.offset < end && !e->obstacle; index.offset++) {
        define_index(e, range, index);
        add_terms(e, generator, axis + 1, monoid, total, statements);
    }
}

/* The terms are combined in the order, and in the type, in which the loop would combine them. */
static gk_node *unroll_reduction(gki_extractor *e, gk_node *call) {
    gki_monoid monoid = gki_monoid_of(call);
    const gki_type *term = gki_last(call)->kids[1]->type;
    if (call->op == GKI_SUM && gki_is_scalar(term) && gki_is_integer(term) && term->size <= 2)
        monoid = (gki_monoid){gki_scalar(GK_INT), gki_int(e->cx, 0), GKI_ADD};
    gki_nodes statements = {0};
    gk_node *total = gki_fresh_name(e->s->l, "total"), *identity = translate(monoid.identity, e);
    total->type = monoid.type;
    GKI_PUSH(e->cx, &statements, gki_variable(e->cx, monoid.type, total->name, identity));
    add_terms(e, gki_last(call), 0, &monoid, total, &statements);
    return gki_sequence(&statements, gki_convert(total, call->type), call->type);
}

/* A loop over a few constants, as a copy of its body for each; or NULL. A `continue` ends one copy. */
static gk_node *unroll_loop(gki_extractor *e, gk_node *loop) {
    gki_counting c = {0};
    gki_meaning index;
    int64_t bound = 0;
    if (!gki_counts(loop, &c) || c.outlives || !gki_holds_index(c.counter->type) ||
        !follow_bounds(e, c.first, c.bound, &index, &bound) || gki_jumps_out(c.body, GK_BREAK) ||
        gki_contains_kind(c.body, GK_RETURN))
        return NULL;
    int64_t trips = gki_trips_between(&c, index.offset, bound);
    if (trips > MAX_TRIPS) return NULL;
    gki_nodes copies = {0};
    for (; trips > 0 && !e->obstacle; trips--, index.offset += c.stride) {
        define_index(e, c.counter, index);
        gk_node *copy = translate_tail(e, gki_make(e->cx, GK_LIST, 1, &c.body));
        GKI_PUSH(e->cx, &copies, copy);
    }
    return gki_block(e->cx, &copies);
}

/* A subscript that has turned out to be a constant within its extent, as from a table, needs no guard. */
static gk_node *settle_subscript(gki_extractor *e, gk_node *access) {
    const gki_type *axis = access->kids[0]->type;
    gki_meaning index = gki_follow_index(&e->meanings, access->kids[1]);
    if (!gki_is_array(axis) || !gki_known(axis->extent) || !index.is_affine || index.axis != GKI_NO_AXIS ||
        index.offset < 0 || index.offset >= axis->extent->value.integer)
        return NULL;
    return gki_index(translate(access->kids[0], e), gki_int(e->cx, index.offset));
}

static gk_node *translate_index(gki_extractor *e, gk_node *access) {
    const gk_node *entry = gki_table_entry(&e->meanings, access);
    if (entry && gki_is_scalar(access->type) && access->type->scalar != GK_HALF)
        return gki_number(e->cx, access->type, gki_convert_value(entry->value, entry->type, access->type));
    gk_node *tap = gki_as_tap(e, access);
    return tap ? tap : settle_subscript(e, access);
}

static gk_node *translate_call(gki_extractor *e, gk_node *call) {
    if (call->decl && is_given_array(e, call)) return inline_call(e, call);
    return gki_rule_of(call) == GKI_RULE_REDUCTION ? unroll_reduction(e, call) : gki_as_signal(e, call);
}

static gk_node *translate(gk_node *node, void *data) {
    gki_extractor *e = data;
    gk_node *made = NULL;
    if (++e->work > MAX_WORK) gki_give_up(e, node, "the rule is too large");
    if (e->obstacle) return node;
    switch (node->kind) {
    case GK_COMMENT: return gki_nothing(e->cx);
    case GK_NAME: return translate_name(e, node);
    case GK_VARIABLE: {
        gki_meaning known =
            gki_present(node->kids[1]) ? gki_follow_index(&e->meanings, node->kids[1]) : (gki_meaning){0};
        return declare(e, node, translate(node->kids[1], e), known);
    }
    case GK_ASSIGN: return translate_assignment(e, node);
    case GKI_FOLD: return gki_give_up(e, node, "the step holds a reduction over the grid");
    case GK_INDEX: made = translate_index(e, node); break;
    case GK_BINARY: made = gki_as_edge_test(e, node); break;
    case GK_FOR: made = unroll_loop(e, node); break;
    case GK_CALL_OF: made = translate_call(e, node); break;
    default: break;
    }
    return made ? made : gki_map_kids(node, translate, e);
}

static bool may_misbehave(gk_node *node, void *data) {
    (void)data;
    if (node->effects & (GKI_FAULTS | GKI_LOOPS)) return true;
    if ((node->kind != GK_BINARY && node->kind != GK_ASSIGN) || (node->op != GKI_DIV && node->op != GKI_MOD))
        return false;
    const gk_node *divisor = node->kids[1];
    return gki_is_integer(node->kids[0]->type) && gki_is_integer(divisor->type) &&
           !(gki_known(divisor) && divisor->value.integer > 0);
}

/* A function is checked among the module's other functions, constants and types. */
static gk_node *checked(const gki_stencil *s, gk_node *function) {
    gki_nodes declarations = {0};
    GKI_EACH (decl, s->module)
        if (!gki_is_entry(decl)) GKI_PUSH(s->l->cx, &declarations, decl);
    GKI_PUSH(s->l->cx, &declarations, function);
    return gki_last(gki_recheck(gki_make(s->l->cx, GK_MODULE, declarations.count, declarations.items)));
}

const char *gki_extract_rule(gki_stencil *stencil, gki_stage *stage) {
    gki_lowering *l = stencil->l;
    const gki_nodes *locals = &stencil->locals;
    const gk_node *step = stencil->loop.counter;
    gki_extractor e = {stencil, stage, l->cx};
    for (int axis = 0; axis < stencil->rank; axis++) {
        const gk_node *range = stage->ranges[axis];
        e.position[axis] = gki_fresh_name(l, range ? range->name : "at");
        if (range) define(&e, range, (gki_meaning){e.position[axis], .is_affine = true, .axis = axis});
    }
    if (step) e.step = gki_fresh_name(l, step->name);
    if (step) define(&e, step, (gki_meaning){e.step});
    if (stage->round_counter) define_index(&e, stage->round_counter, gki_constant_index(stage->round));
    gk_node *body = gki_make(l->cx, GK_LIST, 1, &stage->body);
    for (size_t i = locals->count; i-- > 0;)
        if (gki_refers_to(body, locals->items[i])) body = gki_make(l->cx, GK_LIST, GKI_KIDS(locals->items[i], body));
    if (body->effects & GKI_VISIBLE & ~GKI_FAULTS) return "the rule prints, or calls something that writes memory";
    body = translate_tail(&e, body);
    if (e.obstacle) return e.obstacle;
    if (!stage->outputs.count) return "a forall writes no cell";
    body = gki_flatten(body, &l->names);
    if (body->count == 1 && body->kids[0]->kind == GK_BLOCK)
        body = gki_make(l->cx, GK_LIST, body->kids[0]->count, body->kids[0]->kids);
    stage->rule = checked(stencil, gki_make_rule(&e, body));
    stage->is_total = !gki_find_through_calls(stage->rule, may_misbehave, NULL);
    return NULL;
}

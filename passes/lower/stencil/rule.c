/* Turning a forall's body into a function of the cells around its own. The body is copied with the values of its
 * indices followed through locals, calls, and small sums and loops. */
#include "passes/lower/stencil/indices.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_TRIPS = 128, MAX_WORK = 40000, MAX_TAPS = 128 };

typedef struct extractor {
    gki_stencil *s;
    gki_stage *stage;
    gk_context *cx;
    gki_map meanings;
    gki_nodes tap_names, results;
    gk_node *position[GKI_STENCIL_RANK], *step;
    gk_node *returned; /* where the function being inlined leaves its value */
    int work;
    const char *obstacle;
} extractor;

static gk_node *translate(gk_node *node, void *data);

static gk_node *give_up(extractor *e, gk_node *node, const char *why) {
    if (!e->obstacle) e->obstacle = why;
    return node;
}

static void define(extractor *e, const gk_node *decl, gki_meaning m) {
    gki_meaning *kept = GKI_NEW(e->cx, gki_meaning, 1);
    *kept = m;
    gki_map_put(e->cx, &e->meanings, decl, kept);
}

static void define_constant(extractor *e, const gk_node *decl, int64_t value) {
    gki_meaning m = gki_constant_index(value);
    m.value = gki_call(e->cx, decl->type->name, GKI_KIDS(gki_int(e->cx, value)));
    define(e, decl, m);
}

static bool is_constant(const extractor *e, const gk_node *node, int64_t *value) {
    gki_meaning m = gki_follow_index(&e->meanings, node);
    *value = m.offset;
    return m.is_affine && m.axis == GKI_NO_AXIS;
}

/* The program's array or variable that a name stands for, or NULL for one of the rule's own. */
static gk_node *outer_variable(const extractor *e, const gk_node *name) {
    if (name->kind != GK_NAME || !name->decl || gki_is_callable(name->decl) || name->decl->flags & GKI_GLOBAL)
        return NULL;
    const gki_meaning *m = gki_map_get(&e->meanings, name->decl);
    return m ? m->array : name->decl;
}

static gki_stencil_grid *find_grid(const extractor *e, const gk_node *decl) {
    for (size_t i = 0; i < e->s->grids.count; i++)
        if (e->s->grids.items[i].decl == decl) return &e->s->grids.items[i];
    return NULL;
}

static size_t grid_of(extractor *e, gk_node *decl) {
    const gki_stencil_grid *known = find_grid(e, decl);
    if (known) return (size_t)(known - e->s->grids.items);
    GKI_PUSH(e->cx, &e->s->grids, gki_grid_of(decl));
    return e->s->grids.count - 1;
}

/* Whether an access is to a cell at a constant offset, and needs no guard. */
static bool match_tap(extractor *e, const gk_node *access, gki_tap *tap) {
    const gk_node *root = access;
    for (int axis = e->s->rank - 1; axis >= 0; axis--, root = root->kids[0])
        if (root->kind != GK_INDEX) return false;
    gk_node *decl = outer_variable(e, root);
    if (!decl || gki_rank(decl->type) != e->s->rank || gki_rank(root->type) != e->s->rank) return false;
    gki_stencil_grid grid = gki_grid_of(decl);
    if (gki_is_number(grid.element) && grid.element->scalar == GK_HALF) return false;
    *tap = (gki_tap){0};
    for (int axis = e->s->rank - 1; axis >= 0; axis--, access = access->kids[0]) {
        gki_meaning index = gki_follow_index(&e->meanings, access->kids[1]);
        if (!(index.is_affine || index.mode) || index.axis != axis || llabs(index.offset) > GKI_STENCIL_RADIUS)
            return false;
        tap->offset[axis] = (int)index.offset;
        int64_t gap = 0;
        if (index.mode && (!gki_stays_inside(e->stage, &grid, axis, 0) ||
                           (index.extent && (!gki_constant_difference(index.extent, grid.extent[axis], &gap) || gap))))
            return false;
        if (gki_stays_inside(e->stage, &grid, axis, tap->offset[axis])) continue;
        tap->mode[axis] = index.mode;
        if (index.mode) continue;
        if (access->op == GKI_GUARDED) return false;
        /* An axis that the stage writes is not empty while the rule runs. */
        if (access->flags & GKI_MAYBE_EMPTY && !gki_stays_inside(e->stage, &grid, axis, 0)) return false;
        tap->mode[axis] = access->op;
    }
    tap->grid = grid_of(e, decl);
    return true;
}

static gk_node *read_tap(extractor *e, const gki_tap *tap) {
    const gki_stencil_grid *grid = &e->s->grids.items[tap->grid];
    for (size_t i = 0; i < e->stage->taps.count; i++)
        if (memcmp(&e->stage->taps.items[i], tap, sizeof *tap) == 0) return e->tap_names.items[i];
    const char *stem = gki_format(e->cx, "%s_", grid->decl->name);
    for (int axis = 0; axis < e->s->rank; axis++) {
        int offset = tap->offset[axis];
        stem = gki_format(e->cx, "%s%s%d", stem, offset < 0 ? "m" : offset ? "p" : "", abs(offset));
    }
    gk_node *name = gki_fresh_name(e->s->l, stem);
    name->type = grid->element;
    GKI_PUSH(e->cx, &e->stage->taps, *tap);
    GKI_PUSH(e->cx, &e->tap_names, name);
    return e->stage->taps.count > MAX_TAPS ? give_up(e, name, "the rule reads too many cells") : name;
}

static gk_node *translate_name(extractor *e, gk_node *name) {
    gk_node *outer = outer_variable(e, name);
    const gki_meaning *m = gki_map_get(&e->meanings, name->decl);
    if (!outer) return m ? m->value : name;
    const gki_stencil_grid *grid = find_grid(e, outer);
    if (grid && grid->is_written)
        return give_up(
            e, name,
            gki_format(e->cx, "'%s' is read other than at a small constant offset that needs no guard", outer->name));
    if (gki_known(outer) && gki_is_scalar(outer->type)) return gki_number(e->cx, outer->type, outer->value);
    gki_add_input(&e->stage->inputs, outer);
    return gki_reference(outer);
}

/* A write to the iteration's own cell goes to a variable. */
static gk_node *translate_target(extractor *e, gk_node *place) {
    gki_tap tap;
    const gk_node *root = gki_root(place);
    if (root && gki_map_get(&e->meanings, root)) return translate(place, e);
    if (place->kind == GK_FIELD) return gki_with_kid(place, 0, translate_target(e, place->kids[0]));
    if (!root || !match_tap(e, place, &tap) || tap.offset[0] || tap.offset[1] || tap.offset[2])
        return give_up(e, place, "an iteration writes something other than its own cell");
    for (size_t i = 0; i < e->stage->outputs.count; i++)
        if (e->stage->outputs.items[i] == tap.grid) return e->results.items[i];
    gk_node *result = gki_fresh_name(e->s->l, gki_format(e->cx, "new_%s", root->name));
    GKI_PUSH(e->cx, &e->stage->outputs, tap.grid);
    GKI_PUSH(e->cx, &e->results, result);
    return result;
}

static gk_node *declare(extractor *e, const gk_node *decl, gk_node *value, gki_meaning known) {
    gk_node *name = gki_fresh_name(e->s->l, decl->name);
    gk_node *variable = gki_make_named(e->cx, GK_VARIABLE, name->name, GKI_KIDS(translate(decl->kids[0], e), value));
    variable->flags = decl->flags & GKI_CONST;
    if (gki_is_pointer(decl->type)) give_up(e, name, "the rule uses a pointer");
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
static gk_node *translate_tail(extractor *e, gk_node *list) {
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
            give_up(e, statement, "a function returns from inside a loop");
        }
        if (made) GKI_PUSH(e->cx, &done, made);
        break;
    }
    return gki_list(e->cx, &done);
}

static bool is_given_array(const extractor *e, const gk_node *call) {
    GKI_EACH (argument, call)
        if (outer_variable(e, argument) && gki_is_array(argument->type)) return true;
    return false;
}

static gk_node *inline_call(extractor *e, gk_node *call) {
    const gk_node *callee = call->decl, *parameters = callee->kids[GKI_PARAMETERS];
    gki_nodes statements = {0};
    gk_node **values = GKI_NEW(e->cx, gk_node *, call->count);
    gki_meaning *known = GKI_NEW(e->cx, gki_meaning, call->count);
    if (call->flags & GKI_MAY_MISFIT || callee->type->kind == GKI_VOID)
        return give_up(e, call, gki_format(e->cx, "the call of '%s' needs a guard", callee->name));
    for (size_t i = 0; i < call->count; i++) {
        gk_node *array = outer_variable(e, call->kids[i]);
        const gki_type *wanted = parameters->kids[i]->type;
        if (gki_is_reference(wanted) && (!array || gki_rank(array->type) != gki_rank(wanted)))
            return give_up(e, call, gki_format(e->cx, "'%s' is given a pointer or part of an array", callee->name));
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

static void add_terms(extractor *e, const gk_node *generator, size_t axis, const gki_monoid *monoid, gk_node *total,
                      gki_nodes *statements) {
    const gk_node *ranges = generator->kids[0];
    if (axis == ranges->count) {
        gk_node *term = translate(generator->kids[1], e);
        if (monoid->type->scalar == GK_BOOL) term = gki_call(e->cx, "bool", 1, &term);
        GKI_PUSH(e->cx, statements, gki_accumulate(monoid, total, term));
        return;
    }
    int64_t first = 0, end = 0;
    if (!is_constant(e, ranges->kids[axis]->kids[0], &first) || !is_constant(e, ranges->kids[axis]->kids[1], &end) ||
        end - first > MAX_TRIPS)
        give_up(e, total, "a reduction in the rule has no small constant range");
    for (int64_t i = first; i < end && !e->obstacle; i++) {
        define_constant(e, ranges->kids[axis], i);
        add_terms(e, generator, axis + 1, monoid, total, statements);
    }
}

/* The terms are combined in the order, and in the type, in which the loop would combine them. */
static gk_node *unroll_reduction(extractor *e, gk_node *call) {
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
static gk_node *unroll_loop(extractor *e, gk_node *loop) {
    gk_node *counter = gki_counter_of(loop), *body = gki_last(loop);
    int64_t first = 0, end = 0;
    if (!counter || !gki_holds_index(counter->type) || !is_constant(e, counter->kids[1], &first) ||
        !is_constant(e, loop->kids[1]->kids[1], &end) || end - first > MAX_TRIPS || gki_jumps_out(body, GK_BREAK))
        return NULL;
    gki_nodes copies = {0};
    for (int64_t i = first; i < end + (loop->kids[1]->op == GKI_LE) && !e->obstacle; i++) {
        define_constant(e, counter, i);
        gk_node *copy = translate_tail(e, gki_make(e->cx, GK_LIST, 1, &body));
        GKI_PUSH(e->cx, &copies, copy);
    }
    return gki_block(e->cx, &copies);
}

static gk_node *translate_index(extractor *e, gk_node *access) {
    gki_tap tap;
    return match_tap(e, access, &tap) ? read_tap(e, &tap) : gki_map_kids(access, translate, e);
}

static gk_node *translate(gk_node *node, void *data) {
    extractor *e = data;
    if (++e->work > MAX_WORK) give_up(e, node, "the rule is too large");
    if (e->obstacle) return node;
    switch (node->kind) {
    case GK_COMMENT: return gki_nothing(e->cx);
    case GK_NAME: return translate_name(e, node);
    case GK_INDEX: return translate_index(e, node);
    case GK_VARIABLE: {
        gki_meaning known =
            gki_present(node->kids[1]) ? gki_follow_index(&e->meanings, node->kids[1]) : (gki_meaning){0};
        return declare(e, node, translate(node->kids[1], e), known);
    }
    case GK_ASSIGN:
        return gki_with_kid(gki_with_kid(node, 1, translate(node->kids[1], e)), 0, translate_target(e, node->kids[0]));
    case GKI_FOLD: return give_up(e, node, "the step holds a reduction over the grid");
    case GK_FOR: {
        gk_node *copies = unroll_loop(e, node);
        if (copies) return copies;
        break;
    }
    case GK_CALL_OF:
        if (node->decl && is_given_array(e, node)) return inline_call(e, node);
        if (gki_rule_of(node) == GKI_RULE_REDUCTION) return unroll_reduction(e, node);
        break;
    default: break;
    }
    return gki_map_kids(node, translate, e);
}

static bool has_name(gk_node *node, void *name) { return node->kind == GK_NAME && node->name == name; }

static bool mentions(gk_node *tree, const gk_node *name) { return gki_find(tree, has_name, (void *)name->name); }

static bool may_misbehave(gk_node *node, void *data) {
    if (node->effects & (GKI_FAULTS | GKI_LOOPS)) return true;
    if (node->kind == GK_CALL_OF && node->decl) return gki_find(node->decl, may_misbehave, data);
    if ((node->kind != GK_BINARY && node->kind != GK_ASSIGN) || (node->op != GKI_DIV && node->op != GKI_MOD))
        return false;
    const gk_node *divisor = node->kids[1];
    return gki_is_integer(node->kids[0]->type) && gki_is_integer(divisor->type) &&
           !(gki_known(divisor) && divisor->value.integer > 0);
}

/* Whether the body always replaces a grid's whole cell before it does anything else to it. */
static bool replaces(gk_node *body, const gk_node *result) {
    GKI_EACH (statement, body) {
        if (!mentions(statement, result)) continue;
        if (statement->kind == GK_BLOCK) return replaces(statement, result);
        return gki_is_op(statement, GK_ASSIGN, GKI_NO_OPERATOR) && has_name(statement->kids[0], (void *)result->name);
    }
    return false;
}

static gk_node *parameter(const gki_type *type, const gk_node *name) {
    return gki_make_named(name->cx, GK_PARAMETER, name->name, GKI_KIDS(gki_type_node(name->cx, type)));
}

static bool is_unread(gk_node *body, const gki_nodes *inputs, size_t which) {
    for (size_t i = which + 1; i < inputs->count; i++)
        if (gki_is_array(inputs->items[i]->type)) return false;
    return !mentions(body, inputs->items[which]);
}

static gk_node *make_function(extractor *e, gk_node *body) {
    gk_context *cx = e->cx;
    gki_stage *stage = e->stage;
    gki_nodes parameters = {0}, before = {0}, after = {0}, pointers = {0}, inputs = {0};
    const gki_type *result_type = &gki_void_type;
    for (size_t i = 0; i < e->results.count; i++) {
        gk_node *result = e->results.items[i];
        const gki_type *type = e->s->grids.items[stage->outputs.items[i]].element;
        gk_node *old = replaces(body, result) ? NULL : read_tap(e, &(gki_tap){stage->outputs.items[i]});
        GKI_PUSH(cx, &before, gki_variable(cx, type, result->name, old));
        if (stage->outputs.count == 1) {
            result_type = type;
            GKI_PUSH(cx, &after, gki_make(cx, GK_RETURN, 1, &result));
            break;
        }
        gk_node *to = gki_fresh_name(e->s->l, gki_format(cx, "%s_at", result->name));
        gk_node *pointer = gki_make(cx, GK_POINTER_TYPE, GKI_KIDS(gki_type_node(cx, type)));
        GKI_PUSH(cx, &pointers, gki_make_named(cx, GK_PARAMETER, to->name, 1, &pointer));
        GKI_PUSH(cx, &after, gki_assign(GKI_NO_OPERATOR, gki_unary(GKI_DEREF, to), result));
    }
    for (size_t i = 0; i < e->tap_names.count; i++)
        GKI_PUSH(cx, &parameters, parameter(e->tap_names.items[i]->type, e->tap_names.items[i]));
    for (int axis = 0; axis < e->s->rank; axis++) stage->reads_position |= mentions(body, e->position[axis]);
    for (int axis = 0; stage->reads_position && axis < e->s->rank; axis++)
        GKI_PUSH(cx, &parameters, parameter(gki_scalar(GKI_ISIZE), e->position[axis]));
    stage->reads_step = e->step && mentions(body, e->step);
    if (stage->reads_step) GKI_PUSH(cx, &parameters, parameter(e->s->step_type, e->step));
    for (size_t i = 0; i < stage->inputs.count; i++) {
        gk_node *input = stage->inputs.items[i];
        if (is_unread(body, &stage->inputs, i)) continue;
        GKI_PUSH(cx, &inputs, input);
        GKI_PUSH(cx, &parameters, gki_parameter_like(input, input->name));
    }
    stage->inputs = inputs;
    gk_node *none = gki_make(cx, GK_LIST, 0, NULL);
    return gki_make_named(
        cx, GK_FUNCTION, gki_fresh(&e->s->l->names, gki_format(cx, "%s_rule", e->s->program->name)),
        GKI_KIDS(none, gki_type_node(cx, result_type),
                 gki_make(cx, GK_LIST, GKI_KIDS(gki_list(cx, &parameters), gki_list(cx, &pointers))), gki_nothing(cx),
                 gki_make(cx, GK_BLOCK, GKI_KIDS(gki_list(cx, &before), body, gki_list(cx, &after)))));
}

/* A function is checked among the module's other functions, constants and types. */
static gk_node *checked(const gki_stencil *s, gk_node *function) {
    gki_nodes declarations = {0};
    GKI_EACH (decl, s->module)
        if (!gki_is_entry(decl)) GKI_PUSH(s->l->cx, &declarations, decl);
    GKI_PUSH(s->l->cx, &declarations, function);
    return gki_last(gki_recheck(gki_make(s->l->cx, GK_MODULE, declarations.count, declarations.items)));
}

const char *gki_extract_rule(gki_stencil *stencil, gki_stage *stage, const gk_node *step, const gki_nodes *locals) {
    gki_lowering *l = stencil->l;
    extractor e = {stencil, stage, l->cx};
    for (int axis = 0; axis < stencil->rank; axis++) {
        const gk_node *range = stage->forall->kids[0]->kids[axis];
        e.position[axis] = gki_fresh_name(l, range->name);
        define(&e, range, (gki_meaning){e.position[axis], .is_affine = true, .axis = axis});
    }
    if (step) e.step = gki_fresh_name(l, step->name);
    if (step) define(&e, step, (gki_meaning){e.step});
    gk_node *body = gki_make(l->cx, GK_LIST, 1, &stage->forall->kids[1]);
    for (size_t i = locals->count; i-- > 0;)
        if (gki_refers_to(body, locals->items[i])) body = gki_make(l->cx, GK_LIST, GKI_KIDS(locals->items[i], body));
    if (body->effects & GKI_VISIBLE & ~GKI_FAULTS) return "the rule prints, or calls something that writes memory";
    body = translate_tail(&e, body);
    if (e.obstacle) return e.obstacle;
    if (!stage->outputs.count) return "a forall writes no cell";
    body = gki_flatten(body, &l->names);
    if (body->count == 1 && body->kids[0]->kind == GK_BLOCK)
        body = gki_make(l->cx, GK_LIST, body->kids[0]->count, body->kids[0]->kids);
    stage->rule = checked(stencil, make_function(&e, body));
    stage->is_total = !gki_find(stage->rule, may_misbehave, NULL);
    return NULL;
}

/* What a rule is given and what it gives: taps, tests for edges, signals, inputs and results. */
#include "passes/lower/stencil/extractor.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_TAPS = 128, MAX_TESTS = 32, MAX_SIGNALS = 8, MAX_SIGNAL_NODES = 200 };

gk_node *gki_give_up(gki_extractor *e, gk_node *node, const char *why) {
    if (!e->obstacle) e->obstacle = why;
    return node;
}

gk_node *gki_outer_variable(const gki_extractor *e, const gk_node *name) {
    if (name->kind != GK_NAME || !name->decl || gki_is_callable(name->decl) || name->decl->flags & GKI_GLOBAL)
        return NULL;
    const gki_meaning *m = gki_map_get(&e->meanings, name->decl);
    return m ? m->array : name->decl;
}

static size_t number_of(gki_extractor *e, const gki_stencil_grid *grid) {
    for (size_t i = 0; i < e->s->grids.count; i++)
        if (e->s->grids.items[i].decl == grid->decl && e->s->grids.items[i].part == grid->part) return i;
    GKI_PUSH(e->cx, &e->s->grids, *grid);
    return e->s->grids.count - 1;
}

/* Whether a node is a name that the rule declares, or that changes from step to step. */
static bool has_meaning(gk_node *node, void *data) {
    const gki_extractor *e = data;
    return node->kind == GK_NAME && gki_map_get(&e->meanings, node->decl);
}

static gki_meaning follow_on_axis(gki_extractor *e, gk_node *index, int axis) {
    if (e->stage->ranges[axis]) return gki_follow_index(&e->meanings, index);
    gki_meaning m = {.axis = axis};
    m.is_affine = !gki_find(index, has_meaning, e) && gki_constant_difference(index, e->stage->first[axis], &m.offset);
    return m;
}

static bool match_axis(gki_extractor *e, const gki_stencil_grid *grid, const gk_node *access, int axis, gki_tap *tap) {
    gki_meaning index = follow_on_axis(e, access->kids[1], axis);
    if (!(index.is_affine || index.mode) || index.axis != axis || llabs(index.offset) > GKI_STENCIL_RADIUS)
        return false;
    tap->offset[axis] = (int)index.offset;
    bool is_within = gki_stays_inside(e->stage, grid, axis, 0);
    if (index.mode && (!is_within || (index.extent && !gki_same_number(index.extent, grid->extent[axis]))))
        return false;
    if (gki_stays_inside(e->stage, grid, axis, tap->offset[axis])) return true;
    if (access->op == GKI_GUARDED && !e->stage->ranges[axis]) {
        gk_node *at = access->kids[1], *is_inside = gki_and(gki_binary(GKI_GE, at, gki_int(e->cx, 0)),
                                                            gki_binary(GKI_LT, at, grid->extent[axis]));
        e->s->requirement = gki_and(e->s->requirement, is_inside);
        return true;
    }
    tap->mode[axis] = index.mode ? index.mode : access->op;
    /* An axis that the stage writes is not empty while the rule runs. */
    return index.mode || (access->op != GKI_GUARDED && (is_within || !(access->flags & GKI_MAYBE_EMPTY)));
}

/* Whether an access is to a cell at a constant offset, and needs no guard. */
static bool match_tap(gki_extractor *e, gk_node *access, gki_tap *tap) {
    gk_node *root = access, *axes[GKI_STENCIL_RANK], *part = NULL;
    while (root->kind == GK_INDEX) root = root->kids[0];
    gk_node *decl = gki_outer_variable(e, root);
    gki_stencil_grid grid;
    if (!decl || gki_rank(decl->type) != gki_rank(root->type) || !gki_grid_of(decl, e->s->rank, &grid) ||
        !gki_split_cell(&grid, e->s->rank, access, axes, &part))
        return false;
    gki_meaning which = part ? gki_follow_index(&e->meanings, part->kids[1]) : gki_constant_index(0);
    if (!which.is_affine || which.axis != GKI_NO_AXIS || which.offset < 0 || which.offset >= grid.parts) return false;
    grid.part = (int)which.offset;
    *tap = (gki_tap){0};
    for (int axis = 0; axis < e->s->rank; axis++)
        if (!match_axis(e, &grid, axes[axis], axis, tap)) return false;
    tap->grid = number_of(e, &grid);
    return true;
}

static gk_node *read_tap(gki_extractor *e, const gki_tap *tap) {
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
    return e->stage->taps.count > MAX_TAPS ? gki_give_up(e, name, "the rule reads too many cells") : name;
}

gk_node *gki_as_tap(gki_extractor *e, gk_node *access) {
    gki_tap tap;
    return match_tap(e, access, &tap) ? read_tap(e, &tap) : NULL;
}

gk_node *gki_as_result(gki_extractor *e, gk_node *place) {
    gki_tap tap;
    if (!match_tap(e, place, &tap) || tap.offset[0] || tap.offset[1] || tap.offset[2]) return NULL;
    for (size_t i = 0; i < e->stage->outputs.count; i++)
        if (e->stage->outputs.items[i] == tap.grid) return e->results.items[i];
    gk_node *result = gki_fresh_name(e->s->l, gki_format(e->cx, "new_%s", e->s->grids.items[tap.grid].decl->name));
    GKI_PUSH(e->cx, &e->stage->outputs, tap.grid);
    GKI_PUSH(e->cx, &e->results, result);
    return result;
}

gk_node *gki_as_input(gki_extractor *e, gk_node *decl) {
    for (size_t i = 0; i < e->s->grids.count; i++)
        if (e->s->grids.items[i].decl == decl && e->s->grids.items[i].is_written)
            gki_give_up(e, decl,
                        gki_format(e->cx, "'%s' is read other than at a small constant offset that needs no guard",
                                   decl->name));
    if (gki_known(decl) && gki_is_scalar(decl->type)) return gki_number(e->cx, decl->type, decl->value);
    gki_add_input(&e->stage->inputs, decl);
    return gki_reference(decl);
}

static bool is_near(gk_node *bound, gk_node *edge) {
    int64_t gap = 0;
    return gki_constant_difference(bound, edge, &gap) && llabs(gap) <= GKI_STENCIL_RADIUS;
}

gk_node *gki_as_edge_test(gki_extractor *e, const gk_node *comparison) {
    gki_stage *stage = e->stage;
    gki_edge_test test;
    bool is_negated = false;
    if (stage->tests.count == MAX_TESTS || !gki_follow_test(&e->meanings, comparison, &test, &is_negated)) return NULL;
    test.is_high = !is_near(test.bound, gki_int(e->cx, 0));
    if (test.is_high && !is_near(test.bound, stage->end[test.axis])) return NULL;
    size_t i = 0;
    while (i < stage->tests.count &&
           (stage->tests.items[i].axis != test.axis || stage->tests.items[i].is_equality != test.is_equality ||
            !gki_same_number(stage->tests.items[i].bound, test.bound)))
        i++;
    if (i == stage->tests.count) {
        GKI_PUSH(e->cx, &stage->tests, test);
        GKI_PUSH(e->cx, &e->test_names, gki_fresh_name(e->s->l, test.is_equality ? "is_at" : "is_below"));
    }
    return is_negated ? gki_unary(GKI_NOT, e->test_names.items[i]) : e->test_names.items[i];
}

static gk_node *spell_out_step(gk_node *node, void *data) {
    const gki_stencil *s = data;
    if (node->kind != GK_NAME) return node;
    if (node->decl == s->loop.counter)
        return gki_call(node->cx, node->type->name, GKI_KIDS(gki_name(node->cx, "$step")));
    for (size_t i = 0; i < s->locals.count; i++)
        if (node->decl == s->locals.items[i] && gki_is_scalar(node->type) &&
            node->decl->kids[1]->size < MAX_SIGNAL_NODES / 8 && !gki_contains_kind(node->decl->kids[1], GK_BRACES) &&
            i < MAX_SIGNALS)
            return gki_call(node->cx, node->type->name,
                            GKI_KIDS(gki_rewrite(node->decl->kids[1], spell_out_step, data)));
    return node;
}

static bool is_unfit_for_signal(gk_node *node, void *data) {
    bool divides = gki_is_op(node, GK_BINARY, GKI_DIV) || gki_is_op(node, GK_BINARY, GKI_MOD);
    return node->effects || (node->kind == GK_CALL_OF && node->decl) || has_meaning(node, data) ||
           (divides && gki_is_integer(node->type) && !(gki_known(node->kids[1]) && node->kids[1]->value.integer > 0));
}

gk_node *gki_as_signal(gki_extractor *e, gk_node *call) {
    if (!e->step || gki_rule_of(call) != GKI_RULE_MATH || gki_known(call) || call->size > MAX_SIGNAL_NODES ||
        e->stage->signals.count == MAX_SIGNALS ||
        (call->type != gki_scalar(GK_FLOAT) && call->type != gki_scalar(GK_DOUBLE)) || e->cx->options[GK_DEBUG])
        return NULL;
    gk_node *value = gki_without_local_constants(gki_rewrite(call, spell_out_step, e->s));
    if (gki_find(value, is_unfit_for_signal, e)) return NULL;
    gk_node *name = gki_fresh_name(e->s->l, "signal"), *variable = gki_variable(e->cx, call->type, name->name, value);
    name->type = variable->type = call->type;
    GKI_PUSH(e->cx, &e->stage->signals, variable);
    return name;
}

/* Whether the body always replaces a grid's whole cell before it does anything else to it. */
static bool replaces(gk_node *body, const gk_node *result) {
    GKI_EACH (statement, body) {
        if (!gki_mentions(statement, result->name)) continue;
        if (statement->kind == GK_BLOCK) return replaces(statement, result);
        return gki_is_op(statement, GK_ASSIGN, GKI_NO_OPERATOR) && statement->kids[0]->kind == GK_NAME &&
               statement->kids[0]->name == result->name;
    }
    return false;
}

static bool is_unread(gk_node *body, const gki_nodes *inputs, size_t which) {
    for (size_t i = which + 1; i < inputs->count; i++)
        if (gki_is_array(inputs->items[i]->type)) return false;
    return !gki_mentions(body, inputs->items[which]->name);
}

/* An index that was followed leaves tests and inputs behind that the body does not use. */
static void drop_unread(gki_extractor *e, gk_node *body) {
    gki_stage *stage = e->stage;
    gki_nodes inputs = {0};
    size_t kept = 0;
    for (size_t i = 0; i < stage->tests.count; i++) {
        stage->tests.items[kept] = stage->tests.items[i];
        e->test_names.items[kept] = e->test_names.items[i];
        kept += gki_mentions(body, e->test_names.items[i]->name);
    }
    stage->tests.count = kept;
    for (size_t i = 0; i < stage->inputs.count; i++)
        if (!is_unread(body, &stage->inputs, i)) GKI_PUSH(e->cx, &inputs, stage->inputs.items[i]);
    stage->inputs = inputs;
}

static gk_node *operand_parameters(gki_extractor *e, gk_node *body) {
    gki_stage *stage = e->stage;
    gk_node *list = gki_make(e->cx, GK_LIST, 0, NULL);
    for (size_t i = 0; i < e->tap_names.count; i++)
        list = gki_then(list, gki_scalar_parameter(e->tap_names.items[i]->type, e->tap_names.items[i]));
    for (size_t i = 0; i < stage->tests.count; i++)
        list = gki_then(list, gki_scalar_parameter(gki_scalar(GK_BOOL), e->test_names.items[i]));
    for (size_t i = 0; i < stage->signals.count; i++)
        list = gki_then(list, gki_scalar_parameter(stage->signals.items[i]->type, stage->signals.items[i]));
    /* A test may be all that keeps a subscript within its array, and only at a true position. */
    for (size_t i = 0; i < stage->inputs.count; i++)
        stage->reads_position |= stage->tests.count && gki_is_array(stage->inputs.items[i]->type);
    for (int axis = 0; axis < e->s->rank; axis++) stage->reads_position |= gki_mentions(body, e->position[axis]->name);
    for (int axis = 0; stage->reads_position && axis < e->s->rank; axis++)
        list = gki_then(list, gki_scalar_parameter(gki_scalar(GKI_ISIZE), e->position[axis]));
    stage->reads_step = e->step && gki_mentions(body, e->step->name);
    if (stage->reads_step) list = gki_then(list, gki_scalar_parameter(e->s->loop.counter->type, e->step));
    for (size_t i = 0; i < stage->inputs.count; i++)
        list = gki_then(list, gki_parameter_for(stage->inputs.items[i], stage->inputs.items[i]->name, false));
    return list;
}

gk_node *gki_make_rule(gki_extractor *e, gk_node *body) {
    gk_context *cx = e->cx;
    gki_stage *stage = e->stage;
    gk_node *none = gki_make(cx, GK_LIST, 0, NULL), *before = none, *after = none, *pointers = none;
    const gki_type *result_type = &gki_void_type;
    drop_unread(e, body);
    for (size_t i = 0; i < e->results.count; i++) {
        gk_node *result = e->results.items[i];
        const gki_type *type = e->s->grids.items[stage->outputs.items[i]].element;
        gk_node *old = replaces(body, result) ? NULL : read_tap(e, &(gki_tap){stage->outputs.items[i]});
        before = gki_then(before, gki_variable(cx, type, result->name, old));
        if (stage->outputs.count == 1) {
            result_type = type;
            after = gki_make(cx, GK_RETURN, 1, &result);
            break;
        }
        gk_node *to = gki_fresh_name(e->s->l, gki_format(cx, "%s_at", result->name));
        gk_node *pointer = gki_make(cx, GK_POINTER_TYPE, GKI_KIDS(gki_type_node(cx, type)));
        pointers = gki_then(pointers, gki_make_named(cx, GK_PARAMETER, to->name, 1, &pointer));
        after = gki_then(after, gki_assign(GKI_NO_OPERATOR, gki_unary(GKI_DEREF, to), result));
    }
    return gki_make_named(cx, GK_FUNCTION, gki_fresh(&e->s->l->names, gki_format(cx, "%s_rule", e->s->program->name)),
                          GKI_KIDS(none, gki_type_node(cx, result_type),
                                   gki_then(operand_parameters(e, body), pointers), gki_nothing(cx),
                                   gki_make(cx, GK_BLOCK, GKI_KIDS(before, body, after))));
}

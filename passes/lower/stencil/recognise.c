/* Recognising a time loop, or a lone forall, as a stencil. rule.c looks inside each forall. */
#include "passes/lower/fusion/fusion.h"
#include "passes/lower/stencil/stencil.h"

static const char NOT_OWN_CELL[] = "an iteration writes something other than its own cell";

/* The statements of one step, as they are sorted. */
typedef struct step {
    gki_stencil *s;
    gki_nodes varying; /* the stencil's locals, and the checks that depend on them */
    bool checks_vary;
    const gk_node *round_counter;
    int64_t round;
} step;

static bool varies(const step *t, gk_node *node) {
    const gki_stencil *s = t->s;
    for (size_t i = 0; i < s->locals.count; i++)
        if (gki_refers_to(node, s->locals.items[i])) return true;
    return s->loop.counter && gki_refers_to(node, s->loop.counter);
}

static bool is_steady(const step *t, gk_node *node) {
    return !varies(t, node) && !(t->round_counter && gki_refers_to(node, t->round_counter));
}

/* The host's math functions need not round as a device's do. */
static bool is_host_math(gk_node *node, void *data) {
    (void)data;
    return gki_rule_of(node) == GKI_RULE_MATH && !gki_known(node) && node->op != GKI_SQRT;
}

static bool is_check(const gk_node *node) {
    if (node->kind == GK_IF) return !gki_present(node->kids[2]) && is_check(node->kids[1]);
    return gki_calls(node, GKI_ASSERT) || gki_rule_of(node) == GKI_RULE_CHECK;
}

static bool widen_rank(gk_node *node, void *rank) {
    if (node->kind == GK_FORALL) *(int *)rank = gki_greater(*(int *)rank, (int)node->kids[0]->count);
    return false;
}

static const char *add_stage(const step *t, gki_stage stage) {
    gki_stencil *s = t->s;
    for (int axis = 0; axis < s->rank; axis++) {
        const gk_node *range = stage.ranges[axis];
        if (range) stage.first[axis] = gki_first_of(range);
        stage.end[axis] = range ? range->kids[1] : gki_plus(stage.first[axis], 1);
        if (!is_steady(t, stage.first[axis]) || !is_steady(t, stage.end[axis]))
            return "a range changes from step to step";
    }
    if (s->stages.count == GKI_STENCIL_STAGES) return "the step has too many foralls";
    stage.round_counter = t->round_counter;
    stage.round = t->round;
    GKI_PUSH(s->l->cx, &s->stages, stage);
    return NULL;
}

static bool is_beyond_host(gk_node *node, void *data) {
    (void)data;
    return !gki_known(node) && (node->kind == GK_CALL_OF || node->kind == GK_INDEX || node->kind == GK_FIELD ||
                                (node->kind == GK_NAME && node->decl->kind == GK_RANGE));
}

/* The indexing nodes of the cell that an assignment writes, if it is a grid's. */
static bool find_axes(const gki_stencil *s, const gk_node *assign, gk_node *axes[]) {
    gk_node *place = assign->kids[0], *root = gki_root(place), *part = NULL;
    gki_stencil_grid grid;
    while (place->kind == GK_FIELD) place = place->kids[0];
    return root && gki_grid_of(root, s->rank, &grid) && gki_split_cell(&grid, s->rank, place, axes, &part);
}

/* An assignment to a cell, a row or a face, perhaps under a condition. `ranges` is NULL for a cell. */
static const char *add_pinned_stage(const step *t, gk_node *statement, const gk_node *ranges, gk_node *body) {
    gk_node *assign = body, *axes[GKI_STENCIL_RANK];
    while ((assign->kind == GK_IF && !gki_present(assign->kids[2])) || (assign->kind == GK_BLOCK && assign->count == 1))
        assign = assign->kids[assign->kind == GK_IF];
    if (assign->kind != GK_ASSIGN) return "a statement for an edge or a cell is more than an assignment";
    if (!find_axes(t->s, assign, axes))
        return "the step writes something other than a grid, as a reduction over the grid does";
    gki_stage stage = {statement, body, .is_pinned = true};
    size_t used = 0, count = ranges ? ranges->count : 0;
    for (int axis = 0; axis < t->s->rank; axis++) {
        gk_node *index = axes[axis]->kids[1];
        if (used < count && index->kind == GK_NAME && index->decl == ranges->kids[used])
            stage.ranges[axis] = ranges->kids[used++];
        else if (gki_find(index, is_beyond_host, NULL) || gki_is_unsigned(gki_promoted(index->type)))
            return NOT_OWN_CELL;
        else
            stage.first[axis] = index;
    }
    return used < count ? NOT_OWN_CELL : add_stage(t, stage);
}

static bool writes_outside(gk_node *node, void *forall) {
    const gk_node *root = node->kind == GK_ASSIGN ? gki_root(node->kids[0]) : NULL;
    return root && root->slot < ((const gk_node *)forall)->slot;
}

/* A forall may list its ranges in another order than the axes of what it writes. */
static void order_as_written(const gki_stencil *s, gki_stage *stage) {
    gk_node *assign = gki_find(stage->body, writes_outside, stage->statement), *axes[GKI_STENCIL_RANK];
    if (!assign || !find_axes(s, assign, axes)) return;
    for (int axis = 0; axis < s->rank; axis++)
        for (int other = axis + 1; other < s->rank; other++) {
            const gk_node *range = stage->ranges[other];
            if (axes[axis]->kids[1]->decl != range) continue;
            stage->ranges[other] = stage->ranges[axis];
            stage->ranges[axis] = range;
        }
}

/* A forall's statements can be stages of their own, since none may read what an earlier one has written. */
static const char *add_stages(const step *t, gk_node *statement) {
    const gk_node *ranges = statement->kind == GK_FORALL ? statement->kids[0] : NULL;
    if (ranges && (int)ranges->count == t->s->rank) {
        gki_stage stage = {statement, statement->kids[1]};
        for (int axis = 0; axis < t->s->rank; axis++) stage.ranges[axis] = ranges->kids[axis];
        order_as_written(t->s, &stage);
        return add_stage(t, stage);
    }
    GKI_EACH (body, gki_body_of(statement)) {
        const char *obstacle = body->kind == GK_COMMENT ? NULL : add_pinned_stage(t, statement, ranges, body);
        if (obstacle) return obstacle;
    }
    return NULL;
}

static const char *sort_statement(step *t, gk_node *node);

/* A short loop within the step, as over the colours of a red-black sweep, is its stages again for each round. */
static const char *sort_rounds(step *t, gk_node *loop) {
    gki_counting c = {0};
    if (t->round_counter || !gki_counts(loop, &c) || c.outlives || !gki_known(c.first) || !gki_known(c.bound) ||
        c.counter->type != gki_scalar(GK_INT) || c.bound->type != c.counter->type || c.first->type != c.counter->type ||
        !gki_contains_kind(c.body, GK_FORALL))
        return "the step holds a loop without small constant bounds";
    const char *obstacle = NULL;
    t->round_counter = c.counter;
    for (int64_t i = 0; !obstacle && i < gki_trips_between(&c, c.first->value.integer, c.bound->value.integer); i++) {
        t->round = c.first->value.integer + i * c.stride;
        obstacle = sort_statement(t, c.body);
    }
    t->round_counter = NULL;
    return obstacle;
}

static const char *sort_declaration(step *t, gk_node *node) {
    gki_stencil *s = t->s;
    gk_context *cx = node->cx;
    if (t->round_counter && gki_refers_to(node, t->round_counter)) return "a value changes within the step";
    for (size_t i = 0; node->kind == GK_VARIABLE && i < s->prologue.count + s->locals.count; i++) {
        size_t hoisted = s->prologue.count;
        if ((i < hoisted ? s->prologue.items[i] : s->locals.items[i - hoisted])->name == node->name)
            return "the step declares one name twice";
    }
    if (!varies(t, node)) {
        GKI_PUSH(cx, &s->prologue, node);
        return NULL;
    }
    if (node->kind == GK_VARIABLE && gki_is_array(node->type)) return "an array's size changes from step to step";
    if (node->kind == GK_VARIABLE && cx->options[GK_EXACT] && gki_find_through_calls(node, is_host_math, NULL))
        return gki_format(cx, "the host works out '%s' at each step, and a device might round it otherwise",
                          node->name);
    if (node->kind == GK_VARIABLE) GKI_PUSH(cx, &s->locals, node);
    t->checks_vary |= node->kind != GK_VARIABLE;
    GKI_PUSH(cx, &t->varying, node);
    return NULL;
}

static const char *sort_statement(step *t, gk_node *node) {
    if (node->kind == GK_FORALL || gki_is_serial_kernel(node)) return add_stages(t, node);
    if (node->kind == GK_COMMENT || node->kind == GK_NOTHING) return NULL;
    if (node->kind == GK_FOR) return sort_rounds(t, node);
    if (node->kind == GK_BLOCK || node->kind == GK_LIST) {
        GKI_EACH (statement, node) {
            const char *obstacle = sort_statement(t, statement);
            if (obstacle) return obstacle;
        }
        return NULL;
    }
    if (node->kind == GK_ASSIGN && node->kids[0]->kind == GK_NAME)
        return gki_format(node->cx, "the step changes '%s'", node->kids[0]->name);
    if ((node->kind != GK_VARIABLE && !is_check(node)) || node->effects & GKI_INDEXES)
        return "the step holds a statement that is no forall and no declaration";
    return sort_declaration(t, node);
}

typedef struct writes {
    gki_stencil *s;
    const gki_stage *stage;
} writes;

static bool note_write(gk_node *node, void *data) {
    const writes *w = data;
    gk_node *root = node->kind == GK_ASSIGN ? gki_root(node->kids[0]) : NULL;
    if (!root || (!w->stage->is_pinned && root->slot >= w->stage->statement->slot)) return false;
    for (size_t i = 0; i < w->s->grids.count; i++)
        if (w->s->grids.items[i].decl == root) return false;
    gki_stencil_grid grid;
    if (!gki_grid_of(root, w->s->rank, &grid)) return true;
    for (grid.is_written = true; grid.part < grid.parts; grid.part++) GKI_PUSH(node->cx, &w->s->grids, grid);
    return false;
}

static void note_coverage(const gki_stencil *s, gki_stage *stage) {
    for (int axis = 0; axis < s->rank; axis++) {
        stage->covers[axis] = gki_same_number(stage->first[axis], gki_int(s->l->cx, 0));
        for (size_t i = 0; i < stage->outputs.count; i++)
            stage->covers[axis] &=
                gki_same_number(stage->end[axis], s->grids.items[stage->outputs.items[i]].extent[axis]);
    }
}

static const char *count_steps(const step *t) {
    gki_stencil *s = t->s;
    gk_context *cx = s->l->cx;
    if ((s->loop.bound->effects | s->loop.first->effects) & GKI_INDEXES)
        return "the number of steps comes from an array";
    if (t->checks_vary && s->loop.outlives) return "a check reads the step, and the loop does not declare its counter";
    s->first_step = gki_call(cx, "long", GKI_KIDS(gki_convert(s->loop.first, s->loop.counter->type)));
    s->steps = gki_trip_count(&s->loop);
    if (t->checks_vary) GKI_PUSH(cx, &s->prologue, gki_with_kid(s->source, 3, gki_block(cx, &t->varying)));
    return NULL;
}

const char *gki_recognise_stencil(gki_stencil *s) {
    bool loops = s->source->kind != GK_FORALL;
    step t = {s};
    if (loops && !gki_counts(s->source, &s->loop)) return "the loop does not count to a fixed end";
    gki_find(s->source, widen_rank, &s->rank);
    if (s->rank > GKI_STENCIL_RANK) return "a forall has more than three ranges";
    const char *obstacle = s->rank ? sort_statement(&t, loops ? s->loop.body : s->source) : NULL;
    if (!obstacle && !s->stages.count) obstacle = "the loop holds no forall";
    if (!obstacle && loops) obstacle = count_steps(&t);
    for (size_t i = 0; !obstacle && i < s->stages.count; i++)
        if (gki_find(s->stages.items[i].body, note_write, &(writes){s, &s->stages.items[i]})) obstacle = NOT_OWN_CELL;
    for (size_t i = 0; !obstacle && i < s->stages.count; i++) {
        obstacle = gki_extract_rule(s, &s->stages.items[i]);
        if (!obstacle) note_coverage(s, &s->stages.items[i]);
    }
    for (size_t i = 0; !obstacle && s->requirement && i < s->prologue.count; i++)
        if (gki_refers_to(s->requirement, s->prologue.items[i]))
            obstacle = "the step declares a place that needs a guard";
    return !obstacle && s->grids.count > GKI_STENCIL_GRIDS ? "the step uses too many arrays" : obstacle;
}

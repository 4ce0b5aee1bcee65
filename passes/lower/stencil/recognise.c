/* Recognising a time loop, or a lone forall, as a stencil. rule.c looks inside each forall. */
#include "passes/lower/stencil/stencil.h"

enum { MAX_ADDEND = 1 << 20 };

/* The statements of one step, sorted. */
typedef struct step {
    gki_stencil *s;
    gk_node *counter;
    gki_nodes locals;  /* variables that depend on the counter */
    gki_nodes varying; /* those, and the checks that depend on them */
    bool checks_vary;
} step;

/* Takes added constants off an expression. A constant leaves NULL. */
static gk_node *without_addend(gk_node *node, int64_t *addend) {
    int64_t value = node->value.integer;
    if ((gki_known(node) || node->kind == GK_LITERAL) && value > -MAX_ADDEND && value < MAX_ADDEND) {
        *addend += value;
        return NULL;
    }
    int64_t right = 0;
    if (node->kind != GK_BINARY || (node->op != GKI_ADD && node->op != GKI_SUB) ||
        (node->type && gki_is_unsigned(node->type)) || without_addend(node->kids[1], &right))
        return node;
    *addend += node->op == GKI_ADD ? right : -right;
    return without_addend(node->kids[0], addend);
}

bool gki_constant_difference(gk_node *a, gk_node *b, int64_t *difference) {
    int64_t addends[2] = {0, 0};
    *difference = 0;
    if (gki_equal(a, b) || (gki_known(a) && gki_known(b) && a->value.integer == b->value.integer)) return true;
    a = without_addend(a, &addends[0]);
    b = without_addend(b, &addends[1]);
    *difference = addends[0] - addends[1];
    return a && b ? gki_equal(a, b) : a == b;
}

bool gki_stays_inside(const gki_stage *stage, const gki_stencil_grid *grid, int axis, int offset) {
    int64_t below = 0, above = 0;
    return gki_constant_difference(stage->first[axis], gki_int(grid->decl->cx, 0), &below) &&
           gki_constant_difference(stage->end[axis], grid->extent[axis], &above) && below + offset >= 0 &&
           above + offset <= 0;
}

gki_stencil_grid gki_grid_of(gk_node *decl) {
    gki_stencil_grid grid = {decl, decl->type};
    for (int axis = 0; axis < GKI_STENCIL_RANK && gki_is_array(grid.element); axis++) {
        gk_node *extent = grid.element->extent;
        grid.extent[axis] = gki_known(extent) ? gki_int(decl->cx, extent->value.integer) : extent;
        if (!gki_known(extent) && gki_is_unsigned(gki_promoted(extent->type)))
            grid.extent[axis] = gki_convert(extent, gki_scalar(GKI_ISIZE));
        grid.element = grid.element->element;
    }
    return grid;
}

static bool assigns(gk_node *node, void *decl) {
    return (node->kind == GK_ASSIGN || gki_is_op(node, GK_UNARY, GKI_ADDRESS)) && gki_root(node->kids[0]) == decl;
}

gk_node *gki_counter_of(gk_node *loop) {
    if (loop->kind != GK_FOR || loop->kids[0]->count != 1 || loop->kids[2]->count != 1) return NULL;
    gk_node *counter = loop->kids[0]->kids[0], *test = loop->kids[1], *next = loop->kids[2]->kids[0];
    bool counts = counter->kind == GK_VARIABLE && gki_is_scalar(counter->type) && gki_is_integer(counter->type) &&
                  counter->type->size >= 4 && gki_present(counter->kids[1]) && counter->kids[1]->kind != GK_BRACES &&
                  (gki_is_op(test, GK_BINARY, GKI_LT) || gki_is_op(test, GK_BINARY, GKI_LE)) &&
                  test->kids[0]->kind == GK_NAME && test->kids[0]->decl == counter &&
                  gki_is_integer(test->kids[1]->type) && !gki_refers_to(test->kids[1], counter) &&
                  gki_is_op(next, GK_ASSIGN, GKI_ADD) && next->kids[0]->decl == counter && gki_known(next->kids[1]) &&
                  gki_is_integer(next->kids[1]->type) && next->kids[1]->value.integer == 1;
    if (!counts || gki_find(gki_last(loop), assigns, counter)) return NULL;
    /* An unsigned comparison is the plain one only from a start that is not negative. */
    bool starts_low = gki_known(counter->kids[1]) && counter->kids[1]->value.integer >= 0;
    const gki_type *compared = gki_common_type(counter->type, test->kids[1]->type);
    return !gki_is_unsigned(compared) || (starts_low && compared->size == 4) ? counter : NULL;
}

static bool varies(const step *t, gk_node *node) {
    for (size_t i = 0; i < t->locals.count; i++)
        if (gki_refers_to(node, t->locals.items[i])) return true;
    return t->counter && gki_refers_to(node, t->counter);
}

/* The host's math functions need not round as a device's do. */
static bool is_host_math(gk_node *node, void *data) {
    if (node->kind == GK_CALL_OF && node->decl) return gki_find(node->decl, is_host_math, data);
    return gki_rule_of(node) == GKI_RULE_MATH && !gki_known(node) && node->op != GKI_SQRT;
}

static bool is_check(const gk_node *node) {
    if (node->kind == GK_IF) return !gki_present(node->kids[2]) && is_check(node->kids[1]);
    return gki_calls(node, GKI_ASSERT) || gki_rule_of(node) == GKI_RULE_CHECK;
}

static const char *add_stage(step *t, gk_node *forall) {
    gki_stencil *s = t->s;
    gk_node *ranges = forall->kids[0];
    gki_stage stage = {forall};
    if (ranges->count > GKI_STENCIL_RANK) return "a forall has more than three ranges";
    if (s->stages.count && (int)ranges->count != s->rank) return "the step's foralls differ in their number of ranges";
    if (varies(t, ranges)) return "a range changes from step to step";
    if (s->stages.count == GKI_STENCIL_STAGES) return "the step has too many foralls";
    s->rank = (int)ranges->count;
    for (int axis = 0; axis < s->rank; axis++) {
        gk_node *range = ranges->kids[axis];
        stage.first[axis] = gki_present(range->kids[0]) ? range->kids[0] : gki_int(forall->cx, 0);
        stage.end[axis] = range->kids[1];
    }
    GKI_PUSH(forall->cx, &s->stages, stage);
    return NULL;
}

static const char *sort_statement(step *t, gk_node *node) {
    gk_context *cx = node->cx;
    if (node->kind == GK_FORALL) return add_stage(t, node);
    if (node->kind == GK_COMMENT || node->kind == GK_NOTHING) return NULL;
    if (node->kind == GK_BLOCK || node->kind == GK_LIST) {
        GKI_EACH (statement, node) {
            const char *obstacle = sort_statement(t, statement);
            if (obstacle) return obstacle;
        }
        return NULL;
    }
    if ((node->kind != GK_VARIABLE && !is_check(node)) || node->effects & GKI_INDEXES)
        return "the step holds a statement that is no forall and no declaration";
    for (size_t i = 0; node->kind == GK_VARIABLE && i < t->s->prologue.count + t->locals.count; i++) {
        size_t hoisted = t->s->prologue.count;
        if ((i < hoisted ? t->s->prologue.items[i] : t->locals.items[i - hoisted])->name == node->name)
            return "the step declares one name twice";
    }
    if (!varies(t, node)) {
        GKI_PUSH(cx, &t->s->prologue, node);
        return NULL;
    }
    if (node->kind == GK_VARIABLE && gki_is_array(node->type)) return "an array's size changes from step to step";
    if (node->kind == GK_VARIABLE && cx->options[GK_EXACT] && gki_find(node, is_host_math, NULL))
        return gki_format(cx, "the host works out '%s' at each step, and a device might round it otherwise",
                          node->name);
    if (node->kind == GK_VARIABLE) GKI_PUSH(cx, &t->locals, node);
    t->checks_vary |= node->kind != GK_VARIABLE;
    GKI_PUSH(cx, &t->varying, node);
    return NULL;
}

typedef struct writes {
    gki_stencil *s;
    const gk_node *forall;
} writes;

static bool note_write(gk_node *node, void *data) {
    const writes *w = data;
    gk_node *root = node->kind == GK_ASSIGN ? gki_root(node->kids[0]) : NULL;
    if (!root || root->slot >= w->forall->slot) return false;
    if (gki_rank(root->type) != w->s->rank) return true;
    for (size_t i = 0; i < w->s->grids.count; i++)
        if (w->s->grids.items[i].decl == root) return false;
    gki_stencil_grid grid = gki_grid_of(root);
    grid.is_written = true;
    GKI_PUSH(node->cx, &w->s->grids, grid);
    return false;
}

static void note_coverage(const gki_stencil *s, gki_stage *stage) {
    for (int axis = 0; axis < s->rank; axis++) {
        int64_t gap = 0;
        stage->covers[axis] = gki_constant_difference(stage->first[axis], gki_int(s->l->cx, 0), &gap) && !gap;
        for (size_t i = 0; i < stage->outputs.count; i++) {
            gk_node *extent = s->grids.items[stage->outputs.items[i]].extent[axis];
            stage->covers[axis] &= gki_constant_difference(stage->end[axis], extent, &gap) && !gap;
        }
    }
}

static const char *count_steps(step *t) {
    gki_stencil *s = t->s;
    gk_context *cx = s->l->cx;
    gk_node *test = s->source->kids[1], *first = gki_convert(t->counter->kids[1], t->counter->type);
    if ((test->effects | first->effects) & GKI_INDEXES) return "the number of steps comes from an array";
    s->step_type = t->counter->type;
    s->first_step = gki_call(cx, "long", 1, &first);
    s->steps = gki_call(cx, "long", 1, &test->kids[1]);
    if (!gki_known(first) || first->value.integer) s->steps = gki_binary(GKI_SUB, s->steps, s->first_step);
    if (test->op == GKI_LE) s->steps = gki_binary(GKI_ADD, s->steps, gki_int(cx, 1));
    if (t->checks_vary) GKI_PUSH(cx, &s->prologue, gki_with_kid(s->source, 3, gki_block(cx, &t->varying)));
    return NULL;
}

const char *gki_recognise_stencil(gki_stencil *s) {
    bool loops = s->source->kind != GK_FORALL;
    step t = {s, loops ? gki_counter_of(s->source) : NULL};
    if (loops && !t.counter) return "the loop does not count up by one to a fixed end";
    const char *obstacle = sort_statement(&t, loops ? gki_last(s->source) : s->source);
    if (!obstacle && !s->stages.count) obstacle = "the loop holds no forall";
    if (!obstacle && loops) obstacle = count_steps(&t);
    for (size_t i = 0; !obstacle && i < s->stages.count; i++)
        if (gki_find(s->stages.items[i].forall, note_write, &(writes){s, s->stages.items[i].forall}))
            obstacle = "an iteration writes something other than its own cell";
    for (size_t i = 0; !obstacle && i < s->grids.count; i++)
        if (gki_is_number(s->grids.items[i].element) && s->grids.items[i].element->scalar == GK_HALF)
            obstacle = "a grid holds halves";
    for (size_t i = 0; !obstacle && i < s->stages.count; i++) {
        obstacle = gki_extract_rule(s, &s->stages.items[i], t.counter, &t.locals);
        if (!obstacle) note_coverage(s, &s->stages.items[i]);
    }
    return !obstacle && s->grids.count > GKI_STENCIL_GRIDS ? "the step uses too many arrays" : obstacle;
}

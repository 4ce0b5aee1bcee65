/* Merging foralls over one range into one pass.
 *
 * Two can merge if every array that one writes and the other touches is reached, by both, only at the iteration's own
 * element. Then no iteration sees another's work, and the merged body can run in order. */
#include "passes/lower/fusion/fusion.h"
#include "passes/lower/schedules/rows.h"

/* This keeps a body's writes few enough for the forall analysis to compare them all. */
enum { MAX_MERGED_NODES = 600 };

static bool same_ranges(const gk_node *a, const gk_node *b, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!gki_equal(a->kids[i]->kids[0], b->kids[i]->kids[0]) ||
            !gki_equal(a->kids[i]->kids[1], b->kids[i]->kids[1]))
            return false;
    return true;
}

/* Scatters, transposes and folds that keep their order have schedules of their own, which a merge would spoil. */
static bool wants_own_pass(gk_node *node, void *data) {
    const gki_step *step = data;
    const gk_node *ranges = step->node->kids[0];
    if (node->kind == GKI_FOLD) return !(node->flags & GKI_ANY_ORDER);
    if (node->kind == GK_INDEX && node->kids[0]->kind == GK_INDEX && ranges->count > 1)
        return gki_mentions(node->kids[0], gki_last(ranges)->name);
    if (node->kind != GK_ASSIGN || !gki_writes(&step->footprint, gki_base_name(node->kids[0]))) return false;
    const gk_node *place = node->kids[0];
    while (place->kind == GK_FIELD) place = place->kids[0];
    return !gki_is_own_place(place, ranges) && !(place->kind == GK_INDEX && gki_known(place->kids[1]));
}

static bool is_mergeable(const gki_step *step) {
    gk_node *forall = step->node;
    return forall->kind == GK_FORALL && forall->size <= MAX_MERGED_NODES &&
           !(forall->effects & (GKI_PRINTS | GKI_WRITES)) && !gki_jumps_out(forall->kids[1], GK_CONTINUE);
}

static bool streams(const gki_step *step) {
    return !(step->node->effects & (GKI_LOOPS | GKI_REDUCES)) && !gki_find(step->node, wants_own_pass, (void *)step);
}

static gk_node *rename_one(gk_node *node, void *data) {
    const char *const *names = data;
    if (node->name != names[0] || (node->kind != GK_NAME && node->kind != GK_VARIABLE && node->kind != GK_RANGE))
        return node;
    return gki_with_name(node, names[1]);
}

static gk_node *renamed(gk_node *code, const char *from, const char *to) {
    return from == to ? code : gki_rewrite(code, rename_one, (const char *[]){from, to});
}

static bool declares_one_of(gk_node *node, void *names) {
    return (node->kind == GK_VARIABLE || node->kind == GK_RANGE) &&
           gki_map_get(&((const gki_names *)names)->taken, node->name);
}

/* The first forall, declaring none of the names that the second has. */
static gk_node *apart_from(gki_lowering *l, gk_node *first, gk_node *second) {
    gki_names used = {l->cx};
    gki_take_names(&used, second);
    for (const gk_node *clash; (clash = gki_find(first, declares_one_of, &used));)
        first = renamed(first, clash->name, gki_fresh(&l->names, clash->name));
    return first;
}

typedef struct element {
    const char *array;
    const gk_node *ranges;
    gk_node *place, *variable;
} element;

static bool is_own_part(gk_node *node, void *data) {
    const element *e = data;
    return gki_is_own_part(node, e->ranges) && gki_base_name(node) == e->array;
}

static gk_node *use_variable(gk_node *node, void *data) {
    const element *e = data;
    return gki_same_place(node, e->place) ? gki_reference(e->variable) : gki_map_kids(node, use_variable, data);
}

/* If an iteration starts by replacing its element, the value lives in a variable and is stored once, at the end. */
static gk_node *keep_in_variable(gki_lowering *l, gk_node *body, element *e) {
    size_t at = 0;
    while (!gki_mentions(body->kids[at], e->array)) at++;
    gk_node *store = body->kids[at];
    if (!gki_is_op(store, GK_ASSIGN, GKI_NO_OPERATOR) || !gki_same_place(store->kids[0], e->place) ||
        e->place->type->scalar == GK_HALF)
        return body;
    e->variable = gki_variable(l->cx, e->place->type, gki_fresh(&l->names, gki_format(l->cx, "%s_value", e->array)),
                               store->kids[1]);
    gk_node *rest = gki_make(l->cx, GK_LIST, body->count - at - 1, body->kids + at + 1);
    return gki_make(l->cx, GK_LIST,
                    GKI_KIDS(gki_make(l->cx, GK_LIST, at, body->kids), e->variable, use_variable(rest, e),
                             gki_with_kid(store, 1, gki_reference(e->variable))));
}

/* The second forall's statements in the first's terms. A last range that the first lacks becomes a loop. */
static gk_node *continuation(const gk_node *ranges, gk_node *second) {
    for (size_t i = 0; i < ranges->count; i++)
        second = renamed(second, second->kids[0]->kids[i]->name, ranges->kids[i]->name);
    if (second->kids[0]->count == ranges->count) return gki_body_of(second);
    return gki_loop(gki_last(second->kids[0]), second->kids[1]);
}

/* One forall that does the work of two; or NULL. Arrays that a new loop writes are left to the caller to judge. */
static gk_node *join(gki_lowering *l, const gki_step *a, const gki_step *b) {
    gk_node *first = apart_from(l, a->node, b->node), *ranges = first->kids[0];
    gk_node *body = gki_make(l->cx, GK_LIST, GKI_KIDS(gki_body_of(first), continuation(ranges, b->node)));
    for (size_t i = 0; i < b->footprint.names.count; i++) {
        element e = {b->footprint.names.items[i], ranges};
        bool by_first = gki_writes(&a->footprint, e.array);
        if (!by_first && !(gki_writes(&b->footprint, e.array) && gki_reads(&a->footprint, e.array))) continue;
        e.place = gki_find(body, is_own_part, &e);
        if (!e.place || (by_first && gki_is_array(e.place->type)) || !gki_only_through(body, e.place)) return NULL;
        if (by_first) body = keep_in_variable(l, body, &e);
    }
    return gki_with_body(first, body);
}

static bool reduces_rows(gki_lowering *l, gk_node *forall, gki_rows *rows) {
    return gki_split_rows(l, forall->kids[0], gki_body_of(forall), rows) && !rows->by_columns;
}

/* What goes on along the rows that have just been reduced joins that pass, and finds each row in the cache. */
static gk_node *join_rows(gki_lowering *l, const gki_step *a, const gki_step *b) {
    gki_rows first, second, both;
    const gk_node *ranges = b->node->kids[0];
    if (!gki_disturbs(&a->footprint, &b->footprint) || !reduces_rows(l, a->node, &first)) return NULL;
    bool adds_loop = ranges->count > a->node->kids[0]->count;
    bool along_rows = adds_loop ? streams(b) && first.terms && gki_equal(gki_range_count(gki_last(ranges)), first.terms)
                                : reduces_rows(l, b->node, &second);
    gk_node *joined = along_rows ? join(l, a, b) : NULL;
    return joined && reduces_rows(l, joined, &both) && both.loops >= first.loops + adds_loop ? joined : NULL;
}

static gk_node *merged(gki_lowering *l, const gki_step *a, const gki_step *b) {
    if (!is_mergeable(a) || a->node->size + b->node->size > MAX_MERGED_NODES) return NULL;
    const gk_node *first = a->node->kids[0], *second = b->node->kids[0];
    if (second->count < first->count || second->count > first->count + 1 || !same_ranges(first, second, first->count))
        return NULL;
    if (a->node->effects & GKI_REDUCES) return join_rows(l, a, b);
    return first->count == second->count && streams(a) && streams(b) ? join(l, a, b) : NULL;
}

static bool conflict(const gki_step *a, const gki_step *b) {
    return gki_disturbs(&a->footprint, &b->footprint) || gki_disturbs(&b->footprint, &a->footprint);
}

/* A forall on its way up to an earlier one, with the declarations and the host's checks that must stay before it. */
typedef struct convoy {
    gki_step *forall, *escorts[GKI_FUSION_WINDOW];
    size_t count;
} convoy;

static bool holds_up_escort(const convoy *c, const gki_step *step) {
    for (size_t i = 0; i < c->count; i++)
        if (conflict(step, c->escorts[i])) return true;
    return false;
}

/* The escorts go before `target`, and the steps that were passed keep their order after it. */
static void arrive(convoy *c, gki_step *target, gk_node *forall) {
    *target = gki_step_of(forall);
    *c->forall = gki_step_of(gki_nothing(forall->cx));
    for (size_t i = c->count; i-- > 0; target++) {
        gki_step escort = *c->escorts[i];
        for (gki_step *step = c->escorts[i]; step > target; step--) *step = step[-1];
        *target = escort;
    }
}

static void move_up(gki_steps *steps, gki_step *forall) {
    convoy c = {forall};
    for (gki_step *step = forall; step > steps->items && forall - step < GKI_FUSION_WINDOW;) {
        gk_node *node = (--step)->node;
        bool holds_up = holds_up_escort(&c, step);
        gk_node *both = holds_up ? NULL : merged(steps->l, step, forall);
        if (both) {
            gki_note(steps->l, forall->node, "shares a pass with an earlier statement");
            arrive(&c, step, both);
            return;
        }
        bool on_device = node->effects & GKI_PARALLEL;
        /* A check by the host may be all that keeps the forall inside its arrays, and a callee may make one. */
        bool checks = node->effects & GKI_FAULTS && node->kind != GK_FORALL && !gki_is_serial_kernel(node);
        if (node->effects & GKI_PRINTS || gki_may_jump(node)) return;
        if (!holds_up && !checks && !conflict(step, forall)) continue;
        if (on_device || node->effects & (GKI_INDEXES | GKI_LOOPS)) return;
        c.escorts[c.count++] = step;
    }
}

void gki_merge_foralls(gki_steps *steps) {
    for (gki_step *step = steps->items; step < GKI_END(steps); step++)
        if (is_mergeable(step)) move_up(steps, step);
}

/* The schedule for windows: a reduction over j, for each i, whose term has parts that depend on the two only through
 * i + j, or only through i - j. Those operands are worked out once for each position. If the whole term is one,
 * neighbouring windows also share their partial totals. */
#include "passes/lower/schedules/tiling.h"

static const char TEMPLATES[] = "passes/lower/schedules/window.gk";

enum {
    THREADS = 128,
    MOST_EACH = 15, /* odd, so that threads' stretches start in different banks */
    NARROWEST = 3,
    SHORTEST_ROW = 128,
    MAX_SHARED_BYTES = 30 << 10,
    MAX_OWN_BYTES = 64 << 10,
    MAX_TERM_NODES = 200,
    MAX_UNROLLED_NODES = 100
};

typedef struct window {
    gki_forall *forall;
    gki_holes holes;
    gk_node *outer, *inner; /* the ranges of i and j */
    int direction;          /* 1 for i + j, -1 for i - j */
    gk_node *term;
    gki_nodes operands;
    bool shares;   /* the term is the one operand */
    int64_t width; /* or -1 if it is not a constant */
} window;

static bool is_operand(gk_node *node, void *data) {
    const window *w = data;
    return node->effects & GKI_INDEXES && gki_mentions(node, w->outer->name) &&
           gki_slides(node, w->outer, w->inner, w->direction);
}

static gk_node *known_index(gk_context *cx, int64_t value) {
    gk_node *literal = gki_int(cx, value);
    literal->flags |= GKI_KNOWN;
    return literal;
}

/* A bound where i is 0. Sums of constants are worked out, so that a constant width is seen. */
static gk_node *at_zero(const window *w, gk_node *bound) {
    if (!gki_mentions(bound, w->outer->name)) return bound;
    if (bound->kind == GK_NAME) return known_index(bound->cx, 0);
    for (size_t i = 0; i < bound->count; i++) bound = gki_with_kid(bound, i, at_zero(w, bound->kids[i]));
    bool adds = gki_is_op(bound, GK_BINARY, GKI_ADD);
    if (!adds && !gki_is_op(bound, GK_BINARY, GKI_SUB)) return bound;
    int64_t left = bound->kids[0]->value.integer, right = bound->kids[1]->value.integer, value = 0;
    if (!gki_known(bound->kids[0]) || !gki_known(bound->kids[1]) ||
        (adds ? __builtin_add_overflow(left, right, &value) : __builtin_sub_overflow(left, right, &value)))
        return bound;
    return known_index(bound->cx, value);
}

/* Restates `first(i) <= j < end(i)` with the bounds that it has where i is 0, if both ends move with i. */
static void hold_range_still(window *w) {
    gk_context *cx = w->term->cx;
    int64_t first = 0, end = 0;
    if (!gki_present(w->inner->kids[0]) || !gki_slope(w->inner->kids[0], w->outer, &first) ||
        !gki_slope(w->inner->kids[1], w->outer, &end) || first != 1 || end != 1)
        return;
    gk_node *position = gki_binary(GKI_ADD, gki_name(cx, w->outer->name), gki_name(cx, w->inner->name));
    w->term = gki_substitute(w->term, GKI_BINDINGS({w->inner->name, position}));
    for (size_t side = 0; side < 2; side++) w->inner = gki_with_kid(w->inner, side, at_zero(w, w->inner->kids[side]));
}

static bool find_operands(window *w) {
    for (w->direction = 1; w->direction >= -1; w->direction -= 2) {
        w->operands = gki_sure_parts(w->term, is_operand, w);
        w->shares = w->operands.count == 1 && w->operands.items[0] == w->term &&
                    (w->direction > 0 || w->holes.monoid->any_order);
        if (w->operands.count) return true;
    }
    return false;
}

/* Sets the tile's size, and the widest window that fits beside it. Gives false if none does. */
static bool choose_shape(window *w, bool is_cpu) {
    int64_t total = (int64_t)w->holes.monoid->type->size, staged = w->shares ? total : 0;
    for (size_t i = 0; !w->shares && i < w->operands.count; i++)
        staged += (int64_t)gki_kept_type(w->operands.items[i])->size;
    for (int64_t each = MOST_EACH; each >= 3; each -= 2) {
        int64_t tile = THREADS * (each + is_cpu), widest = w->width >= 0 ? w->width : tile;
        if ((tile + widest) * (staged + total / each + 1) + tile * total > (is_cpu ? MAX_OWN_BYTES : MAX_SHARED_BYTES))
            continue;
        gki_set_number(&w->holes, "$THREADS", is_cpu ? 1 : THREADS);
        gki_set_number(&w->holes, "$EACH", each);
        gki_set_number(&w->holes, "$TILE", tile);
        gki_set_number(&w->holes, "$WIDEST", widest);
        gki_set_number(&w->holes, "$UNROLL", w->forall->body->size <= MAX_UNROLLED_NODES ? each : 1);
        return true;
    }
    return false;
}

static void stage_operands(window *w, bool is_cpu) {
    gki_holes *holes = &w->holes;
    gk_context *cx = w->term->cx;
    gki_nodes lines = {0}, loads = {0};
    gk_node *at = gki_name_hole(holes, "$at"), *term = w->term;
    for (size_t i = 0; i < w->operands.count; i++) {
        gk_node *operand = w->operands.items[i], *kept = gki_index(gki_name_hole(holes, "$line"), at);
        const gki_type *type = w->shares ? holes->monoid->type : gki_kept_type(operand);
        gki_set_hole(holes, "$E", gki_type_node(cx, type));
        GKI_PUSH(cx, &lines, gki_fill_unzeroed(holes, is_cpu ? "own_line" : "shared_line"));
        GKI_PUSH(cx, &loads, gki_assign(GKI_NO_OPERATOR, kept, w->shares ? gki_convert(operand, type) : operand));
        term = gki_replace_part(term, operand, w->shares ? kept : gki_from_kept(operand, kept));
    }
    gki_set_hole(holes, "$lines", gki_list(cx, &lines));
    gki_set_hole(holes, "$loads", gki_list(cx, &loads));
    gki_set_hole(holes, "$term", gki_convert(term, holes->monoid->type));
}

static gk_node *fill_plan(window *w, gk_node *call, bool is_cpu) {
    static const char *const NAMES[] = {"$layer", "$t", "$start", "$length", "$results", "$base", NULL};
    gki_holes *holes = &w->holes;
    gki_forall *forall = w->forall;
    gk_context *cx = call->cx;
    gki_name_holes(holes, NAMES);
    gki_set_range(holes, "$i", w->outer);
    gki_set_range(holes, "$j", w->inner);
    gki_set_hole(holes, "$width", w->width >= 0 ? gki_int(cx, w->width) : gki_range_count(w->inner));
    gki_set_hole(holes, "$FORWARD", gki_literal(cx, GK_BOOL, gki_integer_value(w->direction > 0)));
    gki_set_number(holes, "$SHORTEST", forall->ranges->count > 1 ? SHORTEST_ROW : 1);
    stage_operands(w, is_cpu);
    gk_node *total = gki_convert(gki_name_hole(holes, "$total"), call->type);
    gki_set_hole(holes, "$body", gki_replace_part(forall->body, call, total));
    gki_set_hole(holes, "$one_window", gki_fill_unzeroed(holes, "one_window"));
    const char *method = is_cpu ? (w->shares ? "doubling" : "in_lanes") : (w->shares ? "sharing" : "in_registers");
    gki_set_hole(holes, "$windows", gki_fill_unzeroed(holes, method));
    gki_set_hole(holes, "$work", gki_fill_in_layers(holes, forall, is_cpu ? "serial_tile" : "tile", w->outer, NULL));
    gki_set_hole(holes, "$name", gki_kernel_name(forall, "window"));
    gk_node *launch = gki_set_hole(holes, "$launch", gki_fill_unzeroed(holes, "launch"));
    if (w->width >= 0 && forall->ranges->count == 1) return launch;
    gki_set_hole(holes, "$otherwise", gki_schedule_after(forall, gki_window_schedule));
    return gki_fill_unzeroed(holes, "plan");
}

gk_node *gki_window_schedule(gki_forall *forall) {
    gk_node *call = gki_sole_reduction(forall);
    if (!call || gki_last(call)->kids[0]->count != 1 || call->size > MAX_TERM_NODES) return NULL;
    gki_monoid monoid = gki_window_monoid(call);
    window w = {forall, {forall->l, TEMPLATES, &monoid}, gki_last(forall->ranges), gki_last(call)->kids[0]->kids[0]};
    w.term = gki_last(call)->kids[1];
    hold_range_still(&w);
    w.width = gki_constant_length(w.inner);
    bool is_cpu = forall->l->profile->is_cpu;
    if (!gki_is_uniform(forall, w.inner) || (w.width >= 0 && (w.width < NARROWEST || w.width > INT16_MAX)) ||
        !find_operands(&w) || !choose_shape(&w, is_cpu))
        return NULL;
    gk_node *plan = fill_plan(&w, call, is_cpu);
    gki_note(forall->l, forall->source, "windows that share their %s", w.shares ? "partial totals" : "operands");
    return plan;
}

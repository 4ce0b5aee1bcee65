/* A pass as a pipeline in registers, for large grids of two or three axes on a GPU. Halos go stale from the outside
 * in and are computed all the same, so the rule must be total. */
#include "passes/lower/stencil/pipeline.h"

#include <stdlib.h>

enum { WARP = 32, FEW_BLOCKS = 264 /* that just fill a large device */, MANY_BLOCKS = 4 * FEW_BLOCKS };

typedef struct builder {
    const gki_blocking *b;
    const gki_stencil *s;
    gk_context *cx;
    int rank;
    gki_layout layout;
    gki_holes q, axes[GKI_STENCIL_RANK];
    gk_node *index[GKI_STENCIL_RANK]; /* within the patch */
    /* Names, by grid: the patches that are on their way from memory, the one that passes from level to level, and
     * whether a thread's rows can be moved in wide accesses. */
    gk_node *coming[GKI_STENCIL_GRIDS], *passing[GKI_STENCIL_GRIDS], *is_wide[GKI_STENCIL_GRIDS];
    gki_map signals; /* the name of each one's array of levels */
} builder;

static gk_node *assign(gk_node *target, gk_node *value) { return gki_assign(GKI_NO_OPERATOR, target, value); }

static gk_node *name_for(const builder *p, size_t grid, const char *role) {
    return gki_fresh_name(p->s->l, gki_format(p->cx, "%s_%s", p->s->grids.items[grid].decl->name, role));
}

static void name_things(builder *p) {
    const gki_layout *layout = &p->layout;
    p->q = (gki_holes){p->s->l, "passes/lower/stencil/pipeline.gk"};
    gki_name_holes_after(&p->q, "",
                         "$b $chunks $block $t $first $end $trip $front $group $level $slice $patch_is_calm");
    gki_set_hole(&p->q, "$Index", gki_type_node(p->cx, gki_scalar(p->s->l->wide ? GK_LONG : GK_INT)));
    gki_set_hole(&p->q, "$count", p->b->count);
    gki_set_number(&p->q, "$SLOW_COLUMNS", p->b->axes[p->rank - 1].is_seamless ? 0 : 4);
    gki_set_number(&p->q, "$FEW_BLOCKS", p->rank > 2 || p->b->axes[1].is_seamless ? FEW_BLOCKS : FEW_BLOCKS * 3 / 2);
    gki_set_number(&p->q, "$MANY_BLOCKS", MANY_BLOCKS);
    gki_set_number(&p->q, "$THREADS", layout->threads);
    gki_set_number(&p->q, "$DEPTH", layout->depth);
    gki_set_number(&p->q, "$GROUP", layout->group);
    gki_set_number(&p->q, "$TRIPS", layout->trips);
    gki_set_number(&p->q, "$STEP_LAG", layout->lag);
    gki_set_number(&p->q, "$LAG", (int64_t)layout->depth * layout->lag);
    for (const gki_stage *stage = p->s->stages.items; stage < GKI_END(&p->s->stages); stage++)
        for (size_t i = 0; i < stage->signals.count; i++)
            gki_map_put(p->cx, &p->signals, stage->signals.items[i], gki_fresh_name(p->s->l, "signals"));
    for (int axis = 0; axis < p->rank; axis++) {
        gki_holes *q = &p->axes[axis];
        *q = gki_copy_holes(&p->q);
        gki_set_hole(q, "$extent", p->b->axes[axis].extent);
        gki_set_hole(q, "$calm_first", p->b->axes[axis].calm_first);
        gki_set_hole(q, "$calm_end", p->b->axes[axis].calm_end);
        if (!axis) continue;
        gki_name_holes_after(q, axis == p->rank - 1 ? "x_" : "y_", "$tiles $offset $raw $warp_raw $is_kept $at $i");
        gki_set_number(q, "$PATCH", layout->patch[axis]);
        gki_set_number(q, "$ACROSS", layout->across[axis]);
        int stride = axis == p->rank - 1 ? 1 : layout->across[axis + 1];
        gki_set_number(q, "$STRIDE", stride);
        gki_set_number(q, "$IN_WARP", WARP / stride < layout->across[axis] ? WARP / stride : layout->across[axis]);
        gki_set_number(q, "$HALO", layout->halo[axis]);
        gki_set_number(q, "$CORE", layout->core[axis]);
        p->index[axis] = gki_say(q, "$i");
    }
}

/* Repeats a statement along the patch's axes from 1 to `last`. */
static gk_node *each(const builder *p, int last, gk_node *body) {
    for (int axis = last; axis > 0; axis--) body = GKI_FILL(&p->axes[axis], "each", {"$body", body});
    return body;
}

static int side_of(const builder *p, const gki_version *v, int axis) {
    return axis < p->rank ? p->layout.patch[axis] + v->halo[axis].below + v->halo[axis].above : 1;
}

/* A cell of a window, at `offset` from the patch's current cell or, if `fixed`, from its first. */
static gk_node *in_window(const builder *p, const gki_version *v, int age, const int offset[], bool fixed) {
    int shift = (offset[1] + v->halo[1].below) * side_of(p, v, 2) + offset[2] + v->halo[2].below;
    gk_node *cell = p->index[1];
    if (p->rank > 2)
        cell = gki_binary(GKI_ADD, gki_binary(GKI_MUL, cell, gki_int(p->cx, side_of(p, v, 2))), p->index[2]);
    cell = fixed ? gki_int(p->cx, shift) : gki_plus(cell, shift);
    return gki_cell(v->window, 3, (gk_node *[]){gki_say(&p->q, "$level"), gki_int(p->cx, age), cell});
}

static gk_node *own_cell(const builder *p, const gki_version *v, int age) {
    return in_window(p, v, age, (int[GKI_STENCIL_RANK]){0}, false);
}

static gk_node *in_patch(const builder *p, gk_node *patch, int last) { return gki_cell(patch, last, p->index + 1); }

/* Either puts a patch's rim in shared memory, or fills its halo from its neighbours' rims. */
static gk_node *exchange(const builder *p, const gki_version *v, bool publishes) {
    const gki_layout *layout = &p->layout;
    gk_node *moves = NULL;
    for (int i = 0; v->shared_age && i < side_of(p, v, 1) * side_of(p, v, 2); i++) {
        int cell[] = {0, i / side_of(p, v, 2) - v->halo[1].below, i % side_of(p, v, 2) - v->halo[2].below};
        int there[GKI_STENCIL_RANK] = {0}, neighbour = 0, outside = 0;
        for (int axis = 1; axis < p->rank && axis < GKI_STENCIL_RANK; axis++) {
            int over = cell[axis] < 0 ? -1 : cell[axis] >= layout->patch[axis];
            there[axis] = cell[axis] - over * layout->patch[axis];
            neighbour = neighbour * layout->across[axis] + over;
            outside += over != 0;
        }
        int slot = gki_rim_slot(layout, v, p->rank, there);
        if (slot < 0 || publishes == (outside > 0) || (outside > 1 && !v->has_corners)) continue;
        gk_node *thread = gki_plus(gki_say(&p->q, "$t"), neighbour);
        if (!publishes) thread = gki_binary(GKI_BIT_AND, thread, gki_int(p->cx, layout->threads - 1));
        gk_node *far =
            gki_cell(v->rim, 3, (gk_node *[]){gki_say(&p->q, "$level - $group"), gki_int(p->cx, slot), thread});
        gk_node *near = in_window(p, v, v->shared_age, cell, true);
        moves = gki_then(moves, publishes ? assign(far, near) : assign(near, far));
    }
    return moves;
}

/* A tap's value. Given a position, it follows the boundary modes from `axis` on, by the distance from the edge. */
static gk_node *tap_value(const builder *p, int stage, gki_tap tap, gk_node *const position[], int axis) {
    if (!position || axis == p->rank || axis == GKI_COUNT(tap.offset)) {
        const gki_version *v = gki_version_before(&p->layout, tap.grid, stage);
        return in_window(p, v, p->layout.lags[stage] - v->lag - tap.offset[0], tap.offset, false);
    }
    gk_node *value = tap_value(p, stage, tap, position, axis + 1), *extent = p->b->axes[axis].extent;
    gk_boundary mode = tap.mode[axis];
    int distance = abs(tap.offset[axis]), sign = tap.offset[axis] < 0 ? -1 : 1;
    for (int gap = mode == GK_ZERO ? distance - 1 : 0; mode && mode != GK_WRAP && gap >= 0 && gap < distance; gap++) {
        gk_node *edge = sign < 0 ? gki_int(p->cx, gap) : gki_plus(extent, -1 - gap);
        if (mode == GK_ZERO)
            return gki_select(gki_binary(sign < 0 ? GKI_LE : GKI_GE, position[axis], edge),
                              gki_zero(p->cx, p->s->grids.items[tap.grid].element), value);
        tap.offset[axis] = sign * (mode == GK_CLAMP ? gap : 2 * gap + 1 - distance);
        value =
            gki_select(gki_binary(GKI_EQ, position[axis], edge), tap_value(p, stage, tap, position, axis + 1), value);
    }
    return value;
}

static gk_node *position_of(const builder *p, int axis, gk_node *raw) {
    return p->b->axes[axis].wraps ? gki_bounded(p->s->l, GK_WRAP, raw, p->b->axes[axis].extent) : raw;
}

/* A level's signals are worked out once, by one thread each, and wait in shared memory. */
static gk_node *signals_of(const builder *p, const gki_stage *stage, bool works_out) {
    gk_node *list = NULL, *step = gki_step_after(p->s, p->b->step, gki_say(&p->q, "$t"));
    for (size_t i = 0; i < stage->signals.count; i++) {
        const gk_node *signal = stage->signals.items[i];
        gk_node *levels = gki_map_get(&p->signals, signal);
        list = gki_then(
            list, works_out
                      ? GKI_FILL(&p->q, "work_out_signal", {"$levels", levels}, {"$T", signal->kids[0]},
                                 {"$value", gki_substitute(signal->kids[1], GKI_BINDINGS({"$step", step}))})
                      : gki_variable(p->cx, signal->type, signal->name, gki_index(levels, gki_say(&p->q, "$level"))));
    }
    return list;
}

/* Whether a stage runs at a position that may be outside the domain; NULL if it may as well. */
static gk_node *runs_at(const builder *p, const gki_stage *stage, gk_node *const position[]) {
    gk_node *runs = gki_in_ranges(p->b, stage, position);
    for (int axis = 0; stage->reads_position && axis < p->rank; axis++)
        if (!p->b->axes[axis].wraps)
            runs = gki_and(runs, GKI_QUOTE(&p->axes[axis], "$p >= 0 && $p < $extent", {"$p", position[axis]}));
    return runs;
}

static gk_node *run_stage(const builder *p, int number, bool in_calm) {
    const gki_stage *stage = &p->s->stages.items[number];
    bool calm = in_calm && !stage->is_pinned;
    gk_node *position[GKI_STENCIL_RANK] = {gki_say(&p->q, "$slice")}, *targets[GKI_STENCIL_GRIDS], *keep = NULL;
    gk_node **taps = GKI_NEW(p->cx, gk_node *, stage->taps.count + 1);
    gk_node *slice = gki_plus(gki_say(&p->q, "$front - $level * $STEP_LAG"), -p->layout.lags[number]);
    if (!in_calm || p->b->axes[0].is_seamless) slice = position_of(p, 0, slice);
    for (int axis = 1; axis < p->rank; axis++) position[axis] = gki_say(&p->axes[axis], "$at[$i]");
    for (size_t i = 0; i < stage->taps.count; i++)
        taps[i] = tap_value(p, number, stage->taps.items[i], calm ? NULL : position, 0);
    for (size_t i = 0; i < stage->outputs.count; i++) {
        size_t grid = stage->outputs.items[i];
        targets[i] = own_cell(p, gki_version_before(&p->layout, grid, number + 1), 0);
        keep = gki_then(keep, assign(targets[i], tap_value(p, number, (gki_tap){grid}, NULL, 0)));
    }
    gk_node *step = gki_step_after(p->s, p->b->step, gki_say(&p->q, "$level")),
            *runs = calm ? NULL : runs_at(p, stage, position);
    gk_node *rule = gki_apply_rule(p->s, stage, &(gki_site){taps, position, targets, step, calm});
    /* Warps at an edge set the pace, so they take back a level that is not due too, and no branch parts the levels. */
    gk_node *is_due = in_calm ? NULL : gki_say(&p->q, "$level < $count");
    bool has_edges = !p->b->axes[p->rank - 1].is_seamless;
    if (has_edges && !stage->is_pinned && !stage->reads_position && !stage->reads_step)
        runs = gki_and(is_due, runs), is_due = NULL;
    /* Where the rule can run anywhere, taking its result back costs less than a branch around it. */
    if (runs)
        rule = stage->reads_position || stage->is_pinned
                   ? gki_either_way(runs, rule, keep)
                   : gki_then(rule, gki_either_way(gki_unary(GKI_NOT, runs), keep, NULL));
    if (!stage->ranges[0]) is_due = gki_and(is_due, gki_binary(GKI_EQ, position[0], stage->first[0]));
    gk_node *work = gki_either_way(is_due, gki_then(signals_of(p, stage, false), each(p, p->rank - 1, rule)),
                                   each(p, p->rank - 1, keep));
    return gki_make(p->cx, GK_BLOCK,
                    GKI_KIDS(gki_variable(p->cx, gki_scalar(GKI_ISIZE), position[0]->name, slice), work));
}

/* One level's trip. */
static gk_node *take_step(const builder *p, bool calm) {
    const gki_layout *layout = &p->layout;
    int last = p->rank - 1, stages = (int)p->s->stages.count;
    gk_node *enter = NULL, *leave = NULL, *work = NULL, *aging = NULL;
    for (size_t i = 0; i < p->s->grids.count; i++) {
        const gki_version *leaving = gki_version_before(layout, i, stages);
        gk_node *passing = in_patch(p, p->passing[i], last);
        enter = gki_then(enter, assign(own_cell(p, gki_version_before(layout, i, 0), 0), passing));
        leave = gki_then(leave, assign(passing, own_cell(p, leaving, layout->lag - leaving->lag)));
    }
    for (const gki_version *v = layout->versions.items; v < GKI_END(&layout->versions); v++) {
        work = gki_then(work, exchange(p, v, false));
        if (!v->oldest) continue;
        aging = gki_then(aging, GKI_FILL(&p->q, "age", {"$window", v->window}, {"$AGES", gki_int(p->cx, v->oldest)},
                                         {"$CELLS", gki_int(p->cx, (int64_t)side_of(p, v, 1) * side_of(p, v, 2))}));
    }
    for (int number = 0; number < stages; number++) work = gki_then(work, run_stage(p, number, calm));
    return gki_then(gki_then(gki_then(each(p, last, enter), work), each(p, last, leave)), aging);
}

static bool can_be_wide(const builder *p, size_t grid) {
    const gki_stencil_grid *g = &p->s->grids.items[grid];
    return gki_is_scalar(g->element) && !g->holds_halves && g->parting != GKI_PARTS_LAST &&
           p->layout.patch[p->rank - 1] > 1;
}

/* A grid's cell that is safe to load: the one at a position, if there is one. */
static gk_node *within(const builder *p, size_t grid, int axis, gk_node *position) {
    if (p->b->axes[axis].wraps && gki_spans_domain(p->b, grid, axis)) return position;
    return gki_bounded(p->s->l, GK_CLAMP, position, p->s->grids.items[grid].extent[axis]);
}

static gk_node *load_grid(const builder *p, size_t grid) {
    int last = p->rank - 1;
    const gki_holes *x = &p->axes[last];
    const gki_stencil_grid *g = &p->s->grids.items[grid];
    gk_node *at[GKI_STENCIL_RANK], *array = gki_reference(g->decl);
    for (int axis = 0; axis <= last; axis++)
        at[axis] = within(p, grid, axis, gki_say(&p->axes[axis], axis ? "$at[$i]" : "$slice"));
    gk_node *row = gki_grid_cell(g, array, last, at);
    gk_node *coming = gki_index(p->coming[grid], gki_say(&p->q, "$trip")), *cell = in_patch(p, coming, last);
    gk_node *load = each(p, last, assign(cell, gki_grid_cell(g, array, p->rank, at)));
    /* Wider elements would be unpacked as they arrive, which waits for the load. */
    if (can_be_wide(p, grid) && g->element->size <= 4) {
        gk_node *wide =
            GKI_QUOTE(x, "load_wide($to, &$row[$at[0]])", {"$to", in_patch(p, coming, last - 1)}, {"$row", row});
        load = gki_either_way(p->is_wide[grid], each(p, last - 1, wide), load);
    }
    if (gki_is_transient(p->b, grid))
        load = gki_either_way(gki_say(&p->axes[0], "!$patch_is_calm || $slice < $calm_first || $slice >= $calm_end"),
                              load, NULL);
    return gki_then(each(p, last, assign(in_patch(p, p->passing[grid], last), cell)), load);
}

static gk_node *store_grid(const builder *p, size_t grid) {
    int last = p->rank - 1;
    const gki_holes *x = &p->axes[last];
    const gki_stencil_grid *g = &p->s->grids.items[grid];
    gk_node *at[GKI_STENCIL_RANK] = {0}, *is_kept = gki_say(x, "$is_kept");
    for (int axis = 0; axis <= last; axis++) at[axis] = gki_say(&p->axes[axis], axis ? "$raw + $i" : "$front - $LAG");
    if (!gki_spans_domain(p->b, grid, 0)) is_kept = gki_and(is_kept, gki_binary(GKI_LT, at[0], g->extent[0]));
    if (last > 1)
        is_kept = gki_and(is_kept, GKI_QUOTE(&p->axes[1], "$is_kept && $raw + $i < $own", {"$own", g->extent[1]}));
    gk_node *store = assign(gki_grid_cell(g, p->b->twins[grid], p->rank, at), in_patch(p, p->passing[grid], last));
    store = GKI_FILL(x, "each", {"$body", gki_either_way(gki_binary(GKI_LT, at[last], g->extent[last]), store, NULL)});
    if (can_be_wide(p, grid)) {
        gki_holes q = gki_copy_holes(x);
        gki_set_hole(&q, "$row", gki_grid_cell(g, p->b->twins[grid], last, at));
        gki_set_hole(&q, "$from", in_patch(p, p->passing[grid], last - 1));
        gki_set_hole(&q, "$own", g->extent[last]);
        if (p->layout.patch[last] == 4 && g->element->size == 4)
            store = GKI_FILL(&q, "store_in_pairs", {"$T", gki_type_node(p->cx, g->element)}, {"$singly", store});
        store = gki_either_way(GKI_QUOTE(&q, "$wide && $raw < $own", {"$wide", p->is_wide[grid]}),
                               gki_say(&q, "store_wide(&$row[$raw], $from)"), store);
    }
    return each(p, last - 1, gki_either_way(is_kept, store, NULL));
}

static gk_node *declare_grid(builder *p, size_t grid) {
    const gki_stencil_grid *g = &p->s->grids.items[grid];
    int last = p->rank - 1, extents[] = {p->layout.trips, p->layout.patch[1], p->layout.patch[2]};
    p->coming[grid] = name_for(p, grid, "coming");
    p->passing[grid] = name_for(p, grid, "passing");
    gk_node *patches = gki_then(gki_array_variable(p->coming[grid], g->element, p->rank, extents),
                                gki_array_variable(p->passing[grid], g->element, last, extents + 1));
    if (!can_be_wide(p, grid) || !p->b->is_loaded[grid] || (!p->b->twins[grid] && g->element->size > 4)) return patches;
    size_t bytes = g->element->size * (size_t)p->layout.patch[last];
    gk_node *wide =
        GKI_QUOTE(&p->axes[last], "$own % $PATCH == 0 && $at[0] % $PATCH == 0 && $at[0] >= 0 && $at[0] < $own",
                  {"$own", g->extent[last]});
    if (!gki_spans_domain(p->b, grid, last))
        wide = gki_and(wide, gki_say(&p->axes[last], "$at[0] + $PATCH <= $extent"));
    gk_node *arrays[] = {gki_reference(g->decl), p->b->twins[grid]};
    for (int i = 0; i < 2 && arrays[i]; i++)
        wide = gki_and(wide, GKI_QUOTE(&p->q, "misalignment(flat($array), $bytes) == 0", {"$array", arrays[i]},
                                       {"$bytes", gki_int(p->cx, bytes < 16 ? (int64_t)bytes : 16)}));
    p->is_wide[grid] = name_for(p, grid, "is_wide");
    return gki_then(patches, gki_variable(p->cx, gki_scalar(GK_BOOL), p->is_wide[grid]->name, wide));
}

static gk_node *declare_version(const builder *p, gki_version *v) {
    const gki_layout *layout = &p->layout;
    const gki_type *element = p->s->grids.items[v->grid].element;
    v->window = name_for(p, v->grid, v->stage < 0 ? "in" : "out");
    gk_node *window = gki_array_variable(v->window, element, 3,
                                         (int[]){layout->depth, v->oldest + 1, side_of(p, v, 1) * side_of(p, v, 2)});
    if (!v->shared_age) return window;
    v->rim = name_for(p, v->grid, "rims");
    int extents[] = {layout->group, gki_rim_slot(layout, v, p->rank, NULL), layout->threads};
    return gki_then(window, gki_with_flags(gki_array_variable(v->rim, element, 3, extents), GKI_SHARED));
}

/* Declares where a thread's patch is, and whether its whole warp's are calm, so that a warp never runs both ways.
 * `columns` becomes the number of blocks in a slice. */
static gk_node *find_patch(const builder *p, gk_node **cuts, gk_node **columns) {
    gk_node *setup = NULL, *is_calm = gki_say(&p->q, "$count == $DEPTH");
    for (int axis = p->rank - 1; axis > 0; axis--) {
        const gki_holes *q = &p->axes[axis];
        *cuts = gki_then(*cuts, gki_fill_with(q, "cut_axis", 0, NULL));
        setup = gki_then(setup, GKI_FILL(q, "find_patch", {"$inner_tiles", *columns ? *columns : gki_int(p->cx, 1)},
                                         {"$position", position_of(p, axis, gki_say(q, "$raw + $i"))}));
        *columns = *columns ? gki_binary(GKI_MUL, gki_say(q, "$tiles"), *columns) : gki_say(q, "$tiles");
        if (!p->b->axes[axis].is_seamless)
            is_calm =
                gki_and(is_calm, gki_say(q, "$warp_raw >= $calm_first && $warp_raw + $IN_WARP * $PATCH <= $calm_end"));
    }
    return gki_then(setup, gki_variable(p->cx, gki_scalar(GK_BOOL), gki_say(&p->q, "$patch_is_calm")->name, is_calm));
}

static gk_node *order_blocks(const builder *p, gk_node *columns) {
    if (p->rank > 2 || p->b->axes[1].is_seamless) return gki_say(&p->q, "$b");
    gk_node *helper = gki_add_helper(p->s->l, "edges_first", gki_template(p->cx, p->q.path, "edges_first"));
    return GKI_QUOTE(&p->q, "$order($b, $columns, $chunks)", {"$order", helper}, {"$columns", columns});
}

const char *gki_pipeline_pass(const gki_blocking *b, gki_pass *pass) {
    builder p = {b, b->s, b->cx, b->s->rank};
    const gki_layout *layout = &p.layout;
    const char *obstacle = gki_lay_out_pipeline(b, &p.layout);
    if (obstacle) return obstacle;
    name_things(&p);
    gk_node *cuts = NULL, *columns = NULL, *setup = find_patch(&p, &cuts, &columns), *publish = NULL, *store = NULL;
    gk_node *load = gki_variable(p.cx, gki_scalar(GKI_ISIZE), gki_say(&p.q, "$slice")->name,
                                 position_of(&p, 0, gki_say(&p.q, "$front + $TRIPS")));
    for (size_t i = 0; i < p.s->grids.count; i++) {
        setup = gki_then(setup, declare_grid(&p, i));
        if (b->is_loaded[i]) load = gki_then(load, load_grid(&p, i));
        if (b->twins[i]) store = gki_then(store, store_grid(&p, i));
    }
    for (size_t i = 0; i < layout->versions.count; i++) {
        setup = gki_then(setup, declare_version(&p, &layout->versions.items[i]));
        publish = gki_then(publish, exchange(&p, &layout->versions.items[i], true));
    }
    for (size_t i = 0; i < p.s->stages.count; i++) setup = gki_then(setup, signals_of(&p, &p.s->stages.items[i], true));
    gk_node *is_calm = gki_say(
        &p.axes[0], b->axes[0].is_seamless ? "$patch_is_calm"
                                           : "$patch_is_calm && $front - $LAG >= $calm_first && $front < $calm_end");
    int lead = layout->depth * layout->reach[0].below;
    pass->body = GKI_FILL(
        &p.axes[0], "pipeline", {"$name", gki_name(p.cx, gki_format(p.cx, "%s_pipeline", p.s->program->name))},
        {"$cuts", cuts}, {"$columns", columns}, {"$order", order_blocks(&p, columns)}, {"$LEAD", gki_int(p.cx, lead)},
        {"$setup", setup}, {"$load", gki_make(p.cx, GK_BLOCK, 1, &load)}, {"$publish", publish}, {"$is_calm", is_calm},
        {"$calm_step", take_step(&p, true)}, {"$any_step", take_step(&p, false)}, {"$store", store});
    pass->depth = gki_int(p.cx, layout->depth);
    pass->summary = gki_format(p.cx, "%d step%s a pass in registers", layout->depth, layout->depth > 1 ? "s" : "");
    return NULL;
}

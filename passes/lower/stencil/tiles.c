/* A pass in tiles, which suits any rule: in shared memory on a GPU, and in the cache on a CPU. A rule that can fail
 * is run only on true cells, so its guards mean what they did. */
#include "passes/lower/stencil/blocking.h"

#include <stdlib.h>

static const char TEMPLATES[] = "passes/lower/stencil/tiles.gk";

enum {
    SHARED_BYTES = 32 << 10,
    CACHE_BYTES = 512 << 10,
    MOST_CELLS = 4096,        /* in a GPU's tile, and in a CPU's row */
    VECTOR = 16,              /* cells */
    OPERATIONS_PER_BYTE = 10, /* that a device does in the time that it moves one */
    MOST_STEPS = 64,
    WHOLE_STEPS = 1 << 14, /* of a pass whose one tile is the whole grid */
    FEW_TILES = 256,
    WORKERS = 48 /* on a CPU */
};

typedef struct tiling {
    const gki_blocking *b;
    const gki_stencil *s;
    gk_context *cx;
    bool on_cpu;
    int rank, size[GKI_STENCIL_RANK], threads;
    gki_holes q, axes[GKI_STENCIL_RANK];
    gk_node *index[GKI_STENCIL_RANK], *position[GKI_STENCIL_RANK], *raw[GKI_STENCIL_RANK];
    gk_node *buffers[GKI_STENCIL_GRIDS], *sides[GKI_STENCIL_GRIDS];
} tiling;

/* Something that is done to each cell of a box in the tile. A CPU has a faster way for calm cells. */
typedef struct sweep {
    gk_node *from[GKI_STENCIL_RANK], *to[GKI_STENCIL_RANK], *calm_from[GKI_STENCIL_RANK], *calm_to[GKI_STENCIL_RANK];
    gk_node *anywhere, *calm;
    bool may_spill; /* over the whole tile, which spares a GPU its branches */
} sweep;

static int cells_of(const tiling *t) {
    int cells = 1;
    for (int axis = 0; axis < t->rank; axis++) cells *= t->size[axis];
    return cells;
}

/* A CPU copies coefficients too, because the rows of a large grid can all fall in the same cache sets. */
static int buffers_of(const tiling *t, size_t grid) {
    if (t->s->grids.items[grid].is_written) return 2;
    for (const gki_stage *stage = t->s->stages.items; stage < GKI_END(&t->s->stages); stage++)
        for (const gki_tap *tap = stage->taps.items; tap < GKI_END(&stage->taps); tap++)
            for (int axis = 0; axis < t->rank; axis++)
                if (tap->grid == grid && (tap->offset[axis] || !gki_spans_domain(t->b, grid, axis))) return 0;
    return t->on_cpu;
}

/* As near a cube as powers of two allow. A CPU's rows are long, and no power of two, so they share no cache set. */
static void choose_shape(tiling *t) {
    int bytes = 0;
    for (size_t i = 0; i < t->s->grids.count; i++) bytes += buffers_of(t, i) * (int)t->s->grids.items[i].element->size;
    int room = (t->on_cpu ? CACHE_BYTES : SHARED_BYTES) / (bytes > 1 ? bytes : 1), last = t->rank - 1;
    if (room > MOST_CELLS && (!t->on_cpu || t->rank == 1)) room = MOST_CELLS;
    for (int axis = 0; axis < t->rank; axis++) t->size[axis] = 1;
    if (!t->on_cpu || t->rank == 1) {
        for (int axis = last; 2 * cells_of(t) <= room; axis = (axis + last) % t->rank) t->size[axis] *= 2;
    } else {
        t->size[last] = (t->rank == 3 ? 9 : room >= 1 << 16 ? 33 : 17) * VECTOR;
        for (int axis = 0; cells_of(t) / t->size[axis] * (t->size[axis] + 1) <= room; axis = (axis + 1) % last)
            t->size[axis]++;
    }
    t->threads = t->on_cpu ? 1 : t->s->l->profile->has_lanes ? 512 : 256;
    if (t->threads > cells_of(t)) t->threads = cells_of(t);
}

/* The share of a tile that is still true after some steps; 0 if less than half of an axis is. */
static double share_left(const tiling *t, int steps) {
    double share = 1;
    for (int axis = 0; axis < t->rank; axis++) {
        int lost = steps * (t->b->axes[axis].reach.below + t->b->axes[axis].reach.above);
        share *= 2 * lost > t->size[axis] ? 0 : 1 - (double)lost / t->size[axis];
    }
    return share;
}

/* The depth at which a step of a kept cell costs least, in loads and in work on halos; and the deepest there is. */
static int cheapest_depth(const tiling *t, int *deepest) {
    int best = 0;
    double least = 0, work = OPERATIONS_PER_BYTE * t->b->traffic;
    for (int depth = 1; depth <= MOST_STEPS && share_left(t, depth) > 0; depth++) {
        work += t->b->operations * share_left(t, depth);
        double cost = work / (depth * share_left(t, depth));
        if (!best || cost < least) best = depth, least = cost;
        *deepest = depth;
    }
    return best;
}

/* A GPU with few tiles waits on launches rather than on work, so it goes deeper. */
static gk_node *depth_for_host(const tiling *t, int cheapest, int deepest) {
    gk_node *whole = NULL, *cells = NULL, *depth = gki_int(t->cx, cheapest);
    for (int axis = 0; axis < t->rank; axis++) {
        gk_node *extent = t->b->axes[axis].extent;
        whole = gki_and(whole, gki_say(&t->axes[axis], "$extent <= $SIZE"));
        cells = cells ? gki_binary(GKI_MUL, cells, extent) : gki_call(t->cx, "long", 1, &extent);
    }
    gk_node *few = gki_int(t->cx, (int64_t)(FEW_TILES * cells_of(t) * share_left(t, deepest)));
    if (!t->on_cpu && deepest > cheapest)
        depth = gki_select(gki_binary(GKI_LE, cells, few), gki_int(t->cx, deepest), depth);
    return gki_select(whole, gki_int(t->cx, WHOLE_STEPS), depth);
}

static gk_node *folded(const tiling *t, gk_node *index, gk_node *period) {
    const gk_node *helper = gki_add_helper(t->s->l, "folded", gki_template(t->cx, TEMPLATES, "folded"));
    return gki_call(t->cx, helper->name, GKI_KIDS(index, period));
}

static void name_things(tiling *t) {
    gki_lowering *l = t->s->l;
    t->q = (gki_holes){l, TEMPLATES};
    gki_name_holes_after(&t->q, "", "$block $t $level $cell $worker $workers");
    gki_set_hole(&t->q, "$count", t->b->count);
    gki_set_hole(&t->q, "$step", t->b->step);
    gki_set_number(&t->q, "$THREADS", t->threads);
    gki_set_number(&t->q, "$VECTOR", VECTOR);
    gki_set_number(&t->q, "$LANES", (int64_t)2 * VECTOR);
    for (int axis = 0; axis < t->rank; axis++) {
        const gki_axis *a = &t->b->axes[axis];
        gki_holes *q = &t->axes[axis];
        *q = gki_copy_holes(&t->q);
        gki_name_holes_after(q, gki_format(t->cx, "%c_", "zyx"[axis + GKI_STENCIL_RANK - t->rank]),
                             "$whole $core $tiles $calm_first $calm_end $halo $kept $period $low $high $origin $i $at");
        gki_set_hole(q, "$extent", a->extent);
        gki_set_number(q, "$SIZE", t->size[axis]);
        gki_set_number(q, "$BELOW", a->reach.below);
        gki_set_number(q, "$ABOVE", a->reach.above);
        t->index[axis] = gki_say(q, "$i");
        t->position[axis] = gki_say(q, "$at");
        t->raw[axis] = gki_say(q, "$origin + $i");
    }
    for (size_t i = 0; i < t->s->grids.count; i++) {
        const char *name = t->s->grids.items[i].decl->name;
        if (!buffers_of(t, i)) continue;
        t->buffers[i] = gki_fresh_name(l, gki_format(t->cx, "%s_tile", name));
        t->sides[i] = gki_fresh_name(l, gki_format(t->cx, "%s_side", name));
    }
}

static gk_node *with_positions(const tiling *t, gk_node *body) {
    for (int axis = t->rank; axis-- > 0;) {
        gk_node *at = t->b->axes[axis].wraps ? folded(t, t->raw[axis], t->b->axes[axis].extent) : t->raw[axis];
        body = gki_then(gki_variable(t->cx, gki_scalar(GKI_ISIZE), t->position[axis]->name, at), body);
    }
    return body;
}

static gk_node *sweep_in_threads(const tiling *t, const sweep *w) {
    gk_node *indices = NULL, *inside = NULL;
    for (int axis = 0, stride = cells_of(t); axis < t->rank; axis++) {
        stride /= t->size[axis];
        gk_node *index = GKI_QUOTE(&t->axes[axis], "$cell / $stride & $SIZE - 1", {"$stride", gki_int(t->cx, stride)});
        indices = gki_then(indices, gki_variable(t->cx, gki_scalar(GK_INT), t->index[axis]->name, index));
        inside = gki_and(gki_and(inside, gki_binary(GKI_GE, t->index[axis], w->from[axis])),
                         gki_binary(GKI_LT, t->index[axis], w->to[axis]));
    }
    int share = cells_of(t) / t->threads;
    return GKI_FILL(&t->q, "sweep_in_threads", {"$SHARE", gki_int(t->cx, share)},
                    {"$hint", t->s->l->profile->has_lanes ? gki_builtin_call(t->cx, GKI_UNROLL, 0, NULL) : NULL},
                    {"$body", gki_then(indices, gki_either_way(w->may_spill ? NULL : inside,
                                                               with_positions(t, w->anywhere), NULL))});
}

static gk_node *run_sweep(const tiling *t, const sweep *w) {
    if (!t->on_cpu) return sweep_in_threads(t, w);
    int last = t->rank - 1;
    gk_node *is_calm = last ? NULL : gki_literal(t->cx, GK_BOOL, gki_integer_value(true));
    for (int axis = 0; axis < last; axis++)
        is_calm = gki_and(gki_and(is_calm, gki_binary(GKI_GE, t->index[axis], w->calm_from[axis])),
                          gki_binary(GKI_LT, t->index[axis], w->calm_to[axis]));
    gk_node *loop = GKI_FILL(&t->axes[last], "sweep_row", {"$from", w->from[last]}, {"$to", w->to[last]},
                             {"$calm_from", w->calm_from[last]}, {"$calm_to", w->calm_to[last]}, {"$is_calm", is_calm},
                             {"$anywhere", with_positions(t, w->anywhere)}, {"$calm", w->calm});
    for (int axis = last; axis-- > 0;)
        loop = GKI_FILL(&t->axes[axis], "sweep_rows", {"$from", w->from[axis]}, {"$to", w->to[axis]}, {"$body", loop});
    return gki_make(t->cx, GK_BLOCK, 1, &loop);
}

/* The tile's true cells that are in the domain. */
static sweep true_cells(const tiling *t) {
    sweep w = {0};
    for (int axis = 0; axis < t->rank; axis++) {
        bool wraps = t->b->axes[axis].wraps;
        w.from[axis] = gki_say(&t->axes[axis], wraps ? "$low" : "max($low, -$origin)");
        w.to[axis] = gki_say(&t->axes[axis], wraps ? "$high" : "min($high, $extent - $origin)");
    }
    return w;
}

static gk_node *in_tile(const tiling *t, size_t grid, bool is_next, gk_node *const index[]) {
    gk_node *side = is_next ? gki_binary(GKI_SUB, gki_int(t->cx, 1), t->sides[grid]) : t->sides[grid];
    gk_node *buffers = t->on_cpu ? gki_index(t->buffers[grid], gki_say(&t->q, "$worker")) : t->buffers[grid];
    return gki_cell(gki_index(buffers, side), t->rank, index);
}

/* Copies a grid to its tile, or the tile's core to the grid's twin. */
static gk_node *copy_grid(const tiling *t, size_t grid, bool loads) {
    const gki_stencil_grid *g = &t->s->grids.items[grid];
    sweep w = true_cells(t);
    gk_node *array = loads ? gki_reference(g->decl) : t->b->twins[grid], *exists = NULL;
    for (int axis = 0; axis < t->rank; axis++) {
        const gki_holes *q = &t->axes[axis];
        if (!loads) w.from[axis] = gki_say(q, "$halo"), w.to[axis] = gki_say(q, "$halo + $kept");
        w.calm_from[axis] = gki_say(q, "-$origin");
        w.calm_to[axis] = GKI_QUOTE(q, "$own - $origin", {"$own", g->extent[axis]});
        if (!gki_spans_domain(t->b, grid, axis))
            exists = gki_and(exists, gki_binary(GKI_LT, t->position[axis], g->extent[axis]));
    }
    gk_node *near = in_tile(t, grid, false, t->index), *far = gki_cell(array, t->rank, t->position);
    gk_node *calm = gki_cell(array, t->rank, t->raw);
    w.anywhere = gki_either_way(exists, gki_assign(GKI_NO_OPERATOR, loads ? near : far, loads ? far : near), NULL);
    w.calm = gki_assign(GKI_NO_OPERATOR, loads ? near : calm, loads ? calm : near);
    return run_sweep(t, &w);
}

/* Where a tap's cell is in the tile, along one axis. */
static gk_node *index_anywhere(const tiling *t, const gki_tap *tap, int axis) {
    const gki_holes *q = &t->axes[axis];
    int offset = tap->offset[axis];
    gk_boundary mode = tap->mode[axis] == GK_MIRROR && abs(offset) == 1 ? GK_CLAMP : tap->mode[axis];
    gk_node *plain = gki_plus(t->index[axis], offset);
    if (!offset) return plain;
    if (mode == GK_WRAP && abs(offset) > 1)
        plain = GKI_QUOTE(q, "$i + $offset % $period", {"$offset", gki_int(t->cx, offset)});
    if (mode == GK_WRAP) return folded(t, plain, gki_say(q, "$period"));
    if (mode == GK_CLAMP || mode == GK_MIRROR) {
        gk_node *found = gki_bounded(t->s->l, mode, gki_plus(t->position[axis], offset), t->b->axes[axis].extent);
        plain = GKI_QUOTE(q, "$i + ($found - $at)", {"$found", found});
    }
    /* This moves only the cells whose values do not matter. */
    return GKI_QUOTE(q, "clamp($plain, 0, $SIZE - 1)", {"$plain", plain});
}

static gk_node *tap_anywhere(const tiling *t, const gki_tap *tap) {
    const gki_stencil_grid *grid = &t->s->grids.items[tap->grid];
    if (!t->buffers[tap->grid]) return gki_read_tap(t->s, tap, gki_reference(grid->decl), t->position, true);
    gk_node *index[GKI_STENCIL_RANK], *exists = NULL;
    for (int axis = 0; axis < t->rank; axis++) {
        gk_node *at = gki_plus(t->position[axis], tap->offset[axis]);
        index[axis] = index_anywhere(t, tap, axis);
        if (tap->mode[axis] != GK_ZERO) continue;
        if (tap->offset[axis] < 0) exists = gki_and(exists, gki_binary(GKI_GE, at, gki_int(t->cx, 0)));
        if (tap->offset[axis] > 0 || !gki_spans_domain(t->b, tap->grid, axis))
            exists = gki_and(exists, gki_binary(GKI_LT, at, grid->extent[axis]));
    }
    gk_node *value = in_tile(t, tap->grid, false, index);
    return exists ? gki_select(exists, value, gki_zero(t->cx, grid->element)) : value;
}

static gk_node *calm_tap(const tiling *t, const gki_tap *tap) {
    const gki_stencil_grid *grid = &t->s->grids.items[tap->grid];
    if (!t->buffers[tap->grid]) return gki_read_tap(t->s, tap, gki_reference(grid->decl), t->raw, false);
    gk_node *index[GKI_STENCIL_RANK];
    for (int axis = 0; axis < t->rank; axis++) index[axis] = gki_plus(t->index[axis], tap->offset[axis]);
    return in_tile(t, tap->grid, false, index);
}

static gk_node *run_stage(const tiling *t, const gki_stage *stage) {
    sweep w = true_cells(t);
    gk_node **taps = GKI_NEW(t->cx, gk_node *, 2 * stage->taps.count + 1), **calm_taps = taps + stage->taps.count;
    gk_node *targets[GKI_STENCIL_GRIDS], *keep = NULL, *shrink = NULL, *flip = NULL;
    bool uses_position = stage->reads_position;
    for (size_t i = 0; i < stage->taps.count; i++) {
        taps[i] = tap_anywhere(t, &stage->taps.items[i]);
        calm_taps[i] = calm_tap(t, &stage->taps.items[i]);
        uses_position |= !t->buffers[stage->taps.items[i].grid];
    }
    for (size_t i = 0; i < stage->outputs.count; i++) {
        size_t grid = stage->outputs.items[i];
        targets[i] = in_tile(t, grid, true, t->index);
        keep = gki_then(keep, gki_assign(GKI_NO_OPERATOR, targets[i], in_tile(t, grid, false, t->index)));
        flip = gki_then(flip, gki_assign(GKI_BIT_XOR, t->sides[grid], gki_int(t->cx, 1)));
    }
    for (int axis = 0; axis < t->rank; axis++) {
        const gki_holes *q = &t->axes[axis];
        gki_reach reach = gki_stage_reach(t->s, stage, axis);
        bool seamless = t->b->axes[axis].is_seamless && !uses_position;
        shrink = gki_then(shrink, GKI_FILL(q, "shrink", {"$below", gki_int(t->cx, reach.below)},
                                           {"$above", gki_int(t->cx, reach.above)}));
        w.calm_from[axis] = gki_say(q, seamless ? "$whole ? $calm_first : 0" : "$calm_first - $origin");
        w.calm_to[axis] = gki_say(q, seamless ? "$whole ? $calm_end : $SIZE" : "$calm_end - $origin");
    }
    w.may_spill = stage->is_total && !uses_position;
    gk_node *step = gki_say(&t->q, "$step + $level");
    w.anywhere = gki_either_way(gki_in_ranges(t->b, stage, t->position),
                                gki_apply_rule(t->s, stage, taps, t->position, step, targets), keep);
    w.calm = gki_apply_rule(t->s, stage, calm_taps, t->raw, step, targets);
    return gki_then(gki_then(shrink, run_sweep(t, &w)), flip);
}

static gk_node *declare_buffer(const tiling *t, size_t grid) {
    int extents[1 + GKI_STENCIL_RANK] = {buffers_of(t, grid), t->size[0], t->size[1], t->size[2]};
    gk_node *buffer = gki_array_variable(t->buffers[grid], t->s->grids.items[grid].element, 1 + t->rank, extents);
    if (!t->on_cpu) return gki_with_flags(buffer, GKI_SHARED);
    gk_node *type = gki_make(t->cx, GK_ARRAY_TYPE, GKI_KIDS(buffer->kids[0], gki_say(&t->q, "$workers")));
    return gki_with_flags(gki_with_kid(buffer, 0, type), GKI_GENERATED);
}

const char *gki_tile_pass(const gki_blocking *b, gki_pass *pass) {
    tiling t = {b, b->s, b->cx, b->s->l->profile->is_cpu, b->s->rank};
    choose_shape(&t);
    int deepest = 0, depth = cheapest_depth(&t, &deepest);
    if (!depth) return "one step's halo would fill most of a tile";
    name_things(&t);
    gk_node *cuts = NULL, *setup = NULL, *load = NULL, *stages = NULL, *store = NULL, *blocks = gki_int(t.cx, 1);
    gk_node *buffers = NULL;
    const char *shape = "";
    for (int axis = t.rank; axis-- > 0;) {
        const gki_holes *q = &t.axes[axis];
        cuts = gki_then(
            cuts, GKI_FILL(q, "cut_axis", {"$first", b->axes[axis].calm_first}, {"$end", b->axes[axis].calm_end}));
        gki_holes own = gki_copy_holes(q);
        gki_name_holes_after(&own, "", "$corner");
        setup = gki_then(setup, GKI_FILL(&own, "find_tile", {"$inner_tiles", blocks}));
        blocks = axis == t.rank - 1 ? gki_say(q, "$tiles") : gki_binary(GKI_MUL, gki_say(q, "$tiles"), blocks);
        shape = gki_format(t.cx, "%d%s%s", t.size[axis], shape[0] ? " x " : "", shape);
    }
    for (size_t i = 0; i < t.s->grids.count; i++) {
        if (!t.buffers[i]) continue;
        buffers = gki_then(buffers, declare_buffer(&t, i));
        setup = gki_then(setup, gki_variable(t.cx, gki_scalar(GK_INT), t.sides[i]->name, gki_int(t.cx, 0)));
        load = gki_then(load, copy_grid(&t, i, true));
        if (b->twins[i]) store = gki_then(store, copy_grid(&t, i, false));
    }
    for (size_t i = 0; i < t.s->stages.count; i++) stages = gki_then(stages, run_stage(&t, &t.s->stages.items[i]));
    gk_node *work =
        GKI_FILL(&t.q, "one_tile", {"$setup", setup}, {"$load", load}, {"$stages", stages}, {"$store", store});
    pass->body =
        GKI_FILL(&t.q, t.on_cpu ? "tiles_in_turn" : "tiles",
                 {"$name", gki_name(t.cx, gki_format(t.cx, "%s_tiles", t.s->program->name))}, {"$cuts", cuts},
                 {"$blocks", blocks}, {"$WORKERS", gki_int(t.cx, WORKERS)}, {"$buffers", buffers}, {"$work", work});
    pass->depth = depth_for_host(&t, depth, deepest);
    pass->summary = gki_format(t.cx, "%d step%s a pass in tiles of %s", depth, depth > 1 ? "s" : "", shape);
    return NULL;
}

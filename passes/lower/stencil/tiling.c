/* What the passes in tiles share: names, cuts, and what a sweep does to a cell. */
#include "passes/lower/stencil/tiling.h"

#include <stdlib.h>

static const char TEMPLATES[] = "passes/lower/stencil/tiling.gk";

static gk_node *fill(const gki_holes *holes, const char *name, size_t count, const gki_binding more[]) {
    gki_holes q = *holes;
    q.path = TEMPLATES;
    return gki_fill_with(&q, name, count, more);
}

int gki_tile_cells(const gki_tile *t) {
    int cells = 1;
    for (int axis = 0; axis < t->rank; axis++) cells *= t->size[axis];
    return cells;
}

/* A CPU's vectors spill over true cells, so there only a pinned stage may. */
bool gki_updates_in_place(const gki_tile *t, const gki_stage *stage, size_t grid) {
    for (const gki_tap *tap = stage->taps.items; tap < GKI_END(&stage->taps); tap++) {
        bool moves = false, leaves_pin = false;
        for (int axis = 0; tap->grid == grid && axis < t->rank; axis++) {
            moves |= tap->offset[axis] != 0;
            leaves_pin |= tap->offset[axis] && !stage->ranges[axis] && (!tap->mode[axis] || tap->mode[axis] == GK_ZERO);
        }
        if (moves && !leaves_pin) return false;
    }
    return !t->on_cpu || stage->is_pinned;
}

/* A CPU copies coefficients too, because the rows of a large grid can all fall in the same cache sets. */
int gki_buffers_of(const gki_tile *t, size_t grid) {
    bool is_written = t->s->grids.items[grid].is_written;
    for (const gki_stage *stage = t->s->stages.items; stage < GKI_END(&t->s->stages); stage++) {
        for (size_t i = 0; i < stage->outputs.count; i++)
            if (stage->outputs.items[i] == grid && !gki_updates_in_place(t, stage, grid)) return 2;
        for (const gki_tap *tap = stage->taps.items; !is_written && tap < GKI_END(&stage->taps); tap++)
            for (int axis = 0; axis < t->rank; axis++)
                if (tap->grid == grid && (tap->offset[axis] || !gki_spans_domain(t->b, grid, axis))) return 0;
    }
    return is_written || t->on_cpu;
}

int gki_tile_bytes(const gki_tile *t) {
    int bytes = 0;
    for (size_t i = 0; i < t->s->grids.count; i++)
        bytes += gki_buffers_of(t, i) * (int)t->s->grids.items[i].element->size;
    return gki_greater(bytes, 1);
}

double gki_share_left(const gki_tile *t, int steps) {
    double share = 1;
    for (int axis = t->is_ring; axis < t->rank; axis++) {
        int lost = steps * (t->b->axes[axis].reach.below + t->b->axes[axis].reach.above);
        share *= 2 * lost > t->size[axis] ? 0 : 1 - (double)lost / t->size[axis];
    }
    return share;
}

int gki_cheapest_depth(const gki_tile *t, int most, int operations_per_byte, int *deepest) {
    int best = 0;
    double least = 0, work = operations_per_byte * t->b->traffic;
    for (int depth = 1; depth <= most && gki_share_left(t, depth) > 0; depth++) {
        work += t->b->operations * gki_share_left(t, depth);
        double cost = work / (depth * gki_share_left(t, depth));
        if (!best || cost < least) best = depth, least = cost;
        *deepest = depth;
    }
    return best;
}

static gk_node *folded(const gki_tile *t, gk_node *index, gk_node *period) {
    const gk_node *helper = gki_add_helper(t->s->l, "folded", gki_template(t->cx, TEMPLATES, "folded"));
    return gki_call(t->cx, helper->name, GKI_KIDS(index, period));
}

void gki_name_tile(gki_tile *t) {
    gki_name_holes_after(&t->q, "", "$block $level $pass $before $count $most");
    gki_set_hole(&t->q, "$steps", t->b->count);
    gki_set_hole(&t->q, "$passes", t->b->passes);
    gki_set_hole(&t->q, "$step",
                 t->is_batched ? gki_step_after(t->s, t->b->step, gki_say(&t->q, "$before")) : t->b->step);
    if (!t->is_batched) gki_set_hole(&t->q, "$most", gki_set_hole(&t->q, "$count", t->b->count));
    for (int axis = 0; axis < t->rank; axis++) {
        const gki_axis *a = &t->b->axes[axis];
        gki_holes *q = &t->axes[axis];
        *q = gki_copy_holes(&t->q);
        gki_name_holes_after(
            q, gki_format(t->cx, "%c_", "zyx"[axis + GKI_STENCIL_RANK - t->rank]),
            "$whole $core $tiles $calm_first $calm_end $corner $halo $kept $period $low $high $origin $i $at");
        gki_set_hole(q, "$extent", a->extent);
        gki_set_hole(q, "$first", a->calm_first);
        gki_set_hole(q, "$end", a->calm_end);
        gki_set_number(q, "$SIZE", t->size[axis]);
        gki_set_number(q, "$SPAN", t->is_ring && !axis ? 1 << 30 : t->size[axis]);
        gki_set_number(q, "$BELOW", a->reach.below);
        gki_set_number(q, "$ABOVE", a->reach.above);
        t->index[axis] = gki_say(q, "$i");
        t->position[axis] = gki_say(q, "$at");
        t->raw[axis] = gki_say(q, "$origin + $i");
    }
    for (size_t i = 0; i < t->s->grids.count; i++) {
        const char *name = t->s->grids.items[i].decl->name;
        int buffers = gki_buffers_of(t, i);
        if (buffers > 0) t->buffers[i] = gki_fresh_name(t->s->l, gki_format(t->cx, "%s_tile", name));
        if (buffers > 1) t->sides[i] = gki_fresh_name(t->s->l, gki_format(t->cx, "%s_side", name));
    }
}

gk_node *gki_is_one_tile(const gki_tile *t) {
    gk_node *whole = NULL;
    for (int axis = 0; axis < t->rank; axis++) whole = gki_and(whole, gki_say(&t->axes[axis], "$extent <= $SIZE"));
    return whole;
}

gk_node *gki_cut_tiles(const gki_tile *t, int first, gk_node **count) {
    gk_node *cuts = t->is_batched ? fill(&t->q, "most_steps", 0, NULL) : NULL;
    for (int axis = t->rank; axis-- > first;) {
        gk_node *tiles = gki_say(&t->axes[axis], "$tiles");
        cuts = gki_then(cuts, fill(&t->axes[axis], "cut_axis", 0, NULL));
        *count = axis == t->rank - 1 ? tiles : gki_binary(GKI_MUL, tiles, *count);
    }
    return cuts;
}

gk_node *gki_find_tile(const gki_tile *t) {
    gk_node *setup = t->is_batched ? fill(&t->q, "share_of_steps", 0, NULL) : NULL, *inner = gki_int(t->cx, 1);
    for (int axis = t->rank; axis-- > 0;) {
        gk_node *tiles = gki_say(&t->axes[axis], "$tiles");
        setup = gki_then(setup, fill(&t->axes[axis], "find_tile", GKI_BINDINGS({"$inner_tiles", inner})));
        inner = axis == t->rank - 1 ? tiles : gki_binary(GKI_MUL, tiles, inner);
    }
    return setup;
}

gk_node *gki_begin_tile(const gki_tile *t) {
    gk_node *setup = NULL;
    for (int axis = 0; axis < t->rank; axis++) setup = gki_then(setup, fill(&t->axes[axis], "begin_axis", 0, NULL));
    for (size_t i = 0; i < t->s->grids.count; i++)
        if (t->sides[i])
            setup = gki_then(setup, gki_variable(t->cx, gki_scalar(GK_INT), t->sides[i]->name, gki_int(t->cx, 0)));
    return setup;
}

gk_node *gki_with_positions(const gki_tile *t, gk_node *body) {
    for (int axis = t->rank; axis-- > 0;) {
        gk_node *at = t->b->axes[axis].wraps ? folded(t, t->raw[axis], t->b->axes[axis].extent) : t->raw[axis];
        body = gki_then(gki_variable(t->cx, gki_scalar(GKI_ISIZE), t->position[axis]->name, at), body);
    }
    return body;
}

/* The tile's true cells that are in the domain. */
static gki_tile_sweep true_cells(const gki_tile *t) {
    gki_tile_sweep w = {0};
    for (int axis = 0; axis < t->rank; axis++) {
        bool wraps = t->b->axes[axis].wraps;
        w.from[axis] = gki_say(&t->axes[axis], wraps ? "$low" : "max($low, -$origin)");
        w.to[axis] = gki_say(&t->axes[axis], wraps ? "$high" : "min($high, $extent - $origin)");
    }
    return w;
}

static gk_node *in_tile(const gki_tile *t, size_t grid, bool is_next, gk_node *const index[]) {
    gk_node *side = t->sides[grid] ? t->sides[grid] : gki_int(t->cx, 0);
    gk_node *cell = t->on_cpu ? gki_index(t->buffers[grid], gki_say(&t->q, "$worker")) : t->buffers[grid];
    cell = gki_index(cell, is_next ? gki_binary(GKI_SUB, gki_int(t->cx, 1), side) : side);
    for (int axis = 0; axis < t->rank; axis++)
        cell = gki_index(cell, t->is_ring && !axis ? GKI_QUOTE(&t->axes[0], "int(uint($at) % $SIZE)", {"$at", index[0]})
                                                   : gki_plus(index[axis], axis == t->rank - 1 ? t->padding : 0));
    return cell;
}

static gk_node *move_atomically(const gki_type *element, gk_node *near, gk_node *far, bool loads) {
    gk_node *moves = NULL;
    bool is_vector = gki_is_vector(element);
    for (int lane = 0; lane < (is_vector ? element->lanes : 1); lane++) {
        const char field[] = {"xyzw"[lane], '\0'};
        gk_node *own = is_vector ? gki_field(near, field) : near;
        gk_node *address = gki_unary(GKI_ADDRESS, is_vector ? gki_field(far, field) : far);
        moves = gki_then(
            moves, loads ? gki_assign(GKI_NO_OPERATOR, own, gki_builtin_call(own->cx, GKI_ATOMIC_LOAD, 1, &address))
                         : gki_builtin_call(own->cx, GKI_ATOMIC_STORE, GKI_KIDS(address, own)));
    }
    return moves;
}

/* Between a tile and the grid, or its twin. A GPU's blocks share those of a batch through atomics. */
static gk_node *move(const gki_tile *t, size_t grid, gk_node *const position[], bool loads, bool goes_back) {
    const gki_stencil_grid *g = &t->s->grids.items[grid];
    gk_node *near = in_tile(t, grid, false, t->index), *twin = t->b->twins[grid];
    gk_node *far = gki_grid_cell(g, loads == goes_back ? twin : gki_reference(g->decl), t->rank, position);
    if (twin && t->is_batched && !t->on_cpu) return move_atomically(g->element, near, far, loads);
    return gki_assign(GKI_NO_OPERATOR, loads ? near : far, loads ? far : near);
}

bool gki_is_copied(const gki_tile *t, size_t grid, bool loads) {
    return loads ? t->buffers[grid] && t->b->is_loaded[grid] : t->b->twins[grid] != NULL;
}

gki_tile_sweep gki_copy_sweep(const gki_tile *t, size_t grid, bool loads) {
    const gki_stencil_grid *g = &t->s->grids.items[grid];
    gki_tile_sweep w = true_cells(t);
    gk_node *exists = NULL;
    for (int axis = 0; axis < t->rank; axis++) {
        const gki_holes *q = &t->axes[axis];
        if (!loads) w.from[axis] = gki_say(q, "$halo"), w.to[axis] = gki_say(q, "$halo + $kept");
        w.calm_from[axis] = gki_say(q, "-$origin");
        w.calm_to[axis] = GKI_QUOTE(q, "$own - $origin", {"$own", g->extent[axis]});
        if (!gki_spans_domain(t->b, grid, axis))
            exists = gki_and(exists, gki_binary(GKI_LT, t->position[axis], g->extent[axis]));
        /* A row that has wrapped round is as good as any. */
        if (axis < t->rank - 1 && t->b->axes[axis].wraps && gki_spans_domain(t->b, grid, axis))
            w.calm_from[axis] = w.from[axis], w.calm_to[axis] = w.to[axis];
    }
    gk_node *calm[GKI_STENCIL_RANK];
    for (int axis = 0; axis < t->rank; axis++)
        calm[axis] = axis < t->rank - 1 && t->b->axes[axis].wraps ? folded(t, t->raw[axis], t->b->axes[axis].extent)
                                                                  : t->raw[axis];
    w.anywhere = move(t, grid, t->position, loads, false);
    w.calm = move(t, grid, calm, loads, false);
    if (t->is_batched && t->b->twins[grid]) {
        w.anywhere =
            gki_either_way(gki_say(&t->q, "$pass % 2 == 0"), w.anywhere, move(t, grid, t->position, loads, true));
        w.calm_back = move(t, grid, calm, loads, true);
    }
    w.anywhere = gki_either_way(exists, w.anywhere, NULL);
    for (int axis = 0; gki_is_transient(t->b, grid) && axis < t->rank; axis++) {
        w.calm_from[axis] = gki_say(&t->axes[axis], "$calm_first - $origin");
        w.calm_to[axis] = gki_say(&t->axes[axis], "$calm_end - $origin");
        w.calm = NULL;
    }
    return w;
}

/* Where a tap's cell is in the tile, along one axis. */
static gk_node *index_anywhere(const gki_tile *t, const gki_tap *tap, int axis) {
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
    if (t->is_ring && !axis) return plain;
    /* This moves only the cells whose values do not matter. */
    return GKI_QUOTE(q, "clamp($plain, 0, $SIZE - 1)", {"$plain", plain});
}

static gk_node *tap_anywhere(const gki_tile *t, const gki_stage *stage, const gki_tap *tap) {
    const gki_stencil_grid *grid = &t->s->grids.items[tap->grid];
    if (!t->buffers[tap->grid]) return gki_read_tap(t->s, tap, gki_reference(grid->decl), t->position, stage);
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

static gk_node *calm_tap(const gki_tile *t, const gki_tap *tap) {
    const gki_stencil_grid *grid = &t->s->grids.items[tap->grid];
    if (!t->buffers[tap->grid]) return gki_read_tap(t->s, tap, gki_reference(grid->decl), t->raw, NULL);
    gk_node *index[GKI_STENCIL_RANK];
    for (int axis = 0; axis < t->rank; axis++) index[axis] = gki_plus(t->index[axis], tap->offset[axis]);
    return in_tile(t, tap->grid, false, index);
}

static void bound_stage(const gki_tile *t, const gki_stage *stage, bool uses_position, gki_tile_sweep *w) {
    for (int axis = 0; axis < t->rank; axis++) {
        const gki_holes *q = &t->axes[axis];
        gki_reach reach = gki_stage_reach(t->s, stage, axis);
        bool seamless = t->b->axes[axis].is_seamless && !uses_position;
        w->before = gki_then(w->before, fill(q, "shrink",
                                             GKI_BINDINGS({"$below", gki_int(t->cx, reach.below)},
                                                          {"$above", gki_int(t->cx, reach.above)})));
        w->calm_from[axis] = gki_say(q, seamless ? "$whole ? $calm_first : 0" : "$calm_first - $origin");
        w->calm_to[axis] = gki_say(q, seamless ? "$whole ? $calm_end : $SPAN" : "$calm_end - $origin");
        if (stage->is_pinned) w->calm_to[axis] = w->calm_from[axis];
    }
}

gki_tile_sweep gki_stage_sweep(const gki_tile *t, const gki_stage *stage) {
    gki_tile_sweep w = true_cells(t);
    gk_node **taps = GKI_NEW(t->cx, gk_node *, 2 * stage->taps.count + 1), **calm_taps = taps + stage->taps.count;
    gk_node *targets[GKI_STENCIL_GRIDS], *keep = NULL;
    bool uses_position = stage->reads_position;
    for (size_t i = 0; i < stage->taps.count; i++) {
        taps[i] = tap_anywhere(t, stage, &stage->taps.items[i]);
        calm_taps[i] = calm_tap(t, &stage->taps.items[i]);
        uses_position |= !t->buffers[stage->taps.items[i].grid];
    }
    for (size_t i = 0; i < stage->outputs.count; i++) {
        size_t grid = stage->outputs.items[i];
        bool flips = !gki_updates_in_place(t, stage, grid);
        targets[i] = in_tile(t, grid, flips, t->index);
        if (!flips) continue;
        keep = gki_then(keep, gki_assign(GKI_NO_OPERATOR, targets[i], in_tile(t, grid, false, t->index)));
        w.after = gki_then(w.after, gki_assign(GKI_BIT_XOR, t->sides[grid], gki_int(t->cx, 1)));
    }
    gk_node *step = gki_step_after(t->s, gki_say(&t->q, "$step"), gki_say(&t->q, "$level"));
    w.before = gki_declare_signals(stage, step);
    bound_stage(t, stage, uses_position, &w);
    w.may_spill = stage->is_total && !uses_position && !stage->is_pinned;
    w.anywhere = gki_either_way(gki_in_ranges(t->b, stage, t->position),
                                gki_apply_rule(t->s, stage, &(gki_site){taps, t->position, targets, step}), keep);
    w.calm = gki_apply_rule(t->s, stage, &(gki_site){calm_taps, t->raw, targets, step, true});
    return w;
}

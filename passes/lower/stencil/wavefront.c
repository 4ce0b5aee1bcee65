/* A pass in a CPU's cache. A tile is a strip as long as the slowest axis, and all the steps of the pass move down it
 * together, each a slice behind the last. So only a few slices for each step are in use at once, and the rows can be
 * long, as memory likes them. A grid of one dimension has plain tiles. */
#include "passes/lower/stencil/tiling.h"

enum {
    VECTOR = 16, /* cells */
    /* For a worker's buffers, by the number of axes. Slices of a volume spill into the last cache, and still gain. */
    LINE_BYTES = 32 << 10,
    PLANE_BYTES = 640 << 10,
    VOLUME_BYTES = 2 << 20,
    MOST_ROW = 129 * VECTOR,
    VOLUME_ROW = 33 * VECTOR,
    OPERATIONS_PER_BYTE = 10, /* that a core does in the time that it moves one */
    SMALL_GRID = 1 << 16,     /* cells: a launch for each pass would cost more than other cores save */
    FEW_GRIDS = 4,            /* with more, a pass outlasts its launch, and copying both ways takes long to build */
    MOST_PASSES = 1024,
    WORKERS = 48,
    ALL_BYTES = 24 << 20 /* of all the workers' buffers, unless a quarter of the grids is more */
};

/* A stage waits for the slices that it reads, and leaves alone those that the stage before it has yet to read. */
static int lag_of(const gki_stencil *s, size_t stage) {
    const gki_stage *before = &s->stages.items[(stage ? stage : s->stages.count) - 1];
    return gki_greater(gki_stage_reach(s, &s->stages.items[stage], 0).above, gki_stage_reach(s, before, 0).below);
}

static int lag_of_step(const gki_stencil *s) {
    int lag = 0;
    for (size_t i = 0; i < s->stages.count; i++) lag += lag_of(s, i);
    return lag;
}

static int band_of(const gki_tile *t) { return t->rank == 2 ? 2 : 1; }

/* Gives the most steps that fit. Rows are long, and with their padding no power of two, so they share no cache set. */
static int choose_shape(gki_tile *t) {
    int bytes = gki_tile_bytes(t), last = t->rank - 1, lag = gki_greater(lag_of_step(t->s), 1);
    if (t->rank == 1) {
        t->size[0] = gki_greater(LINE_BYTES / bytes / VECTOR, 16) * VECTOR;
        return 64;
    }
    int depth = gki_greater((t->rank == 2 ? 16 : 8) / lag, 2);
    t->size[0] = depth * lag + t->b->axes[0].reach.below + band_of(t);
    int room = (t->rank == 2 ? PLANE_BYTES : VOLUME_BYTES) / bytes / t->size[0];
    if (t->rank == 2) {
        t->size[last] = gki_lesser((gki_greater(room / VECTOR, 16) | 1) * VECTOR, MOST_ROW);
        return depth;
    }
    t->size[last] = room >= 32 * VOLUME_ROW ? VOLUME_ROW : 17 * VECTOR;
    t->size[1] = gki_greater(room / (t->size[last] + 2 * VECTOR), 1);
    return depth;
}

static gk_node *along(const gki_tile *t, int axis, const char *name, const gki_tile_sweep *w, gk_node *body) {
    return GKI_FILL(&t->axes[axis], name, {"$from", w->from[axis]}, {"$to", w->to[axis]}, {"$body", body});
}

static gk_node *sweep_row(const gki_tile *t, const gki_tile_sweep *w) {
    int last = t->rank - 1;
    gk_node *is_calm = last ? NULL : gki_truth(t->cx, true);
    for (int axis = 0; axis < last; axis++)
        is_calm = gki_and(gki_and(is_calm, gki_binary(GKI_GE, t->index[axis], w->calm_from[axis])),
                          gki_binary(GKI_LT, t->index[axis], w->calm_to[axis]));
    gk_node *vectors = GKI_FILL(&t->axes[last], "vectors", {"$body", w->calm});
    if (w->calm_back)
        vectors = gki_either_way(gki_say(&t->q, "$pass % 2 == 0"), vectors,
                                 GKI_FILL(&t->axes[last], "vectors", {"$body", w->calm_back}));
    return GKI_FILL(&t->axes[last], "row", {"$from", w->from[last]}, {"$to", w->to[last]},
                    {"$calm_from", w->calm_from[last]}, {"$calm_to", w->calm_to[last]}, {"$is_calm", is_calm},
                    {"$SPILLS", gki_truth(t->cx, w->may_spill)}, {"$anywhere", gki_with_positions(t, w->anywhere)},
                    {"$vectors", vectors});
}

/* `pinned` is the stage, if it visits only the cells that it is pinned to. */
static gk_node *run_sweep(gki_tile *t, gki_tile_sweep w, const gki_stage *pinned) {
    if (t->is_ring) {
        w.from[0] = GKI_QUOTE(&t->q, "max($from, $front)", {"$from", w.from[0]});
        w.to[0] = GKI_QUOTE(&t->q, "min($to, $front + $band)", {"$to", w.to[0]});
    }
    gk_node *loop = pinned ? gki_with_positions(t, w.anywhere) : sweep_row(t, &w);
    for (int axis = t->rank - !pinned; axis-- > 0;) {
        bool is_pin = pinned && !pinned->ranges[axis];
        if (is_pin) gki_set_hole(&t->axes[axis], "$pin", pinned->first[axis]);
        gki_set_hole(&t->axes[axis], "$WRAPS", gki_truth(t->cx, t->b->axes[axis].wraps));
        loop = along(t, axis, is_pin ? "pinned" : "rows", &w, loop);
    }
    return gki_then(gki_then(w.before, gki_make(t->cx, GK_BLOCK, 1, &loop)), w.after);
}

static gk_node *take_steps(gki_tile *t) {
    const gki_stencil *s = t->s;
    gk_node *load = NULL, *stages = NULL, *store = NULL;
    for (size_t i = 0; i < s->grids.count; i++) {
        if (gki_is_copied(t, i, true)) load = gki_then(load, run_sweep(t, gki_copy_sweep(t, i, true), NULL));
        if (gki_is_copied(t, i, false)) store = gki_then(store, run_sweep(t, gki_copy_sweep(t, i, false), NULL));
    }
    for (size_t i = 0; i < s->stages.count; i++) {
        const gki_stage *stage = &s->stages.items[i];
        if (t->is_ring)
            stages = gki_then(stages, gki_assign(GKI_SUB, gki_say(&t->q, "$front"),
                                                 GKI_QUOTE(&t->axes[0], "$whole ? 0 : $lag",
                                                           {"$lag", gki_int(t->cx, lag_of(s, i))})));
        bool is_sparse = gki_updates_in_place(t, stage, stage->outputs.items[0]);
        stages = gki_then(stages, run_sweep(t, gki_stage_sweep(t, stage), is_sparse ? stage : NULL));
    }
    gk_node *work = GKI_FILL(&t->q, "steps", {"$begin", gki_begin_tile(t)}, {"$load", load}, {"$stages", stages},
                             {"$store", store});
    if (!t->is_ring) return work;
    return GKI_FILL(&t->axes[0], "trips", {"$BAND", gki_int(t->cx, band_of(t))},
                    {"$LAG", gki_int(t->cx, lag_of_step(s))}, {"$work", work});
}

static gk_node *declare_buffers(const gki_tile *t) {
    gk_node *buffers = NULL;
    for (size_t i = 0; i < t->s->grids.count; i++) {
        int extents[1 + GKI_STENCIL_RANK] = {gki_buffers_of(t, i), t->size[0], t->size[1], t->size[2]};
        if (!t->buffers[i]) continue;
        extents[t->rank] += 2 * t->padding;
        gk_node *buffer = gki_array_variable(t->buffers[i], t->s->grids.items[i].element, 1 + t->rank, extents);
        gk_node *type = gki_make(t->cx, GK_ARRAY_TYPE, GKI_KIDS(buffer->kids[0], gki_say(&t->q, "$workers")));
        buffers = gki_then(buffers, gki_with_flags(gki_with_kid(buffer, 0, type), GKI_GENERATED));
    }
    return buffers;
}

const char *gki_wavefront_pass(const gki_blocking *b, gki_pass *pass) {
    gki_tile t = {b,
                  b->s,
                  b->cx,
                  .on_cpu = true,
                  .is_batched = b->s->grids.count <= FEW_GRIDS,
                  .rank = b->s->rank,
                  .is_ring = b->s->rank > 1,
                  .padding = VECTOR,
                  .q = {b->s->l, "passes/lower/stencil/wavefront.gk"}};
    int most = choose_shape(&t), deepest = 0, depth = gki_cheapest_depth(&t, most, OPERATIONS_PER_BYTE, &deepest);
    if (!depth) return "one step's halo would fill most of a tile";
    /* The copies in and out cost about as much as a step. */
    if (!b->at_any_cost && depth * gki_share_left(&t, depth) < 2)
        return "halos would cost more than the passes that they save";
    gki_name_holes_after(&t.q, "", "$worker $workers $front $band $left $right");
    gki_set_number(&t.q, "$VECTOR", VECTOR);
    gki_set_number(&t.q, "$WORKERS", WORKERS);
    gki_name_tile(&t);
    gk_node *blocks = NULL, *cuts = gki_cut_tiles(&t, t.is_ring, &blocks);
    if (t.is_ring) {
        cuts = gki_then(cuts, GKI_FILL(&t.axes[0], "cut_ring", {"$others", blocks}));
        blocks = gki_binary(GKI_MUL, gki_say(&t.axes[0], "$tiles"), blocks);
    }
    int64_t bytes =
        (int64_t)gki_tile_bytes(&t) * gki_tile_cells(&t) / t.size[t.rank - 1] * (t.size[t.rank - 1] + 2 * t.padding);
    gki_set_number(&t.q, "$FEW", gki_greater((int)(ALL_BYTES / bytes), 1));
    gki_set_hole(&t.q, "$afforded",
                 gki_binary(GKI_DIV, gki_domain_cells(b), gki_int(t.cx, 8 * bytes / gki_tile_bytes(&t))));
    pass->body = GKI_FILL(&t.q, "pass", {"$name", gki_name(t.cx, gki_format(t.cx, "%s_tiles", t.s->program->name))},
                          {"$cuts", cuts}, {"$blocks", blocks}, {"$buffers", declare_buffers(&t)},
                          {"$setup", gki_find_tile(&t)}, {"$work", take_steps(&t)});
    pass->depth = gki_select(gki_is_one_tile(&t), gki_int(t.cx, GKI_WHOLE_STEPS), gki_int(t.cx, depth));
    if (t.is_batched)
        pass->batch =
            gki_select(gki_binary(GKI_LE, gki_domain_cells(b), gki_int(t.cx, SMALL_GRID)),
                       gki_select(gki_is_one_tile(&t), gki_int(t.cx, 2), gki_int(t.cx, MOST_PASSES)), gki_int(t.cx, 1));
    pass->summary =
        gki_format(t.cx, "%d step%s a pass in %s of %s%d", depth, depth > 1 ? "s" : "", t.is_ring ? "strips" : "tiles",
                   t.rank == 3 ? gki_format(t.cx, "%d x ", t.size[1]) : "", t.size[t.rank - 1]);
    return NULL;
}

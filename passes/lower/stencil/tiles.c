/* A pass in tiles in a GPU's shared memory: for small grids, for lines, and for rules that registers do not suit. */
#include "passes/lower/stencil/tiling.h"

enum {
    SHARED_BYTES = 32 << 10,
    MOST_CELLS = 4096,
    OPERATIONS_PER_BYTE = 10, /* that a device does in the time that it moves one */
    OPERATIONS_PER_TAP = 4,
    MOST_STEPS = 64,
    FEW_TILES = 256,
    MOST_UNROLLED = 256, /* operations in a sweep */
    /* Of one launch that relays, so that it ends soon. */
    MOST_PASSES = 1024,
    MOST_CELLS_LOG = 29
};

static int threads_of(const gki_tile *t) {
    return gki_lesser(t->s->l->profile->has_lanes ? 512 : 256, gki_tile_cells(t));
}

/* As near a cube as powers of two allow. */
static void choose_shape(gki_tile *t) {
    int room = gki_lesser(SHARED_BYTES / gki_tile_bytes(t), MOST_CELLS), last = t->rank - 1;
    for (int axis = 0; axis < t->rank; axis++) t->size[axis] = 1;
    for (int axis = last; 2 * gki_tile_cells(t) <= room; axis = (axis + last) % t->rank) t->size[axis] *= 2;
}

/* With few tiles, the device waits on passes rather than on work, so they go deeper. */
static gk_node *depth_for_host(const gki_tile *t, int cheapest, int deepest) {
    gk_node *depth = gki_int(t->cx, cheapest), *few = gki_int(t->cx, (int64_t)FEW_TILES * gki_tile_cells(t) >> t->rank);
    if (deepest > cheapest)
        depth = gki_select(gki_binary(GKI_LE, gki_domain_cells(t->b), few), gki_int(t->cx, deepest), depth);
    return gki_select(gki_is_one_tile(t), gki_int(t->cx, GKI_WHOLE_STEPS), depth);
}

/* With `tests_calm`, a tile that is far from the edges skips the boundary modes. That is not worth its code where tiles
 * serve only small grids, whose time is that of their slowest tile. */
static gk_node *run_sweep(const gki_tile *t, gki_tile_sweep w, bool tests_calm) {
    gk_node *indices = NULL, *inside = NULL, *is_calm = NULL;
    for (int axis = 0, stride = gki_tile_cells(t); axis < t->rank; axis++) {
        stride /= t->size[axis];
        gk_node *index = GKI_QUOTE(&t->axes[axis], "$cell / $stride & $SIZE - 1", {"$stride", gki_int(t->cx, stride)});
        indices = gki_then(indices, gki_variable(t->cx, gki_scalar(GK_INT), t->index[axis]->name, index));
        inside = gki_and(gki_and(inside, gki_binary(GKI_GE, t->index[axis], w.from[axis])),
                         gki_binary(GKI_LT, t->index[axis], w.to[axis]));
        is_calm = gki_and(gki_and(is_calm, gki_binary(GKI_LE, w.calm_from[axis], w.from[axis])),
                          gki_binary(GKI_GE, w.calm_to[axis], w.to[axis]));
    }
    gk_node *body = gki_either_way(w.may_spill ? NULL : inside, gki_with_positions(t, w.anywhere), NULL);
    if (tests_calm) body = gki_either_way(is_calm, gki_either_way(inside, w.calm, NULL), body);
    /* The loop is not asked to unroll: PoCL then takes a condition on the cell for one that all threads share. */
    int share = gki_tile_cells(t) / threads_of(t);
    gk_node *hint = share * t->b->operations > MOST_UNROLLED
                        ? gki_builtin_call(t->cx, GKI_UNROLL, GKI_KIDS(gki_int(t->cx, 1)))
                        : NULL;
    gk_node *loop = GKI_FILL(&t->q, "sweep", {"$SHARE", gki_int(t->cx, share)}, {"$hint", hint},
                             {"$body", gki_then(indices, body)});
    return gki_then(gki_then(w.before, loop), w.after);
}

static bool can_relay(const gki_stencil *s) {
    for (const gki_stencil_grid *grid = s->grids.items; grid < GKI_END(&s->grids); grid++)
        if (grid->is_written && (!gki_is_number(grid->element) || grid->holds_halves)) return false;
    return s->l->profile->forward_progress;
}

static gk_node *copy_grids(const gki_tile *t, bool loads) {
    gk_node *copies = NULL;
    for (size_t i = 0; i < t->s->grids.count; i++)
        if (gki_is_copied(t, i, loads)) copies = gki_then(copies, run_sweep(t, gki_copy_sweep(t, i, loads), false));
    return copies;
}

static gk_node *one_tile(const gki_tile *t) {
    gk_node *buffers = NULL, *stages = NULL;
    for (size_t i = 0; i < t->s->grids.count; i++) {
        int extents[1 + GKI_STENCIL_RANK] = {gki_buffers_of(t, i), t->size[0], t->size[1], t->size[2]};
        if (!t->buffers[i]) continue;
        gk_node *buffer = gki_array_variable(t->buffers[i], t->s->grids.items[i].element, 1 + t->rank, extents);
        buffers = gki_then(buffers, gki_with_flags(buffer, GKI_SHARED));
    }
    for (size_t i = 0; i < t->s->stages.count; i++)
        stages = gki_then(gki_then(stages, run_sweep(t, gki_stage_sweep(t, &t->s->stages.items[i]),
                                                     !t->b->has_pipeline && !t->s->stages.items[i].is_pinned)),
                          gki_builtin_call(t->cx, GKI_BARRIER, 0, NULL));
    return GKI_FILL(&t->q, "one_tile", {"$setup", gki_then(gki_then(buffers, gki_find_tile(t)), gki_begin_tile(t))},
                    {"$load", copy_grids(t, true)}, {"$stages", stages}, {"$store", copy_grids(t, false)});
}

static gk_node *relay(const gki_tile *t, gk_node *name) {
    gki_holes q = gki_copy_holes(&t->q);
    q.path = "passes/lower/stencil/relay.gk";
    return GKI_FILL(&q, "relay", {"$name", name},
                    {"$clear_name", gki_name(t->cx, gki_format(t->cx, "%s_clear", t->s->program->name))},
                    {"$declarations", NULL}, {"$ticket", gki_say(&q, "$tickets[$b]")}, {"$tiles", gki_say(&q, "$all")},
                    {"$tile", gki_say(&q, "$block")}, {"$work", one_tile(t)});
}

/* Whether tiles would be clearly slower, on a large grid, than a pass over memory for each step. Either way, a tap
 * costs a few operations. */
static bool would_lose(const gki_tile *t, int depth) {
    int taps = 0, moving = OPERATIONS_PER_BYTE * t->b->traffic;
    for (size_t i = 0; i < t->s->stages.count; i++) taps += (int)t->s->stages.items[i].taps.count;
    int computing = t->b->operations + OPERATIONS_PER_TAP * taps;
    return (1.5 * moving / depth + computing) / gki_share_left(t, depth) > 1.5 * gki_greater(moving, computing);
}

const char *gki_tile_pass(const gki_blocking *b, gki_pass *pass) {
    gki_tile t = {b, b->s, b->cx, .rank = b->s->rank, .q = {b->s->l, "passes/lower/stencil/tiles.gk"}};
    choose_shape(&t);
    int deepest = 0, depth = gki_cheapest_depth(&t, MOST_STEPS, OPERATIONS_PER_BYTE, &deepest);
    if (!depth) return "one step's halo would fill most of a tile";
    if (!b->has_pipeline && !b->at_any_cost && would_lose(&t, depth))
        return "halos would cost more than the passes that they save";
    t.is_batched = can_relay(t.s);
    gki_name_holes_after(&t.q, "", "$t $b $cell $all $tickets");
    gki_set_number(&t.q, "$THREADS", threads_of(&t));
    gki_name_tile(&t);
    gk_node *blocks = NULL, *cuts = gki_cut_tiles(&t, 0, &blocks);
    gk_node *name = gki_name(t.cx, gki_format(t.cx, "%s_tiles", t.s->program->name));
    pass->depth = depth_for_host(&t, depth, deepest);
    pass->summary = gki_format(t.cx, "%d step%s a pass in tiles of %d", depth, depth > 1 ? "s" : "", t.size[0]);
    for (int axis = 1; axis < t.rank; axis++) pass->summary = gki_format(t.cx, "%s x %d", pass->summary, t.size[axis]);
    if (!t.is_batched) {
        pass->body =
            GKI_FILL(&t.q, "tiles", {"$name", name}, {"$cuts", cuts}, {"$blocks", blocks}, {"$work", one_tile(&t)});
        return NULL;
    }
    pass->body = GKI_FILL(&t.q, "relayed_tiles", {"$cuts", cuts}, {"$blocks", blocks}, {"$relay", relay(&t, name)});
    pass->batch = GKI_QUOTE(&t.q, "$one_tile ? 2 : clamp($most_cells / max($cells, 1), 1, $most_passes)",
                            {"$one_tile", gki_is_one_tile(&t)}, {"$most_cells", gki_int(t.cx, 1 << MOST_CELLS_LOG)},
                            {"$cells", gki_domain_cells(b)}, {"$most_passes", gki_int(t.cx, MOST_PASSES)});
    pass->summary = gki_format(t.cx, "%s, many passes a launch", pass->summary);
    return NULL;
}

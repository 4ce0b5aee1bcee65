/* The schedule for foralls that write along one range and read along another. */
#include "passes/lower/schedules/tiling.h"

static const char TEMPLATES[] = "passes/lower/schedules/transpose.gk";

enum {
    MAX_BODY_NODES = 2000,
    THREADS = 256,
    WIDEST = 64,
    NARROWEST = 16,
    SECTOR_BYTES = 32,
    MARGIN = 8,
    MAX_TILE_BYTES = 20 << 10,
    MAX_UNROLLED_NODES = 300
};

typedef struct transposing {
    const gki_forall *forall;
    gk_node *written, *read; /* the ranges along which neighbours in memory lie */
    gk_node *place;          /* of the first write */
} transposing;

/* The one range that moves an element's place by single steps; or NULL. */
static gk_node *fastest_range(const gki_forall *forall, gk_node *place) {
    while (place->kind == GK_FIELD) place = place->kids[0];
    if (place->kind != GK_INDEX || gki_first_element(place) != place) return NULL;
    gk_node *found = NULL;
    GKI_EACH (range, forall->ranges) {
        int64_t slope = 0;
        if (!gki_slope(place->kids[1], range, &slope) || (slope != 1 && slope != -1)) continue;
        if (found) return NULL;
        found = range;
    }
    return found;
}

static bool writes_along_a_range(gk_node *node, void *data) {
    transposing *t = data;
    if (node->kind != GK_ASSIGN) return false;
    t->place = node->kids[0];
    t->written = fastest_range(t->forall, t->place);
    return t->written != NULL;
}

static bool reads_across(gk_node *node, void *data) {
    transposing *t = data;
    gk_node *range = fastest_range(t->forall, node);
    if (!range || range == t->written || (t->read && range != t->read) || !gki_mentions(node, t->written->name) ||
        !gki_can_move(t->forall, node))
        return false;
    t->read = range;
    return true;
}

static bool is_short(gk_node *range) {
    int64_t count = gki_constant_length(range);
    return count >= 0 && count < NARROWEST;
}

static void stage_reads(gki_holes *holes, gk_node *body, const gki_nodes *reads, bool is_cpu) {
    gk_context *cx = holes->l->cx;
    gki_nodes tiles = {0}, loads = {0};
    gk_node *r = gki_name_hole(holes, "$r"), *w = gki_name_hole(holes, "$w");
    for (size_t i = 0; i < reads->count; i++) {
        gk_node *read = reads->items[i], *kept = gki_index(gki_index(gki_name_hole(holes, "$tile"), w), r);
        gki_set_hole(holes, "$E", gki_type_node(cx, gki_kept_type(read)));
        GKI_PUSH(cx, &tiles, gki_fill_unzeroed(holes, is_cpu ? "own_tile" : "shared_tile"));
        GKI_PUSH(cx, &loads, gki_assign(GKI_NO_OPERATOR, kept, read));
        body = gki_replace_part(body, read, gki_from_kept(read, kept));
    }
    gki_set_hole(holes, "$tiles", gki_list(cx, &tiles));
    gki_set_hole(holes, "$loads", gki_list(cx, &loads));
    gki_set_hole(holes, "$body", body);
}

/* How many elements past a sector's start the first write of a row lies; or NULL if that cannot be said ahead. */
static gk_node *skew_of(const transposing *t, gk_node *place) {
    gk_context *cx = place->cx;
    int64_t slope = 0, size = (int64_t)place->type->size;
    if (place->kind != GK_INDEX || (size != 4 && size != 8) || !gki_slope(place->kids[1], t->written, &slope) ||
        slope != 1)
        return NULL;
    for (const gk_node *axis = place; axis->kind != GK_NAME; axis = axis->kids[0])
        if (!gki_is_op(axis, GK_INDEX, 0) || axis->kids[1]->effects || !gki_can_move(t->forall, axis->kids[1]))
            return NULL;
    gk_node *first = gki_present(t->written->kids[0]) ? t->written->kids[0] : gki_int(cx, 0);
    place = gki_substitute(place, GKI_BINDINGS({t->written->name, gki_convert(first, t->written->type)}));
    return GKI_EXPRESSION(cx, "misalignment(&$place, $SECTOR) / $size", {"$place", place},
                          {"$SECTOR", gki_int(cx, SECTOR_BYTES)}, {"$size", gki_int(cx, size)});
}

static bool is_half(gk_node *node, void *data) {
    (void)data;
    return gki_calls(node, GKI_BITCAST) && node->kids[1]->type && node->kids[1]->type->scalar == GK_HALF;
}

gk_node *gki_transpose_schedule(gki_forall *forall) {
    transposing t = {forall};
    bool is_cpu = forall->l->profile->is_cpu;
    /* A half is kept as a float, which has other bits. */
    if (forall->total || forall->ranges->count < 2 || forall->body->size > MAX_BODY_NODES ||
        forall->body->effects & (GKI_REDUCES | GKI_LOOPS) || !gki_find(forall->body, writes_along_a_range, &t) ||
        gki_find(forall->body, is_half, NULL))
        return NULL;
    gki_nodes reads = gki_sure_parts(forall->body, reads_across, &t);
    size_t bytes = 0, side = WIDEST;
    for (size_t i = 0; i < reads.count; i++) bytes += gki_kept_type(reads.items[i])->size;
    while (side >= NARROWEST && side * (side + 1) * bytes > MAX_TILE_BYTES) side /= 2;
    if (!reads.count || side < NARROWEST || is_short(t.read) || is_short(t.written)) return NULL;

    gki_holes holes = {forall->l, TEMPLATES};
    /* A GPU that has lanes also allows larger blocks. */
    int64_t threads = forall->l->profile->has_lanes && side == WIDEST ? 2 * THREADS : THREADS,
            rows = threads / (int64_t)side;
    gki_set_range(&holes, "$x", t.read);
    gki_set_range(&holes, "$y", t.written);
    gki_set_number(&holes, "$SIDE", (int64_t)side);
    gki_set_number(&holes, "$NARROWEST", NARROWEST);
    gki_set_number(&holes, "$THREADS", is_cpu ? 1 : threads);
    gki_set_number(&holes, "$ROWS", rows);
    gki_set_number(&holes, "$UNROLL", forall->body->size <= MAX_UNROLLED_NODES ? (int64_t)side / rows : 1);
    gki_name_holes(&holes, (const char *const[]){"$layer", "$left", "$top", "$t", "$skews", NULL});
    gk_node *skew = is_cpu || rows > MARGIN ? NULL : skew_of(&t, t.place);
    gki_set_hole(&holes, "$skew", skew ? skew : gki_int(forall->l->cx, 0));
    gki_set_number(&holes, "$MARGIN", skew ? MARGIN : 0);
    stage_reads(&holes, forall->body, &reads, is_cpu);
    gki_set_hole(&holes, "$work",
                 gki_fill_in_layers(&holes, forall, is_cpu ? "serial_tile" : "tile", t.read, t.written));
    gki_set_hole(&holes, "$name", gki_kernel_name(forall, "transpose"));
    gki_set_hole(&holes, "$otherwise", gki_schedule_after(forall, gki_transpose_schedule));
    gki_note(forall->l, forall->source, "transposed in tiles");
    return gki_fill_unzeroed(&holes, "plan");
}

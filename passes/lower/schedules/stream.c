/* The GPU's schedule for foralls that stream through their arrays, and for every forall that folds. */
#include "passes/lower/schedules/tiles.h"

#include <string.h>

static const char TEMPLATES[] = "passes/lower/schedules/stream.gk";

enum {
    MAP_THREADS = 256,
    FOLD_THREADS = 512,
    MAX_FOLD_BLOCKS = 1024,
    MAP_BYTES_IN_FLIGHT = 16, /* for each thread. A map has blocks enough to hide the rest of the latency */
    FOLD_BYTES_IN_FLIGHT = 64,
    FOLD_ROWS = 8,
    /* Blocks that live long drift apart, and no longer find each other's rows in the cache. */
    COLUMN_THREADS = 256,
    MAX_COLUMN_BLOCKS = 16384,

    ACCESS_BYTES = 16,
    LINE_BYTES = 128,
    MAX_STREAMS = 12,
    MAX_BODY_NODES = 2000, /* a larger body is not worth unrolling */
    MAX_SHARED_BYTES = 16 << 10
};

/* An array of which each iteration touches its own element. */
typedef struct stream {
    gk_node *array, *part; /* `part` names the thread's elements */
    const gki_type *element;
    bool loaded, stored;
    bool always; /* every iteration touches it, so it is long enough */
} stream;

typedef struct streaming {
    gki_forall *forall;
    GKI_ARRAY(stream) streams;
    gki_map irregular; /* arrays that are also touched in other ways */
    bool conditional, reads_across;
    int width, groups, threads;
    size_t widest; /* element, in bytes, if one that is no stream counts */
    gk_node *anchor;
    gk_node *g, *k, *t, *tile, *flat;
} streaming;

static stream *stream_of(streaming *s, const gk_node *array) {
    for (size_t i = 0; i < s->streams.count; i++)
        if (gki_equal(s->streams.items[i].array, array)) return &s->streams.items[i];
    return NULL;
}

typedef enum touch { READS, REPLACES, UPDATES, ESCAPES } touch;

static void find_streams(streaming *s, gk_node *node, touch how) {
    gk_node *array = how == ESCAPES ? NULL : gki_own_element(s->forall, node);
    if (array) {
        if (!stream_of(s, array)) GKI_PUSH(node->cx, &s->streams, (stream){array, NULL, node->type});
        stream *own = stream_of(s, array);
        own->loaded |= how != REPLACES || (s->conditional && !(own->always && own->stored));
        own->stored |= how != READS;
        own->always |= !s->conditional || node->flags & GKI_INSIDE ||
                       gki_equal(array->type->extent, s->forall->ranges->kids[0]->kids[1]);
        return;
    }
    if (node->kind == GK_NAME && node->decl) gki_map_put(node->cx, &s->irregular, node->decl, node);
    bool before = s->conditional;
    for (size_t i = 0; i < node->count; i++) {
        touch next = READS;
        if (i == 0 && node->kind == GK_ASSIGN) next = node->op ? UPDATES : REPLACES;
        if (i == 0 && (node->kind == GK_FIELD || node->kind == GK_INDEX)) next = how == REPLACES ? UPDATES : how;
        if (node->kids[i]->type && gki_is_reference(node->kids[i]->type) && node->kind != GK_INDEX) next = ESCAPES;
        if (gki_is_op(node, GK_UNARY, GKI_ADDRESS)) next = ESCAPES;
        bool chooses = node->kind == GK_SELECT || node->kind == GK_IF ||
                       (node->kind == GK_BINARY && gki_operators[node->op].class == GKI_LOGICAL);
        s->conditional =
            before || (chooses && i > 0) || (node->kind >= GK_FOR && node->kind <= GK_DO) || node->kind == GK_GENERATOR;
        find_streams(s, node->kids[i], next);
    }
    s->conditional = before;
}

static bool can_stream(const streaming *s, const stream *own) {
    const gk_node *root = gki_root(own->array);
    size_t size = own->element->size;
    bool shares_root = gki_map_get(&s->irregular, root) != NULL, root_stored = own->stored;
    for (const stream *other = s->streams.items; other < GKI_END(&s->streams); other++)
        if (other != own && gki_root(other->array) == root) {
            shares_root = true;
            root_stored |= other->stored;
        }
    return own->always && size <= ACCESS_BYTES && !(size & (size - 1)) && !(shares_root && root_stored);
}

/* The widest element gets whole accesses, and the narrower ones narrower accesses, so that all are coalesced. */
static void choose_streams(streaming *s) {
    gki_forall *forall = s->forall;
    size_t widest = s->widest ? s->widest : 1, kept = 0, loaded_bytes = 0;
    if (!(forall->body->effects & (GKI_REDUCES | GKI_PRINTS)) && forall->body->size <= MAX_BODY_NODES)
        find_streams(s, forall->body, READS);
    stream *chosen = GKI_NEW(forall->l->cx, stream, s->streams.count);
    for (size_t i = 0; i < s->streams.count && kept < MAX_STREAMS; i++) {
        stream own = s->streams.items[i];
        if (!can_stream(s, &s->streams.items[i])) continue;
        own.part = gki_fresh_name(forall->l, gki_format(forall->l->cx, "%s_part", gki_root(own.array)->name));
        if (own.element->size > widest) widest = own.element->size;
        loaded_bytes += own.loaded ? own.element->size : 0;
        chosen[kept++] = own;
    }
    s->streams.items = chosen;
    s->streams.count = kept;
    s->width = kept || s->widest ? ACCESS_BYTES / (int)widest : 1;
    size_t in_flight = forall->total ? FOLD_BYTES_IN_FLIGHT : MAP_BYTES_IN_FLIGHT,
           per_group = loaded_bytes * (size_t)s->width;
    for (s->groups = 1; per_group && s->groups < 8 && s->groups * per_group < in_flight;) s->groups *= 2;
}

static gk_node *use_parts(gk_node *node, void *data) {
    streaming *s = data;
    const gk_node *array = gki_own_element(s->forall, node);
    const stream *own = array ? stream_of(s, array) : NULL;
    if (!own) return gki_map_kids(node, use_parts, s);
    gk_node *element = gki_index(gki_index(own->part, s->g), s->k);
    element->type = node->type;
    return element;
}

static gk_node *per_point(const streaming *s, gk_node *body) {
    const gki_forall *forall = s->forall;
    return gki_with_indices(forall, forall->ranges->count, s->flat, gki_flatten_accesses(forall, body, s->flat));
}

static gk_node *address(const stream *own, gk_node *offset) {
    gk_node *first =
        gki_rank(own->array->type) > 1 ? gki_builtin_call(own->array->cx, GKI_FLAT, 1, &own->array) : own->array;
    return offset ? gki_unary(GKI_ADDRESS, gki_index(first, offset)) : first;
}

static int64_t tile_size(const streaming *s) { return (int64_t)s->threads * s->width * s->groups; }

/* The most by which tiles are moved back to meet a cache line. */
static int64_t greatest_skew(const streaming *s) {
    const gki_type *element = s->anchor          ? gki_leaf(s->anchor->type)
                              : s->streams.count ? s->streams.items->element
                                                 : NULL;
    return element ? LINE_BYTES / (int64_t)element->size - 1 : 0;
}

static gk_node *tile_count(const streaming *s) {
    gk_context *cx = s->forall->l->cx;
    return GKI_EXPRESSION(cx, "($count + $extra) / $TILE", {"$count", s->forall->count},
                          {"$extra", gki_int(cx, tile_size(s) - 1 + greatest_skew(s))},
                          {"$TILE", gki_int(cx, tile_size(s))});
}

static gk_node *misalignment(gk_node *pointer, int64_t bytes) {
    return gki_builtin_call(pointer->cx, GKI_MISALIGNMENT, GKI_KIDS(pointer, gki_int(pointer->cx, bytes)));
}

static gki_tiles open_tiles(streaming *s) {
    gki_forall *forall = s->forall;
    gk_context *cx = forall->l->cx;
    gk_node *start = gki_fresh_name(forall->l, "start"), *at = gki_fresh_name(forall->l, "at"), *skew = gki_int(cx, 0);
    gk_node *size = gki_int(cx, tile_size(s)), *groups = gki_int(cx, s->groups), *width = gki_int(cx, s->width);
    gk_node *is_whole = GKI_EXPRESSION(cx, "$start >= 0 && $start + $TILE <= $count", {"$start", start},
                                       {"$TILE", size}, {"$count", forall->count});
    if (s->anchor)
        skew = gki_binary(GKI_DIV, misalignment(s->anchor, LINE_BYTES),
                          gki_int(cx, (int64_t)gki_leaf(s->anchor->type)->size));
    gki_nodes parts = {0}, loads = {0}, stores = {0};
    for (const stream *own = s->streams.items; own < GKI_END(&s->streams); own++) {
        int64_t bytes = (int64_t)own->element->size;
        gk_node *group = gki_index(own->part, s->g);
        bool leads = !s->anchor && own == s->streams.items;
        if (leads) skew = gki_binary(GKI_DIV, misalignment(address(own, NULL), LINE_BYTES), gki_int(cx, bytes));
        if (!leads || own->element->alignment != own->element->size)
            is_whole = gki_and(is_whole,
                               gki_binary(GKI_EQ, misalignment(address(own, start), bytes * s->width), gki_int(cx, 0)));
        GKI_PUSH(cx, &parts,
                 GKI_STATEMENTS(cx, "$T $part[$GROUPS][$WIDTH];", {"$T", gki_type_node(cx, own->element)},
                                {"$part", own->part}, {"$GROUPS", groups}, {"$WIDTH", width}));
        if (own->loaded) GKI_PUSH(cx, &loads, gki_builtin_call(cx, GKI_LOAD_WIDE, GKI_KIDS(group, address(own, at))));
        if (own->stored) GKI_PUSH(cx, &stores, gki_builtin_call(cx, GKI_STORE_WIDE, GKI_KIDS(address(own, at), group)));
    }
    gki_binding holes[] = {{"$start", start},
                           {"$tile", s->tile},
                           {"$TILE", size},
                           {"$skew", skew},
                           {"$is_whole", is_whole},
                           {"$count", forall->count},
                           {"$parts", gki_list(cx, &parts)},
                           {"$g", s->g},
                           {"$k", s->k},
                           {"$t", s->t},
                           {"$at", at},
                           {"$i", s->flat},
                           {"$GROUPS", groups},
                           {"$WIDTH", width},
                           {"$THREADS", gki_int(cx, s->threads)},
                           {"$loads", gki_list(cx, &loads)},
                           {"$stores", gki_list(cx, &stores)},
                           {"$wide_body", per_point(s, use_parts(forall->body, s))},
                           {"$body", per_point(s, forall->body)}};
    gki_tiles tiles = {s->t, s->tile, tile_count(s), .hole_count = GKI_COUNT(holes)};
    tiles.holes = memcpy(gki_allocate(cx, sizeof holes), holes, sizeof holes);
    tiles.work = gki_fragment(cx, TEMPLATES, s->streams.count ? "tile" : "narrow_tile", GKI_COUNT(holes), holes);
    return tiles;
}

/* A fold that reads its neighbours in several dimensions. A thread goes a few rows down, and finds them in its cache.
 */
static gki_tiles open_columns(streaming *s) {
    gki_forall *forall = s->forall;
    gk_context *cx = forall->l->cx;
    gk_node *last = gki_last(forall->ranges), *width = gki_range_count(last), *row = gki_fresh_name(forall->l, "row");
    gk_node *rows = gki_point_count(gki_rebuild(forall->ranges, forall->ranges->count - 1, forall->ranges->kids));
    gk_node *body = gki_with_indices(forall, forall->ranges->count - 1, row, gki_make(cx, GK_BLOCK, 1, &forall->body));
    gk_node *left = gki_present(last->kids[0]) ? last->kids[0] : gki_int(cx, 0);
    gk_node *lead = GKI_EXPRESSION(cx, "$width < 256 ? 0 : $left & 31", {"$width", width}, {"$left", left});
    gk_node *span = GKI_EXPRESSION(cx, "$width < 256 ? $width : ($lead + $width + 31) / 32 * 32", {"$width", width},
                                   {"$lead", lead});
    gki_binding holes[] = {{"$rows", rows},
                           {"$span", span},
                           {"$ROWS", gki_int(cx, FOLD_ROWS)},
                           {"$THREADS", gki_int(cx, s->threads)},
                           {"$width", width},
                           {"$lead", lead},
                           {"$tile", s->tile},
                           {"$t", s->t},
                           {"$row", row},
                           {"$i", gki_name(cx, last->name)},
                           {"$body", body},
                           {"$left", left}};
    return (gki_tiles){s->t, s->tile,
                       GKI_EXPRESSION(cx, "(($rows + $ROWS - 1) / $ROWS * long($span) + $THREADS - 1) / $THREADS",
                                      holes[0], holes[1], holes[2], holes[3]),
                       .work = gki_fragment(cx, TEMPLATES, "column_tile", GKI_COUNT(holes), holes)};
}

static gk_node *fold(streaming *s) {
    gki_forall *forall = s->forall;
    gk_context *cx = forall->l->cx;
    const gki_monoid *monoid = &forall->monoid;
    bool in_columns = s->reads_across && monoid->any_order;
    if (in_columns && s->threads > COLUMN_THREADS) s->threads = COLUMN_THREADS;
    gk_node *threads = gki_int(cx, s->threads), *groups = gki_fresh_name(forall->l, "groups"),
            *partial = gki_fresh_name(forall->l, "partial");
    gk_node *gather = gki_monoid_fragment(monoid, TEMPLATES, "gather",
                                          GKI_BINDINGS({"$THREADS", threads}, {"$t", s->t}, {"$total", forall->total},
                                                       {"$totals", gki_fresh_name(forall->l, "totals")}));
    gki_tiles tiles = in_columns ? open_columns(s) : open_tiles(s);
    gki_binding bindings[] = {{"$name", gki_kernel_name(forall, "reduce")},
                              {"$groups", groups},
                              {"$partial", partial},
                              {"$THREADS", threads},
                              {"$t", s->t},
                              {"$total", forall->total},
                              {"$gather", gather},
                              {"$store", forall->store},
                              {"$count", forall->count},
                              {"$tile", s->tile},
                              {"$tiles", tiles.count},
                              {"$i", s->flat},
                              {"$MAX_BLOCKS", gki_int(cx, in_columns ? MAX_COLUMN_BLOCKS : MAX_FOLD_BLOCKS)},
                              {"$work", monoid->any_order ? tiles.work : per_point(s, forall->body)}};
    gk_node *first = gki_monoid_fragment(monoid, TEMPLATES, monoid->any_order ? "fold_in_any_order" : "fold_in_order",
                                         GKI_COUNT(bindings), bindings);
    bindings[0].value = gki_kernel_name(forall, "finish");
    return gki_make(
        cx, GK_LIST,
        GKI_KIDS(first, gki_monoid_fragment(monoid, TEMPLATES, "finish", GKI_COUNT(bindings) - 1, bindings)));
}

static bool loops(gk_node *node, void *data) {
    (void)data;
    bool runs_once = node->kind == GK_DO && gki_known(node->kids[1]) && !node->kids[1]->value.integer;
    return (node->kind >= GK_FOR && node->kind <= GK_DO && !runs_once) ||
           (node->kind == GK_CALL_OF && node->decl && node->decl->effects & (GKI_LOOPS | GKI_REDUCES));
}

static bool is_local(gk_node *node, void *data) {
    const gki_forall *forall = data;
    return node->kind == GK_NAME && node->decl && node->decl->kind == GK_VARIABLE &&
           !(node->decl->flags & GKI_GLOBAL) && node->decl->slot >= forall->source->slot;
}

static bool indexes_across(gk_node *node, void *data) {
    const gki_forall *forall = data;
    if (node->kind != GK_INDEX || gki_own_element(forall, node)) return false;
    return gki_rank(node->kids[0]->type) == 1 && node->kids[0]->kind == GK_INDEX &&
           (gki_refers_to(node, gki_last(forall->ranges)) ||
            (gki_find(node->kids[1], is_local, data) && gki_find(node->kids[0], is_local, data)));
}

static void open_streams(streaming *s) {
    gki_forall *forall = s->forall;
    /* Where iterations loop, or read their neighbours in two dimensions, one thread for each point is better. */
    if (gki_find(forall->body, loops, NULL)) return;
    s->reads_across = forall->ranges->count > 1 && gki_find(forall->body, indexes_across, forall);
    if (!s->reads_across) choose_streams(s);
}

static void name_indices(streaming *s) {
    gki_lowering *l = s->forall->l;
    s->g = gki_fresh_name(l, "g");
    s->k = gki_fresh_name(l, "k");
    s->t = gki_fresh_name(l, "t");
    s->tile = gki_fresh_name(l, "tile");
    s->flat = gki_flat_index(s->forall);
}

gki_tiles gki_stream_tiles(gki_forall *forall, int threads, size_t widest, int groups, gk_node *anchor) {
    streaming s = {forall, .width = 1, .groups = 1, .threads = threads, .widest = widest, .anchor = anchor};
    open_streams(&s);
    s.groups = s.streams.count || widest ? groups : 1;
    name_indices(&s);
    return open_tiles(&s);
}

gk_node *gki_stream_schedule(gki_forall *forall) {
    gki_lowering *l = forall->l;
    streaming s = {forall, .width = 1, .groups = 1,
                   .threads = forall->total && l->profile->has_lanes ? FOLD_THREADS : MAP_THREADS};
    if (l->profile->is_cpu) return NULL;
    open_streams(&s);
    if (!forall->total && !s.streams.count) return NULL;
    while (forall->total && s.threads > 1 && (size_t)s.threads * forall->monoid.type->size > MAX_SHARED_BYTES)
        s.threads /= 2;
    gki_note(l, forall->source, "%s%s", forall->total ? "reduced in blocks" : "streamed",
             s.streams.count ? ", in wide accesses" : "");
    name_indices(&s);
    if (forall->total) return fold(&s);
    return gki_fragment(l->cx, TEMPLATES, "map",
                        GKI_BINDINGS({"$name", gki_kernel_name(forall, "map")}, {"$tile", s.tile},
                                     {"$tiles", tile_count(&s)}, {"$t", s.t}, {"$THREADS", gki_int(l->cx, s.threads)},
                                     {"$work", open_tiles(&s).work}));
}

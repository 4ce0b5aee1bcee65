/* The schedule for foralls whose updates collide. By now each such update is an atomic, as a statement. */
#include "passes/lower/footprint.h"
#include "passes/lower/schedules/holes.h"
#include "passes/lower/schedules/tiles.h"

static const char TEMPLATES[] = "passes/lower/schedules/histogram.gk";

enum {
    MAX_TARGETS = 4,
    SHARED_BYTES = 32 << 10, /* with lanes; else half, since OpenCL promises no more than this in all */
    CACHED_BINS = 1024,
    THREADS = 256,
    GROUPS = 4,
    SHARE_BITS = 18 /* a block takes up to 2^this iterations */
};

/* An array that gets private copies. */
typedef struct target {
    gk_node *array;
    gki_monoid monoid;
    gki_holes holes;
    int64_t bins; /* or -1 if that is no constant */
    int64_t slots;
} target;

typedef struct histogram {
    gki_forall *forall;
    gki_holes holes;
    target targets[MAX_TARGETS];
    size_t count;
    gki_nodes on_host, clear, flush, merge;
} histogram;

/* The element that a call updates, if it is a number that atomics take as it is; or NULL. */
static gk_node *updated_element(const gk_node *call) {
    if (gki_rule_of(call) != GKI_RULE_ATOMIC || !gki_is_op(call->kids[0], GK_UNARY, GKI_ADDRESS)) return NULL;
    gk_node *place = call->kids[0]->kids[0], *array = place;
    for (; array->kind == GK_INDEX; array = array->kids[0])
        if (!gki_is_array(array->kids[0]->type)) return NULL;
    return array->kind == GK_NAME && place != array && place->type->size >= 4 && place->type->scalar != GKI_ISIZE
               ? place
               : NULL;
}

static target *target_of(histogram *h, const gk_node *place) {
    for (size_t i = 0; place && i < h->count; i++)
        if (h->targets[i].array->decl == gki_root(place)) return &h->targets[i];
    return NULL;
}

static int64_t constant_size(const gki_type *type) {
    int64_t size = 1;
    for (; gki_is_array(type); type = type->element)
        if (!gki_known(type->extent) || __builtin_mul_overflow(size, type->extent->value.integer, &size)) return -1;
    return size;
}

static bool find_targets(gk_node *node, void *data) {
    histogram *h = data;
    const gk_node *place = updated_element(node);
    if (!place || target_of(h, place) || h->count == MAX_TARGETS) return false;
    gki_operator op = node->op == GKI_ATOMIC_ADD   ? GKI_ADD
                      : node->op == GKI_ATOMIC_AND ? GKI_BIT_AND
                      : node->op == GKI_ATOMIC_OR  ? GKI_BIT_OR
                                                   : GKI_BIT_XOR;
    gki_value neutral = gki_convert_value(gki_integer_value(-(op == GKI_BIT_AND)), gki_scalar(GK_INT), place->type);
    target *own = &h->targets[h->count++];
    *own = (target){gki_reference(gki_root(place)), {place->type, gki_number(node->cx, place->type, neutral), op}};
    own->bins = constant_size(own->array->type);
    own->holes = (gki_holes){h->forall->l, TEMPLATES, &own->monoid};
    gki_set_hole(&own->holes, "$atomic", gki_name(node->cx, node->name));
    gki_set_hole(&own->holes, "$bins", own->array);
    gki_set_hole(&own->holes, "$size",
                 own->bins < 0 ? gki_convert(gki_element_count(own->array->type), gki_scalar(GKI_ISIZE))
                               : gki_int(node->cx, own->bins));
    gki_name_holes(&own->holes, (const char *[]){"$slots", "$owners", "$copies", "$stride", "$bin", "$amount", NULL});
    return false;
}

/* One template where the bins fit in shared memory, and another where they do not. */
static gk_node *either(const target *own, const char *fitting, const char *cached) {
    if (own->bins >= 0) return gki_fill(&own->holes, own->bins <= own->slots ? fitting : cached);
    return GKI_STATEMENTS(own->array->cx, "if ($size <= $SLOTS) { $fitting; } else { $cached; }",
                          {"$size", gki_hole(&own->holes, "$size")}, {"$SLOTS", gki_hole(&own->holes, "$SLOTS")},
                          {"$fitting", gki_fill(&own->holes, fitting)}, {"$cached", gki_fill(&own->holes, cached)});
}

/* The flat index of an element. Its subscripts go into variables, and their guards into `inside`. */
static gk_node *flat_index(gki_lowering *l, const gk_node *place, gki_nodes *statements, gk_node **inside) {
    const gk_node *array = place->kids[0];
    gk_node *outer = array->kind == GK_INDEX ? flat_index(l, array, statements, inside) : NULL;
    gk_node *index = gki_fresh_name(l, "at"), *extent = array->type->extent;
    gk_type given = place->kids[1]->type ? gki_promoted(place->kids[1]->type)->scalar : GK_LONG;
    const gki_type *type = gki_scalar(given == GK_INT || given == GKI_ISIZE ? GKI_ISIZE : GK_LONG);
    extent = gki_known(extent) ? gki_int(l->cx, extent->value.integer) : gki_convert(extent, gki_scalar(GKI_ISIZE));
    GKI_PUSH(l->cx, statements, gki_variable(l->cx, type, index->name, place->kids[1]));
    if (place->op == GKI_GUARDED) {
        gk_node *guard = gki_builtin_call(l->cx, GKI_GUARD,
                                          GKI_KIDS(index, extent, gki_string_literal(l->cx, gki_base_name(place))));
        guard->span = place->span;
        *inside = gki_and(*inside, guard);
    }
    return outer ? gki_binary(GKI_ADD, gki_binary(GKI_MUL, outer, extent), index) : index;
}

static gk_node *update_privately(gk_node *node, void *data) {
    histogram *h = data;
    gki_lowering *l = h->forall->l;
    gk_node *place = updated_element(node), *inside = NULL;
    const target *own = target_of(h, place);
    if (!own) return gki_map_kids(node, update_privately, h);
    gki_nodes statements = {0};
    gk_node *bin = flat_index(l, place, &statements, &inside);
    gk_node *update =
        l->profile->is_cpu ? gki_fill(&own->holes, "update_chunk") : either(own, "update_copy", "update_cache");
    GKI_PUSH(l->cx, &statements,
             gki_variable(l->cx, place->type, gki_hole(&own->holes, "$amount")->name, node->kids[1]));
    update = gki_make(
        l->cx, GK_LIST,
        GKI_KIDS(gki_variable(l->cx, gki_scalar(GKI_ISIZE), gki_hole(&own->holes, "$bin")->name, bin), update));
    GKI_PUSH(l->cx, &statements, inside ? gki_if(inside, update) : update);
    return gki_block(l->cx, &statements);
}

static void share_holes(histogram *h, target *own, const char *const names[]) {
    for (; *names; names++) gki_set_hole(&own->holes, *names, gki_hole(&h->holes, *names));
}

static void prepare_on_gpu(histogram *h, target *own) {
    gki_lowering *l = h->forall->l;
    gki_holes *holes = &own->holes;
    const gki_type *owner = gki_scalar(l->wide ? GK_LONG : GK_INT);
    int64_t size = (int64_t)own->monoid.type->size, cached = h->count > 1 ? CACHED_BINS / 4 : CACHED_BINS;
    int64_t bytes = SHARED_BYTES / (l->profile->has_lanes ? 1 : 2) / (h->count > 2 ? 4 : (int64_t)h->count);
    bool caches = own->bins < 0 || own->bins > bytes / size;
    own->slots = (bytes - (caches ? cached * (int64_t)owner->size : 0)) / size;
    int64_t copies = 1;
    while (!caches && copies < 32 && own->bins * copies * 2 <= own->slots) copies *= 2;
    share_holes(h, own, (const char *[]){"$t", "$THREADS", NULL});
    gki_set_number(holes, "$SLOTS", own->slots);
    gki_set_number(holes, "$CACHED", cached);
    gki_set_hole(holes, "$Owner", gki_type_node(l->cx, owner));
    if (own->bins < 0)
        GKI_PUSH(l->cx, &h->on_host, gki_fill(holes, "count_copies"));
    else
        gki_set_number(holes, "$copies", copies);
    int64_t slots = own->bins < 0 ? own->slots : caches ? cached : own->bins ? own->bins * copies : 1;
    GKI_PUSH(l->cx, &h->clear,
             GKI_STATEMENTS(l->cx, "shared $T $slots[$N];", {"$T", gki_type_node(l->cx, own->monoid.type)},
                            {"$slots", gki_hole(holes, "$slots")}, {"$N", gki_int(l->cx, slots)}));
    if (caches)
        GKI_PUSH(l->cx, &h->clear,
                 GKI_STATEMENTS(l->cx, "shared $T $owners[$N];", {"$T", gki_hole(holes, "$Owner")},
                                {"$owners", gki_hole(holes, "$owners")}, {"$N", gki_hole(holes, "$CACHED")}));
    GKI_PUSH(l->cx, &h->clear, either(own, "clear_copies", "clear_cache"));
    GKI_PUSH(l->cx, &h->flush, either(own, "flush_copies", "flush_cache"));
}

static void prepare_on_cpu(histogram *h, target *own) {
    gk_context *cx = own->array->cx;
    share_holes(h, own, (const char *[]){"$b", "$groups", "$way", NULL});
    gki_set_hole(&own->holes, "$finish", gki_kernel_name(h->forall, "merge"));
    GKI_PUSH(cx, &h->on_host, gki_fill(&own->holes, "declare_chunks"));
    GKI_PUSH(cx, &h->clear, gki_fill(&own->holes, "clear_chunk"));
    GKI_PUSH(cx, &h->merge, gki_fill(&own->holes, "merge_chunks"));
}

/* Each thread leaves its part of the forall's folds in an array. */
static void keep_totals(histogram *h) {
    const gki_forall *forall = h->forall;
    gk_context *cx = forall->l->cx;
    gk_node *totals = gki_fresh_name(forall->l, "totals"), *threads = gki_hole(&h->holes, "$THREADS");
    gk_node *count = gki_binary(GKI_MUL, gki_hole(&h->holes, "$groups"), threads);
    GKI_PUSH(cx, &h->on_host, gki_declare_totals(&forall->monoid, totals, count));
    GKI_PUSH(cx, &h->clear, gki_variable(cx, forall->monoid.type, forall->total->name, forall->monoid.identity));
    GKI_PUSH(cx, &h->flush,
             GKI_STATEMENTS(cx, "$totals[$b * $THREADS + $t] = $total;", {"$totals", totals}, {"$THREADS", threads},
                            {"$b", gki_hole(&h->holes, "$b")}, {"$t", gki_hole(&h->holes, "$t")},
                            {"$total", forall->total}));
    GKI_PUSH(cx, &h->merge, gki_fold_array(forall, totals, count));
}

static gk_node *fill(histogram *h, const char *name) {
    gk_context *cx = h->forall->l->cx;
    if (h->forall->total) keep_totals(h);
    gki_set_hole(&h->holes, "$on_host", gki_list(cx, &h->on_host));
    gki_set_hole(&h->holes, "$clear", gki_list(cx, &h->clear));
    gki_set_hole(&h->holes, "$flush", gki_list(cx, &h->flush));
    gki_set_hole(&h->holes, "$merge", gki_list(cx, &h->merge));
    return gki_fill(&h->holes, name);
}

static gk_node *on_gpu(histogram *h) {
    gki_set_number(&h->holes, "$THREADS", THREADS);
    gki_set_number(&h->holes, "$SHARE_BITS", SHARE_BITS);
    /* The tiles name the thread and must see the checked body, so the updates change after they are cut. */
    gki_tiles tiles = gki_stream_tiles(h->forall, THREADS, 0, GROUPS, NULL);
    gki_set_hole(&h->holes, "$t", tiles.t);
    gki_set_hole(&h->holes, "$tile", tiles.tile);
    gki_set_hole(&h->holes, "$tiles", tiles.count);
    for (size_t i = 0; i < h->count; i++) prepare_on_gpu(h, &h->targets[i]);
    gki_set_hole(&h->holes, "$work", update_privately(tiles.work, h));
    gk_node *plan = fill(h, "on_gpu");
    return gki_make(plan->cx, GK_LIST, GKI_KIDS(plan, gki_hole(&h->holes, "$merge")));
}

static gk_node *on_cpu(histogram *h) {
    gki_forall *forall = h->forall;
    gk_node *flat = gki_set_hole(&h->holes, "$i", gki_flat_index(forall)), *all_bins = NULL;
    gki_name_holes(&h->holes, (const char *[]){"$t", "$way", NULL});
    gki_set_number(&h->holes, "$THREADS", 1);
    gki_set_number(&h->holes, "$WAYS", forall->body->effects & (GKI_LOOPS | GKI_REDUCES) ? 1 : 4);
    gki_set_number(&h->holes, "$LEAST_CHUNK", forall->body->effects & (GKI_LOOPS | GKI_REDUCES) ? 64 : 16384);
    for (target *own = h->targets; own < h->targets + h->count; own++) {
        gk_node *size = gki_convert(gki_hole(&own->holes, "$size"), gki_scalar(GK_LONG));
        all_bins = all_bins ? gki_binary(GKI_ADD, all_bins, size) : size;
        prepare_on_cpu(h, own);
    }
    gk_node *body = update_privately(gki_flatten_accesses(forall, forall->body, flat), h);
    gki_set_hole(&h->holes, "$all_bins", all_bins);
    gki_set_hole(&h->holes, "$work", gki_with_indices(forall, forall->ranges->count, flat, body));
    gki_set_hole(&h->holes, "$with_atomics", gki_cpu_schedule(forall));
    return fill(h, "on_cpu");
}

gk_node *gki_histogram_schedule(gki_forall *forall) {
    histogram h = {forall, {forall->l, TEMPLATES}};
    if (!(forall->body->effects & GKI_ATOMIC) || (forall->total && !forall->monoid.any_order)) return NULL;
    gki_find(forall->body, find_targets, &h);
    if (!h.count) return NULL;
    gki_note(forall->l, forall->source, "updates that collide go to private copies");
    gki_name_holes(&h.holes, (const char *[]){"$b", "$groups", NULL});
    gki_set_hole(&h.holes, "$name", gki_kernel_name(forall, "bin"));
    gki_set_hole(&h.holes, "$count", forall->count);
    return forall->l->profile->is_cpu ? on_cpu(&h) : on_gpu(&h);
}

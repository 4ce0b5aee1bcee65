/* The tuned scans: one pass where blocks may wait for each other, and two elsewhere. */
#include "passes/lower/schedules/holes.h"
#include "passes/lower/schedules/tiles.h"

static const char TEMPLATES[] = "passes/lower/schedules/scan.gk";

enum {
    THREADS = 256,
    GROUPS = 11,       /* of wide accesses for each thread and half a tile: all that shared memory holds */
    STAGED_GROUPS = 8, /* the same, where a reader takes the tile from there */
    FEW_GROUPS = 3,    /* the same, for large values or terms */
    ACCESS_BYTES = 16,
    MAX_WORDS = 8,           /* in a value that blocks pass to each other */
    MAX_UNROLLED_NODES = 60, /* a larger term gets fewer copies */
    SHARED_BYTES_EACH = 64   /* for each thread, in two passes */
};

/* The statements that move a value between lanes, and to and from 32-bit words. */
typedef struct packing {
    gk_node *lane, *bits;
    gki_nodes moves, pack, unpack;
    int words;
} packing;

static void add_scalar(packing *p, gk_node *place, const gki_type *type) {
    gk_context *cx = place->cx;
    bool is_long = type->size == 8 || type->scalar == GKI_ISIZE;
    gk_node *word = gki_name(cx, is_long ? "ulong" : "uint"), *own = gki_name(cx, type->name);
    gk_node *low = gki_index(p->bits, gki_int(cx, p->words)), *high = gki_index(p->bits, gki_int(cx, p->words + 1));
    gk_node *joined = is_long ? GKI_EXPRESSION(cx, "ulong($high) << 32 | $low", {"$high", high}, {"$low", low}) : low;
    bool by_bits = gki_is_floating(type);
    gk_node *bits = by_bits ? gki_call(cx, "bitcast", GKI_KIDS(word, place)) : gki_call(cx, word->name, 1, &place);
    gk_node *value = by_bits ? gki_call(cx, "bitcast", GKI_KIDS(own, joined)) : gki_call(cx, own->name, 1, &joined);
    GKI_PUSH(cx, &p->moves, GKI_STATEMENTS(cx, "$x = lane_read($x, $lane);", {"$x", place}, {"$lane", p->lane}));
    GKI_PUSH(cx, &p->pack, gki_assign(GKI_NO_OPERATOR, low, bits));
    if (is_long) GKI_PUSH(cx, &p->pack, gki_assign(GKI_NO_OPERATOR, high, gki_binary(GKI_SHR, bits, gki_int(cx, 32))));
    GKI_PUSH(cx, &p->unpack, gki_assign(GKI_NO_OPERATOR, place, value));
    p->words += 1 + is_long;
}

/* False if the value is too large for that, or holds an array. */
static bool add_parts(packing *p, gk_node *place, const gki_type *type) {
    if (gki_is_array(type) || type->scalar == GK_HALF) return false;
    if (gki_is_scalar(type)) add_scalar(p, place, type);
    for (size_t i = 0; !gki_is_scalar(type) && gki_part_type(type, i); i++) {
        const char *field = type->decl ? gki_field_at(type, i)->name : gki_format(place->cx, "%c", "xyzw"[i]);
        if (!add_parts(p, gki_field(place, field), gki_part_type(type, i))) return false;
    }
    return p->words <= MAX_WORDS;
}

/* Adds a function of the templates to the module, and gives its name to the hole that is called like it. */
static void add_function(gki_holes *h, const char *hole) {
    gk_context *cx = h->l->cx;
    gk_node *head = gki_with_kid(gki_template(cx, TEMPLATES, hole + 1), GKI_BODY, gki_make(cx, GK_BLOCK, 0, NULL));
    gki_set_hole(h, "$T", gki_type_node(cx, h->monoid->type));
    head = gki_substitute(head, h->bindings.count, h->bindings.items);
    gk_node *function = gki_with_kid(head, GKI_BODY, gki_make(cx, GK_BLOCK, GKI_KIDS(gki_fill(h, hole + 1))));
    gki_set_hole(h, hole,
                 gki_add_helper(h->l, gki_format(cx, "%s_%s", hole + 1, gki_hole(h, "$notes")->name), function));
}

static bool add_messages(gki_holes *h) {
    gk_context *cx = h->l->cx;
    gki_name_holes(h, (const char *[]){"$value", "$lane", "$bits", "$notes", "$note", "$state", "$least", "$result",
                                       "$prefix", NULL});
    packing p = {gki_hole(h, "$lane"), gki_hole(h, "$bits")};
    if (!add_parts(&p, gki_hole(h, "$value"), h->monoid->type)) return false;
    gki_set_hole(h, "$moves", gki_list(cx, &p.moves));
    gki_set_hole(h, "$pack", gki_list(cx, &p.pack));
    gki_set_hole(h, "$unpack", gki_list(cx, &p.unpack));
    gki_set_number(h, "$WORDS", p.words);
    static const char *const FUNCTIONS[] = {"$from_lane", "$scan_lanes", "$post", "$await"};
    for (size_t i = 0; i < GKI_COUNT(FUNCTIONS); i++) add_function(h, FUNCTIONS[i]);
    return true;
}

static gk_node *look_back(gki_holes *h, gki_forall *terms, const gki_type *element, bool has_reader) {
    if (!add_messages(h)) return NULL;
    size_t bytes = element->size, widest = 4, own = h->monoid->type->size;
    bool stores_wide = bytes <= ACCESS_BYTES && !(bytes & (bytes - 1)) && element->scalar != GKI_ISIZE;
    while (widest < ACCESS_BYTES && (widest < bytes || widest < own)) widest *= 2;
    bool is_large = own > ACCESS_BYTES || terms->body->size > MAX_UNROLLED_NODES;
    /* Narrow stores cost more than narrow loads. */
    gk_node *anchor = stores_wide && !has_reader ? gki_hole(h, "$target") : NULL;
    int halves = is_large || has_reader ? 1 : 2, groups = is_large ? FEW_GROUPS : has_reader ? STAGED_GROUPS : GROUPS;
    gki_tiles tiles = gki_stream_tiles(terms, halves * THREADS, widest, groups, anchor);
    for (size_t i = 0; i < tiles.hole_count; i++) gki_set_hole(h, tiles.holes[i].name, tiles.holes[i].value);
    gki_set_number(h, "$THREADS", THREADS);
    gki_set_number(h, "$HALVES", halves);
    gki_fill_hole(h, "$scan_half");
    gki_set_hole(h, "$tiles", tiles.count);
    gki_set_hole(h, "$clear", gki_kernel_name(terms, "clear"));
    gki_set_hole(h, "$Element", gki_type_node(h->l->cx, element));
    gki_set_number(h, "$BYTES", (int64_t)bytes);
    gki_fill_hole(h, "$load");
    gki_fill_hole(h, "$store_narrow");
    gki_set_hole(h, "$store", gki_fill(h, has_reader ? "hand_over" : stores_wide ? "store" : "store_narrow"));
    gki_note(h->l, terms->source, "scanned in one pass");
    return gki_fill(h, "look_back");
}

static gk_node *in_two_passes(gki_holes *h, const gki_forall *terms) {
    int64_t items = SHARED_BYTES_EACH / (int64_t)h->monoid->type->size;
    gki_name_holes(h, (const char *[]){"$t", "$tile", "$sums", NULL});
    gki_set_number(h, "$ITEMS", items > 15 ? 15 : (items - 1) | 1);
    gki_fill_hole(h, "$scan_threads");
    gki_fill_hole(h, "$scan_tile");
    gki_note(h->l, terms->source, "scanned in two passes");
    return gki_fill(h, "in_two_passes");
}

static gk_node *in_chunks(gki_holes *h, const gki_forall *terms) {
    const gki_monoid *monoid = h->monoid;
    bool in_lanes = monoid->any_order && gki_is_scalar(monoid->type) && gki_is_floating(monoid->type);
    gki_set_hole(h, "$add_1024", gki_fill(h, in_lanes ? "add_in_lanes" : "add_in_order"));
    gki_note(h->l, terms->source, "scanned in two passes, a chunk for each core");
    return gki_fill(h, "in_chunks");
}

/* The terms as a forall whose body is an expression, and whose index starts at 0. */
static gki_forall open_terms(gki_lowering *l, const gk_node *program, gk_node *assign, const gki_type *type) {
    gk_node *generator = gki_last(assign->kids[1]), *ranges = generator->kids[0], *range = ranges->kids[0];
    gk_node *term = gki_convert(generator->kids[1], type), *count = gki_range_count(range), *source = gki_clone(assign);
    source->slot = range->slot;
    if (gki_present(range->kids[0])) {
        gk_node *index = gki_binary(GKI_ADD, range->kids[0], gki_name(l->cx, range->name));
        term = gki_substitute(term, GKI_BINDINGS({range->name, index}));
        ranges = gki_make(l->cx, GK_LIST, GKI_KIDS(gki_range(range->name, NULL, count)));
    }
    return (gki_forall){l, program, source, ranges, term, count};
}

bool gki_can_tune_scan(const gki_lowering *l, const gk_node *assign) {
    const gki_type *type = gki_leaf(assign->kids[1]->type);
    return !l->cx->options[GK_PLAIN] && type->scalar != GKI_ISIZE &&
           (l->profile->is_cpu || type->size <= SHARED_BYTES_EACH);
}

/* Sums that are stored in 32 bits or fewer need no more than that, as narrowing wraps. */
static gki_monoid narrowest_monoid(const gk_node *assign) {
    gki_monoid monoid = gki_monoid_of(assign->kids[1]);
    const gki_type *element = gki_leaf(assign->kids[0]->type);
    if (monoid.op == GKI_ADD && gki_is_scalar(monoid.type) && gki_is_integer(monoid.type) && gki_is_scalar(element) &&
        gki_is_integer(element) && element->size <= 4 && element->scalar != GK_BOOL && element->scalar != GKI_ISIZE) {
        monoid.type = gki_scalar(GK_UINT);
        monoid.identity = gki_number(assign->cx, monoid.type, gki_integer_value(0));
    }
    return monoid;
}

gk_node *gki_scan_schedule(gki_lowering *l, const gk_node *program, gk_node *assign, const gki_scan_reader *reader) {
    gki_monoid monoid = narrowest_monoid(assign);
    gki_forall terms = open_terms(l, program, assign, monoid.type);
    gki_holes h = {l, TEMPLATES, &monoid};
    gki_name_holes(&h, (const char *[]){"$values", "$own", "$first", NULL});
    gki_set_hole(&h, "$name", gki_kernel_name(&terms, "scan"));
    gki_set_hole(&h, "$totals", gki_kernel_name(&terms, "totals"));
    gki_set_hole(&h, "$offsets", gki_kernel_name(&terms, "offsets"));
    gki_set_hole(&h, "$i", gki_flat_index(&terms));
    gki_set_hole(&h, "$count", terms.count);
    gki_set_hole(&h, "$term", terms.body);
    gki_set_hole(&h, "$target", assign->kids[0]);
    gki_set_hole(&h, "$place", reader ? reader->index : gki_fresh_name(l, "place"));
    gki_set_hole(&h, "$outcome", reader ? reader->value : gki_fresh_name(l, "outcome"));
    gki_set_hole(&h, "$deliver", reader ? reader->work : gki_fill(&h, "deliver"));
    if (l->profile->is_cpu) return in_chunks(&h, &terms);
    bool may_wait = l->profile->forward_progress && l->profile->has_lanes;
    gk_node *plan = may_wait ? look_back(&h, &terms, gki_leaf(assign->kids[0]->type), reader) : NULL;
    return plan ? plan : in_two_passes(&h, &terms);
}

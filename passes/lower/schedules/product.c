/* The schedule for matrix products: a reduction over p, for each i and j, whose term has parts that do not depend on j
 * and parts that do not depend on i. Those operands are worked out once for a tile, and used along its whole side. */
#include "passes/lower/schedules/tiling.h"

static const char TEMPLATES[] = "passes/lower/schedules/product.gk";

enum {
    SHORTEST = 12, /* with a shorter side, most of a tile would be wasted */
    GROUP = 4,     /* neighbours that a thread takes from a panel with one access */
    MAX_PANEL_BYTES = 28 << 10,
    MAX_OWN_BYTES = 64 << 10, /* the limit for a thread's array */
    SERIAL_SIDE = 128,
    PATCH_ROW_BYTES = 128,
    MAX_TOTAL_BYTES = 32,
    MAX_TERM_NODES = 200,
    LIGHT_TERM_NODES = 16,
    MAX_UNROLLED_NODES = 60
};

/* The rows or the columns of the result. */
typedef struct side {
    gk_node *range, *other, *inner; /* its own range, the other side's, and the reduction's */
    gki_nodes operands;
    int threads, each; /* a tile has threads * each of them */
    gk_node *counter;  /* counts up to `each` */
} side;

typedef struct product {
    gki_forall *forall;
    gki_holes holes;
    side sides[2];
    gk_node *term;
    int depth;
    gki_nodes panels, fetches, stashes, reads;
} product;

static bool is_operand(gk_node *node, void *data) {
    const side *s = data;
    return node->effects & GKI_INDEXES && gki_mentions(node, s->range->name) && gki_mentions(node, s->inner->name) &&
           !gki_mentions(node, s->other->name);
}

static bool find_operands(product *p, gk_node *rows, gk_node *columns, gk_node *inner) {
    p->sides[0] = (side){rows, columns, inner};
    p->sides[1] = (side){columns, rows, inner};
    for (side *s = p->sides; s < p->sides + 2; s++) {
        int64_t count = gki_constant_length(s->range);
        s->operands = gki_sure_parts(p->term, is_operand, s);
        if (!s->operands.count || (count >= 0 && count < SHORTEST)) return false;
    }
    return true;
}

static size_t panel_bytes(const product *p) {
    size_t bytes = 0;
    for (const side *s = p->sides; s < p->sides + 2; s++)
        for (size_t i = 0; i < s->operands.count; i++)
            bytes += gki_kept_type(s->operands.items[i])->size * (size_t)(s->threads * s->each + GROUP);
    return 2 * bytes * (size_t)p->depth;
}

static bool has_heavy_term(const product *p) {
    gk_node *rest = p->term;
    for (const side *s = p->sides; s < p->sides + 2; s++)
        for (size_t i = 0; i < s->operands.count; i++)
            rest = gki_replace_part(rest, s->operands.items[i], gki_int(rest->cx, 0));
    return rest->size > LIGHT_TERM_NODES || rest->effects;
}

/* A thread keeps as many totals as fit in its registers: the more, the fewer operands it reads for each term. */
static bool choose_shape(product *p) {
    static const struct {
        size_t total_bytes;
        int threads[2], each[2], depth;
    } SHAPES[] = {{4, {16, 8}, {8, 16}, 8}, {8, {16, 8}, {4, 8}, 8}, {MAX_TOTAL_BYTES, {8, 8}, {4, 4}, 4}};
    for (size_t i = has_heavy_term(p) ? GKI_COUNT(SHAPES) - 1 : 0; i < GKI_COUNT(SHAPES); i++) {
        for (int k = 0; k < 2; k++) {
            p->sides[k].threads = SHAPES[i].threads[k];
            p->sides[k].each = SHAPES[i].each[k];
        }
        p->depth = SHAPES[i].depth;
        if (p->holes.monoid->type->size <= SHAPES[i].total_bytes && panel_bytes(p) <= MAX_PANEL_BYTES) return true;
    }
    return false;
}

static void stage_operand(product *p, const side *s, gk_node *operand) {
    gki_holes *holes = &p->holes;
    gk_context *cx = operand->cx;
    const gki_type *type = gki_kept_type(operand);
    gk_node *element = gki_first_element(operand);
    /* Neighbouring threads fetch neighbours in memory. */
    bool along_inner = element && gki_mentions(element->kids[1], s->inner->name);
    int64_t slope = 0;
    if (along_inner && gki_mentions(element->kids[1], s->range->name))
        along_inner = gki_slope(element->kids[1], s->inner, &slope);
    gki_set_hole(holes, "$ALONG_INNER", gki_literal(cx, GK_BOOL, gki_integer_value(along_inner)));
    gki_set_hole(holes, "$E", gki_type_node(cx, type));
    gki_set_hole(holes, "$operand", operand);
    gki_name_hole(holes, "$next");
    gki_name_hole(holes, "$panel");
    gk_node *own = gki_name_hole(holes, "$own"), *kept = NULL;
    if (holes->l->profile->is_cpu) {
        GKI_PUSH(cx, &p->panels, gki_fill_unzeroed(holes, "own_panel"));
        GKI_PUSH(cx, &p->fetches, gki_make(cx, GK_BLOCK, GKI_KIDS(gki_fill_unzeroed(holes, "pack"))));
        GKI_PUSH(cx, &p->reads, gki_fill_unzeroed(holes, "point_into_panel"));
        kept = gki_index(own, s->counter);
    } else {
        bool is_wide = gki_is_scalar(type) && type->size >= sizeof(float);
        GKI_PUSH(cx, &p->panels, gki_fill_unzeroed(holes, "shared_panel"));
        GKI_PUSH(cx, &p->fetches, gki_fill_unzeroed(holes, "fetch"));
        GKI_PUSH(cx, &p->stashes, gki_fill_unzeroed(holes, "stash"));
        GKI_PUSH(cx, &p->reads, gki_fill_unzeroed(holes, is_wide ? "read_wide" : "read"));
        kept = GKI_EXPRESSION(cx, "$own[$k / 4][$k % 4]", {"$own", own}, {"$k", s->counter});
    }
    p->term = gki_replace_part(p->term, operand, gki_from_kept(operand, kept));
}

static void stage_side(product *p, side *s, const char *index, const char *origin, const char *thread,
                       const char *counter) {
    gki_holes *holes = &p->holes;
    gki_set_range(holes, index, s->range);
    gki_set_range(holes, "$v", s->range);
    gki_set_hole(holes, "$origin", gki_name_hole(holes, origin));
    gki_set_hole(holes, "$thread", gki_name_hole(holes, thread));
    s->counter = gki_name_hole(holes, counter);
    gki_set_number(holes, "$SPAN", (int64_t)s->threads * s->each);
    gki_set_number(holes, "$EACH", s->each);
    for (size_t i = 0; i < s->operands.count; i++) stage_operand(p, s, s->operands.items[i]);
}

/* Strips suit a GPU where under an eighth of a tile would be used, unless the terms are what must fill the device. */
static void add_strips(product *p, gk_node *call) {
    gki_holes *holes = &p->holes;
    gk_context *cx = call->cx;
    if (holes->l->profile->is_cpu) {
        gki_set_hole(holes, "$prefers_strips", gki_literal(cx, GK_BOOL, gki_integer_value(false)));
        gki_set_hole(holes, "$strips", gki_nothing(cx));
        return;
    }
    gki_set_hole(holes, "$plain_term", gki_convert(gki_last(call)->kids[1], holes->monoid->type));
    gki_set_hole(holes, "$work", gki_fill_in_layers(holes, p->forall, "strip", p->sides[0].range, p->sides[1].range));
    gki_set_hole(holes, "$small", gki_kernel_name(p->forall, "product_strips"));
    gki_set_hole(holes, "$strips", gki_fill(holes, "in_strips"));
    gki_set_hole(holes, "$prefers_strips",
                 gki_say(holes, "$i_count >= 3 && $p_count <= ($layers * $i_count * $j_count < 1 << 18 ? 32 : 4096) &&"
                                "($p_count < $SHORTEST || 8 * min($i_count, $DOWN * $ROWS) *"
                                " min($j_count, $ACROSS * $COLUMNS) < $DOWN * $ROWS * $ACROSS * $COLUMNS)"));
}

static gk_node *fill_plan(product *p, gk_node *call) {
    gki_holes *holes = &p->holes;
    gki_forall *forall = p->forall;
    gk_context *cx = call->cx;
    static const char *const NAMES[] = {"$layer", "$t",      "$q",       "$step",  "$end", "$half",   "$totals",
                                        "$slice", "$slices", "$partial", "$share", "$row", "$column", NULL};
    bool is_cpu = forall->l->profile->is_cpu;
    side *rows = &p->sides[0], *columns = &p->sides[1];
    gki_name_holes(holes, NAMES);
    gki_set_range(holes, "$p", rows->inner);
    gki_set_number(holes, "$SHORTEST", SHORTEST);
    gki_set_number(holes, "$DEPTH", p->depth);
    gki_set_number(holes, "$THREADS", is_cpu ? 1 : rows->threads * columns->threads);
    gki_set_number(holes, "$FILLING", is_cpu ? 32 : 256);
    gki_set_number(holes, "$DOWN", rows->threads);
    gki_set_number(holes, "$ACROSS", columns->threads);
    gki_set_number(holes, "$ROWS", rows->each);
    gki_set_number(holes, "$COLUMNS", columns->each);
    stage_side(p, rows, "$i", "$top", "$down", "$r");
    stage_side(p, columns, "$j", "$left", "$across", "$c");
    gki_set_hole(holes, "$panels", gki_list(cx, &p->panels));
    gki_set_hole(holes, "$fetches", gki_list(cx, &p->fetches));
    gki_set_hole(holes, "$stashes", gki_list(cx, &p->stashes));
    gki_set_hole(holes, "$reads", gki_list(cx, &p->reads));
    gki_set_hole(holes, "$term", gki_convert(p->term, holes->monoid->type));
    gk_node *body = gki_set_hole(holes, "$body", gki_replace_part(forall->body, call, gki_name_hole(holes, "$total")));
    gki_set_number(holes, "$UNROLL", body->size <= MAX_UNROLLED_NODES ? rows->each * columns->each : 1);
    gki_set_hole(holes, "$add_terms", gki_fill_unzeroed(holes, is_cpu ? "patch" : "add_terms"));
    gki_set_hole(holes, "$finishing", gki_fill_in_layers(holes, forall, "finish", rows->range, columns->range));
    add_strips(p, call);
    gki_set_hole(holes, "$deliver", gki_fill_unzeroed(holes, "deliver"));
    gki_set_hole(holes, "$work",
                 gki_fill_in_layers(holes, forall, is_cpu ? "serial_tile" : "tile", rows->range, columns->range));
    gki_set_hole(holes, "$name", gki_kernel_name(forall, "product"));
    gki_set_hole(holes, "$finish", gki_kernel_name(forall, "finish"));
    gki_set_hole(holes, "$otherwise", gki_schedule_after(forall, gki_product_schedule));
    gki_note(forall->l, forall->source, "a matrix product in tiles");
    return gki_fill_unzeroed(holes, "plan");
}

static size_t widest_operand(const product *p) {
    size_t widest = 0;
    for (const side *s = p->sides; s < p->sides + 2; s++)
        for (size_t i = 0; i < s->operands.count; i++) {
            size_t size = gki_kept_type(s->operands.items[i])->size;
            if (size > widest) widest = size;
        }
    return widest;
}

/* On a CPU, `threads` counts the patches along a tile's side, and a patch's totals fill the vector registers. */
static void choose_serial_shape(product *p) {
    int lanes = 32;
    while ((size_t)lanes * p->holes.monoid->type->size > PATCH_ROW_BYTES) lanes /= 2;
    p->sides[0].each = 4;
    p->sides[0].threads = SERIAL_SIDE / p->sides[0].each;
    p->sides[1].each = lanes;
    p->sides[1].threads = 4;
    for (p->depth = 64; p->depth * widest_operand(p) * (SERIAL_SIDE + 16) > MAX_OWN_BYTES;) p->depth /= 2;
}

gk_node *gki_product_schedule(gki_forall *forall) {
    gk_node *call = forall->ranges->count >= 2 ? gki_sole_reduction(forall) : NULL;
    if (!call) return NULL;
    gk_node *inner = gki_last(call)->kids[0], *term = gki_last(call)->kids[1];
    int64_t terms = gki_constant_count(inner);
    if (inner->count != 1 || !gki_is_uniform(forall, inner) || (terms >= 0 && terms < SHORTEST) ||
        term->size > MAX_TERM_NODES)
        return NULL;
    gki_monoid monoid = gki_monoid_of(call);
    product p = {forall, {forall->l, TEMPLATES, &monoid}, .term = term};
    for (size_t columns = forall->ranges->count; columns-- > 1;)
        for (size_t rows = columns; rows-- > 0;) {
            if (!find_operands(&p, forall->ranges->kids[rows], forall->ranges->kids[columns], inner->kids[0])) continue;
            if (!choose_shape(&p)) return NULL;
            if (forall->l->profile->is_cpu) choose_serial_shape(&p);
            return fill_plan(&p, call);
        }
    return NULL;
}

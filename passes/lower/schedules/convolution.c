/* The schedule for windows of a constant size in two dimensions: a reduction over j and k, for each y and x, whose term
 * has parts that depend on them only through y + j and x + k, or their differences. */
#include "passes/lower/schedules/tiling.h"

static const char TEMPLATES[] = "passes/lower/schedules/convolution.gk";

enum {
    HEIGHT = 32,
    WIDTH = 64,
    SERIAL_HEIGHT = 16,
    SERIAL_WIDTH = 256,
    WIDEST = 64,
    MAX_SHARED_BYTES = 30 << 10,
    MAX_OWN_BYTES = 64 << 10,
    MAX_BODY_NODES = 400,
    MAX_UNROLLED_NODES = 2000 /* in all of a window's terms */
};

typedef struct axis {
    gk_node *outer, *inner;
    int direction;
    int64_t taps;
} axis;

static bool is_operand(gk_node *node, void *data) {
    const axis *axes = data;
    for (const axis *a = axes; a < axes + 2; a++)
        if (!gki_mentions(node, a->outer->name) || !gki_slides(node, a->outer, a->inner, a->direction)) return false;
    return node->effects & GKI_INDEXES;
}

static gki_nodes find_operands(gk_node *term, axis axes[2]) {
    gki_nodes operands = {0};
    for (int flips = 0; flips < 4 && !operands.count; flips++) {
        axes[0].direction = flips & 2 ? -1 : 1;
        axes[1].direction = flips & 1 ? -1 : 1;
        operands = gki_sure_parts(term, is_operand, axes);
    }
    return operands;
}

static void stage_operands(gki_holes *holes, gk_node *term, const gki_nodes *operands, bool is_cpu) {
    gk_context *cx = term->cx;
    gki_nodes patches = {0}, loads = {0};
    gk_node *row = gki_name_hole(holes, "$row"), *column = gki_name_hole(holes, "$column");
    for (size_t i = 0; i < operands->count; i++) {
        gk_node *operand = operands->items[i],
                *kept = gki_index(gki_index(gki_name_hole(holes, "$patch"), row), column);
        gki_set_hole(holes, "$E", gki_type_node(cx, gki_kept_type(operand)));
        GKI_PUSH(cx, &patches, gki_fill_unzeroed(holes, is_cpu ? "own_patch" : "shared_patch"));
        GKI_PUSH(cx, &loads, gki_assign(GKI_NO_OPERATOR, kept, operand));
        term = gki_replace_part(term, operand, gki_from_kept(operand, kept));
    }
    gki_set_hole(holes, "$patches", gki_list(cx, &patches));
    gki_set_hole(holes, "$loads", gki_list(cx, &loads));
    gki_set_hole(holes, "$term", gki_convert(term, holes->monoid->type));
}

static gk_node *fill_plan(gki_forall *forall, gki_holes *holes, gk_node *call, const axis axes[2],
                          const gki_nodes *operands) {
    static const char *const NAMES[] = {"$layer", "$t", "$top",  "$left",   "$height", "$width",
                                        "$r",     "$c", "$down", "$across", NULL};
    bool is_cpu = forall->l->profile->is_cpu;
    gk_node *term = gki_last(call)->kids[1];
    gki_name_holes(holes, NAMES);
    gki_set_range(holes, "$y", axes[0].outer);
    gki_set_range(holes, "$x", axes[1].outer);
    gki_set_range(holes, "$j", axes[0].inner);
    gki_set_range(holes, "$k", axes[1].inner);
    gki_set_number(holes, "$J", axes[0].taps);
    gki_set_number(holes, "$K", axes[1].taps);
    gki_set_number(holes, "$J_BACK", axes[0].direction < 0 ? axes[0].taps - 1 : 0);
    gki_set_number(holes, "$K_BACK", axes[1].direction < 0 ? axes[1].taps - 1 : 0);
    gki_set_number(holes, "$THREADS", is_cpu ? 1 : 4 * WIDTH);
    gki_set_number(holes, "$UNROLL", axes[0].taps * axes[1].taps * term->size <= MAX_UNROLLED_NODES ? axes[0].taps : 1);
    stage_operands(holes, term, operands, is_cpu);
    gk_node *total = gki_convert(gki_name_hole(holes, "$total"), call->type);
    gki_set_hole(holes, "$body", gki_replace_part(forall->body, call, total));
    gki_set_hole(holes, "$locate", gki_fill_unzeroed(holes, "locate"));
    gki_set_hole(holes, "$work",
                 gki_fill_in_layers(holes, forall, is_cpu ? "serial_tile" : "tile", axes[0].outer, axes[1].outer));
    gki_set_hole(holes, "$name", gki_kernel_name(forall, "convolution"));
    gki_set_hole(holes, "$otherwise", gki_schedule_after(forall, gki_convolution_schedule));
    gki_note(forall->l, forall->source, "windows in two dimensions that share their operands");
    return gki_fill_unzeroed(holes, "plan");
}

gk_node *gki_convolution_schedule(gki_forall *forall) {
    size_t rank = forall->ranges->count;
    gk_node *call = rank >= 2 && forall->body->size <= MAX_BODY_NODES ? gki_sole_reduction(forall) : NULL;
    if (!call || gki_last(call)->kids[0]->count != 2) return NULL;
    axis axes[2];
    for (size_t i = 0; i < 2; i++) {
        gk_node *inner = gki_last(call)->kids[0]->kids[i];
        axes[i] = (axis){forall->ranges->kids[rank - 2 + i], inner, .taps = gki_constant_length(inner)};
        if (axes[i].taps < 2 || axes[i].taps > WIDEST) return NULL;
    }
    bool is_cpu = forall->l->profile->is_cpu;
    gki_nodes operands = find_operands(gki_last(call)->kids[1], axes);
    gki_monoid monoid = gki_window_monoid(call);
    int64_t height = is_cpu ? SERIAL_HEIGHT : HEIGHT, width = is_cpu ? SERIAL_WIDTH : WIDTH, bytes = 0;
    for (size_t i = 0; i < operands.count; i++) bytes += (int64_t)gki_kept_type(operands.items[i])->size;
    bytes *= (height + axes[0].taps - 1) * (width + axes[1].taps - 1);
    if (!bytes || bytes > (is_cpu ? MAX_OWN_BYTES : MAX_SHARED_BYTES) ||
        monoid.type->size > MAX_OWN_BYTES / SERIAL_WIDTH)
        return NULL;
    gki_holes holes = {forall->l, TEMPLATES, &monoid};
    gki_set_number(&holes, "$HEIGHT", height);
    gki_set_number(&holes, "$WIDTH", width);
    return fill_plan(forall, &holes, call, axes, &operands);
}

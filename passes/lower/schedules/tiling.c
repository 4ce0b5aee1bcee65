/* What the schedules that work in tiles share. tiling.h describes each function. */
#include "passes/lower/schedules/tiling.h"

/* The searches below take the square of a body's size. */
enum { MAX_BODY_NODES = 2000 };

bool gki_slope(gk_node *node, const gk_node *variable, int64_t *slope) {
    *slope = gki_mentions(node, variable->name);
    /* A node without a type is a sum that a schedule has made of indices. */
    const gki_type *type = node->type ? node->type : gki_scalar(GKI_ISIZE);
    if (!gki_is_scalar(type) || !gki_is_integer(type)) return false;
    if (!*slope || node->kind == GK_NAME) return true;
    if (gki_is_unsigned(type) || type->size < sizeof(int32_t)) return false;
    int64_t left = 0, right = 0;
    if (gki_calls(node, GKI_CONSTRUCT)) return type->scalar != GK_INT && gki_slope(node->kids[0], variable, slope);
    if (gki_is_op(node, GK_UNARY, GKI_NEG))
        return gki_slope(node->kids[0], variable, &right) && !__builtin_sub_overflow(left, right, slope);
    if (node->kind != GK_BINARY || !gki_slope(node->kids[0], variable, &left) ||
        !gki_slope(node->kids[1], variable, &right))
        return false;
    if (node->op == GKI_ADD) return !__builtin_add_overflow(left, right, slope);
    if (node->op == GKI_SUB) return !__builtin_sub_overflow(left, right, slope);
    const gk_node *factor = node->kids[!gki_known(node->kids[0])];
    return node->op == GKI_MUL && gki_known(factor) &&
           !__builtin_mul_overflow(factor->value.integer, left + right, slope);
}

bool gki_slides(gk_node *node, const gk_node *outer, const gk_node *inner, int direction) {
    int64_t along = 0, within = 0;
    if (gki_slope(node, outer, &along) && gki_slope(node, inner, &within) && along != INT64_MIN &&
        direction * along == within)
        return true;
    if (node->kind == GK_NAME) return node->name != outer->name && node->name != inner->name;
    GKI_EACH (kid, node)
        if (!gki_slides(kid, outer, inner, direction)) return false;
    return true;
}

int64_t gki_constant_length(gk_node *range) { return gki_constant_count(gki_make(range->cx, GK_LIST, 1, &range)); }

gki_monoid gki_window_monoid(const gk_node *call) {
    const gki_type *term = gki_last(call)->kids[1]->type;
    /* So few narrow terms cannot overflow an int. */
    if (call->op == GKI_SUM && gki_is_scalar(term) && gki_is_integer(term) && term->size <= 2)
        return (gki_monoid){gki_scalar(GK_INT), gki_int(call->cx, 0), GKI_ADD, .any_order = true};
    return gki_monoid_of(call);
}

static bool is_part_of(const gk_node *place, const char *name) {
    while (place->kind != GK_NAME && place->count) place = place->kids[0];
    return place->name == name;
}

static bool changes(gk_node *node, void *name) {
    if (node->kind == GK_VARIABLE) return node->name == name;
    if (node->kind == GK_ASSIGN) return is_part_of(node->kids[0], name);
    if (node->kind != GK_CALL_OF || !(node->effects & GKI_WRITES)) return false;
    GKI_EACH (argument, node)
        if ((!argument->type || gki_is_reference(argument->type)) && gki_mentions(argument, name)) return true;
    return false;
}

static bool is_changed_by(gk_node *node, void *body) {
    return node->kind == GK_NAME && gki_find(body, changes, (void *)node->name);
}

static bool needs_device(gk_node *node, void *data) {
    (void)data;
    return node->effects || node->kind == GK_FIELD ||
           (node->kind >= GK_LITERAL && node->type && !gki_is_scalar(node->type)) ||
           (node->kind == GK_CALL_OF && node->op != GKI_CONSTRUCT && !gki_can_fold(node->op));
}

bool gki_is_uniform(const gki_forall *forall, gk_node *count) {
    GKI_EACH (range, forall->ranges)
        if (gki_mentions(count, range->name)) return false;
    return !gki_find(count, needs_device, NULL) && gki_can_move(forall, count);
}

bool gki_can_move(const gki_forall *forall, gk_node *value) {
    return !(value->effects & GKI_VISIBLE & ~GKI_FAULTS) && !gki_find(value, is_changed_by, forall->body);
}

typedef struct search {
    gki_predicate *wanted;
    void *data;
    gki_nodes parts;
} search;

/* The children, counting from the first, that are worked out whenever their parent is. */
static size_t sure_kids(const gk_node *node) {
    switch (node->kind) {
    case GK_LIST:
    case GK_BLOCK:
    case GK_VARIABLE:
    case GK_ASSIGN:
    case GK_BRACES:
    case GK_FIELD:
    case GK_CALL_OF: return node->count;
    /* A subscript is not reached if an axis before it fails its guard. */
    case GK_INDEX: return node->kids[0]->kind == GK_NAME ? 2 : 1;
    case GK_UNARY: return node->op != GKI_ADDRESS;
    case GK_BINARY: return gki_operators[node->op].class == GKI_LOGICAL ? 1 : 2;
    case GK_IF:
    case GK_SELECT: return 1;
    default: return 0;
    }
}

static void find_parts(search *s, gk_node *node) {
    bool is_value = node->kind >= GK_LITERAL && node->kind != GK_BRACES && node->kind != GK_GENERATOR && node->type &&
                    (gki_is_number(node->type) || node->type->kind == GKI_RECORD);
    if (is_value && s->wanted(node, s->data)) {
        for (size_t i = 0; i < s->parts.count; i++)
            if (gki_equal(s->parts.items[i], node)) return;
        GKI_PUSH(node->cx, &s->parts, node);
        return;
    }
    for (size_t i = node->kind == GK_ASSIGN || node->kind == GK_VARIABLE; i < sure_kids(node); i++)
        find_parts(s, node->kids[i]);
}

gki_nodes gki_sure_parts(gk_node *node, gki_predicate *wanted, void *data) {
    search s = {wanted, data};
    find_parts(&s, node);
    return s.parts;
}

static bool is_reduction(gk_node *node, void *data) {
    (void)data;
    return gki_rule_of(node) == GKI_RULE_REDUCTION;
}

gk_node *gki_sole_reduction(const gki_forall *forall) {
    if (forall->total || !(forall->body->effects & GKI_REDUCES) || forall->body->size > MAX_BODY_NODES) return NULL;
    gki_nodes found = gki_sure_parts(forall->body, is_reduction, NULL);
    if (found.count != 1 || !gki_can_move(forall, found.items[0])) return NULL;
    gk_node *call = found.items[0];
    gki_monoid monoid = gki_monoid_of(call);
    GKI_EACH (range, forall->ranges)
        if (gki_mentions(monoid.identity, range->name)) return NULL;
    return monoid.type->scalar == GKI_ISIZE ? NULL : call;
}

static gk_node *replace(gk_node *node, void *data) {
    gk_node *const *pair = data;
    if (gki_equal(node, pair[0])) return pair[1];
    if (gki_is_op(node, GK_UNARY, GKI_ADDRESS) || (node->type && gki_is_array(node->type))) return node;
    if (node->kind == GK_ASSIGN) return gki_with_kid(node, 1, replace(node->kids[1], data));
    return gki_map_kids(node, replace, data);
}

gk_node *gki_replace_part(gk_node *node, gk_node *part, gk_node *value) {
    return replace(node, (gk_node *[]){part, value});
}

const gki_type *gki_kept_type(const gk_node *part) {
    const gki_type *type = part->type;
    if (!gki_is_number(type)) return type;
    if (type->scalar == GKI_UNSIZED) return gki_with_scalar(type, GK_DOUBLE);
    if (type->scalar == GKI_ISIZE) return gki_with_scalar(type, GK_LONG);
    return type->scalar == GK_HALF ? gki_promoted(type) : type;
}

gk_node *gki_from_kept(const gk_node *part, gk_node *kept) {
    return part->type->scalar == GKI_ISIZE ? gki_convert(kept, part->type) : kept;
}

static bool is_element(gk_node *node, void *data) {
    (void)data;
    const gk_node *root = node->kind == GK_INDEX ? gki_root(node) : NULL;
    return root && node->type && !gki_is_array(node->type) && !(root->flags & GKI_GLOBAL);
}

gk_node *gki_first_element(gk_node *value) { return gki_find(value, is_element, NULL); }

gk_node *gki_name_hole(gki_holes *holes, const char *hole) {
    return gki_set_hole(holes, hole, gki_fresh_name(holes->l, hole + 1));
}

void gki_set_range(gki_holes *holes, const char *hole, gk_node *range) {
    gk_context *cx = range->cx;
    gki_set_hole(holes, hole, gki_name(cx, range->name));
    gki_set_hole(holes, gki_format(cx, "%s_first", hole),
                 gki_present(range->kids[0]) ? range->kids[0] : gki_int(cx, 0));
    gki_set_hole(holes, gki_format(cx, "%s_count", hole), gki_range_count(range));
}

gk_node *gki_fill_unzeroed(const gki_holes *holes, const char *name) {
    gk_node *filled = gki_fill(holes, name);
    for (size_t i = 0; i < filled->count; i++) {
        const gk_node *statement = filled->kids[i];
        /* What has a type has been checked, and so is the user's. */
        if (statement->kind == GK_VARIABLE && statement->kids[0]->kind == GK_ARRAY_TYPE && !statement->type)
            filled = gki_with_kid(filled, i, gki_with_flags(statement, statement->flags | GKI_GENERATED));
    }
    return filled;
}

gk_node *gki_fill_in_layers(gki_holes *holes, const gki_forall *forall, const char *name, const gk_node *a,
                            const gk_node *b) {
    gk_context *cx = a->cx;
    gki_nodes others = {0};
    GKI_EACH (range, forall->ranges)
        if (range != a && range != b) GKI_PUSH(cx, &others, range);
    gki_forall outer = *forall;
    outer.ranges = gki_list(cx, &others);
    gki_set_hole(holes, "$layers", others.count ? gki_point_count(outer.ranges) : gki_int(cx, 1));
    return gki_with_indices(&outer, others.count, gki_hole(holes, "$layer"), gki_fill_unzeroed(holes, name));
}

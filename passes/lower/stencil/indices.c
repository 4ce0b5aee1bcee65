/* Following indices, those that spell a boundary mode out included: `(x + 1) % w`, `max(x - 1, 0)` and their kin. */
#include "passes/lower/stencil/indices.h"

enum { MAX_CONSTANT = 1 << 20 };

gki_meaning gki_constant_index(int64_t value) {
    return (gki_meaning){
        .is_affine = value > -MAX_CONSTANT && value < MAX_CONSTANT, .axis = GKI_NO_AXIS, .offset = value};
}

bool gki_holds_index(const gki_type *type) {
    return type && gki_is_scalar(type) &&
           (type->scalar == GK_INT || type->scalar == GK_LONG || type->scalar == GKI_ISIZE);
}

static gki_meaning combine(gki_operator op, gki_meaning a, gki_meaning b) {
    const gki_meaning none = {0};
    if (!a.is_affine || !b.is_affine) return none;
    gki_meaning result = none;
    if ((op == GKI_ADD || op == GKI_PLUS) && (a.axis == GKI_NO_AXIS || b.axis == GKI_NO_AXIS))
        result = gki_constant_index(a.offset + b.offset);
    if ((op == GKI_SUB || op == GKI_NEG) && b.axis == GKI_NO_AXIS) result = gki_constant_index(a.offset - b.offset);
    if (a.axis == GKI_NO_AXIS && b.axis == GKI_NO_AXIS) {
        if (op == GKI_MUL) result = gki_constant_index(a.offset * b.offset);
        if (op == GKI_DIV && b.offset) result = gki_constant_index(a.offset / b.offset);
        if (op == GKI_MOD && b.offset) result = gki_constant_index(a.offset % b.offset);
    }
    result.axis = a.axis == GKI_NO_AXIS ? b.axis : a.axis;
    return result;
}

static gki_meaning affine(const gki_map *meanings, const gk_node *node) {
    const gki_meaning none = {0};
    if (!gki_present(node)) return gki_constant_index(0);
    if (!gki_holds_index(node->type)) return none;
    if (gki_known(node)) return gki_constant_index(node->value.integer);
    if (node->kind == GK_NAME) {
        const gki_meaning *m = gki_map_get(meanings, node->decl);
        return m ? *m : none;
    }
    if (gki_calls(node, GKI_CONSTRUCT) && node->count == 1) return affine(meanings, node->kids[0]);
    if (node->kind != GK_BINARY && node->kind != GK_UNARY) return none;
    gki_meaning a = node->kind == GK_BINARY ? affine(meanings, node->kids[0]) : gki_constant_index(0),
                b = affine(meanings, gki_last(node));
    return combine(node->op, a, b);
}

/* A constant or a size, in the program's terms; or NULL. */
static gk_node *as_extent(const gki_map *meanings, const gk_node *node) {
    if (!gki_holds_index(node->type)) return NULL;
    if (gki_known(node)) return gki_int(node->cx, node->value.integer);
    if (node->kind != GK_NAME) return NULL;
    const gki_meaning *m = gki_map_get(meanings, node->decl);
    return !m ? (gk_node *)node : m->mode ? NULL : m->extent;
}

/* The extent of which a node is the last index; or NULL. */
static gk_node *extent_after(const gki_map *meanings, const gk_node *node) {
    if (gki_known(node) && gki_holds_index(node->type) && node->value.integer < MAX_CONSTANT)
        return gki_int(node->cx, node->value.integer + 1);
    gki_meaning less = gki_is_op(node, GK_BINARY, GKI_SUB) ? affine(meanings, node->kids[1]) : (gki_meaning){0};
    return less.is_affine && less.axis == GKI_NO_AXIS && less.offset == 1 ? as_extent(meanings, node->kids[0]) : NULL;
}

/* A sum with its first added `extent` taken as 0, which `found` then tells. */
static gki_meaning without_extent(const gki_map *meanings, const gk_node *node, const gk_node *extent, bool *found) {
    const gk_node *own = *found ? NULL : as_extent(meanings, node);
    if (own && gki_equal(own, extent)) {
        *found = true;
        return gki_constant_index(0);
    }
    bool adds = gki_is_op(node, GK_BINARY, GKI_ADD);
    if (!gki_holds_index(node->type) || (!adds && !gki_is_op(node, GK_BINARY, GKI_SUB))) return affine(meanings, node);
    gki_meaning left = without_extent(meanings, node->kids[0], extent, found);
    return combine(node->op, left,
                   adds ? without_extent(meanings, node->kids[1], extent, found) : affine(meanings, node->kids[1]));
}

static gki_meaning with_mode(gki_meaning index, gk_boundary mode, gk_node *extent) {
    if (!index.is_affine || index.axis == GKI_NO_AXIS || (!extent && mode != GK_CLAMP)) return (gki_meaning){0};
    return (gki_meaning){.axis = index.axis, .offset = index.offset, .mode = mode, .extent = extent};
}

static bool is_zero(const gk_node *node) { return gki_known(node) && node->value.integer == 0; }

/* Each of these is its mode wherever the position is within the extent. */
gki_meaning gki_follow_index(const gki_map *meanings, const gk_node *node) {
    gki_meaning plain = affine(meanings, node), index = {0};
    if (plain.is_affine || plain.mode || !gki_holds_index(node->type)) return plain;
    if (gki_is_op(node, GK_BINARY, GKI_MOD)) {
        gk_node *extent = as_extent(meanings, node->kids[1]);
        bool added = false;
        if (extent) index = without_extent(meanings, node->kids[0], extent, &added);
        return index.offset >= (added ? -1 : 0) ? with_mode(index, GK_WRAP, extent) : plain;
    }
    if (node->kind != GK_CALL_OF || node->count < 2) return plain;
    index = affine(meanings, node->kids[0]);
    if (node->op == GKI_MAX && is_zero(node->kids[1]) && index.offset <= 0) return with_mode(index, GK_CLAMP, NULL);
    gk_node *extent = extent_after(meanings, gki_last(node));
    bool clamps = (node->op == GKI_MIN && index.offset >= 0) || (node->op == GKI_CLAMP && is_zero(node->kids[1]));
    return clamps && extent ? with_mode(index, GK_CLAMP, extent) : plain;
}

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

static gki_meaning affine(const gki_map *meanings, const gk_node *node);

gk_node *gki_table_entry(const gki_map *meanings, const gk_node *access) {
    const gk_node *decl = access->decl;
    if (access->kind == GK_NAME)
        return decl && decl->kind == GK_VARIABLE && !(decl->flags & (GKI_ASSIGNED | GKI_ADDRESSED)) ? decl->kids[1]
                                                                                                    : NULL;
    const gk_node *table = access->kind == GK_INDEX ? gki_table_entry(meanings, access->kids[0]) : NULL;
    if (!table || table->kind != GK_BRACES) return NULL;
    gki_meaning index = affine(meanings, access->kids[1]);
    if (!index.is_affine || index.axis != GKI_NO_AXIS || index.offset < 0 || index.offset >= table->count) return NULL;
    gk_node *entry = table->kids[index.offset];
    if (gki_is_array(access->type)) return entry->kind == GK_BRACES ? entry : NULL;
    return gki_known(entry) && gki_is_scalar(access->type) ? entry : NULL;
}

static gki_meaning affine(const gki_map *meanings, const gk_node *node) {
    const gki_meaning none = {0};
    if (!gki_present(node)) return gki_constant_index(0);
    const gk_node *entry = node->kind == GK_INDEX ? gki_table_entry(meanings, node) : NULL;
    if (entry && gki_is_scalar(node->type) && gki_is_integer(node->type) && !gki_is_unsigned(gki_promoted(node->type)))
        return gki_constant_index(gki_convert_value(entry->value, entry->type, node->type).integer);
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

/* A constant, or a size with a constant, plus `amount`, in the program's terms; or NULL. */
static gk_node *as_bound(const gki_map *meanings, const gk_node *node, int64_t amount) {
    gki_meaning constant = affine(meanings, node);
    if (constant.is_affine) return constant.axis == GKI_NO_AXIS ? gki_int(node->cx, constant.offset + amount) : NULL;
    if (gki_is_op(node, GK_BINARY, GKI_SUB) || gki_is_op(node, GK_BINARY, GKI_ADD)) {
        constant = affine(meanings, node->kids[1]);
        if (!constant.is_affine || constant.axis != GKI_NO_AXIS) return NULL;
        amount += node->op == GKI_ADD ? constant.offset : -constant.offset;
        node = node->kids[0];
    }
    gk_node *size = as_extent(meanings, node);
    return size ? gki_plus(size, (int)amount) : NULL;
}

bool gki_follow_test(const gki_map *meanings, const gk_node *node, gki_edge_test *test, bool *is_negated) {
    bool less = gki_is_op(node, GK_BINARY, GKI_LT) || gki_is_op(node, GK_BINARY, GKI_LE);
    bool more = gki_is_op(node, GK_BINARY, GKI_GT) || gki_is_op(node, GK_BINARY, GKI_GE);
    bool is_equality = gki_is_op(node, GK_BINARY, GKI_EQ) || gki_is_op(node, GK_BINARY, GKI_NE);
    for (size_t side = 0; (less || more || is_equality) && side < 2; side++) {
        gki_meaning position = affine(meanings, node->kids[side]);
        if (!position.is_affine || position.axis == GKI_NO_AXIS) continue;
        *is_negated = is_equality ? node->op == GKI_NE : more == !side;
        bool is_strict = node->op == GKI_LT || node->op == GKI_GT, goes_past = !is_equality && is_strict == *is_negated;
        *test = (gki_edge_test){position.axis, as_bound(meanings, node->kids[!side], goes_past - position.offset),
                                .is_equality = is_equality};
        return test->bound;
    }
    return false;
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

/* `x > 0 ? x - 1 : w - 1` and its kin: the next cell or, at the edge, the far cell or its own. */
static gki_meaning follow_choice(const gki_map *meanings, const gk_node *choice) {
    const gki_meaning none = {0};
    gki_edge_test test;
    bool is_negated = false;
    if (!gki_follow_test(meanings, choice->kids[0], &test, &is_negated)) return none;
    for (size_t arm = 1; arm < 3; arm++) {
        gki_meaning next = affine(meanings, choice->kids[arm]), other = affine(meanings, choice->kids[3 - arm]);
        bool falls = next.offset == -1, when_true = (arm == 1) != is_negated;
        if (!next.is_affine || next.axis != test.axis || (!falls && next.offset != 1)) continue;
        if (when_true != (!falls && !test.is_equality)) continue;
        if (falls && !gki_same_number(test.bound, gki_int(choice->cx, !test.is_equality))) continue;
        gk_node *extent = falls ? NULL : gki_plus(test.bound, 1), *after = as_bound(meanings, choice->kids[3 - arm], 1);
        bool is_first = after && gki_same_number(after, gki_int(choice->cx, 1));
        bool is_own = other.is_affine && other.axis == test.axis && !other.offset;
        if (is_own || (falls ? is_first : after && gki_same_number(after, extent)))
            return with_mode(next, GK_CLAMP, extent);
        return with_mode(next, GK_WRAP, falls ? after : is_first ? extent : NULL);
    }
    return none;
}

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
    if (node->kind == GK_SELECT) return follow_choice(meanings, node);
    if (node->kind != GK_CALL_OF || node->count < 2) return plain;
    index = affine(meanings, node->kids[0]);
    if (node->op == GKI_MAX && is_zero(node->kids[1]) && index.offset <= 0) return with_mode(index, GK_CLAMP, NULL);
    gk_node *extent = as_bound(meanings, gki_last(node), 1);
    bool clamps = (node->op == GKI_MIN && index.offset >= 0) || (node->op == GKI_CLAMP && is_zero(node->kids[1]));
    return clamps && extent ? with_mode(index, GK_CLAMP, extent) : plain;
}

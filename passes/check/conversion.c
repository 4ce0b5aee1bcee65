/* What converts to what, which places can be written, and the shapes of whole-array expressions. */
#include "passes/check/checker.h"

const gki_type *gki_array_type(gk_context *cx, const gki_type *element, gk_node *extent, gk_boundary boundary) {
    gki_type *type = GKI_NEW(cx, gki_type, 1);
    *type = (gki_type){.kind = GKI_ARRAY_OF, .element = element, .extent = extent, .boundary = boundary};
    return type;
}

const gki_type *gki_pointer_type(gk_context *cx, const gki_type *element, bool is_const) {
    gki_type *type = GKI_NEW(cx, gki_type, 1);
    *type = (gki_type){.kind = GKI_POINTER_TO, .element = element, .is_const = is_const};
    return type;
}

gk_node *gki_field_named(const gki_type *record, const char *name) {
    GKI_EACH (field, record->decl)
        if (field->kind == GK_VARIABLE && field->name == name) return field;
    return NULL;
}

gk_node *gki_field_at(const gki_type *record, size_t position) {
    GKI_EACH (field, record->decl)
        if (field->kind == GK_VARIABLE && position-- == 0) return field;
    return NULL;
}

const gki_type *gki_part_type(const gki_type *whole, size_t position) {
    if (gki_is_array(whole))
        return !gki_known(whole->extent) || position < (size_t)whole->extent->value.integer ? whole->element : NULL;
    if (gki_is_number(whole)) return position < (size_t)whole->lanes ? gki_scalar(whole->scalar) : NULL;
    const gk_node *field = whole->kind == GKI_RECORD ? gki_field_at(whole, position) : NULL;
    return field ? field->type : NULL;
}

gk_node *gki_element_count(const gki_type *array) {
    gk_node *count = array->extent;
    for (array = array->element; gki_is_array(array); array = array->element)
        (count = gki_binary(GKI_MUL, count, array->extent))->type = gki_scalar(GKI_ISIZE);
    return count;
}

bool gki_check_converts(gki_checker *c, const gk_node *at, const gki_type *from, const gki_type *to) {
    if (from->kind == GKI_MISTAKE || to->kind == GKI_MISTAKE) return false;
    if (gki_is_number(from) && gki_is_number(to) && (from->lanes == 1 || from->lanes == to->lanes)) {
        if (!gki_is_floating(from) || gki_is_floating(to) || to->scalar == GK_BOOL) return true;
        gki_mistake(c, at, "a floating value becomes %s only by a cast", to->name);
        gki_hint("%s(x) truncates it", to->name);
        return false;
    }
    if (to->kind == GKI_RECORD && gki_same_type(from, to)) return true;
    gki_mistake(c, at, "%s is needed here, but this is %s", gki_type_text(c->cx, to), gki_type_text(c->cx, from));
    if (gki_is_reference(from) && !gki_is_reference(to)) gki_hint("index it, or reduce it as in sum(x)");
    return false;
}

bool gki_check_same_shape(gki_checker *c, const gk_node *at, const gki_type *a, const gki_type *b) {
    if (gki_rank(a) != gki_rank(b)) {
        gki_mistake(c, at, "these arrays have %d and %d axes, but operands have one shape", gki_rank(a), gki_rank(b));
        return false;
    }
    for (; gki_is_array(a); a = a->element, b = b->element)
        if (gki_known(a->extent) && gki_known(b->extent) && a->extent->value.integer != b->extent->value.integer) {
            gki_mistake(c, at, "these arrays have extents %lld and %lld, but operands have one shape",
                        (long long)a->extent->value.integer, (long long)b->extent->value.integer);
            return false;
        }
    return true;
}

const gki_type *gki_value_type(const gki_checker *c, const gk_node *operand) {
    return c->scope->elementwise ? gki_leaf(operand->type) : operand->type;
}

static const gki_type *reshape(gk_context *cx, const gki_type *shape, const gki_type *leaf) {
    if (!gki_is_array(shape)) return leaf;
    return gki_array_type(cx, reshape(cx, shape->element, leaf), shape->extent, GK_NO_BOUNDARY);
}

const gki_type *gki_spread(gki_checker *c, const gk_node *operation, const gki_type *leaf) {
    const gki_type *shape = NULL;
    if (leaf->kind == GKI_MISTAKE || (!c->scope->elementwise && operation->kind != GK_LIST)) return leaf;
    for (size_t i = 0; i < operation->count; i++) {
        const gki_type *type = operation->kids[i]->type;
        const gk_node *callee = operation->kind == GK_CALL_OF ? operation->decl : NULL;
        if (!gki_is_array(type) || (callee && gki_is_reference(callee->kids[GKI_PARAMETERS]->kids[i]->type))) continue;
        if (shape && !gki_check_same_shape(c, operation, shape, type)) return &gki_mistake_type;
        if (!shape) shape = type;
    }
    if (shape && leaf->kind != GKI_NUMBER && leaf->kind != GKI_RECORD)
        return gki_mistake(c, operation, "this gives no single value for each element");
    return shape ? reshape(c->cx, shape, leaf) : leaf;
}

bool gki_is_place(const gk_node *expression) {
    switch (expression->kind) {
    case GK_NAME: return true;
    case GK_INDEX: return gki_is_pointer(expression->kids[0]->type) || gki_is_place(expression->kids[0]);
    case GK_FIELD: return gki_is_place(expression->kids[0]);
    default: return gki_is_op(expression, GK_UNARY, GKI_DEREF) || gki_calls(expression, GKI_FLAT);
    }
}

bool gki_is_writable_through(const gk_node *reference) {
    return gki_is_pointer(reference->type) ? !reference->type->is_const : gki_is_writable(reference);
}

bool gki_is_writable(const gk_node *place) {
    if (!gki_is_place(place)) return false;
    if (place->kind == GK_FIELD) return gki_is_writable(place->kids[0]);
    if (place->kind != GK_NAME) return gki_is_writable_through(place->kids[0]);
    const gk_node *decl = place->decl;
    if (!decl || decl->kind == GK_RANGE || decl->kind == GK_SIZE) return false;
    return gki_is_pointer(decl->type) || !(decl->flags & GKI_CONST);
}

void gki_mark_written(const gk_node *place, bool through) {
    if (place->kind == GK_NAME) {
        if (place->decl) place->decl->flags |= through && gki_is_pointer(place->type) ? GKI_WRITTEN : GKI_ASSIGNED;
    } else if (place->kind == GK_SELECT || place->kind == GK_BINARY) {
        GKI_EACH (operand, place)
            if (gki_is_reference(operand->type)) gki_mark_written(operand, true);
    } else if (place->kind == GKI_SEQUENCE) {
        gki_mark_written(gki_last(place), through);
    } else if (place->count) {
        gki_mark_written(place->kids[0], place->kind != GK_FIELD && !gki_is_op(place, GK_UNARY, GKI_ADDRESS));
    }
}

static bool has_boundary(const gki_type *type) {
    for (; gki_is_array(type); type = type->element)
        if (type->boundary) return true;
    return false;
}

bool gki_check_passes(gki_checker *c, const gk_node *value, const gki_type *to, bool writable) {
    const gki_type *from = value->type, *wanted = gki_leaf(to->element);
    if (from->kind == GKI_MISTAKE) return false;
    bool shaped = gki_is_pointer(to) ? gki_is_reference(from)
                                     : gki_is_array(from) && (gki_rank(to) == 1 || gki_rank(to) == gki_rank(from));
    if (!shaped || !gki_same_type(gki_leaf(from->element), wanted)) {
        gki_mistake(c, value, "%s is needed here, but this is %s", gki_type_text(c->cx, to),
                    gki_type_text(c->cx, from));
        if (gki_is_pointer(to) && gki_same_type(from, wanted)) gki_hint("take its address with &");
    } else if (gki_is_array(from) && !gki_is_place(value)) {
        gki_mistake(c, value, "an array is passed by reference, so it must be a variable or a row of one");
    } else if (gki_is_pointer(to) && has_boundary(from) && c->strict) {
        gki_mistake(c, value, "an array with a boundary mode does not convert to a pointer");
    } else if (writable && !gki_is_writable_through(value)) {
        const gk_node *root = gki_root(value);
        gki_mistake(c, value, "'%s' is const, but what receives it is not", root ? root->name : "this");
    } else {
        return true;
    }
    return false;
}

static gk_node *check_braces(gki_checker *c, gk_node *braces, const gki_type *type) {
    gk_node *node = gki_clone(braces);
    bool on_host = c->scope->on_host;
    if (gki_is_pointer(type) || (gki_is_array(type) && !gki_known(type->extent) && braces->count > 1))
        type = gki_mistake(c, braces, "braces fill a struct, a vector or an array of constant extents");
    for (size_t i = 0; i < braces->count; i++) {
        const gki_type *part = gki_part_type(type, i);
        if (!part && type->kind != GKI_MISTAKE)
            type = gki_mistake(c, braces->kids[i], "there are too many initialisers");
        /* `{0}` zeroes anything, as in C. */
        gk_node *value = braces->kids[i];
        if (part && !gki_is_number(part) && braces->count == 1 && value->kind == GK_LITERAL && !value->value.integer)
            value = gki_make(c->cx, GK_BRACES, 0, NULL);
        c->scope->on_host = on_host && value->kind != GK_BRACES && !(part && gki_is_array(part));
        node->kids[i] = gki_check_initialiser(c, value, part ? part : &gki_mistake_type);
    }
    c->scope->on_host = on_host;
    node = gki_checked_copy(braces, node->count, node->kids);
    node->type = type;
    return node;
}

gk_node *gki_check_initialiser(gki_checker *c, gk_node *value, const gki_type *type) {
    if (value->kind == GK_BRACES) return check_braces(c, value, type);
    value = gki_check_in_mode(c, value, gki_is_array(type) || (type->kind == GKI_MISTAKE && c->scope->on_host));
    if (gki_is_pointer(type)) {
        if (gki_check_passes(c, value, type, !type->is_const) && !type->is_const) gki_mark_written(value, true);
    } else if (!gki_is_array(type)) {
        gki_check_converts(c, value, value->type, type);
    } else if (!c->scope->on_host) {
        gki_mistake(c, value, "here an array's initialiser is a list in braces, with inner braces for each row");
    } else if (!gki_is_array(value->type) || gki_check_same_shape(c, value, type, value->type)) {
        gki_check_converts(c, value, gki_leaf(value->type), gki_leaf(type));
    }
    return value;
}

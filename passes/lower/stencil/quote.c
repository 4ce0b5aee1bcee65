/* Filling templates that share many holes, and small builders for the stencil schedules. */
#include "passes/lower/stencil/blocking.h"

#include <stdlib.h>
#include <string.h>

gk_node *gki_bind(gki_quoter *q, const char *hole, gk_node *value) {
    GKI_PUSH(q->l->cx, &q->holes, (gki_binding){hole, value});
    return value;
}

void gki_bind_number(gki_quoter *q, const char *hole, int64_t value) { gki_bind(q, hole, gki_int(q->l->cx, value)); }

void gki_bind_names(gki_quoter *q, const char *prefix, const char *holes) {
    for (size_t length = 0; *holes; holes += length + (holes[length] == ' ')) {
        length = strcspn(holes, " ");
        const char *hole = gki_intern_bytes(q->l->cx, holes, length);
        gki_bind(q, hole, gki_fresh_name(q->l, gki_format(q->l->cx, "%s%s", prefix, hole + 1)));
    }
}

gki_quoter gki_inner_quoter(const gki_quoter *q) {
    gki_quoter inner = {q->l, q->path};
    for (size_t i = 0; i < q->holes.count; i++) gki_bind(&inner, q->holes.items[i].name, q->holes.items[i].value);
    return inner;
}

static gki_bindings with_more(const gki_quoter *q, size_t count, const gki_binding more[]) {
    gki_quoter all = gki_inner_quoter(q);
    for (size_t i = 0; i < count; i++)
        gki_bind(&all, more[i].name, more[i].value ? more[i].value : gki_make(q->l->cx, GK_LIST, 0, NULL));
    return all.holes;
}

gk_node *gki_fill_with(const gki_quoter *q, const char *name, size_t count, const gki_binding more[]) {
    gki_bindings all = with_more(q, count, more);
    return gki_fragment(q->l->cx, q->path, name, all.count, all.items);
}

gk_node *gki_quote(const gki_quoter *q, const char *text, gki_syntax syntax, size_t count, const gki_binding more[]) {
    gki_bindings all = with_more(q, count, more);
    return gki_substitute(gki_pattern(q->l->cx, "<quotation>", text, syntax), all.count, all.items);
}

gk_node *gki_then(gk_node *list, gk_node *more) {
    if (!list || !more) return list ? list : more;
    return gki_make(more->cx, GK_LIST, GKI_KIDS(list, more));
}

gk_node *gki_plus(gk_node *value, int amount) {
    return amount ? gki_binary(amount < 0 ? GKI_SUB : GKI_ADD, value, gki_int(value->cx, abs(amount))) : value;
}

gk_node *gki_either_way(gk_node *condition, gk_node *then, gk_node *otherwise) {
    if (!condition) return then;
    gk_node *choice = gki_if(condition, gki_make(then->cx, GK_BLOCK, 1, &then));
    return otherwise ? gki_with_kid(choice, 2, gki_make(then->cx, GK_BLOCK, 1, &otherwise)) : choice;
}

gk_node *gki_cell(gk_node *array, int rank, gk_node *const indices[]) {
    for (int axis = 0; axis < rank; axis++) array = gki_index(array, indices[axis]);
    return array;
}

gk_node *gki_array_variable(const gk_node *name, const gki_type *element, int rank, const int extents[]) {
    gk_context *cx = name->cx;
    gk_node *type = gki_type_node(cx, element);
    while (rank-- > 0) type = gki_make(cx, GK_ARRAY_TYPE, GKI_KIDS(type, gki_int(cx, extents[rank])));
    return gki_make_named(cx, GK_VARIABLE, name->name, GKI_KIDS(type, gki_nothing(cx)));
}

gk_node *gki_bounded(gki_lowering *l, gk_boundary mode, gk_node *index, gk_node *extent) {
    return gki_apply_boundary(l, mode, index, gki_scalar(GKI_ISIZE), extent);
}

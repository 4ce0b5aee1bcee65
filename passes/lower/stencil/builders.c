/* Small builders for the stencil schedules. */
#include "passes/lower/stencil/stencil.h"

#include <stdlib.h>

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

gk_node *gki_first_of(const gk_node *range) {
    return gki_present(range->kids[0]) ? range->kids[0] : gki_int(range->cx, 0);
}

gk_node *gki_truth(gk_context *cx, bool value) { return gki_literal(cx, GK_BOOL, gki_integer_value(value)); }

gk_node *gki_bounded(gki_lowering *l, gk_boundary mode, gk_node *index, gk_node *extent) {
    return gki_apply_boundary(l, mode, index, gki_scalar(GKI_ISIZE), extent);
}

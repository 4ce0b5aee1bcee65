/* Finishing a fold whose parts another schedule has left in an array. */
#include "passes/lower/schedules/tiles.h"

gk_node *gki_declare_totals(const gki_monoid *monoid, gk_node *array, gk_node *count) {
    /* The host and the device must agree on an element's size. */
    const gki_type *type = monoid->type->scalar == GKI_ISIZE ? gki_scalar(GK_LONG) : monoid->type;
    return GKI_STATEMENTS(array->cx, "$T $array[$count];", {"$T", gki_type_node(array->cx, type)}, {"$array", array},
                          {"$count", count});
}

gk_node *gki_fold_array(const gki_forall *forall, gk_node *array, gk_node *count) {
    gk_context *cx = array->cx;
    gk_node *index = gki_fresh_name(forall->l, "i");
    gki_forall rest = *forall;
    rest.ranges = gki_make(cx, GK_LIST, GKI_KIDS(gki_range(index->name, NULL, count)));
    rest.count = count;
    rest.body = gki_make(cx, GK_LIST, GKI_KIDS(gki_accumulate(&rest.monoid, rest.total, gki_index(array, index))));
    gk_node *plan = forall->l->profile->is_cpu ? gki_cpu_schedule(&rest) : gki_stream_schedule(&rest);
    return gki_make(cx, GK_BLOCK, 1, &plan);
}

/* The CPU's way with iterations that each run a loop of pure arithmetic, such as an escape-time fractal's. */
#include "passes/lower/schedules/schedules.h"

enum { LANES = 32, MAX_VARIABLES = 16 };

typedef struct lanes {
    gki_nodes arrays, save, save_changed, restore;
} lanes;

static bool assigns(gk_node *node, void *variable) {
    return node->kind == GK_ASSIGN && gki_root(node->kids[0]) == variable;
}

static gk_node *statements_of(gk_node *body) {
    return body->kind == GK_BLOCK ? gki_make(body->cx, GK_LIST, body->count, body->kids) : body;
}

/* False unless all that comes before the loop declares scalars, and can be worked out twice. */
static bool keep_in_lanes(gki_lowering *l, lanes *kept, const gk_node *before, gk_node *trip, gk_node *k) {
    gk_context *cx = l->cx;
    GKI_EACH (variable, before) {
        if (variable->kind == GK_COMMENT) continue;
        if (variable->kind != GK_VARIABLE || !gki_is_scalar(variable->type) || kept->arrays.count == MAX_VARIABLES ||
            variable->effects & (GKI_VISIBLE & ~GKI_FAULTS))
            return false;
        gk_node *array = gki_fresh_name(l, gki_format(cx, "%s_lanes", variable->name)), *lane = gki_index(array, k);
        gk_node *save = gki_assign(GKI_NO_OPERATOR, lane, gki_name(cx, variable->name));
        GKI_PUSH(cx, &kept->arrays,
                 GKI_STATEMENTS(cx, "$T $array[$LANES];", {"$T", variable->kids[0]}, {"$array", array},
                                {"$LANES", gki_int(cx, LANES)}));
        GKI_PUSH(cx, &kept->save, save);
        GKI_PUSH(cx, &kept->restore, gki_variable(cx, variable->type, variable->name, lane));
        if (gki_find(trip, assigns, variable)) GKI_PUSH(cx, &kept->save_changed, save);
    }
    return true;
}

gk_node *gki_run_in_lockstep(gki_lowering *l, gk_node *index, gk_node *first, gk_node *end, gk_node *body) {
    gk_context *cx = l->cx;
    size_t at = 0;
    while (at < body->count && body->kids[at]->kind != GK_FOR && body->kids[at]->kind != GK_WHILE) at++;
    if (at == body->count) return NULL;
    gk_node *loop = body->kids[at], *none = gki_nothing(cx), *k = gki_fresh_name(l, "lane");
    bool is_for = loop->kind == GK_FOR;
    gk_node *condition = loop->kids[is_for], *own = gki_last(loop);
    gk_node *trip = gki_make(cx, GK_LIST, GKI_KIDS(statements_of(own), is_for ? loop->kids[2] : none));
    gk_node *before =
        gki_make(cx, GK_LIST, GKI_KIDS(gki_make(cx, GK_LIST, at, body->kids), is_for ? loop->kids[0] : none));
    gk_node *after = gki_make(cx, GK_LIST, body->count - at - 1, body->kids + at + 1);
    if (!gki_present(condition) || condition->effects || trip->effects || gki_jumps_out(own, GK_BREAK) ||
        gki_jumps_out(own, GK_CONTINUE) || gki_mentions(loop, index->name))
        return NULL;
    lanes kept = {0};
    if (!keep_in_lanes(l, &kept, before, trip, k)) return NULL;
    return gki_fragment(
        cx, "passes/lower/schedules/lockstep.gk", "run",
        GKI_BINDINGS({"$first", first}, {"$end", end}, {"$i", index}, {"$k", k}, {"$LANES", gki_int(cx, LANES)},
                     {"$before", before}, {"$condition", gki_convert(condition, gki_scalar(GK_BOOL))}, {"$trip", trip},
                     {"$after", gki_make(cx, GK_BLOCK, 1, &after)}, {"$arrays", gki_list(cx, &kept.arrays)},
                     {"$save", gki_list(cx, &kept.save)}, {"$save_changed", gki_list(cx, &kept.save_changed)},
                     {"$restore", gki_list(cx, &kept.restore)}));
}

/* The CPU's schedule for every forall. */
#include "passes/lower/schedules/schedules.h"

static const char TEMPLATES[] = "passes/lower/schedules/cpu.gk";

enum { LANE_BYTES = 128, VECTOR_BYTES = 64, FEW_TERMS = 32 };

static bool is_range_variable(gk_node *node, void *ranges) {
    GKI_EACH (range, (const gk_node *)ranges)
        if (node->kind == GK_NAME && node->decl == range) return true;
    return false;
}

static bool find_widest(gk_node *node, void *widest) {
    size_t size = node->kind == GK_INDEX && node->type ? gki_leaf(node->type)->alignment : 0;
    if (size > *(size_t *)widest) *(size_t *)widest = size;
    return false;
}

static bool is_long_reduction(gk_node *node, void *data) {
    (void)data;
    if (node->kind == GK_CALL_OF && node->decl) return node->decl->effects & (GKI_LOOPS | GKI_REDUCES);
    if (gki_rule_of(node) != GKI_RULE_REDUCTION) return false;
    int64_t terms = gki_constant_count(gki_last(node)->kids[0]);
    return terms < 0 || terms > FEW_TERMS || gki_last(node)->kids[1]->effects & GKI_REDUCES;
}

/* Whether iterations loop, other than over a few terms, which are unrolled. */
static bool loops(const gki_forall *forall) {
    return forall->body->effects & GKI_LOOPS || gki_find(forall->body, is_long_reduction, NULL);
}

/* Asks for vectors of the widest element. Only an innermost loop that may run in any order can have them. */
static gk_node *vector_hint(const gki_forall *forall) {
    gk_context *cx = forall->l->cx;
    size_t widest = 0;
    gki_find(forall->body, find_widest, &widest);
    if (forall->total && forall->monoid.type->size > widest) widest = forall->monoid.type->size;
    if (!widest || widest > 8 || (widest & (widest - 1)) || loops(forall) || forall->body->effects & GKI_VISIBLE ||
        (forall->total && !forall->monoid.any_order))
        return gki_nothing(cx);
    return gki_builtin_call(cx, GKI_VECTORIZE, GKI_KIDS(gki_int(cx, VECTOR_BYTES / (int64_t)widest)));
}

static gk_node *run(const gki_forall *forall, gk_node *index, gk_node *first, gk_node *end, gk_node *body) {
    gk_context *cx = forall->l->cx;
    const gki_monoid *monoid = &forall->monoid;
    bool in_lanes = forall->total && monoid->any_order && gki_is_scalar(monoid->type) &&
                    gki_is_floating(monoid->type) && !(body->effects & GKI_REDUCES);
    gk_node *lockstep = forall->total ? NULL : gki_run_in_lockstep(forall->l, index, first, end, body);
    if (lockstep) return lockstep;
    if (!in_lanes)
        return gki_fragment(cx, TEMPLATES, "run",
                            GKI_BINDINGS({"$i", index}, {"$first", first}, {"$end", end}, {"$body", body},
                                         {"$hint", vector_hint(forall)}));
    return gki_monoid_fragment(monoid, TEMPLATES, "run_in_lanes",
                               GKI_BINDINGS({"$i", index}, {"$first", first}, {"$end", end}, {"$body", body},
                                            {"$hint", vector_hint(forall)}, {"$total", forall->total},
                                            {"$LANES", gki_int(cx, LANE_BYTES / (int64_t)monoid->type->size)}));
}

static gk_node *run_chunk(const gki_forall *forall, gk_node *first, gk_node *end) {
    gki_lowering *l = forall->l;
    gk_node *flat = gki_flat_index(forall), *body = gki_flatten_accesses(forall, forall->body, flat),
            *last = gki_last(forall->ranges);
    size_t rank = forall->ranges->count;
    if (rank == 1 || !gki_find(body, is_range_variable, forall->ranges))
        return run(forall, flat, first, end, gki_with_indices(forall, rank, flat, body));
    gk_node *row = gki_fresh_name(l, "row"), *left = gki_fresh_name(l, "left"), *right = gki_fresh_name(l, "right");
    gk_node *inner =
        gki_with_indices(forall, rank - 1, row, run(forall, gki_name(l->cx, last->name), left, right, forall->body));
    return gki_fragment(l->cx, TEMPLATES, "run_by_rows",
                        GKI_BINDINGS({"$first", first}, {"$end", end}, {"$row", row}, {"$width", gki_range_count(last)},
                                     {"$left", left}, {"$right", right},
                                     {"$origin", gki_present(last->kids[0]) ? last->kids[0] : gki_int(l->cx, 0)},
                                     {"$inner", inner}));
}

gk_node *gki_cpu_schedule(gki_forall *forall) {
    gki_lowering *l = forall->l;
    if (!l->profile->is_cpu) return NULL;
    gki_note(l, forall->source, "long vector loops, a chunk for each core");
    gk_node *first = gki_fresh_name(l, "first"), *end = gki_fresh_name(l, "end"), *work = run_chunk(forall, first, end);
    /* Iterations that loop may take long, and unequally, so they come in many small chunks. */
    gk_node *chunk =
        loops(forall) ? GKI_EXPRESSION(l->cx, "$count < 4096 ? max($count / 128, 1) : clamp($count >> 15, 1, 128) * 32",
                                       {"$count", forall->count})
                      : GKI_EXPRESSION(l->cx, "clamp($count >> 20, 1, $most) * 16384", {"$count", forall->count},
                                       {"$most", gki_int(l->cx, forall->total ? 8 : 64)});
    gki_binding bindings[] = {{"$name", gki_kernel_name(forall, forall->total ? "reduce" : "map")},
                              {"$chunk", chunk},
                              {"$count", forall->count},
                              {"$first", first},
                              {"$end", end},
                              {"$run", work},
                              {"$finish", gki_kernel_name(forall, "finish")},
                              {"$total", forall->total},
                              {"$store", forall->store}};
    if (forall->total) return gki_monoid_fragment(&forall->monoid, TEMPLATES, "fold", GKI_COUNT(bindings), bindings);
    return gki_fragment(l->cx, TEMPLATES, "map", GKI_COUNT(bindings) - 3, bindings);
}

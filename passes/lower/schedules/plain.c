/* The plain schedules: one thread for each point, and reductions and scans in chunks, in order. */
#include "passes/lower/schedules/schedules.h"

static const char TEMPLATES[] = "passes/lower/schedules/plain.gk";

static bool loop_reads_memory(gk_node *node, void *data) {
    (void)data;
    return node->effects & GKI_INDEXES &&
           ((node->kind >= GK_FOR && node->kind <= GK_DO) || node->kind == GK_GENERATOR || node->decl);
}

gk_node *gki_plain_schedule(gki_forall *forall) {
    gk_node *name = gki_kernel_name(forall, forall->total ? "reduce" : "map");
    if (!forall->total && forall->ranges->count <= 3) {
        gk_node *kernel = gki_kernel_in_place(name->name, forall->ranges, forall->body);
        /* Loops that only compute take as long as their slowest neighbour, and close points are the most alike. */
        if (forall->body->effects & GKI_LOOPS && !gki_find(forall->body, loop_reads_memory, NULL))
            kernel->flags |= GKI_SQUARE;
        return kernel;
    }
    gk_node *flat = gki_flat_index(forall), *body = gki_with_indices(forall, forall->ranges->count, flat, forall->body);
    if (!forall->total)
        return gki_fragment(name->cx, TEMPLATES, "map",
                            GKI_BINDINGS({"$name", name}, {"$i", flat}, {"$count", forall->count}, {"$body", body}));
    return gki_monoid_fragment(&forall->monoid, TEMPLATES, "fold",
                               GKI_BINDINGS({"$name", name}, {"$finish", gki_kernel_name(forall, "finish")},
                                            {"$i", flat}, {"$count", forall->count}, {"$body", body},
                                            {"$total", forall->total}, {"$store", forall->store}));
}

gk_node *gki_plain_scan(gki_lowering *l, const gk_node *program, gk_node *assign) {
    gki_forall names = {l, program};
    gki_monoid monoid = gki_monoid_of(assign->kids[1]);
    gk_node *generator = gki_last(assign->kids[1]), *range = generator->kids[0]->kids[0],
            *index = gki_name(l->cx, range->name);
    gk_node *term = gki_convert(generator->kids[1], monoid.type);
    if (gki_present(range->kids[0]))
        term = gki_substitute(term, GKI_BINDINGS({range->name, gki_binary(GKI_ADD, range->kids[0], index)}));
    return gki_monoid_fragment(
        &monoid, TEMPLATES, "scan",
        GKI_BINDINGS({"$totals", gki_kernel_name(&names, "totals")}, {"$offsets", gki_kernel_name(&names, "offsets")},
                     {"$name", gki_kernel_name(&names, "scan")}, {"$i", index}, {"$count", gki_range_count(range)},
                     {"$term", term}, {"$target", assign->kids[0]}));
}

/* A GPU's pass of one step, straight from the grids to their twins. A call with very few steps has no use for more. */
#include "passes/lower/stencil/blocking.h"

static bool suits(const gki_blocking *b) {
    for (size_t i = 0; i < b->s->grids.count; i++)
        for (int axis = 0; axis < b->s->rank; axis++)
            if (b->s->grids.items[i].is_written && (!b->twins[i] || !gki_spans_domain(b, i, axis))) return false;
    return b->s->stages.count == 1;
}

bool gki_direct_pass(const gki_blocking *b, gki_pass *pass) {
    const gki_stencil *s = b->s;
    const gki_stage *stage = &s->stages.items[0];
    if (!suits(b)) return false;
    gk_node *position[GKI_STENCIL_RANK], *targets[GKI_STENCIL_GRIDS], *ranges = NULL, *keep = NULL, *others = NULL;
    gk_node **taps = GKI_NEW(b->cx, gk_node *, stage->taps.count);
    for (int axis = 0; axis < s->rank; axis++) {
        position[axis] = gki_fresh_name(s->l, stage->ranges[axis]->name);
        ranges = gki_then(ranges, gki_range(position[axis]->name, gki_nothing(b->cx), b->axes[axis].extent));
    }
    for (size_t i = 0; i < stage->taps.count; i++) {
        const gki_tap *tap = &stage->taps.items[i];
        taps[i] = gki_read_tap(s, tap, gki_reference(s->grids.items[tap->grid].decl), position, stage);
    }
    for (size_t i = 0; i < s->grids.count && b->twins[i]; i++) {
        const gki_stencil_grid *grid = &s->grids.items[i];
        gk_node *target = gki_grid_cell(grid, b->twins[i], s->rank, position), **copies = &others;
        for (size_t j = 0; j < stage->outputs.count; j++)
            if (stage->outputs.items[j] == i) targets[j] = target, copies = &keep;
        *copies = gki_then(*copies, gki_assign(GKI_NO_OPERATOR, target,
                                               gki_grid_cell(grid, gki_reference(grid->decl), s->rank, position)));
    }
    gk_node *runs = gki_and(gki_binary(GKI_GT, b->count, gki_int(b->cx, 0)), gki_in_ranges(b, stage, position));
    gk_node *rule = gki_then(gki_declare_signals(stage, b->step),
                             gki_apply_rule(s, stage, &(gki_site){taps, position, targets, b->step}));
    *pass = (gki_pass){gki_kernel_in_place(gki_format(b->cx, "%s_step", s->program->name),
                                           gki_make(b->cx, GK_LIST, 1, &ranges),
                                           gki_then(gki_either_way(runs, rule, keep), others)),
                       gki_int(b->cx, 1)};
    return true;
}

/* The CPU's schedule for a lone stencil that reads across edges. Cells away from the edges pay for no boundary mode,
 * so they go in vectors. On a GPU the modes hide behind the loads. */
#include "passes/lower/stencil/blocking.h"

enum { RUN = 1 << 14, WINDOW_TAPS = 9 };

typedef struct split {
    const gki_stencil *s;
    const gki_stage *stage;
    gki_quoter q;
    gk_node *arrays[GKI_STENCIL_GRIDS]; /* that the taps read */
    gk_node *position[GKI_STENCIL_RANK], *calm_first[GKI_STENCIL_RANK], *calm_end[GKI_STENCIL_RANK];
} split;

static bool is_worth_splitting(const gki_stencil *s) {
    const gki_stage *stage = &s->stages.items[0];
    /* Sliding windows share more work than this would save. */
    if (stage->forall->effects & GKI_REDUCES && (s->rank == 1 || stage->taps.count > WINDOW_TAPS)) return false;
    if (stage->rule->effects & (GKI_LOOPS | GKI_REDUCES)) return false;
    for (size_t i = 0; i < stage->taps.count; i++)
        for (int axis = 0; axis < s->rank; axis++)
            if (stage->taps.items[i].offset[axis] && stage->taps.items[i].mode[axis]) return true;
    return false;
}

static gk_node *run_rule(const split *p, bool anywhere) {
    const gki_stage *stage = p->stage;
    gk_node **taps = GKI_NEW(p->s->l->cx, gk_node *, stage->taps.count), *targets[GKI_STENCIL_GRIDS];
    for (size_t i = 0; i < stage->taps.count; i++)
        taps[i] =
            gki_read_tap(p->s, &stage->taps.items[i], p->arrays[stage->taps.items[i].grid], p->position, anywhere);
    for (size_t i = 0; i < stage->outputs.count; i++)
        targets[i] = gki_cell(gki_reference(p->s->grids.items[stage->outputs.items[i]].decl), p->s->rank, p->position);
    return gki_apply_rule(p->s, stage, taps, p->position, NULL, targets);
}

/* The rule's results are always stored, so each output must have a cell for each iteration. */
static bool outputs_hold_ranges(const gki_stencil *s, const gki_stage *stage) {
    for (size_t i = 0; i < stage->outputs.count; i++)
        for (int axis = 0; axis < s->rank; axis++)
            if (!gki_stays_inside(stage, &s->grids.items[stage->outputs.items[i]], axis, 0)) return false;
    return true;
}

static gk_node *take_snapshots(split *p) {
    const gki_stencil *s = p->s;
    gk_node *snapshots = NULL;
    for (size_t i = 0; i < s->grids.count; i++) p->arrays[i] = gki_reference(s->grids.items[i].decl);
    for (const gki_tap *tap = p->stage->taps.items; tap < p->stage->taps.items + p->stage->taps.count; tap++) {
        const gki_stencil_grid *grid = &s->grids.items[tap->grid];
        gk_node *array = p->arrays[tap->grid];
        if (!grid->is_written || array->decl != grid->decl || !(tap->offset[0] || tap->offset[1] || tap->offset[2]))
            continue;
        gk_node *copy = p->arrays[tap->grid] = gki_fresh_name(s->l, gki_format(s->l->cx, "old_%s", array->name));
        snapshots = gki_then(snapshots, gki_take_snapshot(s->l, grid->decl, copy));
    }
    return snapshots;
}

static gk_node *is_calm(const split *p, int axes) {
    gk_node *calm = axes ? NULL : gki_literal(p->s->l->cx, GK_BOOL, gki_integer_value(true));
    for (int axis = 0; axis < axes; axis++)
        calm = gki_and(gki_and(calm, gki_binary(GKI_GE, p->position[axis], p->calm_first[axis])),
                       gki_binary(GKI_LT, p->position[axis], p->calm_end[axis]));
    return calm;
}

static gk_node *in_runs(split *p, const char *name) {
    gk_context *cx = p->s->l->cx;
    gk_node *ranges = p->stage->forall->kids[0], *rows = gki_int(cx, 1), *indices = NULL;
    int last = p->s->rank - 1;
    gki_bind_names(&p->q, "", "$row");
    for (int axis = last; axis-- > 0;) {
        gk_node *count = gki_range_count(ranges->kids[axis]);
        gk_node *index = GKI_QUOTE(&p->q, axis ? "$first + $row / $inner % $count" : "$first + $row / $inner",
                                   {"$first", p->stage->first[axis]}, {"$inner", rows}, {"$count", count});
        indices = gki_then(indices, gki_variable(cx, gki_scalar(GKI_ISIZE), p->position[axis]->name, index));
        rows = axis == last - 1 ? count : gki_binary(GKI_MUL, count, rows);
    }
    return GKI_FILL(&p->q, "in_runs", {"$name", gki_name(cx, name)}, {"$RUN", gki_int(cx, RUN)}, {"$rows", rows},
                    {"$width", gki_range_count(ranges->kids[last])}, {"$left", p->stage->first[last]},
                    {"$indices", indices}, {"$i", p->position[last]}, {"$is_calm", is_calm(p, last)},
                    {"$calm_first", p->calm_first[last]}, {"$calm_end", p->calm_end[last]},
                    {"$anywhere", run_rule(p, true)}, {"$calm", run_rule(p, false)});
}

gk_node *gki_split_schedule(gki_stencil *s) {
    gk_context *cx = s->l->cx;
    split p = {s, &s->stages.items[0], {s->l, "passes/lower/stencil/split.gk"}};
    if (s->steps || !s->l->profile->is_cpu || !is_worth_splitting(s) || !outputs_hold_ranges(s, p.stage)) return NULL;
    gk_node *snapshots = take_snapshots(&p), *ranges = p.stage->forall->kids[0];
    for (int axis = 0; axis < s->rank; axis++) {
        p.position[axis] = gki_name(cx, ranges->kids[axis]->name);
        p.calm_first[axis] = p.stage->first[axis];
        p.calm_end[axis] = p.stage->end[axis];
        gki_narrow_to_calm(s, p.stage, axis, &p.calm_first[axis], &p.calm_end[axis]);
    }
    gki_note(s->l, s->source, "a stencil whose inner cells skip the boundary modes");
    const char *name = gki_format(cx, "%s_stencil", s->program->name);
    return gki_then(snapshots, in_runs(&p, name));
}

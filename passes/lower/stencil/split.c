/* Single steps on a CPU: of a lone stencil that reads across edges, and of a time loop that tiles would not speed up.
 * Cells away from the edges pay for no boundary mode, so they go in vectors. On a GPU the modes hide behind the loads.
 */
#include "passes/lower/stencil/blocking.h"

enum { RUN = 1 << 14, WINDOW_TAPS = 9 };

typedef struct split {
    const gki_stencil *s;
    const gki_stage *stage;
    gki_holes q;
    gk_node *from[GKI_STENCIL_GRIDS], *to[GKI_STENCIL_GRIDS]; /* the arrays that are read and written */
    gk_node *ranges, *step;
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
        taps[i] = gki_read_tap(p->s, &stage->taps.items[i], p->from[stage->taps.items[i].grid], p->position, anywhere);
    for (size_t i = 0; i < stage->outputs.count; i++)
        targets[i] = gki_cell(p->to[stage->outputs.items[i]], p->s->rank, p->position);
    return gki_apply_rule(p->s, stage, taps, p->position, p->step, targets);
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
    for (const gki_tap *tap = p->stage->taps.items; tap < GKI_END(&p->stage->taps); tap++) {
        const gki_stencil_grid *grid = &s->grids.items[tap->grid];
        gk_node *array = p->from[tap->grid];
        if (!grid->is_written || array->decl != grid->decl || !(tap->offset[0] || tap->offset[1] || tap->offset[2]))
            continue;
        gk_node *copy = p->from[tap->grid] = gki_fresh_name(s->l, gki_format(s->l->cx, "old_%s", array->name));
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

static gk_node *first_of(gk_node *range) {
    return gki_present(range->kids[0]) ? range->kids[0] : gki_int(range->cx, 0);
}

static gk_node *in_runs(split *p, gk_node *calm_rows, gk_node *anywhere) {
    gk_context *cx = p->s->l->cx;
    gk_node *const *ranges = p->ranges->kids, *rows = gki_int(cx, 1), *indices = NULL;
    int last = p->s->rank - 1;
    gki_name_holes_after(&p->q, "", "$row");
    for (int axis = last; axis-- > 0;) {
        gk_node *count = gki_range_count(ranges[axis]);
        gk_node *index = GKI_QUOTE(&p->q, axis ? "$first + $row / $inner % $count" : "$first + $row / $inner",
                                   {"$first", first_of(ranges[axis])}, {"$inner", rows}, {"$count", count});
        indices = gki_then(indices, gki_variable(cx, gki_scalar(GKI_ISIZE), p->position[axis]->name, index));
        rows = axis == last - 1 ? count : gki_binary(GKI_MUL, count, rows);
    }
    return GKI_FILL(&p->q, "in_runs", {"$name", gki_name(cx, gki_format(cx, "%s_stencil", p->s->program->name))},
                    {"$RUN", gki_int(cx, RUN)}, {"$rows", rows}, {"$width", gki_range_count(ranges[last])},
                    {"$left", first_of(ranges[last])}, {"$indices", indices}, {"$i", p->position[last]},
                    {"$is_calm", calm_rows}, {"$calm_first", p->calm_first[last]}, {"$calm_end", p->calm_end[last]},
                    {"$anywhere", anywhere}, {"$calm", run_rule(p, false)});
}

static split begin_split(const gki_stencil *s) {
    split p = {s, &s->stages.items[0], {s->l, "passes/lower/stencil/split.gk"}};
    p.ranges = p.stage->forall->kids[0];
    for (size_t i = 0; i < s->grids.count; i++) p.from[i] = p.to[i] = gki_reference(s->grids.items[i].decl);
    for (int axis = 0; axis < s->rank; axis++) {
        p.position[axis] = gki_fresh_name(s->l, p.ranges->kids[axis]->name);
        p.calm_first[axis] = p.stage->first[axis];
        p.calm_end[axis] = p.stage->end[axis];
        gki_narrow_to_calm(s, p.stage, axis, &p.calm_first[axis], &p.calm_end[axis]);
    }
    return p;
}

gk_node *gki_split_schedule(gki_stencil *s) {
    if (s->steps || !s->l->profile->is_cpu || !is_worth_splitting(s) || !outputs_hold_ranges(s, &s->stages.items[0]))
        return NULL;
    split p = begin_split(s);
    gk_node *snapshots = take_snapshots(&p);
    gki_note(s->l, s->source, "a stencil whose inner cells skip the boundary modes");
    return gki_then(snapshots, in_runs(&p, is_calm(&p, s->rank - 1), run_rule(&p, true)));
}

bool gki_direct_pass(const gki_blocking *b, gki_pass *pass) {
    const gki_stencil *s = b->s;
    if (s->stages.count > 1) return false;
    split p = begin_split(s);
    gk_node *keep = NULL, *stepping = gki_binary(GKI_GT, b->count, gki_int(b->cx, 0));
    for (size_t i = 0; i < s->grids.count; i++) {
        if (!b->twins[i]) continue;
        for (int axis = 0; axis < s->rank; axis++)
            if (!gki_spans_domain(b, i, axis)) return false;
        p.to[i] = b->twins[i];
        keep = gki_then(keep, gki_assign(GKI_NO_OPERATOR, gki_cell(p.to[i], s->rank, p.position),
                                         gki_cell(p.from[i], s->rank, p.position)));
    }
    for (int axis = 0; axis < s->rank; axis++)
        p.ranges = gki_with_kid(p.ranges, (size_t)axis,
                                gki_range(p.position[axis]->name, gki_nothing(b->cx), b->axes[axis].extent));
    p.step = b->step;
    gk_node *anywhere =
        gki_either_way(gki_and(gki_in_ranges(b, p.stage, p.position), stepping), run_rule(&p, true), keep);
    *pass = (gki_pass){in_runs(&p, gki_and(stepping, is_calm(&p, s->rank - 1)), anywhere), gki_int(b->cx, 1),
                       "one step a pass, between two buffers"};
    return true;
}

/* A lone stencil on a CPU. Cells away from the edges pay for no boundary mode and no test, so they go in vectors. On a
 * GPU the modes hide behind the loads. */
#include "passes/lower/stencil/blocking.h"

enum { RUN = 1 << 14, WINDOW_TAPS = 9 };

typedef struct split {
    const gki_stencil *s;
    const gki_stage *stage;
    gki_holes q;
    gk_node *from[GKI_STENCIL_GRIDS], *to[GKI_STENCIL_GRIDS]; /* the arrays that are read and written */
    gk_node *ranges;
    gk_node *position[GKI_STENCIL_RANK], *calm_first[GKI_STENCIL_RANK], *calm_end[GKI_STENCIL_RANK];
} split;

static bool is_worth_splitting(const gki_stencil *s) {
    const gki_stage *stage = &s->stages.items[0];
    /* Sliding windows share more work than this would save. */
    if (stage->statement->effects & GKI_REDUCES && (s->rank == 1 || (s->rank == 2 && stage->taps.count > WINDOW_TAPS)))
        return false;
    if (stage->rule->effects & (GKI_LOOPS | GKI_REDUCES)) return false;
    for (size_t i = 0; i < stage->taps.count; i++)
        for (int axis = 0; axis < s->rank; axis++)
            if (stage->taps.items[i].offset[axis] && stage->taps.items[i].mode[axis]) return true;
    return stage->tests.count;
}

static gk_node *run_rule(const split *p, bool anywhere) {
    const gki_stage *stage = p->stage;
    gk_node **taps = GKI_NEW(p->s->l->cx, gk_node *, stage->taps.count), *targets[GKI_STENCIL_GRIDS];
    for (size_t i = 0; i < stage->taps.count; i++)
        taps[i] = gki_read_tap(p->s, &stage->taps.items[i], p->from[stage->taps.items[i].grid], p->position,
                               anywhere ? stage : NULL);
    for (size_t i = 0; i < stage->outputs.count; i++)
        targets[i] = gki_grid_cell(&p->s->grids.items[stage->outputs.items[i]], p->to[stage->outputs.items[i]],
                                   p->s->rank, p->position);
    return gki_apply_rule(p->s, stage, &(gki_site){taps, p->position, targets, .is_calm = !anywhere});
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
        gk_node *copy = gki_fresh_name(s->l, gki_format(s->l->cx, "old_%s", array->name));
        for (size_t i = 0; i < s->grids.count; i++)
            if (s->grids.items[i].decl == grid->decl) p->from[i] = copy;
        snapshots = gki_then(snapshots, gki_take_snapshot(s->l, grid->decl, copy));
    }
    return snapshots;
}

static gk_node *is_calm(const split *p, int axes) {
    gk_node *calm = axes ? NULL : gki_truth(p->s->l->cx, true);
    for (int axis = 0; axis < axes; axis++)
        calm = gki_and(gki_and(calm, gki_binary(GKI_GE, p->position[axis], p->calm_first[axis])),
                       gki_binary(GKI_LT, p->position[axis], p->calm_end[axis]));
    return calm;
}

static gk_node *in_runs(split *p, gk_node *calm_rows, gk_node *anywhere) {
    gk_context *cx = p->s->l->cx;
    gk_node *const *ranges = p->ranges->kids, *rows = gki_int(cx, 1), *indices = NULL;
    int last = p->s->rank - 1;
    gki_name_holes_after(&p->q, "", "$row");
    for (int axis = last; axis-- > 0;) {
        gk_node *count = gki_range_count(ranges[axis]);
        gk_node *index = GKI_QUOTE(&p->q, axis ? "$first + $row / $inner % $count" : "$first + $row / $inner",
                                   {"$first", gki_first_of(ranges[axis])}, {"$inner", rows}, {"$count", count});
        indices = gki_then(indices, gki_variable(cx, gki_scalar(GKI_ISIZE), p->position[axis]->name, index));
        rows = axis == last - 1 ? count : gki_binary(GKI_MUL, count, rows);
    }
    return GKI_FILL(&p->q, "in_runs", {"$name", gki_name(cx, gki_format(cx, "%s_stencil", p->s->program->name))},
                    {"$RUN", gki_int(cx, RUN)}, {"$rows", rows}, {"$width", gki_range_count(ranges[last])},
                    {"$left", gki_first_of(ranges[last])}, {"$indices", indices}, {"$i", p->position[last]},
                    {"$is_calm", calm_rows}, {"$calm_first", p->calm_first[last]}, {"$calm_end", p->calm_end[last]},
                    {"$anywhere", anywhere}, {"$calm", run_rule(p, false)});
}

static split begin_split(const gki_stencil *s) {
    split p = {s, &s->stages.items[0], {s->l, "passes/lower/stencil/split.gk"}};
    p.ranges = p.stage->statement->kids[0];
    for (size_t i = 0; i < s->grids.count; i++) p.from[i] = p.to[i] = gki_reference(s->grids.items[i].decl);
    for (int axis = 0; axis < s->rank; axis++) {
        p.ranges = gki_with_kid(p.ranges, (size_t)axis, (gk_node *)p.stage->ranges[axis]);
        p.position[axis] = gki_fresh_name(s->l, p.ranges->kids[axis]->name);
        p.calm_first[axis] = p.stage->first[axis];
        p.calm_end[axis] = p.stage->end[axis];
        gki_narrow_to_calm(s, p.stage, axis, &p.calm_first[axis], &p.calm_end[axis]);
    }
    return p;
}

typedef struct surroundings {
    gki_lowering *l;
    gk_node *module, *program;
} surroundings;

static gk_node *visit(gk_node *node, void *data) {
    surroundings around = *(surroundings *)data;
    if (!(node->effects & GKI_PARALLEL) || node->kind == GK_KERNEL) return node;
    if (node->kind == GK_PROGRAM) around.program = node;
    if (node->kind != GK_FORALL) return gki_map_kids(node, visit, &around);
    gki_stencil s = {around.l, around.module, around.program, node};
    if (!gki_may_be_stencil(node) || gki_recognise_stencil(&s) || !is_worth_splitting(&s) ||
        !outputs_hold_ranges(&s, &s.stages.items[0]))
        return node;
    split p = begin_split(&s);
    gk_node *snapshots = take_snapshots(&p), *runs = in_runs(&p, is_calm(&p, s.rank - 1), run_rule(&p, true));
    gki_note(s.l, node, "a stencil whose inner cells skip the boundary modes");
    return gki_place_kernels(&s, gki_make(s.l->cx, GK_BLOCK, GKI_KIDS(gki_then(snapshots, runs))));
}

gk_node *gki_split_stencils(gki_lowering *l, gk_node *module) {
    bool applies = l->profile->is_cpu && !l->cx->options[GK_PLAIN];
    return applies ? gki_map_kids(module, visit, &(surroundings){l, module}) : module;
}

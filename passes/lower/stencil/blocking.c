/* The schedule that blocks a time loop: what one step does along each axis, which passes suit, and the plan that
 * runs them. */
#include "passes/lower/stencil/blocking.h"

#include <stdlib.h>

enum {
    SMALL_GRID = 1 << 19, /* cells: fewer cannot keep a GPU's pipelines busy */
    LARGE_GRID = 1 << 26,
    NARROW_ROW = 48,
    MATH_OPERATIONS = 16,
    WIDE_WINDOW = 32 /* taps */
};

/* By defining this, tests reach the pipeline with small grids, and tiles with rules that they do not pay for. */
static const char ANY_SIZE[] = "pipeline_any_size";

void gki_tap_span(const gki_tap *tap, int axis, int *least, int *greatest) {
    int offset = tap->offset[axis], other = offset;
    if (offset && tap->mode[axis] == GK_CLAMP) other = 0;
    if (offset && tap->mode[axis] == GK_MIRROR) other = offset > 0 ? 1 - offset : -1 - offset;
    *least = offset < other ? offset : other;
    *greatest = gki_greater(offset, other);
}

gki_reach gki_stage_reach(const gki_stencil *s, const gki_stage *stage, int axis) {
    gki_reach reach = {0, 0};
    for (size_t i = 0; i < stage->taps.count; i++) {
        int least = 0, greatest = 0;
        if (s->grids.items[stage->taps.items[i].grid].is_written)
            gki_tap_span(&stage->taps.items[i], axis, &least, &greatest);
        reach = (gki_reach){gki_greater(reach.below, -least), gki_greater(reach.above, greatest)};
    }
    return reach;
}

bool gki_spans_domain(const gki_blocking *b, size_t grid, int axis) {
    return gki_same_number(b->s->grids.items[grid].extent[axis], b->axes[axis].extent);
}

gk_node *gki_domain_cells(const gki_blocking *b) {
    gk_node *cells = gki_call(b->cx, "long", 1, &b->axes[0].extent);
    for (int axis = 1; axis < b->s->rank; axis++) cells = gki_binary(GKI_MUL, cells, b->axes[axis].extent);
    return cells;
}

static bool is_whole_axis(const gki_blocking *b, const gki_stage *stage, int axis) {
    return stage->covers[axis] && gki_spans_domain(b, stage->outputs.items[0], axis);
}

static bool has_ranges(const gki_blocking *b, const gki_stage *stage) {
    for (int axis = 0; axis < b->s->rank; axis++)
        if (!is_whole_axis(b, stage, axis)) return true;
    return false;
}

gk_node *gki_in_ranges(const gki_blocking *b, const gki_stage *stage, gk_node *const position[]) {
    gk_node *inside = NULL;
    for (int axis = 0; axis < b->s->rank; axis++)
        if (!is_whole_axis(b, stage, axis))
            inside = gki_and(gki_and(inside, gki_binary(GKI_GE, position[axis], stage->first[axis])),
                             gki_binary(GKI_LT, position[axis], stage->end[axis]));
    return inside;
}

/* The greater or the lesser of two bounds. */
static gk_node *tighter(gki_builtin pick, gk_node *bound, gk_node *other) {
    int64_t gap = 0;
    if (!gki_constant_difference(bound, other, &gap)) return gki_builtin_call(other->cx, pick, GKI_KIDS(bound, other));
    return (gap > 0) == (pick == GKI_MAX) ? bound : other;
}

void gki_narrow_to_calm(const gki_stencil *s, const gki_stage *stage, int axis, gk_node **first, gk_node **end) {
    *first = tighter(GKI_MAX, *first, stage->first[axis]);
    *end = tighter(GKI_MIN, *end, stage->end[axis]);
    for (const gki_edge_test *test = stage->tests.items; test < GKI_END(&stage->tests); test++) {
        if (test->axis == axis && test->is_high) *end = tighter(GKI_MIN, *end, test->bound);
        if (test->axis == axis && !test->is_high)
            *first = tighter(GKI_MAX, *first, gki_plus(test->bound, test->is_equality));
    }
    for (size_t grid = 0; grid < s->grids.count; grid++) {
        int below = -GKI_STENCIL_RADIUS, above = -GKI_STENCIL_RADIUS;
        for (const gki_tap *tap = stage->taps.items; tap < GKI_END(&stage->taps); tap++) {
            if (tap->grid != grid) continue;
            below = gki_greater(below, -tap->offset[axis]);
            above = gki_greater(above, tap->offset[axis]);
        }
        if (below + above < 0) continue;
        *first = tighter(GKI_MAX, *first, gki_int(s->l->cx, below));
        *end = tighter(GKI_MIN, *end, gki_plus(s->grids.items[grid].extent[axis], -above));
    }
}

static const char *find_domain(gki_blocking *b, int axis) {
    gki_axis *a = &b->axes[axis];
    a->extent = b->s->grids.items[0].extent[axis];
    for (size_t i = 1; i < b->s->grids.count; i++) {
        const gki_stencil_grid *grid = &b->s->grids.items[i];
        int64_t gap = 0;
        if (!grid->is_written) continue;
        if (!gki_constant_difference(grid->extent[axis], a->extent, &gap))
            return gki_format(b->cx, "the shape of '%s' is unrelated to the other written grids'", grid->decl->name);
        if (gap > 0) a->extent = grid->extent[axis];
    }
    return NULL;
}

static const char *describe_axis(gki_blocking *b, int axis) {
    const gki_stencil *s = b->s;
    gki_axis *a = &b->axes[axis];
    a->calm_first = gki_int(b->cx, 0);
    a->calm_end = a->extent;
    a->is_seamless = true;
    for (const gki_stage *stage = s->stages.items; stage < GKI_END(&s->stages); stage++) {
        gki_reach reach = gki_stage_reach(s, stage, axis);
        a->reach = (gki_reach){a->reach.below + reach.below, a->reach.above + reach.above};
        if (!stage->is_pinned) gki_narrow_to_calm(s, stage, axis, &a->calm_first, &a->calm_end);
        a->is_seamless &= stage->is_pinned || is_whole_axis(b, stage, axis);
        for (size_t i = 0; i < stage->tests.count; i++) a->is_seamless &= stage->tests.items[i].axis != axis;
        for (const gki_tap *tap = stage->taps.items; tap < GKI_END(&stage->taps); tap++) {
            const gki_stencil_grid *grid = &s->grids.items[tap->grid];
            gk_boundary mode = tap->mode[axis];
            int offset = tap->offset[axis];
            bool spans = gki_spans_domain(b, tap->grid, axis);
            if (mode && !spans && grid->is_written && mode != GK_ZERO)
                return gki_format(b->cx, "'%s' has a boundary mode, and is smaller than another grid",
                                  grid->decl->name);
            a->wraps |= offset && mode == GK_WRAP && spans;
            a->is_seamless &= spans && (!offset || mode == GK_WRAP);
        }
    }
    a->is_seamless &= a->wraps;
    /* A range's bounds may be long, and far outside the domain. */
    a->calm_first = tighter(GKI_MIN, a->calm_first, a->extent);
    a->calm_end = tighter(GKI_MAX, a->calm_end, gki_int(b->cx, 0));
    return NULL;
}

static bool count_operation(gk_node *node, void *data) {
    int *operations = data;
    if (node->kind == GK_CALL_OF && node->decl && *operations < 1 << 16) gki_find(node->decl, count_operation, data);
    if (gki_known(node)) return false;
    bool divides = gki_is_op(node, GK_BINARY, GKI_DIV) || gki_is_op(node, GK_BINARY, GKI_MOD);
    int cost = node->kind == GK_BINARY || node->kind == GK_SELECT ||
               (node->kind == GK_INDEX && !gki_known(node->kids[1])) || node->kind == GK_IF ||
               (node->kind == GK_ASSIGN && node->op) || gki_rule_of(node) == GKI_RULE_NUMERIC;
    if (divides) cost = gki_is_integer(node->type) && gki_known(node->kids[1]) ? 3 : MATH_OPERATIONS / 2;
    if (gki_rule_of(node) == GKI_RULE_MATH) cost = MATH_OPERATIONS;
    *operations += cost * (cost && node->type && gki_is_vector(node->type) ? node->type->lanes : 1);
    return false;
}

static bool writes(const gki_stage *stage, size_t grid) {
    for (size_t i = 0; i < stage->outputs.count; i++)
        if (stage->outputs.items[i] == grid) return true;
    return false;
}

/* The stage that makes a grid anew before any reads it, if the grid is transient; or NULL. A rule that may leave its
 * cell as it was has a tap for that. */
static const gki_stage *maker_of(const gki_blocking *b, size_t grid) {
    const gki_stencil *s = b->s;
    const gki_stage *maker = NULL;
    if (s->grids.items[grid].parting || gki_outlives(s->program, s->source, s->grids.items[grid].decl)) return NULL;
    for (const gki_stage *stage = s->stages.items; stage < GKI_END(&s->stages); stage++) {
        for (size_t i = 0; !maker && i < stage->taps.count; i++)
            if (stage->taps.items[i].grid == grid) return NULL;
        if (!writes(stage, grid)) continue;
        if (maker ? has_ranges(b, maker) : stage->is_pinned) return NULL;
        if (!maker) maker = stage;
    }
    return maker;
}

static const char *describe(gki_blocking *b) {
    gki_stencil *s = b->s;
    for (int axis = 0; axis < s->rank; axis++) {
        const char *obstacle = find_domain(b, axis);
        if (!obstacle) obstacle = describe_axis(b, axis);
        if (obstacle) return obstacle;
    }
    b->operations = 1;
    for (size_t i = 0; i < s->stages.count; i++) {
        if (s->stages.items[i].rule->effects & (GKI_LOOPS | GKI_REDUCES))
            return "the rule loops, so the halos would cost more than the passes that they save";
        if (s->stages.items[i].statement->effects & GKI_REDUCES && s->stages.items[i].taps.count > WIDE_WINDOW)
            return "the rule reduces a wide window, which takes longer than a pass over memory";
        if (!s->stages.items[i].is_pinned) gki_find(s->stages.items[i].rule, count_operation, &b->operations);
    }
    for (size_t i = 0; i < s->grids.count; i++) {
        const gki_stencil_grid *grid = &s->grids.items[i];
        const gki_stage *maker = grid->is_written ? maker_of(b, i) : NULL;
        b->is_loaded[i] = !maker || has_ranges(b, maker);
        b->traffic += (int)grid->element->size * (maker ? 0 : grid->is_written ? 2 : 1);
        if (!grid->is_written || maker) continue;
        b->twins[i] =
            grid->part ? b->twins[i - 1] : gki_fresh_name(s->l, gki_format(b->cx, "next_%s", grid->decl->name));
    }
    b->step = gki_fresh_name(s->l, "first_step");
    b->count = gki_fresh_name(s->l, "count");
    b->passes = gki_fresh_name(s->l, "passes");
    return NULL;
}

static gki_nodes inputs_of(const gki_stencil *s) {
    gki_nodes inputs = {0};
    for (size_t i = 0; i < s->grids.count; i++) gki_add_input(&inputs, s->grids.items[i].decl);
    for (const gki_stage *stage = s->stages.items; stage < GKI_END(&s->stages); stage++) {
        for (int axis = 0; axis < s->rank; axis++)
            gki_add_inputs_of(&inputs, gki_then(stage->first[axis], stage->end[axis]));
        for (size_t i = 0; i < stage->tests.count; i++) gki_add_inputs_of(&inputs, stage->tests.items[i].bound);
        for (size_t i = 0; i < stage->signals.count; i++) gki_add_inputs_of(&inputs, stage->signals.items[i]->kids[1]);
        for (size_t i = 0; i < stage->inputs.count; i++) gki_add_input(&inputs, stage->inputs.items[i]);
    }
    return inputs;
}

static gk_node *twin_of(const gki_blocking *b, const gk_node *decl) {
    for (size_t i = 0; i < b->s->grids.count; i++)
        if (b->s->grids.items[i].decl == decl) return b->twins[i];
    return NULL;
}

/* Makes a program of a pass, and gives the statements that launch it once. */
static gk_node *launch_of(const gki_blocking *b, const gki_holes *q, const gki_pass *pass) {
    const gki_stencil *s = b->s;
    gk_context *cx = b->cx;
    gki_nodes inputs = inputs_of(s);
    gk_node *parameters = NULL, *there = NULL, *back = NULL;
    for (size_t i = 0; i < inputs.count; i++) {
        gk_node *input = gki_reference(inputs.items[i]), *twin = twin_of(b, inputs.items[i]);
        parameters = gki_then(parameters, gki_parameter_for(inputs.items[i], input->name, twin && pass->batch));
        there = gki_then(gki_then(there, input), twin);
        back = gki_then(gki_then(back, twin), input);
        if (twin) parameters = gki_then(parameters, gki_parameter_for(inputs.items[i], twin->name, true));
    }
    parameters = gki_then(parameters, gki_scalar_parameter(gki_scalar(GK_LONG), b->step));
    parameters = gki_then(parameters, gki_scalar_parameter(gki_scalar(GK_INT), b->count));
    parameters = gki_then(parameters, gki_scalar_parameter(gki_scalar(GK_INT), b->passes));
    const char *name = gki_fresh(&s->l->names, gki_format(cx, "%s_pass", s->program->name));
    gk_node *body = gki_place_kernels(s, gki_make(cx, GK_BLOCK, 1, &pass->body));
    gk_node *program = gki_make_named(
        cx, GK_PROGRAM, name,
        GKI_KIDS(gki_make(cx, GK_LIST, 0, NULL), gki_type_node(cx, &gki_void_type), parameters, gki_nothing(cx), body));
    gki_take_names(&s->l->names, program);
    GKI_PUSH(cx, &s->l->added, gki_with_flags(program, GKI_GENERATED));
    gk_node *rest = gki_then(gki_step_after(s, s->first_step, gki_say(q, "$done")), gki_then(b->count, b->passes));
    return GKI_FILL(q, "launch", {"$there", gki_call(cx, name, GKI_KIDS(there, rest))},
                    {"$back", gki_call(cx, name, GKI_KIDS(back, rest))});
}

/* The pipeline reflects an index at most once, and loads from every grid. */
static gk_node *suits_pipeline(const gki_blocking *b, const gki_pass *pipeline) {
    const gki_stencil *s = b->s;
    gk_node *suits = NULL;
    for (int axis = 0; axis < s->rank; axis++) {
        gk_node *least = b->axes[axis].extent;
        for (size_t i = 0; i < s->grids.count; i++) least = tighter(GKI_MIN, least, s->grids.items[i].extent[axis]);
        bool is_row = axis == s->rank - 1 && !b->at_any_cost;
        suits = gki_and(suits, gki_binary(GKI_GE, least, gki_int(b->cx, is_row ? NARROW_ROW : GKI_STENCIL_RADIUS)));
    }
    if (b->at_any_cost) return suits;
    /* Filling it takes so long that a few steps on a plane of middling size go faster in tiles. */
    const char *test =
        s->rank == 2 ? "$cells >= $small && ($cells >= $large || $steps >= $depth / 2)" : "$cells >= $small";
    return gki_and(GKI_QUOTE(&(gki_holes){s->l}, test, {"$cells", gki_domain_cells(b)},
                             {"$small", gki_int(b->cx, SMALL_GRID)}, {"$large", gki_int(b->cx, LARGE_GRID)},
                             {"$steps", s->steps}, {"$depth", pipeline->depth}),
                   suits);
}

/* `pipeline` may have no body. */
static gk_node *make_plan(const gki_blocking *b, const gki_pass *tiles, const gki_pass *pipeline) {
    const gki_stencil *s = b->s;
    gki_holes q = {s->l, "passes/lower/stencil/blocking.gk"};
    gk_node *twins = NULL, *pipelined = NULL;
    gki_name_holes_after(&q, "", "$done $is_away");
    gki_set_hole(&q, "$steps", s->steps);
    gki_set_hole(&q, "$count", b->count);
    gki_set_hole(&q, "$passes", b->passes);
    for (size_t i = 0; i < s->grids.count; i++)
        if (b->twins[i] && !s->grids.items[i].part)
            twins = gki_then(twins, gki_scratch(b->cx, b->twins[i]->name, s->grids.items[i].decl->type));
    if (pipeline->body) {
        pipelined = GKI_FILL(&q, "pipelined", {"$DEPTH", pipeline->depth}, {"$launch", launch_of(b, &q, pipeline)});
        pipelined = gki_either_way(suits_pipeline(b, pipeline), pipelined, NULL);
    }
    gki_pass direct;
    if (pipeline->body && gki_direct_pass(b, &direct)) {
        gk_node *is_few =
            GKI_QUOTE(&q, "$steps <= max($depth / 4, 2) && $cells >= $small", {"$depth", pipeline->depth},
                      {"$cells", gki_domain_cells(b)}, {"$small", gki_int(b->cx, b->at_any_cost ? 0 : SMALL_GRID)});
        pipelined = gki_either_way(
            is_few, GKI_FILL(&q, "pipelined", {"$DEPTH", direct.depth}, {"$launch", launch_of(b, &q, &direct)}),
            pipelined);
    }
    return GKI_FILL(&q, "plan", {"$twins", twins}, {"$pipelined", pipelined}, {"$depth", tiles->depth},
                    {"$batch", tiles->batch ? tiles->batch : gki_int(b->cx, 1)}, {"$launch", launch_of(b, &q, tiles)});
}

gk_node *gki_blocked_schedule(gki_stencil *s) {
    if (!gki_reads_neighbours(s, true)) return NULL;
    gki_blocking b = {s, s->l->cx, .at_any_cost = gki_defined(s->l->cx, ANY_SIZE) != NULL};
    gki_pass tiles = {0}, pipeline = {0};
    const char *obstacle = describe(&b);
    bool is_cpu = s->l->profile->is_cpu;
    const char *in_registers = obstacle || is_cpu || s->rank == 1 ? NULL : gki_pipeline_pass(&b, &pipeline);
    b.has_pipeline = pipeline.body;
    if (!obstacle) obstacle = is_cpu ? gki_wavefront_pass(&b, &tiles) : gki_tile_pass(&b, &tiles);
    if (obstacle) {
        gki_note(s->l, s->source, "not blocked in time: %s", obstacle);
        if (in_registers) gki_note(s->l, s->source, "not pipelined in registers: %s", in_registers);
        return NULL;
    }
    if (pipeline.body)
        gki_note(s->l, s->source, "blocked in time: %s; for small grids, %s", pipeline.summary, tiles.summary);
    else
        gki_note(s->l, s->source, "blocked in time: %s", tiles.summary);
    if (in_registers) gki_note(s->l, s->source, "not pipelined in registers: %s", in_registers);
    /* In a block, its variables hide nothing from the plan of an automaton around it. */
    return gki_make(b.cx, GK_BLOCK, GKI_KIDS(make_plan(&b, &tiles, &pipeline)));
}

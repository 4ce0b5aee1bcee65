/* The pass that offers stencils to their schedules, and what all of those need. */
#include "passes/lower/automata/automaton.h"
#include "passes/lower/stencil/blocking.h"

/* The first that applies is taken. */
static gki_stencil_schedule *const SCHEDULES[] = {
    gki_automaton_schedule,
    gki_blocked_schedule,
    gki_split_schedule,
};

static gk_node *plain_type(gk_context *cx, const gki_type *type) {
    if (!gki_is_array(type)) return gki_type_node(cx, type);
    gk_node *extent = gki_known(type->extent) ? gki_int(cx, type->extent->value.integer) : type->extent;
    return gki_make(cx, GK_ARRAY_TYPE, GKI_KIDS(plain_type(cx, type->element), extent));
}

gk_node *gki_parameter_like(const gk_node *decl, const char *name) {
    gk_node *parameter = gki_make_named(decl->cx, GK_PARAMETER, name, GKI_KIDS(plain_type(decl->cx, decl->type)));
    parameter->flags = gki_is_array(decl->type) ? GKI_CONST : 0;
    return parameter;
}

static bool add_named_input(gk_node *node, void *inputs) {
    if (node->kind == GK_NAME && node->decl && !gki_is_callable(node->decl) && !(node->decl->flags & GKI_GLOBAL))
        gki_add_input(inputs, node->decl);
    return false;
}

void gki_add_inputs_of(gki_nodes *inputs, gk_node *expression) { gki_find(expression, add_named_input, inputs); }

void gki_add_input(gki_nodes *inputs, gk_node *decl) {
    for (size_t i = 0; i < inputs->count; i++)
        if (inputs->items[i] == decl) return;
    for (const gki_type *axis = decl->type; gki_is_array(axis); axis = axis->element)
        if (!gki_known(axis->extent)) gki_add_inputs_of(inputs, axis->extent);
    GKI_PUSH(decl->cx, inputs, decl);
}

gk_node *gki_apply_rule(const gki_stencil *stencil, const gki_stage *stage, gk_node *const taps[],
                        gk_node *const position[], gk_node *step, gk_node *const targets[]) {
    gki_lowering *l = stencil->l;
    gk_context *cx = l->cx;
    gki_nodes arguments = {0};
    if (!gki_find_helper(l, stage->rule->name)) {
        GKI_PUSH(cx, &l->added, gki_with_flags(stage->rule, GKI_GENERATED));
        gki_map_put(cx, &l->helpers, stage->rule->name, stage->rule);
    }
    for (size_t i = 0; i < stage->taps.count; i++) GKI_PUSH(cx, &arguments, taps[i]);
    for (int axis = 0; stage->reads_position && axis < stencil->rank; axis++) GKI_PUSH(cx, &arguments, position[axis]);
    if (stage->reads_step) GKI_PUSH(cx, &arguments, step);
    for (size_t i = 0; i < stage->inputs.count; i++) GKI_PUSH(cx, &arguments, gki_reference(stage->inputs.items[i]));
    for (size_t i = 0; stage->outputs.count > 1 && i < stage->outputs.count; i++)
        GKI_PUSH(cx, &arguments, gki_unary(GKI_ADDRESS, targets[i]));
    gk_node *call = gki_call(cx, stage->rule->name, arguments.count, arguments.items);
    return stage->outputs.count > 1 ? call : gki_assign(GKI_NO_OPERATOR, targets[0], call);
}

gk_node *gki_read_tap(const gki_stencil *stencil, const gki_tap *tap, gk_node *array, gk_node *const position[],
                      bool anywhere) {
    for (int axis = 0; axis < stencil->rank; axis++) {
        array = gki_index(array, gki_plus(position[axis], tap->offset[axis]));
        if (anywhere) array->op = tap->mode[axis] ? tap->mode[axis] : GK_ZERO;
        gki_seal(array);
    }
    return array;
}

bool gki_reads_neighbours(const gki_stencil *stencil, bool written) {
    for (const gki_stage *stage = stencil->stages.items; stage < GKI_END(&stencil->stages); stage++)
        for (size_t i = 0; i < stage->taps.count; i++) {
            const gki_tap *tap = &stage->taps.items[i];
            bool counts = !written || stencil->grids.items[tap->grid].is_written;
            if (counts && (tap->offset[0] || tap->offset[1] || tap->offset[2])) return true;
        }
    return false;
}

static gk_node *take_place(gk_node *node, void *source) {
    if (node->kind != GK_KERNEL) return node->effects & GKI_PARALLEL ? gki_map_kids(node, take_place, source) : node;
    node = gki_clone(node);
    node->span = ((const gk_node *)source)->span;
    return node;
}

gk_node *gki_place_kernels(const gki_stencil *stencil, gk_node *plan) { return take_place(plan, stencil->source); }

static gk_node *first_plan(gki_stencil *s) {
    gk_context *cx = s->l->cx;
    for (size_t i = 0; i < GKI_COUNT(SCHEDULES); i++) {
        gk_node *plan = SCHEDULES[i](s);
        if (!plan) continue;
        plan = gki_make(cx, GK_BLOCK, GKI_KIDS(gki_list(cx, &s->prologue), gki_place_kernels(s, plan)));
        return s->steps ? gki_if(gki_binary(GKI_GT, s->steps, gki_int(cx, 0)), plan) : plan;
    }
    return NULL;
}

typedef struct surroundings {
    gki_lowering *l;
    gk_node *module, *program;
    const gk_node *loop;  /* the innermost one */
    const char *obstacle; /* why that is no stencil's, if it is not */
} surroundings;

/* Most foralls are plainly no stencils, and recognising one is not free. */
static bool may_be_stencil(gk_node *node, void *data) {
    (void)data;
    if (node->kind == GK_CALL_OF) return node->decl && node->effects & GKI_INDEXES;
    if (node->kind != GK_INDEX || gki_known(node->kids[1])) return false;
    return node->kids[1]->kind != GK_NAME || !node->kids[1]->decl || node->kids[1]->decl->kind != GK_RANGE;
}

static gk_node *visit(gk_node *node, void *data) {
    surroundings around = *(surroundings *)data;
    if (!(node->effects & GKI_PARALLEL) || node->kind == GK_KERNEL) return node;
    if (node->kind == GK_PROGRAM) around.program = node;
    if (node->kind < GK_FOR || node->kind > GK_FORALL) return gki_map_kids(node, visit, &around);
    if (!gki_find(node, may_be_stencil, NULL)) return node;
    gki_stencil s = {around.l, around.module, around.program, node};
    const char *obstacle = gki_recognise_stencil(&s);
    if (node->kind == GK_FORALL && around.obstacle && gki_reads_neighbours(&s, false))
        gki_note(s.l, around.loop, "not blocked in time: %s", around.obstacle);
    gk_node *plan = obstacle ? NULL : first_plan(&s);
    if (plan || node->kind == GK_FORALL) return plan ? plan : node;
    around.loop = node;
    around.obstacle = obstacle;
    return gki_map_kids(node, visit, &around);
}

gk_node *gki_schedule_stencils(gki_lowering *l, gk_node *module) {
    return l->cx->options[GK_PLAIN] ? module : gki_map_kids(module, visit, &(surroundings){l, module});
}

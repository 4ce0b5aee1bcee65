/* Using a stage's rule in a schedule, and passing it what it reads. */
#include "passes/lower/stencil/stencil.h"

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

gk_node *gki_scalar_parameter(const gki_type *type, const gk_node *name) {
    return gki_make_named(name->cx, GK_PARAMETER, name->name, GKI_KIDS(gki_type_node(name->cx, type)));
}

gk_node *gki_step_after(const gki_stencil *stencil, gk_node *step, gk_node *count) {
    if (stencil->loop.stride != 1) count = gki_binary(GKI_MUL, count, gki_int(step->cx, stencil->loop.stride));
    return gki_binary(GKI_ADD, step, count);
}

gk_node *gki_declare_signals(const gki_stage *stage, gk_node *step) {
    gk_node *list = NULL;
    for (size_t i = 0; i < stage->signals.count; i++)
        list = gki_then(list, gki_substitute(stage->signals.items[i], GKI_BINDINGS({"$step", step})));
    return list;
}

bool gki_calm_answer(const gki_edge_test *test) { return test->is_high && !test->is_equality; }

gk_node *gki_apply_rule(const gki_stencil *stencil, const gki_stage *stage, const gki_site *site) {
    gki_lowering *l = stencil->l;
    gk_context *cx = l->cx;
    gki_nodes arguments = {0};
    if (!gki_find_helper(l, stage->rule->name)) {
        GKI_PUSH(cx, &l->added, gki_with_flags(stage->rule, GKI_GENERATED));
        gki_map_put(cx, &l->helpers, stage->rule->name, stage->rule);
    }
    for (size_t i = 0; i < stage->taps.count; i++) GKI_PUSH(cx, &arguments, site->taps[i]);
    for (size_t i = 0; i < stage->tests.count; i++) {
        const gki_edge_test *test = &stage->tests.items[i];
        GKI_PUSH(cx, &arguments,
                 site->is_calm
                     ? gki_truth(cx, gki_calm_answer(test))
                     : gki_binary(test->is_equality ? GKI_EQ : GKI_LT, site->position[test->axis], test->bound));
    }
    for (size_t i = 0; i < stage->signals.count; i++)
        GKI_PUSH(cx, &arguments, gki_name(cx, stage->signals.items[i]->name));
    for (int axis = 0; stage->reads_position && axis < stencil->rank; axis++)
        GKI_PUSH(cx, &arguments, site->position[axis]);
    if (stage->reads_step) GKI_PUSH(cx, &arguments, site->step);
    for (size_t i = 0; i < stage->inputs.count; i++) GKI_PUSH(cx, &arguments, gki_reference(stage->inputs.items[i]));
    gki_nodes floats = {0}, stores = {0};
    for (size_t i = 0; stage->outputs.count > 1 && i < stage->outputs.count; i++) {
        gk_node *target = site->targets[i];
        /* The rule gives a float, and the target may be the half itself. */
        if (stencil->grids.items[stage->outputs.items[i]].holds_halves) {
            target = gki_fresh_name(l, "rounded");
            GKI_PUSH(cx, &floats, gki_variable(cx, gki_scalar(GK_FLOAT), target->name, NULL));
            GKI_PUSH(cx, &stores, gki_assign(GKI_NO_OPERATOR, site->targets[i], target));
        }
        GKI_PUSH(cx, &arguments, gki_unary(GKI_ADDRESS, target));
    }
    gk_node *call = gki_call(cx, stage->rule->name, arguments.count, arguments.items);
    if (floats.count) return gki_make(cx, GK_BLOCK, GKI_KIDS(gki_list(cx, &floats), call, gki_list(cx, &stores)));
    return stage->outputs.count > 1 ? call : gki_assign(GKI_NO_OPERATOR, site->targets[0], call);
}

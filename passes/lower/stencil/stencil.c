/* The pass that offers time loops to the stencil schedules. */
#include "passes/lower/automata/automaton.h"

/* The first that applies is taken. */
static gki_stencil_schedule *const SCHEDULES[] = {
    gki_automaton_schedule,
    gki_blocked_schedule,
};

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
        gk_node *plan = SCHEDULES[i](s), *counter = gki_reference(s->loop.counter);
        if (!plan) continue;
        plan = gki_then(gki_list(cx, &s->prologue), gki_place_kernels(s, plan));
        if (s->loop.outlives)
            plan = gki_then(plan, gki_assign(GKI_NO_OPERATOR, counter, gki_step_after(s, counter, s->steps)));
        plan = gki_either_way(gki_binary(GKI_GT, s->steps, gki_int(cx, 0)), plan, NULL);
        return gki_either_way(s->requirement, plan, s->source);
    }
    return NULL;
}

static bool may_reach_neighbour(gk_node *node, void *data) {
    (void)data;
    if (node->kind == GK_CALL_OF) return node->decl && node->effects & GKI_INDEXES;
    if (node->kind != GK_INDEX || gki_known(node->kids[1])) return false;
    const gk_node *index = node->kids[1];
    if (index->kind != GK_NAME || !index->decl || index->decl->kind != GK_RANGE) return true;
    /* As in `y - 1 <= j <= y + 1`. */
    return gki_present(index->decl->kids[0]) && !gki_known(index->decl->kids[0]);
}

bool gki_may_be_stencil(gk_node *code) { return gki_find(code, may_reach_neighbour, NULL); }

typedef struct surroundings {
    gki_lowering *l;
    gk_node *module, *program;
    const gk_node *loop;  /* the innermost one */
    const char *obstacle; /* why that is no stencil's, if it is not */
} surroundings;

static bool is_offset(gk_node *node, void *data) {
    (void)data;
    const gk_node *decl = node->kind == GK_BINARY && node->kids[0]->kind == GK_NAME ? node->kids[0]->decl : NULL;
    return decl && decl->kind == GK_RANGE && (node->op == GKI_ADD || node->op == GKI_SUB) && gki_known(node->kids[1]);
}

static bool reads_at_offset(gk_node *node, void *data) {
    return node->kind == GK_INDEX && gki_find(node->kids[1], is_offset, data);
}

/* Only a loop around something like a stencil is told why it is none. */
static void explain(const surroundings *around, gk_node *forall) {
    if (!around->obstacle || !around->l->notes) return;
    gki_stencil s = {around->l, around->module, around->program, forall};
    gki_recognise_stencil(&s);
    if (gki_reads_neighbours(&s, false) || gki_find(forall, reads_at_offset, NULL))
        gki_note(s.l, around->loop, "not blocked in time: %s", around->obstacle);
}

static gk_node *visit(gk_node *node, void *data) {
    surroundings around = *(surroundings *)data;
    if (!(node->effects & GKI_PARALLEL) || node->kind == GK_KERNEL) return node;
    if (node->kind == GK_PROGRAM) around.program = node;
    if (node->kind < GK_FOR || node->kind > GK_FORALL) return gki_map_kids(node, visit, &around);
    if (!gki_may_be_stencil(node)) return node;
    if (node->kind == GK_FORALL) {
        explain(&around, node);
        return node;
    }
    gki_stencil s = {around.l, around.module, around.program, node};
    around.loop = node;
    around.obstacle = gki_recognise_stencil(&s);
    gk_node *plan = around.obstacle ? NULL : first_plan(&s);
    return plan ? plan : gki_map_kids(node, visit, &around);
}

gk_node *gki_schedule_stencils(gki_lowering *l, gk_node *module) {
    return l->cx->options[GK_PLAIN] ? module : gki_map_kids(module, visit, &(surroundings){l, module});
}

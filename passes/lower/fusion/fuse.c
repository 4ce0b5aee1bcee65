/* The fusion pass: its order of work in each block, and the questions that its steps share. */
#include "passes/lower/fusion/fusion.h"

gki_step gki_step_of(gk_node *statement) { return (gki_step){statement, gki_footprint_of(statement)}; }

bool gki_is_serial_kernel(const gk_node *statement) {
    return statement->kind == GK_KERNEL && !statement->kids[GKI_LAUNCH]->count;
}

bool gki_is_scan(const gk_node *statement) {
    return statement->kind == GK_ASSIGN && gki_rule_of(statement->kids[1]) == GKI_RULE_PREFIXES;
}

bool gki_may_jump(gk_node *statement) {
    return gki_jumps_out(statement, GK_BREAK) || gki_jumps_out(statement, GK_CONTINUE) ||
           (statement->kind != GK_FORALL && gki_contains_kind(statement, GK_RETURN));
}

static bool awaits_guard(gk_node *node, void *data) {
    (void)data;
    return node->flags & (GKI_MAYBE_EMPTY | GKI_MAY_MISFIT);
}

bool gki_is_pure(gk_node *code) { return !(code->effects & GKI_VISIBLE) && !gki_find(code, awaits_guard, NULL); }

gk_node *gki_body_of(const gk_node *parallel) {
    gk_node *body = gki_last(parallel);
    return body->kind == GK_BLOCK ? gki_make(body->cx, GK_LIST, body->count, body->kids)
                                  : gki_make(body->cx, GK_LIST, 1, &body);
}

gk_node *gki_with_body(gk_node *parallel, gk_node *statements) {
    if (parallel->kind == GK_KERNEL) statements = gki_make(parallel->cx, GK_BLOCK, 1, &statements);
    return gki_with_kid(parallel, parallel->count - 1, statements);
}

bool gki_is_own_part(const gk_node *place, const gk_node *ranges) {
    if (!place->type) return false;
    for (size_t i = ranges->count; i-- > 0; place = place->kids[0])
        if (!gki_is_op(place, GK_INDEX, 0) || place->kids[1]->kind != GK_NAME ||
            place->kids[1]->name != ranges->kids[i]->name)
            return false;
    return place->kind == GK_NAME && gki_is_array(place->type);
}

bool gki_is_own_place(const gk_node *place, const gk_node *ranges) {
    return gki_is_own_part(place, ranges) && !gki_is_array(place->type);
}

static bool same_extent(const gk_node *a, const gk_node *b) {
    return gki_known(a) && gki_known(b) ? a->value.integer == b->value.integer : gki_equal(a, b);
}

bool gki_replaces_all(const gk_node *parallel, const gk_node *statement) {
    if (!gki_is_op(statement, GK_ASSIGN, GKI_NO_OPERATOR)) return false;
    const gk_node *place = statement->kids[0], *ranges = parallel->kids[0];
    if (parallel->kind == GK_KERNEL) {
        if (!gki_is_op(place, GK_INDEX, 0) || place->kids[0]->kind != GK_NAME) return false;
        const gk_node *extent = place->kids[0]->type->extent;
        return extent && gki_known(extent) && extent->value.integer == 1;
    }
    if (!gki_is_own_place(place, ranges) || gki_jumps_out(parallel->kids[1], GK_CONTINUE)) return false;
    for (size_t i = ranges->count; i-- > 0; place = place->kids[0])
        if (gki_present(ranges->kids[i]->kids[0]) ||
            !same_extent(ranges->kids[i]->kids[1], place->kids[0]->type->extent))
            return false;
    return true;
}

static bool declares_array(const gk_node *statement) {
    return statement->kind == GK_VARIABLE && gki_is_array(statement->type);
}

static void find_last_uses(gki_steps *steps) {
    steps->last_use = (gki_map){0};
    for (gki_step *step = steps->items; step < GKI_END(steps); step++) {
        if (declares_array(step->node)) gki_map_put(steps->l->cx, &steps->last_use, step->node->name, step);
        for (size_t i = 0; i < step->footprint.names.count; i++)
            if (gki_map_get(&steps->last_use, step->footprint.names.items[i]))
                gki_map_put(steps->l->cx, &steps->last_use, step->footprint.names.items[i], step);
    }
}

/* What is left of an array that needs no memory: a negative extent is still an error. */
static gk_node *extent_checks(const gk_node *array) {
    gk_context *cx = array->cx;
    gki_nodes checks = {0};
    for (const gki_type *axis = array->type; gki_is_array(axis); axis = axis->element) {
        if (gki_is_never_negative(axis->extent)) continue;
        gk_node *check = gki_assertion(gki_binary(GKI_GE, axis->extent, gki_int(cx, 0)),
                                       gki_format(cx, "'%s' has a negative extent", array->name));
        check->span = array->span;
        GKI_PUSH(cx, &checks, check);
    }
    return gki_list(cx, &checks);
}

static gk_node *fuse_block(gki_lowering *l, gk_node *block) {
    static void (*const ORDER[])(gki_steps * steps) = {gki_drop_dead_stores, gki_inline_producers, gki_merge_foralls,
                                                       gki_drop_dead_stores};
    gki_steps steps = {l, GKI_NEW(l->cx, gki_step, block->count), block->count};
    for (size_t i = 0; i < block->count; i++) steps.items[i] = gki_step_of(block->kids[i]);
    find_last_uses(&steps);
    for (size_t i = 0; i < GKI_COUNT(ORDER); i++) {
        ORDER[i](&steps);
        find_last_uses(&steps);
    }
    gki_nodes kept = {0};
    bool changed = false;
    for (size_t i = 0; i < steps.count; i++) {
        gki_step *step = &steps.items[i];
        bool unused = declares_array(step->node) && gki_map_get(&steps.last_use, step->node->name) == step;
        changed = changed || unused || step->node != block->kids[i];
        GKI_PUSH(l->cx, &kept, unused ? extent_checks(step->node) : step->node);
    }
    return changed ? gki_rebuild(block, kept.count, kept.items) : block;
}

static gk_node *fuse(gk_node *node, void *l) {
    if (!(node->effects & GKI_PARALLEL) || node->kind == GK_KERNEL || node->kind == GK_FORALL) return node;
    node = gki_map_kids(node, fuse, l);
    return node->kind == GK_BLOCK && node->count > 1 ? fuse_block(l, node) : node;
}

gk_node *gki_fuse(gki_lowering *l, gk_node *module) { return l->cx->options[GK_PLAIN] ? module : fuse(module, l); }

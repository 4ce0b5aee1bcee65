/* Putting a program's statements in the place of its call, where it is one step of a time loop, so that the loop can
 * be seen whole. Bounds are proved by now, so each subscript keeps the boundary mode of its own declaration. */
#include "passes/lower/fusion/fusion.h"
#include "passes/lower/stencil/stencil.h"

enum { MAX_NODES = 4000, MAX_ROUNDS = 4 };

typedef struct inliner {
    gki_lowering *l;
    int64_t *room; /* nodes by which the innermost loop may yet grow; NULL if it is no time loop */
} inliner;

static bool is_straight(gk_node *statement) {
    if (statement->kind == GK_FORALL || gki_is_serial_kernel(statement)) return true;
    if (statement->kind == GK_CALL_OF) return !statement->decl || statement->decl->kind != GK_KERNEL;
    if (statement->kind != GK_BLOCK)
        return !gki_may_jump(statement) && !(statement->effects & (GKI_PARALLEL | GKI_LOOPS));
    GKI_EACH (inner, statement)
        if (!is_straight(inner)) return false;
    return true;
}

/* The callee's sizes become the arguments' extents, and each of its extents must then be spelt as the argument's. */
static bool bind_sizes(gki_bindings *bindings, const gki_type *wanted, const gki_type *given, bool compares) {
    for (; gki_is_array(wanted) && gki_is_array(given); wanted = wanted->element, given = given->element) {
        gk_node *extent = wanted->extent,
                *value = gki_known(given->extent) ? gki_int(extent->cx, given->extent->value.integer) : given->extent;
        gk_node *spelt = gki_substitute(extent, bindings->count, bindings->items);
        if (compares && !gki_same_number(spelt, value)) return false;
        if (compares || extent->kind != GK_NAME || extent->decl->kind != GK_SIZE || spelt != extent) continue;
        if (!gki_known(given->extent) && value->type != extent->type) return false;
        GKI_PUSH(extent->cx, bindings, (gki_binding){extent->name, value});
    }
    return !gki_is_array(wanted) && !gki_is_array(given);
}

static gk_node *bind_scalar(gki_lowering *l, gki_bindings *bindings, const gk_node *parameter, gk_node *argument) {
    bool is_same = argument->kind == GK_NAME && argument->type == parameter->type && !(parameter->flags & GKI_ASSIGNED);
    gk_node *name = is_same ? argument : gki_fresh_name(l, parameter->name);
    GKI_PUSH(l->cx, bindings, (gki_binding){parameter->name, name});
    return is_same ? NULL : gki_variable(l->cx, parameter->type, name->name, argument);
}

static bool has_distinct_arrays(const gk_node *call) {
    for (size_t i = 0; i < call->count; i++) {
        const gk_node *argument = call->kids[i];
        if (!gki_is_reference(argument->type)) continue;
        if (argument->kind != GK_NAME || !gki_is_array(call->decl->kids[GKI_PARAMETERS]->kids[i]->type)) return false;
        for (size_t j = 0; j < i; j++)
            if (call->kids[j]->decl == argument->decl) return false;
    }
    return true;
}

typedef struct renamer {
    gki_lowering *l;
    gki_map names;
} renamer;

/* A declaration is met before its uses. */
static gk_node *with_fresh_locals(gk_node *node, void *data) {
    renamer *r = data;
    if (node->kind == GK_VARIABLE || node->kind == GK_RANGE)
        gki_map_put(node->cx, &r->names, node, gki_fresh_name(r->l, node->name));
    const gk_node *fresh =
        node->kind == GK_NAME && !node->decl ? NULL : gki_map_get(&r->names, node->kind == GK_NAME ? node->decl : node);
    node = gki_map_kids(node, with_fresh_locals, r);
    return fresh ? gki_with_name(node, fresh->name) : node;
}

static gk_node *inline_call(gki_lowering *l, gk_node *call) {
    const gk_node *parameters = call->decl->kids[GKI_PARAMETERS], *body = call->decl->kids[GKI_BODY];
    gki_bindings bindings = {0};
    gk_node *scalars = NULL;
    for (size_t i = 0; i < call->count; i++) {
        const gk_node *parameter = parameters->kids[i];
        if (!gki_is_array(parameter->type))
            scalars = gki_then(scalars, bind_scalar(l, &bindings, parameter, call->kids[i]));
        else if (bind_sizes(&bindings, parameter->type, call->kids[i]->type, false))
            GKI_PUSH(l->cx, &bindings, (gki_binding){parameter->name, call->kids[i]});
        else
            return call;
    }
    for (size_t i = 0; i < call->count; i++)
        if (!bind_sizes(&bindings, parameters->kids[i]->type, call->kids[i]->type, true)) return call;
    gki_nodes statements = {0};
    GKI_EACH (statement, body) {
        /* The caller's own tests of isize cover its callees. */
        if (statement->flags & GKI_WIDTH_TEST) continue;
        GKI_PUSH(l->cx, &statements, gki_with_flags(statement, statement->flags & ~(uint32_t)GKI_ON_HOST));
    }
    gk_node *copy =
        gki_substitute(with_fresh_locals(gki_block(l->cx, &statements), &(renamer){l}), bindings.count, bindings.items);
    return gki_make(l->cx, GK_BLOCK, GKI_KIDS(gki_then(scalars, copy)));
}

static bool is_stencil_code(gk_node *node, void *data) {
    if (node->kind == GK_FORALL) return gki_may_be_stencil(node);
    return node->kind == GK_CALL_OF && node->decl && node->decl->kind == GK_PROGRAM && data &&
           node->decl->size <= MAX_NODES && gki_find(node->decl, is_stencil_code, NULL);
}

static gk_node *visit(gk_node *node, void *data) {
    inliner in = *(inliner *)data;
    int64_t room = MAX_NODES - (int64_t)node->size;
    if (!(node->effects & GKI_PARALLEL) || node->kind == GK_KERNEL || node->kind == GK_FORALL) return node;
    if (node->kind == GK_FOR || node->kind == GK_WHILE || node->kind == GK_DO)
        in.room = room > 0 && gki_find(node, is_stencil_code, node) ? &room : NULL;
    if (node->kind != GK_CALL_OF) return gki_map_kids(node, visit, &in);
    const gk_node *callee = node->decl;
    bool suits = in.room && callee && callee->kind == GK_PROGRAM && callee->size <= *in.room &&
                 is_straight(callee->kids[GKI_BODY]) && has_distinct_arrays(node);
    if (suits) *in.room -= callee->size;
    return suits ? inline_call(in.l, node) : node;
}

gk_node *gki_inline_steps(gki_lowering *l, gk_node *module) {
    for (int round = 0; round < MAX_ROUNDS && !l->cx->options[GK_PLAIN]; round++) {
        gk_node *next = gki_map_kids(module, visit, &(inliner){l});
        if (next == module) break;
        module = gki_recheck(next);
    }
    return module;
}

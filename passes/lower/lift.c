/* Lifting the kernels that schedules launch in place to the top level. What one uses from its program becomes its
 * parameters: arrays, scalars, and the sizes that no array gives. */
#include "passes/lower/passes.h"

#include <stdlib.h>

typedef struct lifter {
    gki_lowering *l;
    gki_nodes kernels;
    const gk_node *kernel;
    gki_nodes captured;
    gki_map seen, written;
} lifter;

static bool capture(gk_node *node, void *data) {
    lifter *f = data;
    gk_node *decl = node->kind == GK_NAME ? node->decl : NULL;
    if (!decl || gki_is_callable(decl) || decl->flags & GKI_GLOBAL || decl->slot >= f->kernel->slot ||
        gki_map_get(&f->seen, decl))
        return false;
    gki_map_put(node->cx, &f->seen, decl, decl);
    GKI_PUSH(node->cx, &f->captured, decl);
    for (const gki_type *axis = decl->type; gki_is_array(axis); axis = axis->element)
        if (!gki_known(axis->extent)) gki_find(axis->extent, capture, f);
    return false;
}

static bool note_writes(gk_node *node, void *data) {
    lifter *f = data;
    for (size_t i = 0; i < node->count; i++) {
        bool keeps_address = node->kind == GK_VARIABLE && i == 1 && gki_is_pointer(node->type) && !node->type->is_const;
        bool writes = node->kind == GK_ASSIGN
                          ? i == 0
                          : node->kind == GK_CALL_OF && gki_is_reference(node->kids[i]->type) &&
                                (gki_writes_argument(node, i) ||
                                 (node->decl && !(node->decl->kids[GKI_PARAMETERS]->kids[i]->flags & GKI_CONST)));
        if ((writes || keeps_address) && gki_root(node->kids[i]))
            gki_map_put(node->cx, &f->written, gki_root(node->kids[i]), node);
    }
    return false;
}

static bool is_given_by_array(const lifter *f, const gk_node *scalar) {
    for (size_t i = 0; scalar->type->scalar == GKI_ISIZE && i < f->captured.count; i++)
        for (const gki_type *axis = f->captured.items[i]->type; gki_is_array(axis); axis = axis->element)
            if (axis->extent->decl == scalar && axis->extent->kind == GK_NAME && !gki_known(axis->extent)) return true;
    return false;
}

static bool note_use(gk_node *node, void *used) {
    if (node->kind == GK_NAME && node->decl) gki_map_put(node->cx, used, node->decl, node);
    return false;
}

/* A template declares what its holes might need. Going backward, a variable's uses are all seen before it is. */
static gk_node *drop_unused(gk_node *node, gki_map *used) {
    if (node->kind == GK_VARIABLE && !gki_map_get(used, node) && !(node->effects & GKI_VISIBLE))
        return gki_nothing(node->cx);
    if (node->kind != GK_BLOCK && (node->kind < GK_IF || node->kind > GK_DO)) {
        gki_find(node, note_use, used);
        return node;
    }
    gk_node *draft = gki_clone(node);
    for (size_t i = node->count; i-- > 0;) draft->kids[i] = drop_unused(node->kids[i], used);
    return gki_rebuild(node, node->count, draft->kids);
}

static int by_declaration(const void *a, const void *b) {
    return (int)(*(gk_node *const *)a)->slot - (int)(*(gk_node *const *)b)->slot;
}

static gk_node *lift_kernel(lifter *f, gk_node *kernel) {
    gk_context *cx = kernel->cx;
    gki_nodes parameters = {0}, arguments = {0};
    kernel = gki_with_kid(kernel, GKI_BODY, drop_unused(kernel->kids[GKI_BODY], &(gki_map){0}));
    *f = (lifter){f->l, f->kernels, kernel};
    gki_find(kernel->kids[GKI_BODY], capture, f);
    gki_find(kernel->kids[GKI_LAUNCH], capture, f);
    gki_find(kernel, note_writes, f);
    if (f->captured.count) qsort(f->captured.items, f->captured.count, sizeof(gk_node *), by_declaration);
    gki_bindings known = {0};
    for (size_t i = 0; i < f->captured.count; i++) {
        gk_node *decl = f->captured.items[i];
        if (gki_known(decl)) GKI_PUSH(cx, &known, (gki_binding){decl->name, gki_number(cx, decl->type, decl->value)});
        if (gki_known(decl) || is_given_by_array(f, decl)) continue;
        GKI_PUSH(cx, &parameters, gki_parameter_for(decl, decl->name, gki_map_get(&f->written, decl)));
        GKI_PUSH(cx, &arguments, gki_name(cx, decl->name));
    }
    gk_node *lifted = gki_rebuild(kernel, kernel->count, kernel->kids);
    lifted->kids[GKI_PARAMETERS] = gki_list(cx, &parameters);
    lifted->name = gki_fresh(&f->l->names, kernel->name);
    lifted->flags |= GKI_GENERATED;
    GKI_PUSH(cx, &f->kernels,
             known.count ? gki_substitute(gki_seal(lifted), known.count, known.items) : gki_seal(lifted));
    gk_node *call = gki_call(cx, lifted->name, arguments.count, arguments.items);
    call->span = kernel->span;
    return call;
}

static gk_node *lift(gk_node *node, void *f) {
    if (!(node->effects & GKI_PARALLEL)) return node;
    return node->kind == GK_KERNEL ? lift_kernel(f, node) : gki_map_kids(node, lift, f);
}

static gk_node *lift_from(gk_node *decl, void *l) {
    lifter f = {l};
    if (decl->kind != GK_PROGRAM) return decl;
    decl = lift(decl, &f);
    GKI_PUSH(decl->cx, &f.kernels, decl);
    return gki_list(decl->cx, &f.kernels);
}

typedef struct unshadowing {
    gki_lowering *l;
    gki_map constants;
} unshadowing;

static gk_node *unshadow(gk_node *decl, void *data) {
    unshadowing *u = data;
    return decl->kind == GK_PROGRAM ? gki_unshadow(u->l, decl, &u->constants) : decl;
}

/* A template's locals avoid the names in its holes, but not an extent that nothing there mentions. */
gk_node *gki_lift_kernels(gki_lowering *l, gk_node *module) {
    gk_node *renamed = gki_map_kids(module, unshadow, &(unshadowing){l, gki_constant_names(module)});
    return gki_map_kids(renamed == module ? module : gki_recheck(renamed), lift_from, l);
}

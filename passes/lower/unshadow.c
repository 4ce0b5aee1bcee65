/* Renaming locals that hide other names, so that an array's extents can be named wherever the array can. */
#include "passes/lower/passes.h"

typedef struct renamer {
    gki_lowering *l;
    const gki_map *constants;
    gki_map visible;
    GKI_ARRAY(const char *) declared;
    const char **names; /* by slot, for those that are renamed */
} renamer;

gki_map gki_constant_names(gk_node *module) {
    gki_map constants = {0};
    gki_nodes all = gki_declarations(module);
    for (size_t i = 0; i < all.count; i++)
        if (all.items[i]->kind == GK_VARIABLE) gki_map_put(module->cx, &constants, all.items[i]->name, all.items[i]);
    return constants;
}

static void make_visible(renamer *r, const char *name) {
    gki_map_put(r->l->cx, &r->visible, name, name);
    GKI_PUSH(r->l->cx, &r->declared, name);
}

static gk_node *rename_locals(gk_node *node, void *data) {
    renamer *r = data;
    size_t outer = r->declared.count;
    const gk_node *decl = node->kind == GK_NAME ? node->decl : NULL;
    node = gki_map_kids(node, rename_locals, r);
    if (node->kind == GK_VARIABLE || node->kind == GK_RANGE) {
        decl = node;
        if (gki_map_get(&r->visible, node->name) || gki_map_get(r->constants, node->name))
            r->names[node->slot] = gki_fresh(&r->l->names, node->name);
        else
            make_visible(r, node->name);
    } else if (node->kind != GK_LIST && node->kind != GK_INDEX_BLOCK) {
        while (r->declared.count > outer)
            gki_map_put(r->l->cx, &r->visible, r->declared.items[--r->declared.count], NULL);
    }
    if (!decl || gki_is_callable(decl) || decl->flags & GKI_GLOBAL || !r->names[decl->slot]) return node;
    node = gki_clone(node);
    node->name = r->names[decl->slot];
    return node;
}

gk_node *gki_unshadow(gki_lowering *l, gk_node *callable, const gki_map *constants) {
    renamer r = {l, constants, .names = GKI_NEW(l->cx, const char *, callable->slot + 1)};
    GKI_EACH (parameter, callable->kids[GKI_PARAMETERS]) make_visible(&r, parameter->name);
    GKI_EACH (size, callable->decl) make_visible(&r, size->name);
    return rename_locals(callable, &r);
}

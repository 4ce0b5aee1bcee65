/* Capture-avoiding substitution. One map holds what each name means here, and leaving a scope undoes its changes. */
#include "ast/substitute.h"
#include "support/text.h"

static bool take_name(gk_node *node, void *data) {
    gki_names *names = data;
    bool is_text = node->kind == GK_LITERAL || node->kind == GK_STRING || node->kind == GK_COMMENT;
    if (node->name && !is_text && node->kind != GK_FIELD && !gki_map_get(&names->taken, node->name))
        gki_map_put(names->cx, &names->taken, node->name, GKI_NEW(names->cx, int, 1));
    return false;
}

void gki_take_names(gki_names *names, gk_node *tree) { gki_find(tree, take_name, names); }

const char *gki_fresh(gki_names *names, const char *stem) {
    const char *name = stem = gki_intern(names->cx, stem);
    /* Each taken name counts the suffixes that were tried on it, so that many fresh names take linear time. */
    int *tried = gki_map_get(&names->taken, stem);
    while (gki_map_get(&names->taken, name)) name = gki_format(names->cx, "%s_%d", stem, ++*tried + 1);
    gki_map_put(names->cx, &names->taken, name, GKI_NEW(names->cx, int, 1));
    return name;
}

typedef struct substitution {
    gk_context *cx;
    gk_node *tree;
    gki_map meanings;
    GKI_ARRAY(gki_binding) hidden; /* earlier meanings, to restore */
    gki_names in_values;           /* what a declaration must not capture */
    gki_names everything;          /* filled at the first renaming */
    size_t count;
    const gki_binding *bindings;
} substitution;

static bool is_hole(const gk_node *node) {
    return node->name && node->name[0] == '$' && node->kind != GK_STRING && node->kind != GK_IMPORT;
}

static void bind(substitution *s, const char *name, gk_node *value) {
    gk_node *before = gki_map_get(&s->meanings, name);
    if (!before && !value) return;
    GKI_PUSH(s->cx, &s->hidden, (gki_binding){name, before});
    gki_map_put(s->cx, &s->meanings, name, value);
}

/* Brings a declaration into scope, and gives the name that it must have. */
static const char *declare(substitution *s, const gk_node *decl) {
    if (is_hole(decl)) return decl->name;
    const char *name = decl->name;
    if (gki_map_get(&s->in_values.taken, name)) {
        if (!s->everything.taken.count) {
            gki_take_names(&s->everything, s->tree);
            for (size_t i = 0; i < s->count; i++) gki_take_names(&s->everything, s->bindings[i].value);
        }
        name = gki_fresh(&s->everything, name);
    }
    bind(s, decl->name, name == decl->name ? NULL : gki_name(s->cx, name));
    return name;
}

static gk_node *named(gk_node *node, const char *name) {
    if (node->name == name) return node;
    node = gki_clone(node);
    node->name = name;
    return node;
}

static gk_node *fill_hole(substitution *s, gk_node *node) {
    gk_node *value = gki_map_get(&s->meanings, node->name);
    if (!value) gki_fail(s->cx, node->span, "nothing is given for the hole %s", node->name);
    if (node->kind == GK_NAME || (node->kind == GK_TYPE_NAME && value->kind != GK_NAME)) return value;
    bool has_name =
        value->kind == GK_NAME || value->kind == GK_TYPE_NAME || gki_is_callable(value) || gki_declares_variable(value);
    if (!has_name) gki_fail(s->cx, node->span, "the hole %s stands for a name, but its value has none", node->name);
    return named(node, value->name);
}

static gk_node *substitute(gk_node *node, void *data);

/* Ranges in one list do not see each other, and parameters see all the others. */
static gk_node *substitute_list(substitution *s, gk_node *list) {
    bool ranges = list->count && list->kids[0]->kind == GK_RANGE;
    gk_node *draft = gki_clone(list);
    for (size_t i = 0; i < list->count; i++)
        if (list->kids[i]->kind == GK_PARAMETER) draft->kids[i] = named(list->kids[i], declare(s, list->kids[i]));
    for (size_t i = 0; i < list->count; i++) draft->kids[i] = substitute(draft->kids[i], s);
    for (size_t i = 0; ranges && i < list->count; i++)
        if (list->kids[i]->kind == GK_RANGE && !is_hole(list->kids[i]))
            draft->kids[i] = named(draft->kids[i], declare(s, list->kids[i]));
    for (size_t i = 0; i < list->count; i++)
        if (draft->kids[i] != list->kids[i]) return gki_rebuild(list, list->count, draft->kids);
    return list;
}

static bool opens_scope(const gk_node *node) {
    return node->kind == GK_BLOCK || node->kind == GK_FOR || node->kind == GK_FORALL || node->kind == GK_GENERATOR ||
           node->kind == GKI_SEQUENCE || gki_is_callable(node);
}

static gk_node *substitute(gk_node *node, void *data) {
    substitution *s = data;
    if (node->kind == GK_LIST) return substitute_list(s, node);
    if (node->kind == GK_NAME && !is_hole(node)) {
        gk_node *value = gki_map_get(&s->meanings, node->name);
        return value ? value : node;
    }
    size_t outer = s->hidden.count;
    node = gki_map_kids(node, substitute, s);
    while (opens_scope(node) && s->hidden.count > outer) {
        gki_binding before = s->hidden.items[--s->hidden.count];
        gki_map_put(s->cx, &s->meanings, before.name, before.value);
    }
    if (is_hole(node)) return fill_hole(s, node);
    return node->kind == GK_VARIABLE ? named(node, declare(s, node)) : node;
}

gk_node *gki_substitute(gk_node *tree, size_t count, const gki_binding bindings[]) {
    gk_context *cx = tree->cx;
    substitution s = {.cx = cx, .tree = tree, .in_values = {cx}, .everything = {cx}, count, bindings};
    for (size_t i = 0; i < count; i++) {
        gki_map_put(cx, &s.meanings, gki_intern(cx, bindings[i].name), bindings[i].value);
        gki_take_names(&s.in_values, bindings[i].value);
    }
    return substitute(tree, &s);
}

/* Capture-avoiding substitution. One map holds what each name means here, and leaving a scope undoes its changes. */
#include "ast/substitute.h"
#include "ast/shape.h"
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

enum { FEW_BINDINGS = 12 };

typedef struct substitution {
    gk_context *cx;
    gk_node *tree;
    size_t count;
    const gki_binding *bindings;
    bool checks_shape;
    gki_names *avoid;

    const char *few[FEW_BINDINGS]; /* the first bindings' interned names, so that most calls need no map */
    gki_map meanings;              /* the other bindings, and the declarations in scope that matter */
    GKI_ARRAY(gki_binding) hidden; /* earlier meanings, to restore */
    gki_names in_values;           /* what a declaration must not capture; filled at the first declaration */
    bool values_seen;
    gki_names everything; /* filled at the first renaming */
} substitution;

/* A name that a declaration has taken back maps to the substitution itself, since NULL means no entry. */
static gk_node *meaning(const substitution *s, const char *name) {
    gk_node *value = gki_map_get(&s->meanings, name);
    if (value) return (void *)value == (void *)s ? NULL : value;
    for (size_t i = s->count < FEW_BINDINGS ? s->count : FEW_BINDINGS; i-- > 0;)
        if (s->few[i] == name) return s->bindings[i].value;
    return NULL;
}

static void bind(substitution *s, const char *name, gk_node *value) {
    if (!value && !meaning(s, name)) return;
    GKI_PUSH(s->cx, &s->hidden, (gki_binding){name, gki_map_get(&s->meanings, name)});
    gki_map_put(s->cx, &s->meanings, name, value ? (void *)value : s);
}

static const char *free_name(substitution *s, const char *name) {
    if (s->avoid) return gki_fresh(s->avoid, name);
    for (size_t i = 0; !s->values_seen && i < s->count; i++) gki_take_names(&s->in_values, s->bindings[i].value);
    s->values_seen = true;
    if (!gki_map_get(&s->in_values.taken, name)) return name;
    if (!s->everything.taken.count) {
        gki_take_names(&s->everything, s->tree);
        for (size_t i = 0; i < s->count; i++) gki_take_names(&s->everything, s->bindings[i].value);
    }
    return gki_fresh(&s->everything, name);
}

/* Brings a declaration into scope, and gives the name that it must have. */
static const char *declare(substitution *s, const gk_node *decl) {
    if (gki_is_hole(decl)) return decl->name;
    const char *name = free_name(s, decl->name);
    bind(s, decl->name, name == decl->name ? NULL : gki_name(s->cx, name));
    return name;
}

gk_node *gki_renamed(gk_node *node, const char *name) {
    if (node->name == name) return node;
    node = gki_clone(node);
    node->name = name;
    return node;
}

static gk_node *shaped(const substitution *s, gk_node *node) { return s->checks_shape ? gki_shaped(node) : node; }

static gk_node *fill_hole(substitution *s, gk_node *node) {
    gk_node *value = meaning(s, node->name);
    if (!value) gki_fail(s->cx, node->span, "nothing is given for the hole %s", node->name);
    if (node->kind == GK_NAME || (node->kind == GK_TYPE_NAME && value->kind != GK_NAME)) return value;
    bool has_name =
        value->kind == GK_NAME || value->kind == GK_TYPE_NAME || gki_is_callable(value) || gki_declares_variable(value);
    if (!has_name) gki_fail(s->cx, node->span, "the hole %s stands for a name, but its value has none", node->name);
    return shaped(s, gki_renamed(node, value->name));
}

static gk_node *substitute(gk_node *node, void *data);

/* Ranges in one list do not see each other, and parameters see all the others. */
static gk_node *substitute_list(substitution *s, gk_node *list) {
    bool declares = false;
    GKI_EACH (item, list) declares = declares || item->kind == GK_RANGE || item->kind == GK_PARAMETER;
    if (!declares) return gki_map_kids(list, substitute, s);
    gk_node *draft = gki_clone(list);
    for (size_t i = 0; i < list->count; i++)
        if (list->kids[i]->kind == GK_PARAMETER) draft->kids[i] = gki_renamed(list->kids[i], declare(s, list->kids[i]));
    for (size_t i = 0; i < list->count; i++) draft->kids[i] = substitute(draft->kids[i], s);
    for (size_t i = 0; i < list->count; i++)
        if (list->kids[i]->kind == GK_RANGE && !gki_is_hole(list->kids[i]))
            draft->kids[i] = gki_renamed(draft->kids[i], declare(s, list->kids[i]));
    for (size_t i = 0; i < list->count; i++)
        if (draft->kids[i] != list->kids[i]) return gki_rebuild(list, list->count, draft->kids);
    return list;
}

/* A struct's fields are no variables, so they hide nothing and keep their names. */
static gk_node *substitute_field(gk_node *field, void *data) {
    substitution *s = data;
    if (field->kind != GK_VARIABLE) return field;
    field = shaped(s, gki_map_kids(field, substitute, s));
    return gki_is_hole(field) ? fill_hole(s, field) : field;
}

/* Nor is a top-level constant renamed: it is visible in the whole module, and outside it. */
static gk_node *substitute_top_level(gk_node *decl, void *s) {
    if (decl->kind == GK_IMPORT) return gki_map_kids(decl, substitute_top_level, s);
    return decl->kind == GK_VARIABLE ? substitute_field(decl, s) : substitute(decl, s);
}

static gk_node *substitute_module(substitution *s, gk_node *module) {
    gki_nodes all = gki_declarations(module);
    for (size_t i = 0; i < all.count; i++)
        if (all.items[i]->kind == GK_VARIABLE && !gki_is_hole(all.items[i])) bind(s, all.items[i]->name, NULL);
    return shaped(s, gki_map_kids(module, substitute_top_level, s));
}

static bool opens_scope(const gk_node *node) {
    return node->kind == GK_BLOCK || node->kind == GK_FOR || node->kind == GK_FORALL || node->kind == GK_GENERATOR ||
           node->kind == GKI_SEQUENCE || gki_is_callable(node);
}

static gk_node *substitute(gk_node *source, void *data) {
    substitution *s = data;
    if (source->kind == GK_MODULE) return substitute_module(s, source);
    if (source->kind == GK_LIST) return substitute_list(s, source);
    if (source->kind == GK_NAME && !gki_is_hole(source)) {
        gk_node *value = meaning(s, source->name);
        return value ? value : source;
    }
    size_t outer = s->hidden.count;
    gk_node *node = gki_map_kids(source, source->kind == GK_STRUCT ? substitute_field : substitute, s);
    while (opens_scope(node) && s->hidden.count > outer) {
        gki_binding before = s->hidden.items[--s->hidden.count];
        gki_map_put(s->cx, &s->meanings, before.name, before.value);
    }
    if (gki_is_hole(node)) return fill_hole(s, node);
    if (node != source) node = shaped(s, node);
    return node->kind == GK_VARIABLE ? gki_renamed(node, declare(s, node)) : node;
}

static gk_node *run(substitution *s) {
    s->in_values.cx = s->everything.cx = s->cx;
    for (size_t i = 0; i < s->count; i++) {
        const char *name = gki_intern(s->cx, s->bindings[i].name);
        if (i < FEW_BINDINGS)
            s->few[i] = name;
        else
            gki_map_put(s->cx, &s->meanings, name, s->bindings[i].value);
    }
    return substitute(s->tree, s);
}

gk_node *gki_substitute(gk_node *tree, size_t count, const gki_binding bindings[]) {
    return run(&(substitution){tree->cx, tree, count, bindings});
}

gk_node *gki_instantiate_pattern(gk_node *tree, size_t count, const gki_binding bindings[], gki_names *avoid) {
    return run(&(substitution){tree->cx, tree, count, bindings, true, avoid});
}

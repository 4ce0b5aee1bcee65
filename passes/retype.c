/* Retyping. The chosen parameters change, and then whatever carries their elements, until nothing more does. */
#include "passes/check/check.h"
#include "support/text.h"

#include <string.h>

typedef struct retyper {
    gk_context *cx;
    const gki_type *to;
    gki_map changed; /* variables, parameters, and functions whose results change */
    gki_map old_types;
    gk_node *function;
    bool grew;
} retyper;

static const gki_type *element_of(const gk_node *decl) {
    return gki_leaf(gki_is_pointer(decl->type) ? decl->type->element : decl->type);
}

static bool is_instance(const gk_node *call) { return call->decl->name != call->name; }

static bool carries(const retyper *r, const gk_node *node) {
    if (!node->type || node->type->scalar == GK_BOOL) return false;
    if (node->kind == GK_NAME || (node->kind == GK_CALL_OF && node->decl && !is_instance(node)))
        return gki_map_get(&r->changed, node->decl);
    if (node->kind == GK_INDEX || gki_rule_of(node) == GKI_RULE_ATOMIC || gki_rule_of(node) == GKI_RULE_LANE)
        return carries(r, node->kids[0]);
    /* A cast says what its value is to be, and these give positions and counts. */
    if (gki_calls(node, GKI_CONSTRUCT) || gki_calls(node, GKI_ARGMIN) || gki_calls(node, GKI_ARGMAX) ||
        gki_calls(node, GKI_BITCAST))
        return false;
    for (size_t i = node->kind == GK_SELECT || node->kind == GK_GENERATOR; i < node->count; i++)
        if (carries(r, node->kids[i]))
            return node->kind != GK_BINARY || gki_is_reference(node->type) || !gki_is_reference(node->kids[i]->type);
    return false;
}

/* One of the old type follows. So does an integer, which could not take a floating element. */
static void follow(retyper *r, gk_node *decl) {
    if (!decl || decl->flags & GKI_GLOBAL || gki_map_get(&r->changed, decl)) return;
    const gki_type *type = element_of(decl);
    bool is_own = decl->kind == GK_VARIABLE && decl->kids[0]->name && strcmp(decl->kids[0]->name, "auto") == 0;
    if (!is_own && !gki_map_get(&r->old_types, type) &&
        !(gki_is_floating(r->to) && gki_is_integer(type) && type->scalar != GK_BOOL))
        return;
    gki_map_put(r->cx, &r->changed, decl, decl);
    r->grew = true;
}

static void follow_local(retyper *r, gk_node *decl) {
    if (decl && (decl->kind == GK_VARIABLE || r->function->kind == GK_FUNCTION)) follow(r, decl);
}

static bool spread(gk_node *node, void *data) {
    retyper *r = data;
    if (gki_is_callable(node)) r->function = node;
    if (node->kind == GK_RETURN && carries(r, node->kids[0])) follow(r, r->function);
    if ((node->kind == GK_VARIABLE || node->kind == GK_ASSIGN) && r->function) {
        gk_node *target = node->kind == GK_VARIABLE ? node : gki_root(node->kids[0]);
        if (carries(r, node->kids[1]) && (node->kind == GK_VARIABLE || node->kids[0]->kind != GK_FIELD))
            follow_local(r, target);
        /* A pointer and what it points to have one type. */
        if (gki_is_pointer((node->kind == GK_VARIABLE ? node : node->kids[0])->type) &&
            gki_map_get(&r->changed, target))
            follow_local(r, gki_root(node->kids[1]));
    }
    if (gki_rule_of(node) == GKI_RULE_ATOMIC && node->count > 1 && carries(r, gki_last(node)))
        follow_local(r, gki_root(node->kids[0]));
    for (size_t i = 0; node->kind == GK_CALL_OF && node->decl && !is_instance(node) && i < node->count; i++) {
        gk_node *parameter = node->decl->kids[GKI_PARAMETERS]->kids[i];
        if (carries(r, node->kids[i])) follow(r, parameter);
        if (gki_is_reference(parameter->type) && gki_map_get(&r->changed, parameter))
            follow_local(r, gki_root(node->kids[i]));
    }
    if (node->kind == GK_CALL_OF && !node->decl && node->count == 3 && node->kids[0]->kind == GK_NAME &&
        node->kids[0]->decl && gki_is_callable(node->kids[0]->decl) && carries(r, gki_last(node)))
        GKI_EACH (parameter, node->kids[0]->decl->kids[GKI_PARAMETERS]) follow(r, parameter);
    return false;
}

static gk_node *with_element(const retyper *r, gk_node *type) {
    if (type->count) return gki_with_kid(type, 0, with_element(r, type->kids[0]));
    if (strcmp(type->name, "auto") == 0) return type;
    gk_node *name = gki_type_node(r->cx, r->to);
    name->span = type->span;
    return name;
}

static gk_node *apply(gk_node *source, void *data) {
    const retyper *r = data;
    gk_node *node = gki_map_kids(source, apply, data);
    size_t place = gki_is_callable(node) ? GKI_RESULT : 0;
    return gki_map_get(&r->changed, source) ? gki_with_kid(node, place, with_element(r, node->kids[place])) : node;
}

static const gki_type *type_named(gk_node *module, const char *name) {
    gki_nodes all = gki_declarations(module);
    for (size_t i = 0; i < all.count; i++)
        if ((all.items[i]->kind == GK_STRUCT || all.items[i]->kind == GK_TYPEDEF) &&
            strcmp(all.items[i]->name, name) == 0)
            return all.items[i]->type;
    const char *real = gki_defined(module->cx, "real");
    const gki_type *chosen = real ? gki_number_named(real, GK_FLOAT) : NULL;
    return gki_number_named(name, chosen ? chosen->scalar : GK_FLOAT);
}

static bool is_generic(const gk_node *decl) { return decl->kids[GKI_GENERICS]->count > 0; }

/* The parameters of the entry points are chosen, or of the functions if there is no entry point. */
static void choose(retyper *r, gk_node *module, const char *from) {
    const gki_type *type = type_named(module, from);
    bool has_entries = false, found = false;
    GKI_EACH (decl, module) has_entries = has_entries || gki_is_entry(decl);
    GKI_EACH (decl, module) {
        if (!gki_is_callable(decl) || gki_is_entry(decl) != has_entries || is_generic(decl)) continue;
        GKI_EACH (parameter, decl->kids[GKI_PARAMETERS]) {
            if (type ? !gki_is_reference(parameter->type) || element_of(parameter) != type
                     : strcmp(parameter->name, from) != 0)
                continue;
            gki_map_put(r->cx, &r->changed, parameter, parameter);
            gki_map_put(r->cx, &r->old_types, element_of(parameter), parameter);
            found = true;
        }
    }
    if (!found)
        gki_fail(r->cx, (gki_span){0},
                 type ? "no array or pointer parameter has elements of %s" : "'%s' is neither a type nor a parameter",
                 from);
}

static gk_node *retype(gk_node *tree, const char *from, const char *to) {
    gk_context *cx = tree->cx;
    gk_node *module = gki_check(tree);
    retyper r = {cx, type_named(module, to)};
    if (!r.to) gki_fail(cx, (gki_span){0}, "'%s' is not a type", to);
    for (const char *name = from + strspn(from, " ,"); *name; name += strspn(name, " ,")) {
        size_t length = strcspn(name, " ,");
        choose(&r, module, gki_intern_bytes(cx, name, length));
        name += length;
    }
    gki_nodes all = gki_declarations(module);
    for (r.grew = true; r.grew;) {
        r.grew = false;
        for (size_t i = 0; i < all.count; i++)
            if (gki_is_callable(all.items[i]) && !is_generic(all.items[i])) gki_find(all.items[i], spread, &r);
    }
    return gki_check(apply(module, &r));
}

gk_node *gk_retype(gk_node *tree, const char *from, const char *to) {
    GKI_REQUIRE(tree && from && to, NULL);
    GKI_ENTER(tree->cx, NULL);
    return GKI_LEAVE(retype(tree, from, to));
}

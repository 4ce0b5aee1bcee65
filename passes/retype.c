/* Retyping. The chosen parameters change, and then whatever carries their elements, until nothing more does.
 * A function is followed once for each set of arguments that carry them, and is copied if those uses disagree. */
#include "passes/check/check.h"
#include "support/text.h"

#include <string.h>

typedef struct retyper retyper;

/* A function as some calls use it. An entry point has only one use, and so has a function that was chosen. */
typedef struct use {
    retyper *r;
    gk_node *function, *result;
    uint64_t carriers; /* a bit for each argument */
    bool is_only;
    gki_map changed;  /* variables, parameters, and the function if its result changes */
    struct use *next; /* of the same function */
} use;

struct retyper {
    gk_context *cx;
    const gki_type *to;
    gki_map old_types;
    gki_map first_uses; /* by function */
    GKI_ARRAY(use *) uses;
    bool grew;
    gki_names names;
    gki_map old_names; /* by the new names that turn out not to be needed */
};

static const gki_type *element_of(const gk_node *decl) {
    return gki_leaf(gki_is_pointer(decl->type) ? decl->type->element : decl->type);
}

static bool is_instance(const gk_node *call) { return call->decl->name != call->name; }

/* One of the old type follows. So does an integer, which could not take a floating element. */
static void follow(use *u, gk_node *decl) {
    if (!decl || decl->flags & GKI_GLOBAL || gki_map_get(&u->changed, decl)) return;
    retyper *r = u->r;
    const gki_type *type = element_of(decl);
    bool is_own = decl->kind == GK_VARIABLE && decl->kids[0]->name && strcmp(decl->kids[0]->name, "auto") == 0;
    if (!is_own && !gki_map_get(&r->old_types, type) &&
        !(gki_is_floating(r->to) && gki_is_integer(type) && type->scalar != GK_BOOL))
        return;
    gki_map_put(r->cx, &u->changed, decl, decl);
    r->grew = true;
}

static void follow_local(use *u, gk_node *decl) {
    if (decl && (decl->kind == GK_VARIABLE || u->function->kind == GK_FUNCTION)) follow(u, decl);
}

static use *use_of(retyper *r, gk_node *function, uint64_t carriers) {
    use *first = gki_map_get(&r->first_uses, function), *u = first;
    while (u && !u->is_only && u->carriers != carriers) u = u->next;
    if (!u) {
        u = GKI_NEW(r->cx, use, 1);
        *u = (use){r, function, .carriers = carriers, .is_only = gki_is_entry(function), .next = first};
        gki_map_put(r->cx, &r->first_uses, function, u);
        GKI_PUSH(r->cx, &r->uses, u);
        r->grew = true;
    }
    const gk_node *parameters = function->kids[GKI_PARAMETERS];
    for (size_t i = 0; i < parameters->count; i++)
        if (carriers >> i & 1) follow(u, parameters->kids[i]);
    return u;
}

static bool carries(use *u, const gk_node *node);

/* The use that a call makes of a declared function, directly or as a reduction's; or NULL. */
static use *callee_of(use *u, const gk_node *call) {
    if (call->kind != GK_CALL_OF) return NULL;
    const gk_node *name = call->op == GKI_REDUCE || call->op == GKI_SCAN ? call->kids[0] : call;
    if (!name->decl || is_instance(name)) return NULL;
    uint64_t carriers = name != call && carries(u, gki_last(call)) ? 3 : 0;
    for (size_t i = 0; name == call && i < call->count; i++) carriers |= (uint64_t)carries(u, call->kids[i]) << i;
    return use_of(u->r, name->decl, carriers);
}

static bool carries(use *u, const gk_node *node) {
    if (!node->type || node->type->scalar == GK_BOOL) return false;
    if (node->kind == GK_NAME) return gki_map_get(&u->changed, node->decl);
    const use *callee = callee_of(u, node);
    if (callee) return gki_map_get(&callee->changed, callee->function);
    if (node->kind == GK_INDEX || gki_rule_of(node) == GKI_RULE_ATOMIC || gki_rule_of(node) == GKI_RULE_LANE)
        return carries(u, node->kids[0]);
    /* A cast says what its value is to be, and these give positions and counts. */
    if (gki_calls(node, GKI_CONSTRUCT) || gki_calls(node, GKI_ARGMIN) || gki_calls(node, GKI_ARGMAX) ||
        gki_calls(node, GKI_BITCAST))
        return false;
    for (size_t i = node->kind == GK_SELECT || node->kind == GK_GENERATOR; i < node->count; i++)
        if (carries(u, node->kids[i]))
            return node->kind != GK_BINARY || gki_is_reference(node->type) || !gki_is_reference(node->kids[i]->type);
    return false;
}

static bool spread(gk_node *node, void *data) {
    use *u = data;
    if (node->kind == GK_RETURN && carries(u, node->kids[0])) follow(u, u->function);
    if (node->kind == GK_VARIABLE || node->kind == GK_ASSIGN) {
        gk_node *target = node->kind == GK_VARIABLE ? node : gki_root(node->kids[0]);
        if (carries(u, node->kids[1]) && (node->kind == GK_VARIABLE || node->kids[0]->kind != GK_FIELD))
            follow_local(u, target);
        /* A pointer and what it points to have one type. */
        if (gki_is_pointer((node->kind == GK_VARIABLE ? node : node->kids[0])->type) &&
            gki_map_get(&u->changed, target))
            follow_local(u, gki_root(node->kids[1]));
    }
    if (gki_rule_of(node) == GKI_RULE_ATOMIC && node->count > 1 && carries(u, gki_last(node)))
        follow_local(u, gki_root(node->kids[0]));
    const use *callee = callee_of(u, node);
    for (size_t i = 0; callee && node->decl && i < node->count; i++) {
        gk_node *parameter = node->decl->kids[GKI_PARAMETERS]->kids[i];
        if (gki_is_reference(parameter->type) && gki_map_get(&callee->changed, parameter))
            follow_local(u, gki_root(node->kids[i]));
    }
    return false;
}

static void spread_all(retyper *r) {
    while (r->grew) {
        r->grew = false;
        for (size_t i = r->uses.count; i-- > 0;) gki_find(r->uses.items[i]->function, spread, r->uses.items[i]);
    }
}

static gk_node *with_element(const retyper *r, gk_node *type) {
    if (type->count) return gki_with_kid(type, 0, with_element(r, type->kids[0]));
    if (strcmp(type->name, "auto") == 0) return type;
    gk_node *name = gki_type_node(r->cx, r->to);
    name->span = type->span;
    return name;
}

static gk_node *result_of(use *u);

static gk_node *apply(gk_node *source, void *data) {
    use *u = data, *callee = callee_of(u, source);
    gk_node *node = gki_map_kids(source, apply, data);
    if (callee && source->decl) return gki_renamed(node, result_of(callee)->name);
    if (callee) return gki_with_kid(node, 0, gki_renamed(node->kids[0], result_of(callee)->name));
    size_t place = gki_is_callable(node) ? GKI_RESULT : 0;
    return gki_map_get(&u->changed, source) ? gki_with_kid(node, place, with_element(u->r, node->kids[place])) : node;
}

/* Uses that come out alike share one function. */
static gk_node *result_of(use *u) {
    if (u->result) return u->result;
    retyper *r = u->r;
    gk_node *result = apply(u->function, u);
    if (u->is_only || result == u->function) return u->result = result;
    for (const use *other = gki_map_get(&r->first_uses, u->function); other; other = other->next)
        if (other->result && gki_equal(gki_renamed(result, other->result->name), other->result))
            return u->result = other->result;
    return u->result = gki_renamed(result, gki_fresh(&r->names, gki_format(r->cx, "%s_%s", result->name, r->to->name)));
}

static bool is_generic(const gk_node *decl) { return decl->kids[GKI_GENERICS]->count > 0; }

/* An imported entry point changes where it is. */
static gk_node *replace_imported(gk_node *decl, void *data) {
    const use *u = gki_map_get(&((retyper *)data)->first_uses, decl);
    if (decl->kind == GK_IMPORT) return gki_map_kids(decl, replace_imported, data);
    return u && u->is_only && u->result ? u->result : decl;
}

/* The functions that a declaration has become. An import is not printed, so it stays whole and its copies follow. */
static void gather(retyper *r, gk_node *decl, bool is_imported, gki_nodes *kept) {
    size_t first = kept->count;
    const use *uses = gki_map_get(&r->first_uses, decl);
    if (!uses && !is_imported) GKI_PUSH(r->cx, kept, replace_imported(decl, r));
    for (const use *u = uses; u; u = u->next) {
        bool is_new = u->result && !(is_imported && u->result->name == decl->name);
        for (size_t i = first; i < kept->count; i++) is_new = is_new && kept->items[i] != u->result;
        if (is_new) GKI_PUSH(r->cx, kept, u->result);
    }
    if (uses && !is_imported && kept->count == first + 1)
        gki_map_put(r->cx, &r->old_names, kept->items[first]->name, decl->name);
    for (size_t i = 0; decl->kind == GK_IMPORT && i < decl->count; i++) gather(r, decl->kids[i], true, kept);
}

static gk_node *restore_name(gk_node *node, void *data) {
    const retyper *r = data;
    bool names_function = node->kind == GK_FUNCTION || node->kind == GK_CALL_OF || node->kind == GK_NAME;
    const char *name = names_function ? gki_map_get(&r->old_names, node->name) : NULL;
    return name ? gki_renamed(node, name) : node;
}

static bool has_result(const retyper *r, const gk_node *function) {
    const use *u = gki_map_get(&r->first_uses, function);
    while (u && !u->result) u = u->next;
    return u != NULL;
}

static gk_node *rebuild_module(retyper *r, gk_node *module) {
    gki_names in_generics = {r->cx};
    GKI_EACH (decl, module)
        if (gki_is_callable(decl) && is_generic(decl)) gki_take_names(&in_generics, decl);
    for (size_t i = 0, count = r->uses.count; i < count; i++)
        if (r->uses.items[i]->is_only) result_of(r->uses.items[i]);
    /* A function that only a generic calls, or that nothing does, is still needed as it was. */
    GKI_EACH (decl, module) {
        if (decl->kind != GK_FUNCTION || is_generic(decl) ||
            (has_result(r, decl) && !gki_map_get(&in_generics.taken, decl->name)))
            continue;
        use *plain = use_of(r, decl, 0);
        spread_all(r);
        result_of(plain);
    }
    gki_nodes kept = {0};
    GKI_EACH (decl, module) gather(r, decl, false, &kept);
    return gki_rewrite(gki_rebuild(module, kept.count, kept.items), restore_name, r);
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

/* The parameters of the entry points are chosen, or of the functions if there is no entry point. */
static void choose(retyper *r, gk_node *module, const char *from) {
    const gki_type *type = type_named(module, from);
    bool has_entries = false, found = false;
    GKI_EACH (decl, module) has_entries = has_entries || gki_is_entry(decl);
    GKI_EACH (decl, module) {
        if (!gki_is_callable(decl) || gki_is_entry(decl) != has_entries || is_generic(decl)) continue;
        use *u = use_of(r, decl, 0);
        GKI_EACH (parameter, decl->kids[GKI_PARAMETERS]) {
            if (type ? !gki_is_reference(parameter->type) || element_of(parameter) != type
                     : strcmp(parameter->name, from) != 0)
                continue;
            u->is_only = true;
            gki_map_put(r->cx, &u->changed, parameter, parameter);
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
    retyper r = {cx, type_named(module, to), .names = {cx}};
    if (!r.to) gki_fail(cx, (gki_span){0}, "'%s' is not a type", to);
    for (const char *name = from + strspn(from, " ,"); *name; name += strspn(name, " ,")) {
        size_t length = strcspn(name, " ,");
        choose(&r, module, gki_intern_bytes(cx, name, length));
        name += length;
    }
    if (!r.old_types.count) gki_fail(cx, (gki_span){0}, "name a type or some parameters to change");
    gki_take_names(&r.names, module);
    spread_all(&r);
    return gki_check(rebuild_module(&r, module));
}

gk_node *gk_retype(gk_node *tree, const char *from, const char *to) {
    GKI_REQUIRE(tree && from && to, NULL);
    GKI_ENTER(tree->cx, NULL);
    return GKI_LEAVE(retype(tree, from, to));
}

/* Checking a module: its table of declarations, defines, and the instances of generics. */
#include "parser/parser.h"
#include "passes/analysis/forall.h"
#include "passes/check/checker.h"
#include "passes/symbolic/symbolic.h"

#include <string.h>

/* The depth counts levels through calls as well, and so bounds the stack of every pass that follows calls. */
enum { MAX_DEPTH_THROUGH_CALLS = 6000, MAX_INSTANCES = 10000 };

static void reach(gki_checker *c, int depth, gki_span at) {
    if (depth > c->deepest) c->deepest = depth;
    if (depth > MAX_DEPTH_THROUGH_CALLS)
        gki_fail(c->cx, at, "calls and the code inside them nest more than %d deep", MAX_DEPTH_THROUGH_CALLS);
}

void gki_descend(gki_checker *c, const gk_node *node) { reach(c, ++c->depth, node->span); }

static gk_node *apply_define(gki_checker *c, gk_node *decl) {
    const char *value = c->strict ? gki_defined(c->cx, decl->name) : NULL;
    if (!value || (decl->kind != GK_VARIABLE && decl->kind != GK_TYPEDEF)) return decl;
    const char *origin = gki_format(c->cx, "-D %s", decl->name);
    if (decl->kind == GK_VARIABLE) {
        gk_node *statements =
            gki_parse_text(c->cx, origin, gki_format(c->cx, "auto %s = %s;", decl->name, value), GKI_STATEMENT_SYNTAX);
        if (statements->count != 1) gki_fail(c->cx, statements->kids[1]->span, "a define is one value");
        return gki_with_kid(decl, 1, statements->kids[0]->kids[1]);
    }
    gk_node *type = gki_make_named(c->cx, GK_TYPE_NAME, value, 0, NULL);
    type->span = decl->span;
    return gki_with_kid(decl, 0, type);
}

static gk_node *check_declaration(gki_checker *c, gk_node *decl, const gki_type_binding types[]) {
    gki_scope scope = {.owner = decl, .types = types}, *outer = c->scope;
    c->scope = &scope;
    gki_descend(c, decl);
    if (decl->kind == GK_VARIABLE) {
        decl = gki_check_variable(c, decl);
    } else if (decl->kind == GK_STRUCT) {
        decl = gki_check_struct(c, decl);
    } else if (decl->kind == GK_TYPEDEF) {
        decl = gki_checked_copy(decl, GKI_KIDS(gki_check_type(c, decl->kids[0])));
        decl->type = decl->kids[0]->type;
    } else {
        decl = gki_check_callable(c, decl);
        GKI_PUSH(c->cx, &c->callables, decl);
    }
    c->depth--;
    c->scope = outer;
    return decl;
}

static gk_node *check_once(gki_checker *c, gki_global *global, const gki_type_binding types[], gki_span use) {
    if (global->in_progress) {
        const gk_node *source = global->source;
        gki_fail(c->cx, use,
                 gki_is_callable(source) ? "'%s' calls itself, and recursion is not allowed"
                                         : "'%s' is defined in terms of itself",
                 source->name);
    }
    int deepest = c->deepest;
    c->deepest = c->depth;
    global->in_progress = true;
    gk_node *checked = check_declaration(c, apply_define(c, global->source), types);
    global->in_progress = false;
    if (c->deepest - c->depth > global->height) global->height = c->deepest - c->depth;
    reach(c, deepest, use);
    return checked;
}

gk_node *gki_need_global(gki_checker *c, gki_global *global, gki_span use) {
    if (!global->checked) global->checked = check_once(c, global, NULL, use);
    reach(c, c->depth + global->height, use);
    return global->checked;
}

gk_node *gki_instantiate(gki_checker *c, gki_global *generic, const gki_type_binding types[], gki_span use) {
    gki_text key = {.cx = c->cx};
    const char *name = generic->source->name;
    for (size_t i = 0; i < generic->source->kids[GKI_GENERICS]->count; i++) {
        gki_appendf(&key, "%s%s = %s", i ? ", " : "", types[i].name, types[i].type->name);
        name = gki_format(c->cx, "%s_%s", name, types[i].type->name);
    }
    const char *bindings = gki_intern(c->cx, gki_string(&key));
    gk_node *instance = gki_map_get(&generic->instances, bindings);
    reach(c, c->depth + generic->height, use);
    if (instance) return instance;
    if (++c->instance_count > MAX_INSTANCES) gki_fail(c->cx, use, "generics have over %d instances", MAX_INSTANCES);
    int mistakes = c->cx->mistakes;
    instance = check_once(c, generic, types, use);
    if (c->cx->mistakes > mistakes) gki_hint("this is in '%s' with %s", generic->source->name, bindings);
    instance->name = name;
    gki_map_put(c->cx, &generic->instances, bindings, instance);
    return instance;
}

/* A generic stays as it is. If it is an entry point and defines name its types, `decl` is that instance. */
static gk_node *check_generic(gki_checker *c, gki_global *generic) {
    gk_node *decl = gki_clone(generic->source), *generics = decl->kids[GKI_GENERICS];
    gki_type_binding *types = GKI_NEW(c->cx, gki_type_binding, generics->count);
    decl->decl = NULL;
    for (size_t i = 0; i < generics->count; i++) {
        const char *name = generics->kids[i]->name, *value = gki_defined(c->cx, name);
        if (!value || !gki_is_entry(decl)) return decl;
        types[i] = (gki_type_binding){name, gki_lookup_type(c, value, decl->span)};
        if (!types[i].type)
            gki_fail(c->cx, generics->kids[i]->span, "%s is defined as '%s', which is no type", name, value);
    }
    decl->decl = gki_instantiate(c, generic, types, decl->span);
    return decl;
}

static gki_map *table_for(gki_checker *c, const gk_node *decl) {
    return decl->kind == GK_VARIABLE ? &c->constants : &c->definitions;
}

static gk_node *check_top_level(gk_node *decl, void *data) {
    gki_checker *c = data;
    if (decl->kind == GK_COMMENT) return decl;
    if (decl->kind == GK_IMPORT) return gki_map_kids(decl, check_top_level, c);
    gki_global *global = gki_map_get(table_for(c, decl), decl->name);
    if (global->source != decl) return decl;
    if (gki_is_callable(decl) && decl->kids[GKI_GENERICS]->count) return check_generic(c, global);
    return gki_need_global(c, global, decl->span);
}

static void enter_globals(gki_checker *c) {
    for (size_t i = 0; i < c->declarations.count; i++) {
        gk_node *decl = c->declarations.items[i];
        if (decl->kind == GK_COMMENT) continue;
        if (decl->kind != GK_VARIABLE && (decl->kind < GK_STRUCT || decl->kind > GK_PROGRAM))
            gki_fail(c->cx, decl->span, "a module holds only constants, types, functions, kernels and programs");
        const gki_global *earlier = gki_map_get(table_for(c, decl), decl->name);
        if (earlier) {
            gki_place first = gki_locate(c->cx, earlier->source->span.begin);
            gki_report(c->cx, decl->span, "'%s' is defined twice", decl->name);
            if (first.path) gki_hint("the first is at %s:%d; there is no overloading", first.path, first.line);
            continue;
        }
        gki_global *global = GKI_NEW(c->cx, gki_global, 1);
        global->source = decl;
        gki_map_put(c->cx, table_for(c, decl), decl->name, global);
    }
}

static void choose_real(gki_checker *c) {
    const char *name = gki_intern(c->cx, "real"), *value = gki_defined(c->cx, name);
    c->real = GK_FLOAT;
    const gki_type *type = gki_lookup_type(c, value ? value : name, (gki_span){0});
    if (type && gki_is_scalar(type) && type->scalar != GK_BOOL && type->scalar != GKI_ISIZE)
        c->real = type->scalar;
    else if (value)
        gki_fail(c->cx, (gki_span){0}, "real is defined as '%s'; it must be a scalar type such as double", value);
}

static void check_rules(const gki_checker *c) {
    for (size_t i = 0; i < c->callables.count; i++) {
        gk_node *callable = c->callables.items[i];
        gki_check_texture_uses(callable);
        gki_check_effects(callable);
        gki_check_derivatives(callable);
        if (callable->kind == GK_KERNEL) gki_check_uniformity(callable);
        if (callable->kind == GK_PROGRAM) gki_check_foralls(callable);
    }
    gki_stop_on_mistakes(c->cx);
}

static gk_node *check_module(gk_node *module, bool strict) {
    gk_context *cx = module->cx;
    if (module->kind != GK_MODULE) module = gki_make(cx, GK_MODULE, 1, &module);
    gki_scope top = {.owner = module};
    gki_checker c = {.cx = cx, .strict = strict, .declarations = gki_declarations(module), .scope = &top};
    enter_globals(&c);
    if (strict) choose_real(&c);
    module = gki_map_kids(module, check_top_level, &c);
    gki_stop_on_mistakes(cx);
    if (strict) check_rules(&c);
    return module;
}

/* A checked module remembers, in `slot`, how many defines it has seen. */
gk_node *gki_check(gk_node *module) {
    size_t defines = module->cx->defines.count;
    if (module->flags & GKI_CHECKED && module->slot == defines) return module;
    module = gki_with_flags(check_module(module, true), GKI_CHECKED);
    module->slot = (uint32_t)defines;
    return module;
}

gk_node *gki_recheck(gk_node *module) { return check_module(module, false); }

gk_node *gk_check(gk_node *tree) {
    GKI_REQUIRE(tree, NULL);
    GKI_ENTER(tree->cx, NULL);
    return GKI_LEAVE(gki_check(tree));
}

static void check_define(gk_context *cx, const gki_nodes *declarations, const char *name) {
    gki_suggestion suggestion = {.wanted = name};
    gki_consider(&suggestion, "real");
    gki_consider(&suggestion, "isize");
    for (size_t i = 0; i < declarations->count; i++) {
        const gk_node *decl = declarations->items[i];
        if (decl->kind == GK_VARIABLE || decl->kind == GK_TYPEDEF) {
            if (decl->name == name) return;
            gki_consider(&suggestion, decl->name);
        } else if (gki_is_entry(decl)) {
            GKI_EACH (generic, decl->kids[GKI_GENERICS])
                if (generic->name == name) return;
        }
    }
    if (suggestion.best && strcmp(suggestion.best, name) == 0) return;
    gki_error("'%s' is defined, but the source has no constant, typedef or generic type of that name", name);
    if (suggestion.best) gki_hint("did you mean '%s'?", suggestion.best);
    gki_raise(cx);
}

gk_status gk_check_defines(gk_node *tree) {
    GKI_REQUIRE(tree, GK_FAILED);
    gk_context *cx = tree->cx;
    GKI_ENTER(cx, GK_FAILED);
    gki_nodes declarations = gki_declarations(tree);
    for (size_t i = 0; i < cx->defines.count; i++) check_define(cx, &declarations, cx->defines.items[i].name);
    GKI_LEAVE(NULL);
    return GK_OK;
}

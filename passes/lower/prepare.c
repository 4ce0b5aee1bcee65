/* The first pass. It keeps what the entry points use, and removes what later passes should not have to know about:
 * imports, generics, typedefs, `auto`, closed ranges, unsized literals, and definitions that hide built-ins. */
#include "passes/lower/passes.h"

#include <string.h>

typedef struct preparer {
    gki_lowering *l;
    gki_map constants;
    gki_map results;         /* by checked declaration */
    gki_map instances;       /* lists of results, by the name of their generic */
    gki_map named_instances; /* those that defines chose for entry points, which keep their generic's name */
    const gk_node *owner;
    bool in_instance; /* the owner is an instance of a generic */
} preparer;

static gk_node *prepare_node(gk_node *node, void *data);

static bool hides_built_in(const gk_node *decl) {
    gki_builtin builtin = gki_builtin_named(decl->name, 0);
    if (decl->kind == GK_VARIABLE) return false;
    if (gki_number_named(decl->name, GK_FLOAT)) return true;
    /* An entry point hides a built-in only where the call is a statement. */
    return builtin && (!gki_is_entry(decl) || gki_builtins[builtin].rule >= GKI_RULE_ATOMIC);
}

/* A program's scalar parameters stay as they were passed: one that changes is copied. */
static gk_node *copy_changed_parameters(preparer *p, gk_node *program) {
    gk_context *cx = p->l->cx;
    GKI_EACH (parameter, program->kids[GKI_PARAMETERS]) {
        if (gki_is_reference(parameter->type) || !(parameter->flags & (GKI_ASSIGNED | GKI_ADDRESSED))) continue;
        gk_node *copy = gki_fresh_name(p->l, parameter->name);
        gk_node *body = gki_substitute(program->kids[GKI_BODY], GKI_BINDINGS({parameter->name, copy}));
        gk_node *variable =
            gki_make_named(cx, GK_VARIABLE, copy->name, GKI_KIDS(parameter->kids[0], gki_name(cx, parameter->name)));
        program =
            gki_with_kid(program, GKI_BODY,
                         gki_make(cx, GK_BLOCK, GKI_KIDS(variable, gki_make(cx, GK_LIST, body->count, body->kids))));
    }
    return program;
}

/* `generic` is the name that the source calls it by. */
static gk_node *need(preparer *p, gk_node *decl, const char *generic) {
    gk_context *cx = p->l->cx;
    gk_node *result = gki_map_get(&p->results, decl);
    if (result) return result;
    const gk_node *outer = p->owner;
    bool outer_is_instance = p->in_instance;
    p->owner = decl;
    p->in_instance = generic != decl->name;
    result = gki_settle_widths(decl);
    if (gki_is_callable(decl)) result = gki_unshadow(p->l, result, &p->constants);
    result = prepare_node(result, p);
    if (decl->kind == GK_PROGRAM) result = copy_changed_parameters(p, result);
    result = gki_clone(result);
    p->owner = outer;
    p->in_instance = outer_is_instance;
    if (gki_map_get(&p->named_instances, decl)) result->name = generic;
    if (result->name != generic || hides_built_in(result)) result->name = gki_fresh(&p->l->names, result->name);
    gki_map_put(cx, &p->results, decl, result);
    if (generic != decl->name) {
        gk_node *earlier = gki_map_get(&p->instances, generic);
        gki_map_put(cx, &p->instances, generic,
                    gki_make(cx, GK_LIST, GKI_KIDS(earlier ? earlier : gki_nothing(cx), result)));
    }
    return result;
}

static const char *type_name(preparer *p, const gki_type *type) {
    return type->decl ? need(p, type->decl, type->name)->name : gki_intern(p->l->cx, type->name);
}

static bool may_change(gk_node *node, void *data) {
    (void)data;
    return node->effects || (node->kind == GK_NAME && node->decl && node->decl->flags & GKI_ASSIGNED);
}

/* An array keeps the extents that it was declared with, whatever happens to the variables in them. */
static gk_node *fix_extents(preparer *p, gk_node *type, gki_nodes *before) {
    if (type->kind != GK_ARRAY_TYPE) return type;
    if (!gki_known(type->kids[1]) && gki_find(type->kids[1], may_change, NULL)) {
        gk_node *extent = gki_fresh_name(p->l, "extent");
        GKI_PUSH(p->l->cx, before, gki_variable(p->l->cx, gki_scalar(GKI_ISIZE), extent->name, type->kids[1]));
        type = gki_with_kid(type, 1, extent);
    }
    return gki_with_kid(type, 0, fix_extents(p, type->kids[0], before));
}

static gk_node *prepare_declaration(preparer *p, gk_node *decl) {
    gk_node *syntax = decl->kids[0];
    if (syntax->kind == GK_TYPE_NAME && syntax->type != decl->type) {
        decl = gki_with_kid(decl, 0, gki_type_node(decl->cx, decl->type));
        if (decl->type->is_const) decl = gki_with_flags(decl, decl->flags | GKI_CONST);
    }
    decl = gki_map_kids(decl, prepare_node, p);
    if (decl->kind != GK_VARIABLE || p->owner->kind != GK_PROGRAM) return decl;
    gki_nodes statements = {0};
    decl = gki_with_kid(decl, 0, fix_extents(p, decl->kids[0], &statements));
    GKI_PUSH(decl->cx, &statements, decl);
    return statements.count > 1 ? gki_list(decl->cx, &statements) : decl;
}

static gk_node *next_after(gk_node *bound) {
    if (gki_known(bound) && !gki_contains_kind(bound, GK_NAME) && bound->value.integer < INT64_MAX)
        return gki_int(bound->cx, bound->value.integer + 1);
    /* Past INT_MAX, isize is long. */
    bool may_overflow =
        bound->type && bound->type->scalar == GK_INT && !(gki_known(bound) && bound->value.integer < INT32_MAX);
    if (may_overflow) bound = gki_convert(bound, gki_scalar(gki_known(bound) ? GK_LONG : GKI_ISIZE));
    return gki_binary(GKI_ADD, bound, gki_int(bound->cx, 1));
}

/* Bounds become signed, so that they compare and subtract as the index does. */
static gk_node *prepare_range(preparer *p, gk_node *range) {
    gk_node *bounds[2];
    for (int i = 0; i < 2; i++) {
        bounds[i] = prepare_node(range->kids[i], p);
        if (!gki_present(bounds[i])) continue;
        if (gki_is_unsigned(gki_promoted(range->kids[i]->type))) bounds[i] = gki_call(range->cx, "long", 1, &bounds[i]);
        if (range->flags & (i ? GKI_END_INCLUDED : GKI_FIRST_EXCLUDED)) bounds[i] = next_after(bounds[i]);
    }
    if (bounds[0]->kind == GK_LITERAL && !bounds[0]->value.integer) bounds[0] = gki_nothing(range->cx);
    range = gki_rebuild(range, 2, bounds);
    range->flags &= ~(uint32_t)GKI_MEANING;
    return range;
}

/* The identity of min and max is the type's extreme, so here isize must have its width. */
static gk_node *with_sized_terms(const preparer *p, gk_node *call) {
    const gki_type *type = gki_scalar(p->l->wide ? GK_LONG : GK_INT);
    gk_node *terms = call->kids[0];
    terms = terms->kind == GK_GENERATOR ? gki_with_kid(terms, 1, gki_convert(terms->kids[1], type))
                                        : gki_convert(terms, type);
    return gki_call(call->cx, call->type->name, GKI_KIDS(gki_with_kid(call, 0, terms)));
}

static bool profile_has(const preparer *p, const gk_node *call) {
    const gki_profile *profile = p->l->profile;
    const char *trait = call->kids[0]->name;
    if (strcmp(trait, "cpu") == 0) return profile->is_cpu;
    return strcmp(trait, "lanes") == 0 ? profile->has_lanes : profile->forward_progress;
}

/* An arm that is for another profile, or for another instance's types, goes before its callees are needed. */
static gk_node *prepare_if(preparer *p, gk_node *node) {
    const gk_node *condition = node->kids[0];
    bool asks_profile = gki_calls(condition, GKI_PROFILE_HAS);
    if (!asks_profile && !(p->in_instance && gki_known(condition))) return gki_map_kids(node, prepare_node, p);
    bool holds = asks_profile ? profile_has(p, condition) : gki_never_false(condition);
    gk_node *arm = prepare_node(node->kids[holds ? 1 : 2], p);
    return arm->kind == GK_BLOCK ? arm : gki_make(node->cx, GK_BLOCK, gki_present(arm), &arm);
}

static gk_node *prepare_node(gk_node *node, void *data) {
    preparer *p = data;
    gk_node *decl = node->decl;
    switch (node->kind) {
    case GK_VARIABLE:
    case GK_PARAMETER: return prepare_declaration(p, node);
    case GK_RANGE: return prepare_range(p, node);
    case GK_TYPE_NAME: return node->type ? gki_with_name(node, type_name(p, node->type)) : node;
    case GK_NAME:
        if (decl && decl->flags & GKI_GLOBAL) need(p, decl, decl->name);
        return decl && gki_is_callable(decl) ? gki_with_name(node, need(p, decl, node->name)->name) : node;
    case GK_FUNCTION:
        if (node->type->kind != GKI_VOID) node = gki_with_kid(node, GKI_RESULT, gki_type_node(node->cx, node->type));
        return gki_map_kids(node, prepare_node, p);
    case GK_IF: return prepare_if(p, node);
    case GK_CALL_OF:
        if (node->op == GKI_PROFILE_HAS) return gki_literal(node->cx, GK_BOOL, gki_integer_value(profile_has(p, node)));
        node = gki_map_kids(node, prepare_node, p);
        if (decl) return gki_with_name(node, need(p, decl, node->name)->name);
        if ((node->op == GKI_LEAST || node->op == GKI_GREATEST) && node->type->scalar == GKI_ISIZE)
            return with_sized_terms(p, node);
        return node->op == GKI_CONSTRUCT ? gki_with_name(node, type_name(p, gki_leaf(node->type))) : node;
    default: return gki_map_kids(node, prepare_node, p);
    }
}

static void need_entry(preparer *p, gk_node *entry) {
    gk_node *generics = entry->kids[GKI_GENERICS];
    if (generics->count && !entry->decl) return;
    gk_node *result = need(p, generics->count ? entry->decl : entry, entry->name);
    gki_map_put(p->l->cx, &p->l->entries, entry->name, result->name);
}

static void need_roots(preparer *p, gk_node *module) {
    gki_nodes all = gki_declarations(module);
    const gk_node *unnamed = NULL;
    for (size_t i = 0; i < all.count; i++)
        if (gki_is_entry(all.items[i]) && all.items[i]->kids[GKI_GENERICS]->count && all.items[i]->decl)
            gki_map_put(p->l->cx, &p->named_instances, all.items[i]->decl, all.items[i]);
    for (size_t i = 0; p->l->only && i < all.count; i++)
        if (gki_is_entry(all.items[i]) && all.items[i]->name == p->l->only) need_entry(p, all.items[i]);
    GKI_EACH (decl, module) {
        if (p->l->only || !gki_is_entry(decl)) continue;
        need_entry(p, decl);
        if (!decl->decl) unnamed = decl;
    }
    if (p->l->entries.count || p->l->only) return;
    if (unnamed && !p->l->skips_generics) {
        gki_report(p->l->cx, unnamed->span, "'%s' is generic, so an instance must be named", unnamed->name);
        gki_hint("define its types, as in -D %s=float", unnamed->kids[GKI_GENERICS]->kids[0]->name);
        gki_raise(p->l->cx);
    }
    GKI_EACH (decl, module)
        if (decl->kind == GK_FUNCTION && !decl->kids[GKI_GENERICS]->count) need(p, decl, decl->name);
}

/* Declarations keep their order. One that is dropped takes the comments that touch it along. */
static void gather(preparer *p, const gk_node *module, gki_nodes *kept) {
    size_t comments = kept->count;
    bool dropped = false;
    GKI_EACH (decl, module) {
        if (decl->kind == GK_COMMENT) {
            if (decl->flags & GKI_SPACED && module->kind == GK_MODULE) comments = kept->count;
            if (!(decl->flags & GKI_TRAILING) || !dropped) GKI_PUSH(decl->cx, kept, decl);
            if (decl->flags & GKI_TRAILING) comments = kept->count;
            continue;
        }
        if (decl->flags & GKI_SPACED && module->kind == GK_MODULE) comments = kept->count;
        bool generic = gki_is_callable(decl) && decl->kids[GKI_GENERICS]->count;
        gk_node *result = generic ? gki_map_get(&p->instances, decl->name) : gki_map_get(&p->results, decl);
        dropped = !result;
        if (dropped) kept->count = comments;
        if (result) GKI_PUSH(decl->cx, kept, result);
        if (decl->kind == GK_IMPORT) gather(p, decl, kept);
        comments = kept->count;
    }
}

gk_node *gki_prepare(gki_lowering *l, gk_node *module) {
    preparer p = {l, gki_constant_names(module)};
    gki_nodes kept = {0};
    need_roots(&p, module);
    gather(&p, module, &kept);
    return gki_make(l->cx, GK_MODULE, kept.count, kept.items);
}

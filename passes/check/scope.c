/* Names: declaring them, finding them, and guessing what an unknown one was meant to be. */
#include "passes/check/checker.h"

#include <string.h>

size_t gki_open_block(gki_checker *c) {
    size_t outer = c->scope->block_start;
    c->scope->block_start = c->scope->hidden.count;
    return outer;
}

void gki_close_scope(gki_checker *c, size_t outer) {
    gki_scope *scope = c->scope;
    while (scope->hidden.count > scope->block_start) {
        gki_binding before = scope->hidden.items[--scope->hidden.count];
        gki_map_put(c->cx, &scope->variables, before.name, before.value);
    }
    scope->block_start = outer;
}

/* Slots count up, so a variable is of the innermost block if it is no older than that block's first. */
static bool in_this_block(const gki_scope *scope, const gk_node *decl) {
    if (scope->block_start == scope->hidden.count) return false;
    const gk_node *first = gki_map_get(&scope->variables, scope->hidden.items[scope->block_start].name);
    return decl->slot >= first->slot;
}

gk_node *gki_declare_name(gki_checker *c, gk_node *decl, const gki_type *type) {
    gki_scope *scope = c->scope;
    gk_node *before = gki_map_get(&scope->variables, decl->name);
    if (before && in_this_block(scope, before)) gki_report(c->cx, decl->span, "'%s' is declared twice", decl->name);
    decl->type = type;
    decl->slot = scope->slots++;
    GKI_PUSH(c->cx, &scope->hidden, (gki_binding){decl->name, before});
    gki_map_put(c->cx, &scope->variables, decl->name, decl);
    return decl;
}

static const char *advice_for_pasted(const char *name) {
    static const char INDICES[] = "a kernel names its own indices: over (i < n), or blocks (b < m) threads (t < 256)";
    static const struct {
        const char *name, *advice;
    } PASTED[] = {
        {"threadIdx", INDICES},
        {"blockIdx", INDICES},
        {"blockDim", INDICES},
        {"gridDim", INDICES},
        {"get_global_id", INDICES},
        {"get_local_id", INDICES},
        {"get_group_id", INDICES},
        {"get_local_size", INDICES},
        {"get_global_size", INDICES},
        {"__syncthreads", "write barrier()"},
        {"atomicAdd", "write atomic_add"},
        {"atomicMin", "write atomic_min"},
        {"atomicMax", "write atomic_max"},
        {"atomicCAS", "write atomic_cas"},
        {"M_PI", "write pi"},
        {"size_t", "write isize"},
        {"NULL", "pointers are never null"},
        {"malloc", "declare a local array in a program: float scratch[n];"},
    };
    for (size_t i = 0; i < GKI_COUNT(PASTED); i++)
        if (strcmp(name, PASTED[i].name) == 0) return PASTED[i].advice;
    return strncmp(name, "make_", 5) == 0 ? "a type's name builds a value: float3(x, y, z)" : NULL;
}

static void give_advice(const gki_suggestion *suggestion) {
    const char *advice = advice_for_pasted(suggestion->wanted);
    if (advice)
        gki_hint("%s", advice);
    else if (suggestion->best)
        gki_hint("did you mean '%s'?", suggestion->best);
}

void gki_suggest_definition(gki_checker *c, const char *name, bool type_wanted) {
    gki_suggestion suggestion = {.wanted = name};
    for (size_t i = 0; i < c->declarations.count; i++) {
        const gk_node *decl = c->declarations.items[i];
        if (decl->kind == GK_STRUCT || decl->kind == GK_TYPEDEF || (gki_is_callable(decl) && !type_wanted))
            gki_consider(&suggestion, decl->name);
    }
    for (int id = GKI_CONSTRUCT + 1; !type_wanted && id < GKI_BUILTIN_COUNT; id++)
        gki_consider(&suggestion, gki_builtins[id].name);
    for (int lanes = 1; lanes <= 4; lanes++)
        for (gk_type scalar = lanes > 1 ? GK_CHAR : GK_BOOL; scalar <= GK_DOUBLE; scalar++)
            gki_consider(&suggestion, gki_vector(scalar, lanes)->name);
    give_advice(&suggestion);
}

static void report_unknown(gki_checker *c, const gk_node *name) {
    if (gki_lookup_type(c, name->name, name->span)) {
        gki_report(c->cx, name->span, "'%s' is a type, not a value", name->name);
        gki_hint("if this is a cast, write %s(x): before + - * or &, '(%s)' reads as an operand", name->name,
                 name->name);
        return;
    }
    if (gki_map_get(&c->definitions, name->name)) {
        gki_report(c->cx, name->span, "'%s' is a function, not a value; call it", name->name);
        return;
    }
    gki_report(c->cx, name->span, "'%s' is not declared", name->name);
    gki_suggestion suggestion = {.wanted = name->name};
    for (size_t i = c->scope->hidden.count; i-- > 0;) gki_consider(&suggestion, c->scope->hidden.items[i].name);
    for (size_t i = 0; i < c->declarations.count; i++)
        if (c->declarations.items[i]->kind == GK_VARIABLE) gki_consider(&suggestion, c->declarations.items[i]->name);
    give_advice(&suggestion);
}

gk_node *gki_check_name(gki_checker *c, gk_node *name) {
    gk_node *decl = gki_map_get(&c->scope->variables, name->name);
    gki_global *global = decl ? NULL : gki_map_get(&c->constants, name->name);
    if (global) decl = gki_need_global(c, global, name->span);
    gk_node *node = gki_checked_copy(name, 0, NULL);
    node->op = 0;
    const gki_constant *constant = decl ? NULL : gki_constant_named(name->name);
    if (decl) {
        node->decl = decl;
        node->type = decl->type;
        node->value = decl->value;
        node->flags |= decl->flags & GKI_KNOWN;
        decl->flags |= GKI_USED;
    } else if (constant) {
        node->type = gki_scalar(constant->scalar);
        node->value = constant->value;
        node->flags |= GKI_KNOWN;
    } else {
        report_unknown(c, name);
        /* Later uses are the same mistake. */
        gk_node *stand_in = gki_make_named(c->cx, GK_SIZE, name->name, 0, NULL);
        stand_in->type = &gki_mistake_type;
        gki_map_put(c->cx, &c->scope->variables, name->name, stand_in);
    }
    return node;
}

const gki_type *gki_lookup_type(gki_checker *c, const char *name, gki_span use) {
    const gki_scope *scope = c->scope;
    for (size_t i = 0; scope->types && i < scope->owner->kids[GKI_GENERICS]->count; i++)
        if (scope->types[i].name == name) return scope->types[i].type;
    gki_global *global = gki_map_get(&c->definitions, name);
    if (global && !gki_is_callable(global->source)) return gki_need_global(c, global, use)->type;
    return gki_number_named(name, c->real);
}

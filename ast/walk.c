/* The generic walks. */
#include "ast/walk.h"

gk_node *gki_map_kids(gk_node *node, gki_rewriter *rewriter, void *data) {
    gk_node **kids = NULL, *few[6];
    for (size_t i = 0; i < node->count; i++) {
        gk_node *kid = rewriter(node->kids[i], data);
        if (!kids && kid != node->kids[i]) {
            kids = node->count <= GKI_COUNT(few) ? few : GKI_NEW(node->cx, gk_node *, node->count);
            for (size_t j = 0; j < i; j++) kids[j] = node->kids[j];
        }
        if (kids) kids[i] = kid;
    }
    return kids ? gki_rebuild(node, node->count, kids) : node;
}

typedef struct bottom_up {
    gki_rewriter *rewriter;
    void *data;
} bottom_up;

static gk_node *rewrite_upward(gk_node *node, void *data) {
    const bottom_up *pass = data;
    return pass->rewriter(gki_map_kids(node, rewrite_upward, data), pass->data);
}

gk_node *gki_rewrite(gk_node *node, gki_rewriter *rewriter, void *data) {
    return rewrite_upward(node, &(bottom_up){rewriter, data});
}

gk_node *gki_find(gk_node *node, gki_predicate *predicate, void *data) {
    if (predicate(node, data)) return node;
    GKI_EACH (kid, node) {
        gk_node *found = gki_find(kid, predicate, data);
        if (found) return found;
    }
    return NULL;
}

typedef struct call_search {
    gki_predicate *predicate;
    void *data;
    gki_map seen;
    gk_node *found;
} call_search;

static bool search_calls(gk_node *node, void *data) {
    call_search *s = data;
    if (s->predicate(node, s->data)) {
        s->found = node;
        return true;
    }
    if (node->kind != GK_CALL_OF || !node->decl || gki_map_get(&s->seen, node->decl)) return false;
    gki_map_put(node->cx, &s->seen, node->decl, node);
    return gki_find(node->decl, search_calls, s);
}

gk_node *gki_find_through_calls(gk_node *node, gki_predicate *predicate, void *data) {
    call_search s = {predicate, data};
    gki_find(node, search_calls, &s);
    return s.found;
}

static bool has_kind(gk_node *node, void *kind) { return node->kind == *(int *)kind; }

bool gki_contains_kind(gk_node *node, int kind) { return gki_find(node, has_kind, &kind) != NULL; }

static bool names(gk_node *node, void *decl) { return node->kind == GK_NAME && node->decl == decl; }

bool gki_refers_to(gk_node *node, const gk_node *decl) { return gki_find(node, names, (void *)decl) != NULL; }

static bool is_named(gk_node *node, void *name) { return node->kind == GK_NAME && node->name == name; }

bool gki_mentions(gk_node *node, const char *name) { return gki_find(node, is_named, (void *)name) != NULL; }

bool gki_jumps_out(const gk_node *statement, int kind) {
    if (statement->kind != GK_BLOCK && statement->kind != GK_IF) return statement->kind == kind;
    GKI_EACH (kid, statement)
        if (gki_jumps_out(kid, kind)) return true;
    return false;
}

bool gki_never_false(const gk_node *condition) {
    return !gki_present(condition) ||
           (gki_known(condition) && gki_convert_value(condition->value, condition->type, gki_scalar(GK_BOOL)).integer);
}

bool gki_can_finish(const gk_node *statement) {
    gk_node *const *kids = statement->kids;
    switch (statement->kind) {
    case GK_RETURN:
    case GK_BREAK:
    case GK_CONTINUE: return false;
    case GK_BLOCK:
        GKI_EACH (kid, statement)
            if (!gki_can_finish(kid)) return false;
        return true;
    case GK_IF: return gki_can_finish(kids[1]) || gki_can_finish(kids[2]);
    case GK_FOR: return !gki_never_false(kids[1]) || gki_jumps_out(kids[3], GK_BREAK);
    case GK_WHILE: return !gki_never_false(kids[0]) || gki_jumps_out(kids[1], GK_BREAK);
    case GK_DO:
        return gki_jumps_out(kids[0], GK_BREAK) ||
               (!gki_never_false(kids[1]) && (gki_can_finish(kids[0]) || gki_jumps_out(kids[0], GK_CONTINUE)));
    default: return true;
    }
}

bool gki_equal(const gk_node *a, const gk_node *b) {
    if (a == b) return true;
    if (a->kind != b->kind || a->count != b->count || (a->flags ^ b->flags) & GKI_MEANING) return false;
    /* A call's `op` follows from its name, and an import is the same whatever it has read. */
    if (a->kind != GK_CALL_OF && a->kind != GK_NAME && a->op != b->op) return false;
    if (a->kind == GK_LITERAL) return a->value.integer == b->value.integer;
    if (a->name != b->name) return false;
    for (size_t i = 0; i < a->count; i++)
        if (!gki_equal(a->kids[i], b->kids[i])) return false;
    return true;
}

gk_node *gki_copy(gk_context *cx, const gk_node *node) {
    gk_node *copy = gki_allocate(cx, sizeof *node + node->count * sizeof(gk_node *));
    *copy = *node;
    copy->cx = cx;
    copy->decl = NULL;
    copy->name = node->name ? gki_intern(cx, node->name) : NULL;
    if (node->kind != GK_LITERAL) {
        copy->type = NULL;
        copy->flags &= ~(uint32_t)GKI_FACTS;
    }
    for (size_t i = 0; i < node->count; i++) copy->kids[i] = gki_copy(cx, node->kids[i]);
    return copy;
}

gk_node *gki_root(const gk_node *place) {
    switch (place->kind) {
    case GK_NAME: return place->decl;
    case GK_INDEX:
    case GK_FIELD: return gki_root(place->kids[0]);
    case GK_UNARY: return gki_operators[place->op].class == GKI_MEMORY ? gki_root(place->kids[0]) : NULL;
    case GK_BINARY:
        GKI_EACH (operand, place)
            if (operand->type && gki_is_reference(operand->type)) return gki_root(operand);
        return NULL;
    default: return gki_calls(place, GKI_FLAT) ? gki_root(place->kids[0]) : NULL;
    }
}

static void gather(gk_node *module, gki_nodes *all) {
    GKI_EACH (decl, module) {
        if (decl->kind == GK_IMPORT)
            gather(decl, all);
        else
            GKI_PUSH(module->cx, all, decl);
    }
}

gki_nodes gki_declarations(gk_node *module) {
    gki_nodes all = {0};
    gather(module, &all);
    return all;
}

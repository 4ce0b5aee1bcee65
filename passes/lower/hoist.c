/* A program's own reductions become foralls that fold into a variable. So do those inside a forall that are the same
 * for every iteration, which would otherwise be worked out by each. */
#include "passes/lower/passes.h"

/* Up to this many terms, a loop in one thread is quicker than a launch. */
enum { FEW_TERMS = 32 };

typedef struct hoister {
    gki_lowering *l;
    uint32_t first_inner; /* the first slot of the forall or generator being searched */
    uint32_t first_own;   /* the same of the reduction being judged */
    bool conditional;
    gk_node *nonempty; /* holds if that forall or generator has any point */
    gki_nodes before;
} hoister;

static gk_node *hoist_on_host(gk_node *node, void *l);

static bool is_large(const gk_node *node) {
    if (gki_rule_of(node) != GKI_RULE_REDUCTION) return false;
    int64_t terms = gki_constant_count(gki_last(node)->kids[0]);
    return terms < 0 || terms > FEW_TERMS;
}

static bool is_inner(gk_node *node, void *data) {
    const hoister *h = data;
    const gk_node *decl = node->kind == GK_NAME ? node->decl : NULL;
    return decl && !gki_is_callable(decl) && !(decl->flags & GKI_GLOBAL) && decl->slot >= h->first_inner &&
           decl->slot < h->first_own;
}

static bool may_fault(gk_node *node, void *data) {
    (void)data;
    bool divides =
        node->kind == GK_BINARY && (node->op == GKI_DIV || node->op == GKI_MOD) && gki_is_integer(node->type);
    return divides || (node->kind == GK_INDEX && !(node->flags & GKI_INSIDE)) ||
           (node->kind == GK_CALL_OF && node->decl && node->decl->effects);
}

static gk_node *hoist_from_term(gki_lowering *l, gk_node *ranged, gki_nodes *before);

/* Appends the statements that leave a reduction's value in `total`. */
static void fold_into(gki_lowering *l, gk_node *call, gk_node *total, gki_nodes *statements) {
    gk_context *cx = l->cx;
    gki_monoid monoid = gki_monoid_of(call);
    gk_node *generator = hoist_from_term(l, gki_last(call), statements);
    monoid.identity = hoist_on_host(monoid.identity, l);
    gk_node *fold = gki_fold(&monoid, total, gki_convert(generator->kids[1], monoid.type));
    fold->flags |= GKI_FRESH;
    gk_node *forall = gki_make(cx, GK_FORALL, GKI_KIDS(generator->kids[0], fold));
    forall->span = call->span;
    GKI_PUSH(cx, statements, forall);
}

static gk_node *declare_total(gki_lowering *l, const gk_node *call, gki_nodes *statements) {
    gk_node *variable = gki_variable(l->cx, call->type, gki_fresh(&l->names, "total"), NULL);
    variable->flags = GKI_GENERATED;
    GKI_PUSH(l->cx, statements, variable);
    return gki_reference(variable);
}

static gk_node *hoist_invariant(gk_node *node, void *data) {
    hoister *h = data;
    if (!(node->effects & GKI_REDUCES)) return node;
    if (is_large(node) && !(node->effects & (GKI_VISIBLE & ~GKI_FAULTS))) {
        h->first_own = gki_last(node)->kids[0]->kids[0]->slot;
        bool risky = gki_find(node, may_fault, NULL);
        if (!gki_find(node, is_inner, h) && !(risky && h->conditional)) {
            gki_nodes statements = {0};
            gk_node *total = declare_total(h->l, node, &h->before);
            fold_into(h->l, node, total, &statements);
            gk_node *folding = gki_list(node->cx, &statements);
            GKI_PUSH(node->cx, &h->before, risky ? gki_if(h->nonempty, folding) : folding);
            return total;
        }
    }
    bool before = h->conditional, chooses = node->kind == GK_BINARY && gki_operators[node->op].class == GKI_LOGICAL;
    /* A guard on a whole-array reduction's shapes is all that keeps its indices inside. */
    if (node->kind == GK_SELECT && node->kids[0]->effects & GKI_FAULTS && !(node->kids[0]->effects & GKI_INDEXES)) {
        h->first_own = UINT32_MAX;
        if (h->conditional || gki_find(node->kids[0], is_inner, h)) return node;
        GKI_PUSH(node->cx, &h->before, gki_builtin_call(node->cx, GKI_ASSERT, 1, &node->kids[0]));
    }
    h->conditional = before || chooses || node->kind == GK_SELECT || node->kind == GK_GENERATOR ||
                     (node->kind >= GK_IF && node->kind <= GK_DO) ||
                     (node->kind == GK_BLOCK && gki_jumps_out(node, GK_CONTINUE));
    node = gki_map_kids(node, hoist_invariant, h);
    h->conditional = before;
    return node;
}

static gk_node *hoist_from_term(gki_lowering *l, gk_node *ranged, gki_nodes *before) {
    gk_node *ranges = ranged->kids[0];
    hoister h = {l, ranges->kids[0]->slot};
    ranged = gki_with_kid(ranged, 0, hoist_on_host(ranges, l));
    if (!(ranged->kids[1]->effects & GKI_REDUCES)) return ranged;
    h.conditional = ranges->effects & GKI_REDUCES;
    h.nonempty = gki_binary(GKI_GT, gki_point_count(ranges), gki_int(l->cx, 0));
    if (h.conditional) h.nonempty = gki_literal(l->cx, GK_BOOL, gki_integer_value(true));
    ranged = gki_with_kid(ranged, 1, hoist_invariant(ranged->kids[1], &h));
    GKI_PUSH(l->cx, before, gki_list(l->cx, &h.before));
    return ranged;
}

static gk_node *hoist_on_host(gk_node *node, void *l) {
    gk_context *cx = node->cx;
    gki_nodes statements = {0};
    if (!(node->effects & GKI_REDUCES)) return node;
    if (node->kind == GK_FORALL) {
        node = hoist_from_term(l, node, &statements);
    } else if (node->kind == GK_ASSIGN && gki_rule_of(node->kids[1]) == GKI_RULE_PREFIXES) {
        gk_node *scan = node->kids[1];
        node =
            gki_with_kid(node, 1, gki_with_kid(scan, scan->count - 1, hoist_from_term(l, gki_last(scan), &statements)));
    } else if (is_large(node) || (node->kind == GKI_SEQUENCE && gki_rule_of(gki_last(node)) == GKI_RULE_REDUCTION)) {
        /* A sequence holds guards, which must stop the host before any term is read. */
        gk_node *call = node->kind == GKI_SEQUENCE ? gki_last(node) : node;
        for (size_t i = 0; call != node && i + 1 < node->count; i++) GKI_PUSH(cx, &statements, node->kids[i]);
        gk_node *total = declare_total(l, call, &statements);
        fold_into(l, call, total, &statements);
        return gki_sequence(&statements, total, call->type);
    } else {
        return gki_rule_of(node) == GKI_RULE_REDUCTION ? node : gki_map_kids(node, hoist_on_host, l);
    }
    GKI_PUSH(cx, &statements, node);
    return gki_list(cx, &statements);
}

static gk_node *hoist_in_program(gk_node *decl, void *data) {
    gki_lowering *l = data;
    return decl->kind == GK_PROGRAM && decl->effects & GKI_REDUCES ? gki_flatten(hoist_on_host(decl, l), &l->names)
                                                                   : decl;
}

gk_node *gki_hoist_reductions(gki_lowering *l, gk_node *module) { return gki_map_kids(module, hoist_in_program, l); }

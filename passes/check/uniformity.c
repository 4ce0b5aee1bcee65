/* The barrier rule: whether a barrier is reached must be the same for every thread of a block.
 *
 * A variable varies if it is ever given a varying value, or is assigned under varying control. The walk repeats
 * until that set stops growing. A function is walked once for each pattern of varying arguments. */
#include "passes/check/checker.h"

typedef struct verdict {
    bool result_varies;
    const gk_node *missed, *cause; /* a barrier that some threads miss, and the condition to blame */
} verdict;

typedef struct walk {
    gk_context *cx;
    gki_map *verdicts;
    bool *varies, changed;
    const gk_node *cause;                /* the varying condition that this code is under, or NULL */
    const gk_node *returned, *left_loop; /* the conditions under which some threads have jumped */
    verdict verdict;
} walk;

static bool visit(walk *w, const gk_node *node);
static verdict walk_body(walk *w, const gk_node *callable);

static const gk_node *divergence(const walk *w) {
    return w->cause ? w->cause : w->returned ? w->returned : w->left_loop;
}

static void taint(walk *w, const gk_node *decl) {
    if (!decl || decl->flags & GKI_GLOBAL || w->varies[decl->slot]) return;
    w->varies[decl->slot] = w->changed = true;
}

/* Shared and global memory hold one value for all threads. A thread's own array is like a variable. */
static void taint_contents(walk *w, const gk_node *place) {
    const gk_node *root = gki_root(place);
    if (!root || root->flags & GKI_SHARED) return;
    if (place->kind == GK_NAME || root->kind == GK_VARIABLE || !gki_is_reference(root->type)) taint(w, root);
}

static void miss(walk *w, const gk_node *barrier, const gk_node *cause) {
    if (!w->verdict.missed && cause) w->verdict = (verdict){w->verdict.result_varies, barrier, cause};
}

static bool visit_declared_call(walk *w, const gk_node *call, uint64_t pattern) {
    const gk_node *callee = call->decl;
    const char *key = gki_format(w->cx, "%p %llx", (const void *)callee, (unsigned long long)pattern);
    verdict *known = gki_map_get(w->verdicts, key);
    if (!known) {
        walk inner = {w->cx, w->verdicts, GKI_NEW(w->cx, bool, callee->slot + 1)};
        for (size_t i = 0; i < call->count; i++)
            inner.varies[callee->kids[GKI_PARAMETERS]->kids[i]->slot] = pattern >> i & 1;
        known = GKI_NEW(w->cx, verdict, 1);
        *known = walk_body(&inner, callee);
        gki_map_put(w->cx, w->verdicts, key, known);
    }
    if (known->missed) miss(w, known->missed, known->cause);
    return known->result_varies;
}

static bool visit_call(walk *w, const gk_node *call) {
    uint64_t pattern = 0;
    for (size_t i = 0; i < call->count; i++) pattern |= (uint64_t)visit(w, call->kids[i]) << i % 64;
    unsigned effects = call->decl ? call->decl->effects : gki_builtins[call->op].effects;
    if (effects & GKI_SYNCS) miss(w, call, divergence(w));
    for (size_t i = 0; call->effects & GKI_WRITES && i < call->count; i++) {
        const gk_node *root = gki_root(call->kids[i]);
        if (root && root->kind == GK_VARIABLE && gki_is_reference(call->kids[i]->type))
            taint_contents(w, call->kids[i]);
    }
    if (call->decl && effects & GKI_SYNCS) return visit_declared_call(w, call, pattern);
    if (gki_rule_of(call) == GKI_RULE_COLLECTIVE) return false;
    return pattern || effects & (GKI_ATOMIC | GKI_EXCHANGES);
}

/* Visits the children from `first` on, which run only where `condition` decides so. */
static bool visit_under(walk *w, const gk_node *node, const gk_node *condition, size_t first) {
    const gk_node *outer = w->cause;
    bool varies = visit(w, condition);
    if (varies && !outer) w->cause = condition;
    for (size_t i = first; i < node->count; i++) varies = visit(w, node->kids[i]) || varies;
    w->cause = outer;
    return varies;
}

/* A jump that some threads take affects the whole loop, the code before it included. The first one is remembered
 * under the loop's address, and the next walk starts from it. */
static void visit_loop(walk *w, const gk_node *loop) {
    const gk_node *outer = w->left_loop, *remembered = gki_map_get(w->verdicts, loop), *returned = w->returned;
    if (loop->kind == GK_FOR) visit(w, loop->kids[0]);
    if (!outer) w->left_loop = remembered;
    const gk_node *condition = loop->kids[loop->kind == GK_WHILE ? 0 : 1];
    visit_under(w, loop, condition, loop->kind == GK_FOR ? 1 : 0);
    const gk_node *jump = w->returned != returned ? w->returned : w->left_loop != outer ? w->left_loop : NULL;
    if (jump && !remembered) {
        gki_map_put(w->cx, w->verdicts, loop, jump);
        w->changed = true;
    }
    w->left_loop = outer;
}

static bool visit(walk *w, const gk_node *node) {
    bool varies = false;
    if (gki_known(node)) return false;
    switch (node->kind) {
    case GK_NAME:
        return node->decl && !gki_is_callable(node->decl) && !(node->decl->flags & GKI_GLOBAL) &&
               w->varies[node->decl->slot];
    case GK_CALL_OF: return visit_call(w, node);
    case GK_IF:
    case GK_SELECT:
    case GK_GENERATOR: return visit_under(w, node, node->kids[0], 1);
    case GK_FOR:
    case GK_WHILE:
    case GK_DO: visit_loop(w, node); return false;
    case GK_BINARY:
        if (gki_operators[node->op].class == GKI_LOGICAL) return visit_under(w, node, node->kids[0], 1);
        break;
    default: break;
    }
    GKI_EACH (kid, node) varies = visit(w, kid) || varies;
    if ((node->kind == GK_VARIABLE || node->kind == GK_RANGE) && varies) taint(w, node);
    /* A pointer into a thread's own memory could be written through at any time. */
    if (node->kind == GK_VARIABLE && gki_is_pointer(node->type) && !node->type->is_const) {
        const gk_node *root = gki_root(node->kids[1]);
        if (root && root->kind == GK_VARIABLE && !gki_is_pointer(root->type)) taint_contents(w, node->kids[1]);
    }
    if (node->kind == GK_ASSIGN && (varies || divergence(w))) taint_contents(w, node->kids[0]);
    if (node->kind == GK_RETURN && (varies || divergence(w))) w->verdict.result_varies = true;
    if (node->kind == GK_RETURN && !w->returned) w->returned = divergence(w);
    if ((node->kind == GK_BREAK || node->kind == GK_CONTINUE) && !w->left_loop) w->left_loop = divergence(w);
    return varies;
}

static verdict walk_body(walk *w, const gk_node *callable) {
    gki_map loops_and_calls = {0}, *shared = w->verdicts;
    if (!shared) w->verdicts = &loops_and_calls;
    do {
        w->changed = false;
        w->returned = NULL;
        visit(w, callable->kids[GKI_BODY]);
    } while (w->changed);
    w->verdicts = shared;
    return w->verdict;
}

void gki_check_uniformity(gk_node *kernel) {
    gk_context *cx = kernel->cx;
    const gk_node *launch = kernel->kids[GKI_LAUNCH];
    if (launch->count != 2 || !(kernel->effects & GKI_SYNCS)) return;
    walk w = {cx, NULL, GKI_NEW(cx, bool, kernel->slot + 1)};
    GKI_EACH (range, launch->kids[1]) w.varies[range->slot] = true;
    verdict found = walk_body(&w, kernel);
    if (!found.missed) return;
    gki_report(cx, found.missed->span, "some threads of a block may not reach this %s",
               found.missed->op == GKI_BARRIER ? "barrier" : "call, which acts as a barrier");
    gki_hint("the condition on line %d differs between threads; let them all go on, and guard the work instead",
             gki_locate(cx, found.cause->span.begin).line);
}

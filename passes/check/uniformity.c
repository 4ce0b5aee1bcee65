/* The barrier rule: whether a barrier is reached must be the same for every thread of a block.
 *
 * The walk keeps the set of variables that vary. One joins it when it is given a varying value, or any value under
 * varying control, and leaves it when all threads give it the same. What a loop does is remembered for the next walk,
 * and the walks repeat until nothing is new. A function is walked once for each pattern of varying arguments. */
#include "passes/check/checker.h"

#include <string.h>

typedef struct verdict {
    bool result_varies;
    const gk_node *missed, *cause; /* a barrier that some threads miss, and the condition to blame */
} verdict;

typedef GKI_ARRAY(uint32_t) slots;

/* What the last walk found in one loop. */
typedef struct loop_memory {
    size_t count;
    uint32_t *tainted;
    const gk_node *jump; /* the condition under which some threads leave it */
} loop_memory;

typedef struct walk {
    gk_context *cx;
    gki_map *verdicts;
    bool *varies, changed;
    const gk_node *cause;                /* the varying condition that this code is under, or NULL */
    const gk_node *returned, *left_loop; /* the conditions under which some threads have jumped */
    verdict verdict;
    slots tainted, cleared; /* in order, during this walk */
    gki_map loops;
} walk;

static bool visit(walk *w, const gk_node *node);
static verdict walk_body(walk *w, const gk_node *callable);

static const gk_node *divergence(const walk *w) {
    return w->cause ? w->cause : w->returned ? w->returned : w->left_loop;
}

static void taint(walk *w, const gk_node *decl) {
    if (!decl || decl->flags & GKI_GLOBAL) return;
    w->varies[decl->slot] = true;
    GKI_PUSH(w->cx, &w->tainted, decl->slot);
}

static void clear(walk *w, const gk_node *decl) {
    if (!w->varies[decl->slot] || decl->flags & GKI_ADDRESSED) return;
    w->varies[decl->slot] = false;
    GKI_PUSH(w->cx, &w->cleared, decl->slot);
}

/* Code that may be skipped cannot be relied on to have cleared anything. */
static void forget_clearing(walk *w, size_t since) {
    while (w->cleared.count > since) w->varies[w->cleared.items[--w->cleared.count]] = true;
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
    for (size_t i = first, cleared = w->cleared.count; i < node->count; i++) {
        varies = visit(w, node->kids[i]) || varies;
        forget_clearing(w, cleared);
    }
    w->cause = outer;
    return varies;
}

static void taint_again(walk *w, const loop_memory *memory) {
    for (size_t i = 0; i < memory->count; i++) w->varies[memory->tainted[i]] = true;
}

/* What one trip does, a jump that some threads take included, affects all of the next. */
static void visit_loop(walk *w, const gk_node *loop) {
    const gk_node *outer = w->left_loop, *returned = w->returned;
    loop_memory *memory = gki_map_get(&w->loops, loop);
    if (!memory) gki_map_put(w->cx, &w->loops, loop, memory = GKI_NEW(w->cx, loop_memory, 1));
    if (loop->kind == GK_FOR) visit(w, loop->kids[0]);
    size_t first = w->tainted.count;
    taint_again(w, memory);
    if (!outer) w->left_loop = memory->jump;
    visit_under(w, loop, loop->kids[loop->kind == GK_WHILE ? 0 : 1], loop->kind == GK_FOR ? 1 : 0);
    const gk_node *jump = w->returned != returned ? w->returned : w->left_loop != outer ? w->left_loop : memory->jump;
    w->changed |= w->tainted.count - first > memory->count || (jump && !memory->jump);
    *memory = (loop_memory){w->tainted.count - first, w->tainted.count > first ? w->tainted.items + first : NULL, jump};
    taint_again(w, memory);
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
    bool replaces = gki_is_op(node, GK_ASSIGN, GKI_NO_OPERATOR) && node->kids[0]->kind == GK_NAME;
    for (size_t i = replaces; i < node->count; i++) varies = visit(w, node->kids[i]) || varies;
    if (replaces && !varies && !divergence(w)) clear(w, node->kids[0]->decl);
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
    const bool *at_start = w->varies;
    do {
        w->varies = memcpy(GKI_NEW(w->cx, bool, callable->slot + 1), at_start, callable->slot + 1);
        w->tainted = w->cleared = (slots){0};
        w->changed = false;
        w->returned = NULL;
        visit(w, callable->kids[GKI_BODY]);
    } while (w->changed && !w->verdict.missed);
    return w->verdict;
}

void gki_check_uniformity(gk_node *kernel) {
    gk_context *cx = kernel->cx;
    const gk_node *launch = kernel->kids[GKI_LAUNCH];
    if (launch->count != 2 || !(kernel->effects & GKI_SYNCS)) return;
    walk w = {cx, &(gki_map){0}, GKI_NEW(cx, bool, kernel->slot + 1)};
    GKI_EACH (range, launch->kids[1]) w.varies[range->slot] = true;
    verdict found = walk_body(&w, kernel);
    if (!found.missed) return;
    gki_report(cx, found.missed->span, "some threads of a block may not reach this %s",
               found.missed->op == GKI_BARRIER ? "barrier" : "call, which acts as a barrier");
    gki_hint("the condition on line %d differs between threads; let them all go on, and guard the work instead",
             gki_locate(cx, found.cause->span.begin).line);
}

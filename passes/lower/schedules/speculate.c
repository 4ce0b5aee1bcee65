/* Speculation in escape-time loops, such as `for (; k < limit && norm < 4; k++) { ... }`.
 *
 * Where a loop's body only does floating arithmetic on scalars, running too far harms nothing. So a faster loop goes
 * first, which branches and counts once in several trips, and the loop as written then finishes the job. */
#include "passes/lower/schedules/schedules.h"

enum { TRIPS = 8, MAX_BODY_NODES = 120 };

typedef struct speculation {
    const gk_node *counter;
    uint32_t first_inner; /* slots from here on are the body's own */
    gki_nodes state;
    bool in_callee;
} speculation;

static bool is_unsafe(gk_node *node, void *data) {
    speculation *s = data;
    if (node->kind == GK_VARIABLE && node->slot < s->first_inner) s->first_inner = node->slot;
    if (node->kind == GK_NAME && node->decl == s->counter) return true;
    if (node->kind == GK_CALL_OF && node->decl)
        return !s->in_callee &&
               gki_find_through_calls(node->decl->kids[GKI_BODY], is_unsafe, &(speculation){.in_callee = true});
    if (node->kind == GK_BREAK || node->kind == GK_CONTINUE || node->kind == GK_IF) return true;
    const gk_node *result = node->kind == GK_ASSIGN ? node->kids[0] : node;
    /* Signed arithmetic could overflow, and a division could trap, on trips that the program never makes. */
    /* A conjunction cannot, and one that was rebuilt without its limit has no type. */
    bool computes =
        node->kind == GK_ASSIGN || node->kind == GK_UNARY || (node->kind == GK_BINARY && node->op != GKI_AND);
    if (computes && !gki_known(node) && gki_is_integer(result->type) && result->type->scalar != GK_BOOL) return true;
    if (node->kind != GK_ASSIGN) return false;
    gk_node *root = gki_root(node->kids[0]);
    for (size_t i = 0; i < s->state.count; i++)
        if (s->state.items[i] == root) return false;
    if (root->slot < s->first_inner) GKI_PUSH(node->cx, &s->state, root);
    return false;
}

/* Splits `k < limit` from the rest of a conjunction. */
static gk_node *without_limit(gk_node *condition, const gk_node *counter, gk_node **limit) {
    if (gki_is_op(condition, GK_BINARY, GKI_AND))
        return gki_and(without_limit(condition->kids[0], counter, limit),
                       without_limit(condition->kids[1], counter, limit));
    if (*limit || !gki_is_op(condition, GK_BINARY, GKI_LT) || condition->kids[0]->decl != counter) return condition;
    *limit = condition->kids[1];
    return NULL;
}

static bool counts_up(const gk_node *step) {
    const gki_type *type = step->kind == GK_ASSIGN ? step->kids[0]->type : NULL;
    return type && step->op == GKI_ADD && step->kids[0]->kind == GK_NAME && gki_known(step->kids[1]) &&
           gki_is_integer(step->kids[1]->type) && step->kids[1]->value.integer == 1 &&
           (type->scalar == GK_INT || type->scalar == GK_LONG || type->scalar == GKI_ISIZE);
}

static bool changes(gk_node *node, void *data) {
    return node->kind == GK_NAME && node->decl && node->decl->flags & GKI_ASSIGNED && data;
}

static gk_node *speculate(gk_node *loop, void *data) {
    gki_lowering *l = data;
    gk_context *cx = loop->cx;
    if (loop->kind != GK_FOR && loop->kind != GK_WHILE) return loop;
    bool is_for = loop->kind == GK_FOR;
    gk_node *body = gki_last(loop), *steps = is_for ? loop->kids[2] : gki_nothing(cx), *limit = NULL;
    gk_node *all = gki_make(
        cx, GK_LIST, GKI_KIDS(body->kind == GK_BLOCK ? gki_make(cx, GK_LIST, body->count, body->kids) : body, steps));
    if (!all->count || !counts_up(gki_last(all)) || all->effects || loop->kids[is_for]->effects ||
        all->size > MAX_BODY_NODES)
        return loop;
    gk_node *counter = gki_last(all)->kids[0], *trip = gki_make(cx, GK_LIST, all->count - 1, all->kids);
    gk_node *condition = without_limit(loop->kids[is_for], counter->decl, &limit);
    speculation s = {counter->decl, UINT32_MAX};
    if (!condition || !limit || !gki_is_integer(limit->type) || gki_is_unsigned(gki_promoted(limit->type)) ||
        gki_find(limit, changes, l) || gki_find(condition, is_unsafe, &s) || gki_find(trip, is_unsafe, &s))
        return loop;
    gki_nodes save = {0}, restore = {0};
    for (size_t i = 0; i < s.state.count; i++) {
        gk_node *variable = gki_reference(s.state.items[i]),
                *saved = gki_fresh_name(l, gki_format(cx, "%s_before", variable->name));
        GKI_PUSH(cx, &save, gki_variable(cx, variable->type, saved->name, variable));
        GKI_PUSH(cx, &restore, gki_assign(GKI_NO_OPERATOR, variable, saved));
    }
    gk_node *trips = gki_int(cx, TRIPS);
    gk_node *room = GKI_EXPRESSION(cx, "$limit >= $TRIPS && $k <= $limit - $TRIPS", {"$k", counter}, {"$limit", limit},
                                   {"$TRIPS", trips});
    gk_node *fast =
        gki_fragment(cx, "passes/lower/schedules/speculate.gk", "speculate",
                     GKI_BINDINGS({"$room", room}, {"$save", gki_list(cx, &save)}, {"$restore", gki_list(cx, &restore)},
                                  {"$going", gki_fresh_name(l, "going")}, {"$TRIPS", trips}, {"$body", trip},
                                  {"$condition", gki_convert(condition, gki_scalar(GK_BOOL))},
                                  {"$advance", gki_assign(GKI_ADD, counter, trips)}));
    if (!is_for || !loop->kids[0]->count) return gki_make(cx, GK_LIST, GKI_KIDS(fast, loop));
    return gki_make(cx, GK_BLOCK, GKI_KIDS(loop->kids[0], fast, gki_with_kid(loop, 0, gki_make(cx, GK_LIST, 0, NULL))));
}

gk_node *gki_speculate(gki_lowering *l, gk_node *body) {
    return body->effects & GKI_LOOPS ? gki_rewrite(body, speculate, l) : body;
}

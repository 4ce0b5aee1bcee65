/* Loops that count: up or down, by any constant, spelt with `for` or with `while`. And what outlives a loop. */
#include "passes/lower/stencil/stencil.h"

enum { MAX_STRIDE = 1 << 10 };

static bool assigns(gk_node *node, void *decl) {
    return (node->kind == GK_ASSIGN || gki_is_op(node, GK_UNARY, GKI_ADDRESS)) && gki_root(node->kids[0]) == decl;
}

/* The constant that a statement adds to a variable, or 0. */
static int64_t stride_of(const gk_node *move, const gk_node *counter) {
    if (move->kind != GK_ASSIGN || move->kids[0]->kind != GK_NAME || move->kids[0]->decl != counter) return 0;
    if (!move->op && move->kids[1]->kind == GK_BINARY && move->kids[1]->kids[0]->decl == counter) move = move->kids[1];
    const gk_node *amount = move->kids[1];
    if ((move->op != GKI_ADD && move->op != GKI_SUB) || !gki_known(amount) || !gki_is_integer(amount->type) ||
        amount->value.integer < 1 || amount->value.integer > MAX_STRIDE)
        return 0;
    return move->op == GKI_ADD ? amount->value.integer : -amount->value.integer;
}

/* A `while` moves its counter in its last statement, which no `continue` may skip. */
static gk_node *take_move(gk_node *loop, gk_node **body) {
    *body = gki_last(loop);
    if (loop->kind == GK_FOR) return loop->kids[2]->count == 1 ? loop->kids[2]->kids[0] : NULL;
    if ((*body)->kind != GK_BLOCK || !(*body)->count || gki_jumps_out(*body, GK_CONTINUE)) return NULL;
    gk_node *move = gki_last(*body);
    *body = gki_rebuild(*body, (*body)->count - 1, (*body)->kids);
    return move;
}

bool gki_counts(gk_node *loop, gki_counting *c) {
    if (loop->kind != GK_FOR && loop->kind != GK_WHILE) return false;
    gk_node *test = loop->kids[loop->kind == GK_FOR], *move = take_move(loop, &c->body);
    if (!move || test->kind != GK_BINARY || test->kids[0]->kind != GK_NAME) return false;
    gk_node *counter = c->counter = test->kids[0]->decl;
    c->outlives = loop->kind == GK_WHILE || !loop->kids[0]->count;
    if (!c->outlives && (loop->kids[0]->count != 1 || loop->kids[0]->kids[0] != counter)) return false;
    c->first = c->outlives ? test->kids[0] : counter->kids[1];
    c->bound = test->kids[1];
    c->stride = stride_of(move, counter);
    c->includes_bound = test->op == GKI_LE || test->op == GKI_GE;
    bool rises = test->op == GKI_LT || test->op == GKI_LE, falls = test->op == GKI_GT || test->op == GKI_GE;
    if (!(c->stride > 0 ? rises : c->stride < 0 && falls) || !gki_is_scalar(counter->type) ||
        !gki_is_integer(counter->type) || counter->type->size < 4 || !gki_present(c->first) ||
        c->first->kind == GK_BRACES || !gki_is_integer(c->bound->type) || gki_refers_to(c->bound, counter) ||
        gki_find(c->body, assigns, counter))
        return false;
    /* An unsigned comparison is the plain one only on the way up from a start that is not negative. */
    const gki_type *compared = gki_common_type(counter->type, c->bound->type);
    return !gki_is_unsigned(compared) ||
           (rises && gki_known(c->first) && c->first->value.integer >= 0 && compared->size == 4);
}

gk_node *gki_trip_count(const gki_counting *c) {
    gk_context *cx = c->counter->cx;
    gk_node *first = gki_convert(c->first, c->counter->type), *span = gki_call(cx, "long", 1, &c->bound);
    int stride = (int)(c->stride < 0 ? -c->stride : c->stride);
    first = gki_call(cx, "long", 1, &first);
    if (c->stride < 0)
        span = gki_binary(GKI_SUB, first, span);
    else if (!gki_known(c->first) || c->first->value.integer)
        span = gki_binary(GKI_SUB, span, first);
    span = gki_plus(span, c->includes_bound + stride - 1);
    return stride > 1 ? gki_binary(GKI_DIV, span, gki_int(cx, stride)) : span;
}

int64_t gki_trips_between(const gki_counting *c, int64_t first, int64_t bound) {
    int64_t stride = c->stride < 0 ? -c->stride : c->stride, span = c->stride < 0 ? first - bound : bound - first;
    return (span + c->includes_bound + stride - 1) / stride;
}

static bool is_itself(gk_node *node, void *decl) { return node == decl; }

bool gki_declares(gk_node *code, const gk_node *decl) { return gki_find(code, is_itself, (void *)decl); }

typedef struct lifetime {
    const gk_node *loop, *decl;
    bool is_past;
} lifetime;

static bool is_read_later(gk_node *node, void *data) {
    lifetime *life = data;
    if (node == life->loop) {
        life->is_past = true;
        return false;
    }
    if (node->kind == GK_NAME) return life->is_past && node->name == life->decl->name;
    bool was_past = life->is_past;
    GKI_EACH (kid, node)
        if (is_read_later(kid, life)) return true;
    return life->is_past && !was_past && node->kind >= GK_FOR && node->kind <= GK_DO && !gki_declares(node, life->decl);
}

bool gki_outlives(gk_node *program, gk_node *loop, const gk_node *decl) {
    return decl->kind != GK_VARIABLE || (!gki_declares(loop, decl) && is_read_later(program, &(lifetime){loop, decl}));
}

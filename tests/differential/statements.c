/* Generates the statements that one thread can run: locals, assignments, branches and loops. */
#include "generator.h"

node *new_block(generator *g) { return new_node(g, BLOCK, scalar(INT), NULL, NULL); }

static bool is_assignable(const generator *g, const variable *v, const void *unused) {
    return (void)unused, !v->is_const && v->depth >= g->own_depth;
}

/* A compound assignment cannot be mended, so those that could overflow get small operands. */
node *update(generator *g, node *target, int size) {
    type t = target->type;
    bool is_half = target->variable && target->variable->type.base == HALF;
    if (t.lanes > 1 || is_half || !one_in(g, 3)) {
        node *source = value_for(g, is_half ? scalar(HALF) : t, size);
        return assignment(g, target, is_vector(t) && is_floating(t.base) && one_in(g, 3) ? ADD : COPY, source);
    }
    op o = is_floating(t.base)
               ? ONE_OF(g, op, ADD, SUBTRACT, MULTIPLY, DIVIDE)
               : ONE_OF(g, op, ADD, ADD, SUBTRACT, XOR, OR, AND, LEFT, RIGHT, t.base == UINT ? MULTIPLY : XOR);
    if (is_floating(t.base)) return assignment(g, target, o, value_for(g, t, size));
    return assignment(g, target, o, o <= SUBTRACT && t.base != UINT ? small_term(g, INT, size) : any_integer(g, size));
}

static node *declaration(generator *g, int size) {
    type t = one_in(g, 3) && g->theme.base != HALF ? g->theme : any_type(g);
    bool is_array = !g->is_tame && one_in(g, 8);
    node *n = new_node(g, DECLARE, t, is_array || one_in(g, 8) ? NULL : value_for(g, t, size), NULL);
    n->variable = new_variable(g, t);
    if (is_array) {
        n->variable->rank = 1;
        n->variable->extent[0] = integer(g, 1 + below(g->sample, 5));
        n->variable->mode[0] = one_in(g, 3) ? (boundary)below(g->sample, 5) : GUARDED;
    }
    return n;
}

static node *place_in(generator *g, variable *v) {
    node *n = v->rank ? element_of(g, v) : name_of(g, v);
    n->style = v->rank > 0;
    if (v->type.lanes == 1 || one_in(g, 2)) return n;
    int lane = below(g->sample, v->type.lanes);
    n = new_node(g, FIELD, scalar(lane_base(v->type, lane)), n, NULL);
    n->style = lane;
    return n;
}

static node *inner_block(generator *g, int size) {
    int depth = g->depth;
    node *block = new_block(g);
    add_statements(g, block, 1 + below(g->sample, 2), size);
    g->depth = depth;
    return block;
}

static node *exit_of(generator *g, int size) {
    if (g->loops) return new_node(g, one_in(g, 2) ? BREAK : CONTINUE, scalar(INT), NULL, NULL);
    return g->function ? new_node(g, RETURN, g->function->type, value_for(g, g->function->type, size), NULL) : NULL;
}

static node *branch(generator *g, int size) {
    node *n = new_node(g, IF, scalar(INT), condition(g, size), NULL), *then = inner_block(g, size - 1);
    append(n, one_in(g, 2) ? append(then, exit_of(g, size - 1)) : then);
    return one_in(g, 2) ? append(n, inner_block(g, size - 1)) : n;
}

static node *loop(generator *g, int size) {
    node *range = short_range(g);
    range->variable->type.base = ONE_OF(g, base, INT, INT, LONG, ISIZE);
    g->loops++;
    node *n = new_node(g, LOOP, scalar(INT), inner_block(g, size - 1), range);
    n->style = below(g->sample, 5);
    g->loops--;
    g->depth--;
    return n;
}

void add_statements(generator *g, node *block, int count, int size) {
    for (int i = 0; i < count; i++) {
        variable *v = pick(g, is_assignable, NULL);
        int form = v ? below(g->sample, size > 1 ? 8 : 4) : 0;
        append(block, form < 1   ? declaration(g, size)
                      : form < 4 ? update(g, place_in(g, v), size)
                      : form < 6 ? branch(g, size)
                                 : loop(g, size));
    }
}

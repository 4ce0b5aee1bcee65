/* Generates values of the shapes that have schedules of their own: windows, products and transposes. Chance alone would
 * seldom put these together. */
#include "generator.h"

static bool is_numbers(const variable *v) { return v->rank && v->type.lanes == 1; }

static bool is_numbers_like(const generator *g, const variable *v, const void *other) {
    return (void)g, is_numbers(v) && same_shape(v, other);
}

/* `extents` are one of the two axes, and the other or NULL. */
static bool has_axes(const generator *g, const variable *v, const void *extents) {
    node *const *wanted = extents;
    (void)g;
    if (v->rank != 2 || !is_numbers(v)) return false;
    int other = v->extent[0] == wanted[0];
    return v->extent[!other] == wanted[0] && (!wanted[1] || v->extent[other] == wanted[1]);
}

static node *element_at(generator *g, variable *v, node *const subscripts[MAX_RANK]) {
    node *n = name_of(g, v);
    n->kind = ELEMENT;
    for (int axis = 0; axis < v->rank && axis < MAX_RANK; axis++) append(n, subscripts[axis]);
    return n;
}

/* `i` goes to the axis whose extent is `extent`, and `j` to the other. */
static node *matrix_element(generator *g, variable *v, const node *extent, node *i, node *j) {
    return element_at(g, v, v->extent[0] == extent ? (node *[MAX_RANK]){i, j} : (node *[MAX_RANK]){j, i});
}

static node *reduction_of(generator *g, node *n, node *term) {
    op o = term->type.base == BOOL ? SUM : ONE_OF(g, op, SUM, SUM, SUM, MIN, MAX);
    return set_term(g, n, o, term);
}

static node *window(generator *g, const node *cell) {
    variable *source = pick(g, is_numbers_like, cell->variable);
    node *n = new_node(g, REDUCTION, scalar(INT), integer(g, 0), NULL), *subscripts[MAX_RANK] = {0}, *offset = NULL;
    if (!source) return NULL;
    for (int axis = 0, only = one_in(g, 3) ? below(g->sample, cell->count) : -1; axis < cell->count; axis++) {
        subscripts[axis] = cell->kids[axis];
        if (only >= 0 && axis != only) continue;
        int width = 1 + below(g->sample, only >= 0 || cell->count == 1 ? 40 : 7), first = one_in(g, 2) ? -width / 2 : 0;
        append(n, new_range(g, integer(g, first), one_in(g, 4) ? name_of(g, g->scope[0]) : integer(g, first + width)));
        offset = name_of(g, n->kids[n->count - 1]->variable);
        subscripts[axis] = operation(g, one_in(g, 6) ? SUBTRACT : ADD, cell->kids[axis], offset);
    }
    node *term = element_at(g, source, subscripts);
    return reduction_of(g, n, offset && one_in(g, 2) ? operation(g, MULTIPLY, term, offset) : term);
}

static node *product(generator *g, const node *cell) {
    node *rows = cell->variable->extent[0], *columns = cell->variable->extent[1];
    variable *a = pick(g, has_axes, (node *[]){rows, NULL});
    node *inner = a ? a->extent[a->extent[0] == rows] : NULL;
    variable *b = a ? pick(g, has_axes, (node *[]){columns, inner}) : NULL;
    if (!b) return NULL;
    node *n = new_node(g, REDUCTION, scalar(INT), integer(g, 0), new_range(g, integer(g, 0), inner));
    node *k = name_of(g, n->kids[1]->variable);
    return reduction_of(g, n,
                        operation(g, one_in(g, 4) ? ADD : MULTIPLY, matrix_element(g, a, rows, cell->kids[0], k),
                                  matrix_element(g, b, columns, cell->kids[1], k)));
}

static bool is_turned(const generator *g, const variable *v, const void *other) {
    const variable *o = other;
    return (void)g, v->rank == 2 && v->extent[0] == o->extent[1] && v->extent[1] == o->extent[0] && v->type.lanes == 1;
}

node *patterned_value(generator *g, const node *cell) {
    int depth = g->depth;
    variable *turned = cell->count == 2 && one_in(g, 3) ? pick(g, is_turned, cell->variable) : NULL;
    node *n = turned ? element_at(g, turned, (node *[MAX_RANK]){cell->kids[1], cell->kids[0]}) : NULL;
    if (!n && cell->count == 2 && !one_in(g, 3)) n = product(g, cell);
    if (!n) n = window(g, cell);
    g->depth = depth;
    if (!n || cell->type.lanes > 1) return NULL;
    if (one_in(g, 2)) {
        op o = ONE_OF(g, op, ADD, SUBTRACT, MULTIPLY);
        n = operation(g, o, n, any_integer(g, 1));
    }
    bool needs_cast = is_floating(n->type.base) || cell->variable->type.base == HALF;
    return needs_cast && n->type.base != cell->type.base ? cast(g, cell->type, n) : n;
}

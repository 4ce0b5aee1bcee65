/* Constructors of a model's nodes, and the generator's scope. */
#include "generator.h"

#include <stdlib.h>

/* Names that a template, a prelude or a target is likely to use too. Scopes side by side share them. */
static const char *const NAMES[] = {"a",     "i",     "x",    "n",   "t",    "b",     "tile",  "j",  "y",
                                    "total", "k",     "lane", "w",   "h",    "value", "first", "in", "s",
                                    "count", "local", "v",    "end", "step", "min",   "at",    "c",  "out",
                                    "part",  "new",   "e",    "r",   "u",    "dot"};

node *append(node *parent, node *kid) {
    if (parent->count == MAX_KIDS) abort();
    if (kid) parent->kids[parent->count++] = kid;
    return parent;
}

node *new_node(generator *g, kind k, type t, node *first, node *second) {
    node *n = allocate(g->sample, sizeof *n);
    n->kind = k;
    n->type = t;
    return append(append(n, first), second);
}

node *integer(generator *g, int i) {
    node *n = new_node(g, LITERAL, scalar(INT), NULL, NULL);
    n->literal.i = i;
    n->text = format(g->sample, "%d", i);
    n->is_constant = true;
    return n;
}

node *name_of(generator *g, variable *v) {
    node *n = new_node(g, NAME, v->type.base == HALF ? scalar(FLOAT) : v->type, NULL, NULL);
    n->variable = v;
    return n;
}

/* An error in a constant is refused even where it is never run, so it is mended here. */
node *operation(generator *g, op o, node *a, node *b) {
    const node *last = b ? b : a;
    type t = {result_base(o, a->type.base, last->type.base), a->type.lanes > 1 ? a->type.lanes : last->type.lanes};
    node *n = new_node(g, OPERATION, t, a, b);
    n->op = o;
    n->is_constant = a->is_constant && last->is_constant;
    if (n->is_constant) evaluate_alone(g->sample, n);
    if (b && b->is_constant && (o == DIVIDE || o == REMAINDER) && !is_floating(t.base))
        n->is_mended |= !evaluate_alone(g->sample, b).i;
    return n;
}

node *cast(generator *g, type t, node *operand) {
    node *n = new_node(g, CAST, t, operand, NULL);
    n->is_constant = operand->is_constant;
    return n;
}

node *assignment(generator *g, node *target, op o, node *source) {
    node *n = new_node(g, ASSIGN, target->type, target, source);
    n->op = o;
    return n;
}

variable *new_variable(generator *g, type t) {
    if (g->depth == MAX_SCOPE) abort();
    variable *v = allocate(g->sample, sizeof *v);
    v->name =
        format(g->sample, "%s%.0d", NAMES[(g->first_name + g->depth) % COUNT_OF(NAMES)], g->depth / COUNT_OF(NAMES));
    v->type = t;
    v->data = allocate(g->sample, sizeof(value));
    v->count = 1;
    v->depth = g->depth;
    return g->scope[g->depth++] = v;
}

node *new_range(generator *g, node *first, node *end) {
    node *n = new_node(g, RANGE, scalar(ISIZE), first, end);
    n->variable = new_variable(g, scalar(ISIZE));
    n->variable->is_const = true;
    return n;
}

/* The later a variable was declared, the likelier it is, so that statements feed each other. */
variable *pick(generator *g, variable_test *test, const void *wanted) {
    variable *chosen = NULL;
    for (int i = 0, seen = 0; i < g->depth; i++)
        if (!g->scope[i]->is_hidden && test(g, g->scope[i], wanted) && one_in(g, seen < 3 ? ++seen : seen))
            chosen = g->scope[i];
    return chosen;
}

bool same_type(type a, type b) { return a.base == b.base && a.lanes == b.lanes; }

bool same_shape(const variable *a, const variable *b) {
    for (int axis = 0; axis < a->rank; axis++)
        if (a->extent[axis] != b->extent[axis]) return false;
    return a->rank == b->rank;
}

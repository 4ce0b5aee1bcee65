/* What the parts of the generator share. */
#ifndef TESTS_DIFFERENTIAL_GENERATOR_H
#define TESTS_DIFFERENTIAL_GENERATOR_H

#include "model.h"

enum { MAX_SCOPE = 200 };

typedef struct generator {
    sample *sample;
    variable *scope[MAX_SCOPE];
    int depth;
    int own_depth;         /* the first variable that a thread's plain statements may assign */
    int loops;             /* around here, that a break can leave */
    int subscripts;        /* around here, that come from data */
    int sweeps;            /* ranges over a size that reductions may still open */
    const node *function;  /* being generated */
    const variable *shape; /* of the arrays that a whole-array expression takes */
    type theme;            /* the type of most arrays */
    variable *grid;        /* if set, expressions read little but its cells, as an automaton's rule does */
    int first_name;
    bool is_tame; /* subscripts stay near their indices, as a stencil's do */
} generator;

static inline bool one_in(generator *g, int n) { return below(g->sample, n) == 0; }
#define ONE_OF(g, T, ...) ((const T[]){__VA_ARGS__}[below((g)->sample, COUNT_OF(((const T[]){__VA_ARGS__})))])

/* nodes.c */
node *new_node(generator *g, kind k, type t, node *first, node *second);
node *append(node *parent, node *kid);
node *integer(generator *g, int i);
node *name_of(generator *g, variable *v);
node *operation(generator *g, op o, node *a, node *b);
node *cast(generator *g, type t, node *operand);
node *assignment(generator *g, node *target, op o, node *source);

/* Is in scope until `depth` is set back. */
variable *new_variable(generator *g, type t);
node *new_range(generator *g, node *first, node *end);

typedef bool variable_test(const generator *g, const variable *v, const void *wanted);

/* A variable in scope that is not hidden and passes the test, or NULL. */
variable *pick(generator *g, variable_test *test, const void *wanted);
bool same_type(type a, type b);
bool same_shape(const variable *a, const variable *b);

/* expressions.c. `size` bounds an expression's height. */
type any_type(generator *g);
node *any_integer(generator *g, int size);
node *condition(generator *g, int size);
node *subscript(generator *g, const node *extent, bool may_stray);
node *element_of(generator *g, variable *array);
node *short_range(generator *g);

/* Converts to `t` without a cast. */
node *value_for(generator *g, type t, int size);

/* A whole number of a few bits, which adds exactly in any order. */
node *small_term(generator *g, base b, int size);

/* Fills in a reduction whose ranges are in scope. */
node *finish_reduction(generator *g, node *reduction, op o, type wanted, int size);
node *set_term(generator *g, node *reduction, op o, node *term);

/* patterns.c: a window, a product or a transpose for a forall's own element, or NULL if no array suits. */
node *patterned_value(generator *g, const node *cell);

/* statements.c: what one thread can run. */
void add_statements(generator *g, node *block, int count, int size);
node *update(generator *g, node *target, int size);
node *new_block(generator *g);

#endif

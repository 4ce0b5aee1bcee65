/* Generates expressions. They are built from the leaves up, so operands of any two types meet. */
#include "generator.h"

#include <stdlib.h>

static node *any_number(generator *g, int size);
static node *aggregate(generator *g, type t, int size);

static base any_whole_base(generator *g) {
    return ONE_OF(g, base, BOOL, CHAR, UCHAR, SHORT, USHORT, INT, INT, UINT, UINT, LONG, ULONG);
}
static base any_floating_base(generator *g) { return one_in(g, 3) ? DOUBLE : FLOAT; }

type any_type(generator *g) {
    if (one_in(g, 14)) return one_in(g, 2) ? (type){AFFINE, 2} : (type){MIXED, 3};
    base b = one_in(g, 3) ? any_floating_base(g) : any_whole_base(g);
    return (type){b, b != BOOL && one_in(g, 8) ? 2 + below(g->sample, 3) : 1};
}

static node *whole_literal(generator *g) {
    static const struct {
        const char *text;
        base base;
        int64_t value;
    } EDGES[] = {{"true", BOOL, 1},
                 {"false", BOOL, 0},
                 {"255", INT, 255},
                 {"31", INT, 31},
                 {"33", INT, 33},
                 {"1u", UINT, 1},
                 {"7u", UINT, 7},
                 {"65536", INT, 65536},
                 {"INT_MAX", INT, INT32_MAX},
                 {"INT_MIN", INT, INT32_MIN},
                 {"0xffffffff", UINT, UINT32_MAX},
                 {"2147483648", LONG, 2147483648},
                 {"3l", LONG, 3},
                 {"5ul", ULONG, 5},
                 {"2654435761u", UINT, 2654435761},
                 {"0x8000000000000000", ULONG, INT64_MIN},
                 {"'a'", INT, 'a'}};
    node *n = integer(g, below(g->sample, 12) - 3);
    if (one_in(g, 4)) {
        int i = below(g->sample, COUNT_OF(EDGES));
        n->text = EDGES[i].text, n->type.base = EDGES[i].base, n->literal.i = EDGES[i].value;
    }
    return n;
}

static node *floating_literal(generator *g, base b, bool has_width) {
    static const char *const TEXTS[] = {"0.0", "-0.0", "1.0",  "-1.0", "2.0",   "0.5",       "0.25",
                                        "0.1", "3.7",  "-0.3", "1e10", "1e-20", "16777217.0"};
    const char *text = TEXTS[below(g->sample, COUNT_OF(TEXTS))];
    node *n = integer(g, 0);
    n->type.base = b;
    n->literal.f = b == FLOAT ? strtof(text, NULL) : strtod(text, NULL);
    n->text = format(g->sample, !has_width ? "%s" : b == FLOAT ? "%sf" : "double(%s)", text);
    return n;
}

/* Has no width of its own, so it must go where it gets that of `b`. */
static node *widthless(generator *g, base b, int size) {
    node *literal = floating_literal(g, b, false);
    if (size <= 0 || one_in(g, 2)) return literal;
    node *other = one_in(g, 3) ? widthless(g, b, size - 1) : any_integer(g, size - 1);
    return operation(g, ONE_OF(g, op, ADD, SUBTRACT, MULTIPLY, DIVIDE), other, literal);
}

static bool is_index_over(const generator *g, const variable *v, const void *size) {
    return (void)g, size && v->runs_over == size;
}
static bool is_offset(const generator *g, const variable *v, const void *unused) {
    return (void)g, (void)unused, v->is_offset;
}
static bool is_size(const generator *g, const variable *v, const void *unused) {
    return (void)g, (void)unused, v->is_size;
}

/* An unsigned long would be a different number for the mending than for the reference. */
static node *data_subscript(generator *g) {
    if (g->subscripts > 1) return integer(g, 0);
    int size = g->subscripts++ ? 0 : below(g->sample, 2);
    node *n = any_integer(g, size);
    g->subscripts--;
    if (n->is_constant) return integer(g, 0);
    return n->type.base == ULONG || n->type.base == BOOL ? cast(g, scalar(INT), n) : n;
}

node *subscript(generator *g, const node *extent, bool may_stray) {
    variable *index = pick(g, is_index_over, extent->variable), *offset = pick(g, is_offset, NULL);
    if (g->grid && offset && offset->depth < g->own_depth) offset = NULL;
    if (!index) return offset && one_in(g, 2) ? name_of(g, offset) : one_in(g, 2) ? data_subscript(g) : integer(g, 0);
    node *i = name_of(g, index);
    if (!g->is_tame && one_in(g, 8)) return data_subscript(g);
    if (!g->is_tame && one_in(g, 12))
        return operation(g, SUBTRACT, operation(g, SUBTRACT, name_of(g, extent->variable), integer(g, 1)), i);
    if (!g->is_tame && one_in(g, 12)) return operation(g, one_in(g, 2) ? MULTIPLY : DIVIDE, i, integer(g, 2));
    if (!may_stray || one_in(g, 3)) return i;
    node *by = offset && offset->is_const && (offset->type.base == ISIZE || !g->is_tame) && !one_in(g, 4)
                   ? name_of(g, offset)
                   : integer(g, g->grid && !one_in(g, 10) ? 1 : ONE_OF(g, int, 1, 1, 1, 1, 2, 3));
    return operation(g, one_in(g, 3) ? SUBTRACT : ADD, i, by);
}

node *element_of(generator *g, variable *array) {
    node *n = name_of(g, array);
    const variable *shape = g->shape;
    g->shape = NULL;
    n->kind = ELEMENT;
    for (int axis = 0; axis < array->rank; axis++)
        append(n, subscript(g, array->extent[axis], array->mode[axis] || one_in(g, g->is_tame ? 12 : 4)));
    g->shape = shape;
    return n;
}

static node *read_of(generator *g, variable *v) {
    return !v->rank || (g->shape && same_shape(v, g->shape) && !one_in(g, 8)) ? name_of(g, v) : element_of(g, v);
}

static node *field_of(generator *g, node *n, int lane) {
    node *field = new_node(g, FIELD, scalar(lane_base(n->type, lane)), n, NULL);
    field->style = lane;
    return field;
}

static bool is_operand(const generator *g, const variable *v, const void *wants_array) {
    if (!*(const bool *)wants_array) return !v->rank;
    for (int axis = 0; g->is_tame && !g->shape && axis < v->rank; axis++)
        if (!pick((generator *)g, is_index_over, v->extent[axis]->variable)) return false;
    return g->shape ? same_shape(v, g->shape) : v->rank > 0;
}

/* Whole arrays have no fields. */
static node *leaf(generator *g) {
    bool wants_array = !one_in(g, 3);
    variable *v = g->grid && !one_in(g, 30) ? g->grid : one_in(g, 6) ? NULL : pick(g, is_operand, &wants_array);
    if (!v) v = one_in(g, 3) ? NULL : pick(g, is_operand, &(bool){false});
    if (!v) return whole_literal(g);
    if (v->type.lanes == 1) return read_of(g, v);
    node *n = v->rank ? element_of(g, v) : name_of(g, v);
    return field_of(g, n, below(g->sample, v->type.lanes));
}

static bool fits_parameter(const generator *g, const variable *v, const void *parameter) {
    const variable *p = parameter;
    return (void)g, v->rank == p->rank && same_type(v->type, p->type);
}

static node *call(generator *g, int size) {
    const node *declared = g->sample->declarations;
    node *function = declared->kids[below(g->sample, declared->count)];
    if (!function || function->kind != FUNCTION) return leaf(g);
    node *n = new_node(g, CALL, function->type, function, NULL);
    for (int i = 0; i < function->kids[1]->count; i++) {
        const variable *p = function->kids[1]->kids[i]->variable;
        variable *array = p->rank && !g->shape ? pick(g, fits_parameter, p) : NULL;
        if (p->rank && !array) return leaf(g);
        append(n, array ? name_of(g, array) : value_for(g, p->type, size - 1));
    }
    return n;
}

node *short_range(generator *g) {
    if (g->grid) {
        node *around = new_range(g, integer(g, -1), integer(g, 2));
        around->variable->is_offset = true;
        return around;
    }
    variable *offset = one_in(g, 4) ? pick(g, is_offset, NULL) : NULL;
    int first = ONE_OF(g, int, 0, 0, -1, -1, -2, 1), end = ONE_OF(g, int, 2, 2, 3, 4, 0, g->is_tame ? 2 : 19);
    node *n = new_range(g, integer(g, first), offset && offset->is_const ? name_of(g, offset) : integer(g, end));
    n->variable->is_offset = true;
    return n;
}

node *small_term(generator *g, base b, int size) {
    node *n = any_integer(g, size);
    if (n->type.base > UCHAR) n = one_in(g, 2) ? cast(g, scalar(CHAR), n) : operation(g, AND, n, integer(g, 7));
    return is_floating(b) ? cast(g, scalar(b), n) : n;
}

node *set_term(generator *g, node *reduction, op o, node *term) {
    base b = term->type.base;
    /* The identity shows the term's own type, which a select or an isize leaves open. */
    if ((o == MIN || o == MAX) && (term->kind == SELECT || b == ISIZE || b == BOOL))
        term = cast(g, scalar(b = b == ISIZE || b == BOOL ? INT : b), term);
    if (o == SUM && b == LONG) term = cast(g, scalar(b = INT), term);
    reduction->op = o;
    reduction->kids[0] = term;
    reduction->type = term->type;
    if ((o == SUM || o == PRODUCT) && !is_floating(b)) reduction->type.base = b == UINT || b == ULONG ? ULONG : LONG;
    if (o == ARGMIN || o == ARGMAX) reduction->type = scalar(ISIZE);
    return reduction;
}

node *finish_reduction(generator *g, node *reduction, op o, type wanted, int size) {
    node *term = o == COMPOSE           ? aggregate(g, wanted, size)
                 : o == ANY || o == ALL ? cast(g, scalar(BOOL), condition(g, size))
                 : o == PRODUCT         ? operation(g, OR, cast(g, scalar(UINT), any_integer(g, size)), integer(g, 1))
                 : o != SUM             ? any_number(g, size)
                 : wanted.base >= HALF  ? small_term(g, promoted(wanted.base), size)
                                        : any_integer(g, size);
    return set_term(g, reduction, o, term);
}

static node *reduction(generator *g, op o, int size) {
    generator before = *g;
    node *n = new_node(g, REDUCTION, scalar(INT), integer(g, 0), NULL);
    int count = o == ARGMIN || o == ARGMAX || o == COMPOSE ? 1 : ONE_OF(g, int, 1, 1, 2);
    for (int i = 0; i < count; i++) {
        variable *extent = g->sweeps > 0 && !one_in(g, 5) ? pick(g, is_size, NULL) : NULL;
        node *range = extent ? new_range(g, integer(g, 0), name_of(g, extent)) : short_range(g);
        range->variable->runs_over = extent;
        range->variable->is_hidden = true;
        g->sweeps -= extent != NULL;
        append(n, range);
    }
    for (int i = 1; i <= count; i++) n->kids[i]->variable->is_hidden = false;
    g->shape = NULL;
    finish_reduction(g, n, o, o == COMPOSE ? (type){AFFINE, 2} : scalar(one_in(g, 3) ? any_floating_base(g) : INT),
                     size - 1);
    *g = before;
    return o == ARGMIN || o == ARGMAX ? cast(g, scalar(LONG), n) : n;
}

static node *choice(generator *g, node *then, node *otherwise, int size) {
    node *n = append(new_node(g, SELECT, then->type, condition(g, size), then), otherwise);
    if (then->type.lanes == 1) n->type.base = common(then->type.base, otherwise->type.base);
    n->is_constant = n->kids[0]->is_constant && then->is_constant && otherwise->is_constant;
    return n;
}

node *condition(generator *g, int size) {
    op o = size > 1 && one_in(g, 3) ? ONE_OF(g, op, BOTH, EITHER, NOT) : (op)(LESS + below(g->sample, 6));
    node *a = o >= BOTH ? condition(g, size - 1) : any_number(g, size - 1);
    if (o == NOT || one_in(g, 12)) return operation(g, NOT, a, NULL);
    if (o >= BOTH) return operation(g, o, a, condition(g, size - 1));
    if (is_floating(a->type.base) && one_in(g, 3))
        return one_in(g, 4) ? operation(g, one_in(g, 2) ? ISNAN : ISINF, a, NULL)
                            : operation(g, o, a, widthless(g, a->type.base, 0));
    return operation(g, o, a, one_in(g, 2) ? whole_literal(g) : any_number(g, size - 1));
}

static node *with_fixed_width(generator *g, node *n) { return n->type.base == ISIZE ? cast(g, scalar(INT), n) : n; }

static node *on_integer(generator *g, node *a, int size) {
    op o = ONE_OF(g, op, ADD, ADD, ADD, ADD, SUBTRACT, SUBTRACT, MULTIPLY, MULTIPLY, DIVIDE, REMAINDER, AND, AND, OR,
                  XOR, XOR, LEFT, RIGHT, MIN, MAX, NEGATE, INVERT, ABS, POPCOUNT, CLZ, ROTL, MULHI);
    if (o >= POPCOUNT || o == RIGHT) a = with_fixed_width(g, a);
    if (o == ABS && a->is_constant) o = NEGATE;
    if (o == NEGATE || o == INVERT || (o >= ABS && o <= CLZ)) return operation(g, o, a, NULL);
    node *b = o <= MULTIPLY && one_in(g, 3) ? any_number(g, size - 1) : any_integer(g, size - 1);
    return operation(g, o, a, o >= POPCOUNT ? with_fixed_width(g, b) : b);
}

static node *on_floating(generator *g, node *a, int size) {
    if (one_in(g, 5))
        return operation(g, ONE_OF(g, op, NEGATE, NEGATE, ABS, ABS, SQRT, FLOOR, CEIL, ROUND, TRUNC), a, NULL);
    op o = ONE_OF(g, op, ADD, ADD, ADD, SUBTRACT, SUBTRACT, MULTIPLY, MULTIPLY, DIVIDE, MIN, MAX);
    node *b = one_in(g, 3) ? widthless(g, a->type.base, size - 1) : any_number(g, size - 1);
    return one_in(g, 3) ? operation(g, o, b, a) : operation(g, o, a, b);
}

static node *any_number(generator *g, int size) {
    if (size <= 0) return leaf(g);
    int form = below(g->sample, 24);
    if (form < 2) return call(g, size);
    if (form < 4) return condition(g, size);
    if (form < (g->sweeps > 1 ? 12 : 6))
        return reduction(g, ONE_OF(g, op, SUM, SUM, SUM, SUM, SUM, MIN, MAX, ANY, ALL, PRODUCT, ARGMIN, ARGMAX), size);
    if (form == 12) return floating_literal(g, any_floating_base(g), true);
    node *a = any_number(g, size - 1);
    base b = a->type.base;
    if (form == 13) return cast(g, scalar(one_in(g, 3) ? any_floating_base(g) : any_whole_base(g)), a);
    if (form == 14 || form == 15) return choice(g, a, any_number(g, size - 1), size - 1);
    if (form == 16 && b >= UINT && (!a->variable || a->variable->type.base != HALF))
        return operation(g, BITCAST, a, NULL);
    return is_floating(b) ? on_floating(g, a, size) : on_integer(g, a, size);
}

node *any_integer(generator *g, int size) {
    node *n = any_number(g, size);
    return is_floating(n->type.base) ? cast(g, scalar(any_whole_base(g)), n) : n;
}

static bool has_type(const generator *g, const variable *v, const void *wanted) {
    type t = *(const type *)wanted;
    return (void)g, is_vector(t) ? is_vector(v->type) && v->type.lanes == t.lanes : same_type(v->type, t);
}

static node *vector_operation(generator *g, type t, int size) {
    node *a = aggregate(g, t, size - 1);
    node *b = one_in(g, 2) ? aggregate(g, t, size - 1) : with_fixed_width(g, any_number(g, size - 1));
    bool is_whole = !is_floating(t.base) && !is_floating(b->type.base);
    return operation(g,
                     is_whole && one_in(g, 3) ? ONE_OF(g, op, AND, OR, XOR, LEFT, RIGHT)
                                              : ONE_OF(g, op, ADD, SUBTRACT, MULTIPLY, MIN, MAX),
                     a, b);
}

/* A vector or a struct of exactly this type. */
static node *aggregate(generator *g, type t, int size) {
    variable *v = one_in(g, 4) ? NULL : pick(g, has_type, &t);
    node *n = NULL;
    if (size > 0 && one_in(g, 6)) {
        node *then = aggregate(g, t, size - 1), *otherwise = aggregate(g, t, size - 1);
        n = choice(g, then, otherwise, size - 1);
        if (is_vector(t)) n->type.base = promoted(t.base), n = cast(g, t, n);
    } else if (size > 0 && is_vector(t) && !one_in(g, 3)) {
        n = vector_operation(g, t, size);
    } else if (size > 1 && t.base == AFFINE && one_in(g, 2)) {
        n = reduction(g, COMPOSE, size);
    } else if (v) {
        n = read_of(g, v);
    } else {
        n = new_node(g, BUILD, t, NULL, NULL);
        const variable *shape = g->shape;
        g->shape = NULL;
        for (int i = 0; i < t.lanes; i++) append(n, value_for(g, scalar(lane_base(t, i)), size - 1));
        g->shape = shape;
    }
    return same_type(n->type, t) ? n : cast(g, t, n);
}

node *value_for(generator *g, type t, int size) {
    if (t.lanes > 1) return aggregate(g, t, size);
    if (t.base == HALF) return cast(g, scalar(FLOAT), any_number(g, size));
    if (is_floating(t.base)) return one_in(g, 10) ? widthless(g, t.base, size) : any_number(g, size);
    if (t.base == BOOL && size > 0 && !one_in(g, 4)) return condition(g, size);
    node *n = any_number(g, size);
    return is_floating(n->type.base) ? cast(g, t, n) : n;
}

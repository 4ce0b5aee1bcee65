/* Generates programs: a few arrays of mostly one shape and type, and statements of each form that feed each other. */
#include "generator.h"

#include <inttypes.h>

static void add_form(generator *g, node *block, int nesting);

static bool is_target(const generator *g, const variable *v, const void *rank) {
    return (void)g, !v->is_const && (rank ? v->rank == *(const int *)rank : v->rank > 0);
}

static bool is_target_like(const generator *g, const variable *v, const void *other) {
    return v != other && is_target(g, v, NULL) && same_shape(v, other);
}

static bool is_like(const generator *g, const variable *v, const void *other) { return (void)g, same_shape(v, other); }
static bool is_array(const generator *g, const variable *v, const void *unused) {
    return (void)g, (void)unused, v->rank > 0;
}

static bool is_counter(const generator *g, const variable *v, const void *unused) {
    return (void)g, (void)unused,
           !v->is_const && v->type.lanes == 1 && v->type.base != BOOL && v->type.base != HALF &&
               v->depth < g->own_depth;
}

static void reveal_all(generator *g) {
    for (int i = 0; i < g->depth; i++) g->scope[i]->is_hidden = false;
}

static void give_shape(generator *g, variable *v, int rank, node *const extents[]) {
    boundary mode = one_in(g, 3) ? GUARDED : (boundary)(1 + below(g->sample, 4));
    v->rank = rank;
    for (int axis = 0; axis < rank; axis++) {
        v->extent[axis] = extents[axis];
        v->mode[axis] = mode && one_in(g, 6) ? (boundary)(1 + below(g->sample, 4)) : mode;
    }
}

static type element_type(generator *g) { return one_in(g, 3) ? any_type(g) : g->theme; }

static node *new_declaration(generator *g, kind k, type t) {
    node *n = new_node(g, k, t, new_block(g), new_block(g));
    n->text = format(g->sample, "%c%" PRIu64 "_%d",
                     k == PROGRAM    ? 'p'
                     : k == FUNCTION ? 'f'
                                     : 'k',
                     g->sample->seed, g->sample->declarations->count);
    return n;
}

static void add_parameter(generator *g, node *declaration, variable *v, bool is_const) {
    node *parameter = name_of(g, v);
    parameter->is_constant = is_const;
    append(declaration->kids[1], parameter);
}

static node *new_size(generator *g) {
    variable *v = new_variable(g, scalar(ISIZE));
    v->is_const = v->is_size = true;
    return name_of(g, v);
}

/* Opens a range for each axis, now and then less its rim. Gives the element at those indices. */
static node *open_ranges(generator *g, node *owner, variable *array) {
    node *cell = name_of(g, array);
    cell->kind = ELEMENT;
    cell->style = 1;
    for (int axis = 0, rim = owner->kind != REDUCTION && one_in(g, 5) ? 1 + one_in(g, 4) : 0; axis < array->rank;
         axis++) {
        node *size = array->extent[axis];
        node *range = new_range(g, integer(g, rim), rim ? operation(g, SUBTRACT, size, integer(g, rim)) : size);
        range->variable->runs_over = size->variable;
        append(owner, range);
        append(cell, name_of(g, range->variable));
    }
    g->own_depth = g->depth;
    g->sweeps = !g->is_tame && one_in(g, 3);
    return cell;
}

static node *perhaps_under_condition(generator *g, node *block, int rarity) {
    if (!one_in(g, rarity)) return block;
    node *inner = new_block(g);
    append(block, new_node(g, IF, scalar(INT), condition(g, 2), inner));
    return inner;
}

static node *cell_in(generator *g, const node *cell, variable *array) {
    node *n = name_of(g, array);
    n->kind = ELEMENT;
    n->style = 1;
    for (int axis = 0; axis < cell->count; axis++) append(n, cell->kids[axis]);
    return n;
}

static void add_cell_update(generator *g, node *body, node *cell, int size) {
    node *block = perhaps_under_condition(g, body, 6);
    append(block, update(g, cell, size));
    cell->variable->is_hidden = true;
}

/* A floating target starts from zero, so that its additions are exact. */
static void add_accumulation(generator *g, node *before, node *body) {
    variable *v = pick(g, is_counter, NULL);
    if (!v) return;
    if (is_floating(v->type.base)) append(before, assignment(g, name_of(g, v), COPY, integer(g, 0)));
    op o = is_floating(v->type.base) || !one_in(g, 3) ? ONE_OF(g, op, ADD, ADD, SUBTRACT) : ONE_OF(g, op, OR, AND, XOR);
    node *block = perhaps_under_condition(g, body, 3), *target = name_of(g, v);
    for (int axis = 0; axis < v->rank; axis++) {
        target->kind = ELEMENT;
        target->style = 1;
        append(target, subscript(g, one_in(g, 3) ? v->extent[axis] : integer(g, 0), true));
    }
    node *amount = one_in(g, 3) ? integer(g, 1) : o > SUBTRACT ? any_integer(g, 2) : small_term(g, INT, 1);
    append(block, assignment(g, target, o, amount));
    v->is_hidden = true;
}

/* The last subscript is turned or reversed, so no two iterations meet. */
static void add_scatter(generator *g, node *body, node *cell) {
    variable *v = cell->variable;
    node **last = &cell->kids[v->rank - 1], *size = v->extent[v->rank - 1];
    *last = one_in(g, 2) ? operation(g, REMAINDER, operation(g, ADD, *last, integer(g, 5)), size)
                         : operation(g, SUBTRACT, operation(g, SUBTRACT, size, integer(g, 1)), *last);
    v->is_hidden = true;
    node *block = perhaps_under_condition(g, body, 3);
    append(block, assignment(g, cell, COPY, value_for(g, v->type, 2)));
}

static void add_forall(generator *g, node *block, bool accumulates) {
    variable *v = pick(g, accumulates ? is_array : is_target, NULL);
    node *body = new_block(g), *n = new_node(g, FORALL, scalar(INT), body, NULL), *cell = open_ranges(g, n, v);
    int outer = g->own_depth;
    node *pattern = !accumulates && !g->is_tame && !one_in(g, 3) ? patterned_value(g, cell) : NULL;
    if (pattern) {
        append(body, assignment(g, cell, COPY, pattern));
        append(block, n);
        return;
    }
    add_statements(g, body, ONE_OF(g, int, 0, 0, 0, 1, 2, g->is_tame ? 1 : 4), 2);
    if (!g->is_tame && one_in(g, 10))
        append(body, new_node(g, IF, scalar(INT), condition(g, 1), new_node(g, CONTINUE, scalar(INT), NULL, NULL)));
    if (accumulates) {
        add_accumulation(g, block, body);
    } else if (!g->is_tame && one_in(g, 8)) {
        add_scatter(g, body, cell);
    } else {
        add_cell_update(g, body, cell, 2 + one_in(g, 2));
        g->depth = outer;
        variable *second = one_in(g, 4) ? pick(g, is_target_like, v) : NULL;
        if (second) add_cell_update(g, body, cell_in(g, cell, second), 2);
    }
    if (!g->is_tame && one_in(g, 6)) add_accumulation(g, block, body);
    append(block, n);
}

static node *whole_value(generator *g, const variable *shape, type t) {
    g->shape = shape;
    g->sweeps = one_in(g, 3) ? shape->rank : 0;
    node *n = value_for(g, t, 2);
    g->shape = NULL;
    return n;
}

static void add_whole_statement(generator *g, node *block) {
    g->shape = pick(g, is_target, NULL);
    g->sweeps = one_in(g, 3);
    append(block, update(g, name_of(g, (variable *)g->shape), 2));
}

static void add_local_array(generator *g, node *block) {
    const variable *like = pick(g, is_array, NULL);
    type t = element_type(g);
    node *n = new_node(g, DECLARE, t, one_in(g, 4) ? NULL : whole_value(g, like, t), NULL);
    n->variable = new_variable(g, t);
    give_shape(g, n->variable, like->rank, like->extent);
    append(block, n);
}

static node *array_reduction(generator *g, variable *like, op o, type wanted) {
    generator before = *g;
    node *n = new_node(g, REDUCTION, wanted, integer(g, 0), NULL);
    open_ranges(g, n, like);
    finish_reduction(g, n, o, wanted, 1 + one_in(g, 2));
    *g = before;
    return n;
}

static void add_scalar(generator *g, node *block) {
    variable *like = pick(g, is_array, NULL);
    op o = ONE_OF(g, op, SUM, SUM, SUM, MIN, MAX, ANY, ALL, like->rank == 1 ? ARGMAX : MAX, COMPOSE);
    node *source = array_reduction(g, like, o, o == COMPOSE ? (type){AFFINE, 2} : scalar(one_in(g, 2) ? FLOAT : INT));
    if (o <= MAX && like->type.lanes == 1 && like->type.base != BOOL && like->type.base != HALF && one_in(g, 2)) {
        source->count = 1;
        source->kids[0] = name_of(g, source->variable = like);
        source->type = like->type;
    }
    node *n = new_node(g, DECLARE, source->type.base == ISIZE ? scalar(LONG) : source->type, source, NULL);
    n->variable = new_variable(g, n->type);
    append(block, n);
}

static void add_scan(generator *g, node *block) {
    variable *v = pick(g, is_target, &(int){1});
    if (!v || v->type.base == HALF || (v->type.lanes > 1 && v->type.base != AFFINE)) return;
    node *n = new_node(g, SCAN, v->type, array_reduction(g, v, v->type.base == AFFINE ? COMPOSE : SUM, v->type), NULL);
    n->variable = v;
    append(block, n);
}

static void add_element_statement(generator *g, node *block) {
    node *target = element_of(g, pick(g, is_target, NULL));
    target->style = 1;
    g->sweeps = 2;
    append(block, update(g, target, 2));
}

/* Threads take turns to write their own part of a tile, and to read any part of it. */
static void add_exchange(generator *g, node *block, variable *tile, variable *own, variable *thread) {
    node *cell = name_of(g, tile), *write = new_block(g), *read = new_block(g);
    cell->kind = ELEMENT;
    cell->style = 1;
    tile->is_hidden = true;
    append(write, assignment(g, append(cell, name_of(g, thread)), COPY, value_for(g, tile->type, 2)));
    tile->is_hidden = false;
    node *other = cell_in(g, cell, tile);
    other->kids[0] = operation(g, ONE_OF(g, op, ADD, SUBTRACT, XOR), name_of(g, thread), small_term(g, INT, 0));
    if (other->kids[0]->type.base == ULONG) other->kids[0] = cast(g, scalar(INT), other->kids[0]);
    append(perhaps_under_condition(g, read, 2), assignment(g, name_of(g, own), COPY, other));
    append(read, update(g, name_of(g, own), 2));
    append(append(block, new_node(g, PHASE, tile->type, write, NULL)), new_node(g, PHASE, tile->type, read, NULL));
}

static variable *add_block_variable(generator *g, node *body, type t) {
    node *n = new_node(g, DECLARE, t, NULL, NULL);
    append(body, n);
    return n->variable = new_variable(g, t);
}

static void fill_block_kernel(generator *g, node *kernel, variable *v) {
    node *width = integer(g, ONE_OF(g, int, 1, 7, 32, 64, MAX_THREADS)), *body = kernel->kids[0], *size = v->extent[0];
    node *blocks = operation(g, DIVIDE, operation(g, ADD, size, operation(g, SUBTRACT, width, integer(g, 1))), width);
    append(kernel, new_range(g, integer(g, 0), blocks));
    append(kernel, new_range(g, integer(g, 0), width));
    variable *block = kernel->kids[2]->variable, *thread = kernel->kids[3]->variable;
    variable *own = add_block_variable(g, body, v->type), *tile = add_block_variable(g, body, v->type);
    own->is_per_thread = tile->is_shared = true;
    give_shape(g, tile, 1, &width);
    add_exchange(g, body, tile, own, thread);
    if (one_in(g, 2)) {
        node *loop = new_node(g, LOOP, scalar(INT), new_block(g), short_range(g));
        add_exchange(g, loop->kids[0], tile, own, thread);
        append(body, loop);
    }
    node *i = operation(g, ADD, operation(g, MULTIPLY, name_of(g, block), width), name_of(g, thread));
    node *cell = cell_in(g, append(new_block(g), i), v);
    node *last = new_node(g, IF, v->type, operation(g, LESS, i, size), assignment(g, cell, COPY, name_of(g, own)));
    append(body, new_node(g, PHASE, v->type, last, NULL));
}

static void add_launch(generator *g, node *block) {
    variable *v = pick(g, is_target, NULL);
    node *kernel =
        new_declaration(g, v->rank == 1 && v->type.base != HALF && !one_in(g, 3) ? BLOCK_KERNEL : KERNEL, v->type);
    for (int i = 0; i < g->depth; i++)
        if (!g->scope[i]->is_size) add_parameter(g, kernel, g->scope[i], g->scope[i] != v);
    v->is_hidden = true;
    g->sweeps = 0;
    if (kernel->kind == BLOCK_KERNEL) {
        fill_block_kernel(g, kernel, v);
    } else {
        node *cell = open_ranges(g, kernel, v);
        add_statements(g, kernel->kids[0], 2 + below(g->sample, 5), 3);
        add_cell_update(g, kernel->kids[0], cell, 3);
    }
    append(g->sample->declarations, kernel);
    append(block, new_node(g, LAUNCH, v->type, kernel, NULL));
}

static void add_time_loop(generator *g, node *block, int nesting) {
    /* The first parameter is the number of steps. */
    node *range = new_range(g, integer(g, one_in(g, 6)), one_in(g, 4) ? integer(g, 3) : name_of(g, g->scope[0]));
    node *body = new_block(g);
    range->variable->type.base = INT;
    append(block, new_node(g, LOOP, scalar(INT), body, range));
    g->is_tame = !one_in(g, 4);
    for (int count = ONE_OF(g, int, 1, 1, 2), depth = g->depth; count > 0; count--) {
        if (!g->is_tame) {
            add_form(g, body, nesting + 1);
            continue;
        }
        add_forall(g, body, false);
        g->depth = depth;
        reveal_all(g);
    }
}

/* A time loop that the stencil schedules can take whole: one or two grids, each a rule of nearby cells. */
static void add_evolution(generator *g, node *block) {
    node *steps = new_range(g, integer(g, 0), name_of(g, g->scope[0])), *stages = new_block(g);
    variable *first = pick(g, is_target, NULL), *second = one_in(g, 4) ? pick(g, is_target_like, first) : NULL;
    steps->variable->type.base = INT;
    g->is_tame = true;
    for (int stage = 0, depth = g->depth; stage < (second ? 2 : 1); stage++, g->depth = depth) {
        node *body = new_block(g), *n = new_node(g, FORALL, scalar(INT), body, NULL);
        node *cell = open_ranges(g, n, stage ? second : first);
        g->grid = second && !stage ? second : first;
        node *rule = value_for(g, cell->variable->type, 2 + one_in(g, 2));
        /* Few states make an automaton, and a neighbour mixed in keeps the grid from settling. */
        if (cell->type.base < HALF && cell->type.lanes == 1 && same_type(cell->type, g->grid->type)) {
            rule = operation(g, XOR, rule, element_of(g, g->grid));
            if (!one_in(g, 3)) rule = operation(g, AND, rule, integer(g, one_in(g, 3) ? 3 : 1));
        }
        append(body, assignment(g, cell, COPY, rule));
        append(stages, n);
    }
    append(block, new_node(g, LOOP, scalar(INT), stages, steps));
}

static void add_branch(generator *g, node *block, int nesting) {
    g->sweeps = 2;
    node *n = new_node(g, IF, scalar(INT), condition(g, 2), NULL);
    for (int arms = 1 + one_in(g, 2), depth = g->depth; arms > 0; arms--, g->depth = depth)
        add_form(g, append(n, new_block(g))->kids[n->count - 1], nesting + 1);
    append(block, n);
}

static void add_form(generator *g, node *block, int nesting) {
    generator before = *g;
    int form = below(g->sample, nesting < 2 ? 32 : 19);
    g->is_tame = one_in(g, 2);
    if (form < 3)
        add_local_array(g, block);
    else if (form < 5)
        add_scalar(g, block);
    else if (form < 8)
        add_whole_statement(g, block);
    else if (form < 12)
        add_forall(g, block, false);
    else if (form < 14)
        add_forall(g, block, true);
    else if (form < 16)
        add_scan(g, block);
    else if (form < 17)
        add_element_statement(g, block);
    else if (form < 19)
        add_launch(g, block);
    else if (form < 23)
        add_time_loop(g, block, nesting);
    else if (form < 27)
        add_evolution(g, block);
    else if (form < 28)
        add_branch(g, block, nesting);
    else
        g->is_tame = false, add_forall(g, block, false);
    *g = before;
    if (form < 5) g->scope[g->depth++] = block->kids[block->count - 1]->variable;
    reveal_all(g);
}

/* Adds each local to a result, so that nothing is computed for no reader. */
static void use_locals(generator *g, node *block, int first) {
    for (int i = first; i < g->depth; i++) {
        variable *local = g->scope[i];
        int depth = g->depth;
        g->depth = first;
        variable *v = local->rank ? pick(g, is_target_like, local) : pick(g, is_target, NULL);
        g->depth = depth;
        if (!v || v->type.lanes > 1 || v->type.base == HALF || (local->rank && local->type.lanes > 1) || one_in(g, 4))
            continue;
        node *source = name_of(g, local);
        if (local->type.lanes > 1)
            (source = new_node(g, FIELD, scalar(lane_base(local->type, 1)), source, NULL))->style = 1;
        append(block, assignment(g, name_of(g, v), is_floating(v->type.base) ? ADD : XOR, cast(g, v->type, source)));
    }
}

/* A last statement whose subscript may lie outside, which every schedule must report. */
static void add_fault(generator *g, node *block) {
    variable *v = pick(g, is_target, NULL), *source = pick(g, is_like, v);
    node *n = new_node(g, FORALL, scalar(INT), new_block(g), NULL), *cell = open_ranges(g, n, v);
    if (source->mode[0] || !same_type(source->type, v->type)) source = v;
    if (source->mode[0]) return;
    node *read = cell_in(g, cell, source), **last = &read->kids[v->rank - 1];
    *last =
        operation(g, ADD, *last, cast(g, scalar(BOOL), operation(g, BOTH, condition(g, 1), name_of(g, g->scope[0]))));
    read->may_fault = true;
    append(n->kids[0], assignment(g, cell, COPY, read));
    append(block, n);
}

static void add_function(generator *g, int rank) {
    node *n = new_declaration(g, FUNCTION, scalar(ONE_OF(g, base, INT, UINT, FLOAT, DOUBLE, UCHAR, LONG, BOOL)));
    if (one_in(g, 3)) {
        node *sizes[MAX_RANK] = {0};
        for (int axis = 0; axis < rank; axis++) sizes[axis] = new_size(g);
        variable *array = new_variable(g, g->theme);
        give_shape(g, array, rank, sizes);
        add_parameter(g, n, array, array->is_const = true);
    }
    for (int count = 1 + below(g->sample, 3); count > 0; count--)
        add_parameter(g, n, new_variable(g, any_type(g)), false);
    g->function = n;
    add_statements(g, n->kids[0], below(g->sample, 4), 2);
    append(n->kids[0], new_node(g, RETURN, n->type, value_for(g, n->type, 2), NULL));
    append(g->sample->declarations, n);
    g->function = NULL;
    g->depth = 0;
}

/* Two matrices, each either way round, whose product has the shape `sizes`. */
static void add_factors(generator *g, node *program, node *const sizes[]) {
    node *inner = new_size(g);
    for (int axis = 0; axis < 2; axis++) {
        variable *v = new_variable(g, element_type(g));
        give_shape(g, v, 2, one_in(g, 4) == axis ? (node *[]){sizes[axis], inner} : (node *[]){inner, sizes[axis]});
        add_parameter(g, program, v, v->is_const = !one_in(g, 4));
    }
}

static void add_parameters(generator *g, node *program, int rank) {
    variable *steps = new_variable(g, scalar(INT));
    add_parameter(g, program, steps, steps->is_const = steps->is_offset = true);
    type t = any_type(g);
    variable *factor = new_variable(g, t.lanes > 1 ? scalar(FLOAT) : t);
    add_parameter(g, program, factor, factor->is_const = true);
    node *sizes[MAX_RANK + 1] = {0};
    for (int axis = 0; axis < rank; axis++) sizes[axis] = new_size(g);
    for (int i = 0, count = 2 + below(g->sample, 4); i < count; i++) {
        variable *v = new_variable(g, i ? element_type(g) : g->theme);
        int form = i < 2 ? 0 : below(g->sample, 6);
        if (form == 3) sizes[rank] = new_size(g);
        if (form < 3 || (form > 3 && rank == 1))
            give_shape(g, v, rank, sizes);
        else if (form == 5)
            give_shape(g, v, 2, (node *[]){sizes[1], sizes[0]});
        else
            give_shape(g, v, 1, &sizes[form == 3 ? rank : below(g->sample, rank)]);
        add_parameter(g, program, v, v->is_const = i == 1 || (i && one_in(g, 4)));
    }
    if (rank == 2 && one_in(g, 2)) add_factors(g, program, sizes);
}

sample generate(uint64_t seed) {
    sample s = {seed, seed * 0x2545f4914f6cdd1dU};
    generator g = {&s};
    s.declarations = new_block(&g);
    g.first_name = below(&s, 100);
    g.theme = one_in(&g, 2) ? any_type(&g)
                            : scalar(ONE_OF(&g, base, FLOAT, FLOAT, FLOAT, INT, INT, UINT, BOOL, BOOL, UCHAR, HALF));
    int rank = ONE_OF(&g, int, 1, 1, 1, 1, 2, 2, 2, 3);
    for (int count = below(&s, 3); count > 0; count--) add_function(&g, rank);
    s.program = new_declaration(&g, PROGRAM, g.theme);
    add_parameters(&g, s.program, rank);
    node *body = s.program->kids[0];
    int first_local = g.depth;
    for (int count = 1 + below(&s, 4); count > 0 || !body->count; count--) add_form(&g, body, 0);
    use_locals(&g, body, first_local);
    if (one_in(&g, 5)) add_fault(&g, body);
    append(s.declarations, s.program);
    return s;
}

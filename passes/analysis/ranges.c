/* The walk that gathers facts from ranges, loops, conditions and early exits. */
#include "passes/analysis/ranges.h"

enum { MAX_THREADS = 1024 };

static gk_node *visit(gk_node *node, void *data) {
    gki_walk *w = data;
    return w->visit(w, node);
}

static void learn(gki_walk *w, const gki_poly *nonnegative) {
    w->path.facts = gki_add_fact(w->cx, w->path.facts, nonnegative);
}

static bool is_index(const gk_node *node) { return gki_is_scalar(node->type) && gki_is_integer(node->type); }

static const gki_poly *value_as(gki_walk *w, gk_node *expression, const gki_type *type) {
    return gki_unwrapped(w, gki_poly_as(w, expression, type), type);
}

static const gki_poly *value_of(gki_walk *w, gk_node *expression) { return value_as(w, expression, expression->type); }

static void assume_comparison(gki_walk *w, gk_node *comparison, bool holds) {
    static const gki_operator OPPOSITE[GKI_OPERATOR_COUNT] = {[GKI_EQ] = GKI_NE, [GKI_NE] = GKI_EQ, [GKI_LT] = GKI_GE,
                                                              [GKI_GE] = GKI_LT, [GKI_GT] = GKI_LE, [GKI_LE] = GKI_GT};
    gk_node *left = comparison->kids[0], *right = comparison->kids[1];
    if (!is_index(left) || !is_index(right)) return;
    const gki_type *type = gki_common_type(left->type, right->type);
    const gki_poly *a = value_as(w, left, type), *above = gki_poly_sub(a, value_as(w, right, type));
    const gki_poly *below = gki_poly_scale(above, -1);
    gki_operator op = holds ? comparison->op : OPPOSITE[comparison->op];
    if (op == GKI_NE)
        op = gki_proves(w->path.facts, above) ? GKI_GT : gki_proves(w->path.facts, below) ? GKI_LT : GKI_NE;
    if (op == GKI_EQ || op == GKI_GE || op == GKI_GT) learn(w, gki_poly_offset(above, -(op == GKI_GT)));
    if (op == GKI_EQ || op == GKI_LE || op == GKI_LT) learn(w, gki_poly_offset(below, -(op == GKI_LT)));
}

static void assume(gki_walk *w, gk_node *condition, bool holds) {
    /* Long chains of && are met once for each link, so only their ends are followed. */
    if (condition->size > 400) return;
    if (gki_is_op(condition, GK_UNARY, GKI_NOT)) assume(w, condition->kids[0], !holds);
    if (condition->kind != GK_BINARY) return;
    if (gki_operators[condition->op].class == GKI_COMPARISON) assume_comparison(w, condition, holds);
    if (condition->op != (holds ? GKI_AND : GKI_OR)) return;
    assume(w, condition->kids[0], holds);
    assume(w, condition->kids[1], holds);
}

static gk_node *visit_if(gki_walk *w, gk_node *node, gk_node *condition, bool holds) {
    gki_path before = w->path;
    assume(w, condition, holds);
    if (!gki_known(condition) || gki_never_false(condition) != holds) w->path.conditional = true;
    node = w->visit(w, node);
    w->path = before;
    return node;
}

static void sweep(gki_walk *w, const gki_atom *atom) {
    if (!w->region) return;
    if (!gki_poly_on_host(atom->lower) || !gki_poly_on_host(atom->upper)) {
        w->path.conditional = true;
        return;
    }
    gki_sweep *sweep = GKI_NEW(w->cx, gki_sweep, 1);
    *sweep = (gki_sweep){atom, w->path.sweeps};
    w->path.sweeps = sweep;
}

/* The host works out a launch's ranges, and an array's extents. */
static const gki_poly *on_host(gki_walk *w, gk_node *expression) {
    bool is_wary = w->is_wary;
    w->is_wary = false;
    const gki_poly *value = gki_poly_of(w, expression);
    w->is_wary = is_wary;
    return value;
}

static void learn_limit(gki_walk *w, const gki_poly *count, int64_t most) {
    if (w->is_wary) learn(w, gki_poly_offset(gki_poly_scale(count, -1), most));
}

typedef enum range_use { OF_TERMS, OF_POINTS, OF_THREADS } range_use;

/* Gives the product of the ranges' ends, or NULL if one does not start at zero. */
static const gki_poly *enter_ranges(gki_walk *w, const gk_node *ranges, range_use use) {
    const gki_poly *points = gki_poly_constant(w->cx, 1);
    const gki_poly *(*bound)(gki_walk *, gk_node *) = use == OF_TERMS ? value_of : on_host;
    GKI_EACH (range, ranges) {
        const gki_poly *lower = gki_present(range->kids[0]) ? bound(w, range->kids[0]) : gki_poly_constant(w->cx, 0);
        const gki_poly *end = bound(w, range->kids[1]);
        gki_atom *atom = gki_new_atom(w, range->type);
        atom->varies = true;
        atom->lower = gki_poly_offset(lower, !!(range->flags & GKI_FIRST_EXCLUDED));
        atom->upper = gki_poly_offset(end, range->flags & GKI_END_INCLUDED ? 0 : -1);
        gki_map_put(w->cx, &w->values, range, gki_poly_atom(w->cx, atom));
        learn(w, gki_poly_sub(atom->upper, atom->lower));
        if (use == OF_THREADS) learn_limit(w, gki_poly_sub(end, lower), MAX_THREADS);
        sweep(w, atom);
        points = lower->count ? NULL : gki_poly_mul(points, end);
    }
    return points;
}

static void enter_region(gki_walk *w, const gk_node *region, uint32_t first_inner_slot) {
    w->region = region;
    w->first_inner_slot = first_inner_slot;
    w->path.sweeps = NULL;
    w->path.conditional = false;
}

static gk_node *walk_ranged(gki_walk *w, gk_node *node) {
    gki_path before = w->path;
    gk_node *ranges = w->visit(w, node->kids[0]);
    if (node->kind == GK_FORALL) enter_region(w, node, node->slot);
    enter_ranges(w, node->kids[0], node->kind == GK_FORALL ? OF_POINTS : OF_TERMS);
    gk_node *body = w->visit(w, node->kids[1]);
    if (node->kind == GK_FORALL) w->region = NULL;
    w->path = before;
    return gki_with_kid(gki_with_kid(node, 0, ranges), 1, body);
}

static void learn_extents(gki_walk *w, const gki_type *type) {
    const gki_poly *elements = gki_poly_constant(w->cx, 1);
    bool is_one_size = gki_rank(type) == 1;
    for (; gki_is_array(type); type = type->element) {
        const gki_poly *extent = on_host(w, type->extent);
        elements = gki_poly_mul(elements, extent);
        if (type->extent->decl && type->extent->decl->kind == GK_SIZE) continue;
        learn(w, extent);
        is_one_size = false;
    }
    if (!is_one_size) learn_limit(w, elements, gki_most_elements(w));
}

static gk_node *walk_callable(gki_walk *w, gk_node *node) {
    gki_path before = w->path;
    const gk_node *parameters = node->kids[GKI_PARAMETERS];
    GKI_EACH (parameter, parameters) learn_extents(w, parameter->type);
    bool in_place = !node->decl;
    if (!in_place) w->on_host = node->kind == GK_PROGRAM;
    if (node->kind == GK_KERNEL) enter_region(w, node, in_place ? node->slot : parameters->count + node->decl->count);
    const gki_poly *threads = gki_poly_constant(w->cx, 1);
    for (size_t i = 0; i < node->kids[GKI_LAUNCH]->count; i++)
        threads = gki_poly_mul(threads, enter_ranges(w, node->kids[GKI_LAUNCH]->kids[i], i ? OF_THREADS : OF_POINTS));
    learn_limit(w, threads, gki_most_elements(w));
    node = gki_with_kid(node, GKI_BODY, w->visit(w, node->kids[GKI_BODY]));
    w->region = NULL;
    w->path = before;
    return node;
}

static void define(gki_walk *w, gk_node *variable) {
    if (variable->flags & (GKI_ASSIGNED | GKI_SHARED) || !is_index(variable) || variable->kids[1]->kind == GK_BRACES)
        return;
    const gki_poly *value = gki_present(variable->kids[1]) ? gki_poly_as(w, variable->kids[1], variable->type)
                                                           : gki_poly_constant(w->cx, 0);
    /* In a program, a value that the host cannot work out again is better known by its name. */
    if (w->region || !w->on_host || gki_poly_on_host(value)) gki_map_put(w->cx, &w->values, variable, value);
}

static bool changes(gk_node *node, void *variable) {
    return node->kind == GK_ASSIGN && node->kids[0]->decl == variable;
}

/* The one step that changes a loop's own variable, if nothing else does. */
static const gk_node *only_step(gk_node *loop, gk_node *variable) {
    const gk_node *found = NULL;
    if (variable->kind != GK_VARIABLE || !is_index(variable) || variable->flags & GKI_ADDRESSED ||
        !gki_present(variable->kids[1]) || variable->kids[1]->kind == GK_BRACES ||
        gki_find(loop->kids[3], changes, variable))
        return NULL;
    GKI_EACH (step, loop->kids[2]) {
        if (!changes(step, variable)) continue;
        if (found) return NULL;
        found = step;
    }
    return found;
}

/* Within one trip a counter stands still, and it has only ever moved one way from where it started. */
static gki_atom *enter_counter(gki_walk *w, gk_node *variable, const gk_node *step) {
    const gki_type *type = variable->type;
    const gki_poly *start = value_as(w, variable->kids[1], type), *amount = value_of(w, step->kids[1]);
    gki_atom *atom = gki_new_atom(w, type);
    if (!w->region) atom->on_host = gki_reference(variable);
    gki_map_put(w->cx, &w->values, variable, gki_poly_atom(w->cx, atom));
    bool wraps = gki_is_unsigned(type) || gki_common_type(type, step->kids[1]->type) != type;
    if (wraps && step->kids[1]->type->scalar == GKI_ISIZE && type->scalar == GK_INT && !w->wide) wraps = false;
    if (!gki_proves(w->path.facts, gki_poly_offset(amount, -(step->op == GKI_MUL || step->op == GKI_DIV)))) return atom;
    if ((step->op == GKI_DIV || step->op == GKI_SHR) && gki_proves(w->path.facts, start)) {
        atom->lower = gki_poly_constant(w->cx, 0);
        atom->upper = start;
    }
    if (!wraps && (step->op == GKI_ADD || (step->op == GKI_MUL && gki_proves(w->path.facts, start))))
        atom->lower = start;
    if (!wraps && step->op == GKI_SUB) atom->upper = start;
    return atom;
}

/* `for (i = first; i < end; i++)` with no way out sweeps a range. */
static bool close_counter(gki_walk *w, const gk_node *loop, const gk_node *step, gki_atom *atom) {
    const gk_node *condition = loop->kids[1], *counter = step->kids[0]->decl;
    if (!atom->lower || step->op != GKI_ADD || !gki_known(step->kids[1]) || step->kids[1]->value.integer != 1 ||
        gki_is_unsigned(counter->type) || counter->type->size < 4 || condition->kind != GK_BINARY ||
        (condition->op != GKI_LT && condition->op != GKI_LE) || condition->kids[0]->decl != counter ||
        !is_index(condition->kids[1]) || gki_is_unsigned(gki_common_type(counter->type, condition->kids[1]->type)))
        return false;
    const gki_poly *upper = gki_poly_offset(value_of(w, condition->kids[1]), -(condition->op == GKI_LT));
    if (!upper || gki_refers_to(condition->kids[1], counter)) return false;
    /* An atom that is later than the counter stands for a value that changes. */
    if (upper->count && upper->terms[0].atoms[0] && upper->terms[0].atoms[0]->order > atom->order) return false;
    atom->upper = upper;
    return !gki_jumps_out(loop->kids[3], GK_BREAK) && !gki_contains_kind(loop->kids[3], GK_RETURN);
}

static gk_node *walk_for(gki_walk *w, gk_node *loop) {
    gki_path before = w->path;
    gk_node *kids[4] = {w->visit(w, loop->kids[0])};
    const gki_atom *swept = NULL;
    w->path.conditional = true;
    kids[2] = w->visit(w, loop->kids[2]);
    /* Its bound's atoms are made before the counter's, so that the counter is the later. */
    if (loop->kids[1]->kind == GK_BINARY && is_index(loop->kids[1]->kids[1])) value_of(w, loop->kids[1]->kids[1]);
    GKI_EACH (variable, loop->kids[0]) {
        const gk_node *step = only_step(loop, variable);
        gki_atom *atom = step ? enter_counter(w, variable, step) : NULL;
        if (atom && loop->kids[0]->count == 1 && close_counter(w, loop, step, atom)) swept = atom;
    }
    kids[1] = w->visit(w, loop->kids[1]);
    if (gki_present(loop->kids[1])) assume(w, loop->kids[1], true);
    if (swept) {
        w->path.conditional = before.conditional;
        sweep(w, swept);
    }
    kids[3] = w->visit(w, loop->kids[3]);
    w->path = before;
    for (size_t i = 0; i < 4; i++) loop = gki_with_kid(loop, i, kids[i]);
    return loop;
}

/* What a statement leaves known for those after it. */
static gk_node *visit_in_order(gk_node *statement, void *data) {
    gki_walk *w = data;
    gk_node *result = w->visit(w, statement);
    if (statement->kind == GK_VARIABLE) define(w, statement);
    if (statement->kind == GK_IF && gki_can_finish(statement->kids[1]) != gki_can_finish(statement->kids[2]))
        assume(w, statement->kids[0], gki_can_finish(statement->kids[1]));
    if (w->region && !w->path.conditional && statement->kind >= GK_BLOCK && statement->kind <= GK_RETURN &&
        statement->kind != GK_ASSIGN)
        w->path.conditional = gki_jumps_out(statement, GK_CONTINUE) || gki_jumps_out(statement, GK_BREAK) ||
                              gki_contains_kind(statement, GK_RETURN);
    return result;
}

static gk_node *walk_branches(gki_walk *w, gk_node *node) {
    gk_node *condition = node->kids[0], *result = gki_with_kid(node, 0, w->visit(w, condition));
    for (size_t i = 1; i < node->count; i++)
        result = gki_with_kid(result, i,
                              visit_if(w, node->kids[i], condition, i == 1 && !gki_is_op(node, GK_BINARY, GKI_OR)));
    return result;
}

gk_node *gki_walk_kids(gki_walk *w, gk_node *node) {
    gki_path before = w->path;
    switch (node->kind) {
    case GK_FUNCTION:
    case GK_KERNEL:
    case GK_PROGRAM: return walk_callable(w, node);
    case GK_FORALL:
    case GK_GENERATOR: return walk_ranged(w, node);
    case GK_FOR: return walk_for(w, node);
    case GK_IF:
    case GK_WHILE:
    case GK_SELECT: return walk_branches(w, node);
    case GK_BINARY:
        return gki_operators[node->op].class == GKI_LOGICAL ? walk_branches(w, node) : gki_map_kids(node, visit, w);
    case GK_DO: w->path.conditional = true; break;
    case GK_LIST:
    case GK_BLOCK:
    case GKI_SEQUENCE: break;
    default: return gki_map_kids(node, visit, w);
    }
    node = gki_map_kids(node, visit_in_order, w);
    w->path = before;
    return node;
}

/* Finding a rule's states. The constants that it can give are a first guess; running it on every neighbourhood of
 * those adds the rest, and proves that it never leaves them. A poor guess costs speed only: packing tests each cell. */
#include "passes/lower/automata/automaton.h"

#include <math.h>
#include <string.h>

enum { GUESSING_WORK = 500 };

typedef struct value_set {
    int count;
    gki_value items[GKI_MAX_STATES];
    bool is_open; /* there may be others */
} value_set;

typedef struct guesser {
    const gki_automaton *a;
    gk_node *function;
    const gk_node *variable; /* whose values are being gathered, or NULL for the function's result */
    value_set *found;
    int *work;
} guesser;

/* Values are told apart by their bits, as the two zeros must be. */
static int position_in(const gki_value items[], int count, gki_value value) {
    int i = 0;
    while (i < count && items[i].integer != value.integer) i++;
    return i;
}

static void include(value_set *set, gki_value value) {
    if (position_in(set->items, set->count, value) < set->count) return;
    if (set->count < GKI_MAX_STATES)
        set->items[set->count++] = value;
    else
        set->is_open = true;
}

static void guess(const guesser *g, gk_node *node, const gki_type *type);

static bool guess_from_statement(gk_node *node, void *data) {
    const guesser *g = data;
    const gki_type *type = gki_leaf(g->variable ? g->variable->type : g->function->type);
    if (!g->variable && node->kind == GK_RETURN) guess(g, node->kids[0], type);
    if (g->variable && node->kind == GK_ASSIGN && gki_root(node->kids[0]) == g->variable) {
        g->found->is_open |= node->op != GKI_NO_OPERATOR;
        if (!node->op) guess(g, node->kids[1], type);
    }
    return false;
}

static void guess_operation(const guesser *g, gk_node *node) {
    value_set sides[2] = {{0}};
    for (size_t i = 0; i < 2; i++)
        guess(&(guesser){g->a, g->function, NULL, &sides[i], g->work}, node->kids[i], node->type);
    const gk_node *right = node->kids[1];
    bool bounds = (node->op == GKI_MOD || node->op == GKI_BIT_AND) && gki_known(right) && right->value.integer > 0 &&
                  right->value.integer < GKI_MAX_STATES + (node->op == GKI_MOD);
    for (int value = 0; bounds && value < right->value.integer + (node->op == GKI_BIT_AND); value++)
        include(g->found, gki_integer_value(value));
    if (bounds) return;
    g->found->is_open |= sides[0].is_open || sides[1].is_open;
    for (int i = 0; !sides[0].is_open && !sides[1].is_open && i < sides[0].count * sides[1].count; i++) {
        gki_value value;
        gki_apply_binary(node->op, node->type, sides[0].items[i / sides[1].count], sides[1].items[i % sides[1].count],
                         &value);
        include(g->found, value);
    }
}

/* The function that gives an expression its value: a callee, or the first of two stages. Or NULL. */
static gk_node *source_of(const gki_automaton *a, const gk_node *node) {
    for (size_t i = 0; i < a->last->taps.count; i++)
        if (node->decl == a->last->rule->kids[GKI_PARAMETERS]->kids[i] && a->last->taps.items[i].grid != a->grid)
            return a->stage->rule;
    return node->kind == GK_CALL_OF ? node->decl : NULL;
}

/* Adds what an expression may be, in its own type. */
static void guess_own(const guesser *g, gk_node *node) {
    gk_node *variable = node->kind == GK_NAME || node->kind == GK_INDEX ? gki_root(node) : NULL;
    gk_node *source = source_of(g->a, node);
    if (gki_known(node)) {
        include(g->found, node->value);
    } else if (node->type->scalar == GK_BOOL) {
        include(g->found, gki_integer_value(0));
        include(g->found, gki_integer_value(1));
    } else if (node->kind == GK_SELECT) {
        guess(g, node->kids[1], node->type);
        guess(g, node->kids[2], node->type);
    } else if (node->kind == GK_BINARY) {
        guess_operation(g, node);
    } else if (gki_calls(node, GKI_CONSTRUCT)) {
        guess(g, node->kids[0], node->type);
    } else if (source) {
        gki_find(source, guess_from_statement, &(guesser){g->a, source, NULL, g->found, g->work});
    } else if (variable && variable->kind == GK_VARIABLE && gki_leaf(variable->type) == node->type) {
        guess(g, variable->kids[1], node->type);
        gki_find(g->function, guess_from_statement, &(guesser){g->a, g->function, variable, g->found, g->work});
    } else {
        g->found->is_open = true;
    }
}

static void guess(const guesser *g, gk_node *node, const gki_type *type) {
    value_set own = {0};
    if (!gki_present(node)) return;
    if (node->kind == GK_BRACES) {
        GKI_EACH (item, node) guess(g, item, type);
        return;
    }
    own.is_open = (!gki_known(node) && ++*g->work > GUESSING_WORK) || !gki_is_scalar(node->type);
    if (!own.is_open) guess_own(&(guesser){g->a, g->function, NULL, &own, g->work}, node);
    g->found->is_open |= own.is_open;
    for (int i = 0; i < own.count; i++) include(g->found, gki_convert_value(own.items[i], node->type, type));
}

static void guess_states(gki_automaton *a) {
    value_set given = {0}, states = {0};
    const gki_value zero = {0};
    gki_find(a->last->rule, guess_from_statement, &(guesser){a, a->last->rule, NULL, &given, &(int){0}});
    a->settles = !given.is_open;
    if (given.is_open || given.count < 2 || position_in(given.items, given.count, zero) < given.count ||
        a->axes[GKI_Y].mode == GK_ZERO || a->axes[GKI_X].mode == GK_ZERO)
        include(&states, zero);
    /* Small integers keep their order, so that they can be their own numbers. */
    for (int i = 1; gki_is_integer(a->element) && i < GKI_MAX_STATES; i++)
        if (position_in(given.items, given.count, gki_integer_value(i)) < given.count)
            include(&states, gki_integer_value(i));
    for (int i = 0; i < given.count; i++) include(&states, given.items[i]);
    if (states.count < 2) include(&states, gki_convert_value(gki_integer_value(1), gki_scalar(GK_INT), a->element));
    a->settles &= !states.is_open;
    a->state_count = states.count;
    memcpy(a->states, states.items, sizeof a->states);
}

typedef enum outcome { CLOSED, GREW, HOPELESS } outcome;

bool gki_next_value(const gki_automaton *a, gki_evaluator *e, int cells, const bool answers[], gki_value *result) {
    gki_value *arguments = a->arguments;
    for (size_t i = 0; i < a->stage->tests.count; i++)
        arguments[a->stage->taps.count + i] =
            gki_integer_value(answers ? answers[i] : gki_calm_answer(&a->stage->tests.items[i]));
    for (size_t i = 0; i < a->stage->taps.count; i++)
        arguments[i] = a->states[gki_state_read(a, cells, a->read_of_tap[i])];
    if (!gki_evaluate_call(e, a->stage->rule, arguments, result)) return false;
    if (a->last == a->stage) return true;
    for (size_t i = 0; i < a->last->taps.count; i++)
        arguments[i] =
            a->last->taps.items[i].grid == a->grid ? a->states[gki_state_read(a, cells, a->reads - 1)] : *result;
    return gki_evaluate_call(e, a->last->rule, arguments, result);
}

static outcome tabulate(gki_automaton *a, gki_evaluator *e) {
    gki_value result;
    a->planes = a->state_count > 2 ? 2 : 1;
    a->next = GKI_NEW(e->cx, uint8_t, (size_t)gki_neighbourhoods(a));
    for (int cells = 0; cells < gki_neighbourhoods(a); cells++) {
        for (int read = 0; read < a->reads; read++)
            if (gki_state_read(a, cells, read) >= a->state_count) a->next[cells] = GKI_EITHER;
        if (a->next[cells] == GKI_EITHER) continue;
        if (!gki_next_value(a, e, cells, NULL, &result)) return HOPELESS;
        a->next[cells] = (uint8_t)position_in(a->states, a->state_count, result);
        if (a->next[cells] < a->state_count) continue;
        if (a->state_count == GKI_MAX_STATES) return HOPELESS;
        a->states[a->state_count++] = result;
        return GREW;
    }
    return CLOSED;
}

/* The rule cannot be run yet, so the guess must do. The call tests it, and that a count is all that matters. */
static bool assign_entries(gki_automaton *a) {
    if (!a->settles || a->state_count > 2) return false;
    int centre = a->reads - 1;
    a->settles = false;
    a->planes = 1;
    a->entries = a->reads > GKI_FEW_READS ? 2 * a->reads : gki_neighbourhoods(a);
    a->next = GKI_NEW(a->l->cx, uint8_t, (size_t)gki_neighbourhoods(a));
    for (int cells = 0; cells < gki_neighbourhoods(a); cells++) {
        int count = __builtin_popcount((unsigned)cells) - (cells >> centre);
        a->next[cells] = (uint8_t)(gki_assumes_counts(a) ? 2 * count + (cells >> centre) : cells);
    }
    return true;
}

bool gki_find_states(gki_automaton *a) {
    gki_evaluator e = {a->l->cx};
    outcome last = GREW;
    a->arguments = GKI_NEW(e.cx, gki_value, a->stage->taps.count + a->stage->tests.count + a->last->taps.count);
    guess_states(a);
    if (a->stage->inputs.count) last = assign_entries(a) ? CLOSED : HOPELESS;
    while (last == GREW) last = tabulate(a, &e);
    for (int i = 0; gki_is_floating(a->element) && i < a->state_count; i++)
        if (isnan(a->states[i].real)) return false;
    return last == CLOSED;
}

/* Running a rule at compile time, in the language's own arithmetic. Nothing recurses, so each variable has one home. */
#include "passes/lower/automata/automaton.h"

#include <string.h>

enum { FUEL = 2000, MAX_WORK = 40000000, MAX_ELEMENTS = 1 << 16, MAX_ARGUMENTS = 32 };

typedef enum flow { GOES_ON, BREAKS, CONTINUES, RETURNS } flow;

static gki_value value_of(gki_evaluator *e, const gk_node *node);
static flow execute(gki_evaluator *e, const gk_node *node);

static gki_value fail(gki_evaluator *e) {
    e->failed = true;
    return (gki_value){0};
}

static gki_value value_as(gki_evaluator *e, const gk_node *node, const gki_type *type) {
    if (e->failed || ++e->work > MAX_WORK || !node->type || !gki_is_scalar(node->type) || !gki_is_scalar(type))
        return fail(e);
    return gki_convert_value(gki_known(node) ? node->value : value_of(e, node), node->type, type);
}

static bool holds(gki_evaluator *e, const gk_node *node) { return value_as(e, node, gki_scalar(GK_BOOL)).integer; }

/* How many scalars a type holds, or 0 if it is beyond this file. */
static int64_t scalars_in(const gki_type *type) {
    if (!gki_is_array(type)) return gki_is_scalar(type);
    int64_t rows = gki_known(type->extent) ? type->extent->value.integer : 0;
    int64_t count = rows <= MAX_ELEMENTS ? rows * scalars_in(type->element) : 0;
    return count <= MAX_ELEMENTS ? count : 0;
}

static void initialise(gki_evaluator *e, gki_value *home, const gki_type *type, const gk_node *value) {
    if (!gki_is_array(type) && gki_present(value)) {
        *home = value_as(e, value, type);
        return;
    }
    memset(home, 0, (size_t)scalars_in(type) * sizeof *home);
    if (gki_present(value) && value->kind != GK_BRACES) fail(e);
    for (size_t i = 0; !e->failed && i < value->count; i++)
        initialise(e, home + (int64_t)i * scalars_in(type->element), type->element, value->kids[i]);
}

/* Gives NULL if it fails. */
static gki_value *home_of(gki_evaluator *e, const gk_node *decl) {
    gki_value *home = gki_map_get(&e->storage, decl);
    if (home) return home;
    if (!scalars_in(decl->type) || (decl->kind == GK_PARAMETER && gki_is_array(decl->type))) {
        fail(e);
        return NULL;
    }
    home = GKI_NEW(e->cx, gki_value, (size_t)scalars_in(decl->type));
    gki_map_put(e->cx, &e->storage, decl, home);
    if (decl->flags & GKI_GLOBAL) initialise(e, home, decl->type, decl->kids[1]);
    return home;
}

static gki_value *locate(gki_evaluator *e, const gk_node *place) {
    if (place->kind == GK_NAME) return home_of(e, place->decl);
    gki_value *array = place->kind == GK_INDEX ? locate(e, place->kids[0]) : NULL;
    int64_t index = array ? value_as(e, place->kids[1], gki_scalar(GK_LONG)).integer : -1;
    if (index >= 0 && index < place->kids[0]->type->extent->value.integer)
        return array + index * scalars_in(place->type);
    fail(e);
    return NULL;
}

static gki_value apply(gki_evaluator *e, gki_operator op, const gk_node *left, const gk_node *right,
                       const gki_type *type) {
    gki_value a = value_as(e, left, type), b = value_as(e, right, type), result;
    return e->failed || gki_apply_binary(op, type, a, b, &result) ? fail(e) : result;
}

static gki_value run(gki_evaluator *e, const gk_node *function, const gki_value arguments[]) {
    const gk_node *parameters = function->kids[GKI_PARAMETERS];
    const gki_type *outer = e->returns;
    for (size_t i = 0; i < parameters->count; i++) {
        gki_value *home = home_of(e, parameters->kids[i]);
        if (home) *home = arguments[i];
    }
    e->returns = function->type;
    execute(e, function->kids[GKI_BODY]);
    e->returns = outer;
    return e->returned;
}

/* Whether every device gives the host's result. */
static bool is_exact(gki_builtin builtin) {
    if (gki_builtins[builtin].rule != GKI_RULE_MATH) return gki_can_fold(builtin);
    return builtin == GKI_FABS || builtin == GKI_FLOOR || builtin == GKI_CEIL || builtin == GKI_ROUND ||
           builtin == GKI_TRUNC || builtin == GKI_FMOD || builtin == GKI_FMA;
}

static gki_value call(gki_evaluator *e, const gk_node *node) {
    gki_value arguments[MAX_ARGUMENTS];
    if (node->op == GKI_CONSTRUCT) return value_as(e, node->kids[0], node->type);
    if (node->op == GKI_BITCAST && gki_is_scalar(node->type)) {
        gki_value value = value_as(e, gki_last(node), gki_last(node)->type);
        if (e->failed) return value;
        gki_store_value(arguments, gki_last(node)->type, value);
        return gki_load_value(arguments, node->type);
    }
    if (gki_is_hint(node) || (node->op == GKI_ASSERT && holds(e, node->kids[0]))) return (gki_value){0};
    if (node->count > MAX_ARGUMENTS || (!node->decl && !is_exact(node->op))) return fail(e);
    for (size_t i = 0; i < node->count; i++)
        arguments[i] = value_as(e, node->kids[i],
                                node->decl ? node->decl->kids[GKI_PARAMETERS]->kids[i]->type : gki_operand_type(node));
    if (e->failed || (node->decl && --e->fuel < 0)) return fail(e);
    return node->decl ? run(e, node->decl, arguments) : gki_fold_builtin(node->op, gki_operand_type(node), arguments);
}

static gki_value value_of(gki_evaluator *e, const gk_node *node) {
    gk_node *const *kids = node->kids;
    switch (node->kind) {
    case GK_SELECT: return value_as(e, kids[holds(e, kids[0]) ? 1 : 2], node->type);
    case GK_CALL_OF: return call(e, node);
    case GK_UNARY: {
        if (!gki_is_scalar(kids[0]->type)) return fail(e);
        const gki_type *type = gki_promoted(kids[0]->type);
        gki_value result;
        return gki_apply_unary(node->op, type, value_as(e, kids[0], type), &result) ? fail(e) : result;
    }
    case GK_BINARY:
        if (node->op == GKI_AND) return gki_integer_value(holds(e, kids[0]) && holds(e, kids[1]));
        if (node->op == GKI_OR) return gki_integer_value(holds(e, kids[0]) || holds(e, kids[1]));
        if (!gki_is_scalar(kids[0]->type) || !gki_is_scalar(kids[1]->type)) return fail(e);
        return apply(e, node->op, kids[0], kids[1],
                     node->type->scalar == GK_BOOL ? gki_operation_type(node->op, kids[0]->type, kids[1]->type)
                                                   : node->type);
    default: {
        const gki_value *home = locate(e, node);
        return home ? *home : fail(e);
    }
    }
}

static void assign(gki_evaluator *e, const gk_node *node) {
    const gk_node *target = node->kids[0], *value = node->kids[1];
    gki_value *home = gki_is_scalar(target->type) && gki_is_scalar(value->type) ? locate(e, target) : NULL;
    if (!home) {
        fail(e);
        return;
    }
    const gki_type *type = node->op ? gki_operation_type(node->op, target->type, value->type) : target->type;
    gki_value result = node->op ? apply(e, node->op, target, value, type) : value_as(e, value, type);
    *home = gki_convert_value(result, type, target->type);
}

static flow execute_loop(gki_evaluator *e, const gk_node *loop) {
    const gk_node *condition = loop->kids[loop->kind != GK_WHILE];
    if (loop->kind == GK_FOR) execute(e, loop->kids[0]);
    for (bool skips_test = loop->kind == GK_DO; skips_test || !gki_present(condition) || holds(e, condition);
         skips_test = false) {
        if (--e->fuel < 0) fail(e);
        flow next = execute(e, loop->kind == GK_DO ? loop->kids[0] : gki_last(loop));
        if (next == BREAKS) break;
        if (next == RETURNS) return next;
        if (loop->kind == GK_FOR) execute(e, loop->kids[2]);
    }
    return GOES_ON;
}

static flow execute(gki_evaluator *e, const gk_node *node) {
    if (e->failed) return RETURNS;
    switch (node->kind) {
    case GK_LIST:
    case GK_BLOCK:
        GKI_EACH (statement, node) {
            flow next = execute(e, statement);
            if (next != GOES_ON) return next;
        }
        break;
    case GK_VARIABLE: {
        gki_value *home = home_of(e, node);
        if (home) initialise(e, home, node->type, node->kids[1]);
        break;
    }
    case GK_ASSIGN: assign(e, node); break;
    case GK_CALL_OF: call(e, node); break;
    case GK_IF: return execute(e, node->kids[holds(e, node->kids[0]) ? 1 : 2]);
    case GK_FOR:
    case GK_WHILE:
    case GK_DO: return execute_loop(e, node);
    case GK_BREAK: return BREAKS;
    case GK_CONTINUE: return CONTINUES;
    case GK_RETURN:
        if (gki_present(node->kids[0])) e->returned = value_as(e, node->kids[0], e->returns);
        return RETURNS;
    case GK_NOTHING:
    case GK_COMMENT: break;
    default: fail(e);
    }
    return GOES_ON;
}

bool gki_evaluate_call(gki_evaluator *e, const gk_node *function, const gki_value arguments[], gki_value *result) {
    e->fuel = FUEL;
    *result = run(e, function, arguments);
    return !e->failed;
}

/* Expanding diff: tangents for statements and functions, the checker's trial run, and the lowering pass. */
#include "passes/symbolic/diff.h"
#include "passes/lower/passes.h"

/* Each diff walks its function again, and each one around another can multiply its code. */
enum { MAX_DIFFS = 500, MAX_GROWTH = 20, FREE_NODES = 100000 };

static gk_node *name_tangent(gki_deriver *d, gk_node *decl) {
    gk_context *cx = decl->cx;
    const gk_node *by = d->activity.by;
    const char *stem = by ? gki_format(cx, "d%s_d%s", decl->name, by->name) : gki_format(cx, "d%s", decl->name);
    gk_node *name = gki_name(cx, gki_fresh(d->all->names, stem));
    name->type = decl->type;
    gki_map_put(cx, &d->tangents, decl, name);
    return name;
}

static gk_node *tangent_variable(const gki_deriver *d, const gk_node *decl, gk_node *value) {
    const gk_node *name = gki_map_get(&d->tangents, decl);
    return gki_make_named(decl->cx, GK_VARIABLE, name->name,
                          GKI_KIDS(decl->kids[0], value ? value : gki_nothing(decl->cx)));
}

/* Whatever was declared before x does not depend on it yet, so its tangent starts at zero along with x. */
static gk_node *earlier_tangents(const gki_deriver *d, const gki_map *passed) {
    gk_context *cx = d->all->names->cx;
    gki_nodes variables = {0};
    for (size_t i = 0; i < d->activity.needed.count; i++) {
        const gk_node *decl = d->activity.needed.items[i];
        if (!gki_map_get(&d->activity.stores, decl) && !gki_map_get(passed, decl))
            GKI_PUSH(cx, &variables, tangent_variable(d, decl, NULL));
    }
    return gki_list(cx, &variables);
}

static gk_node *tangent_place(const gki_deriver *d, gk_node *place) {
    return place->kind == GK_NAME ? gki_map_get(&d->tangents, place->decl)
                                  : gki_with_kid(place, 0, tangent_place(d, place->kids[0]));
}

/* The tangent is stored first, while the values that it is made from are still the old ones. */
static void mirror_assignment(gki_deriver *d, gk_node *assign) {
    gk_context *cx = assign->cx;
    gk_node *target = assign->kids[0], *value = assign->kids[1];
    bool scales = assign->op == GKI_MUL || assign->op == GKI_DIV;
    if (target->effects & GKI_VISIBLE)
        gki_fail(cx, target->span, "diff cannot go through a subscript that has an effect");
    if (scales) {
        value = gki_binary(assign->op, target, value);
        value->type = gki_is_array(target->type) ? target->type
                                                 : gki_operation_type(assign->op, target->type, assign->kids[1]->type);
        gki_map_put(cx, &d->activity.active, value, value);
    }
    gki_dual dual = gki_derive(d, value);
    if (dual.tangent || !assign->op || scales) {
        gk_node *tangent = dual.tangent ? dual.tangent
                                        : gki_zero(cx, gki_is_number(gki_leaf(target->type)) ? gki_scalar(GK_INT)
                                                                                             : gki_leaf(target->type));
        GKI_PUSH(cx, d->before, gki_assign(scales ? GKI_NO_OPERATOR : assign->op, tangent_place(d, target), tangent));
    }
    GKI_PUSH(cx, d->before, scales ? assign : gki_with_kid(assign, 1, dual.value));
}

static gk_node *mirror(gki_deriver *d, gk_node *node) {
    gk_context *cx = node->cx;
    gki_nodes statements = {0};
    d->before = &statements;
    if (node->kind == GK_ASSIGN) {
        mirror_assignment(d, node);
    } else {
        gk_node *value = gki_last(node);
        gki_dual dual = gki_derive(d, value);
        GKI_PUSH(
            cx, &statements,
            gki_with_kid(node, node->count - 1, node->kind == GK_RETURN ? gki_tangent_of(dual, value) : dual.value));
        if (node->kind == GK_VARIABLE) GKI_PUSH(cx, &statements, tangent_variable(d, node, dual.tangent));
    }
    d->before = NULL;
    return gki_list(cx, &statements);
}

static bool is_mirrored(const gki_deriver *d, const gk_node *node) {
    if (!gki_map_get(&d->activity.stores, node)) return false;
    if (node->kind == GK_RETURN) return !d->activity.call;
    if (node->kind == GK_VARIABLE) return gki_map_get(&d->tangents, node);
    return gki_map_get(&d->tangents, gki_root(node->kids[0])) && gki_has_tangent(node->kids[0]->type);
}

typedef struct expansion {
    gki_deriver d;
    bool is_confined;
} expansion;

static gk_node *expand_call(expansion *e, gk_node *call) {
    gki_nodes statements = {0};
    gk_node *value = call->kids[0];
    e->d.before = e->is_confined ? NULL : &statements;
    gk_node *tangent = gki_tangent_of(gki_derive(&e->d, value), value);
    e->d.before = NULL;
    return gki_sequence(&statements, tangent, call->type);
}

static gk_node *expand(gk_node *node, void *data) {
    expansion *e = data;
    if (node == e->d.activity.call) return expand_call(e, node);
    if (node == e->d.activity.by && node->kind == GK_VARIABLE)
        return gki_make(node->cx, GK_LIST, GKI_KIDS(node, earlier_tangents(&e->d, &(gki_map){0})));
    bool was_confined = e->is_confined;
    e->is_confined = was_confined || gki_confines(node);
    gk_node *result = gki_map_kids(node, expand, e);
    e->is_confined = was_confined;
    if (!is_mirrored(&e->d, node)) return result;
    /* The diff is in this statement, and a loop brings its value round again: unless it is inactive, mirror refuses. */
    gk_node *mirrored = mirror(&e->d, node);
    if (result == node) return mirrored;
    gk_node *tangent = mirrored->count > 1 ? mirrored->kids[node->kind == GK_VARIABLE] : gki_nothing(node->cx);
    if (mirrored->count > 2 || gki_find(tangent, gki_is_diff, NULL))
        gki_fail(node->cx, node->span, "a loop feeds this derivative back; give it a statement of its own");
    return gki_make(node->cx, GK_LIST, GKI_KIDS(tangent, result));
}

/* `passed` holds the parameters whose tangents are parameters too. */
static gk_node *expand_body(expansion *e, gk_node *callable, const gki_map *passed) {
    gki_deriver *d = &e->d;
    gki_find_activity(&d->activity, callable);
    for (size_t i = 0; i < d->activity.needed.count; i++)
        if (!gki_map_get(passed, d->activity.needed.items[i])) name_tangent(d, d->activity.needed.items[i]);
    gk_node *body = expand(callable->kids[GKI_BODY], e);
    if (d->activity.by && d->activity.by->kind == GK_VARIABLE) return body;
    return gki_rebuild(body,
                       GKI_KIDS(earlier_tangents(d, passed), gki_make(body->cx, GK_LIST, body->count, body->kids)));
}

const char *gki_derived_function(gki_deriver *d, const gk_node *call, gk_node *const tangents[]) {
    gk_context *cx = call->cx;
    gk_node *callee = call->decl, *parameters = callee->kids[GKI_PARAMETERS];
    gki_text key = {cx};
    gki_appendf(&key, "%s ", callee->name);
    for (size_t i = 0; i < call->count; i++) gki_append(&key, tangents[i] ? "1" : "0");
    const char *name = gki_map_get(&d->all->functions, gki_intern(cx, gki_string(&key)));
    if (name) return name;

    expansion e = {{d->all}};
    gki_nodes all = {0};
    gki_map passed = {0};
    GKI_PUSH(cx, &all, parameters);
    for (size_t i = 0; i < call->count; i++) {
        gk_node *parameter = parameters->kids[i];
        if (!tangents[i]) continue;
        gki_map_put(cx, &e.d.activity.active, parameter, parameter);
        gki_map_put(cx, &passed, parameter, parameter);
        GKI_PUSH(cx, &all, gki_renamed(parameter, name_tangent(&e.d, parameter)->name));
    }
    gk_node *body = gki_flatten(expand_body(&e, callee, &passed), d->all->names);
    gk_node *derived = gki_with_kid(gki_with_kid(callee, GKI_PARAMETERS, gki_list(cx, &all)), GKI_BODY, body);
    derived->name = gki_fresh(d->all->names, gki_format(cx, "d_%s", callee->name));
    GKI_PUSH(cx, &d->all->added, derived);
    gki_map_put(cx, &d->all->functions, gki_intern(cx, gki_string(&key)), derived->name);
    return derived->name;
}

bool gki_is_diff(gk_node *node, void *data) {
    (void)data;
    return gki_calls(node, GKI_DIFF);
}

typedef struct trial {
    gk_node *callable;
    gki_names names;
    gki_derivatives all;
} trial;

static bool try_diff(gk_node *call, void *data) {
    if (!gki_calls(call, GKI_DIFF)) return false;
    trial *t = data;
    gk_node *by = call->kids[1]->decl;
    if (by->flags & GKI_ASSIGNED) {
        gki_report(call->cx, call->kids[1]->span, "'%s' is assigned after its initialiser, so diff cannot take it",
                   by->name);
        gki_hint("copy it to a new variable, and use that");
        return false;
    }
    expansion e = {{&t->all, {call, by}}};
    expand_body(&e, t->callable, &(gki_map){0});
    if (!e.d.activity.depends)
        gki_report(call->cx, call->kids[0]->span, "this does not depend on '%s', so its derivative is always 0",
                   by->name);
    return false;
}

static bool is_one_too_many(gk_node *node, void *count) {
    return gki_is_diff(node, NULL) && ++*(int *)count > MAX_DIFFS;
}

void gki_check_derivatives(gk_node *callable) {
    trial t = {callable, {callable->cx}};
    t.all = (gki_derivatives){&t.names, .is_trial = true};
    for (int part = GKI_PARAMETERS; part < GKI_BODY; part++) {
        const gk_node *call = gki_find(callable->kids[part], gki_is_diff, NULL);
        if (call) gki_fail(call->cx, call->span, "diff stands in a body, not in an extent or a launch");
    }
    int count = 0;
    const gk_node *extra = gki_find(callable->kids[GKI_BODY], is_one_too_many, &count);
    if (extra) gki_fail(extra->cx, extra->span, "a function holds at most %d diffs", MAX_DIFFS);
    if (count) gki_find(callable->kids[GKI_BODY], try_diff, &t);
}

/* Inner diffs go first. */
static gk_node *innermost_diff(gk_node *node) {
    gk_node *found = gki_find(node, gki_is_diff, NULL), *inner = found ? innermost_diff(found->kids[0]) : NULL;
    return inner ? inner : found;
}

/* A loop's steps run after its body, though they are written before it. */
static gk_node *first_diff(gk_node *node) {
    if (gki_is_expression(node)) return innermost_diff(node);
    for (size_t i = 0; i < node->count; i++) {
        gk_node *found = first_diff(node->kids[node->kind == GK_FOR && i >= 2 ? 5 - i : i]);
        if (found) return found;
    }
    return NULL;
}

/* A round expands one diff in each function, once the functions that it calls have none left. */
typedef struct expansion_round {
    gki_derivatives all;
    size_t size, largest; /* of the module */
    gki_map holds_diff;   /* by function: the function, if it or a callee has one, and otherwise the round */
} expansion_round;

static bool calls_diff(gk_node *node, void *data) {
    expansion_round *r = data;
    gk_node *callee = node->kind == GK_CALL_OF || node->kind == GK_NAME ? node->decl : NULL;
    if (!callee || !gki_is_callable(callee)) return false;
    if (!gki_map_get(&r->holds_diff, callee)) {
        bool holds = gki_find(callee, gki_is_diff, NULL) || gki_find(callee, calls_diff, r);
        gki_map_put(node->cx, &r->holds_diff, callee, holds ? (void *)callee : r);
    }
    return gki_map_get(&r->holds_diff, callee) == callee;
}

static gk_node *expand_first(gk_node *decl, void *data) {
    expansion_round *r = data;
    gk_node *call = gki_is_callable(decl) ? first_diff(decl->kids[GKI_BODY]) : NULL;
    if (!call || gki_find(decl, calls_diff, r)) return decl;
    expansion e = {{&r->all, {call, call->kids[1]->decl}}};
    r->all.added.count = 0;
    gk_node *body = gki_flatten(expand_body(&e, decl, &(gki_map){0}), r->all.names);
    gk_node *result =
        gki_make(decl->cx, GK_LIST, GKI_KIDS(gki_with_kid(decl, GKI_BODY, body), gki_list(decl->cx, &r->all.added)));
    r->size += (size_t)result->size - decl->size;
    if (r->size > r->largest)
        gki_fail(decl->cx, call->span, "derivatives make the code over %d times as large", MAX_GROWTH);
    return result;
}

static gk_node *unmark(gk_node *node, void *data) {
    (void)data;
    return gki_is_expression(node) && node->flags & GKI_GENERATED
               ? gki_with_flags(node, node->flags & ~(uint32_t)GKI_GENERATED)
               : node;
}

gk_node *gki_differentiate(gki_lowering *l, gk_node *module) {
    gk_context *cx = l->cx;
    if (!gki_map_get(&l->names.taken, gki_intern(cx, "diff"))) return module;
    expansion_round r = {{&l->names}, module->size, (size_t)module->size * MAX_GROWTH + FREE_NODES};
    for (gk_node *next = NULL; (next = gki_map_kids(module, expand_first, &r)) != module; r.holds_diff = (gki_map){0})
        module = gki_recheck(next);
    return gki_rewrite(gki_simplify(module, true), unmark, NULL);
}

gk_node *gk_differentiate(gk_node *tree) {
    GKI_REQUIRE(tree, NULL);
    gk_context *cx = tree->cx;
    GKI_ENTER(cx, NULL);
    gki_lowering l = {.cx = cx, .names = {cx}};
    gk_node *module = gki_check(tree);
    gki_take_names(&l.names, module);
    return GKI_LEAVE(gki_check(gki_differentiate(&l, gki_recheck(gki_prepare(&l, module)))));
}

/* The smaller ready-made rewrites: specialising, unrolling and renaming. */
#include "passes/symbolic/symbolic.h"

typedef struct specializer {
    const char *owner, *parameter; /* the former may be NULL */
    gk_node *module, *value;
    bool found;
} specializer;

/* The value is checked as a top-level constant, so that it converts by the language's rules. */
static gk_node *constant_of(const specializer *s, const gki_type *type) {
    gk_context *cx = s->module->cx;
    gk_node *probe = gki_variable(cx, type, "the value", s->value);
    probe->flags = GKI_CONST;
    gk_node *declarations = gki_make(cx, GK_LIST, s->module->count, s->module->kids);
    probe = gki_last(gki_check(gki_make(cx, GK_MODULE, GKI_KIDS(declarations, probe))));
    const gk_node *value = probe->kids[1];
    if (!gki_known(probe) || !gki_can_hold(value->value, value->type, type))
        GKI_REFUSE(cx, "the value for '%s' is no constant that %s can hold", s->parameter, type->name);
    return gki_number(cx, type, probe->value);
}

static bool is_call_of(gk_node *node, void *name) {
    return (node->kind == GK_CALL_OF || node->kind == GK_NAME) && node->name == name && node->decl &&
           gki_is_callable(node->decl);
}

static gk_node *specialize(gk_node *decl, void *data) {
    specializer *s = data;
    gk_context *cx = decl->cx;
    if (!gki_is_callable(decl) || (s->owner ? decl->name != s->owner : !gki_is_entry(decl))) return decl;
    gk_node *parameter = NULL, *parameters = decl->kids[GKI_PARAMETERS];
    gki_nodes others = {0};
    GKI_EACH (own, parameters) {
        if (own->name == s->parameter)
            parameter = own;
        else
            GKI_PUSH(cx, &others, own);
    }
    bool is_generic = decl->kids[GKI_GENERICS]->count;
    for (size_t i = 0; !is_generic && i < decl->decl->count; i++)
        if (decl->decl->kids[i]->name == s->parameter) parameter = decl->decl->kids[i];
    if (!parameter) return decl;
    const gki_type *type = parameter->type;
    if (is_generic && parameter->kids[0]->name) type = gki_number_named(parameter->kids[0]->name, GK_FLOAT);
    if (!type || !gki_is_scalar(type))
        GKI_REFUSE(cx, "'%s' of '%s' has no fixed scalar type", s->parameter, decl->name);
    if (parameter->kind == GK_PARAMETER && gki_find(s->module, is_call_of, (void *)decl->name))
        GKI_REFUSE(cx, "'%s' is called, so it needs its parameter '%s'", decl->name, s->parameter);
    s->found = true;
    gk_node *value = constant_of(s, type), *body = decl->kids[GKI_BODY];
    decl = gki_with_kid(decl, GKI_PARAMETERS, gki_list(cx, &others));
    if (parameter->kind == GK_PARAMETER && gki_may_change(body, s->parameter)) {
        gk_node *statements = gki_make(cx, GK_LIST, body->count, body->kids);
        decl = gki_with_kid(decl, GKI_BODY,
                            gki_rebuild(body, GKI_KIDS(gki_variable(cx, type, s->parameter, value), statements)));
    }
    return gki_substitute(decl, GKI_BINDINGS({s->parameter, value}));
}

gk_node *gk_specialize(gk_node *tree, const char *owner, const char *parameter, gk_node *value) {
    GKI_REQUIRE(tree && parameter && value, NULL);
    gk_context *cx = tree->cx;
    GKI_ENTER(cx, NULL);
    if (!gki_is_expression(gki_own(cx, value))) GKI_REFUSE(cx, "the value for '%s' is no expression", parameter);
    specializer s = {owner ? gki_intern(cx, owner) : NULL, gki_intern(cx, parameter), gki_check(tree), value};
    gk_node *module = gki_map_kids(s.module, specialize, &s);
    if (!s.found) GKI_REFUSE(cx, "'%s' is no parameter or size of %s", parameter, owner ? owner : "an entry point");
    return GKI_LEAVE(gki_check(module));
}

/* Works out `value op operand` for a loop's counter. Gives false for a fault. */
static bool apply(gki_operator op, const gk_node *counter, gki_value value, const gk_node *operand, gki_value *result) {
    const gki_type *type = gki_operation_type(op, counter->type, operand->type);
    if (gki_apply_binary(op, type, gki_convert_value(value, counter->type, type),
                         gki_convert_value(operand->value, operand->type, type), result))
        return false;
    if (gki_operators[op].class != GKI_COMPARISON) *result = gki_convert_value(*result, type, counter->type);
    return true;
}

static bool is_counted(const gk_node *operation, const gk_node *counter) {
    return operation->op && operation->kids[0]->kind == GK_NAME && operation->kids[0]->decl == counter &&
           gki_known(operation->kids[1]) && gki_is_integer(operation->kids[1]->type);
}

static gk_node *unroll_loop(gk_node *loop, int limit) {
    gk_context *cx = loop->cx;
    if (loop->kids[0]->count != 1 || loop->kids[2]->count != 1) return loop;
    gk_node *counter = loop->kids[0]->kids[0], *test = loop->kids[1], *step = loop->kids[2]->kids[0],
            *body = loop->kids[3];
    if (counter->kind != GK_VARIABLE || !counter->type || !gki_is_scalar(counter->type) ||
        !gki_is_integer(counter->type) || !gki_known(counter->kids[1]) || test->kind != GK_BINARY ||
        gki_operators[test->op].class != GKI_COMPARISON || !is_counted(test, counter) || step->kind != GK_ASSIGN ||
        !is_counted(step, counter) || gki_may_change(body, counter->name) || gki_jumps_out(body, GK_BREAK) ||
        gki_jumps_out(body, GK_CONTINUE))
        return loop;
    GKI_ARRAY(gki_value) values = {0};
    gki_value value = gki_convert_value(counter->kids[1]->value, counter->kids[1]->type, counter->type), holds = {0};
    while (apply(test->op, counter, value, test->kids[1], &holds) && holds.integer) {
        GKI_PUSH(cx, &values, value);
        if (values.count > (size_t)limit || !apply(step->op, counter, value, step->kids[1], &value)) return loop;
    }
    bool needs_scope = false;
    GKI_EACH (statement, body) needs_scope = needs_scope || statement->kind == GK_VARIABLE;
    if (body->kind == GK_BLOCK && !needs_scope) body = gki_make(cx, GK_LIST, body->count, body->kids);
    gki_nodes copies = {0};
    for (size_t i = 0; i < values.count; i++)
        GKI_PUSH(cx, &copies,
                 gki_substitute(body, GKI_BINDINGS({counter->name, gki_number(cx, counter->type, values.items[i])})));
    return gki_list(cx, &copies);
}

/* Outer loops go first, so that the next round finds the bounds of inner ones constant. */
static gk_node *unroll(gk_node *node, void *limit) {
    if (!(node->effects & GKI_LOOPS) || (gki_is_callable(node) && node->kids[GKI_GENERICS]->count)) return node;
    gk_node *result = node->kind == GK_FOR ? unroll_loop(node, *(int *)limit) : node;
    if (result != node) return result;
    result = gki_map_kids(node, unroll, limit);
    /* A hint goes with its loop. */
    for (size_t i = result->count; result != node && result->kind == GK_BLOCK && i-- > 0;)
        if (gki_is_hint(result->kids[i]) && (i + 1 == result->count || !(result->kids[i + 1]->effects & GKI_LOOPS)))
            result = gki_with_kid(result, i, gki_nothing(node->cx));
    return result;
}

gk_node *gk_unroll(gk_node *tree, int limit) {
    GKI_REQUIRE(tree, NULL);
    GKI_ENTER(tree->cx, NULL);
    if (limit < 0 || limit > 1 << 16) GKI_REFUSE(tree->cx, "the limit is from 0 to 65536, not %d", limit);
    gk_node *module = gki_check(tree);
    for (gk_node *next = NULL; (next = unroll(module, &limit)) != module;) module = gki_check(next);
    return GKI_LEAVE(module);
}

typedef struct renamer {
    const char *from, *to;
    bool has_variable, has_definition;
} renamer;

static bool find_declarations(gk_node *node, void *data) {
    renamer *r = data;
    if (node->name != r->from) return false;
    if (node->kind >= GK_STRUCT && node->kind <= GK_PROGRAM) r->has_definition = true;
    if (gki_declares_variable(node) || (node->kind == GK_NAME && node->decl && gki_declares_variable(node->decl)))
        r->has_variable = true;
    return false;
}

/* A generic's body is unchecked, so there a name is taken for whatever the module declares. */
static bool is_renamed(const renamer *r, const gk_node *node) {
    if (node->name != r->from) return false;
    if (node->kind == GK_NAME) return node->decl || !node->type;
    if (node->kind == GK_CALL_OF) return r->has_definition && node->op <= GKI_CONSTRUCT;
    if (node->kind == GK_TYPE_NAME) return r->has_definition;
    return node->kind >= GK_STRUCT && node->kind <= GK_RANGE;
}

static gk_node *rename_node(gk_node *node, void *data);

static gk_node *rename_in_field(gk_node *field, void *data) { return gki_map_kids(field, rename_node, data); }

static gk_node *rename_node(gk_node *node, void *data) {
    const renamer *r = data;
    node = gki_map_kids(node, node->kind == GK_STRUCT ? rename_in_field : rename_node, data);
    return is_renamed(r, node) ? gki_shaped(gki_renamed(node, r->to)) : node;
}

gk_node *gk_rename(gk_node *tree, const char *from, const char *to) {
    GKI_REQUIRE(tree && from && to, NULL);
    gk_context *cx = tree->cx;
    GKI_ENTER(cx, NULL);
    gk_node *module = gki_check(tree);
    renamer r = {gki_intern(cx, from), gki_word(cx, to)};
    gki_names names = {cx};
    gki_take_names(&names, module);
    if (r.to != r.from && gki_map_get(&names.taken, r.to)) GKI_REFUSE(cx, "'%s' is in use already", to);
    gki_find(module, find_declarations, &r);
    gk_node *renamed = r.has_variable || r.has_definition ? rename_node(module, &r) : module;
    if (renamed == module && r.to != r.from) GKI_REFUSE(cx, "no variable, function or type is named '%s'", from);
    return GKI_LEAVE(gki_check(renamed));
}

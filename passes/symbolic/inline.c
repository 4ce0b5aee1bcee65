/* Inlining. One call is inlined from its syntax alone, so that quotation can do it before anything is checked. */
#include "passes/symbolic/symbolic.h"

#include <string.h>

static bool changes(gk_node *node, void *name) {
    if (node->kind != GK_ASSIGN && !gki_is_op(node, GK_UNARY, GKI_ADDRESS)) return false;
    const gk_node *place = node->kids[0];
    while (place->kind == GK_FIELD || place->kind == GK_INDEX) place = place->kids[0];
    return place->kind == GK_NAME && place->name == name;
}

bool gki_may_change(gk_node *code, const char *name) { return gki_find(code, changes, (void *)name) != NULL; }

/* How a body's returns become assignments. */
typedef struct exits {
    gki_names *names;
    gk_node *result; /* a name, or NULL */
    gk_node *done;   /* a flag's name, if one has been needed */
} exits;

static gk_node *done_flag(exits *e) {
    if (!e->done) e->done = gki_name(e->names->cx, gki_fresh(e->names, "returned"));
    return e->done;
}

static gk_node *remove_returns(exits *e, gk_node *node, bool is_last, bool in_loop);

/* In a loop a return breaks out. Elsewhere what follows it moves into an `else`, or under a test of the flag. */
static gk_node *remove_returns_from(exits *e, const gk_node *block, size_t first, bool is_last, bool in_loop) {
    gk_context *cx = block->cx;
    gki_nodes statements = {0};
    for (size_t i = first; i < block->count; i++) {
        gk_node *node = block->kids[i];
        bool ends = i + 1 == block->count || !gki_can_finish(node);
        if (ends || in_loop || !gki_contains_kind(node, GK_RETURN)) {
            node = remove_returns(e, node, is_last && ends, in_loop);
        } else if (node->kind == GK_IF && !gki_present(node->kids[2]) && !gki_can_finish(node->kids[1])) {
            gk_node *then = remove_returns(e, node->kids[1], is_last, false);
            node =
                gki_rebuild(node, GKI_KIDS(node->kids[0], then, remove_returns_from(e, block, i + 1, is_last, false)));
            ends = true;
        } else {
            gk_node *rest =
                gki_if(gki_unary(GKI_NOT, done_flag(e)), remove_returns_from(e, block, i + 1, is_last, false));
            node = gki_make(cx, GK_LIST, GKI_KIDS(remove_returns(e, node, false, false), rest));
            ends = true;
        }
        GKI_PUSH(cx, &statements, node);
        if (ends) break;
    }
    return gki_list(cx, &statements);
}

static gk_node *remove_returns(exits *e, gk_node *node, bool is_last, bool in_loop) {
    gk_context *cx = node->cx;
    if (!gki_contains_kind(node, GK_RETURN)) return node;
    gk_node *none = gki_nothing(cx), *leave = in_loop ? gki_make(cx, GK_BREAK, 0, NULL) : none;
    if (node->kind == GK_RETURN) {
        gk_node *store =
            e->result && gki_present(node->kids[0]) ? gki_assign(GKI_NO_OPERATOR, e->result, node->kids[0]) : none;
        gk_node *mark = is_last && !in_loop
                            ? none
                            : gki_assign(GKI_NO_OPERATOR, done_flag(e), gki_literal(cx, GK_BOOL, gki_integer_value(1)));
        return gki_make(cx, GK_LIST, GKI_KIDS(store, mark, leave));
    }
    if (node->kind == GK_BLOCK) return gki_rebuild(node, GKI_KIDS(remove_returns_from(e, node, 0, is_last, in_loop)));
    if (node->kind == GK_IF) {
        gk_node *then = remove_returns(e, node->kids[1], is_last, in_loop);
        return gki_rebuild(node, GKI_KIDS(node->kids[0], then, remove_returns(e, node->kids[2], is_last, in_loop)));
    }
    size_t body = node->kind == GK_DO ? 0 : node->count - 1;
    node = gki_with_kid(node, body, remove_returns(e, node->kids[body], false, true));
    return in_loop ? gki_make(cx, GK_LIST, GKI_KIDS(node, gki_if(done_flag(e), leave))) : node;
}

static bool is_generic_type(gk_node *node, void *function) {
    GKI_EACH (generic, ((gk_node *)function)->kids[GKI_GENERICS])
        if (generic->name == node->name && (node->kind == GK_TYPE_NAME || node->kind == GK_CALL_OF)) return true;
    return false;
}

/* The conversion that passing or returning a value makes. A generic's types are those of its values. */
static gk_node *converted(gk_node *value, gk_node *syntax, gk_node *function) {
    if (is_generic_type(syntax, function) || (syntax->type && value->type == syntax->type)) return value;
    gk_node *cast = gki_call(value->cx, syntax->name, 1, &value);
    cast->op = GKI_CONSTRUCT;
    return syntax->type && gki_is_number(syntax->type) && value->kind == GK_LITERAL ? gki_convert(value, syntax->type)
                                                                                    : cast;
}

static gk_node *only_statement(const gk_node *block) {
    gk_node *only = NULL;
    GKI_EACH (statement, block) {
        if (statement->kind == GK_COMMENT) continue;
        if (only) return NULL;
        only = statement;
    }
    return only;
}

static bool is_steady(const gk_node *argument) {
    return argument->kind == GK_LITERAL ||
           (argument->kind == GK_NAME && !(argument->decl && argument->decl->flags & GKI_ADDRESSED));
}

static gk_node *local(gki_names *names, gk_node *syntax, const char *stem, gk_node *value) {
    return gki_make_named(names->cx, GK_VARIABLE, gki_fresh(names, stem), GKI_KIDS(syntax, value));
}

/* The rest of the body, after `statements` have bound its parameters. */
static gk_node *run_body(gki_names *names, gk_node *function, gk_node *body, gki_nodes statements) {
    gk_context *cx = names->cx;
    gk_node *type = function->kids[GKI_RESULT], *last = body->count ? gki_last(body) : body;
    gk_node *before = gki_make(cx, GK_LIST, body->count - (body->count > 0), body->kids);
    bool is_void = strcmp(type->name, "void") == 0;
    if (!is_void && last->kind == GK_RETURN && gki_present(last->kids[0]) && !gki_contains_kind(before, GK_RETURN)) {
        if (before->count) GKI_PUSH(cx, &statements, before);
        return gki_sequence(&statements, converted(last->kids[0], type, function), function->type);
    }
    if (is_generic_type(type, function)) return NULL;
    exits e = {names};
    if (!is_void) {
        GKI_PUSH(cx, &statements, local(names, type, gki_format(cx, "%s_result", function->name), gki_nothing(cx)));
        e.result = gki_name(cx, statements.items[statements.count - 1]->name);
    }
    body = remove_returns_from(&e, body, 0, true, false);
    if (e.done) GKI_PUSH(cx, &statements, gki_variable(cx, gki_scalar(GK_BOOL), e.done->name, NULL));
    GKI_PUSH(cx, &statements, body);
    return is_void ? gki_block(cx, &statements) : gki_sequence(&statements, e.result, function->type);
}

gk_node *gki_inline_call(gki_names *names, gk_node *function, gk_node *call, gki_bindings sizes, bool is_confined) {
    gk_context *cx = call->cx;
    gk_node *body = function->kids[GKI_BODY], *only = only_statement(body);
    bool is_formula = only && only->kind == GK_RETURN && gki_present(only->kids[0]);
    if ((is_confined && !is_formula) || gki_find(body, is_generic_type, function)) return NULL;
    if (is_formula) body = gki_make(cx, GK_BLOCK, 1, &only);
    bool is_pure = is_formula && !gki_has_effect(only->kids[0]);
    gki_nodes statements = {0};
    for (size_t i = 0; i < call->count; i++) {
        gk_node *parameter = function->kids[GKI_PARAMETERS]->kids[i], *syntax = parameter->kids[0],
                *value = call->kids[i];
        bool moves = is_pure && !gki_has_effect(value) && (is_confined || gki_count_uses(body, parameter->name) <= 1);
        if (syntax->kind == GK_TYPE_NAME && (moves || is_steady(value)) && !gki_may_change(body, parameter->name)) {
            value = converted(value, syntax, function);
        } else if (syntax->kind != GK_ARRAY_TYPE) {
            if (gki_find(syntax, is_generic_type, function)) syntax = gki_make_named(cx, GK_TYPE_NAME, "auto", 0, NULL);
            gk_node *copy = local(names, syntax, parameter->name, value);
            copy->flags = syntax->kind == GK_POINTER_TYPE ? parameter->flags & GKI_CONST : 0;
            GKI_PUSH(cx, &statements, copy);
            value = gki_name(cx, copy->name);
        }
        GKI_PUSH(cx, &sizes, (gki_binding){parameter->name, value});
    }
    if (is_confined && statements.count) return NULL;
    return run_body(names, function, gki_instantiate_pattern(body, sizes.count, sizes.items, names), statements);
}

/* The pass over a checked module. */
typedef struct inliner {
    const char *wanted; /* or NULL for all */
    gk_node *module, *caller;
    gki_map locals;  /* the caller's names */
    gki_map callees; /* those whose free names have been taken */
    gki_names names;
    gki_map inlined; /* functions, by name */
    bool is_confined;
} inliner;

static bool note_local(gk_node *node, void *data) {
    inliner *in = data;
    if (gki_declares_variable(node)) gki_map_put(node->cx, &in->locals, node->name, node);
    return false;
}

static bool is_hidden_constant(gk_node *node, void *data) {
    const inliner *in = data;
    return node->kind == GK_NAME && (!node->decl || node->decl->flags & GKI_GLOBAL) &&
           gki_map_get(&in->locals, node->name);
}

static bool varies(gk_node *node, void *data) {
    (void)data;
    return node->effects || (node->kind == GK_NAME && node->decl && node->decl->flags & (GKI_ASSIGNED | GKI_ADDRESSED));
}

/* An array is inlined by its name, so it must be read just as the parameter would be. */
static bool stands_for(gk_node *argument, const gki_type *parameter) {
    const gki_type *type = argument->type;
    if (gki_rank(type) != gki_rank(parameter)) return false;
    for (; gki_is_array(type); type = type->element, parameter = parameter->element)
        if (type->boundary != parameter->boundary || gki_find(type->extent, varies, NULL)) return false;
    for (; argument->kind == GK_INDEX; argument = argument->kids[0])
        if (!is_steady(argument->kids[1])) return false;
    return argument->kind == GK_NAME;
}

static bool uses_pointer(gk_node *node, void *data) {
    (void)data;
    return node->type && gki_is_pointer(node->type);
}

static bool is_shadowed_size(gk_node *node, void *data) {
    const inliner *in = data;
    return node->kind == GK_NAME && node->decl && node->decl->kind == GK_SIZE &&
           gki_map_get(&in->locals, node->name) != node->decl;
}

static bool can_inline(inliner *in, gk_node *call) {
    gk_node *function = call->decl;
    if (gki_find(function->kids[GKI_BODY], is_hidden_constant, in) || gki_extents_to_match(call).count) return false;
    /* A program has no pointers, and its own writes follow other rules than a function's. */
    if (in->caller->kind == GK_PROGRAM && (call->effects & GKI_WRITES || gki_find(function, uses_pointer, NULL)))
        return false;
    if (gki_is_array(call->type) && function->kids[GKI_BODY]->effects) return false;
    for (size_t i = 0; i < call->count; i++) {
        const gki_type *type = function->kids[GKI_PARAMETERS]->kids[i]->type;
        if (gki_is_array(call->type) && gki_is_reference(type)) return false;
        if (gki_is_array(type) && (!stands_for(call->kids[i], type) ||
                                   gki_find(gki_element_count(call->kids[i]->type), is_shadowed_size, in)))
            return false;
    }
    return true;
}

/* A generic's instance still spells its types as T. */
static gk_node *spell_types(gk_node *node, void *data) {
    (void)data;
    bool declares = (node->kind == GK_VARIABLE || node->kind == GK_PARAMETER) && node->kids[0]->kind == GK_TYPE_NAME;
    if (declares) return gki_with_kid(node, 0, gki_type_node(node->cx, node->type));
    if (node->kind == GK_FUNCTION) return gki_with_kid(node, GKI_RESULT, gki_type_node(node->cx, node->type));
    if ((node->kind != GK_TYPE_NAME && !gki_calls(node, GKI_CONSTRUCT)) || !node->type) return node;
    return gki_renamed(node, gki_intern(node->cx, gki_leaf(node->type)->name));
}

bool gki_confines(const gk_node *node) {
    if (node->kind == GK_GENERATOR || node->kind == GK_INDEX_BLOCK || node->kind == GK_ARRAY_TYPE) return true;
    if (!gki_is_expression(node) || !node->type) return false;
    return node->kind == GK_SELECT ? gki_is_reference(node->type) || node->type->scalar == GKI_UNSIZED
                                   : gki_is_array(node->type) && node->kind != GK_INDEX;
}

static gk_node *inline_calls(gk_node *source, void *data) {
    inliner *in = data;
    bool was_confined = in->is_confined, is_confined = was_confined || gki_confines(source);
    in->is_confined = is_confined;
    gk_node *node = gki_map_kids(source, inline_calls, in), *function = node->decl;
    in->is_confined = was_confined;
    /* A call whose arguments have changed waits for the next round, when they have their types again. */
    if (node != source || node->kind != GK_CALL_OF || !function || function->kind != GK_FUNCTION ||
        (in->wanted && node->name != in->wanted) || !can_inline(in, node))
        return node;
    gki_bindings sizes = gki_call_bindings(node);
    sizes.count = function->decl->count;
    for (size_t i = 0; i < sizes.count; i++)
        sizes.items[i].value = gki_convert(sizes.items[i].value, gki_scalar(GKI_ISIZE));
    if (function->name != node->name) function = gki_rewrite(function, spell_types, NULL);
    gk_node *body = gki_inline_call(&in->names, function, node, sizes, is_confined);
    if (body) gki_map_put(node->cx, &in->inlined, node->name, node);
    return body ? body : node;
}

/* An inlined body's variables must not hide the constants that a later one uses. */
static bool take_free_name(gk_node *node, void *data) {
    inliner *in = data;
    if (node->kind == GK_NAME && (!node->decl || node->decl->flags & GKI_GLOBAL)) gki_take_names(&in->names, node);
    if (node->kind != GK_CALL_OF || !node->decl || gki_map_get(&in->callees, node->decl)) return false;
    gki_map_put(node->cx, &in->callees, node->decl, node);
    return gki_find(node->decl->kids[GKI_BODY], take_free_name, in);
}

/* What a formula's call leaves as a statement does nothing. */
static gk_node *drop_values(gk_node *node, void *data) {
    (void)data;
    for (size_t i = node->count; i-- > 0;) {
        const gk_node *kid = node->kids[i];
        if (node->kind != GK_LIST && gki_is_statement_place(node, i) && gki_is_expression(kid) &&
            kid->kind != GK_CALL_OF && !gki_has_effect(node->kids[i]))
            node = gki_with_kid(node, i, gki_nothing(node->cx));
    }
    return gki_shaped(node);
}

static gk_node *inline_in(gk_node *decl, void *data) {
    inliner *in = data;
    if (!gki_is_callable(decl) || decl->kids[GKI_GENERICS]->count) return decl;
    in->caller = decl;
    in->locals = in->callees = (gki_map){0};
    in->names = (gki_names){decl->cx};
    gki_find(decl->decl, note_local, in);
    gki_find(decl, note_local, in);
    gki_take_names(&in->names, decl);
    gki_find(decl, take_free_name, in);
    gk_node *result = inline_calls(decl, in);
    return result == decl ? decl : gki_rewrite(gki_flatten(result, &in->names), drop_values, NULL);
}

static bool note_use(gk_node *node, void *data) {
    inliner *in = data;
    bool may_call = node->kind == GK_CALL_OF || (node->kind == GK_NAME && (!node->decl || gki_is_callable(node->decl)));
    if (may_call && gki_map_get(&in->inlined, node->name)) gki_map_put(node->cx, &in->inlined, node->name, NULL);
    return false;
}

static gk_node *drop_if_unused(gk_node *decl, void *data) {
    const inliner *in = data;
    return decl->kind == GK_FUNCTION && gki_map_get(&in->inlined, decl->name) ? gki_nothing(decl->cx) : decl;
}

static bool is_function_named(gk_node *node, void *name) { return node->kind == GK_FUNCTION && node->name == name; }

gk_node *gk_inline(gk_node *tree, const char *function) {
    GKI_REQUIRE(tree, NULL);
    gk_context *cx = tree->cx;
    GKI_ENTER(cx, NULL);
    inliner in = {function ? gki_intern(cx, function) : NULL, gki_check(tree)};
    if (function && !gki_find(in.module, is_function_named, (void *)in.wanted))
        GKI_REFUSE(cx, "there is no function '%s'", function);
    for (gk_node *next = NULL; (next = gki_map_kids(in.module, inline_in, &in)) != in.module;)
        in.module = gki_check(next);
    gki_find(in.module, note_use, &in);
    return GKI_LEAVE(gki_check(gki_map_kids(in.module, drop_if_unused, &in)));
}

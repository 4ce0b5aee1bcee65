/* Checking calls of declared functions and of types, and inferring a generic's types from its arguments. */
#include "passes/check/checker.h"

static gk_node *check_argument(gk_node *argument, void *c) { return gki_check_expression(c, argument); }

gk_node *gki_check_arguments(gki_checker *c, gk_node *call, bool elementwise) {
    bool before = c->scope->elementwise;
    c->scope->elementwise = elementwise;
    call = gki_map_kids(call, check_argument, c);
    c->scope->elementwise = before;
    return gki_checked_copy(call, call->count, call->kids);
}

static bool check_parts(gki_checker *c, const gk_node *call, const gki_type *type) {
    size_t parts = 0;
    while (gki_part_type(type, parts)) parts++;
    if (call->count != parts) {
        gki_mistake(c, call, "%s is built from %zu value%s, not %u", type->name, parts, parts > 1 ? "s" : "",
                    call->count);
        return false;
    }
    bool fits = true;
    for (size_t i = 0; i < parts; i++) {
        const gki_type *part = gki_part_type(type, i);
        /* Building a vector casts, so any scalar will do. */
        fits = gki_check_converts(c, call->kids[i], gki_value_type(c, call->kids[i]),
                                  gki_is_number(type) ? gki_scalar(GK_DOUBLE) : part) &&
               fits;
    }
    return fits;
}

static gk_node *check_construct(gki_checker *c, gk_node *source, const gki_type *type) {
    gk_node *call = gki_check_arguments(c, source, c->scope->elementwise);
    call->op = GKI_CONSTRUCT;
    if (gki_has_mistaken_kid(call) || type->kind == GKI_MISTAKE) return call;
    const gki_type *from = call->count == 1 ? gki_value_type(c, call->kids[0]) : NULL;
    bool whole = from && (gki_is_number(type) ? gki_is_number(from) && (from->lanes == 1 || from->lanes == type->lanes)
                                              : gki_same_type(from, type));
    if (!whole && (call->count || gki_is_number(type)) && !check_parts(c, call, type)) return call;
    call->type = gki_spread(c, call, type);
    if (gki_is_scalar(call->type) && gki_known(call->kids[0])) {
        call->value = gki_convert_value(call->kids[0]->value, from, type);
        call->flags |= GKI_KNOWN;
    }
    return call;
}

static const gk_node *base_of(const gk_node *type) {
    return type->kind == GK_TYPE_NAME ? type : base_of(type->kids[0]);
}

/* Arrays decide first, then other values, and literals last. Among equals, numbers take their common type. */
static const gki_type *infer(const gk_node *generic, const gk_node *call, const char *name) {
    const gki_type *best = NULL;
    int best_rank = -1;
    for (size_t i = 0; i < call->count; i++) {
        const gk_node *syntax = generic->kids[GKI_PARAMETERS]->kids[i]->kids[0], *argument = call->kids[i];
        if (base_of(syntax)->name != name) continue;
        const gki_type *type = gki_leaf(gki_is_pointer(argument->type) ? argument->type->element : argument->type);
        bool literal =
            type->scalar == GKI_UNSIZED || (gki_known(argument) && argument->kind != GK_CALL_OF && !argument->decl);
        int rank = syntax->kind != GK_TYPE_NAME ? 2 : literal ? 0 : 1;
        if (rank > best_rank)
            best = type;
        else if (rank == best_rank && rank < 2 && best != type && gki_is_number(best) && gki_is_number(type) &&
                 gki_common_type(best, type))
            best = gki_common_type(best, type);
        if (rank > best_rank) best_rank = rank;
    }
    if (best && best->scalar == GKI_UNSIZED) return gki_with_scalar(best, GK_DOUBLE);
    return best && (gki_is_number(best) || best->kind == GKI_RECORD) ? best : NULL;
}

static gk_node *find_callee(gki_checker *c, gki_global *global, const gk_node *call) {
    const gk_node *generics = global->source->kids[GKI_GENERICS];
    if (!generics->count) return gki_need_global(c, global, call->span);
    gki_type_binding *types = GKI_NEW(c->cx, gki_type_binding, generics->count);
    for (size_t i = 0; i < generics->count; i++) {
        const char *name = generics->kids[i]->name;
        types[i] = (gki_type_binding){name, infer(global->source, call, name)};
        if (types[i].type) continue;
        gki_mistake(c, call, "no argument says what %s is in this call of '%s'", name, call->name);
        return NULL;
    }
    return gki_instantiate(c, global, types, call->span);
}

/* An array that is passed flat offers the product of its extents. */
static gk_node *offered_extent(const gki_type *argument, const gki_type *parameter, int axis) {
    if (gki_rank(argument) != gki_rank(parameter)) return gki_element_count(argument);
    for (; axis > 0; axis--) argument = argument->element;
    return argument->extent;
}

gki_bindings gki_call_bindings(const gk_node *call) {
    gki_bindings bindings = {0};
    const gk_node *parameters = call->decl->kids[GKI_PARAMETERS];
    GKI_EACH (size, call->decl->decl) {
        gk_node *value = NULL;
        for (size_t i = 0; i < parameters->count && !value; i++) {
            const gki_type *type = parameters->kids[i]->type, *row = type;
            for (int axis = 0; gki_is_array(row) && !value; axis++, row = row->element)
                if (row->extent->kind == GK_NAME && row->extent->decl == size)
                    value = offered_extent(call->kids[i]->type, type, axis);
        }
        GKI_PUSH(call->cx, &bindings, (gki_binding){size->name, value});
    }
    for (size_t i = 0; i < parameters->count; i++) {
        const gk_node *parameter = parameters->kids[i];
        if (!gki_is_reference(parameter->type))
            GKI_PUSH(call->cx, &bindings, (gki_binding){parameter->name, gki_convert(call->kids[i], parameter->type)});
    }
    return bindings;
}

gki_extent_pairs gki_extents_to_match(const gk_node *call) {
    gki_extent_pairs pairs = {0};
    gki_bindings bindings = {0};
    for (size_t i = 0; i < call->count; i++) {
        const gki_type *type = call->decl->kids[GKI_PARAMETERS]->kids[i]->type, *row = type;
        for (int axis = 0; gki_is_array(row); axis++, row = row->element) {
            if (!bindings.count) bindings = gki_call_bindings(call);
            gk_node *offered = offered_extent(call->kids[i]->type, type, axis), *wanted = row->extent;
            wanted = gki_known(wanted) ? gki_int(call->cx, wanted->value.integer)
                                       : gki_substitute(wanted, bindings.count, bindings.items);
            bool same = gki_known(offered) && gki_known(wanted) ? offered->value.integer == wanted->value.integer
                                                                : gki_equal(offered, wanted);
            if (!same) GKI_PUSH(call->cx, &pairs, (gki_extent_pair){call->kids[i], offered, wanted});
        }
    }
    return pairs;
}

static void check_constant_extents(gki_checker *c, const gk_node *call) {
    gki_extent_pairs pairs = gki_extents_to_match(call);
    for (const gki_extent_pair *pair = pairs.items; pair && pair < GKI_END(&pairs); pair++)
        if (gki_known(pair->offered) && gki_known(pair->wanted))
            gki_mistake(c, pair->argument, "this has an extent of %lld, but '%s' wants %lld",
                        (long long)pair->offered->value.integer, call->name, (long long)pair->wanted->value.integer);
}

static void check_overlap(gki_checker *c, const gk_node *call, size_t written) {
    const gk_node *parameters = call->decl->kids[GKI_PARAMETERS];
    for (size_t i = 0; i < call->count; i++) {
        const gk_node *parameter = parameters->kids[i], *other = call->kids[i], *own = call->kids[written];
        if (i == written || !gki_is_array(parameter->type) || !gki_is_array(parameters->kids[written]->type)) continue;
        /* An entry point's const arguments are copied first. A function has nowhere to keep a copy. */
        if (parameter->flags & GKI_CONST ? gki_is_entry(call->decl) : i < written && gki_writes_through(parameter))
            continue;
        if (gki_root(own) == gki_root(other) &&
            (own->kind == GK_NAME || other->kind == GK_NAME || gki_equal(own, other)))
            gki_mistake(c, other, "'%s' is passed twice, and '%s' writes it", gki_root(own)->name, call->name);
    }
}

static bool check_passing(gki_checker *c, const gk_node *call) {
    bool fits = true;
    const gk_node *parameters = call->decl->kids[GKI_PARAMETERS];
    for (size_t i = 0; i < call->count; i++) {
        const gk_node *parameter = parameters->kids[i], *argument = call->kids[i];
        const gki_type *type = parameter->type;
        if (!gki_is_reference(type)) {
            fits = gki_check_converts(c, argument, gki_value_type(c, argument), type) && fits;
        } else if (!gki_check_passes(c, argument, type, !(parameter->flags & GKI_CONST))) {
            fits = false;
        } else if (gki_writes_through(parameter)) {
            gki_mark_written(argument, true);
        }
    }
    for (size_t i = 0; fits && c->strict && i < call->count; i++)
        if (gki_writes_through(parameters->kids[i])) check_overlap(c, call, i);
    if (fits && c->strict && !c->scope->unreached) check_constant_extents(c, call);
    return fits;
}

static gk_node *check_declared(gki_checker *c, gk_node *source, gki_global *global) {
    const gk_node *parameters = global->source->kids[GKI_PARAMETERS];
    gk_node *call = gki_clone(source);
    if (source->count != parameters->count) {
        call->type = gki_mistake(c, call, "'%s' takes %u argument%s, not %u", call->name, parameters->count,
                                 parameters->count == 1 ? "" : "s", call->count);
        if (gki_contains_kind((gk_node *)parameters, GK_ARRAY_TYPE) && call->count > parameters->count)
            gki_hint("sizes come from the arrays, and are not passed");
        return call;
    }
    for (size_t i = 0; i < call->count; i++)
        call->kids[i] = gki_check_in_mode(c, source->kids[i],
                                          c->scope->elementwise && parameters->kids[i]->kids[0]->kind == GK_TYPE_NAME);
    call = gki_checked_copy(source, call->count, call->kids);
    if (gki_has_mistaken_kid(call) || !(call->decl = find_callee(c, global, call))) return call;
    gki_seal(call);
    if (gki_is_entry(call->decl) && !c->scope->on_host)
        gki_mistake(c, call, "'%s' is an entry point, which only a program can call, outside any forall", call->name);
    else if (check_passing(c, call))
        call->type = gki_spread(c, call, call->decl->type);
    return call;
}

gk_node *gki_check_call(gki_checker *c, gk_node *call, bool is_statement) {
    gki_global *global = gki_map_get(&c->definitions, call->name);
    const gki_type *type =
        global && gki_is_callable(global->source) ? NULL : gki_lookup_type(c, call->name, call->span);
    if (type) return check_construct(c, call, type);
    /* An entry point gives no value, so inside `program sum(...)` the built-in sum still works. */
    bool yields = !global || (gki_is_entry(global->source) && !is_statement);
    gki_builtin builtin = yields ? gki_builtin_named(call->name, call->count) : GKI_NO_BUILTIN;
    if (builtin) return gki_check_builtin(c, call, builtin);
    if (global) return check_declared(c, call, global);
    call = gki_checked_copy(call, call->count, call->kids);
    gki_mistake(c, call, call->flags & GKI_C_CAST ? "'%s' is not a type" : "there is no function '%s'", call->name);
    gki_suggest_definition(c, call->name, call->flags & GKI_C_CAST);
    return call;
}

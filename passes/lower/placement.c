/* Placing a program's scalars and serial statements on the host or on the device.
 *
 * The host runs scalar code that touches no array. A value that comes from device memory stays there, in an array of
 * one element, and statements that use it run in kernels of one thread. The host reads such a value, and so waits,
 * only for control flow around launches, an extent, a range or a subscript of an argument. */
#include "passes/lower/passes.h"

typedef struct placer {
    gki_lowering *l;
    const gk_node *program;
    gki_map *originals;   /* entry points before placement, by name */
    gki_map *scalar_code; /* whether each function can run on the host */
    bool *on_device;      /* by slot */
    bool *wanted;         /* by slot: an extent or a range uses it */
    bool *at_top;         /* by slot: it is declared in code that the host steps through */
    bool changed;
} placer;

static bool is_local(const gk_node *decl) { return decl && !gki_is_callable(decl) && !(decl->flags & GKI_GLOBAL); }

static bool is_aggregate(const gk_node *node) {
    return node->type && (gki_is_vector(node->type) || node->type->kind == GKI_RECORD);
}

static bool beyond_host(placer *p, const gk_node *node, bool may_read);

static bool is_scalar_code(placer *p, const gk_node *function) {
    const bool *known = gki_map_get(p->scalar_code, function);
    if (known) return *known;
    placer inner = {.l = p->l, .scalar_code = p->scalar_code};
    bool *answer = GKI_NEW(p->l->cx, bool, 1);
    *answer = !(function->effects & ~GKI_LOOPS) && !beyond_host(&inner, function, false);
    gki_map_put(p->l->cx, p->scalar_code, function, answer);
    return *answer;
}

/* The host can read a scalar that lies anywhere in an array or in a parameter. */
static bool place_beyond_host(placer *p, const gk_node *place, bool may_read) {
    if (place->kind == GK_NAME) {
        const gk_node *decl = place->decl;
        if (!p->program || !is_local(decl) || decl->flags & GKI_TEXTURE) return true;
        return !may_read && (decl->kind != GK_PARAMETER || gki_is_array(decl->type));
    }
    if (place->kind == GK_INDEX && (!may_read || beyond_host(p, place->kids[1], true))) return true;
    if (place->kind != GK_INDEX && place->kind != GK_FIELD && !gki_calls(place, GKI_FLAT)) return true;
    return place_beyond_host(p, place->kids[0], may_read);
}

static bool beyond_host(placer *p, const gk_node *node, bool may_read) {
    if (gki_known(node) && node->kind != GK_VARIABLE) return false;
    if (is_aggregate(node) || node->kind == GK_BRACES || (node->type && gki_is_reference(node->type))) return true;
    if (node->kind == GK_INDEX || node->kind == GK_FIELD) return place_beyond_host(p, node, may_read);
    if (node->kind == GK_NAME) return !may_read && p->program && is_local(node->decl) && p->on_device[node->decl->slot];
    if (node->kind == GK_VARIABLE && p->program && p->on_device[node->slot]) return true;
    if (node->kind == GK_CALL_OF && node->decl && !is_scalar_code(p, node->decl)) return true;
    if (node->kind == GK_CALL_OF && !node->decl && node->op != GKI_CONSTRUCT && node->op != GKI_ASSERT &&
        gki_rule_of(node) != GKI_RULE_CHECK && !gki_can_fold(node->op))
        return true;
    GKI_EACH (kid, node)
        if (beyond_host(p, kid, may_read)) return true;
    return false;
}

/* Whether the host must step through a statement, even if that means waiting. */
static bool steers(const gk_node *statement) {
    return statement->effects & GKI_PARALLEL || gki_jumps_out(statement, GK_BREAK) ||
           gki_jumps_out(statement, GK_CONTINUE) ||
           (statement->kind < GK_LITERAL && gki_contains_kind((gk_node *)statement, GK_RETURN));
}

static bool is_read_back(const placer *p, const gk_node *variable) {
    return variable->kind == GK_VARIABLE && p->wanted[variable->slot] &&
           !(variable->flags & (GKI_ASSIGNED | GKI_ADDRESSED)) && gki_is_scalar(variable->type) &&
           variable->kids[1]->kind != GK_BRACES;
}

static bool is_serial(placer *p, const gk_node *statement) {
    if (statement->kind == GK_VARIABLE && (gki_is_array(statement->type) || is_read_back(p, statement))) return false;
    return !steers(statement) && beyond_host(p, statement, false);
}

static void move_to_device(placer *p, const gk_node *decl) {
    if (!is_local(decl) || gki_is_array(decl->type) || p->on_device[decl->slot]) return;
    p->on_device[decl->slot] = p->changed = true;
}

static bool move_target(gk_node *node, void *p) {
    if (node->kind == GK_ASSIGN || node->kind == GKI_FOLD || gki_is_op(node, GK_UNARY, GKI_ADDRESS))
        move_to_device(p, gki_root(node->kids[0]));
    return false;
}

static bool want(gk_node *node, void *data) {
    placer *p = data;
    if (node->kind == GK_NAME && is_local(node->decl)) p->wanted[node->decl->slot] = true;
    return false;
}

static bool is_control(const gk_node *node) {
    return node->kind == GK_LIST || node->kind == GK_BLOCK || (node->kind >= GK_IF && node->kind <= GK_DO);
}

static bool want_sizes(gk_node *node, void *p) {
    if (node->kind == GK_FORALL || node->kind == GK_VARIABLE) gki_find(node->kids[0], want, p);
    if (gki_rule_of(node) == GKI_RULE_PREFIXES) gki_find(gki_last(node)->kids[0], want, p);
    return false;
}

static void classify(placer *p, gk_node *statement) {
    if (statement->kind == GK_VARIABLE) p->at_top[statement->slot] = true;
    if (is_control(statement) && (statement->kind == GK_LIST || !is_serial(p, statement))) {
        GKI_EACH (kid, statement) classify(p, kid);
    } else if (is_serial(p, statement) || statement->effects & GKI_PARALLEL) {
        if (statement->kind == GK_VARIABLE) move_to_device(p, statement);
        gki_find(statement, move_target, p);
    }
}

static gk_node *reach_device_scalar(gk_node *node, void *data) {
    const placer *p = data;
    const gk_node *decl = node->kind == GK_NAME ? node->decl : NULL;
    if (!is_local(decl) || !p->on_device[decl->slot] || !p->at_top[decl->slot]) return node;
    gk_node *element = gki_index(node, gki_int(node->cx, 0));
    element->flags = GKI_INSIDE;
    element->type = node->type;
    return element;
}

static gk_node *in_memory(placer *p, gk_node *node) { return gki_rewrite(node, reach_device_scalar, p); }

static gk_node *serial_kernel(placer *p, gk_node *body) {
    return gki_kernel_in_place(gki_format(p->l->cx, "%s_serial", p->program->name), NULL, body);
}

/* Appends statements that leave a value in a new array of one element, and gives that array. */
static gk_node *compute_on_device(placer *p, gk_node *value, const gki_type *type, gki_nodes *statements) {
    gk_context *cx = p->l->cx;
    gk_node *array = gki_fresh_name(p->l, "value");
    GKI_PUSH(cx, statements, gki_scratch(cx, array->name, type));
    GKI_PUSH(cx, statements,
             serial_kernel(p, gki_assign(GKI_NO_OPERATOR, gki_index(array, gki_int(cx, 0)), in_memory(p, value))));
    return array;
}

static gk_node *for_host(placer *p, gk_node *value) {
    if (!gki_present(value) || !beyond_host(p, value, true)) return in_memory(p, value);
    gki_nodes statements = {0};
    gk_node *array = compute_on_device(p, value, value->type, &statements);
    return gki_sequence(&statements, gki_index(array, gki_int(p->l->cx, 0)), value->type);
}

static gk_node *place_ranges(placer *p, gk_node *ranges, gki_nodes *before) {
    for (size_t i = 0; i < ranges->count; i++)
        for (size_t side = 0; side < 2; side++) {
            gk_node *bound = ranges->kids[i]->kids[side];
            if (!beyond_host(p, bound, false)) continue;
            gk_node *name = gki_fresh_name(p->l, side ? "end" : "first");
            GKI_PUSH(p->l->cx, before, gki_variable(p->l->cx, gki_scalar(GKI_ISIZE), name->name, for_host(p, bound)));
            ranges = gki_with_kid(ranges, i, gki_with_kid(ranges->kids[i], side, name));
        }
    return ranges;
}

static gk_node *place_reference(gk_node *node, void *p) {
    if (gki_is_scalar(node->type) && gki_is_integer(node->type) && gki_root(node) == NULL) return for_host(p, node);
    if (node->kind == GK_INDEX)
        return gki_with_kid(gki_with_kid(node, 0, place_reference(node->kids[0], p)), 1, for_host(p, node->kids[1]));
    if (node->kind != GK_BINARY) return node->count ? gki_map_kids(node, place_reference, p) : in_memory(p, node);
    size_t offset = gki_is_reference(node->kids[0]->type);
    return gki_with_kid(gki_with_kid(node, !offset, place_reference(node->kids[!offset], p)), offset,
                        for_host(p, node->kids[offset]));
}

/* A copy of an entry point that takes one scalar from device memory. */
static gk_node *take_from_memory(placer *p, const gk_node *callee, size_t index) {
    gk_context *cx = p->l->cx;
    const char *key = gki_format(cx, "%s_reading_%s", callee->name, callee->kids[GKI_PARAMETERS]->kids[index]->name);
    gk_node *name = gki_find_helper(p->l, key);
    if (name) return gki_map_get(p->originals, name->name);
    gk_node *copy = gki_map_get(p->originals, callee->name), *parameters = copy->kids[GKI_PARAMETERS],
            *body = copy->kids[GKI_BODY];
    const gk_node *scalar = parameters->kids[index];
    gk_node *array = gki_fresh_name(p->l, gki_format(cx, "%s_at", scalar->name));
    gk_node *parameter =
        gki_make_named(cx, GK_PARAMETER, array->name, 1, gki_scratch(cx, array->name, scalar->type)->kids);
    parameter->flags = GKI_CONST;
    gk_node *load = gki_variable(cx, scalar->type, scalar->name, gki_index(array, gki_int(cx, 0)));
    copy = gki_with_kid(copy, GKI_PARAMETERS, gki_with_kid(parameters, index, parameter));
    copy = gki_with_kid(copy, GKI_BODY,
                        gki_make(cx, GK_BLOCK, GKI_KIDS(load, gki_make(cx, GK_LIST, body->count, body->kids))));
    name = gki_add_helper(p->l, key, copy);
    copy->name = name->name;
    gki_map_put(cx, p->originals, name->name, copy);
    return copy;
}

static gk_node *place_call(placer *p, gk_node *call, gki_nodes *before) {
    const gk_node *callee = call->decl;
    gk_node *draft = gki_clone(call);
    for (size_t i = 0; i < call->count; i++) {
        const gk_node *parameter = call->decl->kids[GKI_PARAMETERS]->kids[i];
        gk_node *argument = call->kids[i];
        bool passed_on = argument->kind == GK_NAME && argument->decl->kind == GK_PARAMETER &&
                         gki_same_type(argument->type, parameter->type);
        if (gki_is_reference(parameter->type)) {
            draft->kids[i] = place_reference(argument, p);
        } else if (passed_on || (gki_is_scalar(parameter->type) &&
                                 (parameter->flags & GKI_IN_EXTENT || !beyond_host(p, argument, false)))) {
            draft->kids[i] = passed_on ? argument : for_host(p, argument);
        } else {
            draft->kids[i] = compute_on_device(p, argument, parameter->type, before);
            callee = take_from_memory(p, callee, i);
        }
    }
    draft->name = callee->name;
    return gki_rebuild(draft, draft->count, draft->kids);
}

static gk_node *place_statements(placer *p, gk_node *parent);

static gk_node *place_statement(placer *p, gk_node *node) {
    gki_nodes statements = {0};
    if (node->kind == GK_LIST || node->kind == GK_BLOCK) return place_statements(p, node);
    if (is_control(node)) {
        for (size_t i = 0; i < node->count; i++) {
            gk_node *kid = node->kids[i];
            bool is_condition = i == (node->kind == GK_FOR || node->kind == GK_DO);
            /* A serial block becomes one kernel, which keeps its variables to itself. */
            if (gki_present(kid) && !is_condition && (kid->kind != GK_BLOCK || is_serial(p, kid)))
                kid = gki_make(node->cx, GK_LIST, 1, &kid);
            node = gki_with_kid(node, i, is_condition ? for_host(p, kid) : place_statement(p, kid));
        }
        return node;
    }
    if (node->kind == GK_FORALL) {
        node = gki_with_kid(in_memory(p, node), 0, place_ranges(p, node->kids[0], &statements));
    } else if (node->kind == GK_ASSIGN && node->effects & GKI_PARALLEL) {
        gk_node *scan = node->kids[1], *generator = gki_last(scan), *target = place_reference(node->kids[0], p);
        generator = gki_with_kid(in_memory(p, generator), 0, place_ranges(p, generator->kids[0], &statements));
        node = gki_rebuild(node, GKI_KIDS(target, gki_with_kid(in_memory(p, scan), scan->count - 1, generator)));
    } else if (node->kind == GK_CALL_OF && node->decl && gki_is_entry(node->decl)) {
        node = place_call(p, node, &statements);
    } else if (node->kind == GK_VARIABLE) {
        node = gki_with_kid(node, 1, for_host(p, node->kids[1]));
    }
    GKI_PUSH(node->cx, &statements, node);
    return statements.count > 1 ? gki_list(node->cx, &statements) : node;
}

/* Adds a serial statement to the open run. A variable is declared outside it, for later statements to see. */
static void add_to_run(placer *p, gk_node *statement, gki_nodes *outside, gki_nodes *run) {
    gk_context *cx = p->l->cx;
    if (statement->kind == GK_VARIABLE) {
        gk_node *value = statement->kids[1], *target = gki_reference(statement);
        GKI_PUSH(cx, outside, gki_scratch(cx, statement->name, statement->type));
        if (!gki_present(value) && statement->flags & GKI_GENERATED) return;
        if (value->kind == GK_BRACES) {
            gk_node *name = gki_fresh_name(p->l, statement->name);
            GKI_PUSH(cx, run, in_memory(p, gki_variable(cx, statement->type, name->name, value)));
            value = name;
        }
        statement = gki_assign(GKI_NO_OPERATOR, target, gki_present(value) ? value : gki_zero(cx, statement->type));
    }
    GKI_PUSH(cx, run, in_memory(p, statement));
}

static gk_node *place_statements(placer *p, gk_node *parent) {
    gk_context *cx = p->l->cx;
    gki_nodes placed = {0}, run = {0};
    for (size_t i = 0; i <= parent->count; i++) {
        gk_node *statement = i < parent->count ? parent->kids[i] : NULL;
        if (statement && (is_serial(p, statement) || (statement->kind == GK_COMMENT && run.count))) {
            add_to_run(p, statement, &placed, &run);
            continue;
        }
        gki_nodes comments = {0};
        while (run.count && run.items[run.count - 1]->kind == GK_COMMENT &&
               !(run.items[run.count - 1]->flags & GKI_TRAILING))
            comments = (gki_nodes){&run.items[--run.count], comments.count + 1};
        if (run.count) GKI_PUSH(cx, &placed, serial_kernel(p, gki_block(cx, &run)));
        GKI_PUSH(cx, &placed, gki_list(cx, &comments));
        run = (gki_nodes){0};
        if (statement) statement = place_statement(p, statement);
        if (statement) GKI_PUSH(cx, &placed, statement);
    }
    return gki_rebuild(parent, placed.count, placed.items);
}

static gk_node *place_program(placer p, gk_node *program) {
    gk_context *cx = p.l->cx;
    gk_node *body = program->kids[GKI_BODY];
    p.program = program;
    p.on_device = GKI_NEW(cx, bool, program->slot + 1);
    p.wanted = GKI_NEW(cx, bool, program->slot + 1);
    gki_find(body, want_sizes, &p);
    do {
        p.changed = false;
        p.at_top = GKI_NEW(cx, bool, program->slot + 1);
        GKI_EACH (statement, body) classify(&p, statement);
    } while (p.changed);
    return gki_with_kid(program, GKI_BODY, gki_flatten(place_statements(&p, body), &p.l->names));
}

/* Placing a program can make copies of others, which are then placed in their turn. */
gk_node *gki_place_scalars(gki_lowering *l, gk_node *module) {
    gki_map originals = {0}, scalar_code = {0};
    placer p = {.l = l, .originals = &originals, .scalar_code = &scalar_code};
    if (!gki_contains_kind(module, GK_PROGRAM)) return module;
    for (size_t done = 0;; module = gki_recheck(module)) {
        gki_nodes all = gki_declarations(module);
        for (size_t i = done; i < all.count; i++)
            if (gki_is_entry(all.items[i])) gki_map_put(l->cx, &originals, all.items[i]->name, all.items[i]);
        for (; done < all.count; done++)
            if (all.items[done]->kind == GK_PROGRAM) all.items[done] = place_program(p, all.items[done]);
        module = gki_make(l->cx, GK_MODULE, GKI_KIDS(gki_list(l->cx, &all), gki_list(l->cx, &l->added)));
        l->added.count = 0;
        if (done == module->count) return module;
    }
}

/* The host plan's evaluator. It walks the lowered tree; isize is always 64 bits here. */
#include "runtime/plan.h"
#include "passes/check/check.h"

#include <string.h>

enum { MAX_PARAMETERS = 64 };

typedef enum flow { GOES_ON, BREAKS, CONTINUES, RETURNS } flow;

static gki_value value_of(gki_activation *a, const gk_node *node);
static flow execute(gki_activation *a, const gk_node *statement);

gki_value gki_evaluate(gki_activation *a, const gk_node *node, const gki_type *type) {
    gki_value value = gki_known(node) ? node->value : value_of(a, node);
    return node->type == type ? value : gki_convert_value(value, node->type, type);
}

static int64_t integer_of(gki_activation *a, const gk_node *node) {
    return gki_evaluate(a, node, gki_scalar(GK_LONG)).integer;
}

static bool holds(gki_activation *a, const gk_node *node) { return gki_evaluate(a, node, gki_scalar(GK_BOOL)).integer; }

static gki_value checked(const gki_activation *a, const gk_node *at, const char *fault, gki_value value) {
    if (fault && !a->lenient) gki_fail(at->cx, at->span, "%s", fault);
    return value;
}

static gk_shape shape_of(gki_activation *a, const gki_type *type) {
    gk_shape shape = {0};
    for (; gki_is_array(type); type = type->element) shape.extents[shape.rank++] = integer_of(a, type->extent);
    return shape;
}

/* Where a place is. One inside a struct or a vector that the caller passed is in host memory. */
typedef struct location {
    gki_view view;
    const char *on_host;
} location;

static location locate(gki_activation *a, const gk_node *place);

static location skip(gki_activation *a, const gk_node *at, const gk_node *array, int64_t count, bool drops_axis) {
    location l = locate(a, array);
    gk_shape *shape = &l.view.shape;
    int64_t extent = shape->extents[0];
    if (count < 0 || count > extent - (drops_axis && at->kind == GK_INDEX))
        gki_fail(at->cx, at->span, "the index %lld is outside '%s', whose extent is %lld", (long long)count,
                 gki_root(array)->name, (long long)extent);
    shape->extents[0] = 1;
    l.view.start.offset += (size_t)(count * gki_shape_count(shape)) * gki_leaf(array->type->element)->size;
    shape->extents[0] = extent - count;
    if (drops_axis) memmove(shape->extents, shape->extents + 1, (size_t)--shape->rank * sizeof(int64_t));
    return l;
}

static location locate(gki_activation *a, const gk_node *place) {
    location l = {0};
    if (place->kind == GK_NAME) {
        if (gki_is_reference(place->type))
            l.view = a->slots[place->decl->slot].view;
        else
            l.on_host = a->slots[place->decl->slot].bytes;
        return l;
    }
    const gk_node *whole = place->kids[0];
    switch (place->kind) {
    case GK_INDEX: return skip(a, place, whole, integer_of(a, place->kids[1]), true);
    case GK_BINARY: {
        bool left = gki_is_reference(whole->type);
        int64_t count = integer_of(a, place->kids[left]);
        return skip(a, place, place->kids[!left], place->op == GKI_SUB ? -count : count, false);
    }
    case GK_SELECT: return locate(a, place->kids[holds(a, whole) ? 1 : 2]);
    case GK_FIELD:
        l = locate(a, whole);
        l.view.start.offset += whole->type->decl ? (size_t)gki_field_named(whole->type, place->name)->value.integer
                                                 : place->slot * place->type->size;
        l.view.shape = shape_of(a, place->type);
        return l;
    default:
        l = locate(a, whole);
        l.view.shape = GK_SHAPE(gki_shape_count(&l.view.shape));
        return l;
    }
}

static gki_value load(gki_activation *a, const gk_node *place) {
    location l = locate(a, place);
    gki_value bytes = {0};
    a->program->device->trace.is_spoiled = true;
    if (l.on_host) return gki_load_value(l.on_host + l.view.start.offset, place->type);
    gki_must(place->cx, gki_read_memory(a->program->device, l.view.start, &bytes, place->type->size));
    return gki_load_value(&bytes, place->type);
}

static gki_value apply(gki_activation *a, const gk_node *at, gki_operator op, const gk_node *left, const gk_node *right,
                       const gki_type *type) {
    gki_value first = gki_evaluate(a, left, type), second = gki_evaluate(a, right, type), result;
    const char *fault = gki_apply_binary(op, type, first, second, &result);
    return checked(a, at, fault, result);
}

static gki_value call_function(gki_activation *a, const gk_node *call) {
    const gk_node *parameters = call->decl->kids[GKI_PARAMETERS];
    gki_activation inner = {a->program, gki_routine_of(a->program, call->decl)->slots, .lenient = a->lenient};
    gki_value arguments[MAX_PARAMETERS];
    for (size_t i = 0; i < call->count; i++) arguments[i] = gki_evaluate(a, call->kids[i], parameters->kids[i]->type);
    for (size_t i = 0; i < call->count; i++) inner.slots[parameters->kids[i]->slot].scalar = arguments[i];
    inner.returns = call->type;
    execute(&inner, call->decl->kids[GKI_BODY]);
    return inner.result;
}

static void call_entry(gki_activation *a, const gk_node *call) {
    gki_routine *callee = gki_routine_of(a->program, call->decl);
    for (size_t i = 0; i < call->count; i++) {
        const gk_node *parameter = call->decl->kids[GKI_PARAMETERS]->kids[i], *argument = call->kids[i];
        gki_slot *slot = &callee->slots[parameter->slot];
        slot->origin = 0;
        if (gki_is_scalar(parameter->type) &&
            (argument->kind != GK_NAME || gki_known(argument) || argument->type != parameter->type)) {
            slot->scalar = gki_evaluate(a, argument, parameter->type);
        } else if (argument->kind == GK_NAME) {
            *slot = a->slots[argument->decl->slot];
        } else {
            location l = locate(a, argument);
            if (l.on_host)
                gki_fail(call->cx, argument->span,
                         "an entry point takes arrays in device memory, but this is part of a value");
            slot->view = l.view;
        }
    }
    gki_clear_sizes(callee);
    gki_match_shapes(a->program, callee, call);
    gki_run(a->program, callee);
}

static gki_value call_builtin(gki_activation *a, const gk_node *call) {
    gki_value arguments[3] = {{0}};
    if (call->op == GKI_CONSTRUCT) return gki_evaluate(a, call->kids[0], call->type);
    if (call->op == GKI_ASSERT) {
        if (!holds(a, call->kids[0])) gki_raise_fault(call, 0, 0);
    } else if (gki_rule_of(call) == GKI_RULE_CHECK) {
        int64_t value = integer_of(a, call->kids[0]), extent = integer_of(a, call->kids[1]);
        if (call->op == GKI_GUARD ? value < 0 || value >= extent : value != extent)
            gki_raise_fault(call, value, extent);
    } else {
        const gki_type *type = gki_operand_type(call);
        for (size_t i = 0; i < call->count; i++) arguments[i] = gki_evaluate(a, call->kids[i], type);
        return gki_fold_builtin(call->op, type, arguments);
    }
    return gki_integer_value(true);
}

static gki_value look_at(const gki_activation *a, const gki_slot *slot) {
    if (slot->origin) a->program->device->trace.looked_at |= UINT64_C(1) << (slot->origin - 1);
    return slot->scalar;
}

static gki_value value_of(gki_activation *a, const gk_node *node) {
    gk_node *const *kids = node->kids;
    gki_value result;
    switch (node->kind) {
    case GK_NAME: return look_at(a, &a->slots[node->decl->slot]);
    case GK_SELECT: return gki_evaluate(a, kids[holds(a, kids[0]) ? 1 : 2], node->type);
    case GK_CALL_OF: return node->decl ? call_function(a, node) : call_builtin(a, node);
    case GK_UNARY: {
        const gki_type *type = gki_promoted(kids[0]->type);
        const char *fault = gki_apply_unary(node->op, type, gki_evaluate(a, kids[0], type), &result);
        return checked(a, node, fault, result);
    }
    case GK_BINARY:
        if (node->op == GKI_AND) return gki_integer_value(holds(a, kids[0]) && holds(a, kids[1]));
        if (node->op == GKI_OR) return gki_integer_value(holds(a, kids[0]) || holds(a, kids[1]));
        return apply(a, node, node->op, kids[0], kids[1],
                     node->type->scalar == GK_BOOL ? gki_operation_type(node->op, kids[0]->type, kids[1]->type)
                                                   : node->type);
    default: return load(a, node);
    }
}

static void declare(gki_activation *a, const gk_node *variable) {
    gki_slot *slot = &a->slots[variable->slot];
    size_t bytes = 0;
    if (!gki_is_array(variable->type)) {
        slot->scalar =
            gki_present(variable->kids[1]) ? gki_evaluate(a, variable->kids[1], variable->type) : gki_integer_value(0);
        return;
    }
    slot->view = (gki_view){.shape = shape_of(a, variable->type)};
    if (gki_array_bytes("it", gki_leaf(variable->type)->size, &slot->view.shape, &bytes) != GK_OK ||
        gki_take_scratch(a->program->device, bytes, &slot->view.start.memory) != GK_OK)
        gki_fail(variable->cx, variable->span, "'%s' cannot be made: %s", variable->name,
                 gki_intern(variable->cx, gk_error()));
}

static void assign(gki_activation *a, const gk_node *node) {
    const gk_node *target = node->kids[0], *value = node->kids[1];
    const gki_type *type = node->op ? gki_operation_type(node->op, target->type, value->type) : target->type;
    gki_value result = node->op ? apply(a, node, node->op, target, value, type) : gki_evaluate(a, value, type);
    a->slots[target->decl->slot].scalar = gki_convert_value(result, type, target->type);
    a->slots[target->decl->slot].origin = 0;
}

static flow execute_all(gki_activation *a, const gk_node *parent) {
    GKI_EACH (statement, parent) {
        flow next = statement->flags & GKI_WIDTH_TEST ? GOES_ON : execute(a, statement);
        if (next != GOES_ON) return next;
    }
    return GOES_ON;
}

static flow execute_loop(gki_activation *a, const gk_node *loop) {
    const gk_node *condition = loop->kids[loop->kind != GK_WHILE],
                  *body = loop->kind == GK_DO ? loop->kids[0] : gki_last(loop);
    if (loop->kind == GK_FOR) execute_all(a, loop->kids[0]);
    for (bool skips_test = loop->kind == GK_DO; skips_test || !gki_present(condition) || holds(a, condition);
         skips_test = false) {
        flow next = execute(a, body);
        if (next == BREAKS || next == RETURNS) return next == RETURNS ? RETURNS : GOES_ON;
        if (loop->kind == GK_FOR) execute_all(a, loop->kids[2]);
    }
    return GOES_ON;
}

static flow execute(gki_activation *a, const gk_node *node) {
    switch (node->kind) {
    case GK_VARIABLE: declare(a, node); return GOES_ON;
    case GK_ASSIGN: assign(a, node); return GOES_ON;
    case GK_IF: return execute(a, node->kids[holds(a, node->kids[0]) ? 1 : 2]);
    case GK_FOR:
    case GK_WHILE:
    case GK_DO: return execute_loop(a, node);
    case GK_BREAK: return BREAKS;
    case GK_CONTINUE: return CONTINUES;
    case GK_RETURN:
        if (gki_present(node->kids[0])) a->result = gki_evaluate(a, node->kids[0], a->returns);
        return RETURNS;
    case GK_CALL_OF:
        if (node->decl && gki_is_entry(node->decl))
            call_entry(a, node);
        else
            value_of(a, node);
        return GOES_ON;
    case GK_BLOCK: {
        const gki_scratch *mark = a->program->device->in_use;
        flow next = execute_all(a, node);
        gki_return_scratch(a->program->device, mark);
        return next;
    }
    default: return GOES_ON;
    }
}

bool gki_fits_narrow(gki_program *program, gki_routine *entry) {
    gki_activation a = {program, entry->slots, .lenient = true};
    GKI_EACH (statement, entry->source->kids[GKI_BODY]) {
        if (!(statement->flags & GKI_WIDTH_TEST)) break;
        if (!holds(&a, statement->kids[0])) return false;
    }
    return true;
}

void gki_run(gki_program *program, gki_routine *entry) {
    gki_activation a = {program, entry->slots};
    const gk_node *body = entry->source->kids[GKI_BODY];
    if (entry->source->kind == GK_PROGRAM) {
        execute(&a, body);
        return;
    }
    GKI_EACH (statement, body) {
        if (!(statement->flags & GKI_ON_HOST)) break;
        if (!(statement->flags & GKI_WIDTH_TEST)) execute(&a, statement);
    }
    gki_launch_kernel(program, entry);
}

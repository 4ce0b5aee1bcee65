/* Matching arrays' shapes with an entry point's extents, which gives its sizes. */
#include "ast/print.h"
#include "runtime/plan.h"

int64_t gki_shape_count(const gk_shape *shape) {
    uint64_t count = 1;
    for (int axis = 0; axis < shape->rank; axis++) count *= (uint64_t)shape->extents[axis];
    return (int64_t)count;
}

void gki_clear_sizes(gki_routine *callee) {

    GKI_EACH (size, callee->source->decl) callee->slots[size->slot].scalar.integer = -1;
}

static bool is_size(const gk_node *extent) {
    return extent->kind == GK_NAME && extent->decl && extent->decl->kind == GK_SIZE;
}

static bool is_unknown_size(gk_node *node, void *callee) {
    return is_size(node) && ((gki_routine *)callee)->slots[node->decl->slot].scalar.integer < 0;
}

static _Noreturn void refuse(const gki_routine *callee, const gk_node *call, const char *message) {
    gk_context *cx = callee->source->cx;
    if (call) gki_fail(cx, call->span, "in this call of '%s', %s", call->name, message);
    gki_error("%s: %s", callee->source->name, message);
    gki_raise(cx);
}

static const char *shape_text(gk_context *cx, const gk_shape *shape) {
    gki_text text = {.cx = cx};
    for (int axis = 0; axis < shape->rank; axis++) gki_appendf(&text, "[%lld]", (long long)shape->extents[axis]);
    return shape->rank ? gki_string(&text) : "of a single value";
}

static _Noreturn void refuse_shape(const gki_routine *callee, const gk_node *call, const gk_node *parameter,
                                   const char *detail) {
    gk_context *cx = parameter->cx;
    refuse(callee, call,
           gki_format(cx, "'%s' has the shape %s, but it is declared as %s%s", parameter->name,
                      shape_text(cx, &callee->slots[parameter->slot].view.shape), gki_print(parameter), detail));
}

static void take_sizes(gki_routine *callee, const gk_node *call, const gk_node *parameter) {
    gk_shape *shape = &callee->slots[parameter->slot].view.shape;
    int rank = gki_rank(parameter->type), axis = 0;
    if (shape->rank < 0) return;
    if (rank <= 1 && shape->rank != 1) *shape = GK_SHAPE(gki_shape_count(shape));
    if (rank > 1 && shape->rank != rank) refuse_shape(callee, call, parameter, "");
    for (const gki_type *type = parameter->type; gki_is_array(type); type = type->element, axis++)
        if (is_unknown_size(type->extent, callee))
            callee->slots[type->extent->decl->slot].scalar.integer = shape->extents[axis];
}

static void check_extents(gki_activation *a, gki_routine *callee, const gk_node *call, const gk_node *parameter) {
    gk_context *cx = parameter->cx;
    gk_shape *shape = &callee->slots[parameter->slot].view.shape;
    bool inferring = shape->rank < 0;
    int axis = 0;
    if (inferring && gki_is_pointer(parameter->type))
        refuse(callee, call,
               gki_format(cx, "'%s' is a pointer, whose length is unknown, so it must be given", parameter->name));
    for (const gki_type *type = parameter->type; gki_is_array(type); type = type->element, axis++) {
        const gk_node *unknown =
            is_size(type->extent) && !inferring ? NULL : gki_find(type->extent, is_unknown_size, callee);
        if (unknown)
            refuse(
                callee, call,
                gki_format(cx, "nothing says what the size '%s' is; give it, or an array that has it", unknown->name));
        int64_t wanted = gki_evaluate(a, type->extent, gki_scalar(GK_LONG)).integer;
        if (wanted < 0)
            refuse(callee, call,
                   gki_format(cx, "the extent %s of '%s' comes to %lld, which is negative", gki_print(type->extent),
                              parameter->name, (long long)wanted));
        if (inferring) shape->extents[axis] = wanted;
        if (shape->extents[axis] != wanted)
            refuse_shape(callee, call, parameter,
                         type->extent->kind == GK_LITERAL
                             ? ""
                             : gki_format(cx, ", where %s is %lld", gki_print(type->extent), (long long)wanted));
    }
    if (inferring) shape->rank = axis;
}

void gki_match_shapes(gki_program *program, gki_routine *callee, const gk_node *call) {
    const gk_node *parameters = callee->source->kids[GKI_PARAMETERS];
    gki_activation a = {program, callee->slots};
    GKI_EACH (parameter, parameters)
        if (gki_is_reference(parameter->type)) take_sizes(callee, call, parameter);
    GKI_EACH (parameter, parameters)
        if (gki_is_reference(parameter->type)) check_extents(&a, callee, call, parameter);
}

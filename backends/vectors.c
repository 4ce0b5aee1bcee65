/* Spelling out, still in gk, what C has no operator for. Arithmetic on vectors becomes calls of small functions that
 * work lane by lane, and so does building a vector or a struct. Afterwards a vector is only ever a struct. */
#include "backends/legalizer.h"
#include "parser/parser.h"
#include "passes/flatten.h"

typedef struct speller {
    gk_context *cx;
    gki_names *names;
    gki_map made; /* functions' names, by their stems */
    gki_nodes functions;
    const gki_type *result;
} speller;

static const char *const LANES[] = {"x", "y", "z", "w"}, *const OPERANDS[] = {"a", "b", "c"};

static gk_node *parameter(gk_context *cx, const gki_type *type, const char *name) {
    return gki_make_named(cx, GK_PARAMETER, name, GKI_KIDS(gki_type_node(cx, type)));
}

static gk_node *call_of(speller *s, const char *stem, const gki_type *result, const gki_nodes *parameters,
                        gk_node *body, size_t count, gk_node *const arguments[]) {
    gk_context *cx = s->cx;
    const char *name = gki_map_get(&s->made, stem);
    if (!name) {
        gk_node *function =
            gki_make_named(cx, GK_FUNCTION, name = gki_fresh(s->names, stem),
                           GKI_KIDS(gki_make(cx, GK_LIST, 0, NULL), gki_type_node(cx, result), gki_list(cx, parameters),
                                    gki_nothing(cx), gki_make(cx, GK_BLOCK, 1, &body)));
        function->flags = GKI_GENERATED;
        GKI_PUSH(cx, &s->functions, function);
        gki_map_put(cx, &s->made, stem, name);
    }
    gk_node *call = gki_call(cx, name, count, arguments);
    call->type = result;
    return call;
}

static gk_node *give_parts(gk_context *cx, const gki_type *type, const gki_nodes *parts) {
    return GKI_STATEMENTS(cx, "$T result = {$parts}; return result;", {"$T", gki_type_node(cx, type)},
                          {"$parts", gki_list(cx, parts)});
}

static gk_node *lane_of(gk_context *cx, const gk_node *operation, size_t operand, int lane) {
    gk_node *whole = gki_name(cx, OPERANDS[operand]);
    return gki_is_vector(operation->kids[operand]->type) ? gki_field(whole, LANES[lane]) : whole;
}

static gk_node *on_lane(const gk_node *operation, int lane) {
    gk_context *cx = operation->cx;
    gk_node *kids[3] = {0}, *a = gki_name(cx, "a"), *b = gki_name(cx, "b");
    for (size_t i = 0; i < operation->count; i++) kids[i] = lane_of(cx, operation, i, lane);
    if (gki_calls(operation, GKI_CONSTRUCT)) return gki_convert(kids[0], gki_scalar(operation->type->scalar));
    if (gki_calls(operation, GKI_MIX))
        return GKI_EXPRESSION(cx, "$a + ($b - $a) * $t", {"$a", kids[0]}, {"$b", kids[1]}, {"$t", kids[2]});
    if (gki_calls(operation, GKI_DOT) || gki_calls(operation, GKI_LENGTH))
        return gki_binary(GKI_MUL, kids[0], kids[operation->count - 1]);
    if (gki_calls(operation, GKI_NORMALIZE)) return gki_binary(GKI_DIV, kids[0], gki_name(cx, "norm"));
    if (!gki_calls(operation, GKI_CROSS)) return gki_rebuild(operation, operation->count, kids);
    return GKI_EXPRESSION(cx, "$a.$next * $b.$last - $a.$last * $b.$next", {"$a", a}, {"$b", b},
                          {"$next", gki_name(cx, LANES[(lane + 1) % 3])},
                          {"$last", gki_name(cx, LANES[(lane + 2) % 3])});
}

static gk_node *converted(speller *s, gk_node *value, const gki_type *type);

static gk_node *body_of(speller *s, const gk_node *operation) {
    gk_context *cx = s->cx;
    const gki_type *type = operation->type;
    bool sums = gki_calls(operation, GKI_DOT) || gki_calls(operation, GKI_LENGTH),
         normalizes = gki_calls(operation, GKI_NORMALIZE);
    gki_nodes parts = {0};
    gk_node *sum = NULL;
    for (int lane = 0; lane < (sums ? operation->kids[0]->type : type)->lanes; lane++) {
        gk_node *part = on_lane(operation, lane), *own = lane_of(cx, operation, 0, lane);
        GKI_PUSH(cx, &parts, part);
        if (normalizes) part = gki_binary(GKI_MUL, own, own);
        sum = sum ? gki_binary(GKI_ADD, sum, part) : part;
    }
    if (normalizes || gki_calls(operation, GKI_LENGTH)) sum = gki_builtin_call(cx, GKI_SQRT, 1, &sum);
    if (gki_is_scalar(type)) return gki_make(cx, GK_RETURN, 1, &sum);
    gk_node *body = give_parts(cx, type, &parts);
    return normalizes ? gki_make(cx, GK_LIST, GKI_KIDS(gki_variable(cx, gki_scalar(type->scalar), "norm", sum), body))
                      : body;
}

static gk_node *lane_by_lane(speller *s, gk_node *operation) {
    gk_context *cx = s->cx;
    gki_nodes parameters = {0};
    operation = gki_clone(operation);
    operation->flags = 0;
    bool converts = gki_calls(operation, GKI_CONSTRUCT);
    const char *stem = operation->kind != GK_CALL_OF ? gki_operators[operation->op].word
                       : converts                    ? gki_format(cx, "%s_from", operation->type->name)
                                                     : operation->name;
    for (size_t i = 0; i < operation->count; i++) {
        gk_node **operand = &operation->kids[i];
        const gki_type *type = (*operand)->type->scalar == GKI_UNSIZED ? gki_scalar(GK_DOUBLE) : (*operand)->type;
        /* The function's own arithmetic must be in the operation's type, whichever operands it happens to combine. */
        if (gki_rule_of(operation) != GKI_RULE_NONE && type->scalar != operation->type->scalar)
            *operand = converted(s, *operand, type = gki_with_scalar(type, operation->type->scalar));
        if (i == 0 || operation->count == 3 || type != parameters.items[0]->kids[0]->type)
            stem = gki_format(cx, "%s_%s", stem, type->name);
        GKI_PUSH(cx, &parameters, parameter(cx, type, OPERANDS[i]));
    }
    return call_of(s, stem, operation->type, &parameters, gki_map_get(&s->made, stem) ? NULL : body_of(s, operation),
                   operation->count, operation->kids);
}

static gk_node *converted(speller *s, gk_node *value, const gki_type *type) {
    if (!type || !gki_is_number(type) || value->type == type || value->kind == GK_BRACES || !gki_present(value))
        return value;
    gk_node *cast = gki_convert(value, type);
    return gki_is_vector(type) ? lane_by_lane(s, cast) : cast;
}

static gk_node *spread(speller *s, gk_node *node, size_t index, const gki_type *type) {
    return type && gki_is_vector(type) ? gki_with_kid(node, index, converted(s, node->kids[index], type)) : node;
}

static gk_node *construct(speller *s, gk_node *call) {
    const gki_type *type = call->type;
    gki_nodes parameters = {0}, parts = {0};
    if (call->count == 1 && gki_same_type(call->kids[0]->type, type)) return call->kids[0];
    if (call->count == 1 && gki_is_vector(type)) return lane_by_lane(s, call);
    for (size_t i = 0; i < call->count; i++) {
        const gki_type *part = gki_part_type(type, i);
        const char *name = type->decl ? gki_field_at(type, i)->name : LANES[i];
        bool needs_cast = gki_is_vector(part) || (gki_is_floating(call->kids[i]->type) && gki_is_integer(part));
        if (needs_cast) call = gki_with_kid(call, i, converted(s, call->kids[i], part));
        GKI_PUSH(s->cx, &parameters, parameter(s->cx, part, name));
        GKI_PUSH(s->cx, &parts, gki_name(s->cx, name));
    }
    return call_of(s, gki_format(s->cx, "%s_%s", call->count ? "new" : "zero", type->name), type, &parameters,
                   give_parts(s->cx, type, &parts), call->count, call->kids);
}

/* Whether C's own `op=` means the same, given a value that is legalised alone. */
static bool c_has_compound(const speller *s, const gk_node *assign) {
    const gki_type *target = assign->kids[0]->type, *value = assign->kids[1]->type;
    if (!assign->op || gki_is_pointer(target)) return true;
    if (gki_is_vector(target) || target->scalar == GK_BOOL || target->scalar == GK_HALF) return false;
    const gki_type *type = gki_operation_type(assign->op, target, value);
    if (gki_operators[assign->op].class == GKI_SHIFT)
        return type == gki_promoted(target) && gki_known(assign->kids[1]) &&
               (uint64_t)assign->kids[1]->value.integer < 32;
    if (assign->op == GKI_MUL && gki_is_floating(type)) return !s->cx->options[GK_EXACT];
    if ((assign->op == GKI_DIV || assign->op == GKI_MOD) && gki_is_integer(type))
        return gki_known(assign->kids[1]) && assign->kids[1]->value.integer > 0 && target->scalar != GKI_ISIZE;
    return true;
}

static gk_node *usable_twice(speller *s, gk_node *place, gki_nodes *before) {
    if (!(place->effects & GKI_VISIBLE)) return place;
    for (size_t i = 0; i < place->count; i++) {
        gk_node *kid = place->kids[i];
        bool is_value = (place->kind == GK_INDEX && i == 1) ||
                        (place->kind == GK_BINARY && !gki_is_reference(kid->type)) ||
                        (place->kind == GK_SELECT && i == 0);
        gk_node *kept = is_value ? gki_variable(s->cx, kid->type, gki_fresh(s->names, "at"), kid) : NULL;
        if (kept) GKI_PUSH(s->cx, before, kept);
        place = gki_with_kid(place, i, kept ? gki_reference(kept) : usable_twice(s, kid, before));
    }
    return place;
}

static gk_node *spell_assignment(speller *s, gk_node *assign) {
    const gki_type *type = assign->kids[0]->type;
    if (c_has_compound(s, assign)) return spread(s, assign, 1, type);
    gki_nodes statements = {0};
    gk_node *target = usable_twice(s, assign->kids[0], &statements),
            *value = gki_binary(assign->op, target, assign->kids[1]);
    value->type = gki_operation_type(assign->op, type, assign->kids[1]->type);
    gk_node *plain =
        gki_assign(GKI_NO_OPERATOR, target, gki_is_vector(type) ? converted(s, lane_by_lane(s, value), type) : value);
    plain->flags = assign->flags & GKI_SPACED;
    GKI_PUSH(s->cx, &statements, plain);
    return statements.count > 1 ? gki_list(s->cx, &statements) : plain;
}

static gk_node *spell_call(speller *s, gk_node *call) {
    gki_rule rule = gki_rule_of(call);
    if (call->op == GKI_CONSTRUCT) return gki_is_scalar(call->type) ? call : construct(s, call);
    for (size_t i = 0; call->decl && i < call->count; i++)
        call = spread(s, call, i, call->decl->kids[GKI_PARAMETERS]->kids[i]->type);
    bool per_lane = (rule == GKI_RULE_MATH || rule == GKI_RULE_NUMERIC) && gki_is_vector(call->type);
    return per_lane || rule == GKI_RULE_GEOMETRY || (call->op == GKI_MIX && !gki_known(call)) ? lane_by_lane(s, call)
                                                                                              : call;
}

static gk_node *spell(gk_node *node, void *data) {
    speller *s = data;
    switch (node->kind) {
    case GK_VARIABLE: return spread(s, node, 1, node->type);
    case GK_RETURN: return spread(s, node, 0, s->result);
    case GK_ASSIGN: return spell_assignment(s, node);
    case GK_SELECT: return spread(s, spread(s, node, 1, node->type), 2, node->type);
    case GK_CALL_OF: return spell_call(s, node);
    case GK_UNARY:
    case GK_BINARY: return gki_is_vector(node->type) && node->op != GKI_DEREF ? lane_by_lane(s, node) : node;
    case GK_BRACES:
        for (size_t i = 0; i < node->count; i++) node = spread(s, node, i, gki_part_type(node->type, i));
        return node;
    default: return node;
    }
}

static gk_node *spell_declaration(gk_node *decl, void *data) {
    speller *s = data;
    if (decl->kind != GK_FUNCTION && decl->kind != GK_KERNEL) return decl;
    s->result = decl->type;
    gk_node *spelt = gki_rewrite(decl, spell, s);
    return spelt == decl ? decl : gki_flatten(spelt, s->names);
}

gk_node *gki_spell_out(gk_node *module, gki_names *names) {
    speller s = {module->cx, names};
    gk_node *spelt = gki_map_kids(module, spell_declaration, &s);
    if (spelt == module) return module;
    return gki_recheck(gki_make(
        s.cx, GK_MODULE, GKI_KIDS(gki_make(s.cx, GK_LIST, spelt->count, spelt->kids), gki_list(s.cx, &s.functions))));
}

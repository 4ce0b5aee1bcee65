/* Expressions in C: operators with this language's meaning, and arrays as pointers into their address spaces. */
#include "backends/legalizer.h"

#include <string.h>

gki_space gki_space_of(gki_legalizer *z, const gk_node *node) {
    if (node->kind == GK_NAME)
        return node->decl->flags & GKI_GLOBAL ? GKI_CONSTANT_SPACE : z->instance->spaces[node->decl->slot];
    if (node->kind == GK_BINARY) return gki_space_of(z, node->kids[!gki_is_reference(node->kids[0]->type)]);
    if (node->kind == GK_CALL_OF && node->op != GKI_FLAT) return GKI_PRIVATE_SPACE;
    if (node->kind != GK_SELECT) return gki_space_of(z, node->kids[0]);
    gki_space space = gki_space_of(z, node->kids[1]);
    if (space != gki_space_of(z, node->kids[2]))
        gki_fail(z->cx, node->span,
                 "a pointer has one address space, but these arms point into different kinds of memory");
    return space;
}

/* Whether C knows an array's rows. Otherwise it is a pointer, and subscripts are multiplied out. */
static bool has_rows(const gki_legalizer *z, const gk_node *array) {
    if (array->kind == GK_INDEX) return has_rows(z, array->kids[0]);
    if (array->kind != GK_NAME) return array->kind == GK_FIELD;
    const gk_node *decl = array->decl;
    return decl->kind == GK_VARIABLE && gki_is_array(decl->type) &&
           (decl->flags & GKI_GLOBAL || !z->instance->at_launch[decl->slot]);
}

/* An extreme that is only compared, or used as a subscript, feeds no other. It stays visible, so that a loop with
 * such a limit still unrolls, and a thread's array stays in registers. */
static gk_node *visible(const gk_node *node) {
    bool is_extreme = gki_calls(node, GKI_MIN) || gki_calls(node, GKI_MAX) || gki_calls(node, GKI_CLAMP);
    return is_extreme ? gki_with_flags(node, node->flags | GKI_FEEDS_NO_EXTREME) : (gk_node *)node;
}

static gk_node *as_offset(gki_legalizer *z, const gk_node *integer, bool scaled) {
    const gki_type *type = gki_sized(z, gki_promoted(integer->type));
    /* Compilers warn of a char as a subscript. */
    bool exactly = z->unit->wide || integer->type->scalar == GK_CHAR;
    gk_node *value = gki_c_value(z, visible(integer),
                                 type->size < 8 && z->unit->wide && scaled ? gki_scalar(GK_LONG) : type, exactly);

    return value->flags & GKI_PARENS ? gki_with_flags(value, value->flags & ~(uint32_t)GKI_PARENS) : value;
}

static gk_node *extent_of(gki_legalizer *z, const gki_type *array) {
    const gk_node *extent = array->extent;
    bool is_named = extent->kind == GK_NAME && extent->decl && extent->decl->flags & GKI_GLOBAL;
    return gki_known(extent) && !is_named ? gki_int(z->cx, extent->value.integer) : as_offset(z, extent, true);
}

/* The pointer that a chain of subscripts starts from. `*offset` counts in rows of the chain's own type. */
static gk_node *follow_subscripts(gki_legalizer *z, const gk_node *node, bool is_read, gk_node **offset) {
    if (node->kind != GK_INDEX) return gki_c_place(z, node, is_read || gki_is_pointer(node->type));
    const gk_node *array = node->kids[0];
    gk_node *start =
        gki_is_array(array->type) ? follow_subscripts(z, array, is_read, offset) : gki_c_expression(z, array);
    gk_node *index = as_offset(z, node->kids[1], false);
    *offset = *offset ? gki_binary(GKI_ADD, gki_binary(GKI_MUL, *offset, extent_of(z, array->type)), index) : index;
    return start;
}

gk_node *gki_c_place(gki_legalizer *z, const gk_node *place, bool is_read) {
    gk_node *offset = NULL;
    if (place->kind == GK_NAME) {
        if (place->decl->flags & GKI_GLOBAL) return gki_name(z->cx, gki_c_constant(z, place->decl));
        z->instance->read[place->decl->slot] |= is_read;
        return gki_name(z->cx, gki_c_variable_name(z, place->decl));
    }
    if (place->kind == GK_FIELD)
        return gki_field(gki_c_place(z, place->kids[0], is_read), gki_c_name(z, place->name, GKI_AS_FIELD));
    if (place->kind != GK_INDEX) return gki_c_expression(z, place);
    if (has_rows(z, place))
        return gki_index(gki_c_place(z, place->kids[0], is_read), as_offset(z, place->kids[1], false));
    gk_node *start = follow_subscripts(z, place, true, &offset);
    if (!gki_is_array(place->type)) return gki_index(start, offset);
    for (const gki_type *row = place->type; gki_is_array(row); row = row->element)
        offset = gki_binary(GKI_MUL, offset, extent_of(z, row));
    return gki_binary(GKI_ADD, start, offset);
}

/* An array as a value is a pointer to its first element. */
static gk_node *read_place(gki_legalizer *z, const gk_node *place) {
    gk_node *value = gki_c_place(z, place, true);
    for (int rank = has_rows(z, place) ? gki_rank(place->type) : 0; rank > 1; rank--)
        value = gki_index(value, gki_int(z->cx, 0));
    return value;
}

gk_node *gki_c_condition(gki_legalizer *z, const gk_node *node) {
    bool as_is = gki_is_integer(node->type) && !gki_known(node) && !gki_is_op(node, GK_BINARY, GKI_SHL) &&
                 !gki_is_op(node, GK_BINARY, GKI_MUL) && node->kind != GK_SELECT;
    return as_is ? gki_c_expression(z, node) : gki_c_value(z, node, gki_scalar(GK_BOOL), false);
}

static bool is_true(const gk_node *constant) {
    return gki_convert_value(constant->value, constant->type, gki_scalar(GK_BOOL)).integer;
}

/* OpenCL compilers warn of a constant right operand, unless it is spelt true or false. */
static gk_node *logical(gki_legalizer *z, const gk_node *node) {
    gk_node *operands[2];
    for (int i = 0; i < 2; i++) {
        const gk_node *kid = node->kids[i];
        operands[i] =
            gki_known(kid) ? gki_c_literal(z, node->type, gki_integer_value(is_true(kid))) : gki_c_condition(z, kid);
        if (i == 0 && gki_known(kid) && is_true(kid) == (node->op == GKI_OR)) return operands[0];
    }
    return gki_binary(node->op, operands[0], operands[1]);
}

/* Two operands, converted so that C computes in `type`. */
static void convert_operands(gki_legalizer *z, gk_node *const operands[2], const gki_type *type,
                             gk_node *converted[2]) {
    bool c_agrees =
        gki_common_type(gki_sized(z, operands[0]->type), gki_sized(z, operands[1]->type)) == gki_sized(z, type);
    for (int i = 0; i < 2; i++) converted[i] = gki_c_value(z, operands[i], type, !c_agrees);
}

static gk_node *shift(gki_legalizer *z, const gk_node *node) {
    const gki_type *type = gki_sized(z, node->type);
    const gk_node *count = node->kids[1];
    int64_t mask = 8 * (int64_t)type->size - 1;
    /* An isize shifts right as a long would, whatever its width. */
    if (node->type->scalar == GKI_ISIZE && !(gki_known(count) && (count->value.integer & 63) < 32)) {
        gk_node *by =
            gki_binary(GKI_BIT_AND, gki_c_value(z, count, gki_promoted(count->type), false), gki_int(z->cx, 63));
        return gki_c_cast(z, type, gki_binary(node->op, gki_c_value(z, node->kids[0], gki_scalar(GK_LONG), true), by));
    }
    gk_node *value = gki_c_value(z, node->kids[0], type, gki_sized(z, gki_promoted(node->kids[0]->type)) != type);
    if (gki_known(count) && (count->value.integer & ~mask))
        return gki_binary(node->op, value, gki_int(z->cx, count->value.integer & mask));
    gk_node *by = gki_c_expression(z, count);
    return gki_binary(node->op, value, gki_known(count) ? by : gki_binary(GKI_BIT_AND, by, gki_int(z->cx, mask)));
}

/* Compilers warn of a comparison that an operand's type decides. Gives its value, or NULL. */
static gk_node *decided_comparison(gki_legalizer *z, const gk_node *node, const gki_type *type) {
    int side = gki_known(node->kids[0]);
    const gk_node *variable = node->kids[side], *constant = node->kids[!side];
    if (!gki_known(constant) || gki_known(variable) || !gki_is_integer(type) || variable->effects & GKI_VISIBLE ||
        (!gki_is_unsigned(variable->type) && (variable->type->size == 8 || gki_is_unsigned(type))))
        return NULL;
    gki_value operands[2], results[2], least = gki_extreme(variable->type, false),
                                       greatest = gki_extreme(variable->type, true), low, high;
    operands[!side] = gki_convert_value(constant->value, constant->type, type);
    for (int end = 0; end < 2; end++) {
        operands[side] = end ? greatest : least;
        gki_apply_binary(node->op, type, operands[0], operands[1], &results[end]);
    }
    gki_apply_binary(GKI_LT, type, least, operands[!side], &low);
    gki_apply_binary(GKI_LT, type, operands[!side], greatest, &high);
    bool between = low.integer && high.integer;
    return results[0].integer == results[1].integer && !between ? gki_c_literal(z, node->type, results[0]) : NULL;
}

static gk_node *binary(gki_legalizer *z, const gk_node *node) {
    gki_operator op = node->op;
    gki_operator_class class = gki_operators[op].class;
    gk_node *const *kids = node->kids, *operands[2];
    if (class == GKI_LOGICAL) return logical(z, node);
    if (gki_is_reference(kids[0]->type) || gki_is_reference(kids[1]->type)) {
        if (!gki_is_pointer(node->type) && gki_space_of(z, kids[0]) != gki_space_of(z, kids[1]))
            gki_fail(z->cx, node->span, "these pointers are into different kinds of memory");
        gk_node *result = gki_binary(op, gki_c_expression(z, kids[0]), gki_c_expression(z, kids[1]));
        return node->type->scalar == GKI_ISIZE ? gki_c_cast(z, node->type, result) : result;
    }
    if (class == GKI_SHIFT)
        return gki_known(node) && op == GKI_SHL && (node->value.integer <= 0 || node->value.integer >> 30)
                   ? gki_c_literal(z, node->type, node->value)
                   : shift(z, node);
    const gki_type *type = gki_operation_type(op, kids[0]->type, kids[1]->type);
    gk_node *decided = class == GKI_COMPARISON ? decided_comparison(z, node, gki_sized(z, type)) : NULL;
    if (decided) return decided;
    convert_operands(z, class == GKI_COMPARISON ? (gk_node *[]){visible(kids[0]), visible(kids[1])} : kids, type,
                     operands);
    if (op == GKI_DIV && type->scalar == GK_FLOAT) gki_helper_name(z, "rounding", NULL, 0);
    bool divides = (op == GKI_DIV || op == GKI_MOD) && gki_is_integer(type);
    bool may_trap = gki_known(kids[1])
                        ? kids[1]->value.integer == 0 || (kids[1]->value.integer == -1 && z->unit->traps_division)
                        : z->unit->traps_division;
    if ((op == GKI_MUL && gki_is_floating(type) && z->cx->options[GK_EXACT] && !gki_known(node)) ||
        (divides && may_trap))
        return gki_call(z->cx, gki_typed_helper(z, gki_operators[op].word, type), 2, operands);
    return gki_binary(op, operands[0], operands[1]);
}

static gk_node *unary(gki_legalizer *z, const gk_node *node) {
    const gk_node *operand = node->kids[0];
    if (node->op == GKI_NOT) return gki_unary(GKI_NOT, gki_c_condition(z, operand));
    if (gki_operators[node->op].class == GKI_MEMORY) return gki_unary(node->op, gki_c_expression(z, operand));
    if (gki_known(node) && gki_is_unsigned(node->type) && node->op == GKI_NEG)
        return gki_c_literal(z, node->type, node->value);
    gk_node *result = gki_unary(node->op, gki_c_value(z, operand, node->type, operand->type->scalar == GK_BOOL));
    /* A comparison written out can become a min too. Source that people read keeps its plain minus. */
    bool may_lose_sign = node->op == GKI_NEG && !gki_known(node) && gki_sized(z, node->type)->scalar == GK_INT;
    return may_lose_sign && z->unit->has_offsets ? gki_c_apart(z, result) : result;
}

static gk_node *choose(gki_legalizer *z, const gk_node *node) {
    gk_node *arms[2];
    if (gki_is_pointer(node->type)) gki_space_of(z, node);
    if (gki_is_scalar(node->type) && node->type->scalar != GK_BOOL)
        convert_operands(z, node->kids + 1, node->type, arms);
    else
        for (int i = 0; i < 2; i++) arms[i] = gki_c_expression(z, node->kids[1 + i]);
    /* C++ does not promote arms that have one type, which overloads would notice; sums do not. */
    gk_node *result = gki_select(gki_c_condition(z, node->kids[0]), arms[0], arms[1]);
    bool narrow = gki_is_integer(node->type) && node->type->scalar != GK_BOOL &&
                  node->kids[1]->type == node->kids[2]->type && node->kids[1]->type->size < 4;
    return narrow ? gki_c_cast(z, node->type, result) : result;
}

static gk_node *call_function(gki_legalizer *z, const gk_node *call) {
    const gk_node *callee = call->decl, *parameters = callee->kids[GKI_PARAMETERS];
    gki_space *spaces = GKI_NEW(z->cx, gki_space, call->count + 1);
    gki_nodes arguments = {0};
    for (size_t i = 0; i < call->count; i++) {
        const gki_type *type = parameters->kids[i]->type;
        if (gki_is_reference(type)) spaces[i] = gki_space_of(z, call->kids[i]);
        gk_node *argument = gki_c_value(z, call->kids[i], type, false);
        GKI_PUSH(z->cx, &arguments, argument);
    }
    gki_bindings sizes = callee->decl->count ? gki_call_bindings(call) : (gki_bindings){0};
    for (size_t i = 0; i < callee->decl->count; i++) {
        gk_node *size = extent_of(z, &(gki_type){.extent = sizes.items[i].value});
        GKI_PUSH(z->cx, &arguments, size);
    }
    if (callee->effects & GKI_FAULTS && z->unit->reports_faults)
        GKI_PUSH(z->cx, &arguments, gki_name(z->cx, "gk_fault"));
    if (callee->effects & GKI_EXCHANGES) GKI_PUSH(z->cx, &arguments, gki_name(z->cx, "gk_scratch"));
    return gki_call(z->cx, gki_c_function(z, callee, spaces), arguments.count, arguments.items);
}

static gk_node *literal(gki_legalizer *z, const gk_node *node) {
    gk_node *value = gki_c_literal(z, node->type, node->value);
    const char *spelling = node->name;
    /* OpenCL C has no binary literals, and a character's type differs between the targets. */
    bool portable = spelling && value->kind == GK_LITERAL && !strpbrk(spelling, "'pP") &&
                    !(spelling[0] == '0' && (spelling[1] | 32) == 'b');
    /* A long or a large floating literal may lie midway between two values, where compilers differ. */
    if (portable && gki_is_floating(node->type)) portable = strlen(spelling) <= 8 && node->value.real < 1e7;
    if (portable) value->name = spelling;
    if (spelling && spelling[0] == '\'' && spelling[1] != '\\' && node->value.integer >= ' ')
        return gki_c_cast(z, node->type, gki_name(z->cx, spelling));
    return value;
}

static gk_node *translate(gki_legalizer *z, const gk_node *node) {
    switch (node->kind) {
    case GK_LITERAL: return literal(z, node);
    case GK_STRING: return gki_clone(node);
    case GK_UNARY: return unary(z, node);
    case GK_BINARY: return binary(z, node);
    case GK_SELECT: return choose(z, node);
    case GK_CALL_OF:
        if (node->decl) return call_function(z, node);
        if (node->op == GKI_CONSTRUCT) return gki_c_value(z, node->kids[0], node->type, true);
        return gki_known(node) ? gki_c_literal(z, node->type, node->value) : gki_c_builtin(z, node);
    default:
        return node->decl || node->kind != GK_NAME ? read_place(z, node) : gki_c_literal(z, node->type, node->value);
    }
}

gk_node *gki_c_expression(gki_legalizer *z, const gk_node *node) {
    gk_node *value = translate(z, node);
    value->flags |= node->flags & GKI_PARENS;
    return value;
}

/* A constant's initialiser is folded, and one constant within another is written out again. */
static const gk_node *constant_part(const gk_node *value) {
    while (!gki_known(value) && value->kind == GK_NAME) value = value->decl->kids[1];
    return value;
}

gk_node *gki_c_initialiser(gki_legalizer *z, const gk_node *value, const gki_type *type, bool is_constant) {
    if (is_constant) value = constant_part(value);
    if (gki_is_scalar(type) && value->kind == GK_BRACES) value = value->count ? value->kids[0] : gki_int(z->cx, 0);
    bool listed = value->kind == GK_BRACES || (is_constant && gki_calls(value, GKI_CONSTRUCT));
    if (is_constant && gki_is_scalar(type))
        return value->kind == GK_LITERAL && value->type == type
                   ? literal(z, value)
                   : gki_c_literal(z, type, gki_convert_value(value->value, value->type, type));
    bool spreads =
        is_constant && gki_is_vector(type) && (listed ? value->kind != GK_BRACES && value->count == 1 : true);
    if (gki_is_scalar(type) || (!listed && !spreads)) return gki_c_value(z, value, type, value->kind != GK_LITERAL);
    gki_nodes parts = {0};
    for (size_t i = 0; i < (spreads ? (size_t)type->lanes : value->count); i++) {
        gk_node *part = gki_c_initialiser(z, spreads ? (listed ? value->kids[0] : value) : value->kids[i],
                                          gki_part_type(type, i), is_constant);
        GKI_PUSH(z->cx, &parts, part);
    }
    if (!parts.count) GKI_PUSH(z->cx, &parts, gki_int(z->cx, 0));
    return gki_make(z->cx, GK_BRACES, parts.count, parts.items);
}

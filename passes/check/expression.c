/* Checking expressions other than calls, and folding those that are constant. */
#include "passes/check/checker.h"

#include <string.h>

gk_node *gki_checked_copy(const gk_node *model, size_t count, gk_node *const kids[]) {
    gk_node head = *model;
    head.flags &= ~(uint32_t)GKI_FACTS;
    head.decl = NULL;
    head.type = &gki_mistake_type;
    if (head.kind == GK_CALL_OF) head.op = GKI_NO_BUILTIN;
    return gki_rebuild(&head, count, kids);
}

bool gki_has_mistaken_kid(const gk_node *node) {
    GKI_EACH (kid, node)
        if (kid->type == &gki_mistake_type) return true;
    return false;
}

const gki_type *gki_mistake(gki_checker *c, const gk_node *at, const char *format, ...) {
    gki_text text = {.cx = c->cx};
    va_list arguments;
    va_start(arguments, format);
    gki_append_list(&text, format, arguments);
    va_end(arguments);
    gki_report(c->cx, at->span, "%s", gki_string(&text));
    return &gki_mistake_type;
}

gk_node *gki_check_in_mode(gki_checker *c, gk_node *expression, bool elementwise) {
    bool before = c->scope->elementwise;
    c->scope->elementwise = elementwise;
    expression = gki_check_expression(c, expression);
    c->scope->elementwise = before;
    return expression;
}

static bool check_truth(gki_checker *c, const gk_node *at, const gki_type *type) {
    if (gki_is_scalar(type) || type->kind == GKI_MISTAKE) return gki_is_scalar(type);
    gki_mistake(c, at, "a condition is a scalar, but this is %s", gki_type_text(c->cx, type));
    if (gki_is_array(type)) gki_hint("reduce it with any(...) or all(...)");
    return false;
}

gk_node *gki_check_condition(gki_checker *c, gk_node *condition) {
    condition = gki_check_in_mode(c, condition, c->scope->on_host);
    check_truth(c, condition, condition->type);
    return condition;
}

gk_node *gki_check_integer(gki_checker *c, gk_node *expression, const char *role) {
    expression = gki_check_in_mode(c, expression, false);
    const gki_type *type = expression->type;
    if (type->kind == GKI_MISTAKE || (gki_is_scalar(type) && gki_is_integer(type))) return expression;
    expression = gki_with_flags(expression, 0);
    expression->type =
        gki_mistake(c, expression, "%s must be an integer, but this is %s", role, gki_type_text(c->cx, type));
    if (gki_is_floating(type)) gki_hint("int(x) truncates it");
    return expression;
}

static gki_value value_as(const gk_node *constant, const gki_type *type) {
    return gki_convert_value(constant->value, constant->type, type);
}

static bool truth_of(const gk_node *constant) { return value_as(constant, gki_scalar(GK_BOOL)).integer; }

static void settle_constant(gki_checker *c, gk_node *node, const char *fault) {
    if (!fault)
        node->flags |= GKI_KNOWN;
    else if (c->strict && !c->scope->unreached)
        node->type = gki_mistake(c, node, "%s in a constant", fault);
}

void gki_check_divisor(gki_checker *c, gki_operator op, const gki_type *type, const gk_node *divisor) {
    if ((op == GKI_DIV || op == GKI_MOD) && gki_is_integer(type) && gki_known(divisor) && !divisor->value.integer &&
        c->strict && !c->scope->unreached)
        gki_mistake(c, divisor, "integer division by zero");
}

/* An array in arithmetic stands for the address of its first element. */
static const gki_type *decayed(gki_checker *c, const gk_node *operand) {
    const gki_type *type = gki_value_type(c, operand);
    if (!gki_is_array(type)) return type;
    if (gki_rank(type) > 1) return gki_mistake(c, operand, "this array has several axes; index it, or use flat(...)");
    const gki_type *pointer = gki_pointer_type(c->cx, type->element, !gki_is_writable(operand));
    return gki_check_passes(c, operand, pointer, false) ? pointer : &gki_mistake_type;
}

static const gki_type *pointer_arithmetic(gki_operator op, const gki_type *left, const gki_type *right) {
    if (gki_is_pointer(left) && gki_same_type(left, right)) {
        if (gki_operators[op].class == GKI_COMPARISON) return gki_scalar(GK_BOOL);
        return op == GKI_SUB ? gki_scalar(GKI_ISIZE) : NULL;
    }
    if (op == GKI_ADD && gki_is_pointer(right) && gki_is_scalar(left) && gki_is_integer(left)) return right;
    bool offset = gki_is_pointer(left) && gki_is_scalar(right) && gki_is_integer(right);
    return offset && (op == GKI_ADD || op == GKI_SUB) ? left : NULL;
}

const gki_type *gki_binary_type(gki_checker *c, const gk_node *at, gki_operator op, const gki_type *left,
                                const gki_type *right) {
    const gki_operator_row *row = &gki_operators[op];
    if (left->kind == GKI_MISTAKE || right->kind == GKI_MISTAKE) return &gki_mistake_type;
    if (row->class == GKI_LOGICAL)
        return check_truth(c, at, left) && check_truth(c, at, right) ? gki_scalar(GK_BOOL) : &gki_mistake_type;
    bool numbers = gki_is_number(left) && gki_is_number(right);
    const gki_type *type = numbers ? gki_operation_type(op, left, right) : pointer_arithmetic(op, left, right);
    if (!type) {
        gki_mistake(c, at, "'%s' does not apply to %s and %s", row->spelling, gki_type_text(c->cx, left),
                    gki_type_text(c->cx, right));
        if (gki_is_reference(left) || gki_is_reference(right))
            gki_hint("index it; whole arrays combine only in a reduction, or where a program assigns to an array");
        return &gki_mistake_type;
    }
    if (!numbers || row->class == GKI_ARITHMETIC) return type;
    if (row->class == GKI_COMPARISON)
        return type->lanes == 1 ? gki_scalar(GK_BOOL) : gki_mistake(c, at, "vectors are compared field by field");
    if (gki_is_integer(left) && gki_is_integer(right)) return type;
    gki_mistake(c, at, "'%s' needs integers, but has %s", row->spelling, (gki_is_integer(left) ? right : left)->name);
    if (op == GKI_MOD || op == GKI_BIT_XOR)
        gki_hint("for floating values there is %s(x, y)", op == GKI_MOD ? "fmod" : "pow");
    return &gki_mistake_type;
}

/* Checks an operand that is skipped if `skipped` holds, where a constant's faults do not count. */
static gk_node *check_unless(gki_checker *c, gk_node *operand, bool skipped) {
    bool before = c->scope->unreached;
    c->scope->unreached = before || skipped;
    operand = gki_check_expression(c, operand);
    c->scope->unreached = before;
    return operand;
}

static gk_node *check_binary(gki_checker *c, gk_node *source) {
    gki_operator op = source->op;
    bool logical = gki_operators[op].class == GKI_LOGICAL;
    gk_node *left = gki_check_expression(c, source->kids[0]);
    bool decided = logical && gki_known(left) && truth_of(left) == (op == GKI_OR);
    gk_node *right = check_unless(c, source->kids[1], decided), *node = gki_checked_copy(source, GKI_KIDS(left, right));
    const gki_type *left_type = decayed(c, left), *type = gki_binary_type(c, node, op, left_type, decayed(c, right));
    node->type = gki_spread(c, node, type);
    if (!gki_known(left)) gki_check_divisor(c, op, type, right);
    if (!gki_is_scalar(node->type) || !gki_known(left) || (!gki_known(right) && !decided)) return node;
    if (logical) {
        node->value.integer = truth_of(decided ? left : right);
        settle_constant(c, node, NULL);
    } else {
        type = gki_operation_type(op, left->type, right->type);
        settle_constant(c, node, gki_apply_binary(op, type, value_as(left, type), value_as(right, type), &node->value));
    }
    return node;
}

static const gki_type *address_type(gki_checker *c, const gk_node *place) {
    gk_node *root = gki_root(place);
    if (!gki_is_place(place) || gki_is_reference(place->type) ||
        (place->kind == GK_NAME && (!root || root->kind == GK_RANGE || root->kind == GK_SIZE || gki_known(place))))
        return gki_mistake(c, place, "'&' applies to an element, a field or a variable that is no pointer");
    if (root) root->flags |= GKI_ADDRESSED;
    return gki_pointer_type(c->cx, place->type, !gki_is_writable(place) || (root && root->flags & GKI_IN_EXTENT));
}

static gk_node *check_unary(gki_checker *c, gk_node *source) {
    gki_operator op = source->op;
    bool memory = gki_operators[op].class == GKI_MEMORY;
    gk_node *operand = gki_check_in_mode(c, source->kids[0], c->scope->elementwise && !memory);
    gk_node *node = gki_checked_copy(source, 1, &operand);
    const gki_type *type = memory ? operand->type : gki_value_type(c, operand);
    if (type->kind == GKI_MISTAKE) return node;
    if (op == GKI_ADDRESS) {
        node->type = address_type(c, operand);
    } else if (op == GKI_DEREF && gki_is_array(type) && !gki_is_array(type->element)) {
        return gki_check_expression(c, gki_index(source->kids[0], gki_int(c->cx, 0)));
    } else if (op == GKI_DEREF && gki_is_pointer(type)) {
        node->type = type->element;
    } else if (op == GKI_NOT) {
        if (check_truth(c, operand, type)) node->type = gki_spread(c, node, gki_scalar(GK_BOOL));
    } else if (!memory && (op == GKI_BIT_NOT ? gki_is_integer(type) : gki_is_number(type))) {
        node->type = gki_spread(c, node, gki_promoted(type));
    } else {
        gki_mistake(c, node, "'%s' does not apply to %s", gki_operators[op].spelling, gki_type_text(c->cx, type));
        if (op == GKI_DEREF && gki_is_number(type)) gki_hint("for a power, write pow(x, y)");
    }
    if (gki_known(operand) && gki_is_scalar(node->type))
        settle_constant(c, node,
                        gki_apply_unary(op, gki_promoted(type), value_as(operand, gki_promoted(type)), &node->value));
    return node;
}

static const gki_type *either_type(gki_checker *c, const gk_node *select, const gki_type *a, const gki_type *b) {
    if (a->kind == GKI_MISTAKE || b->kind == GKI_MISTAKE) return &gki_mistake_type;
    if (a == b && a->scalar == GK_BOOL) return a;
    if (gki_is_number(a) && gki_is_number(b) && gki_common_type(a, b)) return gki_common_type(a, b);
    if (gki_same_type(a, b) && (a->kind == GKI_RECORD || gki_is_pointer(a))) return a->is_const ? a : b;
    return gki_mistake(c, select, "the arms of '?:' are %s and %s", gki_type_text(c->cx, a), gki_type_text(c->cx, b));
}

static gk_node *check_select(gki_checker *c, gk_node *source) {
    gk_node *condition = gki_check_expression(c, source->kids[0]);
    bool known = gki_known(condition), first = known && truth_of(condition);
    gk_node *then = check_unless(c, source->kids[1], known && !first),
            *otherwise = check_unless(c, source->kids[2], first);
    gk_node *node = gki_checked_copy(source, GKI_KIDS(condition, then, otherwise)), *chosen = first ? then : otherwise;
    if (!check_truth(c, condition, gki_value_type(c, condition))) return node;
    const gki_type *then_type = decayed(c, then);
    node->type = gki_spread(c, node, either_type(c, node, then_type, decayed(c, otherwise)));
    if (known && gki_known(chosen) && gki_is_scalar(node->type)) {
        node->value = value_as(chosen, node->type);
        settle_constant(c, node, NULL);
    }
    return node;
}

/* The part of a constant table, vector or struct that is written out in its initialiser; or NULL. */
static const gk_node *written_part(const gk_node *whole, size_t position);

static const gk_node *written_value(const gk_node *node) {
    if (node->kind == GK_NAME)
        return node->decl && node->decl->flags & GKI_GLOBAL ? written_value(node->decl->kids[1]) : NULL;
    if (node->kind == GK_FIELD) return written_part(node->kids[0], node->slot);
    if (node->kind != GK_INDEX) return node;
    return gki_known(node->kids[1]) ? written_part(node->kids[0], (size_t)node->kids[1]->value.integer) : NULL;
}

static const gk_node *written_part(const gk_node *whole, size_t position) {
    whole = written_value(whole);
    bool listed = whole && (whole->kind == GK_BRACES || (gki_calls(whole, GKI_CONSTRUCT) && whole->count > 1));
    if (!listed || position >= whole->count || whole->effects) return NULL;
    return gki_known(whole->kids[position]) ? whole->kids[position] : written_value(whole->kids[position]);
}

static gk_node *fold_part(gk_node *node) {
    const gk_node *part = gki_is_scalar(node->type) ? written_value(node) : NULL;
    if (part && gki_known(part) && !(node->effects & GKI_VISIBLE)) {
        node->value = value_as(part, node->type);
        node->flags |= GKI_KNOWN;
    }
    return node;
}

static gk_node *check_index(gki_checker *c, gk_node *source) {
    gk_node *array = gki_check_in_mode(c, source->kids[0], false);
    gk_node *index = gki_check_integer(c, source->kids[1], "an index"),
            *node = gki_checked_copy(source, GKI_KIDS(array, index));
    const gki_type *type = array->type;
    const gk_node *root = gki_root(array);
    if (gki_has_mistaken_kid(node)) return node;
    if (!gki_is_reference(type)) {
        gki_mistake(c, node, "this is %s, which cannot be indexed", gki_type_text(c->cx, type));
        if (gki_is_vector(type)) gki_hint("a vector has the fields x, y, z and w");
        return node;
    }
    node->type = type->element;
    if (c->strict && !c->scope->unreached && gki_is_array(type) && !type->boundary && gki_known(index) &&
        (index->value.integer < 0 || (gki_known(type->extent) && index->value.integer >= type->extent->value.integer)))
        gki_mistake(c, index, "the index %lld is outside '%s'", (long long)index->value.integer,
                    root ? root->name : "the array");
    return fold_part(node);
}

/* A field's position is left in `slot`. */
static gk_node *check_field(gki_checker *c, gk_node *source) {
    gk_node *node = gki_checked_copy(source, GKI_KIDS(gki_check_expression(c, source->kids[0])));
    const gki_type *whole = gki_value_type(c, node->kids[0]);
    const char *lane = node->name[1] ? NULL : strchr("xyzw", node->name[0]);
    const gk_node *field = whole->kind == GKI_RECORD ? gki_field_named(whole, node->name) : NULL;
    if (field) {
        node->slot = field->slot;
        node->type = gki_spread(c, node, field->type);
    } else if (gki_is_vector(whole) && lane && 4 - (int)strlen(lane) < whole->lanes) {
        node->slot = 4 - (uint32_t)strlen(lane);
        node->type = gki_spread(c, node, gki_scalar(whole->scalar));
    } else if (whole->kind != GKI_MISTAKE) {
        gki_suggestion suggestion = {.wanted = node->name};
        gki_mistake(c, node, "%s has no field '%s'", gki_type_text(c->cx, whole), node->name);
        for (size_t i = 0; whole->kind == GKI_RECORD && gki_field_at(whole, i); i++)
            gki_consider(&suggestion, gki_field_at(whole, i)->name);
        if (suggestion.best) gki_hint("did you mean '%s'?", suggestion.best);
    }
    return fold_part(node);
}

static gk_node *check_sequence(gki_checker *c, gk_node *source) {
    size_t outer = gki_open_block(c), last = source->count - 1;
    gk_node *draft = gki_clone(source);
    for (size_t i = 0; i < last; i++) draft->kids[i] = gki_check_statement(c, source->kids[i]);
    draft->kids[last] = gki_check_expression(c, source->kids[last]);
    gki_close_scope(c, outer);
    gk_node *node = gki_checked_copy(source, source->count, draft->kids);
    node->type = draft->kids[last]->type;
    return node;
}

static gk_node *check_kind(gki_checker *c, gk_node *source) {
    switch (source->kind) {
    case GK_LITERAL: return source;
    case GK_NAME: return gki_check_name(c, source);
    case GK_UNARY: return check_unary(c, source);
    case GK_BINARY: return check_binary(c, source);
    case GK_SELECT: return check_select(c, source);
    case GK_INDEX: return check_index(c, source);
    case GK_FIELD: return check_field(c, source);
    case GK_CALL_OF: return gki_check_call(c, source, false);
    case GKI_SEQUENCE: return check_sequence(c, source);
    default: break;
    }
    gk_node *node = gki_checked_copy(source, source->count, source->kids);
    if (source->kind == GK_STRING)
        node->type = &gki_text_type;
    else
        gki_mistake(c, node,
                    source->kind == GK_GENERATOR ? "only a reduction or a scan takes 'for'"
                                                 : "a value must stand here");
    return node;
}

gk_node *gki_check_expression(gki_checker *c, gk_node *expression) {
    gki_descend(c, expression);
    expression = check_kind(c, expression);
    c->depth--;
    return expression;
}

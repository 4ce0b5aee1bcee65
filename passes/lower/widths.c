/* Giving floating literals their widths: the other operand's, else that of the place where the value goes. */
#include "passes/lower/passes.h"

typedef struct settler {
    gk_type place;          /* the width that an unsized value takes here */
    const gki_type *result; /* of the function */
} settler;

static gk_type width_of(const gki_type *type, gk_type place) {
    gk_type scalar = type ? gki_leaf(gki_is_pointer(type) ? type->element : type)->scalar : GK_NO_TYPE;
    return scalar == GKI_UNSIZED ? place : scalar == GK_FLOAT || scalar == GK_HALF ? GK_FLOAT : GK_DOUBLE;
}

static gk_type width_in_call(const gk_node *call, size_t index, gk_type place) {
    gki_rule rule = gki_rule_of(call);
    if (call->decl) return width_of(call->decl->kids[GKI_PARAMETERS]->kids[index]->type, GK_DOUBLE);
    if (call->op == GKI_CONSTRUCT && gki_leaf(call->type)->kind == GKI_RECORD)
        return width_of(gki_part_type(gki_leaf(call->type), index), GK_DOUBLE);
    if (rule == GKI_RULE_PREDICATE) return width_of(gki_operand_type(call), GK_DOUBLE);
    if (rule == GKI_RULE_ATOMIC) return width_of(call->kids[0]->type, GK_DOUBLE);
    if (rule == GKI_RULE_REINTERPRET)
        return call->kids[0]->type->size == gki_leaf(call->kids[1]->type)->size ? GK_DOUBLE : GK_FLOAT;
    return width_of(call->type, place);
}

static gk_type width_of_kid(const gk_node *node, size_t index, const settler *s) {
    switch (node->kind) {
    case GK_VARIABLE: return width_of(node->type, GK_DOUBLE);
    case GK_ASSIGN: return width_of(node->kids[0]->type, GK_DOUBLE);
    case GK_RETURN: return width_of(s->result, GK_DOUBLE);
    case GK_BRACES: return width_of(gki_part_type(node->type, index), GK_DOUBLE);
    case GK_CALL_OF: return width_in_call(node, index, s->place);
    case GK_GENERATOR: return s->place;
    case GK_SELECT: return index == 0 ? GK_DOUBLE : width_of(node->type, s->place);
    case GK_BINARY:
        if (gki_operators[node->op].class == GKI_COMPARISON) return width_of(node->kids[!index]->type, GK_DOUBLE);
        return width_of(node->type, s->place);
    default: return width_of(node->type, s->place);
    }
}

static gk_node *sized_literal(const gk_node *node, gk_type width) {
    gk_context *cx = node->cx;
    gk_node *literal = gki_literal(cx, width == GK_FLOAT ? GK_FLOAT : GKI_UNSIZED, node->value);
    literal->span = node->span;
    literal->value = gki_convert_value(node->value, gki_scalar(GK_DOUBLE), gki_scalar(width));
    if (width == GK_DOUBLE && node->kind == GK_LITERAL) literal->name = node->name;
    return gki_convert(literal, gki_scalar(width));
}

static gk_node *settle(gk_node *node, settler s) {
    bool is_built_in = node->kind == GK_NAME && !node->decl && gki_known(node);
    if (node->kind == GK_LITERAL || is_built_in) {
        if (node->type->scalar == GKI_UNSIZED) return sized_literal(node, s.place);
        return is_built_in ? gki_number(node->cx, node->type, node->value) : node;
    }
    gki_rule rule = gki_rule_of(node);
    bool floats =
        rule == GKI_RULE_MATH || rule == GKI_RULE_PREDICATE || (rule == GKI_RULE_GEOMETRY && node->op > GKI_CROSS);
    gk_node *draft = NULL;
    for (size_t i = 0; i < node->count; i++) {
        const gki_type *type = node->kids[i]->type;
        gk_type width = width_of_kid(node, i, &s);
        gk_node *kid = settle(node->kids[i], (settler){width, s.result});
        /* This settles sin(i), and gives sinf(x) its float. */
        if (floats && gki_leaf(type)->scalar != GKI_UNSIZED &&
            (gki_is_integer(gki_leaf(type)) || width_of(type, width) > width))
            kid = gki_call(node->cx, gki_with_scalar(gki_leaf(type), width)->name, 1, &kid);
        if (kid != node->kids[i] && !draft) draft = gki_clone(node);
        if (draft) draft->kids[i] = kid;
    }
    if (floats && !draft) draft = gki_clone(node);
    if (floats) draft->name = gki_intern(node->cx, gki_builtins[node->op].name);
    return draft ? gki_rebuild(draft, node->count, draft->kids) : node;
}

gk_node *gki_settle_widths(gk_node *decl) { return settle(decl, (settler){GK_DOUBLE, decl->type}); }

/* Printing expressions, with the parentheses that precedence needs and those that the author wrote. */
#include "ast/print.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static const char *floating_text(gk_context *cx, double value, bool single) {
    if (isfinite(value)) return gki_format(cx, "%s%s", gki_floating_text(cx, value, single), single ? "f" : "");
    return isnan(value) ? "NAN" : value > 0 ? "INFINITY" : "-INFINITY";
}

const char *gki_literal_text(const gk_node *literal) {
    gk_context *cx = literal->cx;
    int64_t value = literal->value.integer;
    switch (literal->op) {
    case GK_BOOL: return value ? "true" : "false";
    case GK_INT: return value == INT32_MIN ? "(-2147483647 - 1)" : gki_format(cx, "%" PRId64, value);
    case GK_UINT: return gki_format(cx, "%" PRId64 "u", value);
    case GK_ULONG: return gki_format(cx, "%" PRIu64 "UL", (uint64_t)value);
    case GK_LONG:
        if (value == INT64_MIN) return "(-9223372036854775807 - 1)";
        return gki_format(cx, "%" PRId64 "%s", value, value == (int32_t)value ? "L" : "");
    default: return floating_text(cx, literal->value.real, literal->op == GK_FLOAT);
    }
}

static const char *spelling(const gk_node *literal) {
    return literal->name ? literal->name : gki_literal_text(literal);
}

static void print_string(gki_printer *p, const char *text) {
    static const char PLAIN[] = "\n\t\r\\\"", ESCAPED[] = "ntr\\\"";
    gki_put(p, "\"");
    for (const char *c = text; *c; c++) {
        const char *special = strchr(PLAIN, *c);
        unsigned byte = (unsigned char)*c;
        if (special)
            gki_putf(p, "\\%c", ESCAPED[special - PLAIN]);
        else if (byte < ' ' || byte == 127 || (p->for_c && (byte > 127 || (*c == '?' && c[1] == '?'))))
            gki_putf(p, "\\%03o", byte);
        else
            gki_append_bytes(&p->text, c, 1);
    }
    gki_put(p, "\"");
}

static int precedence_of(const gk_node *node) {
    if (node->kind == GK_SELECT) return GKI_SELECT_PRECEDENCE;
    if (node->kind == GK_BINARY) return gki_operators[node->op].precedence;
    if (node->kind == GK_UNARY || node->flags & GKI_C_CAST) return GKI_UNARY_PRECEDENCE;
    return node->kind == GK_LITERAL && spelling(node)[0] == '-' ? GKI_UNARY_PRECEDENCE : GKI_POSTFIX_PRECEDENCE;
}

static bool starts_with_operator(const gk_node *node) {
    return precedence_of(node) == GKI_UNARY_PRECEDENCE && node->kind != GK_CALL_OF;
}

/* The pairs that readers misjudge, and that C compilers therefore warn about. */
static bool is_unclear(gki_operator outer, const gk_node *operand) {
    gki_operator_class class = gki_operators[outer].class;
    bool bitwise = class == GKI_INTEGRAL && outer != GKI_MOD;
    if (operand->kind != GK_BINARY)
        return gki_is_op(operand, GK_UNARY, GKI_NOT) && (bitwise || class == GKI_COMPARISON);
    if (class == GKI_COMPARISON) return gki_operators[operand->op].class == GKI_COMPARISON;
    if (outer == GKI_OR) return operand->op == GKI_AND;
    return (bitwise || class == GKI_SHIFT) && operand->op != outer;
}

static void print_binary(gki_printer *p, const gk_node *node) {
    int precedence = gki_operators[node->op].precedence;
    for (int side = 0; side < 2; side++) {
        bool clarify = p->for_c && is_unclear(node->op, node->kids[side]);
        gki_print_expression(p, node->kids[side], clarify ? GKI_POSTFIX_PRECEDENCE : precedence + side);
        if (side == 1) break;
        gki_put(p, " ");
        gki_put(p, gki_operators[node->op].spelling);
        gki_put_space(p, precedence);
    }
}

static void print_items(gki_printer *p, const char *open, const gk_node *parent, const char *close) {
    gki_put(p, open);
    p->nesting++;
    for (size_t i = 0; i < parent->count; i++) {
        if (i) gki_put(p, ",");
        if (i) gki_put_space(p, 0);
        gki_print_expression(p, parent->kids[i], 0);
    }
    p->nesting--;
    gki_put(p, close);
}

static void print_range(gki_printer *p, const gk_node *range) {
    int precedence = gki_operators[GKI_SHL].precedence;
    if (gki_present(range->kids[0])) {
        gki_print_expression(p, range->kids[0], precedence);
        gki_put(p, range->flags & GKI_FIRST_EXCLUDED ? " < " : " <= ");
    }
    gki_putf(p, "%s %s ", range->name, range->flags & GKI_END_INCLUDED ? "<=" : "<");
    gki_print_expression(p, range->kids[1], precedence);
}

static void print_call(gki_printer *p, const gk_node *node) {
    if (!(node->flags & GKI_C_CAST)) {
        gki_put(p, node->name);
        print_items(p, "(", node, ")");
        return;
    }
    gki_putf(p, "(%s)", node->name);
    bool ambiguous = starts_with_operator(node->kids[0]) && !p->for_c;
    gki_print_expression(p, node->kids[0], ambiguous ? GKI_POSTFIX_PRECEDENCE : GKI_UNARY_PRECEDENCE);
}

static void print_select(gki_printer *p, const gk_node *node) {
    const gk_node *condition = node->kids[0];
    bool clarify = p->for_c && condition->kind == GK_BINARY && gki_operators[condition->op].class <= GKI_SHIFT;
    gki_print_expression(p, condition, clarify ? GKI_UNARY_PRECEDENCE : GKI_SELECT_PRECEDENCE + 1);
    gki_put_space(p, GKI_SELECT_PRECEDENCE);
    gki_put(p, "? ");
    gki_print_expression(p, node->kids[1], GKI_SELECT_PRECEDENCE + 1);
    gki_put_space(p, GKI_SELECT_PRECEDENCE);
    gki_put(p, ": ");
    gki_print_expression(p, node->kids[2], GKI_SELECT_PRECEDENCE);
}

static void print_bare(gki_printer *p, const gk_node *node) {
    switch (node->kind) {
    case GK_NOTHING: break;
    case GK_LITERAL: gki_put(p, spelling(node)); break;
    case GK_STRING: print_string(p, node->name); break;
    case GK_BINARY: print_binary(p, node); break;
    case GK_SELECT: print_select(p, node); break;
    case GK_CALL_OF: print_call(p, node); break;
    case GK_RANGE: print_range(p, node); break;
    case GK_BRACES: print_items(p, "{", node, "}"); break;
    case GK_LIST: print_items(p, "", node, ""); break;
    case GKI_SEQUENCE: print_items(p, "({", node, "})"); break;
    case GK_UNARY:
        gki_put(p, gki_operators[node->op].spelling);
        gki_print_expression(p, node->kids[0], GKI_UNARY_PRECEDENCE + starts_with_operator(node->kids[0]));
        break;
    case GK_INDEX:
        gki_print_expression(p, node->kids[0], GKI_POSTFIX_PRECEDENCE);
        gki_put(p, "[");
        p->nesting += 2;
        gki_print_expression(p, node->kids[1], 0);
        p->nesting -= 2;
        gki_put(p, "]");
        break;
    case GK_FIELD:
        /* A point after digits would be read as part of the number. */
        gki_print_expression(p, node->kids[0], GKI_POSTFIX_PRECEDENCE + (node->kids[0]->kind == GK_LITERAL));
        gki_putf(p, ".%s", node->name);
        break;
    case GK_GENERATOR:
        gki_print_expression(p, node->kids[1], 0);
        gki_put_space(p, 0);
        print_items(p, "for ", node->kids[0], "");
        break;
    case GK_PARAMETER: gki_print_declarator(p, node); break;
    default: gki_put(p, node->name ? node->name : "...");
    }
}

void gki_print_expression(gki_printer *p, const gk_node *node, int precedence) {
    int own = precedence_of(node);
    bool parenthesise = own < precedence || (node->flags & GKI_PARENS && precedence > 0 && own < GKI_UNARY_PRECEDENCE);
    if (parenthesise) gki_put(p, "(");
    p->nesting += parenthesise;
    print_bare(p, node);
    p->nesting -= parenthesise;
    if (parenthesise) gki_put(p, ")");
}

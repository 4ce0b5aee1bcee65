/* Printing statements and declarations. */
#include "ast/print.h"
#include "ast/shape.h"

#include <string.h>

enum { SHORT_LINE = 100 };

static void print_statement(gki_printer *p, const gk_node *node);

static const gk_node *base_type(const gk_node *type) {
    while (type->kind == GK_ARRAY_TYPE || type->kind == GK_POINTER_TYPE) type = type->kids[0];
    return type;
}

static void print_name_and_extents(gki_printer *p, const char *name, const gk_node *type) {
    if (type->kind == GK_POINTER_TYPE) gki_put(p, "*");
    gki_put(p, name);
    bool one_mode = true;
    for (const gk_node *axis = type; axis->kind == GK_ARRAY_TYPE; axis = axis->kids[0]) {
        gki_put(p, "[");
        p->nesting += 2;
        gki_print_expression(p, axis->kids[1], 0);
        p->nesting -= 2;
        gki_put(p, "]");
        one_mode = one_mode && axis->op == type->op;
    }
    for (const gk_node *axis = type; axis->kind == GK_ARRAY_TYPE && axis->op; axis = axis->kids[0]) {
        gki_putf(p, " %s", gki_boundary_name(axis->op));
        if (one_mode) break;
    }
}

void gki_print_declarator(gki_printer *p, const gk_node *node) {
    if (node->flags & GKI_SHARED) gki_put(p, "shared ");
    if (node->flags & GKI_CONST) gki_put(p, node->flags & GKI_TEXTURE ? "texture " : "const ");
    gki_put(p, base_type(node->kids[0])->name);
    gki_put(p, " ");
    print_name_and_extents(p, node->name, node->kids[0]);
}

static bool continues(const gk_node *before, const gk_node *node) {
    return node->kind == GK_VARIABLE && node->flags & GKI_JOINED && before->kind == GK_VARIABLE &&
           !((before->flags ^ node->flags) & GKI_MEANING) &&
           base_type(before->kids[0])->name == base_type(node->kids[0])->name;
}

/* An assignment, a call or a variable, with no semicolon. */
static void print_simple(gki_printer *p, const gk_node *node, bool continued) {
    if (node->kind == GK_VARIABLE) {
        if (continued)
            print_name_and_extents(p, node->name, node->kids[0]);
        else
            gki_print_declarator(p, node);
        if (!gki_present(node->kids[1])) return;
        gki_put(p, " =");
    } else if (node->kind == GK_ASSIGN) {
        bool step = node->flags & GKI_STEP && node->kids[1]->kind == GK_LITERAL && node->kids[1]->value.integer == 1;
        bool bare = !step && (p->for_c || gki_is_op(node->kids[0], GK_UNARY, GKI_DEREF));
        gki_print_expression(p, node->kids[0], bare ? 0 : GKI_POSTFIX_PRECEDENCE);
        if (step) {
            gki_put(p, node->op == GKI_ADD ? "++" : "--");
            return;
        }
        gki_putf(p, " %s=", gki_operators[node->op].spelling);
    } else {
        gki_print_expression(p, node, 0);
        return;
    }
    gki_put(p, " ");
    gki_print_expression(p, node->kids[1], 0);
}

static void print_simple_list(gki_printer *p, const gk_node *list) {
    for (size_t i = 0; i < list->count; i++) {
        if (i) gki_put(p, ", ");
        print_simple(p, list->kids[i], i && list->kids[i]->kind == GK_VARIABLE);
    }
}

static void print_block(gki_printer *p, const gk_node *block) {
    gki_put(p, "{");
    p->indent++;
    gki_print_statements(p, block);
    p->indent--;
    gki_put(p, "}");
}

static bool is_compound(const gk_node *node) { return node->kind >= GK_IF && node->kind <= GK_FORALL; }

/* The statement under a branch or a loop. Returns whether it ended with a brace. */
static bool print_body(gki_printer *p, const gk_node *body, bool needs_braces) {
    if (body->kind == GK_BLOCK || needs_braces || (p->for_c && body->kind == GK_IF && gki_present(body->kids[2]))) {
        gki_put(p, " ");
        print_block(p, body->kind == GK_BLOCK ? body : gki_make(body->cx, GK_BLOCK, GKI_KIDS((gk_node *)body)));
        return true;
    }
    size_t length = p->text.length, breaks = p->breaks.count;
    if (!is_compound(body)) {
        gki_put(p, " ");
        print_statement(p, body);
        if (p->text.length - p->line_start <= SHORT_LINE) return false;
        p->text.length = length;
        p->breaks.count = breaks;
    }
    gki_end_line(p);
    p->indent++;
    print_statement(p, body);
    p->indent--;
    return false;
}

static void print_head(gki_printer *p, const char *keyword, const gk_node *inside) {
    gki_putf(p, "%s (", keyword);
    gki_print_expression(p, inside, 0);
    gki_put(p, ")");
}

static void continue_after(gki_printer *p, bool brace) {
    if (brace)
        gki_put(p, " ");
    else
        gki_end_line(p);
}

static void print_if(gki_printer *p, const gk_node *node) {
    const gk_node *otherwise = node->kids[2];
    print_head(p, "if", node->kids[0]);
    bool needs_braces = (gki_present(otherwise) && gki_would_steal_else(node->kids[1]));
    bool brace = print_body(p, node->kids[1], needs_braces);
    if (!gki_present(otherwise)) return;
    continue_after(p, brace);
    gki_put(p, otherwise->kind == GK_IF ? "else " : "else");
    if (otherwise->kind == GK_IF)
        print_if(p, otherwise);
    else
        print_body(p, otherwise, false);
}

static void print_for(gki_printer *p, const gk_node *node) {
    gki_put(p, "for (");
    print_simple_list(p, node->kids[0]);
    gki_put(p, ";");
    if (gki_present(node->kids[1])) gki_put_space(p, 0);
    gki_print_expression(p, node->kids[1], 0);
    gki_put(p, ";");
    if (node->kids[2]->count) gki_put_space(p, 0);
    print_simple_list(p, node->kids[2]);
    gki_put(p, ")");
    print_body(p, node->kids[3], false);
}

static void print_clauses(gki_printer *p, const gk_node *launch) {
    for (size_t i = 0; i < launch->count; i++) {
        if (i) gki_put_space(p, 1);
        print_head(p, launch->count == 1 ? "over" : i ? "threads" : "blocks", launch->kids[i]);
    }
}

static void print_callable(gki_printer *p, const gk_node *node) {
    const gk_node *launch = node->kids[GKI_LAUNCH];
    const char *result = node->kind == GK_KERNEL ? "kernel" : "program";
    gki_putf(p, "%s %s", node->kind == GK_FUNCTION ? node->kids[GKI_RESULT]->name : result, node->name);
    if (node->kids[GKI_GENERICS]->count) {
        gki_put(p, "<");
        gki_print_expression(p, node->kids[GKI_GENERICS], 0);
        gki_put(p, ">");
    }
    gki_put(p, "(");
    gki_print_expression(p, node->kids[GKI_PARAMETERS], 0);
    gki_put(p, ")");
    if (launch->count) gki_put_space(p, 0);
    print_clauses(p, launch);
    gki_put(p, " ");
    print_block(p, node->kids[GKI_BODY]);
}

/* C joins a line that ends in a backslash, or in its trigraph, to the next, which would move the comment's end. */
static void print_comment(gki_printer *p, const char *text) {
    gki_put(p, "");
    for (const char *line = text; *line;) {
        size_t length = strcspn(line, "\n"), kept = length;
        while (kept > 0 && strchr(" \t\f\v", line[kept - 1])) kept--;
        bool joins = (kept > 0 && line[kept - 1] == '\\') || (kept > 2 && memcmp(line + kept - 3, "?\?/", 3) == 0);
        gki_append_bytes(&p->text, line, length);
        if (joins && p->for_c) gki_append(&p->text, " .");
        line += length;
        if (*line) gki_append_bytes(&p->text, line++, 1);
    }
}

/* Leaves the last line open, so that a comment can follow. */
static void print_statement(gki_printer *p, const gk_node *node) {
    if (p->declaration && p->indent == 0 && p->declaration(p, node)) return;
    switch (node->kind) {
    case GK_COMMENT: print_comment(p, node->name); return;
    case GKI_VERBATIM: gki_put(p, node->name); return;
    case GK_BLOCK: print_block(p, node); return;
    case GK_IF: print_if(p, node); return;
    case GK_FOR: print_for(p, node); return;
    case GK_FUNCTION:
    case GK_KERNEL:
    case GK_PROGRAM: print_callable(p, node); return;
    case GK_WHILE:
    case GK_FORALL:
        print_head(p, node->kind == GK_WHILE ? "while" : "forall", node->kids[0]);
        print_body(p, node->kids[1], false);
        return;
    case GK_DO:
        gki_put(p, "do");
        continue_after(p, print_body(p, node->kids[0], false));
        print_head(p, "while", node->kids[1]);
        break;
    case GK_BREAK: gki_put(p, "break"); break;
    case GK_CONTINUE: gki_put(p, "continue"); break;
    case GK_RETURN:
        gki_put(p, gki_present(node->kids[0]) ? "return " : "return");
        gki_print_expression(p, node->kids[0], 0);
        break;
    case GK_IMPORT:
        gki_put(p, "import ");
        gki_print_expression(p, gki_string_literal(node->cx, node->name), 0);
        break;
    case GK_TYPEDEF: gki_putf(p, "typedef %s %s", node->kids[0]->name, node->name); break;
    case GK_STRUCT:
        gki_putf(p, "struct %s ", node->name);
        print_block(p, node);
        break;
    default: print_simple(p, node, false);
    }
    gki_put(p, ";");
}

static bool stands_apart(const gk_node *node) { return gki_is_callable(node) || node->kind == GK_STRUCT; }

/* Top-level functions and structs have an empty line around them and the comments that lead into them. */
static bool is_spaced(const gk_node *parent, size_t index) {
    const gk_node *node = parent->kids[index];
    size_t before = index - 1;
    if (node->flags & GKI_SPACED) return true;
    if (parent->kind != GK_MODULE) return false;
    if (parent->kids[before]->flags & GKI_TRAILING && before > 0) before--;
    return stands_apart(parent->kids[before]) || (stands_apart(node) && parent->kids[before]->kind != GK_COMMENT);
}

void gki_print_statements(gki_printer *p, const gk_node *parent) {
    bool line_closed = false; /* by a comment that runs to its end */
    for (size_t i = 0; i < parent->count; i++) {
        const gk_node *node = parent->kids[i];
        bool open_line = p->text.length > p->line_start;
        if (i && continues(parent->kids[i - 1], node)) {
            p->text.bytes[p->text.length - 1] = ',';
            gki_put_space(p, 0);
            print_simple(p, node, true);
            gki_put(p, ";");
            continue;
        }
        if (node->flags & GKI_TRAILING && open_line && !line_closed) {
            p->breaks.count = p->text.length - p->line_start > SHORT_LINE ? p->breaks.count : 0;
            gki_put(p, " ");
        } else {
            if (open_line) gki_end_line(p);
            if (i && is_spaced(parent, i)) gki_end_line(p);
        }
        print_statement(p, node);
        line_closed = node->kind == GK_COMMENT && node->name[1] == '/';
    }
    if (parent->count && p->text.length > p->line_start) gki_end_line(p);
}

/* Whether a node stands on lines of its own. A call may or may not. */
static bool is_statement(const gk_node *node) {
    return (node->kind >= GK_COMMENT && node->kind <= GK_PROGRAM) || node->kind == GK_VARIABLE ||
           (node->kind >= GK_BLOCK && node->kind <= GK_RETURN) || node->kind == GKI_VERBATIM;
}

const char *gki_print(const gk_node *node) {
    gki_printer printer = {.text = {node->cx}};
    bool has_lines = node->kind == GK_MODULE;
    for (size_t i = 0; node->kind == GK_LIST && i < node->count; i++)
        has_lines = has_lines || is_statement(node->kids[i]);
    if (has_lines) {
        gki_print_statements(&printer, node);
    } else if (node->kind == GK_ARRAY_TYPE || node->kind == GK_POINTER_TYPE) {
        gki_putf(&printer, node->kind == GK_ARRAY_TYPE ? "%s" : "%s ", base_type(node)->name);
        print_name_and_extents(&printer, "", node);
    } else if (node->kind == GK_INDEX_BLOCK) {
        print_clauses(&printer, node);
    } else if (is_statement(node)) {
        print_statement(&printer, node);
    } else {
        gki_print_expression(&printer, node, 0);
    }
    gki_append(&printer.text, "");
    return gki_string(&printer.text);
}

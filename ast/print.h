/* The one printer. It writes gk, and also the bodies of both targets, which legalising leaves in the same shapes. */
#ifndef GK_AST_PRINT_H
#define GK_AST_PRINT_H

#include "ast/node.h"
#include "support/text.h"

typedef struct gki_break {
    size_t offset; /* of a space in the current line */
    int cost;      /* lower is a better place to break */
} gki_break;

/* Start with {.text = {cx}}. */
typedef struct gki_printer {
    gki_text text;
    int indent;
    bool for_c; /* add the parentheses that C compilers warn without */
    /* Prints a top-level declaration in a target's own way. Returns false to leave it to the printer. */
    bool (*declaration)(struct gki_printer *printer, const gk_node *node);
    void *data;

    size_t line_start;
    int nesting;
    GKI_ARRAY(gki_break) breaks;
} gki_printer;

/* Adds text to the current line, indenting it if it is the first. */
void gki_put(gki_printer *printer, const char *text);
GKI_PRINTF(2) void gki_putf(gki_printer *printer, const char *format, ...);

/* A space at which a long line may be broken. */
void gki_put_space(gki_printer *printer, int cost);
void gki_end_line(gki_printer *printer);

/* Adds parentheses if the expression binds less tightly than `precedence`. */
void gki_print_expression(gki_printer *printer, const gk_node *node, int precedence);

/* A variable or a parameter, without its initialiser. */
void gki_print_declarator(gki_printer *printer, const gk_node *node);

/* The children of a block or a module, each on lines of its own. */
void gki_print_statements(gki_printer *printer, const gk_node *parent);

/* Any node as gk. */
const char *gki_print(const gk_node *node);

/* A literal as gk, ignoring how it was spelt. */
const char *gki_literal_text(const gk_node *literal);

#endif

/* What the lexer, the grammar and the grammar's actions share. */
#ifndef GK_PARSER_SYNTAX_H
#define GK_PARSER_SYNTAX_H

#include "parser/parser.h"

typedef struct gki_token {
    int kind;
    gki_span span;
} gki_token;

typedef struct gki_parser {
    gk_context *cx;
    gki_source source;
    const unsigned char *cursor, *limit;
    bool holes;
    int first_token; /* selects what the grammar reads */
    int brackets;    /* open ones */
    gki_token latest, previous;
    gki_nodes comments; /* read, but not yet placed in a block */
    gk_node *result;
} gki_parser;

/* The words before a declared name. */
typedef struct gki_specifier {
    gk_node *type;
    uint32_t flags;
} gki_specifier;

/* A declared name with its star or its brackets. */
typedef struct gki_declarator {
    gk_node *name;
    gki_nodes extents, modes;
    bool is_pointer;
} gki_declarator;

/* literals.c */
gk_node *gki_read_integer(gki_parser *parser, gki_span span);
gk_node *gki_read_floating_literal(gki_parser *parser, gki_span span);
gk_node *gki_read_quoted(gki_parser *parser, gki_span span);

/* actions.c */
const char *gki_span_text(const gki_parser *parser, gki_span span);

/* Gives a new node its place, and refuses it if it is nested too deeply. */
gk_node *gki_placed(gk_node *node, gki_span span);
gki_nodes gki_appended(gki_parser *parser, gki_nodes nodes, gk_node *node);

/* A block, a struct or a module, with the comments and the empty lines that lie within `span`. */
gk_node *gki_close_block(gki_parser *parser, int kind, gki_nodes items, gki_span span);
gk_node *gki_declare(gki_parser *parser, int kind, gki_specifier specifier, gki_declarator declarator, gk_node *value);
gk_node *gki_declare_next(gki_parser *parser, gki_nodes earlier, gki_declarator declarator, gk_node *value);
gk_node *gki_close_range(gki_parser *parser, gk_node *first, int first_op, gk_node *name, int end_op, gk_node *end);
gk_node *gki_close_launch(gki_parser *parser, gki_nodes clauses);
gk_node *gki_step(gk_node *target, gki_operator op);
gk_node *gki_cast_syntax(gk_node *type, gk_node *operand);
void gki_check_declared_name(const gk_node *name);

#endif

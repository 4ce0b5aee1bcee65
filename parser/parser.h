/* Text to trees: files with their imports, and quotations whose holes take nodes. */
#ifndef GK_PARSER_PARSER_H
#define GK_PARSER_PARSER_H

#include "ast/substitute.h"

typedef enum gki_syntax {
    GKI_MODULE_SYNTAX,
    GKI_STATEMENT_SYNTAX, /* gives a list */
    GKI_EXPRESSION_SYNTAX
} gki_syntax;

/* Parses one text, leaving its imports unread. `holes` allows names that start with '$'. */
gk_node *gki_parse_source(gk_context *cx, gki_source source, gki_syntax syntax, bool holes);

/* The same for a short text. `origin` stands for its file in messages. */
gk_node *gki_parse_text(gk_context *cx, const char *origin, const char *text, gki_syntax syntax);

/* Parses a text with holes, once for each context. */
gk_node *gki_pattern(gk_context *cx, const char *origin, const char *text, gki_syntax syntax);

/* Fills a pattern's holes. Each binding's name has its '$'. */
#define GKI_EXPRESSION(cx, text, ...)                                                                                  \
    gki_substitute(gki_pattern(cx, "<quotation>", text, GKI_EXPRESSION_SYNTAX), GKI_BINDINGS(__VA_ARGS__))
#define GKI_STATEMENTS(cx, text, ...)                                                                                  \
    gki_substitute(gki_pattern(cx, "<quotation>", text, GKI_STATEMENT_SYNTAX), GKI_BINDINGS(__VA_ARGS__))

/* A declaration of an embedded .gk file, with its holes still open. */
gk_node *gki_template(gk_context *cx, const char *path, const char *name);

/* The statements of a template function, with its holes filled. */
gk_node *gki_fragment(gk_context *cx, const char *path, const char *name, size_t count, const gki_binding bindings[]);

#endif

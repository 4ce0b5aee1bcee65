/* The symbolic tree. Nodes never change: a rewrite makes new ones and shares the rest.
 *
 * A name is text, and means what it would mean if the tree were printed. A child that is absent is a GK_NOTHING. */
#ifndef GK_TREE_H
#define GK_TREE_H

#include <gk/compiler.h>

/* Each kind, with its children. "..." is any number, and "?" may be GK_NOTHING. */
typedef enum gk_kind {
    GK_NOTHING,
    GK_LIST,    /* items... A list placed in a list, a block or a call is spliced into it */
    GK_COMMENT, /* its name is the text, delimiters included */

    /* Declarations. All but the first have a name. */
    GK_MODULE,    /* declarations... */
    GK_IMPORT,    /* the imported declarations... */
    GK_STRUCT,    /* variables... */
    GK_TYPEDEF,   /* type */
    GK_FUNCTION,  /* list of type names, result type, list of parameters, index block?, body */
    GK_KERNEL,    /* the same */
    GK_PROGRAM,   /* the same */
    GK_PARAMETER, /* type */
    GK_VARIABLE,  /* type, initialiser? */
    GK_RANGE,     /* first?, end */
    GK_SIZE,      /* never a child: what the `n` of `x[n]` refers to */

    GK_INDEX_BLOCK, /* nothing for one thread, a list of ranges for `over`, or two for `blocks` and `threads` */

    /* Types. */
    GK_TYPE_NAME,
    GK_POINTER_TYPE, /* element */
    GK_ARRAY_TYPE,   /* element, extent */

    /* Statements. A variable, a comment and a call are statements too. */
    GK_BLOCK,  /* statements... */
    GK_ASSIGN, /* target, value */
    GK_IF,     /* condition, then, else? */
    GK_FOR,    /* list of first statements, condition?, list of steps, body */
    GK_WHILE,  /* condition, body */
    GK_DO,     /* body, condition */
    GK_FORALL, /* list of ranges, body */
    GK_BREAK,
    GK_CONTINUE,
    GK_RETURN, /* value? */

    /* Expressions. */
    GK_LITERAL,
    GK_STRING,
    GK_NAME,
    GK_UNARY,     /* operand */
    GK_BINARY,    /* left, right */
    GK_SELECT,    /* condition, then, else */
    GK_CALL_OF,   /* arguments... Its name is a function's or, for a cast or a constructor, a type's */
    GK_INDEX,     /* array, index */
    GK_FIELD,     /* struct or vector */
    GK_BRACES,    /* initialisers... */
    GK_GENERATOR, /* list of ranges, term */

    GK_KIND_COUNT
} gk_kind;

/* What a read outside an array gives. */
typedef enum gk_boundary { GK_NO_BOUNDARY, GK_ZERO, GK_CLAMP, GK_WRAP, GK_MIRROR } gk_boundary;

/* Constructors. */

GK_API gk_node *gk_list(gk_context *cx, size_t count, gk_node *const items[]);
GK_API gk_node *gk_name(gk_context *cx, const char *name);
GK_API gk_node *gk_type_name(gk_context *cx, const char *name);
GK_API gk_node *gk_array_type(gk_node *element, gk_node *extent, gk_boundary boundary);
GK_API gk_node *gk_parameter(gk_node *type, const char *name, bool is_const);

#endif

/* The symbolic tree. Nodes never change: a rewrite makes new ones and shares the rest.
 *
 * A name is text, and means what it would mean if the tree were printed. A child that is absent is a GK_NOTHING,
 * since NULL is a failure that passes through. <gk/rewrite.h> has quotation, matching and rewriting. */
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

/* What a declaration or a range says besides its children. */
typedef enum gk_qualifier {
    GK_CONST = 1 << 0,
    GK_SHARED = 1 << 1,
    GK_FIRST_EXCLUDED = 1 << 2, /* first < i */
    GK_END_INCLUDED = 1 << 3,   /* i <= end */
    GK_TEXTURE = 1 << 4         /* of a parameter, which is then const too */
} gk_qualifier;

/* Reading. Given NULL, each returns NULL, zero or false. */

GK_API gk_context *gk_context_of(const gk_node *node);
GK_API gk_kind gk_kind_of(const gk_node *node);

/* Such as "binary". The text is static. */
GK_API const char *gk_kind_text(gk_kind kind);

GK_API size_t gk_child_count(const gk_node *node);
GK_API gk_node *gk_child(const gk_node *node, size_t index);

/* What is declared, named or called; a field; the text of a string, a comment or a literal. Otherwise "". */
GK_API const char *gk_name_of(const gk_node *node);

/* Such as "-", "<=", "=" or "+=". Otherwise "". */
GK_API const char *gk_operator_of(const gk_node *node);

GK_API unsigned gk_qualifiers_of(const gk_node *node);
GK_API gk_boundary gk_boundary_of(const gk_node *array_type);

/* Of a function, a kernel or an index block: what gk_retarget has set. Otherwise GK_SOURCE. */
GK_API gk_target gk_target_of(const gk_node *node);

/* Where a node was read from. `path` is NULL if it was not. Lines and columns start at 1, and the end is exclusive. */
typedef struct gk_span {
    const char *path;
    int line, column, end_line, end_column;
} gk_span;
GK_API gk_span gk_span_of(const gk_node *node);

/* The same code, whatever its layout and place. Nodes of two contexts are never equal. */
GK_API bool gk_equal(const gk_node *a, const gk_node *b);

/* Calls `visitor` on each node, parents first. It returns whether to go on into that node's children. */
typedef bool gk_visitor(gk_node *node, void *data);
GK_API gk_status gk_visit(gk_node *tree, gk_visitor *visitor, void *data);

/* The tree as gk or, after gk_retarget, in the target that its nodes have. */
GK_API const char *gk_print(gk_node *tree);

/* What gk_check has found. A rewrite does not update these, so check its result before reading them there. */

/* The type of an expression or a declaration, or a GK_NOTHING. A floating value of no width yet is a double. */
GK_API gk_node *gk_type_of(const gk_node *node);

/* The same for its innermost elements, as a code. An isize is GK_LONG. */
GK_API gk_type gk_element_type_of(const gk_node *node);

/* Where a field starts in its struct, in bytes. `field` is a child of a checked GK_STRUCT. */
GK_API size_t gk_offset_of(const gk_node *field);

/* What a name or a call refers to, or a GK_NOTHING for a built-in. */
GK_API gk_node *gk_declaration_of(const gk_node *node);

/* Whether the node is a scalar constant, or one of an integer type. If so, its value is stored. */
GK_API bool gk_real_of(const gk_node *node, double *value);
GK_API bool gk_integer_of(const gk_node *node, int64_t *value);

/* Whether running it may assign, write memory, print, assert, jump or wait. Unchecked, a call of one's own may. */
GK_API bool gk_has_effect(const gk_node *node);

/* Constructors, one for each kind. They refuse what has no spelling in gk; gk_check judges names and types.
 * Wherever a list is wanted, one node or a GK_NOTHING will do. */

GK_API gk_node *gk_nothing(gk_context *cx);
GK_API gk_node *gk_list(gk_context *cx, size_t count, gk_node *const items[]);
#define GK_NODES(cx, ...)                                                                                              \
    gk_list(cx, sizeof((gk_node *[]){__VA_ARGS__}) / sizeof(gk_node *), (gk_node *[]){__VA_ARGS__})

/* One line of text, without delimiters. */
GK_API gk_node *gk_comment(gk_context *cx, const char *text);

GK_API gk_node *gk_module_of(gk_node *declarations);

/* Reads the file now: from the working folder, the import folders or `std/`. */
GK_API gk_node *gk_import(gk_context *cx, const char *path);
GK_API gk_node *gk_struct(const char *name, gk_node *fields);
GK_API gk_node *gk_typedef(const char *name, gk_node *type);
GK_API gk_node *gk_function(gk_node *result_type, const char *name, gk_node *parameters, gk_node *body);
GK_API gk_node *gk_kernel(const char *name, gk_node *parameters, gk_node *index_block, gk_node *body);
GK_API gk_node *gk_program(const char *name, gk_node *parameters, gk_node *body);

/* Makes any of those three generic in these type names. */
GK_API gk_node *gk_generic(gk_node *function, gk_node *type_names);
GK_API gk_node *gk_parameter(gk_node *type, const char *name, bool is_const);
GK_API gk_node *gk_variable(gk_node *type, const char *name, gk_node *initialiser);

/* first <= name < end */
GK_API gk_node *gk_range(gk_node *first, const char *name, gk_node *end);

/* A variable, a parameter or a range with these qualifiers instead of its own. */
GK_API gk_node *gk_qualified(gk_node *node, unsigned qualifiers);

/* Index blocks. With no ranges, gk_over is that of one thread. */
GK_API gk_node *gk_over(gk_node *ranges);
GK_API gk_node *gk_blocks(gk_node *block_ranges, gk_node *thread_ranges);

GK_API gk_node *gk_type_name(gk_context *cx, const char *name);
GK_API gk_node *gk_pointer_type(gk_node *element);
GK_API gk_node *gk_array_type(gk_node *element, gk_node *extent, gk_boundary boundary);

GK_API gk_node *gk_block(gk_node *statements);

/* `op` is "=", "+=" and so on. */
GK_API gk_node *gk_assign(gk_node *target, const char *op, gk_node *value);
GK_API gk_node *gk_if(gk_node *condition, gk_node *then, gk_node *otherwise);
GK_API gk_node *gk_for(gk_node *start, gk_node *condition, gk_node *steps, gk_node *body);
GK_API gk_node *gk_while(gk_node *condition, gk_node *body);
GK_API gk_node *gk_do(gk_node *body, gk_node *condition);
GK_API gk_node *gk_forall(gk_node *ranges, gk_node *body);
GK_API gk_node *gk_break(gk_context *cx);
GK_API gk_node *gk_continue(gk_context *cx);
GK_API gk_node *gk_return(gk_node *value);

/* Numbers as they would be parsed: a negative one is a negation, and gk_real has no width of its own. */
GK_API gk_node *gk_int(gk_context *cx, int64_t value);
GK_API gk_node *gk_real(gk_context *cx, double value);

/* Any literal by its spelling: "true", "0xffu", "1.5f". */
GK_API gk_node *gk_literal(gk_context *cx, const char *spelling);
GK_API gk_node *gk_string(gk_context *cx, const char *text);
GK_API gk_node *gk_name(gk_context *cx, const char *name);
GK_API gk_node *gk_unary(const char *op, gk_node *operand);
GK_API gk_node *gk_binary(gk_node *left, const char *op, gk_node *right);
GK_API gk_node *gk_add(gk_node *left, gk_node *right);
GK_API gk_node *gk_sub(gk_node *left, gk_node *right);
GK_API gk_node *gk_mul(gk_node *left, gk_node *right);
GK_API gk_node *gk_div(gk_node *left, gk_node *right);
GK_API gk_node *gk_select(gk_node *condition, gk_node *then, gk_node *otherwise);
GK_API gk_node *gk_call_of(const char *name, gk_node *arguments);
GK_API gk_node *gk_index(gk_node *array, gk_node *index);
GK_API gk_node *gk_field(gk_node *whole, const char *name);
GK_API gk_node *gk_braces(gk_node *initialisers);
GK_API gk_node *gk_generator(gk_node *ranges, gk_node *term);

/* A node like this one, with one child replaced. */
GK_API gk_node *gk_with_child(gk_node *node, size_t index, gk_node *child);

#endif

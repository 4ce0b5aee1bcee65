/* The compiler: options, parsing, checking and emitting.
 *
 * A context owns every node and string that comes from it, until it is freed. One thread uses it at a time. */
#ifndef GK_COMPILER_H
#define GK_COMPILER_H

#include <gk/base.h>

typedef struct gk_context gk_context;
typedef struct gk_node gk_node;

GK_API gk_context *gk_context_new(void);
GK_API void gk_context_free(gk_context *cx);

/* Options. Set them before parsing. */

typedef enum gk_option {
    GK_PLAIN,           /* -O0: no fusion and no special schedule */
    GK_EXACT,           /* never fuse a multiply and an add */
    GK_FAST_MATH,       /* allow approximations */
    GK_UNCHECKED,       /* no guards in loaded modules */
    GK_CHECKED,         /* guards in emitted source */
    GK_LINE_DIRECTIVES, /* #line in emitted source, for debuggers and profilers */
    GK_DEBUG,           /* report integer overflow and division by zero. It turns GK_PLAIN and GK_CHECKED on */
    GK_OPTION_COUNT
} gk_option;

GK_API gk_status gk_set_option(gk_context *cx, gk_option option, bool on);

/* Chooses the schedules: "cpu", "gpu" or "nvidia". NULL means $GK_PROFILE, else the device's or the target's own. */
GK_API gk_status gk_set_profile(gk_context *cx, const char *profile);

/* Overrides a top-level constant or typedef, `real` or `isize`, or binds a generic entry point's type. */
GK_API gk_status gk_define(gk_context *cx, const char *name, const char *value);

/* Adds a folder in which imports are looked for. */
GK_API gk_status gk_add_import_folder(gk_context *cx, const char *folder);

/* Parsing. Each reports all the mistakes that it finds, as "file:line:column: error: ...". */

GK_API gk_node *gk_parse_file(gk_context *cx, const char *path);

/* `name` stands for the file in messages, and imports are looked for beside it. */
GK_API gk_node *gk_parse(gk_context *cx, const char *name, const char *source);

GK_API gk_node *gk_parse_expression(gk_context *cx, const char *source);

/* Wraps an expression in a module. Its program `eval` takes the list `parameters`, then an array for the value. */
GK_API gk_node *gk_expression_module(gk_node *expression, gk_node *parameters);

/* Resolves names and types, and enforces the language's rules. Every function that needs this does it itself. */
GK_API gk_node *gk_check(gk_node *tree);

/* Checks, and also finds the few mistakes that only compiling does, such as a pointer into two kinds of memory. */
GK_API gk_status gk_verify(gk_node *tree);

/* Fails if a gk_define names nothing in the tree, which is likely a typing mistake. */
GK_API gk_status gk_check_defines(gk_node *tree);

/* Changes the element type of array and pointer parameters, and of whatever carries those elements.
 * `from` is a type, or parameter names between commas. */
GK_API gk_node *gk_retype(gk_node *tree, const char *from, const char *to);

/* Emitting. */

typedef enum gk_target { GK_SOURCE, GK_CUDA, GK_OPENCL } gk_target;

/* Turns programs into kernels and a host plan, as they are for `target`. The result is valid gk. */
GK_API gk_node *gk_lower(gk_node *tree, gk_target target);

/* Swaps the function and index-block nodes for those of `target`. All other nodes are shared with `tree`. */
GK_API gk_node *gk_retarget(gk_node *tree, gk_target target);

/* The tree as gk, CUDA C or OpenCL C. */
GK_API const char *gk_emit(gk_node *tree, gk_target target);

#endif

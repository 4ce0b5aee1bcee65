/* gkc's commands and their options. gkc uses only the library's public headers. */
#ifndef GK_CLI_COMMAND_H
#define GK_CLI_COMMAND_H

#include <gk/gk.h>

typedef enum exit_status { SUCCESS, FAULT, MISUSE } exit_status;

typedef struct words {
    const char **items;
    size_t count;
} words;

/* How numbers become colours. */
typedef struct colour_map colour_map;
typedef struct shading {
    const colour_map *map;
    bool has_range;
    double low, high;
} shading;

typedef struct options {
    gk_context *cx; /* has the options that the library knows */
    words operands, outputs, retypes, rewrites;
    const char *target, *device;
    words architectures;
    const char *prefix, *depfile;
    bool host, embed;
    bool check, dot;
    bool lowered, json;
    shading shading;
} options;

/* Each prints a message to stderr, and gives its status. */
__attribute__((format(printf, 1, 2))) exit_status fault(const char *format, ...);
__attribute__((format(printf, 1, 2))) exit_status misuse(const char *format, ...);
exit_status library_fault(void);

/* Ends the process if there is no memory. */
void *allocate(size_t count, size_t size);

/* Whether a path ends in this extension, which is given with its dot, in either letter case. */
bool has_extension(const char *path, const char *extension);

/* options.c. Sets `*done` if an option such as --help has done all the work. */
exit_status read_options(int count, char **arguments, options *o, bool *done);
void free_options(options *o);

/* compile.c. Parses a file, and applies the options' rewrites. NULL leaves the reason in gk_error(). */
gk_node *load_tree(const options *o, const char *path);

/* rewrite.c. Applies the rules of --rewrite, each of which has its "=>". */
gk_node *apply_rewrites(const options *o, gk_node *tree);

exit_status format_command(const options *o);
exit_status ast_command(const options *o);
exit_status compile_command(const options *o);
exit_status check_command(const options *o);
exit_status run_command(const options *o);
exit_status eval_command(const options *o);
exit_status bench_command(const options *o);
exit_status devices_command(const options *o);

#endif

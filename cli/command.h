/* gkc's commands and their options. gkc uses only the library's public headers. */
#ifndef GK_CLI_COMMAND_H
#define GK_CLI_COMMAND_H

#include "report.h"

typedef struct words {
    const char **items;
    size_t count;
} words;

typedef struct options {
    gk_context *cx; /* has the options that the library knows */
    words operands, outputs, retypes, rewrites;
    const char *target, *device;
    words architectures;
    const char *prefix, *depfile;
    bool host, embed;
    bool check, dot;
    bool lowered, json;
    const char *colormap, *range, *show;
    char decimal; /* 0 unless given */
    long frames;  /* 0 unless given */
    int argument_count;
    char **arguments; /* the command line, which the viewer reads again for each reload */
} options;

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
exit_status view_command(const options *o);
exit_status devices_command(const options *o);

#endif

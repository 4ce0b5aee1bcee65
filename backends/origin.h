/* Where generated code came from: the user's files, as opposed to the built-in library and the schedules. */
#ifndef GK_BACKENDS_ORIGIN_H
#define GK_BACKENDS_ORIGIN_H

#include "backends/unit.h"

bool gki_is_users_source(const char *path);

/* The first place in the tree that is in a user's source, or no place. */
gki_span gki_user_span(const gk_node *tree);
gki_place gki_user_place(const gk_node *tree);

/* A path without its folders, which is all that generated code says of it. */
const char *gki_file_name(const char *path);

const char *gki_line_directive(gk_context *cx, int line, const char *path);

/* Prints a unit, with #line directives if the context asks for them. */
const char *gki_print_traced_unit(gki_unit unit, gk_target target);

#endif

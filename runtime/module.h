/* Modules and their entry points, inside the runtime. */
#ifndef GK_RUNTIME_MODULE_H
#define GK_RUNTIME_MODULE_H

#include "runtime/plan.h"

/* A copy of the tree in a context of its own. The first serves the plain entry points of the main file. Each instance
 * of a generic one, and each imported one that is asked for, has another. */
typedef struct gki_variant {
    gk_context *cx;
    gk_node *tree;            /* checked */
    const char *only;         /* its one entry point, unless it is the first */
    bool always_wide;         /* isize is defined as long */
    gki_program *programs[2]; /* by the width of isize */
    struct gki_variant *next;
} gki_variant;

struct gk_entry {
    gk_module *module;
    gki_variant *variant;
    const char *name;
    const gk_node *source; /* checked, unless it is generic */
    gki_routine *routines[2];
    gki_replay *replay;
    gki_map instances;        /* of a generic, by their types' names */
    struct gki_offer *offers; /* the same, by the arguments that have chosen them */
};

struct gk_module {
    gk_device *device;
    gki_variant first;
    gki_map entries;
};

gki_program *gki_entry_program(gk_entry *entry, bool wide);

#endif

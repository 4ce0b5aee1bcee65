/* A translation unit: a lowered module in the one C dialect that both targets share.
 *
 * Its tree is untyped, and the printer writes it as it stands. Only its function and index-block nodes know a target.
 * Whatever else differs between targets is behind a name that the prelude defines. */
#ifndef GK_BACKENDS_UNIT_H
#define GK_BACKENDS_UNIT_H

#include "ast/walk.h"

/* A pointer parameter's `op`. */
typedef enum gki_space { GKI_PRIVATE_SPACE, GKI_GLOBAL_SPACE, GKI_SHARED_SPACE, GKI_CONSTANT_SPACE } gki_space;

/* In a C kernel node, this child lists the shared variables. Those sized at launch have GKI_AT_LAUNCH, and their
 * bytes as their initialiser. */
enum { GKI_SHARED_VARIABLES = GKI_GENERICS, GKI_AT_LAUNCH = GKI_ON_HOST, GKI_SHARED_ALIGNMENT = 16 };

/* One instance of a row of prelude.def. `values` fill its $A to $Z. */
typedef struct gki_helper {
    const char *row, *name, *values[26];
} gki_helper;

/* What a launcher must know of a kernel. Its arguments are its parameters, then its sizes, then on OpenCL each
 * array's offset (if the unit has offsets) and each launch-sized shared array, then the fault record. */
typedef struct gki_kernel {
    const gk_node *source; /* lowered */
    const char *symbol;
    gki_nodes sized_at_launch; /* lowered shared variables */
    bool can_fault;
} gki_kernel;

/* What a guard leaves in device memory. `site` is 0, or one more than an index into the unit's sites. */
typedef struct gki_fault {
    int32_t site;
    int64_t index, extent;
} gki_fault;

typedef struct gki_unit {
    bool wide;           /* isize is 64 bits */
    bool reports_faults; /* guards and assertions are kept */
    bool has_offsets;    /* on OpenCL, arrays need not start where their buffers do */
    bool traps_division; /* the device would stop on an integer division by zero */
    bool emulates_lanes;
    bool is_mended;    /* its PTX will be mended, so the source need not work around ptxas */
    bool in_namespace; /* CUDA kernels have C++ linkage */
    bool inlines_math; /* the device compiler would not vectorise a loop that calls its own math functions */

    gk_context *cx;
    gk_node *tree;
    gk_node *lowered; /* the module that its kernels and sites are in */
    GKI_ARRAY(gki_helper) helpers;
    GKI_ARRAY(gki_kernel) kernels;
    gki_nodes sites; /* lowered calls of guard, guard_extent and assert */
    gki_map inlined; /* with inlines_math: the small functions by name, each with its size once inlined */
    bool uses_double, uses_long_atomics, uses_textures;
} gki_unit;

/* Fills in a unit whose options are set. */
void gki_legalize(gki_unit *unit, gk_node *lowered);

/* Gives the function and index-block nodes of any tree a target. */
gk_node *gki_retarget(gk_node *tree, gk_target target);

const char *gki_print_unit(const gki_unit *unit, gk_target target);

/* The blocks and threads that a kernel's index block expects, given how many values each of its ranges has. */
typedef struct gki_grid {
    uint64_t blocks[3], threads[3];
} gki_grid;
gki_grid gki_launch_grid(const gk_node *kernel, const int64_t counts[6]);

#endif

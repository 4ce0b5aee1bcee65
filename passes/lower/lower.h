/* Lowering: from a checked module to kernels and a host plan, still in gk.
 *
 * In the result every function is monomorphic, no local hides another name, and no reduction, forall, whole-array
 * expression or boundary mode is left. A program is its own plan: scalar code, local arrays (which start unspecified),
 * reads of single elements, and calls of kernels and programs. */
#ifndef GK_PASSES_LOWER_LOWER_H
#define GK_PASSES_LOWER_LOWER_H

#include "ast/substitute.h"
#include "support/text.h"

/* What schedules may assume of a device. */
typedef struct gki_profile {
    const char *name;
    bool is_cpu;           /* few threads, long vector loops */
    bool has_lanes;        /* lane operations are cheap */
    bool forward_progress; /* a block may wait for one that started earlier */
} gki_profile;

/* The context's profile, else $GK_PROFILE, else `fallback`. */
const gki_profile *gki_choose_profile(gk_context *cx, const char *fallback);

/* Whether the context defines isize as long. */
bool gki_defines_wide(gk_context *cx);

typedef struct gki_lowering {
    const gki_profile *profile;
    bool wide;        /* isize is long */
    bool guards;      /* keep the guards that run on the device */
    const char *only; /* the one entry point that is wanted, or NULL for all that are not imported */
    gki_text *notes;  /* where gki_note writes, or NULL */

    bool skips_generics; /* a generic entry point with no instance is no mistake */

    /* The rest is the passes' own. */
    gk_context *cx;
    bool needs_wide; /* lowering has found a constant range or array that 32 bits cannot serve */
    gki_names names; /* all that the module uses */
    gki_map entries; /* each wanted entry point's name in the source, to its name in the result */
    gki_nodes added; /* declarations that a pass has made, which the module is about to get */
    gki_map helpers; /* such declarations' names, by what they are for */
} gki_lowering;

gk_node *gki_lower(gki_lowering *lowering, gk_node *module);

/* What to say when a call of `assert` fails. */
const char *gki_assertion_message(const gk_node *assertion);

#endif

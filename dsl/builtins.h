/* The built-in functions and constants. builtins.def lists the functions. */
#ifndef GK_DSL_BUILTINS_H
#define GK_DSL_BUILTINS_H

#include "dsl/arithmetic.h"

/* What running a piece of code can involve. A node has the effects of everything below it, callees included. */
typedef enum gki_effect {
    GKI_WRITES = 1 << 0,    /* a call that writes memory */
    GKI_ATOMIC = 1 << 1,    /* an atomic or a fence */
    GKI_SYNCS = 1 << 2,     /* every thread of the block must get here */
    GKI_EXCHANGES = 1 << 3, /* a lane operation or a block collective */
    GKI_PRINTS = 1 << 4,
    GKI_FAULTS = 1 << 5,   /* an assertion or a guard */
    GKI_REDUCES = 1 << 6,  /* a reduction, not counting callees' */
    GKI_PARALLEL = 1 << 7, /* a forall, a scan or a launch */
    GKI_LOOPS = 1 << 8,
    GKI_INDEXES = 1 << 9,    /* an array or a pointer is accessed */
    GKI_SEQUENCED = 1 << 10, /* a GKI_SEQUENCE, not counting callees' */

    /* Code with none of these can be dropped, repeated or moved. */
    GKI_VISIBLE = GKI_WRITES | GKI_ATOMIC | GKI_SYNCS | GKI_PRINTS | GKI_FAULTS | GKI_PARALLEL
} gki_effect;

/* How the checker types a call. */
typedef enum gki_rule {
    GKI_RULE_NONE,
    GKI_RULE_MATH,      /* floating, per component */
    GKI_RULE_NUMERIC,   /* the common type, per component */
    GKI_RULE_PREDICATE, /* a floating scalar, giving bool */
    GKI_RULE_GEOMETRY,
    GKI_RULE_BITS,
    GKI_RULE_REINTERPRET,
    GKI_RULE_DERIVATIVE,
    GKI_RULE_REDUCTION,
    GKI_RULE_PREFIXES,
    GKI_RULE_ATOMIC,
    GKI_RULE_COMMAND, /* a statement with at most one scalar argument */
    GKI_RULE_FORMAT,
    GKI_RULE_LANE,
    GKI_RULE_COLLECTIVE,
    GKI_RULE_MEMORY,
    GKI_RULE_TEXTURE,
    GKI_RULE_TRAIT,
    GKI_RULE_CHECK
} gki_rule;

typedef enum gki_builtin {
    GKI_NO_BUILTIN, /* a call of a declared function, or one that is not checked yet */
    GKI_CONSTRUCT,  /* a call of a type: a cast, or a vector or struct made from its parts */
#define BUILTIN(id, name, fewest, most, rule, effects) GKI_##id,
#define MATH1(id, name, host) GKI_##id,
#define MATH2 MATH1
#include "dsl/builtins.def"
#undef BUILTIN
#undef MATH1
#undef MATH2
    GKI_BUILTIN_COUNT
} gki_builtin;

typedef struct gki_builtin_row {
    const char *name;
    unsigned fewest, most;
    gki_rule rule;
    unsigned effects;
    double (*fold1)(double);
    double (*fold2)(double, double);
} gki_builtin_row;

extern const gki_builtin_row gki_builtins[GKI_BUILTIN_COUNT];

/* The built-in that a call with this many arguments means, or GKI_NO_BUILTIN. C's "sinf" finds sin. */
gki_builtin gki_builtin_named(const char *name, size_t arguments);

/* Whether the host can work a built-in out from scalar arguments. */
bool gki_can_fold(gki_builtin builtin);

/* Works it out. The arguments are already of `type`, the type that it computes in. */
gki_value gki_fold_builtin(gki_builtin builtin, const gki_type *type, const gki_value arguments[]);

typedef struct gki_constant {
    const char *name;
    gk_type scalar;
    gki_value value;
} gki_constant;

/* pi, INT_MAX and their kin, or NULL. */
const gki_constant *gki_constant_named(const char *name);

#endif

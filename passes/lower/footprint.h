/* What a piece of code reads and writes, by name. Unlike the checker's facts, this holds for rebuilt code too. */
#ifndef GK_PASSES_LOWER_FOOTPRINT_H
#define GK_PASSES_LOWER_FOOTPRINT_H

#include "ast/substitute.h"

typedef struct gki_footprint {
    GKI_ARRAY(const char *) names; /* each that is read or written, once */
    gki_map read, written;
} gki_footprint;

/* A declaration writes its variable. Whatever is declared further inside is left out. */
gki_footprint gki_footprint_of(gk_node *code);

static inline bool gki_reads(const gki_footprint *f, const char *name) { return gki_map_get(&f->read, name); }
static inline bool gki_writes(const gki_footprint *f, const char *name) { return gki_map_get(&f->written, name); }
static inline bool gki_touches(const gki_footprint *f, const char *name) {
    return gki_reads(f, name) || gki_writes(f, name);
}

/* Whether `writer` writes anything that `other` touches. */
bool gki_disturbs(const gki_footprint *writer, const gki_footprint *other);

/* The name that a chain of subscripts and fields starts from, or NULL. */
const char *gki_base_name(const gk_node *place);

/* Whether `code` reaches an array only through `place`, and never takes its address. */
bool gki_only_through(const gk_node *code, const gk_node *place);

/* Whether two subscripted places are the same, whatever is known of their bounds. */
bool gki_same_place(const gk_node *a, const gk_node *b);

#endif

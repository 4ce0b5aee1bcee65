/* The layout of a pipeline, which layout.c chooses and pipeline.c builds. Axis 0 is the one marched along.
 *
 * Each stage makes a new version of the grids that it writes. It runs `lag` slices behind the slice that has just
 * entered its level, and finds a slice of an earlier version in that version's window, by its age in trips. */
#ifndef GK_PASSES_LOWER_STENCIL_PIPELINE_H
#define GK_PASSES_LOWER_STENCIL_PIPELINE_H

#include "passes/lower/stencil/blocking.h"

typedef struct gki_version {
    size_t grid;
    int stage; /* that makes it, or -1 for what enters the level */
    int lag, oldest;
    int shared_age; /* at which it gets its neighbours' cells, or 0 if it never does */
    gki_reach halo[GKI_STENCIL_RANK];
    bool has_corners;
    gk_node *window, *rim; /* names */
} gki_version;

typedef struct gki_layout {
    GKI_ARRAY(gki_version) versions;
    int lags[GKI_STENCIL_STAGES], lag;                              /* of each stage, and of a whole step */
    gki_reach reach[GKI_STENCIL_RANK];                              /* of a step, through any grid */
    int patch[GKI_STENCIL_RANK], across[GKI_STENCIL_RANK], threads; /* cells of a thread, and threads of a block */
    int halo[GKI_STENCIL_RANK], core[GKI_STENCIL_RANK];             /* a block's cells before its core, and in it */
    int depth, group; /* levels in all, and those that share their rims at once */
    int trips;        /* in a round */
} gki_layout;

/* Gives NULL, or why there is no pipeline. */
const char *gki_lay_out_pipeline(const gki_blocking *b, gki_layout *layout);

/* The version of a grid that a stage reads. The stage after the last one reads what leaves the level. */
gki_version *gki_version_before(const gki_layout *layout, size_t grid, int stage);

/* A patch's cell, given as its place on each axis: its slot among those that neighbours read, or -1. Without a cell,
 * the number of slots. */
int gki_rim_slot(const gki_layout *layout, const gki_version *version, int rank, const int cell[]);

#endif

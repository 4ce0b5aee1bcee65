/* A pass in tiles, which suits any rule. A block copies a tile with its halo to near memory, steps it there, and stores
 * the core. tiles.c does so in a GPU's shared memory and wavefront.c in a CPU's cache; this is what they share.
 * A rule that can fail is run only on true cells, so its guards mean what they did. */
#ifndef GK_PASSES_LOWER_STENCIL_TILING_H
#define GK_PASSES_LOWER_STENCIL_TILING_H

#include "passes/lower/stencil/blocking.h"

enum { GKI_WHOLE_STEPS = 1 << 14 }; /* of a pass whose one tile is the whole grid */

typedef struct gki_tile {
    const gki_blocking *b;
    const gki_stencil *s;
    gk_context *cx;
    bool on_cpu;
    bool is_batched; /* a launch makes several passes, of which $pass is one */
    int rank, size[GKI_STENCIL_RANK];
    bool is_ring; /* the slowest axis passes through the tile, and its slices take turns in the buffers */
    int padding;  /* cells at each end of a buffer's rows */
    gki_holes q, axes[GKI_STENCIL_RANK];
    gk_node *index[GKI_STENCIL_RANK], *position[GKI_STENCIL_RANK], *raw[GKI_STENCIL_RANK];
    gk_node *buffers[GKI_STENCIL_GRIDS], *sides[GKI_STENCIL_GRIDS];
} gki_tile;

/* Something that is done to each cell of a box in the tile. A CPU has a faster way for calm cells. */
typedef struct gki_tile_sweep {
    gk_node *from[GKI_STENCIL_RANK], *to[GKI_STENCIL_RANK], *calm_from[GKI_STENCIL_RANK], *calm_to[GKI_STENCIL_RANK];
    gk_node *before, *anywhere, *calm, *after;
    gk_node *calm_back; /* for the passes that go back, if they differ */
    bool may_spill;     /* onto cells whose values do not matter, which spares branches */
} gki_tile_sweep;

/* How many copies of a grid's tile there are, and their bytes for one cell of all the grids. */
int gki_buffers_of(const gki_tile *t, size_t grid);
int gki_tile_bytes(const gki_tile *t);
int gki_tile_cells(const gki_tile *t);

/* The share of a tile that is still true after some steps; 0 if less than half of an axis is. */
double gki_share_left(const gki_tile *t, int steps);

/* The depth at which a step of a kept cell costs least, in loads and in work on halos; or 0 if none fits. */
int gki_cheapest_depth(const gki_tile *t, int most, int operations_per_byte, int *deepest);

/* Once the size is chosen. $count is the steps of a pass, and $most the host's bound on that. */
void gki_name_tile(gki_tile *t);

/* For the host: whether the grid is one tile. */
gk_node *gki_is_one_tile(const gki_tile *t);

/* The host's statements that cut the axes from `first` on into tiles; `count` becomes their number. And a block's
 * statements that find the tile $block, on all the axes. */
gk_node *gki_cut_tiles(const gki_tile *t, int first, gk_node **count);
gk_node *gki_find_tile(const gki_tile *t);

/* Statements that make all of a tile true, with each grid in its first buffer. */
gk_node *gki_begin_tile(const gki_tile *t);

/* Declares the positions of the cell at the tile's indices. */
gk_node *gki_with_positions(const gki_tile *t, gk_node *body);

/* Copies a grid to its tile, or the tile's core to the grid's twin. */
bool gki_is_copied(const gki_tile *t, size_t grid, bool loads);
gki_tile_sweep gki_copy_sweep(const gki_tile *t, size_t grid, bool loads);

/* Whether a stage can write a grid's cells over the old ones. */
bool gki_updates_in_place(const gki_tile *t, const gki_stage *stage, size_t grid);
gki_tile_sweep gki_stage_sweep(const gki_tile *t, const gki_stage *stage);

#endif

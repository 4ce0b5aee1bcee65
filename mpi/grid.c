/* Dealing out rows, and the arrays that hold a rank's share of them. */
#include "grid.h"

#include <gk/interop.h>

#include <limits.h>
#include <stdlib.h>

/* A schedule's pass takes up to 32 steps, so a depth is a multiple of that. Past it, halos grow while each stays within
 * 1/32 of a share, since a call has costs of its own, such as packing an automaton's cells. */
enum { LEAST_DEPTH = 32, GREATEST_DEPTH = 256, SHARE_OVER_HALO = 32 };

static int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }

int64_t gki_mpi_first_row(const gk_mpi_grid *grid, int rank) {
    return grid->rows / grid->ranks * rank + least(rank, grid->rows % grid->ranks);
}

static int64_t choose_depth(gk_mpi_halo halo, int64_t smallest_share) {
    int64_t fits = smallest_share / halo.reach, cheap = fits / SHARE_OVER_HALO / LEAST_DEPTH * LEAST_DEPTH;
    return least(fits, halo.depth ? halo.depth : cheap ? least(cheap, GREATEST_DEPTH) : LEAST_DEPTH);
}

/* A rank at an edge that does not wrap has no halo there, so the program's own boundary mode meets the true edge. */
static gk_status deal(gk_mpi_grid *grid, gk_mpi_halo halo) {
    if (grid->rows < 0 || halo.reach < 0 || halo.depth < 0)
        return gki_mpi_error("gk_mpi_grid_new: the rows, the reach and the depth cannot be negative");
    gk_mpi_share *share = &grid->share;
    share->first = gki_mpi_first_row(grid, grid->rank);
    share->count = gki_mpi_first_row(grid, grid->rank + 1) - share->first;
    share->depth = INT64_MAX;
    if (grid->ranks == 1 || !halo.reach) return GK_OK;
    share->depth = choose_depth(halo, grid->rows / grid->ranks);
    if (!share->depth)
        return gki_mpi_error("gk_mpi_grid_new: %lld rows are too few for %d ranks, since each needs the reach of %d",
                             (long long)grid->rows, grid->ranks, halo.reach);
    grid->halo_rows = share->depth * halo.reach;
    share->above = halo.wraps || grid->rank > 0 ? grid->halo_rows : 0;
    share->below = halo.wraps || grid->rank < grid->ranks - 1 ? grid->halo_rows : 0;
    return GK_OK;
}

gk_mpi_grid *gk_mpi_grid_new(MPI_Comm comm, gk_device *device, int64_t rows, gk_mpi_halo halo) {
    gk_mpi_grid made = {.device = device, .rows = rows, .wraps = halo.wraps, .has_reach = halo.reach};
    if (gki_mpi_check_started(__func__, comm) != GK_OK || gki_mpi_check(MPI_Comm_dup(comm, &made.comm)) != GK_OK)
        return NULL;
    MPI_Comm_set_errhandler(made.comm, MPI_ERRORS_RETURN);
    MPI_Comm_rank(made.comm, &made.rank);
    MPI_Comm_size(made.comm, &made.ranks);
    gk_mpi_grid *grid = malloc(sizeof *grid);
    made.anchor = gk_buffer_new(device, GK_BOOL, GK_SHAPE(0), NULL);
    gk_status status = !grid ? gki_mpi_error("out of host memory") : made.anchor ? deal(&made, halo) : GK_FAILED;
    if (GKI_MPI_AGREE(made.comm, status, rows, halo.reach, halo.wraps, halo.depth) == GK_OK && grid) {
        *grid = made;
        return grid;
    }
    gk_buffer_free(made.anchor);
    MPI_Comm_free(&made.comm);
    free(grid);
    return NULL;
}

void gk_mpi_grid_free(gk_mpi_grid *grid) {
    int ended = 0;
    if (!grid) return;
    while (grid->arrays) gk_mpi_array_free(grid, grid->arrays->whole);
    gk_module_free(grid->reductions);
    gk_pinned_free(grid->device, grid->staging);
    gk_buffer_free(grid->anchor);
    MPI_Finalized(&ended);
    if (!ended) MPI_Comm_free(&grid->comm);
    free(grid);
}

gk_mpi_share gk_mpi_grid_share(const gk_mpi_grid *grid) { return grid ? grid->share : (gk_mpi_share){0}; }

static int64_t row_length(gk_shape shape) {
    uint64_t length = 1;
    for (int axis = 1; axis < shape.rank && axis < GK_MAX_RANK; axis++) length *= (uint64_t)shape.extents[axis];
    return (int64_t)length;
}

gk_buffer *gki_mpi_rows(const gki_mpi_array *array, int64_t first, int64_t count) {
    gk_shape shape = gk_buffer_shape(array->whole);
    shape.extents[0] = count;
    return gk_buffer_view(array->whole, gk_buffer_type(array->whole), shape, (size_t)first * array->row_bytes);
}

static void free_array(gki_mpi_array *array) {
    if (!array) return;
    gk_buffer_free(array->own);
    gk_buffer_free(array->whole);
    free(array);
}

static gk_status allocate(const gk_mpi_grid *grid, gki_mpi_array *array, gk_type type, gk_shape shape) {
    const gk_mpi_share *share = &grid->share;
    if (shape.rank < 1 || shape.extents[0] != grid->rows)
        return gki_mpi_error("gk_mpi_array_new: the shape must start with the grid's %lld rows", (long long)grid->rows);
    shape.extents[0] = share->above + share->count + share->below;
    array->row_bytes = (size_t)row_length(shape) * gk_type_size(type);
    /* MPI counts in ints. */
    if (row_length(shape) > 0 && array->row_bytes > INT_MAX / (size_t)(grid->halo_rows ? grid->halo_rows : 1))
        return gki_mpi_error("gk_mpi_array_new: a row, and a halo of %lld of them, must be under 2 GiB",
                             (long long)grid->halo_rows);
    array->whole = gk_buffer_new(grid->device, type, shape, NULL);
    array->own = gki_mpi_rows(array, share->above, share->count);
    return array->own ? GK_OK : GK_FAILED;
}

gk_buffer *gk_mpi_array_new(gk_mpi_grid *grid, gk_type type, gk_shape shape) {
    if (!grid) return gki_mpi_null_argument(__func__), NULL;
    gki_mpi_array *array = calloc(1, sizeof *array);
    gk_status status = array ? allocate(grid, array, type, shape) : gki_mpi_error("out of host memory");
    if (GKI_MPI_AGREE(grid->comm, status, type, shape.rank, row_length(shape)) != GK_OK || !array) {
        free_array(array);
        return NULL;
    }
    array->number = ++grid->arrays_made;
    array->next = grid->arrays;
    grid->arrays = array;
    return array->whole;
}

gki_mpi_array *gki_mpi_find(const gk_mpi_grid *grid, const gk_buffer *buffer) {
    gki_mpi_array *array = grid->arrays;
    while (array && array->whole != buffer) array = array->next;
    return array;
}

gki_mpi_array *gki_mpi_require(const gk_mpi_grid *grid, const gk_buffer *buffer, const char *function) {
    gki_mpi_array *array = grid ? gki_mpi_find(grid, buffer) : NULL;
    if (!grid || !buffer)
        gki_mpi_null_argument(function);
    else if (!array)
        gki_mpi_error("%s: the buffer is not one of this grid's arrays", function);
    return array;
}

gk_buffer *gk_mpi_own_rows(const gk_mpi_grid *grid, const gk_buffer *array) {
    const gki_mpi_array *found = gki_mpi_require(grid, array, __func__);
    return found ? found->own : NULL;
}

void gk_mpi_array_free(gk_mpi_grid *grid, gk_buffer *array) {
    if (!grid) return;
    gki_mpi_array **link = &grid->arrays;
    while (*link && (*link)->whole != array) link = &(*link)->next;
    gki_mpi_array *found = *link;
    if (found) *link = found->next;
    free_array(found);
}

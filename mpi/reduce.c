/* Combining the ranks' partial results.
 *
 * Every rank gathers them all and reduces them on its device, in the ranks' order. So all get the same bits, and
 * NaNs and narrow integers behave as in the language, neither of which MPI's own reductions promise. */
#include "grid.h"

#include <gk/interop.h>

#include <limits.h>
#include <stdlib.h>

/* Gives the parts in host memory, for the caller to free, or fails on every rank. */
static char *gather_parts(const gk_mpi_grid *grid, const gk_buffer *partial, const char *function, gk_status status,
                          int64_t operation) {
    size_t bytes = gk_buffer_bytes(partial);
    char *parts = NULL;
    if (!partial) status = gki_mpi_null_argument(function);
    if (status == GK_OK && bytes > INT_MAX) status = gki_mpi_error("%s: the buffer must be under 2 GiB", function);
    if (status == GK_OK)
        status = (parts = malloc(bytes * (size_t)grid->ranks + 1))
                     ? gk_buffer_read(partial, parts + bytes * (size_t)grid->rank, bytes)
                     : gki_mpi_error("out of host memory");
    int64_t same[] = {(int64_t)bytes, gk_buffer_type(partial), operation};
    if (gki_mpi_agree(grid->comm, function, status, sizeof same / sizeof *same, same) == GK_OK &&
        gki_mpi_check(MPI_Allgather(MPI_IN_PLACE, 0, MPI_BYTE, parts, (int)bytes, MPI_BYTE, grid->comm)) == GK_OK)
        return parts;
    free(parts);
    return NULL;
}

gk_buffer *gk_mpi_collect(gk_mpi_grid *grid, const gk_buffer *partial) {
    if (!grid) return gki_mpi_null_argument(__func__), NULL;
    gk_shape each = gk_buffer_shape(partial), shape = {each.rank + 1, {grid->ranks}};
    for (int axis = 1; axis < GK_MAX_RANK; axis++) shape.extents[axis] = each.extents[axis - 1];
    char *parts = gather_parts(grid, partial, __func__, GK_OK, -1);
    if (!parts) return NULL;
    gk_buffer *all = gk_buffer_new(grid->device, gk_buffer_type(partial), shape, parts);
    free(parts);
    if (GKI_MPI_AGREE(grid->comm, all ? GK_OK : GK_FAILED, 0) == GK_OK) return all;
    gk_buffer_free(all);
    return NULL;
}

#define REDUCTION(name)                                                                                                \
    "kernel " #name "_of_ranks<T>(const T parts[ranks][n], T total[n]) over (i < n) {\n"                               \
    "    total[i] = " #name "(parts[r][i] for r < ranks);\n"                                                           \
    "}\n"

static const char SOURCE[] = REDUCTION(sum) REDUCTION(product) REDUCTION(min) REDUCTION(max);
static const char *const KERNELS[] = {"sum_of_ranks", "product_of_ranks", "min_of_ranks", "max_of_ranks"};

static gk_entry *find_kernel(gk_mpi_grid *grid, gk_type type, gk_mpi_operation operation) {
    if ((unsigned)operation > GK_MPI_MAX) return gki_mpi_error("gk_mpi_reduce: %d is no operation", operation), NULL;
    if (GK_TYPE_BASE(type) == GK_OPAQUE)
        return gki_mpi_error("gk_mpi_reduce takes numbers and vectors; use gk_mpi_collect for structs"), NULL;
    if (!grid->reductions) {
        gk_context *cx = gk_context_new();
        grid->reductions = gk_module_load(grid->device, gk_parse(cx, "reductions.gk", SOURCE));
        gk_context_free(cx);
    }
    return gk_module_entry(grid->reductions, KERNELS[operation]);
}

gk_status gk_mpi_reduce(gk_mpi_grid *grid, gk_buffer *partial, gk_mpi_operation operation) {
    if (!grid) return gki_mpi_null_argument(__func__);
    gk_type number = GK_TYPE_BASE(gk_buffer_type(partial));
    gk_entry *kernel = find_kernel(grid, number, operation);
    char *parts = gather_parts(grid, partial, __func__, kernel ? GK_OK : GK_FAILED, operation);
    if (!parts) return GK_FAILED;
    int64_t count = (int64_t)(gk_buffer_bytes(partial) / gk_type_size(number));
    gk_buffer *numbers = gk_buffer_view(partial, number, GK_SHAPE(count), 0);
    gk_status status = GK_CALL(kernel, GK_HOST(number, GK_SHAPE(grid->ranks, count), parts), numbers);
    gk_buffer_free(numbers);
    free(parts);
    return GKI_MPI_AGREE(grid->comm, status, 0);
}

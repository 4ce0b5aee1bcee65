/* Moving a whole array between one rank's memory and the ranks' devices. */
#include "grid.h"

#include <limits.h>
#include <stdlib.h>

typedef struct transfer {
    const gki_mpi_array *array;
    MPI_Datatype row;
    int *counts, *firsts; /* each rank's rows */
    void *own;            /* this rank's, in host memory */
    size_t own_bytes;
} transfer;

static gk_status prepare(const gk_mpi_grid *grid, transfer *t, const char *function, int root, const void *data,
                         size_t bytes) {
    if (!t->array) return GK_FAILED;
    if (root < 0 || root >= grid->ranks) return gki_mpi_error("%s: there is no rank %d", function, root);
    if (grid->rows > INT_MAX)
        return gki_mpi_error("%s moves under 2^31 rows; let each rank read or write gk_mpi_own_rows", function);
    size_t wanted = (size_t)grid->rows * t->array->row_bytes;
    if (grid->rank == root && bytes != wanted)
        return gki_mpi_error("%s: the whole array has %zu bytes, not %zu", function, wanted, bytes);
    if (grid->rank == root && bytes && !data) return gki_mpi_error("%s: the root's data is NULL", function);
    t->own_bytes = gk_buffer_bytes(t->array->own);
    t->own = malloc(t->own_bytes + 1);
    t->counts = calloc((size_t)grid->ranks, sizeof *t->counts);
    t->firsts = calloc((size_t)grid->ranks, sizeof *t->firsts);
    if (!t->own || !t->counts || !t->firsts) return gki_mpi_error("out of host memory");
    for (int rank = 0; rank < grid->ranks; rank++) {
        t->firsts[rank] = (int)gki_mpi_first_row(grid, rank);
        t->counts[rank] = (int)gki_mpi_first_row(grid, rank + 1) - t->firsts[rank];
    }
    if (gki_mpi_check(MPI_Type_contiguous((int)t->array->row_bytes, MPI_BYTE, &t->row)) != GK_OK) return GK_FAILED;
    return gki_mpi_check(MPI_Type_commit(&t->row));
}

static void finish(transfer *t) {
    if (t->row != MPI_DATATYPE_NULL) MPI_Type_free(&t->row);
    free(t->own);
    free(t->counts);
    free(t->firsts);
}

gk_status gk_mpi_scatter(gk_mpi_grid *grid, gk_buffer *array, int root, const void *data, size_t bytes) {
    if (!grid) return gki_mpi_null_argument(__func__);
    transfer t = {gki_mpi_require(grid, array, __func__), MPI_DATATYPE_NULL};
    gk_status status = prepare(grid, &t, __func__, root, data, bytes);
    if ((status = GKI_MPI_AGREE(grid->comm, status, root, t.array ? t.array->number : 0)) == GK_OK && t.array) {
        status = gki_mpi_check(
            MPI_Scatterv(data, t.counts, t.firsts, t.row, t.own, (int)grid->share.count, t.row, root, grid->comm));
        if (status == GK_OK) status = gk_buffer_write(t.array->own, t.own, t.own_bytes);
        status = GKI_MPI_AGREE(grid->comm, status, 0);
    }
    finish(&t);
    return status;
}

gk_status gk_mpi_gather(gk_mpi_grid *grid, const gk_buffer *array, int root, void *data, size_t bytes) {
    if (!grid) return gki_mpi_null_argument(__func__);
    transfer t = {gki_mpi_require(grid, array, __func__), MPI_DATATYPE_NULL};
    gk_status status = prepare(grid, &t, __func__, root, data, bytes);
    if (status == GK_OK && t.array) status = gk_buffer_read(t.array->own, t.own, t.own_bytes);
    if ((status = GKI_MPI_AGREE(grid->comm, status, root, t.array ? t.array->number : 0)) == GK_OK)
        status = gki_mpi_check(
            MPI_Gatherv(t.own, (int)grid->share.count, t.row, data, t.counts, t.firsts, t.row, root, grid->comm));
    finish(&t);
    return status;
}

/* Grids, inside gk::mpi.
 *
 * A rank that has failed must still meet the others. So a collective function does what may fail alone, then calls
 * gki_mpi_agree, and sends data only if all ranks are well. */
#ifndef GK_MPI_GRID_H
#define GK_MPI_GRID_H

#include <gk/mpi.h>

typedef struct gki_mpi_array {
    gk_buffer *whole, *own; /* with and without halos */
    size_t row_bytes;
    int64_t number; /* the same on every rank */
    struct gki_mpi_array *next;
} gki_mpi_array;

struct gk_mpi_grid {
    MPI_Comm comm; /* a copy, which returns its errors */
    int rank, ranks;
    gk_device *device;
    int64_t rows, halo_rows;
    bool wraps, has_reach;
    gk_mpi_share share;
    gki_mpi_array *arrays;
    int64_t arrays_made;
    gk_buffer *anchor;     /* keeps the device open */
    gk_module *reductions; /* loaded on first use */
    char *staging;         /* pinned memory for halos */
    size_t staging_bytes;
};

/* agree.c */

__attribute__((format(printf, 1, 2))) gk_status gki_mpi_error(const char *format, ...);

/* Passes a NULL argument through, keeping the message that explains it. */
gk_status gki_mpi_null_argument(const char *function);

/* Turns what an MPI function returned into a status. */
gk_status gki_mpi_check(int result);

/* Fails unless MPI is running and `comm` is a communicator. */
gk_status gki_mpi_check_started(const char *function, MPI_Comm comm);

/* Together. Fails on every rank if `status` did on any, or if the ranks' `values` differ. */
gk_status gki_mpi_agree(MPI_Comm comm, const char *function, gk_status status, size_t count, const int64_t values[]);
#define GKI_MPI_AGREE(comm, status, ...)                                                                               \
    gki_mpi_agree(comm, __func__, status, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), (int64_t[]){__VA_ARGS__})

/* grid.c */

int64_t gki_mpi_first_row(const gk_mpi_grid *grid, int rank);

/* The grid's record of `buffer`, or NULL. The second also leaves a message. */
gki_mpi_array *gki_mpi_find(const gk_mpi_grid *grid, const gk_buffer *buffer);
gki_mpi_array *gki_mpi_require(const gk_mpi_grid *grid, const gk_buffer *buffer, const char *function);

/* A view of `count` rows, from row `first` of the array with its halos. */
gk_buffer *gki_mpi_rows(const gki_mpi_array *array, int64_t first, int64_t count);

#endif

/* gk::mpi: arrays split by rows over the ranks of an MPI communicator. It is a library of its own.
 *
 *     gk_device *device = gk_mpi_device_open(MPI_COMM_WORLD, NULL);
 *     gk_mpi_grid *grid = gk_mpi_grid_new(MPI_COMM_WORLD, device, h, (gk_mpi_halo){.reach = 1, .wraps = true});
 *     gk_buffer *u = gk_mpi_array_new(grid, GK_FLOAT, GK_SHAPE(h, w));
 *     gk_mpi_scatter(grid, u, 0, data, bytes);
 *     GK_MPI_ITERATE(grid, 1000, heat, u, 0.2, GK_MPI_STEPS);
 *     gk_mpi_gather(grid, u, 0, data, bytes);
 *
 * A function that is marked "together" is called by every rank, in one order. If it fails on one rank it fails on all,
 * with that rank's message, so none is left waiting. One thread at a time uses a grid, between MPI_Init and
 * MPI_Finalize. */
#ifndef GK_MPI_H
#define GK_MPI_H

#include <gk/call.h>

#include <mpi.h>

#define GK_MPI_API GK_API

typedef struct gk_mpi_grid gk_mpi_grid;

/* Together. Like gk_device_open, but the ranks on one machine take its devices of that kind in turn, unless the id
 * has a number. */
GK_MPI_API gk_device *gk_mpi_device_open(MPI_Comm comm, const char *id);

/* Grids. */

typedef struct gk_mpi_halo {
    int reach;  /* how many rows a value can travel in one step. 0 means no halos */
    bool wraps; /* the last row is next to the first. Any other edge is left to the program */
    int depth;  /* the most steps between two exchanges. 0 chooses; it shrinks to fit the smallest share */
} gk_mpi_halo;

/* Together. Deals out `rows` rows in runs that differ by at most one row. */
GK_MPI_API gk_mpi_grid *gk_mpi_grid_new(MPI_Comm comm, gk_device *device, int64_t rows, gk_mpi_halo halo);

/* Together. Frees its arrays too. */
GK_MPI_API void gk_mpi_grid_free(gk_mpi_grid *grid);

typedef struct gk_mpi_share {
    int64_t first, count; /* this rank's own rows */
    int64_t above, below; /* rows of halo before and after them. So its row y is row first - above + y of the whole */
    int64_t depth;        /* the steps that one exchange is good for. INT64_MAX if none is ever needed */
} gk_mpi_share;

GK_MPI_API gk_mpi_share gk_mpi_grid_share(const gk_mpi_grid *grid);

/* Arrays. Each is an ordinary buffer of this rank's rows and their halos, and belongs to its grid. */

/* Together. `shape` is that of the whole array, and starts with the grid's rows. It starts as zeros. */
GK_MPI_API gk_buffer *gk_mpi_array_new(gk_mpi_grid *grid, gk_type type, gk_shape shape);

/* The array without its halos: what a reduction should read. It is a view, and lives as long as the array. */
GK_MPI_API gk_buffer *gk_mpi_own_rows(const gk_mpi_grid *grid, const gk_buffer *array);

/* Frees an array before its grid. */
GK_MPI_API void gk_mpi_array_free(gk_mpi_grid *grid, gk_buffer *array);

/* Together. Each moves the whole array from or to the memory of rank `root`. Only there do `data` and `bytes` count. */
GK_MPI_API gk_status gk_mpi_scatter(gk_mpi_grid *grid, gk_buffer *array, int root, const void *data, size_t bytes);
GK_MPI_API gk_status gk_mpi_gather(gk_mpi_grid *grid, const gk_buffer *array, int root, void *data, size_t bytes);

/* Stepping. */

/* Together. Fills the halos from the neighbours' own rows. */
GK_MPI_API gk_status gk_mpi_exchange(gk_mpi_grid *grid, gk_buffer *array);

/* Arguments that gk_mpi_iterate fills in for each call: the steps to take now, and how many came before them. */
#define GK_MPI_STEPS gk_mpi_step_argument(false)
#define GK_MPI_STEPS_DONE gk_mpi_step_argument(true)
GK_MPI_API gk_argument gk_mpi_step_argument(bool done);

/* Together. Takes `steps` steps of a program that loops over GK_MPI_STEPS, with an exchange before each call of it, and
 * waits. Every array that it writes must be the grid's. Afterwards the own rows are right, and the halos are stale. */
GK_MPI_API gk_status gk_mpi_iterate(gk_mpi_grid *grid, int64_t steps, gk_entry *entry, size_t count,
                                    const gk_argument arguments[]);

/* The same, with an entry point and its arguments as GK_CALL takes them. */
#define GK_MPI_ITERATE(grid, steps, ...) GK_MPI_TAGGED(grid, steps, GK_COUNT(__VA_ARGS__), __VA_ARGS__, ~)
#define GK_MPI_TAGGED(grid, steps, count, entry, ...)                                                                  \
    gk_mpi_iterate(grid, steps, entry, count, GK_TAGS(count, __VA_ARGS__))

/* Reductions. Each rank reduces its own rows into a buffer, and these combine the buffers. */

typedef enum gk_mpi_operation { GK_MPI_SUM, GK_MPI_PRODUCT, GK_MPI_MIN, GK_MPI_MAX } gk_mpi_operation;

/* Together. Replaces each number in `partial` by its total over the ranks, as the language's reduction of that name
 * gives it. Every rank gets the same bits. Of bools, the least is `all` and the greatest is `any`. */
GK_MPI_API gk_status gk_mpi_reduce(gk_mpi_grid *grid, gk_buffer *partial, gk_mpi_operation operation);

/* Together. A new buffer that holds every rank's `partial`, in order along one more, first, axis: the input of any
 * other reduction or scan. The caller frees it. */
GK_MPI_API gk_buffer *gk_mpi_collect(gk_mpi_grid *grid, const gk_buffer *partial);

#endif

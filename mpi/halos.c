/* Exchanging halos, and stepping between exchanges.
 *
 * A program runs unchanged on a rank's rows and halos. What it does at a halo's outer edge is wrong, and each step
 * spoils `reach` more rows, so after `depth` steps the halos are spent and the rank's own rows are still right. */
#include "grid.h"

#include <gk/interop.h>

enum { MAX_ARGUMENTS = 64, STEPS = 1, STEPS_DONE };

/* Messages are tagged with the way that they go, since on two ranks both neighbours are the same. */
enum { UP, DOWN, WAYS };

static gk_status reserve_staging(gk_mpi_grid *grid, size_t bytes) {
    if (bytes <= grid->staging_bytes) return GK_OK;
    gk_pinned_free(grid->device, grid->staging);
    grid->staging = gk_pinned_new(grid->device, bytes);
    grid->staging_bytes = grid->staging ? bytes : 0;
    return grid->staging ? GK_OK : GK_FAILED;
}

/* Moves a halo's worth of rows to or from a slot of the staging memory. */
static gk_status stage(const gk_mpi_grid *grid, const gki_mpi_array *array, int64_t row, int slot, bool outward) {
    gk_buffer *rows = gki_mpi_rows(array, row, grid->halo_rows);
    size_t bytes = gk_buffer_bytes(rows);
    char *place = grid->staging + (size_t)slot * bytes;
    gk_status status = outward ? gk_buffer_read(rows, place, bytes) : gk_buffer_write(rows, place, bytes);
    gk_buffer_free(rows);
    return status;
}

/* Fails on all ranks if `status` has on any. A failure at its end is this rank's alone, until the ranks next agree. */
static gk_status exchange(gk_mpi_grid *grid, const gki_mpi_array *array, gk_status status, gk_status *ending) {
    const gk_mpi_share *share = &grid->share;
    size_t bytes = (size_t)grid->halo_rows * array->row_bytes;
    int64_t end = share->above + share->count;
    int neighbours[WAYS] = {share->above ? (grid->rank + grid->ranks - 1) % grid->ranks : MPI_PROC_NULL,
                            share->below ? (grid->rank + 1) % grid->ranks : MPI_PROC_NULL};
    int64_t edges[WAYS] = {share->above, end - grid->halo_rows}, halos[WAYS] = {0, end};
    if (status == GK_OK) status = reserve_staging(grid, bytes * 2 * WAYS);
    for (int way = 0; way < WAYS && bytes && status == GK_OK; way++)
        if (neighbours[way] != MPI_PROC_NULL) status = stage(grid, array, edges[way], way, true);
    if (gki_mpi_agree(grid->comm, "gk_mpi_exchange", status, 1, &array->number) != GK_OK) return GK_FAILED;

    for (int way = 0; way < WAYS && bytes; way++) {
        int from = WAYS - 1 - way;
        if (gki_mpi_check(MPI_Sendrecv(grid->staging + (size_t)way * bytes, (int)bytes, MPI_BYTE, neighbours[way], way,
                                       grid->staging + (size_t)(WAYS + from) * bytes, (int)bytes, MPI_BYTE,
                                       neighbours[from], way, grid->comm, MPI_STATUS_IGNORE)) != GK_OK)
            status = GK_FAILED;
    }
    for (int way = 0; way < WAYS && bytes && status == GK_OK; way++)
        if (neighbours[way] != MPI_PROC_NULL) status = stage(grid, array, halos[way], WAYS + way, false);
    *ending = status;
    return GK_OK;
}

gk_status gk_mpi_exchange(gk_mpi_grid *grid, gk_buffer *array) {
    if (!grid) return gki_mpi_null_argument(__func__);
    const gki_mpi_array *found = gki_mpi_require(grid, array, __func__);
    gk_status status = GK_OK;
    if (!found) return GKI_MPI_AGREE(grid->comm, GK_FAILED, 0);
    return exchange(grid, found, GK_OK, &status) == GK_OK ? GKI_MPI_AGREE(grid->comm, status, 0) : GK_FAILED;
}

gk_argument gk_mpi_step_argument(bool done) {
    return (gk_argument){GK_NO_ARGUMENT, .as.integer = done ? STEPS_DONE : STEPS};
}

static bool stands_for(const gk_argument *argument, int64_t what) {
    return argument->kind == GK_NO_ARGUMENT && argument->as.integer == what;
}

static const gki_mpi_array *array_of(const gk_mpi_grid *grid, const gk_argument *argument) {
    return argument->kind == GK_BUFFER_ARGUMENT ? gki_mpi_find(grid, argument->as.buffer) : NULL;
}

/* Refuses, on any number of ranks, what would give other results on several than on one. */
static gk_status check_call(const gk_mpi_grid *grid, gk_entry *entry, size_t count, const gk_argument arguments[]) {
    const char *name = gk_entry_name(entry);
    bool counts_steps = false;
    if (count != gk_entry_parameter_count(entry) || count > MAX_ARGUMENTS)
        return gki_mpi_error("%s takes %zu arguments, but was given %zu", name, gk_entry_parameter_count(entry), count);
    for (size_t i = 0; i < count; i++) {
        gk_parameter_info parameter = gk_entry_parameter(entry, i);
        bool is_split = array_of(grid, &arguments[i]);
        counts_steps |= stands_for(&arguments[i], STEPS);
        if (arguments[i].kind == GK_BUFFER_ARGUMENT && !arguments[i].as.buffer)
            return gki_mpi_null_argument("gk_mpi_iterate");
        if (parameter.is_writable && !is_split)
            return gki_mpi_error("%s: '%s' is writable, so it must be an array of the grid", name, parameter.name);
        if (!is_split) continue;
        if (parameter.rank < gk_buffer_shape(arguments[i].as.buffer).rank - (GK_TYPE_LANES(parameter.type) > 1))
            return gki_mpi_error("%s: '%s' would take its array flat, and so not by rows", name, parameter.name);
        if (parameter.boundary && (parameter.boundary == GK_WRAP) != grid->wraps)
            return gki_mpi_error("%s: the rows of '%s' %s, so the grid's `wraps` must be %s", name, parameter.name,
                                 grid->wraps ? "do not wrap" : "wrap", grid->wraps ? "false" : "true");
    }
    if (!grid->has_reach) return gki_mpi_error("gk_mpi_iterate: the grid has no halos; give it the reach of %s", name);
    return counts_steps ? GK_OK : gki_mpi_error("%s: one of the arguments must be GK_MPI_STEPS", name);
}

static gk_status take_steps(gk_entry *entry, size_t count, const gk_argument arguments[], int64_t done, int64_t steps) {
    gk_argument filled[MAX_ARGUMENTS];
    for (size_t i = 0; i < count; i++)
        filled[i] = stands_for(&arguments[i], STEPS)        ? gk_integer_argument(steps)
                    : stands_for(&arguments[i], STEPS_DONE) ? gk_integer_argument(done)
                                                            : arguments[i];
    return gk_call(entry, count, filled);
}

gk_status gk_mpi_iterate(gk_mpi_grid *grid, int64_t steps, gk_entry *entry, size_t count,
                         const gk_argument arguments[]) {
    if (!grid) return gki_mpi_null_argument(__func__);
    if (!entry || !arguments) return GKI_MPI_AGREE(grid->comm, gki_mpi_null_argument(__func__), 0);
    gk_status status = steps < 0 ? gki_mpi_error("%s: %lld steps are wanted", __func__, (long long)steps)
                                 : check_call(grid, entry, count, arguments);
    int64_t arrays = 0;
    for (size_t i = 0; i < count && status == GK_OK; i++) arrays += array_of(grid, &arguments[i]) != NULL;
    if (GKI_MPI_AGREE(grid->comm, status, steps, arrays) != GK_OK || status != GK_OK) return GK_FAILED;

    for (int64_t done = 0, now = 0; done < steps; done += now) {
        now = steps - done < grid->share.depth ? steps - done : grid->share.depth;
        for (size_t i = 0; i < count; i++) {
            const gki_mpi_array *array = array_of(grid, &arguments[i]);
            bool is_stale = array && (!done || gk_entry_parameter(entry, i).is_writable);
            if (is_stale && exchange(grid, array, status, &status) != GK_OK) return GK_FAILED;
        }
        if (status == GK_OK) status = take_steps(entry, count, arguments, done, now);
    }
    return GKI_MPI_AGREE(grid->comm, status == GK_OK ? gk_device_wait(grid->device) : status, 0);
}

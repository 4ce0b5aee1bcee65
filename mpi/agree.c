/* Errors, and passing one rank's failure to all. */
#include "grid.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MESSAGE_BYTES = 4096, MAX_VALUES = 12 };

gk_status gki_mpi_error(const char *format, ...) {
    char message[MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    gk_set_error(message);
    return GK_FAILED;
}

gk_status gki_mpi_null_argument(const char *function) {
    return gk_error()[0] ? GK_FAILED : gki_mpi_error("%s: an argument is NULL", function);
}

gk_status gki_mpi_check(int result) {
    char reason[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    if (result == MPI_SUCCESS) return GK_OK;
    MPI_Error_string(result, reason, &length);
    return gki_mpi_error("MPI failed: %s", reason);
}

gk_status gki_mpi_check_started(const char *function, MPI_Comm comm) {
    int started = 0, ended = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    if (comm == MPI_COMM_NULL) return gki_mpi_error("%s: the communicator is MPI_COMM_NULL", function);
    return started && !ended ? GK_OK : gki_mpi_error("%s must be called between MPI_Init and MPI_Finalize", function);
}

static gk_status spread_message(MPI_Comm comm, int from) {
    char message[MESSAGE_BYTES] = "";
    snprintf(message, sizeof message, "%s", gk_error());
    if (gki_mpi_check(MPI_Bcast(message, sizeof message, MPI_CHAR, from, comm)) != GK_OK) return GK_FAILED;
    /* A failure that is passed on by a NULL keeps the rank at which it began. */
    return strncmp(message, "rank ", 5) == 0 ? gk_set_error(message) : gki_mpi_error("rank %d: %s", from, message);
}

/* One minimum finds the first rank that failed and, through the complements, both extremes of each value. */
gk_status gki_mpi_agree(MPI_Comm comm, const char *function, gk_status status, size_t count, const int64_t values[]) {
    struct {
        int64_t failed, least[MAX_VALUES], greatest[MAX_VALUES];
    } all = {INT64_MAX};
    int rank = 0;
    MPI_Comm_rank(comm, &rank);
    if (status != GK_OK) all.failed = rank;
    for (size_t i = 0; i < count && i < MAX_VALUES; i++) {
        all.least[i] = values[i];
        all.greatest[i] = ~values[i];
    }
    if (gki_mpi_check(MPI_Allreduce(MPI_IN_PLACE, &all, 1 + 2 * MAX_VALUES, MPI_INT64_T, MPI_MIN, comm)) != GK_OK)
        return GK_FAILED;
    if (all.failed != INT64_MAX) return spread_message(comm, (int)all.failed);
    for (size_t i = 0; i < count && i < MAX_VALUES; i++)
        if (all.least[i] != ~all.greatest[i])
            return gki_mpi_error("%s: the ranks' arguments differ (%lld and %lld)", function, (long long)all.least[i],
                                 ~(long long)all.greatest[i]);
    return GK_OK;
}

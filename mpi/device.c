/* Giving each rank a device of its own. */
#include "grid.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_DEVICES = 128 };

/* Of those that `kind` names, the devices like the first take turns: a CPU does not stand in beside GPUs. */
static gk_device *open_in_turn(const char *kind, int turn) {
    gk_device_info infos[MAX_DEVICES];
    const gk_device_info *alike[MAX_DEVICES];
    size_t count = gk_device_list(infos, MAX_DEVICES), length = strlen(kind), found = 0;
    for (const gk_device_info *info = infos; info < infos + count && info < infos + MAX_DEVICES; info++) {
        bool named = !length || (strncmp(info->id, kind, length) == 0 && info->id[length] == ':');
        if (named && (!found || (info->target == alike[0]->target && info->is_cpu == alike[0]->is_cpu)))
            alike[found++] = info;
    }
    return gk_device_open(found ? alike[(size_t)turn % found]->id : kind);
}

gk_device *gk_mpi_device_open(MPI_Comm comm, const char *id) {
    MPI_Comm machine = MPI_COMM_NULL;
    int turn = 0;
    if (gki_mpi_check_started(__func__, comm) != GK_OK ||
        gki_mpi_check(MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine)) != GK_OK)
        return NULL;
    MPI_Comm_rank(machine, &turn);
    MPI_Comm_free(&machine);
    if (!id) id = getenv("GK_DEVICE");
    gk_device *device = open_in_turn(id ? id : "", turn);
    if (GKI_MPI_AGREE(comm, device ? GK_OK : GK_FAILED, 0) == GK_OK) return device;
    gk_device_close(device);
    return NULL;
}

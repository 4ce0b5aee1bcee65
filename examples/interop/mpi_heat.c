/* Heat on a grid that no rank holds whole: mpirun -n 3 example_mpi_heat. A ripple fades by a known factor at each step,
 * so the energy that is left, summed over the ranks, checks the run. */
#include "example.h"

#include <gk/mpi.h>

enum { H = 250, W = 64, STEPS = 500 };

int main(int argc, char **argv) {
    const double rate = 0.2;
    MPI_Init(&argc, &argv);
    start(gk_mpi_device_open(MPI_COMM_WORLD, NULL), "mpi_heat.gk");
    gk_mpi_grid *grid = gk_mpi_grid_new(MPI_COMM_WORLD, device, H, (gk_mpi_halo){.reach = 1, .wraps = true});
    gk_mpi_share share = gk_mpi_grid_share(grid);
    gk_buffer *u = gk_mpi_array_new(grid, GK_FLOAT, GK_SHAPE(H, W));

    CHECK(GK_CALL(entry("ripple"), gk_mpi_own_rows(grid, u), share.first, H));
    CHECK(GK_MPI_ITERATE(grid, STEPS, entry("heat"), u, rate, GK_MPI_STEPS));

    double energy = 0, fading = 1 - 4 * rate * pow(sin(M_PI / H), 2);
    gk_buffer *total = gk_buffer_new(device, GK_DOUBLE, GK_SHAPE(1), NULL);
    CHECK(GK_CALL(entry("energy"), gk_mpi_own_rows(grid, u), total));
    CHECK(gk_mpi_reduce(grid, total, GK_MPI_SUM));
    CHECK(gk_buffer_read(total, &energy, sizeof energy));
    printf("rows from %lld on %s, ", (long long)share.first, gk_device_describe(device)->id);
    expect_within("relative error in the energy", fabs(energy / (0.5 * H * W * pow(fading, 2 * STEPS)) - 1), 1e-5);

    gk_buffer_free(total);
    gk_mpi_grid_free(grid);
    int status = finish();
    MPI_Finalize();
    return status;
}

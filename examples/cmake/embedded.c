/* Spreads one hot cell through the functions that gk_add_kernels makes, on the best device there is. */
#include "heat.gk.h"

#include <stdio.h>

enum { SIDE = 16 };

int main(void) {
    double cells[SIDE * SIDE] = {1024};
    gk_device *device = gk_device_open(NULL);
    heat_module *heat = heat_load(device);
    gk_double_2d u = gk_double_2d_new(device, SIDE, SIDE, cells);
    bool failed = heat_diffuse(heat, u, 2) != GK_OK || gk_double_2d_read(u, cells) != GK_OK;
    if (failed)
        fprintf(stderr, "%s\n", gk_error());
    else
        printf("%g %g %g\n", cells[0], cells[1], cells[2]);
    gk_double_2d_free(u);
    heat_free(heat);
    gk_device_close(device);
    return failed;
}

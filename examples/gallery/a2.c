/* Times 4,096 generations of the A2 automaton in plain C and in gk, on each size of grid that is named, and checks
 * that the two agree. gk's time includes copying the grid to the device and back. */
#include <gk/gk.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { GENERATIONS = 4096, LARGEST = 4096 };

/* A margin of empty cells spares the loop any test of the edges, so that the C compiler can use vectors. */
static void plain_c(unsigned char *cells, ptrdiff_t side) {
    static unsigned char grids[2][(LARGEST + 2) * (LARGEST + 2)];
    ptrdiff_t w = side + 2;
    for (int g = 0; g < 2; g++) memset(grids[g], 0, w * w);
    for (ptrdiff_t y = 0; y < side; y++) memcpy(&grids[0][(y + 1) * w + 1], &cells[y * side], side);
    for (int t = 0; t < GENERATIONS; t++)
        for (ptrdiff_t y = 1; y <= side; y++) {
            const unsigned char *restrict old = &grids[t % 2][y * w];
            unsigned char *restrict row = &grids[1 - t % 2][y * w];
            for (ptrdiff_t x = 1; x <= side; x++)
                row[x] = (unsigned char)(old[x - w - 1] + old[x - w] + old[x - w + 1] + old[x - 1] + old[x + 1] +
                                         old[x + w - 1] + old[x + w] + old[x + w + 1]) == 2;
        }
    for (ptrdiff_t y = 0; y < side; y++) memcpy(&cells[y * side], &grids[GENERATIONS % 2][(y + 1) * w + 1], side);
}

/* Returns what went wrong, or NULL. */
static const char *race(gk_entry *a2, ptrdiff_t side) {
    static unsigned char by_c[LARGEST * LARGEST], by_gk[LARGEST * LARGEST];
    if (side < 1 || side > LARGEST) return "a side is a number from 1 to 4096";
    gk_argument grid = GK_HOST(GK_BOOL, GK_SHAPE(side, side), by_gk);
    if (GK_CALL(a2, grid, GENERATIONS) != GK_OK) return gk_error(); /* the first call builds the kernels */

    uint32_t random = 1;
    for (ptrdiff_t i = 0; i < side * side; i++) {
        random = random * 1664525 + 1013904223;
        by_c[i] = by_gk[i] = random >> 30 == 0;
    }
    double start = gk_seconds();
    plain_c(by_c, side);
    double middle = gk_seconds();
    if (GK_CALL(a2, grid, GENERATIONS) != GK_OK) return gk_error();
    double end = gk_seconds();
    if (memcmp(by_c, by_gk, side * side) != 0) return "the grids differ";
    printf("%td x %td: the same cells, in %.2f ms of C and %.2f ms of gk\n", side, side, 1e3 * (middle - start),
           1e3 * (end - middle));
    return NULL;
}

int main(int argc, char **argv) {
    gk_context *cx = gk_context_new();
    gk_device *device = gk_device_open(NULL);
    gk_module *module = gk_module_load(device, gk_parse_file(cx, "a2.gk"));

    const char *trouble = argc < 2 ? "name the sides of some grids, as in: a2 64 256 1024" : NULL;
    for (int i = 1; i < argc && !trouble; i++) trouble = race(gk_module_entry(module, "a2"), strtol(argv[i], NULL, 10));
    if (trouble) fprintf(stderr, "%s\n", trouble);

    gk_module_free(module);
    gk_device_close(device);
    gk_context_free(cx);
    return trouble ? EXIT_FAILURE : EXIT_SUCCESS;
}

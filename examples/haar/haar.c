/* Builds a multi-stage Haar wavelet kernel as a tree, and runs it on integers. Then it rewrites `int *` to `float *`,
 * swaps the CUDA nodes for OpenCL's, and runs that. Each result is checked against C. */
#include <gk/gk.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TILE = 256, TILES = 4, LENGTH = TILE * TILES, STAGES = 5 };

/* Each stage turns the tile's first 2 * pairs values into their averages, followed by their details. */
static gk_node *build_haar(gk_context *cx) {
    gk_node *left = gk_name(cx, "left"), *right = gk_name(cx, "right"), *two = gk_int(cx, 2);
    gk_node *average = gk_div(gk_add(left, right), two), *detail = gk_div(gk_sub(left, right), two);

    gk_node *stage = GK_STMT(cx,
                             "int $left = tile[2 * t], $right = tile[2 * t + 1];"
                             "barrier();"
                             "if (t < pairs) { tile[t] = $average; tile[pairs + t] = $detail; }"
                             "barrier();",
                             {"left", left}, {"right", right}, {"average", average}, {"detail", detail});
    gk_node *stages = gk_for(GK_STMT(cx, "int stage = 0, pairs = TILE / 2;"), GK_EXPR(cx, "stage < stages"),
                             GK_STMT(cx, "stage++; pairs /= 2;"), stage);

    gk_node *body = GK_NODES(cx, GK_STMT(cx, "shared int tile[TILE];"),
                             GK_STMT(cx, "for (int k = t; k < TILE; k += TILE / 2) tile[k] = in[b * TILE + k];"),
                             GK_STMT(cx, "barrier();"), stages,
                             GK_STMT(cx, "for (int k = t; k < TILE; k += TILE / 2) out[b * TILE + k] = tile[k];"));

    gk_node *integer = gk_type_name(cx, "int"), *none = gk_nothing(cx);
    gk_node *parameters = GK_NODES(cx, gk_parameter(gk_pointer_type(integer), "in", true),
                                   gk_parameter(gk_pointer_type(integer), "out", false),
                                   gk_parameter(integer, "tiles", false), gk_parameter(integer, "stages", false));
    gk_node *launch =
        gk_blocks(gk_range(none, "b", gk_name(cx, "tiles")), gk_range(none, "t", GK_EXPR(cx, "TILE / 2")));

    return gk_module_of(GK_NODES(cx, GK_DECL(cx, "const int TILE = $n;", {"n", gk_int(cx, TILE)}),
                                 gk_kernel("haar", parameters, launch, body)));
}

static void require(bool succeeded, const char *otherwise) {
    if (succeeded) return;
    fprintf(stderr, "%s\n", otherwise ? otherwise : gk_error());
    exit(EXIT_FAILURE);
}

/* Prints the tree in its own target, and runs it on a device of that kind, or on any if there is none. */
static void print_and_run(gk_node *tree, const char *device_id, gk_type type, const void *in, void *out) {
    const char *source = gk_print(tree);
    require(source, NULL);
    gk_device *device = gk_device_open(device_id);
    if (!device) device = gk_device_open(NULL);
    gk_module *module = gk_module_load(device, tree);
    require(GK_CALL(gk_module_entry(module, "haar"), GK_HOST(type, GK_SHAPE(LENGTH), in),
                    GK_HOST(type, GK_SHAPE(LENGTH), out), TILES, STAGES) == GK_OK,
            NULL);
    printf("%s\n// It ran on %s.\n\n", source, gk_device_describe(device)->id);
    gk_module_free(module);
    gk_device_close(device);
}

/* The same transform in C, in place. These values are exact in a float, and in a double. */
static void transform(double values[LENGTH], bool truncates) {
    for (double *tile = values, old[TILE]; tile < values + LENGTH; tile += TILE)
        for (ptrdiff_t pairs = TILE / 2; pairs >= TILE >> STAGES; pairs /= 2) {
            memcpy(old, tile, sizeof old);
            for (ptrdiff_t i = 0; i < pairs; i++) {
                double average = (old[2 * i] + old[2 * i + 1]) / 2, detail = (old[2 * i] - old[2 * i + 1]) / 2;
                tile[i] = truncates ? trunc(average) : average;
                tile[pairs + i] = truncates ? trunc(detail) : detail;
            }
        }
}

int main(void) {
    int ints[LENGTH], int_result[LENGTH] = {0};
    float floats[LENGTH], float_result[LENGTH] = {0};
    for (int i = 0; i < LENGTH; i++) floats[i] = (float)(ints[i] = i * 7919 % 1001 - 500);

    gk_context *cx = gk_context_new();
    gk_node *cuda = gk_retarget(build_haar(cx), GK_CUDA);
    print_and_run(cuda, "cuda", GK_INT, ints, int_result);

    gk_node *opencl = gk_retarget(gk_retype(cuda, "int", "float"), GK_OPENCL);
    print_and_run(opencl, "opencl", GK_FLOAT, floats, float_result);
    gk_context_free(cx);

    double whole[LENGTH], exact[LENGTH];
    for (int i = 0; i < LENGTH; i++) whole[i] = exact[i] = ints[i];
    transform(whole, true);
    transform(exact, false);
    for (int i = 0; i < LENGTH; i++) {
        require(int_result[i] == whole[i], "the integer result differs from C's");
        require(float_result[i] == exact[i], "the floating result differs from C's");
    }
    puts("Both results equal C's.");
    return EXIT_SUCCESS;
}

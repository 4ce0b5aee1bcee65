/* Every schedule, on views that start between the places that wide accesses need. Each must give what -O0 gives on
 * whole buffers, and leave the bytes around its views alone. The data is small whole numbers, so sums are exact.
 * Pins: a misaligned wide access is fatal on CUDA. */
#include "tests/support/support.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_ARRAYS = 4, MARGIN = 256, FILLER = 0x5a, STEPS = 11 };

typedef struct sample {
    const char *source;
    gk_size sizes[3];
    int values; /* elements are below this */
} sample;

static const sample SAMPLES[] = {
    {"program saxpy(const float x[n], float y[n]) { y = 2 * x + y; }", {{"n", 20000}}, 8},
    {"program caesar(const uchar x[n], uchar y[n]) { y = x + 3; }", {{"n", 20000}}, 256},
    {"program dot(const float x[n], const float y[n], float r[1]) { r[0] = sum(x * y); }", {{"n", 100000}}, 4},
    {"program scan(const float x[n], float y[n]) { y = cumsum(x); }", {{"n", 100000}}, 4},
    {"program count(const uchar x[n], uint bins[256]) { forall (i < n) bins[x[i]]++; }", {{"n", 100000}}, 256},
    {"program tally(const int x[n], uchar bins[7]) { forall (i < n) bins[x[i]]++; }", {{"n", 1000}}, 7},
    {"program window(const float x[n], float y[n - 63]) { forall (i < n - 63) y[i] = sum(x[i + j] for j < 64); }",
     {{"n", 20000}},
     8},
    {"program turn(const float a[h][w], float b[w][h]) { forall (x < w, y < h) b[x][y] = a[y][x]; }",
     {{"h", 128}, {"w", 192}},
     99},
    {"program rows(const float a[h][w], float s[h]) { forall (y < h) s[y] = sum(a[y][x] for x < w); }",
     {{"h", 64}, {"w", 1024}},
     8},
    {"program columns(const float a[h][w], float s[w]) { forall (x < w) s[x] = sum(a[y][x] for y < h); }",
     {{"h", 256}, {"w", 512}},
     8},
    {"program times(const float a[m][k], const float b[k][n], float c[m][n]) {\n"
     "    forall (i < m, j < n) c[i][j] = sum(a[i][p] * b[p][j] for p < k);\n}",
     {{"m", 256}, {"k", 64}, {"n", 256}},
     4},
    {"import \"std/sort.gk\";\nprogram order(uint keys[n]) { sort(keys); }", {{"n", 20000}}, 30000},
    {"program heat(float u[h][w] wrap, int steps) {\n"
     "    for (int t = 0; t < steps; t++) forall (y < h, x < w) u[y][x] = u[y - 1][x] - u[y + 1][x] + u[y][x - 1] - "
     "u[y][x + 1];\n}",
     {{"h", 512}, {"w", 1024}},
     2},
    {"program heat3d(float u[d][h][w] wrap, int steps) {\n"
     "    for (int t = 0; t < steps; t++) forall (z < d, y < h, x < w) u[z][y][x] = u[z - 1][y][x] - u[z][y + 1][x] + "
     "u[z][y][x - 1];\n}",
     {{"d", 16}, {"h", 64}, {"w", 128}},
     2},
    {"program life(bool a[h][w] wrap, int steps) {\n"
     "    for (int t = 0; t < steps; t++) forall (y < h, x < w) {\n"
     "        int near = sum(a[y + j][x + k] for -1 <= j <= 1, -1 <= k <= 1) - a[y][x];\n"
     "        a[y][x] = near == 3 || (near == 2 && a[y][x]);\n    }\n}",
     {{"h", 512}, {"w", 1024}},
     2}};

/* In elements, for each parameter: all alike, and unlike each other. */
static const size_t STARTS[][MAX_ARRAYS] = {{1, 1, 1, 1}, {0, 1, 2, 0}, {3, 0, 0, 1}};

/* An array inside a larger buffer. */
typedef struct framed {
    gk_buffer *whole, *view;
    size_t offset, bytes;
    unsigned char *data;
} framed;

static framed frame(gk_device *device, gk_type type, gk_shape shape, size_t start, int values, uint64_t seed) {
    size_t count = 1, size = gk_type_size(type);
    for (int axis = 0; axis < shape.rank; axis++) count *= (size_t)shape.extents[axis];
    framed f = {.offset = MARGIN + start * size, .bytes = count * size};
    size_t total = f.offset + f.bytes + MARGIN;
    f.data = memset(malloc(total), FILLER, total);
    for (size_t i = 0; i < count; i++)
        gk_convert(type, f.data + f.offset + i * size, GK_ULONG, &(uint64_t){test_random(&seed) % (uint64_t)values}, 1);
    f.whole = gk_buffer_new(device, GK_UCHAR, GK_SHAPE((int64_t)total), f.data);
    f.view = gk_buffer_view(f.whole, type, shape, f.offset);
    return f;
}

/* Leaves the results in each array's data. */
static void run(gk_device *device, gk_module *module, const sample *s, const size_t starts[], framed arrays[]) {
    gk_entry *entry = gk_module_entry(module, NULL);
    gk_argument arguments[MAX_ARRAYS] = {{0}};
    size_t count = gk_entry_parameter_count(entry), size_count = 1 + !!s->sizes[1].name + !!s->sizes[2].name;
    if (!gk_entry_parameter(entry, count - 1).rank) arguments[count - 1] = gk_integer_argument(STEPS);
    assert_works(gk_entry_infer_shapes(entry, arguments, size_count, s->sizes) == GK_OK);
    for (size_t i = 0; i < count && arguments[i].kind == GK_NO_ARGUMENT; i++) {
        arrays[i] = frame(device, gk_entry_parameter(entry, i).type, arguments[i].shape, starts[i], s->values, i);
        arguments[i] = gk_buffer_argument(arrays[i].view);
    }
    assert_works(gk_call(entry, count, arguments) == GK_OK);
    for (framed *f = arrays; f < arrays + count && f->whole; f++) {
        assert_works(gk_buffer_read(f->whole, f->data, gk_buffer_bytes(f->whole)) == GK_OK);
        for (size_t i = 0; i < MARGIN; i++)
            if (f->data[f->offset - 1 - i] != FILLER || f->data[f->offset + f->bytes + i] != FILLER)
                fail_msg("%s wrote outside its view", gk_entry_name(entry));
        gk_buffer_free(f->whole);
        gk_buffer_free(f->view);
    }
}

static void compare(gk_device *device, const sample *s, const char *profile) {
    gk_module *plain = test_load(device, s->source, "-O0"), *tuned = test_load(device, s->source, profile);
    framed wanted[MAX_ARRAYS] = {{0}};
    run(device, plain, s, (size_t[MAX_ARRAYS]){0}, wanted);
    for (size_t row = 0; row < sizeof STARTS / sizeof STARTS[0]; row++) {
        framed found[MAX_ARRAYS] = {{0}};
        run(device, tuned, s, STARTS[row], found);
        for (size_t i = 0; i < MAX_ARRAYS && found[i].data && wanted[i].data; i++) {
            if (memcmp(found[i].data + found[i].offset, wanted[i].data + wanted[i].offset, found[i].bytes) != 0)
                fail_msg("array %zu differs from -O0's when it starts at %zu in:\n%s", i, STARTS[row][i], s->source);
        }
        for (size_t i = 0; i < MAX_ARRAYS; i++) free(found[i].data);
    }
    for (size_t i = 0; i < MAX_ARRAYS; i++) free(wanted[i].data);
    gk_module_free(plain);
    gk_module_free(tuned);
}

static void compare_all(gk_device *device, const char *profile) {
    /* PoCL takes long to build the GPUs' schedules. */
    if (profile && gk_device_describe(device)->is_cpu && test_rounds(1) == 1) skip();
    for (size_t i = 0; i < sizeof SAMPLES / sizeof SAMPLES[0]; i++) compare(device, &SAMPLES[i], profile);
}

static void with_the_devices_profile(void **state) { compare_all(*state, NULL); }

static void with_the_gpu_profile(void **state) { compare_all(*state, "gpu"); }

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(with_the_devices_profile),
                                       cmocka_unit_test(with_the_gpu_profile)};
    setenv("POCL_WORK_GROUP_SPECIALIZATION", "0", 0);
    return cmocka_run_group_tests(tests, test_open_device, test_close_device);
}

/* Maps, reductions, scans and stencils of more elements than an int can count. A GPU gets every size and type; a CPU
 * gets bytes past 2^32, and the rest only with GK_TEST_ROUNDS=2.
 *
 * The input repeats in chunks, so the result does too, but for its ends. It is compared with what -O0 makes of four
 * chunks. A chunk's length has an odd factor, so an index that wraps finds other values. */
#include "tests/support/support.h"

#include <stdio.h>

enum { PIECE = 4096, CHUNK_ROWS = 28 };

static const char PROGRAMS[] =
    "program map(T x[n]) { x = 3 * x + 1; }\n"
    "program indexed(T x[n]) { forall (i < n) x[i] += T(i % 7); }\n"
    "program prefixes(T x[n]) { x = cumsum(x); }\n"
    "program line(T x[n] wrap) {\n"
    "    for (int t = 0; t < 3; t++) forall (i < n) x[i] = x[i - 1] - x[i] + 2 * x[i + 1];\n"
    "}\n"
    "program cells(T x[n] wrap) {\n"
    "    for (int t = 0; t < 40; t++) forall (i < n) x[i] = (int(x[i - 1]) ^ (int(x[i]) | int(x[i + 1]))) & 1;\n"
    "}\n"
    "program grid(T x[h][w] wrap) {\n"
    "    for (int t = 0; t < 5; t++)\n"
    "        forall (i < h, j < w) x[i][j] = x[i - 1][j] - x[i + 1][j] + x[i][j - 1] - 2 * x[i][j + 1];\n"
    "}\n"
    "program totals(const T x[n], long r[1]) { r[0] = sum(int(x[i]) + 4 for i < n); }\n"
    "program position(const T x[n], long r[1]) { r[0] = argmax(x); }\n"
    "program counts(const T x[n], long r[16]) { forall (i < n) r[int(x[i]) + 3]++; }\n";

/* These use neither sizes nor a schedule. Each seven values add up to nothing, but for the first and the last. */
static const char TOOLS[] =
    "const long PIECE = 4096;\n"
    "kernel fill(T *x, long n, int pieces) over (p < pieces) {\n"
    "    long first = p * PIECE;\n"
    "    for (int k = 0, count = min(PIECE, n - first), phase = first % 7; k < count; k++)\n"
    "        x[first + k] = ushort(phase + k) % 7 - 3;\n"
    "    if (p == 0) x[0] = 5;\n"
    "    if (p == pieces - 1) x[n - 1] = 9;\n"
    "}\n"
    "kernel compare(const T *x, const T *small, long n, long chunk, int chunks, int pieces, long same[1])\n"
    "    over (c < chunks, p < pieces) {\n"
    "    long first = c * chunk + p * PIECE, count = min(min(PIECE, chunk - p * PIECE), n - first);\n"
    "    long twin = (c == 0 ? 0 : max(1, c - chunks + 4)) * chunk + p * PIECE;\n"
    "    int found = 0;\n"
    "    for (long k = 0; k < count; k++) found += x[first + k] == small[twin + k];\n"
    "    atomic_add(&same[0], found);\n"
    "}\n";

typedef struct bench {
    gk_device *device;
    gk_type type;
    gk_module *tuned, *plain, *tools;
} bench;

static gk_module *load(gk_device *device, const char *type, const char *text, const char *lowering) {
    char source[2048];
    snprintf(source, sizeof source, "typedef %s T;\n%s", type, text);
    return test_load(device, source, lowering);
}

static int pieces_of(int64_t count) { return (int)((count + PIECE - 1) / PIECE); }

static void fill(const bench *b, gk_buffer *x, int64_t count) {
    assert_works(GK_CALL(gk_module_entry(b->tools, "fill"), x, count, pieces_of(count)) == GK_OK);
}

static void check_in_place(const bench *b, const char *name, gk_buffer *x) {
    gk_shape shape = gk_buffer_shape(x);
    int64_t width = shape.rank == 2 ? shape.extents[1] : 1, rows = shape.rank == 2 ? CHUNK_ROWS : 7 * PIECE;
    int64_t count = shape.extents[0] * width, chunks = (shape.extents[0] + rows - 1) / rows, same = 0;
    shape.extents[0] -= (chunks - 4) * rows;
    gk_buffer *small = gk_buffer_new(b->device, b->type, shape, NULL);
    fill(b, small, shape.extents[0] * width);
    assert_works(GK_CALL(gk_module_entry(b->plain, name), small) == GK_OK);
    assert_works(GK_CALL(gk_module_entry(b->tuned, name), x) == GK_OK);
    assert_works(GK_CALL(gk_module_entry(b->tools, "compare"), x, small, count, rows * width, chunks,
                         pieces_of(rows * width), GK_HOST(GK_LONG, GK_SHAPE(1), &same)) == GK_OK);
    gk_buffer_free(small);
    if (same != count)
        fail_msg("%s: %lld of %lld elements are wrong", name, (long long)(count - same), (long long)count);
}

static void check_reductions(const bench *b, gk_buffer *x, int64_t n, bool all) {
    int64_t wanted[16] = {[5 + 3] = 1, [9 + 3] = 1}, found[16] = {0}, total = 0;
    for (int i = 0; i < 7; i++) wanted[i] = (n - 1 - i + 6) / 7 - (i == 0);
    for (int i = 0; i < 16; i++) total += wanted[i] * (i + 1);
    if (all) {
        assert_works(GK_CALL(gk_module_entry(b->tuned, "counts"), x, GK_HOST(GK_LONG, GK_SHAPE(16), found)) == GK_OK);
        assert_memory_equal(found, wanted, sizeof wanted);
        assert_works(GK_CALL(gk_module_entry(b->tuned, "position"), x, GK_HOST(GK_LONG, GK_SHAPE(1), found)) == GK_OK);
        assert_int_equal(found[0], n - 1);
    }
    assert_works(GK_CALL(gk_module_entry(b->tuned, "totals"), x, GK_HOST(GK_LONG, GK_SHAPE(1), found)) == GK_OK);
    assert_int_equal(found[0], total);
}

static bool runs_all(gk_device *device) { return !gk_device_describe(device)->is_cpu || test_rounds(1) > 1; }

static void check_shape(const bench *b, gk_shape shape) {
    static const char *const NAMES[] = {"map", "indexed", "prefixes", "line", "cells"};
    bool all = runs_all(b->device);
    gk_buffer *x = gk_buffer_new(b->device, b->type, shape, NULL);
    assert_works(x);
    for (int i = 0; i < (shape.rank == 1 && all ? 5 : 1); i++) {
        fill(b, x, shape.extents[0] * (shape.rank == 2 ? shape.extents[1] : 1));
        if (shape.rank == 1 && i == 0) check_reductions(b, x, shape.extents[0], all);
        check_in_place(b, shape.rank == 2 ? "grid" : NAMES[i], x);
    }
    print_message("right with %zu bytes\n", gk_buffer_bytes(x));
    gk_buffer_free(x);
}

/* A stencil takes as much again. */
static void check_type(gk_device *device, gk_type type, const char *name) {
    const gk_shape shapes[] = {GK_SHAPE((1LL << 32) + 5), GK_SHAPE((1 << 30) + 1), GK_SHAPE(INT32_MAX),
                               GK_SHAPE(1 << 30),         GK_SHAPE(13325, 80581),  GK_SHAPE(46341, 46341),
                               GK_SHAPE(65537, 65537)};
    const gk_device_info *info = gk_device_describe(device);
    uint64_t most = 65537ULL * 65537 * gk_type_size(type);
    if (info->largest_buffer_bytes < most || info->memory_bytes < (runs_all(device) ? 2 : 1) * most) skip();
    bench b = {device, type, load(device, name, PROGRAMS, NULL), load(device, name, PROGRAMS, "-O0"),
               load(device, name, TOOLS, NULL)};
    for (size_t i = 0; i < (runs_all(device) ? sizeof shapes / sizeof shapes[0] : 1); i++) check_shape(&b, shapes[i]);
    gk_module_free(b.tuned);
    gk_module_free(b.plain);
    gk_module_free(b.tools);
}

static void bytes_are_right(void **state) { check_type(*state, GK_CHAR, "char"); }

static void floats_are_right(void **state) {
    if (!runs_all(*state)) skip();
    check_type(*state, GK_FLOAT, "float");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(bytes_are_right), cmocka_unit_test(floats_are_right)};
    return cmocka_run_group_tests(tests, test_open_device, test_close_device);
}

/* gk::mpi on as many ranks as it is started with. Every rank checks, and the first to fail ends them all. */
#include <gk/gk.h>
#include <gk/mpi.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#define SANITIZED(call) call
const char *__lsan_default_suppressions(void) { return "leak:libpmix"; }
#else
#define SANITIZED(call)
#endif

static int rank, ranks;
static gk_device *device;
static gk_module *rules;

static void expect(bool holds, const char *text, int line) {
    if (holds) return;
    fprintf(stderr, "ranks.c:%d: on rank %d of %d: %s\n  last error: %s\n", line, rank, ranks, text, gk_error());
    MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

#define EXPECT(condition) expect(condition, #condition, __LINE__)
#define WORKS(status) EXPECT((status) == GK_OK)
#define REFUSED(succeeded, words) EXPECT(!(succeeded) && strstr(gk_error(), words))

static gk_entry *rule(const char *name) { return gk_module_entry(rules, name); }

static gk_mpi_grid *grid_of(int64_t rows, gk_mpi_halo halo) {
    return gk_mpi_grid_new(MPI_COMM_WORLD, device, rows, halo);
}

/* The same on every rank: bools, or floats below 1. */
static void *noise(gk_type type, size_t count, uint64_t seed) {
    void *data = malloc(count * gk_type_size(type));
    EXPECT(data);
    for (size_t i = 0; i < count; i++) {
        seed = seed * 6364136223846793005U + 1442695040888963407U;
        if (type == GK_BOOL)
            ((bool *)data)[i] = seed >> 62 == 0;
        else
            ((float *)data)[i] = (float)(seed >> 40) / (1 << 24);
    }
    return data;
}

static gk_buffer *scattered(gk_mpi_grid *grid, gk_type type, gk_shape shape, const void *data, size_t bytes) {
    gk_buffer *array = gk_mpi_array_new(grid, type, shape);
    WORKS(gk_mpi_scatter(grid, array, 0, rank == 0 ? data : NULL, bytes));
    return array;
}

static void expect_gathers(gk_mpi_grid *grid, const gk_buffer *array, const void *expected, size_t bytes) {
    void *got = malloc(bytes);
    EXPECT(got);
    WORKS(gk_mpi_gather(grid, array, ranks - 1, got, bytes));
    EXPECT(rank != ranks - 1 || memcmp(got, expected, bytes) == 0);
    free(got);
}

static void compare(const char *name, gk_type type, int64_t h, int64_t w, int steps, int depth) {
    size_t bytes = (size_t)(h * w) * gk_type_size(type);
    void *data = noise(type, (size_t)(h * w), 1);
    gk_mpi_grid *grid = grid_of(h, (gk_mpi_halo){1, strstr(name, "wrap") != NULL, depth});
    gk_buffer *array = scattered(grid, type, GK_SHAPE(h, w), data, bytes);
    /* In two runs, so that the second starts from stale halos. */
    WORKS(GK_MPI_ITERATE(grid, steps - 3, rule(name), array, GK_MPI_STEPS));
    WORKS(GK_MPI_ITERATE(grid, 3, rule(name), array, GK_MPI_STEPS));
    WORKS(GK_CALL(rule(name), GK_HOST(type, GK_SHAPE(h, w), data), steps));
    expect_gathers(grid, array, data, bytes);
    if (rank == 0)
        printf("%s, %lld x %lld, %d steps, halos of %lld: the same bits\n", name, (long long)h, (long long)w, steps,
               (long long)gk_mpi_grid_share(grid).below);
    gk_mpi_grid_free(grid);
    free(data);
}

static void test_heat_and_life(void) {
    static const char *const NAMES[] = {"heat_wrap",   "heat_zero", "heat_clamp",
                                        "heat_mirror", "life_wrap", "life_zero"};
    /* A GPU has other schedules for large grids. */
    bool large = !gk_device_describe(device)->is_cpu;
    for (size_t i = 0; i < sizeof NAMES / sizeof *NAMES; i++) {
        gk_type type = NAMES[i][0] == 'h' ? GK_FLOAT : GK_BOOL;
        compare(NAMES[i], type, 203, 77, 75, 0); /* uneven on 2 and on 3, with a short last call */
        compare(NAMES[i], type, 43, 40, 9, 1);
        compare(NAMES[i], type, 7, 33, 8, 100); /* a halo as deep as a neighbour's whole share */
        if (large) compare(NAMES[i], type, 6151, 2051, 171, 0);
    }
}

static void test_fields_place_and_time(void) {
    enum { N = 1001, STEPS = 50, BYTES = N * sizeof(float) };
    gk_mpi_grid *grid = grid_of(N, (gk_mpi_halo){.reach = 2, .depth = 12});
    gk_mpi_share share = gk_mpi_grid_share(grid);
    float *data[3];
    gk_buffer *arrays[3];
    gk_argument whole[3];
    for (int i = 0; i < 3; i++) {
        data[i] = noise(GK_FLOAT, N, (uint64_t)i);
        arrays[i] = scattered(grid, GK_FLOAT, GK_SHAPE(N), data[i], BYTES);
        whole[i] = GK_HOST(GK_FLOAT, GK_SHAPE(N), data[i]);
    }
    WORKS(GK_MPI_ITERATE(grid, STEPS, rule("wave"), arrays[0], arrays[1], arrays[2], share.first - share.above,
                         GK_MPI_STEPS_DONE, GK_MPI_STEPS));
    WORKS(GK_CALL(rule("wave"), whole[0], whole[1], whole[2], 0, 0, STEPS));
    for (int i = 0; i < 3; i++) {
        expect_gathers(grid, arrays[i], data[i], BYTES);
        gk_mpi_array_free(grid, arrays[i]);
        free(data[i]);
    }
    gk_mpi_grid_free(grid);
}

static void test_exchange(void) {
    enum { N = 11 };
    int data[N], local[3 * N];
    for (int i = 0; i < N; i++) data[i] = i;
    gk_mpi_grid *grid = grid_of(N, (gk_mpi_halo){1, true, 2});
    gk_mpi_share share = gk_mpi_grid_share(grid);
    gk_buffer *array = scattered(grid, GK_INT, GK_SHAPE(N), data, sizeof data);
    WORKS(gk_mpi_exchange(grid, array));
    WORKS(gk_buffer_read(array, local, gk_buffer_bytes(array)));
    EXPECT(share.above == (ranks > 1 ? 2 : 0) && share.below == share.above && share.count - N / ranks <= 1);
    for (int y = 0; y < share.above + share.count + share.below; y++)
        EXPECT(local[y] == (share.first - share.above + y + N) % N);
    gk_mpi_grid_free(grid);

    grid = grid_of(1 << 20, (gk_mpi_halo){.reach = 1});
    EXPECT(gk_mpi_grid_share(grid).depth == (ranks > 1 ? 256 : INT64_MAX));
    gk_mpi_grid_free(grid);
}

static void expect_total(gk_mpi_grid *grid, gk_mpi_operation operation, gk_type type, const void *own,
                         const void *expected) {
    char got[16];
    gk_buffer *partial = gk_buffer_new(device, type, GK_SHAPE(1), own);
    WORKS(gk_mpi_reduce(grid, partial, operation));
    WORKS(gk_buffer_read(partial, got, gk_type_size(type)));
    EXPECT(memcmp(got, expected, gk_type_size(type)) == 0);
    gk_buffer_free(partial);
}

/* With two rows and three ranks, one rank has nothing. */
static void test_count(int64_t rows) {
    bool *alive = noise(GK_BOOL, (size_t)rows * 50, 3);
    int64_t expected = 0, got = 0;
    for (int i = 0; i < rows * 50; i++) expected += alive[i];
    gk_mpi_grid *grid = grid_of(rows, (gk_mpi_halo){rows > 2, true});
    gk_buffer *array = scattered(grid, GK_BOOL, GK_SHAPE(rows, 50), alive, (size_t)rows * 50);
    gk_buffer *total = gk_buffer_new(device, GK_LONG, GK_SHAPE(1), NULL);
    WORKS(gk_mpi_exchange(grid, array));
    WORKS(GK_CALL(rule("count"), gk_mpi_own_rows(grid, array), total));
    WORKS(gk_mpi_reduce(grid, total, GK_MPI_SUM));
    WORKS(gk_buffer_read(total, &got, sizeof got));
    EXPECT(got == expected && got > 0);
    gk_buffer_free(total);
    gk_mpi_grid_free(grid);
    free(alive);
}

static void test_reductions(void) {
    gk_mpi_grid *grid = grid_of(0, (gk_mpi_halo){0});
    float own[2] = {(float)rank + 2, -(float)rank}, n = (float)ranks, product = 1, got[2];
    gk_type float2 = GK_VECTOR(GK_FLOAT, 2);
    for (int r = 0; r < ranks; r++) product *= (float)r + 2;
    expect_total(grid, GK_MPI_PRODUCT, GK_FLOAT, own, &product);
    expect_total(grid, GK_MPI_MAX, float2, own, (float[]){n + 1, -0.0F});
    expect_total(grid, GK_MPI_MIN, float2, own, (float[]){2, -(n - 1)});
    expect_total(grid, GK_MPI_MAX, GK_HALF, &(uint16_t){0x3c00 + rank}, &(uint16_t){0x3c00 + ranks - 1});
    expect_total(grid, GK_MPI_MAX, GK_BOOL, &(bool){rank == ranks - 1}, &(bool){true});

    gk_buffer *partial = gk_buffer_new(device, GK_FLOAT, GK_SHAPE(2), (float[]){rank ? 1 : NAN, rank == 1 ? NAN : 1});
    WORKS(gk_mpi_reduce(grid, partial, GK_MPI_MIN));
    WORKS(gk_buffer_read(partial, got, sizeof got));
    EXPECT(isnan(got[0]) && (ranks > 1 ? isnan(got[1]) : got[1] == 1));
    gk_buffer_free(partial);

    int pairs[8][2];
    partial = gk_buffer_new(device, GK_RECORD(sizeof pairs[0]), GK_SHAPE(1), (int[]){rank, 7});
    gk_buffer *all = gk_mpi_collect(grid, partial);
    EXPECT(ranks <= 8 && gk_buffer_shape(all).rank == 2 && gk_buffer_shape(all).extents[0] == ranks);
    WORKS(gk_buffer_read(all, pairs, gk_buffer_bytes(all)));
    for (int r = 0; r < ranks; r++) EXPECT(pairs[r][0] == r && pairs[r][1] == 7);
    REFUSED(gk_mpi_reduce(grid, partial, GK_MPI_SUM) == GK_OK, "gk_mpi_collect for structs");
    gk_buffer_free(all);
    gk_buffer_free(partial);
    gk_mpi_grid_free(grid);
}

static void test_refusals(void) {
    gk_mpi_grid *grid = grid_of(30, (gk_mpi_halo){.reach = 1});
    gk_buffer *u = gk_mpi_array_new(grid, GK_FLOAT, GK_SHAPE(30, 4)), *own = gk_mpi_own_rows(grid, u);
    float data[4];
    REFUSED(GK_MPI_ITERATE(grid, 1, rule("heat_wrap"), u, GK_MPI_STEPS) == GK_OK, "`wraps` must be true");
    REFUSED(GK_MPI_ITERATE(grid, 1, rule("heat_zero"), u, 1) == GK_OK, "must be GK_MPI_STEPS");
    REFUSED(GK_MPI_ITERATE(grid, 1, rule("heat_zero"), own, GK_MPI_STEPS) == GK_OK, "must be an array of the grid");
    REFUSED(GK_MPI_ITERATE(grid, 1, rule("picky"), u, 0, GK_MPI_STEPS) == GK_OK, "flat");
    REFUSED(GK_MPI_ITERATE(grid, 1, rule("heat"), u, GK_MPI_STEPS) == GK_OK, "'heat'");
    REFUSED(gk_mpi_array_new(grid, GK_FLOAT, GK_SHAPE(31, 4)), "grid's 30 rows");
    REFUSED(gk_mpi_array_new(grid, GK_FLOAT, GK_SHAPE(30, 1 << 29)), "under 2 GiB");
    REFUSED(gk_mpi_scatter(grid, u, 0, data, sizeof data) == GK_OK,
            "rank 0: gk_mpi_scatter: the whole array has 480 bytes, not 16");
    REFUSED(gk_mpi_gather(grid, u, ranks, data, sizeof data) == GK_OK, "there is no rank");
    REFUSED(gk_mpi_exchange(grid, rank == 0 ? own : u) == GK_OK, "not one of this grid's arrays");
    REFUSED(gk_mpi_device_open(MPI_COMM_WORLD, rank == 0 ? "abacus" : NULL), "'abacus' names no device");
    REFUSED(grid_of(-1, (gk_mpi_halo){0}), "negative");
    if (ranks > 1) {
        REFUSED(grid_of(3, (gk_mpi_halo){.reach = 2}), "too few");
        REFUSED(grid_of(30 + rank, (gk_mpi_halo){0}), "differ (30 and");
        REFUSED(GK_MPI_ITERATE(grid, rank, rule("heat_zero"), u, GK_MPI_STEPS) == GK_OK, "differ");
    }
    gk_mpi_grid_free(grid);
}

/* It is met in the middle of a long run, and in the last call of a short one. The grid works on. */
static void test_a_fault_on_one_rank_fails_all(void) {
    int data[30] = {[29] = 5};
    char words[32];
    snprintf(words, sizeof words, "rank %d: ", ranks - 1);
    gk_mpi_grid *grid = grid_of(30, (gk_mpi_halo){.reach = 1, .depth = 2});
    gk_buffer *x = scattered(grid, GK_INT, GK_SHAPE(30), data, sizeof data);
    for (int steps = 1; steps < 20; steps += 10) {
        REFUSED(GK_MPI_ITERATE(grid, steps, rule("picky"), x, 5, GK_MPI_STEPS) == GK_OK, words);
        EXPECT(strstr(gk_error(), "rules.gk"));
    }
    WORKS(GK_MPI_ITERATE(grid, 5, rule("picky"), x, 6, GK_MPI_STEPS));
    gk_mpi_grid_free(grid);
}

/* Where there are as many devices as ranks, no two ranks have the same. */
static void test_devices(void) {
    gk_device_info infos[16];
    const gk_device_info *own = gk_device_describe(device);
    size_t count = gk_device_list(infos, 16);
    int alike = 0, place = -1;
    for (size_t i = 0; i < count && i < 16; i++) {
        if (strcmp(infos[i].id, own->id) == 0) place = alike;
        alike += infos[i].target == own->target && infos[i].is_cpu == own->is_cpu;
    }
    const char *named = getenv("GK_DEVICE");
    EXPECT(alike && (named && strchr(named, ':') ? strcmp(named, own->id) == 0 : place == rank % alike));
    printf("rank %d of %d is on %s\n", rank, ranks, own->id);
}

int main(int argc, char **argv) {
    bool refused_early = !gk_mpi_device_open(MPI_COMM_WORLD, NULL) && strstr(gk_error(), "MPI_Init");
    SANITIZED(__lsan_disable());
    MPI_Init(&argc, &argv);
    SANITIZED(__lsan_enable());
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    EXPECT(refused_early);
    gk_context *cx = gk_context_new();
    gk_set_option(cx, GK_EXACT, true);
    device = gk_mpi_device_open(MPI_COMM_WORLD, NULL);
    rules = gk_module_load(device, gk_parse_file(cx, "rules.gk"));
    EXPECT(rules);
    gk_context_free(cx);

    test_devices();
    test_exchange();
    test_heat_and_life();
    test_fields_place_and_time();
    test_count(101);
    test_count(2);
    test_reductions();
    test_refusals();
    test_a_fault_on_one_rank_fails_all();

    gk_module_free(rules);
    gk_device_close(device);
    rules = NULL, device = NULL;
    SANITIZED(__lsan_do_leak_check());
    return MPI_Finalize();
}

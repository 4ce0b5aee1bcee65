/* Runs each entry point of plans.gk through the runtime and through its launcher, and compares the two and C.
 * The launchers are OpenCL's, or CUDA's if ON_CUDA is defined. */
#include "alone.h"
#include "jit.gk.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SKIPPED = 77, H = 8, W = 40, N = H * W, SUB_BUFFER_ORIGIN = 512 };

static int failures;
#define CHECK(holds)                                                                                                   \
    (void)((holds) || (failures++, printf("line %d: %s\n  %s\n  %s\n", __LINE__, #holds, alone_error(), gk_error())))

#ifdef ON_CUDA
#define DEVICE "cuda"
#define BAD_VALUE cudaErrorInvalidValue
#define BAD_LAUNCH cudaErrorInvalidConfiguration
#define FAULT cudaErrorAssert
typedef void *memory;
static cudaStream_t queue;

static void open_queue(void) { CHECK(cudaStreamCreate(&queue) == cudaSuccess); }
static void close_queue(void) { CHECK(alone_release() == cudaSuccess && cudaStreamDestroy(queue) == cudaSuccess); }
static void discard(memory array) { cudaFree(array); }
static memory part_of(memory whole, size_t origin, size_t bytes) { return (char *)whole + origin; }
static void discard_part(memory part) {}
static void download(void *to, memory from, size_t bytes) { cudaMemcpy(to, from, bytes, cudaMemcpyDeviceToHost); }

typedef cudaTextureObject_t image;

static image upload_image(const gk_uchar4 *data, size_t h, size_t w) {
    struct cudaResourceDesc resource = {.resType = cudaResourceTypeArray};
    struct cudaTextureDesc how = {.filterMode = cudaFilterModeLinear, .readMode = cudaReadModeNormalizedFloat};
    struct cudaChannelFormatDesc format = {8, 8, 8, 8, cudaChannelFormatKindUnsigned};
    image made = 0;
    CHECK(!cudaMallocArray(&resource.res.array.array, &format, w, h, 0));
    CHECK(!cudaMemcpy2DToArray(resource.res.array.array, 0, 0, data, 4 * w, 4 * w, h, cudaMemcpyHostToDevice));
    CHECK(!cudaCreateTextureObject(&made, &resource, &how, NULL));
    return made;
}

static void discard_image(image t) {
    struct cudaResourceDesc resource;
    CHECK(!cudaGetTextureObjectResourceDesc(&resource, t) && !cudaDestroyTextureObject(t));
    cudaFreeArray(resource.res.array.array);
}

static memory upload(const void *data, size_t bytes) {
    memory array = NULL;
    CHECK(cudaMalloc(&array, bytes) == cudaSuccess && !cudaMemcpy(array, data, bytes, cudaMemcpyHostToDevice));
    return array;
}
#else
#define DEVICE "opencl"
#define BAD_VALUE CL_INVALID_VALUE
#define BAD_LAUNCH CL_INVALID_WORK_GROUP_SIZE
#define FAULT CL_INVALID_OPERATION
typedef cl_mem memory;
static cl_context context;
static cl_command_queue queue;

static void open_queue(void) {
    cl_platform_id platform = NULL;
    cl_device_id device = NULL;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    CHECK((queue = clCreateCommandQueue(context, device, 0, NULL)) != NULL);
}

static void close_queue(void) {
    CHECK(alone_release(queue) == CL_SUCCESS);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
}

static void discard(memory array) { clReleaseMemObject(array); }

static memory part_of(memory whole, size_t origin, size_t bytes) {
    return clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){origin, bytes}, NULL);
}

static void discard_part(memory part) { discard(part); }

static void download(void *to, memory from, size_t bytes) {
    clEnqueueReadBuffer(queue, from, CL_TRUE, 0, bytes, to, 0, NULL, NULL);
}

typedef cl_mem image;

static image upload_image(const gk_uchar4 *data, size_t h, size_t w) {
    return clCreateImage(context, CL_MEM_COPY_HOST_PTR, &(cl_image_format){CL_RGBA, CL_UNORM_INT8},
                         &(cl_image_desc){CL_MEM_OBJECT_IMAGE2D, w, h}, (void *)data, NULL);
}

static void discard_image(image t) { discard(t); }

static memory upload(const void *data, size_t bytes) {
    return clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, (void *)data, NULL);
}
#endif

static gk_device *device;
static jit_module *jit;
static float ramp[N], result[N];

/* One array, as each side holds it. */
typedef struct pair {
    gk_float_1d flat;
    memory alone;
} pair;

static pair new_ramp(void) { return (pair){gk_float_1d_new(device, N, ramp), upload(ramp, sizeof ramp)}; }

/* Frees the two, and leaves the launcher's in `result`. */
static bool agree(gk_buffer *buffer, memory alone) {
    unsigned char expected[sizeof result];
    size_t bytes = gk_buffer_bytes(buffer);
    download(result, alone, bytes);
    bool same = gk_buffer_read(buffer, expected, bytes) == GK_OK && memcmp(expected, (void *)result, bytes) == 0;
    gk_buffer_free(buffer);
    discard(alone);
    return same;
}

static bool says(const char *message, const char *part) { return strstr(message, part) != NULL; }

static void test_streams(void) {
    pair x = new_ramp(), y = new_ramp();
    CHECK(!jit_saxpy(jit, 2, x.flat, y.flat) && !alone_saxpy(queue, 2, x.alone, y.alone, N));
    CHECK(agree(y.flat.buffer, y.alone) && result[7] == 21);
    CHECK(!alone_saxpy(queue, 2, NULL, NULL, 0));
    /* The const argument overlaps the written one. */
    CHECK(!jit_sums(jit, x.flat, x.flat) && !alone_sums(queue, x.alone, x.alone, N));
    CHECK(agree(x.flat.buffer, x.alone) && result[N - 1] == N * (N - 1) / 2.0f);
    x = new_ramp();
    CHECK(!jit_halve(jit, x.flat, 50) && !alone_halve(queue, x.alone, 50, N));
    CHECK(agree(x.flat.buffer, x.alone) && result[0] == 118 / 8.0f && result[N - 1] == (N - 1) / 8.0f);
}

static void test_grids(void) {
    gk_float_2d u = gk_float_2d_new(device, H, W, ramp);
    memory v = upload(ramp, sizeof ramp);
    CHECK(!jit_heat(jit, u, 0.25f, 3) && !alone_heat(queue, v, 0.25f, 3, H, W));
    CHECK(agree(u.buffer, v) && result[0] != 0);
    u = gk_float_2d_new(device, H, W, ramp);
    v = upload(ramp, sizeof ramp);
    CHECK(!jit_rows(jit, u, (jit_tuning){true, {1, 3}, {4, 2}}));
    CHECK(!alone_rows(queue, v, (alone_tuning){true, {1, 3}, {4, 2}}, H, W));
    CHECK(agree(u.buffer, v) && result[W] == 2 * 7 + W + 7 && result[W + 7] == 8 * W && result[N - W - 1] == N - W - 1);
}

static void test_scalars(void) {
    static const struct {
        int32_t a;
        uint32_t b;
        float c;
        uint64_t d;
    } CASES[] = {{-1001, 0x80000005, 4, UINT64_MAX - 9}, {70, 3, 0.25f, 0}, {-2, 1, 256, 1ULL << 40}};
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
        double out[16] = {0};
        gk_double_1d u = gk_double_1d_new(device, 16, out);
        memory v = upload(out, sizeof out);
        CHECK(!jit_scalars(jit, u, CASES[i].a, CASES[i].b, CASES[i].c, CASES[i].d));
        CHECK(!alone_scalars(queue, v, CASES[i].a, CASES[i].b, CASES[i].c, CASES[i].d));
        CHECK(agree(u.buffer, v));
        memcpy(out, result, sizeof out);
        CHECK(out[0] == (CASES[i].a % 2 ? 10 : 111) && out[1] == CASES[i].a * 32.0);
    }
}

static void test_faults(void) {
    const int32_t indices[2] = {1, N};
    pair x = new_ramp(), y = new_ramp();
    memory from = upload(indices, sizeof indices);
    CHECK(alone_saxpy(queue, 2, x.alone, y.alone, -1) == BAD_VALUE && says(alone_error(), "negative"));
    CHECK(alone_saxpy(queue, 2, NULL, y.alone, N) == BAD_VALUE && says(alone_error(), "'x' needs 1280 bytes"));
    CHECK(alone_shift(queue, x.alone, y.alone, N + 1, N) == BAD_VALUE && says(alone_error(), "negative"));
    CHECK(alone_put(queue, y.alone, 9, 1, 9) == BAD_VALUE && says(alone_error(), "an index is outside 'out'"));
    CHECK(alone_reverse(queue, x.alone, 0, N) == BAD_VALUE && says(alone_error(), "division by zero"));
    CHECK(alone_shift(queue, x.alone, y.alone, -1, N - 1) == BAD_VALUE && says(alone_error(), "outside 'x'"));
#ifndef ON_CUDA
    CHECK(alone_saxpy(queue, 2, x.alone, y.alone, N + 1) == BAD_VALUE && says(alone_error(), "'x' needs 1284 bytes"));
#endif
    CHECK(agree(y.flat.buffer, y.alone));

    static const float ZEROS[2048];
    memory out = upload(ZEROS, sizeof ZEROS);
    CHECK(alone_reverse(queue, out, 2048, 2048) == BAD_LAUNCH && says(alone_error(), "too many threads"));
    CHECK(alone_scalars(queue, out, INT32_MAX, 1, 1, 1) == BAD_VALUE && says(alone_error(), "signed overflow"));
    CHECK(alone_gather(queue, x.alone, from, out, N, 2) == FAULT && says(alone_error(), "plans.gk:"));
    CHECK(!alone_gather(queue, x.alone, from, out, N, 1) && !alone_error()[0]);

    /* The embedded module knows its source's name and lines too. */
    gk_int_1d wrong = gk_int_1d_new(device, 2, indices);
    gk_float_1d two = gk_float_1d_new(device, 2, NULL);
    CHECK(!jit_gather(jit, x.flat, wrong, two) && gk_device_wait(device) && !strncmp(gk_error(), "plans.gk:", 9));
    CHECK(jit_saxpy(NULL, 2, x.flat, two) && jit_saxpy(jit, 2, x.flat, two) && says(gk_error(), "shape"));
    gk_int_1d_free(wrong);
    gk_float_1d_free(two);
    CHECK(agree(x.flat.buffer, x.alone));
    discard(from);
    discard(out);
}

/* Each call takes the width of isize that it needs, with that width's kernels and guards. */
static void test_widths(void) {
    const int32_t indices[2] = {3, 4};
    const int64_t factors[] = {7, (1 << 30) + 1, -(1LL << 40), 9};
    memory at = upload(indices, sizeof indices);
    for (size_t i = 0; i < sizeof factors / sizeof *factors; i++) {
        double out[4] = {0};
        memory v = upload(out, sizeof out);
        CHECK(!alone_spread(queue, v, factors[i], at, 4, 1));
        download(out, v, sizeof out);
        CHECK(out[3] == 4.0 * (double)factors[i]);
        CHECK(alone_spread(queue, v, factors[i], at, 4, 2) == FAULT && says(alone_error(), "outside 'out'"));
        discard(v);
    }
    discard(at);
}

/* A const array that is a part of the written one is read as it was. */
static void test_parts(void) {
    memory whole = upload(ramp, sizeof ramp), part = part_of(whole, SUB_BUFFER_ORIGIN, sizeof ramp - SUB_BUFFER_ORIGIN);
    const int64_t first = SUB_BUFFER_ORIGIN / sizeof(float), count = N - first;
    CHECK(!alone_saxpy(queue, 2, whole, part, count));
    download(result, whole, sizeof result);
    for (int64_t i = 0; i < count; i++) CHECK(result[first + i] == 2 * ramp[i] + ramp[first + i]);
    discard_part(part);
    discard(whole);
}

static void test_textures(void) {
    gk_uchar4 texels[N];
    for (int i = 0; i < N; i++) texels[i] = (gk_uchar4){(uint8_t)(i % W * 4), (uint8_t)(i / W)};
    gk_uchar4_2d staged = gk_uchar4_2d_new(device, H, W, texels);
    gk_uchar4_2d_texture t = gk_uchar4_2d_texture_new(device, H, W, NULL);
    gk_float_2d u = gk_float_2d_new(device, H, W, NULL);
    gk_float_1d bias = gk_float_1d_new(device, 1, ramp + 100);
    memory v = upload(ramp, sizeof ramp), own_bias = upload(ramp + 100, sizeof(float));
    image own = upload_image(texels, H, W);
    CHECK(!gk_uchar4_2d_texture_copy(t, staged) && !jit_blend(jit, u, t, bias));
    CHECK(!alone_blend(queue, v, own, own_bias, H, W));
    CHECK(alone_blend(queue, v, own, own_bias, W, H) == BAD_VALUE && says(alone_error(), "'t' has other extents"));
    CHECK(alone_blend(queue, v, 0, own_bias, H, W) == BAD_VALUE && says(alone_error(), "'t' is no"));
#ifdef ON_CUDA
    CHECK(!alone_blend(queue, v, gk_texture_handle(t.texture), own_bias, H, W));
#endif
    CHECK(agree(u.buffer, v) && fabsf(result[3 * W + 5] - (22 + 3 + 100)) < 0.1f);
    discard_image(own);
    discard(own_bias);
    gk_float_1d_free(bias);
    gk_uchar4_2d_texture_free(t);
    gk_uchar4_2d_free(staged);
}

static void *step_often(void *array) {
    for (int i = 0; i < 50; i++)
        if (alone_heat(queue, *(memory *)array, 0.125f, 1, H, W)) return array;
    return NULL;
}

/* Threads share a queue, its kernels and its scratch memory. */
static void test_threads(void) {
    enum { THREADS = 4 };
    pthread_t threads[THREADS];
    memory arrays[THREADS];
    for (int i = 0; i < THREADS; i++) arrays[i] = upload(ramp, sizeof ramp);
    for (int i = 0; i < THREADS; i++) CHECK(pthread_create(&threads[i], NULL, step_often, &arrays[i]) == 0);
    for (int i = 0; i < THREADS; i++) {
        void *failed = NULL;
        gk_float_2d u = gk_float_2d_new(device, H, W, ramp);
        for (int step = 0; step < 50; step++) CHECK(!jit_heat(jit, u, 0.125f, 1));
        CHECK(pthread_join(threads[i], &failed) == 0 && !failed);
        CHECK(agree(u.buffer, arrays[i]));
    }
}

/* Even the first call, which makes the pool of scratch memory, can be captured into a graph. */
static void test_capture(void) {
#ifdef ON_CUDA
    cudaGraph_t graph = NULL;
    cudaGraphExec_t ready = NULL;
    gk_float_2d u = gk_float_2d_new(device, H, W, ramp);
    memory v = upload(ramp, sizeof ramp);
    CHECK(!cudaStreamBeginCapture(queue, cudaStreamCaptureModeGlobal) && !alone_heat(queue, v, 0.25f, 3, H, W));
    CHECK(!cudaStreamEndCapture(queue, &graph) && !cudaGraphInstantiateWithFlags(&ready, graph, 0));
    for (int round = 0; round < 2; round++) CHECK(!jit_heat(jit, u, 0.25f, 3) && !cudaGraphLaunch(ready, queue));
    CHECK(agree(u.buffer, v));
    cudaGraphExecDestroy(ready);
    cudaGraphDestroy(graph);
#endif
}

/* More streams than keep scratch memory of their own, all at work at once. */
static void test_many_streams(void) {
#ifdef ON_CUDA
    enum { STREAMS = 12, ROUNDS = 20 };
    cudaStream_t streams[STREAMS];
    memory arrays[STREAMS];
    for (int i = 0; i < STREAMS; i++) {
        CHECK(!cudaStreamCreate(&streams[i]));
        arrays[i] = upload(ramp, sizeof ramp);
    }
    for (int turn = 0; turn < ROUNDS * STREAMS; turn++)
        CHECK(!alone_heat(streams[turn % STREAMS], arrays[turn % STREAMS], (float)(turn % STREAMS) / 64, 1, H, W));
    for (int i = 0; i < STREAMS; i++) {
        gk_float_2d u = gk_float_2d_new(device, H, W, ramp);
        for (int round = 0; round < ROUNDS; round++) CHECK(!jit_heat(jit, u, (float)i / 64, 1));
        CHECK(agree(u.buffer, arrays[i]) && !cudaStreamDestroy(streams[i]));
    }
#endif
}

int main(void) {
    if (!(device = gk_device_open(DEVICE))) {
        printf("skipped: %s\n", gk_error());
        return SKIPPED;
    }
    for (int i = 0; i < N; i++) ramp[i] = (float)i;
    CHECK((jit = jit_load(device)) != NULL);
    open_queue();
    test_capture();
    test_streams();
    test_grids();
    test_scalars();
    test_faults();
    test_widths();
    test_parts();
    test_textures();
    test_threads();
    test_many_streams();
    close_queue();
    jit_free(jit);
    gk_device_close(device);
    printf("%d failures\n", failures);
    return failures != 0;
}

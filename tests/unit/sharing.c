/* <gk/interop.h> on the default device: views, wrapped memory, DLPack, streams, events and several devices. */
#include "runtime/device.h"
#include "runtime/opencl/state.h"
#include "tests/support/support.h"

#include <dlpack/dlpack.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static const char KERNELS[] = "kernel twice(const int x[n], int y[n]) over (i < n) { y[i] = 2 * x[i]; }\n"
                              "kernel both(int x[n], int y[n]) over (i < n) { x[i] = 1; y[i] = 2; }\n"
                              "kernel pick(int x[n], int at) { x[x[0] + at] = 9; }\n"
                              "kernel quads(float4 v[n]) over (i < n) { v[i] += 1; }\n"
                              "program rotate(int x[n], int by) { forall (i < n) x[i] = x[(i + by) % n]; }\n";
static const int COUNTING[8] = {0, 1, 2, 3, 4, 5, 6, 7};

static gk_device *device;
static gk_module *module;

static int set_up(void **state) {
    if (test_open_device(state)) return 1;
    device = *state;
    module = test_load(device, KERNELS, NULL);
    return 0;
}

static int tear_down(void **state) {
    gk_module_free(module);
    return test_close_device(state);
}

static gk_entry *entry(const char *name) { return gk_module_entry(module, name); }

static bool is_cuda(void) { return gk_device_describe(device)->target == GK_CUDA; }

static gk_buffer *counting(gk_device *on) { return gk_buffer_new(on, GK_INT, GK_SHAPE(8), COUNTING); }

static gk_buffer *part(const gk_buffer *whole, size_t first, int count) {
    return gk_buffer_view(whole, GK_INT, GK_SHAPE(count), first * sizeof(int));
}

static void expect(const gk_buffer *buffer, const int wanted[]) {
    int found[8];
    assert_works(gk_buffer_read(buffer, found, gk_buffer_bytes(buffer)) == GK_OK);
    assert_memory_equal(found, wanted, gk_buffer_bytes(buffer));
}

#define EXPECT(buffer, ...) expect(buffer, (const int[]){__VA_ARGS__})
#define FREE(...) free_all((gk_buffer *[]){__VA_ARGS__}, sizeof((gk_buffer *[]){__VA_ARGS__}) / sizeof(gk_buffer *))

static void free_all(gk_buffer *buffers[], size_t count) {
    for (size_t i = 0; i < count; i++) gk_buffer_free(buffers[i]);
}

static void views_share_memory_and_outlive_their_buffer(void **state) {
    gk_buffer *whole = counting(*state), *low = part(whole, 1, 3), *high = part(whole, 4, 3), *last = part(high, 2, 1);
    assert_works(GK_CALL(entry("twice"), low, high) == GK_OK);
    assert_works(gk_buffer_write(last, &(int){-1}, sizeof(int)) == GK_OK);
    EXPECT(whole, 0, 1, 2, 3, 2, 4, -1, 7);
    assert_refused(part(high, 1, 3), "the buffer has 12");
    assert_refused(gk_buffer_view(whole, GK_INT, GK_SHAPE(1), SIZE_MAX), "the buffer has 32");
    FREE(whole, high, low);
    EXPECT(last, -1);
    FREE(last);
}

static void overlapping_views_are_seen(void **state) {
    gk_buffer *whole = counting(*state), *low = part(whole, 0, 7), *high = part(whole, 1, 7);
    gk_buffer *left = part(whole, 0, 4), *right = part(whole, 4, 4);
    assert_works(GK_CALL(entry("twice"), low, high) == GK_OK);
    EXPECT(whole, 0, 0, 2, 4, 6, 8, 10, 12);
    assert_works(gk_buffer_copy(high, low) == GK_OK);
    EXPECT(whole, 0, 0, 0, 2, 4, 6, 8, 10);
    assert_works(GK_CALL(entry("both"), left, right) == GK_OK);
    assert_refused(GK_CALL(entry("both"), low, high) == GK_OK, "overlap");
    assert_refused(GK_CALL(entry("both"), left, left) == GK_OK, "overlap");
    EXPECT(whole, 1, 1, 1, 1, 2, 2, 2, 2);
    FREE(whole, low, high, left, right);
}

static void elements_must_be_aligned(void **state) {
    gk_buffer *whole = gk_buffer_new(*state, GK_FLOAT, GK_SHAPE(16), NULL);
    gk_buffer *odd = gk_buffer_view(whole, GK_FLOAT, GK_SHAPE(2, 4), 4),
              *even = gk_buffer_view(whole, GK_FLOAT, GK_SHAPE(2, 4), 16);
    assert_works(GK_CALL(entry("quads"), even) == GK_OK);
    assert_refused(GK_CALL(entry("quads"), odd) == GK_OK, "a multiple of 16 bytes");
    FREE(whole, odd, even);
}

/* To a second device in the same context, the first one's memory and stream are the caller's. */
static gk_device *adopted(void) {
    void *context = gk_device_context(device), *stream = gk_stream_handle(gk_device_stream(device));
    gk_device *other = is_cuda() ? gk_device_adopt_cuda(context, stream) : gk_device_adopt_opencl(context, stream);
    assert_works(other);
    assert_ptr_equal(gk_device_context(other), context);
    assert_ptr_equal(gk_stream_handle(gk_device_stream(other)), stream);
    assert_string_equal(gk_device_describe(other)->id, gk_device_describe(device)->id);
    return other;
}

static void adopts_a_context_and_wraps_its_memory(void **state) {
    gk_device *other = adopted();
    gk_module *own = test_load(other, KERNELS, NULL);
    gk_buffer *whole = counting(*state), *high = part(whole, 4, 4);
    size_t offset = 0;
    void *handle = gk_buffer_handle(high, &offset), *start = gk_buffer_handle(whole, NULL);
    gk_buffer *x = gk_buffer_wrap(other, GK_INT, GK_SHAPE(4), start, 8),
              *y = gk_buffer_wrap(other, GK_INT, GK_SHAPE(4), handle, offset);
    assert_works(GK_CALL(gk_module_entry(own, "twice"), x, y) == GK_OK);
    EXPECT(whole, 0, 1, 2, 3, 4, 6, 8, 10);
    assert_refused(GK_CALL(gk_module_entry(own, "both"), x, y) == GK_OK, "overlap");
    assert_refused(GK_CALL(entry("twice"), x, high) == GK_OK, "another device");
    assert_refused(gk_buffer_wrap(other, GK_INT, GK_SHAPE(1 << 28), start, 0), "bytes are wanted");
    assert_refused(gk_buffer_wrap(other, GK_INT, GK_SHAPE(1), NULL, 0), "NULL");
    if (is_cuda()) assert_refused(gk_buffer_wrap(other, GK_INT, GK_SHAPE(1), &offset, 0), "knows no memory");
    gk_device_close(other);
    gk_module_free(own);
    FREE(x, y);
    EXPECT(high, 4, 6, 8, 10);
    FREE(whole, high);
}

/* Pins: a retained primary context is not current, and the caller's must be left so. */
static void works_in_a_cuda_context_of_the_callers(void **state) {
    int (*create)(void **, unsigned, int) = NULL, (*current)(void **) = NULL, (*destroy)(void *) = NULL;
    void *context = NULL, *after = NULL;
    if (!is_cuda()) skip();
    void *library = gki_open_library((const char *[]){"libcuda.so.1", NULL});
    assert_true(gki_find_function(library, "cuCtxCreate_v2", &create) &&
                gki_find_function(library, "cuCtxGetCurrent", &current) &&
                gki_find_function(library, "cuCtxDestroy_v2", &destroy) && create(&context, 0, 0) == 0);
    gk_device *other = gk_device_adopt_cuda(NULL, NULL);
    gk_module *own = test_load(other, KERNELS, NULL);
    gk_buffer *x = counting(other), *y = counting(*state);
    assert_ptr_equal(gk_device_context(other), context);
    assert_works(GK_CALL(gk_module_entry(own, "twice"), x, x) == GK_OK && gk_buffer_transfer(y, x) == GK_OK);
    assert_works(GK_CALL(entry("twice"), y, y) == GK_OK);
    EXPECT(y, 0, 4, 8, 12, 16, 20, 24, 28);
    assert_refused(gk_stream_adopt(other, gk_stream_handle(gk_device_stream(device))), "another CUDA context");
    FREE(x, y);
    gk_module_free(own);
    gk_device_close(other);
    assert_true(current && current(&after) == 0 && after == context && destroy && destroy(context) == 0);
}

/* Pins: a sub-buffer is another cl_mem for its parent's bytes. */
static void knows_opencls_own_kinds_of_memory(void **state) {
    if (is_cuda()) skip();
    const gki_opencl *c = device->state;
    cl_mem parent = c->api.clCreateBuffer(c->context, CL_MEM_READ_WRITE, 16384, NULL, NULL);
    cl_mem child =
        c->api.clCreateSubBuffer(parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){4096, 64}, NULL);
    cl_mem fixed = c->api.clCreateBuffer(c->context, CL_MEM_READ_ONLY, 64, NULL, NULL);
    gk_buffer *x = gk_buffer_wrap(*state, GK_INT, GK_SHAPE(4), parent, 4096),
              *y = gk_buffer_wrap(device, GK_INT, GK_SHAPE(4), child, 4);
    gk_buffer *z = gk_buffer_wrap(device, GK_INT, GK_SHAPE(4), fixed, 0);
    assert_refused(GK_CALL(entry("both"), x, y) == GK_OK, "overlap");
    assert_works(GK_CALL(entry("twice"), z, x) == GK_OK);
    assert_refused(GK_CALL(entry("twice"), x, z) == GK_OK, "read-only");
    assert_refused(gk_buffer_handle(x, NULL), "offset");
    gk_device *other = gk_device_open(NULL);
    assert_refused(gk_buffer_wrap(other, GK_INT, GK_SHAPE(4), parent, 0), "another device");
    assert_refused(gk_stream_adopt(other, c->queue), "another context");
    cl_command_queue loose =
        c->api.clCreateCommandQueue(c->context, c->device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    if (loose) assert_refused(gk_device_adopt_opencl(c->context, loose), "out of order");
    if (loose) c->api.clReleaseCommandQueue(loose);
    gk_device_close(other);
    c->api.clReleaseMemObject(child);
    c->api.clReleaseMemObject(parent);
    c->api.clReleaseMemObject(fixed);
    FREE(x, y, z);
}

static void results_land_in_host_memory(void **state) {
    int *pinned = gk_pinned_new(*state, sizeof COUNTING);
    gk_buffer *x = counting(device), *y = gk_buffer_wrap_host(device, GK_INT, GK_SHAPE(8), pinned);
    if (is_cuda() || gk_device_describe(device)->is_cpu) {
        assert_works(GK_CALL(entry("twice"), x, y) == GK_OK);
        assert_works(gk_buffer_read(y, pinned, sizeof COUNTING) == GK_OK);
        assert_int_equal(pinned[7], 14);
        assert_works(GK_CALL(entry("pick"), y, 3) == GK_OK);
        gk_buffer_free(y);
        assert_int_equal(pinned[3], 9);
    } else {
        assert_refused(y, "cannot work on host memory");
    }
    gk_pinned_free(device, pinned);
    FREE(x);
}

static int deletions;

static void count_deletion(DLManagedTensor *tensor) { deletions += tensor != NULL; }

static void dlpack_goes_out_and_comes_back(void **state) {
    gk_buffer *whole = counting(*state), *pairs = gk_buffer_view(whole, GK_VECTOR(GK_INT, 2), GK_SHAPE(3), 8);
    DLManagedTensor *out = gk_buffer_to_dlpack(pairs);
    FREE(whole, pairs);
    assert_works(out);
    DLManagedTensor in = {out->dl_tensor, NULL, count_deletion};
    assert_int_equal(in.dl_tensor.device.device_type, is_cuda() ? kDLCUDA : kDLOpenCL);
    assert_true(in.dl_tensor.ndim == 2 && in.dl_tensor.shape[0] == 3 && in.dl_tensor.strides[0] == 2);
    assert_true(in.dl_tensor.dtype.code == kDLInt && in.dl_tensor.dtype.bits == 32 && in.dl_tensor.dtype.lanes == 1);
    gk_buffer *back = gk_buffer_from_dlpack(device, &in), *view = part(back, 1, 2);
    EXPECT(back, 2, 3, 4, 5, 6, 7);
    FREE(back);
    assert_int_equal(deletions, 0);
    FREE(view);
    assert_int_equal(deletions, 1);
    in.dl_tensor.strides = (int64_t[]){1, 3};
    assert_refused(gk_buffer_from_dlpack(device, &in), "contiguous");
    in.dl_tensor.strides = NULL;
    in.dl_tensor.device.device_type = kDLVulkan;
    assert_refused(gk_buffer_from_dlpack(device, &in), "another device");
    in.dl_tensor.dtype.code = kDLBfloat;
    assert_refused(gk_buffer_from_dlpack(device, &in), "no type");
    assert_int_equal(deletions, 1);
    out->deleter(out);
}

static void events_order_streams(void **state) {
    enum { N = 1 << 20 };
    gk_stream *first = gk_device_stream(*state), *up = gk_stream_new(device), *down = gk_stream_new(device);
    gk_buffer *x = gk_buffer_new(device, GK_INT, GK_SHAPE(N), NULL),
              *y = gk_buffer_new(device, GK_INT, GK_SHAPE(N), NULL);
    int *data = gk_pinned_new(device, N * sizeof *data);
    double seconds = -1;
    for (int i = 0; i < N; i++) data[i] = i;
    assert_ptr_equal(gk_stream_use(up), first);
    gk_event *start = gk_event_record(up);
    assert_works(gk_buffer_start_write(x, data, N * sizeof *data) == GK_OK);
    assert_works(GK_CALL(entry("rotate"), x, 20) == GK_OK && GK_CALL(entry("twice"), x, y) == GK_OK);
    gk_event *computed = gk_event_record(up);
    assert_ptr_equal(gk_stream_use(down), up);
    assert_works(gk_stream_follow(down, computed) == GK_OK && gk_buffer_start_read(y, data, N * sizeof *data) == GK_OK);
    assert_works(gk_stream_wait(down) == GK_OK && gk_event_is_done(computed));
    for (int i = 0; i < N; i++) assert_int_equal(data[i], 2 * ((i + 20) % N));
    assert_works(gk_event_seconds(start, computed, &seconds) == GK_OK && seconds > 0);
    gk_stream_free(up);
    gk_stream_free(down);
    assert_ptr_equal(gk_device_stream(device), first);
    gk_event_free(start);
    gk_event_free(computed);
    gk_pinned_free(device, data);
    FREE(x, y);
}

static void a_fault_belongs_to_its_stream(void **state) {
    gk_stream *own = gk_device_stream(*state), *side = gk_stream_new(device);
    gk_buffer *x = counting(device), *y = counting(device);
    gk_stream_use(side);
    assert_works(GK_CALL(entry("pick"), x, 80) == GK_OK);
    gk_stream_use(own);
    assert_works(GK_CALL(entry("pick"), y, 1) == GK_OK);
    EXPECT(y, 0, 9, 2, 3, 4, 5, 6, 7);
    assert_refused(gk_stream_wait(side) == GK_OK, "the index 80 is outside 'x'");
    gk_stream_use(side);
    assert_works(GK_CALL(entry("pick"), x, 81) == GK_OK);
    assert_refused(gk_device_wait(device) == GK_OK, "the index 81");
    assert_works(GK_CALL(entry("pick"), x, 82) == GK_OK);
    gk_stream_free(side);
    assert_refused(gk_device_wait(device) == GK_OK, "the index 82");
    assert_works(gk_device_wait(device) == GK_OK);
    FREE(x, y);
}

enum { ROTATED = 1 << 16, TURNS = 40 };

/* Gives back NULL if all went well. Each call takes scratch memory, which another stream must not be using. */
static void *rotate_alone(void *first) {
    gk_stream *stream = gk_stream_new(device);
    int *data = malloc(ROTATED * sizeof *data);
    for (int i = 0; i < ROTATED; i++) data[i] = *(int *)first + i;
    gk_buffer *x = gk_buffer_new(device, GK_INT, GK_SHAPE(ROTATED), data);
    bool is_right = gk_stream_use(stream) == &device->first;
    for (int i = 0; i < TURNS; i++) is_right &= GK_CALL(entry("rotate"), x, 3) == GK_OK;
    is_right &= gk_buffer_read(x, data, ROTATED * sizeof *data) == GK_OK && gk_device_stream(device) == stream;
    for (int i = 0; i < ROTATED; i++) is_right &= data[i] == *(int *)first + (i + 3 * TURNS) % ROTATED;
    gk_stream_free(stream);
    FREE(x);
    free(data);
    return is_right ? NULL : first;
}

static void threads_have_streams_of_their_own(void **state) {
    int firsts[] = {0, 1 << 20, 1 << 21};
    pthread_t threads[3];
    void *failures[3];
    (void)state;
    for (int i = 0; i < 3; i++) assert_int_equal(pthread_create(&threads[i], NULL, rotate_alone, &firsts[i]), 0);
    for (int i = 0; i < 3; i++) pthread_join(threads[i], &failures[i]);
    for (int i = 0; i < 3; i++) assert_null(failures[i]);
}

static void every_device_works_in_one_process(void **state) {
    gk_device_info infos[GKI_MAX_DEVICES];
    size_t count = gk_device_list(infos, GKI_MAX_DEVICES);
    gk_buffer *x = counting(*state);
    for (size_t i = 0; i < count && i < GKI_MAX_DEVICES; i++) {
        gk_device *other = gk_device_open(infos[i].id);
        gk_module *own = test_load(other, KERNELS, NULL);
        gk_buffer *y = gk_buffer_new(other, GK_INT, GK_SHAPE(8), NULL);
        assert_refused(gk_buffer_copy(y, x) == GK_OK, "gk_buffer_transfer");
        assert_works(gk_buffer_transfer(y, x) == GK_OK && GK_CALL(gk_module_entry(own, "twice"), y, y) == GK_OK);
        gk_event *done = gk_event_record(gk_device_stream(other));
        assert_works(gk_stream_follow(gk_device_stream(device), done) == GK_OK && gk_event_is_done(done));
        assert_works(gk_buffer_transfer(x, y) == GK_OK);
        gk_device_close(other);
        gk_module_free(own);
        FREE(y);
        gk_event_free(done);
    }
    EXPECT(x, 0, 1 << count, 2 << count, 3 << count, 4 << count, 5 << count, 6 << count, 7 << count);
    FREE(x);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(views_share_memory_and_outlive_their_buffer),
                                       cmocka_unit_test(overlapping_views_are_seen),
                                       cmocka_unit_test(elements_must_be_aligned),
                                       cmocka_unit_test(adopts_a_context_and_wraps_its_memory),
                                       cmocka_unit_test(works_in_a_cuda_context_of_the_callers),
                                       cmocka_unit_test(knows_opencls_own_kinds_of_memory),
                                       cmocka_unit_test(results_land_in_host_memory),
                                       cmocka_unit_test(dlpack_goes_out_and_comes_back),
                                       cmocka_unit_test(events_order_streams),
                                       cmocka_unit_test(a_fault_belongs_to_its_stream),
                                       cmocka_unit_test(threads_have_streams_of_their_own),
                                       cmocka_unit_test(every_device_works_in_one_process)};
    setenv("POCL_WORK_GROUP_SPECIALIZATION", "0", 0);
    return cmocka_run_group_tests(tests, set_up, tear_down);
}

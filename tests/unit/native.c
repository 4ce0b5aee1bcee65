/* <gk/native.h> on the default device. The shared kernels are written once, in words that defines give either meaning.
 * It works in a temporary folder. */
#include "support/process.h"
#include "tests/support/support.h"

#include <gk/native.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char KERNELS[] =
    "#ifdef __OPENCL_VERSION__\n"
    "#define KERNEL __kernel\n#define GLOBAL __global\n#define TILE_PARAMETER , __local int *tile\n#define TILE\n"
    "#define AT(axis, name) get_global_id(axis)\n#define SYNC barrier(CLK_LOCAL_MEM_FENCE)\n"
    "#define PICTURE __read_only image2d_t\n#define FETCH(t, x, y) read_imagef(t, (int2)(x, y)).s0\n"
    "#else\n"
    "#define KERNEL extern \"C\" __global__\n#define GLOBAL\n#define TILE_PARAMETER\n#define TILE extern __shared__ "
    "int tile[];\n"
    "#define AT(axis, name) (blockIdx.name * blockDim.name + threadIdx.name)\n#define SYNC __syncthreads()\n"
    "#define PICTURE cudaTextureObject_t\n#define FETCH(t, x, y) tex2D<float>(t, x + 0.5f, y + 0.5f)\n"
    "#endif\n"
    "typedef struct { int a; float b; } pair;\n"
    "KERNEL void add(GLOBAL const float *x, GLOBAL float *y, float a, int n) { if (AT(0, x) < n) y[AT(0, x)] += a * "
    "x[AT(0, x)]; }\n"
    "KERNEL void place(GLOBAL int *out) { out[(AT(2, z) * 4 + AT(1, y)) * 6 + AT(0, x)] = AT(2, z) * 100 + AT(1, y) * "
    "10 + AT(0, x); }\n"
    "KERNEL void reverse(GLOBAL int *v, int far TILE_PARAMETER) { TILE tile[far + AT(0, x)] = v[AT(0, x)]; SYNC; "
    "v[AT(0, x)] = tile[far + 3 - AT(0, x)]; }\n"
    "KERNEL void values(GLOBAL float *out, pair p, char c, double d, long l) { out[0] = p.a + p.b + c + d + l; }\n"
    "KERNEL void look(GLOBAL float *out, PICTURE t) { out[0] = FETCH(t, 1, 1); }\n";

static const char TEMPLATES[] = "__device__ int calls;\n__constant__ float offset;\n"
                                "namespace blas { template <class T, int N = 1> __global__ void scale(T *x, T a) { "
                                "x[0] = x[0] * a * N + offset; calls++; } }\n"
                                "__global__ void fill(float *x, float v) { x[0] = v; }\n"
                                "__global__ void fill(int *x, int v) { x[0] = v; }\n"
                                "__global__ void rows(float **row) { row[threadIdx.x][1] = 10 + threadIdx.x; }\n";

static const gk_dim3 ONE = {1, 1, 1};

static gk_device *device;
static gk_native *code;
static char folder[GKI_FOLDER_BYTES];

static bool is_cuda(void) { return gk_device_describe(device)->target == GK_CUDA; }

static gk_native *load(const char *text, const gk_native_options *options) {
    return gk_native_load(device, is_cuda() ? "test.cu" : "test.cl", text, strlen(text), options);
}

static int set_up(void **state) {
    if (!gki_make_temporary_folder(folder) || chdir(folder) != 0 || test_open_device(state)) return 1;
    device = *state;
    /* The second comes from the cache. */
    gk_native_free(load(KERNELS, NULL));
    if (!(code = load(KERNELS, NULL))) print_error("%s\n", gk_error());
    return !code;
}

static int tear_down(void **state) {
    gk_native_free(code);
    gki_remove_flat_folder(folder);
    return test_close_device(state);
}

static void save(const char *path, const char *text) { assert_true(gki_replace_file(path, "", 0, text, strlen(text))); }

static gk_native_kernel *kernel(const char *name) { return gk_native_find(code, name); }

static float float_at(const gk_buffer *buffer, size_t index) {
    gk_buffer *element = gk_buffer_view(buffer, GK_FLOAT, GK_SHAPE(1), index * sizeof(float));
    float value = 0;
    assert_works(gk_buffer_read(element, &value, sizeof value) == GK_OK);
    gk_buffer_free(element);
    return value;
}

/* Frees the code, whose only kernel writes one float. */
static float result_of(gk_native *own, const char *name) {
    float value = 0;
    assert_works(GK_LAUNCH(gk_native_find(own, name), ONE, ONE, GK_HOST(GK_FLOAT, GK_SHAPE(1), &value)) == GK_OK);
    gk_native_free(own);
    return value;
}

static void runs_on_buffers_views_and_host_arrays(void **state) {
    static const float X[4] = {1, 2, 3, 4};
    float y[4] = {10, 20, 30, 40};
    gk_argument x = GK_HOST(GK_FLOAT, GK_SHAPE(4), X), own = GK_HOST(GK_FLOAT, GK_SHAPE(4), y);
    assert_works(GK_LAUNCH(kernel("add"), GK_DIM3(2), GK_DIM3(2), x, own, 2, 3) == GK_OK);
    assert_works(GK_LAUNCH(kernel("add"), ONE, GK_DIM3(4), own, own, 0.5, 4.0) == GK_OK);
    assert_memory_equal(y, ((float[]){18, 36, 54, 60}), sizeof y);
    gk_buffer *whole = gk_buffer_new(*state, GK_FLOAT, GK_SHAPE(2048), NULL);
    /* Pins: an OpenCL sub-buffer needs an aligned origin. */
    gk_buffer *odd = gk_buffer_view(whole, GK_FLOAT, GK_SHAPE(4), 4),
              *even = gk_buffer_view(whole, GK_FLOAT, GK_SHAPE(4), 4096);
    assert_works(GK_LAUNCH(kernel("add"), ONE, GK_DIM3(4), x, odd, 1, 4) == GK_OK);
    assert_works(GK_LAUNCH(kernel("add"), ONE, GK_DIM3(4), odd, even, 3, 4) == GK_OK);
    assert_works(GK_LAUNCH(kernel("add"), GK_DIM3(0), GK_DIM3(4), odd, even, 3, 4) == GK_OK);
    assert_true(float_at(whole, 0) == 0 && float_at(whole, 4) == 4 && float_at(whole, 1027) == 12);
    gk_buffer_free(whole);
    gk_buffer_free(odd);
    gk_buffer_free(even);
}

static void takes_grids_shared_memory_values_and_textures(void **state) {
    int cells[6][4][6], v[4] = {1, 2, 3, 4};
    float out = 0;
    struct {
        int a;
        float b;
    } pair = {1, 0.5F};
    gk_argument four = GK_HOST(GK_INT, GK_SHAPE(4), v), result = GK_HOST(GK_FLOAT, GK_SHAPE(1), &out);
    memset(cells, 0, sizeof cells);
    assert_works(GK_LAUNCH(kernel("place"), GK_DIM3(3, 1, 2), GK_DIM3(2, 4, 3),
                           GK_HOST(GK_INT, GK_SHAPE(6, 4, 6), cells)) == GK_OK);
    for (int i = 0; i < 6 * 4 * 6; i++)
        assert_int_equal(cells[i / 24][i / 6 % 4][i % 6], i / 24 * 100 + i / 6 % 4 * 10 + i % 6);
    assert_works(GK_LAUNCH(kernel("reverse"), ONE, GK_DIM3(4), four, 0, GK_SHARED_ARRAY(GK_INT, 4)) == GK_OK);
    assert_memory_equal(v, ((int[]){4, 3, 2, 1}), sizeof v);
    /* Pins: over 48 KB of shared memory needs a function attribute. */
    int far = is_cuda() ? 15000 : 4000;
    assert_works(GK_LAUNCH(kernel("reverse"), ONE, GK_DIM3(4), four, far, GK_SHARED_BYTES(4 * far + 16)) == GK_OK);
    assert_memory_equal(v, ((int[]){1, 2, 3, 4}), sizeof v);
    assert_works(GK_LAUNCH(kernel("values"), ONE, ONE, result, GK_VALUE(pair), 20, 300, -4000) == GK_OK);
    assert_true(out == -3678.5F);
    gk_texture *texture = gk_texture_new(*state, GK_FLOAT, GK_SHAPE(2, 3), (float[]){1, 2, 3, 4, 5, 6});
    assert_works(GK_LAUNCH(kernel("look"), ONE, ONE, result, texture) == GK_OK);
    assert_true(out == 5);
    gk_texture_free(texture);
}

static void refuses_bad_launches(void **state) {
    gk_device *other = gk_device_open(NULL);
    gk_buffer *x = gk_buffer_new(*state, GK_FLOAT, GK_SHAPE(4), NULL),
              *far = gk_buffer_new(other, GK_FLOAT, GK_SHAPE(4), NULL);
    gk_buffer *v = gk_buffer_new(device, GK_INT, GK_SHAPE(4), NULL);
    gk_native_kernel *add = kernel("add");
    assert_refused(kernel("ad"), "there is no kernel 'ad'");
    assert_true(strstr(gk_error(), "add") && strstr(gk_error(), "reverse"));
    assert_refused(kernel(NULL), "several");
    assert_refused(GK_LAUNCH(add, ONE, ONE, x, x, 1) == GK_OK, "takes 4 arguments, but was given 3");
    assert_refused(GK_LAUNCH(add, ONE, ONE, x, x, x, 1) == GK_OK, "parameter 3 wants float, but was given an array");
    assert_refused(GK_LAUNCH(add, ONE, ONE, x, x, 1, 1.5) == GK_OK, "parameter 4");
    assert_refused(GK_LAUNCH(add, ONE, ONE, x, x, 1, 1L << 40) == GK_OK, "parameter 4");
    assert_refused(GK_LAUNCH(add, ONE, ONE, x, x, GK_VALUE((double){1}), 1) == GK_OK, "a value of 8 bytes");
    assert_refused(GK_LAUNCH(add, ONE, ONE, x, far, 1, 1) == GK_OK, "another device");
    if (!is_cuda()) assert_refused(GK_LAUNCH(add, ONE, ONE, v, x, 1, 1) == GK_OK, "elements of int");
    assert_refused(GK_LAUNCH(add, ONE, GK_DIM3(1 << 20), x, x, 1, 1) == GK_OK, "1048576 threads in x");
    assert_refused(GK_LAUNCH(add, ONE, GK_DIM3(128, 128), x, x, 1, 1) == GK_OK, "16384 threads");
    assert_refused(GK_LAUNCH(add, ONE, GK_DIM3(0), x, x, 1, 1) == GK_OK, "0 threads");
    assert_refused(GK_LAUNCH(add, GK_DIM3(1, is_cuda() ? 65536 : 1L << 31), ONE, x, x, 1, 1) == GK_OK, "blocks in y");
    assert_refused(GK_LAUNCH(kernel("reverse"), ONE, ONE, v, 0, GK_SHARED_BYTES(1 << 30)) == GK_OK, "shared memory");
    assert_works(gk_device_wait(device) == GK_OK);
    gk_buffer_free(x);
    gk_buffer_free(v);
    gk_buffer_free(far);
    gk_device_close(other);
}

static void refuses_bad_code(void **state) {
    assert_refused(load("\nint f(void) { return missing_name; }", NULL), is_cuda() ? "test.cu(2)" : "test.cl:2:");
    assert_non_null(strstr(gk_error(), "missing_name"));
    assert_refused(gk_native_load(*state, is_cuda() ? "a.cl" : "a.cu", "", 0, NULL), "device, but this is");
    assert_refused(gk_native_load(device, "a.txt", "", 0, NULL), "must end in");
    assert_refused(gk_native_load_file(device, "absent.cu", NULL), "cannot read absent.cu");
    assert_refused(load("", &(gk_native_options){.defines = (const char *[]){"A=1\n#error", NULL}}), "one line");
    assert_refused(load("", &(gk_native_options){.flags = (const char *[]){"-DA=$B", NULL}}), "plain word");
}

/* The folder's name and the define would both mean something to a shell. */
static void check_headers(const char *head) {
    static const char ODD[] = "it's a \"folder\" $(touch ran)";
    char text[1024], inner[128], outer[128];
    const gk_native_options options = {(const char *[]){"WORDS=\"$(touch ran) `touch ran`\"", "ON", NULL},
                                       (const char *[]){"absent", ODD, NULL}};
    snprintf(text, sizeof text, "%s\n#include <outer.h>\n%s float *x) { x[0] = VALUE + sizeof(WORDS) * ON; }\n", head,
             is_cuda() ? "__global__ void f(" : "__kernel void f(__global");
    snprintf(inner, sizeof inner, "%s/inner.h", ODD);
    snprintf(outer, sizeof outer, "%s/outer.h", ODD);
    mkdir(ODD, 0700);
    save(outer, "# include /* nested */ \"inner.h\"\n");
    save(inner, "#define VALUE 100\n");
    assert_true(result_of(load(text, &options), "f") == 125);
    save(inner, "#define VALUE 200\n");
    assert_true(result_of(load(text, &options), "f") == 225);
    save(inner, "#error on purpose\n");
    assert_refused(load(text, &options), "on purpose");
    assert_non_null(strstr(gk_error(), inner));
    assert_int_not_equal(access("ran", F_OK), 0);
    gki_remove_flat_folder(ODD);
}

static void check_own_folder(const char *head) {
    const char *path = is_cuda() ? "own/f.cu" : "own/f.cl";
    char text[512];
    snprintf(text, sizeof text,
             "%s\n#include \"near.h\"\n#include \"../above.h\"\n%s float *x) { x[0] = NEAR + ABOVE; }\n", head,
             is_cuda() ? "__global__ void f(" : "__kernel void f(__global");
    mkdir("own", 0700);
    save(path, text);
    save("own/near.h", "#define NEAR 1\n");
    save("near.h", "#define NEAR 2\n");
    save("above.h", "#define ABOVE 10\n");
    assert_true(result_of(gk_native_load_file(device, path, NULL), "f") == 11);
    gki_remove_flat_folder("own");
}

static void headers_beside_the_source_come_first(void **state) {
    (void)state;
    check_own_folder("");
}

static void a_changed_header_misses_the_cache(void **state) {
    const char *path = is_cuda() ? "named.cu" : "named.cl";
    check_headers("");
    save(path, "#define NAME \"named.h\"\n#include NAME\n#ifdef __OPENCL_VERSION__\n__kernel void "
               "f(__global\n#else\n__global__ void f(\n#endif\nfloat *x) { x[0] = VALUE; }");
    save("named.h", "#define VALUE 1");
    assert_true(result_of(gk_native_load_file(*state, path, NULL), NULL) == 1);
    save("named.h", "#define VALUE 2");
    assert_true(result_of(gk_native_load_file(device, path, NULL), NULL) == 2);
}

static void check_templates(const char *head) {
    char text[1024];
    snprintf(text, sizeof text, "%s\n%s", head, TEMPLATES);
    gk_native *own = load(text, &(gk_native_options){.instances = (const char *[]){"blas::scale<double, 2>", NULL}});
    gk_native_kernel *fill = gk_native_find(own, "fill(float *, float)"),
                     *scale = gk_native_find(own, "blas::scale<float>");
    assert_refused(gk_native_find(own, "fill"), "fill(int*, int)");
    assert_refused(gk_native_find(own, "blas::scal<int>"), "rows(float**)");
    gk_buffer *x = gk_buffer_new(device, GK_FLOAT, GK_SHAPE(2), NULL),
              *y = gk_buffer_new(device, GK_FLOAT, GK_SHAPE(2), NULL);
    gk_buffer *offset = gk_native_variable(own, "offset", GK_FLOAT, GK_SHAPE(1)),
              *table = gk_buffer_of_pointers(device, 2, (gk_buffer *[]){x, y});
    assert_works(gk_buffer_write(offset, &(float){0.5F}, sizeof(float)) == GK_OK);
    assert_works(GK_LAUNCH(fill, ONE, ONE, x, 3) == GK_OK && GK_LAUNCH(scale, ONE, ONE, x, 2) == GK_OK);
    assert_works(GK_LAUNCH(gk_native_find(own, "rows"), ONE, GK_DIM3(2), table) == GK_OK);
    assert_true(float_at(x, 0) == 6.5F && float_at(x, 1) == 10 && float_at(y, 1) == 11);
    assert_refused(GK_LAUNCH(gk_native_find(own, "blas::scale<double, 2>"), ONE, ONE, x, 2) == GK_OK, "wants double*");
    assert_refused(gk_native_find(own, "blas::scale<int>"), "would reset the variables");
    gk_native_free(own);
    assert_true(float_at(offset, 0) == 0.5F);
    gk_buffer_free(x);
    gk_buffer_free(y);
    gk_buffer_free(offset);
    gk_buffer_free(table);
}

static void finds_cuda_kernels_by_their_cpp_names(void **state) {
    (void)state;
    if (!is_cuda()) skip();
    check_templates("#include <cuda_fp16.h>");
}

static bool has_nvcc(void) {
    return is_cuda() && gki_run_program((const char *[]){"nvcc", "--version", NULL}, "/dev/null", "log");
}

static void loads_cuda_with_host_code(void **state) {
    static const char HOST[] = "#include <stdio.h>\nint main(void) { return puts(\"never\"); }";
    (void)state;
    if (!has_nvcc()) skip();
    check_headers(HOST);
    check_own_folder(HOST);
    check_templates(HOST);
}

/* Pins: cuModuleLoadData takes no length. */
static void loads_binaries_and_refuses_truncated_ones(void **state) {
    static const char *const FORMS[][2] = {{"-ptx", "f.ptx"}, {"-cubin", "f.cubin"}, {"-fatbin", "f.fatbin"}};
    if (!has_nvcc()) skip();
    save("f.cu", "__device__ float big[1 << 20];\ntemplate <class T> __global__ void f(T *x) { __shared__ T s[9000]; "
                 "s[threadIdx.x] = 7; __syncthreads(); x[0] = s[0] + big[5]; }\n"
                 "template __global__ void f<float>(float *);\n");
    for (size_t i = 0; i < 3; i++) {
        const char *path = FORMS[i][1];
        size_t bytes = 0;
        assert_true(gki_run_program((const char *[]){"nvcc", "-arch=native", FORMS[i][0], "f.cu", "-o", path, NULL},
                                    "/dev/null", "log"));
        assert_true(result_of(gk_native_load_file(*state, path, NULL), "f<float>") == 7);
        char *data = gki_read_file(path, 1 << 24, &bytes);
        for (size_t kept = i ? 0 : bytes - 40; kept < bytes - (i ? 0 : 8); kept += 1 + kept / 50)
            assert_refused(gk_native_load(device, path, data, kept, NULL), "truncated");
        free(data);
    }
    assert_refused(gk_native_load(device, "text.cubin", KERNELS, sizeof KERNELS, NULL), "neither");
    assert_refused(gk_native_load(device, "bad.ptx", ".version 8.0\nnonsense", 21, NULL), "line 2");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(runs_on_buffers_views_and_host_arrays),
                                       cmocka_unit_test(takes_grids_shared_memory_values_and_textures),
                                       cmocka_unit_test(refuses_bad_launches),
                                       cmocka_unit_test(refuses_bad_code),
                                       cmocka_unit_test(headers_beside_the_source_come_first),
                                       cmocka_unit_test(a_changed_header_misses_the_cache),
                                       cmocka_unit_test(finds_cuda_kernels_by_their_cpp_names),
                                       cmocka_unit_test(loads_cuda_with_host_code),
                                       cmocka_unit_test(loads_binaries_and_refuses_truncated_ones)};
    setenv("POCL_WORK_GROUP_SPECIALIZATION", "0", 0);
    return cmocka_run_group_tests(tests, set_up, tear_down);
}

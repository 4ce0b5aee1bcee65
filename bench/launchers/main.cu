// launchers WORKLOADS_FOLDER: runs each workload three ways, checks that the bits agree, and prints the best times.
#include "workloads.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <string>
#include <vector>

static gk_device *device;
static cudaStream_t stream;
static std::string folder;
static bool all_agree = true;

static void must(bool holds, const char *what) {
    if (holds) return;
    std::fprintf(stderr, "cannot %s: %s %s\n", what, gk_error(), cudaGetErrorString(cudaGetLastError()));
    std::exit(1);
}

// The same small random numbers, as a buffer and as CUDA's own memory.
struct array {
    gk_buffer *buffer;
    void *pointer = nullptr;
    std::vector<char> start;

    array(gk_type type, std::vector<int64_t> extents) {
        gk_shape shape = {(int)extents.size()};
        std::copy(extents.begin(), extents.end(), shape.extents);
        must((buffer = gk_buffer_new(device, type, shape, nullptr)), "make a buffer");
        start.resize(gk_buffer_bytes(buffer));
        must(!cudaMalloc(&pointer, start.size()), "allocate");
        static uint64_t seed = 1;
        for (size_t i = 0, count = start.size() / gk_type_size(type); i < count; i++) {
            uint32_t bits = (seed = seed * 6364136223846793005 + 1442695040888963407) >> 32;
            if (type == GK_FLOAT)
                ((float *)start.data())[i] = (float)bits * 0x1p-32f;
            else if (type == GK_BOOL || type == GK_UCHAR)
                start[i] = (char)(bits >> (type == GK_BOOL ? 31 : 24));
            else
                ((uint32_t *)start.data())[i] = bits;
        }
    }
    array(const array &) = delete;
    ~array() { gk_buffer_free(buffer), cudaFree(pointer); }
    template <typename T> operator T *() { return (T *)pointer; }
    void reset() {
        must(!gk_buffer_write(buffer, start.data(), start.size()), "write");
        must(!cudaMemcpy(pointer, start.data(), start.size(), cudaMemcpyHostToDevice), "write");
        must(!cudaDeviceSynchronize(), "write");
    }
};

using way = std::function<bool()>;

static double seconds_of(const way &call) {
    double start = gk_seconds();
    must(call() && !gk_device_wait(device) && !cudaStreamSynchronize(stream), "run");
    return gk_seconds() - start;
}

// `arrays` ends with the one that is written.
static void compare(const char *name, std::vector<array *> arrays, std::vector<gk_argument> arguments, way typed,
                    way alone) {
    gk_context *cx = gk_context_new();
    gk_module *module = gk_module_load(device, gk_parse_file(cx, (folder + "/" + name + ".gk").c_str()));
    gk_entry *entry = gk_module_entry(module, nullptr);
    way ways[] = {[&] { return !gk_call(entry, arguments.size(), arguments.data()); }, typed, alone};
    array &out = *arrays.back();
    std::vector<char> expected(out.start.size()), got(expected.size());
    bool agrees = true;
    for (array *each : arrays) each->reset();
    for (int i = 0; i < 3; i++) {
        if (i == 1) out.reset();
        seconds_of(ways[i]);
        must(i < 2 ? !gk_buffer_read(out.buffer, (i ? got : expected).data(), got.size())
                   : !cudaMemcpy(got.data(), out.pointer, got.size(), cudaMemcpyDeviceToHost),
             "read");
        agrees = agrees && (i ? got == expected : expected != out.start);
    }
    double best[] = {1e9, 1e9, 1e9}, end = gk_seconds() + 0.3;
    for (int round = 0; round < 3 || gk_seconds() < end; round++)
        for (int i = 0; i < 3; i++) best[i] = std::min(best[i], seconds_of(ways[i]));
    std::printf("%-15s %9.3f %9.3f %+5.1f%% %9.3f %+5.1f%%  %s\n", name, 1e3 * best[0], 1e3 * best[1],
                100 * (best[1] / best[0] - 1), 1e3 * best[2], 100 * (best[2] / best[0] - 1),
                agrees ? "same" : "DIFFERENT");
    std::fflush(stdout);
    all_agree = all_agree && agrees;
    gk_module_free(module);
    gk_context_free(cx);
}

static gk_argument of(array &a) { return gk_buffer_argument(a.buffer); }

#define LIST(...) __VA_ARGS__
#define COMPARE(file, entry, arrays, arguments, typed, alone)                                                          \
    do {                                                                                                               \
        file##_module *module = file##_load(device);                                                                   \
        compare(                                                                                                       \
            #file, {LIST arrays}, {LIST arguments}, [&] { return !file##_##entry(module, LIST typed); },               \
            [&] { return !alone_##file##_##entry(stream, LIST alone); });                                              \
        file##_free(module);                                                                                           \
        alone_##file##_release();                                                                                      \
    } while (0)

static void compare_streams() {
    const int64_t n = 1 << 28;
    {
        array x(GK_FLOAT, {n}), y(GK_FLOAT, {n}), total(GK_FLOAT, {1});
        COMPARE(saxpy, saxpy, (&x, &y), (gk_real_argument(2), of(x), of(y)), (2, {x.buffer}, {y.buffer}), (2, x, y, n));
        COMPARE(dot, dot, (&x, &y, &total), (of(x), of(y), of(total)), ({x.buffer}, {y.buffer}, {total.buffer}),
                (x, y, total, n));
        COMPARE(scan, prefix_sums, (&x, &y), (of(x), of(y)), ({x.buffer}, {y.buffer}), (x, y, n));
    }
    array text(GK_UCHAR, {n}), cipher(GK_UCHAR, {n}), bins(GK_UINT, {256}), keys(GK_UINT, {n / 4});
    COMPARE(caesar, caesar, (&text, &cipher), (of(text), of(cipher)), ({text.buffer}, {cipher.buffer}),
            (text, cipher, n));
    COMPARE(histogram, histogram, (&text, &bins), (of(text), of(bins)), ({text.buffer}, {bins.buffer}),
            (text, bins, n));
    COMPARE(sort, sort_keys, (&keys), (of(keys)), ({keys.buffer}), (keys, n / 4));
}

static void compare_grids() {
    const int64_t side = 16384, small = 4096;
    const int steps = 256;
    array u(GK_FLOAT, {side, side}), alive(GK_BOOL, {side, side}), escape(GK_INT, {small, small});
    array a(GK_FLOAT, {small, small}), b(GK_FLOAT, {small, small}), c(GK_FLOAT, {small, small});
    COMPARE(heat, heat, (&u), (of(u), gk_real_argument(0.125), gk_integer_argument(steps)), ({u.buffer}, 0.125f, steps),
            (u, 0.125f, steps, side, side));
    COMPARE(life, life, (&alive), (of(alive), gk_integer_argument(steps)), ({alive.buffer}, steps),
            (alive, steps, side, side));
    COMPARE(mandelbrot, mandelbrot, (&escape), (of(escape), gk_integer_argument(1000)), ({escape.buffer}, 1000),
            (escape, 1000, small, small));
    COMPARE(matmul, matmul, (&a, &b, &c), (of(a), of(b), of(c)), ({a.buffer}, {b.buffer}, {c.buffer}),
            (a, b, c, small, small, small));
}

int main(int count, char **arguments) {
    must(count == 2, "find the workloads: name their folder");
    folder = arguments[1];
    must((device = gk_device_open("cuda")) && !cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "start");
    std::printf("%s\n%-15s %9s %16s %16s  bits\n", gk_device_describe(device)->name, "ms", "JIT", "typed", "launcher");
    compare_grids();
    compare_streams();
    gk_device_close(device);
    return !all_agree;
}

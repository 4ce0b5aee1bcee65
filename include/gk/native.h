/* Native code: existing CUDA and OpenCL kernels, launched on gk's buffers and streams.
 *
 *     gk_native *code = gk_native_load_file(device, "scale.cu", NULL);
 *     GK_LAUNCH(gk_native_find(code, "scale<float>"), GK_DIM3((n + 255) / 256), GK_DIM3(256), x, 2.5, n);
 *
 * Such code has no guards, and arguments that overlap are passed as they are. */
#ifndef GK_NATIVE_H
#define GK_NATIVE_H

#include <gk/runtime.h>

typedef struct gk_native gk_native;
typedef struct gk_native_kernel gk_native_kernel;

/* All zeros, or NULL, is the default. Each list ends with NULL. A binary or PTX takes none of them. */
typedef struct gk_native_options {
    const char *const *defines;         /* "NAME" or "NAME=VALUE" */
    const char *const *include_folders; /* searched after the source's own folder */
    const char *const *instances;       /* of template kernels, to be built at once and not when they are first found */
    const char *const *flags;           /* others for the compiler, such as "-std=c++20" or "-cl-std=CL3.0" */
    bool fast_math;
} gk_native_options;

/* Loads a .cu, .ptx, .cubin or .fatbin file on CUDA, or a .cl file on OpenCL. Source is built with NVRTC, or with nvcc
 * if NVRTC cannot, and the result is cached. If that fails, gk_error() has the compiler's log. */
GK_API gk_native *gk_native_load_file(gk_device *device, const char *path, const gk_native_options *options);

/* The same from memory, as if a file called `name` held those bytes. */
GK_API gk_native *gk_native_load(gk_device *device, const char *name, const void *data, size_t bytes,
                                 const gk_native_options *options);

/* Waits for the device. */
GK_API void gk_native_free(gk_native *code);

/* A kernel, which lives as long as its code. `name` is as in C++ ("add", "blas::scale<float>", or with the parameters
 * of an overload, "fill(float*, int)"), or a symbol. NULL means the only one. */
GK_API gk_native_kernel *gk_native_find(gk_native *code, const char *name);

/* A buffer on a __device__ or __constant__ variable of CUDA code, by its symbol. It keeps the code alive. */
GK_API gk_buffer *gk_native_variable(gk_native *code, const char *symbol, gk_type type, gk_shape shape);

/* As in CUDA, x is the fastest axis. GK_DIM3 takes one to three counts. */
typedef struct gk_dim3 {
    int64_t x, y, z;
} gk_dim3;

#define GK_DIM3(...) GK_DIM3_FILLED(__VA_ARGS__, 1, 1, ~)
#define GK_DIM3_FILLED(x, y, z, ...) ((gk_dim3){(int64_t)(x), (int64_t)(y), (int64_t)(z)})

/* Shared memory that is sized at launch: `count` elements of a type. In OpenCL it stands for a __local pointer
 * parameter. In CUDA it stands for none, and adds to the `extern __shared__` array. */
GK_API gk_argument gk_shared_argument(gk_type type, int64_t count);

/* Starts `blocks` blocks of `threads` threads, in OpenCL too; no blocks is no work. <gk/call.h> has GK_LAUNCH.
 *
 * Arguments are as for gk_call, and a number is converted to its parameter's type. Where a binary does not say what
 * that is, an integer is passed as an integer and a real as a float or a double, of the parameter's size. */
GK_API gk_status gk_launch(gk_native_kernel *kernel, gk_dim3 blocks, gk_dim3 threads, size_t count,
                           const gk_argument arguments[]);

#endif

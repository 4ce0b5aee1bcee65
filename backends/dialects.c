/* The targets, one a row. */
#include "backends/dialects.h"
#include "support/text.h"

static const char *launch_bounds(gk_context *cx, const int threads[3]) {
    return gki_format(cx, "__launch_bounds__(%d)", threads[0] * threads[1] * threads[2]);
}

static const char *work_group_size(gk_context *cx, const int threads[3]) {
    return gki_format(cx, "__attribute__((reqd_work_group_size(%d, %d, %d)))", threads[0], threads[1], threads[2]);
}

static const gki_dialect DIALECTS[] = {
    [GK_CUDA] =
        {
            .profile = "nvidia",
            .kernel = "__global__",
            .c_linkage = "extern \"C\" ",
            .function = "__device__ inline",
            .inlined_function = "__device__ inline",
            .restricted = "__restrict__ ",
            .shared = "__shared__",
            .spaces = {"", "", "", ""},
            .texture =
                "a texture object of a CUDA array: linear filter, clamped, with coordinates that are not normalised, "
                "and cudaReadModeNormalizedFloat for bytes",
            .block_size = launch_bounds,
            .point = "blockIdx.x * blockDim.x + threadIdx.x",
            .row = "(blockIdx.z * gridDim.y + blockIdx.y) * blockDim.y + threadIdx.y",
            .wide_point = "(i64)blockIdx.x * blockDim.x + threadIdx.x",
            .wide_row = "((i64)blockIdx.z * gridDim.y + blockIdx.y) * blockDim.y + threadIdx.y",
            .block = "blockIdx.x",
            .thread = {"threadIdx.x", "threadIdx.y", "threadIdx.z"},
        },
    [GK_OPENCL] =
        {
            .profile = "gpu",
            .kernel = "__kernel",
            .c_linkage = "",
            .function = "static inline",
            /* If PoCL leaves a function that takes shared memory out of line, it folds the array's address into it, and
             * then all blocks that run at once have one array. */
            .inlined_function = "__attribute__((always_inline)) static inline",
            .restricted = "restrict ",
            .shared = "__local",
            .spaces = {"", "__global ", "__local ", "__constant "},
            .shares_by_argument = true,
            .texture = "an image of CL_R, CL_RG or CL_RGBA, with CL_FLOAT, or CL_UNORM_INT8 for bytes",
            .block_size = work_group_size,
            .point = "get_global_id(0)",
            .row = "get_global_id(2) * get_global_size(1) + get_global_id(1)",
            .wide_point = "get_global_id(0)",
            .wide_row = "get_global_id(2) * get_global_size(1) + get_global_id(1)",
            .block = "get_group_id(0)",
            .thread = {"get_local_id(0)", "get_local_id(1)", "get_local_id(2)"},
        },
};

const gki_dialect *gki_dialect_of(gk_target target) {
    return target != GK_SOURCE && (size_t)target < GKI_COUNT(DIALECTS) ? &DIALECTS[target] : NULL;
}

/* Building CUDA C with NVRTC, which is opened when it is first needed. */
#include "runtime/cuda/state.h"

#ifdef GKI_WITH_CUDA
#include "runtime/native/native.h"
#include "runtime/ptx.h"
#include "support/system.h"

#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>

/* clang-format off */
#define COMPILER_FUNCTIONS(X)                                                                                          \
    X(nvrtcVersion) X(nvrtcCreateProgram) X(nvrtcDestroyProgram) X(nvrtcCompileProgram) X(nvrtcGetProgramLogSize)      \
    X(nvrtcGetProgramLog) X(nvrtcGetCUBINSize) X(nvrtcGetCUBIN) X(nvrtcGetPTXSize) X(nvrtcGetPTX)                      \
    X(nvrtcGetNumSupportedArchs) X(nvrtcGetSupportedArchs)
/* clang-format on */

enum { FIRST_TO_MEND = 90, OWN_FLAGS = 8 };

typedef struct compiler_api {
    COMPILER_FUNCTIONS(GKI_FUNCTION_MEMBER)
} compiler_api;

static bool start_compiler(compiler_api *api) {
    static const char *const NAMES[] = {"libnvrtc.so.13", "libnvrtc.so.12", (GKI_CUDA_LIBRARIES "/libnvrtc.so"),
                                        "libnvrtc.so", NULL};
    void *library = gki_open_library(NAMES);
    if (library COMPILER_FUNCTIONS(GKI_FIND_FUNCTION)) return true;
    gki_error("building CUDA kernels needs NVRTC, and libnvrtc.so was not found. Install the CUDA Toolkit, "
              "add its lib64 to LD_LIBRARY_PATH, or use the device 'opencl'");
    return false;
}

/* The newest architecture that this NVRTC knows and the GPU can run. */
static int known_architecture(const compiler_api *api, int own) {
    int count = 0, known[256], best = 0;
    if (api->nvrtcGetNumSupportedArchs(&count) != NVRTC_SUCCESS || count > 256 ||
        api->nvrtcGetSupportedArchs(known) != NVRTC_SUCCESS)
        return own;
    for (int i = 0; i < count; i++)
        if (known[i] <= own && known[i] > best) best = known[i];
    return best ? best : own;
}

static void report_log(const compiler_api *api, nvrtcProgram program, const char *name) {
    size_t size = 0;
    api->nvrtcGetProgramLogSize(program, &size);
    char *log = calloc(size + 1, 1);
    if (log) api->nvrtcGetProgramLog(program, log);
    gki_error("NVRTC could not build %s:\n%s", name, log ? log : "");
    free(log);
}

static bool fetch(const compiler_api *api, nvrtcProgram program, bool as_cubin, gki_bytes *code) {
    (as_cubin ? api->nvrtcGetCUBINSize : api->nvrtcGetPTXSize)(program, &code->size);
    if (!(code->data = calloc(code->size + 1, 1))) return gki_out_of_memory() == GK_OK;
    (as_cubin ? api->nvrtcGetCUBIN : api->nvrtcGetPTX)(program, code->data);
    return true;
}

/* PTX for any architecture may meet a GPU whose assembler needs it mended. Where it does, the cubin is wrong. */
static bool fetch_mended(const compiler_api *api, nvrtcProgram program, int architecture, bool as_cubin,
                         gki_bytes *binary) {
    gki_bytes ptx = {0};
    bool done = (as_cubin && architecture < FIRST_TO_MEND) ||
                (fetch(api, program, false, &ptx) && gki_mend_ptx(ptx.data, binary) == GK_OK);
    free(ptx.data);
    return done && (binary->data || fetch(api, program, as_cubin, binary));
}

/* Gives a program to be destroyed, or NULL. Only native source has folders, and needs CUDA's whole library. */
static nvrtcProgram compile(const compiler_api *api, const gki_native_source *source, int architecture, bool as_cubin) {
    int major = 0, minor = 0, count = 1;
    char target[32];
    const char *flags[OWN_FLAGS + 2 * GKI_MAX_FOLDERS + GKI_MAX_FLAGS] = {target};
    nvrtcProgram program = NULL;
    snprintf(target, sizeof target, "-arch=%s_%d", as_cubin ? "sm" : "compute", architecture);
    api->nvrtcVersion(&major, &minor);
    if (source->options.fast_math) flags[count++] = "--use_fast_math";
    if (major >= 13 && !source->name) flags[count++] = "-minimal";
    if (major >= 13) flags[count++] = "--modify-stack-limit=false";
    for (size_t i = 0; i < source->flags.count; i++) flags[count++] = source->flags.items[i];
    for (size_t i = 0; i < source->folders.count; i++) {
        flags[count++] = "-I";
        flags[count++] = source->folders.items[i];
    }
    if (source->name) flags[count++] = "-I" GKI_CUDA_LIBRARIES "/../include";
    if (source->name) flags[count++] = "-I" GKI_CUDA_LIBRARIES "/../include/cccl";
    if (api->nvrtcCreateProgram(&program, source->text, source->name ? source->name : "kernels.cu", 0, NULL, NULL) !=
        NVRTC_SUCCESS) {
        gki_out_of_memory();
        return NULL;
    }
    if (api->nvrtcCompileProgram(program, count, flags) == NVRTC_SUCCESS) return program;
    report_log(api, program, source->name ? source->name : "the kernels");
    api->nvrtcDestroyProgram(&program);
    return NULL;
}

bool gki_cuda_compile(const char *source, int architecture, bool as_ptx, gki_build_options options, gki_bytes *binary) {
    compiler_api api;
    if (!start_compiler(&api)) return false;
    nvrtcProgram program =
        compile(&api, &(gki_native_source){.text = source, .options = options}, architecture, !as_ptx);
    if (!program) return false;
    bool is_fetched = fetch_mended(&api, program, architecture, !as_ptx, binary);
    api.nvrtcDestroyProgram(&program);
    return is_fetched;
}

bool gki_nvrtc_compile_native(const gki_native_source *source, int architecture, gki_bytes *binary, gki_bytes *ptx) {
    compiler_api api;
    if (!start_compiler(&api)) return false;
    int known = known_architecture(&api, architecture);
    nvrtcProgram program = compile(&api, source, known, known == architecture);
    if (!program) return false;
    bool is_fetched = fetch(&api, program, known == architecture, binary) && fetch(&api, program, false, ptx);
    api.nvrtcDestroyProgram(&program);
    return is_fetched;
}

/* A cubin where NVRTC knows the GPU, because a driver refuses PTX that is newer than itself. */
bool gki_cuda_compile_for(const char *source, int own, gki_build_options options, gki_bytes *binary) {
    compiler_api api;
    if (!start_compiler(&api)) return false;
    int known = known_architecture(&api, own);
    return gki_cuda_compile(source, known, known != own, options, binary);
}

#endif

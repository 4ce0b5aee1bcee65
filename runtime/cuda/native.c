/* Native code on CUDA: checking binaries, and learning a module's kernels from the driver and from their PTX. */
#include "runtime/native/native.h"
#include "runtime/cuda/state.h"

#ifdef GKI_WITH_CUDA
#include <elf.h>
#include <stdlib.h>
#include <string.h>

enum { LOG_BYTES = 4096 };

static const uint32_t FATBIN_MAGIC = 0xba55ed50;

/* These came with CUDA 12.4, which gk's own kernels do not need. */
typedef struct listing_api {
    CUresult (*cuModuleGetFunctionCount)(unsigned *count, CUmodule module);
    CUresult (*cuModuleEnumerateFunctions)(CUfunction *functions, unsigned count, CUmodule module);
    CUresult (*cuFuncGetName)(const char **name, CUfunction function);
    CUresult (*cuFuncGetParamInfo)(CUfunction function, size_t index, size_t *offset, size_t *size);
} listing_api;

#define LISTING_FUNCTIONS(X)                                                                                           \
    X(cuModuleGetFunctionCount) X(cuModuleEnumerateFunctions) X(cuFuncGetName) X(cuFuncGetParamInfo)

static bool holds(gki_bytes binary, uint64_t offset, uint64_t bytes) {
    return offset <= binary.size && bytes <= binary.size - offset;
}

static bool is_whole_cubin(gki_bytes binary) {
    Elf64_Ehdr head;
    Elf64_Shdr section;
    if (!holds(binary, 0, sizeof head)) return false;
    memcpy(&head, binary.data, sizeof head);
    if (head.e_shentsize != sizeof section || head.e_shstrndx >= head.e_shnum ||
        !holds(binary, head.e_shoff, head.e_shnum * sizeof section) ||
        !holds(binary, head.e_phoff, (uint64_t)head.e_phnum * head.e_phentsize))
        return false;
    for (size_t i = 0; i < head.e_shnum; i++) {
        memcpy(&section, (char *)binary.data + head.e_shoff + i * sizeof section, sizeof section);
        /* NVIDIA's own kinds include shared and global variables, which have a size and no bytes. */
        bool has_bytes = section.sh_type != SHT_NOBITS && section.sh_type < SHT_LOPROC;
        if (!holds(binary, section.sh_offset, has_bytes ? section.sh_size : 0)) return false;
    }
    return true;
}

/* The driver takes no length, and reads as far as a binary's own tables say. */
static gk_status check_binary(const char *name, gki_bytes binary) {
    struct {
        uint32_t magic;
        uint16_t version, head_bytes;
        uint64_t body_bytes;
    } fat = {0};
    memcpy(&fat, binary.data, binary.size < sizeof fat ? binary.size : sizeof fat);
    bool is_fat = fat.magic == FATBIN_MAGIC;
    if (binary.size >= SELFMAG && !is_fat && memcmp(binary.data, ELFMAG, SELFMAG) != 0)
        return gki_error("%s is neither a cubin nor a fatbin", name);
    if (is_fat ? binary.size >= sizeof fat && holds(binary, fat.head_bytes, fat.body_bytes) : is_whole_cubin(binary))
        return GK_OK;
    return gki_error("%s is truncated or damaged: it ends after %zu bytes, before all that it describes", name,
                     binary.size);
}

/* Text that starts as a binary does would be taken for one. */
static gk_status check_text(const char *name, gki_bytes text) {
    const char *ptx = text.data, *last_start = strrchr(ptx, '{'), *last_end = strrchr(ptx, '}');
    if (!strstr(ptx, ".version") || strlen(ptx) + 1 < text.size) return gki_error("%s is not PTX", name);
    return last_start && (!last_end || last_end < last_start)
               ? gki_error("%s is truncated: it ends inside braces", name)
               : GK_OK;
}

static void *load_checked(void *state, const char *name, gki_bytes binary, bool is_text) {
    gki_cuda *c = state;
    CUmodule module = NULL;
    char log[LOG_BYTES] = "";
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, (void *)(sizeof log - 1)}; /* NOLINT(performance-no-int-to-ptr) */
    if ((is_text ? check_text : check_binary)(name, binary) != GK_OK) return NULL;
    CUresult result = c->api.cuModuleLoadDataEx(&module, binary.data, GKI_COUNT(options), options, values);
    if (gki_cuda_check(&c->api, result, "load the code") == GK_OK) return module;
    gki_error_append(" (%s, on sm_%d)%s%s", name, c->architecture, log[0] ? "\n" : "", log);
    return NULL;
}

static gk_status variable(void *state, void *program, const char *symbol, uintptr_t *memory, size_t *bytes) {
    CUdeviceptr address = 0;
    if (((gki_cuda *)state)->api.cuModuleGetGlobal(&address, bytes, program, symbol) != CUDA_SUCCESS)
        return gki_error("the code has no __device__ or __constant__ variable '%s'", symbol);
    *memory = address;
    return GK_OK;
}

static void *build(void *state, const gki_native_source *source, gki_bytes *binary, gki_bytes *notes) {
    int architecture = ((gki_cuda *)state)->architecture;
    if (!gki_nvrtc_compile_native(source, architecture, binary, notes)) {
        free(binary->data);
        free(notes->data);
        *binary = *notes = (gki_bytes){0};
        if (!gki_nvcc_compile(source, architecture, binary, notes)) return NULL;
        gki_error_clear();
    }
    return gki_cuda_driver.load(state, *binary, source->options);
}

/* Each is as in ".param .f32 name" or ".param .align 8 .b8 name[16]". A plain .b32 may be anything. */
static void read_ptx_parameters(gk_native_kernel *kernel, const char *list) {
    const char *end = list + strcspn(list, ")");
    for (size_t i = 0; i < kernel->parameters.count && (list = strstr(list, ".param")) && list < end; i++) {
        gki_native_parameter *p = &kernel->parameters.items[i];
        const char *text = gki_intern_bytes(kernel->code->cx, list, strcspn(list, ",)"));
        list += strlen(text);
        if (strchr(text, '[')) {
            p->kind = GKI_RECORD_PARAMETER;
        } else if (strstr(text, ".f32") || strstr(text, ".f64")) {
            p->kind = GKI_NUMBER_PARAMETER;
            p->type = p->size == sizeof(float) ? GK_FLOAT : GK_DOUBLE;
        } else if (strstr(text, ".u") || strstr(text, ".s") || strstr(text, ".ptr")) {
            p->kind = GKI_INTEGER_PARAMETER;
        }
    }
}

static const char *word_at(gk_context *cx, const char **at) {
    const char *start = *at + strspn(*at, " \t\r\n=");
    *at = start + strcspn(start, " \t\r\n(;");
    return gki_intern_bytes(cx, start, (size_t)(*at - start));
}

/* The compiler's own variables have a '$' in their names, or start with two underscores. */
static void read_ptx_variable(gk_native *code, const char *line) {
    const char *text = gki_intern_bytes(code->cx, line, strcspn(line, "=;")),
               *instance = strstr(text, GKI_INSTANCE_PREFIX);
    size_t index = instance ? strtoul(instance + strlen(GKI_INSTANCE_PREFIX), NULL, 10) : 0;
    code->has_state |= !instance && !strchr(text, '$') && !strstr(text, " __");
    if (!instance || index >= code->instances.count) return;
    line += strlen(text);
    gk_native_kernel *kernel = gki_map_get(&code->aliases, word_at(code->cx, &line));
    if (kernel) gki_map_put(code->cx, &code->aliases, code->instances.items[index], kernel);
}

static void read_ptx(gk_native *code) {
    for (const char *at = code->notes; (at = strstr(at, ".entry"));) {
        at += strlen(".entry");
        gk_native_kernel *kernel = gki_map_get(&code->aliases, word_at(code->cx, &at));
        at += strspn(at, " \t\r\n");
        if (kernel && !kernel->is_described && *at == '(') read_ptx_parameters(kernel, at);
    }
    for (const char *at = code->notes; (at = strstr(at, ".global ")); at++)
        if (at - code->notes >= 5 && strchr(" \n", at[-1]) && strncmp(at - 5, ".ptr ", 5) != 0)
            read_ptx_variable(code, at);
}

static void add_kernel(gk_native *code, const listing_api *listing, CUfunction function) {
    const gki_cuda_api *api = &((gki_cuda *)code->device->state)->api;
    const char *symbol = NULL;
    size_t offset = 0, size = 0;
    /* A listed function may not be loaded yet, and one that is asked for by name is. */
    if (gki_cuda_check(api, listing->cuFuncGetName(&symbol, function), "name a kernel") != GK_OK) gki_raise(code->cx);
    gk_native_kernel *kernel = gki_native_kernel_named(code, symbol);
    if (kernel->is_described) return;
    if (gki_cuda_check(api, api->cuModuleGetFunction(&function, code->program, symbol), "load a kernel") != GK_OK)
        gki_raise(code->cx);
    kernel->parameters.count = 0;
    while (listing->cuFuncGetParamInfo(function, kernel->parameters.count, &offset, &size) == CUDA_SUCCESS)
        GKI_PUSH(code->cx, &kernel->parameters, (gki_native_parameter){.size = size});
}

static void describe(gk_native *code) {
    const gki_cuda_api *driver = &((gki_cuda *)code->device->state)->api;
    void *library = driver->library;
    listing_api listing, *api = &listing;
    unsigned count = 0;
    if (!(library LISTING_FUNCTIONS(GKI_FIND_FUNCTION))) {
        gki_error("loading native code needs the driver of CUDA 12.4 or later");
        gki_raise(code->cx);
    }
    CUresult result = api->cuModuleGetFunctionCount(&count, code->program);
    CUfunction *functions = GKI_NEW(code->cx, CUfunction, count + 1);
    if (result == CUDA_SUCCESS && count) result = api->cuModuleEnumerateFunctions(functions, count, code->program);
    if (gki_cuda_check(driver, result, "list the kernels") != GK_OK) gki_raise(code->cx);
    for (unsigned i = 0; i < count; i++) add_kernel(code, api, functions[i]);
    read_ptx(code);
    for (size_t i = 0; i < code->kernels.count; i++) {
        if (!code->kernels.items[i]->is_described) gki_read_symbol(code->kernels.items[i]);
        code->kernels.items[i]->is_described = true;
    }
}

const gki_native_driver gki_cuda_native = {build, describe, load_checked, variable};

#else

const gki_native_driver gki_cuda_native = {0};

#endif

/* Loading native code: its options, the text that the compiler gets, and the cache. */
#include "runtime/native/native.h"
#include "runtime/plan.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_CODE_BYTES = 1 << 30, BINARY_ALIGNMENT = 16 };

typedef enum format { SOURCE, PTX, BINARY } format;

static const gki_native_driver *driver_of(const gk_device *device) {
    return device->info.target == GK_CUDA ? &gki_cuda_native : &gki_opencl_native;
}

static format format_of(const gk_native *code, const char *name) {
    static const struct {
        const char *ending;
        gk_target target;
        format format;
    } FORMATS[] = {{".cu", GK_CUDA, SOURCE},
                   {".cl", GK_OPENCL, SOURCE},
                   {".ptx", GK_CUDA, PTX},
                   {".cubin", GK_CUDA, BINARY},
                   {".fatbin", GK_CUDA, BINARY}};
    const gk_device_info *info = &code->device->info;
    const char *ending = strrchr(name, '.');
    gki_error("%s: the name must end in .cu, .cl, .ptx, .cubin or .fatbin", name);
    for (size_t i = 0; ending && i < GKI_COUNT(FORMATS); i++) {
        if (strcmp(ending, FORMATS[i].ending) != 0) continue;
        gki_error_clear();
        if (FORMATS[i].target == info->target) return FORMATS[i].format;
        gki_error("%s needs %s device, but this is %s", name, FORMATS[i].target == GK_CUDA ? "a CUDA" : "an OpenCL",
                  info->id);
    }
    gki_raise(code->cx);
}

/* Defines go in the text, where no shell and no option parser can see them. */
static void put_define(gki_text *text, const char *define) {
    size_t length = strcspn(define, "=");
    if (!length || strpbrk(define, "\n\r"))
        gki_must(text->cx, gki_error("the define '%s' must be one line, of NAME or NAME=VALUE", define));
    gki_appendf(text, "#define %.*s %s\n\n", (int)length, define, define[length] ? define + length + 1 : "1");
}

static void put_line_directive(gki_text *text, const char *name) {
    gki_append(text, "#line 1 \"");
    for (const char *c = name; *c; c++)
        gki_append_bytes(text, strchr("\"\\?", *c) || (unsigned char)*c < ' ' ? "_" : c, 1);
    gki_append(text, "\"\n");
}

/* One that does not exist has nothing to find. */
static void add_folder(gk_native *code, const char *path) {
    char real[GKI_PATH_BYTES];
    if (code->source.folders.count == GKI_MAX_FOLDERS)
        gki_must(code->cx, gki_error("there are over %d include folders", GKI_MAX_FOLDERS - 1));
    if (gki_real_path(path, real)) GKI_PUSH(code->cx, &code->source.folders, gki_intern(code->cx, real));
}

static void add_flag(gk_native *code, const char *flag) {
    if (flag[0] != '-' || !gki_is_plain_word(flag) || flag[1] == 'I' || strstr(flag, "include"))
        gki_must(code->cx, gki_error("the flag '%s' must be one plain word that starts with '-' and includes nothing; "
                                     "defines and include folders have options of their own",
                                     flag));
    if (code->source.flags.count == GKI_MAX_FLAGS)
        gki_must(code->cx, gki_error("there are over %d flags", GKI_MAX_FLAGS));
    GKI_PUSH(code->cx, &code->source.flags, gki_intern(code->cx, flag));
}

static void take_source(gk_native *code, const char *data, size_t bytes, const gk_native_options *options) {
    gk_context *cx = code->cx;
    const char *name = code->source.name, *slash = strrchr(name, '/');
    gki_text text = {cx};
    if (bytes && !data[bytes - 1]) bytes--;
    if (memchr(data, 0, bytes)) gki_must(cx, gki_error("%s is not text: it holds a NUL", name));
    size_t mark = bytes >= 3 && memcmp(data, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    for (const char *const *define = options->defines; define && *define; define++) put_define(&text, *define);
    put_line_directive(&text, name);
    for (size_t i = 0; i < text.length; i++) code->source.own_lines += text.bytes[i] == '\n';
    gki_append_bytes(&text, data + mark, bytes - mark);
    gki_append(&text, "\n\n");
    code->source.text = gki_string(&text);
    code->source.options.fast_math = options->fast_math;
    add_folder(code, slash ? gki_intern_bytes(cx, name, (size_t)(slash - name) + 1) : ".");
    for (const char *const *folder = options->include_folders; folder && *folder; folder++) add_folder(code, *folder);
    for (const char *const *flag = options->flags; flag && *flag; flag++) add_flag(code, *flag);
    for (const char *const *instance = options->instances; instance && *instance; instance++)
        GKI_PUSH(cx, &code->instances, gki_intern(cx, *instance));
}

/* Taking a kernel's address builds it, and the PTX then shows its symbol. */
static void put_instance(gki_text *text, size_t index, const char *name) {
    if (strpbrk(name, ";{}\"'#/\\\n\r")) gki_must(text->cx, gki_error("'%s' is not the name of a kernel", name));
    gki_appendf(text,
                "#line 1 \"instance\"\nextern \"C\" { __device__ void *" GKI_INSTANCE_PREFIX "%zu = (void *)&%s; }\n",
                index, name);
}

/* An entry of the cache is the notes, NULs up to an aligned place, and the binary. */
static size_t binary_offset(const char *notes) { return (strlen(notes) / BINARY_ALIGNMENT + 1) * BINARY_ALIGNMENT; }

static void *load_or_build(gk_device *device, const gki_native_source *source, uint64_t includes, gki_bytes *notes) {
    gki_bytes binary = {0};
    *notes = gki_cache_get(device, source->text, source->options);
    size_t offset = notes->size ? binary_offset(notes->data) : 0;
    void *program =
        offset < notes->size
            ? device->driver->load(device->state, (gki_bytes){(char *)notes->data + offset, notes->size - offset},
                                   source->options)
            : NULL;
    if (program) return program;
    free(notes->data);
    *notes = binary;
    program = driver_of(device)->build(device->state, source, &binary, notes);
    /* A header may have changed during the build. */
    offset = program && binary.size && gki_hash_includes(source) == includes ? binary_offset(notes->data) : 0;
    char *entry = offset ? calloc(offset + binary.size, 1) : NULL;
    if (entry) {
        memcpy(entry, notes->data, strlen(notes->data) + 1);
        memcpy(entry + offset, binary.data, binary.size);
        gki_cache_put(device, source->text, source->options, (gki_bytes){entry, offset + binary.size});
    }
    free(entry);
    free(binary.data);
    return program;
}

static void unload(gk_native *code) {
    gk_device *device = code->device;
    if (code->has_run) gki_wait_for_streams(device);
    for (size_t i = 0; i < code->kernels.count; i++) {
        gki_function *function = &code->kernels.items[i]->function;
        if (function->handle) device->driver->forget(device->state, function);
        *function = (gki_function){0};
    }
    if (code->program) device->driver->unload(device->state, code->program);
    code->program = NULL;
}

static bool describe(gk_native *code, const char *notes) {
    GKI_ENTER(code->cx, false);
    code->notes = gki_intern(code->cx, notes);
    driver_of(code->device)->describe(code);
    return GKI_LEAVE(code) != NULL;
}

void gki_build_native(gk_native *code) {
    gki_native_source source = code->source;
    gki_text text = {code->cx};
    gki_bytes notes = {0};
    gki_append(&text, source.text);
    if (code->instances.count && code->device->info.target != GK_CUDA)
        gki_must(code->cx, gki_error("%s: OpenCL C has no templates to make instances of", source.name));
    for (size_t i = 0; i < code->instances.count; i++) put_instance(&text, i, code->instances.items[i]);
    for (size_t i = 0; i < source.flags.count; i++) gki_appendf(&text, "// %s\n", source.flags.items[i]);
    /* This is for the vendors' caches too: NVIDIA's OpenCL does not notice that a header has changed. */
    uint64_t includes = gki_hash_includes(&source);
    gki_appendf(&text, "#define GK_INCLUDED_FILES %llu\n", (unsigned long long)includes);
    source.text = gki_string(&text);
    void *program = load_or_build(code->device, &source, includes, &notes);
    if (program) {
        unload(code);
        code->program = program;
    }
    bool is_built = program && describe(code, notes.data);
    free(notes.data);
    if (!is_built) gki_raise(code->cx);
}

static bool fill(gk_native *code, const char *name, const void *data, size_t bytes, const gk_native_options *options) {
    GKI_ENTER(code->cx, false);
    format kind = format_of(code, name);
    code->source.name = gki_intern(code->cx, name);
    if (bytes >= MAX_CODE_BYTES) gki_must(code->cx, gki_error("%s is too large: the limit is 1 GiB", name));
    if (kind == SOURCE) {
        take_source(code, data, bytes, options);
        gki_build_native(code);
    } else {
        /* The copy is aligned and ends in a NUL, and the driver may read it again when a kernel is first used. */
        char *copy = memcpy(gki_allocate(code->cx, bytes + 1), data, bytes);
        code->program = gki_cuda_native.load_checked(code->device->state, name, (gki_bytes){copy, bytes}, kind == PTX);
        if (!code->program || !describe(code, kind == PTX ? copy : "")) gki_raise(code->cx);
    }
    return GKI_LEAVE(code) != NULL;
}

gk_native *gk_native_load(gk_device *device, const char *name, const void *data, size_t bytes,
                          const gk_native_options *options) {
    GKI_REQUIRE(device && name && data && gki_hold(device) == GK_OK, NULL);
    gk_native *code = calloc(1, sizeof *code);
    if (code) *code = (gk_native){device, gk_context_new(), .users = 1};
    device->users += code != NULL;
    bool is_loaded = code && code->cx && fill(code, name, data, bytes, options ? options : &(gk_native_options){0});
    gki_let_go(device, code ? GK_OK : gki_out_of_memory());
    if (is_loaded) return code;
    gk_native_free(code);
    return NULL;
}

gk_native *gk_native_load_file(gk_device *device, const char *path, const gk_native_options *options) {
    GKI_REQUIRE(device && path, NULL);
    size_t bytes = 0;
    char *data = gki_read_file(path, MAX_CODE_BYTES, &bytes);
    if (!data) gki_error("cannot read %s: %s", path, strerror(errno));
    gk_native *code = gk_native_load(device, path, data, bytes, options);
    free(data);
    return code;
}

void gk_native_free(gk_native *code) {
    if (!code) return;
    gk_device *device = code->device;
    gki_hold_anyway(device);
    if (--code->users > 0) {
        gki_let_go(device, GK_OK);
        return;
    }
    unload(code);
    gk_context_free(code->cx);
    free(code);
    gki_drop(device);
}

static void free_code(void *code) { gk_native_free(code); }

static gk_buffer *lend_variable(gk_native *code, const char *symbol, gk_buffer *buffer) {
    uintptr_t memory = 0;
    size_t bytes = 0;
    gk_status status = code->device->info.target == GK_CUDA
                           ? gki_cuda_native.variable(code->device->state, code->program, symbol, &memory, &bytes)
                           : gki_error("gk_native_variable: OpenCL does not let the host reach a program's variables");
    if (status == GK_OK && buffer->bytes > bytes)
        status = gki_error("gk_native_variable: %zu bytes are wanted, but '%s' has %zu", buffer->bytes, symbol, bytes);
    buffer = gki_buffer_finish(buffer, status, (gki_storage){{memory, {0, memory}}, .finish = free_code, .data = code});
    code->users += buffer != NULL;
    code->has_lent_variables |= buffer != NULL;
    return buffer;
}

gk_buffer *gk_native_variable(gk_native *code, const char *symbol, gk_type type, gk_shape shape) {
    GKI_REQUIRE(code && symbol && gki_hold(code->device) == GK_OK, NULL);
    gk_buffer *buffer = gki_buffer_start(__func__, code->device, type, shape);
    if (buffer) buffer = lend_variable(code, symbol, buffer);
    gki_let_go(code->device, GK_OK);
    return buffer;
}

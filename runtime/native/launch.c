/* Launching a native kernel: its arguments against what is known of its parameters, and the device's limits. */
#include "dsl/arithmetic.h"
#include "runtime/arguments.h"
#include "runtime/native/native.h"
#include "runtime/plan.h"
#include "runtime/texture.h"

#include <stdlib.h>
#include <string.h>

enum { CUDA_GRID_DEPTH = 65535, CUDA_BLOCK_DEPTH = 64, WIDEST_ALIGNMENT = 16 };

/* A buffer or a host array, and where the kernel finds it if that is not where it is. */
typedef struct array {
    const gk_argument *argument;
    size_t index, bytes;
    uintptr_t part, copy;
} array;

typedef struct launcher {
    gk_native_kernel *kernel;
    gk_device *device;
    gk_context *cx;
    gki_launch launch;
    uint64_t words[GKI_MAX_ARGUMENTS];
    size_t array_count;
    array arrays[GKI_MAX_ARGUMENTS];
} launcher;

gk_argument gk_shared_argument(gk_type type, int64_t count) {
    return (gk_argument){GK_SHARED_ARGUMENT, type, .as.integer = count};
}

static const gki_native_parameter *parameter_at(const launcher *l, size_t index) {
    return &l->kernel->parameters.items[index];
}

static _Noreturn void refuse(const launcher *l, const gk_argument *argument, const char *remedy) {
    const gki_native_parameter *p = parameter_at(l, l->launch.count);
    const char *wanted =
        p->text                           ? p->text
        : p->kind == GKI_NUMBER_PARAMETER ? gk_type_text(p->type)
        : p->kind == GKI_INTEGER_PARAMETER
            ? gki_format(l->cx, "an integer%s of %zu bytes", p->size == sizeof(void *) ? " or a pointer" : "", p->size)
            : gki_format(l->cx, "%zu bytes", p->size);
    gki_error("%s: parameter %zu wants %s, but was given %s%s", l->kernel->name, l->launch.count + 1, wanted,
              gki_argument_text(l->cx, argument), remedy);
    gki_raise(l->cx);
}

static void pass(launcher *l, const void *value, size_t bytes) {
    l->launch.values[l->launch.count] = (void *)value;
    l->launch.sizes[l->launch.count++] = bytes;
}

static void pass_word(launcher *l, uint64_t word) {
    l->words[l->launch.count] = word;
    pass(l, &l->words[l->launch.count], sizeof word);
}

/* CUDA's addresses and texture objects are 64-bit integers, unless the symbol says more. */
static bool may_be_address(const launcher *l, const gki_native_parameter *p) {
    return l->device->info.target == GK_CUDA && p->size == sizeof(void *) && p->kind <= GKI_INTEGER_PARAMETER;
}

static gk_type type_for_number(const gki_native_parameter *p, const gk_argument *argument) {
    static const gk_type SIGNED[] = {[1] = GK_CHAR, [2] = GK_SHORT, [4] = GK_INT, [8] = GK_LONG};
    static const gk_type UNSIGNED[] = {[1] = GK_UCHAR, [2] = GK_USHORT, [4] = GK_UINT, [8] = GK_ULONG};
    static const gk_type REAL[] = {[4] = GK_FLOAT, [8] = GK_DOUBLE};
    if (p->kind == GKI_NUMBER_PARAMETER) return p->type;
    if (p->kind == GKI_POINTER_PARAMETER) return argument->as.integer ? GK_NO_TYPE : GK_ULONG;
    if (p->kind > GKI_INTEGER_PARAMETER || p->size > sizeof(uint64_t)) return GK_NO_TYPE;
    if (p->kind == GKI_ANY_PARAMETER && argument->kind == GK_REAL_ARGUMENT) return REAL[p->size];
    return argument->kind != GK_UNSIGNED_ARGUMENT && argument->as.integer < 0 ? SIGNED[p->size] : UNSIGNED[p->size];
}

static void pass_number(launcher *l, const gki_native_parameter *p, const gk_argument *argument) {
    gk_type type = type_for_number(p, argument);
    uint64_t *word = &l->words[l->launch.count];
    if (!type || gk_convert(type, word, gki_number_type(argument), &argument->as, 1) != 1)
        refuse(l, argument,
               p->size || p->kind != GKI_ANY_PARAMETER
                   ? ""
                   : ". OpenCL does not say what that type is, so pass a variable of it with GK_VALUE");
    pass(l, word, p->size);
}

static void pass_shared(launcher *l, const gk_argument *argument, bool is_parameter) {
    size_t bytes = 0;
    if (!gk_type_size(argument->type))
        gki_must(l->cx, gki_error("%s: %u is no element type", l->kernel->name, argument->type));
    gki_must(l->cx, gki_array_bytes("the shared memory", gk_type_size(argument->type), &GK_SHAPE(argument->as.integer),
                                    &bytes));
    l->launch.shared_bytes += bytes > UINT32_MAX ? UINT32_MAX : bytes;
    if (is_parameter) pass(l, NULL, bytes ? bytes : 1);
}

static void pass_texture(launcher *l, const gki_native_parameter *p, const gk_argument *argument) {
    const gk_texture *texture = argument->as.texture;
    bool is_handle = l->device->info.target == GK_CUDA && p->kind == GKI_NUMBER_PARAMETER && p->type == GK_ULONG;
    if (p->kind == GKI_IMAGE_PARAMETER ? p->rank != texture->shape.rank : !is_handle && !may_be_address(l, p))
        refuse(l, argument, "");
    if (texture->device != l->device)
        gki_must(l->cx, gki_error("%s: parameter %zu is given a texture of another device", l->kernel->name,
                                  l->launch.count + 1));
    pass_word(l, texture->handle);
}

/* Bytes and structs may hold anything, and a vector is made of its components. */
static bool may_hold(gk_type elements, gk_type wanted) {
    return !wanted || wanted == GK_CHAR || wanted == GK_UCHAR || GK_TYPE_BASE(elements) == GK_OPAQUE ||
           GK_TYPE_BASE(elements) == GK_TYPE_BASE(wanted);
}

static void pass_array(launcher *l, const gki_native_parameter *p, const gk_argument *argument) {
    const gk_buffer *buffer = argument->kind == GK_BUFFER_ARGUMENT ? argument->as.buffer : NULL;
    gk_type elements = buffer ? buffer->type : argument->type;
    if (p->kind == GKI_POINTER_PARAMETER ? !may_hold(elements, p->type) : !may_be_address(l, p))
        refuse(l, argument, "");
    array *a = &l->arrays[l->array_count++];
    *a = (array){argument, l->launch.count, gk_buffer_bytes(buffer)};
    if (!buffer) {
        gki_must(l->cx, gki_array_bytes("a host array", gk_type_size(elements), &argument->shape, &a->bytes));
        if (a->bytes && !argument->as.data) refuse(l, argument, " whose data is NULL");
        pass_word(l, 0);
        return;
    }
    size_t size = gk_type_size(p->type ? p->type : GK_TYPE_BASE(elements)), alignment = size & (~size + 1);
    if (buffer->device != l->device) refuse(l, argument, " of another device");
    if (buffer->storage->place.is_read_only && !p->is_const) refuse(l, argument, " in read-only memory");
    if (alignment && gki_identity(buffer).offset % (alignment < WIDEST_ALIGNMENT ? alignment : WIDEST_ALIGNMENT))
        refuse(l, argument, " that is not aligned for them");
    pass_word(l, buffer->start.memory + (l->device->info.target == GK_CUDA ? buffer->start.offset : 0));
}

static void pass_argument(launcher *l, const gk_argument *argument) {
    const gki_native_parameter *p = parameter_at(l, l->launch.count);
    size_t bytes = gk_type_size(argument->type);
    if ((p->kind == GKI_SHARED_PARAMETER) != (argument->kind == GK_SHARED_ARGUMENT)) refuse(l, argument, "");
    switch (argument->kind) {
    case GK_INTEGER_ARGUMENT:
    case GK_UNSIGNED_ARGUMENT:
    case GK_REAL_ARGUMENT: pass_number(l, p, argument); break;
    case GK_BUFFER_ARGUMENT:
    case GK_HOST_ARGUMENT: pass_array(l, p, argument); break;
    case GK_TEXTURE_ARGUMENT: pass_texture(l, p, argument); break;
    case GK_SHARED_ARGUMENT: pass_shared(l, argument, true); break;
    default:
        if (argument->kind != GK_VALUE_ARGUMENT || !argument->as.data || (p->size && p->size != bytes))
            refuse(l, argument, "");
        pass(l, argument->as.data, bytes);
    }
}

static void pass_arguments(launcher *l, size_t count, const gk_argument arguments[]) {
    bool is_cuda = l->device->info.target == GK_CUDA;
    size_t given = count, wanted = l->kernel->parameters.count;
    for (size_t i = 0; i < count; i++) given -= is_cuda && arguments[i].kind == GK_SHARED_ARGUMENT;
    if (given != wanted)
        gki_must(l->cx, gki_error("%s takes %zu argument%s, but was given %zu", l->kernel->signature, wanted,
                                  wanted == 1 ? "" : "s", given));
    if (wanted > GKI_MAX_ARGUMENTS)
        gki_must(l->cx, gki_error("%s has over %d parameters", l->kernel->name, GKI_MAX_ARGUMENTS));
    for (size_t i = 0; i < count; i++)
        if (is_cuda && arguments[i].kind == GK_SHARED_ARGUMENT)
            pass_shared(l, &arguments[i], false);
        else
            pass_argument(l, &arguments[i]);
}

/* False if there is nothing to launch. */
static bool choose_grid(launcher *l, gk_dim3 b, gk_dim3 t) {
    const gk_device_info *info = &l->device->info;
    const gki_function *function = &l->kernel->function;
    const char *name = l->kernel->name;
    const int64_t blocks[3] = {b.x, b.y, b.z}, threads[3] = {t.x, t.y, t.z};
    bool is_cuda = info->target == GK_CUDA;
    size_t shared = l->launch.shared_bytes + function->static_shared_bytes;
    double count = (double)t.x * (double)t.y * (double)t.z;
    for (int axis = 0; axis < 3; axis++) {
        int64_t most = is_cuda && axis ? CUDA_GRID_DEPTH : INT32_MAX;
        if (blocks[axis] < 0 || blocks[axis] > most)
            gki_must(l->cx, gki_error("%s: the grid has %lld blocks in %c, but %s runs from 0 to %lld", name,
                                      (long long)blocks[axis], "xyz"[axis], info -> id, (long long)most));
        most = is_cuda && axis == 2 ? CUDA_BLOCK_DEPTH : function->max_threads;
        if (threads[axis] < 1 || threads[axis] > most)
            gki_must(l->cx, gki_error("%s: a block has %lld threads in %c, but %s runs from 1 to %lld", name,
                                      (long long)threads[axis], "xyz"[axis], info -> id, (long long)most));
        l->launch.blocks[axis] = (uint64_t)blocks[axis];
        l->launch.threads[axis] = (uint64_t)threads[axis];
    }
    if (count > function->max_threads)
        gki_must(l->cx, gki_error("%s: a block has %.0f threads, but %s runs at most %d of them", name, count, info->id,
                                  function->max_threads));
    if (shared > info->shared_bytes)
        gki_must(l->cx, gki_error("%s needs %zu bytes of shared memory, but %s has %llu", name, shared, info->id,
                                  (unsigned long long)info->shared_bytes));
    return b.x && b.y && b.z;
}

/* Another argument with the very same bytes shares the copy. Any other overlap would not be seen through it. */
static void copy_in(launcher *l, array *a) {
    gk_device *device = l->device;
    gki_address own = gki_argument_identity(a->argument), copy = {0};
    for (const array *other = l->arrays; other < l->arrays + l->array_count; other++) {
        gki_address theirs = gki_argument_identity(other->argument);
        if (other == a || !gki_addresses_overlap(own, a->bytes, theirs, other->bytes) ||
            (parameter_at(l, a->index)->is_const && parameter_at(l, other->index)->is_const))
            continue;
        if (own.offset != theirs.offset || a->bytes != other->bytes || (other < a && !other->copy) ||
            other->argument->kind != a->argument->kind)
            gki_must(l->cx,
                     gki_error("%s: parameters %zu and %zu overlap, but the first is a host array or an unaligned "
                               "view, which the kernel gets a copy of",
                               l->kernel->name, a->index + 1, other->index + 1));
        if (other < a) a->copy = other->copy;
    }
    if (a->copy) return;
    gki_must(l->cx, gki_take_scratch(device, a->bytes, &copy.memory));
    a->copy = copy.memory;
    if (a->bytes)
        gki_must(l->cx, a->argument->kind == GK_HOST_ARGUMENT
                            ? device->driver->write(device->state, copy, a->argument->as.data, a->bytes)
                            : device->driver->copy(device->state, copy, a->argument->as.buffer->start, a->bytes));
}

/* An OpenCL kernel takes no offset. */
static void place(launcher *l, array *a) {
    if (a->argument->kind == GK_BUFFER_ARGUMENT) {
        gki_address start = a->argument->as.buffer->start;
        if (l->device->info.target == GK_CUDA || !start.offset || !a->bytes) return;
        a->part = gki_opencl_part(l->device->state, start, a->bytes);
    }
    if (!a->part) copy_in(l, a);
    l->words[a->index] = a->part ? a->part : a->copy;
}

/* A host array that nothing says is const may still be, so it is written only if it has changed. */
static gk_status copy_out(const launcher *l, const array *a) {
    gk_device *device = l->device;
    gki_address copy = {a->copy, 0};
    if (a->argument->kind == GK_BUFFER_ARGUMENT)
        return device->driver->copy(device->state, a->argument->as.buffer->start, copy, a->bytes);
    void *result = malloc(a->bytes);
    if (!result) return gki_out_of_memory();
    gk_status status = gki_read_memory(device, copy, result, a->bytes);
    if (status == GK_OK && memcmp(result, a->argument->as.data, a->bytes) != 0)
        memcpy(a->argument->as.data, result, a->bytes);
    free(result);
    return status;
}

static gk_status run(launcher *l, gk_dim3 blocks, gk_dim3 threads, size_t count, const gk_argument arguments[]) {
    gk_native_kernel *kernel = l->kernel;
    gk_device *device = l->device;
    GKI_ENTER(l->cx, GK_FAILED);
    if (!kernel->function.handle)
        gki_must(l->cx, device->driver->find(device->state, kernel->code->program, kernel->symbol, &kernel->function));
    pass_arguments(l, count, arguments);
    if (choose_grid(l, blocks, threads)) {
        for (size_t i = 0; i < l->array_count; i++) place(l, &l->arrays[i]);
        kernel->code->has_run = true;
        gki_must(l->cx, device->report ? gki_launch_timed(device, &kernel->function, &l->launch, kernel->name,
                                                          kernel->code->source.name, 0)
                                       : device->driver->launch(device->state, &kernel->function, &l->launch));
        for (const array *a = l->arrays; a < l->arrays + l->array_count; a++)
            if (a->copy && a->bytes && !parameter_at(l, a->index)->is_const) gki_must(l->cx, copy_out(l, a));
    }
    GKI_LEAVE(NULL);
    return GK_OK;
}

gk_status gk_launch(gk_native_kernel *kernel, gk_dim3 blocks, gk_dim3 threads, size_t count,
                    const gk_argument arguments[]) {
    GKI_REQUIRE(kernel && gki_arguments_are_there(count, arguments) && gki_hold(kernel->code->device) == GK_OK,
                GK_FAILED);
    gk_device *device = kernel->code->device;
    const gki_scratch *mark = device->in_use;
    launcher l;
    l.kernel = kernel;
    l.device = device;
    l.cx = kernel->code->cx;
    l.array_count = l.launch.count = l.launch.shared_bytes = 0;
    gk_status status = run(&l, blocks, threads, count, arguments);
    for (size_t i = 0; i < l.array_count; i++)
        if (l.arrays[i].part) device->driver->release(device->state, l.arrays[i].part);
    gki_return_scratch(device, mark);
    return gki_let_go(device, status);
}

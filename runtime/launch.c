/* Launching one kernel: its grid, the device's limits, and its arguments in the order of backends/unit.h. */
#include "runtime/plan.h"

#include <string.h>

enum { MAX_THREADS = 1024, MAX_THREADS_IN_Z = 64, MAX_GRID_DEPTH = 65535 };

typedef struct launcher {
    gki_activation activation;
    gki_routine *routine;
    gki_passed passed;
} launcher;

static void pass(launcher *l, const void *value, size_t bytes) {
    const gk_node *kernel = l->routine->source;
    if (l->passed.launch.count == GKI_MAX_ARGUMENTS - 1)
        gki_fail(kernel->cx, kernel->span, "this needs a kernel with over %d arguments", GKI_MAX_ARGUMENTS - 1);
    l->passed.sources[l->passed.launch.count].origin = 0;
    l->passed.launch.values[l->passed.launch.count] = (void *)value;
    l->passed.launch.sizes[l->passed.launch.count++] = bytes;
}

static void pass_word(launcher *l, uint64_t word) {
    l->passed.words[l->passed.launch.count] = word;
    pass(l, &l->passed.words[l->passed.launch.count], sizeof word);
}

static void pass_variable(launcher *l, const gk_node *decl, gki_part part) {
    const gki_slot *slot = &l->routine->slots[decl->slot];
    const gki_type *type = decl->type;
    if (gki_is_reference(type)) {
        pass_word(l, gki_part_of(slot->view.start, part));
    } else if (gki_is_scalar(type)) {
        if (type->scalar == GKI_ISIZE && !l->activation.program->unit.wide) type = gki_scalar(GK_INT);
        gki_store_value(&l->passed.words[l->passed.launch.count], type, slot->scalar);
        pass(l, &l->passed.words[l->passed.launch.count], type->size);
    } else {
        pass(l, slot->bytes, type->size);
    }
    l->passed.sources[l->passed.launch.count - 1].origin = (uint8_t)slot->origin;
    l->passed.sources[l->passed.launch.count - 1].part = (uint8_t)part;
    if (!slot->origin && !gki_is_scalar(type)) l->activation.program->device->trace.is_spoiled = true;
}

static void pass_shared(launcher *l, const gk_node *variable, bool as_argument) {
    size_t bytes = 0;
    gk_shape shape = {0};
    for (const gki_type *axis = variable->type; gki_is_array(axis); axis = axis->element)
        shape.extents[shape.rank++] = gki_evaluate(&l->activation, axis->extent, gki_scalar(GK_LONG)).integer;
    if (gki_array_bytes("it", gki_leaf(variable->type)->size, &shape, &bytes) != GK_OK)
        gki_fail(variable->cx, variable->span, "'%s' cannot be made: %s", variable->name,
                 gki_intern(variable->cx, gk_error()));
    bytes = (bytes + GKI_SHARED_ALIGNMENT - 1) / GKI_SHARED_ALIGNMENT * GKI_SHARED_ALIGNMENT;
    l->passed.launch.shared_bytes += bytes > UINT32_MAX ? UINT32_MAX : bytes;
    if (as_argument) pass(l, NULL, bytes ? bytes : GKI_SHARED_ALIGNMENT);
}

static void pass_arguments(launcher *l) {
    gki_program *program = l->activation.program;
    const gki_kernel *kernel = l->routine->kernel;
    const gk_node *parameters = kernel->source->kids[GKI_PARAMETERS];
    bool is_opencl = program->device->info.target == GK_OPENCL;
    GKI_EACH (parameter, parameters) pass_variable(l, parameter, is_opencl ? GKI_MEMORY_PART : GKI_WHOLE);
    GKI_EACH (size, kernel->source->decl) pass_variable(l, size, GKI_WHOLE);
    GKI_EACH (parameter, parameters)
        if (is_opencl && gki_is_reference(parameter->type) && !(parameter->flags & GKI_TEXTURE))
            pass_variable(l, parameter, GKI_OFFSET_PART);
    for (size_t i = 0; i < kernel->sized_at_launch.count; i++)
        pass_shared(l, kernel->sized_at_launch.items[i], is_opencl);
    if (kernel->can_fault) pass_word(l, gki_watch_faults(program));
}

/* False if there is nothing to launch, which a driver would call an error. */
static bool choose_grid(launcher *l) {
    const gk_node *kernel = l->routine->source;
    int64_t counts[6];
    size_t used = 0;
    GKI_EACH (ranges, kernel->kids[GKI_LAUNCH]) {
        GKI_EACH (range, ranges) {
            int64_t first =
                gki_present(range->kids[0]) ? gki_evaluate(&l->activation, range->kids[0], range->type).integer : 0;
            int64_t end = gki_evaluate(&l->activation, range->kids[1], range->type).integer;
            if (end <= first) return false;
            if (__builtin_sub_overflow(end, first, &counts[used++])) counts[used - 1] = INT64_MAX;
        }
    }
    gki_grid grid = gki_launch_grid(kernel, counts);
    memcpy(l->passed.launch.blocks, grid.blocks, sizeof grid.blocks);
    memcpy(l->passed.launch.threads, grid.threads, sizeof grid.threads);
    return true;
}

/* CUDA's limits on a block hold everywhere, so that what runs on one device runs on another. */
static void check_limits(const launcher *l) {
    const gk_node *kernel = l->routine->source;
    const gki_function *function = &l->routine->function;
    const gk_device_info *info = &l->activation.program->device->info;
    const uint64_t *threads = l->passed.launch.threads;
    double count = (double)threads[0] * (double)threads[1] * (double)threads[2];
    int most = function->max_threads < MAX_THREADS ? function->max_threads : MAX_THREADS;
    size_t shared = l->passed.launch.shared_bytes + function->static_shared_bytes;
    if (count > most)
        gki_fail(kernel->cx, kernel->span, "a block of '%s' has %.0f threads, but %s runs at most %d of them",
                 kernel->name, count, info->id, most);
    if (threads[2] > MAX_THREADS_IN_Z)
        gki_fail(kernel->cx, kernel->span, "the first of three thread ranges has %d values, but the limit is %d",
                 (int)threads[2], MAX_THREADS_IN_Z);
    if (shared > info->shared_bytes)
        gki_fail(kernel->cx, kernel->span, "'%s' needs %zu bytes of shared memory, but %s has %llu", kernel->name,
                 shared, info->id, (unsigned long long)info->shared_bytes);
    if (l->passed.launch.blocks[0] > INT32_MAX || l->passed.launch.blocks[2] > MAX_GRID_DEPTH)
        gki_fail(kernel->cx, kernel->span, "'%s' needs 2^31 blocks or more", kernel->name);
}

gk_status gki_launch_timed(gk_device *device, gki_function *function, gki_launch *launch, const char *name,
                           const char *path, int line) {
    if (device->driver->wait(device->state) != GK_OK) return GK_FAILED;
    double start = gki_seconds();
    if (device->driver->launch(device->state, function, launch) != GK_OK ||
        device->driver->wait(device->state) != GK_OK)
        return GK_FAILED;
    device->report(device->report_data, name, path, line, gki_seconds() - start);
    return GK_OK;
}

static void start(launcher *l) {
    gk_device *device = l->activation.program->device;
    gki_routine *kernel = l->routine;
    gk_context *cx = kernel->source->cx;
    if (device->report) {
        gki_place place = gki_locate(cx, kernel->source->span.begin);
        gki_must(cx, gki_launch_timed(device, &kernel->function, &l->passed.launch, kernel->source->name, place.path,
                                      place.line));
        /* The report may have made calls of its own. */
        device->trace.is_spoiled = true;
    } else {
        gki_must(cx, device->driver->launch(device->state, &kernel->function, &l->passed.launch));
    }
}

void gki_launch_kernel(gki_program *program, gki_routine *kernel) {
    gk_device *device = program->device;
    gki_trace *trace = &device->trace;
    launcher l;
    l.activation = (gki_activation){program, kernel->slots};
    l.routine = kernel;
    l.passed.launch.count = l.passed.launch.shared_bytes = 0;
    if (!choose_grid(&l)) return;
    if (!program->handle) gki_program_build(program);
    if (!kernel->function.handle)
        gki_must(program->unit.cx,
                 device->driver->find(device->state, program->handle, kernel->kernel->symbol, &kernel->function));
    pass_arguments(&l);
    check_limits(&l);
    if (trace->launches++ == 0 && !trace->is_spoiled)
        gki_record_launch(trace->replay, trace->parameter_count, kernel, &l.passed);
    start(&l);
}

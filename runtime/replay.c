/* A call that came to one launch is remembered. The next with arguments of the same kinds, types and shapes, and the
 * same values where the plan looked at them, would pass the same checks and come to the same launch. So its arguments
 * go straight into that launch. Any other call, and every call that must be refused, goes through the plan. */
#include "runtime/arguments.h"
#include "runtime/plan.h"
#include "runtime/texture.h"

#include <string.h>

enum { WIDEST_ALIGNMENT = 16 };

typedef struct remembered {
    gk_argument argument; /* with the type and the shape of its buffer or texture */
    const gki_type *type; /* of its parameter */
    bool must_be_equal, is_writable;
    size_t place; /* what place_of gave */
} remembered;

struct gki_replay {
    gki_program *program; /* NULL unless a whole call is remembered */
    gki_routine *kernel;
    gki_passed passed;
    remembered arguments[];
};

void gki_record_launch(gki_replay **replay, size_t count, gki_routine *kernel, const gki_passed *passed) {
    if (!*replay) *replay = gki_allocate(kernel->source->cx, sizeof **replay + count * sizeof(remembered));
    gki_passed *kept = &(*replay)->passed;
    (*replay)->program = NULL;
    (*replay)->kernel = kernel;
    memcpy(&kept->launch, &passed->launch, offsetof(gki_launch, values));
    for (size_t i = 0; i < passed->launch.count; i++) {
        kept->words[i] = passed->words[i];
        kept->sources[i] = passed->sources[i];
        kept->launch.sizes[i] = passed->launch.sizes[i];
        kept->launch.values[i] = passed->launch.values[i] ? &kept->words[i] : NULL;
    }
}

/* All that a call checks of where a buffer is. */
static size_t place_of(const gk_buffer *buffer) {
    return gki_identity(buffer).offset % WIDEST_ALIGNMENT * 2 + buffer->storage->place.is_read_only;
}

void gki_remember(gki_replay *replay, gki_program *program, const gk_node *parameters, const gk_argument arguments[]) {
    const gki_trace *trace = &program->device->trace;
    if (trace->launches != 1 || trace->is_spoiled) return;
    for (size_t i = 0; i < parameters->count; i++) {
        const gk_argument *given = &arguments[i];
        const gki_type *type = parameters->kids[i]->type;
        remembered *r = &replay->arguments[i];
        /* The value of an isize also decides its width. */
        *r = (remembered){*given, type, trace->looked_at >> i & 1 || type->scalar == GKI_ISIZE,
                          !(parameters->kids[i]->flags & GKI_CONST)};
        if (given->kind == GK_VALUE_ARGUMENT && gki_is_scalar(type)) return;
        if (given->kind == GK_BUFFER_ARGUMENT) {
            r->argument.type = given->as.buffer->type;
            r->argument.shape = given->as.buffer->shape;
            r->place = place_of(given->as.buffer);
        } else if (given->kind == GK_TEXTURE_ARGUMENT) {
            r->argument.type = given->as.texture->type;
            r->argument.shape = given->as.texture->shape;
        }
    }
    replay->program = program;
}

static bool has_form(const remembered *r, gk_type type, const gk_shape *shape) {
    if (type != r->argument.type || shape->rank != r->argument.shape.rank) return false;
    for (int axis = 0; axis < shape->rank; axis++)
        if (shape->extents[axis] != r->argument.shape.extents[axis]) return false;
    return true;
}

static bool is_alike(const gki_replay *replay, const gk_argument arguments[], size_t index) {
    const gk_argument *given = &arguments[index];
    const remembered *r = &replay->arguments[index];
    const gk_device *device = replay->program->device;
    if (given->kind != r->argument.kind) return false;
    if (gki_is_number_argument(given))
        return given->as.integer == r->argument.as.integer ||
               (!r->must_be_equal &&
                gki_can_hold(gki_integer_value(given->as.integer), gki_scalar(gki_number_type(given)), r->type));
    if (given->kind == GK_VALUE_ARGUMENT) return given->as.data && given->type == r->argument.type;
    if (given->kind == GK_TEXTURE_ARGUMENT)
        return given->as.texture->device == device && has_form(r, given->as.texture->type, &given->as.texture->shape);
    const gk_buffer *buffer = given->as.buffer;
    for (size_t i = 0; i < index; i++)
        if (arguments[i].kind == GK_BUFFER_ARGUMENT && (r->is_writable || replay->arguments[i].is_writable) &&
            gki_buffers_overlap(buffer, arguments[i].as.buffer))
            return false;
    return buffer->device == device && has_form(r, buffer->type, &buffer->shape) && place_of(buffer) == r->place;
}

static void put(gki_passed *passed, size_t index, const gk_argument *given, const gki_type *type) {
    gki_part part = passed->sources[index].part;
    if (given->kind == GK_BUFFER_ARGUMENT)
        passed->words[index] = gki_part_of(given->as.buffer->start, part);
    else if (given->kind == GK_TEXTURE_ARGUMENT)
        passed->words[index] = given->as.texture->handle;
    else if (given->kind == GK_VALUE_ARGUMENT)
        passed->launch.values[index] = given->as.data;
    else if (type->scalar != GKI_ISIZE)
        gki_store_value(
            &passed->words[index], type,
            gki_convert_value(gki_integer_value(given->as.integer), gki_scalar(gki_number_type(given)), type));
}

bool gki_replay_call(gki_replay *replay, size_t count, const gk_argument arguments[], gk_status *status) {
    gki_program *program = replay ? replay->program : NULL;
    if (!program || program->device->report) return false;
    gk_device *device = program->device;
    gki_passed *passed = &replay->passed;
    for (size_t i = 0; i < count; i++)
        if (!is_alike(replay, arguments, i)) return false;
    if (replay->kernel->kernel->can_fault) {
        /* Only the plan can make a stream's fault record. */
        if (!program->last_watch || program->last_watch->stream != device->stream) return false;
        passed->words[passed->launch.count - 1] = gki_watch_faults(program);
    }
    for (size_t i = 0; i < passed->launch.count; i++) {
        unsigned origin = passed->sources[i].origin;
        if (origin) put(passed, i, &arguments[origin - 1], replay->arguments[origin - 1].type);
    }
    *status = device->driver->launch(device->state, &replay->kernel->function, &passed->launch);
    return true;
}

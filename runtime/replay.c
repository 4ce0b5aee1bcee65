/* A call that came to one launch is remembered. The next with the same shapes, and the same values where the plan
 * looked at them, would come to the same launch: so its arguments go straight into that kernel's frame. */
#include "runtime/plan.h"

#include <string.h>

void gki_remember(gki_replay *replay, gki_program *program, const gk_node *parameters, const gki_slot values[]) {
    const gki_trace *trace = &program->device->trace;
    if (trace->launches != 1 || trace->is_spoiled) return;
    gki_routine *kernel = trace->kernel;
    GKI_EACH (parameter, kernel->source->kids[GKI_PARAMETERS])
        if (!gki_is_scalar(parameter->type) && !kernel->slots[parameter->slot].origin) return;
    if (!replay->kernel) replay->values = GKI_NEW(parameters->cx, gki_slot, parameters->count + 1);
    *replay = (gki_replay){program, kernel, trace->looked_at, replay->values};
    memcpy(replay->values, values, parameters->count * sizeof *values);
    kernel->held_by = replay;
}

static bool same_shape(const gk_shape *a, const gk_shape *b) {
    int axis = 0;
    while (axis < a->rank && a->extents[axis] == b->extents[axis]) axis++;
    return a->rank == b->rank && axis == a->rank;
}

bool gki_replay_call(const gki_replay *replay, const gk_node *parameters, const gki_slot values[]) {
    gki_routine *kernel = replay->kernel;
    if (!kernel || kernel->held_by != replay) return false;
    for (size_t i = 0; i < parameters->count; i++)
        if (gki_is_reference(parameters->kids[i]->type)
                ? !same_shape(&values[i].view.shape, &replay->values[i].view.shape)
                : replay->looked_at >> i & 1 && values[i].scalar.integer != replay->values[i].scalar.integer)
            return false;
    GKI_EACH (parameter, kernel->source->kids[GKI_PARAMETERS]) {
        gki_slot *slot = &kernel->slots[parameter->slot];
        if (!slot->origin) continue;
        const gki_slot *given = &values[slot->origin - 1];
        if (gki_is_reference(parameter->type))
            slot->view.start = given->view.start;
        else if (gki_is_scalar(parameter->type))
            slot->scalar = given->scalar;
        else
            slot->bytes = given->bytes;
    }
    gki_launch_again(replay->program, kernel);
    return true;
}

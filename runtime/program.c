/* Compiling a module for a device. */
#include "passes/lower/lower.h"
#include "runtime/package.h"
#include "runtime/plan.h"

#include <string.h>

void gki_must(gk_context *cx, gk_status status) {
    if (status != GK_OK) gki_raise(cx);
}

gki_program *gki_program_new(gk_device *device, gk_node *module, const char *only, bool wide) {
    gk_context *cx = module->cx;
    const gk_device_info *info = &device->info;
    gki_lowering lowering = {.profile = gki_choose_profile(cx, info->profile),
                             .wide = wide,
                             .guards = !cx->options[GK_UNCHECKED],
                             .only = only};
    gk_node *lowered = gki_lower(&lowering, module);
    gki_program *program = GKI_NEW(cx, gki_program, 1);
    *program = (gki_program){device,
                             {wide, .reports_faults = true, .has_offsets = true, .is_mended = true,
                              .inlines_math = lowering.profile->is_cpu && info->has_double,
                              .traps_division = info->is_cpu, .emulates_lanes = strcmp(info->profile, "nvidia") != 0},
                             lowering.entries};
    gki_legalize(&program->unit, lowered);
    const char *lack = program->unit.uses_double && !info->has_double               ? "double"
                       : program->unit.uses_long_atomics && !info->has_long_atomics ? "64-bit atomics"
                                                                                    : NULL;
    if (lack) gki_must(cx, gki_error("this code uses %s, which %s (%s) does not have", lack, info->id, info->name));
    for (size_t i = 0; i < program->unit.kernels.count; i++)
        gki_routine_of(program, program->unit.kernels.items[i].source)->kernel = &program->unit.kernels.items[i];
    return program;
}

gki_routine *gki_routine_of(gki_program *program, const gk_node *callable) {
    gki_routine *routine = gki_map_get(&program->routines, callable);
    if (routine) return routine;
    routine = GKI_NEW(callable->cx, gki_routine, 1);
    *routine = (gki_routine){callable, GKI_NEW(callable->cx, gki_slot, callable->slot + 1)};
    gki_map_put(callable->cx, &program->routines, callable, routine);
    return routine;
}

gki_routine *gki_entry_routine(gki_program *program, const char *name) {
    const char *lowered_name = gki_map_get(&program->entries, name);
    GKI_EACH (decl, program->unit.lowered)
        if (gki_is_entry(decl) && decl->name == lowered_name) return gki_routine_of(program, decl);
    return NULL;
}

void gki_program_build(gki_program *program) {
    gk_device *device = program->device;
    gk_context *cx = program->unit.cx;
    const char *source = gki_print_unit(&program->unit, device->info.target);
    gki_build_options options = {cx->options[GK_FAST_MATH]};
    program->handle = gki_load_packed(cx, device, source, options);
    if (!program->handle) program->handle = gki_build_cached(device, source, options);
    if (!program->handle) gki_raise(cx);
}

void gki_program_free(gki_program *program) {
    if (!program) return;
    gk_device *device = program->device;
    gk_stream *own = device->stream;
    for (gk_stream *stream = &device->first; stream; stream = stream->next) {
        gki_select_stream(device, stream);
        device->driver->wait(device->state);
        gki_drop_watches(device, program, stream);
    }
    gki_select_stream(device, own);
    for (size_t i = 0; i < program->unit.kernels.count; i++) {
        gki_routine *routine = gki_map_get(&program->routines, program->unit.kernels.items[i].source);
        if (routine->function.handle) device->driver->forget(device->state, &routine->function);
    }
    if (program->handle) device->driver->unload(device->state, program->handle);
}

/* Running a lowered module: its code on a device, and the evaluator of its host plan.
 *
 * Everything here runs with the device held, and raises in the tree's context when it fails. */
#ifndef GK_RUNTIME_PLAN_H
#define GK_RUNTIME_PLAN_H

#include "backends/unit.h"
#include "runtime/device.h"

/* An array in device memory. */
typedef struct gki_view {
    gki_address start;
    gk_shape shape;
} gki_view;

/* A variable's value. Its declaration's type says which member holds it. */
typedef struct gki_slot {
    union {
        gki_value scalar;
        const void *bytes; /* of a vector or a struct that the caller passed */
        gki_view view;
    };
    unsigned origin; /* one more than the index of the caller's argument that it is, passed on untouched; or 0 */
} gki_slot;

/* Nothing is recursive, so each function, kernel and program has one frame, made once. */
typedef struct gki_routine {
    const gk_node *source;
    gki_slot *slots;
    const gki_kernel *kernel;
    gki_function function;
} gki_routine;

/* A module lowered for one device and one width of isize. It lives in its tree's context. */
typedef struct gki_program {
    gk_device *device;
    gki_unit unit;
    gki_map entries; /* lowered names, by those in the source */
    gki_map routines;
    void *handle; /* the driver's, once it is built */
    gki_watch *last_watch;
} gki_program;

/* program.c */
gki_program *gki_program_new(gk_device *device, gk_node *module, const char *only, bool wide);
void gki_program_build(gki_program *program);
void gki_program_free(gki_program *program);
gki_routine *gki_routine_of(gki_program *program, const gk_node *callable);
gki_routine *gki_entry_routine(gki_program *program, const char *name);

/* faults.c: the record that a kernel of the program is about to be given, on the stream in use. */
uintptr_t gki_watch_faults(gki_program *program);

/* Reports a guard or an assertion that failed, on the host or on the device. */
_Noreturn void gki_raise_fault(const gk_node *site, int64_t index, int64_t extent);

/* Raises if the status is a failure. */
void gki_must(gk_context *cx, gk_status status);

/* plan.c */
typedef struct gki_activation {
    gki_program *program;
    gki_slot *slots;
    gki_value result;
    const gki_type *returns;
    bool lenient; /* arithmetic faults are passed over */
} gki_activation;

gki_value gki_evaluate(gki_activation *a, const gk_node *expression, const gki_type *type);

/* Whether the call's ranges and local arrays fit a 32-bit isize. */
bool gki_fits_narrow(gki_program *program, gki_routine *entry);

/* Runs an entry point whose parameters and sizes are set. */
void gki_run(gki_program *program, gki_routine *entry);

/* shapes.c. Gives the sizes that are still -1 their values from the arrays, and checks every extent. An array whose
 * rank is -1 is given its shape instead. `call` is where a program calls it, or NULL. */
void gki_match_shapes(gki_program *program, gki_routine *callee, const gk_node *call);
void gki_clear_sizes(gki_routine *callee);
int64_t gki_shape_count(const gk_shape *shape);

/* CUDA takes a whole address, and OpenCL its two parts. */
typedef enum gki_part { GKI_WHOLE, GKI_MEMORY_PART, GKI_OFFSET_PART } gki_part;

static inline uint64_t gki_part_of(gki_address address, gki_part part) {
    return (part == GKI_OFFSET_PART ? 0 : address.memory) + (part == GKI_MEMORY_PART ? 0 : address.offset);
}

/* A launch, the words that its arguments point to, and which of the caller's arguments each came from. */
typedef struct gki_passed {
    gki_launch launch;
    uint64_t words[GKI_MAX_ARGUMENTS];
    struct {
        uint8_t origin, part;
    } sources[GKI_MAX_ARGUMENTS];
} gki_passed;

/* launch.c */
void gki_launch_kernel(gki_program *program, gki_routine *kernel);

/* Launches alone on its stream, and tells the device's `report`. */
gk_status gki_launch_timed(gk_device *device, gki_function *function, gki_launch *launch, const char *name,
                           const char *path, int line);

/* replay.c. The first keeps a launch of an entry point with `count` parameters, and the second the call that it was the
 * whole of, if the device's trace says so. */
void gki_record_launch(gki_replay **replay, size_t count, gki_routine *kernel, const gki_passed *passed);
void gki_remember(gki_replay *replay, gki_program *program, const gk_node *parameters, const gk_argument arguments[]);

/* False, with nothing done, if this call is not like that one. It never raises. */
bool gki_replay_call(gki_replay *replay, size_t count, const gk_argument arguments[], gk_status *status);

#endif

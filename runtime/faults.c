/* The faults that kernels leave in device memory. Each stream has a record for each program, because a wait on one
 * stream says nothing about the others' work. */
#include "passes/lower/lower.h"
#include "runtime/plan.h"

#include <stdio.h>
#include <stdlib.h>

void gki_raise_fault(const gk_node *site, int64_t index, int64_t extent) {
    gk_context *cx = site->cx;
    if (site->op == GKI_ASSERT) gki_fail(cx, site->span, "%s", gki_assertion_message(site));
    if (site->op == GKI_GUARD_EXTENT)
        gki_fail(cx, site->span, "'%s' has an extent of %lld, where %lld is needed", site->kids[2]->name,
                 (long long)index, (long long)extent);
    gki_fail(cx, site->span, "the index %lld is outside '%s', whose extent is %lld", (long long)index,
             site->kids[2]->name, (long long)extent);
}

static gk_status report_fault(const gki_program *program, gki_fault fault) {
    const gki_nodes *sites = &program->unit.sites;
    if (fault.site < 0 || (size_t)fault.site > sites->count) return gki_error("a kernel wrote outside its arrays");
    GKI_ENTER(program->unit.cx, GK_FAILED);
    gki_raise_fault(sites->items[fault.site - 1], fault.index, fault.extent);
}

static gki_watch *new_watch(gki_program *program) {
    gk_device *device = program->device;
    uintptr_t memory = 0;
    gki_must(program->unit.cx, gki_allocate_memory(device, sizeof(gki_fault), &memory));
    gki_watch *watch = malloc(sizeof *watch);
    if ((watch ? device->driver->zero(device->state, (gki_address){memory, 0}, sizeof(gki_fault))
               : gki_out_of_memory()) != GK_OK ||
        !watch) {
        device->driver->release(device->state, memory);
        free(watch);
        gki_raise(program->unit.cx);
    }
    *watch = (gki_watch){program, device->stream, memory, .next = device->stream->watches};
    return device->stream->watches = watch;
}

uintptr_t gki_watch_faults(gki_program *program) {
    gk_stream *stream = program->device->stream;
    gki_watch *watch = program->last_watch;
    if (!watch || watch->stream != stream) {
        for (watch = stream->watches; watch && watch->program != program;) watch = watch->next;
        program->last_watch = watch = watch ? watch : new_watch(program);
    }
    watch->is_pending = true;
    return watch->memory;
}

/* Clears the record. Its fault is reported only if `status` is no failure yet. */
static gk_status look(gk_device *device, gki_watch *watch, gk_status status) {
    gki_address record = {watch->memory, 0};
    gki_fault fault = {0};
    if (!watch->is_pending) return status;
    watch->is_pending = false;
    if (device->driver->read(device->state, record, &fault, sizeof fault) != GK_OK) return GK_FAILED;
    if (!fault.site) return status;
    device->driver->zero(device->state, record, sizeof fault);
    return status == GK_OK ? report_fault(watch->program, fault) : status;
}

gk_status gki_collect_faults(gk_device *device) {
    gk_stream *stream = device->stream;
    gk_status status = stream->orphaned_fault[0] ? gki_error("%s", stream->orphaned_fault) : GK_OK;
    stream->orphaned_fault[0] = '\0';
    for (gki_watch *watch = stream->watches; watch; watch = watch->next) status = look(device, watch, status);
    return status;
}

void gki_drop_watches(gk_device *device, const gki_program *program, gk_stream *heir) {
    for (gki_watch **link = &device->stream->watches; *link;) {
        gki_watch *watch = *link;
        if (program && watch->program != program) {
            link = &watch->next;
            continue;
        }
        if (!heir->orphaned_fault[0] && look(device, watch, GK_OK) != GK_OK)
            snprintf(heir->orphaned_fault, sizeof heir->orphaned_fault, "%s", gk_error());
        *link = watch->next;
        watch->program->last_watch = NULL;
        device->driver->release(device->state, watch->memory);
        free(watch);
    }
}

/* Listing, opening and sharing devices. */
#include "runtime/device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const gki_driver *const DRIVERS[] = {&gki_cuda_driver, &gki_opencl_driver};

enum { DRIVER_COUNT = sizeof DRIVERS / sizeof DRIVERS[0] };

static void name_device(gk_device_info *info, const gki_driver *driver, size_t index) {
    snprintf(info->id, sizeof info->id, "%s:%u", driver->name, (unsigned)index);
}

static void add_reason(char *reasons, size_t capacity) {
    size_t used = strlen(reasons);
    snprintf(reasons + used, capacity - used, "\n    %.300s", gk_error());
}

size_t gk_device_list(gk_device_info infos[], size_t capacity) {
    gk_device_info found[GKI_MAX_DEVICES];
    char reasons[1024] = "";
    size_t total = 0;
    for (size_t d = 0; d < DRIVER_COUNT; d++) {
        size_t count = DRIVERS[d]->list(found);
        if (!count) add_reason(reasons, sizeof reasons);
        for (size_t i = 0; i < count; i++, total++) {
            name_device(&found[i], DRIVERS[d], i);
            if (infos && total < capacity) infos[total] = found[i];
        }
    }
    if (total)
        gki_error_clear();
    else
        gki_error("there is no device to run on:%s", reasons);
    return total;
}

/* Takes a driver's state, or NULL. */
static gk_device *new_device(const gki_driver *driver, void *state, size_t index, const gk_device_info *info) {
    if (!state) return NULL;
    gk_device *device = malloc(sizeof *device);
    gki_lock *lock = gki_lock_new();
    if (device && lock) {
        *device = (gk_device){
            driver, state, *info, lock, .users = 1, .index = index, .first = {device, driver->sharing->stream(state)}};
        name_device(&device->info, driver, index);
        return device;
    }
    driver->close(state);
    gki_lock_free(lock);
    free(device);
    gki_out_of_memory();
    return NULL;
}

static gk_device *open_on(const gki_driver *driver, size_t index) {
    gk_device_info info;
    return new_device(driver, driver->open(index, &info), index, &info);
}

static gk_device *adopt_on(const gki_driver *driver, void *context, void *stream) {
    gk_device_info info;
    size_t index = 0;
    void *state = driver->adopt(context, stream, &index, &info);
    return new_device(driver, state, index, &info);
}

gk_device *gk_device_adopt_cuda(struct CUctx_st *context, struct CUstream_st *stream) {
    return adopt_on(&gki_cuda_driver, context, stream);
}

gk_device *gk_device_adopt_opencl(struct _cl_context *context, struct _cl_command_queue *queue) {
    GKI_REQUIRE(context, NULL);
    return adopt_on(&gki_opencl_driver, context, queue);
}

void *gk_device_context(const gk_device *device) {
    GKI_REQUIRE(device, NULL);
    return device->driver->sharing->context(device->state);
}

static gk_device *open_default(void) {
    gk_device_info found[GKI_MAX_DEVICES];
    char reasons[1024] = "";
    for (size_t d = 0; d < DRIVER_COUNT; d++) {
        if (DRIVERS[d]->list(found)) {
            gki_error_clear();
            return open_on(DRIVERS[d], 0);
        }
        add_reason(reasons, sizeof reasons);
    }
    gki_error("there is no device to run on:%s", reasons);
    return NULL;
}

gk_device *gk_device_open(const char *id) {
    gk_device_info found[GKI_MAX_DEVICES];
    if (!id) id = getenv("GK_DEVICE");
    if (!id || !id[0]) return open_default();
    size_t length = strcspn(id, ":");
    const char *number = id[length] ? id + length + 1 : "0";
    for (size_t d = 0; d < DRIVER_COUNT; d++) {
        const gki_driver *driver = DRIVERS[d];
        if (strlen(driver->name) != length || strncmp(id, driver->name, length) != 0 || !number[0] ||
            number[strspn(number, "0123456789")])
            continue;
        size_t index = strtoul(number, NULL, 10), count = driver->list(found);
        if (index < count) return open_on(driver, index);
        if (count) gki_error("there is no device %s: the last is %s:%zu", id, driver->name, count - 1);
        return NULL;
    }
    gki_error("'%s' names no device; write cuda, opencl, or either with a number as in cuda:1", id);
    return NULL;
}

static gk_status take(gk_device *device) {
    gki_lock_take(device->lock);
    if (device->depth++ > 0) return GK_OK;
    if (device->first.next)
        gki_select_stream(device, gki_chosen_stream(device));
    else
        device->stream = &device->first;
    return device->driver->enter(device->state);
}

gk_status gki_hold(gk_device *device) {
    if (take(device) == GK_OK) return GK_OK;
    device->depth--;
    gki_lock_release(device->lock);
    return GK_FAILED;
}

void gki_hold_anyway(gk_device *device) { take(device); }

gk_status gki_let_go(gk_device *device, gk_status status) {
    if (--device->depth == 0) device->driver->leave(device->state);
    gki_lock_release(device->lock);
    return status;
}

void gki_drop(gk_device *device) {
    bool last = --device->users == 0;
    if (last) {
        device->driver->wait(device->state);
        gki_free_idle_scratch(&device->first, 0);
    }
    gki_let_go(device, GK_OK);
    if (!last) return;
    device->driver->close(device->state);
    gki_lock_free(device->lock);
    free(device);
}

void gk_device_close(gk_device *device) {
    if (!device) return;
    gki_hold_anyway(device);
    gki_drop(device);
}

const gk_device_info *gk_device_describe(const gk_device *device) {
    GKI_REQUIRE(device, NULL);
    return &device->info;
}

gk_status gk_device_time_launches(gk_device *device, gk_launch_report *report, void *data) {
    GKI_REQUIRE(device && gki_hold(device) == GK_OK, GK_FAILED);
    device->report = report;
    device->report_data = data;
    return gki_let_go(device, GK_OK);
}

double gk_seconds(void) { return gki_seconds(); }

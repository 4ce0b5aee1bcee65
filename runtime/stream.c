/* Streams, each thread's choice of one, and events. */
#include "runtime/device.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* The device keeps these, not the thread, so that freeing a stream can undo every choice of it. */
typedef struct gki_choice {
    uint64_t thread;
    gk_stream *stream;
    struct gki_choice *next;
} gki_choice;

struct gk_event {
    gk_device *device;
    void *handle;
};

/* Unlike the system's, this number is never given to a later thread. */
static uint64_t this_thread(void) {
    static atomic_uint_least64_t last;
    static _Thread_local uint64_t own;
    return own ? own : (own = ++last);
}

gk_stream *gki_chosen_stream(gk_device *device) {
    uint64_t thread = this_thread();
    for (const gki_choice *choice = device->choices; choice; choice = choice->next)
        if (choice->thread == thread) return choice->stream;
    return &device->first;
}

void gki_select_stream(gk_device *device, gk_stream *stream) {
    if (device->stream != stream) device->driver->sharing->select(device->state, stream->handle);
    device->stream = stream;
}

static void forget_choices(gk_device *device, uint64_t thread, const gk_stream *stream) {
    for (gki_choice **link = &device->choices; *link;) {
        gki_choice *choice = *link;
        if (choice->thread == thread || choice->stream == stream) {
            *link = choice->next;
            free(choice);
        } else {
            link = &choice->next;
        }
    }
}

gk_stream *gk_device_stream(gk_device *device) {
    GKI_REQUIRE(device, NULL);
    gki_lock_take(device->lock);
    gk_stream *stream = gki_chosen_stream(device);
    gki_lock_release(device->lock);
    return stream;
}

gk_stream *gk_stream_use(gk_stream *stream) {
    GKI_REQUIRE(stream, NULL);
    gk_device *device = stream->device;
    gki_lock_take(device->lock);
    gk_stream *previous = gki_chosen_stream(device);
    gki_choice *choice = device->choices;
    while (choice && choice->thread != this_thread()) choice = choice->next;
    if (stream == &device->first) {
        forget_choices(device, this_thread(), NULL);
    } else if (choice) {
        choice->stream = stream;
    } else if ((choice = malloc(sizeof *choice))) {
        *choice = (gki_choice){this_thread(), stream, device->choices};
        device->choices = choice;
    } else {
        gki_out_of_memory();
        previous = NULL;
    }
    gki_lock_release(device->lock);
    return previous;
}

static gk_stream *add_stream(gk_device *device, bool adopts, void *handle) {
    const gki_sharing *sharing = device->driver->sharing;
    if (gki_hold(device) != GK_OK) return NULL;
    gk_stream *stream = malloc(sizeof *stream);
    bool is_owned = !adopts;
    gk_status status = !stream  ? gki_out_of_memory()
                       : adopts ? sharing->adopt_stream(device->state, handle, &is_owned)
                                : sharing->new_stream(device->state, &handle);
    if (stream && status == GK_OK) {
        *stream = (gk_stream){device, handle, is_owned, .next = device->first.next};
        device->first.next = stream;
        device->users++;
    }
    if (gki_let_go(device, status) == GK_OK) return stream;
    free(stream);
    return NULL;
}

gk_stream *gk_stream_new(gk_device *device) {
    GKI_REQUIRE(device, NULL);
    return add_stream(device, false, NULL);
}

gk_stream *gk_stream_adopt(gk_device *device, void *handle) {
    GKI_REQUIRE(device, NULL);
    return add_stream(device, true, handle);
}

/* A fault that nobody has waited for goes to the device's own stream. */
void gk_stream_free(gk_stream *stream) {
    if (!stream || stream == &stream->device->first) return;
    gk_device *device = stream->device;
    gk_stream *first = &device->first, **link = &first->next;
    device->driver->sharing->pause(device->state, stream->handle, NULL);
    gki_hold_anyway(device);
    gki_select_stream(device, stream);
    device->driver->wait(device->state);
    if (!first->orphaned_fault[0]) memcpy(first->orphaned_fault, stream->orphaned_fault, sizeof first->orphaned_fault);
    gki_drop_watches(device, NULL, first);
    gki_free_idle_scratch(stream, 0);
    gki_select_stream(device, first);
    forget_choices(device, 0, stream);
    while (*link != stream) link = &(*link)->next;
    *link = stream->next;
    if (stream->is_owned) device->driver->sharing->free_stream(device->state, stream->handle);
    free(stream);
    gki_drop(device);
}

void *gk_stream_handle(const gk_stream *stream) {
    GKI_REQUIRE(stream, NULL);
    return stream->handle;
}

/* Holds the stream's device, with its work going to that stream. */
static gk_status hold_for(gk_stream *stream) {
    if (gki_hold(stream->device) != GK_OK) return GK_FAILED;
    gki_select_stream(stream->device, stream);
    return GK_OK;
}

static gk_status let_go_of(gk_stream *stream, gk_status status) {
    gki_select_stream(stream->device, gki_chosen_stream(stream->device));
    return gki_let_go(stream->device, status);
}

gk_status gk_stream_wait(gk_stream *stream) {
    GKI_REQUIRE(stream, GK_FAILED);
    gk_device *device = stream->device;
    device->driver->sharing->pause(device->state, stream->handle, NULL);
    if (hold_for(stream) != GK_OK) return GK_FAILED;
    return let_go_of(stream, gki_read_memory(device, (gki_address){0}, NULL, 0));
}

gk_status gki_wait_for_streams(gk_device *device) {
    gk_stream *own = device->stream;
    gk_status status = GK_OK;
    for (gk_stream *stream = &device->first; stream; stream = stream->next) {
        gki_select_stream(device, stream);
        if (device->driver->wait(device->state) != GK_OK) status = GK_FAILED;
    }
    gki_select_stream(device, own);
    return status;
}

/* It reports one stream's fault. Another's stays for the next wait. */
gk_status gk_device_wait(gk_device *device) {
    GKI_REQUIRE(device && gki_hold(device) == GK_OK, GK_FAILED);
    gk_status status = gki_wait_for_streams(device);
    for (gk_stream *stream = &device->first; stream && status == GK_OK; stream = stream->next) {
        gki_select_stream(device, stream);
        status = gki_collect_faults(device);
    }
    return let_go_of(&device->first, status);
}

gk_event *gk_event_record(gk_stream *stream) {
    GKI_REQUIRE(stream && hold_for(stream) == GK_OK, NULL);
    gk_device *device = stream->device;
    gk_event *event = malloc(sizeof *event);
    if (event) event->device = device;
    gk_status status = event ? device->driver->sharing->record(device->state, &event->handle) : gki_out_of_memory();
    device->users += status == GK_OK;
    if (let_go_of(stream, status) == GK_OK) return event;
    free(event);
    return NULL;
}

void gk_event_free(gk_event *event) {
    if (!event) return;
    gki_hold_anyway(event->device);
    event->device->driver->sharing->free_event(event->device->state, event->handle);
    gki_drop(event->device);
    free(event);
}

gk_status gk_stream_follow(gk_stream *stream, gk_event *event) {
    GKI_REQUIRE(stream && event, GK_FAILED);
    gk_device *device = stream->device;
    if (event->device != device) return gk_event_wait(event);
    if (hold_for(stream) != GK_OK) return GK_FAILED;
    return let_go_of(stream, device->driver->sharing->follow(device->state, event->handle));
}

gk_status gk_event_wait(gk_event *event) {
    GKI_REQUIRE(event, GK_FAILED);
    gk_device *device = event->device;
    device->driver->sharing->pause(device->state, NULL, event->handle);
    if (gki_hold(device) != GK_OK) return GK_FAILED;
    return gki_let_go(device, device->driver->sharing->wait_for_event(device->state, event->handle));
}

bool gk_event_is_done(gk_event *event) {
    GKI_REQUIRE(event && gki_hold(event->device) == GK_OK, true);
    bool is_done = event->device->driver->sharing->is_done(event->device->state, event->handle);
    gki_let_go(event->device, GK_OK);
    return is_done;
}

gk_status gk_event_seconds(gk_event *start, gk_event *end, double *seconds) {
    GKI_REQUIRE(start && end && seconds, GK_FAILED);
    gk_device *device = start->device;
    if (end->device != device) return gki_error("gk_event_seconds: the events are of different devices");
    if (gk_event_wait(start) != GK_OK || gk_event_wait(end) != GK_OK || gki_hold(device) != GK_OK) return GK_FAILED;
    return gki_let_go(device, device->driver->sharing->seconds(device->state, start->handle, end->handle, seconds));
}

void *gk_event_handle(const gk_event *event) {
    GKI_REQUIRE(event, NULL);
    return event->handle;
}

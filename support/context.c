/* The context's life, its arena and its options. */
#include "support/context.h"
#include "support/source.h"

#include <stdlib.h>
#include <string.h>

/* AddressSanitizer is told of each allocation, and gets a gap after it. Otherwise it would see only the chunks. */
#ifndef __has_feature
#define __has_feature(name) 0 /* NOLINT(bugprone-reserved-identifier) */
#endif
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
enum { GAP = 8 };
#else
#define ASAN_POISON_MEMORY_REGION(start, bytes)
#define ASAN_UNPOISON_MEMORY_REGION(start, bytes)
enum { GAP = 0 };
#endif

enum { SMALLEST_CHUNK = 32 << 10, LARGEST_CHUNK = 4 << 20 };

/* No source within the limits needs this much, so reaching it means that a pass is running away. */
static const size_t MEMORY_LIMIT = (size_t)4 << 30;

struct gki_chunk {
    struct gki_chunk *previous;
    char bytes[];
};

gk_context *gk_context_new(void) {
    gk_context *cx = calloc(1, sizeof *cx);
    if (!cx) gki_out_of_memory();
    return cx;
}

void gk_context_free(gk_context *cx) {
    if (!cx) return;
    while (cx->chunks) {
        struct gki_chunk *chunk = cx->chunks;
        cx->chunks = chunk->previous;
        free(chunk);
    }
    free(cx);
}

void gki_enter(gki_frame *frame, gk_context *cx, const char *function) {
    frame->cx = cx;
    frame->outer = cx->frame;
    frame->function = function;
    cx->frame = frame;
    cx->mistakes = 0;
}

void *gki_leave(gki_frame *frame, const void *result) {
    frame->cx->frame = frame->outer;
    return (void *)result;
}

void gki_raise(gk_context *cx) {
    gki_frame *frame = cx->frame;
    cx->frame = frame->outer;
    cx->mistakes = 0;
    cx->lowered_names = NULL;
    longjmp(frame->jump, 1);
}

static void add_chunk(gk_context *cx, size_t bytes) {
    size_t size = cx->allocated < SMALLEST_CHUNK ? SMALLEST_CHUNK : cx->allocated;
    if (size > LARGEST_CHUNK) size = LARGEST_CHUNK;
    if (size < bytes) size = bytes;
    if (size > MEMORY_LIMIT - cx->allocated) {
        gki_error("the compiler reached its limit of 4 GiB of memory for one context");
        gki_raise(cx);
    }
    struct gki_chunk *chunk = malloc(sizeof *chunk + size);
    if (!chunk) {
        gki_out_of_memory();
        gki_raise(cx);
    }
    ASAN_POISON_MEMORY_REGION(chunk->bytes, size);
    chunk->previous = cx->chunks;
    cx->chunks = chunk;
    cx->next = chunk->bytes;
    cx->limit = chunk->bytes + size;
    cx->allocated += size;
}

void *gki_allocate(gk_context *cx, size_t bytes) {
    size_t taken = (bytes + GAP + 7) & ~(size_t)7;
    if (!cx->next || taken > (size_t)(cx->limit - cx->next)) add_chunk(cx, taken);
    void *memory = cx->next;
    cx->next += taken;
    ASAN_UNPOISON_MEMORY_REGION(memory, bytes);
    return memset(memory, 0, bytes);
}

void *gki_reserve(gk_context *cx, void *items, size_t count, size_t *capacity, size_t item_bytes) {
    if (count < *capacity) return items;
    size_t larger = count < 4 ? 4 : 2 * count;
    void *moved = gki_allocate(cx, larger * item_bytes);
    if (count) memcpy(moved, items, count * item_bytes);
    *capacity = larger;
    return moved;
}

gk_status gk_set_option(gk_context *cx, gk_option option, bool on) {
    GKI_REQUIRE(cx, GK_FAILED);
    if ((unsigned)option >= GK_OPTION_COUNT) return gki_error("gk_set_option: %d is no option", (int)option);
    cx->options[option] = on;
    /* A schedule may compute values that it then discards, and their faults are not the program's. */
    if (cx->options[GK_DEBUG]) cx->options[GK_PLAIN] = cx->options[GK_CHECKED] = true;
    return GK_OK;
}

gk_status gk_set_profile(gk_context *cx, const char *profile) {
    GKI_REQUIRE(cx, GK_FAILED);
    GKI_ENTER(cx, GK_FAILED);
    cx->profile = profile ? gki_intern(cx, profile) : NULL;
    GKI_LEAVE(NULL);
    return GK_OK;
}

const char *gki_defined(const gk_context *cx, const char *name) {
    for (size_t i = cx->defines.count; i-- > 0;)
        if (strcmp(cx->defines.items[i].name, name) == 0) return cx->defines.items[i].value;
    return NULL;
}

void gki_set_define(gk_context *cx, const char *name, const char *value) {
    GKI_PUSH(cx, &cx->defines, (gki_define){gki_intern(cx, name), gki_intern(cx, value)});
}

gk_status gk_define(gk_context *cx, const char *name, const char *value) {
    GKI_REQUIRE(cx && name && value, GK_FAILED);
    GKI_ENTER(cx, GK_FAILED);
    gki_set_define(cx, name, value);
    GKI_LEAVE(NULL);
    return GK_OK;
}

gk_status gk_add_import_folder(gk_context *cx, const char *folder) {
    GKI_REQUIRE(cx && folder, GK_FAILED);
    GKI_ENTER(cx, GK_FAILED);
    GKI_PUSH(cx, &cx->import_folders, gki_intern(cx, folder));
    GKI_LEAVE(NULL);
    return GK_OK;
}

void gki_inherit(gk_context *cx, const gk_context *from) {
    memcpy(cx->options, from->options, sizeof cx->options);
    cx->profile = from->profile ? gki_intern(cx, from->profile) : NULL;
    cx->binaries = from->binaries;
    cx->binary_bytes = from->binary_bytes;
    for (size_t i = 0; i < from->defines.count; i++)
        gki_set_define(cx, from->defines.items[i].name, from->defines.items[i].value);
    for (size_t i = 0; i < from->sources.count; i++) {
        const gki_source *source = &from->sources.items[i];
        gki_add_source(cx, source->path, source->text, source->length);
    }
}

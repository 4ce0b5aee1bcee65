/* The context: the arena that owns all compiler memory, and the one way in which the compiler fails.
 *
 * Internal functions (gki_*) return no errors. They raise, which jumps back to the public function that entered
 * with GKI_ENTER. Nothing leaks, because the arena owns everything; so hold no other resource across a raise. */
#ifndef GK_SUPPORT_CONTEXT_H
#define GK_SUPPORT_CONTEXT_H

#include "support/error.h"

#include <gk/compiler.h>
#include <setjmp.h>

#define GKI_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* A growable array in the arena. All zeros is an empty one. */
#define GKI_ARRAY(type)                                                                                                \
    struct {                                                                                                           \
        type *items;                                                                                                   \
        size_t count, capacity;                                                                                        \
    }

/* Just past the last item. C does not let even zero be added to an empty array's null pointer. */
#define GKI_END(array) ((array)->items ? (array)->items + (array)->count : NULL)

/* Appends a value, which must not itself append to the same array. */
#define GKI_PUSH(cx, array, ...)                                                                                       \
    do {                                                                                                               \
        (array)->items = gki_reserve(cx, (array)->items, (array)->count, &(array)->capacity, sizeof *(array)->items);  \
        (array)->items[(array)->count] = (__VA_ARGS__);                                                                \
        (array)->count++;                                                                                              \
    } while (0)

/* A hash table in the arena whose keys are addresses: nodes or interned names. All zeros is an empty one. */
typedef struct gki_map {
    struct gki_map_entry *entries;
    size_t count, capacity;
} gki_map;

typedef struct gki_source {
    const char *path, *text;
    uint32_t start, length; /* where the text lies among the offsets that spans use */
    uint32_t *lines;        /* the offset of each line, found on first need */
    size_t line_count;
} gki_source;

typedef struct gki_define {
    const char *name, *value;
} gki_define;

typedef struct gki_frame {
    jmp_buf jump;
    gk_context *cx;
    struct gki_frame *outer;
    const char *function;
} gki_frame;

struct gk_context {
    struct gki_chunk *chunks;
    char *next, *limit;
    size_t allocated;

    struct gki_name_entry *names;
    size_t name_count, name_capacity;

    GKI_ARRAY(gki_source) sources;
    gki_map quotations; /* parsed templates, by their text */

    struct gki_names *lowered_names; /* while a module is being lowered, all that it uses; else NULL */

    gki_frame *frame;
    int mistakes; /* reported since the public call began */

    bool options[GK_OPTION_COUNT];
    const char *profile;
    GKI_ARRAY(gki_define) defines;
    GKI_ARRAY(const char *) import_folders;
    const unsigned char *binaries; /* of a packed module, in its package */
    size_t binary_bytes;
};

/* Opens a public function: a raise makes it return `failure`. Every other return goes through GKI_LEAVE. */
#define GKI_ENTER(context, failure)                                                                                    \
    gki_frame frame;                                                                                                   \
    gki_enter(&frame, context, __func__);                                                                              \
    if (setjmp(frame.jump)) return failure
#define GKI_LEAVE(result) gki_leave(&frame, result)

void gki_enter(gki_frame *frame, gk_context *cx, const char *function);
void *gki_leave(gki_frame *frame, const void *result);

/* Leaves the public function, with the message that is in gk_error(). */
_Noreturn void gki_raise(gk_context *cx);

/* Zeroed memory that lives as long as the context. */
void *gki_allocate(gk_context *cx, size_t bytes);
#define GKI_NEW(cx, type, count) ((type *)gki_allocate(cx, sizeof(type) * (count)))

/* Makes room for one more item in an array of `count`. */
void *gki_reserve(gk_context *cx, void *items, size_t count, size_t *capacity, size_t item_bytes);

/* Equal interned names have equal addresses. */
const char *gki_intern(gk_context *cx, const char *text);
const char *gki_intern_bytes(gk_context *cx, const char *text, size_t length);

void *gki_map_get(const gki_map *map, const void *key);
void gki_map_put(gk_context *cx, gki_map *map, const void *key, const void *value);

/* Gives a new context the options and source texts of another, so that copied nodes keep their meaning. */
void gki_inherit(gk_context *cx, const gk_context *from);

/* The value of a gk_define, or NULL. */
const char *gki_defined(const gk_context *cx, const char *name);
void gki_set_define(gk_context *cx, const char *name, const char *value);

#endif

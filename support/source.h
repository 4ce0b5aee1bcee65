/* Source texts, spans in them, and diagnostics. All of a context's texts share one range of offsets. */
#ifndef GK_SUPPORT_SOURCE_H
#define GK_SUPPORT_SOURCE_H

#include "support/context.h"

enum { GKI_MAX_SOURCE_BYTES = 16 << 20 };

/* All zeros is no place: a node that was built rather than parsed. */
typedef struct gki_span {
    uint32_t begin, end;
} gki_span;

typedef struct gki_place {
    const char *path; /* NULL for no place */
    int line, column;
    const char *line_text, *at;
} gki_place;

/* Copies the text, and puts a NUL after it. */
gki_source gki_add_source(gk_context *cx, const char *path, const char *text, size_t length);

gki_place gki_locate(gk_context *cx, uint32_t offset);

/* Adds a diagnostic to gk_error(), and goes on, so that one run finds several. Raises after too many. */
GKI_PRINTF(3) void gki_report(gk_context *cx, gki_span span, const char *format, ...);

/* Adds advice to the latest diagnostic. */
GKI_PRINTF(1) void gki_hint(const char *format, ...);

/* Reports and raises. */
GKI_PRINTF(3) _Noreturn void gki_fail(gk_context *cx, gki_span span, const char *format, ...);

/* Raises if anything has been reported. */
void gki_stop_on_mistakes(gk_context *cx);

#endif

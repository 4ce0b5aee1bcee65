/* Text that grows in the arena, and numbers as text that no locale changes. */
#ifndef GK_SUPPORT_TEXT_H
#define GK_SUPPORT_TEXT_H

#include "support/context.h"

/* Start with {.cx = cx}. */
typedef struct gki_text {
    gk_context *cx;
    char *bytes;
    size_t length, capacity;
} gki_text;

void gki_append_bytes(gki_text *text, const char *bytes, size_t length);
void gki_append(gki_text *text, const char *string);
GKI_PRINTF(2) void gki_appendf(gki_text *text, const char *format, ...);
void gki_append_list(gki_text *text, const char *format, va_list arguments);

/* The text so far, with a NUL after it. */
const char *gki_string(const gki_text *text);

/* An interned string, formatted. */
GKI_PRINTF(2) const char *gki_format(gk_context *cx, const char *format, ...);

/* The fewest digits that read back as the same finite float or double, always with a point or an exponent. */
const char *gki_floating_text(gk_context *cx, double value, bool single);

/* Keeps the candidate that is closest to a misspelt name. Start with {.wanted = name}. */
typedef struct gki_suggestion {
    const char *wanted, *best;
    size_t distance;
} gki_suggestion;
void gki_consider(gki_suggestion *suggestion, const char *candidate);

#endif

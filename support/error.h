/* The thread's error message. Writing it allocates nothing, so it can report that memory has run out. */
#ifndef GK_SUPPORT_ERROR_H
#define GK_SUPPORT_ERROR_H

#include <gk/base.h>
#include <stdarg.h>

#define GKI_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* Replaces the message and returns GK_FAILED. No argument may point into the message itself. */
GKI_PRINTF(1) gk_status gki_error(const char *format, ...);
GKI_PRINTF(1) void gki_error_append(const char *format, ...);
void gki_error_append_list(const char *format, va_list arguments);
void gki_error_clear(void);
gk_status gki_out_of_memory(void);

/* Passes a NULL argument through: the message that explains the NULL is kept, if there is one. */
#define GKI_REQUIRE(arguments, failure)                                                                                \
    do {                                                                                                               \
        if (!(arguments)) {                                                                                            \
            gki_null_argument(__func__);                                                                               \
            return failure;                                                                                            \
        }                                                                                                              \
    } while (0)
void gki_null_argument(const char *function);

#endif

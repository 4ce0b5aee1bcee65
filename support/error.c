/* The thread's error message. */
#include "support/error.h"

#include <stdio.h>
#include <string.h>

static _Thread_local char message[8192];

const char *gk_error(void) { return message; }

gk_status gk_set_error(const char *text) {
    GKI_REQUIRE(text, GK_FAILED);
    size_t length = strnlen(text, sizeof message - 1);
    memmove(message, text, length);
    message[length] = '\0';
    return GK_FAILED;
}

void gki_error_clear(void) { message[0] = '\0'; }

void gki_error_append_list(const char *format, va_list arguments) {
    size_t used = strlen(message);
    vsnprintf(message + used, sizeof message - used, format, arguments);
}

void gki_error_append(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    gki_error_append_list(format, arguments);
    va_end(arguments);
}

gk_status gki_error(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return GK_FAILED;
}

gk_status gki_out_of_memory(void) { return gki_error("out of host memory"); }

void gki_null_argument(const char *function) {
    if (!message[0]) gki_error("%s: an argument is NULL", function);
}

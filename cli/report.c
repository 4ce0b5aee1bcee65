/* Messages, and memory that cannot fail. */
#include "report.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MESSAGE_BYTES = 4096 };

static char latest[MESSAGE_BYTES];

const char *last_message(void) { return latest; }

void forget_message(void) { latest[0] = '\0'; }

static void show(const char *message) {
    end_progress();
    if (strncmp(latest, message, sizeof latest - 1) != 0) fprintf(stderr, "%s\n", message);
    snprintf(latest, sizeof latest, "%s", message);
}

/* A message may quote a file, whose control characters must not reach a terminal. */
static void report(const char *format, va_list arguments) {
    char message[MESSAGE_BYTES] = "gkc: error: ";
    size_t label = strlen(message);
    vsnprintf(message + label, sizeof message - label, format, arguments);
    for (char *c = message; *c; c++)
        if ((unsigned char)*c < ' ' && *c != '\n' && *c != '\t') *c = '?';
    show(message);
}

exit_status fault(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    report(format, arguments);
    va_end(arguments);
    return FAULT;
}

exit_status misuse(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    report(format, arguments);
    va_end(arguments);
    fputs("'gkc --help' shows the commands and the options.\n", stderr);
    return MISUSE;
}

/* A diagnostic has its own place and label. */
exit_status library_fault(void) {
    const char *message = gk_error(), *label = strstr(message, ": error: ");
    if (!label) return fault("%s", message);
    if (strncmp(message, "gk_", 3) == 0 && strchr(message, ':') == label)
        return fault("%s", label + strlen(": error: "));
    show(message);
    return FAULT;
}

void *must_have(void *memory, double bytes) {
    if (!memory) exit((int)fault("out of host memory: %.0f MiB more are needed", bytes / (1 << 20)));
    return memory;
}

void *allocate(size_t count, size_t size) {
    return must_have(calloc(count ? count : 1, size ? size : 1), (double)count * (double)size);
}

char *formatted(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = allocate(size, 1);
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

bool has_extension(const char *path, const char *extension) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

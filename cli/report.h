/* What every part of gkc uses: messages, progress and memory. */
#ifndef GK_CLI_REPORT_H
#define GK_CLI_REPORT_H

#include <gk/gk.h>

#include <stdio.h>

typedef enum exit_status { SUCCESS, FAULT, MISUSE } exit_status;

/* Each prints a message to stderr, and gives its status. */
__attribute__((format(printf, 1, 2))) exit_status fault(const char *format, ...);
__attribute__((format(printf, 1, 2))) exit_status misuse(const char *format, ...);
exit_status library_fault(void);

/* The latest of those messages, or "". Until it is forgotten, a message that is the same is not printed again. */
const char *last_message(void);
void forget_message(void);

/* These end the process if there is no memory. `allocate` gives zeros, and `formatted` a string to free. */
void *allocate(size_t count, size_t size);
void *must_have(void *memory, double bytes);
__attribute__((format(printf, 1, 2))) char *formatted(const char *format, ...);

/* Whether a path ends in this extension, which is given with its dot, in either letter case. */
bool has_extension(const char *path, const char *extension);

/* progress.c. If stderr is a terminal and the work lasts, a line there says what is being done until it ends, or until
 * there is a message. It shows how far `file` has come, if that is not NULL, or what advance_progress has said. */
void begin_progress(const char *verb, const char *subject, FILE *file);
void advance_progress(double share);
void end_progress(void);

#endif

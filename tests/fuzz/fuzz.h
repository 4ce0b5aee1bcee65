/* What libFuzzer calls, and what the targets that take text share. */
#ifndef TESTS_FUZZ_H
#define TESTS_FUZZ_H

#include <gk/gk.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A copy that ends in NUL, to be freed. NULL if the text could import a file from outside the built-in library. */
char *fuzz_text(const uint8_t *data, size_t size);

/* Aborts unless `result` is there. */
void fuzz_require(const void *result, const char *step);

#endif

/* What the unit tests share. It includes cmocka, and its functions fail the running test. */
#ifndef TESTS_SUPPORT_H
#define TESTS_SUPPORT_H

#include <gk/gk.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* Each takes a pointer or a comparison, such as `gk_device_wait(device) == GK_OK`, and shows gk_error(). */
#define assert_works(result) test_expect((result) != 0, NULL, __FILE__, __LINE__)
#define assert_refused(result, words) test_expect((result) != 0, words, __FILE__, __LINE__)

void test_expect(bool succeeded, const char *words, const char *file, int line);

/* A group's set-up and tear-down, which keep the default device in `*state`. */
int test_open_device(void **state);
int test_close_device(void **state);

/* Loads `source` as "test.gk". `lowering` is a profile, "-O0", or NULL for the device's own. */
gk_module *test_load(gk_device *device, const char *source, const char *lowering);

/* The next number of the sequence that `*seed` stands in. */
uint64_t test_random(uint64_t *seed);

/* `usual`, times the number in GK_TEST_ROUNDS if that is set: how long a seeded test runs. */
size_t test_rounds(size_t usual);

#endif

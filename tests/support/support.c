/* What the unit tests share. */
#include "support.h"

#include <stdlib.h>
#include <string.h>

void test_expect(bool succeeded, const char *words, const char *file, int line) {
    if (words ? !succeeded && strstr(gk_error(), words) : succeeded) return;
    if (words) print_error("expected a failure that says: %s\n", words);
    print_error("%s\n", succeeded ? "but the call succeeded" : gk_error());
    _fail(file, line);
}

int test_open_device(void **state) {
    *state = gk_device_open(NULL);
    if (!*state) print_error("%s\n", gk_error());
    return !*state;
}

int test_close_device(void **state) {
    gk_device_close(*state);
    return 0;
}

gk_module *test_load(gk_device *device, const char *source, const char *lowering) {
    gk_context *cx = gk_context_new();
    bool is_plain = lowering && strcmp(lowering, "-O0") == 0;
    gk_set_option(cx, GK_PLAIN, is_plain);
    gk_set_profile(cx, is_plain ? NULL : lowering);
    gk_module *module = gk_module_load(device, gk_parse(cx, "test.gk", source));
    gk_context_free(cx);
    assert_works(module);
    return module;
}

uint64_t test_random(uint64_t *seed) {
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return *seed ^ *seed >> 32;
}

size_t test_rounds(size_t usual) {
    const char *factor = getenv("GK_TEST_ROUNDS");
    return factor ? usual * strtoul(factor, NULL, 10) : usual;
}

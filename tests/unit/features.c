/* Code that needs what a device lacks is refused by name, before the vendor's compiler sees it. */
#include "runtime/device.h"
#include "tests/support/support.h"

static void refused_without(gk_device *device, bool *feature, const char *source, const char *words) {
    bool had = *feature;
    *feature = false;
    gk_context *cx = gk_context_new();
    gk_module *module = gk_module_load(device, gk_parse(cx, "needs.gk", source));
    assert_refused(gk_module_entry(module, "k"), words);
    gk_module_free(module);
    module = gk_module_load(device, gk_parse(cx, "modest.gk", "kernel k(float x[1]) { x[0] = 0.5 * x[0]; }"));
    assert_works(gk_module_entry(module, "k"));
    gk_module_free(module);
    gk_context_free(cx);
    *feature = had;
}

/* Pins: double and 64-bit atomics are optional in OpenCL. */
static void optional_types_are_refused_where_they_are_missing(void **state) {
    gk_device *device = *state;
    refused_without(device, &device->info.has_double, "kernel k(double x[1]) { x[0] = 1; }", "uses double");
    refused_without(device, &device->info.has_long_atomics, "kernel k(long x[1]) { atomic_add(&x[0], 1); }",
                    "uses 64-bit atomics");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(optional_types_are_refused_where_they_are_missing)};
    return cmocka_run_group_tests(tests, test_open_device, test_close_device);
}

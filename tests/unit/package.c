/* Packed modules: they keep their tree and options, refuse damage, and bring the code that a GPU would build. */
#include "runtime/module.h"
#include "tests/support/support.h"

#include <stdlib.h>
#include <string.h>

static const char SOURCE[] = "const int BY = 1;\n"
                             "kernel grow(int x[n]) over (i < n) { x[i] = x[i] * BY / 2; }\n"
                             "kernel clear<T>(T x[n]) over (i < n) { x[i] = 0; }\n";

static gk_node *parse(gk_context *cx) {
    gk_define(cx, "BY", "3");
    gk_define(cx, "T", "float");
    return gk_retype(gk_parse(cx, "folder/test.gk", SOURCE), "int", "float");
}

static void keeps_defines_and_rewrites(void **state) {
    gk_context *cx = gk_context_new();
    gk_module *module = gk_module_unpack(*state, gk_pack(parse(cx), 0, NULL));
    float x[] = {1, 5};
    assert_works(GK_CALL(gk_module_entry(module, "grow"), GK_HOST(GK_FLOAT, GK_SHAPE(2), x)) == GK_OK);
    assert_true(x[0] == 1.5f && x[1] == 7.5f);
    gk_module_free(module);
    gk_context_free(cx);
}

static void refuses_damage(void **state) {
    gk_context *cx = gk_context_new();
    const gk_package *whole = gk_pack(parse(cx), 0, NULL);
    assert_works(whole);
    if (!whole) return;
    unsigned char *bytes = memcpy(malloc(whole->bytes), whole->data, whole->bytes);
    for (size_t i = 0; i < whole->bytes; i++) {
        assert_null(gk_module_unpack(*state, &(gk_package){bytes, i}));
        bytes[i] ^= 0x41;
        assert_null(gk_module_unpack(*state, &(gk_package){bytes, whole->bytes}));
        bytes[i] ^= 0x41;
    }
    bytes[1 + strlen("gk ")]++;
    assert_refused(gk_module_unpack(*state, &(gk_package){bytes, whole->bytes}), "generate it again");
    free(bytes);
    gk_context_free(cx);
}

/* A GPU that refuses cubins, takes PTX, and has no compiler. */
typedef struct offers {
    int cubins, texts;
} offers;

static gk_status succeed(void *state) { return state ? GK_OK : GK_FAILED; }

static void leave(void *state) { (void)state; }

static void unload(void *state, void *program) { assert_ptr_equal(state, program); }

static void *load(void *state, gki_bytes binary, gki_build_options options) {
    offers *seen = state;
    bool is_cubin = memcmp(binary.data, "\177ELF", 4) == 0;
    (void)options;
    assert_true(is_cubin || strstr(binary.data, ".target sm_80"));
    *(is_cubin ? &seen->cubins : &seen->texts) += 1;
    return is_cubin ? NULL : state;
}

static bool build_both_widths(gk_entry *entry) {
    if (!entry) return false;
    GKI_ENTER(entry->variant->cx, false);
    for (int wide = 0; wide < 2; wide++) gki_program_build(gki_entry_program(entry, wide));
    return GKI_LEAVE(entry) != NULL;
}

static void brings_the_code_that_a_gpu_wants(void **state) {
    static const gki_driver DRIVER = {
        .enter = succeed, .leave = leave, .wait = succeed, .load = load, .unload = unload};
    gk_context *cx = gk_context_new();
    offers seen = {0};
    (void)state;
    gk_set_profile(cx, "nvidia");
    const gk_package *package = gk_pack(parse(cx), 2, (const char *[]){"80-virtual", "sm_90"});
    if (!package && (strstr(gk_error(), "was not found") || strstr(gk_error(), "without the CUDA Toolkit"))) {
        gk_context_free(cx);
        skip();
        return;
    }
    gk_device gpu = {&DRIVER, &seen, {.target = GK_CUDA, .profile = "nvidia"}, gki_lock_new(), .users = 1};
    gk_module *module = gk_module_unpack(&gpu, package);
    assert_works(build_both_widths(gk_module_entry(module, "grow")));
    assert_works(build_both_widths(gk_entry_instance(gk_module_entry(module, "clear"), &(gk_argument){0})));
    assert_int_equal(seen.cubins, 4);
    assert_int_equal(seen.texts, 4);
    gk_module_free(module);
    gki_lock_free(gpu.lock);
    gk_context_free(cx);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(keeps_defines_and_rewrites), cmocka_unit_test(refuses_damage),
                                       cmocka_unit_test(brings_the_code_that_a_gpu_wants)};
    return cmocka_run_group_tests(tests, test_open_device, test_close_device);
}

/* gk_verify finds what only compiling finds, and asks for no instance of a generic. */
#include "tests/support/support.h"

static void a_pointer_into_two_kinds_of_memory_is_refused(void **state) {
    (void)state;
    gk_context *cx = gk_context_new();
    gk_node *tree = gk_parse(cx, "two.gk", "kernel k(float x[4]) { float own[2]; float *p = x; p = own; *p = 1; }");
    assert_works(gk_check(tree));
    assert_refused(gk_verify(tree) == GK_OK, "one address space");
    gk_context_free(cx);
}

static void a_generic_entry_point_needs_no_instance(void **state) {
    (void)state;
    gk_context *cx = gk_context_new();
    gk_node *tree = gk_parse(cx, "generic.gk", "program twice<T>(T x[n]) { x += x; }");
    assert_works(gk_verify(tree) == GK_OK);
    assert_refused(gk_emit(tree, GK_CUDA), "an instance must be named");
    gk_context_free(cx);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_pointer_into_two_kinds_of_memory_is_refused),
                                       cmocka_unit_test(a_generic_entry_point_needs_no_instance)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

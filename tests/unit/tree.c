/* Building, reading, quoting, matching and rewriting trees, through the public headers. */
#include "tests/support/support.h"

#include <math.h>
#include <string.h>

static gk_context *cx;

#define IMPORTED SOURCE_DIR "/bench/workloads/saxpy.gk"
#define E(text) gk_parse_expression(cx, text)
#define S(text) GK_STMT(cx, text)
#define assert_prints(tree, text)                                                                                      \
    do {                                                                                                               \
        const char *printed = gk_print(tree);                                                                          \
        assert_works(printed);                                                                                         \
        assert_string_equal(printed, text);                                                                            \
    } while (0)

static int open_context(void **state) {
    (void)state;
    return !(cx = gk_context_new());
}

static int close_context(void **state) {
    (void)state;
    gk_context_free(cx);
    return 0;
}

#define TEST(name) static void name(__attribute__((unused)) void **state)

TEST(constructors_give_what_the_parser_does) {
    gk_node *none = gk_nothing(cx), *real = gk_type_name(cx, "float"), *x = gk_name(cx, "x"), *i = gk_name(cx, "i");
    gk_node *array = gk_array_type(real, gk_name(cx, "n"), GK_WRAP), *range = gk_range(none, "i", gk_name(cx, "n"));
    gk_node *store = gk_assign(gk_index(x, i), "+=", gk_mul(gk_real(cx, -0.5), gk_literal(cx, "2.f")));
    gk_node *module = gk_module_of(GK_NODES(cx, gk_comment(cx, "Two ways."), gk_import(cx, IMPORTED),
                                            gk_kernel("k", gk_parameter(array, "x", false), gk_over(range), store),
                                            gk_program("p", gk_parameter(array, "x", false), gk_forall(range, store))));
    assert_works(gk_check(module));
    assert_true(gk_equal(module, gk_parse(cx, "a.gk",
                                          "// Two ways.\nimport \"" IMPORTED "\";\n"
                                          "kernel k(float x[n] wrap) over (i < n) { x[i] += -0.5 * 2.f; }"
                                          "program p(float x[n] wrap) { forall (i < n) x[i] += -0.5 * 2.f; }")));
    assert_prints(gk_int(cx, INT32_MIN), "-2147483647 - 1");
    assert_prints(gk_real(cx, -INFINITY), "-INFINITY");
    assert_prints(gk_blocks(range, range), "blocks (i < n) threads (i < n)");
}

static bool count_node(gk_node *node, void *count) {
    ++*(int *)count;
    return gk_kind_of(node) != GK_INDEX;
}

TEST(a_tree_can_be_read) {
    gk_node *module =
        gk_check(gk_parse(cx, "a.gk", "const int N = 4;\nkernel k(float x[N]) {\n    x[0] -= N * 2 + x[1];\n}"));
    gk_node *kernel = gk_child(module, 1), *store = gk_child(gk_child(kernel, 4), 0), *sum = gk_child(store, 1);
    assert_int_equal(gk_kind_of(store), GK_ASSIGN);
    assert_string_equal(gk_operator_of(store), "-=");
    assert_int_equal(gk_element_type_of(sum), GK_FLOAT);
    gk_span span = gk_span_of(sum);
    assert_string_equal(span.path, "a.gk");
    assert_true(span.line == 3 && span.column == 13 && span.end_line == 3 && span.end_column == 25);
    int64_t value = 0;
    assert_true(gk_integer_of(gk_child(sum, 0), &value) && value == 8);
    assert_false(gk_real_of(sum, NULL));
    gk_node *declaration = gk_declaration_of(gk_child(gk_child(store, 0), 0));
    assert_int_equal(gk_kind_of(declaration), GK_PARAMETER);
    assert_prints(gk_type_of(declaration), "float[N]");
    assert_int_equal(gk_qualifiers_of(gk_child(module, 0)), GK_CONST);
    int count = 0;
    assert_works(gk_visit(sum, count_node, &count) == GK_OK);
    assert_int_equal(count, 5);
    assert_refused(gk_child(sum, 2), "has no child 2");
}

TEST(holes_take_nodes_and_capture_nothing) {
    assert_prints(GK_EXPR(cx, "8 / $x", {"x", E("a + 1")}), "8 / (a + 1)");
    assert_prints(GK_EXPR(cx, "f(0, $rest)", {"rest", GK_NODES(cx, E("a"), E("b"))}), "f(0, a, b)");
    assert_prints(GK_STMT(cx, "for (int i = 0; i < 3; i++) s += $v;", {"v", E("a[i]")}),
                  "for (int i_2 = 0; i_2 < 3; i_2++) s += a[i];");
    assert_prints(GK_STMT(cx, "for (int $i = 0; $i < 3; $i++) s += $v;", {"i", E("i")}, {"v", E("a[i]")}),
                  "for (int i = 0; i < 3; i++) s += a[i];");
    assert_prints(GK_STMT(cx, "$T v = $T(1).$f;", {"T", gk_type_name(cx, "int2")}, {"f", E("y")}),
                  "int2 v = int2(1).y;");
    assert_prints(GK_DECL(cx, "struct s { $T x; };", {"T", E("x")}), "struct s {\n    x x;\n};");
    assert_prints(GK_SUBSTITUTE(E("a + sum(a * j for j < b)"), {"a", E("j")}, {"b", E("a")}),
                  "j + sum(j * j_2 for j_2 < a)");
    gk_node *module = gk_parse(cx, "a.gk", "const int A = B + C, B = 1;");
    assert_prints(GK_SUBSTITUTE(module, {"B", E("5")}, {"C", E("2 * B")}), "const int A = B + 2 * B, B = 1;\n");
    assert_prints(GK_SUBSTITUTE(E("sum(a for a < a)"), {"a", E("5")}), "sum(a for a < 5)");
}

TEST(fresh_names_are_new) {
    assert_works(E("t + t_2"));
    assert_prints(GK_NODES(cx, gk_fresh_name(cx, "t"), gk_fresh_name(cx, "u")), "t_3, u");
    gk_node *names[30];
    for (int i = 0; i < 30; i++) {
        assert_works(names[i] = gk_fresh_name(cx, "t"));
        for (int j = 0; j < i; j++) assert_false(gk_equal(names[i], names[j]));
    }
    assert_refused(gk_fresh_name(cx, "a b"), "no name");
}

TEST(a_function_in_a_hole_is_inlined) {
    gk_node *square = GK_DECL(cx, "T square<T>(T v) { return v * v; }");
    gk_node *first = GK_DECL(cx, "float first(float v) { if (v < K) return 0; return v; }");
    assert_prints(GK_EXPR(cx, "$f(a + 1) + reduce($f, 0, b)", {"f", square}),
                  "(a + 1) * (a + 1) + reduce(square, 0, b)");
    assert_prints(GK_STMT(cx, "int K = 1; y = $f(K);", {"f", first}),
                  "int K_2 = 1;\nfloat first_result;\nif (float(K_2) < K) first_result = 0;\nelse first_result = "
                  "float(K_2);\ny = first_result;\n");
    assert_refused(GK_EXPR(cx, "$f(a)", {"f", first}), "needs statements");
    assert_refused(GK_EXPR(cx, "$f(a, b)", {"f", square}), "to be inlined");
}

TEST(patterns_match_subtrees) {
    gk_node *a = NULL, *b = NULL;
    assert_true(GK_MATCH(E("(p + 1) * (p + 1)"), "$a * $a", {"a", &a}));
    assert_prints(a, "p + 1");
    assert_false(GK_MATCH(E("(p + 1) * (p + 2)"), "$a * $a"));
    assert_false(GK_MATCH(E("min(p, q)"), "min($a)"));
    assert_true(GK_MATCH(E("f(1, 2, 3)"), "$f(1, $rest_)", {"f", &a}, {"rest_", &b}));
    assert_prints(a, "f");
    assert_prints(b, "2, 3");
    assert_true(GK_MATCH(S("for (int k = 0; k < n; k++) { f(k); g(k); }"), "for ($T $i = 0; $i < $n; $i++) { $body; }",
                         {"body", &b}));
    assert_int_equal(gk_child_count(b), 2);
    assert_false(GK_MATCH(S("for (int k = 0; j < n; k++) {}"), "for (int $i = 0; $i < $n; $i++) { $body; }"));
}

static bool is_float(const gk_binding holes[], __attribute__((unused)) void *data) {
    return gk_element_type_of(gk_bound(holes, "x")) == GK_FLOAT;
}

TEST(rules_apply_until_they_settle) {
    assert_prints(GK_APPLY_RULES(E("a + (b + (c + (d + e)))"), {"$x + ($y + $z)", "$x + $y + $z"}),
                  "a + b + c + d + e");
    gk_node *module = gk_parse(cx, "a.gk", "kernel k(float f[1], int i[1]) { f[0] = f[0] / 2 / 2; i[0] = i[0] / 2; }");
    assert_prints(GK_APPLY_RULES(module, {"$x / 2", "$x * 0.5", is_float}),
                  "kernel k(float f[1], int i[1]) {\n    f[0] = f[0] * 0.5 * 0.5;\n    i[0] = i[0] / 2;\n}\n");
    assert_prints(
        GK_APPLY_RULES(S("{ barrier(); barrier(); barrier(); f(); }"), {"barrier(); barrier();", "barrier();"}),
        "{\n    barrier();\n    f();\n}");
    assert_prints(GK_APPLY_RULES(S("{ swap(a, b); f(t); }"), {"swap($a, $b);", "auto t = $a; $a = $b; $b = t;"}),
                  "{\n    auto t_2 = a;\n    a = b;\n    b = t_2;\n    f(t);\n}");
    assert_prints(GK_APPLY_RULES(S("if (c) a = a + 1;"), {"$a = $a + $b;", "$a += $b;"}), "if (c) a += 1;");
    gk_node *same = E("a + a");
    assert_ptr_equal(GK_APPLY_RULES(same, {"$x + $y", "$y + $x"}), same);
}

TEST(rules_leave_effects_alone) {
    static const gk_rule SKIPPED[] = {
        {"$x * $y", "$y"}, {"$x * $y", "$x + $x + $y"}, {"$x * $y", "$y + $x"}, {"$x * $y", "$x && $y"}};
    gk_node *tree = E("atomic_add(&a[0], 1) * unknown(b)");
    for (size_t i = 0; i < 4; i++) assert_ptr_equal(gk_apply_rules(tree, 1, &SKIPPED[i]), tree);
    gk_node *twice = E("next(p) + next(p) + (sin(p) + sin(p))");
    assert_prints(GK_APPLY_RULES(twice, {"$f($x) + $f($x)", "2 * $f($x)"}), "next(p) + next(p) + 2 * sin(p)");
    assert_prints(GK_APPLY_RULES(tree, {"$x * $y", "$x + $y"}), "atomic_add(&a[0], 1) + unknown(b)");
}

TEST(bad_rules_are_errors) {
    assert_refused(GK_APPLY_RULES(E("a + b"), {"$x + $y", "$y + $x"}), "gk_apply_rules: error: the rules never settle");
    assert_refused(GK_APPLY_RULES(E("a + b"), {"$x", "$x + $x"}), "never settle");
    assert_refused(GK_APPLY_RULES(E("a"), {"a", "-a"}), "never settle");
    assert_refused(GK_APPLY_RULES(S("{ f(); }"), {"f();", "f(); f();"}), "never settle");
    assert_refused(GK_APPLY_RULES(E("a"), {"$x +", "$x"}), "expected an expression");
    assert_refused(GK_APPLY_RULES(E("a"), {"-$x", "$y"}), "has no hole $y");
    assert_refused(GK_APPLY_RULES(E("a"), {"-$x", NULL}), "NULL");
    assert_refused(GK_APPLY_RULES(gk_parse(cx, "a.gk", "kernel k() { q = 1; }"), {"a", "b"}), "'q' is not declared");
}

static gk_node *give(gk_node *node, void *replacement) { return gk_kind_of(node) == GK_NAME ? replacement : node; }

static gk_node *match_badly(gk_node *node, __attribute__((unused)) void *data) {
    return GK_MATCH(node, "f(") ? NULL : node;
}

TEST(bad_nodes_are_refused) {
    gk_node *x = E("x"), *type = gk_type_name(cx, "int"), *none = gk_nothing(cx);
    assert_refused(gk_add(gk_mul(gk_name(cx, "a; b"), x), x), "gk_name: error: 'a; b' is no name");
    assert_refused(gk_field(x, "while"), "reserved");
    assert_refused(gk_variable(type, "int", none), "reserved");
    assert_refused(gk_comment(cx, "a\nb"), "one line");
    assert_refused(gk_literal(cx, "1 + 1"), "no literal");
    assert_refused(gk_binary(x, "**", x), "no operator");
    assert_refused(gk_assign(x, "<=", x), "no operator");
    assert_refused(gk_add(x, type), "gk_add: error: child 1 of 'binary' must be an expression");
    assert_refused(gk_forall(none, S("f();")), "one or more ranges");
    assert_refused(gk_array_type(type, x, (gk_boundary)261), "no boundary mode");
    assert_refused(gk_kernel("k", x, none, none), "must be parameters");
    assert_refused(gk_for(S("int i = 0; float f = 0;"), none, none, none), "one type");
    assert_refused(gk_qualified(x, GK_CONST), "cannot have");
    assert_refused(gk_with_child(E("a + b"), 0, S("f(); g();")), "must be an expression");
    assert_refused(GK_STMT(cx, "$a = 1;"), "nothing is given for the hole $a");
    assert_refused(GK_STMT(cx, "a = $s;", {"s", S("break;")}), "must be an expression");
    assert_refused(GK_EXPR(cx, "$s", {"s", S("break;")}), "no expression");
    assert_refused(GK_SUBSTITUTE(E("-x"), {"x", type}), "must be an expression");
    assert_refused(GK_MATCH(x, "$a", {"b", &x}), "has no hole $b");
    assert_refused(gk_rewrite(E("-x"), give, NULL), "gk_rewrite: error: the callback gave NULL");
    assert_refused(gk_rewrite(E("-x"), give, type), "must be an expression");
    assert_refused(gk_rewrite(E("-x"), match_badly, NULL), "<GK_MATCH>:1:3");
    assert_prints(gk_rewrite_children(E("x + -x"), give, E("y")), "y + -x");

    gk_node *deep = x;
    for (int i = 0; i < 1000; i++) deep = gk_add(deep, x);
    assert_works(deep);
    for (int i = 0; i < 100; i++) deep = gk_add(deep, x);
    assert_refused(deep, "nesting is deeper");
}

TEST(nodes_of_another_context_are_refused) {
    gk_context *other = gk_context_new();
    gk_node *foreign = gk_name(other, "x"), *x = E("x");
    assert_refused(gk_add(x, foreign), "gk_add: error: this 'name' node belongs to another context");
    assert_refused(GK_NODES(cx, foreign), "another context");
    assert_refused(GK_EXPR(cx, "$x", {"x", foreign}), "another context");
    assert_refused(GK_SUBSTITUTE(x, {"x", foreign}), "another context");
    assert_refused(gk_rewrite(x, give, foreign), "another context");
    assert_refused(gk_with_child(E("-x"), 0, foreign), "another context");
    assert_refused(gk_specialize(GK_DECL(cx, "kernel k(int a) {}"), NULL, "a", foreign), "another context");
    assert_false(gk_equal(x, foreign));
    gk_context_free(other);
}

TEST(null_passes_through) {
    gk_node *bad = gk_name(cx, "1st"), *x = E("x");
    gk_node *results[] = {gk_add(bad, x),
                          gk_if(x, bad, bad),
                          gk_kernel("k", x, x, bad),
                          gk_over(bad),
                          gk_call_of(NULL, x),
                          gk_unary(NULL, x),
                          GK_NODES(cx, x, bad),
                          GK_STMT(cx, "$s;", {"s", bad}),
                          gk_child(bad, 0),
                          gk_type_of(bad),
                          gk_simplify(bad),
                          gk_inline(bad, NULL),
                          gk_unroll(bad, 4),
                          gk_break(NULL),
                          gk_rename(bad, "a", "b"),
                          gk_differentiate(bad),
                          gk_rewrite(bad, give, x),
                          gk_generic(bad, x),
                          GK_APPLY_RULES(bad, {"a", "b"}),
                          gk_list(cx, 1, NULL),
                          gk_specialize(x, NULL, "a", bad)};
    for (size_t i = 0; i < sizeof results / sizeof results[0]; i++) assert_refused(results[i], "'1st' is no name");
    assert_false(GK_MATCH(bad, "$x") || gk_equal(bad, bad) || gk_print(bad) || gk_child_count(bad) ||
                 gk_span_of(bad).path);
}

/* Gives how many nodes differ. */
static int compare_targets(gk_node *cuda, gk_node *opencl) {
    if (cuda == opencl) return 0;
    gk_kind kind = gk_kind_of(cuda);
    assert_true(kind == GK_MODULE || kind == GK_FUNCTION || kind == GK_KERNEL || kind == GK_INDEX_BLOCK);
    assert_true(kind == GK_MODULE || (gk_target_of(cuda) == GK_CUDA && gk_target_of(opencl) == GK_OPENCL));
    assert_int_equal(gk_child_count(cuda), gk_child_count(opencl));
    int count = kind != GK_MODULE;
    for (size_t i = 0; i < gk_child_count(cuda); i++) count += compare_targets(gk_child(cuda, i), gk_child(opencl, i));
    return count;
}

TEST(retargeting_swaps_only_functions_and_index_blocks) {
    gk_node *source =
        gk_parse(cx, "a.gk",
                 "const int N = 64; int twice(int v) { return 2 * v; }"
                 "kernel k(int x[n]) blocks (b < n / N) threads (t < N) {"
                 "    shared int s[N]; s[t] = x[b * N + t]; barrier(); x[b * N + t] = twice(s[N - 1 - t]); }");
    gk_node *cuda = gk_retarget(source, GK_CUDA), *opencl = gk_retarget(cuda, GK_OPENCL);
    assert_int_equal(compare_targets(cuda, opencl), 3);
    assert_true(gk_equal(gk_retarget(opencl, GK_CUDA), cuda));
    assert_true(gk_equal(gk_retarget(opencl, GK_SOURCE), source));
    assert_prints(cuda, gk_emit(source, GK_CUDA));
    assert_prints(opencl, gk_emit(source, GK_OPENCL));
    assert_refused(gk_print(gk_with_child(cuda, 1, gk_child(opencl, 1))), "both CUDA and OpenCL");
    gk_node *program = gk_parse(cx, "a.gk", "program p(int x[n]) { x = 1; }");
    assert_prints(gk_retarget(program, GK_CUDA), gk_emit(program, GK_CUDA));
}

TEST(a_comment_cannot_swallow_the_next_line_of_c) {
    gk_node *body = GK_NODES(cx, gk_comment(cx, "c:\\"), S("x[0] = 1;"));
    const char *text = gk_emit(
        gk_kernel("k", gk_child(gk_child(GK_DECL(cx, "void f(int x[1]) {}"), 2), 0), gk_nothing(cx), body), GK_CUDA);
    assert_works(text);
    assert_true(text && !strstr(text, "\\\n"));
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, open_context, close_context)

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(constructors_give_what_the_parser_does),
        CASE(a_tree_can_be_read),
        CASE(holes_take_nodes_and_capture_nothing),
        CASE(fresh_names_are_new),
        CASE(a_function_in_a_hole_is_inlined),
        CASE(patterns_match_subtrees),
        CASE(rules_apply_until_they_settle),
        CASE(rules_leave_effects_alone),
        CASE(bad_rules_are_errors),
        CASE(bad_nodes_are_refused),
        CASE(nodes_of_another_context_are_refused),
        CASE(null_passes_through),
        CASE(retargeting_swaps_only_functions_and_index_blocks),
        CASE(a_comment_cannot_swallow_the_next_line_of_c),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

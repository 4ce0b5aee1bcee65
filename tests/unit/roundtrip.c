/* Seeded trees from the constructors: each prints as text that parses back equal, keeps comments wherever they are
 * put, and cannot crash the checker. */
#include "tests/support/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static gk_context *cx;
static uint64_t seed;

static int below(int count) { return (int)(test_random(&seed) % (uint64_t)count); }

#define PICK(...) (const char *[]){__VA_ARGS__}[below(sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *))]

static const char *word(void) {
    return PICK("a", "b", "n", "x", "over", "zero", "half", "a_name_that_is_long_enough_to_break_lines");
}

static gk_node *type_name(void) { return gk_type_name(cx, PICK("int", "float", "float3", "bool", "auto", "a")); }

static gk_node *several(gk_node *make(int), int depth, int fewest, int most) {
    gk_node *items[8];
    int count = fewest + below(most - fewest + 1);
    for (int i = 0; i < count; i++) items[i] = make(depth);
    return gk_list(cx, (size_t)count, items);
}

static gk_node *expression(int depth);

static gk_node *maybe(gk_node *make(int), int depth) { return below(3) ? make(depth) : gk_nothing(cx); }

static gk_node *range(int depth) {
    gk_node *first = maybe(expression, depth), *node = gk_range(first, word(), expression(depth));
    return gk_qualified(node,
                        (below(2) ? GK_END_INCLUDED : 0) | (gk_kind_of(first) && below(2) ? GK_FIRST_EXCLUDED : 0));
}

static gk_node *call(int depth) {
    gk_node *arguments = several(expression, depth, 0, 3);
    if (!below(3))
        arguments = GK_NODES(cx, below(2) ? arguments : gk_nothing(cx),
                             gk_generator(several(range, depth, 1, 2), expression(depth)));
    return gk_call_of(
        PICK("a", "sum", "min", "int", "float3", "reduce", "bitcast", "diff", "barrier", "atomic_add", "printf"),
        arguments);
}

static gk_node *expression(int depth) {
    switch (depth-- > 0 ? below(14) : below(5)) {
    case 0:
        return below(2) ? gk_int(cx, (int64_t)test_random(&seed) >> below(64))
                        : gk_real(cx, (below(2001) - 1000) / 7.0);
    case 1:
        return below(8) ? gk_literal(cx, PICK("true", "0xffu", "1.f", "'\\n'", "1e3", "7L", "0"))
                        : gk_string(cx, "%d \"\\\n\001 /*");
    case 5: return gk_unary(PICK("-", "+", "!", "~", "*", "&"), expression(depth));
    case 6: return gk_select(expression(depth), expression(depth), expression(depth));
    case 7: return call(depth);
    case 8: return gk_index(expression(depth), expression(depth));
    case 9: return gk_field(expression(depth), word());
    case 10: return GK_EXPR(cx, "(float)$x", {"x", expression(depth)});
    case 11:
    case 12:
    case 13:
        return gk_binary(
            expression(depth),
            PICK("||", "&&", "|", "^", "&", "==", "!=", "<", "<=", ">", ">=", "<<", ">>", "+", "-", "*", "/", "%"),
            expression(depth));
    default: return gk_name(cx, word());
    }
}

static gk_node *type(int depth) {
    gk_node *node = type_name();
    if (!below(5)) return gk_pointer_type(node);
    for (int rank = below(2) * below(4), has_modes = below(2); rank > 0; rank--)
        node = gk_array_type(node, expression(depth), has_modes ? (gk_boundary)(1 + below(4)) : GK_NO_BOUNDARY);
    return node;
}

static gk_node *initialiser(int depth) {
    return depth > 0 && !below(4) ? gk_braces(several(initialiser, depth - 1, 0, 3)) : expression(depth);
}

static gk_node *variable(int depth) {
    return gk_qualified(gk_variable(type(1), word(), maybe(initialiser, depth)), below(2) * below(4));
}

static gk_node *parameter(int depth) { return gk_parameter(type(depth), word(), below(2)); }

static gk_node *simple(int depth) {
    if (!below(4)) return call(depth);
    if (!below(4)) return GK_STMT(cx, "$x++;", {"x", expression(1)});
    return gk_assign(expression(1), PICK("=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="),
                     expression(depth));
}

static gk_node *statement(int depth) {
    switch (depth-- > 0 ? below(14) : below(7)) {
    case 0: return variable(2);
    case 1: return below(2) ? gk_break(cx) : gk_continue(cx);
    case 2: return gk_return(maybe(expression, 2));
    case 3: return gk_comment(cx, PICK("", "plain", "*/ /* \\"));
    case 7: return gk_block(several(statement, depth, 0, 4));
    case 8:
    case 9: return gk_if(expression(2), maybe(statement, depth), maybe(statement, depth));
    case 10:
        return gk_for(below(2) ? variable(1) : several(simple, 1, 0, 2), maybe(expression, 2), several(simple, 1, 0, 2),
                      statement(depth));
    case 11: return gk_while(expression(2), maybe(statement, depth));
    case 12: return gk_do(statement(depth), expression(2));
    case 13: return gk_forall(several(range, 1, 1, 3), statement(depth));
    default: return simple(3);
    }
}

static gk_node *declaration(int depth) {
    int kind = below(8);
    if (kind == 0) return variable(depth);
    if (kind == 1) return gk_typedef(word(), type_name());
    if (kind == 2) return gk_struct(word(), several(variable, 0, 0, 3));
    if (kind == 3) return gk_comment(cx, "about it");
    gk_node *parameters = several(parameter, 1, 0, 4), *body = several(statement, depth, 0, 5);
    gk_node *launch = below(2) ? gk_over(several(range, 1, 0, 3)) : gk_blocks(several(range, 1, 1, 2), range(1));
    gk_node *function = kind == 4   ? gk_kernel(word(), parameters, launch, body)
                        : kind == 5 ? gk_program(word(), parameters, body)
                                    : gk_function(type_name(), word(), parameters, body);
    return below(5) ? function : gk_generic(function, gk_type_name(cx, "T"));
}

static gk_node *reread(const char *text) {
    gk_node *tree = gk_parse(cx, "printed.gk", text);
    if (!tree) fail_msg("%s\nin\n%s", gk_error(), text);
    return tree;
}

static void printing_and_parsing_give_an_equal_tree(__attribute__((unused)) void **state) {
    seed = 1;
    for (size_t round = test_rounds(1500); round > 0; round--) {
        cx = gk_context_new();
        gk_node *tree = gk_module_of(several(declaration, 3, 1, 3));
        const char *text = gk_print(tree);
        assert_works(text);
        if (!gk_equal(reread(text), tree)) fail_msg("this reads back as another tree:\n%s", text);
        if (!gk_emit(tree, GK_CUDA)) assert_non_null(strstr(gk_error(), "error: "));
        gk_context_free(cx);
    }
}

/* Puts numbered comments at random spaces outside strings and comments. */
static int sprinkle(FILE *out, const char *text) {
    int count = 0;
    for (bool is_code = true; *text; text++) {
        is_code = *text == '\n' || (is_code && *text != '"' && strncmp(text, "//", 2) != 0);
        fputc(*text, out);
        if (is_code && strchr(" (\n", *text) && !below(12))
            fprintf(out, PICK("/* #%d# */", "// #%d#\n", "\n\n/* #%d#\n more */\n\n"), count++);
    }
    return count;
}

static void formatting_settles_and_loses_no_comment(__attribute__((unused)) void **state) {
    seed = 2;
    for (size_t round = test_rounds(700); round > 0; round--) {
        cx = gk_context_new();
        char *untidy = NULL, mark[20];
        size_t length = 0;
        FILE *out = open_memstream(&untidy, &length);
        int count = sprinkle(out, gk_print(gk_module_of(several(declaration, 2, 1, 2))));
        fclose(out);
        gk_node *tree = reread(untidy);
        const char *tidy = gk_print(tree);
        for (int i = 0; i < count; i++) {
            snprintf(mark, sizeof mark, "#%d#", i);
            if (!strstr(tidy, mark)) fail_msg("%s is lost from\n%s", mark, untidy);
        }
        if (!gk_equal(reread(tidy), tree)) fail_msg("formatting changes\n%s\nto\n%s", untidy, tidy);
        assert_string_equal(gk_print(reread(tidy)), tidy);
        free(untidy);
        gk_context_free(cx);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(printing_and_parsing_give_an_equal_tree),
                                       cmocka_unit_test(formatting_settles_and_loses_no_comment)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

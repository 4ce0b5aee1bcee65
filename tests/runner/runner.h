/* The runner of the language tests. tests/README.md has the format of their files. */
#ifndef TESTS_RUNNER_H
#define TESTS_RUNNER_H

#include <gk/gk.h>

enum { MAX_WORDS = 64, MAX_DEVICES = 16 };

/* A `//!` comment, with its continuation lines joined and split at the spaces outside brackets and quotes. */
typedef struct directive {
    int line;
    size_t count;
    char *words[MAX_WORDS];
    char *text;
} directive;

/* One module of a file. Its source starts with empty lines, so that its line numbers are the file's. */
typedef struct test_case {
    const char *path;
    int line;
    char *source;
    directive options; /* the `case` directive: its word, then options */
    directive *directives;
    size_t count;
} test_case;

/* main.c */
void *allocate(size_t count, size_t size);
bool failure(const test_case *c, int line, const char *format, ...) __attribute__((format(printf, 3, 4)));

/* cases.c */
size_t read_cases(const char *path, test_case **cases);
void free_cases(test_case *cases, size_t count);
bool is_directive(const directive *d, const char *word);

/* Parses the case with its options, in a new context that the caller frees. A NULL profile means -O0. */
gk_node *parse_case(const test_case *c, const char *profile, gk_context **cx);

/* compile.c */
bool expects_errors(const test_case *c);
bool check_errors(const test_case *c);
bool check_emitted(const test_case *c, const char *folder);

/* values.c */
typedef struct value {
    gk_type type; /* never a vector: lanes are a last axis */
    gk_shape shape;
    size_t count;
    void *data;
} value;

gk_type written_type(const char *text); /* the `float` of `float:[1,2]`, or GK_NO_TYPE */
bool parse_value(const char *text, gk_type type, value *v);
value new_value(gk_type type, gk_shape shape);
void fill_random(value *v, uint64_t seed);

/* Returns NULL, or static text that says where they differ. An `expected` with no axes stands for every element. */
const char *value_difference(const value *actual, const value *expected, bool roughly);

/* run.c */
bool run_case(const test_case *c, gk_device *device);

#endif

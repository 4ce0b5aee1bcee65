/* Splitting a test file into cases and directives, and parsing a case with its options. */
#include "runner.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_FILE_BYTES = 1 << 20 };

static bool starts(const char *text, const char *prefix) { return strncmp(text, prefix, strlen(prefix)) == 0; }

static const char *next_line(const char *at) {
    at += strcspn(at, "\n");
    return at + (*at == '\n');
}

bool is_directive(const directive *d, const char *word) { return d->count && strcmp(d->words[0], word) == 0; }

/* Quotes are dropped. Between them, \n is a new line. */
static void split_words(directive *d) {
    char *to = d->text;
    for (const char *from = d->text; *(from += strspn(from, " \r\n")) && d->count < MAX_WORDS;) {
        d->words[d->count++] = to;
        bool quoted = false;
        for (int depth = 0; *from && (quoted || depth || !strchr(" \r\n", *from)); from++) {
            if (!quoted) depth += (*from == '[') - (*from == ']');
            if (*from == '"') {
                quoted = !quoted;
            } else if (starts(from, "\\n")) {
                *to++ = '\n';
                from++;
            } else {
                *to++ = *from;
            }
        }
        from += *from != 0;
        *to++ = 0;
    }
}

static directive read_directive(const char *at, int line) {
    directive d = {line, .text = allocate(strlen(at) + 1, 1)};
    do {
        strncat(d.text, at + 3, (size_t)(next_line(at) - at - 3));
        at = next_line(at);
    } while (starts(at, "//!  "));
    split_words(&d);
    return d;
}

static size_t split_cases(const char *path, const char *text, test_case *cases, size_t most) {
    size_t count = 0, length = 0;
    int line = 1;
    for (const char *at = text; *at; at = next_line(at), line++) {
        bool opens = starts(at, "//! case");
        if (opens || !count) {
            cases[count] = (test_case){path, line, allocate(strlen(text) + 1, 1)};
            cases[count].directives = allocate(most, sizeof(directive));
            length = (size_t)line - 1;
            memset(cases[count++].source, '\n', length);
        }
        test_case *c = &cases[count - 1];
        if (opens) c->options = read_directive(at, line);
        if (!opens && starts(at, "//!") && !starts(at, "//!  ")) c->directives[c->count++] = read_directive(at, line);
        /* Directives are left out, so that one which looks for words in emitted source does not find itself. */
        const char *kept = starts(at, "//!") ? at + strcspn(at, "\n") : at;
        memcpy(c->source + length, kept, (size_t)(next_line(at) - kept));
        length += (size_t)(next_line(at) - kept);
    }
    return count;
}

size_t read_cases(const char *path, test_case **cases) {
    FILE *file = fopen(path, "rb");
    if (!file) {
        perror(path);
        return 0;
    }
    char *text = allocate(MAX_FILE_BYTES + 1, 1);
    size_t most = 1, size = fread(text, 1, MAX_FILE_BYTES, file);
    fclose(file);
    for (size_t i = 0; i < size; i++) most += starts(text + i, "//!");
    *cases = allocate(most, sizeof **cases);
    size_t count = split_cases(path, text, *cases, most);
    free(text);
    return count;
}

void free_cases(test_case *cases, size_t count) {
    for (size_t i = 0; i < count; i++) {
        for (size_t k = 0; k < cases[i].count; k++) free(cases[i].directives[k].text);
        free(cases[i].directives);
        free(cases[i].options.text);
        free(cases[i].source);
    }
    free(cases);
}

/* Copies the NAME of NAME=VALUE, and returns the VALUE. */
static const char *split_pair(const char *pair, char name[256]) {
    size_t length = strcspn(pair, "=");
    snprintf(name, 256, "%.*s", (int)length, pair);
    return pair + length + (pair[length] == '=');
}

static void set_option(const test_case *c, gk_context *cx, const char *word, const char *next) {
    static const char *const SWITCHES[] = {[GK_PLAIN] = "-O0",
                                           [GK_EXACT] = "--exact",
                                           [GK_FAST_MATH] = "--fast-math",
                                           [GK_UNCHECKED] = "--unchecked",
                                           [GK_CHECKED] = "--checked",
                                           [GK_DEBUG] = "--debug"};
    char text[4096];
    for (size_t i = 0; i < sizeof SWITCHES / sizeof SWITCHES[0]; i++)
        if (SWITCHES[i] && strcmp(word, SWITCHES[i]) == 0) gk_set_option(cx, (gk_option)i, true);
    if (strcmp(word, "-D") == 0) gk_define(cx, text, split_pair(next, text));
    if (strcmp(word, "-I") == 0) {
        const char *slash = strrchr(c->path, '/');
        snprintf(text, sizeof text, "%.*s%s", slash ? (int)(slash + 1 - c->path) : 0, c->path, next);
        gk_add_import_folder(cx, text);
    }
}

gk_node *parse_case(const test_case *c, const char *profile, gk_context **cx) {
    const directive *o = &c->options;
    char name[256];
    *cx = gk_context_new();
    gk_set_profile(*cx, profile);
    gk_set_option(*cx, GK_PLAIN, !profile);
    for (size_t i = 1; i < o->count; i++) set_option(c, *cx, o->words[i], i + 1 < o->count ? o->words[i + 1] : "");
    gk_node *tree = gk_parse(*cx, c->path, c->source);
    for (size_t i = 1; i + 1 < o->count; i++)
        if (strcmp(o->words[i], "--retype") == 0) tree = gk_retype(tree, name, split_pair(o->words[i + 1], name));
    return tree;
}

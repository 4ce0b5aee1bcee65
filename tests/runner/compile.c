/* What is tested with no device: expected errors, emitted source, and that a printed tree is valid gk. */
#include "runner.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char MARK[] = "// error: ";

bool expects_errors(const test_case *c) { return strstr(c->source, MARK) != NULL; }

static size_t occurrences(const char *text, const char *words) {
    size_t count = 0;
    for (; (text = strstr(text, words)); text++) count++;
    return count;
}

/* Whether a diagnostic for `line` has each of the phrases between " ... ". Its quoted source does not count. */
static bool is_reported(const test_case *c, const char *message, int line, char *phrases) {
    char place[4200], own[4096] = "";
    snprintf(place, sizeof place, "%s:%d:", c->path, line);
    bool inside = false;
    for (int since = 0; *message; since++) {
        size_t length = strcspn(message, "\n"), used = strlen(own);
        const char *label = strstr(message, ": error: ");
        if (label && label < message + length) {
            inside = strncmp(message, place, strlen(place)) == 0;
            since = 0;
        }
        if (inside && since != 1) snprintf(own + used, sizeof own - used, "%.*s\n", (int)length, message);
        message += length + (message[length] != 0);
    }
    for (char *end = NULL; (end = strstr(phrases, " ... ")); phrases = end + 5) {
        *end = 0;
        if (!strstr(own, phrases)) return false;
    }
    return strstr(own, phrases) != NULL;
}

bool check_errors(const test_case *c) {
    gk_context *cx = NULL;
    bool passed = !gk_emit(parse_case(c, "gpu", &cx), GK_OPENCL) || failure(c, c->line, "this case was accepted");
    gk_context_free(cx);
    if (!passed) return false;
    int line = 1;
    for (const char *at = c->source; *at; line += *at++ == '\n') {
        if (strncmp(at, MARK, strlen(MARK)) != 0) continue;
        char phrases[256];
        snprintf(phrases, sizeof phrases, "%.*s", (int)strcspn(at + strlen(MARK), "\r\n"), at + strlen(MARK));
        if (!is_reported(c, gk_error(), line, phrases)) passed = failure(c, line, "this error was not reported");
    }
    if (passed && occurrences(gk_error(), ": error: ") != occurrences(c->source, MARK))
        passed = failure(c, c->line, "more errors were reported than are marked");
    if (!passed) fprintf(stderr, "%s\n", gk_error());
    return passed;
}

static bool checks_again(const test_case *c, const char *text, const char *what) {
    gk_context *cx = NULL;
    /* The text is retyped already, but still needs the options before that one. */
    test_case printed = {c->path, c->line, (char *)text, c->options};
    for (size_t i = 0; i < printed.options.count; i++)
        if (strcmp(printed.options.words[i], "--retype") == 0) printed.options.count = i;
    bool passed = gk_check(parse_case(&printed, "gpu", &cx)) != NULL;
    gk_context_free(cx);
    return passed || failure(c, c->line, "%s does not check:\n%s", what, gk_error());
}

static bool save(const test_case *c, const char *folder, const char *profile, const char *extension, const char *text) {
    char path[4096];
    const char *slash = strrchr(c->path, '/'), *name = slash ? slash + 1 : c->path;
    snprintf(path, sizeof path, "%s/%.*s_%d.%s.%s", folder, (int)strcspn(name, "."), name, c->line, profile, extension);
    FILE *file = fopen(path, "w");
    bool written = file && fputs(text, file) >= 0;
    if (file && fclose(file) != 0) written = false;
    return written || failure(c, c->line, "cannot write %s", path);
}

/* `emits TARGET "words"...` and `omits TARGET "words"...` */
static bool check_words(const test_case *c, const char *target, const char *text) {
    bool passed = true;
    for (const directive *d = c->directives; d < c->directives + c->count; d++) {
        bool wanted = is_directive(d, "emits");
        if ((!wanted && !is_directive(d, "omits")) || d->count < 2 || strcmp(d->words[1], target) != 0) continue;
        for (size_t i = 2; i < d->count; i++)
            if ((strstr(text, d->words[i]) != NULL) != wanted)
                passed = failure(c, d->line, "the %s text %s \"%s\"", target, wanted ? "lacks" : "has", d->words[i]);
    }
    return passed;
}

static bool check_profile(const test_case *c, const char *profile, const char *folder) {
    gk_context *cx = NULL;
    gk_node *tree = gk_check(parse_case(c, profile, &cx));
    if (!profile)
        gk_set_profile(cx, "gpu"); /* each target would otherwise take its own, which a source can ask about */
    const char *printed = gk_emit(tree, GK_SOURCE), *name = profile ? profile : "plain";
    bool is_main = strcmp(name, "nvidia") == 0;
    bool passed = printed ? !is_main || (checks_again(c, printed, "the printed tree") && check_words(c, "gk", printed))
                          : failure(c, c->line, "%s", gk_error());
    const char *cuda = passed ? gk_emit(tree, GK_CUDA) : NULL;
    /* A generic entry point has no source until it is called. */
    if (passed && (cuda || !strstr(gk_error(), "so an instance must be named"))) {
        const char *opencl = cuda ? gk_emit(tree, GK_OPENCL) : NULL;
        const char *lowered = opencl ? gk_emit(gk_lower(tree, GK_CUDA), GK_SOURCE) : NULL;
        passed = lowered ? checks_again(c, lowered, "the lowered tree") : failure(c, c->line, "%s", gk_error());
        if (lowered && is_main)
            passed &=
                check_words(c, "cuda", cuda) && check_words(c, "opencl", opencl) && check_words(c, "lowered", lowered);
        if (lowered && folder) passed &= save(c, folder, name, "cu", cuda) && save(c, folder, name, "cl", opencl);
    }
    gk_context_free(cx);
    return passed;
}

bool check_emitted(const test_case *c, const char *folder) {
    for (const directive *d = c->directives; d < c->directives + c->count; d++)
        if (!is_directive(d, "run") && !is_directive(d, "emits") && !is_directive(d, "omits"))
            return failure(c, d->line, "the directives are case, run, emits and omits");
    if (!c->count) return true;
    return check_profile(c, "nvidia", folder) && check_profile(c, "gpu", folder) && check_profile(c, "cpu", folder) &&
           check_profile(c, NULL, folder);
}

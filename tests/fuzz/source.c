/* From source to emitted text. Whatever the checker accepts must print as gk, lower and be emitted. */
#include "fuzz.h"

#include <gk/build.h>
#include <stdlib.h>
#include <string.h>

/* The language's rules that are enforced after checking. */
static const char *const LATE_RULES[] = {
    "different kinds of memory", "another kind of memory",     "an instance must be named", "too many copies",
    "an atomic applies to",      "moves a thread's own array", "derivatives make the code",
};

static void require_unless_late(const void *result, const char *step) {
    for (size_t i = 0; !result && i < sizeof LATE_RULES / sizeof LATE_RULES[0]; i++)
        if (strstr(gk_error(), LATE_RULES[i])) return;
    fuzz_require(result, step);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const PROFILES[] = {"cpu", "gpu", "nvidia", NULL};
    char *text = fuzz_text(data, size);
    if (!text) return -1;
    /* The length picks the options, so that every input is a plain source file. */
    gk_context *cx = gk_context_new();
    gk_set_profile(cx, PROFILES[size % 4]);
    gk_set_option(cx, GK_PLAIN, !PROFILES[size % 4]);
    gk_set_option(cx, GK_CHECKED, size / 4 % 2);
    gk_set_option(cx, GK_DEBUG, size % 32 == 7);
    gk_set_option(cx, GK_LINE_DIRECTIVES, size % 5 == 0);
    if (size % 7 == 0) gk_define(cx, "isize", "long");
    gk_node *tree = gk_check(gk_parse(cx, "fuzz.gk", text));
    if (tree) {
        fuzz_require(gk_check(gk_parse(cx, "printed.gk", gk_emit(tree, GK_SOURCE))), "reading the printed tree");
        require_unless_late(gk_emit(tree, size / 8 % 2 ? GK_CUDA : GK_OPENCL), "emitting");
        /* Launchers refuse some modules, such as those with no entry point. */
        if (size % 3 == 0)
            gk_emit_launchers(tree, size % 2 ? GK_CUDA : GK_OPENCL, (gk_output_names){"a", "a.h", "a.c"});
    }
    gk_context_free(cx);
    free(text);
    return 0;
}

/* Quotation, matching and rules. An input is a pattern, "=>", its replacement, a line break, and a module. */
#include "fuzz.h"

#include <gk/rewrite.h>
#include <stdlib.h>
#include <string.h>

static void quote(gk_context *cx, const char *text) {
    gk_node *x = gk_name(cx, "x"), *y = gk_parse_expression(cx, "a[i] + 1");
    gk_node *list = gk_list(cx, 2, (gk_node *[]){x, y}), *statement = GK_STMT(cx, "x += $y;", {"y", y});
    const gk_binding holes[] = {{"x", x}, {"y", y}, {"rest_", list}, {"s", statement}, {0}};
    gk_emit(gk_quote_expression(cx, text, holes), GK_SOURCE);
    gk_emit(gk_quote_statements(cx, text, holes), GK_SOURCE);
    gk_emit(gk_quote_declarations(cx, text, holes), GK_SOURCE);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *from = fuzz_text(data, size), *to = from ? strstr(from, "=>") : NULL, *source = to ? strchr(to, '\n') : NULL;
    if (source) {
        *to = *source = '\0';
        gk_context *cx = gk_context_new();
        quote(cx, from);
        gk_node *tree = gk_check(GK_APPLY_RULES(gk_parse(cx, "fuzz.gk", source + 1), {from, to + 2}));
        if (tree)
            fuzz_require(gk_check(gk_parse(cx, "printed.gk", gk_emit(tree, GK_SOURCE))), "reading the printed tree");
        gk_context_free(cx);
    }
    free(from);
    return source ? 0 : -1;
}

/* Quotation, substitution and matching for users. */
#include "ast/print.h"
#include "passes/symbolic/symbolic.h"

#include <string.h>

gk_node *gki_user_pattern(gk_context *cx, const char *origin, const char *text) {
    size_t length = strlen(text);
    while (length > 0 && strchr(" \t\r\n", text[length - 1])) length--;
    bool statements = length > 0 && strchr(";}", text[length - 1]);
    return gki_pattern(cx, origin, text, statements ? GKI_STATEMENT_SYNTAX : GKI_EXPRESSION_SYNTAX);
}

size_t gki_count_uses(const gk_node *tree, const char *name) {
    size_t count = tree->name == name && (tree->kind == GK_NAME || gki_is_hole(tree));
    GKI_EACH (kid, tree) count += gki_count_uses(kid, name);
    return count;
}

static const char *hole_name(gk_context *cx, const char *name) {
    char text[64] = "$";
    size_t length = strlen(name += name[0] == '$');
    if (length + 2 > sizeof text) return gki_format(cx, "$%s", name);
    memcpy(text + 1, name, length + 1);
    return gki_intern(cx, text);
}

/* A function's hole keeps its own name through substitution, which leaves its calls easy to find. */
typedef struct quotation {
    gki_map functions; /* by hole */
    gki_names names;
    bool is_confined; /* no statement can be put before this place */
} quotation;

static gk_node *inline_holes(gk_node *node, void *data) {
    quotation *q = data;
    bool was_confined = q->is_confined;
    if (node->kind == GK_SELECT || node->kind == GK_GENERATOR || node->kind == GK_INDEX_BLOCK ||
        node->kind == GK_PARAMETER)
        q->is_confined = true;
    if (node->kind == GK_BLOCK) q->is_confined = false;
    node = gki_map_kids(node, inline_holes, q);
    q->is_confined = was_confined;
    gk_node *function = gki_is_hole(node) ? gki_map_get(&q->functions, node->name) : NULL;
    if (!function) return node;
    if (node->kind != GK_CALL_OF) return gki_renamed(node, function->name);
    const gk_node *parameters = function->kids[GKI_PARAMETERS];
    if (node->count != parameters->count || gki_contains_kind((gk_node *)parameters, GK_ARRAY_TYPE))
        gki_fail(node->cx, node->span, "to be inlined here, '%s' needs %u parameters and no array among them",
                 function->name, node->count);
    gk_node *body = gki_inline_call(&q->names, function, node, (gki_bindings){0}, q->is_confined);
    if (!body) gki_fail(node->cx, node->span, "'%s' needs statements, which cannot stand here", function->name);
    return body;
}

static gk_node *check_shape(gk_node *node, void *data) {
    (void)data;
    return gki_shaped(node);
}

static gk_node *fill_holes(gk_node *pattern, const gk_binding holes[], gki_syntax syntax) {
    gk_context *cx = pattern->cx;
    quotation q = {.names = {cx}, .is_confined = syntax != GKI_STATEMENT_SYNTAX};
    gki_binding bindings[2 * GKI_MAX_HOLES] = {{0}};
    size_t count = 0;
    for (size_t i = 0; holes && holes[i].name; i++) {
        if (i == GKI_MAX_HOLES) GKI_REFUSE(cx, "a pattern has at most %d holes", GKI_MAX_HOLES);
        gki_binding hole = {hole_name(cx, holes[i].name), gki_own(cx, holes[i].value)};
        if (hole.value->kind == GK_FUNCTION) {
            gki_map_put(cx, &q.functions, hole.name, hole.value);
            /* Under a name that no text has, the function still keeps its free names from being captured. */
            bindings[count++] = (gki_binding){"", hole.value};
            hole.value = gki_name(cx, hole.name);
        }
        bindings[count++] = hole;
    }
    gk_node *tree = gki_instantiate_pattern(pattern, count, bindings, NULL);
    if (!q.functions.count) return tree;
    gki_take_names(&q.names, tree);
    for (size_t i = 0; i < count; i++) gki_take_names(&q.names, bindings[i].value);
    return gki_rewrite(gki_flatten(inline_holes(tree, &q), &q.names), check_shape, NULL);
}

static gk_node *quote(gk_context *cx, const char *text, const gk_binding holes[], gki_syntax syntax) {
    static const char *const ORIGINS[] = {"<GK_DECL>", "<GK_STMT>", "<GK_EXPR>"};
    gk_node *pattern = syntax == GKI_MODULE_SYNTAX
                           ? gki_parse_source(cx, gki_add_source(cx, ORIGINS[syntax], text, strlen(text)), syntax, true)
                           : gki_pattern(cx, ORIGINS[syntax], text, syntax);
    if (syntax == GKI_MODULE_SYNTAX && gki_contains_kind(pattern, GK_IMPORT))
        GKI_REFUSE(cx, "a quotation reads no file; use gk_import");
    gk_node *tree = fill_holes(pattern, holes, syntax);
    if (syntax == GKI_EXPRESSION_SYNTAX) {
        if (!gki_is_expression(tree))
            GKI_REFUSE(cx, "this gives a '%s', which is no expression", gk_kind_text(tree->kind));
        return tree;
    }
    if (tree->count == 1) return tree->kids[0];
    return tree->kind == GK_LIST ? tree : gki_make(cx, GK_LIST, tree->count, tree->kids);
}

static bool has_values(const gk_binding bindings[]) {
    for (; bindings && bindings->name; bindings++)
        if (!bindings->value) return false;
    return true;
}

gk_node *gk_quote_expression(gk_context *cx, const char *text, const gk_binding holes[]) {
    GKI_REQUIRE(cx && text && has_values(holes), NULL);
    GKI_ENTER(cx, NULL);
    return GKI_LEAVE(quote(cx, text, holes, GKI_EXPRESSION_SYNTAX));
}

gk_node *gk_quote_statements(gk_context *cx, const char *text, const gk_binding holes[]) {
    GKI_REQUIRE(cx && text && has_values(holes), NULL);
    GKI_ENTER(cx, NULL);
    return GKI_LEAVE(quote(cx, text, holes, GKI_STATEMENT_SYNTAX));
}

gk_node *gk_quote_declarations(gk_context *cx, const char *text, const gk_binding holes[]) {
    GKI_REQUIRE(cx && text && has_values(holes), NULL);
    GKI_ENTER(cx, NULL);
    return GKI_LEAVE(quote(cx, text, holes, GKI_MODULE_SYNTAX));
}

gk_node *gk_substitute(gk_node *tree, const gk_binding variables[]) {
    GKI_REQUIRE(tree && variables && has_values(variables), NULL);
    gk_context *cx = tree->cx;
    GKI_ENTER(cx, NULL);
    gki_bindings bindings = {0};
    for (const gk_binding *variable = variables; variable->name; variable++)
        GKI_PUSH(cx, &bindings, (gki_binding){gki_word(cx, variable->name), gki_own(cx, variable->value)});
    return GKI_LEAVE(gki_instantiate_pattern(tree, bindings.count, bindings.items, NULL));
}

/* A name is new if interning it adds to the table. After a few suffixes they jump to the table's size, so many
 * names from one stem take linear time. */
gk_node *gk_fresh_name(gk_context *cx, const char *stem) {
    GKI_REQUIRE(cx && stem, NULL);
    GKI_ENTER(cx, NULL);
    size_t known = cx->name_count;
    const char *name = gki_word(cx, stem);
    for (size_t tried = 2; cx->name_count == known; tried++)
        name = gki_format(cx, "%s_%zu", stem, tried < 10 ? tried : known + tried);
    return GKI_LEAVE(gki_name(cx, name));
}

gk_node *gk_literal(gk_context *cx, const char *spelling) {
    GKI_REQUIRE(cx && spelling, NULL);
    GKI_ENTER(cx, NULL);
    gk_node *literal = gki_pattern(cx, "<gk_literal>", spelling, GKI_EXPRESSION_SYNTAX);
    if (literal->kind != GK_LITERAL) GKI_REFUSE(cx, "'%.60s' is no literal", spelling);
    return GKI_LEAVE(literal);
}

gk_node *gk_import(gk_context *cx, const char *path) {
    GKI_REQUIRE(cx && path, NULL);
    GKI_ENTER(cx, NULL);
    const char *text = GKI_LEAVE(gki_print(gki_make_named(cx, GK_IMPORT, path, 0, NULL)));
    return gk_child(gk_parse(cx, "<gk_import>", text), 0);
}

static bool match(gk_node *node, const char *text, const gk_capture captures[]) {
    gk_context *cx = node->cx;
    gk_node *pattern = gki_user_pattern(cx, "<GK_MATCH>", text);
    for (const gk_capture *capture = captures; capture && capture->name; capture++) {
        if (!gki_count_uses(pattern, hole_name(cx, capture->name)))
            GKI_REFUSE(cx, "'%.200s' has no hole %s", text, hole_name(cx, capture->name));
        if (!capture->value) GKI_REFUSE(cx, "the capture of '%s' is NULL", capture->name);
    }
    gki_match found;
    found.count = 0;
    found.by_value = false;
    bool is_many = node->kind == GK_LIST || (node->kind == GK_BLOCK && pattern->count != 1);
    if (pattern->kind != GK_LIST
            ? !gki_is_expression(node) || !gki_matches(&found, pattern, node)
            : !gki_matches_items(&found, pattern, is_many ? node->count : 1, is_many ? node->kids : &node))
        return false;
    for (const gk_capture *capture = captures; capture && capture->name; capture++)
        *capture->value = gki_matched(&found, hole_name(cx, capture->name));
    return true;
}

bool gk_match(gk_node *node, const char *pattern, const gk_capture captures[]) {
    GKI_REQUIRE(node && pattern, false);
    gk_context *cx = node->cx;
    GKI_ENTER(cx, false);
    if (frame.outer) gki_stop_on_bad_pattern(cx);
    gki_note_bad_pattern(cx, true);
    bool matches = match(node, pattern, captures);
    gki_note_bad_pattern(cx, false);
    GKI_LEAVE(NULL);
    return matches;
}

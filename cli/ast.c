/* `gkc ast`: the tree as an outline, as JSON or as a Graphviz graph. */
#include "command.h"

#include <stdio.h>

static const char *const QUALIFIERS[] = {"const", "shared", "first_excluded", "end_included", "texture"};
static const char *const BOUNDARIES[] = {"", "zero", "clamp", "wrap", "mirror"};
enum { QUALIFIER_COUNT = sizeof QUALIFIERS / sizeof QUALIFIERS[0] };

/* The length of the UTF-8 character that starts here, or 0 if none does. */
static int character_length(const unsigned char *c) {
    int length = *c < 0x80 ? 1 : *c < 0xc2 ? 0 : *c < 0xe0 ? 2 : *c < 0xf0 ? 3 : *c < 0xf5 ? 4 : 0;
    for (int i = 1; i < length; i++)
        if ((c[i] & 0xc0) != 0x80) return 0;
    return length;
}

/* What can stand between quotes, in JSON and in Graphviz. */
static void put_escaped(const char *text) {
    for (const unsigned char *c = (const unsigned char *)text; *c;) {
        int length = character_length(c);
        if (*c == '"' || *c == '\\' || *c == '\n')
            printf("\\%c", *c == '\n' ? 'n' : *c);
        else if (*c < ' ' || !length)
            printf("\\u%04x", *c);
        else
            fwrite(c, 1, (size_t)length, stdout);
        c += length ? length : 1;
    }
}

static const char *type_text(const gk_node *node) {
    const char *text = gk_print(gk_type_of(node));
    return text ? text : "";
}

static void put_word(const char *before, const char *word) {
    if (!word[0]) return;
    fputs(before, stdout);
    put_escaped(word);
}

static void put_label(const gk_node *node) {
    fputs(gk_kind_text(gk_kind_of(node)), stdout);
    for (int i = 0; i < QUALIFIER_COUNT; i++)
        if (gk_qualifiers_of(node) >> i & 1) put_word(" ", QUALIFIERS[i]);
    put_word(" ", gk_name_of(node));
    put_word(" ", gk_operator_of(node));
    put_word(" ", BOUNDARIES[gk_boundary_of(node)]);
    if (gk_kind_of(node) < GK_TYPE_NAME || gk_kind_of(node) > GK_ARRAY_TYPE) put_word(" : ", type_text(node));
}

static void put_outline(const gk_node *node, int depth) {
    gk_span span = gk_span_of(node);
    printf("%*s", 2 * depth, "");
    put_label(node);
    if (span.path) printf("  @%d:%d", span.line, span.column);
    putchar('\n');
    for (size_t i = 0; i < gk_child_count(node); i++) put_outline(gk_child(node, i), depth + 1);
}

static void put_member(const char *key, const char *value) {
    if (!value[0]) return;
    printf(", \"%s\": \"", key);
    put_escaped(value);
    putchar('"');
}

static void put_json(const gk_node *node) {
    gk_span span = gk_span_of(node);
    printf("{\"kind\": \"%s\"", gk_kind_text(gk_kind_of(node)));
    put_member("name", gk_name_of(node));
    put_member("operator", gk_operator_of(node));
    put_member("boundary", BOUNDARIES[gk_boundary_of(node)]);
    put_member("type", type_text(node));
    for (int i = 0; i < QUALIFIER_COUNT; i++)
        if (gk_qualifiers_of(node) >> i & 1) printf(", \"%s\": true", QUALIFIERS[i]);
    if (span.path) printf(", \"span\": [%d, %d, %d, %d]", span.line, span.column, span.end_line, span.end_column);
    fputs(", \"children\": [", stdout);
    for (size_t i = 0; i < gk_child_count(node); i++) {
        if (i) fputs(", ", stdout);
        put_json(gk_child(node, i));
    }
    fputs("]}", stdout);
}

/* Gives the number after the last that it has used. */
static size_t put_vertex(const gk_node *node, size_t number) {
    size_t next = number + 1;
    printf("    n%zu [label=\"", number);
    put_label(node);
    puts("\"];");
    for (size_t i = 0; i < gk_child_count(node); i++) {
        printf("    n%zu -> n%zu;\n", number, next);
        next = put_vertex(gk_child(node, i), next);
    }
    return next;
}

exit_status ast_command(const options *o) {
    if (o->operands.count != 1) return misuse("ast takes one .gk file");
    if (o->json && o->dot) return misuse("--json and --dot contradict each other");
    if (o->outputs.count) return misuse("ast writes to stdout");
    gk_node *tree = gk_check(load_tree(o, o->operands.items[0]));
    if (o->lowered) tree = gk_lower(tree, GK_CUDA);
    if (!tree) return library_fault();
    if (o->json) {
        put_json(tree);
        putchar('\n');
    } else if (o->dot) {
        puts("digraph tree {\n    ordering=out;\n    node [shape=box];");
        put_vertex(tree, 0);
        puts("}");
    } else {
        put_outline(tree, 0);
    }
    return SUCCESS;
}

/* Tracing code back to the user's files, for depfiles and #line directives. */
#include "backends/origin.h"
#include "ast/print.h"
#include "support/embedded.h"
#include "support/system.h"

#include <gk/build.h>
#include <string.h>

/* Texts that are no file have names such as <quotation> and -D. */
bool gki_is_users_source(const char *path) {
    char library[GKI_PATH_BYTES] = "dsl/";
    strncat(library, path, sizeof library - sizeof "dsl/");
    return path[0] != '<' && strncmp(path, "-D", 2) != 0 && !gki_embedded(path) && !gki_embedded(library);
}

const char *gk_file_read(const gk_context *cx, size_t index) {
    char real[GKI_PATH_BYTES];
    for (size_t i = 0; cx && i < cx->sources.count; i++) {
        const char *path = cx->sources.items[i].path;
        if (gki_is_users_source(path) && gki_real_path(path, real) && index-- == 0) return path;
    }
    return NULL;
}

static bool is_users(gk_node *node, void *data) {
    const char *path = gki_locate(node->cx, node->span.begin).path;
    (void)data;
    return path && gki_is_users_source(path);
}

gki_span gki_user_span(const gk_node *tree) {
    const gk_node *first = gki_find((gk_node *)tree, is_users, NULL);
    return first ? first->span : (gki_span){0};
}

gki_place gki_user_place(const gk_node *tree) { return gki_locate(tree->cx, gki_user_span(tree).begin); }

const char *gki_file_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *gki_line_directive(gk_context *cx, int line, const char *path) {
    return gki_format(cx, "#line %d %s", line, gki_print(gki_string_literal(cx, path)));
}

/* A schedule's own statements are counted to the user's line that they are in. */
static gki_place place_within(const gk_node *node, gki_place outer) {
    gki_place place = gki_user_place(gki_is_callable(node) && node->decl ? node->decl : node);
    return place.path ? place : outer;
}

static gk_node *mark(gk_node *node, void *outer);

static gk_node *mark_each(gk_node *parent, gki_place outer) {
    gk_context *cx = parent->cx;
    gki_nodes marked = {0};
    GKI_EACH (statement, parent) {
        gki_place place = place_within(statement, outer);
        bool runs = parent->kind == GK_MODULE ? gki_is_callable(statement)
                                              : statement->kind != GK_COMMENT && statement->kind != GKI_VERBATIM;
        if (runs && place.path)
            GKI_PUSH(cx, &marked,
                     gki_make_named(cx, GKI_VERBATIM, gki_line_directive(cx, place.line, place.path), 0, NULL));
        GKI_PUSH(cx, &marked, runs ? mark(statement, &place) : statement);
    }
    return gki_rebuild(parent, marked.count, marked.items);
}

static gk_node *mark(gk_node *node, void *outer) {
    if (node->kind == GK_BLOCK || node->kind == GK_MODULE) return mark_each(node, *(gki_place *)outer);
    if (gki_is_callable(node)) return gki_with_kid(node, GKI_BODY, mark(node->kids[GKI_BODY], outer));
    if (node->kind < GK_IF || node->kind > GK_DO) return node;
    /* A directive needs a line of its own, so a lone statement gets braces. */
    for (size_t i = 0; i < node->count; i++) {
        gk_node *body = node->kids[i];
        bool is_body = node->kind == GK_IF ? i > 0 : node->kind == GK_DO ? i == 0 : i + 1 == node->count;
        if (is_body && gki_present(body))
            node = gki_with_kid(node, i,
                                mark(body->kind == GK_BLOCK ? body : gki_make(node->cx, GK_BLOCK, 1, &body), outer));
    }
    return node;
}

/* One line of gk can become several of C, and a directive counts on from where it is. So each line of code gets the
 * latest again, until its function ends. */
static const char *repeat_directives(gk_context *cx, const char *source) {
    gki_text text = {.cx = cx};
    const char *directive = NULL;
    for (const char *line = source, *next = NULL; *line; line = next) {
        const char *start = line + strspn(line, " "), *end = line + strcspn(line, "\n");
        next = end + (*end == '\n');
        if (strncmp(start, "#line ", strlen("#line ")) == 0) {
            directive = gki_intern_bytes(cx, start, (size_t)(next - start));
            continue;
        }
        if (directive && start < end && *start != '#' && strncmp(start, "//", 2) != 0) gki_append(&text, directive);
        gki_append_bytes(&text, line, (size_t)(next - line));
        if (!directive || *line != '}') continue;
        gki_appendf(&text, "%s\n", gki_line_directive(cx, 1, "<generated>"));
        directive = NULL;
    }
    return gki_string(&text);
}

const char *gki_print_traced_unit(gki_unit unit, gk_target target) {
    if (!unit.cx->options[GK_LINE_DIRECTIVES]) return gki_print_unit(&unit, target);
    unit.tree = mark(unit.tree, &(gki_place){0});
    return repeat_directives(unit.cx, gki_print_unit(&unit, target));
}

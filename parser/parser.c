/* Reading files and their imports, and quotations. */
#include "parser/parser.h"
#include "support/embedded.h"
#include "support/system.h"
#include "support/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_IMPORTS = 1000, MAX_IMPORT_DEPTH = 100 };

typedef struct importer {
    gk_context *cx;
    gki_map seen; /* files, by their real paths */
    int depth;
} importer;

static gk_node *parse_module(importer *im, gki_source source);

/* The bytes are not in the arena yet, so they are copied under a frame of their own. */
static gki_source *adopt_bytes(gk_context *cx, const char *path, const char *bytes, size_t length) {
    const char *caller = cx->frame->function;
    GKI_ENTER(cx, NULL);
    frame.function = caller;
    gki_add_source(cx, path, bytes, length);
    return GKI_LEAVE(&cx->sources.items[cx->sources.count - 1]);
}

static gki_source read_source(gk_context *cx, const char *path, gki_span wanted_at) {
    size_t length = 0;
    char *bytes = gki_read_file(path, GKI_MAX_SOURCE_BYTES + 1, &length);
    if (!bytes && wanted_at.begin) gki_fail(cx, wanted_at, "cannot read %s: %s", path, strerror(errno));
    if (!bytes) {
        gki_error("cannot read %s: %s", path, strerror(errno));
        gki_raise(cx);
    }
    const gki_source *source = adopt_bytes(cx, path, bytes, length);
    free(bytes);
    if (!source) gki_raise(cx);
    return *source;
}

static bool first_sight(importer *im, const char *path, bool on_disk) {
    char real[GKI_PATH_BYTES];
    const char *key = gki_intern(im->cx, on_disk && gki_real_path(path, real) ? real : path);
    if (gki_map_get(&im->seen, key)) return false;
    gki_map_put(im->cx, &im->seen, key, key);
    return true;
}

static const char *find_import(gk_context *cx, const gk_node *import, const char *importing) {
    char real[GKI_PATH_BYTES];
    const char *slash = import->name[0] == '/' ? NULL : strrchr(importing, '/');
    const char *path = gki_format(cx, "%.*s%s", slash ? (int)(slash + 1 - importing) : 0, importing, import->name);
    for (size_t i = 0; !gki_real_path(path, real); i++) {
        if (i == cx->import_folders.count)
            gki_fail(cx, import->span, "cannot find \"%s\" beside this file or in an import folder", import->name);
        path = gki_format(cx, "%s/%s", cx->import_folders.items[i], import->name);
    }
    return path;
}

static gk_node *read_import(importer *im, gk_node *import, const char *importing) {
    gk_context *cx = im->cx;
    bool built_in = strncmp(import->name, "std/", 4) == 0;
    const char *text = built_in ? gki_embedded(gki_format(cx, "dsl/%s", import->name)) : NULL;
    if (built_in && !text) gki_fail(cx, import->span, "the library has no \"%s\"", import->name);
    const char *path = built_in ? import->name : find_import(cx, import, importing);
    if (!first_sight(im, path, !built_in)) return import;
    if (im->seen.count > MAX_IMPORTS + 1) gki_fail(cx, import->span, "more than %d files are imported", MAX_IMPORTS);
    if (++im->depth > MAX_IMPORT_DEPTH) gki_fail(cx, import->span, "imports nest over %d deep", MAX_IMPORT_DEPTH);
    gk_node *module =
        parse_module(im, text ? gki_add_source(cx, path, text, strlen(text)) : read_source(cx, path, import->span));
    im->depth--;
    return gki_rebuild(import, module->count, module->kids);
}

static gk_node *parse_module(importer *im, gki_source source) {
    gk_node *module = gki_parse_source(im->cx, source, GKI_MODULE_SYNTAX, false);
    for (size_t i = 0; i < module->count; i++)
        if (module->kids[i]->kind == GK_IMPORT) module->kids[i] = read_import(im, module->kids[i], source.path);
    return gki_seal(module);
}

static gk_node *parse_with_imports(gk_context *cx, gki_source source) {
    importer im = {.cx = cx};
    first_sight(&im, source.path, true);
    return parse_module(&im, source);
}

gk_node *gk_parse_file(gk_context *cx, const char *path) {
    GKI_REQUIRE(cx && path, NULL);
    GKI_ENTER(cx, NULL);
    return GKI_LEAVE(parse_with_imports(cx, read_source(cx, path, (gki_span){0})));
}

gk_node *gk_parse(gk_context *cx, const char *name, const char *source) {
    GKI_REQUIRE(cx && name && source, NULL);
    GKI_ENTER(cx, NULL);
    return GKI_LEAVE(parse_with_imports(cx, gki_add_source(cx, name, source, strlen(source))));
}

gk_node *gki_parse_text(gk_context *cx, const char *origin, const char *text, gki_syntax syntax) {
    return gki_parse_source(cx, gki_add_source(cx, origin, text, strlen(text)), syntax, false);
}

gk_node *gk_parse_expression(gk_context *cx, const char *source) {
    GKI_REQUIRE(cx && source, NULL);
    GKI_ENTER(cx, NULL);
    return GKI_LEAVE(gki_parse_text(cx, "<expression>", source, GKI_EXPRESSION_SYNTAX));
}

gk_node *gki_pattern(gk_context *cx, const char *origin, const char *text, gki_syntax syntax) {
    /* A text has a key for each syntax. */
    const char *key = gki_intern(cx, text) + (syntax == GKI_EXPRESSION_SYNTAX);
    gk_node *pattern = gki_map_get(&cx->quotations, key);
    if (!pattern) {
        pattern = gki_parse_source(cx, gki_add_source(cx, origin, text, strlen(text)), syntax, true);
        gki_map_put(cx, &cx->quotations, key, pattern);
    }
    return pattern;
}

/* Parsing is a third of a small compile, so only the declaration that is wanted is parsed. In a template file, each
 * starts a line with "type name" and ends at the first line that starts with "}", or on its own line. */
static const char *find_declaration(const char *text, const char *name) {
    size_t length = strlen(name);
    for (const char *line = text; *line; line += strcspn(line, "\n") + 1) {
        const char *word = line + strcspn(line, " \n") + 1;
        if (!strchr(" /}\n", *line) && strncmp(word, name, length) == 0 && strchr("( ", word[length])) return line;
    }
    return NULL;
}

static gk_node *parse_declaration(gk_context *cx, const char *path, const char *text, const char *start) {
    const gki_source *file = gki_map_get(&cx->quotations, path = gki_intern(cx, path));
    if (!file) {
        gki_source *added = GKI_NEW(cx, gki_source, 1);
        *added = gki_add_source(cx, path, text, strlen(text));
        gki_map_put(cx, &cx->quotations, path, file = added);
    }
    const char *end = strchr(start, '\n');
    if (end[-1] != '}') end = strchr(strstr(start, "\n}") + 1, '\n');
    gki_source part = {path, gki_intern_bytes(cx, start, (size_t)(end - start)), file->start + (uint32_t)(start - text),
                       (uint32_t)(end - start)};
    return gki_parse_source(cx, part, GKI_MODULE_SYNTAX, true)->kids[0];
}

gk_node *gki_template(gk_context *cx, const char *path, const char *name) {
    const char *text = gki_embedded(path), *start = find_declaration(text, name);
    if (!start) gki_fail(cx, (gki_span){0}, "%s has no template '%s'", path, name);
    gk_node *decl = gki_map_get(&cx->quotations, start);
    if (!decl) gki_map_put(cx, &cx->quotations, start, decl = parse_declaration(cx, path, text, start));
    return decl;
}

static gk_node *rename_variable(gk_node *node, void *data) {
    const char *const *names = data;
    bool is_variable = node->kind == GK_NAME || gki_declares_variable(node);
    return is_variable && node->name == names[0] ? gki_renamed(node, names[1]) : node;
}

/* A fragment's outermost variables stay in scope after it, among code that its substitution never sees. So they take
 * names that nothing else in the module has, or will get. */
static gk_node *with_own_names(gk_node *template, gki_names *taken) {
    gk_node *body = template;
    GKI_EACH (statement, template) {
        if (!taken || statement->kind != GK_VARIABLE || gki_is_hole(statement)) continue;
        const char *names[] = {statement->name, gki_fresh(taken, statement->name)};
        /* Nor may the new name be that of one of the template's inner variables. */
        while (names[1] != names[0] && gki_mentions(template, names[1])) names[1] = gki_fresh(taken, names[0]);
        if (names[1] != names[0]) body = gki_rewrite(body, rename_variable, (void *)names);
    }
    return body;
}

gk_node *gki_fragment(gk_context *cx, const char *path, const char *name, size_t count, const gki_binding bindings[]) {
    gk_node *template = with_own_names(gki_template(cx, path, name)->kids[GKI_BODY], cx->lowered_names);
    const gk_node *body = gki_substitute(template, count, bindings);
    return gki_make(cx, GK_LIST, body->count, body->kids);
}

/* The files that native source includes. Neither NVRTC nor OpenCL says which it read, so the text is searched. That
 * finds too many, which does no harm: every file of each name in every folder, whatever #if may say. */
#include "runtime/native/native.h"

#define XXH_INLINE_ALL
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum { MAX_HEADER_BYTES = 64 << 20 };

typedef struct search {
    gk_context *cx;
    const gki_native_source *source;
    gki_map seen; /* paths */
    gki_words found;
    bool is_complete;
} search;

/* The folder's name is made real, so that a cycle through ".." or a link ends. */
static void consider(search *s, const char *folder, const char *name) {
    char real[GKI_PATH_BYTES];
    const char *path = name[0] == '/' ? name : gki_format(s->cx, "%s/%s", folder, name), *base = strrchr(path, '/');
    if (!gki_real_path(path, real) || !gki_real_path(gki_format(s->cx, "%.*s/", (int)(base - path), path), real))
        return;
    path = gki_format(s->cx, "%s%s", real, base);
    if (gki_map_get(&s->seen, path)) return;
    gki_map_put(s->cx, &s->seen, path, path);
    GKI_PUSH(s->cx, &s->found, path);
}

static const char *skip_blanks(const char *at) {
    for (;;) {
        at += strspn(at, " \t\f\v(");
        const char *end = strncmp(at, "/*", 2) == 0 ? strstr(at + 2, "*/") : NULL;
        if (!end) return at;
        at = end + 2;
    }
}

/* Just past "#include", "__has_include" or either with "_next"; or NULL. */
static const char *after_directive(const char *at) {
    const char *word = *at == '#' ? skip_blanks(at + 1) : strncmp(at, "__has_", 6) == 0 ? at + 6 : "";
    if (strncmp(word, "include", 7) != 0) return NULL;
    return word + (strncmp(word + 7, "_next", 5) == 0 ? 12 : 7);
}

static const char *joined_lines(gk_context *cx, const char *text, size_t length) {
    char *joined = gki_allocate(cx, length + 1), *end = joined;
    for (size_t i = 0; i < length; i++) {
        size_t next = i + 1 + (i + 1 < length && text[i + 1] == '\r');
        if (text[i] == '\\' && next < length && text[next] == '\n')
            i = next;
        else if (text[i])
            *end++ = text[i];
    }
    return joined;
}

static void scan(search *s, const char *folder, const char *text) {
    for (const char *at = text; (at = strpbrk(at, "#_")); at++) {
        const char *name = after_directive(at);
        if (!name) continue;
        name = skip_blanks(name);
        if (*name != '"' && *name != '<') {
            s->is_complete &= *name == ')' || *name == '\n' || *name == '\r';
            continue;
        }
        name = gki_intern_bytes(s->cx, name + 1, strcspn(name + 1, *name == '"' ? "\"\n" : ">\n"));
        /* Compilers also look in these two. */
        consider(s, ".", name);
        consider(s, "/usr/local/include", name);
        consider(s, folder, name);
        for (size_t i = 0; i < s->source->folders.count; i++) consider(s, s->source->folders.items[i], name);
    }
}

static const char *keep(gk_context *cx, const char *bytes, size_t length) {
    GKI_ENTER(cx, NULL);
    return GKI_LEAVE(joined_lines(cx, bytes, length));
}

/* It has a context of its own, because headers can be large. */
static bool hash_includes(search *s, uint64_t *hash) {
    GKI_ENTER(s->cx, false);
    for (size_t i = 0; i < s->source->folders.count; i++)
        *hash = XXH3_64bits_withSeed(s->source->folders.items[i], strlen(s->source->folders.items[i]), *hash);
    scan(s, ".", joined_lines(s->cx, s->source->text, strlen(s->source->text)));
    if (!s->found.count) *hash = 0;
    for (size_t i = 0; i < s->found.count; i++) {
        const char *path = s->found.items[i];
        size_t length = 0;
        char *bytes = gki_read_file(path, MAX_HEADER_BYTES, &length);
        if (!bytes && errno == ENOMEM) s->is_complete = false;
        if (!bytes) continue;
        *hash = XXH3_64bits_withSeed(bytes, length, XXH3_64bits_withSeed(path, strlen(path), *hash));
        const char *text = keep(s->cx, bytes, length);
        free(bytes);
        if (!text || length == MAX_HEADER_BYTES) gki_raise(s->cx);
        scan(s, gki_intern_bytes(s->cx, path, (size_t)(strrchr(path, '/') - path)), text);
    }
    GKI_LEAVE(NULL);
    return s->is_complete;
}

uint64_t gki_hash_includes(const gki_native_source *source) {
    search s = {gk_context_new(), source, .is_complete = true};
    uint64_t hash = 0;
    bool is_known = s.cx && hash_includes(&s, &hash);
    gk_context_free(s.cx);
    return is_known ? hash : XXH3_64bits(&(double){gki_seconds()}, sizeof(double));
}

gk_status gki_link_folders(const gki_native_source *source, char folder[GKI_FOLDER_BYTES]) {
    char link[GKI_PATH_BYTES];
    if (!gki_make_temporary_folder(folder)) return gki_error("no temporary folder can be made: %s", strerror(errno));
    for (size_t i = 0; i < source->folders.count; i++) {
        snprintf(link, sizeof link, "%s/%zu", folder, i);
        if (gki_make_link(source->folders.items[i], link)) continue;
        gki_error("the link %s cannot be made: %s", link, strerror(errno));
        gki_remove_flat_folder(folder);
        return GK_FAILED;
    }
    return GK_OK;
}

/* The first folder that has it, or one past the last. */
static size_t folder_with(const gki_native_source *source, const char *name, int length) {
    char path[GKI_PATH_BYTES], real[GKI_PATH_BYTES];
    size_t i = 0;
    for (; i < source->folders.count; i++)
        if (snprintf(path, sizeof path, "%s/%.*s", source->folders.items[i], length, name) < (int)sizeof path &&
            gki_real_path(path, real))
            break;
    return i;
}

char *gki_resolve_includes(const gki_native_source *source, const char *folder) {
    char *text = NULL;
    size_t bytes = 0;
    const char *rest = source->text;
    FILE *file = open_memstream(&text, &bytes);
    if (!file) return NULL;
    for (const char *at = rest; (at = strchr(at, '#')); at++) {
        const char *name = after_directive(at);
        if (!name || *(name = skip_blanks(name)) != '"' || *++name == '/' || name < rest) continue;
        size_t index = folder_with(source, name, (int)strcspn(name, "\"\n"));
        if (index == source->folders.count) continue;
        fprintf(file, "%.*s%s/%zu/", (int)(name - rest), rest, folder, index);
        rest = name;
    }
    fputs(rest, file);
    return gki_finish_text(file, &text);
}

char *gki_finish_text(FILE *file, char **text) {
    if (!(ferror(file) | fclose(file))) return *text;
    free(*text);
    return NULL;
}

/* NVIDIA's OpenCL heeds no #line, and calls every source "<kernel>". */
static void append_lines(const gki_native_source *source, const char *log, const char *end) {
    static const char NAME[] = "<kernel>:";
    for (const char *at; (at = strstr(log, NAME)) && at < end;) {
        char *rest = NULL;
        long line = strtol(at + strlen(NAME), &rest, 10);
        gki_error_append("%.*s%s:%ld", (int)(at - log), log, source->name, line - source->own_lines);
        log = rest;
    }
    gki_error_append("%.*s", (int)(end - log), log);
}

gk_status gki_report_log(const gki_native_source *source, const char *compiler, const char *folder, const char *log) {
    gki_error("%s could not build %s:\n", compiler, source->name);
    for (const char *at; folder && (at = strstr(log, folder));) {
        const char *number = at + strlen(folder) + (at[strlen(folder)] == '/');
        size_t digits = strspn(number, "0123456789"), index = strtoul(number, NULL, 10);
        bool is_link = digits && index < source->folders.count;
        append_lines(source, log, at);
        gki_error_append("%s", is_link ? source->folders.items[index] : "");
        log = number + (is_link ? digits : 0);
    }
    append_lines(source, log, log + strlen(log));
    return GK_FAILED;
}

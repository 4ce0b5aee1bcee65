/* Source texts and diagnostics: "file:line:column: error: message", the line, and a caret. */
#include "support/source.h"

#include <string.h>

enum { MAX_MISTAKES = 12, SHOWN_BEFORE = 80, SHOWN_AFTER = 60 };

static const gki_span NOWHERE = {0, 0};

gki_source gki_add_source(gk_context *cx, const char *path, const char *text, size_t length) {
    const gki_source *last = cx->sources.count ? &cx->sources.items[cx->sources.count - 1] : NULL;
    uint32_t start = last ? last->start + last->length + 1 : 1;
    if (length > GKI_MAX_SOURCE_BYTES) gki_fail(cx, NOWHERE, "%s is larger than the limit of 16 MiB", path);
    if (length > INT32_MAX - start) gki_fail(cx, NOWHERE, "one context holds at most 2 GiB of source");
    const char *copy = memcpy(gki_allocate(cx, length + 1), text, length);
    gki_source source = {gki_intern(cx, path), copy, start, (uint32_t)length, NULL, 0};
    GKI_PUSH(cx, &cx->sources, source);
    return source;
}

static void find_lines(gk_context *cx, gki_source *source) {
    GKI_ARRAY(uint32_t) lines = {0};
    const char *text = source->text;
    GKI_PUSH(cx, &lines, strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
    for (uint32_t i = 0; i < source->length; i++)
        if (text[i] == '\n' || (text[i] == '\r' && text[i + 1] != '\n')) GKI_PUSH(cx, &lines, i + 1);
    source->lines = lines.items;
    source->line_count = lines.count;
}

static bool continues_a_character(char byte) { return (byte & 0xc0) == 0x80; }

gki_place gki_locate(gk_context *cx, uint32_t offset) {
    size_t index = cx->sources.count;
    while (index > 0 && cx->sources.items[index - 1].start > offset) index--;
    if (!index) return (gki_place){0};
    gki_source *source = &cx->sources.items[index - 1];
    if (!source->lines) find_lines(cx, source);
    offset -= source->start;
    size_t line = 0;
    for (size_t end = source->line_count; end - line > 1;) {
        size_t middle = (line + end) / 2;
        *(source->lines[middle] <= offset ? &line : &end) = middle;
    }
    if (offset < source->lines[line]) offset = source->lines[line];
    gki_place place = {source->path, (int)line + 1, 1, source->text + source->lines[line], source->text + offset};
    for (const char *p = place.line_text; p < place.at; p++) place.column += !continues_a_character(*p);
    return place;
}

static void show_line(gki_place place, gki_span span) {
    const char *first = place.at - place.line_text > SHOWN_BEFORE ? place.at - SHOWN_BEFORE : place.line_text;
    while (first < place.at && continues_a_character(*first)) first++;
    const char *end = place.at + strcspn(place.at, "\r\n"), *last = end;
    if (end - place.at > SHOWN_AFTER) last = place.at + SHOWN_AFTER;
    while (last > place.at && continues_a_character(*last)) last--;

    char line[SHOWN_BEFORE + SHOWN_AFTER + 1], marks[SHOWN_BEFORE + SHOWN_AFTER + 2];
    size_t length = 0, columns = 0;
    for (const char *p = first; p < last; p++) {
        line[length++] = (char)((unsigned char)*p < ' ' ? ' ' : *p);
        if (continues_a_character(*p) || (p > place.at && p >= place.at + (span.end - span.begin))) continue;
        marks[columns++] = (char)(p < place.at ? ' ' : p == place.at ? '^' : '~');
    }
    if (last == place.at) marks[columns++] = '^';
    bool clipped = first != place.line_text;
    gki_error_append("\n    %s%.*s%s\n    %s%.*s", clipped ? "..." : "", (int)length, line, last < end ? "..." : "",
                     clipped ? "   " : "", (int)columns, marks);
}

static void report_list(gk_context *cx, gki_span span, const char *format, va_list arguments) {
    gki_place place = gki_locate(cx, span.begin);
    if (cx->mistakes++ == 0) gki_error_clear();
    if (cx->mistakes > MAX_MISTAKES) {
        gki_error_append("\nstopped after %d errors", MAX_MISTAKES);
        gki_raise(cx);
    }
    if (cx->mistakes > 1) gki_error_append("\n");
    if (place.path)
        gki_error_append("%s:%d:%d: error: ", place.path, place.line, place.column);
    else
        gki_error_append("%s: error: ", cx->frame->function);
    gki_error_append_list(format, arguments);
    if (place.path) show_line(place, span);
}

void gki_report(gk_context *cx, gki_span span, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    report_list(cx, span, format, arguments);
    va_end(arguments);
}

void gki_hint(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    gki_error_append("\n    hint: ");
    gki_error_append_list(format, arguments);
    va_end(arguments);
}

void gki_fail(gk_context *cx, gki_span span, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    report_list(cx, span, format, arguments);
    va_end(arguments);
    gki_raise(cx);
}

void gki_stop_on_mistakes(gk_context *cx) {
    if (cx->mistakes) gki_raise(cx);
}

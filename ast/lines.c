/* The printer's lines: indenting them, and breaking long ones at their loosest joints. */
#include "ast/print.h"

#include <string.h>

enum { WIDTH = 120, INDENT = 4, NESTING_COST = 16 };

static void put_spaces(gki_text *text, size_t count) {
    for (; count > 0; count--) gki_append_bytes(text, " ", 1);
}

void gki_put(gki_printer *printer, const char *text) {
    if (printer->text.length == printer->line_start) put_spaces(&printer->text, (size_t)printer->indent * INDENT);
    gki_append(&printer->text, text);
}

void gki_putf(gki_printer *printer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    gki_put(printer, "");
    gki_append_list(&printer->text, format, arguments);
    va_end(arguments);
}

void gki_put_space(gki_printer *printer, int cost) {
    gki_break joint = {printer->text.length - printer->line_start, printer->nesting * NESTING_COST + cost};
    GKI_PUSH(printer->text.cx, &printer->breaks, joint);
    gki_put(printer, " ");
}

/* Of the joints from `first` on, the cheapest and latest that leaves the line at least a third full. */
static size_t best_break(const gki_printer *printer, size_t first, size_t start, size_t room) {
    const gki_break *breaks = printer->breaks.items;
    size_t best = first;
    for (size_t i = first + 1; i < printer->breaks.count && breaks[i].offset - start <= room; i++)
        if (breaks[i].cost <= breaks[best].cost || breaks[best].offset - start < room / 3) best = i;
    return best;
}

static void break_line(gki_printer *printer) {
    gki_text *text = &printer->text;
    size_t length = text->length - printer->line_start, start = 0, room = WIDTH;
    const char *line = memcpy(gki_allocate(text->cx, length + 1), text->bytes + printer->line_start, length);
    size_t margin = strspn(line, " ") + (size_t)2 * INDENT;
    if (margin > WIDTH / 2) return;
    text->length = printer->line_start;
    for (size_t next = 0; length - start > room && next < printer->breaks.count; next++) {
        next = best_break(printer, next, start, room);
        size_t offset = printer->breaks.items[next].offset;
        gki_append_bytes(text, line + start, offset - start);
        gki_append(text, "\n");
        put_spaces(text, margin);
        start = offset + 1;
        room = WIDTH - margin;
    }
    gki_append_bytes(text, line + start, length - start);
}

void gki_end_line(gki_printer *printer) {
    if (printer->text.length - printer->line_start > WIDTH) break_line(printer);
    gki_append(&printer->text, "\n");
    printer->line_start = printer->text.length;
    printer->breaks.count = 0;
}

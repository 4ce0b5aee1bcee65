/* Notes for the user on how each statement was scheduled. */
#include "passes/lower/passes.h"

#include <stdarg.h>
#include <string.h>

void gki_note(gki_lowering *l, const gk_node *statement, const char *format, ...) {
    if (!l->notes) return;
    gki_place place = gki_locate(l->cx, statement->span.begin);
    /* What a template or a quotation holds is not the user's. */
    if (!place.path || place.path[0] == '<' || strncmp(place.path, "passes/", strlen("passes/")) == 0) return;
    gki_text note = {l->cx};
    va_list arguments;
    gki_appendf(&note, "%s:%d: ", place.path, place.line);
    va_start(arguments, format);
    gki_append_list(&note, format, arguments);
    va_end(arguments);
    gki_append(&note, "\n");
    if (!strstr(gki_string(l->notes), gki_string(&note))) gki_append(l->notes, gki_string(&note));
}

/* The values of literals. Each keeps its spelling, so that it prints as it was written. */
#include "parser/syntax.h"
#include "support/system.h"
#include "support/text.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static gk_node *spelt(gki_parser *parser, gki_span span, gk_type scalar, gki_value value) {
    gk_node *literal = gki_placed(gki_literal(parser->cx, scalar, value), span);
    literal->name = gki_span_text(parser, span);
    return literal;
}

gk_node *gki_read_integer(gki_parser *parser, gki_span span) {
    const char *text = gki_span_text(parser, span);
    int letter = text[0] == '0' ? text[1] | 32 : 0, base = letter == 'x' ? 16 : letter == 'b' ? 2 : 10;
    if (letter >= '0' && letter <= '9') {
        gki_report(parser->cx, span, "a number may not start with 0, because C would read it as octal");
        gki_hint("leave the 0 out, or write it in hex");
    }
    char *suffix = NULL;
    errno = 0;
    uint64_t value = strtoull(base == 10 ? text : text + 2, &suffix, base);
    bool is_unsigned = strpbrk(suffix, "uU"), may_be_unsigned = is_unsigned || base != 10;
    for (gk_type scalar = strpbrk(suffix, "lL") ? GK_LONG : GK_INT; scalar <= GK_ULONG && !errno; scalar++) {
        const gki_type *type = gki_scalar(scalar);
        if (gki_is_unsigned(type) ? !may_be_unsigned : is_unsigned) continue;
        if (value <= (uint64_t)gki_extreme(type, true).integer)
            return spelt(parser, span, scalar, gki_integer_value((int64_t)value));
    }
    bool needs_suffix = !errno;
    gki_report(parser->cx, span, "this number is too large for any %sinteger", needs_suffix ? "signed " : "");
    if (needs_suffix) gki_hint("add the suffix 'ul'");
    return spelt(parser, span, GK_INT, gki_integer_value(0));
}

gk_node *gki_read_floating_literal(gki_parser *parser, gki_span span) {
    const char *text = gki_span_text(parser, span);
    bool single = (text[strlen(text) - 1] | 32) == 'f';
    double value = gki_read_floating(text, single);
    if (isinf(value)) gki_report(parser->cx, span, "this number is too large for a %s", single ? "float" : "double");
    return spelt(parser, span, single ? GK_FLOAT : GKI_UNSIZED, gki_real_value(value));
}

/* Reads what follows a backslash, and moves `text` past it. */
static char read_escape(gki_parser *parser, gki_span span, const char **text) {
    static const char LETTERS[] = "abfnrtv\\'\"?", MEANINGS[] = "\a\b\f\n\r\t\v\\'\"?";
    const char *letter = strchr(LETTERS, **text);
    if (letter) {
        ++*text;
        return MEANINGS[letter - LETTERS];
    }
    bool hex = **text == 'x';
    char digits[4] = {0};
    size_t count = strspn(*text + hex, hex ? "0123456789abcdefABCDEF" : "01234567"), most = hex ? 2 : 3;
    if (count == 0) gki_report(parser->cx, span, "unknown escape after a backslash");
    if (count > most) count = most;
    memcpy(digits, *text + hex, count);
    *text += hex + count;
    return (char)(count ? strtol(digits, NULL, hex ? 16 : 8) : '?');
}

gk_node *gki_read_quoted(gki_parser *parser, gki_span span) {
    const char *text = gki_span_text(parser, span), *end = text + strlen(text) - 1;
    gki_text bytes = {.cx = parser->cx};
    for (const char *c = text + 1; c < end;) {
        char byte = *c++;
        if (byte == '\\') byte = read_escape(parser, span, &c);
        gki_append_bytes(&bytes, &byte, 1);
    }
    if (text[0] == '"') {
        if (strlen(gki_string(&bytes)) != bytes.length) gki_report(parser->cx, span, "a string may not hold a NUL");
        return gki_placed(gki_string_literal(parser->cx, gki_string(&bytes)), span);
    }
    if (bytes.length != 1) gki_report(parser->cx, span, "single quotes hold one ASCII character");
    return spelt(parser, span, GK_INT, gki_integer_value((signed char)gki_string(&bytes)[0]));
}

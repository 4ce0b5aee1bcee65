/* Growing text, floating-point digits and spelling suggestions. */
#include "support/text.h"
#include "support/system.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

static void make_room(gki_text *text, size_t more) {
    if (text->length + more < text->capacity) return;
    size_t capacity = 2 * (text->length + more) + 64;
    char *bytes = gki_allocate(text->cx, capacity);
    if (text->length) memcpy(bytes, text->bytes, text->length);
    text->bytes = bytes;
    text->capacity = capacity;
}

void gki_append_bytes(gki_text *text, const char *bytes, size_t length) {
    make_room(text, length);
    memcpy(text->bytes + text->length, bytes, length);
    text->length += length;
    text->bytes[text->length] = '\0';
}

void gki_append(gki_text *text, const char *string) { gki_append_bytes(text, string, strlen(string)); }

void gki_append_list(gki_text *text, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    char start[256];
    size_t length = (size_t)vsnprintf(start, sizeof start, format, arguments);
    if (length < sizeof start) {
        gki_append_bytes(text, start, length);
    } else {
        make_room(text, length);
        text->length += (size_t)vsnprintf(text->bytes + text->length, length + 1, format, again);
    }
    va_end(again);
}

void gki_appendf(gki_text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    gki_append_list(text, format, arguments);
    va_end(arguments);
}

const char *gki_string(const gki_text *text) { return text->length ? text->bytes : ""; }

const char *gki_format(gk_context *cx, const char *format, ...) {
    char start[128];
    gki_text text = {cx, start, 0, sizeof start};
    va_list arguments;
    va_start(arguments, format);
    gki_append_list(&text, format, arguments);
    va_end(arguments);
    return gki_intern_bytes(cx, text.bytes, text.length);
}

const char *gki_floating_text(gk_context *cx, double value, bool single) {
    char digits[40];
    /* Short digits of a large integer can lie midway between two floats, and NVRTC does not round those to even. */
    double magnitude = value < 0 ? -value : value;
    bool may_tie = single ? magnitude >= 0x1p24 && magnitude < 1e19 : magnitude >= 0x1p53 && magnitude < 1e40;
    for (int precision = single ? (may_tie ? 9 : 6) : (may_tie ? 17 : 15); precision <= 17; precision++) {
        gki_print_double(digits, sizeof digits, precision, value);
        if (gki_read_floating(digits, single) == value) break;
    }
    return gki_format(cx, "%s%s", digits, strpbrk(digits, ".e") ? "" : ".0");
}

enum { LONGEST_SUGGESTION = 40 };

static size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

/* Insertions, deletions, changes and swaps of neighbours, with letter case ignored. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length) {
    size_t cost[LONGEST_SUGGESTION + 1][LONGEST_SUGGESTION + 1];
    for (size_t i = 0; i <= a_length; i++)
        for (size_t j = 0; j <= b_length; j++) {
            cost[i][j] = i + j;
            if (!i || !j) continue;
            size_t change = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
            cost[i][j] = smaller(cost[i - 1][j - 1] + change, smaller(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost[i][j] = smaller(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    return cost[a_length][b_length];
}

void gki_consider(gki_suggestion *suggestion, const char *candidate) {
    size_t wanted_length = strlen(suggestion->wanted), length = strlen(candidate);
    if (wanted_length > LONGEST_SUGGESTION || length > LONGEST_SUGGESTION) return;
    size_t distance = edit_distance(suggestion->wanted, wanted_length, candidate, length);
    if (distance > wanted_length / 3 || (suggestion->best && distance >= suggestion->distance)) return;
    suggestion->best = candidate;
    suggestion->distance = distance;
}

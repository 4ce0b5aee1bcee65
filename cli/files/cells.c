/* Cells: libcsv finds them, and each is rewritten as C spells a number unless it is so already. */
#include "cells.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { LONGEST_REWRITTEN = 400, GROUP_DIGITS = 3 };

#define DIGITS "0123456789"

static bool starts_with(const char *text, const char *start) { return strncmp(text, start, strlen(start)) == 0; }

/* The bytes of a plain, a no-break, a narrow or a thin space; else 0. */
static size_t space_at(const char *text) {
    if ((unsigned char)*text < 128) return *text == ' ' || *text == '\t';
    return starts_with(text, "\u00a0") ? 2 : starts_with(text, "\u202f") || starts_with(text, "\u2009") ? 3 : 0;
}

static void take_cell(void *data, size_t length, void *context) {
    row *r = context;
    const char *cell = data;
    if (!length && r->separator == ' ') return;
    if (r->used + length + 1 > r->room) {
        r->room = 2 * (r->used + length + 1);
        r->text = must_have(realloc(r->text, r->room), (double)r->room);
    }
    for (size_t space = 0; length && (space = space_at(cell)); length -= space) cell += space;
    for (size_t back = 1; back <= 3 && back <= length; back++)
        if (space_at(cell + length - back) == back) length -= back, back = 0;
    if (length) memcpy(r->text + r->used, cell, length);
    r->used += length;
    r->text[r->used++] = '\0';
    r->count++;
    if (length) r->width = r->count;
}

static bool parse_line(row *r, const char *line, size_t length, unsigned char options) {
    r->used = r->width = r->count = 0;
    csv_set_opts(&r->parser, options | CSV_APPEND_NULL);
    csv_set_delim(&r->parser, (unsigned char)r->separator);
    size_t done = 0;
    for (size_t piece = 0; done < length; done += piece) {
        bool is_tab = r->separator == ' ' && line[done] == '\t';
        const char *tab = r->separator == ' ' ? memchr(line + done, '\t', length - done) : NULL;
        piece = is_tab ? 1 : tab ? (size_t)(tab - line) - done : length - done;
        if (csv_parse(&r->parser, is_tab ? " " : line + done, piece, take_cell, NULL, r) != piece) break;
    }
    if (done == length && csv_fini(&r->parser, take_cell, NULL, r) == 0) return true;
    csv_free(&r->parser);
    csv_init(&r->parser, 0);
    return false;
}

bool split_row(row *r, const char *line, size_t length, char separator) {
    if (!r->separator) csv_init(&r->parser, 0);
    r->separator = separator;
    /* libcsv grows a cell by this much at a time. */
    csv_set_blk_size(&r->parser, length < 4096 ? 4096 : length / 8);
    if (parse_line(r, line, length, CSV_STRICT | CSV_STRICT_FINI)) return true;
    csv_set_blk_size(&r->parser, length < 4096 ? 4096 : length / 8);
    parse_line(r, line, length, 0);
    return false;
}

void free_row(row *r) {
    csv_free(&r->parser);
    free(r->text);
}

char *next_cell(char *cell) { return cell + strlen(cell) + 1; }

/* The bytes of what may part groups of digits; else 0. */
static size_t grouping_at(const char *text) {
    if (*text == '.' || *text == ',' || *text == '\'') return 1;
    return starts_with(text, "\u2019") ? 3 : space_at(text);
}

/* Copies the digits of the whole part, and gives its end. With an unknown decimal mark, a lone one is taken for that.
 */
static const char *take_whole_part(const char *at, char decimal, char **out, marks *m) {
    size_t digits = strspn(at, DIGITS), mark = grouping_at(at + digits);
    const char *first = at + digits;
    bool may_group = digits && digits <= GROUP_DIGITS && *at != '0' && mark && *first != decimal &&
                     strspn(first + mark, DIGITS) == GROUP_DIGITS;
    bool is_decimal_mark = *first == '.' || *first == ',';
    if (may_group && !decimal && is_decimal_mark && !grouping_at(first + mark + GROUP_DIGITS)) {
        if (!first[mark + GROUP_DIGITS]) m->doubtful = *first;
        may_group = false;
    }
    *out = (char *)memcpy(*out, at, digits) + digits;
    for (at = first; may_group && strncmp(at, first, mark) == 0 && strspn(at + mark, DIGITS) == GROUP_DIGITS;
         at += mark + GROUP_DIGITS)
        *out = (char *)memcpy(*out, at + mark, GROUP_DIGITS) + GROUP_DIGITS;
    m->is_grouped = may_group && is_decimal_mark;
    if (m->is_grouped) m->decimal = *first == '.' ? ',' : '.';
    return at;
}

/* Deals with a typeset minus, groups of digits, a decimal comma and Fortran's D for an exponent. */
static bool rewrite(const char *at, char decimal, char *out, marks *m) {
    size_t sign = starts_with(at, "\u2212") ? 3 : *at == '-' || *at == '+';
    if (sign && *at != '+') *out++ = '-';
    at = take_whole_part(at + sign, decimal, &out, m);
    if (*at == '.' || *at == ',') {
        if ((decimal && *at != decimal) || (m->decimal && *at != m->decimal)) return false;
        if (*at == ',' && !is_digit(at[1])) return false;
        if (!m->doubtful) m->decimal = *at;
        *out++ = '.';
        for (at++; is_digit(*at); at++) *out++ = *at;
        if ((*at | 32) == 'd' && at[1]) *out++ = 'e', at++;
    }
    memcpy(out, at, strlen(at) + 1);
    return true;
}

bool read_cell(const char *cell, char decimal, number *n, marks *m) {
    *m = (marks){0};
    const char *end = scan_number(cell, n), *point = NULL;
    if (end && !*end && (n->spelling != GK_DOUBLE || !(point = strchr(cell, '.')))) return true;
    if (end && !*end && decimal != ',' && (decimal || end - point != GROUP_DIGITS + 1)) {
        m->decimal = '.';
        return true;
    }
    char text[LONGEST_REWRITTEN];
    return strnlen(cell, sizeof text) < sizeof text && rewrite(cell, decimal, text, m) &&
           (end = scan_number(text, n)) && !*end;
}

static bool is_spreadsheet_error(const char *text) {
    static const char *const ERRORS[] = {"#N/A",  "#DIV/0!", "#VALUE!", "#REF!", "#NAME?",
                                         "#NUM!", "#NULL!",  "#NV",     "#WERT!"};
    for (size_t i = 0; i < sizeof ERRORS / sizeof ERRORS[0]; i++)
        if (starts_with(text, ERRORS[i]) && !isalnum((unsigned char)text[strlen(ERRORS[i])])) return true;
    return false;
}

/* U+FF10 to U+FF19, which East Asian keyboards type. */
static bool is_wide_digit(const char *c) {
    return starts_with(c, "\xef\xbc") && (unsigned char)c[2] >= 0x90 && (unsigned char)c[2] <= 0x99;
}

bool looks_like_value(const char *cell) {
    static const char *const MISSING[] = {"NA", "N/A", "<NA>", "null", "None", "-", "--", "?", "\u2013", "\u2014"};
    for (size_t i = 0; i < sizeof MISSING / sizeof MISSING[0]; i++)
        if (strcasecmp(cell, MISSING[i]) == 0) return true;
    /* Signs and currencies may come first, and a unit may come last; words make it a title. */
    size_t letters = 0;
    bool has_digit = false;
    for (const char *c = cell; *c; c++) {
        if (isalpha((unsigned char)*c) && !has_digit) return is_spreadsheet_error(cell);
        letters += isalpha((unsigned char)*c) != 0;
        has_digit |= is_digit(*c) || is_wide_digit(c);
    }
    return has_digit && letters <= 3;
}

bool is_comment(const char *line) { return *line == '#' && !is_spreadsheet_error(line); }

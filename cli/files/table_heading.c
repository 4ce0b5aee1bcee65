/* The start of a table. The first line that is all numbers under some separator fixes the layout. What is above it is
 * then judged: a title and a header are passed over, but a line that may be a damaged row is an error. */
#include "table.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

typedef struct census {
    size_t leading_empty, inner_empty, numbers, values, words; /* `values` are meant as numbers, but are none */
    size_t bad_column; /* of `bad`, the first after the leading that is no number */
    const char *bad;
    bool starts_with_word, counts_from_zero;
} census;

static census take_census(table *t, line l, char separator) {
    census c = {.counts_from_zero = true};
    split_row(&t->row, l.text, l.length, separator);
    char *cell = t->row.text;
    for (size_t column = 0; column < t->row.width; column++, cell = next_cell(cell)) {
        number n;
        marks m;
        bool is_first = column == c.leading_empty;
        if (!*cell && is_first) {
            c.leading_empty++;
        } else if (read_cell(cell, t->w->decimal, &n, &m)) {
            c.counts_from_zero &= n.spelling == GK_LONG && n.integer == c.numbers;
            c.numbers++;
        } else {
            ++*(!*cell ? &c.inner_empty : looks_like_value(cell) ? &c.values : &c.words);
            c.starts_with_word |= is_first && c.words;
            if (!c.bad) c.bad = cell, c.bad_column = column;
        }
    }
    return c;
}

static bool may_have_decimal_commas(const table *t) { return t->w->decimal == ',' || has_extension(t->path, ".tsv"); }

/* A comma comes late, since it may be a decimal mark. */
static const char *separators_for(const table *t) { return may_have_decimal_commas(t) ? ";\t| ," : ";\t|, "; }

static bool may_separate(const table *t, line l, char separator) {
    /* Two tabs in a row leave a cell out, but in a .txt they line columns up, as tabs beside spaces do. */
    bool is_free_text = has_extension(t->path, ".txt");
    if (separator == '\t' && is_free_text && strstr(l.text, " \t")) return false;
    return separator == ' ' ? is_free_text || !strstr(l.text, "\t\t") : strchr(l.text, separator) != NULL;
}

/* The separator under which a line is all numbers, or 0. */
static char find_separator(table *t, line l) {
    for (const char *separator = separators_for(t); *separator; separator++) {
        if (!may_separate(t, l, *separator)) continue;
        census c = take_census(t, l, *separator);
        if (!c.numbers || c.bad) continue;
        /* pandas names columns by their numbers, after an empty name for the index. */
        if (c.leading_empty == 1 && c.counts_from_zero && !t->heading_count) return 0;
        if (*separator == ' ' && c.numbers == 1 && !may_have_decimal_commas(t)) return ',';
        return *separator;
    }
    return 0;
}

/* The name that a header's cell gives, without the unit that may follow it in parentheses. */
static size_t slot_of_name(const record *r, char *name, size_t guess) {
    name[strcspn(name, " (")] = '\0';
    size_t found = slot_named(r, name, guess);
    if (found < r->count) return found;
    for (char *c = name; *c; c++) *c = (char)tolower((unsigned char)*c);
    return slot_named(r, name, guess);
}

/* Columns go to the fields that the header names. If it does not name them all, they go in order. */
static exit_status match_names(table *t, line header) {
    const record *r = t->w->record;
    layout *y = &t->layout;
    if (!r || y->width - y->first != r->count) return SUCCESS;
    size_t named = 0, moved = r->count;
    y->columns = allocate(r->count, sizeof *y->columns);
    memset(y->columns, 0xff, r->count * sizeof *y->columns);
    char *cell = t->row.text;
    for (size_t column = 0; column < y->width; column++) {
        char *next = next_cell(cell);
        size_t found = column < y->first ? r->count : slot_of_name(r, cell, column - y->first);
        if (found < r->count && y->columns[found] == SIZE_MAX) y->columns[found] = column, named++;
        if (found < r->count && found != column - y->first) moved = found;
        cell = next;
    }
    if (named == r->count) return SUCCESS;
    free(y->columns);
    y->columns = NULL;
    if (moved == r->count) return SUCCESS;
    return fault("%s:%zu: '%s' is not in the column that it has in the struct, and the header does not name every "
                 "field; name them all",
                 t->path, header.number, r->slots[moved].name);
}

/* `c` is the census of the header, whose cells are in the table's row. */
static exit_status take_header(table *t, line header, census c) {
    layout *y = &t->layout;
    if (c.leading_empty < y->first)
        return fault("%s:%zu: column %zu has a name, but no value in the first row", t->path, header.number,
                     c.leading_empty + 1);
    y->has_row_numbers = c.leading_empty == 1 && !y->first;
    y->first += y->has_row_numbers;
    y->has_title_only = false;
    return match_names(t, header);
}

/* In one column, nothing beside it shows that a line is a name. It is doubted if it has a decimal among its words, or
 * if the line right above it looks like the name. */
static bool may_be_lone_value(const table *t, size_t index) {
    const line *own = &t->heading[index], *above = index && own[-1].number + 1 == own->number ? own - 1 : NULL;
    if (t->layout.width != 1 || own->text[0] == '(' || own->text[0] == '[') return false;
    for (const char *word = own->text; (word = strchr(word, ' '));) {
        size_t digits = strspn(++word, "-0123456789");
        if (digits && (word[digits] == '.' || (above && !word[digits]))) return true;
    }
    return above && !strpbrk(above->text, " =:`");
}

/* Goes upward to the header, if there is one. Whatever is above that is a title. */
static exit_status judge_heading(table *t) {
    layout *y = &t->layout;
    y->has_title_only = t->heading_count > 0;
    for (size_t i = t->heading_count; i-- > 0;) {
        line l = t->heading[i];
        census c = take_census(t, l, y->separator);
        size_t width = t->row.width;
        bool is_numbered = c.leading_empty == 1 && !c.bad && !y->first;
        if (!width && y->width > 1) continue;
        if (!width) return refuse_cell(t, l.number, 0, "");
        if (width == 1 && may_be_lone_value(t, i))
            return fault("%s:%zu: '%.40s' may be the column's name or a damaged value; put # before the lines that are "
                         "no values",
                         t->path, l.number, l.text);
        bool is_names = !c.numbers && (!c.values || (c.starts_with_word && !i));
        if (width == y->width && (is_numbered || is_names)) {
            /* A line of units may come between the names and the rows. */
            if (!t->w->record || !i || !strchr("[(", t->row.text[0]) || !t->row.text[0]) return take_header(t, l, c);
            continue;
        }
        bool is_prose =
            y->separator == ' ' ? width != y->width : width == 1 || strstr(l.text, ", ") || strchr(l.text, ':');
        if (c.starts_with_word && is_prose && (width != y->width || strchr(t->row.text, ':'))) continue;
        if (width == 1 && y->width > 1 && c.values) continue;
        if (c.numbers && !c.bad && width == y->width)
            return fault("%s:%zu: this may be a header of column numbers, or a row; remove it, or the empty column",
                         t->path, l.number);
        if ((c.numbers || c.values) && c.bad) return refuse_cell(t, l.number, c.bad_column, c.bad);
        return fault("%s:%zu: this line has %zu columns, but the first row of numbers has %zu; if it is a title, put # "
                     "before it",
                     t->path, l.number, width, y->width);
    }
    return SUCCESS;
}

/* Whether a line ends inside a quoted cell, as a name with a line break in it does. */
static bool ends_in_quotes(const char *text) {
    bool inside = false;
    for (const char *c = text; *c; c++)
        if (*c == '"' && (inside || c == text || strchr(",;\t|\"", c[-1]))) inside = !inside;
    return inside;
}

static exit_status keep_line(table *t, line l) {
    if (t->heading_count == MAX_HEADING_LINES) return refuse_heading(t);
    t->heading[t->heading_count++] = (line){formatted("%s", l.text), l.length, l.number};
    return SUCCESS;
}

exit_status read_heading(table *t, line l) {
    line *last = t->heading_count ? &t->heading[t->heading_count - 1] : NULL;
    if (last && ends_in_quotes(last->text)) {
        if (l.number - last->number > MAX_HEADING_LINES) return refuse_heading(t);
        char *joined = formatted("%s %s", last->text, l.text);
        free(last->text);
        *last = (line){joined, strlen(joined), last->number};
        return SUCCESS;
    }
    if (!l.text[strspn(l.text, ",;\t| ")]) return SUCCESS;
    /* A row may have a comment after it, but in a header a # is part of a name. */
    line bare = without_comment(l);
    bare.text = formatted("%.*s", (int)bare.length, l.text);
    char separator = find_separator(t, bare);
    if (separator) {
        census c = take_census(t, bare, separator);
        t->layout = (layout){separator, c.leading_empty, t->row.width};
    }
    free(bare.text);
    return separator ? judge_heading(t) : keep_line(t, l);
}

exit_status refuse_heading(table *t) {
    for (const line *l = t->heading; l < t->heading + t->heading_count; l++) {
        if (ends_in_quotes(l->text)) return fault("%s:%zu: a quote is not closed", t->path, l->number);
        const char *separator = separators_for(t);
        while (separator[1] && !strchr(l->text, *separator)) separator++;
        census c = take_census(t, *l, *separator);
        if (c.bad && (c.numbers || c.values) && (!c.starts_with_word || l > t->heading || t->heading_count == 1))
            return refuse_cell(t, l->number, c.bad_column, c.bad);
    }
    if (!t->heading_count) return fault("%s is empty; an empty array is written []", t->path);
    const line *last = &t->heading[t->heading_count - 1];
    return fault("%s has no row of numbers; line %zu is '%.60s'", t->path, last->number, last->text);
}

/* The rows of a table, a line at a time. No value is passed over or guessed: what could be read in two ways is an
 * error.
 *
 * 1,234 and 1.234 are doubtful. They are read as decimals, and the file's other cells then say whether that was right.
 * If those show that the mark parts thousands, the file is read once more. */
#include "table.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

typedef struct sighting {
    size_t line; /* 0 if there was none */
    char text[NUMBER_TEXT_BYTES];
} sighting;

typedef struct reader {
    table t;
    collector values;
    char **cells; /* of one row, by column */
    size_t rows, first_line;
    uint64_t first_row_number;
    sighting decimal[2], doubtful[2]; /* of a point, and of a comma */
    bool any_grouped, may_be_empty;
    bool may_be_decimals, has_leading_zero; /* of two columns, which could be one with decimal commas */
} reader;

line without_comment(line l) {
    for (const char *hash = l.text; (hash = strchr(hash, '#')); hash++)
        if (hash > l.text && (hash[-1] == ' ' || hash[-1] == '\t') && is_comment(hash))
            return (line){l.text, (size_t)(hash - 1 - l.text), l.number};
    return l;
}

exit_status refuse_cell(const table *t, size_t line_number, size_t column, const char *cell) {
    if (!*cell)
        return fault("%s:%zu: column %zu is empty; write nan for a value that is missing", t->path, line_number,
                     column + 1);
    return fault("%s:%zu: column %zu has '%.40s', which is no number%s", t->path, line_number, column + 1, cell,
                 looks_like_value(cell) ? "; write plain numbers, and nan for one that is missing"
                                        : "; rows hold only numbers, and any other line can start with #");
}

static void note(sighting s[2], char mark, size_t line_number, const char *cell) {
    if (!mark || s[mark == ','].line) return;
    s[mark == ','].line = line_number;
    snprintf(s[mark == ','].text, sizeof s->text, "%s", cell);
}

static void note_digits(reader *r, size_t column, const char *cell, const number *n) {
    if (!r->may_be_decimals) return;
    r->may_be_decimals = n->spelling == GK_LONG && (!column || is_digit(cell[0]));
    r->has_leading_zero |= column && cell[0] == '0' && is_digit(cell[1]);
}

static exit_status take_value(reader *r, size_t line_number, size_t column) {
    const char *cell = r->cells[column];
    number n;
    marks m;
    if (!read_cell(cell, r->t.w->decimal, &n, &m)) return refuse_cell(&r->t, line_number, column, cell);
    note(r->decimal, m.decimal, line_number, cell);
    note(r->doubtful, m.doubtful, line_number, cell);
    r->any_grouped |= m.is_grouped;
    note_digits(r, column, cell, &n);
    if (collect(&r->values, &n)) return SUCCESS;
    char *reason = misfit(&r->values);
    fault("%s:%zu: column %zu has %.40s, %s%s", r->t.path, line_number, column + 1, cell, reason,
          m.doubtful ? "; if that mark parts thousands, name the other with --decimal" : "");
    free(reason);
    return FAULT;
}

/* Row numbers are no data, but only a count from 0 or 1 is surely that. */
static exit_status check_row_number(reader *r, size_t line_number) {
    number n;
    marks m;
    bool is_whole = read_cell(r->cells[0], '.', &n, &m) && n.spelling == GK_LONG;
    if (is_whole && !r->rows) r->first_row_number = n.integer;
    if (is_whole && r->first_row_number <= 1 && n.integer == r->first_row_number + r->rows) return SUCCESS;
    return fault("%s:%zu: column 1 has no name, but its '%.40s' is not the row's number; name the column, or remove it",
                 r->t.path, line_number, r->cells[0]);
}

static exit_status refuse_width(const reader *r, size_t line_number) {
    const layout *y = &r->t.layout;
    size_t width = r->t.row.width;
    if (width < y->width && r->t.row.count > width) return refuse_cell(&r->t, line_number, width, "");
    return fault("%s:%zu: this row has %zu column%s, but line %zu has %zu%s", r->t.path, line_number, width,
                 width == 1 ? "" : "s", r->first_line, y->width,
                 y->separator == ',' && width + y->width == 3 ? "; if the commas are decimal marks, add --decimal comma"
                                                              : "");
}

static exit_status read_row(reader *r, line l) {
    const layout *y = &r->t.layout;
    row *cells = &r->t.row;
    l = without_comment(l);
    if (!split_row(cells, l.text, l.length, y->separator))
        return fault("%s:%zu: a quote is misplaced, or not closed", r->t.path, l.number);
    /* In one column, "" is how a missing value is told from an empty line. */
    if (!cells->width) return y->width == 1 && strchr(l.text, '"') ? refuse_cell(&r->t, l.number, 0, "") : SUCCESS;
    if (!r->rows) {
        r->first_line = l.number;
        r->cells = allocate(y->width, sizeof(char *));
        r->may_be_decimals = y->separator == ',' && y->width == 2 && !y->first && !r->t.w->decimal;
    }
    if (cells->width != y->width) return refuse_width(r, l.number);
    if (r->may_be_decimals && strpbrk(l.text, " \"")) r->may_be_decimals = false;
    char *cell = cells->text;
    for (size_t column = 0; column < y->width; column++, cell = next_cell(cell)) {
        r->cells[column] = cell;
        if (column < y->first && *cell && !y->has_row_numbers) return refuse_cell(&r->t, r->first_line, column, "");
    }
    exit_status status = y->has_row_numbers ? check_row_number(r, l.number) : SUCCESS;
    for (size_t i = 0; i < y->width - y->first && status == SUCCESS; i++)
        status = take_value(r, l.number, y->columns ? y->columns[i] : y->first + i);
    r->rows++;
    return status;
}

/* Most rows are bare numbers between separators, and those need not be split first. Any other is left to read_row, as
 * is one whose points would be news to judge_marks. */
static bool read_plain_row(reader *r, const char *at) {
    const layout *y = &r->t.layout;
    char separator = y->separator;
    bool takes_points = r->t.w->decimal != ',' && (r->decimal[0].line || (r->doubtful[0].line && separator != ';'));
    size_t before = r->values.count, column = 0;
    for (number n; column < y->width; column++) {
        for (; *at == ' ' || (*at == '\t' && separator == ' '); at++) r->may_be_decimals = false;
        const char *end = scan_number(at, &n);
        bool is_last = column + 1 == y->width;
        if (!end || (is_last ? *end != '\0' : *end != separator) ||
            (n.spelling == GK_DOUBLE && !takes_points && memchr(at, '.', (size_t)(end - at))) ||
            !collect(&r->values, &n))
            break;
        note_digits(r, column, at, &n);
        at = end + 1;
    }
    if (column < y->width) r->values.count = before;
    r->rows += column == y->width;
    return column == y->width;
}

static exit_status read_line(reader *r, line l) {
    static const char MARK[] = "\ufeff";
    if (r->rows && !r->t.layout.first && !r->t.layout.columns && read_plain_row(r, l.text)) return SUCCESS;
    for (; strncmp(l.text, MARK, strlen(MARK)) == 0; l.length -= strlen(MARK)) l.text += strlen(MARK);
    const char *start = l.text + strspn(l.text, " \t");
    r->may_be_empty |= strcmp(start, EMPTY_TABLE) == 0;
    if (!*start || is_comment(start) || strcmp(start, "\x1a") == 0) return SUCCESS;
    exit_status status = r->t.layout.separator ? SUCCESS : read_heading(&r->t, l);
    return status == SUCCESS && r->t.layout.separator ? read_row(r, l) : status;
}

/* A line ends in LF, CR LF, or CR alone. */
static exit_status read_lines(reader *r, FILE *file) {
    char *text = NULL;
    size_t room = 0, count = 0;
    exit_status status = SUCCESS;
    for (ssize_t length = 0; status == SUCCESS && (length = getline(&text, &room, file)) > 0;) {
        char *end = text + length;
        if (memchr(text, '\0', (size_t)length))
            status = fault("%s is not UTF-8 text: it may be UTF-16, or a workbook; save it as CSV in UTF-8", r->t.path);
        if (end[-1] == '\n') end--;
        while (end > text && end[-1] == '\r') end--;
        *end = '\0';
        for (char *at = text, *stop = NULL; status == SUCCESS && at <= end; at = stop + 1) {
            if (!(stop = memchr(at, '\r', (size_t)(end - at)))) stop = end;
            *stop = '\0';
            status = read_line(r, (line){at, (size_t)(stop - at), ++count});
        }
    }
    free(text);
    if (status == SUCCESS && !feof(file)) return fault("cannot read %s: %s", r->t.path, strerror(errno));
    return status == SUCCESS && !r->rows && (r->t.heading_count || !r->may_be_empty) ? refuse_heading(&r->t) : status;
}

/* Sets `again` to the decimal mark if the doubtful cells were read wrongly. */
static exit_status judge_marks(const reader *r, char *again) {
    const sighting *sure = r->decimal;
    if (sure[0].line && sure[1].line)
        return fault("%s:%zu: '%s' has another decimal mark than '%s' on line %zu", r->t.path, sure[1].line,
                     sure[1].text, sure[0].text, sure[0].line);
    for (int is_comma = 0; is_comma < 2; is_comma++) {
        const sighting *s = &r->doubtful[is_comma];
        bool is_usual = is_comma == (r->t.layout.separator == ';');
        if (!s->line || sure[is_comma].line || (is_usual && !sure[!is_comma].line)) continue;
        if (!r->any_grouped)
            return fault("%s:%zu: the %s in '%s' may part thousands or be a decimal mark; say which mark is decimal, "
                         "with --decimal point or --decimal comma",
                         r->t.path, s->line, is_comma ? "comma" : "point", s->text);
        *again = is_comma ? '.' : ',';
    }
    return SUCCESS;
}

static exit_status find_shape(const reader *r, gk_shape *shape) {
    const wanted *w = r->t.w;
    int64_t rows = (int64_t)r->rows, columns = (int64_t)(r->t.layout.width - r->t.layout.first);
    bool has_header = r->t.heading_count && !r->t.layout.has_title_only;
    bool wants_one = w->rank == 1 ? rows > 1 : w->rank == ANY_RANK && (r->t.heading_count || r->has_leading_zero);
    if (r->may_be_decimals && wants_one && !has_header && !w->record && (!w->type || w->type >= GK_HALF))
        return fault(
            "%s:%zu: this may be two columns, or one with decimal commas; add --decimal point or --decimal comma",
            r->t.path, r->first_line);
    *shape = GK_SHAPE(rows, columns);
    if (!rows && w->rank < 2) *shape = GK_SHAPE(0);
    if (w->record) return shape_of_records(w->name, w->record, shape);
    if (w->rank < 2 && (rows == 1 || columns == 1)) *shape = GK_SHAPE(rows * columns);
    return SUCCESS;
}

static exit_status read_once(const char *path, FILE *file, const wanted *w, array *a, char *again) {
    reader *r = allocate(1, sizeof *r);
    *r = (reader){{path, w}, new_collector(w)};
    gk_shape shape = GK_SHAPE(0);
    exit_status status = read_lines(r, file);
    if (status == SUCCESS) status = judge_marks(r, again);
    if (status == SUCCESS) status = find_shape(r, &shape);
    *a = collected(&r->values, status == SUCCESS ? shape : GK_SHAPE(0));
    for (size_t i = 0; i < r->t.heading_count; i++) free(r->t.heading[i].text);
    free(r->t.layout.columns);
    free_row(&r->t.row);
    free(r->cells);
    free(r);
    return status;
}

exit_status read_table(const char *path, FILE *file, const wanted *w, array *a) {
    wanted again = *w;
    exit_status status = read_once(path, file, w, a, &again.decimal);
    if (status != SUCCESS || again.decimal == w->decimal) return status;
    if (fseek(file, 0, SEEK_SET) != 0) return fault("%s has thousands separators, so it needs --decimal", path);
    free(a->data);
    return read_once(path, file, &again, a, &again.decimal);
}

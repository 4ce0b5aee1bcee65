/* The cells of one line of a table, and the numbers that they spell. */
#ifndef GK_CLI_CELLS_H
#define GK_CLI_CELLS_H

#include "number.h"

#include <csv.h>

typedef struct row {
    struct csv_parser parser;
    char separator; /* ' ' stands for any run of spaces and tabs */
    char *text;     /* the cells, trimmed, each with its NUL */
    size_t used, room;
    size_t width; /* the cells up to the last that is not empty */
    size_t count;
} row;

/* False if its quotes are wrong; the cells are then as good as can be had. A row starts as zeros. */
bool split_row(row *r, const char *line, size_t length, char separator);
void free_row(row *r);

/* The cell after this one. */
char *next_cell(char *cell);

/* What the points and the commas in a cell say. */
typedef struct marks {
    char decimal;  /* the decimal mark that it has, or that its grouping implies; else 0 */
    char doubtful; /* in 1,234 or 1.234, the mark, which has been read as a decimal one; else 0 */
    bool is_grouped;
} marks;

/* Whether the whole cell is a number. `decimal` is the mark if that is known, and else 0. */
bool read_cell(const char *cell, char decimal, number *n, marks *m);

/* Whether text that is no number looks meant as a value: 5%, $3, 2024-01-31, NA, #DIV/0!. */
bool looks_like_value(const char *cell);

/* Whether a line is a comment. Spreadsheets write errors such as #N/A, which are not. */
bool is_comment(const char *line);

#endif

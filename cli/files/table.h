/* Reading a table: what its start says, and then its rows. */
#ifndef GK_CLI_TABLE_H
#define GK_CLI_TABLE_H

#include "cells.h"

enum { MAX_HEADING_LINES = 200 };

typedef struct line {
    char *text;
    size_t length, number;
} line;

/* How the rows are laid out. Columns count from 0. */
typedef struct layout {
    char separator;
    size_t first, width;  /* the columns of values are those from `first` up to `width` */
    bool has_row_numbers; /* in column 0, under an empty name */
    bool has_title_only;  /* above the rows is text, but no name for each column */
    size_t *columns;      /* for a record: the column of each slot */
} layout;

typedef struct table {
    const char *path;
    const wanted *w;
    row row;
    line heading[MAX_HEADING_LINES]; /* what is above the first row of numbers, without comments */
    size_t heading_count;
    layout layout;
} table;

/* table_heading.c. Takes each line until it has set `layout.separator`: that line is then the first row. */
exit_status read_heading(table *t, line l);

/* For a file that ended with no row. */
exit_status refuse_heading(table *t);

/* table.c. The part of a line before a # that follows a space. */
line without_comment(line l);

/* Says what is wrong with a cell that is no number. */
exit_status refuse_cell(const table *t, size_t line_number, size_t column, const char *cell);

#endif

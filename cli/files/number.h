/* Numbers in text, and gathering them into an array. */
#ifndef GK_CLI_NUMBER_H
#define GK_CLI_NUMBER_H

#include "formats.h"

typedef struct number {
    gk_type spelling; /* GK_BOOL, GK_LONG, GK_ULONG if it needs that, or GK_DOUBLE */
    gk_type exact;    /* GK_LONG or GK_ULONG if `integer` has the value; else GK_DOUBLE */
    uint64_t integer;
    double real;
} number;

static inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

/* Reads what C does, `true` and `false` too. Gives the end, or NULL if there is no number or no double is as large. */
const char *scan_number(const char *text, number *n);

/* With no wanted type, the array's is the first of bool, long, ulong and double that holds all so far. */
typedef struct collector {
    array array; /* its shape is left to the user */
    bool infers;
    size_t count, room; /* in scalars */
    bool any_number, any_negative, any_past_double;
} collector;

collector new_collector(const wanted *w);

/* Fails if the type cannot hold the number. Then `misfit` gives the end of a sentence that says so, to be freed. */
bool collect(collector *c, const number *n);
char *misfit(const collector *c);

/* Hands the array over, with this shape. */
array collected(collector *c, gk_shape shape);

#endif

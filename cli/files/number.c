/* Numbers in text. Short decimals, which fill most tables, take a path that is exact with one division or product. */
#include "number.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { SURE_DIGITS = 18, LARGEST_EXACT_POWER = 22, FIRST_ROOM = 256 };

static const double LARGEST_EXACT_INTEGER = 0x1p53;

static const char *scan_short(const char *text, number *n) {
    static const double POWERS[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    bool negative = *text == '-';
    const char *first = text + negative, *at = first;
    uint64_t digits = 0;
    for (; is_digit(*at); at++) digits = digits * 10 + (uint64_t)(*at - '0');
    const char *point = at;
    for (at += *at == '.'; is_digit(*at); at++) digits = digits * 10 + (uint64_t)(*at - '0');
    if (point == first || at - first > SURE_DIGITS || (double)digits >= LARGEST_EXACT_INTEGER) return NULL;
    int power = at == point ? 0 : (int)(point + 1 - at);
    if ((*at | 32) == 'e' && (at[1] == '+' || at[1] == '-') && is_digit(at[2]) && is_digit(at[3])) {
        power += (at[1] == '-' ? -1 : 1) * ((at[2] - '0') * 10 + at[3] - '0');
        at += 4;
    }
    if (is_digit(*at) || ((*at | 32) >= 'a' && (*at | 32) <= 'z') || abs(power) > LARGEST_EXACT_POWER) return NULL;
    double real = power < 0 ? (double)digits / POWERS[-power] : (double)digits * POWERS[power];
    if (real >= LARGEST_EXACT_INTEGER) return NULL;
    gk_type type = at == point && (digits || !negative) ? GK_LONG : GK_DOUBLE;
    *n = (number){type, type, negative ? -digits : digits, negative ? -real : real};
    return at;
}

/* Past 2^53 a double has lost digits that a long double, of 64 bits or more, has not. */
static void find_integer(const char *text, const char *end, number *n) {
    const char *digits = text + (*text == '-' || *text == '+');
    bool is_hex = digits[0] == '0' && (digits[1] | 32) == 'x';
    bool is_plain =
        digits + (is_hex ? 2 + strspn(digits + 2, "0123456789abcdefABCDEF") : strspn(digits, "0123456789")) == end;
    if (!is_plain && !(fabs(n->real) >= LARGEST_EXACT_INTEGER && fabs(n->real) <= 0x1p64)) return;
    long double value = strtold(text, NULL);
    if (value != floorl(value) || value < -0x1p63L || value >= 0x1p64L || (value == 0 && *text == '-')) return;
    n->exact = value >= 0x1p63L ? GK_ULONG : GK_LONG;
    n->integer = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
    if (is_plain) n->spelling = n->exact;
}

const char *scan_number(const char *text, number *n) {
    const char *end = scan_short(text, n);
    if (end || isspace((unsigned char)*text)) return end;
    if (isalpha((unsigned char)*text) && (strncasecmp(text, "true", 4) == 0 || strncasecmp(text, "false", 5) == 0)) {
        bool truth = (*text | 32) == 't';
        *n = (number){GK_BOOL, GK_LONG, truth, truth};
        return text + (truth ? 4 : 5);
    }
    char *real_end = NULL;
    errno = 0;
    *n = (number){GK_DOUBLE, GK_DOUBLE, 0, strtod(text, &real_end)};
    if (real_end == text || (errno == ERANGE && isinf(n->real))) return NULL;
    if (n->real == floor(n->real)) find_integer(text, real_end, n);
    return real_end;
}

collector new_collector(const wanted *w) {
    return (collector){{w->type ? w->type : GK_LONG, .record = w->record}, !w->type};
}

/* Large blocks move by remapping, so growing needs no second copy. */
static void grow(collector *c) {
    size_t each = scalars_in(c->array.record), size = gk_type_size(c->array.type);
    size_t elements = c->room / each, more = elements + FIRST_ROOM / each + 1;
    c->array.data = must_have(realloc(c->array.data, (elements + more) * size), (double)(more * size));
    c->room = (elements + more) * each;
}

/* Truths are held as longs until the end, so every inferred type has eight bytes and widens in place. */
static bool widen_for(collector *c, const number *n) {
    c->any_number |= n->spelling != GK_BOOL;
    c->any_negative |= n->real < 0;
    if (n->spelling != GK_DOUBLE && fabs(n->real) >= LARGEST_EXACT_INTEGER)
        c->any_past_double |=
            n->real >= 0x1p64 || n->integer != (n->real < 0 ? (uint64_t)(int64_t)n->real : (uint64_t)n->real);
    gk_type type = n->spelling > c->array.type ? n->spelling : c->array.type;
    if (type == GK_ULONG && c->any_negative) type = GK_DOUBLE;
    if (type == GK_DOUBLE && c->any_past_double) return false;
    if (type != c->array.type) gk_convert(type, c->array.data, c->array.type, c->array.data, c->count);
    c->array.type = type;
    return true;
}

/* The commonest cases need no conversion that could fail. */
static bool store_directly(collector *c, const number *n) {
    if (c->array.type == GK_DOUBLE)
        ((double *)c->array.data)[c->count++] = n->real;
    else if (c->array.type == GK_FLOAT && n->exact == GK_DOUBLE)
        ((float *)c->array.data)[c->count++] = (float)n->real;
    else if (c->array.type == n->exact)
        ((uint64_t *)c->array.data)[c->count++] = n->integer;
    else
        return false;
    return true;
}

bool collect(collector *c, const number *n) {
    if (c->infers && !widen_for(c, n)) return false;
    if (c->count == c->room) grow(c);
    if (store_directly(c, n)) return true;
    gk_type type = GK_NO_TYPE;
    void *place = scalar_at(&c->array, c->count, &type);
    const record *r = c->array.record;
    if (r && c->count % r->count == 0) memset((char *)c->array.data + c->count / r->count * r->bytes, 0, r->bytes);
    gk_type from = type == GK_DOUBLE ? GK_DOUBLE : n->exact;
    const void *value = from == GK_DOUBLE ? (const void *)&n->real : &n->integer;
    /* An integer just under the least long rounds to that as a double. */
    if (type == GK_LONG && from == GK_DOUBLE && n->real == -0x1p63) return false;
    if (!gk_convert(type, place, from, value, 1)) return false;
    c->count++;
    return true;
}

char *misfit(const collector *c) {
    const record *r = c->array.record;
    if (c->infers)
        return formatted("so the numbers must be doubles, but there is an integer that no double holds exactly; give "
                         "them to a parameter that has a type");
    return formatted("which %s cannot hold", gk_type_text(r ? r->slots[c->count % r->count].type : c->array.type));
}

array collected(collector *c, gk_shape shape) {
    array a = c->array;
    c->array.data = NULL;
    a.shape = shape;
    if (!a.data) a.data = allocate(1, 1);
    if (c->infers && c->count && !c->any_number) convert_array("", &a, GK_BOOL, NULL);
    return a;
}

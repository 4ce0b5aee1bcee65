/* Numbers and lists on the command line. */
#include "array.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct reader {
    const char *name, *at;
    gk_shape shape; /* an extent is -1 until a list at that depth has closed */
    bool has_rank;
    size_t count;
    double *reals;
    uint64_t *integers;
    bool any_real, any_negative, any_huge, any_number;
} reader;

static void skip_spaces(reader *r) { r->at += strspn(r->at, " \t\r\n"); }

static bool read_word(reader *r, const char *word) {
    if (strncasecmp(r->at, word, strlen(word)) != 0) return false;
    r->at += strlen(word);
    return true;
}

static bool read_number(reader *r) {
    char *real_end = NULL, *integer_end = NULL;
    bool truth = read_word(r, "true");
    if (truth || read_word(r, "false")) {
        r->integers[r->count] = truth;
        r->reals[r->count++] = truth;
        return true;
    }
    bool negative = r->at[0] == '-';
    const char *digits = r->at + (negative || r->at[0] == '+');
    int base = digits[0] == '0' && (digits[1] | 32) == 'x' ? 16 : 10;
    errno = 0;
    double real = strtod(r->at, &real_end);
    if (real_end == r->at || (errno == ERANGE && isinf(real))) return false;
    errno = 0;
    uint64_t integer = negative ? (uint64_t)strtoll(r->at, &integer_end, base) : strtoull(r->at, &integer_end, base);
    r->any_real |= integer_end != real_end || errno == ERANGE || (negative && !integer);
    r->any_negative |= negative;
    r->any_huge |= !negative && integer > INT64_MAX;
    r->any_number = true;
    r->integers[r->count] = integer;
    r->reals[r->count++] = real;
    r->at = real_end;
    return true;
}

static exit_status ragged(const reader *r) { return fault("the rows of '%s' differ in length or in depth", r->name); }

static exit_status unexpected(const reader *r, const char *wanted) {
    if (!*r->at) return fault("the value of '%s' ends where it needs %s", r->name, wanted);
    return fault("the value of '%s' has '%.40s' where it needs %s", r->name, r->at, wanted);
}

static exit_status read_item(reader *r, int depth) {
    int64_t count = 0;
    skip_spaces(r);
    if (*r->at != '[') {
        if (depth != r->shape.rank) return ragged(r);
        r->has_rank = true;
        return read_number(r) ? SUCCESS : unexpected(r, depth ? "a number" : "a number, a list or a .npy file");
    }
    if (depth == GK_MAX_RANK) return fault("'%s' has more than %d axes", r->name, GK_MAX_RANK);
    if (depth == r->shape.rank && r->has_rank) return ragged(r);
    if (depth == r->shape.rank) r->shape.extents[r->shape.rank++] = -1;
    for (r->at++, skip_spaces(r); *r->at != ']'; count++) {
        exit_status status = read_item(r, depth + 1);
        if (status != SUCCESS) return status;
        skip_spaces(r);
        if (*r->at != ',' && *r->at != ']') return unexpected(r, "',' or ']'");
        r->at += *r->at == ',';
        skip_spaces(r);
    }
    r->at++;
    if (r->shape.extents[depth] >= 0 && r->shape.extents[depth] != count) return ragged(r);
    r->shape.extents[depth] = count;
    return SUCCESS;
}

exit_status read_list(const char *name, const char *text, array *a) {
    size_t most = strlen(text) / 2 + 1;
    reader r = {name, text, .reals = allocate(most, sizeof(double)), .integers = allocate(most, sizeof(uint64_t))};
    exit_status status = read_item(&r, 0);
    skip_spaces(&r);
    if (status == SUCCESS && *r.at)
        status = fault("the value of '%s' is '%.60s', which is no number, list or .npy file%s", name, text,
                       *r.at == ',' ? "; a list has brackets, and a decimal has a point" : "");
    bool is_real = r.any_real || (r.any_huge && r.any_negative);
    *a = (array){is_real      ? GK_DOUBLE
                 : r.any_huge ? GK_ULONG
                              : GK_LONG,
                 r.shape, is_real ? (void *)r.reals : r.integers};
    free(is_real ? (void *)r.integers : r.reals);
    return status == SUCCESS && r.count && !r.any_number ? convert_array(name, a, GK_BOOL) : status;
}

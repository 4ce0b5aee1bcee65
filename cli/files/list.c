/* Numbers and lists on the command line. A struct is the list of its scalars. */
#include "number.h"

#include <stdlib.h>
#include <string.h>

typedef struct reader {
    const char *name, *at;
    gk_shape shape; /* an extent is -1 until a list at that depth has closed */
    int64_t place[GK_MAX_RANK];
    bool has_rank;
    collector numbers;
} reader;

static void skip_spaces(reader *r) { r->at += strspn(r->at, " \t\r\n"); }

static exit_status ragged(const reader *r) { return fault("the rows of '%s' differ in length or in depth", r->name); }

static exit_status unexpected(const reader *r, const char *needed) {
    if (!*r->at) return fault("the value of '%s' ends where it needs %s", r->name, needed);
    return fault("the value of '%s' has '%.40s' where it needs %s", r->name, r->at, needed);
}

static exit_status read_number(reader *r, int depth) {
    number n;
    const char *start = r->at, *end = scan_number(start, &n);
    if (!end)
        return unexpected(r, depth ? "a number"
                                   : "a number, a list, or a .npy, .csv, .tsv, .txt, .png, .bin or .raw file");
    r->at = end;
    if (collect(&r->numbers, &n)) return SUCCESS;
    char subscripts[SUBSCRIPTS_TEXT_BYTES] = "", *reason = misfit(&r->numbers);
    for (int axis = 0; axis < depth; axis++)
        snprintf(subscripts + strlen(subscripts), NUMBER_TEXT_BYTES, "[%lld]", (long long)r->place[axis]);
    fault("%s%s is %.*s, %s", r->name, subscripts, (int)(end - start), start, reason);
    free(reason);
    return FAULT;
}

static exit_status read_item(reader *r, int depth) {
    skip_spaces(r);
    if (*r->at != '[') {
        if (depth != r->shape.rank) return ragged(r);
        r->has_rank = true;
        return read_number(r, depth);
    }
    if (depth == GK_MAX_RANK) return fault("'%s' has more than %d axes", r->name, GK_MAX_RANK);
    if (depth == r->shape.rank && r->has_rank) return ragged(r);
    if (depth == r->shape.rank) r->shape.extents[r->shape.rank++] = -1;
    int64_t *count = &r->place[depth];
    for (*count = 0, r->at++, skip_spaces(r); *r->at != ']'; ++*count) {
        exit_status status = read_item(r, depth + 1);
        if (status != SUCCESS) return status;
        skip_spaces(r);
        if (*r->at != ',' && *r->at != ']') return unexpected(r, "',' or ']'");
        r->at += *r->at == ',';
        skip_spaces(r);
    }
    r->at++;
    if (r->shape.extents[depth] >= 0 && r->shape.extents[depth] != *count) return ragged(r);
    r->shape.extents[depth] = *count;
    return SUCCESS;
}

exit_status read_list(const char *text, const wanted *w, array *a) {
    reader r = {w->name, text, .numbers = new_collector(w)};
    exit_status status = read_item(&r, 0);
    skip_spaces(&r);
    if (status == SUCCESS && *r.at)
        status = fault("the value of '%s' is '%.60s', which is no number, list or file%s", w->name, text,
                       *r.at == ',' ? "; a list has brackets, and a decimal has a point" : "");
    if (status == SUCCESS && w->record) status = shape_of_records(w->name, w->record, &r.shape);
    *a = collected(&r.numbers, status == SUCCESS ? r.shape : GK_SHAPE(0));
    return status;
}

/* Choosing a file's format by its extension; and raw files, which have no format to speak of. */
#include "formats.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#define EXTENSIONS ".npy, .csv, .tsv, .txt, .png, .bin or .raw"

typedef enum format { NO_FORMAT, NPY, TABLE, PNG, RAW } format;

static format format_of(const char *path) {
    static const struct {
        const char *extension;
        format format;
    } FORMATS[] = {{".npy", NPY}, {".csv", TABLE}, {".tsv", TABLE}, {".txt", TABLE},
                   {".png", PNG}, {".bin", RAW},   {".raw", RAW}};
    for (size_t i = 0; i < sizeof FORMATS / sizeof FORMATS[0]; i++)
        if (has_extension(path, FORMATS[i].extension)) return FORMATS[i].format;
    return NO_FORMAT;
}

bool is_raw(const char *path) { return format_of(path) == RAW; }

static exit_status read_raw(const char *path, FILE *file, const wanted *w, array *a) {
    gk_type type = w->type ? w->type : GK_UCHAR;
    size_t bytes = bytes_left(file), size = gk_type_size(type);
    if (bytes == SIZE_MAX) return fault("%s is no plain file, so its length is unknown", path);
    if (bytes % size)
        return fault("%s has %zu bytes, but each %s of '%s' takes %zu", path, bytes, gk_type_text(type), w->name, size);
    *a = new_array(type, GK_SHAPE((int64_t)(bytes / size)), w->record);
    if (!read_bytes(file, a->data, bytes)) return fault("%s is cut short", path);
    for (size_t i = 0; (a->record || type == GK_BOOL) && i < array_count(a) * scalars_in(a->record); i++) {
        gk_type own = GK_NO_TYPE;
        unsigned char *scalar = scalar_at(a, i, &own);
        if (own == GK_BOOL) *scalar = *scalar != 0;
    }
    return SUCCESS;
}

static exit_status read_file(const char *path, const wanted *w, array *a) {
    struct stat info;
    if (stat(path, &info) == 0 && S_ISDIR(info.st_mode)) return fault("cannot read %s: it is a folder", path);
    FILE *file = fopen(path, "rb");
    if (!file) return fault("cannot read %s: %s", path, strerror(errno));
    format f = format_of(path);
    begin_progress("reading", path, file);
    exit_status status = f == NPY     ? read_npy(path, file, w, a)
                         : f == TABLE ? read_table(path, file, w, a)
                         : f == PNG   ? read_png(path, file, a)
                                      : read_raw(path, file, w, a);
    end_progress();
    fclose(file);
    return status;
}

exit_status read_array(const char *value, const wanted *w, array *a) {
    struct stat info;
    exit_status status = SUCCESS;
    if (format_of(value))
        status = read_file(value, w, a);
    else if (strchr(value, '.') && strspn(value, "0123456789+-.eE") < strlen(value) && stat(value, &info) == 0)
        status = fault("cannot tell what %s holds: gkc reads " EXTENSIONS, value);
    else
        status = read_list(value, w, a);
    return status == SUCCESS && w->type ? convert_array(w->name, a, w->type, w->record) : status;
}

exit_status check_format(const char *path, const array *a) {
    switch (format_of(path)) {
    case NO_FORMAT: return misuse("cannot tell how to save %s: its name must end in " EXTENSIONS, path);
    case TABLE: return check_table(path, a);
    case PNG: return check_png(path, a);
    default: return SUCCESS;
    }
}

exit_status write_array(const char *path, FILE *file, const array *a, shading s) {
    switch (format_of(path)) {
    case PNG: return write_png(path, file, a, s);
    case TABLE: write_table(path, file, a); break;
    case NPY: write_npy(file, a); break;
    default: fwrite(a->data, 1, array_bytes(a), file);
    }
    return SUCCESS;
}

/* gkc's file readers. GK_FUZZ_FORMAT is the extension, ".npy" unless set; with ".list" the input is an argument itself.
 * Its length picks what it is wanted as. What is read must print and, once saved, must read back as the same values. */
#include "files/formats.h"
#include "fuzz.h"

#include <png.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

static char folder[] = "/tmp/gk-fuzz-XXXXXX", path[64];
static record body;

static void remove_input(void) {
    unlink(path);
    rmdir(folder);
}

static void set_up(void) {
    const char *extension = getenv("GK_FUZZ_FORMAT");
    if (!mkdtemp(folder)) abort();
    snprintf(path, sizeof path, "%s/input%s", folder, extension ? extension : ".npy");
    atexit(remove_input);
    gk_context *cx = gk_context_new();
    gk_node *tree = gk_check(gk_parse(cx, "body.gk", "struct body { bool a; short2 b; double c; };"));
    if (describe_struct(tree, NULL, gk_element_type_of(gk_child(tree, 0)), &body) != SUCCESS) abort();
    gk_context_free(cx);
}

/* A new file is much faster than one cut to nothing, which some file systems flush. */
static FILE *new_file(void) {
    unlink(path);
    return must_have(fopen(path, "wb"), 0);
}

/* A changed chunk would seldom get past its checksum. */
static void mend_checksums(uint8_t *png, size_t size) {
    enum { SIGNATURE_BYTES = 8, FRAME_BYTES = 12 };
    for (size_t at = SIGNATURE_BYTES; at + FRAME_BYTES <= size;) {
        uint32_t length = png_get_uint_32(png + at);
        if (length > size - at - FRAME_BYTES) return;
        png_save_uint_32(png + at + 8 + length, (uint32_t)crc32(0, png + at + 4, length + 4));
        at += FRAME_BYTES + length;
    }
}

static wanted wanted_by(size_t size) {
    gk_type type = size % 3 ? size / 3 % (GK_DOUBLE + 1) : size / 3 % 2 ? GK_RECORD(body.bytes) : GK_NO_TYPE;
    return (wanted){"x", type, type > GK_DOUBLE ? &body : NULL, (int)(size / 5 % 4) - 1, "\0\0\0\0\0.,"[size % 7]};
}

static void text_at(const array *a, size_t index, char text[NUMBER_TEXT_BYTES]) {
    gk_type type = GK_NO_TYPE;
    const void *scalar = scalar_at(a, index, &type);
    scalar_text(type, scalar, text);
}

static void save_and_compare(const array *a) {
    size_t count = array_count(a) * scalars_in(a->record);
    if (!count || count > 10000 || check_format(path, a) != SUCCESS) return;
    FILE *file = new_file();
    exit_status status = write_array(path, file, a, (shading){0});
    if (fclose(file) != 0) abort();
    if (status != SUCCESS) return;
    array back = {0};
    if (read_array(path, &(wanted){"x", a->type, a->record, a->shape.rank}, &back) != SUCCESS ||
        array_count(&back) != array_count(a))
        abort();
    for (size_t i = 0; i < count; i++) {
        char before[NUMBER_TEXT_BYTES], after[NUMBER_TEXT_BYTES];
        text_at(a, i, before);
        text_at(&back, i, after);
        if (strcmp(before, after) != 0) abort();
    }
    free(back.data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!path[0]) set_up();
    array a = {0};
    wanted w = wanted_by(size);
    char *text = memcpy(allocate(size + 1, 1), data, size);
    if (has_extension(path, ".png")) mend_checksums((uint8_t *)text, size);
    if (has_extension(path, ".list")) {
        if (read_list(text, &w, &a) == SUCCESS) print_array("x", &a);
    } else {
        FILE *file = new_file();
        if (fwrite(text, 1, size, file) != size || fclose(file) != 0) abort();
        if (read_array(path, &w, &a) == SUCCESS) save_and_compare(&a);
    }
    free(text);
    free(a.data);
    return 0;
}

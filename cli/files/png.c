/* PNG files, through libpng. Samples keep their values both ways: no gamma is applied and no depth is stretched. */
#include "formats.h"

#include <png.h>
#include <stdlib.h>

/* Deflate packs at most 1,032 bytes into one. */
enum { SIGNATURE_BYTES = 8, BEST_PACKING = 1032 };

typedef struct codec {
    png_structp png;
    png_infop info;
    char reason[160];
} codec;

static void on_error(png_structp png, png_const_charp message) {
    codec *c = png_get_error_ptr(png);
    snprintf(c->reason, sizeof c->reason, "%s", message);
    png_longjmp(png, 1);
}

/* libpng warns of colour profiles and the like, which change no sample. */
static void on_warning(png_structp png, png_const_charp message) {
    (void)png;
    (void)message;
}

static bool decode(codec *c, FILE *file, array *a) {
    if (setjmp(png_jmpbuf(c->png))) return false;
    png_init_io(c->png, file);
    png_set_sig_bytes(c->png, SIGNATURE_BYTES);
    png_set_user_limits(c->png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    /* Texts and profiles change no sample, so they are not unpacked. */
    png_set_keep_unknown_chunks(c->png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_read_info(c->png, c->info);
    size_t height = png_get_image_height(c->png, c->info);
    if ((double)png_get_rowbytes(c->png, c->info) * (double)height / BEST_PACKING > (double)bytes_left(file))
        png_error(c->png, "it is too short for its width and height");
    bool has_palette = png_get_color_type(c->png, c->info) == PNG_COLOR_TYPE_PALETTE;
    int depth = has_palette ? 8 : png_get_bit_depth(c->png, c->info);
    if (has_palette) png_set_palette_to_rgb(c->png);
    png_set_packing(c->png);
    png_set_swap(c->png);
    int passes = png_set_interlace_handling(c->png);
    png_read_update_info(c->png, c->info);
    int channels = png_get_channels(c->png, c->info);
    gk_shape shape = {channels > 1 ? 3 : 2, {(int64_t)height, png_get_image_width(c->png, c->info), channels}};
    *a = new_array(depth == 16 ? GK_USHORT : depth == 1 ? GK_BOOL : GK_UCHAR, shape, NULL);
    a->channels = (size_t)channels;
    for (size_t row = 0; row < (size_t)passes * height; row++)
        png_read_row(c->png, (png_bytep)a->data + row % height * png_get_rowbytes(c->png, c->info), NULL);
    png_read_end(c->png, NULL);
    return true;
}

exit_status read_png(const char *path, FILE *file, array *a) {
    png_byte signature[SIGNATURE_BYTES];
    if (fread(signature, sizeof signature, 1, file) != 1 || png_sig_cmp(signature, 0, sizeof signature) != 0)
        return fault("%s is not a PNG file", path);
    codec c = {.reason = "out of memory"};
    c.png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &c, on_error, on_warning);
    c.info = png_create_info_struct(c.png);
    bool decoded = c.info && decode(&c, file, a);
    png_destroy_read_struct(&c.png, &c.info, NULL);
    return decoded ? SUCCESS : feof(file) ? fault("%s is cut short", path) : fault("%s is damaged: %s", path, c.reason);
}

static bool encode(codec *c, FILE *file, const array *a) {
    static const int KINDS[] = {0, PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                PNG_COLOR_TYPE_RGB_ALPHA};
    if (setjmp(png_jmpbuf(c->png))) return false;
    size_t height = (size_t)a->shape.extents[0];
    int depth = a->type == GK_BOOL && channels_of(a) == 1 ? 1 : 8 * (int)gk_type_size(a->type);
    png_init_io(c->png, file);
    png_set_user_limits(c->png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_IHDR(c->png, c->info, (png_uint_32)a->shape.extents[1], (png_uint_32)height, depth, KINDS[channels_of(a)],
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(c->png, c->info);
    png_set_packing(c->png);
    png_set_swap(c->png);
    for (size_t row = 0; row < height; row++)
        png_write_row(c->png, (png_bytep)a->data + row * (array_bytes(a) / height));
    png_write_end(c->png, NULL);
    return true;
}

/* A uchar or ushort array, whichever is enough, with the same values. */
static exit_status narrow(const char *path, const array *a, array *samples) {
    size_t count = array_count(a), done = 0;
    *samples = new_array(GK_USHORT, a->shape, NULL);
    for (samples->type = GK_UCHAR; samples->type <= GK_USHORT; samples->type += GK_USHORT - GK_UCHAR)
        if ((done = gk_convert(samples->type, samples->data, a->type, a->data, count)) == count) return SUCCESS;
    char value[NUMBER_TEXT_BYTES], subscripts[SUBSCRIPTS_TEXT_BYTES];
    scalar_text(a->type, (const char *)a->data + done * gk_type_size(a->type), value);
    subscripts_text(a->shape, done, subscripts);
    return fault("cannot save %s: element %s is %s, and a PNG holds whole numbers from 0 to 65535; add %s", path,
                 subscripts, value,
                 channels_of(a) == 1 ? "--colormap viridis, or --colormap gray" : "--range 0:1 to scale them");
}

exit_status check_png(const char *path, const array *a) {
    const int64_t *extents = a->shape.extents;
    if (!channels_of(a)) return fault("cannot save %s: a picture is [h][w] numbers, or vectors of 2 to 4", path);
    if (!array_count(a) || extents[0] > PNG_UINT_31_MAX || extents[1] > PNG_UINT_31_MAX)
        return fault("cannot save %s: a PNG cannot have %lld rows of %lld pixels", path, (long long)extents[0],
                     (long long)extents[1]);
    return SUCCESS;
}

exit_status write_png(const char *path, FILE *file, const array *a, shading s) {
    array samples = {0};
    exit_status status = SUCCESS;
    if (channels_of(a) == 1 ? s.map || s.has_range : s.has_range && a->type != GK_UCHAR) {
        if (!s.has_range) widen_range(a, &s);
        samples = shade(a, &s);
    } else if (a->type != GK_BOOL && a->type != GK_UCHAR && a->type != GK_USHORT) {
        status = narrow(path, a, &samples);
    }
    codec c = {.reason = "out of memory"};
    c.png = png_create_write_struct(PNG_LIBPNG_VER_STRING, &c, on_error, on_warning);
    c.info = png_create_info_struct(c.png);
    /* Whoever closes the file reports the system's own errors. */
    if (status == SUCCESS && !(c.info && encode(&c, file, samples.data ? &samples : a)) && !ferror(file))
        status = fault("cannot write %s: %s", path, c.reason);
    png_destroy_write_struct(&c.png, &c.info);
    free(samples.data);
    return status;
}

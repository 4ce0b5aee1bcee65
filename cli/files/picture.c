/* From numbers to colours. Elements are taken a block at a time, as doubles. */
#include "picture.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { STOPS = 9, LEVELS = 256, BLOCK = 1024, NAN_COLOUR = 0xff00ff };

struct colour_map {
    const char *name;
    uint32_t stops[STOPS]; /* evenly spaced */
};

/* All but the first are samples of Matplotlib's maps of these names. */
static const colour_map MAPS[] = {
    {"gray", {0x000000, 0x202020, 0x404040, 0x606060, 0x808080, 0x9f9f9f, 0xbfbfbf, 0xdfdfdf, 0xffffff}},
    {"viridis", {0x440154, 0x472d7b, 0x3b528b, 0x2c728e, 0x21918c, 0x28ae80, 0x5ec962, 0xaddc30, 0xfde725}},
    {"inferno", {0x000004, 0x210c4a, 0x57106e, 0x8a226a, 0xbc3754, 0xe45a31, 0xf98e09, 0xf9cb35, 0xfcffa4}},
    {"magma", {0x000004, 0x1d1147, 0x51127c, 0x832681, 0xb73779, 0xe75263, 0xfc8961, 0xfec488, 0xfcfdbf}},
    {"coolwarm", {0x3b4cc0, 0x6282ea, 0x8db0fe, 0xb8d0f9, 0xdddddd, 0xf5c4ad, 0xf49a7b, 0xde604d, 0xb40426}},
};

int channels_of(const array *a) {
    if (a->type > GK_DOUBLE) return 0;
    if (a->shape.rank == 2) return 1;
    return a->shape.rank == 3 && a->shape.extents[2] <= 4 ? (int)a->shape.extents[2] : 0;
}

static exit_status choose_colour_map(const char *name, shading *s) {
    for (s->map = MAPS; s->map < MAPS + sizeof MAPS / sizeof MAPS[0]; s->map++)
        if (strcmp(s->map->name, name) == 0) return SUCCESS;
    return misuse("--colormap takes gray, viridis, inferno, magma or coolwarm, not '%s'", name);
}

static exit_status choose_range(const char *text, shading *s) {
    char *colon = NULL, *end = NULL;
    s->low = strtod(text, &colon);
    s->high = *colon == ':' ? strtod(colon + 1, &end) : NAN;
    s->has_range = colon != text && end && end != colon + 1 && !*end && isfinite(s->high - s->low) && s->low != s->high;
    return s->has_range ? SUCCESS : misuse("--range takes two different numbers, as in 0:1, not '%s'", text);
}

exit_status choose_shading(const char *map, const char *range, shading *s) {
    *s = (shading){0};
    exit_status status = map ? choose_colour_map(map, s) : SUCCESS;
    return status == SUCCESS && range ? choose_range(range, s) : status;
}

static size_t take_block(const array *a, size_t first, double values[BLOCK]) {
    size_t left = array_count(a) - first;
    return gk_convert(GK_DOUBLE, values, a->type, (const char *)a->data + first * gk_type_size(a->type),
                      left < BLOCK ? left : BLOCK);
}

/* An array of bytes has at most 256 values, so what is worked out for those serves for all its elements. */
static array each_byte(gk_type type, uint8_t bytes[LEVELS]) {
    for (int i = 0; i < LEVELS; i++) bytes[i] = (uint8_t)(type == GK_BOOL ? i != 0 : i);
    return (array){type, GK_SHAPE(LEVELS), bytes};
}

static array bytes_present(const array *a, uint8_t bytes[LEVELS]) {
    bool is_present[LEVELS] = {0};
    const uint8_t *data = a->data;
    int64_t count = 0;
    for (size_t i = 0, end = array_count(a); i < end; i++) is_present[data[i]] = true;
    for (int i = 0; i < LEVELS; i++)
        if (is_present[i]) bytes[count++] = (uint8_t)i;
    return (array){a->type, GK_SHAPE(count), bytes};
}

void widen_range(const array *a, shading *s) {
    double values[BLOCK], low = s->has_range ? s->low : INFINITY, high = s->has_range ? s->high : -INFINITY;
    uint8_t bytes[LEVELS];
    array all = gk_type_size(a->type) == 1 ? bytes_present(a, bytes) : *a;
    for (size_t first = 0, count = 0; (count = take_block(&all, first, values)); first += count)
        for (size_t i = 0; i < count; i++) {
            if (values[i] < low && isfinite(values[i])) low = values[i];
            if (values[i] > high && isfinite(values[i])) high = values[i];
        }
    if (low <= high) *s = (shading){s->map, true, low, high};
}

/* The last entry is for NaN. */
static void make_palette(const colour_map *map, uint8_t palette[LEVELS + 1][3]) {
    for (int channel = 0; channel < 3; channel++) {
        int shift = 16 - 8 * channel;
        for (int level = 0; level < LEVELS; level++) {
            double place = level * (STOPS - 1.0) / (LEVELS - 1);
            int stop = level == LEVELS - 1 ? STOPS - 2 : (int)place;
            double from = map->stops[stop] >> shift & 255, to = map->stops[stop + 1] >> shift & 255;
            palette[level][channel] = (uint8_t)(map == MAPS ? level : lround(from + (to - from) * (place - stop)));
        }
        palette[LEVELS][channel] = NAN_COLOUR >> shift & 255;
    }
}

/* Halves keep the widest ranges finite. */
static int level_of(double value, double half_low, double scale) {
    double place = (value / 2 - half_low) * scale;
    return isnan(value) ? LEVELS : place >= LEVELS - 1 ? LEVELS - 1 : place > 0 ? (int)(place + 0.5) : 0;
}

static size_t take_levels(const array *a, size_t first, const shading *s, uint16_t levels[BLOCK]) {
    double values[BLOCK], half_low = s->low / 2, scale = (LEVELS - 1) / (s->high / 2 - half_low);
    size_t count = take_block(a, first, values);
    for (size_t i = 0; i < count; i++) levels[i] = (uint16_t)level_of(values[i], half_low, scale);
    return count;
}

array shade(const array *a, const shading *s) {
    int channels = channels_of(a);
    gk_shape shape = GK_SHAPE(a->shape.extents[0], a->shape.extents[1], channels > 1 ? channels : 3);
    array shaded = new_array(GK_UCHAR, shape, NULL);
    uint8_t palette[LEVELS + 1][3], bytes[LEVELS], *out = shaded.data;
    uint16_t levels[BLOCK], of_byte[BLOCK];
    const uint8_t *in = gk_type_size(a->type) == 1 ? a->data : NULL;
    array all_bytes = each_byte(a->type, bytes);
    if (in) take_levels(&all_bytes, 0, s, of_byte);
    make_palette(s->map ? s->map : MAPS, palette);
    for (size_t first = 0, total = array_count(a); first < total; first += BLOCK) {
        size_t count = total - first < BLOCK ? total - first : BLOCK;
        if (!in) take_levels(a, first, s, levels);
        for (size_t i = 0; in && i < count; i++) levels[i] = of_byte[in[first + i]];
        for (size_t i = 0; channels == 1 && i < count; i++) memcpy(out + 3 * (first + i), palette[levels[i]], 3);
        for (size_t i = 0; channels > 1 && i < count; i++) out[first + i] = (uint8_t)(levels[i] % LEVELS);
    }
    return shaded;
}

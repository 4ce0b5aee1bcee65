/* From numbers to colours, for PNG files and the viewer. */
#ifndef GK_CLI_PICTURE_H
#define GK_CLI_PICTURE_H

#include "array.h"

typedef struct colour_map colour_map;

typedef struct shading {
    const colour_map *map;
    bool has_range;
    double low, high;
} shading;

/* 1 for [h][w], c for [h][w][c] with c of 1 to 4, and otherwise 0. */
int channels_of(const array *a);

/* Reads --colormap and --range, either of which may be NULL. */
exit_status choose_shading(const char *map, const char *range, shading *s);

/* Moves the ends of the range out until it has each finite element. */
void widen_range(const array *a, shading *s);

/* Gives a uchar array. One channel goes through the colour map, or gray if there is none; several are only scaled.
 * The ends of the range become the ends of the map, or 0 and 255. */
array shade(const array *a, const shading *s);

#endif

/* What the window looks like: the picture, under it a line of status and a row for each slider, and errors on top. */
#ifndef GK_CLI_DRAW_H
#define GK_CLI_DRAW_H

#include "graphics.h"
#include "view/scene.h"

typedef struct extent {
    int width, height;
} extent;

/* A good size for a new window. */
extent first_extent(const scene *s);

/* The slider whose row is at this height, or `slider_count`; and the place along a track that is this far across. */
size_t slider_at(const scene *s, extent window, double y);
double place_on_track(extent window, double x);

/* Makes this the picture that is drawn from now on. */
exit_status upload_picture(const array *picture);

void draw_window(const scene *s, extent window, const char *status, const char *error);

#endif

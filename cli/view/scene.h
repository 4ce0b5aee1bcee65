/* What `gkc view` shows: one version of the source, its arrays on the device, and its sliders. */
#ifndef GK_CLI_SCENE_H
#define GK_CLI_SCENE_H

#include "run/job.h"

enum { FRAMES_A_SECOND = 60 };

/* A scalar parameter, or one lane of a vector. */
typedef struct slider {
    char *name;
    gk_type type;
    void *value; /* in the job's argument */
    double low, high;
} slider;

typedef struct scene {
    options options; /* its own, since a context reads each file only once */
    job job;
    words assignments; /* owned; without their ranges */
    slider *sliders;
    size_t slider_count;
    size_t shown;    /* the parameter on show */
    shading shading; /* its range grows with the values seen, unless it is fixed */
    slider clock;    /* the parameter `time`, if `value` is set */
    double start_time, seconds;
    long frame; /* the number of calls so far */
} scene;

/* Reads the source and the arguments. With an older scene, takes its device and its sliders' values; and with
 * `keeps_state`, its clock and a copy of each writable array that still has the same type and shape.
 * The scene is to be freed even after a fault. */
exit_status load_scene(scene *s, const options *o, gk_device *device, const scene *old, bool keeps_state);
void free_scene(scene *s);

/* Makes one call, and then moves the clock on. */
exit_status advance_scene(scene *s, double seconds);

/* Chooses the array on show. `next_picture` gives the one after it, going round. */
void show_array(scene *s, size_t index);
size_t next_picture(const scene *s);

/* The array on show, as uchar [h][w][channels]. */
exit_status render_scene(scene *s, array *picture);

/* slider.c */

/* Splits LOW:VALUE:HIGH, or LOW:HIGH, which starts at LOW. Gives the value, to be freed. Others have no range. */
char *split_range(const char *text, double *low, double *high);
void add_sliders(scene *s, size_t index, double low, double high);
double slider_value(const slider *s);

/* Takes the nearest value that the type has. */
void set_slider(const slider *s, double value);

/* Moves to a place from 0 at the low end to 1 at the high one. */
void move_slider(const slider *s, double place);

#endif

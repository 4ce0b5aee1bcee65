/* Sliders: their ranges and their values. */
#include "scene.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LEAST_WHOLE_RANGE = 10 };

char *split_range(const char *text, double *low, double *high) {
    char *first = NULL, *end = NULL;
    const char *last = strrchr(text, ':');
    *low = strtod(text, &first);
    *high = last ? strtod(last + 1, &end) : 0;
    if (first == text || *first != ':' || !last || end == last + 1 || *end) {
        *low = *high = NAN;
        return formatted("%s", text);
    }
    return first == last ? formatted("%.*s", (int)(last - text), text)
                         : formatted("%.*s", (int)(last - first - 1), first + 1);
}

double slider_value(const slider *s) {
    double value = 0;
    gk_convert(GK_DOUBLE, &value, s->type, s->value, 1);
    return value;
}

static bool is_unsigned(gk_type type) {
    return type == GK_BOOL || type == GK_UCHAR || type == GK_USHORT || type == GK_UINT || type == GK_ULONG;
}

static double within_type(gk_type type, double value) {
    if (type >= GK_HALF) return value;
    double end = type == GK_BOOL ? 2 : ldexp(1, 8 * (int)gk_type_size(type) - !is_unsigned(type));
    return fmax(fmin(round(value), floor(nextafter(end, 0))), is_unsigned(type) ? 0 : -end);
}

void set_slider(const slider *s, double value) {
    value = within_type(s->type, value);
    gk_convert(s->type, s->value, GK_DOUBLE, &value, 1);
}

/* A value is rounded to about a thousandth of the range, so that it is short to read and to type again. */
void move_slider(const slider *s, double place) {
    double step = pow(10, floor(log10(s->high - s->low)) - 3), value = s->low + place * (s->high - s->low);
    set_slider(s, place <= 0 ? s->low : place >= 1 ? s->high : round(value / step) * step);
}

/* With no range given, a number gets one from 0 to twice itself, and a vector one that is as wide on both sides. */
static void guess_range(slider lanes[], int count) {
    double largest = 0, first = slider_value(lanes);
    for (int lane = 0; lane < count; lane++)
        if (isfinite(2 * slider_value(&lanes[lane]))) largest = fmax(largest, fabs(slider_value(&lanes[lane])));
    bool is_whole = lanes->type < GK_HALF;
    double reach = is_whole ? fmax(2 * largest, LEAST_WHOLE_RANGE) : largest ? 2 * largest : 1;
    bool both_sides = count > 1 || (!largest && !is_whole);
    for (slider *s = lanes; s < lanes + count; s++) {
        s->low = within_type(s->type, both_sides || first < 0 ? -reach : 0);
        s->high = within_type(s->type, both_sides || first >= 0 ? reach : 0);
    }
}

void add_sliders(scene *s, size_t index, double low, double high) {
    gk_parameter_info p = gk_entry_parameter(s->job.entry, index);
    gk_type base = GK_TYPE_BASE(p.type);
    int lanes = GK_TYPE_LANES(p.type);
    slider *first = &s->sliders[s->slider_count];
    for (int lane = 0; lane < lanes; lane++)
        s->sliders[s->slider_count++] =
            (slider){lanes > 1 ? formatted("%s.%c", p.name, "xyzw"[lane]) : formatted("%s", p.name), base,
                     (char *)s->job.arguments[index].as.data + (size_t)lane * gk_type_size(base), low, high};
    if (isnan(low)) guess_range(first, lanes);
}

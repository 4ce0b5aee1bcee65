/* Loading a scene, carrying state into it, running it and turning it into pixels. */
#include "scene.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_LANES = 4, FEW_STATES = 16, PARAMETERS = 2 };

static const char CLOCK[] = "time";

static bool assigns(const char *assignment, const char *name) {
    return strncmp(assignment, name, strlen(name)) == 0 && assignment[strlen(name)] == '=';
}

static const char *value_in(words assignments, const char *name) {
    for (size_t i = 0; i < assignments.count; i++)
        if (assigns(assignments.items[i], name)) return assignments.items[i] + strlen(name) + 1;
    return NULL;
}

static bool has_parameter(const gk_node *parameters, const char *assignment) {
    for (size_t i = 0; i < gk_child_count(parameters); i++)
        if (assigns(assignment, gk_name_of(gk_child(parameters, i)))) return true;
    return false;
}

static bool has_size(const gk_node *node, const char *assignment) {
    bool found = gk_kind_of(node) == GK_NAME && assigns(assignment, gk_name_of(node));
    for (size_t i = 0; !found && i < gk_child_count(node); i++) found = has_size(gk_child(node, i), assignment);
    return found;
}

/* The command line cannot change while the source does. So after a reload an argument that has lost its parameter is
 * dropped, and a new scalar starts at zero, as `time` always does. */
static void gather_assignments(scene *s, words typed, const gk_node *parameters, bool is_reload) {
    static const char *const ZEROS[] = {"0", "[0,0]", "[0,0,0]", "[0,0,0,0]"};
    words *own = &s->assignments;
    own->items = allocate(typed.count + gk_child_count(parameters), sizeof(char *));
    for (size_t i = 0; i < typed.count; i++) {
        const char *text = typed.items[i];
        if (is_reload && !has_parameter(parameters, text) && !has_size(parameters, text)) continue;
        double low = 0, high = 0;
        size_t start = strcspn(text, "=") + (strchr(text, '=') != NULL);
        char *value = split_range(text + start, &low, &high);
        own->items[own->count++] = formatted("%.*s%s", (int)start, text, value);
        free(value);
    }
    for (size_t i = 0; i < gk_child_count(parameters); i++) {
        const gk_node *p = gk_child(parameters, i);
        gk_type type = gk_element_type_of(p);
        if (gk_kind_of(gk_child(p, 0)) == GK_TYPE_NAME && GK_TYPE_BASE(type) != GK_OPAQUE &&
            !value_in(typed, gk_name_of(p)) && (is_reload || strcmp(gk_name_of(p), CLOCK) == 0))
            own->items[own->count++] = formatted("%s=%s", gk_name_of(p), ZEROS[GK_TYPE_LANES(type) - 1]);
    }
}

static exit_status make_controls(scene *s, words typed) {
    const job *j = &s->job;
    s->sliders = allocate(j->count, MAX_LANES * sizeof(slider));
    for (size_t i = 0; i < j->count; i++) {
        gk_parameter_info p = gk_entry_parameter(j->entry, i);
        double low = NAN, high = NAN;
        const char *text = value_in(typed, p.name);
        if (text) free(split_range(text, &low, &high));
        if (p.rank || GK_TYPE_BASE(p.type) == GK_OPAQUE) continue;
        if (!isnan(low) && !(low < high && isfinite(high - low)))
            return misuse("the range of '%s' must go from a lower number to a higher one", p.name);
        if (strcmp(p.name, CLOCK) == 0 && isnan(low) && GK_TYPE_LANES(p.type) == 1)
            s->clock = (slider){NULL, p.type, j->arguments[i].as.data};
        else
            add_sliders(s, i, low, high);
    }
    if (s->clock.value) s->start_time = slider_value(&s->clock);
    return SUCCESS;
}

static bool is_picture(const scene *s, size_t index) {
    array form = form_of(&s->job, index);
    return s->job.buffers[index] && channels_of(&form) && array_count(&form);
}

size_t next_picture(const scene *s) {
    size_t index = s->shown;
    do index = (index + 1) % s->job.count;
    while (!is_picture(s, index));
    return index;
}

void show_array(scene *s, size_t index) {
    s->shown = index;
    s->shading = s->job.shading;
}

/* The last writable array that has colours; else the last that has two axes. */
static exit_status choose_picture(scene *s, const scene *old) {
    const job *j = &s->job;
    const char *name = old ? gk_entry_parameter(old->job.entry, old->shown).name : s->options.show;
    size_t best = name ? parameter_named(j, name, strlen(name)) : j->count;
    bool is_named = best < j->count && is_picture(s, best);
    if (name && !old && !is_named)
        return misuse("--show takes an array of %s that has rows and columns, and '%s' is not that",
                      gk_entry_name(j->entry), name);
    int best_merit = 0;
    for (size_t i = 0; !is_named && i < j->count; i++) {
        array form = form_of(j, i);
        int merit = is_picture(s, i) && gk_entry_parameter(j->entry, i).is_writable ? 1 + (channels_of(&form) > 2) : 0;
        if (merit && merit >= best_merit) best = i, best_merit = merit;
    }
    if (!is_named && !best_merit)
        return fault("%s has no picture to show: that is a writable array of numbers or vectors, with rows and columns",
                     gk_entry_name(j->entry));
    show_array(s, best);
    return SUCCESS;
}

static bool is_same_form(array a, array b) {
    return a.type == b.type && a.shape.rank == b.shape.rank &&
           memcmp(a.shape.extents, b.shape.extents, (size_t)a.shape.rank * sizeof(int64_t)) == 0 &&
           (!a.record || strcmp(a.record->dtype, b.record->dtype) == 0);
}

static exit_status carry_state(scene *s, const scene *old) {
    s->seconds = old->seconds;
    s->frame = old->frame;
    for (size_t i = 0; i < s->job.count; i++) {
        gk_parameter_info p = gk_entry_parameter(s->job.entry, i);
        size_t k = parameter_named(&old->job, p.name, strlen(p.name));
        if (p.is_writable && k < old->job.count && is_same_form(form_of(&s->job, i), form_of(&old->job, k)) &&
            gk_buffer_copy(s->job.buffers[i], old->job.buffers[k]) != GK_OK)
            return library_fault();
    }
    return SUCCESS;
}

static void carry_sliders(const scene *s, const scene *old) {
    for (const slider *own = s->sliders; own < s->sliders + s->slider_count; own++)
        for (const slider *other = old->sliders; other < old->sliders + old->slider_count; other++)
            if (strcmp(own->name, other->name) == 0 && slider_value(own) != slider_value(other))
                set_slider(own, slider_value(other));
}

exit_status load_scene(scene *s, const options *o, gk_device *device, const scene *old, bool keeps_state) {
    bool done = false;
    const char *entry = NULL;
    exit_status status = read_options(o->argument_count, o->arguments, &s->options, &done);
    if (status != SUCCESS) return status;
    words typed = split_operands(o->operands, &entry);
    gk_node *tree = gk_check(load_tree(&s->options, o->operands.items[0]));
    if (!tree) return library_fault();
    if (old) entry = entry_in(tree, gk_entry_name(old->job.entry)) ? gk_entry_name(old->job.entry) : entry;
    gather_assignments(s, typed, gk_child(entry_in(tree, entry), PARAMETERS), old);
    s->job = (job){&s->options, .shared_device = device};
    if ((status = name_givens(&s->job, s->assignments)) == SUCCESS) status = prepare_job(&s->job, tree, entry);
    if (status == SUCCESS) status = make_controls(s, typed);
    if (status == SUCCESS) status = choose_picture(s, old);
    if (status == SUCCESS && old) carry_sliders(s, old);
    return status == SUCCESS && old && keeps_state ? carry_state(s, old) : status;
}

void free_scene(scene *s) {
    free_job(&s->job);
    for (size_t i = 0; i < s->slider_count; i++) free(s->sliders[i].name);
    for (size_t i = 0; i < s->assignments.count; i++) free((void *)s->assignments.items[i]);
    free(s->sliders);
    free(s->assignments.items);
    free_options(&s->options);
}

exit_status advance_scene(scene *s, double seconds) {
    if (s->clock.value)
        set_slider(&s->clock, s->start_time + (s->clock.type < GK_HALF ? (double)s->frame : s->seconds));
    exit_status status = call_job(&s->job);
    s->seconds += seconds;
    s->frame++;
    return status;
}

/* Colours have the range that their type suggests. Plain numbers have the one that they have been seen to take. */
static shading shading_for(scene *s, const array *a) {
    shading chosen = s->job.shading, usual = {0};
    if (channels_of(a) > 1)
        return chosen.has_range ? chosen
                                : (shading){NULL, true, 0,
                                            a->type >= GK_HALF || a->type == GK_BOOL ? 1
                                            : a->type == GK_USHORT                   ? UINT16_MAX
                                                                                     : UINT8_MAX};
    if (!chosen.has_range && a->type != GK_BOOL) widen_range(a, &s->shading);
    chosen = !s->shading.has_range ? (shading){chosen.map, true, 0, 1} : s->shading;
    if (chosen.map || a->type == GK_BOOL) return chosen;
    if (a->type == GK_UCHAR && !s->job.shading.has_range && chosen.high >= FEW_STATES)
        return (shading){NULL, true, 0, UINT8_MAX};
    choose_shading(a->type == GK_UCHAR ? "gray" : "viridis", NULL, &usual);
    chosen.map = usual.map;
    return chosen;
}

exit_status render_scene(scene *s, array *picture) {
    array a = {0};
    exit_status status = fetch_array(&s->job, s->shown, &a);
    if (status == SUCCESS) {
        shading chosen = shading_for(s, &a);
        *picture = shade(&a, &chosen);
    }
    free(a.data);
    return status;
}

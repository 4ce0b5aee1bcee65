/* `gkc view`: into a window, or into numbered files. */
#include "output.h"
#include "run/results.h"
#include "window/window.h"

#include <stdlib.h>
#include <string.h>

enum { LEAST_DIGITS = 4 };

static exit_status write_frame(scene *s, const char *path) {
    array picture = {0};
    output out = {0};
    exit_status status = advance_scene(s, 1.0 / FRAMES_A_SECOND);
    if (status == SUCCESS) status = render_scene(s, &picture);
    if (status == SUCCESS && (status = open_output(&out, path)) == SUCCESS)
        status = write_array(path, out.file, &picture, (shading){0});
    status = finish_outputs(&out, 1, status);
    free(picture.data);
    return status;
}

/* The number goes before the extension, with as many digits in each name, so that the names sort. */
static exit_status write_frames(scene *s, const char *pattern, long count) {
    const char *extension = strrchr(pattern, '.');
    int digits = snprintf(NULL, 0, "%ld", count - 1);
    exit_status status = SUCCESS;
    begin_progress("drawing", pattern, NULL);
    for (long frame = 0; frame < count && status == SUCCESS; frame++) {
        char *path = formatted("%.*s%0*ld%s", (int)(extension - pattern), pattern,
                               digits < LEAST_DIGITS ? LEAST_DIGITS : digits, frame, extension);
        advance_progress((double)frame / (double)count);
        status = write_frame(s, path);
        free(path);
    }
    end_progress();
    return status;
}

/* With --frames, the one -o that is a PNG names the frames. All others are saved at the end. */
static exit_status take_pattern(scene *s, words *requests, const char **pattern) {
    words all = *requests;
    result frames = {s->shown};
    requests->count = 0;
    for (size_t i = 0; i < all.count; i++) {
        if (!has_extension(all.items[i], ".png")) {
            requests->items[requests->count++] = all.items[i];
            continue;
        }
        if (frames.path) return misuse("--frames writes one series of PNG files");
        exit_status status = find_result(&s->job, all.items[i], s->shown, &frames);
        if (status != SUCCESS) return status;
        *pattern = frames.path;
    }
    show_array(s, frames.index);
    return SUCCESS;
}

static exit_status show_in_window(scene **s, const options *o) {
#ifdef GK_WITH_WINDOW
    return run_window(s, o);
#else
    (void)s;
    (void)o;
    return fault("this gkc was built without a window, which needs GLFW; --frames N writes PNG files instead");
#endif
}

static exit_status view(scene **s, const options *o, result results[]) {
    words requests = o->outputs;
    const char *pattern = "frame.png";
    exit_status status = o->frames ? take_pattern(*s, &requests, &pattern) : SUCCESS;
    if (status == SUCCESS) status = plan_results(&(*s)->job, requests, results);
    if (status == SUCCESS) status = o->frames ? write_frames(*s, pattern, o->frames) : show_in_window(s, o);
    /* A reload may have changed the parameters. */
    if (status == SUCCESS) status = plan_results(&(*s)->job, requests, results);
    return status == SUCCESS ? save_results(&(*s)->job, requests.count, results) : status;
}

exit_status view_command(const options *o) {
    if (!o->operands.count) return misuse("view needs a .gk file");
    gk_device *device = gk_device_open(o->device);
    if (!device) return library_fault();
    scene *s = allocate(1, sizeof *s);
    result *results = allocate(o->outputs.count, sizeof *results);
    exit_status status = load_scene(s, o, device, NULL, false);
    if (status == SUCCESS) status = view(&s, o, results);
    free_scene(s);
    free(s);
    free(results);
    gk_device_close(device);
    return status;
}

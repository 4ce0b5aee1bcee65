/* The window's loop: input, reloading, one call, drawing, and a wait for the next frame. */
#include "window.h"
#include "draw.h"
#include "watch.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { FRAMES_BETWEEN_LOOKS = 3 };

/* The clock skips a longer wait, such as a build. */
static const double LONGEST_FRAME_SECONDS = 0.5;

typedef struct viewer {
    const options *options;
    scene *scene;
    GLFWwindow *window;
    watch watch;
    size_t dragged; /* a slider, or SIZE_MAX */
    bool is_paused, wants_step, wants_restart, wants_render;
    char *source_error;        /* stays until a reload succeeds */
    char *frame_error;         /* stays until a frame does */
    double rate, work_seconds; /* as shown: frames a second, and what one takes without drawing it */
    double counted_since, counted_work;
    long counted;
} viewer;

static extent extent_of(GLFWwindow *window) {
    extent e = {0};
    glfw.GetWindowSize(window, &e.width, &e.height);
    return e;
}

static void on_cursor(GLFWwindow *window, double x, double y) {
    viewer *v = glfw.GetWindowUserPointer(window);
    (void)y;
    if (v->dragged >= v->scene->slider_count) return;
    move_slider(&v->scene->sliders[v->dragged], place_on_track(extent_of(window), x));
    /* The values may now be of another size, so their range is found afresh. */
    show_array(v->scene, v->scene->shown);
}

static void on_button(GLFWwindow *window, int button, int action, int modifiers) {
    viewer *v = glfw.GetWindowUserPointer(window);
    double x = 0, y = 0;
    (void)modifiers;
    glfw.GetCursorPos(window, &x, &y);
    bool grabs =
        button == GLFW_MOUSE_BUTTON_LEFT && action == GLFW_PRESS && place_on_track(extent_of(window), x) > -0.05;
    v->dragged = grabs ? slider_at(v->scene, extent_of(window), y) : SIZE_MAX;
    on_cursor(window, x, y);
}

static void on_key(GLFWwindow *window, int key, int code, int action, int modifiers) {
    viewer *v = glfw.GetWindowUserPointer(window);
    (void)code;
    (void)modifiers;
    if (action == GLFW_RELEASE) return;
    if (key == GLFW_KEY_RIGHT) v->is_paused = v->wants_step = true;
    if (action == GLFW_REPEAT) return;
    if (key == GLFW_KEY_SPACE) v->is_paused = !v->is_paused;
    if (key == GLFW_KEY_R) v->wants_restart = true;
    if (key == GLFW_KEY_TAB) show_array(v->scene, next_picture(v->scene)), v->wants_render = true;
    if (key == GLFW_KEY_ESCAPE) glfw.SetWindowShouldClose(window, GLFW_TRUE);
}

static void note_error(char **place, exit_status status) {
    free(*place);
    *place = status == SUCCESS ? NULL : formatted("%s", last_message());
}

/* The new version works on a copy of the state, and takes over only once it has made a frame. */
static void reload(viewer *v, bool keeps_state) {
    scene *fresh = allocate(1, sizeof *fresh), *unused = fresh;
    forget_message();
    exit_status status = load_scene(fresh, v->options, v->scene->job.device, v->scene, keeps_state);
    watch_files(&v->watch, fresh->options.cx);
    if (status == SUCCESS) status = advance_scene(fresh, 1.0 / FRAMES_A_SECOND);
    note_error(&v->source_error, status);
    if (status == SUCCESS) {
        unused = v->scene;
        v->scene = fresh;
        v->dragged = SIZE_MAX;
        v->wants_render = true;
    }
    free_scene(unused);
    free(unused);
}

static void count_frame(viewer *v, double work_seconds) {
    double now = gk_seconds();
    v->counted++;
    v->counted_work += work_seconds;
    if (now - v->counted_since < 1) return;
    v->rate = (double)v->counted / (now - v->counted_since);
    v->work_seconds = v->counted_work / (double)v->counted;
    v->counted_since = now;
    v->counted_work = 0;
    v->counted = 0;
}

static void make_frame(viewer *v, double seconds) {
    bool advances = !v->is_paused || v->wants_step;
    if (!advances && !v->wants_render) return;
    array picture = {0};
    double start = gk_seconds();
    exit_status status = advances ? advance_scene(v->scene, v->is_paused ? 1.0 / FRAMES_A_SECOND : seconds) : SUCCESS;
    if (status == SUCCESS) status = render_scene(v->scene, &picture);
    count_frame(v, gk_seconds() - start);
    if (status == SUCCESS) status = upload_picture(&picture);
    note_error(&v->frame_error, status);
    v->wants_step = v->wants_render = false;
    free(picture.data);
}

static void draw(const viewer *v, bool with_title) {
    const scene *s = v->scene;
    extent window = extent_of(v->window), pixels = {0};
    const char *error = v->source_error ? v->source_error : v->frame_error;
    char *pace = v->is_paused ? formatted("paused") : formatted("%.0f fps  %.1f ms", v->rate, 1e3 * v->work_seconds);
    char *status = formatted("%s  frame %ld  %s", gk_entry_parameter(s->job.entry, s->shown).name, s->frame, pace);
    char *title = formatted("%s: %s%s", gk_entry_name(s->job.entry), status, error ? "  error" : "");
    glfw.GetFramebufferSize(v->window, &pixels.width, &pixels.height);
    gl.Viewport(0, 0, pixels.width, pixels.height);
    if (window.width && window.height) draw_window(s, window, status, error ? error : "");
    glfw.SwapBuffers(v->window);
    if (with_title) glfw.SetWindowTitle(v->window, title);
    free(pace);
    free(status);
    free(title);
}

static void loop(viewer *v) {
    double last = gk_seconds(), due = last;
    for (long turn = 0; !glfw.WindowShouldClose(v->window); turn++) {
        double now = gk_seconds();
        bool looks = turn % FRAMES_BETWEEN_LOOKS == 0 || now - last > LONGEST_FRAME_SECONDS;
        if (v->wants_restart || (looks && was_saved(&v->watch))) reload(v, !v->wants_restart);
        v->wants_restart = false;
        make_frame(v, fmin(now - last, LONGEST_FRAME_SECONDS));
        draw(v, looks);
        last = now;
        due = fmax(due + 1.0 / FRAMES_A_SECOND, now);
        glfw.PollEvents();
        while ((now = gk_seconds()) < due) glfw.WaitEventsTimeout(due - now);
    }
}

/* As arguments, so that a setting that was found by hand can be used again. */
static void print_settings(const scene *s) {
    for (size_t i = 0; i < s->slider_count; i++) {
        const slider *own = &s->sliders[i];
        const char *lane = strchr(own->name, '.'), *next = i + 1 < s->slider_count ? strchr(own[1].name, '.') : NULL;
        char text[NUMBER_TEXT_BYTES];
        scalar_text(own->type, own->value, text);
        if (!lane || lane[1] == 'x')
            printf("%s%.*s=%s", i ? " " : "", (int)strcspn(own->name, "."), own->name, lane ? "[" : "");
        printf("%s%s", text, !lane ? "" : next && next[1] != 'x' ? "," : "]");
    }
    if (s->slider_count) putchar('\n');
}

exit_status run_window(scene **s, const options *o) {
    extent size = first_extent(*s);
    viewer v = {o, *s, .dragged = SIZE_MAX, .counted_since = gk_seconds()};
    watch_files(&v.watch, (*s)->options.cx);
    if ((v.window = open_window(size.width, size.height, gk_entry_name((*s)->job.entry)))) {
        glfw.SetWindowUserPointer(v.window, &v);
        glfw.SetCursorPosCallback(v.window, on_cursor);
        glfw.SetMouseButtonCallback(v.window, on_button);
        glfw.SetKeyCallback(v.window, on_key);
        loop(&v);
        glfw.Terminate();
        print_settings(v.scene);
    }
    *s = v.scene;
    free_watch(&v.watch);
    free(v.source_error);
    free(v.frame_error);
    return v.window ? SUCCESS : FAULT;
}

/* <gk/gl.h>, on a context of the kind that the argument names: egl, es or glx. `shared` is egl with sharing_layer.c. */
#include "examples/interop/headless.h"
#include "tests/support/support.h"

#include <gk/gl.h>

#include <stdio.h>
#include <string.h>

enum { N = 1000, BYTES = N * sizeof(int), SKIPPED = 77 };

static const char SOURCE[] = "kernel bump(int x[n], int by) over (i < n) { if (i % 2 == 0) x[i] += by; }\n"
                             "kernel count(int x[n], int from) over (i < n) { x[i] = from + i; }\n"
                             "kernel stray(int x[n]) over (i < n) { x[x[i] + n] = 1; }\n";

static gk_device *device;
static gk_module *module;
static bool is_es, must_share;

static gk_entry *kernel(const char *name) { return gk_module_entry(module, name); }

/* It holds 0, 1, 2... and stays bound to GL_ARRAY_BUFFER. */
static GLuint counting_object(bool immutable) {
    int data[N];
    GLuint name = 0;
    for (int i = 0; i < N; i++) data[i] = i;
    glGenBuffers(1, &name);
    glBindBuffer(GL_ARRAY_BUFFER, name);
    if (immutable)
        glBufferStorage(GL_ARRAY_BUFFER, BYTES, data, GL_MAP_READ_BIT);
    else
        glBufferData(GL_ARRAY_BUFFER, BYTES, data, GL_DYNAMIC_DRAW);
    return name;
}

/* As OpenGL sees it, element i is i, plus `added` at each `stride`th element before `end`. */
static void assert_holds(int added, int stride, int end) {
    const int *data = glMapBufferRange(GL_ARRAY_BUFFER, 0, BYTES, GL_MAP_READ_BIT);
    assert_non_null(data);
    for (int i = 0; i < N; i++) assert_int_equal(data[i], i + (i < end && i % stride == 0 ? added : 0));
    glUnmapBuffer(GL_ARRAY_BUFFER);
    assert_int_equal(glGetError(), GL_NO_ERROR);
}

static void update(gk_gl_buffer *buffer, int by) {
    assert_works(GK_CALL(kernel("bump"), gk_gl_acquire(buffer, GK_GL_UPDATE), by) == GK_OK);
    assert_works(gk_gl_release(buffer) == GK_OK);
}

static void each_side_sees_what_the_other_wrote(void **state) {
    (void)state;
    gk_gl_buffer *buffer = gk_gl_buffer_new(device, counting_object(false), GK_INT, GK_SHAPE(N));
    const char *obstacle = NULL;
    bool shared = gk_gl_is_shared(buffer, &obstacle);
    print_message("%s, %s: %s\n", gk_device_describe(device)->id, glGetString(GL_VERSION),
                  shared ? "shared" : obstacle);
    /* Pins: CUDA shares with a context of NVIDIA's driver. */
    must_share |=
        gk_device_describe(device)->target == GK_CUDA && strstr((const char *)glGetString(GL_VENDOR), "NVIDIA");
    assert_true(shared == !obstacle[0] && shared >= must_share);
    for (int round = 1; round < 4; round++) {
        update(buffer, 10);
        assert_holds(10 * round, 2, N);
    }
    assert_works(GK_CALL(kernel("count"), gk_gl_acquire(buffer, GK_GL_REPLACE), 7) == GK_OK);
    assert_works(gk_gl_release(buffer) == GK_OK);
    assert_holds(7, 1, N);

    int first[2] = {0};
    glBufferSubData(GL_ARRAY_BUFFER, 0, sizeof(int), &(int){-5});
    assert_works(gk_buffer_read(gk_gl_acquire(buffer, GK_GL_READ), first, sizeof first) == GK_OK);
    assert_works(gk_gl_release(buffer) == GK_OK);
    assert_true(first[0] == -5 && first[1] == 8);
    gk_gl_buffer_free(buffer);
}

static void the_rest_of_the_object_and_the_bindings_stay(void **state) {
    (void)state;
    GLuint reading = counting_object(false), writing = counting_object(false), name = counting_object(false);
    GLint bound[2] = {0};
    glBindBuffer(GL_COPY_READ_BUFFER, reading);
    glBindBuffer(GL_COPY_WRITE_BUFFER, writing);
    for (int length = 0; length <= 100; length += 100) {
        gk_gl_buffer *buffer = gk_gl_buffer_new(device, name, GK_INT, GK_SHAPE(length));
        assert_works(GK_CALL(kernel("count"), gk_gl_acquire(buffer, GK_GL_REPLACE), 3) == GK_OK);
        assert_works(gk_gl_release(buffer) == GK_OK);
        assert_holds(3, 1, length);
        gk_gl_buffer_free(buffer);
    }
    glGetIntegerv(GL_COPY_READ_BUFFER, &bound[0]);
    glGetIntegerv(GL_COPY_WRITE_BUFFER, &bound[1]);
    assert_true(bound[0] == (GLint)reading && bound[1] == (GLint)writing);
}

static void storage_that_opengl_cannot_write_is_written(void **state) {
    (void)state;
    if (is_es) skip();
    gk_gl_buffer *buffer = gk_gl_buffer_new(device, counting_object(true), GK_INT, GK_SHAPE(N));
    update(buffer, 4);
    assert_holds(4, 2, N);
    gk_gl_buffer_free(buffer);
}

static void any_device_will_do_and_may_be_closed_first(void **state) {
    (void)state;
    int data[2] = {0};
    gk_device *plain = gk_device_open(NULL);
    gk_gl_buffer *buffer = gk_gl_buffer_new(plain, counting_object(false), GK_INT, GK_SHAPE(N));
    gk_device_close(plain);
    assert_works(gk_buffer_read(gk_gl_acquire(buffer, GK_GL_UPDATE), data, sizeof data) == GK_OK);
    assert_int_equal(data[1], 1);
    gk_gl_buffer_free(buffer);
    assert_holds(0, 1, N);
}

static void a_fault_is_reported_and_the_buffer_works_on(void **state) {
    (void)state;
    gk_gl_buffer *buffer = gk_gl_buffer_new(device, counting_object(false), GK_INT, GK_SHAPE(N));
    assert_works(GK_CALL(kernel("stray"), gk_gl_acquire(buffer, GK_GL_UPDATE)) == GK_OK);
    assert_refused(gk_gl_release(buffer) == GK_OK && gk_device_wait(device) == GK_OK, "test.gk:3");
    update(buffer, 1);
    assert_holds(1, 2, N);
    gk_gl_buffer_free(buffer);
}

static void mistakes_are_refused(void **state) {
    (void)state;
    GLuint name = counting_object(false);
    assert_refused(gk_gl_buffer_new(device, 12345, GK_INT, GK_SHAPE(1)), "12345 is no buffer object");
    assert_refused(gk_gl_buffer_new(device, name, GK_INT, GK_SHAPE(N + 1)), "needs 4004 bytes");
    assert_refused(gk_gl_buffer_new(device, name, GK_INT, GK_SHAPE(-1)), "negative");
    assert_refused(gk_gl_buffer_new(device, name, GK_NO_TYPE, GK_SHAPE(1)), "no element type");
    gk_gl_buffer *buffer = gk_gl_buffer_new(device, name, GK_INT, GK_SHAPE(N));
    assert_refused(gk_gl_release(buffer) == GK_OK, "not acquired");
    assert_works(gk_gl_acquire(buffer, GK_GL_READ));
    assert_refused(gk_gl_acquire(buffer, GK_GL_READ), "acquired already");
    assert_works(gk_gl_release(buffer) == GK_OK);

    glMapBufferRange(GL_ARRAY_BUFFER, 0, BYTES, GL_MAP_READ_BIT);
    assert_refused(gk_gl_acquire(buffer, GK_GL_READ), "glUnmapBuffer");
    glUnmapBuffer(GL_ARRAY_BUFFER);
    glBufferData(GL_ARRAY_BUFFER, 16, NULL, GL_DYNAMIC_DRAW);
    assert_refused(gk_gl_acquire(buffer, GK_GL_READ), "changed its size");
    glDeleteBuffers(1, &name);
    assert_refused(gk_gl_acquire(buffer, GK_GL_READ), "is no buffer object");
    gk_gl_buffer_free(buffer);
    assert_int_equal(glGetError(), GL_NO_ERROR);
}

/* Puts a context of OpenGL ES in place of the current one. */
static bool switch_to_es(void) {
    EGLDisplay display = eglGetCurrentDisplay();
    eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
    eglBindAPI(EGL_OPENGL_ES_API);
    EGLContext context = eglCreateContext(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT,
                                          (EGLint[]){EGL_CONTEXT_MAJOR_VERSION, 3, EGL_NONE});
    return context && eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context);
}

#ifdef WITH_GLX
#define GL_GLEXT_LEGACY
#define __gl_h_ /* NOLINT(bugprone-reserved-identifier): glcorearb.h has what glx.h wants of gl.h */
#include <GL/glx.h>

static bool open_glx(void) {
    Display *display = XOpenDisplay(NULL);
    int count = 0;
    GLXFBConfig *configs =
        display ? glXChooseFBConfig(display, 0, (int[]){GLX_DRAWABLE_TYPE, GLX_PBUFFER_BIT, None}, &count) : NULL;
    if (!count) return false;
    GLXPbuffer surface =
        glXCreatePbuffer(display, configs[0], (int[]){GLX_PBUFFER_WIDTH, 1, GLX_PBUFFER_HEIGHT, 1, None});
    GLXContext context = glXCreateNewContext(display, configs[0], GLX_RGBA_TYPE, NULL, True);
    XFree(configs);
    return context && glXMakeContextCurrent(display, surface, surface, context);
}
#else
static bool open_glx(void) { return false; }
#endif

static int set_up(void **state) {
    (void)state;
    assert_works(device = gk_gl_device_open(NULL));
    module = test_load(device, SOURCE, NULL);
    return 0;
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_side_sees_what_the_other_wrote),
        cmocka_unit_test(the_rest_of_the_object_and_the_bindings_stay),
        cmocka_unit_test(storage_that_opengl_cannot_write_is_written),
        cmocka_unit_test(any_device_will_do_and_may_be_closed_first),
        cmocka_unit_test(a_fault_is_reported_and_the_buffer_works_on),
        cmocka_unit_test(mistakes_are_refused),
    };
    const char *kind = argc > 1 ? argv[1] : "egl";
    bool is_glx = strcmp(kind, "glx") == 0;
    is_es = strcmp(kind, "es") == 0;
    must_share = strcmp(kind, "shared") == 0;
    if (gk_gl_device_open(NULL) || !strstr(gk_error(), "no current OpenGL context")) return 1;
    if (!(is_glx ? open_glx() : open_headless(1, 1) && (!is_es || switch_to_es()))) {
        printf("skipped: there is no %s context\n", kind);
        return SKIPPED;
    }
    int failed = cmocka_run_group_tests(tests, set_up, NULL);
    gk_module_free(module);
    gk_device_close(device);
    return failed;
}

/* Finding the thread's OpenGL context and its functions, through EGL or GLX. */
#include "runtime/graphics.h"

#include <stdlib.h>
#include <string.h>

enum { GL_VERSION = 0x1F02 };

typedef void (*gl_function)(void);
typedef gl_function gl_loader(const char *name);

static const struct window_system {
    const char *libraries[3], *current_context, *current_display, *loader;
} SYSTEMS[] = {
    {{"libEGL.so.1"}, "eglGetCurrentContext", "eglGetCurrentDisplay", "eglGetProcAddress"},
    {{"libGLX.so.0", "libGL.so.1"}, "glXGetCurrentContext", "glXGetCurrentDisplay", "glXGetProcAddressARB"},
};

/* The loader of the window system that has a context on this thread. */
static gl_loader *find_context(gki_gl *gl) {
    for (size_t i = 0; i < sizeof SYSTEMS / sizeof *SYSTEMS; i++) {
        void *library = gki_open_library(SYSTEMS[i].libraries);
        gl_loader *load = NULL;
        gl->is_egl = i == 0;
        if (library && gki_find_function(library, SYSTEMS[i].current_context, &gl->current_context) &&
            gki_find_function(library, SYSTEMS[i].current_display, &gl->current_display) &&
            gki_find_function(library, SYSTEMS[i].loader, &load) && gl->current_context())
            return load;
    }
    return NULL;
}

/* A version is "4.6 ..." or "OpenGL ES 3.2 ...". A loader gives an address even for a function that a context lacks. */
static bool is_recent(const char *version) {
    const char *number = version + strcspn(version, "0123456789");
    char *dot = NULL;
    long major = strtol(number, &dot, 10), minor = *dot ? strtol(dot + 1, NULL, 10) : 0;
    return major > 3 || (major == 3 && (minor >= 2 || number != version));
}

#define LOAD(name) (gl->name = (__typeof__(gl->name))load(#name))

gk_status gki_find_gl(gki_gl *gl) {
    gl_loader *load = find_context(gl);
    if (!load) return gki_error("this thread has no current OpenGL context, of EGL or of GLX");
    const char *version = LOAD(glGetString) ? gl->glGetString(GL_VERSION) : NULL;
    if (version && is_recent(version) && LOAD(glGetIntegerv) && LOAD(glFinish) && LOAD(glIsBuffer) &&
        LOAD(glGenBuffers) && LOAD(glDeleteBuffers) && LOAD(glBindBuffer) && LOAD(glBufferData) &&
        LOAD(glGetBufferParameteri64v) && LOAD(glCopyBufferSubData) && LOAD(glMapBufferRange) && LOAD(glUnmapBuffer))
        return GK_OK;
    return gki_error("gk needs OpenGL 3.2 or OpenGL ES 3.0, but the context is of %s", version ? version : "neither");
}

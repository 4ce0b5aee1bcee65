/* An OpenGL context with no window, through EGL. An application gets its own from GLFW, SDL or the like. */
#ifndef HEADLESS_H
#define HEADLESS_H

#define EGL_NO_X11
#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/glcorearb.h>

#include <gk/gl.h>
#include <stdio.h>

/* Makes a context current on the first device that gives one, with a framebuffer of this size. */
static inline bool open_headless(int width, int height) {
    PFNEGLQUERYDEVICESEXTPROC query = (PFNEGLQUERYDEVICESEXTPROC)eglGetProcAddress("eglQueryDevicesEXT");
    EGLDeviceEXT devices[16];
    EGLint count = 0, configs = 0;
    const EGLint wanted[] = {
        EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE, EGL_OPENGL_BIT, EGL_RED_SIZE, 8, EGL_ALPHA_SIZE, 8,
        EGL_NONE};
    const EGLint version[] = {EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION, 3, EGL_NONE};
    const EGLint size[] = {EGL_WIDTH, width, EGL_HEIGHT, height, EGL_NONE};
    if (!query || !query(16, devices, &count)) return false;
    for (int i = 0; i < count; i++) {
        EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_DEVICE_EXT, devices[i], NULL);
        EGLConfig config = NULL;
        if (!eglInitialize(display, NULL, NULL) || !eglBindAPI(EGL_OPENGL_API) ||
            !eglChooseConfig(display, wanted, &config, 1, &configs) || !configs)
            continue;
        EGLSurface surface = eglCreatePbufferSurface(display, config, size);
        EGLContext context = eglCreateContext(display, config, EGL_NO_CONTEXT, version);
        if (context && eglMakeCurrent(display, surface, surface, context)) return true;
    }
    return false;
}

static inline void say_how_it_is_shared(const gk_device *on, const gk_gl_buffer *buffer) {
    const char *obstacle = NULL, *how = gk_gl_is_shared(buffer, &obstacle) ? "with no copy" : "through a copy: ";
    printf("%s to %s, %s%s\n", gk_device_describe(on)->id, glGetString(GL_RENDERER), how, obstacle);
}

#endif

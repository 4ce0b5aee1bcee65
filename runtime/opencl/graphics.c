/* Sharing OpenGL's buffer objects with OpenCL, through cl_khr_gl_sharing. That extension orders nothing between the
 * two, so each finishes before the other starts. */
#include "runtime/graphics.h"
#include "runtime/opencl/state.h"

#include <gk/interop.h>

#include <CL/cl_gl.h>
#include <stdlib.h>
#include <string.h>

#define FUNCTIONS(X) X(clCreateFromGLBuffer) X(clEnqueueAcquireGLObjects) X(clEnqueueReleaseGLObjects)

typedef struct shared {
    FUNCTIONS(GKI_FUNCTION_MEMBER)
    cl_mem memory;
} shared;

static bool can_share(const gki_opencl *c) {
    char extensions[16384] = "";
    GKI_OPENCL_QUERY(&c->api, c->device, CL_DEVICE_EXTENSIONS, extensions);
    return strstr(extensions, "cl_khr_gl_sharing");
}

gk_device *gki_opencl_open_for_gl(const gk_device *device, const gki_gl *gl) {
    const gki_opencl *c = device->state;
    cl_platform_id platform = NULL;
    if (!can_share(c) || GKI_OPENCL_QUERY(&c->api, c->device, CL_DEVICE_PLATFORM, platform) != CL_SUCCESS) return NULL;
    /* clang-format off */
    cl_context_properties properties[] = {
        CL_CONTEXT_PLATFORM, (cl_context_properties)platform,
        CL_GL_CONTEXT_KHR, (cl_context_properties)gl->current_context(),
        gl->is_egl ? CL_EGL_DISPLAY_KHR : CL_GLX_DISPLAY_KHR, (cl_context_properties)gl->current_display(),
        0};
    /* clang-format on */
    cl_context context = c->api.clCreateContext(properties, 1, &c->device, NULL, NULL, NULL);
    if (!context) return NULL;
    gk_device *sharing = gk_device_adopt_opencl(context, NULL);
    c->api.clReleaseContext(context);
    return sharing;
}

static bool was_made_for_gl(const gki_opencl *c) {
    cl_context_properties properties[64] = {0};
    size_t bytes = 0;
    /* PoCL 3.1 crashes if it is asked for the properties of a context that has none. */
    c->api.clGetContextInfo(c->context, CL_CONTEXT_PROPERTIES, 0, NULL, &bytes);
    if (bytes > sizeof *properties)
        c->api.clGetContextInfo(c->context, CL_CONTEXT_PROPERTIES, sizeof properties, properties, NULL);
    for (size_t i = 0; i < sizeof properties / sizeof *properties && properties[i]; i += 2)
        if (properties[i] == CL_GL_CONTEXT_KHR) return true;
    return false;
}

static void *attach(void *state, unsigned name) {
    const gki_opencl *c = state;
    void *library = c->api.library;
    cl_int result = CL_SUCCESS;
    shared *api = malloc(sizeof *api);
    if (!api) {
        gki_out_of_memory();
    } else if (!(can_share(c) FUNCTIONS(GKI_FIND_FUNCTION))) {
        gki_error("the device lacks cl_khr_gl_sharing");
    } else if (!was_made_for_gl(c)) {
        gki_error("the device is not from gk_gl_device_open, or its driver refused this OpenGL context");
    } else {
        api->memory = api->clCreateFromGLBuffer(c->context, CL_MEM_READ_WRITE, name, &result);
        if (gki_opencl_check(result, "share the buffer object") == GK_OK) return api;
    }
    free(api);
    return NULL;
}

static void detach(void *state, void *attached) {
    ((const gki_opencl *)state)->api.clReleaseMemObject(((shared *)attached)->memory);
    free(attached);
}

static gk_status acquire(void *state, void *attached, const gki_gl *gl, void **handle) {
    const gki_opencl *c = state;
    shared *s = attached;
    gl->glFinish();
    *handle = s->memory;
    return gki_opencl_check(s->clEnqueueAcquireGLObjects(c->queue, 1, &s->memory, 0, NULL, NULL),
                            "take a buffer from OpenGL");
}

static gk_status release(void *state, void *attached) {
    const gki_opencl *c = state;
    shared *s = attached;
    cl_int result = s->clEnqueueReleaseGLObjects(c->queue, 1, &s->memory, 0, NULL, NULL);
    return gki_opencl_check(result == CL_SUCCESS ? c->api.clFinish(c->queue) : result, "give a buffer back to OpenGL");
}

const gki_graphics gki_opencl_graphics = {attach, detach, acquire, release};

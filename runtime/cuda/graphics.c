/* Sharing OpenGL's buffer objects with CUDA. Mapping and unmapping order the two on the stream, with no wait. */
#include "runtime/graphics.h"
#include "runtime/cuda/state.h"

#ifdef GKI_WITH_CUDA
#include <stdlib.h>

/* As in cudaGL.h, which would need OpenGL's headers. */
CUresult cuGraphicsGLRegisterBuffer(CUgraphicsResource *resource, unsigned name, unsigned flags);

/* clang-format off */
#define FUNCTIONS(X)                                                                                                   \
    X(cuGraphicsGLRegisterBuffer) X(cuGraphicsUnregisterResource) X(cuGraphicsMapResources)                            \
    X(cuGraphicsUnmapResources) X(cuGraphicsResourceGetMappedPointer)
/* clang-format on */

typedef struct registered {
    FUNCTIONS(GKI_FUNCTION_MEMBER)
    CUgraphicsResource resource;
} registered;

static void *attach(void *state, unsigned name) {
    const gki_cuda *c = state;
    void *library = c->api.library;
    registered *api = malloc(sizeof *api);
    if (!api)
        gki_out_of_memory();
    else if (!(library FUNCTIONS(GKI_FIND_FUNCTION)))
        gki_error("this CUDA driver has no functions for OpenGL");
    else if (gki_cuda_check(&c->api, api->cuGraphicsGLRegisterBuffer(&api->resource, name, 0),
                            "share with this OpenGL context") == GK_OK)
        return api;
    free(api);
    return NULL;
}

static void detach(void *state, void *attached) {
    registered *r = attached;
    (void)state;
    r->cuGraphicsUnregisterResource(r->resource);
    free(r);
}

static gk_status release(void *state, void *attached) {
    const gki_cuda *c = state;
    registered *r = attached;
    return gki_cuda_check(&c->api, r->cuGraphicsUnmapResources(1, &r->resource, c->stream),
                          "give a buffer back to OpenGL");
}

/* The address may differ from one mapping to the next. */
static gk_status acquire(void *state, void *attached, const gki_gl *gl, void **handle) {
    const gki_cuda *c = state;
    registered *r = attached;
    CUdeviceptr address = 0;
    size_t bytes = 0;
    (void)gl;
    CUresult result = r->cuGraphicsMapResources(1, &r->resource, c->stream);
    if (result == CUDA_SUCCESS &&
        (result = r->cuGraphicsResourceGetMappedPointer(&address, &bytes, r->resource)) != CUDA_SUCCESS)
        release(state, attached);
    *handle = (void *)address; /* NOLINT(performance-no-int-to-ptr) */
    return gki_cuda_check(&c->api, result, "take a buffer from OpenGL");
}

const gki_graphics gki_cuda_graphics = {attach, detach, acquire, release};

#else

const gki_graphics gki_cuda_graphics = {0};

#endif

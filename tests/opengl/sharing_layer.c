/* An OpenCL layer that lends cl_khr_gl_sharing to a driver that lacks it, so that gk's use of it is tested everywhere.
 * It copies at each acquire and release, and refuses what the extension forbids. */
#define CL_TARGET_OPENCL_VERSION 300
#define GL_GLEXT_PROTOTYPES
#include <CL/cl_layer.h>
#include <GL/glcorearb.h>

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_OBJECTS = 64, PROPERTIES = 7 };

static const cl_icd_dispatch *next;
static cl_icd_dispatch ours;
static cl_context sharing;
static cl_context_properties sharing_properties[PROPERTIES];

static struct object {
    cl_mem memory;
    GLuint name;
    GLint bytes;
    bool is_acquired;
} objects[MAX_OBJECTS];
static int object_count;

static cl_int get_device_info(cl_device_id device, cl_device_info what, size_t bytes, void *value, size_t *used) {
    static const char MORE[] = " cl_khr_gl_sharing";
    cl_int result = next->clGetDeviceInfo(device, what, bytes, value, used);
    if (result == CL_SUCCESS && what == CL_DEVICE_EXTENSIONS && value && strlen(value) + sizeof MORE <= bytes)
        memcpy(strchr(value, '\0'), MORE, sizeof MORE);
    return result;
}

static cl_context create_context(const cl_context_properties *properties, cl_uint count, const cl_device_id *devices,
                                 void (*notify)(const char *, const void *, size_t, void *), void *data,
                                 cl_int *result) {
    bool for_gl = properties && properties[0] == CL_CONTEXT_PLATFORM && properties[2] == CL_GL_CONTEXT_KHR &&
                  properties[3] && properties[4] == CL_EGL_DISPLAY_KHR && properties[5];
    cl_context context = next->clCreateContext(for_gl ? NULL : properties, count, devices, notify, data, result);
    if (for_gl) {
        sharing = context;
        memcpy(sharing_properties, properties, sizeof sharing_properties);
    }
    return context;
}

static cl_int get_context_info(cl_context context, cl_context_info what, size_t bytes, void *value, size_t *used) {
    if (context != sharing || what != CL_CONTEXT_PROPERTIES)
        return next->clGetContextInfo(context, what, bytes, value, used);
    if (value && bytes < sizeof sharing_properties) return CL_INVALID_VALUE;
    if (value) memcpy(value, sharing_properties, sizeof sharing_properties);
    if (used) *used = sizeof sharing_properties;
    return CL_SUCCESS;
}

static cl_mem create_from_gl(cl_context context, cl_mem_flags flags, cl_GLuint name, cl_int *result) {
    if (context != sharing || object_count == MAX_OBJECTS) abort();
    struct object *object = &objects[object_count++];
    object->name = name;
    glGetNamedBufferParameteriv(name, GL_BUFFER_SIZE, &object->bytes);
    return object->memory = next->clCreateBuffer(context, flags, (size_t)object->bytes, NULL, result);
}

static cl_int move(cl_command_queue queue, cl_mem memory, bool acquiring) {
    struct object *object = objects + object_count - 1;
    while (object > objects && object->memory != memory) object--;
    if (object->memory != memory || object->is_acquired == acquiring) abort();
    object->is_acquired = acquiring;
    cl_int result = CL_SUCCESS;
    void *data = next->clEnqueueMapBuffer(queue, memory, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, (size_t)object->bytes,
                                          0, NULL, NULL, &result);
    if (!data) return result;
    if (acquiring) {
        glGetNamedBufferSubData(object->name, 0, object->bytes, data);
    } else {
        /* Immutable storage can only be copied to. */
        GLuint source = 0;
        glCreateBuffers(1, &source);
        glNamedBufferData(source, object->bytes, data, GL_STREAM_COPY);
        glCopyNamedBufferSubData(source, object->name, 0, 0, object->bytes);
        glDeleteBuffers(1, &source);
    }
    return next->clEnqueueUnmapMemObject(queue, memory, data, 0, NULL, NULL);
}

static cl_int acquire(cl_command_queue queue, cl_uint count, const cl_mem *memory, cl_uint waits,
                      const cl_event *events, cl_event *event) {
    return count != 1 || waits || events || event ? CL_INVALID_VALUE : move(queue, *memory, true);
}

static cl_int release(cl_command_queue queue, cl_uint count, const cl_mem *memory, cl_uint waits,
                      const cl_event *events, cl_event *event) {
    return count != 1 || waits || events || event ? CL_INVALID_VALUE : move(queue, *memory, false);
}

cl_int clGetLayerInfo(cl_layer_info param_name, size_t param_value_size, void *param_value,
                      size_t *param_value_size_ret) {
    const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    if (param_name != CL_LAYER_API_VERSION || (param_value && param_value_size < sizeof version))
        return CL_INVALID_VALUE;
    if (param_value) memcpy(param_value, &version, sizeof version);
    if (param_value_size_ret) *param_value_size_ret = sizeof version;
    return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch *target_dispatch, cl_uint *num_entries_ret,
                   const cl_icd_dispatch **layer_dispatch_ret) {
    const cl_uint known = sizeof ours / sizeof(void *);
    next = target_dispatch;
    ours = (cl_icd_dispatch){.clGetDeviceInfo = get_device_info,
                             .clCreateContext = create_context,
                             .clGetContextInfo = get_context_info,
                             .clCreateFromGLBuffer = create_from_gl,
                             .clEnqueueAcquireGLObjects = acquire,
                             .clEnqueueReleaseGLObjects = release};
    *num_entries_ret = num_entries < known ? num_entries : known;
    *layer_dispatch_ret = &ours;
    return CL_SUCCESS;
}

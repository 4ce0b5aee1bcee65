/* The runtime: devices, buffers, modules and calls.
 *
 * Work on a device runs in order (<gk/interop.h> has more streams), and a call returns before it has finished. A fault
 * that a guard finds is reported by the next read or wait, after which the device works on. Threads may share all of
 * these objects. A device lives until it is closed and its buffers and modules are freed, in any order. */
#ifndef GK_RUNTIME_H
#define GK_RUNTIME_H

#include <gk/tree.h>

typedef struct gk_device gk_device;
typedef struct gk_buffer gk_buffer;
typedef struct gk_texture gk_texture;
typedef struct gk_module gk_module;
typedef struct gk_entry gk_entry;

/* Devices. */

typedef struct gk_device_info {
    char id[16]; /* for gk_device_open, such as "cuda:0" */
    char name[128], driver[128];
    gk_target target;
    const char *profile; /* its default */
    bool is_cpu, has_double, has_long_atomics;
    int units, max_threads; /* multiprocessors or cores; threads in a block */
    uint64_t memory_bytes, largest_buffer_bytes, shared_bytes;
} gk_device_info;

/* Fills in up to `capacity` devices, and returns how many there are. If none, gk_error() says what to install. */
GK_API size_t gk_device_list(gk_device_info infos[], size_t capacity);

/* `id` is "cuda", "opencl", or either with ":N". NULL means $GK_DEVICE; else a CUDA GPU, an OpenCL GPU or the CPU. */
GK_API gk_device *gk_device_open(const char *id);
GK_API void gk_device_close(gk_device *device);

/* Valid as long as the device. */
GK_API const gk_device_info *gk_device_describe(const gk_device *device);

/* Waits for all work, on every stream, and reports any fault in it. */
GK_API gk_status gk_device_wait(gk_device *device);

/* While `report` is set, every launch is waited for and timed. NULL stops that. `path` may be NULL. */
typedef void gk_launch_report(void *data, const char *kernel, const char *path, int line, double seconds);
GK_API gk_status gk_device_time_launches(gk_device *device, gk_launch_report *report, void *data);

/* Seconds on a steady clock. */
GK_API double gk_seconds(void);

/* Buffers: row-major arrays in a device's memory. */

enum { GK_MAX_RANK = 8 };

typedef struct gk_shape {
    int rank;
    int64_t extents[GK_MAX_RANK];
} gk_shape;

#define GK_SHAPE(...) ((gk_shape){(int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), {__VA_ARGS__}})

/* Copies `data` in, or starts as zeros if that is NULL. It waits, so the buffer is ready for any stream. */
GK_API gk_buffer *gk_buffer_new(gk_device *device, gk_type type, gk_shape shape, const void *data);
GK_API void gk_buffer_free(gk_buffer *buffer);
GK_API gk_type gk_buffer_type(const gk_buffer *buffer);
GK_API gk_shape gk_buffer_shape(const gk_buffer *buffer);
GK_API size_t gk_buffer_bytes(const gk_buffer *buffer);

/* Each moves the buffer's first `bytes`, after earlier work, and returns when it is done. */
GK_API gk_status gk_buffer_read(const gk_buffer *buffer, void *data, size_t bytes);
GK_API gk_status gk_buffer_write(gk_buffer *buffer, const void *data, size_t bytes);

/* Copies between two buffers of one size on one device, without waiting. They may overlap. */
GK_API gk_status gk_buffer_copy(gk_buffer *to, const gk_buffer *from);

/* Modules. */

/* Checks the tree and copies it, with its context's options. The device's code is built at the first call. */
GK_API gk_module *gk_module_load(gk_device *device, gk_node *tree);
GK_API void gk_module_free(gk_module *module);

/* A kernel or a program, which lives as long as its module. NULL means the only one. */
GK_API gk_entry *gk_module_entry(gk_module *module, const char *name);

/* Calls. <gk/call.h> has GK_CALL, which builds the arguments. */

typedef enum gk_argument_kind {
    GK_NO_ARGUMENT,
    GK_INTEGER_ARGUMENT,
    GK_UNSIGNED_ARGUMENT,
    GK_REAL_ARGUMENT,
    GK_VALUE_ARGUMENT,
    GK_BUFFER_ARGUMENT,
    GK_HOST_ARGUMENT,
    GK_TEXTURE_ARGUMENT,
    GK_SHARED_ARGUMENT /* only for native code */
} gk_argument_kind;

typedef struct gk_argument {
    gk_argument_kind kind;
    gk_type type; /* of a host array's elements; of a value, which is a GK_RECORD unless set otherwise */
    union {
        int64_t integer;
        double real;
        const gk_buffer *buffer;
        const gk_texture *texture;
        void *data;
    } as;
    gk_shape shape; /* of a host array */
} gk_argument;

GK_API gk_argument gk_integer_argument(int64_t value);
GK_API gk_argument gk_unsigned_argument(uint64_t value);
GK_API gk_argument gk_real_argument(double value);
GK_API gk_argument gk_value_argument(const void *value, size_t bytes);
GK_API gk_argument gk_buffer_argument(const gk_buffer *buffer);
GK_API gk_argument gk_texture_argument(const gk_texture *texture);
GK_API gk_argument gk_host_argument(gk_type type, gk_shape shape, void *data);

/* Checks each argument against its parameter, and starts the work. A number must fit an integer parameter exactly.
 * An array of vectors may be given as one of scalars with one more, last, axis. */
GK_API gk_status gk_call(gk_entry *entry, size_t count, const gk_argument arguments[]);

/* Looking at an entry point, for tools that take their arguments from elsewhere. */

typedef struct gk_parameter_info {
    const char *name;
    gk_type type; /* of it or of its elements. GK_NO_TYPE if it is generic */
    int rank;     /* 0 for a value; 1 for a pointer */
    bool is_writable;
    bool is_read, is_written; /* what the code may do with an array. Unknown if it is generic */
    gk_boundary boundary;     /* of an array's first axis */
    bool is_texture;
} gk_parameter_info;

GK_API const char *gk_entry_name(const gk_entry *entry);

/* Lines of "file:line: text" for people to read: the schedule that each statement gets on the entry point's device, and
 * what stood in the way of a faster one. The text lives as long as the module. */
GK_API const char *gk_entry_schedules(gk_entry *instance);

GK_API size_t gk_entry_parameter_count(const gk_entry *entry);
GK_API gk_parameter_info gk_entry_parameter(const gk_entry *entry, size_t index);

/* The instance of a generic entry point that these arguments, one for each parameter, would call. Some may be
 * GK_NO_ARGUMENT. Any other entry point is its own instance. */
GK_API gk_entry *gk_entry_instance(gk_entry *entry, const gk_argument arguments[]);

typedef struct gk_size {
    const char *name;
    int64_t value;
} gk_size;

/* Works out the shapes of the arrays that are GK_NO_ARGUMENT, from the other arguments and from `sizes`, and leaves
 * each in its argument's `shape`. No array's data is read. */
GK_API gk_status gk_entry_infer_shapes(gk_entry *instance, gk_argument arguments[], size_t size_count,
                                       const gk_size sizes[]);

#endif

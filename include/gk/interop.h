/* Living beside other CUDA and OpenCL code: shared contexts, streams and memory. <gk/native.h> loads such code.
 *
 * This header needs no vendor's header: its handles are the same types as theirs. Streams, events and pinned memory
 * keep their device alive, as buffers do. */
#ifndef GK_INTEROP_H
#define GK_INTEROP_H

#include <gk/runtime.h>

/* NOLINTBEGIN(bugprone-reserved-identifier) */
struct CUctx_st;          /* CUcontext */
struct CUstream_st;       /* CUstream and cudaStream_t */
struct _cl_context;       /* cl_context */
struct _cl_command_queue; /* cl_command_queue */
struct DLManagedTensor;
/* NOLINTEND(bugprone-reserved-identifier) */

typedef struct gk_stream gk_stream;
typedef struct gk_event gk_event;

/* Contexts. */

/* A device that works in the caller's context and on the caller's stream, which must both outlive it. A NULL context is
 * the thread's current one, or else the primary one of GPU 0, as in the CUDA runtime. A NULL stream is CUDA's default.
 */
GK_API gk_device *gk_device_adopt_cuda(struct CUctx_st *context, struct CUstream_st *stream);

/* The same for OpenCL, with an in-order queue. Both are retained. With a NULL queue, one is made on the context's first
 * device. */
GK_API gk_device *gk_device_adopt_opencl(struct _cl_context *context, struct _cl_command_queue *queue);

/* The device's CUcontext or cl_context. gk_device_open uses CUDA's primary context, as the CUDA runtime does. */
GK_API void *gk_device_context(const gk_device *device);

/* Streams. Work on one runs in order; work on two may overlap, and only an event or a wait orders it. */

/* Where the calling thread's work on the device goes: its calls, copies, reads and writes. At first that is the
 * device's own stream, which is never freed. */
GK_API gk_stream *gk_device_stream(gk_device *device);

/* Sends the calling thread's later work on the stream's device to it. Returns the stream that was in use. */
GK_API gk_stream *gk_stream_use(gk_stream *stream);

GK_API gk_stream *gk_stream_new(gk_device *device);

/* `handle` is a CUstream, which must outlive the result, or an in-order cl_command_queue, of the device's context. */
GK_API gk_stream *gk_stream_adopt(gk_device *device, void *handle);

/* Waits for its work. Threads that were using it go back to the device's own stream. */
GK_API void gk_stream_free(gk_stream *stream);

/* Its CUstream or cl_command_queue. */
GK_API void *gk_stream_handle(const gk_stream *stream);

/* Waits for the stream's work, and reports any fault in it. */
GK_API gk_status gk_stream_wait(gk_stream *stream);

/* Events. */

/* Marks the end of the work that is on the stream so far. */
GK_API gk_event *gk_event_record(gk_stream *stream);
GK_API void gk_event_free(gk_event *event);

/* Makes the stream's later work start after the event. The host waits only if the event is of another device. */
GK_API gk_status gk_stream_follow(gk_stream *stream, gk_event *event);

/* Neither reports a guard's fault: the next read or wait on its stream does. */
GK_API gk_status gk_event_wait(gk_event *event);
GK_API bool gk_event_is_done(gk_event *event);

/* Waits for two events of one device, and gives the time between them there. An adopted queue must have profiling. */
GK_API gk_status gk_event_seconds(gk_event *start, gk_event *end, double *seconds);

/* Its CUevent or cl_event. */
GK_API void *gk_event_handle(const gk_event *event);

/* Memory. Nothing here copies. Each result is freed with gk_buffer_free, and works wherever a buffer does. */

/* The part of a buffer that starts `offset_bytes` into it, with any type and shape that fit. The memory lives until
 * the buffer and all its views are freed, in any order. */
GK_API gk_buffer *gk_buffer_view(const gk_buffer *buffer, gk_type type, gk_shape shape, size_t offset_bytes);

/* The caller's device memory: a CUDA pointer, which must outlive the work on it, or a cl_mem, which is retained. */
GK_API gk_buffer *gk_buffer_wrap(gk_device *device, gk_type type, gk_shape shape, void *handle, size_t offset_bytes);

/* Host memory that the device works on in place: any on a CPU, and pinned memory on CUDA. Freeing the last buffer on it
 * waits, and leaves the results there. So does gk_buffer_read into `data` itself. */
GK_API gk_buffer *gk_buffer_wrap_host(gk_device *device, gk_type type, gk_shape shape, void *data);

/* On CUDA, the address of the buffer's first element; `*offset_bytes` is 0. On OpenCL, a cl_mem and where the buffer
 * starts in it. `offset_bytes` may be NULL, and then an offset other than 0 is an error. */
GK_API void *gk_buffer_handle(const gk_buffer *buffer, size_t *offset_bytes);

GK_API gk_device *gk_buffer_device(const gk_buffer *buffer);

/* On CUDA, an array of GK_ULONG with each buffer's address, for a `float **` parameter. It keeps their memory alive. */
GK_API gk_buffer *gk_buffer_of_pointers(gk_device *device, size_t count, gk_buffer *const buffers[]);

/* DLPack. */

/* Takes a dense row-major tensor in the device's memory, whose producer has finished or uses the same stream. Its
 * deleter is called once gk is done with the memory; after a failure the tensor is still the caller's. */
GK_API gk_buffer *gk_buffer_from_dlpack(gk_device *device, struct DLManagedTensor *tensor);

/* Waits for the thread's stream. The tensor keeps the memory alive until its deleter is called. A vector's components
 * become a last axis. */
GK_API struct DLManagedTensor *gk_buffer_to_dlpack(const gk_buffer *buffer);

/* Copies. */

/* Page-locked host memory, which copies at the bus's full rate. Freeing it waits for the device. */
GK_API void *gk_pinned_new(gk_device *device, size_t bytes);
GK_API void gk_pinned_free(gk_device *device, void *data);

/* As gk_buffer_read and gk_buffer_write, but `data` is in use until the stream is waited for. They are sure not to wait
 * themselves only if it is pinned. */
GK_API gk_status gk_buffer_start_read(const gk_buffer *buffer, void *data, size_t bytes);
GK_API gk_status gk_buffer_start_write(gk_buffer *buffer, const void *data, size_t bytes);

/* Copies between buffers of one size on any two devices, through the host, and returns when it is done. */
GK_API gk_status gk_buffer_transfer(gk_buffer *to, const gk_buffer *from);

#endif

/* What a launcher asks of the CUDA runtime. opencl.inc defines the same names. */

#include <mutex>

typedef cudaError_t gk_result;
typedef cudaStream_t gk_handle;
typedef const void *gk_memory;
typedef cudaTextureObject_t gk_texture_handle;
#define GK_BAD_VALUE cudaErrorInvalidValue
#define GK_BAD_LAUNCH cudaErrorInvalidConfiguration
#define GK_FAULT cudaErrorAssert
enum { GK_PASSES_OFFSETS = 0, GK_DEVICES = 64, GK_PADS = 8, GK_PAD_BYTES = 4 << 20 };

// Even a pool takes as long as a launch, so the first few streams each keep a pad of memory for small local arrays. A
// stream's work runs in order, so each call can reuse it.
typedef struct {
    unsigned long long stream; // an ID is never reused, as a handle is
    char *memory;
    bool is_taken;
} gk_pad;

typedef struct {
    cudaStream_t stream;
    gk_pad *pad;
    size_t pad_used;
    bool is_pooled[GK_SLOTS];
    void *scratch[GK_SLOTS];
    size_t scratch_bytes[GK_SLOTS];
} gk_device_use;

// The default pool gives its memory back at every wait, so scratch memory comes from one that keeps it.
static cudaMemPool_t gk_pools[GK_DEVICES];
static gk_pad gk_pads[GK_PADS];
static std::mutex gk_lock;

static gk_result gk_open(gk_device_use *use, cudaStream_t stream) {
    use->stream = stream;
    return cudaSuccess;
}

static gk_result gk_close(gk_device_use *use) {
    gk_result result = cudaSuccess;
    for (int slot = 0; slot < GK_SLOTS; slot++) {
        gk_result freed = use->is_pooled[slot] ? cudaFreeAsync(use->scratch[slot], use->stream) : cudaSuccess;
        if (result == cudaSuccess) result = freed;
    }
    if (!use->pad) return result;
    std::lock_guard<std::mutex> held(gk_lock);
    use->pad->is_taken = false;
    return result;
}

static gk_result gk_release(void) {
    std::lock_guard<std::mutex> held(gk_lock);
    gk_result result = cudaSuccess;
    for (int device = 0; device < GK_DEVICES; device++) {
        gk_result freed = gk_pools[device] ? cudaMemPoolDestroy(gk_pools[device]) : cudaSuccess;
        if (result == cudaSuccess) result = freed;
        gk_pools[device] = NULL;
    }
    for (gk_pad *pad = gk_pads; pad < gk_pads + GK_PADS && pad->memory; pad++) {
        gk_result freed = cudaFree(pad->memory);
        if (result == cudaSuccess) result = freed;
        pad->memory = NULL;
    }
    return result;
}

static gk_result gk_pool(cudaMemPool_t *pool) {
    std::lock_guard<std::mutex> held(gk_lock);
    int device = 0;
    gk_result result = cudaGetDevice(&device);
    if (result != cudaSuccess || device >= GK_DEVICES) return result ? result : cudaErrorInvalidDevice;
    if (!gk_pools[device]) {
        cudaMemPoolProps properties = {};
        uint64_t keep = UINT64_MAX;
        properties.allocType = cudaMemAllocationTypePinned;
        properties.location.type = cudaMemLocationTypeDevice;
        properties.location.id = device;
        // The first call may come while a stream is being captured into a graph.
        cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
        cudaThreadExchangeStreamCaptureMode(&mode);
        result = cudaMemPoolCreate(&gk_pools[device], &properties);
        if (result == cudaSuccess)
            result = cudaMemPoolSetAttribute(gk_pools[device], cudaMemPoolAttrReleaseThreshold, &keep);
        cudaThreadExchangeStreamCaptureMode(&mode);
    }
    *pool = gk_pools[device];
    return result;
}

// A graph can be launched on any stream, so a call that is being captured gets no pad. Nor does a second thread's.
static gk_result gk_take_pad(gk_device_use *use) {
    cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    unsigned long long stream = 0;
    gk_result result = cudaStreamIsCapturing(use->stream, &capture);
    if (result != cudaSuccess || capture != cudaStreamCaptureStatusNone) return result;
    if ((result = cudaStreamGetId(use->stream, &stream)) != cudaSuccess) return result;
    std::lock_guard<std::mutex> held(gk_lock);
    gk_pad *pad = gk_pads;
    while (pad < gk_pads + GK_PADS && pad->memory && pad->stream != stream) pad++;
    if (pad == gk_pads + GK_PADS || pad->is_taken) return cudaSuccess;
    if (!pad->memory) {
        cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
        cudaThreadExchangeStreamCaptureMode(&mode);
        result = cudaMalloc((void **)&pad->memory, GK_PAD_BYTES);
        cudaThreadExchangeStreamCaptureMode(&mode);
        if (result != cudaSuccess) return result;
    }
    pad->stream = stream;
    pad->is_taken = true;
    use->pad = pad;
    return cudaSuccess;
}

static gk_result gk_grow(gk_device_use *use, int slot, size_t bytes) {
    cudaMemPool_t pool = NULL;
    bool is_small = bytes <= GK_PAD_BYTES - use->pad_used;
    gk_result result = use->is_pooled[slot] ? cudaFreeAsync(use->scratch[slot], use->stream) : cudaSuccess;
    use->is_pooled[slot] = false;
    if (result == cudaSuccess && is_small && !use->pad) result = gk_take_pad(use);
    if (result == cudaSuccess && is_small && use->pad) {
        use->scratch[slot] = use->pad->memory + use->pad_used;
        use->pad_used += bytes;
        return cudaSuccess;
    }
    if (result == cudaSuccess) result = gk_pool(&pool);
    if (result == cudaSuccess) result = cudaMallocFromPoolAsync(&use->scratch[slot], bytes, pool, use->stream);
    use->is_pooled[slot] = result == cudaSuccess;
    return result;
}

static gk_result gk_reserve(gk_device_use *use, int slot, size_t bytes, gk_memory *memory) {
    gk_result result = cudaSuccess;
    if (use->scratch_bytes[slot] < bytes) {
        result = gk_grow(use, slot, bytes);
        use->scratch_bytes[slot] = result == cudaSuccess ? bytes : 0;
    }
    *memory = use->scratch[slot];
    return result;
}

// A pointer does not say how much is behind it.
static bool gk_can_hold(gk_memory memory, size_t bytes, size_t alignment) {
    return (memory || !bytes) && (uintptr_t)memory % alignment == 0;
}

// Gives its extents, the fastest first. Returns what is wrong with it, or NULL.
static const char *gk_examine_texture(gk_texture_handle texture, int rank, int lanes, bool of_bytes, size_t extents[3]) {
    cudaResourceDesc resource;
    cudaTextureDesc how;
    cudaChannelFormatDesc format;
    cudaExtent extent;
    unsigned flags = 0;
    if (!texture || cudaGetTextureObjectResourceDesc(&resource, texture) || resource.resType != cudaResourceTypeArray ||
        cudaGetTextureObjectTextureDesc(&how, texture) ||
        cudaArrayGetInfo(&format, &extent, &flags, resource.res.array.array))
        return "is no texture object of a CUDA array";
    extents[0] = extent.width, extents[1] = extent.height, extents[2] = extent.depth;
    if (rank != (extent.depth ? 3 : extent.height ? 2 : 1) || flags & (cudaArrayLayered | cudaArrayCubemap))
        return "has another number of axes";
    int bits = of_bytes ? 8 : 32;
    if (format.f != (of_bytes ? cudaChannelFormatKindUnsigned : cudaChannelFormatKindFloat) || format.x != bits ||
        format.x + format.y + format.z + format.w != lanes * bits)
        return "has elements of another type";
    bool is_right = how.filterMode == cudaFilterModeLinear && !how.normalizedCoords && !how.sRGB &&
                    (!of_bytes || how.readMode == cudaReadModeNormalizedFloat);
    for (int axis = 0; axis < rank; axis++) is_right = is_right && how.addressMode[axis] != cudaAddressModeBorder;
    return is_right ? NULL : "is not set up as the header says";
}

static bool gk_overlap(gk_memory a, size_t a_bytes, gk_memory b, size_t b_bytes) {
    return (uintptr_t)a < (uintptr_t)b + b_bytes && (uintptr_t)b < (uintptr_t)a + a_bytes;
}

static gk_memory gk_address(gk_memory memory, size_t offset) { return (gk_memory)((uintptr_t)memory + offset); }

static gk_result gk_copy(gk_device_use *use, gk_memory to, gk_memory from, size_t bytes) {
    return cudaMemcpyAsync((void *)to, from, bytes, cudaMemcpyDeviceToDevice, use->stream);
}

static gk_result gk_zero(gk_device_use *use, gk_memory memory, size_t bytes) {
    return cudaMemsetAsync((void *)memory, 0, bytes, use->stream);
}

static gk_result gk_fetch(gk_device_use *use, void *to, gk_memory from, size_t offset, size_t bytes) {
    gk_result result = cudaMemcpyAsync(to, gk_address(from, offset), bytes, cudaMemcpyDeviceToHost, use->stream);
    return result == cudaSuccess ? cudaStreamSynchronize(use->stream) : result;
}

// Past 48 KiB, a kernel must be allowed its shared memory first. Asking is slow, so what it has of its own is kept.
static gk_result gk_allow_shared(int kernel, size_t bytes) {
    static size_t own_bytes[GK_KERNELS + 1];
    static bool is_known[GK_KERNELS + 1];
    std::lock_guard<std::mutex> held(gk_lock);
    if (is_known[kernel] && own_bytes[kernel] + bytes <= 48 << 10) return cudaSuccess;
    cudaFuncAttributes attributes;
    gk_result result = cudaFuncGetAttributes(&attributes, gk_kernels[kernel]);
    if (result != cudaSuccess) return result;
    own_bytes[kernel] = attributes.sharedSizeBytes;
    is_known[kernel] = true;
    if (bytes <= (size_t)attributes.maxDynamicSharedSizeBytes) return cudaSuccess;
    return cudaFuncSetAttribute(gk_kernels[kernel], cudaFuncAttributeMaxDynamicSharedMemorySize, (int)bytes);
}

static gk_result gk_enqueue(gk_device_use *use, int kernel, gk_work *work) {
    const uint64_t *b = work->blocks, *t = work->threads;
    gk_result result = work->shared_bytes ? gk_allow_shared(kernel, work->shared_bytes) : cudaSuccess;
    if (result != cudaSuccess) return result;
    return cudaLaunchKernel(gk_kernels[kernel], dim3((unsigned)b[0], (unsigned)b[1], (unsigned)b[2]),
                            dim3((unsigned)t[0], (unsigned)t[1], (unsigned)t[2]), work->values, work->shared_bytes,
                            use->stream);
}

/* Launching one kernel: its ranges, then its grid, then its arguments. */

// False if there is nothing to launch.
static bool gk_range(gk_run *gk, int index, int64_t first, int64_t end) {
    if (__builtin_sub_overflow(end, first, &gk->counts[index])) gk->counts[index] = INT64_MAX;
    return end > first;
}

static void gk_prepare(gk_run *gk, size_t outer, size_t inner, bool square) {
    gk_grid(gk->work.blocks, gk->work.threads, gk->counts, outer, inner, square);
    gk->work.count = gk->work.shared_bytes = 0;
}

static void gk_pass(gk_run *gk, const void *value, size_t bytes) {
    gk->work.values[gk->work.count] = (void *)value;
    gk->work.sizes[gk->work.count++] = bytes;
}

static void gk_pass_copy(gk_run *gk, const void *value, size_t bytes) {
    gk_pass(gk, memcpy(&gk->words[gk->work.count], value, bytes), bytes);
}

static void gk_pass_size(gk_run *gk, int64_t size) {
    int32_t narrow = (int32_t)size;
    gk_pass_copy(gk, gk->bits == 64 ? (const void *)&size : &narrow, (size_t)gk->bits / 8);
}

static void gk_pass_array(gk_run *gk, gk_view view) {
    gk_memory address = gk_address(view.memory, view.offset);
    gk_require(gk, !view.host, "an entry point takes arrays in device memory, not parts of a value");
    gk_pass_copy(gk, &address, sizeof(gk_memory));
}

static void gk_pass_offset(gk_run *gk, gk_view view) {
    uint64_t offset = view.offset;
    gk_pass_copy(gk, &offset, sizeof offset);
}

static void gk_pass_shared(gk_run *gk, gk_view shape) {
    size_t bytes = (gk_bytes(gk, &shape) + 15) / 16 * 16;
    if (bytes >> 24) gk_note(gk, GK_BAD_LAUNCH, "a shared array is too large");
    gk->work.shared_bytes += bytes;
    if (GK_PASSES_OFFSETS != 0) gk_pass(gk, NULL, bytes ? bytes : 16);
}

static void gk_pass_faults(gk_run *gk) {
    if (!gk->faults) {
        gk->faults = gk_scratch(gk, 0, gk_items(24)).memory;
        if (gk_ok(gk)) gk_note(gk, gk_zero(&gk->use, gk->faults, 24), "the fault record cannot be cleared");
    }
    gk_pass_copy(gk, &gk->faults, sizeof(gk_memory));
}

// CUDA's limits on a block hold everywhere, so that what runs on one device runs on another.
static void gk_launch(gk_run *gk, int kernel) {
    const uint64_t *blocks = gk->work.blocks, *threads = gk->work.threads;
    if ((double)threads[0] * (double)threads[1] * (double)threads[2] > 1024 || threads[2] > 64)
        gk_note(gk, GK_BAD_LAUNCH, "a block has too many threads");
    if (blocks[0] > INT32_MAX || blocks[2] > 65535) gk_note(gk, GK_BAD_LAUNCH, "a kernel needs too many blocks");
    if (gk_ok(gk)) gk_note(gk, gk_enqueue(&gk->use, kernel, &gk->work), "a kernel could not be launched");
}

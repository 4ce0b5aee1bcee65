/* Launching one kernel: its ranges, then its grid as gki_launch_grid chooses it, then its arguments. */

// False if there is nothing to launch.
static bool gk_range(gk_run *gk, int index, int64_t first, int64_t end) {
    if (__builtin_sub_overflow(end, first, &gk->counts[index])) gk->counts[index] = INT64_MAX;
    return end > first;
}

static uint64_t gk_product(const int64_t counts[], int count) {
    uint64_t product = 1;
    for (int i = 0; i < count; i++)
        if (__builtin_mul_overflow(product, (uint64_t)counts[i], &product) || product > INT64_MAX) return INT64_MAX;
    return product;
}

// The first `outer` ranges are of blocks, and the rest of threads.
static void gk_blocks(gk_run *gk, int outer, int ranges) {
    gk_work *work = &gk->work;
    for (int axis = 0; axis < 3; axis++) {
        work->blocks[axis] = axis ? 1 : gk_product(gk->counts, outer);
        work->threads[axis] = outer + axis < ranges ? (uint64_t)gk->counts[ranges - 1 - axis] : 1;
    }
    work->count = work->shared_bytes = 0;
}

static uint64_t gk_power_for(uint64_t count, uint64_t most) {
    uint64_t power = 1;
    while (power < count && power < most) power *= 2;
    return power;
}

// The fastest range is on x and the others make rows, which spill into z.
static void gk_over(gk_run *gk, int ranges, bool square) {
    gk_work *work = &gk->work;
    uint64_t columns = (uint64_t)gk->counts[ranges - 1], rows = gk_product(gk->counts, ranges - 1);
    uint64_t threads = square ? 128 : 256;
    gk_blocks(gk, 0, 0);
    work->threads[1] = gk_power_for(rows, threads / gk_power_for(columns, square ? 8 : 64));
    work->threads[0] = threads / work->threads[1];
    rows = (rows - 1) / work->threads[1] + 1;
    work->blocks[0] = (columns - 1) / work->threads[0] + 1;
    work->blocks[2] = (rows - 1) / 65535 + 1;
    work->blocks[1] = (rows - 1) / work->blocks[2] + 1;
}

static void gk_pass(gk_run *gk, const void *value, size_t bytes) {
    gk->work.values[gk->work.count] = (void *)value;
    gk->work.sizes[gk->work.count++] = bytes;
}

static void gk_pass_copy(gk_run *gk, const void *value, size_t bytes) {
    gk_pass(gk, memcpy(&gk->words[gk->work.count], value, bytes), bytes);
}

static void gk_pass_size(gk_run *gk, int64_t size) {
    gk_isize value = (gk_isize)size;
    gk_pass_copy(gk, &value, sizeof value);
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

/* One call of a launcher: its first failure, its arrays and its scratch memory. */

// An array in device memory, or a part of an argument in the host's.
typedef struct {
    gk_memory memory;
    const char *host;
    size_t offset, item_bytes;
    int rank;
    int64_t extents[8];
} gk_view;

typedef union {
    int8_t as_char;
    uint8_t as_uchar;
    int16_t as_short;
    uint16_t as_ushort;
    int32_t as_int;
    uint32_t as_uint;
    int64_t as_long;
    uint64_t as_ulong;
    float as_float;
    double as_double;
} gk_word;

// One call. Its first failure sticks: loops end, and no more work is started.
typedef struct {
    gk_result result;
    int bits;     // of isize
    bool lenient; // faults in arithmetic are passed over
    gk_device_use use;
    gk_memory faults;
    int64_t counts[6];
    gk_work work;
    gk_word words[GK_ARGUMENTS];
} gk_run;

static bool gk_ok(const gk_run *gk) { return !gk->result; }

static bool gk_note(gk_run *gk, gk_result result, const char *reason) {
    if (result && gk_ok(gk)) {
        gk->result = result;
        if (!gk_reason[0]) snprintf(gk_reason, sizeof gk_reason, "%s", reason);
    }
    return gk_ok(gk);
}

static bool gk_require(gk_run *gk, bool holds, const char *reason) {
    return holds || gk_note(gk, GK_BAD_VALUE, reason);
}

static gk_run *gk_begin(gk_run *gk, gk_handle queue) {
    memset(gk, 0, sizeof *gk);
    gk->bits = GK_LEAST_BITS;
    gk_reason[0] = '\0';
    gk_note(gk, gk_open(&gk->use, queue), "the queue cannot be used");
    return gk;
}

// Waits, if a kernel with guards has been started.
static bool gk_look_for_faults(gk_run *gk) {
    uint32_t site = 0;
    if (gk->faults && gk_ok(gk)) gk_note(gk, gk_fetch(&gk->use, &site, gk->faults, 0, sizeof site), "the work failed");
    uint64_t row = (uint64_t)site - 1 + (gk->bits == 64 ? (uint64_t)GK_NARROW_SITES : 0);
    if (site) gk_note(gk, GK_FAULT, gk_sites[row < (uint64_t)GK_SITES + 1 ? row : (uint64_t)GK_SITES]);
    return gk_ok(gk);
}

static gk_result gk_end(gk_run *gk) {
    gk_look_for_faults(gk);
    gk_note(gk, gk_close(&gk->use), "the work could not be handed over");
    return gk->result;
}

static gk_view gk_items(size_t item_bytes) {
    gk_view view;
    memset(&view, 0, sizeof view);
    view.item_bytes = item_bytes;
    return view;
}

static gk_view gk_axis(gk_view view, int64_t extent) {
    view.extents[view.rank++] = extent;
    return view;
}

static int64_t gk_count(const gk_view *view, int first_axis) {
    uint64_t count = 1;
    for (int axis = first_axis; axis < view->rank; axis++) count *= (uint64_t)view->extents[axis];
    return (int64_t)count;
}

static size_t gk_bytes(gk_run *gk, const gk_view *view) {
    double bytes = (double)view->item_bytes;
    for (int axis = 0; axis < view->rank; axis++) {
        gk_require(gk, view->extents[axis] >= 0, "an array has a negative extent");
        bytes *= (double)view->extents[axis];
    }
    gk_require(gk, bytes < (double)(SIZE_MAX / 4), "an array is too large for any memory");
    return gk_ok(gk) ? (size_t)gk_count(view, 0) * view->item_bytes : 0;
}

static gk_view gk_flat(gk_view view) {
    view.extents[0] = gk_count(&view, 0);
    view.rank = 1;
    return view;
}

static bool gk_within(int64_t index, int64_t extent) { return index >= 0 && index < extent; }

// The rows from `first` on.
static gk_view gk_from(gk_run *gk, gk_view view, int64_t first, const char *reason) {
    if (!gk_require(gk, first >= 0 && first <= view.extents[0], reason)) return view;
    view.offset += (size_t)first * (size_t)gk_count(&view, 1) * view.item_bytes;
    view.extents[0] -= first;
    return view;
}

static gk_view gk_at(gk_run *gk, gk_view view, int64_t index, const char *reason) {
    if (gk_require(gk, gk_within(index, view.extents[0]), reason)) view = gk_from(gk, view, index, reason);
    view.rank--;
    for (int axis = 0; axis < view.rank; axis++) view.extents[axis] = view.extents[axis + 1];
    return view;
}

static gk_view gk_part(gk_view view, size_t offset, size_t item_bytes) {
    view.offset += offset;
    view.item_bytes = item_bytes;
    view.rank = 0;
    return view;
}

static gk_view gk_on_host(const void *value) {
    gk_view view = gk_items(0);
    view.host = (const char *)value;
    return view;
}

static gk_word gk_read(gk_run *gk, gk_view view) {
    gk_word word;
    word.as_ulong = 0;
    if (gk_ok(gk) && view.host)
        memcpy(&word, view.host + view.offset, view.item_bytes < sizeof word ? view.item_bytes : sizeof word);
    else if (gk_look_for_faults(gk))
        gk_note(gk, gk_fetch(&gk->use, &word, view.memory, view.offset, view.item_bytes), "the work failed");
    return word;
}

// No allocation is empty, and an atomic on a last, narrow element has its whole word.
static gk_view gk_scratch(gk_run *gk, int slot, gk_view view) {
    size_t bytes = (gk_bytes(gk, &view) / 256 + 1) * 256;
    if (gk_ok(gk)) gk_note(gk, gk_reserve(&gk->use, slot, bytes, &view.memory), "there is no memory for a local array");
    return view;
}

static bool gk_is_narrow(int64_t value) { return value >= -(1 << 30) && value <= 1 << 30; }

static void gk_need_narrow(gk_run *gk, bool fits) {
    if (!fits) gk->bits = 64;
    gk_require(gk, gk->bits <= GK_MOST_BITS, "over 2^30 elements need code that was not generated with -D isize=int");
}

static bool gk_takes(const gk_run *gk, int bits) { return gk_ok(gk) && gk->bits == bits; }

static gk_view gk_given(gk_run *gk, const char *name, gk_memory memory, size_t alignment, gk_view view) {
    size_t bytes = gk_bytes(gk, &view);
    for (int axis = 0; axis < view.rank; axis++) gk_need_narrow(gk, gk_is_narrow(view.extents[axis]));
    gk_need_narrow(gk, gk_is_narrow(gk_count(&view, 0)));
    if (gk_ok(gk) && !gk_can_hold(memory, bytes, alignment)) {
        snprintf(gk_reason, sizeof gk_reason, "'%.200s' needs %zu bytes, aligned to %zu", name, bytes, alignment);
        gk->result = GK_BAD_VALUE;
    }
    view.memory = memory;
    return view;
}

static gk_view gk_given_texture(gk_run *gk, const char *name, gk_texture_handle texture, int lanes, gk_view view) {
    size_t extents[3] = {0, 0, 0};
    gk_bytes(gk, &view);
    if (!gk_ok(gk)) return view;
    const char *fault = gk_examine_texture(texture, view.rank, lanes, view.item_bytes == (size_t)lanes, extents);
    for (int axis = 0; axis < view.rank && !fault; axis++)
        if ((int64_t)extents[view.rank - 1 - axis] != view.extents[axis]) fault = "has other extents than were given";
    if (fault) {
        snprintf(gk_reason, sizeof gk_reason, "the texture '%.200s' %s", name, fault);
        gk->result = GK_BAD_VALUE;
    }
    view.memory = (gk_memory)texture;
    return view;
}

// An array that is only read ('r') is copied if it overlaps one that may be written ('w'). A texture ('t') cannot.
static void gk_separate(gk_run *gk, gk_view arrays[], const char *uses) {
    for (int i = 0; uses[i]; i++)
        for (int j = 0; uses[j]; j++) {
            size_t bytes = gk_bytes(gk, &arrays[i]), other = gk_bytes(gk, &arrays[j]);
            gk_memory given = arrays[i].memory;
            if (i == j || uses[i] == 't' || uses[j] != 'w' || !bytes || !other) continue;
            if (!gk_overlap(given, bytes, arrays[j].memory, other)) continue;
            if (!gk_require(gk, uses[i] == 'r', "two writable arrays overlap")) return;
            arrays[i] = gk_scratch(gk, 1 + i, arrays[i]);
            if (gk_ok(gk)) gk_note(gk, gk_copy(&gk->use, arrays[i].memory, given, bytes), "an array cannot be copied");
        }
}

/* The grid of a launch. targets.c includes this file, and launchers that stand alone get a copy of it. */

static uint64_t gk_points(const int64_t counts[], size_t ranges) {
    uint64_t points = 1;
    for (size_t i = 0; i < ranges; i++)
        if (__builtin_mul_overflow(points, (uint64_t)counts[i], &points)) return INT64_MAX;
    return points;
}

static uint64_t gk_power_of_two_for(uint64_t count, uint64_t most) {
    uint64_t power = 1;
    while (power < count && power < most) power *= 2;
    return power;
}

// `counts` has the `outer` ranges and then the `inner`, those of `threads`; none is empty. Blocks are numbered along x.
// For `over`, the fastest range is on x and the others make rows, which spill into z.
static void gk_grid(uint64_t blocks[3], uint64_t threads[3], const int64_t counts[], size_t outer, size_t inner,
                    bool square) {
    enum { THREADS = 256, WIDEST_ROW = 64, SQUARE_ROW = 8, MAX_GRID_ROWS = 65535 };
    for (size_t axis = 0; axis < 3; axis++) {
        blocks[axis] = axis ? 1 : gk_points(counts, outer);
        threads[axis] = axis < inner ? (uint64_t)counts[outer + inner - 1 - axis] : 1;
    }
    if (inner || !outer) return;
    uint64_t columns = (uint64_t)counts[outer - 1], rows = gk_points(counts, outer - 1);
    uint64_t size = square ? THREADS / 2 : THREADS;
    threads[1] = gk_power_of_two_for(rows, size / gk_power_of_two_for(columns, square ? SQUARE_ROW : WIDEST_ROW));
    threads[0] = size / threads[1];
    rows = (rows - 1) / threads[1] + 1;
    blocks[0] = (columns - 1) / threads[0] + 1;
    blocks[2] = (rows - 1) / MAX_GRID_ROWS + 1;
    blocks[1] = (rows - 1) / blocks[2] + 1;
}

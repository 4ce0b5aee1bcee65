/* The OpenMP peer of stencils.py: one pass for each step, between two arrays. */

static void heat_step(const float *restrict u, float *restrict next, long side, float rate) {
#pragma omp parallel for
    for (long y = 0; y < side; y++) {
        const float *row = u + y * side, *up = u + (y + side - 1) % side * side, *down = u + (y + 1) % side * side;
        float *out = next + y * side;
        long last = side - 1;
        for (long x = 1; x < last; x++)
            out[x] = row[x] + rate * (up[x] + down[x] + row[x - 1] + row[x + 1] - 4 * row[x]);
        out[0] = row[0] + rate * (up[0] + down[0] + row[last] + row[1] - 4 * row[0]);
        out[last] = row[last] + rate * (up[last] + down[last] + row[last - 1] + row[0] - 4 * row[last]);
    }
}

void heat(float *u, float *spare, long side, float rate, long steps) {
    for (long t = 0; t < steps; t += 2) {
        heat_step(u, spare, side, rate);
        heat_step(spare, u, side, rate);
    }
}

/* One cell of the lattice-Boltzmann step, for the OpenMP and the CUDA peer. `rows` and `columns` are the cell's
 * neighbours on each axis: before it, its own, and after it. */

CELL void stream_and_collide(const float *__restrict f, float *__restrict next, int is_solid, float omega, long cells,
                             const long rows[3], const long columns[3]) {
    const int cx[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, cy[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
    const int opposite[9] = {0, 3, 4, 1, 2, 7, 8, 5, 6};
    const float weight[9] = {4.f / 9, 1.f / 9, 1.f / 9, 1.f / 9, 1.f / 9, 1.f / 36, 1.f / 36, 1.f / 36, 1.f / 36};
    float g[9], rho = 0, ux = 0, uy = 0;
    UNROLLED
    for (int k = 0; k < 9; k++) {
        g[k] = f[k * cells + rows[1 - cy[k]] + columns[1 - cx[k]]];
        rho += g[k];
        ux += (float)cx[k] * g[k];
        uy += (float)cy[k] * g[k];
    }
    ux /= rho;
    uy /= rho;
    UNROLLED
    for (int k = 0; k < 9; k++) {
        float cu = 3 * ((float)cx[k] * ux + (float)cy[k] * uy);
        float settled = weight[k] * rho * (1 + cu + 0.5f * cu * cu - 1.5f * (ux * ux + uy * uy));
        float collided = g[k] + omega * (settled - g[k]);
        next[k * cells + rows[1] + columns[1]] = is_solid ? g[opposite[k]] : collided;
    }
}

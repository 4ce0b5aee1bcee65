/* cuBLAS multiplies two matrices that gk has filled, and the product is checked against plain C. Then its norm lands in
 * host memory, and in device memory, where gk uses it without the host waiting. */
#include "example.h"

#include <cublas_v2.h>

enum { M = 275, K = 130, N = 190 };

static float host_a[M][K], host_b[K][N], host_c[M][N];
static double expected[M][N];

static double multiply_in_c(void) {
    double squares = 0;
    for (int y = 0; y < M; y++)
        for (int x = 0; x < N; x++) {
            for (int k = 0; k < K; k++) expected[y][x] += (double)host_a[y][k] * host_b[k][x];
            squares += expected[y][x] * expected[y][x];
        }
    return sqrt(squares);
}

static double error_of(const gk_buffer *c, double scale) {
    double error = 0;
    CHECK(gk_buffer_read(c, host_c, sizeof host_c));
    for (int y = 0; y < M; y++)
        for (int x = 0; x < N; x++) error = worse(error, host_c[y][x] - scale * expected[y][x]);
    return error;
}

int main(void) {
    start(gk_device_open("cuda"), "cublas_sgemm.gk");
    cublasHandle_t blas = NULL;
    CHECK(cublasCreate(&blas));
    CHECK(cublasSetStream(blas, stream()));

    gk_buffer *a = gk_buffer_new(device, GK_FLOAT, GK_SHAPE(M, K), NULL);
    gk_buffer *b = gk_buffer_new(device, GK_FLOAT, GK_SHAPE(K, N), NULL);
    gk_buffer *c = gk_buffer_new(device, GK_FLOAT, GK_SHAPE(M, N), NULL);
    CHECK(GK_CALL(entry("fill"), a, 0));
    CHECK(GK_CALL(entry("fill"), b, 1));

    /* cuBLAS reads columns where gk has rows, so it is asked for B'A', which is (AB)'. */
    const float one = 1, zero = 0;
    CHECK(
        cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, N, M, K, &one, address(b), N, address(a), K, &zero, address(c), N));
    CHECK(gk_buffer_read(a, host_a, sizeof host_a));
    CHECK(gk_buffer_read(b, host_b, sizeof host_b));
    double norm = multiply_in_c();
    expect_within("sgemm against C, largest error", error_of(c, 1), 1e-4);

    float on_host = 0;
    CHECK(cublasSnrm2(blas, M * N, address(c), 1, &on_host));
    expect_within("norm in host memory, relative error", fabs(on_host / norm - 1), 1e-5);

    gk_buffer *on_device = gk_buffer_new(device, GK_FLOAT, GK_SHAPE(1), NULL);
    CHECK(cublasSetPointerMode(blas, CUBLAS_POINTER_MODE_DEVICE));
    CHECK(cublasSnrm2(blas, M * N, address(c), 1, address(on_device)));
    CHECK(GK_CALL(entry("divide"), c, on_device));
    expect_within("divided by the norm in device memory, largest error", error_of(c, 1 / norm), 1e-6);

    CHECK(cublasDestroy(blas));
    gk_buffer_free(a), gk_buffer_free(b), gk_buffer_free(c), gk_buffer_free(on_device);
    return finish();
}

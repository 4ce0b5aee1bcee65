/* cuBLAS inverts a batch of matrices that gk has made, and gk multiplies them back. cuBLAS wants a batch as an array of
 * device pointers, which here point at views of one buffer. The inverse of a transpose is the transpose of the inverse,
 * so its columns and gk's rows need no converting. */
#include "example.h"

#include <cublas_v2.h>

enum { COUNT = 6, N = 96 };

static gk_buffer *pointers_into(const gk_buffer *batch) {
    gk_buffer *matrices[COUNT];
    for (size_t m = 0; m < COUNT; m++)
        matrices[m] = gk_buffer_view(batch, GK_DOUBLE, GK_SHAPE(N, N), m * sizeof(double[N][N]));
    gk_buffer *pointers = gk_buffer_of_pointers(device, COUNT, matrices);
    for (size_t m = 0; m < COUNT; m++) gk_buffer_free(matrices[m]);
    return pointers;
}

int main(void) {
    start(gk_device_open("cuda"), "cublas_inverse.gk");
    cublasHandle_t blas = NULL;
    CHECK(cublasCreate(&blas));
    CHECK(cublasSetStream(blas, stream()));

    gk_buffer *a = gk_buffer_new(device, GK_DOUBLE, GK_SHAPE(COUNT, N, N), NULL);
    gk_buffer *factors = gk_buffer_new(device, GK_DOUBLE, GK_SHAPE(COUNT, N, N), NULL);
    gk_buffer *inverses = gk_buffer_new(device, GK_DOUBLE, GK_SHAPE(COUNT, N, N), NULL);
    gk_buffer *pivots = gk_buffer_new(device, GK_INT, GK_SHAPE(COUNT, N), NULL);
    gk_buffer *singular = gk_buffer_new(device, GK_INT, GK_SHAPE(COUNT), NULL);
    gk_buffer *each_factor = pointers_into(factors), *each_inverse = pointers_into(inverses);

    CHECK(GK_CALL(entry("fill"), a));
    CHECK(gk_buffer_copy(factors, a));
    CHECK(cublasDgetrfBatched(blas, N, address(each_factor), N, address(pivots), address(singular), COUNT));
    CHECK(cublasDgetriBatched(blas, N, address(each_factor), N, address(pivots), address(each_inverse), N,
                              address(singular), COUNT));

    double worst = NAN;
    CHECK(GK_CALL(entry("residual"), a, inverses, GK_HOST(GK_DOUBLE, GK_SHAPE(1), &worst)));
    expect_within("a matrix times its inverse, largest distance from the identity", worst, 1e-13);

    CHECK(cublasDestroy(blas));
    gk_buffer_free(a), gk_buffer_free(factors), gk_buffer_free(inverses), gk_buffer_free(pivots);
    gk_buffer_free(singular), gk_buffer_free(each_factor), gk_buffer_free(each_inverse);
    return finish();
}

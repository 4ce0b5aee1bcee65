/* Conjugate gradients on a Poisson problem, with and without an incomplete-Cholesky preconditioner. cuSPARSE
 * multiplies, factors and solves triangles; gk builds the matrix, and does all the work on vectors in two fused
 * programs. */
#define DISABLE_CUSPARSE_DEPRECATED /* csric02 is, but has no successor */
#include "example.h"

#include <cusparse.h>

enum { SIDE = 128, N = SIDE * SIDE, ENTRIES = 5 * N - 4 * SIDE, MOST_STEPS = 1000 };

typedef struct vector {
    gk_buffer *buffer;
    cusparseDnVecDescr_t dense;
} vector;

/* The solve with the factor L, or with its transpose. */
typedef struct triangle {
    cusparseOperation_t operation;
    const vector *in, *out;
    cusparseSpSVDescr_t plan;
    gk_buffer *work;
} triangle;

static const double ONE = 1, ZERO = 0;
static cusparseHandle_t sparse;
static gk_buffer *starts, *columns;
static vector b, x, r, p, q, y, z;

static gk_buffer *array(gk_type type, size_t length) {
    return gk_buffer_new(device, type, GK_SHAPE((int64_t)length), NULL);
}

static cusparseSpMatDescr_t matrix_of(const gk_buffer *values) {
    cusparseSpMatDescr_t matrix = NULL;
    CHECK(cusparseCreateCsr(&matrix, N, N, ENTRIES, address(starts), address(columns), address(values),
                            CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F));
    return matrix;
}

/* Replaces the lower triangle by L, where L L' is close to the matrix. */
static cusparseSpMatDescr_t factor(gk_buffer *values) {
    cusparseMatDescr_t general = NULL;
    csric02Info_t info = NULL;
    int bytes = 0;
    CHECK(cusparseCreateMatDescr(&general));
    CHECK(cusparseCreateCsric02Info(&info));
#define FACTORING sparse, N, ENTRIES, general, address(values), address(starts), address(columns), info
    CHECK(cusparseDcsric02_bufferSize(FACTORING, &bytes));
    gk_buffer *work = array(GK_CHAR, (size_t)bytes);
    CHECK(cusparseDcsric02_analysis(FACTORING, CUSPARSE_SOLVE_POLICY_USE_LEVEL, address(work)));
    CHECK(cusparseDcsric02(FACTORING, CUSPARSE_SOLVE_POLICY_USE_LEVEL, address(work)));
    CHECK(gk_device_wait(device));
    gk_buffer_free(work);
    CHECK(cusparseDestroyCsric02Info(info));
    CHECK(cusparseDestroyMatDescr(general));

    cusparseSpMatDescr_t lower = matrix_of(values);
    cusparseFillMode_t mode = CUSPARSE_FILL_MODE_LOWER;
    CHECK(cusparseSpMatSetAttribute(lower, CUSPARSE_SPMAT_FILL_MODE, &mode, sizeof mode));
    return lower;
}

/* cuSPARSE takes the same arguments to size, to plan and to do a job. */
#define SOLVING(t)                                                                                                     \
    sparse, (t)->operation, &ONE, lower, (t)->in->dense, (t)->out->dense, CUDA_R_64F, CUSPARSE_SPSV_ALG_DEFAULT,       \
        (t)->plan
#define MULTIPLYING                                                                                                    \
    sparse, CUSPARSE_OPERATION_NON_TRANSPOSE, &ONE, a, p.dense, &ZERO, q.dense, CUDA_R_64F, CUSPARSE_SPMV_ALG_DEFAULT

static void plan(triangle *t, cusparseSpMatDescr_t lower) {
    size_t bytes = 0;
    CHECK(cusparseSpSV_createDescr(&t->plan));
    CHECK(cusparseSpSV_bufferSize(SOLVING(t), &bytes));
    t->work = array(GK_CHAR, bytes);
    CHECK(cusparseSpSV_analysis(SOLVING(t), address(t->work)));
}

/* With no `lower`, there is no preconditioner. Returns the number of steps. */
static int solve(cusparseSpMatDescr_t a, cusparseSpMatDescr_t lower, const triangle triangles[2]) {
    size_t bytes = 0;
    int steps = 0;
    CHECK(cusparseSpMV_bufferSize(MULTIPLYING, &bytes));
    gk_buffer *work = array(GK_CHAR, bytes), *rho = array(GK_DOUBLE, 1);
    CHECK(GK_CALL(entry("reset"), b.buffer, x.buffer, r.buffer, p.buffer, rho));
    for (double norm = 1; norm > 1e-10 && steps < MOST_STEPS; steps++) {
        for (int i = 0; lower && i < 2; i++) CHECK(cusparseSpSV_solve(SOLVING(&triangles[i])));
        CHECK(GK_CALL(entry("turn"), r.buffer, lower ? z.buffer : r.buffer, p.buffer, rho));
        CHECK(cusparseSpMV(MULTIPLYING, address(work)));
        CHECK(GK_CALL(entry("advance"), p.buffer, q.buffer, rho, x.buffer, r.buffer,
                      GK_HOST(GK_DOUBLE, GK_SHAPE(1), &norm)));
    }
    gk_buffer_free(work), gk_buffer_free(rho);

    static double solution[N];
    double error = 0;
    CHECK(gk_buffer_read(x.buffer, solution, sizeof solution));
    for (int i = 0; i < N; i++) error = worse(error, solution[i] - sin(i));
    printf("%s, %d steps, ", lower ? "incomplete Cholesky" : "no preconditioner", steps);
    expect_within("largest error", error, 1e-8);
    return steps;
}

int main(void) {
    start(gk_device_open("cuda"), "cusparse_cg.gk");
    CHECK(cusparseCreate(&sparse));
    CHECK(cusparseSetStream(sparse, stream()));
    vector *vectors[] = {&b, &x, &r, &p, &q, &y, &z, NULL};
    for (vector **v = vectors; *v; v++) {
        (*v)->buffer = array(GK_DOUBLE, N);
        CHECK(cusparseCreateDnVec(&(*v)->dense, N, address((*v)->buffer), CUDA_R_64F));
    }

    starts = array(GK_INT, N + 1), columns = array(GK_INT, ENTRIES);
    gk_buffer *values = array(GK_DOUBLE, ENTRIES), *factors = array(GK_DOUBLE, ENTRIES);
    CHECK(GK_CALL(entry("laplacian"), SIDE, starts, columns, values, b.buffer));
    CHECK(gk_buffer_copy(factors, values));
    cusparseSpMatDescr_t a = matrix_of(values), lower = factor(factors);
    triangle triangles[2] = {{CUSPARSE_OPERATION_NON_TRANSPOSE, &r, &y}, {CUSPARSE_OPERATION_TRANSPOSE, &y, &z}};
    for (int i = 0; i < 2; i++) plan(&triangles[i], lower);

    int plain = solve(a, NULL, NULL), preconditioned = solve(a, lower, triangles);
    expect_within("steps with the preconditioner over steps without", (double)preconditioned / plain, 0.5);

    for (int i = 0; i < 2; i++) cusparseSpSV_destroyDescr(triangles[i].plan), gk_buffer_free(triangles[i].work);
    for (vector **v = vectors; *v; v++) cusparseDestroyDnVec((*v)->dense), gk_buffer_free((*v)->buffer);
    cusparseDestroySpMat(a), cusparseDestroySpMat(lower), cusparseDestroy(sparse);
    gk_buffer_free(starts), gk_buffer_free(columns), gk_buffer_free(values), gk_buffer_free(factors);
    return finish();
}

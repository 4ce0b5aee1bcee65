/* A kernel from a PTX file adds two vectors that gk has filled: example_ptx_add ptx_add.ptx */
#include "example.h"

#include <gk/native.h>

enum { N = 50001, THREADS = 256 };

int main(int argc, char **argv) {
    start(gk_device_open("cuda"), "ptx_add.gk");
    gk_native *code = gk_native_load_file(device, argc > 1 ? argv[1] : "ptx_add.ptx", NULL);
    gk_buffer *a = gk_buffer_new(device, GK_FLOAT, GK_SHAPE(N), NULL);
    gk_buffer *b = gk_buffer_new(device, GK_FLOAT, GK_SHAPE(N), NULL);

    static float sum[N];
    CHECK(GK_CALL(entry("ramps"), a, b));
    CHECK(GK_LAUNCH(gk_native_find(code, "add"), GK_DIM3((N + THREADS - 1) / THREADS), GK_DIM3(THREADS), a, b,
                    GK_HOST(GK_FLOAT, GK_SHAPE(N), sum), N));

    double error = 0;
    for (int i = 0; i < N; i++) error = worse(error, sum[i] - (i + 0.25 * (N - i)));
    expect_within("vector addition from PTX, largest error", error, 0);

    gk_buffer_free(a), gk_buffer_free(b), gk_native_free(code);
    return finish();
}

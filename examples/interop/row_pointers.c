/* A ragged array. Each row is a gk buffer of its own, and a CUDA kernel takes them all as a `float **`. */
#include "example.h"

#include <gk/native.h>

enum { ROWS = 20 };

int main(void) {
    start(gk_device_open("cuda"), "row_pointers.gk");
    gk_native *code = gk_native_load_file(device, "row_pointers.cu", NULL);

    gk_buffer *rows[ROWS];
    int lengths[ROWS];
    for (int y = 0; y < ROWS; y++) {
        lengths[y] = 1 + 37 * y;
        rows[y] = gk_buffer_new(device, GK_FLOAT, GK_SHAPE(lengths[y]), NULL);
        CHECK(GK_CALL(entry("count_from"), rows[y], y));
    }

    gk_buffer *pointers = gk_buffer_of_pointers(device, ROWS, rows);
    CHECK(GK_LAUNCH(gk_native_find(code, "scale_rows"), GK_DIM3(ROWS), GK_DIM3(128), pointers,
                    GK_HOST(GK_INT, GK_SHAPE(ROWS), lengths), 2));

    double error = 0;
    for (int y = 0; y < ROWS; y++) {
        float total = NAN;
        CHECK(GK_CALL(entry("total"), rows[y], GK_HOST(GK_FLOAT, GK_SHAPE(1), &total)));
        error = worse(error, total - lengths[y] * (2.0 * y + lengths[y] - 1));
        gk_buffer_free(rows[y]);
    }
    expect_within("sums of the scaled rows, largest error", error, 0);

    gk_buffer_free(pointers), gk_native_free(code);
    return finish();
}

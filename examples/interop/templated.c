/* A C++ template kernel, found by the name of each instance, between two generic gk programs. */
#include "example.h"

#include <gk/native.h>

enum { ROWS = 100, WIDTH = 192 };

static void reverse_rows(gk_native *code, const char *instance, gk_type type) {
    int64_t misplaced = -1;
    gk_buffer *x = gk_buffer_new(device, type, GK_SHAPE(ROWS, WIDTH), NULL);
    CHECK(GK_CALL(entry("count_up"), x));
    CHECK(GK_LAUNCH(gk_native_find(code, instance), GK_DIM3(ROWS), GK_DIM3(WIDTH), x, GK_SHARED_ARRAY(type, WIDTH)));
    CHECK(GK_CALL(entry("misplaced"), x, GK_HOST(GK_LONG, GK_SHAPE(1), &misplaced)));
    printf("%s, ", instance);
    expect_within("elements out of place", fabs((double)misplaced), 0);
    gk_buffer_free(x);
}

int main(void) {
    start(gk_device_open("cuda"), "templated.gk");
    gk_native *code = gk_native_load_file(device, "templated.cu", NULL);
    reverse_rows(code, "reverse<short>", GK_SHORT);
    reverse_rows(code, "reverse<float>", GK_FLOAT);
    reverse_rows(code, "reverse<double>", GK_DOUBLE);
    gk_native_free(code);
    return finish();
}

/* Maps the elementary functions over a list in host memory, and then over memory that stays on the device. */
#include <gk/gk.h>

#include <stdio.h>
#include <stdlib.h>

enum { FUNCTIONS = 15, N = 2 };

static const char *const NAMES[FUNCTIONS] = {"cos", "sin", "tan",   "acos", "asin", "atan",  "cosh", "sinh",
                                             "exp", "log", "log10", "sqrt", "ceil", "floor", "abs"};

int main(void) {
    const double list[N] = {0.25, 0.75};
    double from_host[FUNCTIONS][N] = {{0}}, from_device[FUNCTIONS][N] = {{0}};

    gk_context *cx = gk_context_new();
    gk_device *device = gk_device_open(NULL);
    gk_module *module = gk_module_load(device, gk_parse_file(cx, "elementary.gk"));
    gk_entry *elementary = gk_module_entry(module, "elementary");

    /* Host arrays are copied in and out, and the call waits. A failure above shows here, with its own message. */
    bool ok = GK_CALL(elementary, GK_HOST(GK_DOUBLE, GK_SHAPE(N), list),
                      GK_HOST(GK_DOUBLE, GK_SHAPE(FUNCTIONS, N), from_host)) == GK_OK;

    /* With buffers the call returns at once, and only the read waits. */
    gk_buffer *x = gk_buffer_new(device, GK_DOUBLE, GK_SHAPE(N), list);
    gk_buffer *y = gk_buffer_new(device, GK_DOUBLE, GK_SHAPE(FUNCTIONS, N), NULL);
    ok = ok && GK_CALL(elementary, x, y) == GK_OK && gk_buffer_read(y, from_device, sizeof from_device) == GK_OK;

    if (!ok) fprintf(stderr, "%s\n", gk_error());
    for (int f = 0; ok && f < FUNCTIONS; f++)
        printf("%-5s  host %9.6f %9.6f  device %9.6f %9.6f\n", NAMES[f], from_host[f][0], from_host[f][1],
               from_device[f][0], from_device[f][1]);

    gk_buffer_free(x);
    gk_buffer_free(y);
    gk_module_free(module);
    gk_device_close(device);
    gk_context_free(cx);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

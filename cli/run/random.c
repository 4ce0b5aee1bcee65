/* Random arrays. They are made on the device, so a large one costs no host memory and no copy. */
#include "job.h"

#include <stdlib.h>

/* The mix is SplitMix64's. A floating value has so few bits that adding `least` rounds nothing. */
static const char SOURCE[] = "program fill(%s values[n], ulong seed, int bits, float step, float least) {\n"
                             "    forall (i < n) {\n"
                             "        ulong z = (ulong(i) + 1 + (seed << 48)) * 0x9e3779b97f4a7c15ul;\n"
                             "        z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9ul;\n"
                             "        z = (z ^ z >> 27) * 0x94d049bb133111ebul;\n"
                             "        values[i] = %s(least + step * uint(z >> (64 - bits)));\n"
                             "    }\n"
                             "}\n";

exit_status fill_randomly(gk_device *device, gk_buffer *buffer, double least, uint64_t seed) {
    gk_type type = gk_buffer_type(buffer);
    bool is_real = type >= GK_HALF;
    int bits = type == GK_BOOL ? 1 : !is_real ? 7 : type == GK_HALF ? 10 : 23;
    char *source = formatted(SOURCE, gk_type_text(type), is_real ? "float" : gk_type_text(type));
    gk_context *cx = gk_context_new();
    gk_module *module = gk_module_load(device, gk_parse(cx, "random", source));
    bool done = GK_CALL(gk_module_entry(module, NULL), buffer, seed, bits, is_real ? 1.0 / (1 << bits) : 1,
                        is_real ? least : 0) == GK_OK &&
                gk_device_wait(device) == GK_OK;
    exit_status status = done ? SUCCESS : library_fault();
    gk_module_free(module);
    gk_context_free(cx);
    free(source);
    return status;
}

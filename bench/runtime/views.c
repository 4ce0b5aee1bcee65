/* bench_views FOLDER [SIDE]: times five workloads of bench/workloads on views that start at element 1, beside aligned
 * ones, on $GK_DEVICE. Arrays have SIDE x SIDE elements. Each figure is the least of five runs. */
#include <gk/gk.h>

#include <stdio.h>
#include <stdlib.h>

enum { MAX_PARAMETERS = 3, RUNS = 6, STEPS = 256 };

static const char FILL[] =
    "program fill<T>(T x[n]) { forall (i < n) x[i] = T(mulhi(uint(i) * 2654435761u * uint(i), 2u)); }";

/* The first array starts at element `first`, and any others at `rest`. Gives a negative time if it fails. */
static double time_call(gk_device *device, gk_entry *entry, gk_entry *fill, int64_t side, size_t first, size_t rest) {
    gk_argument arguments[MAX_PARAMETERS] = {{0}};
    gk_buffer *views[MAX_PARAMETERS] = {0};
    size_t count = gk_entry_parameter_count(entry), start = first;
    bool is_grid = gk_entry_parameter(entry, 0).rank == 2;
    for (size_t i = 0; i < count; i++) {
        gk_parameter_info p = gk_entry_parameter(entry, i);
        if (!p.rank) arguments[i] = p.type == GK_INT ? gk_integer_argument(STEPS) : gk_real_argument(0.125);
    }
    gk_status status =
        gk_entry_infer_shapes(entry, arguments, 1 + is_grid,
                              is_grid ? (gk_size[]){{"h", side}, {"w", side}} : (gk_size[]){{"n", side * side}});
    for (size_t i = 0; i < count && status == GK_OK; i++) {
        if (arguments[i].kind != GK_NO_ARGUMENT) continue;
        gk_type type = gk_entry_parameter(entry, i).type;
        gk_buffer *whole = gk_buffer_new(device, type, GK_SHAPE(side * side + 1), NULL);
        status = GK_CALL(fill, whole);
        views[i] = gk_buffer_view(whole, type, arguments[i].shape, start * gk_type_size(type));
        arguments[i] = gk_buffer_argument(views[i]);
        gk_buffer_free(whole);
        start = rest;
    }
    double least = 0;
    for (int run = 0; run < RUNS && status == GK_OK; run++) {
        double begin = gk_seconds();
        status = gk_call(entry, count, arguments) == GK_OK ? gk_device_wait(device) : GK_FAILED;
        double seconds = gk_seconds() - begin;
        if (run == 0 || seconds < least) least = seconds;
    }
    for (size_t i = 0; i < count; i++) gk_buffer_free(views[i]);
    return status == GK_OK ? least : -1;
}

int main(int argc, char **argv) {
    static const char *const NAMES[] = {"saxpy", "dot", "scan", "heat", "life"};
    int64_t side = argc > 2 ? strtol(argv[2], NULL, 10) : 16384;
    gk_device *device = gk_device_open(NULL);
    gk_context *cx = gk_context_new();
    gk_module *filler = gk_module_load(device, gk_parse(cx, "fill.gk", FILL));
    gk_entry *fill = gk_module_entry(filler, NULL);
    printf("%-8s %12s %16s %16s\n", "", "aligned, ms", "all at 1", "the first at 1");
    for (size_t i = 0; i < sizeof NAMES / sizeof NAMES[0]; i++) {
        char path[4096];
        snprintf(path, sizeof path, "%s/%s.gk", argc > 1 ? argv[1] : "bench/workloads", NAMES[i]);
        gk_module *module = gk_module_load(device, gk_parse_file(cx, path));
        gk_entry *entry = gk_module_entry(module, NULL);
        double aligned = time_call(device, entry, fill, side, 0, 0), all = time_call(device, entry, fill, side, 1, 1),
               mixed = time_call(device, entry, fill, side, 1, 0);
        if (aligned < 0 || all < 0 || mixed < 0) {
            fprintf(stderr, "%s\n", gk_error());
            return 1;
        }
        printf("%-8s %12.3f %15.2fx %15.2fx\n", NAMES[i], aligned * 1e3, all / aligned, mixed / aligned);
        fflush(stdout);
        gk_module_free(module);
    }
    gk_module_free(filler);
    gk_context_free(cx);
    gk_device_close(device);
    return 0;
}

/* Times the compiler itself, in processor time: `bench_compiler [latency|lines|nodes] [SIZE]`. It needs no device. */
#include <gk/gk.h>

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static double heap_bytes(void) {
    struct mallinfo2 heap = mallinfo2();
    return (double)(heap.uordblks + heap.hblkhd);
}

static void require(const void *result) {
    if (result) return;
    fprintf(stderr, "%s\n", gk_error()[0] ? gk_error() : "out of memory");
    exit(EXIT_FAILURE);
}

static double compile(const char *source) {
    double start = now();
    gk_context *cx = gk_context_new();
    require(gk_emit(gk_parse(cx, "bench.gk", source), GK_CUDA));
    gk_context_free(cx);
    return now() - start;
}

static int by_value(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void time_latency(int runs) {
    double *times = calloc((size_t)runs, sizeof *times);
    require(times);
    for (int i = 0; i < runs; i++)
        times[i] = compile("program saxpy(float a, const float x[n], float y[n]) { y = a * x + y; }");
    qsort(times, (size_t)runs, sizeof *times, by_value);
    printf("saxpy, text to CUDA C: %.0f us, the median of %d\n", 1e6 * times[runs / 2], runs);
    free(times);
}

/* Each shape is a head, a piece that is repeated with its number, and a tail. */
static const struct {
    const char *name, *head, *piece, *tail;
    int lines, most; /* in a piece; in all, if there is a limit */
} SHAPES[] = {
    {"one long forall", "program p(const float x[n], float y[n]) {\n    forall (i < n) {\n        float s = 0;\n",
     "        float v%1$d = x[i] * %1$d + s;\n        s += v%1$d * v%1$d;\n", "        y[i] = s;\n    }\n}\n", 2},
    {"one long program", "program p(const float x[n], float y[n], float z[n]) {\n",
     "    float a%1$d = sum(x * y);\n    y = a%1$d * x + z;\n    z += y * %1$d;\n    forall (0 < i < n) y[i] = z[i - "
     "1];\n",
     "}\n", 4, 10000},
    {"one long kernel", "kernel k(const float x[n], float y[n]) over (i < n) {\n    float s = 0;\n",
     "    float v%1$d = x[i] * %1$d + s;\n    s += v%1$d * v%1$d;\n", "    y[i] = s;\n}\n", 2},
    {"many kernels", "",
     "float f%1$d(float v) {\n    return v * %1$d + 1;\n}\n\nkernel k%1$d(const float x[n], float y[n]) over (i < n) "
     "{\n"
     "    float v = f%1$d(x[i]);\n    if (v > 0) v = sqrt(v);\n    y[i] = v;\n}\n\n",
     "", 10},
    {"many programs", "",
     "program p%1$d(float a, const float x[n], float y[n]) {\n    forall (i < n) {\n        float v = x[i] * %1$d;\n"
     "        if (v < 0) v = -v;\n        v = sqrt(v) + a;\n        v = v * v - 1;\n        y[i] += v;\n    }\n}\n\n",
     "", 10},
};

static char *repeated(size_t shape, int lines) {
    char *text = NULL;
    size_t length = 0;
    FILE *file = open_memstream(&text, &length);
    require(file);
    fputs(SHAPES[shape].head, file);
    for (int i = 0; i < lines / SHAPES[shape].lines; i++) fprintf(file, SHAPES[shape].piece, i);
    fputs(SHAPES[shape].tail, file);
    fclose(file);
    return text;
}

static void time_lines(int most) {
    for (size_t shape = 0; shape < sizeof SHAPES / sizeof SHAPES[0]; shape++)
        for (int lines = most < 1000 ? most : 1000; lines <= most; lines *= 10) {
            if (SHAPES[shape].most && lines > SHAPES[shape].most) break;
            char *text = repeated(shape, lines);
            double seconds = compile(text);
            printf("%-16s %7d lines: %8.1f ms, %5.1f us a line\n", SHAPES[shape].name, lines, 1e3 * seconds,
                   1e6 * seconds / lines);
            fflush(stdout);
            free(text);
        }
}

/* A balanced sum of pow(x, 2), with no node shared. */
static gk_node *sum_of(gk_context *cx, int terms) {
    if (terms == 1) return gk_call_of("pow", GK_NODES(cx, gk_name(cx, "x"), gk_int(cx, 2)));
    return gk_add(sum_of(cx, terms / 2), sum_of(cx, terms - terms / 2));
}

static gk_node *rename_leaf(gk_node *node, void *data) {
    (void)data;
    if (gk_child_count(node)) return node;
    return gk_kind_of(node) == GK_NAME ? gk_name(gk_context_of(node), "y") : gk_int(gk_context_of(node), 3);
}

static void time_nodes(int most) {
    for (int nodes = most < 10000 ? most : 10000; nodes <= most; nodes *= 10) {
        gk_context *cx = gk_context_new();
        gk_node *tree = NULL;
        for (int step = 0; step < 3; step++) {
            static const char *const STEPS[] = {"build", "callback, every node new", "rule pow($x, 2) => $x * $x"};
            double start = now(), bytes = heap_bytes();
            if (step == 0) tree = sum_of(cx, (nodes + 3) / 4);
            require(step == 0   ? tree
                    : step == 1 ? gk_rewrite(tree, rename_leaf, NULL)
                                : GK_APPLY_RULES(tree, {"pow($x, 2)", "$x * $x"}));
            double seconds = now() - start;
            printf("%-27s %8d nodes: %7.1f ms, %4.0f ns and %3.0f bytes a node\n", STEPS[step], nodes, 1e3 * seconds,
                   1e9 * seconds / nodes, (heap_bytes() - bytes) / nodes);
        }
        gk_context_free(cx);
    }
}

int main(int count, char **arguments) {
    const char *part = count > 1 ? arguments[1] : NULL;
    int size = count > 2 ? (int)strtol(arguments[2], NULL, 10) : 0;
    bool is_known = !part || !strcmp(part, "latency") || !strcmp(part, "lines") || !strcmp(part, "nodes");
    if (!is_known || count > 3 || (count > 2 && (size < 1 || size > 10000000))) {
        fputs("usage: bench_compiler [latency RUNS | lines MOST | nodes MOST]\n", stderr);
        return 2;
    }
    if (!part || !strcmp(part, "latency")) time_latency(size ? size : 1001);
    if (!part || !strcmp(part, "lines")) time_lines(size ? size : 100000);
    if (!part || !strcmp(part, "nodes")) time_nodes(size ? size : 1000000);
    return EXIT_SUCCESS;
}

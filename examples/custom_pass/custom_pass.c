/* A pass of one's own: it turns each small whole power into multiplications, by repeated squaring. */
#include <gk/gk.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const char SOURCE[] = "program curve(const float x[n], float y[n]) {\n"
                             "    y = pow(x, 5) - 3 * pow(x + 1, 2) + pow(x, 0.5);\n"
                             "}\n";

static gk_node *power(gk_node *base, int64_t exponent) {
    if (exponent == 1) return base;
    gk_node *half = power(base, exponent / 2), *square = gk_mul(half, half);
    return exponent % 2 ? gk_mul(square, base) : square;
}

/* gk_rewrite calls this for every node, children first. */
static gk_node *expand_power(gk_node *node, void *count) {
    gk_node *base = NULL, *exponent = NULL;
    int64_t n = 0;
    if (!GK_MATCH(node, "pow($base, $exponent)", {"base", &base}, {"exponent", &exponent})) return node;
    if (!gk_integer_of(exponent, &n) || n < 1 || n > 16 || gk_has_effect(base)) return node;
    /* pow works on an integer as a floating value, and a product would not. */
    if (gk_element_type_of(base) != gk_element_type_of(node)) return node;
    ++*(int *)count;
    return power(base, n);
}

int main(void) {
    float x[] = {0, 0.25f, 1, 2.5f}, y[4] = {0};
    int count = 0;
    gk_context *cx = gk_context_new();
    gk_node *tree = gk_rewrite(gk_parse(cx, "curve.gk", SOURCE), expand_power, &count);

    gk_device *device = gk_device_open(NULL);
    gk_module *module = gk_module_load(device, tree);
    bool is_right = GK_CALL(gk_module_entry(module, NULL), GK_HOST(GK_FLOAT, GK_SHAPE(4), x),
                            GK_HOST(GK_FLOAT, GK_SHAPE(4), y)) == GK_OK;
    if (is_right)
        printf("%d powers were expanded:\n%s", count, gk_print(tree));
    else
        fprintf(stderr, "%s\n", gk_error());

    for (int i = 0; is_right && i < 4; i++) {
        double expected = pow(x[i], 5) - 3 * pow(x[i] + 1, 2) + sqrt((double)x[i]);
        is_right = fabs(y[i] - expected) < 1e-4;
        printf("curve(%g) = %g%s\n", x[i], y[i], is_right ? "" : ", which is wrong");
    }
    gk_module_free(module);
    gk_device_close(device);
    gk_context_free(cx);
    return is_right && count == 2 ? EXIT_SUCCESS : EXIT_FAILURE;
}

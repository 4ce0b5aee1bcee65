/* `gkc run` and `gkc eval`. */
#include "results.h"

#include <stdlib.h>
#include <string.h>

static exit_status print_results(const job *j, bool bare) {
    exit_status status = SUCCESS;
    for (size_t i = 0; i < j->count && status == SUCCESS; i++) {
        gk_parameter_info p = gk_entry_parameter(j->entry, i);
        array a = {0};
        if (p.is_writable && (status = fetch_array(j, i, &a)) == SUCCESS) {
            if (bare && a.shape.rank == 1 && a.shape.extents[0] == 1) a.shape.rank = 0;
            print_array(bare ? NULL : p.name, &a);
        }
        free(a.data);
    }
    return status;
}

static exit_status finish_job(const job *j, bool bare) {
    words requests = j->options->outputs;
    result *results = allocate(requests.count, sizeof *results);
    exit_status status = plan_results(j, requests, results);
    begin_progress("running", gk_entry_name(j->entry), NULL);
    if (status == SUCCESS) status = call_job(j);
    end_progress();
    if (status == SUCCESS) status = requests.count ? save_results(j, requests.count, results) : print_results(j, bare);
    free(results);
    return status;
}

exit_status run_command(const options *o) {
    job j = {.options = o};
    exit_status status = prepare_file_job(&j, "run");
    if (status == SUCCESS) status = finish_job(&j, false);
    free_job(&j);
    return status;
}

/* Sizes get the usual names, n or d, h and w, from the first array of each rank. Another array shares them if it can.
 */
static gk_node *size_name(const options *o, const job *j, const given *g, int axis) {
    static const char *const USUAL[][3] = {{"n"}, {"h", "w"}, {"d", "h", "w"}};
    int rank = g->value.shape.rank;
    const char *usual = rank <= 3 ? USUAL[rank - 1][axis] : NULL;
    for (const given *other = j->givens; usual && other < j->givens + j->given_count; other++) {
        const gk_shape *shape = &other->value.shape;
        int from_end = rank - axis;
        bool shares = other < g && (shape->rank == rank ||
                                    (shape->rank + rank == 5 && from_end <= 2 && rank > 1 && shape->rank > 1));
        if (strcmp(other->name, usual) == 0 ||
            (shares && shape->extents[shape->rank - from_end] != g->value.shape.extents[axis]))
            usual = NULL;
    }
    char own[128];
    snprintf(own, sizeof own, "%.100s_%d", g->name, axis);
    return gk_name(o->cx, usual ? usual : own);
}

static gk_node *expression_module(const options *o, const job *j) {
    gk_node **parameters = allocate(j->given_count, sizeof(gk_node *));
    for (size_t i = 0; i < j->given_count; i++) {
        const given *g = &j->givens[i];
        gk_node *type = gk_type_name(
            o->cx, gk_type_text(g->value.type == GK_HALF && !g->value.shape.rank ? GK_FLOAT : g->value.type));
        for (int axis = g->value.shape.rank; axis-- > 0;)
            type = gk_array_type(type, size_name(o, j, g, axis), GK_NO_BOUNDARY);
        parameters[i] = gk_parameter(type, g->name, true);
    }
    gk_node *module = gk_expression_module(gk_parse_expression(o->cx, o->operands.items[0]),
                                           gk_list(o->cx, j->given_count, parameters));
    free(parameters);
    return apply_rewrites(o, module);
}

exit_status eval_command(const options *o) {
    if (!o->operands.count) return misuse("eval needs an expression, such as 'sum(x * y)'");
    job j = {.options = o};
    exit_status status = name_givens(&j, (words){o->operands.items + 1, o->operands.count - 1});
    for (given *g = j.givens; g < j.givens + j.given_count && status == SUCCESS; g++)
        status = read_array(g->text, &(wanted){g->name, .rank = ANY_RANK, .decimal = o->decimal}, &g->value);
    if (status == SUCCESS) status = prepare_job(&j, expression_module(o, &j), NULL);
    if (status == SUCCESS) status = finish_job(&j, true);
    free_job(&j);
    return status;
}

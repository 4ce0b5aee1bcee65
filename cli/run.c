/* `gkc run` and `gkc eval`. */
#include "job.h"
#include "output.h"

#include <stdlib.h>
#include <string.h>

/* `-o name=file`; or `-o file`, for the one writable array. */
static exit_status find_output(const job *j, const char *request, size_t *index, const char **path) {
    size_t length = strcspn(request, "="), writable = 0;
    *index = request[length] ? parameter_named(j, request, length) : j->count;
    *path = *index < j->count ? request + length + 1 : request;
    for (size_t i = 0; *path == request && i < j->count; i++)
        if (gk_entry_parameter(j->entry, i).is_writable && ++writable) *index = i;
    if (*path == request && (writable != 1 || (request[length] && strcspn(request, "/") > length)))
        return misuse("-o takes name=FILE, where the name is an array of %s; '%s' is not that", gk_entry_name(j->entry),
                      request);
    return j->buffers[*index]
               ? check_format(*path, &(array){gk_buffer_type(j->buffers[*index]), gk_buffer_shape(j->buffers[*index])})
               : misuse("'%.*s' is no array, so it cannot be saved", (int)length, request);
}

static exit_status show(const job *j, const options *o, size_t index, const output *out, bool bare) {
    array a = {0};
    exit_status status = fetch_array(j, index, &a);
    if (status == SUCCESS && out) status = write_array(out->path, out->file, &a, o->shading);
    if (status == SUCCESS && !out && bare && a.shape.rank == 1 && a.shape.extents[0] == 1) a.shape.rank = 0;
    if (status == SUCCESS && !out) print_array(bare ? NULL : gk_entry_parameter(j->entry, index).name, &a);
    free(a.data);
    return status;
}

static exit_status finish_job(const job *j, const options *o, bool bare) {
    size_t count = o->outputs.count, *indices = allocate(count, sizeof *indices);
    output *outputs = allocate(count, sizeof *outputs);
    exit_status status = SUCCESS;
    for (size_t i = 0; i < count && status == SUCCESS; i++)
        status = find_output(j, o->outputs.items[i], &indices[i], &outputs[i].path);
    if (status == SUCCESS && (gk_call(j->entry, j->count, j->arguments) != GK_OK || gk_device_wait(j->device) != GK_OK))
        status = library_fault();
    for (size_t i = 0; i < count && status == SUCCESS; i++)
        if ((status = open_output(&outputs[i], outputs[i].path)) == SUCCESS)
            status = show(j, o, indices[i], &outputs[i], bare);
    for (size_t i = 0; !count && i < j->count && status == SUCCESS; i++)
        if (gk_entry_parameter(j->entry, i).is_writable) status = show(j, o, i, NULL, bare);
    status = finish_outputs(outputs, count, status);
    free(outputs);
    free(indices);
    return status;
}

exit_status run_command(const options *o) {
    job j = {0};
    exit_status status = prepare_file_job(&j, o, "run", NULL);
    if (status == SUCCESS) status = finish_job(&j, o, false);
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
    job j = {0};
    exit_status status = read_givens(&j, (words){o->operands.items + 1, o->operands.count - 1});
    if (status == SUCCESS) status = prepare_job(&j, o, expression_module(o, &j), NULL, NULL);
    if (status == SUCCESS) status = finish_job(&j, o, true);
    free_job(&j);
    return status;
}

/* From name=value to the arguments of a call. */
#include "job.h"

#include <stdlib.h>
#include <string.h>

exit_status read_givens(job *j, words assignments) {
    j->givens = allocate(assignments.count, sizeof *j->givens);
    for (size_t i = 0; i < assignments.count; i++) {
        const char *text = assignments.items[i];
        size_t length = strcspn(text, "=");
        if (!length || !text[length])
            return misuse("an argument is name=value, not '%s'; quote a list that has spaces", text);
        given *g = &j->givens[j->given_count++];
        g->name = memcpy(allocate(length + 1, 1), text, length);
        for (const given *earlier = j->givens; earlier < g; earlier++)
            if (strcmp(earlier->name, g->name) == 0) return misuse("'%s' is given twice", g->name);
        exit_status status = read_array(g->name, text + length + 1, &g->value);
        if (status != SUCCESS) return status;
    }
    return SUCCESS;
}

size_t parameter_named(const job *j, const char *name, size_t length) {
    size_t i = 0;
    for (; i < j->count; i++) {
        const char *own = gk_entry_parameter(j->entry, i).name;
        if (strlen(own) == length && strncmp(own, name, length) == 0) break;
    }
    return i;
}

static array *given_for(const job *j, size_t index) {
    for (size_t i = 0; i < j->given_count; i++)
        if (strcmp(j->givens[i].name, gk_entry_parameter(j->entry, index).name) == 0) return &j->givens[i].value;
    return NULL;
}

/* Until its type is known, a value offers its own, with a vector's axis counted as lanes. */
static gk_argument offer(const array *a, int rank) {
    bool has_lanes =
        a->shape.rank == rank + 1 && rank != 1 && a->shape.extents[rank] >= 2 && a->shape.extents[rank] <= 4;
    gk_argument argument =
        gk_host_argument(has_lanes ? GK_VECTOR(a->type, a->shape.extents[rank]) : a->type, a->shape, a->data);
    if (!rank) argument.kind = GK_VALUE_ARGUMENT;
    return argument;
}

static exit_status take_given(job *j, size_t index, array *a) {
    gk_parameter_info p = gk_entry_parameter(j->entry, index);
    int lanes = GK_TYPE_LANES(p.type);
    if (GK_TYPE_BASE(p.type) == GK_OPAQUE) return fault("'%s' holds structs, which only a C program can pass", p.name);
    if (!p.rank && array_count(a) != (size_t)lanes)
        return fault("'%s' wants %s, which is %d number%s, but was given %zu", p.name, gk_type_text(p.type), lanes,
                     lanes > 1 ? "s" : "", array_count(a));
    if (a->channels && (lanes > 1 || p.rank == 2) && a->channels != lanes)
        return fault("'%s' holds %s, which is %d channel%s, but its picture has %d", p.name, gk_type_text(p.type),
                     lanes, lanes > 1 ? "s" : "", a->channels);
    if (p.rank && lanes > 1 && !array_count(a) && a->shape.rank == p.rank && p.rank < GK_MAX_RANK)
        a->shape.extents[a->shape.rank++] = lanes;
    if (p.rank && lanes > 1 && (!a->shape.rank || a->shape.extents[a->shape.rank - 1] != lanes))
        return fault("'%s' holds %s, so its last axis must have %d numbers, but it has %lld", p.name,
                     gk_type_text(p.type), lanes, a->shape.rank ? (long long)a->shape.extents[a->shape.rank - 1] : 1);
    exit_status status = convert_array(p.name, a, GK_TYPE_BASE(p.type));
    j->arguments[index] = gk_host_argument(p.rank ? a->type : p.type, a->shape, a->data);
    if (!p.rank) j->arguments[index].kind = GK_VALUE_ARGUMENT;
    return status;
}

/* What names no parameter is a size, and the library knows which of those there are. */
static exit_status infer_shapes(job *j) {
    gk_size *sizes = allocate(j->given_count, sizeof *sizes);
    size_t count = 0;
    exit_status status = SUCCESS;
    for (given *g = j->givens; g < j->givens + j->given_count && status == SUCCESS; g++) {
        if (parameter_named(j, g->name, strlen(g->name)) < j->count) continue;
        sizes[count].name = g->name;
        if (g->value.shape.rank || !gk_convert(GK_LONG, &sizes[count++].value, g->value.type, g->value.data, 1)) {
            status = fault("%s has no parameter '%s', and a size is one whole number. Its parameters are:",
                           gk_entry_name(j->entry), g->name);
            for (size_t i = 0; i < j->count; i++) fprintf(stderr, "    %s\n", gk_entry_parameter(j->entry, i).name);
        }
    }
    for (size_t i = 0; i < j->count && status == SUCCESS; i++) {
        gk_parameter_info p = gk_entry_parameter(j->entry, i);
        if (!p.rank && !given_for(j, i))
            status = fault("%s needs '%s': give it as %s=VALUE", gk_entry_name(j->entry), p.name, p.name);
    }
    if (status == SUCCESS && gk_entry_infer_shapes(j->entry, j->arguments, count, sizes) != GK_OK)
        status = library_fault();
    free(sizes);
    return status;
}

/* A given array's host copy is freed as soon as the device has it. */
static exit_status make_buffer(job *j, size_t index, filler *fill) {
    gk_parameter_info p = gk_entry_parameter(j->entry, index);
    array *a = given_for(j, index), made = {p.type, j->arguments[index].shape};
    if (!a && GK_TYPE_BASE(p.type) != GK_OPAQUE && GK_TYPE_LANES(p.type) > 1 && made.shape.rank < GK_MAX_RANK) {
        made.type = GK_TYPE_BASE(p.type);
        made.shape.extents[made.shape.rank++] = GK_TYPE_LANES(p.type);
    }
    if (!a && fill && made.type <= GK_DOUBLE) {
        made = new_array(made.type, made.shape);
        fill(&made);
    }
    if (!a) a = &made;
    j->buffers[index] = gk_buffer_new(j->device, a->type, a->shape, a->data);
    j->arguments[index] = gk_buffer_argument(j->buffers[index]);
    free(a->data);
    a->data = NULL;
    return j->buffers[index] ? SUCCESS : library_fault();
}

exit_status prepare_job(job *j, const options *o, gk_node *tree, const char *entry, filler *fill) {
    if (!(tree = gk_check(tree)) || !(j->device = gk_device_open(o->device)) ||
        !(j->module = gk_module_load(j->device, tree)) || !(j->entry = gk_module_entry(j->module, entry)))
        return library_fault();
    j->count = gk_entry_parameter_count(j->entry);
    j->arguments = allocate(j->count, sizeof *j->arguments);
    j->buffers = allocate(j->count, sizeof(gk_buffer *));
    for (size_t i = 0; i < j->count; i++)
        if (given_for(j, i)) j->arguments[i] = offer(given_for(j, i), gk_entry_parameter(j->entry, i).rank);
    if (!(j->entry = gk_entry_instance(j->entry, j->arguments))) return library_fault();
    exit_status status = SUCCESS;
    for (size_t i = 0; i < j->count && status == SUCCESS; i++) {
        gk_parameter_info p = gk_entry_parameter(j->entry, i);
        if (given_for(j, i))
            status = take_given(j, i, given_for(j, i));
        else if (p.rank && !p.is_writable && !fill)
            status = fault("%s needs the array '%s': give it as %s=[1,2,3] or %s=FILE", gk_entry_name(j->entry), p.name,
                           p.name, p.name);
    }
    if (status == SUCCESS) status = infer_shapes(j);
    for (size_t i = 0; i < j->count && status == SUCCESS; i++)
        if (gk_entry_parameter(j->entry, i).rank) status = make_buffer(j, i, fill);
    return status;
}

exit_status prepare_file_job(job *j, const options *o, const char *command, filler *fill) {
    const words *operands = &o->operands;
    if (!operands->count) return misuse("%s needs a .gk file", command);
    size_t skipped = operands->count > 1 && !strchr(operands->items[1], '=') ? 2 : 1;
    gk_node *tree = gk_check(load_tree(o, operands->items[0]));
    exit_status status =
        tree ? read_givens(j, (words){operands->items + skipped, operands->count - skipped}) : library_fault();
    return status == SUCCESS ? prepare_job(j, o, tree, skipped == 2 ? operands->items[1] : NULL, fill) : status;
}

exit_status fetch_array(const job *j, size_t index, array *a) {
    const gk_buffer *buffer = j->buffers[index];
    if (gk_buffer_type(buffer) > GK_DOUBLE)
        return fault("'%s' holds structs, which only a C program can read", gk_entry_parameter(j->entry, index).name);
    *a = new_array(gk_buffer_type(buffer), gk_buffer_shape(buffer));
    return gk_buffer_read(buffer, a->data, array_bytes(a)) == GK_OK ? SUCCESS : library_fault();
}

void free_job(job *j) {
    for (size_t i = 0; i < j->given_count; i++) {
        free(j->givens[i].name);
        free(j->givens[i].value.data);
    }
    for (size_t i = 0; j->buffers && i < j->count; i++) gk_buffer_free(j->buffers[i]);
    gk_module_free(j->module);
    gk_device_close(j->device);
    free(j->givens);
    free(j->arguments);
    free(j->buffers);
}

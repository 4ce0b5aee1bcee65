/* From name=value to the arguments of a call. */
#include "job.h"

#include <gk/interop.h>

#include <stdlib.h>
#include <string.h>

/* The children of an entry point's node. */
enum { GENERIC_NAMES = 0, PARAMETERS = 2 };

exit_status name_givens(job *j, words assignments) {
    j->givens = allocate(assignments.count, sizeof *j->givens);
    for (size_t i = 0; i < assignments.count; i++) {
        const char *text = assignments.items[i];
        size_t length = strcspn(text, "=");
        if (!length || !text[length])
            return misuse("an argument is name=value, not '%s'; quote a list that has spaces", text);
        given *g = &j->givens[j->given_count++];
        *g = (given){formatted("%.*s", (int)length, text), text + length + 1};
        for (const given *earlier = j->givens; earlier < g; earlier++)
            if (strcmp(earlier->name, g->name) == 0) return misuse("'%s' is given twice", g->name);
    }
    return choose_shading(j->options->colormap, j->options->range, &j->shading);
}

size_t parameter_named(const job *j, const char *name, size_t length) {
    size_t i = 0;
    for (; i < j->count; i++) {
        const char *own = gk_entry_parameter(j->entry, i).name;
        if (strlen(own) == length && strncmp(own, name, length) == 0) break;
    }
    return i;
}

static given *given_for(const job *j, size_t index) {
    for (size_t i = 0; i < j->given_count; i++)
        if (strcmp(j->givens[i].name, gk_entry_parameter(j->entry, index).name) == 0) return &j->givens[i];
    return NULL;
}

static bool is_random(const given *g) { return strcmp(g->text, "random") == 0; }

static bool is_struct(gk_type type) { return GK_TYPE_BASE(type) == GK_OPAQUE; }

static int lanes_of(gk_type type) { return is_struct(type) ? 1 : GK_TYPE_LANES(type); }

static wanted wanted_for(const job *j, size_t index) {
    gk_parameter_info p = gk_entry_parameter(j->entry, index);
    return (wanted){p.name, is_struct(p.type) ? p.type : GK_TYPE_BASE(p.type),
                    is_struct(p.type) ? &j->records[index] : NULL, p.rank + (lanes_of(p.type) > 1),
                    j->options->decimal};
}

static bool has_generic_type(const gk_node *entry, size_t index) {
    const gk_node *type = gk_child(gk_child(entry, PARAMETERS), index), *names = gk_child(entry, GENERIC_NAMES);
    while (gk_child_count(type)) type = gk_child(type, 0);
    for (size_t i = 0; i < gk_child_count(names); i++)
        if (strcmp(gk_name_of(gk_child(names, i)), gk_name_of(type)) == 0) return true;
    return false;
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

static exit_status choose_instance(job *j, const gk_node *entry) {
    for (size_t i = 0; i < j->count; i++) {
        given *g = given_for(j, i);
        if (!g || !has_generic_type(entry, i) || is_random(g) || is_raw(g->text)) continue;
        wanted w = wanted_for(j, i);
        if (read_array(g->text, &w, &g->value) != SUCCESS) return FAULT;
        j->arguments[i] = offer(&g->value, w.rank);
    }
    return (j->entry = gk_entry_instance(j->entry, j->arguments)) ? SUCCESS : library_fault();
}

static exit_status check_lanes(gk_parameter_info p, array *a, bool is_flat) {
    int lanes = lanes_of(p.type);
    gk_shape *shape = &a->shape;
    if (a->channels && (lanes > 1 || p.rank == 2) && a->channels != scalars_in(a->record) * (size_t)lanes)
        return fault("'%s' holds %s, which is %d channel%s, but its picture has %zu", p.name, gk_type_text(p.type),
                     lanes, lanes > 1 ? "s" : "", a->channels);
    if (!p.rank && array_count(a) != (size_t)lanes)
        return fault("'%s' wants %s, which is %d number%s, but was given %zu", p.name, gk_type_text(p.type), lanes,
                     lanes > 1 ? "s" : "", array_count(a));
    if (!p.rank || lanes == 1) return SUCCESS;
    if (is_flat && shape->extents[0] % lanes == 0) *shape = GK_SHAPE(shape->extents[0] / lanes, lanes);
    bool lacks_lanes = shape->rank == p.rank || (shape->rank == p.rank + 1 && !shape->extents[p.rank]);
    if (!array_count(a) && lacks_lanes && p.rank < GK_MAX_RANK) {
        shape->rank = p.rank + 1;
        shape->extents[p.rank] = lanes;
    }
    if (shape->rank && shape->extents[shape->rank - 1] == lanes) return SUCCESS;
    return fault("'%s' holds %s, so its last axis must have %d numbers, but it has %lld", p.name, gk_type_text(p.type),
                 lanes, shape->rank ? (long long)shape->extents[shape->rank - 1] : 1);
}

/* A random array, and a raw one of several axes, get their shapes from the sizes, as one that is not given does. */
static exit_status take_given(job *j, size_t index, given *g) {
    gk_parameter_info p = gk_entry_parameter(j->entry, index);
    wanted w = wanted_for(j, index);
    array *a = &g->value;
    j->arguments[index] = (gk_argument){GK_NO_ARGUMENT};
    if (is_random(g))
        return p.rank && !w.record ? SUCCESS
                                   : fault("'%s' cannot be random: only an array of numbers or vectors can", p.name);
    exit_status status = a->type ? convert_array(p.name, a, w.type, w.record) : read_array(g->text, &w, a);
    if (status != SUCCESS || (p.rank > 1 && is_raw(g->text))) return status;
    if (check_lanes(p, a, is_raw(g->text)) != SUCCESS) return FAULT;
    j->arguments[index] = gk_host_argument(p.rank ? a->type : p.type, a->shape, a->data);
    if (!p.rank) j->arguments[index].kind = GK_VALUE_ARGUMENT;
    return SUCCESS;
}

static exit_status take_size(const job *j, given *g, gk_size *size) {
    array *a = &g->value;
    *size = (gk_size){g->name};
    if (g->text[0] && strchr("0123456789+-", g->text[0]) && read_array(g->text, &(wanted){g->name}, a) != SUCCESS)
        return FAULT;
    if (a->type && !a->shape.rank && gk_convert(GK_LONG, &size->value, a->type, a->data, 1)) return SUCCESS;
    fault("%s has no parameter '%s', and a size is one whole number. Its parameters are:", gk_entry_name(j->entry),
          g->name);
    for (size_t i = 0; i < j->count; i++) fprintf(stderr, "    %s\n", gk_entry_parameter(j->entry, i).name);
    return FAULT;
}

static exit_status check_given(const job *j, size_t index) {
    gk_parameter_info p = gk_entry_parameter(j->entry, index);
    const char *entry = gk_entry_name(j->entry);
    if (given_for(j, index)) return SUCCESS;
    if (!p.rank) return fault("%s needs '%s': give it as %s=VALUE", entry, p.name, p.name);
    if (p.is_writable || j->fills_randomly) return SUCCESS;
    return fault("%s needs the array '%s': give it as %s=[1,2,3] or %s=FILE", entry, p.name, p.name, p.name);
}

/* What names no parameter is a size, and the library knows which of those there are. */
static exit_status infer_shapes(job *j) {
    gk_size *sizes = allocate(j->given_count, sizeof *sizes);
    size_t count = 0;
    exit_status status = SUCCESS;
    for (given *g = j->givens; g < j->givens + j->given_count && status == SUCCESS; g++)
        if (parameter_named(j, g->name, strlen(g->name)) == j->count) status = take_size(j, g, &sizes[count++]);
    for (size_t i = 0; i < j->count && status == SUCCESS; i++) status = check_given(j, i);
    if (status == SUCCESS && gk_entry_infer_shapes(j->entry, j->arguments, count, sizes) != GK_OK)
        status = library_fault();
    free(sizes);
    return status;
}

/* Gives an array the shape that has been inferred for it. */
static exit_status complete(const job *j, size_t index, const given *g, array *a) {
    wanted w = wanted_for(j, index);
    array form = {w.type, j->arguments[index].shape, a->data, w.record};
    int lanes = lanes_of(gk_entry_parameter(j->entry, index).type);
    if (lanes > 1 && form.shape.rank == GK_MAX_RANK)
        return fault("'%s' has more than %d axes, with that of its vectors", w.name, GK_MAX_RANK);
    if (lanes > 1) form.shape.extents[form.shape.rank++] = lanes;
    if (a->data && array_count(a) != array_count(&form))
        return fault("%s has %zu bytes, but '%s' takes %zu at these sizes", g->text, array_bytes(a), w.name,
                     array_bytes(&form));
    *a = form;
    return SUCCESS;
}

/* A CPU works on the memory that a file was read into. Any other host copy is freed as soon as the device has it. */
static gk_buffer *buffer_from(gk_device *device, array *a) {
    if (gk_device_describe(device)->is_cpu && is_on_pages(a))
        return gk_buffer_wrap_host(device, a->type, a->shape, a->data);
    gk_buffer *buffer = gk_buffer_new(device, a->type, a->shape, a->data);
    free(a->data);
    a->data = NULL;
    return buffer;
}

static exit_status make_buffer(job *j, size_t index) {
    given *g = given_for(j, index);
    array made = {0}, *a = g ? &g->value : &made;
    if (j->arguments[index].kind == GK_NO_ARGUMENT && complete(j, index, g, a) != SUCCESS) return FAULT;
    j->buffers[index] = buffer_from(j->device, a);
    j->arguments[index] = gk_buffer_argument(j->buffers[index]);
    if (!j->buffers[index]) return library_fault();
    if (a->record || !(g ? is_random(g) : j->fills_randomly)) return SUCCESS;
    /* In a benchmark, numbers near zero can run at another speed than real data does. */
    return fill_randomly(j->device, j->buffers[index], g ? 0 : 0.5, index);
}

static exit_status make_texture(job *j, size_t index) {
    gk_parameter_info p = gk_entry_parameter(j->entry, index);
    array scalars = form_of(j, index);
    gk_shape shape = scalars.shape;
    shape.rank = p.rank;
    if (p.rank == 1) shape.extents[0] = (int64_t)array_count(&scalars) / lanes_of(p.type);
    j->textures[index] = gk_texture_new(j->device, p.type, shape, NULL);
    j->arguments[index] = gk_texture_argument(j->textures[index]);
    return gk_texture_copy(j->textures[index], j->buffers[index]) == GK_OK ? SUCCESS : library_fault();
}

exit_status prepare_job(job *j, gk_node *tree, const char *entry) {
    if (!(tree = gk_check(tree)) ||
        !(j->device = j->shared_device ? j->shared_device : gk_device_open(j->options->device)) ||
        !(j->module = gk_module_load(j->device, tree)) || !(j->entry = gk_module_entry(j->module, entry)))
        return library_fault();
    j->count = gk_entry_parameter_count(j->entry);
    j->arguments = allocate(j->count, sizeof *j->arguments);
    j->buffers = allocate(j->count, sizeof(gk_buffer *));
    j->textures = allocate(j->count, sizeof(gk_texture *));
    j->records = allocate(j->count, sizeof *j->records);
    const gk_node *node = entry_in(tree, gk_entry_name(j->entry));
    exit_status status = choose_instance(j, node);
    for (size_t i = 0; i < j->count && status == SUCCESS; i++) {
        gk_type type = gk_entry_parameter(j->entry, i).type;
        if (is_struct(type))
            status = describe_struct(tree, gk_child(gk_child(node, PARAMETERS), i), type, &j->records[i]);
        if (status == SUCCESS && given_for(j, i)) status = take_given(j, i, given_for(j, i));
    }
    if (status == SUCCESS) status = infer_shapes(j);
    for (size_t i = 0; i < j->count && status == SUCCESS; i++) {
        gk_parameter_info p = gk_entry_parameter(j->entry, i);
        if (p.rank) status = make_buffer(j, i);
        if (p.is_texture && status == SUCCESS) status = make_texture(j, i);
    }
    return status;
}

words split_operands(words operands, const char **entry) {
    size_t skipped = operands.count > 1 && !strchr(operands.items[1], '=') ? 2 : 1;
    *entry = skipped == 2 ? operands.items[1] : NULL;
    return (words){operands.items + skipped, operands.count - skipped};
}

exit_status prepare_file_job(job *j, const char *command) {
    const options *o = j->options;
    const char *entry = NULL;
    if (!o->operands.count) return misuse("%s needs a .gk file", command);
    exit_status status = name_givens(j, split_operands(o->operands, &entry));
    return status == SUCCESS ? prepare_job(j, load_tree(o, o->operands.items[0]), entry) : status;
}

exit_status call_job(const job *j) {
    bool done = gk_call(j->entry, j->count, j->arguments) == GK_OK && gk_device_wait(j->device) == GK_OK;
    return done ? SUCCESS : library_fault();
}

array form_of(const job *j, size_t index) {
    const gk_buffer *buffer = j->buffers[index];
    return (array){gk_buffer_type(buffer), gk_buffer_shape(buffer), NULL, wanted_for(j, index).record};
}

exit_status fetch_array(const job *j, size_t index, array *a) {
    array form = form_of(j, index);
    *a = new_array(form.type, form.shape, form.record);
    return gk_buffer_read(j->buffers[index], a->data, array_bytes(a)) == GK_OK ? SUCCESS : library_fault();
}

void free_job(job *j) {
    for (size_t i = 0; j->buffers && i < j->count; i++) {
        gk_buffer_free(j->buffers[i]);
        gk_texture_free(j->textures[i]);
        free_record(&j->records[i]);
    }
    for (size_t i = 0; i < j->given_count; i++) {
        free(j->givens[i].name);
        free(j->givens[i].value.data);
    }
    gk_module_free(j->module);
    if (!j->shared_device) gk_device_close(j->device);
    free(j->givens);
    free(j->arguments);
    free(j->buffers);
    free(j->textures);
    free(j->records);
}

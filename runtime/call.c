/* Calls: checking each argument against its parameter, and moving host arrays in and out. */
#include "ast/print.h"
#include "runtime/arguments.h"
#include "runtime/module.h"
#include "runtime/texture.h"

#include <string.h>

enum { MAX_PARAMETERS = 64, LARGEST_NARROW_ARRAY = 1 << 30 };

typedef struct call {
    gk_entry *entry;
    const gk_node *parameters;
    const gk_argument *arguments;
    gki_slot values[MAX_PARAMETERS];
    size_t bytes[MAX_PARAMETERS];
    bool wide, has_host_arrays, lends_textures;
} call;

static _Noreturn void refuse(const call *c, size_t index) {
    gk_context *cx = c->parameters->cx;
    const gk_node *parameter = c->parameters->kids[index];
    const gki_type *leaf = gki_leaf(gki_is_pointer(parameter->type) ? parameter->type->element : parameter->type);
    gki_error("%s: '%s' wants %s", c->entry->name, parameter->name, gki_type_text(cx, parameter->type));
    if (leaf->decl) gki_error_append(" (%zu bytes each)", leaf->size);
    gki_error_append(", but was given %s", gki_argument_text(cx, &c->arguments[index]));
    gki_raise(cx);
}

static void take_value(call *c, size_t index, const gki_type *type) {
    const gk_argument *argument = &c->arguments[index];
    if (gki_is_scalar(type) && gki_is_number_argument(argument)) {
        const gki_type *from = gki_scalar(gki_number_type(argument));
        gki_value value = gki_integer_value(argument->as.integer);
        if (!gki_can_hold(value, from, type)) refuse(c, index);
        c->values[index].scalar = value = gki_convert_value(value, from, type);
        c->wide |= type->scalar == GKI_ISIZE &&
                   (value.integer > LARGEST_NARROW_ARRAY || value.integer < -LARGEST_NARROW_ARRAY);
        return;
    }
    bool matches =
        argument->type == gki_type_code(type) || (argument->type == GK_RECORD(type->size) && !gki_is_scalar(type));
    if (argument->kind != GK_VALUE_ARGUMENT || !argument->as.data || !matches) refuse(c, index);
    if (gki_is_scalar(type))
        c->values[index].scalar = gki_load_value(argument->as.data, type);
    else
        c->values[index].bytes = argument->as.data;
}

static void take_array(call *c, size_t index, const gki_type *element) {
    const gk_argument *argument = &c->arguments[index];
    const gk_buffer *buffer = argument->kind == GK_BUFFER_ARGUMENT ? argument->as.buffer : NULL;
    gk_context *cx = c->parameters->cx;
    const char *name = c->parameters->kids[index]->name;
    if (!gki_is_array_argument(argument)) refuse(c, index);
    if (buffer && buffer->device != c->entry->module->device)
        gki_must(cx, gki_error("%s: '%s' is a buffer of another device", c->entry->name, name));
    gki_view *view = &c->values[index].view;
    gk_type type = buffer ? buffer->type : argument->type;
    *view = (gki_view){buffer ? buffer->start : (gki_address){0}, buffer ? buffer->shape : argument->shape};
    c->bytes[index] = gk_buffer_bytes(buffer);
    c->has_host_arrays |= !buffer;
    c->lends_textures |= (c->parameters->kids[index]->flags & GKI_TEXTURE) != 0;
    if (!buffer && gki_array_bytes(name, gk_type_size(type), &view->shape, &c->bytes[index]) != GK_OK)
        gki_must(cx, gki_array_bytes(gki_format(cx, "%s: '%s'", c->entry->name, name), gk_type_size(type), &view->shape,
                                     &c->bytes[index]));
    if (gki_is_vector(element) && type == element->scalar && view->shape.rank &&
        view->shape.extents[view->shape.rank - 1] == element->lanes)
        view->shape.rank--;
    else if (type != gki_type_code(element))
        refuse(c, index);
    if (buffer && gki_identity(buffer).offset & (element->alignment - 1))
        gki_must(cx, gki_error("%s: '%s' must start at a multiple of %zu bytes, as its elements do", c->entry->name,
                               name, element->alignment));
    if (buffer && buffer->storage->place.is_read_only && !(c->parameters->kids[index]->flags & GKI_CONST))
        gki_must(cx, gki_error("%s: '%s' is writable, but was given read-only memory", c->entry->name, name));
    c->wide |= c->bytes[index] > LARGEST_NARROW_ARRAY * element->size;
    for (int axis = 0; axis < view->shape.rank; axis++) c->wide |= view->shape.extents[axis] > LARGEST_NARROW_ARRAY;
}

static void take_texture(call *c, size_t index) {
    const gk_node *parameter = c->parameters->kids[index];
    const gk_texture *texture = c->arguments[index].as.texture;
    if (!(parameter->flags & GKI_TEXTURE) || texture->shape.rank != gki_rank(parameter->type) ||
        texture->type != gki_type_code(gki_leaf(parameter->type)))
        refuse(c, index);
    if (texture->device != c->entry->module->device)
        gki_must(parameter->cx, gki_error("%s: '%s' is a texture of another device", c->entry->name, parameter->name));
    c->values[index].view = (gki_view){{texture->handle, 0}, texture->shape};
}

static void take_arguments(call *c, bool inferring) {
    for (size_t i = 0; i < c->parameters->count; i++) {
        const gki_type *type = c->parameters->kids[i]->type;
        c->values[i].origin = (unsigned)i + 1;
        if (!gki_is_reference(type))
            take_value(c, i, type);
        else if (inferring && c->arguments[i].kind == GK_NO_ARGUMENT)
            c->values[i].view.shape.rank = -1;
        else if (c->arguments[i].kind == GK_TEXTURE_ARGUMENT)
            take_texture(c, i);
        else
            take_array(c, i, gki_leaf(type->element));
    }
}

static gki_routine *bind(const call *c, bool wide) {
    gki_entry_program(c->entry, wide);
    gki_routine *routine = c->entry->routines[wide];
    const gk_node *parameters = routine->source->kids[GKI_PARAMETERS];
    for (size_t i = 0; i < parameters->count; i++) routine->slots[parameters->kids[i]->slot] = c->values[i];
    gki_clear_sizes(routine);
    return routine;
}

static bool overlap(const call *c, size_t i, size_t j) {
    return i != j && c->bytes[j] &&
           gki_addresses_overlap(gki_argument_identity(&c->arguments[i]), c->bytes[i],
                                 gki_argument_identity(&c->arguments[j]), c->bytes[j]);
}

static bool is_writable(const call *c, size_t index) { return !(c->parameters->kids[index]->flags & GKI_CONST); }

/* Puts host arrays in device memory. A const buffer that is also written under another name is copied too. */
static void stage(const call *c, gki_routine *routine, size_t index) {
    gk_device *device = c->entry->module->device;
    gk_context *cx = c->parameters->cx;
    const gk_argument *argument = &c->arguments[index];
    const char *name = c->parameters->kids[index]->name;
    bool on_host = argument->kind == GK_HOST_ARGUMENT, needs_copy = on_host;
    for (size_t other = 0; other < c->parameters->count; other++) {
        if (!overlap(c, index, other) || !is_writable(c, other)) continue;
        if (is_writable(c, index))
            gki_must(cx, gki_error("%s: '%s' and '%s' overlap, and both are writable", c->entry->name, name,
                                   c->parameters->kids[other]->name));
        needs_copy = true;
    }
    if (!needs_copy) return;
    if (on_host && c->bytes[index] && !argument->as.data)
        gki_must(cx, gki_error("%s: the data of '%s' is NULL", c->entry->name, name));
    gki_address *start = &routine->slots[routine->source->kids[GKI_PARAMETERS]->kids[index]->slot].view.start,
                given = *start;
    start->offset = 0;
    gki_must(cx, gki_take_scratch(device, c->bytes[index], &start->memory));
    if (c->bytes[index])
        gki_must(cx, on_host ? device->driver->write(device->state, *start, argument->as.data, c->bytes[index])
                             : device->driver->copy(device->state, *start, given, c->bytes[index]));
}

static void make_texture(const call *c, gki_routine *routine, size_t index, gk_texture **lent) {
    const gk_node *parameter = routine->source->kids[GKI_PARAMETERS]->kids[index];
    gki_view *view = &routine->slots[parameter->slot].view;
    const char *what = gki_format(parameter->cx, "%s: '%s'", c->entry->name, c->parameters->kids[index]->name);
    gki_must(parameter->cx, gki_lend_texture(c->entry->module->device, what, gki_type_code(gki_leaf(parameter->type)),
                                             view->shape, view->start, lent));
    view->start = (gki_address){(*lent)->handle, 0};
}

/* Nothing is copied back from a call that has faulted. */
static void copy_back(const call *c, const gki_routine *routine) {
    gk_device *device = c->entry->module->device;
    gki_must(c->parameters->cx, gki_read_memory(device, (gki_address){0}, NULL, 0));
    for (size_t i = 0; i < c->parameters->count; i++) {
        const gk_node *parameter = routine->source->kids[GKI_PARAMETERS]->kids[i];
        if (c->arguments[i].kind == GK_HOST_ARGUMENT && is_writable(c, i))
            gki_must(parameter->cx, gki_read_memory(device, routine->slots[parameter->slot].view.start,
                                                    c->arguments[i].as.data, c->bytes[i]));
    }
}

static void open_call(call *c, gk_entry *entry, const gk_argument arguments[]) {
    c->entry = entry;
    c->parameters = entry->source->kids[GKI_PARAMETERS];
    c->arguments = arguments;
    c->wide = entry->variant->always_wide;
    c->has_host_arrays = c->lends_textures = false;
    memset(c->bytes, 0, c->parameters->count * sizeof c->bytes[0]);
}

/* Whether every array can be used where it is. */
static bool is_direct(const call *c) {
    for (size_t i = 0; i < c->parameters->count; i++)
        for (size_t j = 0; j < i && c->bytes[i]; j++)
            if (overlap(c, i, j) && (is_writable(c, i) || is_writable(c, j))) return false;
    return !c->has_host_arrays && !c->lends_textures;
}

static void run_plan(call *c, gk_texture **lent) {
    bool direct = is_direct(c);
    gki_program **programs = c->entry->variant->programs;
    gki_routine *routine = NULL;
    c->entry->module->device->trace = (gki_trace){&c->entry->replay, c->parameters->count, .is_spoiled = !direct};
    for (;; c->wide = true) {
        routine = bind(c, c->wide);
        gki_match_shapes(programs[c->wide], routine, NULL);
        if (c->wide || gki_fits_narrow(programs[0], routine)) break;
    }
    for (size_t i = 0; !direct && i < c->parameters->count; i++) {
        if (!gki_is_array_argument(&c->arguments[i])) continue;
        stage(c, routine, i);
        if (c->parameters->kids[i]->flags & GKI_TEXTURE) make_texture(c, routine, i, lent);
    }
    gki_run(programs[c->wide], routine);
    if (c->has_host_arrays) copy_back(c, routine);
    gki_remember(c->entry->replay, programs[c->wide], c->parameters, c->arguments);
}

static gk_status run(gk_entry *entry, const gk_argument arguments[], gk_texture **lent) {
    call c;
    GKI_ENTER(entry->variant->cx, GK_FAILED);
    frame.function = entry->name;
    open_call(&c, entry, arguments);
    take_arguments(&c, false);
    run_plan(&c, lent);
    GKI_LEAVE(NULL);
    return GK_OK;
}

gk_status gk_call(gk_entry *entry, size_t count, const gk_argument arguments[]) {
    GKI_REQUIRE(entry && gki_arguments_are_there(count, arguments), GK_FAILED);
    size_t wanted = gk_entry_parameter_count(entry);
    if (count != wanted)
        return gki_error("%s takes %zu argument%s, but was given %zu%s", entry->name, wanted, wanted == 1 ? "" : "s",
                         count, count > wanted ? "; sizes come from the arrays, and are not passed" : "");
    gk_device *device = entry->module->device;
    if (!(entry = gk_entry_instance(entry, arguments)) || gki_hold(device) != GK_OK) return GK_FAILED;
    gk_status status = GK_OK;
    if (gki_replay_call(entry->replay, count, arguments, &status)) return gki_let_go(device, status);
    const gki_scratch *mark = device->in_use;
    gk_texture *lent = NULL;
    status = run(entry, arguments, &lent);
    gki_free_lent_textures(lent);
    gki_return_scratch(device, mark);
    return gki_let_go(device, status);
}

static void take_size(const call *c, gki_routine *routine, gk_size given) {
    gk_context *cx = c->parameters->cx;
    gki_suggestion suggestion = {.wanted = given.name};
    if (given.value < 0)
        gki_must(cx, gki_error("%s: the size '%s' is given as %lld, which is negative", c->entry->name, given.name,
                               (long long)given.value));
    GKI_EACH (size, routine->source->decl) {
        if (strcmp(size->name, given.name) == 0) {
            routine->slots[size->slot].scalar.integer = given.value;
            return;
        }
        gki_consider(&suggestion, size->name);
    }
    GKI_EACH (parameter, c->parameters) gki_consider(&suggestion, parameter->name);
    gki_error("%s has no parameter or size '%s'; it takes %s", c->entry->name, given.name,
              c->parameters->count ? gki_print(c->parameters) : "nothing");
    if (suggestion.best) gki_hint("did you mean '%s'?", suggestion.best);
    gki_raise(cx);
}

static gk_status infer(gk_entry *entry, gk_argument arguments[], size_t size_count, const gk_size sizes[]) {
    call c;
    GKI_ENTER(entry->variant->cx, GK_FAILED);
    open_call(&c, entry, arguments);
    take_arguments(&c, true);
    gki_routine *routine = bind(&c, false);
    for (size_t i = 0; i < size_count; i++) take_size(&c, routine, sizes[i]);
    gki_match_shapes(entry->variant->programs[0], routine, NULL);
    for (size_t i = 0; i < c.parameters->count; i++)
        if (arguments[i].kind == GK_NO_ARGUMENT)
            arguments[i].shape = routine->slots[routine->source->kids[GKI_PARAMETERS]->kids[i]->slot].view.shape;
    GKI_LEAVE(NULL);
    return GK_OK;
}

gk_status gk_entry_infer_shapes(gk_entry *entry, gk_argument arguments[], size_t size_count, const gk_size sizes[]) {
    GKI_REQUIRE(entry && arguments && (sizes || !size_count), GK_FAILED);
    GKI_REQUIRE(gki_arguments_are_there(gk_entry_parameter_count(entry), arguments), GK_FAILED);
    if (!(entry = gk_entry_instance(entry, arguments)) || gki_hold(entry->module->device) != GK_OK) return GK_FAILED;
    return gki_let_go(entry->module->device, infer(entry, arguments, size_count, sizes));
}

/* Loading modules, finding their entry points, and choosing the instances of generic ones. */
#include "runtime/module.h"
#include "passes/check/check.h"
#include "passes/lower/lower.h"
#include "runtime/texture.h"
#include "support/text.h"

#include <stdlib.h>
#include <string.h>

static bool is_generic(const gk_node *entry) { return entry->kids[GKI_GENERICS]->count > 0; }

static gk_status fill_variant(gki_variant *variant, const gk_node *tree, size_t count, const gki_define types[]) {
    if (!(variant->cx = gk_context_new())) return GK_FAILED;
    GKI_ENTER(variant->cx, GK_FAILED);
    frame.function = "gk_module_load";
    gki_inherit(variant->cx, tree->cx);
    for (size_t i = 0; i < count; i++) gki_set_define(variant->cx, types[i].name, types[i].value);
    variant->tree = gki_check(gki_copy(variant->cx, tree));
    variant->always_wide = gki_defines_wide(variant->cx);
    if (variant->only) variant->only = gki_intern(variant->cx, variant->only);
    GKI_LEAVE(NULL);
    return GK_OK;
}

/* Lowering finds a few mistakes of its own, so a module with plain entry points is lowered when it is loaded. */
static gk_status lower_first(gk_module *module) {
    gk_node *tree = module->first.tree;
    GKI_ENTER(module->first.cx, GK_FAILED);
    GKI_EACH (decl, tree)
        if (gki_is_entry(decl) && decl->decl && !module->first.programs[0])
            module->first.programs[0] = gki_program_new(module->device, tree, NULL, false);
    GKI_LEAVE(NULL);
    return GK_OK;
}

gk_module *gk_module_load(gk_device *device, gk_node *tree) {
    GKI_REQUIRE(device && tree && gki_hold(device) == GK_OK, NULL);
    gk_module *module = calloc(1, sizeof *module);
    device->users += module != NULL;
    gki_let_go(device, module ? GK_OK : gki_out_of_memory());
    if (!module) return NULL;
    module->device = device;
    if (fill_variant(&module->first, tree, 0, NULL) == GK_OK && module->first.tree && lower_first(module) == GK_OK)
        return module;
    gk_module_free(module);
    return NULL;
}

void gk_module_free(gk_module *module) {
    if (!module) return;
    gki_hold_anyway(module->device);
    for (gki_variant *variant = &module->first; variant; variant = variant->next)
        for (int wide = 0; wide < 2; wide++) gki_program_free(variant->programs[wide]);
    /* The others are themselves in the first one's memory. */
    for (gki_variant *variant = module->first.next; variant; variant = variant->next) gk_context_free(variant->cx);
    gk_context_free(module->first.cx);
    gki_drop(module->device);
    free(module);
}

static gk_node *entry_named(gk_node *tree, const char *name) {
    GKI_EACH (decl, tree) {
        gk_node *found = decl->kind == GK_IMPORT                               ? entry_named(decl, name)
                         : gki_is_entry(decl) && strcmp(decl->name, name) == 0 ? decl
                                                                               : NULL;
        if (found) return found;
    }
    return NULL;
}

static gk_entry *new_entry(gk_module *module, gki_variant *variant, const gk_node *decl) {
    gk_entry *entry = GKI_NEW(module->first.cx, gk_entry, 1);
    *entry = (gk_entry){module, variant, decl->name, is_generic(decl) && decl->decl ? decl->decl : decl};
    return entry;
}

static gk_entry *entry_in_new_variant(gk_module *module, const char *name, size_t count, const gki_define types[]) {
    gk_context *cx = module->first.cx;
    gki_variant *variant = GKI_NEW(cx, gki_variant, 1);
    *variant = (gki_variant){.only = name, .next = module->first.next};
    module->first.next = variant;
    if (fill_variant(variant, module->first.tree, count, types) != GK_OK || !variant->tree) gki_raise(cx);
    return new_entry(module, variant, entry_named(variant->tree, name));
}

static _Noreturn void refuse_name(gk_node *tree, const char *name) {
    gki_text names = {.cx = tree->cx};
    GKI_EACH (decl, tree)
        if (gki_is_entry(decl)) gki_appendf(&names, "%s%s", names.length ? ", " : "", decl->name);
    if (!names.length)
        gki_error("the source has no kernel and no program");
    else if (name)
        gki_error("there is no entry point '%s'; the source has %s", name, gki_string(&names));
    else
        gki_error("the source has several entry points, so one must be named: %s", gki_string(&names));
    gki_raise(tree->cx);
}

static gk_entry *find_entry(gk_module *module, const char *name) {
    gk_context *cx = module->first.cx;
    GKI_ENTER(cx, NULL);
    gk_entry *entry = name ? gki_map_get(&module->entries, gki_intern(cx, name)) : NULL;
    if (entry) return GKI_LEAVE(entry);
    gk_node *tree = module->first.tree, *own = NULL;
    GKI_EACH (decl, tree) {
        if (!gki_is_entry(decl) || (name && strcmp(decl->name, name) != 0)) continue;
        if (own) refuse_name(tree, NULL);
        own = decl;
    }
    const gk_node *decl = own || !name ? own : entry_named(tree, name);
    if (!decl) refuse_name(tree, name);
    entry = gki_map_get(&module->entries, decl->name);
    if (!entry)
        entry = own || !decl->decl ? new_entry(module, &module->first, decl)
                                   : entry_in_new_variant(module, decl->name, 0, NULL);
    gki_map_put(cx, &module->entries, decl->name, entry);
    return GKI_LEAVE(entry);
}

gk_entry *gk_module_entry(gk_module *module, const char *name) {
    GKI_REQUIRE(module && gki_hold(module->device) == GK_OK, NULL);
    gk_entry *entry = find_entry(module, name);
    gki_let_go(module->device, GK_OK);
    return entry;
}

gki_program *gki_entry_program(gk_entry *entry, bool wide) {
    gki_variant *variant = entry->variant;
    if (!variant->programs[wide])
        variant->programs[wide] = gki_program_new(entry->module->device, variant->tree, variant->only, wide);
    if (!entry->routines[wide]) entry->routines[wide] = gki_entry_routine(variant->programs[wide], entry->name);
    return variant->programs[wide];
}

/* A struct is known to a caller only by its size. */
static const char *name_of_type(const gk_entry *entry, gk_type type) {
    const char *name = NULL;
    if (GK_TYPE_BASE(type) != GK_OPAQUE) return gk_type_size(type) ? gk_type_text(type) : NULL;
    gki_nodes all = gki_declarations(entry->module->first.tree);
    for (size_t i = 0; i < all.count; i++) {
        if (all.items[i]->kind != GK_STRUCT || all.items[i]->type->size != gk_type_size(type)) continue;
        if (name) return NULL;
        name = all.items[i]->name;
    }
    return name;
}

/* Arrays decide before values, and plain numbers, which are like literals, last. */
static gk_type offered_type(const gk_argument *argument, int *weight) {
    *weight = argument->kind >= GK_BUFFER_ARGUMENT  ? 4
              : argument->kind == GK_VALUE_ARGUMENT ? 3
              : argument->kind == GK_REAL_ARGUMENT  ? 2
                                                    : argument->kind != GK_NO_ARGUMENT;
    if (argument->kind == GK_BUFFER_ARGUMENT) return gk_buffer_type(argument->as.buffer);
    if (argument->kind == GK_TEXTURE_ARGUMENT) return argument->as.texture ? argument->as.texture->type : GK_NO_TYPE;
    return *weight > 2                              ? argument->type
           : *weight == 2                           ? GK_DOUBLE
           : argument->kind == GK_UNSIGNED_ARGUMENT ? GK_ULONG
                                                    : GK_LONG;
}

static const char *infer_type(const gk_entry *entry, const char *generic, const gk_argument arguments[]) {
    const gk_node *parameters = entry->source->kids[GKI_PARAMETERS];
    const char *name = gki_defined(entry->variant->cx, generic);
    int best = name ? 5 : 0, weight = 0;
    for (size_t i = 0; i < parameters->count; i++) {
        const gk_node *base = parameters->kids[i]->kids[0];
        while (base->count) base = base->kids[0];
        gk_type type = offered_type(&arguments[i], &weight);
        if (base->name != generic || weight <= best) continue;
        best = weight;
        name = name_of_type(entry, type);
    }
    if (name) return name;
    gki_error("%s: no argument says what the type %s is; define it, as in -D %s=float", entry->name, generic, generic);
    gki_raise(entry->variant->cx);
}

static gk_entry *find_instance(gk_entry *entry, const gk_argument arguments[]) {
    const gk_node *generics = entry->source->kids[GKI_GENERICS];
    gk_context *cx = entry->module->first.cx;
    const char *key = entry->name;
    GKI_EACH (generic, generics) key = gki_format(cx, "%s %s", key, infer_type(entry, generic->name, arguments));
    gk_entry *instance = gki_map_get(&entry->instances, key);
    if (instance) return instance;
    gki_define *types = GKI_NEW(cx, gki_define, generics->count);
    for (size_t i = 0; i < generics->count; i++)
        types[i] = (gki_define){generics->kids[i]->name, infer_type(entry, generics->kids[i]->name, arguments)};
    instance = entry_in_new_variant(entry->module, entry->name, generics->count, types);
    gki_map_put(cx, &entry->instances, key, instance);
    return instance;
}

/* The kind and the type of each argument, which are all that inference sees. */
typedef struct gki_offer {
    gk_entry *instance;
    struct gki_offer *next;
    uint64_t codes[];
} gki_offer;

static uint64_t code_of(const gk_argument *argument) {
    int weight = 0;
    return (uint64_t)argument->kind << 32 | offered_type(argument, &weight);
}

static gk_entry *instance_for_new_offer(gk_entry *entry, size_t count, const gk_argument arguments[]) {
    GKI_ENTER(entry->module->first.cx, NULL);
    gki_offer *offer = gki_allocate(entry->module->first.cx, sizeof *offer + count * sizeof offer->codes[0]);
    for (size_t i = 0; i < count; i++) offer->codes[i] = code_of(&arguments[i]);
    offer->instance = find_instance(entry, arguments);
    offer->next = entry->offers;
    entry->offers = offer;
    return GKI_LEAVE(offer->instance);
}

/* Inference is too slow for every call, and allocates. */
static gk_entry *instance_for(gk_entry *entry, const gk_argument arguments[]) {
    size_t count = gk_entry_parameter_count(entry);
    for (const gki_offer *offer = entry->offers; offer; offer = offer->next) {
        size_t same = 0;
        while (same < count && offer->codes[same] == code_of(&arguments[same])) same++;
        if (same == count) return offer->instance;
    }
    return instance_for_new_offer(entry, count, arguments);
}

gk_entry *gk_entry_instance(gk_entry *entry, const gk_argument arguments[]) {
    GKI_REQUIRE(entry, NULL);
    if (!is_generic(entry->source)) return entry;
    GKI_REQUIRE(arguments && gki_hold(entry->module->device) == GK_OK, NULL);
    gk_entry *instance = instance_for(entry, arguments);
    gki_let_go(entry->module->device, GK_OK);
    return instance;
}

const char *gk_entry_name(const gk_entry *entry) {
    GKI_REQUIRE(entry, NULL);
    return entry->name;
}

size_t gk_entry_parameter_count(const gk_entry *entry) {
    return entry ? entry->source->kids[GKI_PARAMETERS]->count : 0;
}

gk_parameter_info gk_entry_parameter(const gk_entry *entry, size_t index) {
    if (index >= gk_entry_parameter_count(entry)) return (gk_parameter_info){0};
    const gk_node *parameter = entry->source->kids[GKI_PARAMETERS]->kids[index];
    gk_parameter_info info = {parameter->name};
    for (const gk_node *type = parameter->kids[0]; type->count; type = type->kids[0]) info.rank++;
    info.is_writable = info.rank && !(parameter->flags & GKI_CONST);
    info.boundary = gk_boundary_of(parameter->kids[0]);
    info.is_texture = parameter->flags & GKI_TEXTURE;
    if (is_generic(entry->source)) return info;
    info.type = gki_type_code(gki_leaf(info.rank ? parameter->type->element : parameter->type));
    info.is_read = parameter->flags & GKI_USED;
    info.is_written = gki_writes_through(parameter);
    return info;
}

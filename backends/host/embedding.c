/* A module in a program: its package as an array, and a typed function for each entry point, over the library.
 *
 * An array is a struct around a buffer, one for each element type and rank, because C refuses a wrong struct and
 * only warns of a wrong pointer. */
#include "backends/host/host.h"

#include <string.h>

enum { BYTES_IN_A_LINE = 32 };

typedef struct embedder {
    gki_host *h;
    const char *module, *load, *free;
    gki_text arrays;
    gki_map defined;
    bool has_textures;
} embedder;

static const char *type_code(gki_host *h, const gki_type *type) {
    static const char *const NAMES[] = {NULL,      "GK_BOOL", "GK_CHAR",  "GK_UCHAR", "GK_SHORT", "GK_USHORT", "GK_INT",
                                        "GK_UINT", "GK_LONG", "GK_ULONG", "GK_HALF",  "GK_FLOAT", "GK_DOUBLE"};
    if (type->decl) return gki_format(h->cx, "GK_RECORD(sizeof(%s))", gki_host_type(h, type));
    const char *base = NAMES[GK_TYPE_BASE(gki_type_code(type))];
    return gki_is_vector(type) ? gki_format(h->cx, "GK_VECTOR(%s, %d)", base, type->lanes) : base;
}

/* Opens the guarded definition of a struct around a gk_buffer or a gk_texture, with its _new and _free. */
static bool define_wrapper(embedder *e, const char *name, const char *kind, const gki_type *element, int rank) {
    gki_host *h = e->h;
    if (gki_map_get(&e->defined, name)) return false;
    gki_map_put(h->cx, &e->defined, name, name);
    gki_text *text = &e->arrays, parameters = {.cx = h->cx}, extents = {.cx = h->cx};
    for (int axis = 0; axis < rank; axis++) {
        gki_appendf(&parameters, "int64_t n%d, ", axis);
        gki_appendf(&extents, "%sn%d", axis ? ", " : "", axis);
    }
    gki_appendf(text, "#ifndef GK_HAS_%s\n#define GK_HAS_%s\n", name, name);
    gki_appendf(text, "typedef struct %s {\n    gk_%s *%s;\n} %s;\n", name, kind, kind, name);
    gki_appendf(text, "static inline %s %s_new(gk_device *device, %sconst %s *data) {\n", name, name,
                gki_string(&parameters), gki_host_type(h, element));
    gki_appendf(text, "    gk_shape shape = {%d, {%s}};\n", rank, gki_string(&extents));
    gki_appendf(text, "    %s array = {gk_%s_new(device, %s, shape, data)};\n    return array;\n}\n", name, kind,
                type_code(h, element));
    gki_appendf(text, "static inline void %s_free(%s array) { gk_%s_free(array.%s); }\n", name, name, kind, kind);
    return true;
}

static const char *array_type(embedder *e, const gki_type *type) {
    const gki_type *element = gki_host_element(type);
    int rank = gki_is_pointer(type) ? 1 : gki_rank(type);
    const char *name =
        gki_format(e->h->cx, "%s_%s_%dd", element->decl ? e->h->output.prefix : "gk", element->name, rank);
    if (!define_wrapper(e, name, "buffer", element, rank)) return name;
    for (int writes = 0; writes < 2; writes++) {
        const char *verb = writes ? "write" : "read";
        gki_appendf(&e->arrays, "static inline gk_status %s_%s(%s array, %s%s *data) {\n", name, verb, name,
                    writes ? "const " : "", gki_host_type(e->h, element));
        gki_appendf(&e->arrays, "    return gk_buffer_%s(array.buffer, data, gk_buffer_bytes(array.buffer));\n}\n",
                    verb);
    }
    gki_append(&e->arrays, "#endif\n\n");
    return name;
}

static const char *texture_type(embedder *e, const gki_type *type) {
    const char *array = array_type(e, type), *name = gki_format(e->h->cx, "%s_texture", array);
    e->has_textures = true;
    if (!define_wrapper(e, name, "texture", gki_host_element(type), gki_rank(type))) return name;
    gki_appendf(&e->arrays, "static inline gk_status %s_copy(%s to, %s from) {\n", name, name, array);
    gki_append(&e->arrays, "    return gk_texture_copy(to.texture, from.buffer);\n}\n#endif\n\n");
    return name;
}

static const char *parameter_type(embedder *e, const gk_node *parameter) {
    if (parameter->flags & GKI_TEXTURE) return texture_type(e, parameter->type);
    return gki_is_reference(parameter->type) ? array_type(e, parameter->type) : gki_host_type(e->h, parameter->type);
}

static const char *signature(embedder *e, const gki_export *entry) {
    gki_text text = {.cx = e->h->cx};
    gki_appendf(&text, "gk_status %s(%s *gk_loaded", entry->symbol, e->module);
    GKI_EACH (parameter, entry->lowered->kids[GKI_PARAMETERS])
        gki_appendf(&text, ", %s %s", parameter_type(e, parameter), gki_host_name(e->h, parameter));
    gki_append(&text, ")");
    return gki_string(&text);
}

static const char *header_of(embedder *e) {
    gki_host *h = e->h;
    gki_text text = {.cx = h->cx};
    gki_appendf(&text, "/* The module on a device. Every function here reports a failure in gk_error(). */\n");
    gki_appendf(&text, "typedef struct %s %s;\n%s *%s(gk_device *device);\nvoid %s(%s *module);\n", e->module,
                e->module, e->module, e->load, e->free, e->module);
    for (size_t i = 0; i < h->exports.count; i++)
        gki_appendf(&text, "\n%s%s;\n", gki_host_comment(&h->exports.items[i]), signature(e, &h->exports.items[i]));
    return gki_host_header(h, e->has_textures ? "#include <gk/texture.h>\n" : "#include <gk/runtime.h>\n",
                           gki_format(h->cx, "%s%s", gki_string(&e->arrays), gki_string(&text)));
}

static const char *argument_for(gki_host *h, const gk_node *parameter) {
    const gki_type *type = parameter->type;
    const char *name = gki_host_name(h, parameter);
    if (parameter->flags & GKI_TEXTURE) return gki_format(h->cx, "gk_texture_argument(%s.texture)", name);
    if (gki_is_reference(type)) return gki_format(h->cx, "gk_buffer_argument(%s.buffer)", name);
    if (!gki_is_scalar(type)) return gki_format(h->cx, "gk_value_argument(&%s, sizeof %s)", name, name);
    const char *kind = gki_is_floating(type) ? "real" : type->scalar == GK_ULONG ? "unsigned" : "integer";
    return gki_format(h->cx, "gk_%s_argument(%s)", kind, name);
}

static void append_call(embedder *e, gki_text *code, size_t index) {
    const gki_export *entry = &e->h->exports.items[index];
    const gk_node *parameters = entry->lowered->kids[GKI_PARAMETERS];
    gki_appendf(code, "\n%s {\n", signature(e, entry));
    if (parameters->count) {
        gki_append(code, "    const gk_argument gk_arguments[] = {\n");
        GKI_EACH (parameter, parameters) gki_appendf(code, "        %s,\n", argument_for(e->h, parameter));
        gki_append(code, "    };\n");
    }
    gki_appendf(code, "    return gk_call(gk_loaded ? gk_loaded->entries[%zu] : NULL, %u, %s);\n}\n", index,
                parameters->count, parameters->count ? "gk_arguments" : "NULL");
}

static void append_loader(const embedder *e, gki_text *code) {
    const gki_host *h = e->h;
    const char *module = e->module;
    gki_appendf(code, "\nstruct %s {\n    gk_module *module;\n    gk_entry *entries[%zu];\n};\n", module,
                h->exports.count);
    gki_appendf(code,
                "\n%s *%s(gk_device *device) {\n"
                "    static const gk_package package = {gk_bytes, sizeof gk_bytes};\n"
                "    %s *loaded = (%s *)calloc(1, sizeof *loaded);\n"
                "    if (!loaded) gk_set_error(\"out of host memory\");\n"
                "    if (!loaded) return NULL;\n"
                "    loaded->module = gk_module_unpack(device, &package);\n"
                "    bool found = true;\n",
                module, e->load, module, module);
    for (size_t i = 0; i < h->exports.count; i++)
        gki_appendf(code, "    found = found && (loaded->entries[%zu] = gk_module_entry(loaded->module, \"%s\"));\n", i,
                    h->exports.items[i].name);
    gki_appendf(code, "    if (!found) %s(loaded);\n    return found ? loaded : NULL;\n}\n", e->free);
    gki_appendf(code,
                "\nvoid %s(%s *module) {\n    if (module) gk_module_free(module->module);\n    free(module);\n}\n",
                e->free, module);
}

const gk_outputs *gki_emit_embedding(gk_node *tree, const gk_package *package, gk_output_names names) {
    gki_host *h = gki_new_host(tree, GK_OPENCL, names, false);
    embedder e = {h, gki_host_symbol(h, "module"), .arrays = {h->cx}};
    e.load = gki_host_symbol(h, "load");
    e.free = gki_host_symbol(h, "free");
    const char *header = header_of(&e);
    const unsigned char *bytes = package->data;
    gki_text code = {.cx = h->cx};
    gki_appendf(&code, "%s#include \"%s\"\n\n#include <gk/build.h>\n#include <stdlib.h>\n\n%s", gki_host_banner(h),
                h->output.header, gki_string(&h->layouts));
    gki_append(&code, "static const unsigned char gk_bytes[] = {");
    for (size_t i = 0; i < package->bytes; i++)
        gki_appendf(&code, "%s%d,", i % BYTES_IN_A_LINE ? "" : "\n    ", bytes[i]);
    gki_append(&code, "\n};\n");
    append_loader(&e, &code);
    for (size_t i = 0; i < h->exports.count; i++) append_call(&e, &code, i);
    gk_outputs *outputs = GKI_NEW(h->cx, gk_outputs, 1);
    *outputs = (gk_outputs){header, gki_string(&code)};
    return outputs;
}

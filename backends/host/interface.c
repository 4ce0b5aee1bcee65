/* What a generated header shows of a module: names, types and the frame around its functions. */
#include "backends/dialects.h"
#include "backends/host/host.h"
#include "backends/origin.h"
#include "passes/lower/lower.h"

#include <ctype.h>
#include <string.h>

static bool is_c_name(const char *name) {
    for (const char *c = name; *c; c++)
        if ((unsigned char)*c > 127 || (!isalnum((unsigned char)*c) && *c != '_')) return false;
    return name[0] && !isdigit((unsigned char)name[0]);
}

static void check_names(gk_context *cx, gk_output_names names) {
    const char *prefix = names.prefix;
    if (!is_c_name(prefix))
        gki_error("the prefix '%s' is no C name", prefix);
    else if (strcmp(prefix, "gk") == 0 || strncmp(prefix, "gk_", 3) == 0)
        gki_error("the prefix '%s' would give names that belong to gk; choose another", prefix);
    else if (strpbrk(names.header, "\"\\\n"))
        gki_error("C cannot include a header named %s", names.header);
    else
        return;
    gki_raise(cx);
}

static const char *prefixed(const gki_host *h, const char *name) {
    return gki_format(h->cx, "%s_%s", h->output.prefix, name);
}

const char *gki_host_symbol(gki_host *h, const char *stem) { return gki_fresh(&h->symbols, prefixed(h, stem)); }

/* The kernels are as the runtime makes them for the devices that have this profile. */
static void add_version(gki_host *h, gk_node *tree, gk_target target, bool wide) {
    gk_context *cx = tree->cx;
    gki_lowering lowering = {.profile = gki_choose_profile(cx, gki_dialect_of(target)->profile),
                             .wide = wide,
                             .guards = cx->options[GK_CHECKED]};
    gk_node *lowered = gki_lower(&lowering, tree);
    bool maybe_cpu = target == GK_OPENCL && !lowering.profile->has_lanes;
    gki_host_version *version = &h->versions[h->version_count];
    *version = (gki_host_version){{wide, .reports_faults = lowering.guards, .has_offsets = true, .in_namespace = true,
                                   .inlines_math = lowering.profile->is_cpu, .traps_division = maybe_cpu,
                                   .emulates_lanes = maybe_cpu},
                                  lowering.entries,
                                  h->version_count++ ? h->versions[0].unit.kernels.count : 0};
    gki_legalize(&version->unit, lowered);
    gki_take_names(&h->namer.names, lowered);
}

const gk_node *gki_lowered_entry(const gki_host_version *version, const char *name) {
    const char *lowered_name = gki_map_get(&version->entries, name);
    GKI_EACH (decl, version->unit.lowered)
        if (gki_is_entry(decl) && decl->name == lowered_name) return decl;
    return NULL;
}

static void add_export(gki_host *h, const gk_node *entry) {
    const gk_node *lowered = gki_lowered_entry(h->versions, entry->name);
    if (!lowered) {
        gki_report(h->cx, entry->span, "'%s' is generic, so an instance must be named", entry->name);
        gki_hint("define its types, as in -D %s=float", entry->kids[GKI_GENERICS]->kids[0]->name);
        gki_raise(h->cx);
    }
    gki_export added = {entry->name, gki_host_symbol(h, entry->name), lowered};
    GKI_PUSH(h->cx, &h->exports, added);
}

gki_host *gki_new_host(gk_node *tree, gk_target target, gk_output_names names, bool both_widths) {
    gk_context *cx = tree->cx;
    check_names(cx, names);
    gki_host *h = GKI_NEW(cx, gki_host, 1);
    *h = (gki_host){cx,
                    names,
                    .namer = {.cx = cx, .names = {cx}},
                    .symbols = {cx},
                    .types = {cx},
                    .layouts = {cx},
                    .plan = {.text = {cx}, .for_c = true}};
    add_version(h, tree, target, gki_defines_wide(cx));
    if (both_widths && !gki_defined(cx, "isize")) add_version(h, tree, target, true);
    const gk_node *checked = gki_check(tree);
    GKI_EACH (decl, checked)
        if (gki_is_entry(decl)) add_export(h, decl);
    if (!h->exports.count) gki_fail(cx, tree->span, "there is no kernel and no program to make a function for");
    GKI_EACH (decl, h->versions[0].unit.lowered)
        if (decl->kind == GK_STRUCT) gki_host_symbol(h, decl->name);
    const char *path = gki_user_place(h->exports.items[0].lowered).path;
    h->origin = path ? gki_file_name(path) : "a tree";
    return h;
}

/* A variable gives way to the C library's functions and types, to <complex.h>, and to generated names. */
const char *gki_host_name(gki_host *h, const gk_node *decl) {
    const char *name = decl->name;
    size_t length = strlen(name), prefix = strlen(h->output.prefix);
    gki_map *renamed = &h->namer.renamed[GKI_AT_FILE_SCOPE];
    bool is_taken =
        strcmp(name, "gk") == 0 || strcmp(name, "I") == 0 || strcmp(name, "complex") == 0 ||
        (strncmp(name, h->output.prefix, prefix) == 0 && name[prefix] == '_' && gki_map_get(&h->symbols.taken, name));
    if (!gki_map_get(renamed, name) && (is_taken || (length > 2 && strcmp(name + length - 2, "_t") == 0)))
        gki_map_put(h->cx, renamed, name, gki_fresh(&h->namer.names, gki_format(h->cx, "my_%s_", name)));
    return gki_c_name(&h->namer, name, GKI_AT_FILE_SCOPE);
}

const gki_type *gki_host_element(const gki_type *type) { return gki_leaf(type->element ? type->element : type); }

/* Every header that uses a vector has its own copy, under one guard. */
static const char *define_vector(gki_host *h, const gki_type *type) {
    const char *name = gki_format(h->cx, "gk_%s", type->name), *lane = gki_host_type(h, gki_scalar(type->scalar));
    gki_appendf(&h->types, "#ifndef GK_HAS_%s\n#define GK_HAS_%s\ntypedef struct %s {\n", type->name, type->name, name);
    gki_appendf(&h->types, "    alignas(%zu) %s x;\n    %s %.*s;\n} %s;\n#endif\n\n", type->alignment, lane, lane,
                3 * type->lanes - 5, "y, z, w", name);
    return name;
}

static const char *define_struct(gki_host *h, const gki_type *type) {
    const char *name = prefixed(h, type->name);
    gki_text fields = {.cx = h->cx};
    GKI_EACH (field, type->decl) {
        if (field->kind == GK_COMMENT) continue;
        gki_appendf(&fields, "    %s %s", gki_host_type(h, gki_leaf(field->type)),
                    gki_c_name(&h->namer, field->name, GKI_AS_FIELD));
        for (const gki_type *axis = field->type; gki_is_array(axis); axis = axis->element)
            gki_appendf(&fields, "[%lld]", (long long)axis->extent->value.integer);
        gki_append(&fields, ";\n");
    }
    gki_appendf(&h->types, "typedef struct %s {\n%s} %s;\n\n", name, gki_string(&fields), name);
    gki_appendf(&h->layouts, "typedef char gk_%s_has_the_devices_size[sizeof(%s) == %zu ? 1 : -1];\n", name, name,
                type->size);
    return name;
}

/* A half is its bits. */
const char *gki_host_type(gki_host *h, const gki_type *type) {
    static const char *const NAMES[GKI_SCALAR_COUNT] = {
        [GK_BOOL] = "bool",       [GK_CHAR] = "int8_t",    [GK_UCHAR] = "uint8_t", [GK_SHORT] = "int16_t",
        [GK_USHORT] = "uint16_t", [GK_INT] = "int32_t",    [GK_UINT] = "uint32_t", [GK_LONG] = "int64_t",
        [GK_ULONG] = "uint64_t",  [GK_HALF] = "uint16_t",  [GK_FLOAT] = "float",   [GK_DOUBLE] = "double",
        [GKI_ISIZE] = "int64_t",  [GKI_UNSIZED] = "double"};
    if (type->kind == GKI_VOID) return "void";
    if (gki_is_scalar(type)) return NAMES[type->scalar];
    const char *name = gki_map_get(&h->type_names, type->name);
    if (name) return name;
    name = type->decl ? define_struct(h, type) : define_vector(h, type);
    gki_map_put(h->cx, &h->type_names, type->name, name);
    return name;
}

const char *gki_host_banner(const gki_host *h) {
    const char *line =
        gki_format(h->cx, GK_GENERATED_MARK " from %.*s. Do not edit.", (int)strcspn(h->origin, "\n"), h->origin);
    return gki_format(h->cx, "%s\n", gki_c_comment(gki_make_named(h->cx, GK_COMMENT, line, 0, NULL))->name);
}

const char *gki_host_comment(const gki_export *entry) {
    const gk_node *lowered = entry->lowered, *parameters = lowered->kids[GKI_PARAMETERS];
    return gki_format(lowered->cx, "/* %s %s(%s) */\n", lowered->kind == GK_KERNEL ? "kernel" : "program", entry->name,
                      parameters->count ? gki_print(parameters) : "");
}

const char *gki_host_header(gki_host *h, const char *includes, const char *declarations) {
    gki_text text = {.cx = h->cx};
    const char *prefix = h->output.prefix;
    gki_appendf(&text, "%s#ifndef GK_GENERATED_%s_H\n#define GK_GENERATED_%s_H\n\n", gki_host_banner(h), prefix,
                prefix);
    gki_appendf(&text,
                "%s#include <stdbool.h>\n#include <stdint.h>\n\n#ifdef __cplusplus\nextern \"C\" {\n%s#endif\n\n",
                includes, h->types.length ? "#else\n#include <stdalign.h>\n" : "");
    gki_appendf(&text, "%s%s\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n", gki_string(&h->types), declarations);
    return gki_string(&text);
}

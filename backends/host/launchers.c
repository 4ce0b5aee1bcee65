/* Output that stands alone: the kernels, the support code that they need, their plans, and a launcher for each entry
 * point. The two targets differ by a row of a table and a file of support/. */
#include "backends/host/host.h"
#include "backends/origin.h"
#include "support/embedded.h"

#include <ctype.h>
#include <string.h>

typedef struct platform {
    const char *support, *includes, *result, *queue, *advice, *textures;
    const char *release_takes, *release_passes, *linkage;
} platform;

static const platform PLATFORMS[] = {
    [GK_CUDA] = {"backends/host/support/cuda.inc", "#include <cuda_runtime_api.h>\n", "cudaError_t", "cudaStream_t",
                 " * Arrays are in the memory of the current device, which is also the stream's.\n",
                 " * A texture is of a CUDA array with the same extents: linear filter, clamped, coordinates not "
                 "normalised, and\n"
                 " * cudaReadModeNormalizedFloat for bytes.\n",
                 "void", "", "extern \"C\" "},
    [GK_OPENCL] = {"backends/host/support/opencl.inc",
                   "#ifndef CL_TARGET_OPENCL_VERSION\n#define CL_TARGET_OPENCL_VERSION 120\n#endif\n"
                   "#include <CL/cl.h>\n",
                   "cl_int", "cl_command_queue",
                   " * The queue runs in order. Its first call builds the kernels, and retains it.\n",
                   " * A texture is an image with the same extents: CL_R, CL_RG or CL_RGBA, of CL_FLOAT, or "
                   "CL_UNORM_INT8 for bytes.\n",
                   "cl_command_queue gk_queue", "gk_queue", ""},
};

/* The first slot of scratch memory is for the fault record, and the next are for copies of overlapping arguments. */
enum { FIRST_COPY_SLOT = 1 };

static const char *signature(gki_host *h, const gki_export *entry, gk_target target) {
    gki_text text = {.cx = h->cx};
    gki_appendf(&text, "%s %s(%s gk_queue", PLATFORMS[target].result, entry->symbol, PLATFORMS[target].queue);
    GKI_EACH (parameter, entry->lowered->kids[GKI_PARAMETERS]) {
        const char *type = gki_host_type(h, gki_host_element(parameter->type)), *name = gki_host_name(h, parameter);
        if (!gki_is_reference(parameter->type))
            gki_appendf(&text, ", %s %s", type, name);
        else if (target == GK_OPENCL)
            gki_appendf(&text, ", cl_mem %s", name);
        else if (parameter->flags & GKI_TEXTURE)
            gki_appendf(&text, ", cudaTextureObject_t %s", name);
        else
            gki_appendf(&text, ", %s%s *%s", parameter->flags & GKI_CONST ? "const " : "", type, name);
    }
    GKI_EACH (size, entry->lowered->decl) gki_appendf(&text, ", int64_t %s", gki_host_name(h, size));
    gki_append(&text, ")");
    return gki_string(&text);
}

static void add_line(gki_host *h, gki_nodes *body, const char *line) {
    GKI_PUSH(h->cx, body, gki_make_named(h->cx, GKI_VERBATIM, line, 0, NULL));
}

/* Chooses the width of isize as the runtime does. gk_given has seen to the arrays. */
static void check_width(gki_host *h, const gk_node *entry, gki_nodes *body) {
    gki_nodes tests = {0};
    if (h->versions[0].unit.wide) return;
    GKI_EACH (parameter, entry->kids[GKI_PARAMETERS])
        if (gki_is_scalar(parameter->type) && parameter->type->scalar == GKI_ISIZE)
            GKI_PUSH(h->cx, body,
                     GKI_RUN_CALL(h, "gk_need_narrow",
                                  GKI_HOST_CALL(h, "gk_is_narrow", gki_name(h->cx, gki_host_name(h, parameter)))));
    GKI_EACH (statement, entry->kids[GKI_BODY])
        if (statement->flags & GKI_WIDTH_TEST)
            GKI_PUSH(h->cx, &tests,
                     GKI_RUN_CALL(h, "gk_need_narrow", gki_host_value(h, statement->kids[0], gki_scalar(GK_BOOL))));
    if (!tests.count) return;
    add_line(h, body, "gk->lenient = true;");
    GKI_PUSH(h->cx, body, gki_list(h->cx, &tests));
    add_line(h, body, "gk->lenient = false;");
}

static gk_node *checked_view(gki_host *h, const gk_node *parameter, gk_node *argument) {
    const gki_type *element = gki_host_element(parameter->type);
    gk_node *shape = gki_host_shape(h, parameter->type), *name = gki_string_literal(h->cx, parameter->name);
    if (parameter->flags & GKI_TEXTURE)
        return GKI_RUN_CALL(h, "gk_given_texture", name, argument, gki_int(h->cx, element->lanes), shape);
    if (gki_is_pointer(parameter->type)) shape = GKI_HOST_CALL(h, "gk_axis", shape, gki_int(h->cx, 0));
    return GKI_RUN_CALL(h, "gk_given", name, argument, gki_int(h->cx, (int64_t)element->alignment), shape);
}

static gk_node *call_version(gki_host *h, size_t version, const gki_export *entry, const gki_nodes *arguments,
                             size_t first_slot, size_t *slots) {
    h->version = &h->versions[version];
    const gki_host_routine *routine = gki_host_routine_of(h, gki_lowered_entry(h->version, entry->name));
    if (first_slot + routine->slots > *slots) *slots = first_slot + routine->slots;
    gk_node *slot = routine->slots ? gki_int(h->cx, (int64_t)first_slot) : gki_nothing(h->cx);
    return GKI_RUN_CALL(h, routine->name, slot, gki_list(h->cx, arguments));
}

/* Returns how many slots of scratch memory the call can use. */
static size_t print_launcher(gki_host *h, const gki_export *entry, gk_target target) {
    gk_context *cx = h->cx;
    h->version = h->versions;
    gki_nodes body = {0}, arrays = {0}, arguments = {0};
    gki_text writable = {.cx = cx};
    GKI_EACH (parameter, entry->lowered->kids[GKI_PARAMETERS]) {
        gk_node *argument = gki_name(cx, gki_host_name(h, parameter));
        if (gki_is_reference(parameter->type)) {
            GKI_PUSH(cx, &arrays, checked_view(h, parameter, argument));
            argument = gki_index(gki_name(cx, "gk_arrays"), gki_int(cx, (int64_t)writable.length));
            gki_append(&writable, parameter->flags & GKI_TEXTURE ? "t" : parameter->flags & GKI_CONST ? "r" : "w");
        }
        GKI_PUSH(cx, &arguments, argument);
    }
    add_line(h, &body, "gk_run gk_state, *gk = gk_begin(&gk_state, gk_queue);");
    if (arrays.count)
        GKI_PUSH(cx, &body,
                 gki_host_variable(h, "gk_view", "gk_arrays[]", gki_make(cx, GK_BRACES, arrays.count, arrays.items)));
    check_width(h, entry->lowered, &body);
    if (arrays.count > 1)
        GKI_PUSH(
            cx, &body,
            GKI_RUN_CALL(h, "gk_separate", gki_name(cx, "gk_arrays"), gki_string_literal(cx, gki_string(&writable))));
    size_t slots = 0;
    for (size_t i = 0; i < h->version_count; i++) {
        gk_node *chosen = GKI_RUN_CALL(h, "gk_takes", gki_int(cx, h->versions[i].unit.wide ? 64 : 32));
        GKI_PUSH(cx, &body,
                 gki_if(chosen, call_version(h, i, entry, &arguments, FIRST_COPY_SLOT + arrays.count, &slots)));
    }
    add_line(h, &body, "return gk_end(gk);");
    gki_host_print_function(h, gki_format(cx, "%s%s", PLATFORMS[target].linkage, signature(h, entry, target)), &body);
    return slots;
}

static bool calls_function(const char *code, const char *name) {
    for (const char *at = strstr(code, name); at; at = strstr(at + 1, name))
        if (at[strlen(name)] == '(') return true;
    return false;
}

/* The name of the function that a paragraph of support code defines, or NULL. */
static const char *function_in(gk_context *cx, const char *paragraph) {
    const char *head = strncmp(paragraph, "static ", 7) == 0 ? paragraph : strstr(paragraph, "\nstatic ");
    const char *end = head ? head + 1 + strcspn(head + 1, "(;=\n") : NULL, *start = end;
    if (!end || *end != '(') return NULL;
    while (isalnum((unsigned char)start[-1]) || start[-1] == '_') start--;
    return gki_intern_bytes(cx, start, (size_t)(end - start));
}

/* Puts a support file before `code`, without its opening comment and the functions that nothing after them calls. */
static const char *with_support(gk_context *cx, const char *path, const char *code) {
    GKI_ARRAY(const char *) paragraphs = {0};
    for (const char *at = strstr(gki_embedded(path), "\n\n"); at;) {
        const char *start = at + 1;
        at = strstr(start, "\n\n");
        GKI_PUSH(cx, &paragraphs, gki_intern_bytes(cx, start, at ? (size_t)(at + 1 - start) : strlen(start)));
    }
    const char *kept = "";
    while (paragraphs.count) {
        const char *paragraph = paragraphs.items[--paragraphs.count], *name = function_in(cx, paragraph);
        if (!name || calls_function(kept, name) || calls_function(code, name))
            kept = gki_format(cx, "%s%s", paragraph, kept);
    }
    return gki_format(cx, "%s%s", kept, code);
}

static void append_string(gki_text *text, gk_node *literal) {
    gki_printer printer = {.text = {text->cx}, .for_c = true};
    gki_print_expression(&printer, literal, 0);
    gki_appendf(text, "    %s,\n", gki_string(&printer.text));
}

static const char *namespace_of(const gki_host *h, const gki_host_version *version) {
    return gki_format(h->cx, "gk_kernels%s_of_%s", version == h->versions ? "" : "64", h->output.prefix);
}

static size_t most_arguments(const gki_unit *unit, size_t most) {
    for (size_t i = 0; i < unit->kernels.count; i++) {
        const gki_kernel *kernel = &unit->kernels.items[i];
        size_t count = 2 * kernel->source->kids[GKI_PARAMETERS]->count + kernel->source->decl->count +
                       kernel->sized_at_launch.count + 1;
        if (count > most) most = count;
    }
    return most;
}

/* What the support code knows of the module. In each table, the narrow version's rows come first. */
static void append_tables(gki_host *h, gki_text *text, gk_target target, size_t slots) {
    gki_text kernels = {.cx = h->cx}, sites = {.cx = h->cx};
    size_t kernel_count = 0, site_count = 0, arguments = 1;
    for (const gki_host_version *version = h->versions; version < h->versions + h->version_count; version++) {
        const gki_unit *unit = &version->unit;
        for (size_t i = 0; i < unit->kernels.count; i++, kernel_count++)
            if (target == GK_CUDA)
                gki_appendf(&kernels, "    (const void *)%s::%s,\n", namespace_of(h, version),
                            unit->kernels.items[i].symbol);
            else
                append_string(&kernels, gki_string_literal(h->cx, unit->kernels.items[i].symbol));
        for (size_t i = 0; i < unit->sites.count; i++, site_count++)
            append_string(&sites, gki_host_fault(unit->sites.items[i]));
        arguments = most_arguments(unit, arguments);
    }
    const gki_unit *first = &h->versions[0].unit;
    gki_appendf(text,
                "\nenum { GK_KERNELS = %zu, GK_SLOTS = %zu, GK_ARGUMENTS = %zu, GK_SITES = %zu, GK_FAST_MATH = %d };\n",
                kernel_count, slots, arguments, site_count, h->cx->options[GK_FAST_MATH]);
    gki_appendf(text,
                "enum { GK_LEAST_BITS = %d, GK_MOST_BITS = %d, GK_NARROW_KERNELS = %zu, GK_NARROW_SITES = %zu };\n",
                first->wide ? 64 : 32, first->wide || h->version_count > 1 ? 64 : 32,
                first->wide ? 0 : first->kernels.count, first->wide ? 0 : first->sites.count);
    gki_appendf(text, "__attribute__((unused)) static const %s *const gk_kernels[] = {\n%s    NULL};\n",
                target == GK_CUDA ? "void" : "char", gki_string(&kernels));
    gki_appendf(text, "static const char *const gk_sites[] = {\n%s    \"a kernel wrote outside its arrays\"};\n%s",
                gki_string(&sites), gki_string(&h->layouts));
}

/* In a namespace, two modules can have kernels of one name. The prelude's own include must not be its first. */
static void append_cuda_kernels(gki_host *h, gki_text *text, const char *const kernels[]) {
    if (h->cx->options[GK_FAST_MATH]) gki_append(text, "\n// Build with --use_fast_math.\n");
    gki_append(text, "\n#include <stdio.h>\n");
    for (size_t i = 0; i < h->version_count; i++) {
        if (i) gki_append(text, "\n// The same kernels for over 2^30 elements.");
        gki_appendf(text, "\nnamespace %s {\n\n%s", namespace_of(h, &h->versions[i]), kernels[i]);
        if (h->cx->options[GK_LINE_DIRECTIVES]) {
            int line = 2;
            for (const char *c = gki_string(text); *c; c++) line += *c == '\n';
            gki_appendf(text, "%s\n", gki_line_directive(h->cx, line, h->output.code));
        }
        gki_append(text, "\n} // namespace\n");
    }
}

static void append_opencl_kernels(gki_host *h, gki_text *text, const char *const kernels[]) {
    size_t narrow_lines = 0;
    gki_append(text, "\n__attribute__((unused)) static const char *gk_source[] = {\n");
    for (size_t i = 0; i < h->version_count; i++) {
        if (i) gki_append(text, "    // The same kernels for over 2^30 elements.\n");
        for (const char *line = kernels[i]; *line; narrow_lines += !h->versions[i].unit.wide) {
            size_t length = strcspn(line, "\n");
            length += line[length] == '\n';
            append_string(text, gki_string_literal(h->cx, gki_intern_bytes(h->cx, line, length)));
            line += length;
        }
    }
    gki_appendf(text, "    \"\\n\"};\nenum { GK_NARROW_LINES = %zu };\n", narrow_lines);
}

static const char *header_of(gki_host *h, gk_target target, const char *error, const char *release) {
    const platform *p = &PLATFORMS[target];
    gki_text text = {.cx = h->cx};
    gki_appendf(&text,
                "/* Each function takes its entry point's parameters and then its sizes, checks them, and starts the "
                "work.\n%s%s */\n",
                p->advice, h->versions[0].unit.uses_textures ? p->textures : "");
    for (size_t i = 0; i < h->exports.count; i++)
        gki_appendf(&text, "\n%s%s;\n", gki_host_comment(&h->exports.items[i]),
                    signature(h, &h->exports.items[i], target));
    gki_appendf(&text, "\n/* Why this thread's latest call failed, or \"\". */\nconst char *%s(void);\n", error);
    gki_appendf(&text, "\n/* Frees what is kept between calls, of which none may be under way. */\n%s %s(%s);\n",
                p->result, release, p->release_takes);
    return gki_host_header(h, p->includes, gki_string(&text));
}

const gk_outputs *gki_emit_launchers(gk_node *tree, gk_target target, gk_output_names names) {
    gki_host *h = gki_new_host(tree, target, names, true);
    gk_context *cx = h->cx;
    const platform *p = &PLATFORMS[target];
    const char *error = gki_host_symbol(h, "error"), *release = gki_host_symbol(h, "release");
    const char *kernels[GKI_COUNT(h->versions)] = {NULL};
    for (size_t i = 0; i < h->version_count; i++) kernels[i] = gki_print_traced_unit(h->versions[i].unit, target);
    size_t slots = 0;
    h->passes_offsets = target == GK_OPENCL;
    for (size_t i = 0; i < h->exports.count; i++) {
        size_t own = print_launcher(h, &h->exports.items[i], target);
        if (own > slots) slots = own;
    }
    gki_appendf(&h->plan.text, "\n%sconst char *%s(void) { return gk_reason; }\n", p->linkage, error);
    gki_appendf(&h->plan.text, "\n%s%s %s(%s) { return gk_release(%s); }\n", p->linkage, p->result, release,
                p->release_takes, p->release_passes);

    const char *host = gki_string(&h->plan.text);
    const char *const files[] = {"backends/host/support/scalars.inc",
                                 "backends/host/support/launch.inc",
                                 "backends/grid.inc",
                                 "backends/host/support/run.inc",
                                 p->support,
                                 "backends/host/support/start.inc"};
    for (size_t i = 0; i < GKI_COUNT(files); i++) host = with_support(cx, files[i], host);

    gki_text code = {.cx = cx};
    gki_appendf(&code, "%s#include \"%s\"\n", gki_host_banner(h), h->output.header);
    (target == GK_CUDA ? append_cuda_kernels : append_opencl_kernels)(h, &code, kernels);
    append_tables(h, &code, target, slots);
    gki_append(&code, host);

    gk_outputs *outputs = GKI_NEW(cx, gk_outputs, 1);
    *outputs = (gk_outputs){header_of(h, target, error, release), gki_string(&code),
                            target == GK_OPENCL ? gki_format(cx, "%s%s", gki_host_banner(h), kernels[0]) : NULL};
    return outputs;
}

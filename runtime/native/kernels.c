/* The kernels of native code: their names, their parameters' types, and finding one. */
#include "dsl/types.h"
#include "runtime/native/native.h"
#include "runtime/plan.h"

#include <stdlib.h>
#include <string.h>

gk_native_kernel *gki_native_kernel_named(gk_native *code, const char *symbol) {
    symbol = gki_intern(code->cx, symbol);
    gk_native_kernel *kernel = gki_map_get(&code->aliases, symbol);

    if (kernel) return kernel;
    kernel = GKI_NEW(code->cx, gk_native_kernel, 1);
    *kernel = (gk_native_kernel){code, symbol, symbol, symbol};
    GKI_PUSH(code->cx, &code->kernels, kernel);
    gki_map_put(code->cx, &code->aliases, symbol, kernel);
    return kernel;
}

/* Without blanks, and without the words that do not change how it is passed. */
static const char *squeezed(gk_context *cx, const char *text, bool drops_qualifiers) {
    gki_text plain = {cx};
    for (size_t length; *text; text += length ? length : 1) {
        length = strcspn(text, " *");
        const char *word = gki_intern_bytes(cx, text, length ? length : *text == '*');
        if (!drops_qualifiers || !strstr(" const volatile restrict ", gki_format(cx, " %s ", word)))
            gki_append(&plain, word);
    }
    return gki_intern(cx, gki_string(&plain));
}

static gk_type number_named(const gk_native *code, const char *name) {
    static const char *const SPELLINGS[][2] = {
        {"signedchar", "char"},    {"unsignedchar", "uchar"}, {"unsignedshort", "ushort"},   {"unsignedint", "uint"},
        {"unsignedlong", "ulong"}, {"longlong", "long"},      {"unsignedlonglong", "ulong"}, {"__half", "half"}};
    for (size_t i = 0; i < GKI_COUNT(SPELLINGS); i++)
        if (strcmp(name, SPELLINGS[i][0]) == 0) name = SPELLINGS[i][1];
    /* These two are gk's alone. In other code they are whatever it has made them. */
    const gki_type *type =
        strncmp(name, "real", 4) != 0 && strcmp(name, "isize") != 0 ? gki_number_named(name, GK_FLOAT) : NULL;
    if (!type) return GK_NO_TYPE;
    return GK_VECTOR(type->scalar, type->lanes == 3 && code->device->info.target == GK_OPENCL ? 4 : type->lanes);
}

void gki_read_parameter_type(gk_native *code, gki_native_parameter *parameter, const char *text) {
    const char *plain = squeezed(code->cx, text, true), *star = strchr(plain, '*');
    parameter->text = gki_intern(code->cx, text);
    if (star && plain[strlen(plain) - 1] == '*') {
        parameter->kind = GKI_POINTER_PARAMETER;
        parameter->size = sizeof(void *);
        parameter->type =
            star[1] == '*' ? GK_ULONG : number_named(code, gki_intern_bytes(code->cx, plain, (size_t)(star - plain)));
        parameter->is_const = strstr(text, " const*") && !star[1];
        return;
    }
    gk_type type = number_named(code, plain);
    if (!type || (parameter->size && parameter->size != gk_type_size(type))) return;
    parameter->kind = GK_TYPE_LANES(type) > 1 ? GKI_RECORD_PARAMETER : GKI_NUMBER_PARAMETER;
    parameter->type = type;
    parameter->size = gk_type_size(type);
}

/* C++'s own library reads its symbols. Without it, kernels are known by their symbols alone. */
static bool demangle(const char *symbol, char text[GKI_PATH_BYTES]) {
    char *(*function)(const char *, char *, size_t *, int *) = NULL;
    void *library = strncmp(symbol, "_Z", 2) == 0
                        ? gki_open_library((const char *[]){"libstdc++.so.6", "libc++abi.so.1", NULL})
                        : NULL;
    char *result =
        library && gki_find_function(library, "__cxa_demangle", &function) ? function(symbol, NULL, NULL, NULL) : NULL;
    bool fits = result && strlen(result) < GKI_PATH_BYTES;
    if (fits) memcpy(text, result, strlen(result) + 1);
    free(result);
    return fits;
}

static int nesting(char c) { return (c == '(' || c == '<') - (c == ')' || c == '>'); }

void gki_read_symbol(gk_native_kernel *kernel) {
    static const char *const PREFIXES[] = {"void ", "(anonymous namespace)::"};
    gk_context *cx = kernel->code->cx;
    char whole[GKI_PATH_BYTES];
    const char *text = whole;
    gki_words types = {0};
    if (!demangle(kernel->symbol, whole)) return;
    for (size_t i = 0; i < GKI_COUNT(PREFIXES); i++)
        if (strncmp(text, PREFIXES[i], strlen(PREFIXES[i])) == 0) text += strlen(PREFIXES[i]);
    kernel->signature = gki_intern(cx, text);
    /* The parameters are read from the last, since the name may hold anything. */
    const char *end = text + strlen(text) - 1, *at = end;
    for (int depth = 0; at > text && (depth += nesting(*at)) < 0; at--) {
        if (*at != ',' || depth != -1) continue;
        GKI_PUSH(cx, &types, gki_intern_bytes(cx, at + 2, (size_t)(end - at - 2)));
        end = at;
    }
    if (*at != '(') return;
    GKI_PUSH(cx, &types, gki_intern_bytes(cx, at + 1, (size_t)(end - at - 1)));
    kernel->name = gki_intern_bytes(cx, text, (size_t)(at - text));
    for (size_t i = 0; types.count == kernel->parameters.count && i < types.count; i++)
        gki_read_parameter_type(kernel->code, &kernel->parameters.items[i], types.items[types.count - 1 - i]);
}

static bool is_called(const gk_native_kernel *kernel, const char *name) {
    gk_context *cx = kernel->code->cx;
    return !name || squeezed(cx, kernel->name, false) == squeezed(cx, name, false) ||
           squeezed(cx, kernel->signature, true) == squeezed(cx, name, true);
}

/* Those of that name, or all. */
static const char *list_of(const gk_native *code, const char *name) {
    gki_text list = {code->cx};
    for (size_t i = 0; i < code->kernels.count; i++)
        if (is_called(code->kernels.items[i], name))
            gki_appendf(&list, "%s%s", list.length ? ", " : "", code->kernels.items[i]->signature);
    return list.length ? gki_string(&list) : "none";
}

static bool build_with(gk_native *code, const char *instance) {
    void *earlier = code->program;
    GKI_PUSH(code->cx, &code->instances, instance);
    gki_frame frame;
    gki_enter(&frame, code->cx, __func__);
    if (setjmp(frame.jump)) {
        code->instances.count -= code->program == earlier;
        return false;
    }
    gki_build_native(code);
    return GKI_LEAVE(code) != NULL;
}

/* All kernels move to the new build, so that they go on sharing their variables. */
static gk_native_kernel *instantiate(gk_native *code, const char *name) {
    gk_context *cx = code->cx;
    if (code->has_lent_variables || (code->has_state && code->has_run))
        gki_must(cx, gki_error("building '%s' now would reset the variables of %s; find it before the first launch, or "
                               "name it in the options' instances",
                               name, code->source.name));
    if (build_with(code, name)) return gki_map_get(&code->aliases, name);
    const char *log = gki_intern(cx, gk_error());
    gki_error("there is no kernel '%s'; %s has %s, besides any templates. %s", name, code->source.name,
              list_of(code, NULL), log);
    gki_raise(cx);
}

static gk_native_kernel *search(gk_native *code, const char *name) {
    gk_native_kernel *found = NULL;
    bool has_templates = code->source.text && code->device->info.target == GK_CUDA;
    for (size_t i = 0; i < code->kernels.count; i++) {
        if (!is_called(code->kernels.items[i], name)) continue;
        if (found)
            gki_must(code->cx, gki_error("%s has several such kernels, so one must be named: %s", code->source.name,
                                         list_of(code, name)));
        found = code->kernels.items[i];
    }
    if (!found && name && has_templates && strchr(name, '<')) found = instantiate(code, name);
    if (found) return found;
    gki_error("there is no kernel '%s'; %s has %s%s", name ? name : "", code->source.name, list_of(code, NULL),
              has_templates ? ", besides any templates, which are named as in f<float>" : "");
    gki_raise(code->cx);
}

static gk_native_kernel *find(gk_native *code, const char *name) {
    GKI_ENTER(code->cx, NULL);
    if (name) name = gki_intern(code->cx, name);
    gk_native_kernel *kernel = name ? gki_map_get(&code->aliases, name) : NULL;
    if (!kernel) kernel = search(code, name);
    if (name) gki_map_put(code->cx, &code->aliases, name, kernel);
    return GKI_LEAVE(kernel);
}

gk_native_kernel *gk_native_find(gk_native *code, const char *name) {
    GKI_REQUIRE(code && gki_hold(code->device) == GK_OK, NULL);
    gk_native_kernel *kernel = find(code, name);
    gki_let_go(code->device, GK_OK);
    return kernel;
}

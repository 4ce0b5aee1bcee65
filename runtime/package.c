/* A module as bytes: the library's version, options, sources, the tree, and last the binaries.
 *
 * A number is written in groups of seven bits, low ones first, and a text as its length and its bytes. A binary is
 * found by a hash of its source, so one that does not match what the runtime would build is never used. */
#include "runtime/package.h"
#include "backends/origin.h"
#include "passes/check/check.h"
#include "passes/lower/lower.h"
#include "runtime/plan.h"
#include "support/text.h"

#define XXH_INLINE_ALL
#include <gk/build.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

static const char SIGNATURE[] = "gk " GK_VERSION;

static void put_number(gki_text *out, uint64_t number) {
    do {
        char byte = (char)((number & 127) | (number > 127 ? 128 : 0));
        gki_append_bytes(out, &byte, 1);
    } while (number >>= 7);
}

static void put_bytes(gki_text *out, const void *bytes, size_t length) {
    put_number(out, length);
    gki_append_bytes(out, bytes, length);
}

/* A name has its NUL, so that none is shorter than an empty one. */
static void put_name(gki_text *out, const char *name) { put_bytes(out, name ? name : "", name ? strlen(name) + 1 : 0); }

static void put_node(gki_text *out, const gk_node *node) {
    const uint64_t fields[] = {node->kind,
                               node->op,
                               node->flags,
                               node->slot,
                               node->count,
                               node->span.begin,
                               node->span.end,
                               (uint64_t)node->value.integer,
                               node->type ? node->type->scalar : GK_NO_TYPE};
    for (size_t i = 0; i < GKI_COUNT(fields); i++) put_number(out, fields[i]);
    put_name(out, node->name);
    GKI_EACH (kid, node) put_node(out, kid);
}

static void put_context(gki_text *out, const gk_context *cx) {
    for (int option = 0; option < GK_OPTION_COUNT; option++) put_number(out, cx->options[option]);
    put_name(out, cx->profile);
    put_number(out, cx->defines.count);
    for (size_t i = 0; i < cx->defines.count; i++) {
        put_name(out, cx->defines.items[i].name);
        put_name(out, cx->defines.items[i].value);
    }
    put_number(out, cx->sources.count);
    for (size_t i = 0; i < cx->sources.count; i++) {
        const gki_source *source = &cx->sources.items[i];
        put_name(out, gki_is_users_source(source->path) ? gki_file_name(source->path) : source->path);
        put_bytes(out, source->text, source->length);
    }
}

typedef struct reader {
    gk_context *cx;
    const unsigned char *next, *end;
} reader;

static void expect(const reader *in, bool holds) {
    if (!holds) gki_must(in->cx, gki_error("this packed module is damaged"));
}

static uint64_t get_number(reader *in) {
    uint64_t number = 0;
    for (unsigned shift = 0;; shift += 7) {
        expect(in, in->next < in->end && shift < 64);
        number |= (uint64_t)(*in->next & 127) << shift;
        if (*in->next++ < 128) return number;
    }
}

static gki_bytes get_bytes(reader *in) {
    uint64_t length = get_number(in);
    expect(in, length <= (uint64_t)(in->end - in->next));
    in->next += length;
    return (gki_bytes){(void *)(in->next - length), length};
}

static const char *get_name(reader *in) {
    gki_bytes name = get_bytes(in);
    return name.size ? gki_intern_bytes(in->cx, name.data, name.size - 1) : NULL;
}

static gk_node *get_node(reader *in) {
    gk_node model = {.cx = in->cx};
    model.kind = (uint8_t)get_number(in);
    model.op = (uint8_t)get_number(in);
    model.flags = (uint32_t)get_number(in);
    model.slot = (uint32_t)get_number(in);
    model.count = (uint32_t)get_number(in);
    model.span.begin = (uint32_t)get_number(in);
    model.span.end = (uint32_t)get_number(in);
    model.value.integer = (int64_t)get_number(in);
    gk_type scalar = (gk_type)get_number(in);
    model.type = scalar ? gki_scalar(scalar) : NULL;
    model.name = get_name(in);
    gk_node *node = memcpy(gki_allocate(in->cx, sizeof model + model.count * sizeof(gk_node *)), &model, sizeof model);
    for (size_t i = 0; i < model.count; i++) node->kids[i] = get_node(in);
    return gki_seal(node);
}

static void get_context(reader *in) {
    gk_context *cx = in->cx;
    for (int option = 0; option < GK_OPTION_COUNT; option++) cx->options[option] = get_number(in);
    cx->profile = get_name(in);
    for (uint64_t count = get_number(in); count > 0; count--) {
        const char *name = get_name(in);
        gki_set_define(cx, name, get_name(in));
    }
    for (uint64_t count = get_number(in); count > 0; count--) {
        const char *path = get_name(in);
        gki_bytes text = get_bytes(in);
        gki_add_source(cx, path, text.data, text.size);
    }
}

/* A tree is used as it is read, so a checksum vouches for it first. */
static gk_node *unpack(gk_context *cx, const gk_package *package) {
    GKI_ENTER(cx, NULL);
    reader in = {cx, package->data, (const unsigned char *)package->data + package->bytes};
    gki_bytes signature = get_bytes(&in);
    if (signature.size != sizeof SIGNATURE || memcmp(signature.data, SIGNATURE, sizeof SIGNATURE) != 0)
        gki_must(cx, gki_error("this module was not packed by %s; generate it again", SIGNATURE));
    uint64_t checksum = get_number(&in);
    expect(&in, checksum == XXH3_64bits(in.next, (size_t)(in.end - in.next)));
    get_context(&in);
    gk_node *tree = get_node(&in);
    cx->binaries = in.next;
    cx->binary_bytes = (size_t)(in.end - in.next);
    return GKI_LEAVE(tree);
}

gk_module *gk_module_unpack(gk_device *device, const gk_package *package) {
    GKI_REQUIRE(device && package && package->data, NULL);
    gk_context *cx = gk_context_new();
    gk_module *module = gk_module_load(device, cx ? unpack(cx, package) : NULL);
    gk_context_free(cx);
    return module;
}

static uint64_t key_of(const char *source) { return XXH3_64bits(source, strlen(source)); }

void *gki_load_packed(gk_context *cx, gk_device *device, const char *source, gki_build_options options) {
    if (!cx->binary_bytes) return NULL;
    uint64_t wanted = key_of(source);
    for (reader in = {cx, cx->binaries, cx->binaries + cx->binary_bytes}; in.next < in.end;) {
        uint64_t key = get_number(&in);
        gki_bytes binary = get_bytes(&in);
        if (key != wanted) continue;
        /* A cubin is read in place, so it must be aligned. */
        binary.data = memcpy(gki_allocate(cx, binary.size), binary.data, binary.size);
        void *program = device->driver->load(device->state, binary, options);
        if (program) return program;
    }
    return NULL;
}

typedef struct architecture {
    int number;
    bool is_virtual;
} architecture;

static architecture read_architecture(gk_context *cx, const char *name) {
    const char *digits = name + (strncmp(name, "sm_", 3) == 0 ? 3 : strncmp(name, "compute_", 8) == 0 ? 8 : 0);
    size_t count = strspn(digits, "0123456789");
    /* The kernels use nothing that is particular to 90a or 100f. */
    const char *rest = digits + count + (digits[count] == 'a' || digits[count] == 'f');
    if (count < 2 || count > 3 || (*rest && strcmp(rest, "-real") != 0 && strcmp(rest, "-virtual") != 0))
        gki_must(cx, gki_error("'%s' is no CUDA architecture; name one as 90, or as 90-virtual for PTX", name));
    return (architecture){(int)strtol(digits, NULL, 10), name[0] == 'c' || strcmp(rest, "-virtual") == 0};
}

/* The first that loads is used, so cubins come before PTX, and newer ones first. */
static int compare_architectures(const void *left, const void *right) {
    const architecture *a = left, *b = right;
    return a->is_virtual != b->is_virtual ? a->is_virtual - b->is_virtual : b->number - a->number;
}

/* The binary is not in the arena, so it is copied under a frame of its own. */
static bool put_binary(gki_text *out, gki_bytes binary) {
    GKI_ENTER(out->cx, false);
    put_bytes(out, binary.data, binary.size);
    return GKI_LEAVE(out) != NULL;
}

/* Builds what a CUDA device would, for each width of isize that a call can take. */
static void put_binaries(gki_text *out, gk_node *tree, const char *only, size_t count, const architecture targets[]) {
    gk_context *cx = tree->cx;
    gk_device any_gpu = {
        .info = {.target = GK_CUDA, .profile = "nvidia", .has_double = true, .has_long_atomics = true}};
    for (int wide = gki_defines_wide(cx); wide < 2; wide++) {
        const char *source = gki_print_unit(&gki_program_new(&any_gpu, tree, only, wide)->unit, GK_CUDA);
        for (size_t i = 0; i < count; i++) {
            gki_bytes binary = {0};
            put_number(out, key_of(source));
            bool done = gki_cuda_compile(source, targets[i].number, targets[i].is_virtual,
                                         (gki_build_options){cx->options[GK_FAST_MATH]}, &binary) &&
                        put_binary(out, binary);
            free(binary.data);
            if (!done) gki_raise(cx);
        }
    }
}

/* The runtime builds the plain entry points together, and each instance of a generic one alone. */
static void put_all_binaries(gki_text *out, gk_node *tree, size_t count, const char *const names[]) {
    architecture *targets = GKI_NEW(tree->cx, architecture, count);
    bool has_plain_entries = false;
    for (size_t i = 0; i < count; i++) targets[i] = read_architecture(tree->cx, names[i]);
    qsort(targets, count, sizeof *targets, compare_architectures);
    GKI_EACH (decl, tree) {
        if (!gki_is_entry(decl)) continue;
        if (!decl->kids[GKI_GENERICS]->count)
            has_plain_entries = true;
        else if (decl->decl)
            put_binaries(out, tree, decl->name, count, targets);
    }
    if (has_plain_entries) put_binaries(out, tree, NULL, count, targets);
}

const gk_package *gk_pack(gk_node *tree, size_t count, const char *const architectures[]) {
    GKI_REQUIRE(tree && (architectures || !count), NULL);
    for (size_t i = 0; i < count; i++) GKI_REQUIRE(architectures[i], NULL);
    gk_context *cx = tree->cx;
    GKI_ENTER(cx, NULL);
    gki_text body = {.cx = cx}, whole = {.cx = cx};
    gk_node *checked = gki_check(tree);
    put_context(&body, cx);
    put_node(&body, gki_copy(cx, tree));
    if (count) put_all_binaries(&body, checked, count, architectures);
    put_name(&whole, SIGNATURE);
    put_number(&whole, XXH3_64bits(body.bytes, body.length));
    gki_append_bytes(&whole, body.bytes, body.length);
    gk_package *package = GKI_NEW(cx, gk_package, 1);
    *package = (gk_package){whole.bytes, whole.length};
    return GKI_LEAVE(package);
}

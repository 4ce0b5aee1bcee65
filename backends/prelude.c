/* Asking for rows of the prelude, and printing those that were asked for. */
#include "backends/dialects.h"
#include "backends/legalizer.h"

#include <ctype.h>
#include <string.h>

typedef struct prelude_row {
    const char *name, *shared;
    const char *own[GK_OPENCL]; /* for each target after GK_SOURCE */
} prelude_row;

static const prelude_row ROWS[] = {
#define ROW(name, ...) {name, NULL, {__VA_ARGS__}},
#define BOTH(name, text) {name, text},
#include "backends/prelude.def"
};

static const char *instance_name(gk_context *cx, const char *row, const char *suffix) {
    return gki_format(cx, "%s_%s%s%s", isupper((unsigned char)row[0]) ? "GK" : "gk", row, suffix ? "_" : "",
                      suffix ? suffix : "");
}

static const prelude_row *row_of(const gki_helper *helper) {
    const prelude_row *row = ROWS;
    while (strcmp(row->name, helper->row) != 0) row++;
    return row;
}

bool gki_has_row(const char *name) {
    for (size_t i = 0; i < sizeof ROWS / sizeof *ROWS; i++)
        if (strcmp(ROWS[i].name, name) == 0) return true;
    return false;
}

static void fill_in(gki_text *text, const char *c, const gki_helper *helper, const char *function) {
    for (const char *hole = strchr(c, '$'); hole; c = hole + 2, hole = strchr(c, '$')) {
        gki_append_bytes(text, c, (size_t)(hole - c));
        gki_append(text, hole[1] == 'N' ? helper->name : hole[1] == 'F' ? function : helper->values[hole[1] - 'A']);
    }
    gki_append(text, c);
}

static bool uses_struct(const gki_legalizer *z, const gki_helper *helper) {
    const char *type = helper->values['T' - 'A'], *other = helper->values['X' - 'A'];
    for (size_t i = 0; type && i < z->output.count; i++) {
        const gk_node *decl = z->output.items[i];
        if (decl->kind == GK_STRUCT && (decl->name == type || decl->name == other)) return true;
    }
    return false;
}

/* Structs and vectors are declared after the prelude, so a helper for one follows them. Its row is one of BOTH. */
static void emit_in_place(gki_legalizer *z, const gki_helper *helper) {
    gki_text text = {.cx = z->cx};
    fill_in(&text, row_of(helper)->shared, helper, gki_helper_name(z, "FUNCTION", NULL, 0));
    const char *lines = gki_intern_bytes(z->cx, gki_string(&text), text.length - 1);
    GKI_PUSH(z->cx, &z->output, gki_with_flags(gki_make_named(z->cx, GKI_VERBATIM, lines, 0, NULL), GKI_SPACED));
}

const char *gki_helper_name(gki_legalizer *z, const char *row, const char *suffix, ...) {
    const char *name = suffix ? NULL : gki_map_get(&z->helpers, row);
    if (name) return name;
    gki_helper helper = {row, instance_name(z->cx, row, suffix)};
    if (!suffix) gki_map_put(z->cx, &z->helpers, row, helper.name);
    if (gki_map_get(&z->helpers, helper.name)) return helper.name;
    va_list values;
    va_start(values, suffix);
    for (int letter = va_arg(values, int); letter; letter = va_arg(values, int))
        helper.values[letter - 'A'] = va_arg(values, const char *);
    va_end(values);
    gki_map_put(z->cx, &z->helpers, helper.name, helper.name);
    if (uses_struct(z, &helper))
        emit_in_place(z, &helper);
    else
        GKI_PUSH(z->cx, &z->unit->helpers, helper);
    return helper.name;
}

const char *gki_typed_helper(gki_legalizer *z, const char *row, const gki_type *type) {
    type = gki_sized(z, type);
    bool is_long = type->size == 8, integer = gki_is_integer(type), is_unsigned = gki_is_unsigned(type);
    const char *name = gki_c_type(z, type, false),
               *twin = integer ? gki_c_type(z, gki_scalar(is_long ? GK_ULONG : GK_UINT), false) : NULL;
    return gki_helper_name(z, row, type->name, 'T', name, 'U', twin, 'Q', integer ? "" : " || x != x", 'B',
                           is_long ? "64" : "32", 'K', integer ? (is_long ? "ll" : "") : (is_long ? "d" : "f"), 'M',
                           is_long ? (is_unsigned ? "umul64" : "mul64") : (is_unsigned ? "umul" : "mul"), 'R',
                           is_long ? "l" : "r", 0);
}

typedef struct prelude {
    gki_text lines, functions; /* typedefs and macros come first, with no empty lines among them */
    gk_target target;
    bool inlines_math;
    gki_map printed;
} prelude;

static void print_helper(prelude *p, const gki_helper *helper) {
    gk_context *cx = p->lines.cx;
    const prelude_row *row = row_of(helper);
    if (gki_map_get(&p->printed, helper->name)) return;
    gki_map_put(cx, &p->printed, helper->name, helper->name);
    const char *c = row->shared ? row->shared : row->own[p->target - 1];
    for (; *c == '@'; c = strchr(c + 1, '@') + 1) {
        const char *needed = gki_intern_bytes(cx, c + 1, strcspn(c + 1, "@"));
        print_helper(p, &(gki_helper){needed, instance_name(cx, needed, NULL)});
    }
    gki_text *text = strstr(c, "$F") ? &p->functions : &p->lines;
    if (text == &p->functions) gki_append(text, "\n");
    const gki_dialect *d = gki_dialect_of(p->target);
    bool takes_shared_memory = strstr(c, "*scratch") || strstr(helper->name, "shared");
    fill_in(text, c, helper, takes_shared_memory || p->inlines_math ? d->inlined_function : d->function);
}

void gki_print_prelude(gki_text *text, const gki_unit *unit, gk_target target) {
    prelude p = {{unit->cx}, {unit->cx}, target, unit->inlines_math};
    for (size_t i = 0; i < unit->helpers.count; i++) print_helper(&p, &unit->helpers.items[i]);
    gki_append(text, gki_string(&p.lines));
    gki_append(text, gki_string(&p.functions) + (p.functions.length && !p.lines.length));
    if (p.lines.length || p.functions.length) gki_append(text, "\n");
}

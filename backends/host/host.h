/* Generated host code: the C names and types of a lowered module's interface, and its host plan as C. */
#ifndef GK_BACKENDS_HOST_HOST_H
#define GK_BACKENDS_HOST_HOST_H

#include "ast/print.h"
#include "backends/legalizer.h"

#include <gk/build.h>

typedef struct gki_export {
    const char *name, *symbol; /* in the source, and in C */
    const gk_node *lowered;    /* in the first version */
} gki_export;

/* The module, lowered for one width of isize. */
typedef struct gki_host_version {
    gki_unit unit;
    gki_map entries;     /* the lowering's */
    size_t first_kernel; /* among those of all versions */
} gki_host_version;

typedef struct gki_host {
    gk_context *cx;
    gk_output_names output;
    gki_host_version versions[2]; /* the narrow one is first */
    size_t version_count;
    gki_legalizer namer;
    gki_names symbols;
    GKI_ARRAY(gki_export) exports;
    const char *origin; /* the source's name */
    gki_text types;     /* the header's vectors and structs, as they are first needed */
    gki_text layouts;   /* static assertions about those */
    gki_map type_names;

    /* The plan's functions, callees first. */
    gki_printer plan;
    const gki_host_version *version; /* that is being printed */
    gki_map routines;
    bool passes_offsets;
    size_t slots, most_slots; /* of scratch memory, in the routine that is being printed */
    const gki_type *returns;
} gki_host;

/* interface.c. With `both_widths`, there are two versions unless isize has been defined. */
gki_host *gki_new_host(gk_node *tree, gk_target target, gk_output_names names, bool both_widths);

const gk_node *gki_lowered_entry(const gki_host_version *version, const char *name);

/* A prefixed name that no entry point or struct has. */
const char *gki_host_symbol(gki_host *h, const char *stem);

const char *gki_host_name(gki_host *h, const gk_node *decl);
const char *gki_host_type(gki_host *h, const gki_type *type);

/* What an array or a pointer holds. Any other type is its own. */
const gki_type *gki_host_element(const gki_type *type);

/* The first line of every generated file. */
const char *gki_host_banner(const gki_host *h);

/* An entry point's parameters in gk, as a comment. */
const char *gki_host_comment(const gki_export *entry);

/* Puts a guard, the includes, the types and C linkage around a header's declarations. */
const char *gki_host_header(gki_host *h, const char *includes, const char *declarations);

/* values.c: the plan's expressions. They use the functions of support/, and a `gk_run *gk`. */
#define GKI_HOST_CALL(h, name, ...) gki_call((h)->cx, name, GKI_KIDS(__VA_ARGS__))
#define GKI_RUN_CALL(h, name, ...) GKI_HOST_CALL(h, name, gki_name((h)->cx, "gk"), __VA_ARGS__)

gk_node *gki_host_value(gki_host *h, const gk_node *node, const gki_type *type);
gk_node *gki_host_integer(gki_host *h, const gk_node *node);

/* The value that an assignment leaves in its target. */
gk_node *gki_host_assigned(gki_host *h, const gk_node *assignment);

/* A gk_view of a place, and one that has only the shape of a type. */
gk_node *gki_host_view(gki_host *h, const gk_node *place);
gk_node *gki_host_shape(gki_host *h, const gki_type *type);

/* A string literal that says where `at` is, and then the message. */
gk_node *gki_host_reason(const gk_node *at, const char *message);

/* The same for a guard or an assertion that has failed. */
gk_node *gki_host_fault(const gk_node *site);

/* routines.c. Prints a function, a kernel's launch or a program, if that has not been done. */
typedef struct gki_host_routine {
    const char *name;
    size_t slots;
} gki_host_routine;
const gki_host_routine *gki_host_routine_of(gki_host *h, const gk_node *callable);

gk_node *gki_host_variable(gki_host *h, const char *type, const char *name, gk_node *value);
void gki_host_print_function(gki_host *h, const char *head, const gki_nodes *body);

/* launchers.c and embedding.c: the two kinds of output. */
const gk_outputs *gki_emit_launchers(gk_node *tree, gk_target target, gk_output_names names);
const gk_outputs *gki_emit_embedding(gk_node *tree, const gk_package *package, gk_output_names names);

#endif

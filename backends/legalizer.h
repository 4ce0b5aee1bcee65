/* What the files of the legalising pass share. */
#ifndef GK_BACKENDS_LEGALIZER_H
#define GK_BACKENDS_LEGALIZER_H

#include "ast/substitute.h"
#include "backends/unit.h"
#include "passes/check/check.h"
#include "support/text.h"

/* One C function. A gk function has one for each combination of its arguments' address spaces. */
typedef struct gki_instance {
    const gk_node *source;
    gki_space *spaces;  /* by slot: where a variable is, or where a pointer points */
    bool *read;         /* by slot */
    bool *at_launch;    /* by slot: a shared array that is a pointer in C */
    const char **names; /* by slot, for shared variables */
    gki_nodes shared;
    gki_kernel kernel;
    size_t static_shared_bytes;
} gki_instance;

typedef struct gki_legalizer {
    gki_unit *unit;
    gk_context *cx;
    gki_nodes output;
    gki_map emitted;  /* C names, by declaration, by type or by instance key; and each function's count of copies */
    gki_map comments; /* those around each declaration */
    gki_map helpers;
    gki_names names;
    gki_map callees; /* names that a variable must not hide */
    gki_map renamed[3];
    gki_instance *instance;
} gki_legalizer;

/* vectors.c: a pass over gk. Vector arithmetic, constructors and compound assignments that C lacks become calls. */
gk_node *gki_spell_out(gk_node *module, gki_names *names);

/* names.c */
typedef enum gki_name_use { GKI_AS_VARIABLE, GKI_AS_FIELD, GKI_AT_FILE_SCOPE } gki_name_use;
const char *gki_c_name(gki_legalizer *z, const char *name, gki_name_use use);
gk_node *gki_c_comment(const gk_node *comment);

/* declarations.c: each gives a C name, and emits the declaration if this is its first use. */
const char *gki_c_type(gki_legalizer *z, const gki_type *type, bool in_memory);
const char *gki_c_constant(gki_legalizer *z, const gk_node *decl);
const char *gki_c_function(gki_legalizer *z, const gk_node *function, const gki_space spaces[]);
gk_node *gki_c_variable(gki_legalizer *z, const gk_node *variable);
const char *gki_c_variable_name(gki_legalizer *z, const gk_node *decl);

/* The prelude's word for a space, with a space after it; "" for private. */
const char *gki_c_space(gki_legalizer *z, gki_space space);

/* statements.c */
gk_node *gki_c_statement(gk_node *statement, void *z);
gk_node *gki_mark_unread(gk_node *body, gki_legalizer *z);

/* expressions.c */
gk_node *gki_c_expression(gki_legalizer *z, const gk_node *node);
gk_node *gki_c_place(gki_legalizer *z, const gk_node *place, bool is_read);
gk_node *gki_c_condition(gki_legalizer *z, const gk_node *node);
gk_node *gki_c_initialiser(gki_legalizer *z, const gk_node *value, const gki_type *type, bool is_constant);
gki_space gki_space_of(gki_legalizer *z, const gk_node *reference);

/* conversions.c. `exactly` gives the value that C type itself; otherwise C may be left to convert it. */
gk_node *gki_c_value(gki_legalizer *z, const gk_node *node, const gki_type *type, bool exactly);
gk_node *gki_c_literal(gki_legalizer *z, const gki_type *type, gki_value value);
gk_node *gki_c_cast(gki_legalizer *z, const gki_type *type, gk_node *value);
const gki_type *gki_sized(const gki_legalizer *z, const gki_type *type);

/* builtins.c */
gk_node *gki_c_builtin(gki_legalizer *z, const gk_node *call);

/* On a call of min, max or clamp. Legalising is the last pass, so it can reuse a bit that only subscripts have. */
enum { GKI_FEEDS_NO_EXTREME = GKI_MAYBE_EMPTY };

/* An int that the vendor's compiler may not merge with the operation that uses it. */
gk_node *gki_c_apart(gki_legalizer *z, gk_node *value);

/* textures.c */
const char *gki_c_texture_type(gki_legalizer *z, const gki_type *texture);
gk_node *gki_c_texture_read(gki_legalizer *z, const gk_node *call);

/* prelude.c. Asks for a row of the prelude, and gives the name of its instance, which is made of the row's and
 * `suffix`. The rest is pairs of a letter and its value, ending with 0. */
const char *gki_helper_name(gki_legalizer *z, const char *row, const char *suffix, ...);

/* The same for a row that depends only on a scalar type, $T, and its unsigned twin, $U. */
const char *gki_typed_helper(gki_legalizer *z, const char *row, const gki_type *type);
bool gki_has_row(const char *name);
void gki_print_prelude(gki_text *text, const gki_unit *unit, gk_target target);

#endif

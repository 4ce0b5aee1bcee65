/* Textures in C. A target's row reads four floats, and a row that both share makes the element of them. */
#include "backends/legalizer.h"

const char *gki_c_texture_type(gki_legalizer *z, const gki_type *texture) {
    const char *rank = gki_format(z->cx, "%dD", gki_rank(texture));
    z->unit->uses_textures = true;
    return gki_helper_name(z, "TEXTURE", rank, 'R', gki_format(z->cx, "%d", gki_rank(texture)), 0);
}

typedef struct reading {
    bool fetches;
    int rank;
    const char *parameters, *arguments;
} reading;

static const char *four_floats(gki_legalizer *z, const reading *r) {
    static const char *const PLACES[] = {"%5, %6", "%5, %6", "%5, %6, %7, %7"};
    gk_context *cx = z->cx;
    gki_text operands = {.cx = cx}, position = {.cx = cx};
    /* To the hardware, element centres are at halves. */
    const char *shift = r->fetches ? "" : " + 0.5f";
    for (int axis = 0; axis < r->rank; axis++) {
        gki_appendf(&operands, ", \"%c\"(%c%s)", r->fetches ? 'r' : 'f', "xyz"[axis], shift);
        gki_appendf(&position, "%s%c%s", axis ? ", " : "", "xyz"[axis], shift);
    }
    /* To PTX, a 1-D fetch is from linear memory. A 1-D array is read as the one row of a 2-D one. */
    if (r->rank == 1) gki_append(&operands, r->fetches ? ", \"r\"(0)" : ", \"f\"(0.5f)");
    const char *vector = r->rank == 1
                             ? gki_string(&position)
                             : gki_format(cx, "(%s%d)(%s%s)", r->fetches ? "int" : "float", r->rank == 2 ? 2 : 4,
                                          gki_string(&position), r->rank == 3 ? ", 0" : "");
    return gki_helper_name(z, "read_texture", gki_format(cx, "%s_%dd", r->fetches ? "at" : "near", r->rank), 'P',
                           r->parameters, 'R', r->rank == 3 ? "3" : "2", 'C', r->fetches ? "s32" : "f32", 'I',
                           PLACES[r->rank - 1], 'O', gki_string(&operands), 'V', vector, 'S',
                           gki_helper_name(z, r->fetches ? "nearest" : "linear", NULL, 0), 0);
}

/* The hardware filters bytes only as fractions of 255. */
static const char *element_from(gk_context *cx, const gki_type *stored, bool fetches) {
    gki_text parts = {.cx = cx};
    for (int lane = 0; lane < stored->lanes; lane++) {
        gki_append(&parts, lane ? ", " : "");
        if (stored->scalar == GK_FLOAT)
            gki_appendf(&parts, "v[%d]", lane);
        else
            gki_appendf(&parts, fetches ? "(uchar)(v[%d] * 255 + 0.5f)" : "v[%d] * 255", lane);
    }
    return stored->lanes == 1 ? gki_string(&parts) : gki_format(cx, "{%s}", gki_string(&parts));
}

gk_node *gki_c_texture_read(gki_legalizer *z, const gk_node *call) {
    gk_context *cx = z->cx;
    const gki_type *texture = call->kids[0]->type, *stored = gki_leaf(texture);
    reading r = {call->op == GKI_FETCH, gki_rank(texture), gki_format(cx, "%s t", gki_c_texture_type(z, texture)), "t"};
    const gki_type *position = gki_scalar(r.fetches ? GK_INT : GK_FLOAT);
    gk_node *arguments[4] = {gki_c_expression(z, call->kids[0])};
    for (int axis = 0; axis < r.rank; axis++) {
        r.parameters = gki_format(cx, "%s, %s %c", r.parameters, position->name, "xyz"[r.rank - 1 - axis]);
        r.arguments = gki_format(cx, "%s, %c", r.arguments, "xyz"[r.rank - 1 - axis]);
        arguments[axis + 1] = gki_c_value(z, call->kids[axis + 1], position, false);
    }
    const char *reader = four_floats(z, &r);
    const char *name =
        gki_helper_name(z, "texel", gki_format(cx, "%s_%dd_%s", r.fetches ? "at" : "near", r.rank, stored->name), 'T',
                        gki_c_type(z, call->type, false), 'P', r.parameters, 'A', r.arguments, 'K', reader, 'E',
                        element_from(cx, stored, r.fetches), 0);
    return gki_call(cx, name, call->count, arguments);
}

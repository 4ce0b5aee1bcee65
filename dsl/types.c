/* The table of numbers, and C's usual conversions with this language's two additions. */
#include "dsl/types.h"

#include <string.h>

const gki_type gki_mistake_type = {.name = "a mistake", .kind = GKI_MISTAKE};
const gki_type gki_void_type = {.name = "void", .kind = GKI_VOID};
const gki_type gki_text_type = {.name = "a string", .kind = GKI_TEXT};

/* CUDA's layout: three lanes are packed, and the others align to their size, up to 16. */
#define LANES(text, id, bytes, count)                                                                                  \
    {                                                                                                                  \
        .name = (text), .kind = GKI_NUMBER, .scalar = (id), .lanes = (count), .size = (size_t)(bytes) * (count),       \
        .alignment = (count) == 3             ? (bytes)                                                                \
                     : (bytes) * (count) > 16 ? 16                                                                     \
                                              : (bytes) * (count)                                                      \
    }
#define NUMBER(id, text, bytes)                                                                                        \
    [id] = {LANES(text, id, bytes, 1), LANES(text "2", id, bytes, 2), LANES(text "3", id, bytes, 3),                   \
            LANES(text "4", id, bytes, 4)}

static const gki_type NUMBERS[GKI_SCALAR_COUNT][4] = {
    NUMBER(GK_BOOL, "bool", 1),    NUMBER(GK_CHAR, "char", 1),       NUMBER(GK_UCHAR, "uchar", 1),
    NUMBER(GK_SHORT, "short", 2),  NUMBER(GK_USHORT, "ushort", 2),   NUMBER(GK_INT, "int", 4),
    NUMBER(GK_UINT, "uint", 4),    NUMBER(GK_LONG, "long", 8),       NUMBER(GK_ULONG, "ulong", 8),
    NUMBER(GK_HALF, "half", 2),    NUMBER(GK_FLOAT, "float", 4),     NUMBER(GK_DOUBLE, "double", 8),
    NUMBER(GKI_ISIZE, "isize", 8), NUMBER(GKI_UNSIZED, "double", 8),
};

static const char *const FIXED_WIDTH_NAMES[] = {
    [GK_CHAR] = "int8_t", [GK_UCHAR] = "uint8_t", [GK_SHORT] = "int16_t", [GK_USHORT] = "uint16_t",
    [GK_INT] = "int32_t", [GK_UINT] = "uint32_t", [GK_LONG] = "int64_t",  [GK_ULONG] = "uint64_t"};

const gki_type *gki_vector(gk_type scalar, int lanes) { return &NUMBERS[scalar][lanes - 1]; }

static gk_type scalar_named(const char *name, size_t length, gk_type real) {
    if (length == 4 && strncmp(name, "real", 4) == 0) return real;
    for (gk_type scalar = GK_BOOL; scalar <= GKI_ISIZE; scalar++) {
        const char *candidate = NUMBERS[scalar][0].name;
        if (candidate && candidate[0] == name[0] && !strncmp(name, candidate, length) && !candidate[length])
            return scalar;
    }
    return GK_NO_TYPE;
}

const gki_type *gki_number_named(const char *name, gk_type real) {
    size_t length = strlen(name);
    if (length < 3) return NULL;
    char last = name[length - 1];
    int lanes = last >= '2' && last <= '4' ? last - '0' : 1;
    gk_type scalar = scalar_named(name, length - (lanes > 1), real);
    if (lanes > 1 && (scalar == GK_BOOL || scalar == GKI_ISIZE)) return NULL;
    if (scalar) return gki_vector(scalar, lanes);
    for (scalar = GK_CHAR; last == 't' && scalar <= GK_ULONG; scalar++)
        if (strcmp(name, FIXED_WIDTH_NAMES[scalar]) == 0) return gki_scalar(scalar);
    return NULL;
}

bool gki_is_floating(const gki_type *type) {
    return gki_is_number(type) && type->scalar >= GK_HALF && type->scalar != GKI_ISIZE;
}

bool gki_is_integer(const gki_type *type) { return gki_is_number(type) && !gki_is_floating(type); }

bool gki_is_unsigned(const gki_type *type) {
    gk_type scalar = type->scalar;
    return scalar == GK_BOOL || scalar == GK_UCHAR || scalar == GK_USHORT || scalar == GK_UINT || scalar == GK_ULONG;
}

const gki_type *gki_leaf(const gki_type *type) {
    while (gki_is_array(type)) type = type->element;
    return type;
}

int gki_rank(const gki_type *type) {
    int rank = 0;
    for (; gki_is_array(type); type = type->element) rank++;
    return rank;
}

bool gki_same_type(const gki_type *a, const gki_type *b) {
    if (a == b) return true;
    if (a->kind != b->kind) return false;
    if (a->element) return gki_same_type(a->element, b->element);
    return a->kind == GKI_RECORD && a->name == b->name;
}

const gki_type *gki_promoted(const gki_type *type) {
    if (!gki_is_number(type)) return type;
    return gki_with_scalar(type, type->scalar < GK_INT ? GK_INT : type->scalar == GK_HALF ? GK_FLOAT : type->scalar);
}

/* Of two promoted scalars, the later in this order wins. */
static int order_of(gk_type scalar) {
    static const int ORDER[GKI_SCALAR_COUNT] = {[GK_INT] = 1,   [GKI_ISIZE] = 2,   [GK_UINT] = 3,  [GK_LONG] = 4,
                                                [GK_ULONG] = 5, [GKI_UNSIZED] = 6, [GK_FLOAT] = 7, [GK_DOUBLE] = 8};
    return ORDER[scalar];
}

const gki_type *gki_common_type(const gki_type *a, const gki_type *b) {
    if (a->lanes > 1 && b->lanes > 1 && a->lanes != b->lanes) return NULL;
    int lanes = a->lanes > b->lanes ? a->lanes : b->lanes;
    gk_type left = gki_promoted(a)->scalar, right = gki_promoted(b)->scalar;
    gk_type scalar = order_of(left) > order_of(right) ? left : right;
    /* No result may depend on the width of isize. */
    if (scalar == GK_UINT && (left == GKI_ISIZE || right == GKI_ISIZE)) scalar = GK_LONG;
    if (scalar == GKI_ISIZE && lanes > 1) scalar = GK_LONG;
    return gki_vector(scalar, lanes);
}

gk_type gki_type_code(const gki_type *type) {
    if (type->kind == GKI_RECORD) return GK_RECORD(type->size);
    gk_type scalar = type->scalar == GKI_ISIZE ? GK_LONG : type->scalar == GKI_UNSIZED ? GK_DOUBLE : type->scalar;
    return GK_VECTOR(scalar, type->lanes);
}

static const gki_type *number_of_code(gk_type type) {
    gk_type base = GK_TYPE_BASE(type);
    return base >= GK_BOOL && base <= GK_DOUBLE && GK_TYPE_LANES(type) <= 4 ? gki_vector(base, GK_TYPE_LANES(type))
                                                                            : NULL;
}

size_t gk_type_size(gk_type type) {
    if (GK_TYPE_BASE(type) == GK_OPAQUE) return (size_t)GK_TYPE_LANES(type);
    return number_of_code(type) ? number_of_code(type)->size : 0;
}

const char *gk_type_text(gk_type type) {
    if (GK_TYPE_BASE(type) == GK_OPAQUE) return "struct";
    return number_of_code(type) ? number_of_code(type)->name : "no type";
}

const char *gki_boundary_name(gk_boundary boundary) {
    static const char *const NAMES[] = {"", "zero", "clamp", "wrap", "mirror"};
    return NAMES[boundary];
}

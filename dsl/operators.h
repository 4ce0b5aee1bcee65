/* The operators, one a row. Their enum, type rules and printing all come from this table. */
#ifndef GK_DSL_OPERATORS_H
#define GK_DSL_OPERATORS_H

#include "dsl/types.h"

typedef enum gki_operator_class {
    GKI_ARITHMETIC, /* numbers, giving their common type */
    GKI_INTEGRAL,   /* the same, for integers only */
    GKI_SHIFT,      /* integers, giving the left one's promoted type */
    GKI_COMPARISON, /* scalars, giving bool */
    GKI_LOGICAL,    /* conditions, giving bool */
    GKI_MEMORY      /* from or to a pointer */
} gki_operator_class;

enum { GKI_SELECT_PRECEDENCE = 1, GKI_UNARY_PRECEDENCE = 12, GKI_POSTFIX_PRECEDENCE = 13 };

/* id, spelling, a word for generated names, precedence, class */
#define GKI_OPERATORS(X)                                                                                               \
    X(OR, "||", "either", 2, LOGICAL)                                                                                  \
    X(AND, "&&", "both", 3, LOGICAL)                                                                                   \
    X(BIT_OR, "|", "or", 4, INTEGRAL)                                                                                  \
    X(BIT_XOR, "^", "xor", 5, INTEGRAL)                                                                                \
    X(BIT_AND, "&", "and", 6, INTEGRAL)                                                                                \
    X(EQ, "==", "equal", 7, COMPARISON)                                                                                \
    X(NE, "!=", "unequal", 7, COMPARISON)                                                                              \
    X(LT, "<", "less", 8, COMPARISON)                                                                                  \
    X(LE, "<=", "at_most", 8, COMPARISON)                                                                              \
    X(GT, ">", "greater", 8, COMPARISON)                                                                               \
    X(GE, ">=", "at_least", 8, COMPARISON)                                                                             \
    X(SHL, "<<", "shl", 9, SHIFT)                                                                                      \
    X(SHR, ">>", "shr", 9, SHIFT)                                                                                      \
    X(ADD, "+", "add", 10, ARITHMETIC)                                                                                 \
    X(SUB, "-", "sub", 10, ARITHMETIC)                                                                                 \
    X(MUL, "*", "mul", 11, ARITHMETIC)                                                                                 \
    X(DIV, "/", "div", 11, ARITHMETIC)                                                                                 \
    X(MOD, "%", "mod", 11, INTEGRAL)                                                                                   \
    X(NEG, "-", "negate", 12, ARITHMETIC)                                                                              \
    X(PLUS, "+", "plus", 12, ARITHMETIC)                                                                               \
    X(BIT_NOT, "~", "invert", 12, INTEGRAL)                                                                            \
    X(NOT, "!", "not", 12, LOGICAL)                                                                                    \
    X(DEREF, "*", "load", 12, MEMORY)                                                                                  \
    X(ADDRESS, "&", "address", 12, MEMORY)

typedef enum gki_operator {
    GKI_NO_OPERATOR, /* of a plain assignment */
#define X(id, spelling, word, precedence, class) GKI_##id,
    GKI_OPERATORS(X)
#undef X
        GKI_OPERATOR_COUNT
} gki_operator;

typedef struct gki_operator_row {
    const char *spelling, *word;
    int precedence;
    gki_operator_class class;
} gki_operator_row;

extern const gki_operator_row gki_operators[GKI_OPERATOR_COUNT];

/* The type that a binary operator on two numbers computes in, or NULL for vectors of different lengths. */
const gki_type *gki_operation_type(gki_operator op, const gki_type *left, const gki_type *right);

#endif

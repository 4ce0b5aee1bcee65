/* The language's scalar arithmetic on the host, for constants and for the host plan. */
#ifndef GK_DSL_ARITHMETIC_H
#define GK_DSL_ARITHMETIC_H

#include "dsl/operators.h"

/* A scalar, whose type is known from elsewhere. Integers are extended to 64 bits, and floats are widened. */
typedef union gki_value {
    int64_t integer;
    double real;
} gki_value;

static inline gki_value gki_integer_value(int64_t integer) { return (gki_value){.integer = integer}; }
static inline gki_value gki_real_value(double real) { return (gki_value){.real = real}; }

gki_value gki_convert_value(gki_value value, const gki_type *from, const gki_type *to);

/* The operands are of `type`, which is promoted. Returns NULL, or the words for the fault: an overflow or a
 * division by zero. The result is set either way. */
const char *gki_apply_binary(gki_operator op, const gki_type *type, gki_value a, gki_value b, gki_value *result);
const char *gki_apply_unary(gki_operator op, const gki_type *type, gki_value a, gki_value *result);

/* The least or the greatest value of a scalar type. For floats these are the infinities. */
gki_value gki_extreme(const gki_type *type, bool greatest);

/* Whether converting keeps a number's value, or only rounds it to a floating type or tests it for a bool. */
bool gki_can_hold(gki_value value, const gki_type *from, const gki_type *to);

/* The bits of a value that has been rounded to half. */
int64_t gki_half_bits(double value);

/* A scalar as it lies in memory. */
gki_value gki_load_value(const void *memory, const gki_type *type);
void gki_store_value(void *memory, const gki_type *type, gki_value value);

#endif

/* The operator table. */
#include "dsl/operators.h"

const gki_operator_row gki_operators[GKI_OPERATOR_COUNT] = {{"", "", 0, GKI_MEMORY},
#define X(id, spelling, word, precedence, class) {spelling, word, precedence, GKI_##class},
                                                            GKI_OPERATORS(X)
#undef X
};

const gki_type *gki_operation_type(gki_operator op, const gki_type *left, const gki_type *right) {
    const gki_type *common = gki_common_type(left, right);
    if (!common || gki_operators[op].class != GKI_SHIFT) return common;
    gk_type scalar = gki_promoted(left)->scalar;
    bool widen = scalar == GKI_ISIZE && (op == GKI_SHL || common->lanes > 1);
    return gki_with_scalar(common, widen ? GK_LONG : scalar);
}

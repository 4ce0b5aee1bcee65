/* A caller's arguments, as gk's calls and native launches both see them. */
#ifndef GK_RUNTIME_ARGUMENTS_H
#define GK_RUNTIME_ARGUMENTS_H

#include "runtime/device.h"

static inline bool gki_is_number_argument(const gk_argument *argument) {
    return argument->kind >= GK_INTEGER_ARGUMENT && argument->kind <= GK_REAL_ARGUMENT;
}

static inline bool gki_is_array_argument(const gk_argument *argument) {
    return argument->kind == GK_BUFFER_ARGUMENT || argument->kind == GK_HOST_ARGUMENT;
}

/* How a number is held. */
static inline gk_type gki_number_type(const gk_argument *argument) {
    return argument->kind == GK_REAL_ARGUMENT ? GK_DOUBLE : argument->kind == GK_UNSIGNED_ARGUMENT ? GK_ULONG : GK_LONG;
}

/* Of an array. A buffer may be the very memory of a host array. */
static inline gki_address gki_argument_identity(const gk_argument *argument) {
    return argument->kind == GK_BUFFER_ARGUMENT ? gki_identity(argument->as.buffer)
                                                : (gki_address){0, (uintptr_t)argument->as.data};
}

/* False if one is the NULL that an earlier failure gave. */
bool gki_arguments_are_there(size_t count, const gk_argument arguments[]);

/* Such as "the number 3". */
const char *gki_argument_text(gk_context *cx, const gk_argument *argument);

#endif

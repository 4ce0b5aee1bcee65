/* Making arguments, and describing them in messages. */
#include "runtime/arguments.h"
#include "ast/print.h"
#include "runtime/texture.h"

gk_argument gk_integer_argument(int64_t value) { return (gk_argument){GK_INTEGER_ARGUMENT, .as.integer = value}; }

gk_argument gk_unsigned_argument(uint64_t value) {
    return (gk_argument){GK_UNSIGNED_ARGUMENT, .as.integer = (int64_t)value};
}

gk_argument gk_real_argument(double value) { return (gk_argument){GK_REAL_ARGUMENT, .as.real = value}; }

gk_argument gk_value_argument(const void *value, size_t bytes) {
    return (gk_argument){GK_VALUE_ARGUMENT, GK_RECORD(bytes), .as.data = (void *)value};
}

gk_argument gk_buffer_argument(const gk_buffer *buffer) {
    return (gk_argument){GK_BUFFER_ARGUMENT, .as.buffer = buffer};
}

gk_argument gk_texture_argument(const gk_texture *texture) {
    return (gk_argument){GK_TEXTURE_ARGUMENT, .as.texture = texture};
}

gk_argument gk_host_argument(gk_type type, gk_shape shape, void *data) {
    return (gk_argument){GK_HOST_ARGUMENT, type, .as.data = data, shape};
}

bool gki_arguments_are_there(size_t count, const gk_argument arguments[]) {
    for (size_t i = 0; i < count; i++)
        if (!arguments || ((arguments[i].kind == GK_BUFFER_ARGUMENT || arguments[i].kind == GK_TEXTURE_ARGUMENT) &&
                           !arguments[i].as.data))
            return false;
    return true;
}

static const char *type_text(gk_context *cx, gk_type type) {
    return GK_TYPE_BASE(type) == GK_OPAQUE ? gki_format(cx, "%zu bytes", gk_type_size(type)) : gk_type_text(type);
}

const char *gki_argument_text(gk_context *cx, const gk_argument *a) {
    switch (a->kind) {
    case GK_INTEGER_ARGUMENT: return gki_format(cx, "the number %lld", (long long)a->as.integer);
    case GK_UNSIGNED_ARGUMENT: return gki_format(cx, "the number %llu", (unsigned long long)a->as.integer);
    case GK_REAL_ARGUMENT:
        return gki_format(cx, "the number %s", gki_print(gki_literal(cx, GKI_UNSIZED, gki_real_value(a->as.real))));
    case GK_VALUE_ARGUMENT: return gki_format(cx, "a value of %s", type_text(cx, a->type));
    case GK_BUFFER_ARGUMENT: return gki_format(cx, "an array with elements of %s", type_text(cx, a->as.buffer->type));
    case GK_HOST_ARGUMENT: return gki_format(cx, "an array with elements of %s", type_text(cx, a->type));
    case GK_TEXTURE_ARGUMENT:
        return gki_format(cx, "a %d-D texture of %s", a->as.texture->shape.rank, type_text(cx, a->as.texture->type));
    case GK_SHARED_ARGUMENT: return "shared memory";
    default: return "nothing";
    }
}

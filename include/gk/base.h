/* Errors and element types, which every other header uses.
 *
 * A function fails by returning NULL or a status other than GK_OK, and leaves its message in gk_error().
 * A NULL argument makes a function fail too, but keeps the earlier message, so a chain of calls needs one check.
 * The library never prints, exits or aborts. */
#ifndef GK_BASE_H
#define GK_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define GK_API extern "C" __attribute__((visibility("default")))
#else
#define GK_API extern __attribute__((visibility("default")))
#endif

#define GK_VERSION "0.1.0"

typedef enum gk_status { GK_OK, GK_FAILED } gk_status;

/* The calling thread's latest message, or "". It is valid until the thread's next failure. */
GK_API const char *gk_error(void);

/* Replaces that message, and returns GK_FAILED: for libraries and callbacks that keep to the same convention. */
GK_API gk_status gk_set_error(const char *message);

/* The type of an array's elements: one of the numbers below, a GK_VECTOR or a GK_RECORD. */
typedef uint32_t gk_type;

enum {
    GK_NO_TYPE,
    GK_BOOL,
    GK_CHAR,
    GK_UCHAR,
    GK_SHORT,
    GK_USHORT,
    GK_INT,
    GK_UINT,
    GK_LONG,
    GK_ULONG,
    GK_HALF,
    GK_FLOAT,
    GK_DOUBLE,
    GK_OPAQUE /* the base of a GK_RECORD */
};

/* GK_VECTOR(GK_FLOAT, 3) is float3, and GK_RECORD(sizeof(struct particle)) is any struct of that size. */
#define GK_VECTOR(base, lanes) ((gk_type)(base) | (gk_type)((lanes)-1) << 8)
#define GK_RECORD(bytes) GK_VECTOR(GK_OPAQUE, bytes)
#define GK_TYPE_BASE(type) ((gk_type)(type)&0xff)
#define GK_TYPE_LANES(type) ((int)((gk_type)(type) >> 8) + 1)

/* Bytes in one element, or 0 if `type` is no type. */
GK_API size_t gk_type_size(gk_type type);

/* Converts scalars as the language does, but stops at the first that an integer type cannot hold exactly.
 * Returns how many it has converted. */
GK_API size_t gk_convert(gk_type to_type, void *to, gk_type from_type, const void *from, size_t count);

/* The name in gk source, such as "float3"; "struct" for a record. The text is static. */
GK_API const char *gk_type_text(gk_type type);

#endif

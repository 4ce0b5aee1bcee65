/* GK_CALL, GK_LAUNCH and the wrappers for their arguments. They need C11; other languages call gk_call and gk_launch.
 *
 *     GK_CALL(entry, 2.5f, buffer, GK_VALUE(particle), GK_HOST(GK_FLOAT, GK_SHAPE(n), data))
 */
#ifndef GK_CALL_H
#define GK_CALL_H

#include <gk/native.h>
#include <gk/runtime.h>

/* A vector or a struct, by value. */
#define GK_VALUE(variable) gk_value_argument(&(variable), sizeof(variable))

/* An array in host memory. It is copied in and, unless its parameter is const, out; the call waits. */
#define GK_HOST(type, shape, data) gk_host_argument(type, shape, (void *)(data))

/* Takes an entry point and up to 24 arguments: numbers, buffers, textures and the wrappers above. */
#define GK_CALL(...) GK_CALL_TAGGED(GK_COUNT(__VA_ARGS__), __VA_ARGS__, ~)

/* Takes a native kernel, its blocks and its threads as GK_DIM3s, and the same arguments or shared memory. */
#define GK_LAUNCH(kernel, blocks, ...) GK_LAUNCH_TAGGED(GK_COUNT(__VA_ARGS__), kernel, blocks, __VA_ARGS__, ~)
#define GK_SHARED_ARRAY(type, count) gk_shared_argument(type, (int64_t)(count))
#define GK_SHARED_BYTES(bytes) GK_SHARED_ARRAY(GK_UCHAR, bytes)

/* The rest is their own. */

static inline gk_argument gk_same_argument(gk_argument argument) { return argument; }

/* clang-format off */
#define GK_TAG(x) _Generic((x), \
    gk_argument: gk_same_argument, gk_buffer *: gk_buffer_argument, const gk_buffer *: gk_buffer_argument, \
    void *: gk_buffer_argument, float: gk_real_argument, double: gk_real_argument, \
    gk_texture *: gk_texture_argument, const gk_texture *: gk_texture_argument, \
    unsigned long: gk_unsigned_argument, unsigned long long: gk_unsigned_argument, \
    bool: gk_integer_argument, char: gk_integer_argument, signed char: gk_integer_argument, \
    unsigned char: gk_integer_argument, short: gk_integer_argument, unsigned short: gk_integer_argument, \
    int: gk_integer_argument, unsigned: gk_integer_argument, long: gk_integer_argument, \
    long long: gk_integer_argument)(x)
/* clang-format on */

#define GK_COUNT(...)                                                                                                  \
    GK_COUNTED(__VA_ARGS__, 24, 23, 22, 21, 20, 19, 18, 17, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0, ~)
#define GK_COUNTED(first, a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, a14, a15, a16, a17, a18, a19, a20,   \
                   a21, a22, a23, a24, count, ...)                                                                     \
    count
#define GK_TAGS(count, ...) ((gk_argument[]){GK_TAGS##count(__VA_ARGS__)})
#define GK_CALL_TAGGED(count, entry, ...) gk_call(entry, count, GK_TAGS(count, __VA_ARGS__))
#define GK_LAUNCH_TAGGED(count, kernel, blocks, threads, ...)                                                          \
    gk_launch(kernel, blocks, threads, count, GK_TAGS(count, __VA_ARGS__))
#define GK_TAGS0(end) gk_integer_argument(0)
#define GK_TAGS1(a, ...) GK_TAG(a), GK_TAGS0(__VA_ARGS__)
#define GK_TAGS2(a, ...) GK_TAG(a), GK_TAGS1(__VA_ARGS__)
#define GK_TAGS3(a, ...) GK_TAG(a), GK_TAGS2(__VA_ARGS__)
#define GK_TAGS4(a, ...) GK_TAG(a), GK_TAGS3(__VA_ARGS__)
#define GK_TAGS5(a, ...) GK_TAG(a), GK_TAGS4(__VA_ARGS__)
#define GK_TAGS6(a, ...) GK_TAG(a), GK_TAGS5(__VA_ARGS__)
#define GK_TAGS7(a, ...) GK_TAG(a), GK_TAGS6(__VA_ARGS__)
#define GK_TAGS8(a, ...) GK_TAG(a), GK_TAGS7(__VA_ARGS__)
#define GK_TAGS9(a, ...) GK_TAG(a), GK_TAGS8(__VA_ARGS__)
#define GK_TAGS10(a, ...) GK_TAG(a), GK_TAGS9(__VA_ARGS__)
#define GK_TAGS11(a, ...) GK_TAG(a), GK_TAGS10(__VA_ARGS__)
#define GK_TAGS12(a, ...) GK_TAG(a), GK_TAGS11(__VA_ARGS__)
#define GK_TAGS13(a, ...) GK_TAG(a), GK_TAGS12(__VA_ARGS__)
#define GK_TAGS14(a, ...) GK_TAG(a), GK_TAGS13(__VA_ARGS__)
#define GK_TAGS15(a, ...) GK_TAG(a), GK_TAGS14(__VA_ARGS__)
#define GK_TAGS16(a, ...) GK_TAG(a), GK_TAGS15(__VA_ARGS__)
#define GK_TAGS17(a, ...) GK_TAG(a), GK_TAGS16(__VA_ARGS__)
#define GK_TAGS18(a, ...) GK_TAG(a), GK_TAGS17(__VA_ARGS__)
#define GK_TAGS19(a, ...) GK_TAG(a), GK_TAGS18(__VA_ARGS__)
#define GK_TAGS20(a, ...) GK_TAG(a), GK_TAGS19(__VA_ARGS__)
#define GK_TAGS21(a, ...) GK_TAG(a), GK_TAGS20(__VA_ARGS__)
#define GK_TAGS22(a, ...) GK_TAG(a), GK_TAGS21(__VA_ARGS__)
#define GK_TAGS23(a, ...) GK_TAG(a), GK_TAGS22(__VA_ARGS__)
#define GK_TAGS24(a, ...) GK_TAG(a), GK_TAGS23(__VA_ARGS__)

#endif

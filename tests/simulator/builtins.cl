// The part of OpenCL C's library that generated programs use. One thread runs at a time, so atomics are plain.
#define TYPES(name) \
    typedef name name##2 __attribute__((ext_vector_type(2))), name##4 __attribute__((ext_vector_type(4))), \
        name##8 __attribute__((ext_vector_type(8))), name##16 __attribute__((ext_vector_type(16)));
typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong, size_t;
TYPES(uint)
TYPES(ulong)
#undef TYPES

#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")

size_t simulator_position(int what, int axis);
void simulator_barrier(void);
#define get_local_id(axis) simulator_position(0, axis)
#define get_group_id(axis) simulator_position(1, axis)
#define get_local_size(axis) simulator_position(2, axis)
#define get_global_size(axis) simulator_position(3, axis)
#define get_global_id(axis) (get_group_id(axis) * get_local_size(axis) + get_local_id(axis))
#define barrier(flags) simulator_barrier()
#define mem_fence(flags) ((void)0)

#define vload_half(i, p) __builtin_load_halff((p) + (i))
#define vstore_half_rte(x, i, p) __builtin_store_halff(x, (p) + (i))
#define isnan(x) __builtin_isnan(x)
#define isinf(x) (__builtin_isinf(x) != 0)

#define ROW static inline __attribute__((overloadable))
#define MATH(name) \
    ROW float name(float x) { return __builtin_##name##f(x); } \
    ROW double name(double x) { return __builtin_##name(x); }
MATH(sqrt) MATH(fabs) MATH(floor) MATH(ceil) MATH(round) MATH(trunc)

#define UPDATE(T, name, next) \
    ROW T name(volatile __global T *p, T v) { T old = *p; *p = next; return old; } \
    ROW T name(volatile __local T *p, T v) { T old = *p; *p = next; return old; }
#define INTEGER(T, U, WIDER, atomic) \
    ROW T min(T a, T b) { return a < b ? a : b; } \
    ROW T max(T a, T b) { return a > b ? a : b; } \
    ROW T clamp(T x, T least, T most) { return min(max(x, least), most); } \
    ROW T popcount(T x) { return __builtin_popcountl((U)x); } \
    ROW T clz(T x) { return (x ? __builtin_clzl((U)x) : 64) - 64 + 8 * sizeof x; } \
    ROW T mul_hi(T a, T b) { return (WIDER)a * b >> 8 * sizeof a; } \
    UPDATE(T, atomic##_add, (U)old + v) UPDATE(T, atomic##_xchg, v) \
    UPDATE(T, atomic##_and, old & v) UPDATE(T, atomic##_or, old | v) UPDATE(T, atomic##_xor, old ^ v) \
    UPDATE(T, atomic##_min, min(old, v)) UPDATE(T, atomic##_max, max(old, v)) \
    ROW T atomic##_cmpxchg(volatile __global T *p, T was, T v) { return atomic##_xchg(p, *p == was ? v : *p); } \
    ROW T atomic##_cmpxchg(volatile __local T *p, T was, T v) { return atomic##_xchg(p, *p == was ? v : *p); }
INTEGER(int, uint, long, atomic)
INTEGER(uint, uint, ulong, atomic)
INTEGER(long, ulong, __int128, atom)
INTEGER(ulong, ulong, unsigned __int128, atom)
#undef ROW
#undef MATH
#undef UPDATE
#undef INTEGER

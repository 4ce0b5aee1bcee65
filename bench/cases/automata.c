/* The CPU's peers for automata: one step under OpenMP. They leave the edges alone, which spares them all boundary work.
 */
typedef unsigned char byte;

#define EACH_CELL                                                                                                      \
    _Pragma("omp parallel for") for (long y = 1; y < n - 1; y++) for (long i = y * n + 1; i < y * n + n - 1; i++)
#define AROUND(f)                                                                                                      \
    (f(a[i - n - 1]) + f(a[i - n]) + f(a[i - n + 1]) + f(a[i - 1]) + f(a[i + 1]) + f(a[i + n - 1]) + f(a[i + n]) +     \
     f(a[i + n + 1]))
#define VALUE(cell) (cell)
#define FIRES(cell) ((cell) == 1)

void life(const byte *restrict a, byte *restrict b, long n) { EACH_CELL b[i] = (byte)(AROUND(VALUE) | a[i]) == 3; }

void a2(const int *restrict a, int *restrict b, long n) { EACH_CELL b[i] = AROUND(VALUE) == 2; }

void brain(const byte *restrict a, byte *restrict b, long n) {
    EACH_CELL b[i] = (byte)((a[i] == 1) * 2 + ((a[i] == 0) & ((byte)AROUND(FIRES) == 2)));
}

void rule30(const byte *restrict a, byte *restrict b, long n) {
#pragma omp parallel for
    for (long i = 1; i < n - 1; i++) b[i] = a[i - 1] ^ (a[i] | a[i + 1]);
}

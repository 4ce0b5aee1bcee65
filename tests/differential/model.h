/* A model of gk programs that shares no code with the compiler: types, values, and trees to generate, run and print.
 *
 * The generator does not avoid errors such as overflow. The reference meets them as it runs, and marks the node as
 * `mended`; that node is then printed in a form that defines the case, and agrees with the plain one on all others. */
#ifndef TESTS_DIFFERENTIAL_MODEL_H
#define TESTS_DIFFERENTIAL_MODEL_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof(array)[0]))

/* Numbers are in the order of their rank in conversions. */
typedef enum base {
    BOOL,
    CHAR,
    UCHAR,
    SHORT,
    USHORT,
    INT,
    ISIZE,
    UINT,
    LONG,
    ULONG,
    HALF,
    FLOAT,
    DOUBLE,
    AFFINE,
    MIXED
} base;

typedef struct type {
    base base;
    int lanes; /* components or fields */
} type;

typedef union number {
    int64_t i; /* sign- or zero-extended */
    double f;
} number;

typedef struct value {
    number lane[4];
} value;

typedef enum boundary { GUARDED, ZERO, CLAMP, WRAP, MIRROR } boundary;

enum { MAX_RANK = 3, MAX_KIDS = 40, MAX_THREADS = 96 };

typedef struct node node;
typedef struct variable variable;

struct variable {
    const char *name;
    type type;
    int rank;
    node *extent[MAX_RANK];
    boundary mode[MAX_RANK];
    bool is_const, is_size, is_shared, is_per_thread;

    /* For the generator. */
    bool is_hidden, is_offset; /* may not be read here; stays within a few of zero */
    const variable *runs_over; /* the size that bounds this index */
    int depth;                 /* its place in the scope */

    /* For the reference. While a forall runs, what it writes goes to `next`. */
    value *data, *next;
    int64_t count;
};

typedef enum kind {
    /* Expressions. */
    LITERAL,
    NAME,      /* of a scalar, or of an array in a whole-array statement */
    ELEMENT,   /* subscripts... */
    FIELD,     /* operand; `style` is the lane */
    OPERATION, /* operands... of an operator or a built-in */
    SELECT,    /* condition, then, else */
    CAST,      /* operand */
    BUILD,     /* lanes... */
    CALL,      /* function, arguments... */
    REDUCTION, /* term, ranges... With no range it covers the array `variable` */
    RANGE,     /* first, end */
    /* Statements. */
    BLOCK,
    DECLARE, /* value? */
    ASSIGN,  /* target, value; `op` is COPY or a compound one's operator */
    IF,      /* condition, then, else? */
    LOOP,    /* body, range */
    FORALL,  /* body, ranges... */
    SCAN,    /* reduction; `variable` gets its prefixes */
    BREAK,
    CONTINUE,
    RETURN, /* value */
    PHASE,  /* a statement that every thread of a block runs, before a barrier */
    LAUNCH, /* kernel */
    /* Declarations: body, list of parameters, ranges... A kernel's parameters are its caller's own variables. */
    FUNCTION,
    KERNEL,       /* with an `over` clause */
    BLOCK_KERNEL, /* with one range of blocks and one of threads */
    PROGRAM
} kind;

typedef enum op {
    COPY,
    ADD,
    SUBTRACT,
    MULTIPLY,
    DIVIDE,
    REMAINDER,
    AND,
    OR,
    XOR,
    LEFT,
    RIGHT,
    LESS,
    AT_MOST,
    GREATER,
    AT_LEAST,
    EQUAL,
    UNEQUAL,
    BOTH,
    EITHER,
    NEGATE,
    INVERT,
    NOT,
    MIN,
    MAX,
    ABS,
    SQRT,
    FLOOR,
    CEIL,
    ROUND,
    TRUNC,
    ISNAN,
    ISINF,
    POPCOUNT,
    CLZ,
    ROTL,
    MULHI,
    BITCAST,
    SUM,
    PRODUCT,
    ANY,
    ALL,
    ARGMIN,
    ARGMAX,
    COMPOSE
} op;

struct node {
    kind kind;
    op op;
    type type;
    variable *variable;
    const char *text; /* a literal's spelling, or a declaration's name */
    number literal;
    int style, count; /* one of several ways to write the same thing; of kids */
    bool is_constant, is_mended;
    bool may_fault; /* a subscript that is never mended, so that a guard must report it */
    node *kids[MAX_KIDS];
};

/* One generated program. It owns all of its memory. */
typedef struct sample {
    uint64_t seed, random;
    node *program, *declarations;
    struct allocation *memory;
} sample;

/* numbers.c */

static inline type scalar(base b) { return (type){b, 1}; }
static inline bool is_floating(base b) { return b >= HALF && b <= DOUBLE; }
static inline bool is_struct(type t) { return t.base >= AFFINE; }
static inline bool is_vector(type t) { return t.lanes > 1 && !is_struct(t); }
bool is_signed(base b);
int bits_of(base b);
base lane_base(type t, int lane);
base promoted(base b);
base common(base a, base b);

/* The type in which an operation works, and that of its result. */
base operand_base(op o, base a, base b);
base result_base(op o, base a, base b);

number convert(number x, base from, base to);

typedef enum verdict { DEFINED, MENDABLE, UNSPECIFIED } verdict;

/* `a` and `b` are of the operand type `t`. Raises `*v` if the language does not define the result. */
number operate(op o, base t, number a, number b, verdict *v);

/* Values in C's layout. */
size_t size_of(type t);
void pack(type t, value v, unsigned char *bytes);

/* memory.c */

void *allocate(sample *s, size_t bytes);
__attribute__((format(printf, 2, 3))) const char *format(sample *s, const char *pattern, ...);
int below(sample *s, int end);
void free_sample(sample *s);

/* programs.c */

sample generate(uint64_t seed);

/* reference.c */

typedef enum outcome { FINISHES, FAULTS, MEANS_NOTHING } outcome;

/* Runs a program on its parameters' `data`. It MEANS_NOTHING if the language leaves the result open, or if it is slow.
 */
outcome run_reference(sample *s);

/* Works out an expression of literals and sizes. */
number evaluate_alone(sample *s, node *expression);

/* print.c */

extern const char PRELUDE[];
void print_sample(FILE *out, const sample *s);

#endif

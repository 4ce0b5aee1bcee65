/* Prints a model as gk. */
#include "model.h"

#include <stdarg.h>

const char PRELUDE[] = "struct affine { uint x, y; };\n"
                       "struct mixed { char x; float y; ushort z; };\n"
                       "affine compose(affine f, affine g) { return affine(f.x * g.x, f.y * g.x + g.y); }\n"
                       "T quotient<T>(T a, T b) { return b == 0 ? a : b < 0 && b == -1 ? T(0ul - ulong(a)) : a / b; }\n"
                       "T rest<T>(T a, T b) { return b == 0 || (b < 0 && b == -1) ? T(0) : a % b; }\n";

static const char *const BASES[] = {"bool", "char",  "uchar", "short", "ushort", "int",    "isize", "uint",
                                    "long", "ulong", "half",  "float", "double", "affine", "mixed"};
static const char *const MODES[] = {"", "zero", "clamp", "wrap", "mirror"};
static const char *const OPS[] = {
    "",    "+",    "-",     "*",       "/",     "%",       "&",     "|",     "^",      "<<",     ">>",
    "<",   "<=",   ">",     ">=",      "==",    "!=",      "&&",    "||",    "-",      "~",      "!",
    "min", "max",  "abs",   "sqrt",    "floor", "ceil",    "round", "trunc", "isnan",  "isinf",  "popcount",
    "clz", "rotl", "mulhi", "bitcast", "sum",   "product", "any",   "all",   "argmin", "argmax", "reduce"};

typedef struct printer {
    FILE *out;
    int indent;
} printer;

static void expression(printer *p, const node *n, bool is_operand);
static void statement(printer *p, const node *n);

/* $e is an expression, $o one as an operand, $l a count and a list of them, $S a statement, $t a type, $s a string. */
static void put(printer *p, const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    for (const char *c = pattern; *c; c++) {
        if (*c != '$') {
            fputc(*c, p->out);
            if (*c == '\n') fprintf(p->out, "%*s", 4 * p->indent, "");
        } else if (*++c == 's') {
            fputs(va_arg(arguments, const char *), p->out);
        } else if (*c == 't') {
            type t = va_arg(arguments, type);
            fprintf(p->out, "%s%.0d", BASES[t.base], is_vector(t) ? t.lanes : 0);
        } else if (*c == 'l') {
            int count = va_arg(arguments, int);
            node *const *items = va_arg(arguments, node *const *);
            for (int i = 0; i < count; i++) put(p, i ? ", $e" : "$e", items[i]);
        } else if (*c == 'S') {
            statement(p, va_arg(arguments, const node *));
        } else {
            expression(p, va_arg(arguments, const node *), *c == 'o');
        }
    }
    va_end(arguments);
}

static void element(printer *p, const node *n) {
    put(p, "$s", n->variable->name);
    for (int axis = 0; axis < n->count; axis++) {
        const node *i = n->kids[axis], *size = n->variable->extent[axis];
        if (!n->is_mended || (n->variable->mode[axis] && !n->style))
            put(p, "[$e]", i);
        else if (axis % 2)
            put(p, "[clamp($e, 0, $o - 1)]", i, size);
        else
            put(p, "[($o % $o + $o) % $o]", i, size, size, size);
    }
}

static void mended(printer *p, const node *n) {
    const node *a = n->kids[0], *b = n->kids[n->count - 1];
    type t = n->type, wraps = {bits_of(t.base) == 32 ? UINT : ULONG, t.lanes};
    type ta = {wraps.base, a->type.lanes}, tb = {wraps.base, b->type.lanes};
    if (n->op == DIVIDE || n->op == REMAINDER)
        put(p, "$s($t($e), $t($e))", n->op == DIVIDE ? "quotient" : "rest", t, a, t, b);
    else if (n->op == NEGATE)
        put(p, t.base == ISIZE ? "$t(int(-$t($e)))" : "$t(-$t($e))", t, wraps, a);
    else
        put(p, t.base == ISIZE ? "$t(int($t($e) $s $t($e)))" : "$t($t($e) $s $t($e))", t, ta, a, OPS[n->op], tb, b);
}

static void operation(printer *p, const node *n) {
    if (n->is_mended)
        mended(p, n);
    else if (n->op == BITCAST)
        put(p, "bitcast($t, $e)", n->type, n->kids[0]);
    else if (n->op >= MIN)
        put(p, "$s($l)", OPS[n->op], n->count, n->kids);
    else if (n->count == 1)
        put(p, "$s$o", OPS[n->op], n->kids[0]);
    else
        put(p, "$o $s $o", n->kids[0], OPS[n->op], n->kids[1]);
}

static void reduction(printer *p, const node *n, const char *name) {
    put(p, "$s($s$e", name, n->op == COMPOSE ? "compose, affine(1, 0), " : "", n->kids[0]);
    put(p, n->count > 1 ? " for $l)" : ")", n->count - 1, n->kids + 1);
}

static void range(printer *p, const node *n) {
    const node *first = n->kids[0];
    if (first->kind != LITERAL || first->literal.i) put(p, "$o <= ", first);
    put(p, "$s < $o", n->variable->name, n->kids[1]);
}

static void expression(printer *p, const node *n, bool is_operand) {
    bool is_bracketed = is_operand && (n->kind == SELECT || (n->kind == OPERATION && n->op < MIN && !n->is_mended) ||
                                       (n->kind == LITERAL && n->text[0] == '-'));
    if (is_bracketed) put(p, "(");
    switch (n->kind) {
    case LITERAL: put(p, "$s", n->text); break;
    case FIELD: put(p, "$o.$s", n->kids[0], (char[]){"xyzw"[n->style], 0}); break;
    case OPERATION: operation(p, n); break;
    case SELECT: put(p, "$o ? $o : $o", n->kids[0], n->kids[1], n->kids[2]); break;
    case CAST:
    case BUILD: put(p, "$t($l)", n->type, n->count, n->kids); break;
    case CALL: put(p, "$s($l)", n->kids[0]->text, n->count - 1, n->kids + 1); break;
    case REDUCTION: reduction(p, n, OPS[n->op]); break;
    case RANGE: range(p, n); break;
    default: element(p, n);
    }
    if (is_bracketed) put(p, ")");
}

static void declarator(printer *p, const variable *v) {
    put(p, "$s$t $s", v->is_shared ? "shared " : "", v->type, v->name);
    for (int axis = 0; axis < v->rank; axis++) put(p, "[$e]", v->extent[axis]);
    for (int axis = 0; axis < v->rank && v->mode[axis]; axis++) put(p, " $s", MODES[v->mode[axis]]);
}

static void block(printer *p, const node *n) {
    p->indent++;
    put(p, "{");
    for (int i = 0; i < n->count; i++) put(p, "\n$S", n->kids[i]);
    p->indent--;
    put(p, "\n}");
}

static void loop(printer *p, const node *n) {
    const node *r = n->kids[1], *first = r->kids[0], *end = r->kids[1], *body = n->kids[0];
    const char *i = r->variable->name;
    type t = r->variable->type;
    if (n->style == 1)
        put(p, "{ $t $s = $o - 1; while ($s + 1 < $o) { $s++; $S } }", t, i, first, i, end, i, body);
    else if (n->style == 2)
        put(p, "{ $t $s = $o - 1; if ($s + 1 < $o) do { ++$s; $S } while ($s + 1 < $o); }", t, i, first, i, end, i,
            body, i, end);
    else
        put(p, "for ($t $s = $e; $s < $o; $s++) $S", t, i, first, i, end, i, body);
}

static void statement(printer *p, const node *n) {
    node *const *kids = n->kids;
    switch (n->kind) {
    case BLOCK: block(p, n); break;
    case DECLARE:
        declarator(p, n->variable);
        put(p, n->count ? " = $e;" : ";", kids[0]);
        break;
    case ASSIGN: put(p, "$e $s= $e;", kids[0], OPS[n->op], kids[1]); break;
    case IF: put(p, n->count > 2 ? "if ($e) $S else $S" : "if ($e) $S", kids[0], kids[1], kids[2]); break;
    case LOOP: loop(p, n); break;
    case FORALL: put(p, "forall ($l) $S", n->count - 1, kids + 1, kids[0]); break;
    case SCAN:
        put(p, "$s = ", n->variable->name);
        reduction(p, kids[0], kids[0]->op == SUM ? "cumsum" : "scan");
        put(p, ";");
        break;
    case PHASE: put(p, "$S\nbarrier();", kids[0]); break;
    case LAUNCH: put(p, "$s($l);", kids[0]->text, kids[0]->kids[1]->count, kids[0]->kids[1]->kids); break;
    case RETURN: put(p, "return $e;", kids[0]); break;
    default: put(p, n->kind == BREAK ? "break;" : "continue;");
    }
}

static void declaration(printer *p, const node *n) {
    if (n->kind == FUNCTION)
        put(p, "$t $s(", n->type, n->text);
    else
        put(p, "$s $s(", n->kind == PROGRAM ? "program" : "kernel", n->text);
    for (int i = 0; i < n->kids[1]->count; i++) {
        const node *parameter = n->kids[1]->kids[i];
        put(p, "$s$s", i ? ", " : "", parameter->variable->rank && parameter->is_constant ? "const " : "");
        declarator(p, parameter->variable);
    }
    if (n->kind == BLOCK_KERNEL)
        put(p, ") blocks ($e) threads ($e", n->kids[2], n->kids[3]);
    else if (n->kind == KERNEL)
        put(p, ") over ($l", n->count - 2, n->kids + 2);
    put(p, ") $S\n", n->kids[0]);
}

void print_sample(FILE *out, const sample *s) {
    for (int i = 0; i < s->declarations->count; i++) declaration(&(printer){out}, s->declarations->kids[i]);
}

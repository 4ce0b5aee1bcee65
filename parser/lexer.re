/* The lexer, for re2c. It reports what C has and gk lacks, and goes on as if the likeliest meaning were written. */
#include "grammar.h"
#include "support/text.h"

#include <string.h>

enum { SKIP = -1 };

static gki_span span_from(const gki_parser *p, const unsigned char *start) {
    const unsigned char *text = (const unsigned char *)p->source.text;
    return (gki_span){p->source.start + (uint32_t)(start - text), p->source.start + (uint32_t)(p->cursor - text)};
}

static int refuse(gki_parser *p, gki_span span, const char *hint) {
    gki_report(p->cx, span, "gk has no '%.40s'", gki_span_text(p, span));
    gki_hint("%s", hint);
    return SKIP;
}

static int name(gki_parser *p, GKI_YYSTYPE *value, gki_span span, const char *text) {
    value->node = gki_placed(gki_name(p->cx, text ? text : gki_span_text(p, span)), span);
    return TOKEN_NAME;
}

static int long_type_name(gki_parser *p, GKI_YYSTYPE *value, gki_span span) {
    const char *words = gki_span_text(p, span), *stem = "int";
    static const char *const STEMS[] = {"long", "short", "char", "double"};
    for (size_t i = 0; i < GKI_COUNT(STEMS); i++)
        if (strstr(words, STEMS[i])) stem = STEMS[i];
    const char *type = gki_format(p->cx, "%s%s", strstr(words, "unsigned") ? "u" : "", stem);
    refuse(p, span, gki_format(p->cx, "a type's name is one word: write '%s'", type));
    return name(p, value, span, type);
}

/* Line ends inside a comment become '\n', and spaces before them go, so that any editor's file gives one tree. */
static int comment(gki_parser *p, gki_span span) {
    gki_text text = {.cx = p->cx};
    for (const char *c = gki_span_text(p, span);; c++) {
        size_t length = strcspn(c, "\r\n"), kept = length;
        while (kept > 0 && (c[kept - 1] == ' ' || c[kept - 1] == '\t')) kept--;
        gki_append_bytes(&text, c, kept);
        c += length;
        if (!*c) break;
        if (c[0] == '\r' && c[1] == '\n') c++;
        gki_append(&text, "\n");
    }
    GKI_PUSH(p->cx, &p->comments, gki_placed(gki_make_named(p->cx, GK_COMMENT, gki_string(&text), 0, NULL), span));
    return SKIP;
}

static int bracket(gki_parser *p, gki_span span, int token, int change) {
    p->brackets += change;
    if (p->brackets > GKI_MAX_NESTING + 8) gki_fail(p->cx, span, "nesting is deeper than %d", GKI_MAX_NESTING);
    return token;
}

static int stray(gki_parser *p, gki_span span, const unsigned char *start) {
    if (start[0] == '\0' || start[0] >= 0xfe)
        gki_fail(p->cx, span, "this is not UTF-8 text; if it is UTF-16, save it again as UTF-8");
    gki_report(p->cx, span, "this character cannot stand here");
    if (start[0] >= 0x80) gki_hint("outside comments and strings, source is ASCII; retype pasted quotes and dashes");
    return SKIP;
}

static int operator(GKI_YYSTYPE *value, int token, gki_operator op) {
    value->op = op;
    return token;
}

static int next_token(gki_parser *p, GKI_YYSTYPE *value, gki_span *span) {
    const unsigned char *start = p->cursor, *marker = start;
#define HERE (*span = span_from(p, start))
#define TOKEN(kind) (HERE, (kind))
    /*!re2c
    re2c:define:YYCTYPE = "unsigned char";
    re2c:define:YYCURSOR = "p->cursor";
    re2c:define:YYLIMIT = "p->limit";
    re2c:define:YYMARKER = "marker";
    re2c:yyfill:enable = 0;
    re2c:eof = 0;

    blank = [ \t]+;
    word = [A-Za-z_][A-Za-z_0-9]*;
    digits = [0-9]+;
    exponent = [eE] [+-]? digits;
    hex = [0-9a-fA-F];
    integer = (digits | '0x' hex+ | '0b' [01]+) ('u' | 'l' | 'll' | 'ul' | 'ull' | 'lu' | 'llu')?;
    floating = ((digits "." [0-9]* | "." digits) exponent? | digits exponent | '0x' hex* "."? hex* 'p' [+-]? digits) 'f'?;
    width = "char" | "short" | "int" | "long";
    line = [^\r\n\x00];

    $ { return TOKEN(TOKEN_END); }
    ([ \t\r\n\f\v] | "\xef\xbb\xbf" | "\xc2\xa0")+ { return SKIP; }
    "//" line* { return comment(p, HERE); }
    "/*" ([^*\x00] | "*"+ [^*/\x00])* "*"+ "/" { return comment(p, HERE); }
    "/*" { gki_fail(p->cx, HERE, "this comment is never closed"); }

    "break" { return TOKEN(TOKEN_BREAK); }
    "const" { return TOKEN(TOKEN_CONST); }
    "continue" { return TOKEN(TOKEN_CONTINUE); }
    "do" { return TOKEN(TOKEN_DO); }
    "else" { return TOKEN(TOKEN_ELSE); }
    "for" { return TOKEN(TOKEN_FOR); }
    "forall" { return TOKEN(TOKEN_FORALL); }
    "if" { return TOKEN(TOKEN_IF); }
    "import" { return TOKEN(TOKEN_IMPORT); }
    "kernel" { return TOKEN(TOKEN_KERNEL); }
    "program" { return TOKEN(TOKEN_PROGRAM); }
    "return" { return TOKEN(TOKEN_RETURN); }
    "shared" { return TOKEN(TOKEN_SHARED); }
    "struct" { return TOKEN(TOKEN_STRUCT); }
    "texture" { return TOKEN(TOKEN_TEXTURE); }
    "typedef" { return TOKEN(TOKEN_TYPEDEF); }
    "while" { return TOKEN(TOKEN_WHILE); }
    "true" | "false" {
        value->node = gki_placed(gki_literal(p->cx, GK_BOOL, gki_integer_value(*start == 't')), HERE);
        return TOKEN_LITERAL;
    }

    (("unsigned" | "signed") (blank width)* | ("long" | "short") (blank ("int" | "long" | "double"))+) / [^A-Za-z_0-9] {
        return long_type_name(p, value, HERE);
    }
    "switch" | "case" | "default" { refuse(p, HERE, "use 'if' and 'else if'"); gki_raise(p->cx); }
    "goto" { refuse(p, HERE, "use a loop with 'break' or 'continue', or a function"); gki_raise(p->cx); }
    "enum" { refuse(p, HERE, "use constants: const int RED = 0, GREEN = 1;"); gki_raise(p->cx); }
    "union" { refuse(p, HERE, "use bitcast(T, x) to read a value's bits as another type"); gki_raise(p->cx); }
    "sizeof" { refuse(p, HERE, "an array's size has a name, such as the n of x[n]"); gki_raise(p->cx); }
    "static" | "inline" | "extern" | "register" | "volatile" | "restrict" | "__restrict__" | "__device__" | "__host__" {
        return refuse(p, HERE, "leave it out");
    }
    "__global" | "__local" | "__constant" { return refuse(p, HERE, "leave it out: address spaces are worked out"); }
    ("__global__" | "__kernel") (blank "void")? { refuse(p, HERE, "write 'kernel name(...) over (i < n)'"); return TOKEN_KERNEL; }
    "__shared__" { refuse(p, HERE, "write 'shared'"); return TOKEN_SHARED; }
    "#" line* {
        p->cursor = start + 1 + strspn((const char *)start + 1, "abcdefghijklmnopqrstuvwxyz");
        refuse(p, HERE, start[1] == 'i' && start[2] == 'n' ? "there is no preprocessor: write import \"file.gk\";"
                                                           : "there is no preprocessor: write const int N = 256; or a function");
        p->cursor += strcspn((const char *)p->cursor, "\r\n");
        return SKIP;
    }

    word { return name(p, value, HERE, NULL); }
    "$" word { return p->holes ? name(p, value, HERE, NULL) : stray(p, HERE, start); }
    integer { value->node = gki_read_integer(p, HERE); return TOKEN_LITERAL; }
    floating { value->node = gki_read_floating_literal(p, HERE); return TOKEN_LITERAL; }
    (integer | floating) [A-Za-z_0-9]+ { gki_fail(p->cx, HERE, "this is not a number"); }
    ["] ((line \ ["\\]) | "\\" line)* ["] { value->node = gki_read_quoted(p, HERE); return TOKEN_STRING; }
    ['] ((line \ ['\\]) | "\\" line)* ['] { value->node = gki_read_quoted(p, HERE); return TOKEN_LITERAL; }
    ["'] { gki_fail(p->cx, HERE, "this quote is never closed"); }

    "+=" { return TOKEN(operator(value, TOKEN_COMPOUND, GKI_ADD)); }
    "-=" { return TOKEN(operator(value, TOKEN_COMPOUND, GKI_SUB)); }
    "*=" { return TOKEN(operator(value, TOKEN_COMPOUND, GKI_MUL)); }
    "/=" { return TOKEN(operator(value, TOKEN_COMPOUND, GKI_DIV)); }
    "%=" { return TOKEN(operator(value, TOKEN_COMPOUND, GKI_MOD)); }
    "&=" { return TOKEN(operator(value, TOKEN_COMPOUND, GKI_BIT_AND)); }
    "|=" { return TOKEN(operator(value, TOKEN_COMPOUND, GKI_BIT_OR)); }
    "^=" { return TOKEN(operator(value, TOKEN_COMPOUND, GKI_BIT_XOR)); }
    "<<=" { return TOKEN(operator(value, TOKEN_COMPOUND, GKI_SHL)); }
    ">>=" { return TOKEN(operator(value, TOKEN_COMPOUND, GKI_SHR)); }
    "++" { return TOKEN(operator(value, TOKEN_STEP, GKI_ADD)); }
    "--" { return TOKEN(operator(value, TOKEN_STEP, GKI_SUB)); }
    "||" { return TOKEN(TOKEN_OR); }
    "&&" { return TOKEN(TOKEN_AND); }
    "==" { return TOKEN(TOKEN_EQ); }
    "!=" { return TOKEN(TOKEN_NE); }
    "<=" { return TOKEN(TOKEN_LE); }
    ">=" { return TOKEN(TOKEN_GE); }
    "<<" { return TOKEN(TOKEN_SHL); }
    ">>" { return TOKEN(TOKEN_SHR); }
    "->" { return TOKEN(TOKEN_ARROW); }
    [([{] { return bracket(p, HERE, *start, 1); }
    [)\]}] { return bracket(p, HERE, *start, -1); }
    [-+*/%&|^~!<>=?:;,.] { return TOKEN(*start); }
    [\xc0-\xfd] [\x80-\xbf]* { return stray(p, HERE, start); }
    * { return stray(p, HERE, start); }
    */
}

int gki_yylex(GKI_YYSTYPE *value, gki_span *span, gki_parser *p) {
    int kind = p->first_token;
    p->first_token = SKIP;
    *span = span_from(p, p->cursor);
    while (kind == SKIP) kind = next_token(p, value, span);
    p->previous = p->latest;
    p->latest = (gki_token){kind, *span};
    return kind;
}

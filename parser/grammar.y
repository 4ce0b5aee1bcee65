/* The grammar, for Bison. It needs no feedback to the lexer: types, clause words and boundary modes are plain names,
 * and a statement never starts with a general expression. The first token selects what is read. */
%require "3.8"
%define api.pure full
%define api.prefix {gki_yy}
%define api.token.prefix {TOKEN_}
%define api.location.type {gki_span}
%define parse.error custom
%define parse.lac full
%locations
%param {gki_parser *p}
%expect 0

%code requires {
#include "parser/syntax.h"
}

%code provides {
int gki_yylex(GKI_YYSTYPE *value, gki_span *span, gki_parser *p);
}

%code {
#include "support/text.h"

#include <string.h>

/* The stacks live in the arena, so a raise from an action leaks nothing. */
#define GROW(stack, bytes) (*(stack) = memcpy(gki_allocate(p->cx, 2 * (size_t)(bytes)), *(stack), (size_t)(bytes)))
#define yyoverflow(message, states, state_bytes, values, value_bytes, spans, span_bytes, depth)                        \
    if ((*(depth) *= 2) > 16 * GKI_MAX_NESTING) YYNOMEM;                                                               \
    GROW(states, state_bytes), GROW(values, value_bytes), GROW(spans, span_bytes)
#define YYINITDEPTH 120
#define YYLLOC_DEFAULT(whole, parts, count)                                                                            \
    ((whole) = (gki_span){(count) ? YYRHSLOC(parts, 1).begin : YYRHSLOC(parts, 0).end, YYRHSLOC(parts, count).end})

#define NONE ((gki_nodes){0})
#define ADD(nodes, node) gki_appended(p, nodes, node)
#define LIST(nodes) gki_list(p->cx, &(nodes))
#define NOTHING gki_nothing(p->cx)
#define MAKE(span, kind, ...) gki_placed(gki_make(p->cx, kind, GKI_KIDS(__VA_ARGS__)), span)
#define BINARY(span, op, left, right) gki_placed(gki_binary(GKI_##op, left, right), span)
#define UNARY(span, op, operand) gki_placed(gki_unary(GKI_##op, operand), span)

static gk_node *named(gk_node *node, const gk_node *name) {
    gki_check_declared_name(name);
    node->name = name->name;
    return node;
}

static gk_node *type_name(const gk_node *name) {
    return gki_placed(gki_make_named(name->cx, GK_TYPE_NAME, name->name, 0, NULL), name->span);
}

static gk_node *void_type(gk_context *cx) { return type_name(gki_name(cx, "void")); }

static void yyerror(const gki_span *span, gki_parser *p, const char *message) {
    (void)message;
    gki_fail(p->cx, *span, "nesting is deeper than %d", GKI_MAX_NESTING);
}
}

%union {
    gk_node *node;
    gki_nodes nodes;
    gki_operator op;
    gki_specifier specifier;
    gki_declarator declarator;
}

%token END 0 "the end of the text"
%token READ_MODULE READ_STATEMENTS READ_EXPRESSION
%token <node> NAME "a name" LITERAL "a number" STRING "a string"
%token <op> COMPOUND "an assignment" STEP "'++' or '--'"
%token BREAK "'break'" CONST "'const'" CONTINUE "'continue'" DO "'do'" ELSE "'else'" FOR "'for'" FORALL "'forall'"
%token IF "'if'" IMPORT "'import'" KERNEL "'kernel'" PROGRAM "'program'" RETURN "'return'" SHARED "'shared'"
%token TEXTURE "'texture'" STRUCT "'struct'" TYPEDEF "'typedef'" WHILE "'while'"
%token OR "'||'" AND "'&&'" EQ "'=='" NE "'!='" LE "'<='" GE "'>='" SHL "'<<'" SHR "'>>'" ARROW "'->'"

%type <node> declaration kernel fields parameter block statement simple place range maybe_expression initialiser
%type <node> maybe_initialiser expression binary shift unary operand postfix call strings
%type <nodes> declarations field_list generics type_names parameters parameter_list clauses statements variables
%type <nodes> for_start for_steps simples ranges extents modes initialisers arguments
%type <op> below
%type <specifier> specifier
%type <declarator> declarator

%precedence THEN
%precedence ELSE
%left OR
%left AND
%left '|'
%left '^'
%left '&'
%left EQ NE
%left '<' '>' LE GE
%left SHL SHR
%left '+' '-'
%left '*' '/' '%'

%%

start
    : READ_MODULE declarations      { p->result = gki_close_block(p, GK_MODULE, $2, (gki_span){@1.begin, UINT32_MAX}); }
    | READ_STATEMENTS statements    { p->result = gki_close_block(p, GK_LIST, $2, (gki_span){@1.begin, UINT32_MAX}); }
    | READ_EXPRESSION expression    { p->result = $2; }
    ;

declarations
    : %empty                        { $$ = NONE; }
    | declarations declaration      { $$ = ADD($1, $2); }
    | declarations error block      { $$ = $1; }
    | declarations error ';'        { $$ = $1; }
    ;

declaration
    : ';'                           { $$ = NOTHING; }
    | IMPORT STRING ';'             { $$ = gki_placed(gki_make_named(p->cx, GK_IMPORT, $2->name, 0, NULL), @$); }
    | STRUCT NAME fields ';'        { $$ = gki_placed(named($3, $2), @$); }
    | TYPEDEF STRUCT fields NAME ';' { $$ = gki_placed(named($3, $4), @$); }
    | TYPEDEF STRUCT NAME fields NAME ';' { $$ = gki_placed(named($4, $5), @$); }
    | TYPEDEF specifier NAME ';'    { $$ = named(MAKE(@$, GK_TYPEDEF, $2.type), $3); }
    | variables ';'                 { $$ = LIST($1); }
    | kernel
    | PROGRAM NAME generics parameters block
        { $$ = named(MAKE(@$, GK_PROGRAM, LIST($3), void_type(p->cx), LIST($4), NOTHING, $5), $2); }
    | specifier NAME generics parameters block
        { $$ = named(MAKE(@$, GK_FUNCTION, LIST($3), $1.type, LIST($4), NOTHING, $5), $2); }
    | specifier NAME generics parameters ';'
        {
            gki_report(p->cx, @2, "gk has no prototypes");
            gki_hint("declarations come in any order: leave this one out");
            $$ = NOTHING;
        }
    | specifier '*' NAME parameters { gki_fail(p->cx, @2, "a function cannot return a pointer"); $$ = NULL; }
    ;

kernel
    : KERNEL NAME generics parameters clauses block
        { $$ = named(MAKE(@$, GK_KERNEL, LIST($3), void_type(p->cx), LIST($4), gki_close_launch(p, $5), $6), $2); }
    ;

fields: '{' field_list '}'          { $$ = gki_close_block(p, GK_STRUCT, $2, @$); } ;

field_list
    : %empty                        { $$ = NONE; }
    | field_list variables ';'      { $$ = ADD($1, LIST($2)); }
    ;

generics
    : %empty                        { $$ = NONE; }
    | '<' type_names '>'            { $$ = $2; }
    ;

type_names
    : NAME                          { $$ = ADD(NONE, named(type_name($1), $1)); }
    | type_names ',' NAME           { $$ = ADD($1, named(type_name($3), $3)); }
    ;

parameters
    : '(' ')'                       { $$ = NONE; }
    | '(' parameter_list ')'        { $$ = $2; }
    ;

parameter_list
    : parameter                     { $$ = ADD(NONE, $1); }
    | parameter_list ',' parameter  { $$ = ADD($1, $3); }
    ;

parameter
    : specifier declarator          { $$ = gki_placed(gki_declare(p, GK_PARAMETER, $1, $2, NULL), @2); }
    | NAME
        {
            if ($1->name[0] != '$' && strcmp($1->name, "void") != 0)
                gki_report(p->cx, @1, "a parameter needs a type and a name");
            $$ = $1->name[0] == '$' ? $1 : NOTHING;
        }
    ;

clauses
    : %empty                        { $$ = NONE; }
    | clauses NAME '(' ranges ')'   { $$ = ADD($1, gki_placed(gki_call(p->cx, $2->name, $4.count, $4.items), @2)); }
    ;

specifier
    : NAME                          { $$ = (gki_specifier){type_name($1), 0}; }
    | NAME CONST                    { $$ = (gki_specifier){type_name($1), GKI_CONST}; }
    | STRUCT NAME                   { $$ = (gki_specifier){type_name($2), 0}; }
    | CONST specifier               { $$ = $2; $$.flags |= GKI_CONST; }
    | SHARED specifier              { $$ = $2; $$.flags |= GKI_SHARED; }
    | TEXTURE specifier             { $$ = $2; $$.flags |= GKI_TEXTURE | GKI_CONST; }
    ;

declarator
    : NAME                          { $$ = (gki_declarator){.name = $1}; }
    | '*' NAME                      { $$ = (gki_declarator){.name = $2, .is_pointer = true}; }
    | NAME extents modes            { $$ = (gki_declarator){$1, $2, $3, false}; }
    ;

extents
    : '[' maybe_expression ']'          { $$ = NONE; GKI_PUSH(p->cx, &$$, $2); }
    | extents '[' maybe_expression ']'  { $$ = $1; GKI_PUSH(p->cx, &$$, $3); }
    ;

modes
    : %empty                        { $$ = NONE; }
    | modes NAME                    { $$ = ADD($1, $2); }
    ;

variables
    : specifier declarator maybe_initialiser
        { $$ = ADD(NONE, gki_placed(gki_declare(p, GK_VARIABLE, $1, $2, $3), @$)); }
    | variables ',' declarator maybe_initialiser
        { $$ = ADD($1, gki_placed(gki_declare_next(p, $1, $3, $4), (gki_span){@3.begin, @4.end})); }
    ;

maybe_initialiser
    : %empty                        { $$ = NULL; }
    | '=' initialiser               { $$ = $2; }
    ;

initialiser
    : expression
    | '{' '}'                       { $$ = gki_placed(gki_make(p->cx, GK_BRACES, 0, NULL), @$); }
    | '{' initialisers '}'          { $$ = MAKE(@$, GK_BRACES, LIST($2)); }
    | '{' initialisers ',' '}'      { $$ = MAKE(@$, GK_BRACES, LIST($2)); }
    ;

initialisers
    : initialiser                   { $$ = ADD(NONE, $1); }
    | initialisers ',' initialiser  { $$ = ADD($1, $3); }
    ;

block
    : '{' statements '}'            { $$ = gki_close_block(p, GK_BLOCK, $2, @$); }
    | '{' statements error '}'      { $$ = gki_close_block(p, GK_BLOCK, $2, @$); }
    ;

statements
    : %empty                        { $$ = NONE; }
    | statements statement          { $$ = ADD($1, $2); }
    | statements variables ';'      { $$ = ADD($1, LIST($2)); }
    | statements error ';'          { $$ = $1; }
    | statements error block        { $$ = $1; }
    ;

/* A kernel is a statement only in a schedule's template, where it is launched on the spot. */
statement
    : block
    | kernel
    | ';'                           { $$ = NOTHING; }
    | simple ';'
    | IF '(' expression ')' statement %prec THEN        { $$ = MAKE(@$, GK_IF, $3, $5, NOTHING); }
    | IF '(' expression ')' statement ELSE statement    { $$ = MAKE(@$, GK_IF, $3, $5, $7); }
    | WHILE '(' expression ')' statement                { $$ = MAKE(@$, GK_WHILE, $3, $5); }
    | DO statement WHILE '(' expression ')' ';'         { $$ = MAKE(@$, GK_DO, $2, $5); }
    | FORALL '(' ranges ')' statement                   { $$ = MAKE(@$, GK_FORALL, LIST($3), $5); }
    | FOR '(' for_start ';' maybe_expression ';' for_steps ')' statement
        { $$ = MAKE(@$, GK_FOR, LIST($3), $5, LIST($7), $9); }
    | BREAK ';'                     { $$ = gki_placed(gki_make(p->cx, GK_BREAK, 0, NULL), @$); }
    | CONTINUE ';'                  { $$ = gki_placed(gki_make(p->cx, GK_CONTINUE, 0, NULL), @$); }
    | RETURN maybe_expression ';'   { $$ = MAKE(@$, GK_RETURN, $2); }
    ;

for_start: for_steps | variables ;

for_steps
    : %empty                        { $$ = NONE; }
    | simples
    ;

simples
    : simple                        { $$ = ADD(NONE, $1); }
    | simples ',' simple            { $$ = ADD($1, $3); }
    ;

simple
    : place '=' expression          { $$ = gki_placed(gki_assign(GKI_NO_OPERATOR, $1, $3), @$); }
    | place COMPOUND expression     { $$ = gki_placed(gki_assign($2, $1, $3), @$); }
    | postfix STEP                  { $$ = gki_placed(gki_step($1, $2), @$); }
    | STEP place                    { $$ = gki_placed(gki_step($2, $1), @$); }
    | postfix
    | '*' unary STEP
        {
            gki_report(p->cx, @$, "gk has no '*p++'");
            gki_hint("write (*p)++ to change the element, or use *p and then p++ as a statement of its own");
            gki_raise(p->cx);
            $$ = NULL;
        }
    ;

place
    : postfix
    | '*' unary                     { $$ = UNARY(@$, DEREF, $2); }
    ;

ranges
    : range                         { $$ = ADD(NONE, $1); }
    | ranges ',' range              { $$ = ADD($1, $3); }
    ;

range
    : shift below shift             { $$ = gki_placed(gki_close_range(p, NULL, GKI_LE, $1, $2, $3), @$); }
    | shift below shift below shift { $$ = gki_placed(gki_close_range(p, $1, $2, $3, $4, $5), @$); }
    | shift
        {
            if ($1->kind != GK_NAME || $1->name[0] != '$') gki_fail(p->cx, @1, "a range is i < n, or first <= i < end");
            $$ = $1;
        }
    ;

below
    : '<'                           { $$ = GKI_LT; }
    | LE                            { $$ = GKI_LE; }
    ;

maybe_expression
    : %empty                        { $$ = NOTHING; }
    | expression
    ;

expression
    : binary
    | binary '?' expression ':' expression  { $$ = MAKE(@$, GK_SELECT, $1, $3, $5); }
    ;

binary
    : shift
    | binary OR binary              { $$ = BINARY(@$, OR, $1, $3); }
    | binary AND binary             { $$ = BINARY(@$, AND, $1, $3); }
    | binary '|' binary             { $$ = BINARY(@$, BIT_OR, $1, $3); }
    | binary '^' binary             { $$ = BINARY(@$, BIT_XOR, $1, $3); }
    | binary '&' binary             { $$ = BINARY(@$, BIT_AND, $1, $3); }
    | binary EQ binary              { $$ = BINARY(@$, EQ, $1, $3); }
    | binary NE binary              { $$ = BINARY(@$, NE, $1, $3); }
    | binary '<' binary             { $$ = BINARY(@$, LT, $1, $3); }
    | binary '>' binary             { $$ = BINARY(@$, GT, $1, $3); }
    | binary LE binary              { $$ = BINARY(@$, LE, $1, $3); }
    | binary GE binary              { $$ = BINARY(@$, GE, $1, $3); }
    ;

shift
    : unary
    | shift SHL shift               { $$ = BINARY(@$, SHL, $1, $3); }
    | shift SHR shift               { $$ = BINARY(@$, SHR, $1, $3); }
    | shift '+' shift               { $$ = BINARY(@$, ADD, $1, $3); }
    | shift '-' shift               { $$ = BINARY(@$, SUB, $1, $3); }
    | shift '*' shift               { $$ = BINARY(@$, MUL, $1, $3); }
    | shift '/' shift               { $$ = BINARY(@$, DIV, $1, $3); }
    | shift '%' shift               { $$ = BINARY(@$, MOD, $1, $3); }
    ;

unary
    : operand
    | '-' unary                     { $$ = UNARY(@$, NEG, $2); }
    | '+' unary                     { $$ = UNARY(@$, PLUS, $2); }
    | '*' unary                     { $$ = UNARY(@$, DEREF, $2); }
    | '&' unary                     { $$ = UNARY(@$, ADDRESS, $2); }
    ;

/* What a cast can apply to: after `(T)`, any of + - * & would be a binary operator. */
operand
    : postfix
    | '!' unary                     { $$ = UNARY(@$, NOT, $2); }
    | '~' unary                     { $$ = UNARY(@$, BIT_NOT, $2); }
    | '(' expression ')' operand    { $$ = gki_placed(gki_cast_syntax($2, $4), @$); }
    ;

postfix
    : NAME
    | LITERAL
    | strings
    | call                          { $$ = gki_placed($1, @$); }
    | '(' expression ')'            { $$ = $2; $$->flags |= GKI_PARENS; }
    | postfix '[' expression ']'    { $$ = gki_placed(gki_index($1, $3), @$); }
    | postfix '.' NAME              { $$ = gki_placed(gki_field($1, $3->name), @$); }
    | postfix ARROW NAME            { $$ = gki_placed(gki_field(UNARY(@1, DEREF, $1), $3->name), @$); }
    ;

strings
    : STRING
    | strings STRING { $$ = gki_placed(gki_string_literal(p->cx, gki_format(p->cx, "%s%s", $1->name, $2->name)), @$); }
    ;

call
    : NAME '(' ')'                  { $$ = gki_call(p->cx, $1->name, 0, NULL); }
    | NAME '(' arguments ')'        { $$ = gki_call(p->cx, $1->name, $3.count, $3.items); }
    | NAME '(' arguments FOR ranges ')'
        {
            gk_node **term = &$3.items[$3.count - 1];
            *term = MAKE(((gki_span){(*term)->span.begin, @5.end}), GK_GENERATOR, LIST($5), *term);
            $$ = gki_call(p->cx, $1->name, $3.count, $3.items);
        }
    ;

arguments
    : expression                    { $$ = ADD(NONE, $1); }
    | arguments ',' expression      { $$ = ADD($1, $3); }
    ;

%%

static bool expects(const yysymbol_kind_t *expected, int count, int token) {
    for (int i = 0; i < count; i++)
        if (expected[i] == YYTRANSLATE(token)) return true;
    return false;
}

static void suggest(const gki_parser *p, bool in_expression) {
    int found = p->latest.kind;
    if (found == '=' || found == TOKEN_COMPOUND || found == TOKEN_STEP)
        gki_hint("an assignment, '++' included, is a statement of its own%s", found == '=' ? "; to compare, use ==" : "");
    else if (found == ')' && p->previous.kind == '*')
        gki_hint("pointers cannot be cast; bitcast(T, x) reads a value's bits as another type");
    else if (found == '*' && p->previous.kind == '*')
        gki_hint(in_expression ? "write pow(x, y) for a power" : "pointers cannot be stored, so none points to another");
    else if (found >= TOKEN_BREAK && found <= TOKEN_WHILE && p->previous.kind == TOKEN_NAME)
        gki_hint("'%s' is reserved, so it cannot be a name", gki_span_text(p, p->latest.span));
}

static int yyreport_syntax_error(const yypcontext_t *context, gki_parser *p) {
    static const int CLOSERS[] = {';', ')', ']', ':', '{', '}'};
    yysymbol_kind_t expected[YYNTOKENS];
    int count = yypcontext_expected_tokens(context, expected, YYNTOKENS);
    gki_span span = p->latest.span;
    const char *found = gki_format(p->cx, "'%.40s'", gki_span_text(p, span)), *wanted = NULL;
    if (p->latest.kind == TOKEN_END) found = "the end of the text";
    bool in_expression = expects(expected, count, '!');
    if (in_expression) wanted = "an expression";
    if (expects(expected, count, TOKEN_WHILE) && count > 1) wanted = p->latest.kind == TOKEN_END ? "'}'" : "a statement";
    if (expects(expected, count, TOKEN_PROGRAM)) wanted = "a declaration";
    for (size_t i = 0; !wanted && i < GKI_COUNT(CLOSERS); i++)
        if (expects(expected, count, CLOSERS[i]) && !(expects(expected, count, TOKEN_NAME) && count < 4)) {
            wanted = gki_format(p->cx, "'%c'", CLOSERS[i]);
            /* What is missing belongs after the last token, which may be lines before the next. */
            if (gki_locate(p->cx, span.begin).line > gki_locate(p->cx, p->previous.span.end).line)
                span = (gki_span){p->previous.span.end, p->previous.span.end};
        }
    if (!wanted) wanted = expects(expected, count, TOKEN_NAME) ? "a name" : count ? yysymbol_name(expected[0]) : "more";
    if (expects(expected, count, TOKEN_END) && expects(expected, count, '+')) wanted = "an operator";
    gki_report(p->cx, span, "expected %s before %s", wanted, found);
    suggest(p, in_expression);
    return 0;
}

gk_node *gki_parse_source(gk_context *cx, gki_source source, gki_syntax syntax, bool holes) {
    static const int FIRST_TOKENS[] = {TOKEN_READ_MODULE, TOKEN_READ_STATEMENTS, TOKEN_READ_EXPRESSION};
    const unsigned char *text = (const unsigned char *)source.text;
    gki_parser parser = {cx, source, text, text + source.length, holes, .first_token = FIRST_TOKENS[syntax]};
    int before = cx->mistakes;
    if (gki_yyparse(&parser) != 0 || cx->mistakes > before) gki_raise(cx);
    return parser.result;
}

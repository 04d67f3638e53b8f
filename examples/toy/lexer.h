/* Source text to tokens, one at a time. */
#ifndef TOY_LEXER_H
#define TOY_LEXER_H

#include "source.h"
#include "symbols.h"

#include <stdbool.h>

typedef enum token_kind {
    TOKEN_END,
    TOKEN_NAME,
    TOKEN_NUMBER,

    TOKEN_FN,
    TOKEN_LET,
    TOKEN_IF,
    TOKEN_ELSE,
    TOKEN_WHILE,
    TOKEN_RETURN,

    /* The first match wins, so the longer come first. */
    TOKEN_EQUAL,
    TOKEN_NOT_EQUAL,
    TOKEN_LESS_EQUAL,
    TOKEN_GREATER_EQUAL,
    TOKEN_AND,
    TOKEN_OR,
    TOKEN_LESS,
    TOKEN_GREATER,
    TOKEN_PLUS,
    TOKEN_MINUS,
    TOKEN_STAR,
    TOKEN_SLASH,
    TOKEN_PERCENT,
    TOKEN_NOT,
    TOKEN_ASSIGN,
    TOKEN_OPEN_PARENTHESIS,
    TOKEN_CLOSE_PARENTHESIS,
    TOKEN_OPEN_BRACE,
    TOKEN_CLOSE_BRACE,
    TOKEN_COMMA,
    TOKEN_SEMICOLON,
    TOKEN_KIND_COUNT
} token_kind;

typedef struct token {
    token_kind kind;
    position at;
    symbol *symbol; /* for a name */
    int64_t value;  /* for a number */
} token;

typedef struct lexer {
    token next;
    position end_of_last; /* just after the token before `next` */
    const source *source;
    symbol_table *symbols;
    const char *cursor;
    const char *line_start;
    uint32_t line;
} lexer;

void lexer_start(lexer *lexer, const source *source, symbol_table *symbols);

/* The kind of the token after the next. */
token_kind lexer_look_ahead(const lexer *lexer);

/* Each of these consumes the next token: always, if it is of that kind, or else with an error. */
token lexer_take(lexer *lexer);
bool lexer_accept(lexer *lexer, token_kind kind);
token lexer_expect(lexer *lexer, token_kind kind);

_Noreturn void lexer_fail_expecting(const lexer *lexer, const char *wanted);

#endif

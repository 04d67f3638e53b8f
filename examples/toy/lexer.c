/* The text ends with a zero byte, which no token holds, so scanning needs no bounds checks. */
#include "lexer.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_WORD_LENGTH = 255
};

static const char *const spellings[TOKEN_KIND_COUNT] = {
    [TOKEN_END] = "the end of the file",
    [TOKEN_NAME] = "a name",
    [TOKEN_NUMBER] = "a number",
    [TOKEN_FN] = "fn",
    [TOKEN_LET] = "let",
    [TOKEN_IF] = "if",
    [TOKEN_ELSE] = "else",
    [TOKEN_WHILE] = "while",
    [TOKEN_RETURN] = "return",
    [TOKEN_EQUAL] = "==",
    [TOKEN_NOT_EQUAL] = "!=",
    [TOKEN_LESS_EQUAL] = "<=",
    [TOKEN_GREATER_EQUAL] = ">=",
    [TOKEN_AND] = "&&",
    [TOKEN_OR] = "||",
    [TOKEN_LESS] = "<",
    [TOKEN_GREATER] = ">",
    [TOKEN_PLUS] = "+",
    [TOKEN_MINUS] = "-",
    [TOKEN_STAR] = "*",
    [TOKEN_SLASH] = "/",
    [TOKEN_PERCENT] = "%",
    [TOKEN_NOT] = "!",
    [TOKEN_ASSIGN] = "=",
    [TOKEN_OPEN_PARENTHESIS] = "(",
    [TOKEN_CLOSE_PARENTHESIS] = ")",
    [TOKEN_OPEN_BRACE] = "{",
    [TOKEN_CLOSE_BRACE] = "}",
    [TOKEN_COMMA] = ",",
    [TOKEN_SEMICOLON] = ";",
};

static position here(const lexer *lexer)
{
    return (position){lexer->source, lexer->line,
                      (uint32_t)(lexer->cursor - lexer->line_start) + 1};
}

static bool skip(lexer *lexer, const char *text)
{
    if (*lexer->cursor != *text || strncmp(lexer->cursor, text, strlen(text)) != 0)
        return false;
    lexer->cursor += strlen(text);
    return true;
}

static void skip_space_and_comments(lexer *lexer)
{
    for (;;) {
        lexer->cursor += strspn(lexer->cursor, " \t\f\v");
        if (skip(lexer, "//"))
            lexer->cursor += strcspn(lexer->cursor, "\r\n");
        if (!skip(lexer, "\n") && !skip(lexer, "\r\n") && !skip(lexer, "\r"))
            return;
        lexer->line++;
        lexer->line_start = lexer->cursor;
    }
}

static bool is_in_word(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

static token number_token(position at, const char *word, size_t length)
{
    bool is_hexadecimal = word[0] == '0' && (word[1] == 'x' || word[1] == 'X');
    char *end;
    errno = 0;
    int64_t value = strtoll(word, &end, is_hexadecimal ? 16 : 10);
    if (errno == ERANGE)
        fail_at(at, "%.*s does not fit in a signed 64-bit integer", (int)length, word);
    if (end != word + length)
        fail_at(at, "'%.*s' is not a number", (int)length, word);
    return (token){.kind = TOKEN_NUMBER, .at = at, .value = value};
}

static token scan_word(lexer *lexer)
{
    position at = here(lexer);
    const char *word = lexer->cursor;
    while (is_in_word(*lexer->cursor))
        lexer->cursor++;
    size_t length = (size_t)(lexer->cursor - word);
    if (length > MAX_WORD_LENGTH)
        fail_at(at, "a name or number has at most %d characters", MAX_WORD_LENGTH);
    if (isdigit((unsigned char)*word))
        return number_token(at, word, length);
    for (token_kind kind = TOKEN_FN; kind <= TOKEN_RETURN; kind++)
        if (strlen(spellings[kind]) == length && memcmp(word, spellings[kind], length) == 0)
            return (token){.kind = kind, .at = at};
    return (token){
        .kind = TOKEN_NAME, .at = at, .symbol = symbols_intern(lexer->symbols, word, length)};
}

static token scan(lexer *lexer)
{
    skip_space_and_comments(lexer);
    position at = here(lexer);
    if (lexer->cursor == lexer->source->text + lexer->source->length)
        return (token){.kind = TOKEN_END, .at = at};
    if (is_in_word(*lexer->cursor))
        return scan_word(lexer);
    for (token_kind kind = TOKEN_EQUAL; kind < TOKEN_KIND_COUNT; kind++)
        if (skip(lexer, spellings[kind]))
            return (token){.kind = kind, .at = at};

    unsigned char byte = (unsigned char)*lexer->cursor;
    if (isprint(byte))
        fail_at(at, "unexpected character '%c'", byte);
    fail_at(at, "unexpected byte 0x%02x: a program is UTF-8 text, and ASCII outside comments",
            byte);
}

void lexer_start(lexer *lexer, const source *source, symbol_table *symbols)
{
    *lexer =
        (struct lexer){.source = source, .symbols = symbols, .cursor = source->text, .line = 1};
    skip(lexer, "\xef\xbb\xbf"); /* a byte order mark */
    lexer->line_start = lexer->cursor;
    lexer_take(lexer);
}

token lexer_take(lexer *lexer)
{
    token taken = lexer->next;
    lexer->end_of_last = here(lexer);
    lexer->next = scan(lexer);
    return taken;
}

token_kind lexer_look_ahead(const lexer *lexer)
{
    struct lexer copy = *lexer;
    return scan(&copy).kind;
}

bool lexer_accept(lexer *lexer, token_kind kind)
{
    if (lexer->next.kind != kind)
        return false;
    lexer_take(lexer);
    return true;
}

token lexer_expect(lexer *lexer, token_kind kind)
{
    if (lexer->next.kind == kind)
        return lexer_take(lexer);
    char wanted[32];
    snprintf(wanted, sizeof wanted, kind < TOKEN_FN ? "%s" : "'%s'", spellings[kind]);
    /* The next token may be lines away from where the semicolon belongs. */
    if (kind == TOKEN_SEMICOLON)
        lexer->next.at = lexer->end_of_last;
    lexer_fail_expecting(lexer, wanted);
}

void lexer_fail_expecting(const lexer *lexer, const char *wanted)
{
    const token *found = &lexer->next;
    const char *quote = found->kind == TOKEN_END || found->kind == TOKEN_NUMBER ? "" : "'";
    fail_at(found->kind == TOKEN_END ? lexer->end_of_last : found->at,
            "expected %s, but found %s%s%s", wanted, quote,
            found->kind == TOKEN_NAME ? found->symbol->name : spellings[found->kind], quote);
}

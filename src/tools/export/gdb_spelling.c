/* gdb leaves alone a name that it cannot parse, so this must give up where gdb does: at `<>`, a
 * bare function type, a lambda, `noexcept` and any operator but a conversion. The model is gdb 13.
 * gdb 18 parses more, but respells an index's names itself. */
#include "tools/export/gdb_spelling.h"

#include <ctype.h>
#include <string.h>

enum {
    DEEPEST = 256
};

enum keyword {
    CONST = 1 << 0,
    VOLATILE = 1 << 1,
    UNSIGNED = 1 << 2,
    SIGNED = 1 << 3,
    SHORT = 1 << 4,
    LONG = 1 << 5,
    INT = 1 << 6,
    CHAR = 1 << 7,
    DOUBLE = 1 << 8,
    FORBIDDEN = 1 << 9,
    QUALIFIERS = CONST | VOLATILE
};

typedef enum bracket {
    IN_NOTHING,
    IN_TEMPLATE,
    IN_PARAMETERS,
    IN_DECLARATOR, /* the (*) of a pointer to a function */
    IN_CAST,
    IN_ADDRESS /* gcc's (& name) */
} bracket;

typedef enum stage {
    AT_START,
    AFTER_NAME,
    AFTER_TYPE,
    AFTER_GROUP, /* a declarator in brackets, which parameters or bounds may follow */
    AFTER_CAST,
    AFTER_VALUE
} stage;

typedef struct level {
    bracket bracket;
    stage stage;
    unsigned qualifiers; /* seen before a type, and written after it */
    bool is_member;      /* the name is the class of a pointer to a member */
} level;

typedef struct speller {
    const char *at;
    text *out;
    bool is_out_of_memory;
    level *top;
    level levels[DEEPEST];
} speller;

static void put_bytes(speller *speller, const char *bytes, size_t count)
{
    speller->is_out_of_memory |= !text_append(speller->out, bytes, count);
}

static void put(speller *speller, const char *string)
{
    put_bytes(speller, string, strlen(string));
}

static char last_put(const speller *speller)
{
    return (char)(speller->out->count ? speller->out->items[speller->out->count - 1] : 0);
}

static void advance(speller *speller, size_t count)
{
    for (speller->at += count; *speller->at == ' ';)
        speller->at++;
}

static bool take(speller *speller, const char *token)
{
    size_t length = strlen(token);
    if (strncmp(speller->at, token, length) != 0)
        return false;
    advance(speller, length);
    return true;
}

static bool copy(speller *speller, const char *token)
{
    if (!take(speller, token))
        return false;
    put(speller, token);
    return true;
}

static size_t word_length(const char *at)
{
    static const char anonymous[] = "(anonymous namespace)";
    if (*at == '(')
        return strncmp(at, anonymous, sizeof anonymous - 1) ? 0 : sizeof anonymous - 1;
    size_t length = 0;
    while (isalpha((unsigned char)at[length]) || at[length] == '_' || at[length] == '$' ||
           at[length] & 0x80 || (length && isdigit((unsigned char)at[length])))
        length++;
    return length;
}

static unsigned keyword_at(const char *at)
{
    static const struct {
        char word[12];
        unsigned keyword;
    } keywords[] = {{"const", CONST},      {"volatile", VOLATILE}, {"unsigned", UNSIGNED},
                    {"signed", SIGNED},    {"short", SHORT},       {"long", LONG},
                    {"int", INT},          {"char", CHAR},         {"double", DOUBLE},
                    {"struct", FORBIDDEN}, {"class", FORBIDDEN},   {"union", FORBIDDEN},
                    {"enum", FORBIDDEN},   {"new", FORBIDDEN},     {"operator", FORBIDDEN},
                    {"delete", FORBIDDEN}};
    size_t length = word_length(at);
    for (size_t index = 0; length <= 8 && index < sizeof keywords / sizeof *keywords; index++)
        if (*at == *keywords[index].word && !keywords[index].word[length] &&
            !memcmp(at, keywords[index].word, length))
            return keywords[index].keyword;
    return 0;
}

static void put_qualifiers(speller *speller)
{
    unsigned qualifiers = speller->top->qualifiers;
    for (unsigned next; (next = keyword_at(speller->at) & QUALIFIERS); qualifiers |= next)
        advance(speller, word_length(speller->at));
    put(speller, qualifiers & CONST ? " const" : "");
    put(speller, qualifiers & VOLATILE ? " volatile" : "");
    speller->top->qualifiers = 0;
}

static bool spell_builtin(speller *speller)
{
    unsigned seen = 0, longs = 0;
    for (unsigned next; (next = keyword_at(speller->at)); seen |= next) {
        longs += next == LONG;
        advance(speller, word_length(speller->at));
    }
    put(speller, seen & UNSIGNED ? "unsigned " : seen & SIGNED && seen & CHAR ? "signed " : "");
    if (seen & DOUBLE)
        put(speller, longs ? "long double" : "double");
    else if (longs)
        put(speller, longs > 1 ? "long long" : "long");
    else
        put(speller, seen & CHAR ? "char" : seen & SHORT ? "short" : "int");
    speller->top->qualifiers |= seen & QUALIFIERS;
    put_qualifiers(speller);
    speller->top->stage = AFTER_TYPE;
    return !(seen & FORBIDDEN);
}

static bool spell_word(speller *speller)
{
    size_t length = word_length(speller->at);
    if (!length || keyword_at(speller->at))
        return false;
    put_bytes(speller, speller->at, length);
    advance(speller, length);
    speller->top->stage = AFTER_NAME;
    return true;
}

static bool spell_literal(speller *speller)
{
    const char *at = speller->at;
    bool is_cast = speller->top->stage == AFTER_CAST;
    speller->top->stage = AFTER_VALUE;
    if (*at == '\'') {
        const char *end = at[1] && at[2] ? strchr(at + (at[1] == '\\' ? 3 : 2), '\'') : NULL;
        if (!end)
            return false;
        put(speller, is_cast ? "" : "(char)");
        put_bytes(speller, at, (size_t)(end + 1 - at));
        advance(speller, (size_t)(end + 1 - at));
        return true;
    }
    size_t sign = *at == '-', digits = strspn(at + sign, "0123456789");
    const char *suffix = at + sign + digits;
    size_t length = strspn(suffix, "uUlL");
    put_bytes(speller, at, sign + digits);
    put(speller, !is_cast && strcspn(suffix, "uU") < length ? "u" : "");
    put(speller, !is_cast && strspn(suffix, "uU") < length ? "l" : "");
    advance(speller, sign + digits + length);
    return digits;
}

static bool enter(speller *speller, bracket bracket, const char *opening)
{
    if (speller->top == &speller->levels[DEEPEST - 1])
        return false;
    put(speller, opening);
    *++speller->top = (level){bracket, bracket == IN_DECLARATOR ? AFTER_TYPE : AT_START, 0, false};
    return true;
}

/* The end of an argument, or of a bracket. */
static bool spell_end(speller *speller)
{
    bracket bracket = speller->top->bracket;
    if ((bracket == IN_TEMPLATE || bracket == IN_PARAMETERS) && take(speller, ",")) {
        put(speller, ", ");
        speller->top->stage = AT_START;
        return true;
    }
    if (bracket == IN_NOTHING || !strncmp(speller->at, ">>", 2) ||
        !take(speller, bracket == IN_TEMPLATE ? ">" : ")"))
        return false;
    speller->top--;
    if (bracket == IN_TEMPLATE)
        put(speller, last_put(speller) == '>' ? " >" : ">");
    else if (bracket != IN_ADDRESS)
        put(speller, ")");
    if (bracket == IN_PARAMETERS)
        put_qualifiers(speller);
    return true;
}

static bool spell_start(speller *speller)
{
    level *level = speller->top;
    for (unsigned next; (next = keyword_at(speller->at) & QUALIFIERS); level->qualifiers |= next)
        advance(speller, word_length(speller->at));
    if (word_length(speller->at))
        return keyword_at(speller->at) ? spell_builtin(speller) : spell_word(speller);
    if (level->bracket == IN_PARAMETERS) {
        level->stage = AFTER_VALUE;
        return *speller->at == ')' || copy(speller, "...");
    }
    if (level->bracket != IN_TEMPLATE)
        return false;
    if (copy(speller, "&"))
        return spell_word(speller);
    if (take(speller, "(&")) {
        level->stage = AFTER_VALUE;
        return enter(speller, IN_ADDRESS, "&");
    }
    if (!take(speller, "("))
        return spell_literal(speller);
    level->stage = AFTER_CAST;
    return enter(speller, IN_CAST, "(");
}

static bool spell_after_name(speller *speller)
{
    level *level = speller->top;
    if (take(speller, "<"))
        return enter(speller, IN_TEMPLATE, "<");
    if (copy(speller, "::")) {
        if (!level->is_member || !copy(speller, "*"))
            return spell_word(speller);
        level->is_member = false;
    }
    put_qualifiers(speller);
    level->stage = AFTER_TYPE;
    return !level->is_member;
}

static bool spell_bound(speller *speller)
{
    size_t length = 1 + strspn(speller->at + 1, "0123456789");
    put(speller, last_put(speller) == ']' ? "" : " ");
    put_bytes(speller, speller->at, length);
    advance(speller, length);
    speller->top->stage = AFTER_GROUP;
    return copy(speller, "]");
}

static bool spell_after_type(speller *speller)
{
    level *level = speller->top;
    if (copy(speller, "*")) {
        put_qualifiers(speller);
        return true;
    }
    if (copy(speller, "&"))
        return true;
    if (word_length(speller->at)) {
        put(speller, last_put(speller) == '(' ? "" : " ");
        level->is_member = true;
        return spell_word(speller);
    }
    if (!take(speller, "("))
        return *speller->at == '[' ? spell_bound(speller) : spell_end(speller);
    level->stage = AFTER_GROUP;
    return *speller->at != ')' &&
           enter(speller, IN_DECLARATOR, level->bracket == IN_DECLARATOR ? "(" : " (");
}

static bool spell_next(speller *speller)
{
    switch (speller->top->stage) {
    case AT_START:
        return spell_start(speller);
    case AFTER_NAME:
        return spell_after_name(speller);
    case AFTER_TYPE:
        return spell_after_type(speller);
    case AFTER_GROUP:
        if (take(speller, "("))
            return enter(speller, IN_PARAMETERS, "(");
        return *speller->at == '[' ? spell_bound(speller) : spell_end(speller);
    case AFTER_CAST:
        return spell_literal(speller);
    default:
        return spell_end(speller);
    }
}

bool gdb_spelling_append(text *out, const char *name)
{
    if (!strpbrk(name, "< "))
        return text_append(out, name, strlen(name));
    size_t start = out->count;
    speller speller;
    speller.at = name;
    speller.out = out;
    speller.is_out_of_memory = false;
    speller.top = speller.levels;
    *speller.top = (level){IN_NOTHING, AT_START, 0, false};
    copy(&speller, "operator ");
    bool is_parsed = true;
    while (is_parsed && (*speller.at || speller.top->stage == AFTER_NAME))
        is_parsed = spell_next(&speller);
    if (is_parsed && speller.top == speller.levels)
        return !speller.is_out_of_memory;
    out->count = start;
    return text_append(out, name, strlen(name));
}

size_t gdb_spelling_stem(const char *name, size_t length)
{
    if (!length || name[length - 1] != '>')
        return length;
    size_t at = length - 1;
    for (size_t depth = 1; depth && at;) {
        at--;
        depth += name[at] == '>';
        depth -= name[at] == '<';
    }
    while (at && name[at - 1] == ' ')
        at--;
    bool is_spaceship = at == strlen("operator") && !strncmp(name, "operator", at);
    return at && !is_spaceship ? at : length;
}

#include "tools/snapshot/formats/ruby/lines.h"

#include "tools/snapshot/formats/json_strings.h"

#include <string.h>

typedef enum member_form {
    FORM_WORD,
    FORM_ADDRESS,
    FORM_COUNT,
    FORM_FLAG,
    FORM_REFERENCES,
    FORM_IGNORED
} member_form;

typedef struct member {
    char key[sizeof "references" + 1];
    member_form form;
    unsigned slot; /* a ruby_word or a ruby_number */
} member;

/* The commonest come first. */
static const member members[] = {
    {"address", FORM_ADDRESS, NUMBER_ADDRESS},
    {"type", FORM_WORD, WORD_TYPE},
    {"class", FORM_ADDRESS, NUMBER_CLASS},
    {"memsize", FORM_COUNT, NUMBER_SIZE},
    {"flags", FORM_IGNORED, 0},
    {"shape_id", FORM_COUNT, NUMBER_SHAPE},
    {"references", FORM_REFERENCES, 0},
    {"value", FORM_WORD, WORD_VALUE},
    {"ivars", FORM_COUNT, NUMBER_SLOTS},
    {"length", FORM_COUNT, NUMBER_SLOTS},
    {"file", FORM_WORD, WORD_FILE},
    {"line", FORM_COUNT, NUMBER_LINE},
    {"imemo_type", FORM_WORD, WORD_DETAIL},
    {"struct", FORM_WORD, WORD_DETAIL},
    {"shared", FORM_FLAG, NUMBER_IS_SHARED},
    {"name", FORM_WORD, WORD_NAME},
    {"root", FORM_WORD, WORD_NAME},
    {"edge_name", FORM_WORD, WORD_NAME},
    {"superclass", FORM_ADDRESS, NUMBER_SUPERCLASS},
    {"singleton", FORM_FLAG, NUMBER_IS_SINGLETON},
    {"id", FORM_COUNT, NUMBER_SHAPE},
    {"parent_id", FORM_COUNT, NUMBER_PARENT_SHAPE},
};

static const member *member_of(const text *key)
{
    static const member ignored = {"", FORM_IGNORED, 0};
    char padded[sizeof ignored.key] = {0};
    if (key->count >= sizeof padded)
        return &ignored;
    memcpy(padded, key->items, key->count);
    for (size_t at = 0; at < sizeof members / sizeof *members; at++)
        if (!memcmp(padded, members[at].key, sizeof padded))
            return &members[at];
    return &ignored;
}

static int digit_value(int byte)
{
    return byte >= '0' && byte <= '9'   ? byte - '0'
           : byte >= 'a' && byte <= 'f' ? byte - 'a' + 10
                                        : 16;
}

static scan_result scan_digits(source *source, int base, uint64_t *number)
{
    const char *expected =
        base == 10 ? "a whole number of at most 64 bits" : "an address of at most 64 bits";
    if (digit_value(source_peek(source)) >= base)
        return scan_refuse(source, expected);
    *number = 0;
    for (int digit; (digit = digit_value(source_peek(source))) < base; source->at++)
        if (__builtin_mul_overflow(*number, base, number) ||
            __builtin_add_overflow(*number, digit, number))
            return scan_refuse(source, expected);
    return (scan_result){0};
}

/* "0x7f50865dc018". Some versions print a null pointer as "0" or as "(nil)". */
static scan_result scan_address(source *source, uint64_t *address)
{
    if (!scan_accept(source, '"'))
        return scan_refuse(source, "an address");
    *address = 0;
    for (const char *at = "(nil)"; *at && source_peek(source) == *at; at++)
        source->at++;
    scan_result result = {0};
    if (scan_accept(source, '0') && scan_accept(source, 'x'))
        result = scan_digits(source, 16, address);
    return result.outcome || scan_accept(source, '"') ? result : scan_refuse(source, "an address");
}

static scan_result scan_references(source *source, address_list *references)
{
    if (!scan_accept(source, '['))
        return scan_refuse(source, "'['");
    if (scan_accept(source, ']'))
        return (scan_result){0};
    do {
        uint64_t address = 0;
        scan_result result = scan_address(source, &address);
        if (result.outcome)
            return result;
        if (!VECTOR_PUSH(references, address))
            return (scan_result){.outcome = SCAN_NO_MEMORY};
    } while (scan_accept(source, ','));
    return scan_accept(source, ']') ? (scan_result){0} : scan_refuse(source, "',' or ']'");
}

/* A value of another form than the one that is wanted is passed over: a line may be negative. */
static scan_result scan_member(ruby_line *line, source *source, const member *member,
                               address_list *references)
{
    int first = source_token(source);
    if (member->form == FORM_ADDRESS)
        return scan_address(source, &line->numbers[member->slot]);
    if (member->form == FORM_REFERENCES)
        return scan_references(source, references);
    if (member->form == FORM_COUNT && digit_value(first) < 10)
        return scan_digits(source, 10, &line->numbers[member->slot]);
    if (member->form == FORM_WORD && first == '"') {
        line->word_bits |= 1U << member->slot;
        line->words[member->slot].count = 0;
        return string_scan(source, &line->words[member->slot]);
    }
    if (member->form == FORM_FLAG)
        line->numbers[member->slot] = first == 't';
    return scan_value(source, NULL);
}

scan_result ruby_line_scan(ruby_line *line, source *source, address_list *references)
{
    line->word_bits = 0;
    memset(line->numbers, 0, sizeof line->numbers);
    if (!scan_accept(source, '{'))
        return scan_refuse(source, "'{'");
    do {
        line->scratch.count = 0;
        scan_result result = string_scan(source, &line->scratch);
        if (!result.outcome)
            result = scan_accept(source, ':')
                         ? scan_member(line, source, member_of(&line->scratch), references)
                         : scan_refuse(source, "':'");
        if (result.outcome)
            return result;
    } while (scan_accept(source, ','));
    return scan_accept(source, '}') ? (scan_result){0} : scan_refuse(source, "',' or '}'");
}

void ruby_line_release(ruby_line *line)
{
    for (size_t word = 0; word < WORD_COUNT; word++)
        free(line->words[word].items);
    free(line->scratch.items);
}

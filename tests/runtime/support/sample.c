#include "support/sample.h"

#include "support/require.h"

#include <string.h>

enum {
    SECOND_ROW = 4,
    INCLUDED_ROW = 9
};

static bool has_source(uint32_t id)
{
    return id % 5 != 0;
}

/* Not snprintf, which a signal handler may not call. */
static const char *spell(char text[static 16], char letter, uint32_t number)
{
    char *start = text + 15;
    *start = '\0';
    do
        *--start = (char)('0' + number % 10);
    while (number /= 10);
    *--start = letter;
    return start;
}

static const char *own_file(char text[static 16], uint32_t id)
{
    return spell(text, 's', id / 3);
}

jitlamp_status sample_add(uint32_t id, const placement *place, jitlamp_error *error)
{
    static const uint32_t returns[] = {12};
    static const jitlamp_frame_rule rules[] = {{4, JITLAMP_RULE_CFA, 6, 32},
                                               {4, JITLAMP_RULE_SAVED, 3, -24},
                                               {8, JITLAMP_RULE_REMEMBER, 0, 0},
                                               {8, JITLAMP_RULE_RESTORED, 3, 0},
                                               {12, JITLAMP_RULE_RECALL, 0, 0}};
    char name[16];
    char file[16];
    jitlamp_line lines[] = {{SECOND_ROW, id + 1, 3, NULL}, {INCLUDED_ROW, 7, 0, "included"}};
    jitlamp_function function = {.size = sizeof function,
                                 .name = spell(name, 'f', id),
                                 .ranges = place->ranges,
                                 .range_count = place->count,
                                 .frame = (jitlamp_frame_kind)(id % 4),
                                 .returns = returns,
                                 .return_count = id % 4 == JITLAMP_FRAME_POINTER,
                                 .rules = rules,
                                 .rule_count = id % 4 == JITLAMP_FRAME_RULES ? COUNT_OF(rules) : 0};
    if (has_source(id)) {
        function.file = own_file(file, id);
        function.line = id;
        function.lines = lines;
        function.line_count = COUNT_OF(lines);
    }
    return jitlamp_jit_add(&function, error);
}

uint32_t sample_id(const char *name, const char **rest)
{
    REQUIRE(*name == 'f');
    uint32_t id = 0;
    for (name++; *name >= '0' && *name <= '9'; name++)
        id = id * 10 + (uint32_t)(*name - '0');
    *rest = name;
    return id;
}

static void check_place(void *context, const jitlamp_place *place)
{
    const char *end;
    char file[16];
    uint32_t id = sample_id(place->name, &end);
    REQUIRE(id && !*end && end == place->name + place->name_length);
    if (!has_source(id))
        REQUIRE(!place->line && !place->file);
    else if (place->offset >= INCLUDED_ROW)
        REQUIRE(place->line == 7 && !strcmp(place->file, "included"));
    else
        REQUIRE(place->line == id + (place->offset >= SECOND_ROW) &&
                !strcmp(place->file, own_file(file, id)));
    *(sample_found *)context = (sample_found){id, place->entry, place->offset};
}

sample_found sample_lookup(uintptr_t address)
{
    sample_found found = {0};
    bool is_there = jitlamp_jit_lookup(address, check_place, &found);
    REQUIRE(is_there == (found.id != 0));
    return found;
}

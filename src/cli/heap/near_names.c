/* A name is near if its last part is the wanted one, as in pandas.core.frame.DataFrame; or if that
 * part is a slip or two of the fingers away; or if it contains the wanted one. Case is ignored. */
#include "cli/heap/near_names.h"

#include <ctype.h>

enum {
    MOST_NAMES = 3,
    LONGEST_COMPARED = 64,
    LETTERS_FOR_EACH_SLIP = 4,
    MOST_SLIPS = 2,
    CONTAINS = MOST_SLIPS + 1, /* the ranks after the numbers of slips */
    FAR
};

static const char *last_part(const char *name)
{
    const char *part = name + strlen(name);
    while (part > name && !strchr(".:$", part[-1]))
        part--;
    return part;
}

static bool is_same(char one, char other)
{
    return tolower((unsigned char)one) == tolower((unsigned char)other);
}

static size_t least_of(size_t one, size_t other)
{
    return one < other ? one : other;
}

/* The edit distance, in which swapping two neighbours is one edit. */
static size_t slips_between(const char *one, const char *other)
{
    size_t rows = strlen(one), columns = strlen(other);
    if (rows >= LONGEST_COMPARED || columns >= LONGEST_COMPARED || rows > columns + MOST_SLIPS ||
        columns > rows + MOST_SLIPS)
        return FAR;
    uint8_t costs[LONGEST_COMPARED][LONGEST_COMPARED];
    for (size_t row = 0; row <= rows; row++)
        for (size_t column = 0; column <= columns; column++) {
            size_t cost = row + column;
            if (row && column)
                cost = least_of(least_of(costs[row - 1][column], costs[row][column - 1]) + 1,
                                costs[row - 1][column - 1] +
                                    (size_t)!is_same(one[row - 1], other[column - 1]));
            if (row > 1 && column > 1 && is_same(one[row - 1], other[column - 2]) &&
                is_same(one[row - 2], other[column - 1]))
                cost = least_of(cost, costs[row - 2][column - 2] + 1U);
            costs[row][column] = (uint8_t)cost;
        }
    return costs[rows][columns];
}

static size_t rank_of(const char *name, const char *wanted)
{
    const char *part = last_part(wanted);
    size_t slips = *part ? slips_between(last_part(name), part) : FAR;
    if (slips <= least_of(strlen(part) / LETTERS_FOR_EACH_SLIP, MOST_SLIPS))
        return slips;
    return strlen(wanted) > 2 && strcasestr(name, wanted) ? CONTAINS : FAR;
}

/* The JVM spells byte[] as "[B", java.util.Map[] as "[Ljava.util.Map;", and may put slashes for
 * dots. */
static phrase phrase_as_in_source(const char *wanted)
{
    static const char letters[] = "ZBCSIJFD";
    static const char *const types[] = {"boolean", "byte", "char",  "short",
                                        "int",     "long", "float", "double"};
    size_t depth = strspn(wanted, "[");
    const char *rest = wanted + depth, *letter = depth && *rest ? strchr(letters, *rest) : NULL;
    rest += depth && *rest == 'L';
    phrase name = letter && !rest[1] ? phrase_of("%s", types[letter - letters])
                                     : phrase_of("%.*s", (int)strcspn(rest, ";"), rest);
    for (char *slash; (slash = strchr(name.text, '/'));)
        *slash = '.';
    for (; depth && strlen(name.text) < LONGEST_COMPARED; depth--)
        name = phrase_of("%s[]", name.text);
    return name;
}

static void add_name(phrase *list, size_t *count, const char *name)
{
    phrase quoted = phrase_of("\"%s\"", phrase_of_name(name).text);
    if (!strstr(list->text, quoted.text))
        *list = phrase_of("%s%s%s", list->text, (*count)++ ? " or " : "", quoted.text);
}

/* Chromium has "Detached Window" and "Window / https://example.com" beside the function Window. */
static bool is_variant(const char *name, const char *wanted)
{
    bool is_detached = !strncmp(name, DETACHED_PREFIX, strlen(DETACHED_PREFIX));
    name += is_detached ? strlen(DETACHED_PREFIX) : 0;
    if (strncmp(name, wanted, strlen(wanted)) != 0)
        return false;
    name += strlen(wanted);
    return *name ? !strncmp(name, " / ", strlen(" / ")) : is_detached;
}

phrase phrase_of_variants(const snapshot *snapshot, const char *wanted)
{
    const classes *classes = &snapshot->classes;
    phrase list = phrase_of("%s", "");
    for (size_t at = 0, count = 0; at < classes->ranking.count && count < MOST_NAMES; at++)
        if (is_variant(class_name(classes, classes->ranking.items[at]), wanted))
            add_name(&list, &count, class_name(classes, classes->ranking.items[at]));
    return list;
}

phrase phrase_of_near_names(const snapshot *snapshot, const char *wanted)
{
    const classes *classes = &snapshot->classes;
    phrase respelled = phrase_as_in_source(wanted);
    wanted = snapshot->graph.origin.runtime == RUNTIME_JAVA ? respelled.text : wanted;
    phrase list = phrase_of("%s", "");
    size_t count = 0;
    /* Of two that are equally near, `Shop` goes before `class Shop`. */
    for (size_t rank = 0; rank / 2 < FAR; rank++)
        for (size_t at = 0; at < classes->ranking.count && count < MOST_NAMES; at++) {
            const char *name = class_name(classes, classes->ranking.items[at]);
            if (2 * rank_of(name, wanted) + (strchr(name, ' ') != NULL) == rank)
                add_name(&list, &count, name);
        }
    return list;
}

/* A name is near if its last part is the wanted one, as in pandas.core.frame.DataFrame; or if that
 * part is a slip or two of the fingers away; or if it contains the wanted one. Case is ignored. */
#include "cli/heap/near_names.h"

#include "cli/spelling.h"

enum {
    MOST_NAMES = 3,
    LONGEST_NAME = 64,
    LETTERS_FOR_EACH_SLIP = 4,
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

static size_t rank_of(const char *name, const char *wanted)
{
    const char *part = last_part(wanted);
    size_t slips = *part ? slips_between(last_part(name), part) : FAR;
    if (slips <= MOST_SLIPS && slips <= strlen(part) / LETTERS_FOR_EACH_SLIP)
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
    for (; depth && strlen(name.text) < LONGEST_NAME; depth--)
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

#include "format/trace_selection.h"

#include "base/status.h"
#include "format/trace_site.h"

#include <stdio.h>

enum {
    GLOB_BYTES = 256,
    NEAR_BYTES = 64, /* of a name that are compared */
    NEAR_COUNT = 3
};

typedef struct term {
    const char *start;
    const char *end;
    bool is_negated;
    uint32_t lowest_level;
    uint32_t highest_level;
    unsigned kinds;             /* a bit for each; 0 for any */
    char component[GLOB_BYTES]; /* each of these is empty for any */
    char name[GLOB_BYTES];
    char group[GLOB_BYTES];
} term;

jitlamp_status selection_refuse(const selection *text, const char *expected, jitlamp_error *error)
{
    size_t column = (size_t)(text->at - text->origin) + 1;
    quoted whole = status_quote(text->origin, strlen(text->origin));
    if (!*text->at)
        return FAIL(error, JITLAMP_ERROR_INVALID, "%s, column %zu: expected %s, but it ends",
                    whole.text, column, expected);
    return FAIL(error, JITLAMP_ERROR_INVALID, "%s, column %zu: expected %s, not %s", whole.text,
                column, expected, status_quote(text->at, strnlen(text->at, 12)).text);
}

static bool is_blank(char byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

bool selection_is_done(selection *text)
{
    while (text->at < text->end && is_blank(*text->at))
        text->at++;
    return text->at == text->end;
}

bool selection_accept(selection *text, const char *word)
{
    size_t length = strlen(word);
    if (selection_is_done(text) || (size_t)(text->end - text->at) < length ||
        memcmp(text->at, word, length) != 0)
        return false;
    text->at += length;
    return true;
}

bool selection_number(selection *text, uint64_t *number)
{
    selection_is_done(text);
    const char *at = text->at;
    for (*number = 0; at < text->end && *at >= '0' && *at <= '9'; at++)
        if (__builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, *at - '0', number))
            return false;
    bool has_digits = at > text->at;
    text->at = at;
    return has_digits;
}

static bool is_in_glob(unsigned char byte, const char *also)
{
    return (byte >= '0' && byte <= '9') || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z') ||
           byte >= 0x80 || strchr("_-$*?[", byte) || strchr(also, byte);
}

/* Each reader returns NULL, or else what it expected. */
static const char *read_glob(selection *text, char *glob, const char *also, const char *expected)
{
    if (selection_is_done(text) || !is_in_glob((unsigned char)*text->at, ""))
        return expected;
    const char *start = text->at;
    while (text->at < text->end && is_in_glob((unsigned char)*text->at, also)) {
        if (*text->at++ != '[')
            continue;
        const char *close = memchr(text->at, ']', (size_t)(text->end - text->at));
        text->at = close ? close + 1 : text->end;
        if (!close)
            return "\"]\"";
    }
    size_t length = (size_t)(text->at - start);
    if (length >= GLOB_BYTES) {
        text->at = start;
        return "a pattern of at most 255 bytes";
    }
    memcpy(glob, start, length);
    glob[length] = 0;
    return NULL;
}

static const char *read_level(selection *text, term *term)
{
    bool is_exact = selection_accept(text, "="),
         is_lowest = !is_exact && selection_accept(text, ">=");
    if (!is_exact && !is_lowest)
        selection_accept(text, "<=");
    selection rest = *text;
    uint64_t level;
    if (!selection_number(&rest, &level) || level > 9)
        return "a level from 0 to 9";
    *text = rest;
    if (is_exact || is_lowest)
        term->lowest_level = (uint32_t)level;
    if (!is_lowest)
        term->highest_level = (uint32_t)level;
    return NULL;
}

static const char *read_filter(selection *text, term *term)
{
    if (selection_accept(text, "level"))
        return read_level(text, term);
    if (!*term->group && selection_accept(text, "group"))
        return selection_accept(text, "=") ? read_glob(text, term->group, ".:", "a group")
                                           : "\"=\"";
    if (!selection_accept(text, "kind"))
        return *term->group ? "level or kind" : "level, group or kind";
    if (!selection_accept(text, "="))
        return "\"=\"";
    for (jitlamp_site_kind kind = 0; kind <= JITLAMP_SITE_ASSERT; kind++) {
        if (selection_accept(text, site_kind_name(kind))) {
            term->kinds |= 1u << kind;
            return NULL;
        }
    }
    return "event, span or assert";
}

/* With the comma after it. */
static const char *read_term(selection *text, term *term)
{
    term->start = text->at;
    term->lowest_level = term->kinds = 0;
    term->highest_level = 9;
    *term->component = *term->name = *term->group = 0;
    term->is_negated = selection_accept(text, "!");
    const char *expected = NULL;
    if (selection_is_done(text) || *text->at != '{')
        expected = read_glob(text, term->component, "", "a component");
    if (!expected && (selection_accept(text, ":") || selection_accept(text, ".")))
        expected = read_glob(text, term->name, ".:/<>", "a name");
    if (!expected && selection_accept(text, "{")) {
        do
            expected = read_filter(text, term);
        while (!expected && selection_accept(text, ","));
        if (!expected && !selection_accept(text, "}"))
            expected = "\",\" or \"}\"";
    }
    term->end = text->at;
    if (expected || selection_is_done(text))
        return expected;
    return !selection_accept(text, ",") ? "\",\"" : selection_is_done(text) ? "a component" : NULL;
}

jitlamp_status selection_check(selection text, jitlamp_error *error)
{
    for (term term; !selection_is_done(&text);) {
        const char *expected = read_term(&text, &term);
        if (expected)
            return selection_refuse(&text, expected, error);
    }
    return JITLAMP_OK;
}

/* Steps over one item of a glob, which is no star, and says whether the byte matches it. */
static bool item_matches(const char **glob, unsigned char byte)
{
    const unsigned char *at = (const unsigned char *)(*glob)++;
    if (*at != '[')
        return *at == '?' || *at == byte;
    bool is_negated = at[1] == '!' || at[1] == '^', is_in_set = false;
    for (at += 1 + is_negated; *at != ']'; at++) {
        unsigned char lowest = *at;
        at += at[1] == '-' && at[2] != ']' ? 2 : 0;
        is_in_set |= byte >= lowest && byte <= *at;
    }
    *glob = (const char *)at + 1;
    return is_in_set != is_negated;
}

/* fnmatch may allocate, which a site cannot. After a mismatch, the last star takes one more byte.
 */
static bool glob_matches(const char *glob, const char *name, size_t length)
{
    const char *end = name + length, *after_star = NULL, *star_end = NULL;
    if (!*glob)
        return true;
    while (name < end) {
        if (*glob == '*') {
            after_star = ++glob;
            star_end = name;
        } else if (*glob && item_matches(&glob, (unsigned char)*name)) {
            name++;
        } else if (after_star) {
            glob = after_star;
            name = ++star_end;
        } else {
            return false;
        }
    }
    return !glob[strspn(glob, "*")];
}

static bool is_in_group(const char *glob, const char *groups)
{
    for (size_t length; *(groups += strspn(groups, ", ")); groups += length) {
        length = strcspn(groups, ", ");
        if (glob_matches(glob, groups, length))
            return true;
    }
    return !*glob;
}

static bool names_match(const term *term, const jitlamp_site_info *site)
{
    return glob_matches(term->component, site->component, strlen(site->component)) &&
           glob_matches(term->name, site->name, strlen(site->name));
}

static bool term_matches(const term *term, const jitlamp_site_info *site)
{
    return site->level >= term->lowest_level && site->level <= term->highest_level &&
           (!term->kinds || term->kinds >> site->kind & 1) && names_match(term, site) &&
           is_in_group(term->group, site->groups);
}

bool selection_matches(selection text, const jitlamp_site_info *site)
{
    bool is_selected = !selection_is_done(&text) && *text.at == '!';
    for (term term; !selection_is_done(&text) && !read_term(&text, &term);)
        if (is_selected == term.is_negated && term_matches(&term, site))
            is_selected = !term.is_negated;
    return is_selected;
}

/* The edits that turn a name into what a glob matches. A star covers any number of bytes. */
static size_t distance(const char *glob, const char *name)
{
    size_t row[NEAR_BYTES + 1], length = strnlen(name, NEAR_BYTES);
    for (size_t at = 0; at <= length; at++)
        row[at] = at;
    for (; *glob; glob++) {
        bool is_star = *glob == '*';
        size_t diagonal = row[0];
        row[0] += !is_star;
        for (size_t at = 1; at <= length; at++) {
            size_t gap = (row[at] < row[at - 1] ? row[at] : row[at - 1]) + !is_star;
            size_t swap = diagonal + (*glob != '?' && (*glob | 0x20) != (name[at - 1] | 0x20));
            diagonal = row[at];
            row[at] = gap < swap ? gap : swap;
        }
    }
    return row[length];
}

typedef struct near_name {
    size_t distance; /* plus one; 0 for none */
    char text[2 * NEAR_BYTES];
} near_name;

static void keep_if_near(near_name *nearest, size_t distance, const char *first, const char *second)
{
    near_name name = {distance + 1, ""};
    near_name *last = &nearest[NEAR_COUNT - 1];
    if (last->distance && last->distance <= name.distance)
        return;
    snprintf(name.text, sizeof name.text, "%s%s%s", first, *second ? ":" : "", second);
    for (size_t at = 0; at < NEAR_COUNT; at++)
        if (!strcmp(nearest[at].text, name.text))
            return;
    for (; last > nearest && (!last[-1].distance || last[-1].distance > name.distance); last--)
        *last = last[-1];
    *last = name;
}

static jitlamp_status suggest(const term *term, const jitlamp_site_info *const *sites, size_t count,
                              jitlamp_error *error)
{
    near_name nearest[NEAR_COUNT] = {0};
    quoted said = status_quote(term->start, (size_t)(term->end - term->start));
    for (size_t at = 0; at < count; at++) {
        const jitlamp_site_info *site = sites[at];
        size_t to_component = distance(term->component, site->component);
        if (names_match(term, site)) {
            return FAIL(error, JITLAMP_ERROR_NOT_FOUND,
                        "%s matches no site, because of its filters: %s has level %u, kind %s and "
                        "groups %s",
                        said.text, status_quote(site->name, strlen(site->name)).text, site->level,
                        site_kind_name(site->kind),
                        status_quote(site->groups, strlen(site->groups)).text);
        } else if (*term->name) {
            keep_if_near(nearest, to_component + distance(term->name, site->name), site->component,
                         site->name);
        } else {
            keep_if_near(nearest, to_component, site->component, "");
            keep_if_near(nearest, distance(term->component, site->name), site->component,
                         site->name);
        }
    }
    char names[NEAR_COUNT * (sizeof(quoted) + 2)] = "", *out = names;
    for (const near_name *name = nearest;
         name < nearest + NEAR_COUNT && name->distance && name->distance <= nearest->distance + 1;
         name++)
        out += sprintf(out, "%s%s", name == nearest ? "" : ", ",
                       status_quote(name->text, strlen(name->text)).text);
    return FAIL(error, JITLAMP_ERROR_NOT_FOUND, "%s matches no site; %s%s", said.text,
                count ? "near names: " : "there are none", names);
}

jitlamp_status selection_require_matches(selection text, const jitlamp_site_info *const *sites,
                                         size_t count, jitlamp_error *error)
{
    for (term term; !selection_is_done(&text) && !read_term(&text, &term);) {
        size_t at = 0;
        while (at < count && !term_matches(&term, sites[at]))
            at++;
        if (at == count)
            return suggest(&term, sites, count, error);
    }
    return JITLAMP_OK;
}

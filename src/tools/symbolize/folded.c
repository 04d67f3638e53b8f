#include "tools/symbolize/folded.h"

#include "containers/keyed.h"
#include "tools/dwarf/ranges.h"

enum {
    MOST_ROWS = 32,
    FAR_AWAY = 1 << 20 /* in lines */
};

typedef struct matcher {
    const unit *unit;
    const outline *outline;
    const line_table *lines;
    unit_paths *paths;
    jitlamp_error *fault;
} matcher;

/* Without its directory, which two units may spell differently. */
static const char *file_name(const char *path)
{
    return path ? basename(path) : "";
}

/* How closely the rows at an address follow an entry's declaration. 0 if none does. */
static uint32_t closeness(matcher *matcher, const entry *entry, uint64_t address)
{
    identity identity;
    if (!identity_resolve(matcher->unit, entry, &identity, matcher->fault))
        return 0;
    const char *file = file_name(unit_paths_declaring(matcher->paths, &identity, matcher->fault));
    line_row rows[MOST_ROWS];
    uint32_t least = FAR_AWAY;
    for (size_t at = line_table_find_all(matcher->lines, address, rows, MOST_ROWS); at--;)
        if (rows[at].line - identity.line < least &&
            !strcmp(file, file_name(unit_paths_get(matcher->paths, rows[at].file, matcher->fault))))
            least = rows[at].line - identity.line;
    return FAR_AWAY - least;
}

/* The instances of a template share their lines, but may differ in the calls that they inline. */
static uint64_t score_of(matcher *matcher, const span *function)
{
    const outline *outline = matcher->outline;
    entry entry;
    if (!outline_read(outline, matcher->unit, function->value, &entry, matcher->fault))
        return 0;
    uint64_t score = (uint64_t)closeness(matcher, &entry, function->start) << 40, address;
    for (size_t node = function->value + 1;
         node < outline->count && outline->items[node].parent >= function->value; node++) {
        if (!(outline_abbrev(outline, matcher->unit, node)->roles & ROLE_INLINED))
            break; /* a nested function */
        if (outline_read(outline, matcher->unit, node, &entry, matcher->fault) &&
            ranges_entry_address(matcher->unit, &entry, &address, matcher->fault))
            score += closeness(matcher, &entry, address);
    }
    return score;
}

static span best_of(matcher *matcher, const span *rivals, size_t count)
{
    span best = *rivals;
    uint64_t highest = 0;
    for (size_t at = 0; at < count && !matcher->fault->status; at++) {
        uint64_t score = rivals[at].end == rivals->end ? score_of(matcher, &rivals[at]) : 0;
        if (score > highest) {
            highest = score;
            best = rivals[at];
        }
    }
    return best;
}

/* `functions` are in address order. */
static bool list_winners(matcher *matcher, const spans *functions, spans *winners)
{
    const span *all = functions->items;
    for (size_t first = 0, end = 0; first < functions->count; first = end) {
        while (end < functions->count && all[end].start == all[first].start)
            end++;
        if (end - first > 1 && !VECTOR_PUSH(winners, best_of(matcher, all + first, end - first)))
            return false;
    }
    return true;
}

bool folded_settle(spans *functions, const unit *unit, const outline *outline,
                   const line_table *lines, unit_paths *paths, jitlamp_error *fault)
{
    matcher matcher = {unit, outline, lines, paths, fault};
    spans winners = {0};
    bool is_settled = keyed_sort(functions->items, functions->count, sizeof(span)) &&
                      list_winners(&matcher, functions, &winners) &&
                      spans_settle(functions, SPAN_SHORTEST);
    for (size_t at = 0; is_settled && at < winners.count; at++) {
        span *settled = (span *)spans_find(functions, winners.items[at].start);
        if (settled->end == winners.items[at].end)
            settled->value = winners.items[at].value;
    }
    free(winners.items);
    return is_settled;
}

#include "tools/index/by_pattern.h"

#include "base/status.h"
#include "tools/index/spelling.h"
#include "tools/system/workers.h"

#include <fnmatch.h>
#include <regex.h>
#include <stdio.h>
#include <string.h>

typedef struct sweep {
    hits *sets;
    const char *pattern;
    char *inner;      /* the pattern after any scopes; NULL if it demands them all */
    char *literal;    /* what every match holds, which is far quicker to look for */
    regex_t *regexes; /* one for each worker, because matching takes a lock in it; or NULL */
} sweep;

/* The longest run of plain characters before anything that is hard to see past. */
static char *literal_of(const char *pattern, bool is_regex)
{
    const char *best = pattern;
    size_t best_length = 0;
    for (const char *at = pattern; !(is_regex && strchr(pattern, '|')); at++) {
        size_t length = strcspn(at, is_regex ? "*?[\\+{(.^$" : "*?[\\");
        char stop = at[length];
        bool is_repeated = is_regex && stop && strchr("*?+{", stop);
        size_t sure = length;
        /* What is repeated may be absent, and may be a character of several bytes. */
        while (is_repeated && sure && (at[--sure] & 0xc0) == 0x80)
            continue;
        if (sure > best_length) {
            best = at;
            best_length = sure;
        }
        if (!stop || strchr("[\\{(", stop))
            break;
        at += length;
    }
    return strndup(best, best_length);
}

/* Only in a brief name is every "::" the end of a scope. */
static bool matches(const sweep *sweep, unsigned worker, const char *name, bool is_brief)
{
    if (!strstr(name, sweep->literal))
        return false;
    if (sweep->regexes)
        return !regexec(&sweep->regexes[worker], name, 0, NULL, 0);
    return !fnmatch(sweep->pattern, name, 0) ||
           (is_brief && sweep->inner && !fnmatch(sweep->inner, name, 0));
}

/* The name without what a user may leave out. */
static bool spell_briefly(hits *hits)
{
    hits->brief.count = 0;
    bool has_memory = true;
    for (size_t at = hits->parts.count; at--;) {
        const stored_name *part = hits->parts.items[at];
        if (!at || !part->is_optional)
            has_memory &= text_append(&hits->brief, part->text,
                                      spelling_bare_length(part->text, part->length)) &&
                          (!at || text_append(&hits->brief, "::", 2));
    }
    return has_memory;
}

static jitlamp_status consider(const sweep *sweep, unsigned worker, const stored_symbol *symbol,
                               jitlamp_error *error)
{
    hits *hits = &sweep->sets[worker];
    const stored_name *linkage =
        symbol->linkage_name ? store_name(hits->store, symbol->linkage_name) : NULL;
    if (symbol->linkage_name && !linkage)
        return FAIL_DAMAGED(error);
    jitlamp_status status = hits_read_parts(hits, symbol->name, error);
    status = status ? status : hits_join_parts(hits, error);
    if (!status && !spell_briefly(hits))
        status = FAIL_NO_MEMORY(error);
    if (status || !(matches(sweep, worker, hits->qualified.items, false) ||
                    matches(sweep, worker, hits->brief.items, true) ||
                    (sweep->inner && matches(sweep, worker, hits->parts.items[0]->text, false)) ||
                    (linkage && matches(sweep, worker, linkage->text, false))))
        return status;
    return hits_add(hits, symbol, error);
}

static jitlamp_status sweep_shard(void *context, unsigned worker, size_t task, jitlamp_error *error)
{
    const sweep *sweep = context;
    const store *store = sweep->sets[worker].store;
    index_piece piece = store->header->symbols[task];
    jitlamp_status status = JITLAMP_OK;
    for (uint64_t done = 0; done < piece.size && !status;) {
        const stored_symbol *symbol = store_read(store, piece.offset + done, sizeof *symbol);
        if (!symbol)
            return FAIL_DAMAGED(error);
        status = consider(sweep, worker, symbol, error);
        done += sizeof *symbol + symbol->instance_count * sizeof(stored_instance);
    }
    return status;
}

jitlamp_status find_by_pattern(hits *sets, unsigned workers, const char *pattern, bool is_regex,
                               jitlamp_error *error)
{
    bool is_anchored = !is_regex && !strncmp(pattern, "::", 2);
    pattern += is_anchored ? 2 : 0;
    sweep sweep = {sets, pattern, NULL, literal_of(pattern, is_regex),
                   is_regex ? calloc(workers, sizeof(regex_t)) : NULL};
    if (!is_anchored && asprintf(&sweep.inner, "*::%s", pattern) < 0)
        sweep.inner = NULL;
    bool has_memory = sweep.literal && (sweep.regexes || !is_regex) && (sweep.inner || is_anchored);
    jitlamp_status status = has_memory ? JITLAMP_OK : FAIL_NO_MEMORY(error);
    unsigned compiled = 0;
    while (!status && is_regex && compiled < workers) {
        int fault = regcomp(&sweep.regexes[compiled], pattern, REG_EXTENDED | REG_NOSUB);
        if (fault) {
            char reason[128];
            regerror(fault, NULL, reason, sizeof reason);
            status = FAIL(error, JITLAMP_ERROR_INVALID, "%s is not a regular expression: %s",
                          status_quote(pattern, strlen(pattern)).text, reason);
        }
        compiled += !fault;
    }
    status = status ? status : workers_run(workers, SHARD_COUNT, sweep_shard, &sweep, error);
    while (compiled)
        regfree(&sweep.regexes[--compiled]);
    free(sweep.regexes);
    free(sweep.literal);
    free(sweep.inner);
    return status;
}

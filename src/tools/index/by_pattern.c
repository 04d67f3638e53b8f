#include "tools/index/by_pattern.h"

#include "base/status.h"
#include "tools/system/workers.h"

#include <fnmatch.h>
#include <regex.h>
#include <string.h>

typedef struct sweep {
    hits *sets;
    const char *pattern;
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

static bool matches(const sweep *sweep, unsigned worker, const char *name)
{
    return strstr(name, sweep->literal) &&
           !(sweep->regexes ? regexec(&sweep->regexes[worker], name, 0, NULL, 0)
                            : fnmatch(sweep->pattern, name, 0));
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
    if (status || !(matches(sweep, worker, hits->qualified.items) ||
                    (!sweep->regexes && matches(sweep, worker, hits->parts.items[0]->text)) ||
                    (linkage && matches(sweep, worker, linkage->text))))
        return status;
    return hits_add(hits, symbol, error);
}

static jitlamp_status sweep_shard(void *context, unsigned worker, size_t task, jitlamp_error *error)
{
    const sweep *sweep = context;
    const store *store = sweep->sets[worker].store;
    piece piece = store->header->symbols[task];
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
    sweep sweep = {sets, pattern, literal_of(pattern, is_regex),
                   is_regex ? calloc(workers, sizeof(regex_t)) : NULL};
    jitlamp_status status =
        sweep.literal && (sweep.regexes || !is_regex) ? JITLAMP_OK : FAIL_NO_MEMORY(error);
    unsigned compiled = 0;
    while (!status && is_regex && compiled < workers) {
        int fault = regcomp(&sweep.regexes[compiled], pattern, REG_EXTENDED | REG_NOSUB);
        if (fault) {
            char reason[128];
            regerror(fault, NULL, reason, sizeof reason);
            status = FAIL(error, JITLAMP_ERROR_INVALID, "\"%s\" is not a regular expression: %s",
                          status_quote(pattern, strlen(pattern)).text, reason);
        }
        compiled += !fault;
    }
    status = status ? status : workers_run(workers, SHARD_COUNT, sweep_shard, &sweep, error);
    while (compiled)
        regfree(&sweep.regexes[--compiled]);
    free(sweep.regexes);
    free(sweep.literal);
    return status;
}

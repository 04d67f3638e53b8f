#include "format/trace_coroutines.h"

#include "format/trace_file.h"

enum {
    GRANULE_SHIFT = 15, /* coroutines are looked up by the 32 KiB that their spans lie in */
    FIRST_LINK_BUCKETS = 64
};

static uint64_t key_of(uint64_t number)
{
    return TRACE_MIX(0, number);
}

static uint64_t key_of_address(uint64_t address)
{
    return key_of(address >> GRANULE_SHIFT);
}

static coroutine_link **link_bucket(const coroutine_table *table, uint64_t key)
{
    return &table->buckets[key >> 32 & (table->bucket_count - 1)];
}

static coroutine_link *first_in_bucket(const coroutine_table *table, uint64_t key)
{
    return table->buckets ? *link_bucket(table, key) : NULL;
}

static void push_link(coroutine_link **list, coroutine_link *link)
{
    link->next = *list;
    *list = link;
}

/* False if it has no buckets. Without the memory for more, it only gets slower. */
static bool reserve_link(coroutine_set *set, coroutine_table *table)
{
    if (table->count < table->bucket_count)
        return true;
    coroutine_table old = *table;
    size_t count = old.bucket_count ? 4 * old.bucket_count : FIRST_LINK_BUCKETS;
    coroutine_link **buckets = set->allocate(set->context, count * sizeof(void *));
    if (!buckets)
        return old.buckets;
    *table = (coroutine_table){buckets, count, old.count};
    for (size_t at = 0; at < old.bucket_count; at++)
        for (coroutine_link *link = old.buckets[at], *next; link; link = next) {
            next = link->next;
            push_link(link_bucket(table, link->key), link);
        }
    return true;
}

static void add_link(coroutine_table *table, coroutine_link *link, uint64_t key, void *owner)
{
    *link = (coroutine_link){.key = key, .owner = owner};
    push_link(link_bucket(table, key), link);
    table->count++;
}

/* Does nothing to one that is not in use. */
static void remove_link(coroutine_table *table, coroutine_link *link)
{
    if (!link->owner)
        return;
    coroutine_link **from = link_bucket(table, link->key);
    while (*from != link)
        from = &(*from)->next;
    *from = link->next;
    link->owner = NULL;
    table->count--;
}

static uint64_t bottom_of(stack_position position)
{
    return position.top - position.size;
}

/* From the stretch of stack that its open spans cover. */
static uint64_t distance_to(const coroutine *coroutine, stack_position position)
{
    uint64_t bottom =
        coroutine->innermost ? bottom_of(coroutine->innermost->position) : coroutine->top;
    if (position.top < bottom)
        return bottom - position.top;
    return bottom_of(position) > coroutine->top ? bottom_of(position) - coroutine->top : 0;
}

static coroutine *find_nearest(const coroutine_set *set, stack_position position)
{
    coroutine *nearest = NULL;
    uint64_t least = set->reach + 1;
    /* The reach is under a granule, so the neighbours of the frame's two ends are enough. */
    for (int at = 0; at < 6; at++) {
        uint64_t end = at < 3 ? position.top : bottom_of(position);
        uint64_t key = key_of((end >> GRANULE_SHIFT) + at % 3 - 1);
        for (coroutine_link *link = first_in_bucket(&set->by_address, key); link;
             link = link->next) {
            coroutine *other = link->owner;
            if (link->key == key && distance_to(other, position) < least) {
                least = distance_to(other, position);
                nearest = other;
            }
        }
    }
    return nearest;
}

static void set_idle(coroutine_set *set, coroutine *coroutine)
{
    if (coroutine->top)
        add_link(&set->by_address, &coroutine->by_address, key_of_address(coroutine->top),
                 coroutine);
    else
        push_link(&set->free_loose, &coroutine->by_address);
}

coroutine *coroutines_find(coroutine_set *set, stack_position position)
{
    coroutine *found = position.top ? find_nearest(set, position) : (coroutine *)set->free_loose;
    if (!found && reserve_link(set, &set->by_address) &&
        (found = set->allocate(set->context, sizeof *found))) {
        *found = (coroutine){.next = set->first,
                             .top = position.top,

                             .number = set->first ? set->first->number + 1 : 1};
        set->first = found;
        set_idle(set, found);
    }
    return found;
}

bool coroutine_has_left_span(const coroutine *coroutine, stack_position position, const void *site)
{
    const coroutine_span *span = coroutine->innermost;
    if (!span || span->position.top != position.top)
        return span && span->position.top < position.top;
    /* One frame has one caller, and cannot have one site open twice. */
    return site && position.caller && span->position.caller &&
           (span->site == site || span->position.caller != position.caller);
}

coroutine_span *coroutines_open_span(coroutine_set *set, coroutine *coroutine, const void *site,
                                     uint64_t ticks, stack_position position)
{
    coroutine_span *span = (coroutine_span *)set->free_spans, *outer = coroutine->innermost;
    if (!reserve_link(set, &set->by_ticks) || !reserve_link(set, &set->by_address))
        return NULL;
    if (span)
        set->free_spans = span->by_ticks.next;
    else if (!(span = set->allocate(set->context, sizeof *span)))
        return NULL;
    *span = (coroutine_span){.coroutine = coroutine,
                             .outer = outer,
                             .site = site,
                             .ticks = ticks,
                             .position = position,
                             .depth = outer ? outer->depth + 1 : 0};
    coroutine->innermost = span;
    add_link(&set->by_ticks, &span->by_ticks, key_of(ticks), span);
    if (!position.top) {
        set->free_loose = coroutine->by_address.next;
        return span;
    }
    if (!outer) {
        remove_link(&set->by_address, &coroutine->by_address);
        coroutine->top = position.top;
    }
    uint64_t key = key_of_address(bottom_of(position));
    if (!outer || key != key_of_address(bottom_of(outer->position)))
        add_link(&set->by_address, &span->by_address, key, coroutine);
    return span;
}

static uint64_t distance_between(uint64_t one, uint64_t other)
{
    return one > other ? one - other : other - one;
}

coroutine_span *coroutines_find_span(const coroutine_set *set, const void *site, uint64_t ticks,
                                     uint64_t stack_pointer)
{
    coroutine_span *found = NULL;
    uint64_t least = UINT64_MAX;
    for (coroutine_link *link = first_in_bucket(&set->by_ticks, key_of(ticks)); link;
         link = link->next) {
        coroutine_span *span = link->owner;
        uint64_t distance = distance_between(bottom_of(span->position), stack_pointer);
        if (span->ticks == ticks && span->site == site && distance <= least) {
            found = span;
            least = distance;
        }
    }
    return found;
}

coroutine_span coroutines_close_span(coroutine_set *set, coroutine *coroutine)
{
    coroutine_span *span = coroutine->innermost;
    remove_link(&set->by_ticks, &span->by_ticks);
    remove_link(&set->by_address, &span->by_address);
    push_link(&set->free_spans, &span->by_ticks);
    coroutine->innermost = span->outer;
    if (!span->outer)
        set_idle(set, coroutine);
    return *span;
}

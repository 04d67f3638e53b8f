/* Numbers for runs of bytes: equal runs get the same one, and they count from 0 in order of
 * arrival. */
#ifndef JITLAMP_TOOLS_SYSTEM_NAME_SET_H
#define JITLAMP_TOOLS_SYSTEM_NAME_SET_H

#include "containers/map.h"
#include "tools/system/string_table.h"

#define NO_NAME UINT32_MAX

/* All zeros is an empty set. */
typedef struct name_set {
    string_table names;
    map numbers;
} name_set;

static inline uint32_t name_set_count(const name_set *set)
{
    return (uint32_t)set->names.starts.count;
}

/* Followed by a zero. It moves when a name is added. */
static inline const char *name_set_at(const name_set *set, uint32_t number)
{
    return string_at(&set->names, number);
}

size_t name_set_length(const name_set *set, uint32_t number);

/* NO_NAME if it is absent. */
uint32_t name_set_find(const name_set *set, const void *bytes, size_t length);
/* NO_NAME when memory has run out. */
uint32_t name_set_add(name_set *set, const void *bytes, size_t length);

void name_set_release(name_set *set);

#endif

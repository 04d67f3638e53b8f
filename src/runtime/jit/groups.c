#include "runtime/jit/groups.h"

#include "runtime/jit/rewrite.h"

_Static_assert(LARGE_OBJECT_FUNCTIONS == 1 << 3 * GROUP_LARGE && MERGE_FAN_OUT == 1 << 3,
               "each group's objects are one merge larger than the last's");

object_group groups[GROUP_COUNT];

static unsigned group_by_size(const jit_object *object)
{
    unsigned index = 0;
    for (size_t left = object->live; left >= MERGE_FAN_OUT && index < GROUP_LARGE; index++)
        left /= MERGE_FAN_OUT;
    return object->is_full ? GROUP_LARGE : index;
}

void groups_add(jit_object *object)
{
    object->group = (uint8_t)group_by_size(object);
    object_group *group = &groups[object->group];
    object->next_in_group = group->newest;
    object->link_in_group = &group->newest;
    if (group->newest)
        group->newest->link_in_group = &object->next_in_group;
    group->newest = object;
    group->objects++;
    group->functions += object->live + object->erased;
}

void groups_remove(jit_object *object)
{
    *object->link_in_group = object->next_in_group;
    if (object->next_in_group)
        object->next_in_group->link_in_group = object->link_in_group;
    groups[object->group].objects--;
    groups[object->group].functions -= object->live + object->erased;
}

size_t groups_count_functions(void)
{
    size_t count = 0;
    for (unsigned index = 0; index < GROUP_COUNT; index++)
        count += groups[index].functions;
    return count;
}

#include "runtime/jit/groups.h"

#include "runtime/jit/rewrite.h"

_Static_assert(LARGE_OBJECT_FUNCTIONS == 1 << 3 * GROUP_LARGE && MERGE_FAN_OUT == 1 << 3,
               "each group's objects are one merge larger than the last's");

group groups[GROUP_COUNT];

static unsigned group_by_size(const jit_object *object)
{
    unsigned index = 0;
    for (size_t left = object->live; left >= MERGE_FAN_OUT && index < GROUP_LARGE; index++)
        left /= MERGE_FAN_OUT;
    return object->is_full ? GROUP_LARGE : index;
}

void groups_add(jit_object *object, bool is_announced)
{
    object->group = (uint8_t)(is_announced ? GROUP_ANNOUNCED : group_by_size(object));
    group *group = &groups[object->group];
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

void groups_set_all(bool is_announced)
{
    for (unsigned index = 0; index < GROUP_COUNT; index++)
        if ((index == GROUP_ANNOUNCED) != is_announced)
            FOR_EACH_OBJECT (object, index) {
                groups_remove(object);
                groups_add(object, is_announced);
            }
}

group groups_unannounced(void)
{
    group sum = {0};
    for (unsigned index = 0; index < GROUP_ANNOUNCED; index++) {
        sum.objects += groups[index].objects;
        sum.functions += groups[index].functions;
    }
    return sum;
}

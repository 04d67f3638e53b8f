/* libgcc walks its list to add or remove a registration, which makes many of either quadratic. So
 * jitlamp links and unlinks its own objects, although it cannot take the lock of that list.
 *
 * That is safe for a link that libgcc never writes. libgcc inserts an object before the first one
 * with a lower start, and so never before a spacer: an object whose start is the highest address.
 * It writes a link otherwise only to remove the object that the link leads to. So a link from one
 * of our objects to one of our spacers is ours alone, and each entry has such a link.
 *
 * libgcc reads the list only under its lock. After libgcc_synchronize, no thread is still on an
 * object that was unlinked before it, or acts on a field's earlier value. */
#include "runtime/jit/libgcc_list.h"

#include "base/memory.h"

enum {
    FIRST_SLAB_OBJECTS = 4,
    MOST_SLAB_OBJECTS = 4096
};

/* A thread that has found an FDE reads the object's bases and encoding after libgcc has unlocked.
 * Those are the same in all our objects, so one may be used again at once, but it is freed only
 * with the whole list. */
typedef struct object_slab {
    struct object_slab *next;
    uint32_t used;
    uint32_t capacity;
    libgcc_object objects[];
} object_slab;

static libgcc_index *empty_index(libgcc_object *object)
{
    return (libgcc_index *)&object->empty;
}

static libgcc_object *allocate_object(libgcc_list *list)
{
    object_slab *slab = list->slabs;
    if (!slab || slab->used == slab->capacity) {
        uint32_t capacity = slab ? 2 * slab->capacity : FIRST_SLAB_OBJECTS;
        capacity = capacity < MOST_SLAB_OBJECTS ? capacity : MOST_SLAB_OBJECTS;
        slab = memory_allocate(sizeof *slab + capacity * sizeof *slab->objects);
        if (!slab)
            return NULL;
        *slab = (object_slab){list->slabs, 0, capacity};
        list->slabs = slab;
    }
    libgcc_object *object = &slab->objects[slab->used++];
    *object = (libgcc_object){.empty = {.length = sizeof object->empty.id}};
    return object;
}

/* Returns a spacer that is not yet linked. */
static libgcc_object *take_object(libgcc_list *list)
{
    libgcc_object *object = list->unused;
    if (object)
        list->unused = object->next;
    else if (!(object = allocate_object(list)))
        return NULL;
    object->start = UINTPTR_MAX;
    object->index = empty_index(object);
    object->flags = LIBGCC_IS_INDEXED;
    return object;
}

static void give_back_object(libgcc_list *list, libgcc_object *object)
{
    object->next = list->unused;
    list->unused = object;
}

static bool take_entry(libgcc_list *list, libgcc_list_entry *entry)
{
    entry->object = take_object(list);
    entry->spacer = entry->object ? take_object(list) : NULL;
    if (entry->object && !entry->spacer)
        give_back_object(list, entry->object);
    return entry->spacer;
}

/* libgcc finds the position for two placeholders. It puts nothing between objects with the same
 * start, so the link between them is ours, and the entry goes there. */
bool libgcc_list_insert(libgcc_list *list, libgcc_list_entry *entry, uint64_t start)
{
    if (!take_entry(list, entry))
        return false;
    libgcc_placeholder pair[2];
    /* The two are apart only if another copy of jitlamp has just made a spacer between them. */
    while (!libgcc_add_placeholders(list->calls, pair, start))
        libgcc_remove_placeholders(list->calls, pair);
    entry->object->start = start;
    entry->object->next = entry->spacer;
    entry->spacer->next = &pair[1].object;
    pair[0].object.next = entry->object;
    libgcc_remove_placeholders(list->calls, pair);
    return true;
}

/* The only link that is ours comes after the entry's object. So that object goes to `upper`, and
 * `entry` gets a new one. */
bool libgcc_list_duplicate(libgcc_list *list, libgcc_list_entry *entry, libgcc_list_entry *upper)
{
    libgcc_list_entry fresh;
    if (!take_entry(list, &fresh))
        return false;
    *upper = (libgcc_list_entry){entry->object, fresh.spacer};
    entry->object = fresh.object;
    entry->object->start = upper->object->start;
    entry->object->index = upper->object->index;
    entry->object->next = entry->spacer;
    upper->spacer->next = entry->object;
    upper->object->next = upper->spacer;
    libgcc_synchronize(list->calls);
    return true;
}

/* libgcc would free the index of an object that has one. Without the flag, it takes the same
 * pointer for the .eh_frame by which the object was registered. */
static void deregister_spacer(libgcc_list *list, libgcc_object *spacer)
{
    spacer->flags = 0;
    list->calls->remove(empty_index(spacer));
    give_back_object(list, spacer);
}

void libgcc_list_remove(libgcc_list *list, libgcc_list_entry *entry, libgcc_list_entry *above)
{
    entry->object->start = UINTPTR_MAX;
    libgcc_list_set_index(list, entry, empty_index(entry->object));
    if (!above || !libgcc_list_is_adjacent(above, entry)) {
        deregister_spacer(list, entry->object);
        deregister_spacer(list, entry->spacer);
        return;
    }
    /* Three spacers now follow the object above. The last one stays, since its link is not ours. */
    above->object->next = entry->spacer;
    libgcc_synchronize(list->calls);
    give_back_object(list, above->spacer);
    give_back_object(list, entry->object);
    above->spacer = entry->spacer;
}

void libgcc_list_set_start(const libgcc_list *list, libgcc_list_entry *entry, uint64_t start)
{
    if (entry->object->start == start)
        return;
    entry->object->start = start;
    libgcc_synchronize(list->calls);
}

void libgcc_list_set_index(const libgcc_list *list, libgcc_list_entry *entry, libgcc_index *index)
{
    entry->object->index = index;
    libgcc_synchronize(list->calls);
}

void libgcc_list_release(libgcc_list *list)
{
    for (object_slab *slab; (slab = list->slabs); memory_release(slab))
        list->slabs = slab->next;
    list->unused = NULL;
}

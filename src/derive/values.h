/* Which things are equal at one point of the code.
 *
 * An item is a register, a stack slot, a constant, a variable, or what a register held at the call.
 * The first three are locations, and the last two are names. Items with one value form an
 * equivalence class, or class for short. It is a circular list, so a copy or a write takes constant
 * time, and a value is followed wherever it goes. Where paths join, two items stay equal only if
 * they were on both.
 *
 * The items of a class share a label, and no label is used twice. So a test for equality is one
 * comparison, and raising the floor above every label forgets everything at once. */
#ifndef JITLAMP_DERIVE_VALUES_H
#define JITLAMP_DERIVE_VALUES_H

#include "containers/map.h"
#include "containers/vector.h"
#include "derive/op.h"

/* Items are numbered: the registers, the values at the call, the variables, and then the rest. */
enum {
    FIRST_ORIGINAL = REGISTER_COUNT,
    ORIGINAL_COUNT = RETURN_ADDRESS + 1,
    FIRST_VARIABLE = FIRST_ORIGINAL + ORIGINAL_COUNT,
    NO_ITEM = RETURN_ADDRESS, /* which is no register */
    SLOT_ALIGNMENT = 4,
    NEAR_BYTES = 1024 /* slots this close to their base are found without hashing */
};

typedef enum item_kind {
    ITEM_REGISTER,
    ITEM_SLOT,
    ITEM_CONSTANT,
    ITEM_ORIGINAL, /* this and the next are names for values, and not locations */
    ITEM_VARIABLE
} item_kind;

/* What an address in the stack counts from. */
typedef enum stack_base {
    BASE_NONE,
    BASE_CFA,
    BASE_ALIGNED, /* the stack pointer just after it was aligned */
    /* The stack pointer after it moved by an unknown amount, as for alloca. Each such move may
     * begin this base anew, and only saved registers are followed into its slots. */
    BASE_DYNAMIC,
    BASE_COUNT
} stack_base;

typedef struct item {
    uint64_t label; /* above the floor in a class; at the floor if it is alone but still listed */
    uint32_t next;  /* this and the next two mean nothing while it is alone */
    uint32_t previous;
    uint16_t width;  /* how many of its low bytes are the class's value's */
    bool leads;      /* one item of each class does, and no other that is listed */
    bool is_touched; /* it stays set in what is never to be noted, such as a location */
    /* The report sets these two, and hears of no other change to a location. Either may linger. */
    bool is_held;   /* a name is said to be here, so it matters when this leaves its class */
    bool is_wanted; /* any change to its class matters; a copy inherits this */
    uint8_t kind;
    uint8_t base;
    int64_t number; /* a slot's offset, or a constant */
} item;

/* For each base, bounds on the slots that are in classes. */
typedef struct slot_bounds {
    struct {
        int64_t start;
        int64_t end;
    } of[BASE_COUNT - 1];
} slot_bounds;

/* Classes as they are kept for a block: a cell for each item, class after class. */
typedef struct kept_classes {
    size_t first;
    uint32_t count;
    slot_bounds slot_bounds;
} kept_classes;

typedef VECTOR(uint32_t) numbers;

typedef struct values {
    VECTOR(item) items;
    numbers listed; /* every item that is in a class, and some that were */
    uint64_t floor;
    uint64_t last_label;
    slot_bounds slot_bounds;
    unsigned widest_slot; /* that was ever in a class */
    uint32_t names_end;
    bool notes_touches;
    bool is_out_of_memory;
    numbers touched; /* the names whose classes have changed */
    uint64_t work;
    numbers cells;
    numbers scratch;
    map constants;
    map far_slots;
    uint32_t near_slots[BASE_COUNT - 1][2 * NEAR_BYTES / SLOT_ALIGNMENT];
} values;

/* `values` is all zeros. Release it whatever the result. */
bool values_init(values *values, size_t variable_count);
void values_release(values *values);

/* 0 if it has no item yet. `offset` is aligned. */
static inline uint32_t values_find_slot(const values *values, stack_base base, int64_t offset)
{
    uint64_t near = (uint64_t)(offset + NEAR_BYTES);
    return near < (uint64_t)2 * NEAR_BYTES
               ? values->near_slots[base - 1][near / SLOT_ALIGNMENT]
               : (uint32_t)map_get(&values->far_slots, (uint64_t)offset + base);
}

uint32_t values_add_slot(values *values, stack_base base, int64_t offset);

/* Each of these gives NO_ITEM if it is not followed. */
static inline uint32_t values_slot(values *values, stack_base base, int64_t offset)
{
    if (!base || offset % SLOT_ALIGNMENT)
        return NO_ITEM;
    uint32_t slot = values_find_slot(values, base, offset);
    return slot ? slot : values_add_slot(values, base, offset);
}

uint32_t values_constant(values *values, int64_t number);

static inline bool values_is_alone(const values *values, uint32_t item)
{
    return values->items.items[item].label <= values->floor;
}

/* The next item of its class, or itself. */
static inline uint32_t values_next(const values *values, uint32_t item)
{
    return values_is_alone(values, item) ? item : values->items.items[item].next;
}

/* Does `location` hold the low `width` bytes of what `name`, another item, stands for? */
static inline bool values_are_equal(const values *values, uint32_t name, uint32_t location,
                                    unsigned width)
{
    const item *items = values->items.items;
    return items[name].label == items[location].label && !values_is_alone(values, name) &&
           items[location].width >= width;
}

void values_leave_class(values *values, uint32_t item);

/* The item gets a value that nothing else has. */
static inline void values_forget(values *values, uint32_t item)
{
    if (!values_is_alone(values, item))
        values_leave_class(values, item);
}

void values_forget_slots(values *values, stack_base base, int64_t start, int64_t end);
void values_forget_all(values *values);

/* Forgets each item of a kind, unless `spares_originals` and it holds a value from the call. */
void values_forget_kind(values *values, item_kind kind, bool spares_originals);

/* `to` gets the low `width` bytes of `from`. */
void values_copy(values *values, uint32_t to, uint32_t from, unsigned width);

bool values_have_original(const values *values, uint32_t item);

void values_touch(values *values, uint32_t name);
void values_want(values *values, uint32_t name); /* the rest of its class */
void values_touch_all(values *values);           /* that are in classes */

kept_classes values_keep(values *values);
void values_restore(values *values, const kept_classes *kept);

/* Narrows what is kept to what also holds now. Returns whether that changed it. */
bool values_join(values *values, kept_classes *kept);

#endif

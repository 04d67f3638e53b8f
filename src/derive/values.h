/* Which things are equal at one point of the code.
 *
 * An item is a register, a stack slot, a constant, a variable, or what a register held at the call.
 * Items with one value form a ring, so a copy or a write takes constant time, and a value is
 * followed wherever it goes. Where paths join, two items stay equal only if they were on both. */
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
    NO_ITEM = RETURN_ADDRESS /* which is no register */
};

typedef enum item_kind {
    ITEM_REGISTER,
    ITEM_SLOT,
    ITEM_CONSTANT,
    ITEM_ORIGINAL, /* this and the next are names for values, and not places */
    ITEM_VARIABLE
} item_kind;

/* What an address in the stack counts from. */
typedef enum stack_base {
    BASE_NONE,
    BASE_CFA,
    BASE_ALIGNED, /* the stack pointer just after it was aligned */
    BASE_COUNT
} stack_base;

typedef struct item {
    uint32_t next;
    uint32_t previous;
    uint32_t live_at; /* its index + 1 among those that are not alone */
    uint32_t label;   /* of its ring, while `are_labelled` */
    int64_t number;   /* a slot's offset, or a constant */
    uint8_t width;    /* how many of its low bytes are the ring's value's */
    uint8_t kind;
    uint8_t base;
    bool is_touched;
} item;

/* Rings as they are kept for a block: a cell for each item, ring after ring. */
typedef struct kept_rings {
    size_t first;
    uint32_t count;
} kept_rings;

typedef VECTOR(uint32_t) numbers;

typedef struct values {
    VECTOR(item) items;
    numbers live;
    numbers cells;
    numbers scratch;
    map slots;
    map constants;
    struct {
        int64_t start; /* every live slot lies between these */
        int64_t end;
    } hulls[BASE_COUNT];
    bool are_labelled;
    bool notes_touches;
    numbers touched; /* the names whose rings have changed */
    uint64_t work;
    bool is_out_of_memory;
} values;

/* `values` is all zeros. Release it whatever the result. */
bool values_init(values *values, size_t variable_count);
void values_release(values *values);

/* Each of these gives NO_ITEM if it is not followed. */
uint32_t values_slot(values *values, stack_base base, int64_t offset);
uint32_t values_constant(values *values, int64_t number);

static inline bool values_is_alone(const values *values, uint32_t item)
{
    return !values->items.items[item].live_at;
}

void values_leave_ring(values *values, uint32_t item);

/* The item gets a value that nothing else has. */
static inline void values_forget(values *values, uint32_t item)
{
    if (!values_is_alone(values, item))
        values_leave_ring(values, item);
}

void values_forget_slots(values *values, stack_base base, int64_t start, int64_t end);
void values_forget_all(values *values);

/* Forgets each item of a kind, unless `spares_originals` and it holds a value from the call. */
void values_forget_kind(values *values, item_kind kind, bool spares_originals);

/* `to` gets the low `width` bytes of `from`. */
void values_copy(values *values, uint32_t to, uint32_t from, unsigned width);

bool values_have_original(const values *values, uint32_t item);
bool values_are_equal(const values *values, uint32_t name, uint32_t place, unsigned width);

void values_touch(values *values, uint32_t name);

kept_rings values_keep(values *values);
void values_restore(values *values, kept_rings kept);

/* Narrows what is kept to what also holds now. Returns whether that changed it. */
bool values_join(values *values, kept_rings *kept);

#endif

/* A type refers only to earlier ones, or through a pointer to a struct or union. So one pass rules
 * out every cycle that a debugger would follow forever. */
#include "runtime/code/check.h"

#include <inttypes.h>

#define REFUSE(format, ...)                                                                        \
    check_refuse(check, JITLAMP_ERROR_INVALID, "types[%zu]: " format, index, ##__VA_ARGS__)

/* Sizes are powers of two, so each is its own bit. */
static const uint8_t allowed_sizes[JITLAMP_TYPE_ENUM + 1] = {
    [JITLAMP_TYPE_SIGNED] = 1 | 2 | 4 | 8 | 16,
    [JITLAMP_TYPE_UNSIGNED] = 1 | 2 | 4 | 8 | 16,
    [JITLAMP_TYPE_FLOAT] = 4 | 8,
    [JITLAMP_TYPE_BOOLEAN] = 1 | 2 | 4 | 8,
    [JITLAMP_TYPE_CHARACTER] = 1 | 2 | 4,
    [JITLAMP_TYPE_POINTER] = 8,
    [JITLAMP_TYPE_ENUM] = 1 | 2 | 4 | 8,
};

static bool has_members(const jitlamp_type *type)
{
    return type->kind == JITLAMP_TYPE_STRUCT || type->kind == JITLAMP_TYPE_UNION;
}

/* The type that types[index] holds a value of, or NULL once refused. */
static const jitlamp_type *held_type(check *check, size_t index, uint32_t number)
{
    const jitlamp_type *types = check->function->types;
    if (number == 0 || number > check->function->type_count)
        REFUSE("it refers to type %" PRIu32 ", and they run from 1 to %zu", number,
               check->function->type_count);
    else if (number > index)
        REFUSE("it refers to type %" PRIu32 ", which does not come before it", number);
    else if (has_members(&types[number - 1]) && !types[number - 1].byte_size)
        REFUSE("it holds type %" PRIu32 ", which is opaque", number);
    else
        return &types[number - 1];
    return NULL;
}

static bool check_pointer(check *check, size_t index, uint32_t target)
{
    const jitlamp_function *function = check->function;
    if (target == 0 ||
        (target <= function->type_count && has_members(&function->types[target - 1])))
        return true;
    return held_type(check, index, target);
}

static bool check_target(check *check, size_t index, const jitlamp_type *type)
{
    if (type->kind == JITLAMP_TYPE_POINTER)
        return check_pointer(check, index, type->target);
    bool is_array = type->kind == JITLAMP_TYPE_ARRAY;
    if (!is_array && !type->target)
        return true;
    if (!is_array && type->kind != JITLAMP_TYPE_ENUM)
        return REFUSE("its kind takes no target");
    const jitlamp_type *target = held_type(check, index, type->target);
    if (!target)
        return false;
    if (is_array)
        return (target->byte_size && type->byte_size % target->byte_size == 0) ||
               REFUSE("its %" PRIu32 " bytes are no multiple of its element's %" PRIu32,
                      type->byte_size, target->byte_size);
    return (target->kind <= JITLAMP_TYPE_UNSIGNED && target->byte_size == type->byte_size) ||
           REFUSE("its target is not an integer type of its size");
}

static bool check_members(check *check, size_t index, const jitlamp_type *type)
{
    if (type->member_count && !has_members(type))
        return REFUSE("only a struct or a union has members");
    for (size_t at = 0; at < type->member_count; at++) {
        const jitlamp_member *member = &type->members[at];
        const jitlamp_type *held = held_type(check, index, member->type);
        if (!held || !check_name(check, "types", index, member->name, true))
            return false;
        if ((uint64_t)member->offset + held->byte_size > type->byte_size)
            return REFUSE("members[%zu] ends past its %" PRIu32 " bytes", at, type->byte_size);
        if (member->offset && type->kind == JITLAMP_TYPE_UNION)
            return REFUSE("members[%zu] of a union is not at offset 0", at);
    }
    return true;
}

static bool check_enumerators(check *check, size_t index, const jitlamp_type *type)
{
    if (type->enumerator_count && type->kind != JITLAMP_TYPE_ENUM)
        return REFUSE("only an enum has enumerators");
    for (size_t at = 0; at < type->enumerator_count; at++)
        if (!check_name(check, "types", index, type->enumerators[at].name, true))
            return false;
    return true;
}

static bool check_type(check *check, size_t index, size_t *parts)
{
    const jitlamp_type *type = &check->function->types[index];
    uint32_t size = type->byte_size;
    if (type->kind < JITLAMP_TYPE_SIGNED || type->kind > JITLAMP_TYPE_ENUM)
        return REFUSE("kind %d is unknown", (int)type->kind);
    if (allowed_sizes[type->kind] && ((size & (size - 1)) || !(size & allowed_sizes[type->kind])))
        return REFUSE("its kind cannot have %" PRIu32 " bytes", size);
    if (!check_array(check, "members", type->members, type->member_count, JITLAMP_MAX_ROWS) ||
        !check_array(check, "enumerators", type->enumerators, type->enumerator_count,
                     JITLAMP_MAX_ROWS))
        return false;
    *parts += type->member_count + type->enumerator_count;
    return check_array(check, "members and enumerators", type, *parts, JITLAMP_MAX_ROWS) &&
           check_name(check, "types", index, type->name, type->kind < JITLAMP_TYPE_POINTER) &&
           check_target(check, index, type) && check_members(check, index, type) &&
           check_enumerators(check, index, type);
}

bool check_types(check *check)
{
    const jitlamp_function *function = check->function;
    if (!check_array(check, "types", function->types, function->type_count, JITLAMP_MAX_ROWS))
        return false;
    size_t parts = 0;
    for (size_t index = 0; index < function->type_count; index++)
        if (!check_type(check, index, &parts))
            return false;
    return true;
}

#include "cli/json.h"

#include "cli/messages.h"

void json_push(json_t *array, json_t *value)
{
    require_memory(!json_array_append_new(array, value));
}

json_t *json_merged(json_t *object, json_t *more)
{
    require_memory(!json_object_update_new(object, more));
    return object;
}

void json_print(json_t *value)
{
    require_memory(value);
    json_dumpf(value, stdout, 0);
    json_decref(value);
}

void json_print_line(json_t *value)
{
    json_print(value);
    putchar('\n');
}

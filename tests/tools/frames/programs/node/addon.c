/* An addon, with what it needs of Node-API, whose ABI is the same in every node. */
#include <stddef.h>

typedef void *value;
typedef value callback(void *environment, void *call);

int napi_get_cb_info(void *environment, void *call, size_t *count, value *arguments,
                     value *receiver, void **data);
int napi_call_function(void *environment, value receiver, value function, size_t count,
                       const value *arguments, value *result);
int napi_create_function(void *environment, const char *name, size_t length, callback *code,
                         void *data, value *result);
int napi_set_named_property(void *environment, value object, const char *name, value property);
value napi_register_module_v1(void *environment, value exports);

static value call_back(void *environment, void *call)
{
    size_t count = 1;
    value function, receiver, result = NULL;
    if (!napi_get_cb_info(environment, call, &count, &function, &receiver, NULL))
        napi_call_function(environment, receiver, function, 0, NULL, &result);
    return result;
}

/* The function was made with no data. */
static value store(void *environment, void *call)
{
    void *data;
    if (!napi_get_cb_info(environment, call, NULL, NULL, NULL, &data))
        *(int *)data = 1;
    return NULL;
}

static void export(void *environment, value exports, const char *name, callback *code)
{
    value function;
    if (!napi_create_function(environment, NULL, 0, code, NULL, &function))
        napi_set_named_property(environment, exports, name, function);
}

value napi_register_module_v1(void *environment, value exports)
{
    export(environment, exports, "callBack", call_back);
    export(environment, exports, "store", store);
    return exports;
}

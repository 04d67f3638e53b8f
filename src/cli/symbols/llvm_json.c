#include "cli/symbols/llvm_json.h"

#include "cli/json.h"
#include "cli/messages.h"

static json_t *text_or_empty(const char *string)
{
    return json_of_text(string ? string : "");
}

static json_t *hex_or_empty(bool is_known, uint64_t number)
{
    return is_known ? json_of_address(number) : json_string("");
}

static json_t *frame_object(const detailed_frame *frame, bool shows_function)
{
    const jitlamp_source_frame *source = &frame->source;
    return json_pack("{sososIsIsIsososI}", "FunctionName",
                     text_or_empty(shows_function ? source->function : NULL), "FileName",
                     text_or_empty(source->file), "Line", (json_int_t)source->line, "Column",
                     (json_int_t)source->column, "Discriminator", (json_int_t)source->discriminator,
                     "StartAddress", hex_or_empty(frame->has_start_address, frame->start_address),
                     "StartFileName", text_or_empty(frame->start_file), "StartLine",
                     (json_int_t)frame->start_line);
}

json_t *llvm_json_of_frames(const detailed_frame *frames, size_t count, bool shows_functions)
{
    json_t *list = json_array();
    if (!count)
        json_push(list, frame_object(&(detailed_frame){0}, false));
    for (size_t at = 0; at < count; at++)
        json_push(list, frame_object(&frames[at], shows_functions));
    return list;
}

json_t *llvm_json_of_global(const variable *global)
{
    return json_pack("{sososo}", "Name", text_or_empty(global->name), "Start",
                     json_of_address(global->address), "Size", json_of_address(global->size));
}

json_t *llvm_json_of_local(const variable *local)
{
    json_t *object =
        json_pack("{sosososIsoso}", "FunctionName", text_or_empty(local->function), "Name",
                  text_or_empty(local->name), "DeclFile", text_or_empty(local->file), "DeclLine",
                  (json_int_t)local->line, "Size", hex_or_empty(local->has_size, local->size),
                  "TagOffset", hex_or_empty(local->has_tag, local->tag));
    return local->has_address
               ? json_merged(object, json_pack("{sI}", "FrameOffset", (json_int_t)local->address))
               : object;
}

json_t *llvm_json_of_error(const char *message)
{
    return json_pack("{so}", "Message", json_of_text(message));
}

static void print(const llvm_json *json, json_t *value)
{
    json_dumpf(value, stdout, JSON_SORT_KEYS | (json->is_indented ? JSON_INDENT(2) : JSON_COMPACT));
    putchar('\n');
    json_decref(value);
}

void llvm_json_answer(const llvm_json *json, const uint64_t *address, const char *key,
                      json_t *value)
{
    json_t *answer = json_pack("{soso}", "ModuleName", text_or_empty(json->module), key, value);
    require_memory(answer);
    if (address)
        json_merged(answer, json_pack("{so}", "Address", json_of_address(*address)));
    if (json->list)
        json_push(json->list, answer);
    else
        print(json, answer);
}

void llvm_json_finish(llvm_json *json)
{
    if (json->list)
        print(json, json->list);
    json->list = NULL;
}

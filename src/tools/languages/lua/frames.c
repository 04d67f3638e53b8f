#include "tools/languages/lua/frames.h"

#include <inttypes.h>

enum {
    LOWEST_OBJECT = 1 << 16,
    USER_ADDRESS_BITS = 48,
    MOST_WINDOW_READS = 1 << 20,
    MOST_UNWOUND_BYTES = 256 << 10, /* that are searched, past where a native stack stops */
    /* A traceback shortens a chunk's name to these. */
    LONGEST_SHORT_NAME = 59,
    SHORTENED_SOURCE = 45
};

/* A core has no copies, so the native frames show where its stacks are. */
static void find_unwound_stacks(lua_reading *reading, const native_stack *native)
{
    address_range *last = NULL;
    const region *last_region = NULL;
    for (size_t at = 0; at < native->frames.count; at++) {
        uint64_t pointer = native->frames.items[at].stack_pointer & -(uint64_t)8;
        const region *region = process_region_at(reading->process, pointer);
        if (!region)
            continue;
        if (region != last_region || pointer < last->end) {
            if (reading->stack_count == MOST_STACK_RANGES)
                return;
            last = &reading->stacks[reading->stack_count++];
            last->start = pointer;
            last_region = region;
        }
        last->end = pointer;
    }
    if (last && native->stop)
        last->end = last_region->end - last->end < MOST_UNWOUND_BYTES
                        ? last_region->end
                        : last->end + MOST_UNWOUND_BYTES;
}

void lua_reading_begin(lua_reading *reading)
{
    const thread *thread = reading->thread;
    uint64_t pointer;
    registers_get(&thread->registers, reading->process->cpu->stack_pointer, &pointer);
    /* While a thread holds still, it has only its first copy, which is not yet counted. */
    size_t count = reading->walk ? thread->copy_count : 1;
    for (size_t at = 0; at < count; at++) {
        address_range copy = thread->copies[at];
        if (pointer > copy.start && pointer < copy.end)
            copy.start = pointer & -(uint64_t)8;
        reading->stacks[reading->stack_count++] = copy;
    }
    if (!count)
        find_unwound_stacks(reading, reading->walk->native);
}

bool lua_is_on_stack(const lua_reading *reading, uint64_t address)
{
    for (size_t at = 0; at < reading->stack_count; at++)
        if (is_within(reading->stacks[at], address))
            return true;
    return false;
}

/* A heap may have grown since the regions were listed. */
bool lua_may_be_object(const lua_reading *reading, uint64_t word)
{
    if (word < LOWEST_OBJECT || word >> USER_ADDRESS_BITS || word % 8 ||
        lua_is_on_stack(reading, word))
        return false;
    const region *region = process_region_at(reading->process, word);
    return !region || !region->flags || region->flags & PF_W;
}

uint64_t window_read(window *window, uint64_t address, unsigned size)
{
    uint64_t start = address & -(uint64_t)WINDOW_BYTES, number = 0;
    lua_reading *reading = window->reading;
    window->has_failed |= !start || address % size;
    if (!window->has_failed && start != window->start)
        window->has_failed =
            reading->window_reads++ > MOST_WINDOW_READS ||
            !process_read(reading->process, window->start = start, window->bytes, WINDOW_BYTES);
    if (!window->has_failed)
        memcpy(&number, window->bytes + (address - start), size);
    return number;
}

/* Lua's strings are bytes, so they are copied as they are. */
static const char *read_bytes(lua_reading *reading, lua_text text, uint64_t most)
{
    char bytes[LONGEST_LANGUAGE_TEXT];
    size_t length = text.length < most ? text.length : most;
    if (!text.address || !process_read(reading->process, text.address, bytes, length) ||
        !reading->walk)
        return text.literal;
    const char *kept = arena_copy(&reading->process->look_arena, bytes, length);
    process_allocated(reading->process, kept);
    return kept;
}

/* A chunk's name is "@" and a path, "=" and a title, or else its source. */
static const char *read_file_name(lua_reading *reading, const lua_location *location)
{
    uint64_t first = read_number(reading->process, location->chunk.address, 1);
    bool is_source = first != '@' && first != '=';
    const char *chunk = read_bytes(reading, location->chunk,
                                   is_source ? LONGEST_SHORT_NAME : LONGEST_LANGUAGE_TEXT);
    if (!chunk || !is_source)
        return chunk && *chunk ? chunk + 1 : NULL;
    if (location->first_line < 0)
        return process_format_for_look(reading->process, "[builtin:%s]", chunk);
    size_t length = strcspn(chunk, "\n");
    bool is_cut = chunk[length] || length > reading->dialect->longest_quoted_source;
    length = is_cut && length > SHORTENED_SOURCE ? SHORTENED_SOURCE : length;
    return process_format_for_look(reading->process, "[string \"%.*s%s\"]", (int)length, chunk,
                                   is_cut ? "..." : "");
}

static const char *name_by_location(process *process, const lua_location *location,
                                    const char *file)
{
    if (location->is_main)
        return "main chunk";
    file = file ? file : "?";
    size_t length = strlen(file);
    bool is_cut = length > LONGEST_SHORT_NAME;
    return process_format_for_look(process, "function <%s%s:%" PRId32 ">", is_cut ? "..." : "",
                                   is_cut ? file + length - (LONGEST_SHORT_NAME - 3) : file,
                                   location->first_line);
}

static language_call describe(lua_reading *reading, const lua_frame *frame, const lua_frame *caller)
{
    const lua_dialect *dialect = reading->dialect;
    jitlamp_source_frame source = {.is_inlined = frame->is_inlined};
    if (reading->walk && dialect->exported_name)
        source.function = dialect->exported_name(reading, frame);
    if (!source.function && !caller->is_damaged)
        source.function =
            read_bytes(reading, dialect->name(reading, frame, caller), LONGEST_LANGUAGE_TEXT);
    if (!frame->prototype) {
        source.file = "[C]";
        return (language_call){.source = source};
    }
    lua_location location = dialect->locate(reading, frame);
    source.file = read_file_name(reading, &location);
    source.line = location.line;
    if (reading->walk && !(source.function && *source.function))
        source.function = name_by_location(reading->process, &location, source.file);
    return (language_call){source,
                           {.line = location.first_line > 0 ? (uint32_t)location.first_line : 0}};
}

/* A deep stack has few different frames. */
static language_call recall(lua_reading *reading, const lua_frame *frame, const lua_frame *caller)
{
    uint64_t hash = hash_mix(frame->prototype + (uint64_t)frame->position,
                             caller->prototype + (uint64_t)caller->position);
    struct recent_frame *recent = &reading->recent[hash % RECENT_FRAME_COUNT];
    if (!recent->is_used || memcmp(&recent->frame, frame, sizeof *frame) != 0 ||
        memcmp(&recent->caller, caller, sizeof *caller) != 0)
        *recent = (struct recent_frame){*frame, *caller, true, describe(reading, frame, caller)};
    return recent->call;
}

void lua_add_frame(lua_reading *reading, const lua_frame *frame, const lua_frame *caller,
                   size_t native, unsigned flags)
{
    language_call call = {0};
    if (frame->is_damaged)
        lua_stop(reading, "the function of one is damaged");
    else
        call = recall(reading, frame, caller);
    if (reading->walk && (call.source.function || frame->is_damaged))
        language_add_frame(reading->walk, native, call, flags);
}

void lua_stop(lua_reading *reading, const char *why)
{
    if (reading->walk)
        language_stop(reading->walk, why);
}

void lua_note_coroutine(lua_reading *reading, uint64_t state)
{
    language_add_note(
        reading->walk, "runs_coroutine",
        process_format_for_look(reading->process, "It runs the Lua coroutine 0x%" PRIx64, state));
}

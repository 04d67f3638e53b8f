/* `jitlamp profile`, with samples from standard input in place of a process. The reports can then
 * be checked to the nanosecond, and on trees that would take hours to sample. replays.py writes the
 * input, which is fields that each end with a zero byte. */
#include "cli/commands.h"
#include "cli/messages.h"
#include "tools/profile/sampler.h"

#include <stdio.h>

enum {
    MOST_FIELDS = 10,
    LONGEST_FIELD = 1 << 20
};

/* The next field, which lasts until MOST_FIELDS more are read. NULL if it is empty. */
static const char *read_text(void)
{
    static char fields[MOST_FIELDS][LONGEST_FIELD + 1];
    static size_t next;
    char *field = fields[next++ % MOST_FIELDS];
    size_t length = 0;
    for (int byte; (byte = getchar_unlocked()) > 0 && length < LONGEST_FIELD;)
        field[length++] = (char)byte;
    field[length] = 0;
    return length ? field : NULL;
}

static uint64_t read_number(void)
{
    const char *digits = read_text();
    return digits ? strtoull(digits, NULL, 10) : 0;
}

typedef VECTOR(uint32_t) numbers;

static uint32_t read_frame(call_tree *tree)
{
    frame_description frame = {0};
    frame.function = read_text();
    frame.file = read_text();
    frame.line = (uint32_t)read_number();
    frame.module = read_text();
    frame.language = read_text();
    frame.is_generated = read_number();
    frame.is_inlined = read_number();
    return call_tree_frame(tree, &frame);
}

static void read_sample(call_tree *tree, const numbers *frames)
{
    static numbers stack;
    stack.count = 0;
    char *end;
    for (const char *at = read_text(); at && *at; at = end) {
        size_t frame = strtoul(at, &end, 10);
        require_memory(frame < frames->count && VECTOR_PUSH(&stack, frames->items[frame]));
    }
    profile_sample sample = {.frames = stack.items, .frame_count = stack.count};
    sample.weight.nanoseconds = read_number();
    sample.weight.samples = 1;
    sample.thread.process_id = (uint32_t)read_number();
    sample.thread.process_name = read_text();
    sample.thread.id = (uint32_t)read_number();
    sample.thread.name = read_text();
    sample.stop = read_text();
    require_memory(call_tree_add(tree, &sample) != CALL_TREE_NONE);
}

jitlamp_status sampler_run(const sampler_request *request, call_tree *tree, sampler_result *result,
                           jitlamp_error *error)
{
    (void)error;
    numbers frames = {0};
    for (const char *tag; (tag = read_text());) {
        if (!strcmp(tag, "frame"))
            require_memory(VECTOR_PUSH(&frames, read_frame(tree)));
        else if (!strcmp(tag, "sample"))
            read_sample(tree, &frames);
        else
            require_memory(VECTOR_PUSH(&result->warnings, strdup(tag)));
    }
    free(frames.items);
    result->command = request->command ? *request->command : "replayed";
    result->elapsed = request->duration ? request->duration : tree->total.nanoseconds;
    result->rate = request->rate;
    return JITLAMP_OK;
}

int sampler_wait(sampler_result *result)
{
    (void)result;
    return 0;
}

void sampler_result_release(sampler_result *result)
{
    for (size_t at = 0; at < result->warnings.count; at++)
        free(result->warnings.items[at]);
    free((void *)result->warnings.items);
}

int main(int argc, char **argv)
{
    return command_profile.run(&command_profile, argc, argv);
}

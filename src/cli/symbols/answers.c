#include "cli/symbols/answers.h"

#include "cli/json.h"
#include "cli/messages.h"
#include "containers/prefetch.h"
#include "tools/system/escape.h"

#include <stdio.h>

typedef struct answer {
    size_t first;
    size_t count;
} answer;

typedef struct answer_batch {
    answer *answers;
    VECTOR(jitlamp_source_frame) frames;
} answer_batch;

static void keep_frame(void *context, size_t index, const jitlamp_source_frame *frame)
{
    answer_batch *batch = context;
    if (!batch->answers[index].count++)
        batch->answers[index].first = batch->frames.count;
    require_memory(VECTOR_PUSH(&batch->frames, *frame));
}

static void put(text *out, const char *string)
{
    require_memory(escape_append(out, string));
}

static void put_mark(text *out, const char *mark)
{
    require_memory(text_append(out, mark, strlen(mark)));
}

static void put_number(text *out, const char *before, uint32_t number)
{
    char digits[16], *start = digits + sizeof digits;
    do
        *--start = (char)('0' + number % 10);
    while (number /= 10);
    put_mark(out, before);
    require_memory(text_append(out, start, (size_t)(digits + sizeof digits - start)));
}

static const char *file_of(const jitlamp_source_frame *frame, const answer_style *style)
{
    return frame->file && style->shows_base_names ? basename(frame->file) : frame->file;
}

static void put_frame(text *out, const jitlamp_source_frame *frame, bool is_known,
                      const answer_style *style)
{
    bool is_gnu = style->layout == LAYOUT_ADDR2LINE;
    if (style->shows_functions) {
        put(out, frame->function && *frame->function ? frame->function : "??");
        put_mark(out, !style->is_pretty ? "\n" : is_gnu && !is_known ? " " : " at ");
    }
    put(out, frame->file ? file_of(frame, style) : "??");
    if (is_gnu && is_known && !frame->line)
        put_mark(out, ":?");
    else
        put_number(out, ":", frame->line);
    if (style->layout == LAYOUT_LLVM) {
        put_number(out, ":", frame->column);
    } else if (frame->discriminator && (frame->line || !is_gnu)) {
        put_number(out, " (discriminator ", frame->discriminator);
        put_mark(out, ")");
    }
    put_mark(out, "\n");
}

static void put_answer(text *out, uint64_t address, int width, const jitlamp_source_frame *frames,
                       size_t count, const answer_style *style)
{
    if (style->shows_addresses) {
        char shown[24];
        snprintf(shown, sizeof shown, "0x%0*" PRIx64 "%s", width, address,
                 style->is_pretty ? ": " : "\n");
        put_mark(out, shown);
    }
    if (!count)
        put_frame(out, &(jitlamp_source_frame){0}, false, style);
    for (size_t at = 0; at < count; at++) {
        if (at && style->is_pretty && (style->shows_functions || style->layout == LAYOUT_ADDR2LINE))
            put_mark(out, " (inlined by) ");
        put_frame(out, &frames[at], true, style);
    }
    if (style->layout == LAYOUT_LLVM)
        put_mark(out, "\n");
}

static void print_json(uint64_t address, const jitlamp_source_frame *frames, size_t count,
                       const answer_style *style)
{
    json_t *list = json_array();
    for (const jitlamp_source_frame *frame = frames; count; count--, frame++)
        json_push(list,
                  json_pack("{sosososIsIsb}", "function", json_of_text(frame->function), "file",
                            json_of_text(file_of(frame, style)), "line", json_of_line(frame->line),
                            "column", (json_int_t)frame->column, "discriminator",
                            (json_int_t)frame->discriminator, "inlined", frame->is_inlined));
    json_print_line(json_pack("{soso}", "address", json_of_address(address), "frames", list));
}

/* Answers are printed in another order than they were found in, so their frames, and then their
 * names, are fetched a few turns early. */
static void look_ahead(const answer_batch *batch, size_t at, size_t count)
{
    if (at + 4 >= count)
        return;
    const answer *far = &batch->answers[at + 4], *near = &batch->answers[at + 2];
    for (size_t frame = far->first; frame < far->first + far->count; frame++)
        prefetch(&batch->frames.items[frame].line, 0);
    for (size_t frame = near->first; frame < near->first + near->count; frame++) {
        prefetch_text(batch->frames.items[frame].function);
        prefetch(batch->frames.items[frame].file, 0);
    }
}

void answers_print(jitlamp_symbolizer *symbolizer, questions *questions, const answer_style *style)
{
    size_t count = questions->count;
    answer_batch batch = {.answers = calloc(count + 1, sizeof(answer))};
    uint64_t *addresses = calloc(count + 1, sizeof *addresses);
    require_memory(batch.answers && addresses && VECTOR_RESERVE(&batch.frames, 1));
    for (size_t at = 0; at < count; at++)
        addresses[at] = questions->items[at].layout_address;
    jitlamp_error error;
    if (symbolizer &&
        jitlamp_symbolize(symbolizer, addresses, count, style->flags | SYMBOLIZE_LAID_OUT,
                          keep_frame, &batch, &error))
        exit(complain("%s", error.message));
    int width = style->layout != LAYOUT_ADDR2LINE                   ? 1
                : symbolizer && !symbolizer->program.elf->is_64_bit ? 8
                                                                    : 16;
    text out = {0};
    for (size_t at = 0; at < count; at++) {
        const jitlamp_source_frame *frames = batch.frames.items + batch.answers[at].first;
        uint64_t shown = questions->items[at].shown;
        look_ahead(&batch, at, count);
        if (style->layout == LAYOUT_JSON)
            print_json(shown, frames, batch.answers[at].count, style);
        else
            put_answer(&out, shown, width, frames, batch.answers[at].count, style);
        if (out.count >= 64 << 10 || (out.count && at + 1 == count)) {
            fwrite(out.items, 1, out.count, stdout);
            out.count = 0;
        }
    }
    questions->count = 0;
    free(out.items);
    free(addresses);
    free(batch.answers);
    free(batch.frames.items);
}

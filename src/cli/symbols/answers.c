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
    const answer_style *style;
    answer *answers;
    VECTOR(jitlamp_source_frame) frames;
    frames details; /* the same frames in full, with SYMBOLIZE_DETAILS */
} answer_batch;

const char *answers_shorten_path(const char *path, const char *unit_directory, path_style style)
{
    if (!path || style == PATH_WHOLE)
        return path;
    if (style == PATH_BASE_NAME)
        return basename(path);
    size_t length = unit_directory ? strlen(unit_directory) : 0;
    length -= length && unit_directory[length - 1] == '/';
    return length && !strncmp(path, unit_directory, length) && path[length] == '/'
               ? path + length + 1
               : path;
}

static void keep_frame(void *context, size_t index, const jitlamp_source_frame *source)
{
    answer_batch *batch = context;
    path_style paths = batch->style->paths;
    if (!batch->answers[index].count++)
        batch->answers[index].first = batch->frames.count;
    bool has_details = batch->style->flags & SYMBOLIZE_DETAILS;
    detailed_frame frame =
        has_details ? *(const detailed_frame *)source : (detailed_frame){.source = *source};
    frame.source.file = answers_shorten_path(source->file, frame.unit_directory, paths);
    frame.start_file = answers_shorten_path(frame.start_file, frame.unit_directory, paths);
    require_memory(VECTOR_PUSH(&batch->frames, frame.source) &&
                   (!has_details || VECTOR_PUSH(&batch->details, frame)));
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

static void put_address(text *out, const char *before, uint64_t address, int width)
{
    char digits[24];
    snprintf(digits, sizeof digits, "0x%0*" PRIx64, width, address);
    put_mark(out, before);
    put_mark(out, digits);
}

static void put_details(text *out, const detailed_frame *frame, const answer_style *style)
{
    put_mark(out, "  Filename: ");
    put(out, frame->source.file ? frame->source.file : "??");
    if (frame->start_line) {
        put_mark(out, "\n  Function start filename: ");
        put(out, frame->start_file ? frame->start_file : "");
        put_number(out, "\n  Function start line: ", frame->start_line);
    }
    if (frame->has_start_address && style->layout == LAYOUT_LLVM)
        put_address(out, "\n  Function start address: ", frame->start_address, 1);
    put_number(out, "\n  Line: ", frame->source.line);
    put_number(out, "\n  Column: ", frame->source.column);
    if (frame->source.discriminator)
        put_number(out, "\n  Discriminator: ", frame->source.discriminator);
    put_mark(out, "\n");
}

static void put_location(text *out, const jitlamp_source_frame *frame, bool is_known,
                         const answer_style *style)
{
    bool is_gnu = style->layout == LAYOUT_ADDR2LINE;
    put(out, frame->file ? frame->file : "??");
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

/* `details` is read only in the verbose style. */
static void put_frame(text *out, const jitlamp_source_frame *frame, const detailed_frame *details,
                      bool is_known, const answer_style *style)
{
    if (style->shows_functions) {
        bool is_bare = style->layout == LAYOUT_ADDR2LINE && !is_known;
        put(out, frame->function && *frame->function ? frame->function : "??");
        put_mark(out, !style->is_pretty ? "\n" : is_bare ? " " : " at ");
    }
    if (style->is_verbose)
        put_details(out, details, style);
    else
        put_location(out, frame, is_known, style);
}

static void put_frames(text *out, const answer_batch *batch, answer answer)
{
    static const detailed_frame unknown;
    const answer_style *style = batch->style;
    if (!answer.count)
        put_frame(out, &unknown.source, &unknown, false, style);
    for (size_t at = answer.first; at < answer.first + answer.count; at++) {
        if (at > answer.first && style->is_pretty &&
            (style->shows_functions || style->layout == LAYOUT_ADDR2LINE))
            put_mark(out, " (inlined by) ");
        put_frame(out, &batch->frames.items[at],
                  style->is_verbose ? &batch->details.items[at] : &unknown, true, style);
    }
    if (style->layout == LAYOUT_LLVM)
        put_mark(out, "\n");
}

static void print_json(uint64_t address, const jitlamp_source_frame *frames, size_t count)
{
    json_t *list = json_array();
    for (const jitlamp_source_frame *frame = frames; count; count--, frame++)
        json_push(list,
                  json_pack("{sosososIsIsb}", "function", json_of_text(frame->function), "file",
                            json_of_text(frame->file), "line", json_of_line(frame->line), "column",
                            (json_int_t)frame->column, "discriminator",
                            (json_int_t)frame->discriminator, "inlined", frame->is_inlined));
    json_print_line(json_pack("{soso}", "address", json_of_address(address), "frames", list));
}

/* The layouts in JSON print at once, and leave `out` alone. */
static void put_answer(text *out, const answer_batch *batch, answer answer, uint64_t address,
                       int width)
{
    const answer_style *style = batch->style;
    if (style->layout == LAYOUT_JSON) {
        print_json(address, batch->frames.items + answer.first, answer.count);
    } else if (style->layout == LAYOUT_LLVM_JSON) {
        llvm_json_answer(&style->json, &address, "Symbol",
                         llvm_json_of_frames(batch->details.items + answer.first, answer.count,
                                             style->shows_functions));
    } else {
        if (style->shows_addresses) {
            put_address(out, "", address, width);
            put_mark(out, style->is_pretty ? ": " : "\n");
        }
        put_frames(out, batch, answer);
    }
}

void answers_print_unknown(const answer_style *style)
{
    if (style->layout == LAYOUT_LLVM_JSON) {
        llvm_json_answer(&style->json, NULL, "Symbol", llvm_json_of_frames(NULL, 0, false));
        return;
    }
    text out = {0};
    put_frames(&out, &(answer_batch){.style = style}, (answer){0});
    fwrite(out.items, 1, out.count, stdout);
    free(out.items);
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
    answer_batch batch = {.style = style, .answers = calloc(count + 1, sizeof(answer))};
    uint64_t *addresses = calloc(count + 1, sizeof *addresses);
    require_memory(batch.answers && addresses && VECTOR_RESERVE(&batch.frames, 1) &&
                   VECTOR_RESERVE(&batch.details, 1));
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
        look_ahead(&batch, at, count);
        put_answer(&out, &batch, batch.answers[at], questions->items[at].shown, width);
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
    free(batch.details.items);
}

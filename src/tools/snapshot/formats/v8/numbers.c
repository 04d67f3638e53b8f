/* Workers take turns to read a block, cut it at a comma and count its commas. That tells each where
 * its numbers belong, so they convert and store them without waiting for one another.
 *
 * The conversion has no branch on a byte. Masks of 64 bytes show where numbers end and that they
 * alternate with commas, and three multiplications turn up to eight digits into a number. */
#include "tools/snapshot/formats/v8/numbers.h"

#include "tools/snapshot/formats/lanes.h"
#include "tools/system/workers.h"

#include <pthread.h>

enum {
    STRIDE = 64,
    MARGIN = 64,    /* of spaces, on both sides of a block, for loads that reach past it */
    MOST_USEFUL = 8 /* workers, since they read in turn */
};

typedef struct text_block {
    uint8_t room[MARGIN + SOURCE_BLOCK + MARGIN];
    uint64_t numbers[SOURCE_BLOCK / 2 + STRIDE];
    size_t size;
    uint64_t offset;
    uint64_t first;
    bool is_last; /* so its last comma stands for the closing bracket */
} text_block;

typedef struct array {
    pthread_mutex_t lock;
    source *source;
    numbers_sink *sink;
    void *context;
    uint64_t count;
    bool is_over;
    scan_result result;
} array;

static const char number_wanted[] = "a whole number";

static bool is_digit(uint8_t byte)
{
    return (uint8_t)(byte - '0') < 10;
}

static size_t count_commas(const uint8_t *bytes, size_t size)
{
    size_t count = 0;
    for (size_t at = 0; at < size;) {
        lanes tally = {0};
        for (int round = 0; round < UINT8_MAX && at < size; round++, at += sizeof(lanes))
            tally -= (lanes)(lanes_at(bytes + at) == ',');
        for (size_t lane = 0; lane < sizeof(lanes); lane++)
            count += tally[lane];
    }
    return count;
}

/* The fault that comes first in the text wins, whichever thread finds it. */
static void note_fault(array *array, scan_result fault)
{
    array->is_over = true;
    if (array->result.outcome != SCAN_UNEXPECTED ||
        (fault.outcome == SCAN_UNEXPECTED && fault.offset < array->result.offset))
        array->result = fault;
}

/* Leaves numbers that are each followed by a comma. */
static void cut_block(array *array, text_block *block)
{
    uint8_t *bytes = block->room + MARGIN;
    source_token(array->source);
    block->offset = source_offset(array->source);
    size_t size = source_read(array->source, bytes, SOURCE_BLOCK);
    uint8_t *last = memchr(bytes, ']', size);
    array->is_over = block->is_last = last;
    if (last) {
        *last = ',';
    } else if (size < SOURCE_BLOCK) {
        /* The rest is looked at too: it may be damaged rather than cut. */
        note_fault(array, (scan_result){.outcome = SCAN_CUT_SHORT});
        last = size ? bytes + size - 1 : NULL;
    } else if (!(last = memrchr(bytes, ',', size))) {
        note_fault(array, (scan_result){SCAN_UNEXPECTED, bytes[size - 1], block->offset + size - 1,
                                        "','"});
        last = bytes + size - 1;
    }
    block->size = last ? (size_t)(last + 1 - bytes) : 0;
    source_unread(array->source, bytes + block->size, size - block->size);
    memset(bytes + block->size, ' ', MARGIN);
    block->first = array->count;
    array->count += count_commas(bytes, block->size);
}

static bool claim_block(array *array, text_block *block)
{
    pthread_mutex_lock(&array->lock);
    bool has_more = !array->is_over;
    if (has_more)
        cut_block(array, block);
    pthread_mutex_unlock(&array->lock);
    return has_more;
}

/* Each byte of `digits` is from 0 to 9, and the first is the most significant. */
static uint64_t value_of_eight(uint64_t digits)
{
    digits = (digits * (1 + (10 << 8)) >> 8) & 0x00ff00ff00ff00ff;
    digits = (digits * (1 + (100 << 16)) >> 16) & 0x0000ffff0000ffff;
    return digits * (1 + (10000ULL << 32)) >> 32;
}

/* The digits among the eight bytes before `end`, back to the first byte that is not one. Of the
 * bytes that an array may hold, only digits have bit 4. */
static inline uint64_t digits_before(const uint8_t *end, bool *is_full)
{
    uint64_t word;
    memcpy(&word, end - sizeof word, sizeof word);
    uint64_t others = ~word & 0x1010101010101010;
    *is_full = !others;
    word &= 0x0f0f0f0f0f0f0f0f;
    return others ? word & (UINT64_MAX << (63 ^ __builtin_clzll(others))) : word;
}

/* For a number of at least eight digits, whose last eight are in `number`. False if it overflows.
 */
static bool extend(const uint8_t *end, uint64_t *number)
{
    bool is_full;
    *number += value_of_eight(digits_before(end - 8, &is_full)) * 100000000;
    if (!is_full)
        return true;
    uint64_t top = value_of_eight(digits_before(end - 16, &is_full));
    return !is_full && !__builtin_mul_overflow(top, 10000000000000000, &top) &&
           !__builtin_add_overflow(*number, top, number);
}

/* Bit N becomes the parity of bits 0 to N. */
static uint64_t running_parity(uint64_t bits)
{
    bits ^= bits << 1;
    bits ^= bits << 2;
    bits ^= bits << 4;
    bits ^= bits << 8;
    bits ^= bits << 16;
    return bits ^ bits << 32;
}

typedef struct masks {
    uint64_t digits;
    uint64_t commas;
    uint64_t allowed;
} masks;

static inline masks masks_at(const uint8_t *bytes)
{
    masks found = {0};
#pragma GCC unroll 4
    for (size_t at = 0; at < STRIDE; at += sizeof(lanes)) {
        lanes some = lanes_at(bytes + at);
        lane_flags digits = some - '0' < 10, commas = some == ',';
        found.digits |= lanes_mask(digits) << at;
        found.commas |= lanes_mask(commas) << at;
        found.allowed |= lanes_mask(digits | commas | (some == '\n') | (some == ' ') |
                                    (some == '\r') | (some == '\t'))
                         << at;
    }
    return found;
}

/* Returns how many numbers are followed by a comma, or SIZE_MAX if the text is not well formed. */
static size_t convert(const uint8_t *bytes, size_t size, uint64_t *numbers)
{
    uint64_t *out = numbers;
    uint64_t faults = 0, digit_before = 0, parity = 0;
    for (const uint8_t *at = bytes; at <= bytes + size; at += STRIDE) {
        masks found = masks_at(at);
        uint64_t after_digit = found.digits << 1 | digit_before;
        uint64_t starts = found.digits & ~after_digit;
        uint64_t odd = running_parity(starts | found.commas) ^ parity;
        faults |= ~found.allowed | (starts & ~odd) | (found.commas & odd);
        digit_before = found.digits >> 63;
        parity = -(odd >> 63);
        for (uint64_t ends = after_digit & ~found.digits; ends; ends &= ends - 1, out++) {
            const uint8_t *end = at + __builtin_ctzll(ends);
            bool is_full;
            *out = value_of_eight(digits_before(end, &is_full));
            if (is_full && is_digit(*(end - 9)))
                faults |= !extend(end, out);
        }
    }
    return faults ? SIZE_MAX : (size_t)(out - numbers) - (parity & 1);
}

/* The slow way through a block that `convert` has refused. */
static scan_result find_fault(const text_block *block)
{
    const uint8_t *bytes = block->room + MARGIN, *at = bytes, *end = bytes + block->size;
    const char *expected = number_wanted;
    while (at < end) {
        const uint8_t *start = at;
        uint64_t number = 0;
        bool fits = true;
        for (; expected == number_wanted && is_digit(*at); at++)
            fits &= at - start < 23 && !__builtin_mul_overflow(number, 10, &number) &&
                    !__builtin_add_overflow(number, *at - '0', &number);
        if (!fits)
            return (scan_result){SCAN_UNEXPECTED, *start, block->offset + (size_t)(start - bytes),
                                 "a number of at most 64 bits"};
        if (at > start)
            expected = "','";
        else if (*at == ',' && expected != number_wanted)
            expected = number_wanted, at++;
        else if (is_json_space(*at))
            at++;
        else
            break;
    }
    return (scan_result){SCAN_UNEXPECTED, block->is_last && at == end - 1 ? ']' : *at,
                         block->offset + (size_t)(at - bytes), expected};
}

static jitlamp_status work(void *context, unsigned worker, size_t task, jitlamp_error *error)
{
    (void)worker, (void)task, (void)error;
    array *array = context;
    text_block *block = malloc(sizeof *block);
    if (!block)
        return JITLAMP_OK; /* the others may manage */
    memset(block->room, ' ', MARGIN);
    while (claim_block(array, block)) {
        size_t count = convert(block->room + MARGIN, block->size, block->numbers);
        if (count != SIZE_MAX) {
            array->sink(array->context, block->first, block->numbers, count);
            continue;
        }
        pthread_mutex_lock(&array->lock);
        note_fault(array, find_fault(block));
        pthread_mutex_unlock(&array->lock);
    }
    free(block);
    return JITLAMP_OK;
}

scan_result numbers_scan(source *source, unsigned workers, numbers_sink *sink, void *context,
                         uint64_t *count)
{
    *count = 0;
    if (!scan_accept(source, '['))
        return scan_refuse(source, "'['");
    if (scan_accept(source, ']'))
        return (scan_result){0};
    array array = {.lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
                   .source = source,
                   .sink = sink,
                   .context = context};
    workers = workers < MOST_USEFUL ? workers : MOST_USEFUL;
    (void)workers_run(workers, workers, work, &array, NULL);
    *count = array.count;
    return array.is_over ? array.result : (scan_result){.outcome = SCAN_NO_MEMORY};
}

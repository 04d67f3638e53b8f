#include "tools/audit/comparison.h"

#include "tools/audit/targets.h"

typedef struct piece_pair {
    target_pieces pieces;
    size_t parent; /* the pair that first led here, + 1 */
    bool is_rust;
    bool is_from_number; /* a guess that is the same number on both sides first led here */
    bool differs;
    mismatch mismatch;
} piece_pair;

/* Who asks: a part, or a pair of pieces. */
typedef struct origin {
    size_t pair; /* + 1 */
    bool is_rust;
} origin;

static void blame(comparison *comparison, size_t number, mismatch mismatch)
{
    for (piece_pair *pair; number && !(pair = &comparison->pairs.items[number - 1])->differs;) {
        pair->differs = true;
        mismatch.is_past_number |= pair->is_from_number;
        pair->mismatch = mismatch;
        number = pair->parent;
    }
}

/* Returns the pair's number + 1, or 0 when memory has run out. */
static size_t pair_pieces(comparison *comparison, target_pieces pieces, origin origin,
                          bool is_guess)
{
    uint64_t key = hash_mix(hash_mix(pieces.addresses[0], pieces.addresses[1]), pieces.size);
    size_t number = map_get(&comparison->pair_numbers, key);
    if (number && !memcmp(&comparison->pairs.items[number - 1].pieces, &pieces, sizeof pieces))
        return number;
    piece_pair pair = {.pieces = pieces,
                       .parent = origin.pair,
                       .is_rust = origin.is_rust,
                       .is_from_number =
                           is_guess && origin.pair && pieces.addresses[0] == pieces.addresses[1]};
    if (VECTOR_PUSH(&comparison->pairs, pair) &&
        map_put(&comparison->pair_numbers, key, comparison->pairs.count))
        return comparison->pairs.count;
    comparison->is_out_of_memory = true;
    return 0;
}

/* If the answer rests on a pair of pieces, this leaves that pair's number + 1 in `pending`. */
static bool is_same_target(comparison *comparison, const reference *const both[2], origin origin,
                           size_t *pending)
{
    target_pieces pieces;
    target_verdict verdict = targets_compare(comparison->images, both, origin.is_rust, &pieces);
    if (verdict == TARGETS_ARE_PIECES)
        *pending = pair_pieces(comparison, pieces, origin, both[0]->is_guess);
    return verdict != TARGETS_DIFFER;
}

/* Two runs of bytes, which are read in step. */
typedef struct stride {
    part runs[2];
    uint64_t size;
    uint64_t offset;
    size_t next[2]; /* references */
} stride;

static stride stride_from(const comparison *comparison, part first, part second, uint64_t offset)
{
    return (stride){{first, second},
                    first.size < second.size ? first.size : second.size,
                    offset,
                    {image_first_reference(&comparison->images[0], first.address + offset),
                     image_first_reference(&comparison->images[1], second.address + offset)}};
}

/* False if they differ before `stop`, and then the offset is there. */
static bool pass_equal_bytes(stride *stride, uint64_t stop)
{
    const uint8_t *first = stride->runs[0].bytes, *second = stride->runs[1].bytes;
    uint64_t at = stride->offset;
    if (at < stop &&
        (first && second ? !memcmp(first + at, second + at, stop - at) : first == second))
        at = stop;
    while (at < stop && (first ? first[at] : 0) == (second ? second[at] : 0))
        at++;
    stride->offset = at;
    return at >= stop;
}

typedef enum outcome {
    OUTCOME_SAME,
    OUTCOME_DIFFERENT, /* at the stride's offset */
    OUTCOME_PENDING    /* on a pair of pieces, which the field at `field` leads to */
} outcome;

/* Goes on until the end, a difference, or a reference to pieces. */
static outcome advance(comparison *comparison, stride *stride, origin origin, size_t *pending,
                       uint64_t *field)
{
    for (*pending = 0; !*pending;) {
        const reference *both[2];
        uint64_t offsets[2];
        for (int side = 0; side < 2; side++) {
            const image *image = &comparison->images[side];
            bool has_more = stride->next[side] < image->references.count;
            both[side] = has_more ? &image->references.items[stride->next[side]] : NULL;
            offsets[side] =
                has_more ? both[side]->address - stride->runs[side].address : UINT64_MAX;
        }
        *field = offsets[0] < offsets[1] ? offsets[0] : offsets[1];
        if (!pass_equal_bytes(stride, *field < stride->size ? *field : stride->size))
            return OUTCOME_DIFFERENT;
        if (*field >= stride->size)
            return stride->runs[0].size == stride->runs[1].size ? OUTCOME_SAME : OUTCOME_DIFFERENT;
        for (int side = 0; side < 2; side++) {
            both[side] = offsets[side] == *field ? both[side] : NULL;
            stride->next[side] += offsets[side] == *field;
        }
        const reference *any = both[0] ? both[0] : both[1];
        if (both[0] && both[1] && is_same_target(comparison, both, origin, pending)) {
            stride->offset = *field + any->width;
            continue;
        }
        /* A guess that fails leaves bytes, which must be equal. */
        bool is_guess = any && any->is_guess && (!both[1] || both[1]->is_guess);
        if (!is_guess || !(target_is_plain_number(&comparison->images[0], both[0]) ||
                           target_is_plain_number(&comparison->images[1], both[1])))
            return OUTCOME_DIFFERENT;
    }
    return OUTCOME_PENDING;
}

static void compare_pair(comparison *comparison, size_t number)
{
    piece_pair pair = comparison->pairs.items[number - 1];
    part runs[2];
    for (int side = 0; side < 2; side++) {
        comparison->is_out_of_memory |=
            !map_put(&comparison->reached[side], pair.pieces.addresses[side], 1);
        runs[side] = image_rest(&comparison->images[side], pair.pieces.addresses[side]);
        runs[side].size = pair.pieces.size < runs[side].size ? pair.pieces.size : runs[side].size;
    }
    stride stride = stride_from(comparison, runs[0], runs[1], 0);
    size_t pending;
    uint64_t field;
    outcome outcome;
    while ((outcome = advance(comparison, &stride, (origin){number, pair.is_rust}, &pending,
                              &field)) == OUTCOME_PENDING)
        if (comparison->pairs.items[pending - 1].differs)
            blame(comparison, number, comparison->pairs.items[pending - 1].mismatch);
    if (outcome == OUTCOME_DIFFERENT)
        blame(comparison, number,
              (mismatch){.is_in_data = true,
                         .data = {pair.pieces.addresses[0] + stride.offset,
                                  pair.pieces.addresses[1] + stride.offset},
                         .data_offset = stride.offset});
}

/* Compares the pair, and all that it leads to. */
static bool pair_differs(comparison *comparison, size_t number)
{
    while (comparison->pairs_compared < comparison->pairs.count)
        compare_pair(comparison, ++comparison->pairs_compared);
    return comparison->pairs.items[number - 1].differs;
}

bool comparison_has_same_target(comparison *comparison, const reference *const both[2])
{
    size_t pending = 0;
    return is_same_target(comparison, both, (origin){0}, &pending) &&
           !(pending && pair_differs(comparison, pending));
}

static bool is_rust(const image *image, const part *part)
{
    return name_is_rust(part->name) ||
           (image->has_rust && (image->file.elf->type == ET_REL || !*part->name));
}

bool comparison_find(comparison *comparison, const part *first, uint64_t from, mismatch *mismatch)
{
    origin origin = {0, is_rust(&comparison->images[0], first)};
    stride stride = stride_from(comparison, *first, *first->partner, from);
    size_t pending;
    uint64_t field;
    outcome outcome;
    while ((outcome = advance(comparison, &stride, origin, &pending, &field)) == OUTCOME_PENDING) {
        if (pair_differs(comparison, pending)) {
            *mismatch = comparison->pairs.items[pending - 1].mismatch;
            mismatch->offset = field;
            return true;
        }
    }
    *mismatch =
        (struct mismatch){.offset = stride.offset < stride.size ? stride.offset : stride.size};
    return outcome == OUTCOME_DIFFERENT;
}

part comparison_next_unreached(const comparison *comparison, int side, size_t *next)
{
    const image *image = &comparison->images[side];
    while (*next < image->pieces.count) {
        const piece *piece = &image->pieces.items[(*next)++];
        const elf_section *section = elf_section_at(image->file.elf, piece->address);
        if (piece->size && !section_is_got(section) &&
            !map_get(&comparison->reached[side], piece->address)) {
            part run = image_rest(image, piece->address);
            run.size = piece->size;
            return run;
        }
    }
    return (part){0};
}

void comparison_release(comparison *comparison)
{
    free(comparison->pairs.items);
    map_release(&comparison->pair_numbers);
    map_release(&comparison->reached[0]);
    map_release(&comparison->reached[1]);
}

/* Rounds of matching, each by a looser key than the last. A wrong match can only show a difference
 * that is not there: the comparison checks every part, and every reference, against the partners.
 */
#include "tools/audit/pairing.h"

#include "containers/keyed.h"

#include <xxhash.h>

enum key {
    BY_NAME = 1 << 0,
    BY_STEM = 1 << 1,
    BY_SOURCE = 1 << 2,
    BY_BYTES = 1 << 3,
    BY_NEIGHBOURS = 1 << 4
};

enum {
    PEEK = 32 /* bytes of a piece */
};

typedef struct partner_candidate {
    uint64_t key;
    part *part;
} partner_candidate;

typedef struct side {
    image *image;
    uint64_t *shapes;        /* for each part, a hash of its bytes outside references */
    uint64_t *neighbourhood; /* and of what it refers to, and what refers to it */
    VECTOR(partner_candidate) candidates;
} side;

static uint64_t hash_of_text(const char *text)
{
    return text ? XXH3_64bits(text, strlen(text)) : 0;
}

static uint64_t shape_of(const image *image, const part *part)
{
    uint64_t hash = part->size, offset = 0;
    size_t next = image_first_reference(image, part->address);
    while (part->bytes && offset < part->size) {
        const reference *field =
            next < image->references.count ? &image->references.items[next++] : NULL;
        bool is_inside = field && field->address - part->address < part->size;
        uint64_t stop = is_inside ? field->address - part->address : part->size;
        hash = XXH3_64bits_withSeed(part->bytes + offset, stop - offset, hash);
        offset = stop + (is_inside ? field->width : 0);
    }
    return hash;
}

static uint64_t hash_of_piece(const image *image, uint64_t address)
{
    const piece *piece = image_piece_before(image, address);
    if (!piece || piece->address != address)
        return 0;
    const reference *first = image->references.items + image_first_reference(image, address);
    if (first < image->references.items + image->references.count && first->address == address &&
        first->name)
        return hash_of_text(first->name);
    part start = image_rest(image, address);
    start.size = piece->size < PEEK ? piece->size : PEEK;
    return shape_of(image, &start);
}

/* Tells apart the parts that have the same bytes, and no name or the same one. */
static void hash_neighbours(side *side)
{
    const image *image = side->image;
    const part *parts = image->parts.items;
    for (size_t at = 0; at < image->references.count; at++) {
        const reference *field = &image->references.items[at];
        const part *from = image_part_at(image, field->address);
        uint64_t address = reference_target(field).address;
        const part *to = field->name ? NULL : image_part_at(image, address);
        if (!from)
            continue;
        uint64_t offset = field->address - from->address;
        uint64_t target = field->name ? hash_of_text(field->name)
                          : to        ? side->shapes[to - parts] + name_hash_of_stem(to->name)
                                      : hash_of_piece(image, address);
        side->neighbourhood[from - parts] += hash_mix(offset, target);
        if (to)
            side->neighbourhood[to - parts] += hash_mix(side->shapes[from - parts], ~offset);
    }
}

static bool prepare(side *side)
{
    size_t count = side->image->parts.count;
    side->shapes = calloc(count + 1, sizeof *side->shapes);
    side->neighbourhood = calloc(count + 1, sizeof *side->neighbourhood);
    if (!side->shapes || !side->neighbourhood || !VECTOR_RESERVE(&side->candidates, count + 1))
        return false;
    for (size_t at = 0; at < count; at++)
        side->shapes[at] = shape_of(side->image, &side->image->parts.items[at]);
    hash_neighbours(side);
    return true;
}

static bool list_candidates(side *side, unsigned by)
{
    side->candidates.count = 0;
    for (size_t at = 0; at < side->image->parts.count; at++) {
        part *part = &side->image->parts.items[at];
        if (part->partner)
            continue;
        uint64_t key = by & BY_NAME ? hash_of_text(part->name) : name_hash_of_stem(part->name);
        key = hash_mix(key, part->is_code);
        key = hash_mix(key, by & BY_SOURCE ? hash_of_text(part->source) : 0);
        key = hash_mix(key, by & BY_BYTES ? side->shapes[at] : 0);
        key = hash_mix(key, by & BY_NEIGHBOURS ? side->neighbourhood[at] : 0);
        side->candidates.items[side->candidates.count++] = (partner_candidate){key, part};
    }
    return keyed_sort(side->candidates.items, side->candidates.count, sizeof(partner_candidate));
}

/* Parts with one key are matched in address order. */
static void match(const side sides[2])
{
    const partner_candidate *one = sides[0].candidates.items,
                            *one_end = one + sides[0].candidates.count;
    const partner_candidate *other = sides[1].candidates.items;
    const partner_candidate *other_end = other + sides[1].candidates.count;
    while (one < one_end && other < other_end) {
        uint64_t first = one->key, second = other->key;
        if (first == second) {
            one->part->partner = other->part;
            other->part->partner = one->part;
        }
        one += first <= second;
        other += second <= first;
    }
}

bool pair_parts(image images[2])
{
    static const unsigned rounds[] = {
        BY_NAME | BY_SOURCE | BY_BYTES | BY_NEIGHBOURS,
        BY_STEM | BY_BYTES | BY_NEIGHBOURS,
        BY_NAME | BY_SOURCE | BY_BYTES,
        BY_STEM | BY_BYTES,
        BY_NAME | BY_SOURCE,
        BY_NAME,
        BY_STEM,
    };
    side sides[2] = {{.image = &images[0]}, {.image = &images[1]}};
    bool has_memory = prepare(&sides[0]) && prepare(&sides[1]);
    for (size_t round = 0; has_memory && round < sizeof rounds / sizeof *rounds; round++) {
        has_memory =
            list_candidates(&sides[0], rounds[round]) && list_candidates(&sides[1], rounds[round]);
        if (has_memory)
            match(sides);
    }
    for (int at = 0; at < 2; at++) {
        free(sides[at].shapes);
        free(sides[at].neighbourhood);
        free(sides[at].candidates.items);
    }
    return has_memory;
}

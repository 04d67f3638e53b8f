/* Rounds of matching, each by a looser key than the last. A wrong match can only show a difference
 * that is not there: the comparison checks every part, and every reference, against the partners.
 *
 * Static functions and objects from different files may be twins, with one name and the same bytes.
 * A linker may put them in any order, so they are told apart by their links to the parts that are
 * already paired. Only those that are still alike then are matched in address order. */
#include "tools/audit/pairing.h"

#include "containers/keyed.h"

#include <xxhash.h>

enum key {
    BY_NAME = 1 << 0,
    BY_STEM = 1 << 1,
    BY_SOURCE = 1 << 2,
    BY_BYTES = 1 << 3,
    BY_NEIGHBOURS = 1 << 4,
    BY_TARGETS = 1 << 5, /* the pairs that it refers to */
    BY_USERS =
        1 << 6, /* and those that refer to it, which an address that lands on it by chance spoils */
    BY_LINKS = BY_TARGETS | BY_USERS,
    /* Whether a number is taken for an address depends on the layout, and so then do a part's
     * bytes outside references, and its targets. Its size and its users do not. */
    BY_SIZE = 1 << 7
};

enum {
    PEEK = 32,        /* bytes of a piece */
    LONGEST_CHAIN = 8 /* of twins that are each known only by a link to the one before */
};

/* What is done with parts that have the same key. */
typedef enum tie_policy {
    TIES_WAIT,
    TIES_OF_CODE_IN_ORDER, /* but not of cold parts, which follow their functions */
    TIES_IN_ORDER
} tie_policy;

/* A reference, as seen from a part at either end that had no partner. */
typedef struct part_link {
    const part *own;
    const part *other;
    uint64_t offset; /* of the field */
    unsigned kind;   /* BY_TARGETS or BY_USERS */
} part_link;

typedef struct partner_candidate {
    uint64_t key;
    part *part;
} partner_candidate;

typedef struct side {
    image *image;
    uint64_t *shapes;        /* for each part, a hash of its bytes outside references */
    uint64_t *neighbourhood; /* and of what it refers to, and what refers to it */
    uint64_t *link_hashes;   /* and of the pairs that it is linked to */
    VECTOR(part_link) links;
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
    side->link_hashes = calloc(count + 1, sizeof *side->link_hashes);
    if (!side->shapes || !side->neighbourhood || !side->link_hashes ||
        !VECTOR_RESERVE(&side->candidates, count + 1))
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
        key = hash_mix(key, by & BY_SIZE ? part->size : 0);
        key = hash_mix(key, by & BY_BYTES ? side->shapes[at] : 0);
        key = hash_mix(key, by & BY_NEIGHBOURS ? side->neighbourhood[at] : 0);
        key = hash_mix(key, by & BY_LINKS ? side->link_hashes[at] : 0);
        side->candidates.items[side->candidates.count++] = (partner_candidate){key, part};
    }
    return keyed_sort(side->candidates.items, side->candidates.count, sizeof(partner_candidate));
}

static size_t count_ties(const side *side, size_t first)
{
    const partner_candidate *all = side->candidates.items;
    size_t end = first;
    while (end < side->candidates.count && all[end].key == all[first].key)
        end++;
    return end - first;
}

/* Returns whether it has made a pair. */
static bool match(const side sides[2], tie_policy ties)
{
    bool has_paired = false;
    size_t next[2] = {0};
    while (next[0] < sides[0].candidates.count && next[1] < sides[1].candidates.count) {
        const partner_candidate *one = &sides[0].candidates.items[next[0]];
        const partner_candidate *other = &sides[1].candidates.items[next[1]];
        size_t ones = one->key <= other->key ? count_ties(&sides[0], next[0]) : 0;
        size_t others = other->key <= one->key ? count_ties(&sides[1], next[1]) : 0;
        bool may_pair = (ones == 1 && others == 1) || ties == TIES_IN_ORDER ||
                        (ties == TIES_OF_CODE_IN_ORDER && one->part->is_code &&
                         !strstr(one->part->name, ".cold"));
        for (size_t at = 0; may_pair && at < ones && at < others; at++) {
            one[at].part->partner = other[at].part;
            other[at].part->partner = one[at].part;
            has_paired = true;
        }
        next[0] += ones;
        next[1] += others;
    }
    return has_paired;
}

static bool match_in_rounds(side sides[2], tie_policy ties)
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
    for (size_t round = 0; round < sizeof rounds / sizeof *rounds; round++) {
        if (!list_candidates(&sides[0], rounds[round]) ||
            !list_candidates(&sides[1], rounds[round]))
            return false;
        match(sides, ties);
    }
    return true;
}

static bool list_links(side *side)
{
    const image *image = side->image;
    for (size_t at = 0; side->candidates.count && at < image->references.count; at++) {
        const reference *field = &image->references.items[at];
        const part *from = image_part_at(image, field->address);
        const part *to = field->name ? NULL : image_part_at(image, reference_target(field).address);
        if (!from || !to)
            continue;
        uint64_t offset = field->address - from->address;
        if ((!from->partner &&
             !VECTOR_PUSH(&side->links, (part_link){from, to, offset, BY_TARGETS})) ||
            (!to->partner && !VECTOR_PUSH(&side->links, (part_link){to, from, offset, BY_USERS})))
            return false;
    }
    return true;
}

/* Both sides know a pair by the address of its first part. */
static void hash_links(side *side, bool is_first, unsigned by)
{
    const part *parts = side->image->parts.items;
    memset(side->link_hashes, 0, side->image->parts.count * sizeof *side->link_hashes);
    for (size_t at = 0; at < side->links.count; at++) {
        const part_link *link = &side->links.items[at];
        if (link->other->partner && link->kind & by)
            side->link_hashes[link->own - parts] += hash_mix(
                hash_mix(link->kind, (is_first ? link->other : link->other->partner)->address),
                link->offset);
    }
}

/* Each pair that is made may settle other ties. So `ties` is used only when nothing else is left,
 * and the links are followed again after it. */
static bool match_twins(side sides[2], tie_policy ties)
{
    const unsigned by = BY_STEM | BY_BYTES | BY_LINKS;
    const struct {
        unsigned by;
        tie_policy ties;
    } steps[] = {{by | BY_NEIGHBOURS, TIES_WAIT},
                 {by, TIES_WAIT},
                 {by & ~BY_USERS, TIES_WAIT},
                 {BY_STEM | BY_SIZE | BY_USERS, TIES_WAIT},
                 {by | BY_NEIGHBOURS, ties}};
    for (size_t step = 0, chain = 0;
         step < sizeof steps / sizeof *steps && chain < LONGEST_CHAIN;) {
        for (int at = 0; at < 2; at++) {
            hash_links(&sides[at], !at, steps[step].by);
            if (!list_candidates(&sides[at], steps[step].by))
                return false;
        }
        bool has_paired = match(sides, steps[step].ties);
        chain += has_paired;
        step = has_paired ? 0 : step + 1;
    }
    return true;
}

bool pair_parts(image images[2])
{
    side sides[2] = {{.image = &images[0]}, {.image = &images[1]}};
    bool has_memory = prepare(&sides[0]) && prepare(&sides[1]) &&
                      match_in_rounds(sides, TIES_WAIT) && list_links(&sides[0]) &&
                      list_links(&sides[1]) && match_twins(sides, TIES_OF_CODE_IN_ORDER) &&
                      match_twins(sides, TIES_IN_ORDER) && match_in_rounds(sides, TIES_IN_ORDER);
    for (int at = 0; at < 2; at++) {
        free(sides[at].shapes);
        free(sides[at].neighbourhood);
        free(sides[at].link_hashes);
        free(sides[at].links.items);
        free(sides[at].candidates.items);
    }
    return has_memory;
}

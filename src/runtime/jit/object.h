/* A listed ELF object, and the map of every such object's .text sections.
 *
 * No two sections overlap, and a section holds no live code but its own object's. So the map finds
 * a function's object, an object's functions are the ones inside its sections, and no function
 * needs a pointer to its object or from it. */
#ifndef JITLAMP_JIT_OBJECT_H
#define JITLAMP_JIT_OBJECT_H

#include "format/jit_interface.h"
#include "runtime/code/map.h"
#include "runtime/emit/writer.h"

/* One block: this, a slot for each section and each spare one, and the image. */
typedef struct jit_object {
    jit_listed_entry listed;
    struct jit_object *next_in_group;
    struct jit_object **link_in_group;
    struct jit_object *next_in_change;
    uint32_t live;   /* functions */
    uint32_t erased; /* likewise */
    uint16_t section_count;
    uint16_t spare_count;
    uint8_t group;
    uint8_t block_steps; /* the size of a small block, in steps; 0 for a large one */
    bool has_scopes : 1;
    bool is_full : 1;    /* a limit other than the number of functions kept it this small */
    bool is_stale : 1;   /* one of its functions has gained details since it was written */
    bool is_leaving : 1; /* a change in preparation replaces it */
    /* The rest is about a stock debugger. */
    bool is_loaded : 1;
    bool names_freed : 1; /* its copy has a function that has been erased since */
    bool is_on_stack : 1; /* at the last survey */
    bool is_in_use : 1;   /* so the change that replaces it must leave it loaded */
    uint32_t user_stops_before;
} jit_object;

/* A range_node follows, of length 0 if unused. */
typedef struct section_slot {
    uint32_t index;      /* in the ELF section table */
    uint32_t is_vacated; /* a change in preparation moves its functions to another object */
    /* Its lowest live range, or NULL if that is not known. This saves a search of the code map,
     * whose cache misses would be most of what it costs to merge scattered functions. */
    const range_node *first_range;
} section_slot;

/* Wraps what the writer has built. NULL if memory ran out. */
jit_object *object_create(const object_writer *writer, const object_plan *plan, buffer *scratch)
    INTERNAL(object_create);

void object_destroy(jit_object *object) INTERNAL(object_destroy);

/* Frees the few small blocks that are kept for the next objects. */
void objects_release_spares(void) INTERNAL(objects_release_spares);

elf_image object_image(const jit_object *object) INTERNAL(elf_image);

/* Any section in its way must be a leaving object's, and leaves the map first. Exchanging them in
 * address order takes half the searches, and shorter ones. */
void object_enter_map(jit_object *object) INTERNAL(object_enter_map);
void object_leave_map(jit_object *object) INTERNAL(object_leave_map);

/* Appends a pointer to each live function. */
void object_collect(const jit_object *object, buffer *functions) INTERNAL(object_collect);

void object_erase(jit_object *object, const code_function *function) INTERNAL(object_erase);

/* The first section that overlaps [start, end), and the next such after `section`; or NULL. */
range_node *section_first(uint64_t start, uint64_t end) INTERNAL(section_first);
range_node *section_next(const range_node *section, uint64_t end) INTERNAL(section_next);

static inline jit_object *section_object(const range_node *section)
{
    return (jit_object *)((uintptr_t)section - section->tag);
}

static inline section_slot *section_slot_of(const range_node *section)
{
    return (section_slot *)(uintptr_t)section - 1;
}

static inline bool section_is_vacated(const range_node *section)
{
    return section_slot_of(section)->is_vacated;
}

/* The first live range that ends after the section's start, or NULL. */
static inline const range_node *section_first_range(const range_node *section)
{
    const range_node *known = section_slot_of(section)->first_range;
    return known ? known : range_map_seek(code_map(), section->start);
}

/* The live ranges that lie in a section. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name to declare */
#define FOR_EACH_RANGE_IN(range, section)                                                          \
    for (const range_node *range = section_first_range(section);                                   \
         (range) && (range)->start < range_end(section); (range) = range_next(range))
/* NOLINTEND(bugprone-macro-parentheses) */

/* Appends a pointer to each function whose entry point is in the section. */
void section_collect(const range_node *section, buffer *functions) INTERNAL(section_collect);

/* Erases those functions from the section's object, though they are alive. */
void section_erase(const range_node *section) INTERNAL(section_erase);

/* Takes a section whose functions have been erased out of its object. */
void section_remove(range_node *section) INTERNAL(section_remove);

/* The object that holds a listed function. */
static inline jit_object *object_of(const code_function *function)
{
    return section_object(section_first(function->start, range_end(function)));
}

/* Would cutting `range` out of the section take a spare one? */
static inline bool section_encloses(const range_node *section, const range_node *range)
{
    return section->start < range->start && range_end(range) < range_end(section);
}

/* For a listed function's block that has left the code map, before any section is read again. */
void sections_forget(const code_function *function) INTERNAL(sections_forget);

/* Takes `range`, which held no live code, out of every section. */
void sections_cut(const range_node *range) INTERNAL(sections_cut);

size_t sections_in_use(void) INTERNAL(sections_in_use);

/* The latest revision that any object was given. */
uint64_t objects_revision(void) INTERNAL(objects_revision);

#endif

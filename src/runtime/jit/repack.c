/* Merging goes by age, so code that is freed and replaced at random ends up interleaved, with a
 * section for every function. Rewriting all of it at once would stop the host for seconds.
 *
 * So a cursor sweeps through the addresses. Each step takes the next window of sections, whichever
 * objects they belong to, and their functions move into one new object. A section is always taken
 * whole, so no object has to be cut or written again for it. */
#include "runtime/jit/repack.h"

enum {
    /* Fewer sections than this cost a debugger too little to be worth a repack. */
    HARMLESS_SECTIONS = 1024,
    /* Steps are taken while there is more than one section for this many functions. */
    FUNCTIONS_PER_SECTION = 5,
    /* A section with this many ranges is worth keeping, and would make a step longer. */
    FULL_SECTION_RANGES = 512,
    /* A window with this many functions for each section is not fragmented. */
    COMPACT_FUNCTIONS_PER_SECTION = 16,
    /* A step stops after it has looked at this many sections and ranges. */
    MOST_VISITS = 3 * LARGE_OBJECT_FUNCTIONS,
    /* Other threads get the lock for this many adds between two steps. */
    ADDS_BETWEEN_STEPS = 128
};

static struct sweep {
    uint64_t cursor;
    /* Code that is spread thinly needs its sections however it is packed. The last whole sweep left
     * `settled` of them, and this one has left `settling` behind the cursor. */
    size_t settled;
    size_t settling;
    size_t adds_since_step;
    /* These two are of the step in progress. */
    size_t sections_untouched;
    bool has_reached_end;
} sweep;

typedef struct window {
    change *change;
    size_t visits;
    size_t passed; /* sections */
    size_t taken;  /* of those */
    size_t runs;   /* the fewest sections that can replace them */
    size_t functions;
} window;

bool repack_is_due(size_t live_functions)
{
    size_t sections = sections_in_use();
    if (sections < sweep.settled)
        sweep.settled = sections;
    return ++sweep.adds_since_step >= ADDS_BETWEEN_STEPS &&
           sections > HARMLESS_SECTIONS + 2 * sweep.settled &&
           sections > live_functions / FUNCTIONS_PER_SECTION;
}

static bool is_full(window *window, const range_node *section)
{
    size_t count = 0;
    FOR_EACH_RANGE_IN (range, section)
        if (++count == FULL_SECTION_RANGES)
            break;
    window->visits += count;
    return count == FULL_SECTION_RANGES;
}

/* A function moves with all its ranges, so the sections of those are taken too, and so on. All of
 * them are in one object, which bounds the work. */
static void take_with_related(window *window, range_node *first)
{
    const buffer *taken = &window->change->vacated;
    size_t next = BUFFER_COUNT(taken, range_node *);
    for (change_vacate(window->change, first); next < BUFFER_COUNT(taken, range_node *); next++) {
        const range_node *section = BUFFER_ITEMS(taken, range_node *)[next];
        FOR_EACH_RANGE_IN (range, section) {
            const code_function *function = range_function(range);
            window->functions += range == function;
            if (function_range_count(function) > 1)
                FOR_EACH_RANGE (other, function)
                    change_vacate(window->change, section_first(other->start, range_end(other)));
        }
    }
}

static void pass_window(window *window, bool respects_holds)
{
    const range_node *last_taken = NULL;
    range_node *section = section_first(sweep.cursor, UINT64_MAX);
    for (; section && window->functions < LARGE_OBJECT_FUNCTIONS && window->visits < MOST_VISITS;
         section = range_next(section)) {
        window->passed++;
        window->visits++;
        sweep.cursor = range_end(section);
        if (!section_is_vacated(section) &&
            ((respects_holds && section_object(section)->listed.held) ||
             is_full(window, section))) {
            last_taken = NULL;
            continue;
        }
        take_with_related(window, section);
        window->taken++;
        window->runs += !last_taken || gap_has_whole_page(range_end(last_taken), section->start);
        last_taken = section;
    }
    sweep.has_reached_end = !section;
}

bool repack_choose(change *change, bool respects_holds)
{
    window window = {.change = change};
    pass_window(&window, respects_holds);
    bool is_worthwhile = window.taken >= 2 * window.runs && !change->vacated.failed &&
                         window.taken > window.functions / COMPACT_FUNCTIONS_PER_SECTION;
    sweep.settling += window.passed - (is_worthwhile ? window.taken : 0);
    sweep.sections_untouched = sections_in_use();
    if (is_worthwhile)
        sweep.sections_untouched -= BUFFER_COUNT(&change->vacated, range_node *);
    else
        change_discard(change);
    return is_worthwhile;
}

void repack_finish_step(void)
{
    /* The rest are the new object's. There are fewer if an emptied object took some with it. */
    if (sections_in_use() > sweep.sections_untouched)
        sweep.settling += sections_in_use() - sweep.sections_untouched;
    sweep.adds_since_step = 0;
    if (sweep.has_reached_end)
        sweep = (struct sweep){.settled = sweep.settling};
}

void repack_forget(void)
{
    sweep = (struct sweep){0};
}

/* A libFuzzer target: reads language frames from the cores of real runtimes, with some words
 * damaged. Such a core has many megabytes, of which a reader looks at a few hundred words. So a
 * first reading lists those, and an input only says which core to take and which of its listed
 * words to change. fuzz/language_cores.py makes the cores. */
#include "tools/stacks/folding.h"
#include "tools/stacks/report.h"

#include <glob.h>

enum {
    MOST_CORES = 16,
    MOST_DAMAGE = 16,
    MOST_LISTED_BYTES = 512, /* of one read */
    INPUTS_FOR_EACH_OPENING = 20000,
    /* Two of the 256 values of an input's second byte. Mutations seldom make them. */
    OPEN_READERS = 0xa5,
    DAMAGE_LAYOUT = 0xa6
};

typedef VECTOR(uint64_t) addresses;

typedef struct subject {
    report report;
    unsigned inputs_left;
    const process_backend *undamaged;
    addresses layout_words; /* those that the readers look at when they open */
    addresses frame_words;
    map listed;
} subject;

typedef struct damage {
    uint64_t address;
    uint64_t value;
} damage;

static struct {
    subject *subject;
    addresses *listing; /* NULL after the first reading */
    damage damage[MOST_DAMAGE];
    size_t damage_count;
} current;

static subject subjects[MOST_CORES];

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool holds)
{
    if (!holds)
        abort();
}

static void list_words(uint64_t address, size_t count)
{
    uint64_t end = address + (count < MOST_LISTED_BYTES ? count : MOST_LISTED_BYTES);
    for (uint64_t word = address & ~(uint64_t)7; word < end; word += sizeof word)
        if (!map_get(&current.subject->listed, word))
            require(map_put(&current.subject->listed, word, 1) &&
                    VECTOR_PUSH(current.listing, word));
}

static size_t read_damaged(process *process, uint64_t address, void *bytes, size_t count)
{
    count = current.subject->undamaged->read(process, address, bytes, count);
    if (current.listing)
        list_words(address, count);
    for (const damage *each = current.damage; each < current.damage + current.damage_count; each++)
        for (unsigned at = 0; at < sizeof each->value; at++)
            if (each->address + at - address < count)
                ((uint8_t *)bytes)[each->address + at - address] = (uint8_t)(each->value >> 8 * at);
    return count;
}

/* Returns the count of its language frames. */
static size_t read_thread(report *report, languages *languages, const thread *thread)
{
    static volatile size_t bytes; /* so that each string is read */
    native_stack native = {0};
    language_stack stack = {0};
    thread_reader holder = languages_thread_reader(languages);
    report->process.point_of_view = thread;
    if (holder.read)
        holder.read(holder.context, &report->process, thread);
    languages_walk_thread(languages, &report->unwinder, thread, 0, &native, &stack);
    fold_stack(languages, &report->names, &native, &stack, FOLD_FOR_STACK);
    size_t count = stack.frames.count;
    for (const language_frame *frame = stack.frames.items;
         frame && frame < stack.frames.items + count; frame++)
        bytes += strlen(frame->source.function ? frame->source.function : "") +
                 strlen(frame->source.file ? frame->source.file : "");
    bytes += strlen(stack.thread_name ? stack.thread_name : "");
    free(native.frames.items);
    language_stack_release(&stack);
    return count;
}

/* Opening the readers takes far longer than a walk, so most inputs use the report's own. */
static size_t read_frames(subject *subject, bool opens_readers, bool lists)
{
    report *report = &subject->report;
    process_backend backend = *subject->undamaged;
    backend.read = read_damaged;
    report->process.backend = &backend;
    current.subject = subject;
    current.listing = lists ? &subject->layout_words : NULL;
    languages fresh = {0};
    if (opens_readers)
        languages_open(&fresh, &report->modules);
    current.listing = lists ? &subject->frame_words : NULL;
    size_t count = 0;
    for (size_t at = 0; at < report->process.threads.count; at++)
        count += read_thread(report, opens_readers ? &fresh : &report->languages,
                             &report->process.threads.items[at]);
    languages_close(&fresh);
    report->process.backend = subject->undamaged;
    current.damage_count = 0;
    return count;
}

static void close_subject(subject *subject)
{
    if (subject->undamaged)
        report_close(&subject->report);
}

static void close_subjects(void)
{
    for (size_t at = 0; at < MOST_CORES; at++)
        close_subject(&subjects[at]);
}

/* A report's arenas only grow, so it is opened again now and then. */
static void open_subject(subject *subject, const char *path)
{
    close_subject(subject);
    report_options options = {.core = path,
                              .files = {.size = sizeof options.files, .cache_directory = ""}};
    require(!report_open(&subject->report, &options, NULL));
    subject->undamaged = subject->report.process.backend;
    subject->inputs_left = INPUTS_FOR_EACH_OPENING;
    require(read_frames(subject, true, true) > 0);
}

static uint64_t word_at(subject *subject, uint64_t address)
{
    uint64_t word = 0;
    process_read_word(&subject->report.process, address, &word);
    return word;
}

/* Most checks let only a likely value through, such as another object's address. */
static damage next_damage(subject *subject, const addresses *words, cursor *input)
{
    uint64_t kind = cursor_number(input, 1), index = cursor_number(input, 3),
             operand = cursor_number(input, 8);
    uint64_t address = words->items[index % words->count], old = word_at(subject, address),
             other = words->items[operand % words->count];
    const uint64_t values[] = {operand,
                               0,
                               other,
                               word_at(subject, other),
                               old + (uint64_t)(int8_t)operand,
                               old + (uint64_t)(int8_t)operand * sizeof old,
                               old ^ (uint64_t)1 << operand % 64,
                               old ^ (operand >> 8 & 0xff) << operand % 8 * 8};
    return (damage){address, values[kind % (sizeof values / sizeof *values)]};
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static glob_t cores;
    if (!cores.gl_pathc)
        require(!glob(LANGUAGE_CORES "/*.core", 0, NULL, &cores) && cores.gl_pathc <= MOST_CORES &&
                !atexit(close_subjects));
    cursor input = {data, data + size, NULL, false};
    subject *subject = &subjects[cursor_number(&input, 1) % cores.gl_pathc];
    uint64_t mode = cursor_number(&input, 1);
    if (!subject->inputs_left)
        open_subject(subject, cores.gl_pathv[subject - subjects]);
    subject->inputs_left--;
    const addresses *words = &subject->frame_words;
    if (mode == DAMAGE_LAYOUT && subject->layout_words.count)
        words = &subject->layout_words;
    while (cursor_left(&input) && current.damage_count < MOST_DAMAGE)
        current.damage[current.damage_count++] = next_damage(subject, words, &input);
    read_frames(subject, mode == OPEN_READERS || mode == DAMAGE_LAYOUT, false);
    return 0;
}

/* Before it calls std::terminate for an exception, the runtime marks it as caught. That puts it at
 * the head of a list in the thread's `__cxa_eh_globals`, which is thread-local and has no exported
 * name. It is found by its contents: a pointer to a header that has a runtime's class.
 *
 * Any catch block has an exception there, so the frames must also show std::terminate. The layouts
 * are those of the Itanium C++ ABI, and are the same on both CPUs. */
#include "tools/stacks/cxx_exception.h"

#include "tools/stacks/constants.h"
#include "tools/stacks/cxx_object.h"

enum {
    MOST_TLS_BLOCKS = 1024,
    MOST_TLS_WORDS = 1 << 20,   /* for all blocks together */
    VERBOSE_HANDLER_BYTES = 256 /* it has at least these, and so may its cold part */
};

/* The end of a __cxa_exception, which the thrown object follows. */
typedef struct exception_header {
    uint64_t type; /* or, in libstdc++'s dependent exception, the primary one's object */
    uint64_t destructor;
    uint64_t unexpected_handler;
    uint64_t terminate_handler;
    uint64_t next;
    int32_t handler_count;
    int32_t handler_switch;
    uint64_t action;
    uint64_t language_data;
    uint64_t landing_pad; /* of the last handler that was found for it */
    uint64_t adjusted_object;
    uint64_t class;
    uint64_t unwinder_words[3];
} exception_header;

/* std::rethrow_exception throws a dependent exception, which points to the primary one. Its class
 * has the lowest bit set. */
static const struct runtime {
    uint64_t class;
    unsigned prefix;                          /* bytes before exception_header */
    unsigned primary;                         /* the offset of a dependent exception's pointer */
} runtimes[] = {{0x474e5543432b2b00, 0, 0},   /* "GNUCC++" */
                {0x434c4e47432b2b00, 16, 8}}; /* "CLNGC++" */

typedef struct caught {
    uint64_t object; /* 0 if there is none */
    exception_header header;
    uint32_t others_in_flight;
} caught;

static caught read_exception(process *process, uint64_t address)
{
    for (size_t at = 0; at < sizeof runtimes / sizeof *runtimes; at++) {
        const struct runtime *runtime = &runtimes[at];
        caught found = {.object = address + runtime->prefix + sizeof(exception_header)};
        if (!process_read(process, address + runtime->prefix, &found.header, sizeof found.header) ||
            (found.header.class | 1) != (runtime->class | 1) || !found.header.handler_count)
            continue;
        if (!(found.header.class & 1) ||
            (process_read_word(process, address + runtime->primary, &found.object) &&
             process_read_word(process, found.object - sizeof found.header, &found.header.type)))
            return found;
    }
    return (caught){0};
}

static uint64_t tls_size(const module *module)
{
    loaded_headers headers;
    if (!module || !module->elf ||
        !loaded_headers_read(input_cursor(&module->elf->input), &headers))
        return 0;
    for (elf_segment segment; elf_segment_read(&headers.file, &headers.segments, &segment);)
        if (segment.type == PT_TLS)
            return segment.memory_size;
    return 0;
}

/* False if the block has another exception than the one that is known. */
static bool search_block(process *process, uint64_t block, uint64_t words, caught *known)
{
    uint64_t pointer;
    for (uint64_t at = 0; at < words && process_read_word(process, block + 8 * at, &pointer);
         at++) {
        caught found = pointer && pointer % 8 == 0 ? read_exception(process, pointer) : (caught){0};
        if (!found.object || found.object == known->object)
            continue;
        if (known->object)
            return false;
        process_read(process, block + 8 * at + 8, &found.others_in_flight, sizeof(uint32_t));
        *known = found;
    }
    return true;
}

/* glibc's dynamic thread vector lists the thread's block of each module, in entries of two words,
 * after its length and a generation. It does not say whose each block is. */
static caught find_in_tls(process *process, const thread *thread, const module *runtime)
{
    uint64_t vector, count, words = tls_size(runtime) / 8, words_left = MOST_TLS_WORDS;
    uint64_t slot = thread->thread_pointer + (process->cpu->machine == EM_X86_64 ? 8 : 0);
    caught found = {0};
    if (!thread->thread_pointer || !process_read_word(process, slot, &vector) ||
        !process_read_word(process, vector - 16, &count))
        return found;
    for (uint64_t at = 1, block; at <= count && at <= MOST_TLS_BLOCKS && words <= words_left &&
                                 process_read_word(process, vector + 16 * at, &block);
         at++) {
        if (!block || block == UINT64_MAX)
            continue;
        words_left -= words;
        if (!search_block(process, (block + 7) & -(uint64_t)8, words, &found))
            return (caught){0};
    }
    return found;
}

/* Some builds of libc++abi use pthread_setspecific in place of thread-local storage. The values of
 * the first keys are in the struct pthread, each after an odd sequence number. */
static caught find_by_key(process *process, const thread *thread)
{
    uint64_t words[LARGEST_THREAD_STRUCT / 8];
    uint64_t start =
        thread->thread_pointer - (process->cpu->machine == EM_X86_64 ? 0 : sizeof words);
    cursor read = process_read_some(process, start, words, sizeof words);
    caught found = {0};
    for (size_t at = 1; thread->thread_pointer && at < cursor_left(&read) / 8; at++)
        if (words[at - 1] % 2 && words[at - 1] <= UINT16_MAX &&
            !search_block(process, words[at], 1, &found))
            return (caught){0};
    return found;
}

static caught find_caught(process *process, const thread *thread, const module *runtime)
{
    caught found = find_in_tls(process, thread, runtime);
    return found.object ? found : find_by_key(process, thread);
}

typedef struct termination {
    const module *runtime; /* NULL if the frames show none */
    bool is_for_exception;
} termination;

/* libc++abi and libstdc++ have a nameless function between a throw and the terminate handler. But a
 * throw also calls the unwinder, and a crash in there is not the exception's doing. */
static termination read_frames(const evidence *evidence, const native_stack *stack)
{
    termination found = {0};
    bool has_aborted = false;
    for (size_t at = 0; at < last_message_depth(stack); at++) {
        const native_frame *frame = &stack->frames.items[at];
        const char *function = evidence_function(evidence, frame);
        if (frame->method == UNWIND_SIGNAL || strstr(function, "_Unwind_"))
            has_aborted = false;
        has_aborted |= !strcmp(function, "abort");
        if (strstr(function, "terminate") &&
            FRAME_MATCHES(evidence, frame, "std::terminate()*", "*::__terminate(*")) {
            found.runtime = evidence_module(evidence, frame);
        } else if ((found.runtime || has_aborted) &&
                   FRAME_MATCHES(evidence, frame, "__cxa_throw*", "__cxa_rethrow*", "__cxa_call_*",
                                 "__gxx_personality_v0*", "__clang_call_terminate",
                                 "std::rethrow_exception(*")) {
            return (termination){found.runtime ? found.runtime : evidence_module(evidence, frame),
                                 true};
        }
    }
    return found;
}

static last_message describe(modules *modules, message_kind kind, const caught *caught)
{
    if (!caught->object)
        return (last_message){.kind = kind};
    return (last_message){.kind = kind,
                          .type = cxx_type_name(modules, caught->header.type),
                          .text = cxx_object_text(modules, caught->header.type, caught->object)};
}

/* libstdc++'s terminate handler catches the exception again, to print it. That handler is known by
 * its text, and the landing pad is its own if it is near, or near the target of one of its jumps.
 */
static bool was_caught_by_verbose_handler(modules *modules, const exception_header *header)
{
    static const char words[] = "terminate called";
    uint8_t code[VERBOSE_HANDLER_BYTES];
    bool is_verbose = false,
         has_pad = header->landing_pad - header->terminate_handler < sizeof code;
    if (modules->loader.process->cpu->machine != EM_X86_64 ||
        !modules_read_code(modules, header->terminate_handler, code, sizeof code))
        return false;
    for (size_t at = 1; at + sizeof(int32_t) <= sizeof code; at++) {
        int32_t offset;
        char text[sizeof words - 1];
        memcpy(&offset, code + at, sizeof offset);
        uint64_t target =
            header->terminate_handler + at + sizeof offset + (uint64_t)(int64_t)offset;
        has_pad |= code[at - 1] == 0xe9 && target - header->landing_pad < sizeof code; /* jmp */
        is_verbose |= code[at - 1] == 0x3d && /* lea into rdi */
                      constant_read(modules, target, text, sizeof text) &&
                      !memcmp(text, words, sizeof text);
    }
    return is_verbose && has_pad;
}

/* A stripped static program has no names, so the header must tell. Either no handler was ever found
 * for the exception, or the last one is in the terminate handler. */
static last_message find_without_names(const evidence *evidence, size_t thread)
{
    const native_stack *stack = &evidence->stacks[thread];
    if (thread || !stack->frames.count || !evidence_is_raised(evidence))
        return (last_message){0};
    const module *program = evidence_module(evidence, stack->frames.items);
    for (size_t at = 0; at < last_message_depth(stack); at++) {
        const module *module = evidence_module(evidence, &stack->frames.items[at]);
        if (module && module->kind == MODULE_PROGRAM) {
            program = *evidence_function(evidence, &stack->frames.items[at]) ? NULL : module;
            break;
        }
    }
    if (!program || program->kind != MODULE_PROGRAM)
        return (last_message){0};
    caught found = find_caught(evidence->process, &evidence->process->threads.items[0], program);
    const exception_header *header = &found.header;
    if (!found.object || found.others_in_flight)
        return (last_message){0};
    if (!header->landing_pad)
        return describe(evidence->modules, MESSAGE_EXCEPTION, &found);
    return was_caught_by_verbose_handler(evidence->modules, header)
               ? describe(evidence->modules, MESSAGE_TERMINATE, &found)
               : (last_message){0};
}

last_message cxx_exception_find(const evidence *evidence, size_t thread)
{
    process *process = evidence->process;
    termination frames = read_frames(evidence, &evidence->stacks[thread]);
    if (!frames.runtime)
        return find_without_names(evidence, thread);
    caught found = find_caught(process, &process->threads.items[thread], frames.runtime);
    /* gcc's code for a noexcept function can call std::terminate without marking the exception. One
     * that is marked is then an older one. */
    if (!frames.is_for_exception && found.others_in_flight)
        found.object = 0;
    return describe(evidence->modules,
                    frames.is_for_exception ? MESSAGE_EXCEPTION : MESSAGE_TERMINATE, &found);
}

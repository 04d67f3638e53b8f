/* The fast path. The trampoline calls it with the site's vector registers still live, so every
 * function here has PLAIN_REGISTERS, and calls only others that do. */
#include "runtime/trace/cpu.h"
#include "runtime/trace/hit.h"

#define PIECE PLAIN_REGISTERS static inline __attribute__((always_inline))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define RELAXED(object) atomic_load_explicit(&(object), memory_order_relaxed)

enum {
    STRING_WORDS = 1 + TRACE_WORDS_FOR(JITLAMP_TRACE_MAX_STRING_BYTES)
};

PIECE uint64_t *write_string(uint64_t *out, const volatile char *string, int limit)
{
    size_t most = limit < 0 || limit > JITLAMP_TRACE_MAX_STRING_BYTES
                      ? JITLAMP_TRACE_MAX_STRING_BYTES
                      : limit;
    size_t length = 0;
    uint64_t word = 0, *next = out + 1;
    for (uint8_t byte; string && length < most && (byte = (uint8_t)string[length]);) {
        word |= (uint64_t)byte << length % 8 * 8;
        if (++length % 8 == 0) {
            *next++ = word;
            word = 0;
        }
    }
    if (length % 8)
        *next++ = word;
    bool is_cut =
        length == JITLAMP_TRACE_MAX_STRING_BYTES && limit != (int)length && string[length];
    *out = string ? length | (is_cut ? TRACE_STRING_IS_CUT : 0) : TRACE_STRING_IS_NULL;
    return next;
}

PIECE uint64_t *write_arguments(uint64_t *out, const site *site, const hit *hit, bool has_strings)
{
    const trace_signature *signature = &site->signature;
    uint64_t word_indices = hit->word_indices, word = 0;
    for (unsigned at = 0, count = signature->count; at < count; at++, word_indices >>= 4) {
        int previous = (int)word, limit = signature->string_limits[at];
        word = hit->words[word_indices & 15];
        if (has_strings && signature->types[at] == ARGUMENT_STRING)
            out = write_string(out, (const char *)word,
                               limit == STRING_LIMIT_IS_ARGUMENT ? previous : limit);
        else
            *out++ = word;
    }
    return out;
}

PLAIN_REGISTERS __attribute__((noinline)) uint64_t *
hit_write_arguments(uint64_t *out, const site *site, const hit *hit)
{
    return write_arguments(out, site, hit, true);
}

/* `hash` is that of the words after the head. */
PIECE void publish(ring *ring, uint64_t head, uint64_t hash, uint64_t *end)
{
    trace_block *block = RELAXED(ring->block);
    *ring->at = head | (TRACE_MIX(hash, head) & TRACE_CHECK_BITS);
    ring->at = end;
    __atomic_store_n(&block->header.used, TRACE_USED(end - block->words), __ATOMIC_RELEASE);
    ring->records++;
}

/* As trace_seal, which may not be inlined here. */
PIECE void commit(ring *ring, uint64_t head, uint64_t *end)
{
    uint64_t hash = ring->salt;
    for (const uint64_t *word = ring->at + 1; word < end; word++)
        hash = TRACE_MIX(hash, *word);
    publish(ring, head | TRACE_HEAD(0, 0, end - ring->at), hash, end);
}

PLAIN_REGISTERS void hit_commit(ring *ring, uint64_t head, uint64_t *end)
{
    commit(ring, head, end);
}

/* The word may now be anything of the host's, or the red zone of a sanitizer. */
#ifdef __x86_64__
#define PEEK(address, word) __asm__ volatile("mov (%1), %0" : "=r"(word) : "r"(address))
#else
#define PEEK(address, word) __asm__ volatile("ldr %0, [%1]" : "=r"(word) : "r"(address))
#endif

PIECE uint32_t dead_spans(const lane *lane, const hit *hit)
{
    uintptr_t floor = hit->frame ? (uintptr_t)hit->frame : hit->stack_pointer, word;
    if (!stack_holds(&lane->stack, floor))
        return 0;
    uint32_t dead = 0;
    for (uint32_t count = 1; count <= lane->depth; count++) {
        const open_span *span = &lane->spans[lane->depth - count];
        if (!span->frame)
            break;
        PEEK(span->frame, word);
        /* One copy of a site cannot be open twice in one frame. */
        if ((uintptr_t)span->frame < floor || word != span->return_address ||
            (span->frame == hit->frame ? span->copy == hit->copy
                                       : (uintptr_t)span->frame < hit->frame_end))
            dead = count;
        else if (span->frame != hit->frame)
            break;
    }
    return dead;
}

PLAIN_REGISTERS uint32_t hit_dead_spans(const lane *lane, const hit *hit)
{
    return dead_spans(lane, hit);
}

PIECE lane *take_lane(uintptr_t stack_pointer)
{
    lane *lane = thread_lane;
    if (UNLIKELY(!lane || lane->holder))
        return NULL;
    lane->holder = stack_pointer;
    atomic_signal_fence(memory_order_seq_cst);
    return lane;
}

PIECE uint64_t give_back(lane *lane, uint64_t result)
{
    atomic_signal_fence(memory_order_seq_cst);
    lane->holder = 0;
    return result;
}

PIECE bool can_record(const ring *ring, ptrdiff_t words, uint64_t now)
{
    return ring->generation == RELAXED(tracer.generation) && !RELAXED(tracer.obstacles) &&
           ring->limit - ring->at >= words && now < ring->deadline;
}

PIECE stack_position position_of(const hit *hit, const site *site)
{
    if (hit_is_loose(hit, site))
        return (stack_position){0};
    uintptr_t top = (uintptr_t)hit->frame, return_address = 0;
    if (hit->frame)
        PEEK(hit->frame, return_address);
    top = top > hit->frame_end ? top : hit->frame_end;
    top = top > hit->stack_pointer ? top : hit->stack_pointer;
    return (stack_position){top, (uint32_t)(top - hit->stack_pointer), (uint32_t)return_address};
}

PLAIN_REGISTERS stack_position hit_position(const hit *hit, const site *site)
{
    return position_of(hit, site);
}

PIECE uint64_t *write_hit(ring *ring, const site *site, const hit *hit, uint64_t now)
{
    uint64_t *out = ring->at + 2;
    out[-1] = now;
    if (!site->signature.has_strings)
        return write_arguments(out, site, hit, false);
    struct hit arguments;
    arguments.words = hit->words;
    arguments.word_indices = hit->word_indices;
    return hit_write_arguments(out, site, &arguments);
}

PIECE bool is_on_other_stack(const lane *lane, uintptr_t stack_pointer)
{
    return lane->alternate_stack.was_sought && !stack_holds(&lane->stack, stack_pointer) &&
           !stack_holds(&lane->alternate_stack, stack_pointer);
}

PIECE uint64_t record_in_coroutine(ring *ring, const site *site, const hit *hit, uint64_t now)
{
    stack_position position = position_of(hit, site);
    uint64_t *end = write_hit(ring, site, hit, now);
    end[0] = position.top;
    end[1] = position.size | (uint64_t)position.caller << 32;
    NOTE_RECORDED_COROUTINE();
    commit(ring, TRACE_HEAD(site->id, TRACE_COROUTINE_HIT, 0), end + STACK_POSITION_WORDS);
    return TOKEN_OF(now, JITLAMP_TRACE_RECORD) | TOKEN_IN_COROUTINE |
           (position.top ? 0 : TOKEN_IS_LOOSE);
}

PIECE void fill_span(open_span *span, const site *site, const jitlamp_site *copy,
                     const uintptr_t *frame, uint64_t now, uint32_t destinations)
{
    span->site = site;
    span->copy = copy;
    span->frame = frame;
    if (frame)
        PEEK(frame, span->return_address);
    span->ticks = now;
    span->destinations = destinations;
}

PIECE uint64_t record_in_lane(lane *lane, const site *site, const hit *hit, uint64_t now,
                              bool is_recorded)
{
    /* A span that no destination gets is kept only so that an exit with no token finds it. */
    bool opens = site->info.kind == JITLAMP_SITE_SPAN && (is_recorded || !hit->has_token);
    if (opens)
        fill_span(&lane->spans[lane->depth], site, hit->copy,
                  stack_holds(&lane->stack, hit->frame) ? hit->frame : NULL, now, is_recorded);
    if (is_recorded)
        commit(&lane->ring, site->head, write_hit(&lane->ring, site, hit, now));
    if (opens) {
        atomic_signal_fence(memory_order_seq_cst);
        lane->depths[RECORDED] += is_recorded;
        lane->depth++;
    }
    return TOKEN_OF(now, is_recorded);
}

PIECE uint64_t try_hit(const hit *hit)
{
    uint64_t now = CPU_TICKS();
    site *site = atomic_load_explicit(&hit->copy->site, memory_order_acquire);
    uint32_t actions = atomic_load_explicit(&site->actions, memory_order_acquire);
    if (UNLIKELY(actions & ~(JITLAMP_TRACE_RECORD | JITLAMP_TRACE_COUNT)))
        return 0;
    lane *lane = take_lane(hit->stack_pointer);
    if (UNLIKELY(!lane))
        return 0;
    bool is_span = site->info.kind == JITLAMP_SITE_SPAN;
    bool is_recorded = actions & JITLAMP_TRACE_RECORD;
    bool is_own = stack_holds(&lane->stack, hit->stack_pointer) && !hit_is_loose(hit, site);
    ptrdiff_t words =
        2 + (is_own ? 0 : STACK_POSITION_WORDS) +
        (ptrdiff_t)site->signature.count * (site->signature.has_strings ? STRING_WORDS : 1);
    if (UNLIKELY(!can_record(&lane->ring, is_recorded ? words : 0, is_recorded ? now : 0) ||
                 (lane->depth && dead_spans(lane, hit)) ||
                 (is_own ? is_span && lane->depth == lane->room
                         : (is_span && !hit->has_token) ||
                               !(hit_is_loose(hit, site) ||
                                 is_on_other_stack(lane, hit->stack_pointer)))))
        return give_back(lane, 0);
    if (UNLIKELY(actions & JITLAMP_TRACE_COUNT))
        atomic_fetch_add_explicit(&site->count, 1, memory_order_relaxed);
    return give_back(lane, is_own        ? record_in_lane(lane, site, hit, now, is_recorded)
                           : is_recorded ? record_in_coroutine(&lane->ring, site, hit, now)
                                         : TOKEN_EMPTY);
}

/* The text is volatile so that the loop does not become a call of libc. */
PIECE bool has_text(const site *site, const volatile char *text)
{
    size_t at = 0;
    while (at < site->text_size && site->text[at] == text[at])
        at++;
    return at == site->text_size;
}

/* The site is in the list, since its entry was traced. So the last of its line needs no check. */
PLAIN_REGISTERS __attribute__((noinline)) site *find_span_site(uint64_t line, const char *text)
{
    site *found = NULL;
    for (site *site = spans_by_line[line % SPAN_LINE_BUCKETS]; site; site = site->next_of_line) {
        if (site->info.line != line)
            continue;
        if (found && has_text(found, text))
            break;
        found = site;
    }
    return found;
}

PIECE uint64_t *write_exit(ring *ring, const span_exit *exit, uint64_t entered, uint64_t now)
{
    uint64_t *out = ring->at;
    out[1] = now;
    out[2] = entered;
    out[3] = exit->type;
    out[4] = exit->value;
    return out + (exit->type ? 5 : 3);
}

PIECE bool exit_in_coroutine(ring *ring, const span_exit *exit, uint64_t now)
{
    uint64_t entered = TOKEN_FULL_TICKS(exit->token, now);
    const site *site = exit_site(exit);
    if (UNLIKELY(TOKEN_DESTINATIONS(exit->token) != JITLAMP_TRACE_RECORD || !site ||
                 !can_record(ring, 6, now) || entered < RELAXED(tracer.first_ticks)))
        return false;
    uint64_t *end = write_exit(ring, exit, entered, now);
    *end = exit->stack_pointer;
    commit(ring, TRACE_HEAD(site->id, TRACE_COROUTINE_EXIT, 0), end + 1);
    return true;
}

PIECE bool end_innermost_in_lane(lane *lane, const span_exit *exit, uint64_t now)
{
    if (UNLIKELY(!lane->depth))
        return false;
    const open_span *span = &lane->spans[lane->depth - 1];
    if (UNLIKELY(
            !exit_is_of(exit, span) || lane->excess ||
            (!exit->token && (!stack_holds(&lane->stack, exit->stack_pointer) ||
                              (span->frame && (uintptr_t)span->frame < exit->stack_pointer))) ||
            span->destinations & ~JITLAMP_TRACE_RECORD ||
            (span->destinations && !can_record(&lane->ring, 5, now))))
        return false;
    lane->depth--;
    if (span->destinations) {
        lane->depths[RECORDED]--;
        commit(&lane->ring, TRACE_HEAD(span->site->id, TRACE_EXIT, 0),
               write_exit(&lane->ring, exit, span->ticks, now));
    }
    return true;
}

PIECE bool try_exit(const span_exit *exit)
{
    if (exit->token && !TOKEN_DESTINATIONS(exit->token))
        return true;
    uint64_t now = CPU_TICKS();
    lane *lane = take_lane(exit->stack_pointer);
    if (UNLIKELY(!lane))
        return false;
    return give_back(lane, UNLIKELY(exit->token & TOKEN_IN_COROUTINE)
                               ? exit_in_coroutine(&lane->ring, exit, now)
                               : end_innermost_in_lane(lane, exit, now));
}

PLAIN_REGISTERS uint64_t fast_hit(const hit *hit)
{
    return try_hit(hit);
}

PLAIN_REGISTERS bool fast_exit(const span_exit *exit)
{
    return try_exit(exit);
}

PIECE const site_record *record_of(const uint8_t *way_back)
{
    typedef int32_t unaligned_word __attribute__((aligned(1), may_alias));
    return (const site_record *)((uintptr_t)way_back + 7 + *(const unaligned_word *)(way_back + 3));
}

PIECE const jitlamp_site *copy_of(const site_record *record)
{
    return (const jitlamp_site *)((uintptr_t)&record->target + record->target);
}

PIECE span_exit decode_exit(const uint64_t *saved, const site_record *record)
{
    uint64_t word_indices = record->registers;
    span_exit exit;
    exit.site = NULL;
    exit.token = saved[word_indices & 15];
    exit.text = (const char *)saved[word_indices >> 4 & 15];
    exit.line = saved[word_indices >> 8 & 15];
    exit.type = saved[word_indices >> 12 & 15];
    exit.value = saved[word_indices >> 16 & 15];
    exit.stack_pointer = saved[SAVED_STACK_POINTER];
    return exit;
}

PIECE hit decode_hit(const uint64_t *saved, const site_record *record)
{
    hit hit;
    hit.copy = copy_of(record);
    hit.words = saved;
    hit.word_indices = record->registers;
    hit.has_token = record->kind == JITLAMP_SITE_SPAN;
    hit.frame = hit.has_token ? (const uintptr_t *)saved[SAVED_TOKEN] : NULL;
    hit.stack_pointer = saved[SAVED_STACK_POINTER];
    hit.frame_end = hit.caller = 0;
    return hit;
}

PLAIN_REGISTERS bool hit_decode(const uint64_t *saved, const uint8_t *way_back, hit *hit,
                                span_exit *exit)
{
    const site_record *record = record_of(way_back);
    if (record->role == SITE_ROLE_EXIT) {
        *exit = decode_exit(saved, record);
        return true;
    }
    *hit = decode_hit(saved, record);
    hit->caller = (uintptr_t)way_back;
    return false;
}

#define APART PLAIN_REGISTERS __attribute__((noinline)) static

APART bool try_any_hit(uint64_t *saved, const site_record *record)
{
    hit hit = decode_hit(saved, record);
    uint64_t token = try_hit(&hit);
    if (token && hit.has_token)
        saved[SAVED_TOKEN] = token;
    return token;
}

APART bool try_compiled_exit(const uint64_t *saved, const site_record *record)
{
    span_exit exit = decode_exit(saved, record);
    return try_exit(&exit);
}

PIECE bool innermost_is_alive(const lane *lane, uintptr_t stack_pointer)
{
    const open_span *span = &lane->spans[lane->depth - 1];
    uintptr_t word;
    if (!span->frame)
        return true;
    PEEK(span->frame, word);
    return word == span->return_address && (uintptr_t)span->frame >= stack_pointer;
}

/* Records a hit whose arguments are all numbers. There is room for it. */
PIECE void record_numbers(ring *ring, const site *site, const uint64_t *saved,
                          const site_record *record, uint64_t now)
{
    uint64_t *start = ring->at, *end = start + 2 + site->signature.count;
    uint64_t hash = TRACE_MIX(ring->salt, start[1] = now), word_indices = record->registers;
    for (uint64_t *out = start + 2; out < end; word_indices >>= 4)
        hash = TRACE_MIX(hash, *out++ = saved[word_indices & 15]);
    publish(ring, site->head | TRACE_HEAD(0, 0, end - start), hash, end);
}

/* The commonest hits have only numbers, are only recorded, and are on the thread's own stack. These
 * two do that in half the instructions, and leave all else to try_any_hit. */
APART bool try_plain_event(uint64_t *saved, const site_record *record, const site *site)
{
    uint64_t now = CPU_TICKS(), stack_pointer = saved[SAVED_STACK_POINTER];
    lane *lane = take_lane(stack_pointer);
    if (UNLIKELY(!lane))
        return false;
    if (UNLIKELY(!stack_holds(&lane->stack, stack_pointer) ||
                 !can_record(&lane->ring, 2 + (ptrdiff_t)site->signature.count, now) ||
                 (lane->depth && !innermost_is_alive(lane, stack_pointer)))) {
        give_back(lane, false);
        return try_any_hit(saved, record);
    }
    record_numbers(&lane->ring, site, saved, record, now);
    return give_back(lane, true);
}

APART bool try_plain_entry(uint64_t *saved, const site_record *record, const site *site)
{
    uint64_t now = CPU_TICKS(), stack_pointer = saved[SAVED_STACK_POINTER];
    const uintptr_t *frame = (const uintptr_t *)saved[SAVED_TOKEN];
    lane *lane = take_lane(stack_pointer);
    if (UNLIKELY(!lane))
        return false;
    if (UNLIKELY(!stack_holds(&lane->stack, stack_pointer) || !stack_holds(&lane->stack, frame) ||
                 RELAXED(site->is_loose) || lane->depth == lane->room ||
                 !can_record(&lane->ring, 2 + (ptrdiff_t)site->signature.count, now) ||
                 (lane->depth && !innermost_is_alive(lane, (uintptr_t)(frame + 1))))) {
        give_back(lane, false);
        return try_any_hit(saved, record);
    }
    fill_span(&lane->spans[lane->depth], site, copy_of(record), frame, now, JITLAMP_TRACE_RECORD);
    record_numbers(&lane->ring, site, saved, record, now);
    atomic_signal_fence(memory_order_seq_cst);
    lane->depths[RECORDED]++;
    lane->depth++;
    saved[SAVED_TOKEN] = TOKEN_OF(now, JITLAMP_TRACE_RECORD);
    return give_back(lane, true);
}

PLAIN_REGISTERS __attribute__((used)) bool fast_from_trampoline(uint64_t *saved,
                                                                const uint8_t *way_back)
{
    const site_record *record = record_of(way_back);
    if (record->role != SITE_ROLE_HIT)
        return try_compiled_exit(saved, record);
    const site *site = atomic_load_explicit(&copy_of(record)->site, memory_order_acquire);
    if (atomic_load_explicit(&site->actions, memory_order_acquire) != site->plain_actions)
        return try_any_hit(saved, record);
    return record->kind == JITLAMP_SITE_SPAN ? try_plain_entry(saved, record, site)
                                             : try_plain_event(saved, record, site);
}

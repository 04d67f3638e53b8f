#include "heap/scripted.h"

#include "support/random.h"
#include "support/require.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    TEXT_BYTES = 24,
    WORD_OFFSET = -4
};

#define BAD "\xef\xbf\xbd"

static const wording wordings[] = {
    {"Thing", "Thing"},
    {"next", "next"},
    {"", ""},
    {"key", "key"},
    {"say \"no\"\\\t", "say \"no\"\\\t"},
    {"two\nlines", "two\nlines"},
    {"d\xc3\xa9j\xc3\xa0 \xf0\x9f\x92\xa1", "d\xc3\xa9j\xc3\xa0 \xf0\x9f\x92\xa1"},
    {"caf\xe9", "caf" BAD},
    {"caf\xff", "caf" BAD},
    {"caf" BAD, "caf" BAD},
};

void script_create(script *script, size_t count, size_t stride)
{
    *script = (struct script){.count = count, .stride = stride};
    script->things = calloc(count + 1, sizeof(thing));
    script->texts = calloc(count + 1, TEXT_BYTES);
    char *block = malloc(count * stride + 8);
    REQUIRE(script->things && script->texts && block && stride >= sizeof(uint32_t));
    script->memory = block + 8;
    for (size_t at = 0; at < count; at++) {
        thing *thing = &script->things[at];
        *thing = (struct thing){.name = wordings[0],
                                .bytes = 16,
                                .address = script->memory + at * stride,
                                .word = (uint32_t)(at * 7 % (count + 2))};
        memcpy(thing->address + WORD_OFFSET, &thing->word, sizeof thing->word);
        snprintf(script->texts + at * TEXT_BYTES, TEXT_BYTES, "text %u", (unsigned)at);
    }
}

const char *script_text(const script *script, size_t number)
{
    return script->texts + number * TEXT_BYTES;
}

void script_add(thing *from, call call)
{
    size_t count = from->call_count++;
    if ((count & (count - 1)) == 0) {
        struct call *calls = realloc(from->calls, (2 * count + 1) * sizeof call);
        REQUIRE(calls);
        from->calls = calls;
    }
    from->calls[count] = call;
}

static wording random_wording(const script *script, uint64_t *seed)
{
    const char *text = script_text(script, random_below(seed, script->count));
    return random_below(seed, 2) ? wordings[random_below(seed, COUNT_OF(wordings))]
                                 : (wording){text, text};
}

static thing *random_thing(const script *script, uint64_t *seed)
{
    return random_below(seed, 8) ? &script->things[random_below(seed, script->count)] : NULL;
}

static void add_random_calls(const script *script, thing *from, size_t count, uint64_t *seed)
{
    static const uint64_t bases[] = {0, 0, 990, 99999995, UINT32_MAX - 5, UINT64_MAX - 200};
    for (size_t at = 0; at < count; at++) {
        call call;
        call.kind = (call_kind)random_below(seed, CALL_WEAK_ENTRY + 1);
        call.edge = (jitlamp_heap_edge_kind)random_below(seed, JITLAMP_HEAP_WEAK + 1);
        call.name = random_wording(script, seed);
        call.target = random_thing(script, seed);
        call.weak_key = random_thing(script, seed);
        call.index = random_below(seed, count < 200 ? count : 200);
        if (call.kind == CALL_ELEMENT)
            call.index += bases[random_below(seed, COUNT_OF(bases))];
        if (call.kind == CALL_SLOT && random_below(seed, 2))
            call.name = (wording){0};
        script_add(from, call);
    }
}

void script_create_random(script *script, size_t count, uint64_t seed)
{
    static const size_t strides[] = {8, 48, 5, 4, 1000, 9000};
    script_create(script, count, strides[random_below(&seed, COUNT_OF(strides))]);
    bool has_ids = random_below(&seed, 2);
    for (size_t at = 0; at < count; at++) {
        thing *thing = &script->things[at];
        thing->is_string = random_below(&seed, 4) == 0;
        thing->kind = (jitlamp_heap_kind)random_below(&seed, JITLAMP_HEAP_GROUP + 1);
        thing->name = random_wording(script, &seed);
        thing->bytes = random_below(&seed, 3) * 600;
        if (random_below(&seed, 50) == 0)
            thing->bytes = random_below(&seed, (uint64_t)1 << 34);
        bool needs_id = thing->is_string || thing->kind != JITLAMP_HEAP_GROUP || thing->bytes;
        if (has_ids && needs_id)
            thing->id = at % 2 ? at : JITLAMP_HEAP_MAX_ID - at;
        size_t most = random_below(&seed, 100) ? 6 : 1500;
        add_random_calls(script, thing, random_below(&seed, most), &seed);
    }
    add_random_calls(script, &script->roots, 8, &seed);
}

static const void *address_of(const thing *thing)
{
    return thing ? thing->address : NULL;
}

/* Half of all names come in one buffer, which is spoiled after the call. */
static void play_call(jitlamp_heap_writer *writer, const call *call)
{
    char buffer[64];
    const char *name = call->name.given;
    if (name && call->index % 2 && strlen(name) < sizeof buffer)
        name = memcpy(buffer, name, strlen(name) + 1);
    const void *target = address_of(call->target);
    if (call->kind == CALL_FIELD)
        jitlamp_heap_field(writer, call->edge, name, target);
    else if (call->kind == CALL_KEY)
        jitlamp_heap_key(writer, call->edge, name, name ? strlen(name) : 1, target);
    else if (call->kind == CALL_ELEMENT)
        jitlamp_heap_element(writer, call->edge, call->index, target);
    else if (call->kind == CALL_SLOT)
        jitlamp_heap_slot(writer, call->edge, name, (uint32_t)call->index, target);
    else
        jitlamp_heap_weak_entry(writer, address_of(call->weak_key), target);
    explicit_bzero(buffer, sizeof buffer);
}

static jitlamp_status roots(void *context, jitlamp_heap_writer *writer)
{
    const script *script = context;
    for (size_t at = 0; at < script->roots.call_count; at++)
        play_call(writer, &script->roots.calls[at]);
    return JITLAMP_OK;
}

static jitlamp_status describe(void *context, jitlamp_heap_writer *writer, const void *object)
{
    const script *script = context;
    size_t number = (size_t)((const char *)object - script->memory) / script->stride;
    REQUIRE(number < script->count && script->things[number].address == object);
    const thing *thing = &script->things[number];
    const char *name = thing->name.given;
    size_t at = 0;
    for (; at < thing->call_count / 2; at++)
        play_call(writer, &thing->calls[at]);
    if (thing->is_string)
        jitlamp_heap_string(writer, name, name ? strlen(name) : 1, thing->bytes, thing->id);
    else
        jitlamp_heap_object(writer, thing->kind, name, thing->bytes, thing->id);
    for (; at < thing->call_count; at++)
        play_call(writer, &thing->calls[at]);
    return JITLAMP_OK;
}

static int sink(void *context, const void *bytes, size_t count)
{
    script *script = context;
    REQUIRE(script->ends == 0);
    char *grown = realloc(script->bytes, script->length + count + 1);
    REQUIRE(grown);
    script->bytes = grown;
    memcpy(grown + script->length, bytes, count);
    script->length += count;
    grown[script->length] = '\0';
    script->ends += count == 0;
    return 0;
}

jitlamp_heap_options script_options(script *script, uint64_t flags)
{
    script->length = script->ends = 0;
    return (jitlamp_heap_options){.size = sizeof(jitlamp_heap_options),
                                  .flags = flags,
                                  .roots = roots,
                                  .describe = describe,
                                  .context = script,
                                  .sink = sink,
                                  .sink_context = script,
                                  .word_offset = flags & JITLAMP_HEAP_LEND_WORD ? WORD_OFFSET : 0};
}

void script_require_words_whole(const script *script)
{
    for (const thing *thing = script->things; thing < script->things + script->count; thing++)
        REQUIRE(!memcmp(thing->address + WORD_OFFSET, &thing->word, sizeof thing->word));
}

void script_destroy(script *script)
{
    for (size_t at = 0; at < script->count; at++)
        free(script->things[at].calls);
    free(script->roots.calls);
    free(script->things);
    free(script->texts);
    free(script->memory ? script->memory - 8 : NULL);
    free(script->bytes);
    *script = (struct script){0};
}

/* Class and field names, each kept once and numbered in the order of first use. DevTools loses a
 * class whose name is in the file twice, so names are compared as the file will have them.
 *
 * A host passes the same few pointers again and again. The pointer finds a guess, and one
 * comparison confirms it, since the host may also have used one buffer for many names. */
#ifndef JITLAMP_HEAP_NAMES_H
#define JITLAMP_HEAP_NAMES_H

#include "base/buffer.h"
#include "runtime/heap/blocks.h"
#include "runtime/heap/text.h"

#define NAMES_ABSENT UINT32_MAX

enum {
    NAMES_GUESS_BITS = 8
};

typedef struct kept_name {
    uint32_t number;
    uint32_t length;
    char text[]; /* clean, with a zero byte after it */
} kept_name;

/* The last two pointers of one hash, so that two busy names do not drive each other out. */
typedef struct name_guesses {
    const char *pointers[2];
    const kept_name *names[2];
} name_guesses;

/* All zeros has no names. */
typedef struct name_table {
    buffer all;      /* kept_name pointers, by number */
    uint32_t *table; /* numbers plus one, by hash */
    size_t capacity;
    blocks memory;
    /* Apart, because a key may have a zero byte in it. */
    name_guesses for_names[1 << NAMES_GUESS_BITS];
    name_guesses for_keys[1 << NAMES_GUESS_BITS];
} name_table;

/* Returns the number, and corrects the guesses. Or NAMES_ABSENT, if the name is new and is not to
 * be added, or if memory ran out. */
uint32_t names_search(name_table *names, const char *bytes, size_t length, bool adds,
                      name_guesses *guesses) INTERNAL(names_search);

void names_release(name_table *names) INTERNAL(names_release);

static inline uint32_t names_count(const name_table *names)
{
    return (uint32_t)BUFFER_COUNT(&names->all, kept_name *);
}

static inline const kept_name *names_at(const name_table *names, uint32_t number)
{
    return BUFFER_ITEMS(&names->all, const kept_name *)[number];
}

static inline name_guesses *names_guesses_for(name_guesses *all, const char *pointer)
{
    return &all[(uintptr_t)pointer * 0x9e3779b97f4a7c15U >> (64 - NAMES_GUESS_BITS)];
}

static inline const kept_name *names_guess(const name_guesses *guesses, const char *pointer)
{
    return guesses->names[guesses->pointers[1] == pointer];
}

static inline uint32_t names_number(name_table *names, const char *name, bool adds)
{
    name_guesses *guesses = names_guesses_for(names->for_names, name);
    const kept_name *guess = names_guess(guesses, name);
    if (guess && !strcmp(name, guess->text))
        return guess->number;
    return names_search(names, name, strlen(name), adds, guesses);
}

static inline uint32_t names_key_number(name_table *names, const char *key, size_t length,
                                        bool adds)
{
    name_guesses *guesses = names_guesses_for(names->for_keys, key);
    const kept_name *guess = names_guess(guesses, key);
    if (guess && guess->length == length && text_is_equal(key, guess->text, length))
        return guess->number;
    return names_search(names, key, length, adds, guesses);
}

#endif

/* Class and field names, each kept once and numbered in the order of first use. DevTools loses a
 * class whose name is in the file twice, so names are compared as the file will have them.
 *
 * A host passes the same few pointers again and again. The pointer picks a guess, and one
 * comparison confirms it, since the host may also have used one buffer for many names. */
#ifndef JITLAMP_HEAP_NAMES_H
#define JITLAMP_HEAP_NAMES_H

#include "base/buffer.h"
#include "runtime/heap/blocks.h"

#define NAMES_ABSENT UINT32_MAX

enum {
    NAMES_GUESS_BITS = 9
};

typedef struct kept_name {
    uint32_t number;
    uint32_t length;
    char text[]; /* clean, with a zero byte after it */
} kept_name;

/* All zeros has no names. */
typedef struct names {
    buffer all;      /* kept_name pointers, by number */
    uint32_t *table; /* numbers plus one, by hash */
    size_t capacity;
    blocks memory;
    /* Apart, because a key may have a zero byte in it. */
    const kept_name *name_guesses[1 << NAMES_GUESS_BITS];
    const kept_name *key_guesses[1 << NAMES_GUESS_BITS];
} names;

/* Returns the number, and corrects the guess. Or NAMES_ABSENT, if the name is new and is not to be
 * added, or if memory ran out. */
uint32_t names_search(names *names, const char *bytes, size_t length, bool adds,
                      const kept_name **guess) INTERNAL(names_search);

void names_release(names *names) INTERNAL(names_release);

static inline uint32_t names_count(const names *names)
{
    return (uint32_t)BUFFER_COUNT(&names->all, kept_name *);
}

static inline const kept_name *names_at(const names *names, uint32_t number)
{
    return BUFFER_ITEMS(&names->all, const kept_name *)[number];
}

static inline size_t names_guess_for(const char *pointer)
{
    return (uintptr_t)pointer * 0x9e3779b97f4a7c15U >> (64 - NAMES_GUESS_BITS);
}

static inline uint32_t names_number(names *names, const char *name, bool adds)
{
    const kept_name **guess = &names->name_guesses[names_guess_for(name)];
    if (*guess && !strcmp(name, (*guess)->text))
        return (*guess)->number;
    return names_search(names, name, strlen(name), adds, guess);
}

static inline uint32_t names_key_number(names *names, const char *key, size_t length, bool adds)
{
    const kept_name **guess = &names->key_guesses[names_guess_for(key)];
    if (*guess && (*guess)->length == length && !memcmp(key, (*guess)->text, length))
        return (*guess)->number;
    return names_search(names, key, length, adds, guess);
}

#endif

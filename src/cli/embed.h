/* Puts a file's bytes into the program. */
#ifndef JITLAMP_CLI_EMBED_H
#define JITLAMP_CLI_EMBED_H

#include <stddef.h>
#include <stdint.h>

/* Defines `name` as the bytes, and `name_end` as the zero byte that follows them. The build must
 * list the file in the source's OBJECT_DEPENDS, since the compiler does not know of it. */
#define EMBED_FILE(name, path)                                                                     \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n" #name "_end: .byte 0\n"      \
            ".popsection");                                                                        \
    extern const char(name)[] __attribute__((visibility("hidden")));                               \
    extern const char name##_end[] __attribute__((visibility("hidden")))

#define EMBEDDED_SIZE(name) ((size_t)((uintptr_t)name##_end - (uintptr_t)(name)))

#endif

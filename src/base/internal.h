/* Link names for functions and variables that the library's files share. Hidden visibility does
 * nothing in a static link, so each carries a prefix that keeps it clear of the host's own names.
 *
 * They are hidden here, and not only by the build's flags, because a host may compile the sources
 * into a shared object with flags of its own. Our assembly refers to some by their distance, which
 * the linker allows only for a symbol that no other module can replace. */
#ifndef JITLAMP_BASE_INTERNAL_H
#define JITLAMP_BASE_INTERNAL_H

#define INTERNAL(name) __asm__("jitlamp__" #name) __attribute__((visibility("hidden")))

#endif

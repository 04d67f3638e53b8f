/* Link names for functions that the library's files share. Hidden visibility does nothing in a
 * static link, so each carries a prefix that keeps it clear of the host's own names. */
#ifndef JITLAMP_BASE_INTERNAL_H
#define JITLAMP_BASE_INTERNAL_H

#define INTERNAL(name) __asm__("jitlamp__" #name)

#endif

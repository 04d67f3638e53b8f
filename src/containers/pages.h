/* Zeroed blocks for tables and inflated sections. A large one asks for huge pages, because faulting
 * in small ones costs more than filling them. */
#ifndef JITLAMP_CONTAINERS_PAGES_H
#define JITLAMP_CONTAINERS_PAGES_H

#include <stddef.h>

void *pages_allocate(size_t bytes);
void pages_release(void *block, size_t bytes); /* takes NULL */

/* For any memory that is about to be written: one call costs less than a fault for each page. */
void pages_populate(void *block, size_t bytes);

#endif

/* The objects that an operand of `top` or `paths` means. Whatever a report has printed will do. */
#ifndef JITLAMP_CLI_HEAP_OPERAND_H
#define JITLAMP_CLI_HEAP_OPERAND_H

#include "cli/heap/request.h"

/* Tries a class, an `@ID`, and then objects' own names, and exits if none fits. Either sets `node`,
 * or leaves it NO_NODE and returns a set of nodes, which the caller frees. */
uint64_t *heap_read_operand(const snapshot *snapshot, const char *operand, uint32_t *node);

#endif

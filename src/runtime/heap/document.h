/* The file, from its header to its strings, once the survey is done. */
#ifndef JITLAMP_HEAP_DOCUMENT_H
#define JITLAMP_HEAP_DOCUMENT_H

#include "runtime/heap/writer.h"

/* All its memory is taken before the first byte goes to the sink. */
void document_write(writer *writer) INTERNAL(document_write);

#endif

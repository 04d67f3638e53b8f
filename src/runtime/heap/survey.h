/* The first pass: it finds every object, keeps every name, and counts what the file will hold. */
#ifndef JITLAMP_HEAP_SURVEY_H
#define JITLAMP_HEAP_SURVEY_H

#include "runtime/heap/writer.h"

void survey_run(writer *writer) INTERNAL(survey_run);

#endif

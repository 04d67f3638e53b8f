/* In Python and Ruby each module and class is an object with a row of its own. A program that makes
 * one for each job then has thousands of small rows, and its leak shows in none. So rows whose
 * names differ only in generated words are joined: "module job_17" and "module job_3fa8" make
 * "module job_*". */
#ifndef JITLAMP_TOOLS_SNAPSHOT_FAMILIES_H
#define JITLAMP_TOOLS_SNAPSHOT_FAMILIES_H

#include "tools/snapshot/classes.h"

/* For the time between classes_assign and classes_measure. False when memory has run out. */
bool families_join(classes *classes, const graph *graph);
bool class_is_family(const classes *classes, uint32_t class_id);

#endif

/* What a core's notes say of the process, its threads and its mapped files. */
#ifndef JITLAMP_TOOLS_PROCESS_CORE_NOTES_H
#define JITLAMP_TOOLS_PROCESS_CORE_NOTES_H

#include "tools/process/process.h"

/* The paths of the mappings point into `notes`. False if the notes are cut short or damaged. */
bool core_read_notes(process *process, cursor notes);

#endif

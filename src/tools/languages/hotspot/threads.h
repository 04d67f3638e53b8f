/* HotSpot's record of a thread, which it calls a JavaThread, and the names that Java gives. */
#ifndef JITLAMP_TOOLS_LANGUAGES_HOTSPOT_THREADS_H
#define JITLAMP_TOOLS_LANGUAGES_HOTSPOT_THREADS_H

#include "tools/languages/hotspot/objects.h"

/* Finds the record through the frame in which the thread entered Java, so it reads little else than
 * the stack. 0 if there is no such frame. */
uint64_t java_thread_from_stack(const jvm *jvm, const thread *thread);

/* Finds it in the list of all threads, or returns 0. */
uint64_t java_thread_from_list(jvm *jvm, const thread *thread);

/* Whether an address is in the stack of the thread with this record. */
bool java_thread_has_address(const jvm *jvm, uint64_t record, uint64_t address);

/* NULL if it cannot be read for certain. */
const char *java_thread_name(const jvm *jvm, uint64_t record, const thread *thread);

/* The virtual thread that is mounted on it, if any. */
object java_thread_mounted(const jvm *jvm, uint64_t record);

/* A sentence that names a mounted virtual thread. */
const char *java_thread_describe_mounted(const jvm *jvm, object mounted);

#endif

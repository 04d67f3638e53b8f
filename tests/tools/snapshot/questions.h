/* Every question that the command asks of a snapshot, for the fuzzer and the test that fails each
 * allocation. It aborts on an answer that cannot be right. */
#ifndef JITLAMP_TESTS_QUESTIONS_H
#define JITLAMP_TESTS_QUESTIONS_H

#include <jitlamp/snapshot.h>

/* False when memory has run out. */
bool questions_ask(const jitlamp_snapshot *snapshot);

#endif

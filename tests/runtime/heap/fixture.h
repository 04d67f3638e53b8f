/* What each test of the writer starts with: a script to fill, and an empty working directory. It
 * fails if it leaves memory, a mark, a descriptor or a file other than TARGET. */
#ifndef JITLAMP_TESTS_FIXTURE_H
#define JITLAMP_TESTS_FIXTURE_H

#include "heap/expected.h"
#include "support/testing.h"

#define TARGET "out.heapsnapshot"
#define HEAP_TEST(test) cmocka_unit_test_setup_teardown(test, fixture_begin, fixture_end)

extern script heap;
extern jitlamp_error error;

int fixture_begin(void **state);
int fixture_end(void **state);

/* Fills `heap` with objects that the roots hold as elements. */
void create_held(size_t count);

/* Options that write `heap` to TARGET, which holds "old" until then. */
jitlamp_heap_options options_for_file(uint64_t flags);

/* Puts the contents of TARGET in `heap`, in place of what its sink had. */
void read_file(void);

/* The call failed in this way, and changed nothing. `words` are a part of the message. */
void assert_failed(jitlamp_status status, jitlamp_status expected, const char *words);

#endif

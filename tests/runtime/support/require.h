/* An assertion for where cmocka's cannot go: threads, signal handlers, children, other CPUs. */
#ifndef JITLAMP_TESTS_REQUIRE_H
#define JITLAMP_TESTS_REQUIRE_H

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define REQUIRE(condition) ((condition) ? (void)0 : require_failed(__FILE__, __LINE__, #condition))

_Noreturn void require_failed(const char *file, int line, const char *condition);

/* Says which case is running, for the message of a failure. */
void require_context(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif

/* cmocka, with the headers that it needs first. */
#ifndef JITLAMP_TESTS_TESTING_H
#define JITLAMP_TESTS_TESTING_H

#include "support/allocator.h"
#include "support/model.h"
#include "support/require.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

static inline int begin_test(void **state)
{
    (void)state;
    model_begin();
    return 0;
}

static inline int end_test(void **state)
{
    (void)state;
    model_end();
    return 0;
}

/* A test that starts with an empty registry, and fails if it leaks. */
#define REGISTRY_TEST(test) cmocka_unit_test_setup_teardown(test, begin_test, end_test)
#define TEST(name) static void name(__attribute__((unused)) void **state)

#endif

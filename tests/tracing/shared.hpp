/* Sites in code that each file and library compiles for itself, and that linkers then fold. */
#ifndef JITLAMP_TESTS_SHARED_HPP
#define JITLAMP_TESTS_SHARED_HPP

#include <jitlamp/trace.h>

#include <stdexcept>

template <typename T> __attribute__((noinline)) T twice(T value)
{
    JITLAMP_SPAN(cpp, twice, "%d", int(sizeof value));
    return JITLAMP_RESULT(twice, value + value);
}

__attribute__((noinline)) inline void thrower()
{
    JITLAMP_SPAN(cpp, thrower, "");
    throw std::runtime_error("thrown");
}

int in_other_file();

#endif

/* Built twice, with two names of the same length. */
#include "spin.h"

void NAME(uint64_t steps);

void NAME(uint64_t steps)
{
    spin(steps);
}

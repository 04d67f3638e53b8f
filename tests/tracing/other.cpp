#include "shared.hpp"

int in_other_file()
{
    JITLAMP_SPAN(cpp, other, "");
    twice(1);
    thrower();
    return 0;
}

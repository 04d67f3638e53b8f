#include "shared.hpp"

int main()
{
    jitlamp_trace_start_from_env();
    auto attempt = [](void (*function)()) {
        JITLAMP_SPAN(cpp, attempt, "");
        try {
            function();
        } catch (const std::exception &caught) {
            JITLAMP_EVENT(cpp, caught, "%s", caught.what());
        }
    };
    attempt(thrower);
    attempt([] { in_other_file(); });
    return twice(2) + twice(0.25) == 4.5 ? 0 : 1;
}

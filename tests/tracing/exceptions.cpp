#include "shared.hpp"

#include <string>

int main()
{
    jitlamp_trace_start_from_env();
    auto attempt = [](void (*function)()) {
        JITLAMP_SPAN(cpp, attempt, "");
        try {
            function();
        } catch (const std::exception &caught) {
            JITLAMP_EVENT(cpp, caught, "%.6s", (caught.what() + std::string(1 << 20, '.')).c_str());
        }
    };
    attempt(thrower);
    attempt([] { in_other_file(); });
    return twice(2) + twice(0.25) == 4.5 ? 0 : 1;
}

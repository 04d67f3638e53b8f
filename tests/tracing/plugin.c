#include <jitlamp/trace.h>

void plugin_run(int turn);

void plugin_run(int turn)
{
    jitlamp_trace_start_from_env();
    JITLAMP_SPAN(plugin, run, "%d", turn);
}

__attribute__((destructor)) static void leave(void)
{
    JITLAMP_EVENT(farewell, unloaded, "");
}

#include <jitlamp/trace.h>

void plugin_run(int turn);

void plugin_run(int turn)
{
    JITLAMP_SPAN(plugin, run, "%d", turn);
}

/* A libFuzzer target: takes its input as a selection, as triggers and as options. */
#include "format/trace_environment.h"
#include "format/trace_triggers.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const jitlamp_site_info site = {.component = "gc", .name = "mark", .groups = "memory, slow"};

/* A selection whose every term matches the site, and that has no negation, selects it. */
static void use(selection text)
{
    jitlamp_error error;
    const jitlamp_site_info *sites[] = {&site};
    bool is_selected = selection_matches(text, &site);
    if (!selection_require_matches(text, sites, 1, &error) && !selection_is_done(&text) &&
        !strchr(text.at, '!') && !is_selected)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    jitlamp_error error;
    trigger_list list;
    if (!selection_check(selection_of(text), &error))
        use(selection_of(text));
    else if (!strstr(error.message, ", column "))
        abort();
    if (!triggers_read(text, &list, &error))
        for (size_t at = 0; at < list.count; at++)
            use(list.items[at].sites);
    (void)trace_options_read(text, &(jitlamp_trace_options){0}, &error);
    free(text);
    return 0;
}

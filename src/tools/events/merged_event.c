#include "tools/events/merged_event.h"

bool merge_abandon(trace_files *files, const merge_visitor *visitor, const merged_event *entry,
                   trace_fault fault)
{
    const trace_event *event = &entry->event;
    if (fault != FAULT_KINDS)
        trace_files_report(files, fault, 1, "%s %u: %s:%s, entered at %.9f, %s",
                           event->coroutine ? "coroutine" : "thread",
                           event->coroutine ? event->coroutine : event->thread_id,
                           event->site->component, event->site->name, (double)event->time / 1e9,
                           fault == FAULT_OPEN ? "is still open at the end" : "has no exit");
    return !visitor->abandoned || visitor->abandoned(visitor->context, entry);
}

void merge_report_lone_exit(trace_files *files, const merged_event *exit)
{
    const trace_event *event = &exit->event;
    trace_files_report(files, FAULT_UNBALANCED, 1,
                       "thread %u: the exit of %s:%s at %.9f has no entry", event->thread_id,
                       event->site->component, event->site->name, (double)event->time / 1e9);
}

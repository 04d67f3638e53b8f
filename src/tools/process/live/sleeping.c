#include "tools/process/live/sleeping.h"

#include "tools/process/live/task.h"

#include <errno.h>
#include <sys/stat.h>
#include <sys/syscall.h>

sleep_state sleeping_state(const process *process, const thread *thread, uint64_t futex)
{
    task_position position;
    if (!task_read_position((task){process->id, thread->id}, &position))
        return SLEEP_ELSEWHERE;
    if (position.is_running)
        return SLEEP_RUNNING;
    const system_call *call = &position.call;
    return call->is_known && call->number == SYS_futex && call->arguments[0] == futex &&
                   !call->arguments[3]
               ? SLEEP_ON_FUTEX
               : SLEEP_ELSEWHERE;
}

uint64_t sleeping_count_switches(const process *process, const thread *thread)
{
    task_status status;
    return task_read_status((task){process->id, thread->id}, &status) ? status.switches : 0;
}

bool sleeping_read(const process *process, const thread *thread, uint64_t address, void *bytes,
                   size_t count)
{
    return task_read_memory((task){process->id, thread->id}, address, bytes, count) == count;
}

bool sleeping_has_ended(const process *process, uint32_t id)
{
    task_status status;
    return task_read_status((task){process->id, id}, &status) ? task_has_ended(&status)
                                                              : errno == ENOENT;
}

/* A listing of the threads can miss one if another ends meanwhile. Their count cannot: those that
 * are still there after it was taken were all counted. Their folder has a link for each, and the
 * main thread has one even after it has ended. */
bool sleeping_has_no_new_threads(const process *process)
{
    struct stat folder, other;
    if (stat(task_path_of((task){process->id, process->id}, "..").text, &folder))
        return false;
    uint64_t known = 0;
    bool has_main = false;
    for (size_t at = 0; at < process->threads.count; at++) {
        task task = {process->id, process->threads.items[at].id};
        has_main |= task.thread == process->id;
        known += !stat(task_path_of(task, "stat").text, &other);
    }
    if (!has_main)
        known += sleeping_has_ended(process, process->id);
    return folder.st_nlink == known + 2;
}

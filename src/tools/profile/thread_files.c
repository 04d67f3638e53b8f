#include "tools/profile/thread_files.h"

#include <unistd.h>

int thread_files_get(thread_files *files, thread_file file)
{
    static const char *const names[] = {"schedstat", "stat", "status", "sched", "children"};
    file_budget *budget = files->budget;
    if (files->descriptors[file])
        return files->descriptors[file];
    file_budget_release(budget);
    int descriptor = task_open(files->task, names[file]);
    if (descriptor >= 0 && budget->left) {
        budget->left--;
        files->descriptors[file] = descriptor;
    } else if (descriptor >= 0) {
        budget->lent = descriptor;
    }
    return descriptor;
}

void thread_files_close(thread_files *files, thread_file first)
{
    for (size_t file = first; file < THREAD_FILE_COUNT; file++) {
        if (!files->descriptors[file])
            continue;
        close(files->descriptors[file]);
        files->descriptors[file] = 0;
        files->budget->left++;
    }
}

void file_budget_release(file_budget *budget)
{
    if (budget->lent)
        close(budget->lent);
    budget->lent = 0;
}

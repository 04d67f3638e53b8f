#include "tools/export/export.h"

jitlamp_status export_indexes(const export_request *request, jitlamp_error *error)
{
    program program;
    jitlamp_status status = program_open(&program, request->path, request->program, false,
                                         workers_for(request->threads), error);
    if (!status && !program.dwarf->units.count)
        status = FAIL(error, JITLAMP_ERROR_NOT_FOUND, "%s has no debug info", request->path);
    if (!status)
        status = FAIL(error, JITLAMP_ERROR_INVALID, "that index cannot be written yet");
    program_close(&program);
    return status;
}

#include "tools/events/export.h"

#include "base/status.h"
#include "tools/events/chrome.h"
#include "tools/events/ctf.h"
#include "tools/system/output.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* False when memory has run out. */
typedef bool format_writer(FILE *out, trace_files *files, trace_filter *filter);

static jitlamp_status write_to(const output *output, format_writer *write, trace_files *files,
                               trace_filter *filter, jitlamp_error *error)
{
    int descriptor = dup(output->descriptor);
    FILE *out = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    if (!out) {
        if (descriptor >= 0)
            close(descriptor);
        return FAIL_NO_MEMORY(error);
    }
    bool has_memory = write(out, files, filter), has_failed = ferror(out);
    if (fclose(out) || has_failed)
        return FAIL(error, JITLAMP_ERROR_SYSTEM, "cannot write %s: %s", output->path,
                    strerror(errno));
    return has_memory ? JITLAMP_OK : FAIL_NO_MEMORY(error);
}

static jitlamp_status save(const char *path, format_writer *write, trace_files *files,
                           trace_filter *filter, jitlamp_error *error)
{
    output output;
    jitlamp_status status = output_create(&output, path, error);
    if (status)
        return status;
    status = write_to(&output, write, files, filter, error);
    status = status ? status : output_commit(&output, error);
    output_close(&output);
    return status;
}

jitlamp_status trace_export_chrome(trace_files *files, trace_filter *filter, const char *path,
                                   jitlamp_error *error)
{
    return save(path, chrome_write, files, filter, error);
}

static jitlamp_status save_in(const char *directory, const char *name, format_writer *write,
                              trace_files *files, trace_filter *filter, jitlamp_error *error)
{
    char *path;
    if (asprintf(&path, "%s/%s", directory, name) < 0)
        return FAIL_NO_MEMORY(error);
    jitlamp_status status = save(path, write, files, filter, error);
    free(path);
    return status;
}

static bool write_metadata(FILE *out, trace_files *files,
                           __attribute__((unused)) trace_filter *filter)
{
    ctf_write_metadata(out, files);
    return true;
}

jitlamp_status trace_export_ctf(trace_files *files, trace_filter *filter, const char *directory,
                                jitlamp_error *error)
{
    if (mkdir(directory, 0700) && errno != EEXIST)
        return FAIL(error, JITLAMP_ERROR_SYSTEM, "cannot make %s: %s", directory, strerror(errno));
    jitlamp_status status = save_in(directory, "stream", ctf_write_stream, files, filter, error);
    return status ? status : save_in(directory, "metadata", write_metadata, files, filter, error);
}

#include "cli/profile/files.h"

#include "cli/messages.h"
#include "cli/profile/flame_graph.h"
#include "tools/profile/folded.h"
#include "tools/profile/pprof.h"
#include "tools/system/output.h"

#include <string.h>
#include <time.h>

enum {
    SECOND = 1000000000
};

static jitlamp_status save_folded(const char *path, const profile_summary *summary,
                                  jitlamp_error *error)
{
    return folded_save(path, summary->tree, error);
}

static jitlamp_status save_pprof(const char *path, const profile_summary *summary,
                                 jitlamp_error *error)
{
    pprof_header header = {.is_wall = summary->request->is_wall,
                           .period = SECOND / summary->request->rate,
                           .start = (uint64_t)time(NULL) * SECOND - summary->result->elapsed,
                           .duration = summary->result->elapsed};
    return pprof_save(path, summary->tree, &header, error);
}

typedef struct format {
    const char *ending;
    jitlamp_status (*save)(const char *path, const profile_summary *summary, jitlamp_error *error);
} format;

static const format *format_of(const char *path)
{
    static const format formats[] = {
        {".html", flame_graph_save}, {".folded", save_folded}, {".pb.gz", save_pprof}};
    for (size_t at = 0; at < sizeof formats / sizeof *formats; at++) {
        size_t length = strlen(path), ending = strlen(formats[at].ending);
        if (length >= ending && !strcmp(path + length - ending, formats[at].ending))
            return &formats[at];
    }
    exit(complain("-o takes a name that ends in .html, .folded or .pb.gz, not \"%s\"", path));
}

void profile_file_check(const char *path)
{
    format_of(path);
    output trial;
    jitlamp_error error;
    if (output_create(&trial, path, &error))
        exit(complain("%s", error.message));
    output_close(&trial);
}

jitlamp_status profile_file_save(const char *path, const profile_summary *summary,
                                 jitlamp_error *error)
{
    return format_of(path)->save(path, summary, error);
}

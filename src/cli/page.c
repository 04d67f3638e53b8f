#include "cli/page.h"

#include "cli/messages.h"
#include "tools/system/escape.h"
#include "tools/system/output.h"

#include <string.h>

static const char placeholder[] = "FINDINGS";

static void append(text *file, const char *bytes, size_t count)
{
    require_memory(text_append(file, bytes, count));
}

/* With no "<" in it, the JSON cannot end its element or open a comment. */
static void append_json(text *file, const json_t *value)
{
    static const char escape[] = "\\u003c";
    char *json = json_dumps(value, JSON_COMPACT);
    require_memory(json);
    for (const char *at = json; *at;) {
        size_t plain = strcspn(at, "<");
        append(file, plain ? at : escape, plain ? plain : sizeof escape - 1);
        at += plain ? plain : 1;
    }
    free(json);
}

jitlamp_status page_save(const char *path, const char *page, json_t *findings, size_t *size,
                         jitlamp_error *error)
{
    const char *gap = strstr(page, placeholder), *rest = gap + sizeof placeholder - 1;
    text file = {0};
    append(&file, page, (size_t)(gap - page));
    append_json(&file, findings);
    append(&file, rest, strlen(rest));
    json_decref(findings);
    jitlamp_status status = output_save_private(path, file.items, file.count, error);
    *size = file.count;
    free(file.items);
    return status;
}

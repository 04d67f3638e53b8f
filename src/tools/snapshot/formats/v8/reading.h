/* The state of a file that is being read, and the words for what can go wrong with it. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_FORMATS_V8_READING_H
#define JITLAMP_TOOLS_SNAPSHOT_FORMATS_V8_READING_H

#include "tools/snapshot/formats/v8/records.h"

/* The members of the file's one object. */
typedef enum file_part {
    PART_HEADER,
    PART_NODES,
    PART_EDGES,
    PART_STRINGS,
    PART_LOCATIONS, /* this one may be absent */
    PART_OTHER
} file_part;

extern const char *const part_keys[PART_OTHER];

typedef struct reading {
    source *source;
    layout layout;
    graph *graph;
    jitlamp_error *error;
    unsigned workers;
    text key; /* of the member that is being read, if `is_in_member` */
    bool is_in_member;
    bool is_read[PART_OTHER];
    bool has_passed_part;   /* one that came before the header */
    uint32_t *script_nodes; /* by location, if the file has them */
    uint64_t nodes_read;
    uint64_t edges_read;
    uint64_t name_limit; /* above every string that is referred to; 0 until it is known */
} reading;

/* Each of these describes a failure, and returns its status. */
jitlamp_status reading_fail_scan(reading *reading, scan_result result);
jitlamp_status reading_fail_record(reading *reading, file_part part, const records *records);
jitlamp_status reading_fail_name(reading *reading);

#endif

/* How lldb names a file's entry in its index cache, and how it tells that the entry is fresh. */
#ifndef JITLAMP_TOOLS_EXPORT_LLDB_KEY_H
#define JITLAMP_TOOLS_EXPORT_LLDB_KEY_H

#include "tools/dwarf/program.h"
#include "tools/export/lldb_records.h"

enum {
    LLDB_MOST_ALIASES = 4
};

typedef struct lldb_key {
    lldb_rules rules;
    char *directory;
    /* One entry for each path by which lldb is likely to open the program. */
    char *entries[LLDB_MOST_ALIASES];
    size_t entry_count;
    text signature; /* what each entry begins with */
} lldb_key;

/* `key` has its rules, and is otherwise all zeros. Release it whatever the result. */
jitlamp_status lldb_key_make(lldb_key *key, const program *program, jitlamp_error *error);
void lldb_key_release(lldb_key *key);

#endif

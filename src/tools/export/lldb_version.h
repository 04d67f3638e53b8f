/* Which lldb the user has. Its cache has no stable format: lldb 20 changed both the names of the
 * entries and the rows in them, and kept the format's version number. */
#ifndef JITLAMP_TOOLS_EXPORT_LLDB_VERSION_H
#define JITLAMP_TOOLS_EXPORT_LLDB_VERSION_H

#include "base/status.h"

/* Asks the lldb that JITLAMP_LLDB names; or else `lldb`, or else the newest `lldb-VERSION` on PATH.
 * Fails unless its cache is one that the tests compare with ours. */
jitlamp_status lldb_version_find(unsigned *version, jitlamp_error *error);

#endif

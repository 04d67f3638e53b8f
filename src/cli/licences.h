/* What `jitlamp --licences` prints. The build makes it with scripts/licences. */
#ifndef JITLAMP_CLI_LICENCES_H
#define JITLAMP_CLI_LICENCES_H

extern const char *const licences_text;

#endif

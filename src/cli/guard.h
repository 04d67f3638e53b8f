/* Ends the command with an error if a mapped file is overwritten while it runs.
 *
 * The files are checked before each write to standard output, so nothing that was worked out from
 * changed bytes is ever printed. They are also checked after a fault, which is what a reader gets
 * from a file that is cut short, and may get from bytes that it had validated. */
#ifndef JITLAMP_CLI_GUARD_H
#define JITLAMP_CLI_GUARD_H

/* Call it before anything is printed. */
void guard_start(void);

/* Returns only if no file has changed. */
void guard_check(void);

#endif

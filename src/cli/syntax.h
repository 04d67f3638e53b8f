/* Reading a command's arguments. Every mistake ends the program, with one line in the same words.
 */
#ifndef JITLAMP_CLI_SYNTAX_H
#define JITLAMP_CLI_SYNTAX_H

#include "cli/command.h"
#include "cli/spelling.h"

#include <getopt.h>

enum {
    OPTION_DIRECTORY = 0x1000,
    OPTION_JSON,
    OPTION_SYSROOT,
    OPTION_THREADS,
    OPTION_TOP
};

/* The options that several commands have are made here, so that all spell them alike. */
/* clang-format off */
#define HELP_OPTION {.letter = 'h', .name = "help", .help = "print this help"}
#define JSON_OPTION(text) {.name = "json", .key = OPTION_JSON, .help = (text)}
#define OUTPUT_OPTION(text) {.letter = 'o', .name = "output", .value = "OUT", .help = (text)}
#define PID_OPTION(text) {.letter = 'p', .name = "pid", .value = "PID", .help = (text)}
#define TOP_OPTION(text) {.name = "top", .value = "N", .key = OPTION_TOP, .help = (text)}
#define THREADS_OPTION {.name = "threads", .value = "N", .key = OPTION_THREADS,                    \
    .help = "use N threads (default: one for each CPU)"}
#define SYSROOT_OPTION {.name = "sysroot", .value = "DIR", .key = OPTION_SYSROOT,                  \
    .help = "look under DIR for the files that the process names"}
#define DIRECTORY_OPTION {.name = "debug-file-directory", .value = "DIR", .key = OPTION_DIRECTORY, \
    .help = "look for debug files here, not in /usr/lib/debug; may be repeated"}
/* clang-format on */

/* The key of the next option, with its value in optarg. At the end it gives -1, with the operands
 * from optind on. It deals with HELP_OPTION and DIRECTORY_OPTION itself. */
int syntax_next_option(const command *command, int argc, char **argv);

/* Complains, points to the command's help, and exits. */
_Noreturn void syntax_refuse(const command *command, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Likewise, but if a word is near to what was typed, it suggests that in place of the help. */
_Noreturn void syntax_refuse_near(const command *command, const suggestion *meant,
                                  const char *format, ...) __attribute__((format(printf, 3, 4)));

/* False unless it is all digits, and fits. */
bool syntax_read_decimal(const char *digits, uint64_t *number);

/* These read the value of an option, such as "--top". A count stops at UINT32_MAX. */
uint32_t number_from(const char *option, const char *value, uint32_t least, uint32_t most);
uint32_t count_from(const char *option, const char *value, uint32_t least);
unsigned threads_from(const char *value);
uint32_t process_id_from(const char *value);
/* The value is in seconds. */
uint64_t nanoseconds_from(const char *option, const char *value, bool may_be_zero);

#endif

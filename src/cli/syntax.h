/* Reading a command's arguments. Every mistake ends the program, with one line in the same words.
 */
#ifndef JITLAMP_CLI_SYNTAX_H
#define JITLAMP_CLI_SYNTAX_H

#include <getopt.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    OPTION_DIRECTORY = 0x1000,
    OPTION_THREADS,
    OPTION_JSON
};

#define HELP_OPTION {"help", no_argument, NULL, 'h'}
#define JSON_OPTION {"json", no_argument, NULL, OPTION_JSON}

#define THREADS_OPTION {"threads", required_argument, NULL, OPTION_THREADS}
#define THREADS_HELP "      --threads N       use N threads (default: one for each CPU)\n"

#define DIRECTORY_OPTION {"debug-file-directory", required_argument, NULL, OPTION_DIRECTORY}
#define DIRECTORY_HELP                                                                             \
    "      --debug-file-directory DIR\n"                                                           \
    "                        look for debug files here, not in /usr/lib/debug; may be repeated\n"

typedef struct syntax {
    const char *name; /* what follows `jitlamp` */
    const char *help;
    const char *letters; /* the short options, as getopt takes them but with ":" or "+:" first */
    const struct option *options;
    const char *operands; /* for a complaint, as in "one file" */
    size_t fewest_operands;
    size_t most_operands;
    bool is_drop_in; /* its long options may be abbreviated, as the original's may */
    bool is_llvms;   /* it is run by its own name, and one dash will do for a long option */
} syntax;

/* The next option, with its value in optarg. At the end it gives -1, with the operands from optind
 * on. It deals with HELP_OPTION and DIRECTORY_OPTION itself. */
int syntax_next_option(const syntax *syntax, int argc, char **argv);

/* False unless it is all digits, and fits. */
bool syntax_read_decimal(const char *digits, uint64_t *number);

/* These read the value of an option, such as "--top". A count stops at UINT32_MAX. */
uint32_t number_from(const char *option, const char *value, uint32_t least, uint32_t most);
uint32_t count_from(const char *option, const char *value, uint32_t least);
unsigned threads_from(const char *value);

#endif

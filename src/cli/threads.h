/* The option --threads. */
#ifndef JITLAMP_CLI_THREADS_H
#define JITLAMP_CLI_THREADS_H

enum {
    OPTION_THREADS = 0x1001
};

#define THREADS_OPTION {"threads", required_argument, NULL, OPTION_THREADS}
#define THREADS_HELP "      --threads N       use N threads (default: one for each CPU)\n"

/* Exits if the argument is not a number of threads. */
unsigned threads_from(const char *argument);

#endif

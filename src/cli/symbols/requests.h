/* Lines of requests from the arguments or from standard input. Lines that are already waiting come
 * as one batch, so a file is answered quickly, and a pipe line by line. */
#ifndef JITLAMP_CLI_SYMBOLS_REQUESTS_H
#define JITLAMP_CLI_SYMBOLS_REQUESTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Each line comes without the space around it, and may be changed. */
typedef void request_handler(void *context, char **lines, size_t count);

/* The arguments, with the words of FILE in place of each @FILE. They last until the program ends.
 */
char **requests_expand_files(int *argc, char **argv);

/* Takes the arguments if there are any. Standard output is flushed after each batch. */
void requests_serve(char **arguments, size_t count, request_handler *handle, void *context);

/* The whole of `word` as a number, in a base that strtoull takes. */
bool request_number(const char *word, int base, uint64_t *number);

#endif

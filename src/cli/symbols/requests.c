#include "cli/symbols/requests.h"

#include "cli/messages.h"
#include "containers/vector.h"

#include <ctype.h>
#include <errno.h>
#include <libiberty/libiberty.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

enum {
    READ_SIZE = 64 << 10,
    BATCH_SIZE = 4 << 20,
    LONGEST_LINE = 1 << 20
};

static char *trim(char *line)
{
    line += strncmp(line, "\xef\xbb\xbf", 3) ? 0 : 3;
    while (isspace((unsigned char)*line))
        line++;
    for (char *end = line + strlen(line); end > line && isspace((unsigned char)end[-1]);)
        *--end = 0;
    return line;
}

/* Waits for some bytes, and takes those that follow without waiting. False at the end. */
static bool fill(text *input)
{
    struct pollfd waiting = {STDIN_FILENO, POLLIN, 0};
    for (int patience = -1; input->count < BATCH_SIZE && poll(&waiting, 1, patience);) {
        require_memory(VECTOR_RESERVE(input, READ_SIZE + 1));
        ssize_t count = read(STDIN_FILENO, input->items + input->count, READ_SIZE);
        if (count < 0 && errno != EINTR && errno != EAGAIN)
            exit(complain("cannot read standard input: %m"));
        if (count > 0 && memchr(input->items + input->count, 0, (size_t)count))
            exit(complain("standard input holds a zero byte: it must be ASCII or UTF-8 text, and "
                          "this may be UTF-16"));
        if (!count)
            return false;
        input->count += count > 0 ? (size_t)count : 0;
        patience = 0;
    }
    return true;
}

static void serve_input(request_handler *handle, void *context)
{
    text input = {0};
    VECTOR(char *) lines = {0};
    require_memory(text_append(&input, "", 0));
    for (bool has_more = true; has_more;) {
        has_more = fill(&input);
        if (!has_more && input.count && input.items[input.count - 1] != '\n')
            input.items[input.count++] = '\n';
        char *start = input.items, *end = start + input.count;
        lines.count = 0;
        for (char *stop; (stop = memchr(start, '\n', (size_t)(end - start))); start = stop + 1) {
            *stop = 0;
            require_memory(VECTOR_PUSH(&lines, trim(start)));
        }
        handle(context, lines.items, lines.count);
        flush_output();
        input.count = (size_t)(end - start);
        if (input.count > LONGEST_LINE)
            exit(complain("a line of standard input is past the limit of 1 MiB"));
        memmove(input.items, start, input.count);
    }
    free(input.items);
    free((void *)lines.items);
}

char **requests_expand_files(int *argc, char **argv)
{
    static char **expanded;
    expanded = argv;
    expandargv(argc, &expanded);
    return expanded;
}

void requests_serve(char **arguments, size_t count, request_handler *handle, void *context)
{
    if (!count) {
        serve_input(handle, context);
        return;
    }
    for (size_t at = 0; at < count; at++)
        arguments[at] = trim(arguments[at]);
    handle(context, arguments, count);
    flush_output();
}

bool request_number(const char *word, int base, uint64_t *number)
{
    char *end;
    errno = 0;
    *number = strtoull(word, &end, base);
    return isxdigit((unsigned char)*word) && !*end && !errno;
}

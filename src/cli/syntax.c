#include "cli/syntax.h"

#include "cli/directories.h"
#include "cli/messages.h"
#include "tools/system/workers.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Noreturn void refuse(const syntax *syntax, const char *subject, const char *verb,
                             const char *object)
{
    exit(complain("%s %s %s; see `%s%s --help`", subject, verb, object,
                  syntax->is_llvms ? "" : "jitlamp ", syntax->name));
}

/* `word` is the argument that getopt has just finished, or "" if it is in the middle of one. It
 * leaves a letter in optopt for a long option too, if it knows that option. */
static _Noreturn void refuse_option(const syntax *syntax, const char *word)
{
    if (!optopt)
        refuse(syntax, syntax->name, "has no option", word);
    if (!strncmp(word, "--", 2))
        refuse(syntax, strndupa(word, strcspn(word, "=")), "takes", "no value");
    refuse(syntax, syntax->name, "has no option", (char[]){'-', (char)optopt, 0});
}

/* An abbreviation would stop working on the day that another option began the same way. */
static void require_whole_name(const syntax *syntax, const struct option *option, char **argv)
{
    const char *word = argv[optind - (optarg == argv[optind - 1] ? 2 : 1)];
    size_t length = strcspn(word, "=");
    if (!syntax->is_drop_in && length != strlen("--") + strlen(option->name))
        refuse(syntax, syntax->name, "has no option", strndupa(word, length));
}

int syntax_next_option(const syntax *syntax, int argc, char **argv)
{
    int option, start;
    do {
        int index = -1;
        start = optind;
        option = (syntax->is_llvms ? getopt_long_only : getopt_long)(argc, argv, syntax->letters,
                                                                     syntax->options, &index);
        if (index >= 0)
            require_whole_name(syntax, &syntax->options[index], argv);
        if (option == OPTION_DIRECTORY)
            directories_add(optarg);
    } while (option == OPTION_DIRECTORY);
    if (option == 'h') {
        fputs(syntax->help, stdout);
        flush_output();
        exit(EXIT_SUCCESS);
    }
    if (option == ':')
        refuse(syntax, argv[optind - 1], "takes", "a value");
    if (option == '?')
        refuse_option(syntax, optind > start ? argv[optind - 1] : "");
    size_t left = (size_t)(argc - optind);
    if (option < 0 && (left < syntax->fewest_operands || left > syntax->most_operands))
        refuse(syntax, syntax->name, "takes", syntax->operands);
    return option;
}

bool syntax_read_decimal(const char *digits, uint64_t *number)
{
    errno = 0;
    *number = strtoull(digits, NULL, 10);
    return *digits && !digits[strspn(digits, "0123456789")] && !errno;
}

uint32_t number_from(const char *option, const char *value, uint32_t least, uint32_t most)
{
    uint64_t number;
    if (!syntax_read_decimal(value, &number) || number < least || number > most)
        exit(complain("%s takes a number from %u to %u, not \"%s\"", option, least, most, value));
    return (uint32_t)number;
}

uint32_t count_from(const char *option, const char *value, uint32_t least)
{
    uint64_t count;
    if (!syntax_read_decimal(value, &count) || count < least)
        exit(complain("%s takes a number from %u up, not \"%s\"", option, least, value));
    return count < UINT32_MAX ? (uint32_t)count : UINT32_MAX;
}

unsigned threads_from(const char *value)
{
    return number_from("--threads", value, 1, MOST_WORKERS);
}

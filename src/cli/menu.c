#include "cli/menu.h"

#include "cli/command.h"
#include "cli/messages.h"

#include <stdio.h>

static void print_help(FILE *out, const menu *menu)
{
    size_t width = 0;
    for (const menu_item *item = menu->items; item->name; item++)
        width = strlen(item->name) > width ? strlen(item->name) : width;
    fprintf(out, "%s\nCommands:\n", menu->opening);
    for (const menu_item *item = menu->items; item->name; item++)
        fprintf(out, "  %-*s  %s\n", (int)width, item->name, item->summary);
    fprintf(out, "\n%s", menu->closing);
}

int menu_run(const menu *menu, int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr, menu);
        return EXIT_BAD_INPUT;
    }
    if (command_is_help(argv[1])) {
        print_help(stdout, menu);
        return EXIT_SUCCESS;
    }
    for (const menu_item *item = menu->items; item->name; item++)
        if (!strcmp(argv[1], item->name))
            return item->run(argc - 1, argv + 1);
    return complain("there is no command \"%s\"%s; see `%s --help`", argv[1],
                    *argv[1] == '-' ? ", and options go after the command" : "", menu->name);
}

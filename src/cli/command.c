#include "cli/command.h"

const command *command_in_menu(const command *parent, const char *word)
{
    FOR_EACH_ITEM (item, parent)
        if (!strcmp(command_word(item->command), word))
            return item->command;
    return NULL;
}

const command_option *command_option_named(const command *command, const char *name)
{
    size_t length = strcspn(name, "=");
    FOR_EACH_OPTION (option, command)
        if (option->name && !strncmp(option->name, name, length) && !option->name[length])
            return option;
    return NULL;
}

const command_option *command_option_of_letter(const command *command, char letter)
{
    FOR_EACH_OPTION (option, command)
        if (letter && option->letter == letter)
            return option;
    return NULL;
}

#include "cli/help.h"

#include "cli/terminal.h"

enum {
    WIDTH = 80,
    OPTION_TEXT_COLUMN = 26,
    GAP = 2 /* between two columns */
};

static void print_heading(FILE *out, const char *heading)
{
    const palette *colours = palette_of(out);
    fprintf(out, "\n%s%s%s\n", colours->heading, heading, colours->end);
}

/* Prints up to the end of the line that `text` is in, from column `indent` on, and returns that
 * end. */
static const char *print_wrapped(FILE *out, const char *text, int indent)
{
    for (int column = indent; *text && *text != '\n'; text += *text == ' ') {
        int length = (int)strcspn(text, " \n");
        if (column > indent && column + 1 + length > WIDTH)
            column = fprintf(out, "\n%*s", indent, "") - 1;
        column += fprintf(out, "%s%.*s", column > indent ? " " : "", length, text);
        text += length;
    }
    fputc('\n', out);
    return text;
}

static void print_description(FILE *out, const char *text)
{
    fputc('\n', out);
    for (; *text; text += *text == '\n') {
        if (*text == ' ')
            text += fprintf(out, "%.*s\n", (int)strcspn(text, "\n"), text) - 1;
        else
            text = print_wrapped(out, text, 0);
    }
}

static void print_usage(FILE *out, const command *command)
{
    const palette *colours = palette_of(out);
    fprintf(out, "%sUsage:%s", colours->heading, colours->end);
    for (const char *const *form = command->forms; *form; form++)
        fprintf(out, "%*s %s%s %s\n", form == command->forms ? 0 : (int)strlen("Usage:"), "",
                command_prefix(command), command->name, *form);
}

/* Returns how many columns it took. */
static int print_value(FILE *out, const command_option *option)
{
    static const char *const openings[] = {
        [VALUE_REQUIRED] = " ", [VALUE_OPTIONAL] = " [", [VALUE_AFTER_EQUALS] = "[="};
    int width = fprintf(out, "%s%s", openings[option->rule], option->value ? option->value : "");
    for (const char *const *choice = option->choices; choice && *choice; choice++)
        width += fprintf(out, "%s%s", choice == option->choices ? "" : "|", *choice);
    return width + fprintf(out, "%s", option->rule == VALUE_REQUIRED ? "" : "]");
}

static void print_option(FILE *out, const command_option *option)
{
    int column = option->letter ? fprintf(out, "  -%c, --%s", option->letter, option->name)
                                : fprintf(out, "      --%s", option->name);
    if (option_takes_value(option))
        column += print_value(out, option);
    if (column + GAP > OPTION_TEXT_COLUMN) {
        fputc('\n', out);
        column = 0;
    }
    fprintf(out, "%*s", OPTION_TEXT_COLUMN - column, "");
    print_wrapped(out, option->help, OPTION_TEXT_COLUMN);
}

static void print_options(FILE *out, const command *command)
{
    size_t count = 0;
    FOR_EACH_OPTION (option, command) {
        if (!option->help)
            continue;
        if (!count++)
            print_heading(out, "Options:");
        print_option(out, option);
    }
}

static int widened(int width, const char *cell)
{
    return cell && (int)strlen(cell) + GAP > width ? (int)strlen(cell) + GAP : width;
}

static void print_menu(FILE *out, const command *command)
{
    int problems = 0, words = 0;
    FOR_EACH_ITEM (item, command) {
        problems = widened(problems, item->problem);
        words = widened(words, command_word(item->command));
    }
    print_heading(out, "Commands:");
    FOR_EACH_ITEM (item, command) {
        fprintf(out, "  %-*s%-*s", problems, item->problem ? item->problem : "", words,
                command_word(item->command));
        print_wrapped(out, item->command->summary, GAP + problems + words);
    }
    fprintf(out, "\n`jitlamp help %s%sCOMMAND` describes one%s.\n", command->name,
            *command->name ? " " : "", *command->name ? "" : ". See also --version and --licences");
}

void help_print(FILE *out, const command *command)
{
    print_usage(out, command);
    if (command->description)
        print_description(out, command->description);
    if (command->menu)
        print_menu(out, command);
    print_options(out, command);
    print_heading(out, "Example:");
    for (const char *const *example = command->examples; *example; example++)
        fprintf(out, "  %s\n", *example);
}

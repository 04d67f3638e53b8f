/* A command whose first argument chooses among others: `jitlamp` itself, `trace` and `heap`. */
#ifndef JITLAMP_CLI_MENU_H
#define JITLAMP_CLI_MENU_H

typedef struct menu_item {
    const char *name;
    const char *summary;
    int (*run)(int argc, char **argv);
} menu_item;

typedef struct menu {
    const char *name;       /* as it is typed, with `jitlamp` */
    const char *opening;    /* the help, up to the list of commands */
    const menu_item *items; /* one with no name ends them */
    const char *closing;
} menu;

/* Returns the exit status. */
int menu_run(const menu *menu, int argc, char **argv);

#endif

/* The exit status of a command that runs a program is the one that a shell would give. */
#ifndef JITLAMP_CLI_CHILD_H
#define JITLAMP_CLI_CHILD_H

/* The errno with which execvp would fail to find the program, or 0. */
int child_find(const char *program);

/* For a program that could not be started, with that errno. */
int child_start_status(int failure);

/* For one that has ended, with that status from waitpid. It says so if a signal ended it. */
int child_exit_status(const char *program, int wait_status);

/* Call it last. If the program died of SIGINT, this process does too, since a shell stops its
 * script at Ctrl-C only if what it waits for dies of it. */
void child_pass_on_interrupt(void);

#endif

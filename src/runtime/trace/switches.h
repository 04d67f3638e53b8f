/* Every switch in the process: those of loaded modules, and those that a JIT has added. The
 * lists are in the mailbox. Until something is selected, loading a module only puts it on a list.
 * Under the control lock. */
#ifndef JITLAMP_RUNTIME_TRACE_SWITCHES_H
#define JITLAMP_RUNTIME_TRACE_SWITCHES_H

#include "runtime/trace/sites.h"

/* Finds the sites of the modules that have not been read yet. */
jitlamp_status switches_read_modules(jitlamp_error *error) INTERNAL(switches_read_modules);

/* Makes each switch follow its site's actions. */
jitlamp_status switches_set_all(jitlamp_error *error) INTERNAL(switches_set_all);

/* The same two steps for one module, which has been added. */
jitlamp_status switches_read_module(site_module *module, jitlamp_error *error)
    INTERNAL(switches_read_module);
jitlamp_status switches_set_module(const site_module *module, jitlamp_error *error)
    INTERNAL(switches_set_module);

void switches_add_module(site_module *module) INTERNAL(switches_add_module);
void switches_remove_module(site_module *module) INTERNAL(switches_remove_module);

/* Sets the switch of a JIT's copy of a site, and keeps the copy on a list if that succeeds. */
jitlamp_status switches_add_copy(jitlamp_site *copy, jitlamp_error *error)
    INTERNAL(switches_add_copy);
void switches_remove_copy(jitlamp_site *copy) INTERNAL(switches_remove_copy);

/* Takes off that list the copies whose switches lie in the module with this address. */
void switches_forget_module(const void *module) INTERNAL(switches_forget_module);

#endif

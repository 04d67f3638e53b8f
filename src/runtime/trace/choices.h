/* The selections and triggers in force, the host's and a command's, and the actions that they give
 * each site. Under the control lock, but for choices_fire. */
#ifndef JITLAMP_RUNTIME_TRACE_CHOICES_H
#define JITLAMP_RUNTIME_TRACE_CHOICES_H

#include "format/trace_triggers.h"
#include "runtime/trace/sites.h"

bool choices_exist(void) INTERNAL(choices_exist);
jitlamp_status choices_apply_to_new_sites(jitlamp_error *error)
    INTERNAL(choices_apply_to_new_sites);
jitlamp_status choices_apply_to_all_sites(jitlamp_error *error)
    INTERNAL(choices_apply_to_all_sites);

/* Switches off all that the host has chosen. */
void choices_clear(void) INTERNAL(choices_clear);

/* Lets the switches of exits go off. Any sooner than the trace's end, an inner span could lose its
 * exit while the one around it still had its own. */
void choices_forget_open_spans(void) INTERNAL(choices_forget_open_spans);

/* Counts a hit against the site's triggers. Returns a bit for each trigger_action that is due. */
unsigned choices_fire(uint32_t actions) INTERNAL(choices_fire);

#endif

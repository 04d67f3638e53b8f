/* How sites come and go: with a module that is loaded, or one by one from a JIT. A new site gets
 * the actions that the selections in force give it, and then its switch is set. */
#include "base/memory.h"
#include "base/status.h"
#include "runtime/trace/catalog.h"
#include "runtime/trace/choices.h"
#include "runtime/trace/copies.h"
#include "runtime/trace/cpu.h"
#include "runtime/trace/environment.h"
#include "runtime/trace/lifetime.h"
#include "runtime/trace/mailbox.h"
#include "runtime/trace/primary.h"
#include "runtime/trace/request.h"
#include "runtime/trace/switches.h"
#include "runtime/trace/tracer.h"

#include <errno.h>
#include <string.h>

static void join_copy(trace_mailbox *other)
{
    if (other->follows_environment)
        environment_follow();
    if (other->state.is_open) {
        mailbox_open();
        mailbox_call(other);
    }
}

/* After the first site has arrived, with no lock held. A plug-in with a tracer of its own then
 * traces as the host does, and is known to a command that is tracing the host, before its code
 * runs. */
static void join_process(void)
{
    static atomic_bool has_joined;
    if (has_joined || atomic_exchange(&has_joined, true))
        return;
    mailbox.follow_environment = environment_follow;
    request_prepare();
    copies_visit(join_copy);
}

/* A constructor has nobody to report to, so a failure goes in the trace. */
static void switch_on_arrival(site_module *module)
{
    jitlamp_error error, note;
    jitlamp_status status = switches_read_module(module, &error);
    status = status ? status : choices_apply_to_new_sites(&error);
    status = status ? status : switches_set_module(module, &error);
    if (status) {
        status_describe(&note, status, "a library's sites stay off: %s", error.message);
        catalog_note(note.message);
    }
}

void jitlamp__site_load_module(void *storage, const void *first, const void *end)
{
    FORWARD_TO_PRIMARY(jitlamp__site_load_module, storage, first, end);
    int saved_errno = errno;
    site_module *module = storage;
    lifetime_prepare();
    if (control_lock(NULL))
        return;
    *module = (struct site_module){.first = first, .end = end};
    switches_add_module(module);
    if (choices_exist())
        switch_on_arrival(module);
    control_unlock();
    join_process();
    errno = saved_errno;
}

void jitlamp__site_unload_module(void *storage)
{
    FORWARD_TO_PRIMARY(jitlamp__site_unload_module, storage);
    site_module *module = storage;
    if (!module->link || control_lock(NULL))
        return;
    switches_remove_module(module);
    control_unlock();
}

static jitlamp_status join_text(const jitlamp_site_info *info, char *text, size_t *size,
                                jitlamp_error *error)
{
    const char *fields[] = {info->component, info->name, info->groups, info->file, info->format};
    *size = 0;
    for (size_t at = 0; at < sizeof fields / sizeof *fields; at++) {
        const char *field = fields[at] ? fields[at] : "";
        size_t bytes = strnlen(field, TRACE_MAX_SITE_TEXT) + 1;
        if (*size + bytes > TRACE_MAX_SITE_TEXT)
            return FAIL(error, JITLAMP_ERROR_LIMIT, "a site's strings may have 4,000 bytes in all");
        memcpy(text + *size, field, bytes);
        *size += bytes;
    }
    return JITLAMP_OK;
}

static jitlamp_status check_site(const jitlamp_site_info *info, const uint8_t *byte,
                                 jitlamp_switch_kind kind, jitlamp_error *error)
{
    if (!info->component || !*info->component || strpbrk(info->component, ":.") || !info->name ||
        !*info->name)
        return FAIL(error, JITLAMP_ERROR_INVALID,
                    "a site needs a name, and a component with no \":\" or \".\" in it");
    if (info->level > 9 || (unsigned)info->kind > JITLAMP_SITE_ASSERT)
        return FAIL(error, JITLAMP_ERROR_INVALID, "there is no level %u with kind %u", info->level,
                    info->kind);
    if (info->format && trace_signature_of(info->format).count > JITLAMP_TRACE_MAX_ARGUMENTS)
        return FAIL(error, JITLAMP_ERROR_LIMIT, "a site may have %d arguments",
                    JITLAMP_TRACE_MAX_ARGUMENTS);
    if (!byte || (unsigned)kind > JITLAMP_SWITCH_WRITABLE_CODE)
        return FAIL(error, JITLAMP_ERROR_INVALID, "a site needs a switch, of a known kind");
    if (kind != JITLAMP_SWITCH_FLAG && !CPU_CAN_PATCH)
        return FAIL(error, JITLAMP_ERROR_INVALID, "on this CPU, a switch must be a flag");
    if (kind != JITLAMP_SWITCH_FLAG && *byte != OPCODE_OFF && *byte != OPCODE_ON)
        return FAIL(error, JITLAMP_ERROR_INVALID, "a site's instruction begins with A9, not %02X",
                    *byte);
    return JITLAMP_OK;
}

static jitlamp_status add_copy(jitlamp_site *copy, const jitlamp_site_info *info,
                               jitlamp_error *error)
{
    char text[TRACE_MAX_SITE_TEXT];
    size_t size;
    site *site = NULL;
    jitlamp_status status = join_text(info, text, &size, error);
    status = status ? status : sites_intern(info, text, size, &site, error);
    status = status ? status : choices_apply_to_new_sites(error);
    copy->site = site;
    return status ? status : switches_add_copy(copy, error);
}

jitlamp_status jitlamp_trace_add_site(const jitlamp_site_info *given, void *byte,
                                      jitlamp_switch_kind kind, jitlamp_site **site,
                                      jitlamp_error *error)
{
    FORWARD_TO_PRIMARY(jitlamp_trace_add_site, given, byte, kind, site, error);
    jitlamp_site_info info;
    jitlamp_status status =
        status_copy_sized(&info, sizeof info, SIZE_THROUGH(jitlamp_site_info, kind), given,
                          "jitlamp_site_info", error);
    if (status || (status = check_site(&info, byte, kind, error)))
        return status;
    if (!site)
        return FAIL(error, JITLAMP_ERROR_INVALID, "the place for the site is NULL");
    lifetime_prepare();
    if ((status = control_lock(error)))
        return status;
    jitlamp_site *copy = memory_allocate(sizeof *copy);
    if (copy)
        *copy = (jitlamp_site){.byte = byte, .kind = kind};
    status = copy ? add_copy(copy, &info, error) : FAIL_NO_MEMORY(error);
    if (status)
        memory_release(copy);
    else
        *site = copy;
    control_unlock();
    join_process();
    return status;
}

void jitlamp_trace_remove_site(jitlamp_site *site)
{
    FORWARD_TO_PRIMARY(jitlamp_trace_remove_site, site);
    if (!site || control_lock(NULL))
        return;
    switches_remove_copy(site);
    memory_release(site);
    control_unlock();
}

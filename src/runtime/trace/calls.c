/* What this copy of the library offers the others, in case it is the primary one. */
#include "runtime/trace/addresses.h"
#include "runtime/trace/copy_note.h"
#include "runtime/trace/cpu.h"
#include "runtime/trace/lifetime.h"
#include "runtime/trace/primary.h"

/* NOLINTNEXTLINE(bugprone-macro-parentheses): it is a name */
#define OWN_CALL(function) .function = function,

__attribute__((used)) const tracer_calls own_calls = {
    .trampoline = CPU_TRAMPOLINE,
    FORWARDED_CALLS(OWN_CALL) OWN_CALL(addresses_connect) OWN_CALL(lifetime_forget_module)};

__asm__(COPY_NOTE(TRACER_CALLS_NOTE_NAME, TRACER_CALLS_VERSION, "jitlamp__own_calls"));

/* The library as one module for Python to load, with a choice of the CPU that it writes for. */
#include "runtime/emit/writer.h"
#include "support/wrap.h"

JITLAMP_API int probe_writes_aarch64;

WRAP(writer_build);
jitlamp_status wrap_writer_build(object_writer *writer, const object_plan *plan)
{
    /* The caller's own plan, which is not constant and which writer_assemble gets next. */
    ((object_plan *)plan)->cpu = probe_writes_aarch64 ? &cpu_aarch64 : &cpu_x86_64;
    return real_writer_build(writer, plan);
}

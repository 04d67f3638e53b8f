/* The library as one module for Python to load, with a choice of the CPU that it writes for, and of
 * whether it joins objects or writes every one afresh. */
#include "runtime/emit/join.h"
#include "support/wrap.h"

JITLAMP_API int probe_writes_aarch64;
JITLAMP_API int probe_joins;
JITLAMP_API int probe_joined; /* how many objects were made in that way */

WRAP(join_measure);
bool wrap_join_measure(object_writer *outline, const object_plan *plan, const elf_image *parts,
                       size_t part_count)
{
    ((object_plan *)plan)->cpu = probe_writes_aarch64 ? &cpu_aarch64 : &cpu_x86_64;
    return probe_joins && real_join_measure(outline, plan, parts, part_count);
}

WRAP(join_fill);
bool wrap_join_fill(elf_image whole, const object_plan *plan, const elf_image *parts,
                    size_t part_count)
{
    bool is_joined = real_join_fill(whole, plan, parts, part_count);
    probe_joined += is_joined;
    return is_joined;
}

WRAP(writer_build);
jitlamp_status wrap_writer_build(object_writer *writer, const object_plan *plan)
{
    /* The caller's own plan, which is not constant and which writer_assemble gets next. */
    ((object_plan *)plan)->cpu = probe_writes_aarch64 ? &cpu_aarch64 : &cpu_x86_64;
    return real_writer_build(writer, plan);
}

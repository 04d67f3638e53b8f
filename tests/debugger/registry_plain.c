/* The plain interface, as runtimes use it: one object and one notification a function. It borrows
 * jitlamp's writer and nothing else. The benchmark's baseline is this file too. */
#include "host.h"

#include "format/jit_interface.h"
#include "runtime/code/validate.h"
#include "runtime/emit/writer.h"

#include <pthread.h>
#include <stdlib.h>

typedef struct plain_entry {
    jit_code_entry entry;
    uint8_t image[];
} plain_entry;

jit_descriptor __jit_debug_descriptor = {.version = 1};

void __jit_debug_register_code(void);
__attribute__((noinline)) void __jit_debug_register_code(void)
{
    __asm__ volatile("" ::: "memory");
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static long damage; /* what to do to the next object */

static void notify(jit_action action, jit_code_entry *entry)
{
    __jit_debug_descriptor.relevant_entry = entry;
    __jit_debug_descriptor.action_flag = action;
    __jit_debug_register_code();
}

static Elf64_Shdr *section_table(const jit_code_entry *entry)
{
    const Elf64_Ehdr *header = (const void *)entry->symfile_addr;
    return (Elf64_Shdr *)((uintptr_t)header + header->e_shoff);
}

static void do_damage(plain_entry *plain)
{
    Elf64_Shdr *info = section_table(&plain->entry) + SECTION_INFO;
    if (damage == 1)
        plain->image[1] = 'X';
    else if (damage == 2)
        plain->entry.symfile_size /= 2;
    else if (damage == 3)
        plain->entry.symfile_addr = (const uint8_t *)8;
    else if (damage == 4)
        plain->entry.symfile_size = UINT64_MAX;
    else if (damage == 5)
        memset(plain->image + info->sh_offset + 4, 0xfe, info->sh_size - 4);
    else if (damage == 6)
        plain->image[EI_VERSION] = 9;
    damage = 0;
}

static plain_entry *write_object(const jitlamp_function *given)
{
    static object_writer writer;
    static range_map map;
    static function_store store;
    jitlamp_function description;
    if (validate_function(given, &description, NULL) || description.range_count != 1)
        abort();
    code_function *function = function_create(&description, NULL, &map, &store);
    code_run run = {function->start, range_end(function)};
    object_plan plan = {HOST_CPU, (const range_node *[]){function}, 1, &run, 1, 0, READER_DEBUGGER};
    if (writer_build(&writer, &plan))
        abort();
    plain_entry *plain = malloc(sizeof *plain + writer_size(&writer, &plan));
    elf_image image = writer_assemble(&writer, &plan, plain->image);
    writer_reset(&writer, buffer_recycle);
    function_destroy(function);
    /* The index behind the file is of no use here. */
    plain = realloc(plain, sizeof *plain + image.size); /* NOLINT(*-realloc-usage) */
    plain->entry = (jit_code_entry){.symfile_addr = plain->image, .symfile_size = image.size};
    return plain;
}

void registry_add(const jitlamp_function *function)
{
    pthread_mutex_lock(&mutex);
    plain_entry *plain = write_object(function);
    jit_code_entry *entry = &plain->entry;
    do_damage(plain);
    entry->next_entry = __jit_debug_descriptor.first_entry;
    if (entry->next_entry)
        entry->next_entry->prev_entry = entry;
    __jit_debug_descriptor.first_entry = entry;
    notify(JIT_REGISTER, entry);
    pthread_mutex_unlock(&mutex);
}

void registry_remove(uintptr_t address)
{
    pthread_mutex_lock(&mutex);
    jit_code_entry *entry = __jit_debug_descriptor.first_entry;
    while (section_table(entry)[SECTION_FIRST_TEXT].sh_addr != address)
        entry = entry->next_entry;
    if (entry->next_entry)
        entry->next_entry->prev_entry = entry->prev_entry;
    *(entry->prev_entry ? &entry->prev_entry->next_entry : &__jit_debug_descriptor.first_entry) =
        entry->next_entry;
    notify(JIT_UNREGISTER, entry);
    free(entry);
    pthread_mutex_unlock(&mutex);
}

void registry_move(uintptr_t entry, jitlamp_range range)
{
    (void)entry;
    (void)range;
    abort();
}

bool registry_command(const char *command, long argument)
{
    if (!strncmp(command, "damage:", strlen("damage:")))
        damage = argument;
    else if (!strcmp(command, "loop_list")) {
        jit_code_entry *last = __jit_debug_descriptor.first_entry;
        while (last->next_entry)
            last = last->next_entry;
        last->next_entry = __jit_debug_descriptor.first_entry;
    } else
        return !strcmp(command, "flush");
    return true;
}

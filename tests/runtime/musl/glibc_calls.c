/* Debian builds cmocka, Jansson and libgcc for glibc. These are the calls that musl lacks. */
#include <link.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define CHECKED(type, name, ...)                                                                   \
    type checked_##name(__VA_ARGS__) __asm__("__" #name "_chk");                                   \
    type checked_##name(__VA_ARGS__)
#define UNUSED __attribute__((unused))
#define WITH_ARGUMENTS(call)                                                                       \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    int result = call;                                                                             \
    va_end(arguments);                                                                             \
    return result

CHECKED(int, printf, UNUSED int level, const char *format, ...)
{
    WITH_ARGUMENTS(vprintf(format, arguments));
}

CHECKED(int, fprintf, FILE *file, UNUSED int level, const char *format, ...)
{
    WITH_ARGUMENTS(vfprintf(file, format, arguments));
}

CHECKED(int, snprintf, char *out, size_t size, UNUSED int level, UNUSED size_t room,
        const char *format, ...)
{
    WITH_ARGUMENTS(vsnprintf(out, size, format, arguments));
}

CHECKED(int, vsnprintf, char *out, size_t size, UNUSED int level, UNUSED size_t room,
        const char *format, va_list arguments)
{
    return vsnprintf(out, size, format, arguments);
}

CHECKED(char *, strncpy, char *out, const char *text, size_t size, UNUSED size_t room)
{
    return strncpy(out, text, size);
}

CHECKED(void, longjmp, sigjmp_buf place, int value)
{
    siglongjmp(place, value);
}

/* The start of glibc's struct dl_find_object, on x86-64. */
typedef struct found_object {
    unsigned long long flags;
    uintptr_t start;
    uintptr_t end;
    void *link_map;
    uintptr_t unwind_index;
} found_object;

static int visit_object(struct dl_phdr_info *info, UNUSED size_t size, void *context)
{
    found_object *found = context;
    int holds_address = 0;
    found->unwind_index = 0;
    for (const Elf64_Phdr *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum;
         part++) {
        uintptr_t start = info->dlpi_addr + part->p_vaddr;
        holds_address |= part->p_type == PT_LOAD && found->start - start < part->p_memsz;
        if (part->p_type == PT_GNU_EH_FRAME)
            found->unwind_index = start;
    }
    return holds_address;
}

int find_object(uintptr_t address, found_object *found) __asm__("_dl_find_object");
int find_object(uintptr_t address, found_object *found)
{
    *found = (found_object){.start = address};
    return dl_iterate_phdr(visit_object, found) ? 0 : -1;
}

/* libgcc has these for old programs, under a version that musl's loader does not look at. */
unsigned cpu_model[4] __asm__("__cpu_model");
void find_cpu_model(void) __asm__("__cpu_indicator_init");
void find_cpu_model(void)
{
}

/* libgcc takes no lock unless this name exists. */
int create_key(pthread_key_t *key, void (*destroy)(void *)) __asm__("__pthread_key_create");
int create_key(pthread_key_t *key, void (*destroy)(void *))
{
    return pthread_key_create(key, destroy);
}

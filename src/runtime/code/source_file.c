#include "runtime/code/source_file.h"

#include "base/memory.h"

#include <stdbool.h>
#include <string.h>

enum {
    FIRST_BUCKET_COUNT = 16
};

static source_file **buckets;
static size_t bucket_count;
static size_t file_count;

static uint32_t hash_path(const char *path, size_t length)
{
    uint32_t hash = 2166136261U; /* FNV-1a */
    for (size_t at = 0; at < length; at++)
        hash = (hash ^ (uint8_t)path[at]) * 16777619U;
    return hash ^ hash >> 15;
}

static source_file **bucket_of(uint32_t hash)
{
    return &buckets[hash & (bucket_count - 1)];
}

static void link_file(source_file *file)
{
    file->next_in_bucket = *bucket_of(file->hash);
    *bucket_of(file->hash) = file;
}

static bool grow_table(void)
{
    source_file **old = buckets;
    size_t old_count = bucket_count;
    size_t count = old_count ? old_count * 2 : FIRST_BUCKET_COUNT;
    source_file **grown = (source_file **)memory_allocate(count * sizeof *grown);
    if (!grown)
        return false;
    memset((void *)grown, 0, count * sizeof *grown);
    buckets = grown;
    bucket_count = count;
    for (size_t index = 0; index < old_count; index++)
        for (source_file *file = old[index], *next; file; file = next) {
            next = file->next_in_bucket;
            link_file(file);
        }
    memory_release((void *)old);
    return true;
}

source_file *source_file_acquire(const char *path)
{
    size_t length = strlen(path);
    uint32_t hash = hash_path(path, length);
    for (source_file *file = buckets ? *bucket_of(hash) : NULL; file; file = file->next_in_bucket)
        if (file->hash == hash && file->length == length && !memcmp(file->path, path, length)) {
            file->users++;
            return file;
        }

    source_file *file = memory_allocate(sizeof *file + length + 1);
    if (!file || (file_count == bucket_count && !grow_table())) {
        memory_release(file);
        return NULL;
    }
    *file = (source_file){.users = 1, .hash = hash, .length = (uint32_t)length};
    memcpy(file->path, path, length + 1);
    link_file(file);
    file_count++;
    return file;
}

void source_file_release(source_file *file)
{
    if (--file->users)
        return;
    source_file **link = bucket_of(file->hash);
    while (*link != file)
        link = &(*link)->next_in_bucket;
    *link = file->next_in_bucket;
    memory_release(file);
    if (--file_count == 0) {
        memory_release((void *)buckets);
        buckets = NULL;
        bucket_count = 0;
    }
}

/* Whatever is loaded keeps its offset, and every section keeps its number, so nothing that refers
 * to either needs a change. The other sections are laid out anew behind the loaded ones. */
#include "tools/export/elf_copy.h"

#include "base/status.h"
#include "tools/system/output.h"

#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

enum {
    WIDEST_ALIGNMENT = 64,
    CHUNK = 16 << 20
};

typedef struct field {
    uint8_t offset;
    uint8_t size;
} field;

#define FIELD(copy, type, name)                                                                    \
    ((copy)->file->is_64_bit                                                                       \
         ? (field){offsetof(Elf64_##type, name), sizeof(((Elf64_##type *)0)->name)}                \
         : (field){offsetof(Elf32_##type, name), sizeof(((Elf32_##type *)0)->name)})
#define SET(copy, record, type, name, value) set_field(copy, record, FIELD(copy, type, name), value)

typedef struct copy {
    const elf_file *file;
    output output;
    uint64_t end;   /* of what has been written */
    uint64_t fixed; /* the bytes below this keep their offsets */
    size_t header_size;
    size_t count;
    uint8_t *headers;
    const new_section **replacements; /* for each header */
    text more_names;
    new_section names;
} copy;

/* A section header as the copy has it so far. */
static elf_section read_header(const copy *copy, const uint8_t *header)
{
    elf_section section;
    elf_section_read(&copy->file->header,
                     &(cursor){.at = header, .end = header + copy->header_size}, &section);
    return section;
}

static void set_field(const copy *copy, uint8_t *record, field field, uint64_t value)
{
    for (unsigned byte = 0; byte < field.size; byte++)
        record[field.offset + (copy->file->is_big_endian ? field.size - 1 - byte : byte)] =
            (uint8_t)(value >> 8 * byte);
}

static uint64_t reach(const copy *copy, uint64_t end, uint64_t offset, uint64_t size)
{
    uint64_t limit = copy->file->input.size;
    if (!size || offset > limit)
        return end;
    uint64_t own = size > limit - offset ? limit : offset + size;
    return own > end ? own : end;
}

static uint64_t end_of_loaded(const copy *copy)
{
    const elf_file *file = copy->file;
    const elf_header_table *table = &file->header.segments;
    uint64_t end = reach(copy, file->header.size, table->offset, table->count * table->entry_size);
    cursor entries = input_cursor(&file->input);
    cursor_skip(&entries, table->offset);
    elf_segment segment;
    for (uint64_t at = 0; at < table->count && elf_segment_read(&file->header, &entries, &segment);
         at++)
        end = reach(copy, end, segment.offset, segment.file_size);
    for (const elf_section *at = file->sections; at < file->sections + file->section_count; at++)
        if (at->flags & SHF_ALLOC && at->type != SHT_NOBITS)
            end = reach(copy, end, at->offset, at->size);
    return end;
}

/* Installers and the like keep data of their own past this. */
static uint64_t end_of_known(const copy *copy)
{
    const elf_file *file = copy->file;
    uint64_t end = reach(copy, copy->fixed, file->header.sections.offset,
                         file->section_count * copy->header_size);
    for (uint32_t at = 1; at < file->section_count; at++)
        if (file->sections[at].type != SHT_NOBITS)
            end = reach(copy, end, file->sections[at].offset, file->sections[at].size);
    return end;
}

static bool plan_section(copy *copy, const new_section *section)
{
    const elf_file *file = copy->file;
    const elf_section *old = elf_find(file, section->name);
    size_t index = old ? (size_t)(old - file->sections) : 1;
    while (!old && index < file->section_count &&
           strcmp(file->sections[index].name, section->name) != 0)
        index++;
    bool is_new = index == file->section_count;
    index = is_new ? copy->count++ : index;
    uint8_t *header = copy->headers + index * copy->header_size;
    copy->replacements[index] = section;
    uint64_t flags = read_header(copy, header).flags;
    SET(copy, header, Shdr, sh_type, SHT_PROGBITS);
    SET(copy, header, Shdr, sh_flags, flags & ~(uint64_t)SHF_COMPRESSED);
    SET(copy, header, Shdr, sh_addralign, flags & SHF_STRINGS ? 1 : 4);
    if (!is_new && !strcmp(file->sections[index].name, section->name))
        return true;
    SET(copy, header, Shdr, sh_name, copy->names.head_size + copy->more_names.count);
    return text_append(&copy->more_names, section->name, strlen(section->name) + 1);
}

static jitlamp_status plan(copy *copy, const new_section *sections, size_t count,
                           jitlamp_error *error)
{
    const elf_file *file = copy->file;
    const uint8_t *data = file->input.data;
    uint64_t stored = 0;
    for (uint32_t at = 1; at < file->section_count; at++) {
        cursor bytes = elf_cursor(file, &file->sections[at]);
        stored += cursor_left(&bytes);
        if (file->sections[at].type != SHT_NOBITS && (bytes.fault || stored > 2 * file->input.size))
            return FAIL(
                error, JITLAMP_ERROR_BAD_FILE,
                "%s: %s+0x0: the section claims more than the file holds", file->path,
                status_quote(file->sections[at].name, strlen(file->sections[at].name)).text);
    }
    copy->header_size = file->header.sections.entry_size;
    copy->count = file->section_count;
    copy->fixed = end_of_loaded(copy);
    copy->headers = calloc(copy->count + count, copy->header_size);
    copy->replacements = (const new_section **)calloc(copy->count + count, sizeof(void *));
    if (!copy->headers || !copy->replacements)
        return FAIL_NO_MEMORY(error);
    memcpy(copy->headers, data + file->header.sections.offset, copy->count * copy->header_size);
    uint64_t names = file->header.section_names;
    copy->names.head = data + file->sections[names].offset;
    copy->names.head_size = file->sections[names].size;
    for (size_t at = 0; at < count; at++)
        if (!plan_section(copy, &sections[at]))
            return FAIL_NO_MEMORY(error);
    copy->names.tail = copy->more_names.items;
    copy->names.tail_size = copy->more_names.count;
    copy->replacements[names] = &copy->names;
    return JITLAMP_OK;
}

static jitlamp_status append(copy *copy, const void *bytes, uint64_t count, jitlamp_error *error)
{
    jitlamp_status status = JITLAMP_OK;
    for (uint64_t done = 0; done < count && !status; done += CHUNK) {
        size_t size = count - done < CHUNK ? count - done : CHUNK;
        status = output_write(&copy->output, copy->end, (const char *)bytes + done, size, error);
        input_forget(&copy->file->input, (const char *)bytes + done, size);
        copy->end += size;
    }
    return status;
}

static void align(copy *copy, uint64_t alignment)
{
    alignment = alignment > WIDEST_ALIGNMENT ? WIDEST_ALIGNMENT : alignment ? alignment : 1;
    copy->end += (alignment - copy->end % alignment) % alignment;
}

static jitlamp_status write_section(copy *copy, size_t index, jitlamp_error *error)
{
    uint8_t *header = copy->headers + index * copy->header_size;
    const new_section *section = copy->replacements[index];
    new_section kept = {0};
    if (!section) {
        const elf_section *old = &copy->file->sections[index];
        if (old->type == SHT_NOBITS || old->offset + old->size <= copy->fixed)
            return JITLAMP_OK;
        kept = (new_section){.head = copy->file->input.data + old->offset, .head_size = old->size};
        section = &kept;
    }
    align(copy, read_header(copy, header).alignment);
    SET(copy, header, Shdr, sh_offset, copy->end);
    SET(copy, header, Shdr, sh_size, section->head_size + section->tail_size);
    jitlamp_status status = append(copy, section->head, section->head_size, error);
    return status ? status : append(copy, section->tail, section->tail_size, error);
}

static jitlamp_status write_all(copy *copy, jitlamp_error *error)
{
    const input *input = &copy->file->input;
    jitlamp_status status = append(copy, input->data, copy->fixed, error);
    for (size_t index = 1; index < copy->count && !status; index++)
        status = write_section(copy, index, error);
    align(copy, 8);
    if (!status && !copy->file->is_64_bit && copy->end > UINT32_MAX)
        return FAIL(error, JITLAMP_ERROR_LIMIT, "%s would pass a 32-bit file's limit of 4 GiB",
                    copy->output.path);
    uint8_t header[sizeof(Elf64_Ehdr)];
    size_t size = copy->file->header.size;
    memcpy(header, input->data, size);
    bool has_many = copy->count >= SHN_LORESERVE;
    SET(copy, header, Ehdr, e_shoff, copy->end);
    SET(copy, header, Ehdr, e_shnum, has_many ? 0 : copy->count);
    SET(copy, copy->headers, Shdr, sh_size, has_many ? copy->count : 0);
    status = status ? status : append(copy, copy->headers, copy->count * copy->header_size, error);
    uint64_t known = end_of_known(copy);
    status = status ? status : append(copy, input->data + known, input->size - known, error);
    return status ? status : output_write(&copy->output, 0, header, size, error);
}

static bool copy_attribute(const char *from, int to, const char *name, char *room)
{
    /* These vouch for the old contents. */
    if (!strcmp(name, "security.ima") || !strcmp(name, "security.evm"))
        return true;
    char *present = room + XATTR_SIZE_MAX;
    ssize_t size = getxattr(from, name, room, XATTR_SIZE_MAX);
    return size >= 0 && ((fgetxattr(to, name, present, XATTR_SIZE_MAX) == size &&
                          !memcmp(room, present, (size_t)size)) ||
                         !fsetxattr(to, name, room, (size_t)size, 0));
}

/* A copy that takes its original's place needs that one's owner, and its extended attributes, which
 * hold its capabilities and its access list. A change of owner clears capabilities, so it is first.
 */
static jitlamp_status copy_identity(const copy *copy, jitlamp_error *error)
{
    const char *path = copy->file->path;
    int descriptor = copy->output.descriptor;
    struct stat old;
    if (stat(path, &old) || fchown(descriptor, old.st_uid, old.st_gid))
        return FAIL(error, JITLAMP_ERROR_SYSTEM,
                    "cannot keep the owner of %s: %m; name another file with -o", path);
    char *names = malloc(XATTR_LIST_MAX + 2 * XATTR_SIZE_MAX);
    if (!names)
        return FAIL_NO_MEMORY(error);
    jitlamp_status status = JITLAMP_OK;
    ssize_t size = listxattr(path, names, XATTR_LIST_MAX);
    for (ssize_t at = 0; !status && at < size; at += (ssize_t)strlen(names + at) + 1)
        if (!copy_attribute(path, descriptor, names + at, names + XATTR_LIST_MAX))
            status = FAIL(error, JITLAMP_ERROR_SYSTEM,
                          "cannot keep %s of %s: %m; name another file with -o", names + at, path);
    free(names);
    return status;
}

/* A set-id bit must not pass to another owner. */
static jitlamp_status copy_mode(const copy *copy, jitlamp_error *error)
{
    struct stat old, fresh;
    int descriptor = copy->output.descriptor;
    if (stat(copy->file->path, &old) || fstat(descriptor, &fresh))
        return file_failure("read", copy->file->path, error);
    mode_t mask = old.st_uid == fresh.st_uid && old.st_gid == fresh.st_gid ? 07777 : 0777;
    return fchmod(descriptor, old.st_mode & mask) ? file_failure("write", copy->output.path, error)
                                                  : JITLAMP_OK;
}

/* A debuglink knows its file by a CRC-32. Four bytes at the end give the copy its original's: run
 * backwards over 32 bits, the wanted sum says what the register must hold before them. */
static jitlamp_status keep_checksum(const copy *copy, jitlamp_error *error)
{
    input written;
    jitlamp_status status =
        input_from_descriptor(&written, copy->output.descriptor, copy->output.path, error);
    if (status)
        return status;
    uint32_t wanted = ~input_checksum(&copy->file->input);
    for (int bit = 0; bit < 32; bit++)
        wanted = wanted >> 31 ? (wanted ^ 0xedb88320) << 1 | 1 : wanted << 1;
    uint32_t tail = htole32(wanted ^ ~input_checksum(&written));
    size_t size = written.size;
    input_close(&written);
    return output_write(&copy->output, size, &tail, sizeof tail, error);
}

/* A symbolic link that is both the input and the output stays, and the file that it leads to is
 * replaced. One that is only the output is replaced itself, so that the input is left alone. */
static bool is_in_place(const char *input, const char *output)
{
    struct stat read, written;
    return file_is_same(input, output) && !lstat(input, &read) && !lstat(output, &written) &&
           (!S_ISLNK(written.st_mode) || read.st_ino == written.st_ino);
}

jitlamp_status elf_copy_write(const elf_file *file, const new_section *sections, size_t count,
                              const char *path, jitlamp_error *error)
{
    copy copy = {.file = file};
    jitlamp_status status = plan(&copy, sections, count, error);
    char *original = is_in_place(file->path, path) ? realpath(path, NULL) : NULL;
    status = status ? status : output_create(&copy.output, original ? original : path, error);
    if (!status) {
        status = write_all(&copy, error);
        status = status ? status : keep_checksum(&copy, error);
        status = status || !original ? status : copy_identity(&copy, error);
        status = status ? status : copy_mode(&copy, error);
        status = status ? status : output_commit(&copy.output, error);
        output_close(&copy.output);
    }
    free(original);
    free(copy.headers);
    free((void *)copy.replacements);
    free(copy.more_names.items);
    return status;
}

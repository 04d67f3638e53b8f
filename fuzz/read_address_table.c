/* A libFuzzer target: takes its input as an address table, and looks up addresses all over it.
 * Checksums would stop nearly every change, so it reads the input a second time with them put
 * right. */
#include "tools/symbolize/table/table.h"

enum {
    MOST_CHUNKS = 64,
    FURTHEST = 1 << 12 /* into a chunk */
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Has the sanitizer check a string to its end. */
static void touch(const char *string)
{
    volatile size_t length = string ? strlen(string) : 0;
    (void)length;
}

static void look_up(const address_table *table, uint64_t address)
{
    stored_nodes scratch = {0};
    frames frames = {0};
    bool is_found = table_find(table, address, &scratch, &frames) == TABLE_OK;
    for (size_t at = 0; is_found && at < frames.count; at++) {
        const detailed_frame *frame = &frames.items[at];
        touch(frame->source.function);
        touch(frame->source.file);
        touch(frame->short_name);
        touch(frame->unit_directory);
        touch(frame->start_file);
        touch(frame->symbol_name);
    }
    free(scratch.items);
    free(frames.items);
}

/* Takes the bytes over. */
static void read_table(uint8_t *bytes, size_t size)
{
    address_table table;
    if (table_open(&table, (input){.data = bytes, .size = size}) == TABLE_OK) {
        struct record_directory directory = table.header.directories[RECORD_CHUNK];
        const chunk_entry *chunks = (const chunk_entry *)(bytes + directory.offset);
        look_up(&table, 0);
        for (size_t at = 0; at < directory.count && at < MOST_CHUNKS; at++)
            for (uint64_t offset = 0; offset < FURTHEST; offset = offset * 4 + 1)
                look_up(&table, chunks[at].start + offset);
        (void)table_is_whole(&table);
    }
    table_close(&table);
}

static void seal_records(uint8_t *bytes, const table_header *header, record_kind kind)
{
    const cursor whole = {.at = bytes, .end = bytes + header->size};
    cursor directory = whole;
    cursor_skip(&directory, header->directories[kind].offset);
    for (uint64_t number = 1; number <= header->directories[kind].count && !directory.fault;
         number++) {
        uint64_t key = kind == RECORD_CHUNK ? cursor_number(&directory, 8) : number;
        uint64_t offset = cursor_number(&directory, kind == RECORD_CHUNK ? 8 : 4);
        cursor rest = whole;
        cursor_skip(&rest, offset);
        cursor_skip(&rest, sizeof(uint32_t));
        cursor record = cursor_take(&rest, cursor_uleb(&rest));
        uint32_t checksum = record_checksum(header, kind, key, record.at, cursor_left(&record));
        if (!record.fault)
            memcpy(bytes + offset, &checksum, sizeof checksum);
    }
}

static void seal(uint8_t *bytes, size_t size)
{
    table_header header;
    memcpy(&header, bytes, sizeof header);
    memcpy(header.magic, TABLE_MAGIC, sizeof TABLE_MAGIC);
    header.size = size;
    header.checksum = header_checksum(&header);
    for (record_kind kind = 0; kind < RECORD_KINDS; kind++)
        seal_records(bytes, &header, kind);
    memcpy(bytes, &header, sizeof header);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    for (int is_sealed = 0; is_sealed <= (size >= sizeof(table_header)); is_sealed++) {
        uint8_t *bytes = malloc(size ? size : 1);
        if (!bytes)
            abort();
        memcpy(bytes, data, size);
        if (is_sealed)
            seal(bytes, size);
        read_table(bytes, size);
    }
    return 0;
}

/* Prints as JSON all that the public interface gives of a snapshot: the totals, the classes and the
 * nodes. Usage: dump FILE THREADS summary|nodes|edges */
#include <jitlamp/snapshot.h>

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A byte for each character, because a name need not be good UTF-8. */
static json_t *bytes_of(const char *name)
{
    char *wide = malloc(2 * strlen(name) + 1), *out = wide;
    if (!wide)
        abort();
    for (const unsigned char *at = (const unsigned char *)name; *at; at++) {
        if (*at >= 0x80)
            *out++ = (char)(0xc0 | *at >> 6);
        *out++ = (char)(*at >= 0x80 ? 0x80 | (*at & 0x3f) : *at);
    }
    json_t *value = json_stringn(wide, (size_t)(out - wide));
    free(wide);
    return value;
}

static void print(const char *separator, json_t *value)
{
    fputs(separator, stdout);
    if (json_dumpf(value, stdout, JSON_COMPACT))
        abort();
    json_decref(value);
}

static json_t *edges_of(const jitlamp_snapshot *snapshot, uint64_t node)
{
    json_t *edges = json_array();
    jitlamp_snapshot_edge edge = {.size = sizeof edge};
    for (uint64_t at = 0; jitlamp_snapshot_get_edge(snapshot, node, at, &edge); at++)
        json_array_append_new(
            edges, json_pack("[boI]", edge.is_weak,
                             edge.name ? bytes_of(edge.name) : json_integer((json_int_t)edge.index),
                             (json_int_t)edge.target));
    return edges;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    jitlamp_snapshot_options options = {
        .size = sizeof options,
        .threads = (uint32_t)strtoul(argv[2], NULL, 10),
        .flags = strcmp(argv[3], "summary") ? 0 : JITLAMP_SNAPSHOT_SUMMARY_ONLY};
    jitlamp_snapshot *snapshot;
    jitlamp_error error;
    if (jitlamp_snapshot_open(argv[1], &options, &snapshot, &error)) {
        fprintf(stderr, "%s\n", error.message);
        return 2;
    }
    jitlamp_snapshot_totals totals = {.size = sizeof totals};
    if (!jitlamp_snapshot_get_totals(snapshot, &totals))
        abort();
    print("[", json_pack("[III]", (json_int_t)totals.node_count, (json_int_t)totals.edge_count,
                         (json_int_t)totals.total_size));
    fputs(",[", stdout);
    jitlamp_snapshot_class row = {.size = sizeof row};
    for (uint64_t at = 0; jitlamp_snapshot_get_class(snapshot, at, &row); at++)
        print(at ? "," : "", json_pack("[oIIII]", bytes_of(row.name), (json_int_t)row.count,
                                       (json_int_t)row.shallow_size, (json_int_t)row.retained_size,
                                       (json_int_t)row.distance));
    fputs("],[", stdout);
    bool has_edges = !strcmp(argv[3], "edges");
    jitlamp_snapshot_node node = {.size = sizeof node};
    for (uint64_t at = 0; jitlamp_snapshot_get_node(snapshot, at, &node); at++) {
        json_t *fields = json_pack("[IIIII]", (json_int_t)node.id, (json_int_t)node.shallow_size,
                                   (json_int_t)node.dominator, (json_int_t)node.retained_size,
                                   (json_int_t)node.distance);
        if (has_edges) {
            json_array_append_new(fields, bytes_of(node.name));
            json_array_append_new(fields, bytes_of(node.class_name));
            json_array_append_new(fields, edges_of(snapshot, at));
        }
        print(at ? "," : "", fields);
    }
    puts("]]");
    jitlamp_snapshot_close(snapshot);
    return 0;
}

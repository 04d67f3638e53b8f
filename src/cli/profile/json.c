#include "cli/profile/json.h"

static json_t *json_of_name(const call_tree *tree, uint32_t name)
{
    return name ? json_string(call_tree_text(tree, name)) : json_null();
}

static json_t *json_of_id(uint32_t id)
{
    return id ? json_integer(id) : json_null();
}

static json_t *json_of_weight(profile_weight weight)
{
    return json_pack("{so so}", "time", json_of_count(weight.nanoseconds), "samples",
                     json_of_count(weight.samples));
}

json_t *json_of_profile_function(const call_tree *tree, uint32_t function)
{
    const profile_function *names = &tree->functions.items[function];
    return json_pack("{so so so ss}", "function", json_of_name(tree, names->name), "file",
                     json_of_name(tree, names->file), "module", json_of_name(tree, names->module),
                     "language",
                     names->language ? call_tree_text(tree, names->language) : "native");
}

json_t *json_of_profile_thread(const call_tree *tree, const stack_group *thread)
{
    const profile_thread *names = &tree->threads.items[thread->number];
    return json_merged(json_pack("{so so so so}", "process", json_of_id(names->process_id),
                                 "process_name", json_of_name(tree, names->process_name), "id",
                                 json_of_id(names->id), "name", json_of_name(tree, names->name)),
                       json_of_weight(thread->weight));
}

static json_t *json_of_spot(const call_tree *tree, const hot_spot *spot)
{
    json_t *kinds = json_array();
    for (frame_kind kind = 0; kind < FRAME_KIND_COUNT; kind++)
        if (spot->kinds & 1U << kind)
            json_push(kinds, json_string(frame_kind_name(kind)));
    return json_merged(json_of_profile_function(tree, spot->function),
                       json_pack("{so* so so so so so}", "line",
                                 spot->line ? json_integer(spot->line) : NULL, "kinds", kinds,
                                 "own", json_of_count(spot->own.nanoseconds), "total",
                                 json_of_count(spot->total.nanoseconds), "own_samples",
                                 json_of_count(spot->own.samples), "total_samples",
                                 json_of_count(spot->total.samples)));
}

static json_t *json_of_spots(const call_tree *tree, const hot_spots *spots)
{
    json_t *rows = json_array();
    for (size_t at = 0; at < spots->count; at++)
        json_push(rows, json_of_spot(tree, &spots->items[at]));
    return rows;
}

json_t *json_of_profile_run(const profile_summary *summary)
{
    const sampler_result *result = summary->result;
    json_t *stops = json_array(), *warnings = json_array();
    for (size_t at = 0; at < summary->stops.count; at++) {
        const stack_group *stop = &summary->stops.items[at];
        json_push(stops, json_merged(
                             json_pack("{so}", "reason", json_of_name(summary->tree, stop->number)),
                             json_of_weight(stop->weight)));
    }
    for (size_t at = 0; at < summary->warnings.count; at++)
        json_push(warnings, json_string(summary->warnings.items[at]));
    json_t *run = json_pack("{so ss so si sf}", "command", json_of_text(result->command), "clock",
                            summary->request->is_wall ? "wall" : "cpu", "elapsed",
                            json_of_count(result->elapsed), "rate", (int)summary->request->rate,
                            "achieved_rate", result->rate);
    json_merged(run, json_of_weight(summary->tree->total));
    return json_merged(run, json_pack("{so so}", "cut_short", stops, "warnings", warnings));
}

json_t *json_of_profile(const profile_summary *summary)
{
    const call_tree *tree = summary->tree;
    json_t *threads = json_array();
    for (size_t at = 0; at < summary->threads.count; at++)
        json_push(threads, json_of_profile_thread(tree, &summary->threads.items[at]));
    return json_merged(json_of_profile_run(summary),
                       json_pack("{so so so}", "threads", threads, "functions",
                                 json_of_spots(tree, &summary->functions), "lines",
                                 json_of_spots(tree, &summary->lines)));
}

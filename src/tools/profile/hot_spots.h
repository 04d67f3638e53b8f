/* The time that a profile spent in each function, or on each line. */
#ifndef JITLAMP_TOOLS_PROFILE_HOT_SPOTS_H
#define JITLAMP_TOOLS_PROFILE_HOT_SPOTS_H

#include "tools/profile/call_tree.h"

typedef struct hot_spot {
    uint32_t function;
    uint32_t line;        /* 0 for a whole function */
    uint32_t kinds;       /* a bit for each frame_kind that it was seen as */
    uint32_t depth;       /* of its shallowest call, which is 1 for a thread's entry */
    profile_weight own;   /* of the stacks that end in it */
    profile_weight total; /* of those that hold it, however many times */
} hot_spot;

typedef VECTOR(hot_spot) hot_spots;

typedef enum counted_frames {
    COUNT_ALL_FRAMES,
    /* Only those of profile_function_is_of_language. A stack's time is the own time of its
     * innermost such frame, or of nothing if it has none. */
    COUNT_LANGUAGE_FRAMES
} counted_frames;

/* These fill an empty list, in the order of hot_spots_sort by own time, and are false when memory
 * has run out. Frames whose line is unknown count for no line. */
bool hot_spots_of_functions(hot_spots *spots, const call_tree *tree, counted_frames counted);
bool hot_spots_of_lines(hot_spots *spots, const call_tree *tree, counted_frames counted);

/* The hottest first. Of those with the same times, a callee comes before its callers. */
void hot_spots_sort(hot_spots *spots, bool is_by_total);

#endif

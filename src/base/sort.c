#include "base/sort.h"

static void sift_down(const range_node **heap, size_t count, size_t parent)
{
    const range_node *moving = heap[parent];
    for (size_t child; (child = 2 * parent + 1) < count; parent = child) {
        if (child + 1 < count && heap[child + 1]->start > heap[child]->start)
            child++;
        if (heap[child]->start <= moving->start)
            break;
        heap[parent] = heap[child];
    }
    heap[parent] = moving;
}

void sort_ranges(const range_node **ranges, size_t count)
{
    size_t in_order = 1;
    while (in_order < count && ranges[in_order - 1]->start <= ranges[in_order]->start)
        in_order++;
    if (in_order >= count)
        return;
    for (size_t parent = count / 2; parent-- > 0;)
        sift_down(ranges, count, parent);
    while (--count) {
        const range_node *largest = ranges[0];
        ranges[0] = ranges[count];
        ranges[count] = largest;
        sift_down(ranges, count, 0);
    }
}

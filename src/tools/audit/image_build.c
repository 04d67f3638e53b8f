#include "tools/audit/image_build.h"

#include "containers/keyed.h"
#include "tools/audit/image_steps.h"

/* Of two references in one field, the first that was found stays. */
static bool sort_references(image *image)
{
    reference *all = image->references.items;
    if (!keyed_sort(all, image->references.count, sizeof *all))
        return false;
    size_t kept = 0;
    for (size_t at = 0; at < image->references.count; at++)
        if (!kept || all[at].address - all[kept - 1].address >= all[kept - 1].width)
            all[kept++] = all[at];
    image->references.count = kept;
    return true;
}

jitlamp_status image_build(image *image, bool uses_symbols, jitlamp_error *error)
{
    if (!uses_symbols && !code_file_name_by(&image->file, &image->dynamic))
        return FAIL_NO_MEMORY(error);
    jitlamp_status status = image_read_relocations(image, error);
    status = status ? status : image_list_parts(image, error);
    if (status)
        return status;
    if (!sort_references(image) || !image_decode(image) || !image_guess_pointers(image) ||
        !sort_references(image))
        return FAIL_NO_MEMORY(error);
    image_follow_plt(image);
    status = image_read_unwinding(image, error);
    if (status)
        return status;
    /* A table ends where the next piece begins, and its entries begin more pieces. */
    bool has_memory = sort_references(image) && image_cut_pieces(image) &&
                      image_read_tables(image) && sort_references(image) &&
                      image_cut_pieces(image) && image_adopt_orphans(image);
    return has_memory ? JITLAMP_OK : FAIL_NO_MEMORY(error);
}

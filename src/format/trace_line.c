#include "format/trace_line.h"

#include "base/printable.h"

#include <string.h>

void line_text(trace_line *line, const char *bytes, size_t count)
{
    while (count) {
        size_t good = printable_prefix(bytes, count);
        line_bytes(line, bytes, good);
        if (good == count)
            return;
        char escape[4];
        printable_escape(escape, bytes[good]);
        line_bytes(line, escape, sizeof escape);
        bytes += good + 1;
        count -= good + 1;
    }
}

void line_number(trace_line *line, uint64_t value, unsigned width, char fill)
{
    char digits[20], *end = digits + sizeof digits;
    const char *start = write_digits(end, value, 10, "0123456789");
    line_fill(line, fill, (ptrdiff_t)width - (end - start));
    line_bytes(line, start, (size_t)(end - start));
}

void line_address(trace_line *line, uint64_t address)
{
    char digits[16], *end = digits + sizeof digits;
    const char *start = write_digits(end, address, 16, "0123456789abcdef");
    line_string(line, "0x");
    line_bytes(line, start, (size_t)(end - start));
}

void line_source(trace_line *line, const char *file, uint32_t number)
{
    if (!file || !number)
        return;
    line_string(line, " at ");
    line_text(line, file, strlen(file));
    line_string(line, ":");
    line_number(line, number, 0, 0);
}

void line_duration(trace_line *line, uint64_t nanoseconds)
{
    static const char *const units[] = {" us", " ms", " s"};
    if (nanoseconds < 1000) {
        line_number(line, nanoseconds, 0, 0);
        line_string(line, " ns");
        return;
    }
    size_t unit = 0;
    for (; unit < 2 && nanoseconds >= 1000000; unit++)
        nanoseconds /= 1000;
    line_number(line, nanoseconds / 1000, 0, 0);
    line_string(line, ".");
    line_number(line, nanoseconds % 1000, 3, '0');
    line_string(line, units[unit]);
}

void line_site(trace_line *line, const jitlamp_site_info *site)
{
    line_text(line, site->component, strlen(site->component));
    line_string(line, ":");
    line_text(line, site->name, strlen(site->name));
}

void line_count(trace_line *line, const jitlamp_site_info *site, uint64_t count)
{
    line_number(line, count, 12, ' ');
    line_string(line, "  ");
    line_site(line, site);
    line_string(line, "  ");
    line_text(line, site->file, strlen(site->file));
    line_string(line, ":");
    line_number(line, site->line, 0, 0);
}

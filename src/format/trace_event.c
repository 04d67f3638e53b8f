#include "format/trace_event.h"

#include <string.h>

static void add_argument(trace_signature *signature, argument_type type, unsigned bits,
                         int precision)
{
    unsigned at = signature->count++;
    if (at >= JITLAMP_TRACE_MAX_ARGUMENTS)
        return;
    signature->types[at] = (uint8_t)type;
    signature->bits[at] = (uint8_t)bits;
    signature->has_strings |= type == ARGUMENT_STRING;
    signature->string_limits[at] = (int16_t)(precision == CONVERSION_STAR ? STRING_LIMIT_IS_ARGUMENT
                                             : precision == CONVERSION_ABSENT ? INT16_MAX
                                                                              : precision);
}

trace_signature trace_signature_of(const char *format)
{
    trace_signature signature = {0};
    for (conversion it;
         (format = strchr(format, '%')) && (format = conversion_read(format + 1, &it));) {
        if (it.letter == '%' || it.letter == 'm')
            continue;
        if (it.width == CONVERSION_STAR)
            add_argument(&signature, ARGUMENT_SIGNED, 32, CONVERSION_ABSENT);
        if (it.precision == CONVERSION_STAR)
            add_argument(&signature, ARGUMENT_SIGNED, 32, CONVERSION_ABSENT);
        if (it.code && signature.count < JITLAMP_TRACE_MAX_ARGUMENTS) {
            signature.code_addresses |= 1U << signature.count;
            signature.return_addresses |= (it.code == 'B') << signature.count;
        }
        add_argument(&signature, it.type, it.bits, it.precision);
    }
    return signature;
}

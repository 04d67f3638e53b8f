#include "runtime/heap/text.h"

#define EACH_BYTE(value) (0x0101010101010101U * (value))

static uint64_t fold(uint64_t value)
{
    __uint128_t product = (__uint128_t)value * 0xd6e8feb86659fd93U;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t text_hash(uint64_t seed, const char *bytes, size_t length)
{
    uint64_t hash = fold(seed + length);
    uint64_t word = 0;
    if (length < sizeof word) {
        for (size_t at = 0; at < length; at++)
            word = word << 8 | (uint8_t)bytes[at];
        return fold(hash ^ word);
    }
    for (size_t at = 0; at < length; at += sizeof word) {
        memcpy(&word, bytes + (length - at < sizeof word ? length - sizeof word : at), sizeof word);
        hash = fold(hash ^ word);
    }
    return hash;
}

/* Eight bytes of ASCII that need no escape. A borrow can only follow a byte that does. */
static bool is_plain(uint64_t word)
{
    uint64_t control = word - EACH_BYTE(' ');
    uint64_t quote = (word ^ EACH_BYTE('"')) - EACH_BYTE(1);
    uint64_t backslash = (word ^ EACH_BYTE('\\')) - EACH_BYTE(1);
    return !((word | control | quote | backslash) & EACH_BYTE(0x80));
}

/* The length of the character that starts with a byte past ASCII, or 0 if it is not one. A length
 * above `left` means that it is right as far as it goes. */
static size_t sequence_length(const uint8_t *bytes, size_t left)
{
    uint8_t lead = bytes[0];
    if (lead < 0xc2 || lead > 0xf4)
        return 0;
    size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    /* The second byte rules out overlong forms, surrogates, and what is past U+10FFFF. */
    uint8_t low = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
    uint8_t high = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
    for (size_t at = 1; at < length && at < left; at++, low = 0x80, high = 0xbf)
        if (bytes[at] < low || bytes[at] > high)
            return 0;
    return length;
}

static char *escape_byte(char *out, uint8_t byte)
{
    *out++ = '\\';
    if (byte >= ' ' || byte == '\n') {
        *out++ = (char)(byte == '\n' ? 'n' : byte);
        return out;
    }
    out = mempcpy(out, byte < 16 ? "u000" : "u001", 4);
    *out++ = "0123456789abcdef"[byte % 16];
    return out;
}

static char *convert(char *out, const char *text, size_t length, size_t limit, bool escapes)
{
    const uint8_t *bytes = (const uint8_t *)text;
    bool is_cut = length > limit;
    for (size_t left = is_cut ? limit : length, used; left; bytes += used, left -= used) {
        uint64_t word;
        if (left >= sizeof word && (memcpy(&word, bytes, sizeof word), is_plain(word))) {
            out = mempcpy(out, &word, used = sizeof word);
        } else if (*bytes < 0x80) {
            used = 1;
            if (escapes && (*bytes < ' ' || *bytes == '"' || *bytes == '\\'))
                out = escape_byte(out, *bytes);
            else
                *out++ = (char)*bytes;
        } else if ((used = sequence_length(bytes, left)) && used <= left) {
            out = mempcpy(out, bytes, used);
        } else if (used && is_cut) {
            break;
        } else {
            out = mempcpy(out, "\xef\xbf\xbd", 3); /* U+FFFD */
            used = 1;
        }
    }
    return is_cut ? mempcpy(out, "\xe2\x80\xa6", 3) : out; /* an ellipsis */
}

/* Copies 4 to 16 bytes as two words that overlap. False if any needs an escape. */
static bool copy_short(char *out, const char *bytes, size_t length)
{
    uint64_t words[2];
    uint32_t halves[2];
    if (length >= sizeof *words) {
        memcpy(&words[0], bytes, sizeof *words);
        memcpy(&words[1], bytes + length - sizeof *words, sizeof *words);
        memcpy(out, &words[0], sizeof *words);
        memcpy(out + length - sizeof *words, &words[1], sizeof *words);
        return is_plain(words[0]) && is_plain(words[1]);
    }
    memcpy(&halves[0], bytes, sizeof *halves);
    memcpy(&halves[1], bytes + length - sizeof *halves, sizeof *halves);
    memcpy(out, &halves[0], sizeof *halves);
    memcpy(out + length - sizeof *halves, &halves[1], sizeof *halves);
    return is_plain(halves[0] | (uint64_t)halves[1] << 32);
}

char *text_clean(char *out, const char *bytes, size_t length)
{
    return convert(out, bytes, length, JITLAMP_HEAP_MAX_TEXT_BYTES, false);
}

char *text_escape(char *out, const char *bytes, size_t length)
{
    if (length >= 4 && length <= 16 && copy_short(out, bytes, length))
        return out + length;
    return convert(out, bytes, length, JITLAMP_HEAP_MAX_TEXT_BYTES, true);
}

char *text_escape_clean(char *out, const char *text, size_t length)
{
    return convert(out, text, length, length, true);
}

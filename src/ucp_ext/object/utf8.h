/* Reading UTF-8. libc's mbrtowc would need a locale, which a machine may lack. */
#ifndef UCP_OBJRDMA_UTF8_H
#define UCP_OBJRDMA_UTF8_H

#include <stddef.h>
#include <stdint.h>

/* Reads the first character, and returns its length: 0 if the bytes are not UTF-8. */
static inline size_t objrdma_utf8_decode(const char *text, uint32_t *code_p)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000}; /* by length */
    const uint8_t *bytes = (const uint8_t *)text;
    const size_t length = __builtin_clz(~((uint32_t)bytes[0] << 24)); /* the leading ones */
    uint32_t code = bytes[0] & (0x7f >> length);

    if ((length == 1) || (length > 4)) {
        return 0;
    }
    for (size_t i = 1; i < length; ++i) {
        if ((bytes[i] & 0xc0) != 0x80) {
            return 0;
        }
        code = (code << 6) | (bytes[i] & 0x3f);
    }
    if ((code < least[length]) || (code > 0x10ffff) || ((code >= 0xd800) && (code <= 0xdfff))) {
        return 0;
    }
    *code_p = code;
    return (length > 0) ? length : 1;
}

#endif

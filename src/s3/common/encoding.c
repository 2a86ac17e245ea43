#include "s3/common/encoding.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <string.h>

#define BASE64_BYTES_MAX 96

void s3_hex_encode(const void *bytes, size_t size, char *text)
{
    static const char digits[] = "0123456789abcdef";
    const uint8_t *const byte = bytes;

    for (size_t i = 0; i < size; ++i) {
        text[2 * i] = digits[byte[i] >> 4];
        text[2 * i + 1] = digits[byte[i] & 15];
    }
    text[2 * size] = '\0';
}

bool s3_hex_decode(const char *text, void *bytes, size_t size)
{
    for (size_t i = 0; i < size; ++i) {
        const int high = OPENSSL_hexchar2int(text[2 * i]);
        const int low = (high < 0) ? -1 : OPENSSL_hexchar2int(text[2 * i + 1]);

        if (low < 0) {
            return false;
        }
        ((uint8_t *)bytes)[i] = (uint8_t)((high << 4) | low);
    }
    return true;
}

void s3_base64_encode(const void *bytes, size_t size, char *text)
{
    EVP_EncodeBlock((unsigned char *)text, bytes, (int)size);
}

bool s3_base64_decode(const char *text, void *bytes, size_t size)
{
    char again[S3_BASE64_SIZE(BASE64_BYTES_MAX)];
    uint8_t decoded[BASE64_BYTES_MAX];
    const size_t length = strlen(text);

    if ((size > BASE64_BYTES_MAX) || (length + 1 != S3_BASE64_SIZE(size)) ||
        (EVP_DecodeBlock(decoded, (const unsigned char *)text, (int)length) < (int)size)) {
        return false;
    }
    /* OpenSSL takes padding anywhere, and does not say how much it saw. */
    s3_base64_encode(decoded, size, again);
    if (strcmp(again, text) != 0) {
        return false;
    }
    memcpy(bytes, decoded, size);
    return true;
}

bool s3_decimal_scan(const char **text_p, uint64_t *value_p)
{
    const char *next = *text_p;
    uint64_t value = 0;

    for (; (*next >= '0') && (*next <= '9'); ++next) {
        if (__builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, *next - '0', &value)) {
            return false;
        }
    }
    if (next == *text_p) {
        return false;
    }
    *text_p = next;
    *value_p = value;
    return true;
}

bool s3_decimal_parse(const char *text, uint64_t *value_p)
{
    uint64_t value;

    if ((text == NULL) || !s3_decimal_scan(&text, &value) || (*text != '\0')) {
        return false;
    }
    *value_p = value;
    return true;
}

#include "s3/common/crc.h"

#include <endian.h>
#include <isa-l/crc64.h>
#include <pthread.h>
#include <string.h>
#ifdef __x86_64__
#include <immintrin.h>
#endif

/* A reflected polynomial has x^0 in its top bit. */
static uint64_t one(uint64_t polynomial)
{
    return (polynomial > UINT32_MAX) ? 1ull << 63 : 1ull << 31;
}

static uint64_t times_x(uint64_t polynomial, uint64_t value)
{
    return (value >> 1) ^ ((value & 1) ? polynomial : 0);
}

static uint64_t multiply(uint64_t polynomial, uint64_t a, uint64_t b)
{
    uint64_t product = 0;

    for (uint64_t term = one(polynomial); term != 0; term >>= 1) {
        product ^= (a & term) ? b : 0;
        b = times_x(polynomial, b);
    }
    return product;
}

static uint64_t power(uint64_t polynomial, uint64_t base, uint64_t exponent)
{
    uint64_t result = one(polynomial);

    for (; exponent != 0; exponent >>= 1) {
        result = (exponent & 1) ? multiply(polynomial, result, base) : result;
        base = multiply(polynomial, base, base);
    }
    return result;
}

uint64_t s3_crc_combine(uint64_t polynomial, uint64_t first, uint64_t second,
                        uint64_t second_length)
{
    const uint64_t shift = power(polynomial, one(polynomial) >> 8, second_length);

    return multiply(polynomial, first, shift) ^ second;
}

#ifdef HAVE_CRC64_ROCKSOFT

uint64_t s3_crc64nvme(uint64_t crc, const void *data, size_t length)
{
    return crc64_rocksoft_refl(crc, data, length);
}

#else

#define LANES 8
#define BLOCK (LANES * sizeof(uint64_t) * 2)

static uint64_t tables[8][256]; /* [k][b]: the byte b, followed by k zero bytes */
static uint64_t fold_factors[2];

static void make_tables(void)
{
    const uint64_t polynomial = S3_CRC64NVME_POLYNOMIAL, x = one(polynomial) >> 1;

    for (unsigned byte = 0; byte < 256; ++byte) {
        uint64_t value = byte;

        for (unsigned k = 0; k < 8; ++k) {
            for (unsigned bit = 0; bit < 8; ++bit) {
                value = times_x(polynomial, value);
            }
            tables[k][byte] = value;
        }
    }
    /* A carry-less product of reflected values comes out multiplied by x once more. */
    fold_factors[0] = power(polynomial, x, 8 * BLOCK + 64 - 1);
    fold_factors[1] = power(polynomial, x, 8 * BLOCK - 1);
}

static uint64_t by_tables(uint64_t state, const uint8_t *next, size_t length)
{
    for (uint64_t word; length >= sizeof(word); next += sizeof(word), length -= sizeof(word)) {
        memcpy(&word, next, sizeof(word));
        word = le64toh(word) ^ state;
        state = 0;
#pragma GCC unroll 8
        for (unsigned k = 0; k < 8; ++k) {
            state ^= tables[7 - k][(word >> (8 * k)) & 0xff];
        }
    }
    for (; length > 0; --length) {
        state = tables[0][(state ^ *next++) & 0xff] ^ (state >> 8);
    }
    return state;
}

#ifdef __x86_64__
/* Folds whole blocks into one that leaves the same remainder. */
__attribute__((target("pclmul"))) static uint64_t by_folding(uint64_t state, const __m128i *next,
                                                             size_t blocks)
{
    const __m128i factors = _mm_loadu_si128((const __m128i *)fold_factors);
    __m128i lanes[LANES];

    for (unsigned i = 0; i < LANES; ++i) {
        lanes[i] = _mm_loadu_si128(next++);
    }
    lanes[0] ^= _mm_cvtsi64_si128((long long)state);
    while (--blocks > 0) {
#pragma GCC unroll 8
        for (unsigned i = 0; i < LANES; ++i) {
            lanes[i] = _mm_clmulepi64_si128(lanes[i], factors, 0x00) ^
                       _mm_clmulepi64_si128(lanes[i], factors, 0x11) ^ _mm_loadu_si128(next++);
        }
    }
    return by_tables(0, (const uint8_t *)lanes, BLOCK);
}
#endif

uint64_t s3_crc64nvme(uint64_t crc, const void *data, size_t length)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const uint8_t *next = data;
    uint64_t state = ~crc;

    pthread_once(&once, make_tables);
#ifdef __x86_64__
    if ((length >= 2 * BLOCK) && __builtin_cpu_supports("pclmul")) {
        state = by_folding(state, data, length / BLOCK);
        next += length - length % BLOCK;
        length %= BLOCK;
    }
#endif
    return ~by_tables(state, next, length);
}

#endif

/* The arithmetic of CRCs that ISA-L lacks. */
#ifndef OBJRDMA_S3_CRC_H
#define OBJRDMA_S3_CRC_H

#include <stddef.h>
#include <stdint.h>

/* The polynomials, reflected. */
#define S3_CRC32_POLYNOMIAL     0xedb88320u
#define S3_CRC32C_POLYNOMIAL    0x82f63b78u
#define S3_CRC64NVME_POLYNOMIAL 0x9a6c9329ac4bc9b5ull

/* Continues a CRC64NVME, which starts at 0. */
uint64_t s3_crc64nvme(uint64_t crc, const void *data, size_t length);

/* The CRC of two runs of bytes, one after the other, from the CRC of each. */
uint64_t s3_crc_combine(uint64_t polynomial, uint64_t first, uint64_t second,
                        uint64_t second_length);

#endif

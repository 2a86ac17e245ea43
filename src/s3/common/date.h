/* The three ways in which S3 writes a time. All are in UTC, whatever the locale. */
#ifndef OBJRDMA_S3_DATE_H
#define OBJRDMA_S3_DATE_H

#include <stdbool.h>
#include <stdint.h>

#define S3_NANOSECONDS 1000000000ll

typedef struct {
    char text[48];
} s3_date_t;

/* Times are nanoseconds since 1970. */
int64_t s3_date_now(void);

s3_date_t s3_date_http(int64_t time); /* Fri, 24 May 2013 00:00:00 GMT */
s3_date_t s3_date_iso(int64_t time);  /* 2013-05-24T00:00:00.000Z */
s3_date_t s3_date_amz(int64_t time);  /* 20130524T000000Z */

/*
 * Reads any of the three, HTTP's two older forms, and ISO times with any fraction or an offset.
 * A time past what 64 bits hold (1678 to 2261) is cut to that. `text` may be NULL.
 */
bool s3_date_parse(const char *text, int64_t *time_p);

#endif

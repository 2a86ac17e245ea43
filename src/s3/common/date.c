#include "s3/common/date.h"

#include <locale.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define HTTP_FORM   "%a, %d %b %Y %H:%M:%S GMT"
#define ISO_FORM    "%Y-%m-%dT%H:%M:%S"
#define AMZ_FORM    "%Y%m%dT%H%M%S"
#define SECONDS_MAX (INT64_MAX / S3_NANOSECONDS - 1)

/* For English names in any program. glibc allocates nothing for it, so it cannot fail. */
static locale_t plain_locale(void)
{
    return newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

int64_t s3_date_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * S3_NANOSECONDS + now.tv_nsec;
}

static s3_date_t format(int64_t time, const char *form)
{
    const time_t seconds = time / S3_NANOSECONDS - (time % S3_NANOSECONDS < 0);
    const locale_t locale = plain_locale();
    struct tm parts;
    s3_date_t date;

    strftime_l(date.text, sizeof(date.text), form, gmtime_r(&seconds, &parts), locale);
    freelocale(locale);
    return date;
}

s3_date_t s3_date_http(int64_t time)
{
    return format(time, HTTP_FORM);
}

s3_date_t s3_date_iso(int64_t time)
{
    const int64_t fraction = (time % S3_NANOSECONDS + S3_NANOSECONDS) % S3_NANOSECONDS;
    s3_date_t date = format(time, ISO_FORM);
    const size_t length = strlen(date.text);

    snprintf(date.text + length, sizeof(date.text) - length, ".%03dZ", (int)(fraction / 1000000));
    return date;
}

s3_date_t s3_date_amz(int64_t time)
{
    return format(time, AMZ_FORM "Z");
}

static const char *scan_fraction(const char *text, int64_t *nanoseconds_p)
{
    *nanoseconds_p = 0;
    if (*text != '.') {
        return text;
    }
    for (int64_t unit = S3_NANOSECONDS / 10; (*++text >= '0') && (*text <= '9'); unit /= 10) {
        *nanoseconds_p += unit * (*text - '0');
    }
    return text;
}

static bool parse_form(const char *text, const char *form, const char *zone_form, int64_t *time_p)
{
    const locale_t locale = plain_locale();
    struct tm parts = {0};
    int64_t fraction = 0;

    text = strptime_l(text, form, &parts, locale);
    if (text != NULL) {
        text = strptime_l(scan_fraction(text, &fraction), zone_form, &parts, locale);
    }
    freelocale(locale);
    if ((text == NULL) || (*text != '\0')) {
        return false;
    }

    const long offset = parts.tm_gmtoff;
    const int day = parts.tm_mday;
    int64_t seconds = timegm(&parts) - offset;

    if (parts.tm_mday != day) {
        return false; /* such as 30 February */
    }
    seconds = (seconds > SECONDS_MAX) ? SECONDS_MAX : seconds;
    seconds = (seconds < -SECONDS_MAX) ? -SECONDS_MAX : seconds;
    *time_p = seconds * S3_NANOSECONDS + fraction;
    return true;
}

bool s3_date_parse(const char *text, int64_t *time_p)
{
    static const char *const forms[][2] = {{AMZ_FORM, "%z"},
                                           {ISO_FORM, "%z"},
                                           {HTTP_FORM, ""},
                                           {"%a, %d %b %Y %H:%M:%S ", "%z"},
                                           {"%a, %d-%b-%y %H:%M:%S GMT", ""},
                                           {"%a %b %d %H:%M:%S %Y", ""}};

    for (size_t i = 0; (text != NULL) && (i < sizeof(forms) / sizeof(forms[0])); ++i) {
        if (parse_form(text, forms[i][0], forms[i][1], time_p)) {
            return true;
        }
    }
    return false;
}

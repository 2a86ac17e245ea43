/* NOLINTNEXTLINE(bugprone-suspicious-include): the library does not export it */
#include "s3/client/hipobj.c"

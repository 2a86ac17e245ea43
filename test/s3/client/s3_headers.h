/* The product's headers that these tests use, which are C. */
#pragma once

#include "api/ucp_objrdma.h"

#include "s3/api/s3.h"

extern "C" {
#include "s3/client/endpoint.h"
#include "s3/common/claim.h"
#include "s3/common/crc.h"
#include "s3/common/date.h"
#include "s3/common/uri.h"
#include "s3/common/xml.h"
}

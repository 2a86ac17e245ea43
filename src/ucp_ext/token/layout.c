#include "token/layout.h"

#define LAYOUT(dialect, fields)                                                                    \
    {                                                                                              \
        dialect, fields, sizeof(fields) / sizeof((fields)[0])                                      \
    }

static const objrdma_field_t ours[] = {
    {"address", OBJRDMA_FIELD_ADDRESS, 16, 0, UINT64_MAX},
    {"length", OBJRDMA_FIELD_LENGTH, 16, 0, UINT64_MAX},
    {"version", OBJRDMA_FIELD_VERSION, sizeof(OBJRDMA_TOKEN_VERSION) - 1, 0, 0},
    {"rkey", OBJRDMA_FIELD_RKEY, 8, 0, UINT32_MAX},
    {"access", OBJRDMA_FIELD_ACCESS, 1, 1, UCP_OBJRDMA_ACCESS_READ | UCP_OBJRDMA_ACCESS_WRITE},
    {"fabric", OBJRDMA_FIELD_FABRIC, 1, 0, UCP_OBJRDMA_FABRIC_IWARP},
    {"host", OBJRDMA_FIELD_HOST, 32, 0, 0},
    {"port", OBJRDMA_FIELD_PORT, 4, 0, UINT16_MAX},
    {"secret", OBJRDMA_FIELD_SECRET, 16, 0, UINT64_MAX}};

static const objrdma_field_t cuobject[] = {
    {"address", OBJRDMA_FIELD_ADDRESS, 16, 0, UINT64_MAX},
    {"length", OBJRDMA_FIELD_LENGTH, 8, 0, UINT32_MAX},
    {"rkey", OBJRDMA_FIELD_RKEY, 8, 0, UINT32_MAX},
    {"LID", OBJRDMA_FIELD_LID, 4, 0, UINT16_MAX},
    {"DC target number", OBJRDMA_FIELD_QP_NUMBER, 6, 0, 0xffffff},
    {"GID flag", OBJRDMA_FIELD_HAS_GID, 1, 0, 1},
    {"GID", OBJRDMA_FIELD_HOST, 32, 0, 0}};

static const objrdma_field_t hipobject_v3[] = {
    {"host", OBJRDMA_FIELD_HOST, 32, 0, 0},
    {"port", OBJRDMA_FIELD_PORT, 4, 0, UINT16_MAX},
    {"rkey", OBJRDMA_FIELD_RKEY, 8, 0, UINT32_MAX},
    {"address", OBJRDMA_FIELD_ADDRESS, 16, 0, UINT64_MAX},
    {"length", OBJRDMA_FIELD_LENGTH, 16, 0, UINT64_MAX}};

const objrdma_layout_t objrdma_layout_ours = LAYOUT(UCP_OBJRDMA_DIALECT_OBJRDMA, ours);
const objrdma_layout_t objrdma_layout_cuobject = LAYOUT(UCP_OBJRDMA_DIALECT_CUOBJECT, cuobject);
const objrdma_layout_t objrdma_layout_hipobject_v3 =
    LAYOUT(UCP_OBJRDMA_DIALECT_HIPOBJECT_V3, hipobject_v3);

const char *ucp_objrdma_dialect_name(ucp_objrdma_dialect_t dialect)
{
    switch (dialect) {
    case UCP_OBJRDMA_DIALECT_OBJRDMA:
        return "objrdma";
    case UCP_OBJRDMA_DIALECT_CUOBJECT:
        return "cuobject";
    case UCP_OBJRDMA_DIALECT_HIPOBJECT:
        return "hipobject-v2";
    case UCP_OBJRDMA_DIALECT_HIPOBJECT_V3:
        return "hipobject-v3";
    }
    return "unknown";
}

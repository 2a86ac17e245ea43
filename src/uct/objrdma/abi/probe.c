/*
 * Compares our layouts with the loaded libuct's, before it is given anything of ours. A release
 * number does not settle them: vendors ship builds from between two releases. libuct's own calls
 * are run on decoys, which are valid whichever member they read, and show which one that was.
 */
#include "abi/private.h"

#include <stdint.h>

#define QUOTED(text) #text
#define TEXT(number) QUOTED(number)
#define MISMATCH(what)                                                                             \
    "this UCX's " what " is not laid out as in UCX " TEXT(UCT_VERNO_MAJOR) "." TEXT(UCT_VERNO_MINOR)

#define SLOT_OF(type, member) (offsetof(type, member) / sizeof(objrdma_abi_slot_t))
#define AS_SLOT(function)     OBJRDMA_STUB(objrdma_abi_slot_t, function)

enum {
    NUM_SLOTS = 128, /* several times what any of the structures has */
    MARK = 42        /* no status, and no truth value of libuct's */
};

typedef struct {
    objrdma_abi_slot_t slots[NUM_SLOTS];
} table_t;

/* Exported by libuct, and declared in no installed header. */
ucs_status_t uct_iface_estimate_perf(uct_iface_h iface, void *attr);
ucs_status_t uct_ep_query(uct_ep_h ep, void *attr);
int uct_ep_is_connected(uct_ep_h ep, const objrdma_abi_peer_params_t *params);

static int miss(void)
{
    return 0;
}

static int hit(void)
{
    return MARK;
}

static table_t table_with(size_t index, objrdma_abi_slot_t function)
{
    table_t table;

    for (size_t i = 0; i < NUM_SLOTS; ++i) {
        table.slots[i] = i == index ? function : AS_SLOT(miss);
    }
    return table;
}

static bool component_matches(void)
{
    uct_component_attr_t attr = {.field_mask = UCT_COMPONENT_ATTR_FIELD_FLAGS};
    uint64_t decoy[NUM_SLOTS] = {[offsetof(objrdma_abi_component_t, flags) / sizeof(uint64_t)] =
                                     MARK};

    return uct_component_query((uct_component_h)decoy, &attr) == UCS_OK && attr.flags == MARK;
}

/* The key's buffer is the bundle that receives it, so the argument that points there shows. */
static int find_key_argument(void *component, const void *bundle, const void *third,
                             const void *fourth)
{
    (void)component;
    return (OBJRDMA_UCX_SINCE(19) ? fourth : third) == bundle ? MARK : 0;
}

static bool key_unpacking_matches(void)
{
    table_t decoy =
        table_with(SLOT_OF(objrdma_abi_component_t, unpack_key), AS_SLOT(find_key_argument));
    uct_rkey_bundle_t bundle = {0};

    return (int)uct_rkey_unpack((uct_component_h)&decoy, &bundle.rkey, &bundle) == MARK;
}

static bool settings_match(void)
{
    size_t last = 0;

    for (const ucs_config_field_t *field = uct_iface_config_table;
         field->name != NULL && last < sizeof(objrdma_abi_iface_config_t); ++field) {
        if (field->offset != UCS_CONFIG_DEPRECATED_FIELD_OFFSET) {
            last = field->offset;
        }
    }
    return last == sizeof(objrdma_abi_iface_config_t) - sizeof(size_t);
}

/* The cost follows all members that have moved, and lies within every release's structure. */
static ucs_status_t mark_cost(void *md, objrdma_abi_md_attr_t *attr)
{
    (void)md;
    attr->reg_cost.c = MARK;
    return UCS_OK;
}

static bool md_attr_matches(void)
{
    table_t component = {0};
    const table_t ops = table_with(SLOT_OF(objrdma_abi_md_ops_t, query), AS_SLOT(mark_cost));
    objrdma_abi_md_t decoy = {.ops = &ops, .component = &component};
    uct_md_attr_t attr = {0};

    return uct_md_query((uct_md_h)&decoy, &attr) == UCS_OK && attr.reg_cost.c == MARK;
}

static bool md_ops_match(void)
{
    const table_t ops = table_with(SLOT_OF(objrdma_abi_md_ops_t, detect_memory_type), AS_SLOT(hit));
    objrdma_abi_md_t decoy = {.ops = &ops};
    ucs_memory_type_t type = UCS_MEMORY_TYPE_HOST;

    return (int)uct_md_detect_memory_type((uct_md_h)&decoy, &type, sizeof(type), &type) == MARK;
}

/* An endpoint and its iface, whose every word leads to a table. */
typedef struct {
    uct_ep_t ep;
    const table_t *iface[NUM_SLOTS];
    table_t internal_ops, elsewhere;
} ep_decoy_t;

static uct_ep_h ep_with(ep_decoy_t *decoy, size_t index)
{
    decoy->internal_ops = table_with(index, AS_SLOT(hit));
    decoy->elsewhere = table_with(index, AS_SLOT(miss));
    for (size_t i = 0; i < NUM_SLOTS; ++i) {
        decoy->iface[i] = i == SLOT_OF(objrdma_abi_iface_t, internal_ops) ? &decoy->internal_ops
                                                                          : &decoy->elsewhere;
    }
    decoy->ep.iface = (uct_iface_h)decoy->iface;
    return &decoy->ep;
}

static bool internal_ops_match(void)
{
    typedef objrdma_abi_internal_ops_t ops_t;
    objrdma_abi_peer_params_t no_fields = {0};
    ep_decoy_t decoy;

#if OBJRDMA_UCX_SINCE(16)
    if (uct_ep_is_connected(ep_with(&decoy, SLOT_OF(ops_t, ep_is_connected)), &no_fields) != MARK) {
        return false;
    }
#endif
    return (int)uct_ep_query(ep_with(&decoy, SLOT_OF(ops_t, ep_query)), &no_fields) == MARK &&
           (int)uct_iface_estimate_perf(ep_with(&decoy, SLOT_OF(ops_t, estimate_perf))->iface,
                                        &no_fields) == MARK;
}

static bool base_iface_fits(void)
{
    return uct_base_iface_t_class.size > offsetof(objrdma_abi_iface_t, rest) &&
           uct_base_iface_t_class.size <= sizeof(objrdma_abi_iface_t);
}

const char *objrdma_abi_find_mismatch(void)
{
    static const struct {
        bool (*matches)(void);
        const char *otherwise;
    } probes[] = {
        {component_matches, MISMATCH("component")},
        {key_unpacking_matches, MISMATCH("call to unpack a key")},
        {settings_match, MISMATCH("table of settings")},
        {md_attr_matches, MISMATCH("description of a memory domain")},
        {md_ops_match, MISMATCH("table of memory operations")},
        {base_iface_fits, MISMATCH("interface")},
        {internal_ops_match, MISMATCH("table of interface operations")},
    };

    for (size_t i = 0; i < sizeof(probes) / sizeof(probes[0]); ++i) {
        if (!probes[i].matches()) {
            return probes[i].otherwise;
        }
    }
    return NULL;
}

#include "settings.h"

#define MD_FIELD(name)    offsetof(objrdma_md_config_t, name)
#define IFACE_FIELD(name) offsetof(objrdma_iface_config_t, settings.name)

static const char *const path_names[] = {"auto", "rc", "dc", NULL};

ucs_config_field_t objrdma_md_config_table[] = {
    {.name = "SOURCE_ADDRESS",
     .dfl_value = "auto",
     .doc = "The IP addresses that ports may use, in order of preference: a comma-separated list\n"
            "of addresses, subnets (10.1.0.0/16, ::/0) and interface names. A port with no match\n"
            "is left out. \"auto\" takes a port's first IPv4 address, else its first IPv6 address\n"
            "that is not link-local.",
     .offset = MD_FIELD(source_address),
     .parser = UCS_CONFIG_TYPE_STRING},

    {.name = "RCACHE",
     .dfl_value = "try",
     .doc = "Cache memory registrations, on UCX releases whose UCP has no cache of its own.",
     .offset = MD_FIELD(cache_mode),
     .parser = UCS_CONFIG_TYPE_TERNARY},

    {.name = "RECLAIM",
     .dfl_value = "y",
     .doc = "Under a locked-memory limit of 256 MiB or less, unpin the idle registrations of\n"
            "UCP's own cache when the room is needed.",
     .offset = MD_FIELD(reclaims),
     .parser = UCS_CONFIG_TYPE_BOOL},

    {.name = NULL}};

ucs_config_field_t objrdma_iface_config_table[] = {
    {.name = "",
     .dfl_value = "",
     .offset = offsetof(objrdma_iface_config_t, super),
     .parser = UCS_CONFIG_TYPE_TABLE(uct_iface_config_table)},

    {.name = "TIMEOUT",
     .dfl_value = "20s",
     .doc = "How long a peer may stay silent, while connecting or connected, before its endpoints\n"
            "fail. A peer that merely makes no progress calls is not silent.",
     .offset = IFACE_FIELD(timeout),
     .parser = UCS_CONFIG_TYPE_TIME},

    {.name = "PORT_RANGE",
     .dfl_value = "0",
     .doc = "The rdmacm ports that interfaces listen on, one port each. 0 lets the kernel choose.",
     .offset = IFACE_FIELD(port_range),
     .parser = UCS_CONFIG_TYPE_RANGE_SPEC},

    {.name = "TOS",
     .dfl_value = "auto",
     .doc = "The IP type-of-service byte of all traffic: four times the DSCP value.\n"
            "\"auto\" keeps the system's default for the port.",
     .offset = IFACE_FIELD(tos),
     .parser = UCS_CONFIG_TYPE_ULUNITS},

    {.name = "PRECONNECT",
     .dfl_value = "n",
     .doc = "Connect when an endpoint is made, and wait for that, so that its first operation is\n"
            "accepted at once. Otherwise that operation dials, and finds no resources meanwhile.",
     .offset = IFACE_FIELD(preconnects),
     .parser = UCS_CONFIG_TYPE_BOOL},

    {.name = "SEG_SIZE",
     .dfl_value = "8256",
     .doc = "The size of send and receive buffers, rounded up to 64 bytes. It bounds active\n"
            "messages and bcopy operations, and must be the same on both ends.",
     .offset = IFACE_FIELD(seg_size),
     .parser = UCS_CONFIG_TYPE_MEMUNITS},

    {.name = "TX_QUEUE_LEN",
     .dfl_value = "auto",
     .doc = "Operations in flight to one peer. \"auto\" is 256 on DC and for the first four RC\n"
            "connections of an interface, and 64 for later ones.",
     .offset = IFACE_FIELD(tx_queue_len),
     .parser = UCS_CONFIG_TYPE_ULUNITS},

    {.name = "TX_CQ_LEN",
     .dfl_value = "4096",
     .doc = "Operations in flight to all peers of an interface.",
     .offset = IFACE_FIELD(tx_cq_len),
     .parser = UCS_CONFIG_TYPE_UINT},

    {.name = "TX_MAX_BUFS",
     .dfl_value = "1024",
     .doc = "The most send buffers of an interface. They are made as the load demands.",
     .offset = IFACE_FIELD(tx_max_bufs),
     .parser = UCS_CONFIG_TYPE_UINT},

    {.name = "TX_INLINE",
     .dfl_value = "128",
     .doc = "Bytes to carry inside a work request. The device may grant fewer.",
     .offset = IFACE_FIELD(tx_inline),
     .parser = UCS_CONFIG_TYPE_MEMUNITS},

    {.name = "BATCH",
     .dfl_value = "n",
     .doc =
         "Let a burst of operations share a doorbell, and small messages a send. The first to a\n"
         "peer leaves at once; the rest may wait for the next progress, flush or arm.",
     .offset = IFACE_FIELD(batches),
     .parser = UCS_CONFIG_TYPE_BOOL},

    {.name = "SRQ",
     .dfl_value = "try",
     .doc = "Receive through one shared queue. Otherwise, and always on iWARP, each connection\n"
            "has a ring of its own. DC needs the shared queue.",
     .offset = IFACE_FIELD(srq_mode),
     .parser = UCS_CONFIG_TYPE_TERNARY},

    {.name = "RX_QUEUE_LEN",
     .dfl_value = "4096",
     .doc = "The most buffers in the shared receive queue. It starts small and grows with load.",
     .offset = IFACE_FIELD(rx_queue_len),
     .parser = UCS_CONFIG_TYPE_UINT},

    {.name = "RX_WINDOW",
     .dfl_value = "256",
     .doc = "The most active messages that one peer may have on their way to the shared queue.",
     .offset = IFACE_FIELD(rx_window),
     .parser = UCS_CONFIG_TYPE_UINT},

    {.name = "RX_RING_LEN",
     .dfl_value = "64",
     .doc = "The most active messages that one peer may have on their way to its own ring.",
     .offset = IFACE_FIELD(rx_ring_len),
     .parser = UCS_CONFIG_TYPE_UINT},

    {.name = "PATH",
     .dfl_value = "auto",
     .doc = "How bytes travel. \"rc\": a queue pair for each peer. \"dc\": mlx5's dynamically\n"
            "connected transport with every peer that has it, and an error on a device without.\n"
            "\"auto\": RC for the first DC_THRESH peers, then DC where both ends have it.",
     .offset = IFACE_FIELD(path),
     .parser = UCS_CONFIG_TYPE_ENUM(path_names)},

    {.name = "DC_THRESH",
     .dfl_value = "64",
     .doc = "With PATH=auto, the RC connections of an interface beyond which new ones take DC.",
     .offset = IFACE_FIELD(dc_thresh),
     .parser = UCS_CONFIG_TYPE_ULUNITS},

    {.name = "NUM_DCI",
     .dfl_value = "16",
     .doc = "The DC initiators of an interface: how many DC peers it sends to at once. More are\n"
            "made only if all are stuck.",
     .offset = IFACE_FIELD(num_dci),
     .parser = UCS_CONFIG_TYPE_UINT},

    {.name = "RESERVED_QPN",
     .dfl_value = "try",
     .doc = "Name DC connections by reserved queue pair numbers. \"try\" falls back to a dummy\n"
            "queue pair for each, \"yes\" fails instead, and \"no\" always takes the dummy.",
     .offset = IFACE_FIELD(reserved_qpn),
     .parser = UCS_CONFIG_TYPE_TERNARY},

    {.name = NULL}};

ucs_status_t objrdma_settings_check(const objrdma_settings_t *settings, objrdma_fault_t *fault)
{
    const ucs_range_spec_t *ports = &settings->port_range;
    const struct {
        const char *name;
        double value, least, most;
    } bounds[] = {
        {"TIMEOUT", settings->timeout, 0.01, 1e7},
        {"PORT_RANGE", ports->first, ports->last == 0 ? 0 : 1, UINT16_MAX},
        {"PORT_RANGE", ports->last, ports->first, UINT16_MAX},
        {"TOS", settings->tos == UCS_ULUNITS_AUTO ? 0 : (double)settings->tos, 0, UINT8_MAX},
        {"SEG_SIZE", (double)settings->seg_size, 256, 1 << 20},
        {"TX_QUEUE_LEN", (double)objrdma_settings_longest_queue(settings), 2, 1 << 16},
        {"TX_CQ_LEN", settings->tx_cq_len, 2, 1 << 22},
        {"TX_MAX_BUFS", settings->tx_max_bufs, 1, 1 << 22},
        {"TX_INLINE", (double)settings->tx_inline, 0, OBJRDMA_MAX_INLINE},
        {"RX_QUEUE_LEN", settings->rx_queue_len, 4, 1 << 22},
        {"RX_WINDOW", settings->rx_window, 2, 1 << 15},
        {"RX_RING_LEN", settings->rx_ring_len, 2, 1 << 12},
        {"NUM_DCI", settings->num_dci, 1, 1024},
    };

    for (size_t i = 0; i < sizeof(bounds) / sizeof(bounds[0]); ++i) {
        if (!(bounds[i].value >= bounds[i].least && bounds[i].value <= bounds[i].most)) {
            return objrdma_fault(fault, UCS_ERR_INVALID_PARAM,
                                 "%.10g is out of range; check that UCX_OBJRDMA_%s is between "
                                 "%.10g and %.10g",
                                 bounds[i].value, bounds[i].name, bounds[i].least, bounds[i].most);
        }
    }
    return UCS_OK;
}

ucs_status_t objrdma_settings_read(objrdma_settings_t *settings, objrdma_fault_t *fault)
{
    objrdma_iface_config_t config;

    if (objrdma_abi_read_iface_config(&config) != UCS_OK) {
        return objrdma_fault(
            fault, UCS_ERR_INVALID_PARAM,
            "a setting cannot be read; check the UCX_OBJRDMA_* variables against 'ucx_info -f'");
    }
    *settings = config.settings;
    ucs_config_parser_release_opts(&config, objrdma_iface_config_table);
    return objrdma_settings_check(settings, fault);
}

void objrdma_settings_shrink(objrdma_settings_t *settings)
{
    settings->tx_queue_len = settings->tx_cq_len = settings->rx_ring_len = 2;
    settings->rx_queue_len = 4;
    settings->tx_max_bufs = 1;
}

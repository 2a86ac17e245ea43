#include "doctor/checks.h"

#include "base/text.h"

#include <infiniband/verbs.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#define MIB ((size_t)1 << 20)

typedef struct {
    findings_t *findings;
    unsigned active_ports;
    ucp_objrdma_exporter_h exporter; /* of the first usable port */
} survey_t;

static int find_back_end(struct dl_phdr_info *library, size_t size, void *path_p)
{
    (void)size;
    *(const char **)path_p = library->dlpi_name;
    return strstr(library->dlpi_name, "/libuct_objrdma_ucx") != NULL;
}

static bool check_ucx(findings_t *findings)
{
    const char *back_end;
    ucp_config_t *config;

    if (ucp_config_read(NULL, NULL, &config) != UCS_OK) {
        findings_add(findings, "ucx", VERDICT_FAILED, "correct or unset the variable named above",
                     "UCX %s refuses a UCX_ setting", ucp_get_version_string());
        return false;
    }

    const ucs_status_t status = ucp_objrdma_config_prepare(config);
    ucp_config_release(config);
    if (dl_iterate_phdr(find_back_end, &back_end) == 0) {
        findings_add(
            findings, "ucx", VERDICT_FAILED,
            "build objrdma with ./configure --with-ucx=PREFIX for this UCX, and install it",
            "no back end for UCX %s could be loaded", ucp_get_version_string());
        return false;
    }
    if (status != UCS_OK) {
        findings_add(findings, "ucx", VERDICT_FAILED, "correct or unset that setting", "%s",
                     ucp_objrdma_last_error());
        return false;
    }
    findings_add(findings, "ucx", VERDICT_OK, NULL, "UCX %s, with the back end %s",
                 ucp_get_version_string(), back_end);
    return true;
}

static void describe_port(findings_t *findings, ucp_objrdma_exporter_h exporter)
{
    static const char *const fabrics[] = {"InfiniBand", "RoCE", "iWARP"};
    ucp_objrdma_exporter_attr_t port = {.field_mask = UCP_OBJRDMA_EXPORTER_ATTR_FIELD_DEVICE |
                                                      UCP_OBJRDMA_EXPORTER_ATTR_FIELD_ADDRESS |
                                                      UCP_OBJRDMA_EXPORTER_ATTR_FIELD_FABRIC |
                                                      UCP_OBJRDMA_EXPORTER_ATTR_FIELD_FEATURES};

    if (ucp_objrdma_exporter_query(exporter, &port) != UCS_OK) {
        findings_add(findings, "address", VERDICT_FAILED,
                     "install this command and libucp_objrdma from one release", "%s",
                     ucp_objrdma_last_error());
        return;
    }
    findings_add(findings, "address", VERDICT_OK, NULL, "%s is %s, at %.*s", port.device,
                 fabrics[port.fabric], (int)(strrchr(port.address, ':') - port.address),
                 port.address);

    if (!(port.features & UCP_OBJRDMA_FEATURE_DC)) {
        findings_add(
            findings, "dc", VERDICT_NOTE, NULL,
            "%s has no DC, which needs an mlx5 adapter; RC serves all but cuObject's tokens",
            port.device);
        return;
    }
    findings_add(findings, "dc", VERDICT_OK, NULL, "%s has DC", port.device);
    if (port.features & UCP_OBJRDMA_FEATURE_RESERVED_QPN) {
        findings_add(findings, "reserved-qpns", VERDICT_OK, NULL, "%s reserves QPNs", port.device);
    } else {
        findings_add(findings, "reserved-qpns", VERDICT_NOTE,
                     "update the adapter's firmware and rdma-core",
                     "%s reserves no QPNs, so each DC peer costs a dummy queue pair", port.device);
    }
}

static void check_address(survey_t *survey, const char *device, unsigned port)
{
    const ucp_objrdma_exporter_params_t params = {.field_mask = UCP_OBJRDMA_EXPORTER_FIELD_DEVICE |
                                                                UCP_OBJRDMA_EXPORTER_FIELD_PORT,
                                                  .device = device,
                                                  .port = port};
    ucp_objrdma_exporter_h exporter;

    if (ucp_objrdma_exporter_open(&params, &exporter) != UCS_OK) {
        findings_add(survey->findings, "address", VERDICT_WARNING,
                     "if this port is to be used, its network interface ('rdma link' names it) "
                     "needs an address: ip address add ADDRESS/BITS dev INTERFACE",
                     "%s:%u is unusable: %s", device, port, ucp_objrdma_last_error());
        return;
    }
    describe_port(survey->findings, exporter);
    if (survey->exporter == NULL) {
        survey->exporter = exporter;
    } else {
        ucp_objrdma_exporter_close(exporter);
    }
}

static void check_device(survey_t *survey, struct ibv_device *device, bool has_back_end)
{
    const char *name = ibv_get_device_name(device);
    struct ibv_context *context = ibv_open_device(device);
    struct ibv_device_attr attributes = {0};

    if ((context == NULL) || (ibv_query_device(context, &attributes) != 0)) {
        findings_add(survey->findings, "device", VERDICT_WARNING,
                     "give this user, or this container, access to /dev/infiniband",
                     "%s cannot be opened: %m", name);
    }
    for (unsigned port = 1; (context != NULL) && (port <= attributes.phys_port_cnt); ++port) {
        struct ibv_port_attr state = {0};

        if ((ibv_query_port(context, port, &state) != 0) || (state.state != IBV_PORT_ACTIVE)) {
            findings_add(survey->findings, "device", VERDICT_WARNING,
                         "check the cable and 'ip link'; InfiniBand also needs a subnet manager",
                         "%s:%u is not active", name, port);
            continue;
        }
        ++survey->active_ports;
        findings_add(survey->findings, "device", VERDICT_OK, NULL,
                     "%s:%u is active, with an MTU of %u", name, port, 128u << state.active_mtu);
        if (has_back_end) {
            check_address(survey, name, port);
        }
    }
    if (context != NULL) {
        ibv_close_device(context);
    }
}

static void check_devices(survey_t *survey, bool has_back_end)
{
    int count = 0;
    struct ibv_device **devices = ibv_get_device_list(&count);

    for (int i = 0; (devices != NULL) && (i < count); ++i) {
        check_device(survey, devices[i], has_back_end);
    }
    if ((devices == NULL) || (count == 0)) {
        findings_add(survey->findings, "device", VERDICT_FAILED,
                     "load the adapter's driver and rdma_ucm, and install ibverbs-providers; a "
                     "container needs /dev/infiniband. With no adapter: objrdma-run --soft -- "
                     "objrdma doctor",
                     "this machine has no RDMA device");
    } else if (survey->active_ports == 0) {
        findings_add(survey->findings, "device", VERDICT_FAILED, "mend one of the ports above",
                     "no RDMA port is active");
    } else if (has_back_end && (survey->exporter == NULL)) {
        findings_add(survey->findings, "address", VERDICT_FAILED, "mend one of the ports above",
                     "no RDMA port is usable");
    }
    if (devices != NULL) {
        ibv_free_device_list(devices);
    }
}

static bool can_pin(ucp_objrdma_exporter_h exporter, size_t length)
{
    const ucp_objrdma_window_params_t params = {.field_mask = UCP_OBJRDMA_WINDOW_FIELD_LENGTH,
                                                .length = length};
    ucp_objrdma_window_h window;

    return (ucp_objrdma_window_open(exporter, &params, &window) == UCS_OK) &&
           (ucp_objrdma_window_revoke(window, 0) == UCS_OK);
}

/* It tries, because the limit does not bind every process, and is not the only one. */
static void check_locked_memory(findings_t *findings, ucp_objrdma_exporter_h exporter)
{
    static const char mend[] =
        "raise 'ulimit -l': a line '* - memlock unlimited' in /etc/security/limits.conf, "
        "LimitMEMLOCK=infinity for systemd, or --ulimit memlock=-1 for Docker";
    struct rlimit limit = {0};

    getrlimit(RLIMIT_MEMLOCK, &limit);
    const size_text_t allowed = (limit.rlim_cur == RLIM_INFINITY)
                                    ? (size_text_t){"unlimited"}
                                    : text_of_size((double)limit.rlim_cur);
    if (can_pin(exporter, 64 * MIB)) {
        findings_add(findings, "locked-memory", VERDICT_OK, NULL, "64 MiB can be pinned");
    } else if (can_pin(exporter, 2 * MIB)) {
        findings_add(findings, "locked-memory", VERDICT_WARNING, mend,
                     "64 MiB cannot be pinned (ulimit -l: %s), so transfers go in smaller pieces",
                     allowed.text);
    } else {
        findings_add(findings, "locked-memory", VERDICT_FAILED, mend,
                     "2 MiB cannot be pinned (ulimit -l: %s)", allowed.text);
    }
}

bool check_machine(findings_t *findings)
{
    survey_t survey = {.findings = findings};

    check_devices(&survey, check_ucx(findings));
    if (survey.exporter == NULL) {
        return false;
    }
    check_locked_memory(findings, survey.exporter);
    ucp_objrdma_exporter_close(survey.exporter);
    return true;
}

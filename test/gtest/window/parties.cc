#include "parties.h"

#include "ucp/ucp_node.h"

#include <utility>

namespace windows
{

static void must(ucs_status_t status)
{
    require_ok(status, ucp_objrdma_last_error());
}

ucp_objrdma_token_attr_t parse(const std::string &token)
{
    ucp_objrdma_token_attr_t attr = {};

    attr.field_mask = 2 * UCP_OBJRDMA_TOKEN_ATTR_FIELD_HAS_GID - 1;
    must(ucp_objrdma_token_parse(token.c_str(), &attr));
    return attr;
}

std::string forge(const std::string &token, field which, uint64_t value)
{
    std::string forged = token;
    size_t start = 0;

    for (int i = 0; i < static_cast<int>(which); ++i) {
        start = token.find(':', start) + 1;
    }
    for (size_t i = std::min(token.find(':', start), token.size()); i > start; --i, value >>= 4) {
        forged[i - 1] = "0123456789abcdef"[value & 0xf];
    }
    return forged;
}

exporter::exporter(ucp_objrdma_dialect_t dialect, std::optional<uint64_t> dc_key) : dialect(dialect)
{
    scoped_settings device({{"NET_DEVICES", test_device()}}, "UCX_");
    ucp_objrdma_exporter_params_t params = {};

    params.field_mask =
        UCP_OBJRDMA_EXPORTER_FIELD_FLAGS | (dc_key ? UCP_OBJRDMA_EXPORTER_FIELD_DC_KEY : 0);
    params.flags = dialect == UCP_OBJRDMA_DIALECT_OBJRDMA ? 0 : UCP_OBJRDMA_EXPORTER_FLAG_FOREIGN;
    params.dc_key = dc_key.value_or(0);
    must(ucp_objrdma_exporter_open(&params, &handle));
}

exporter::exporter(const ucp_objrdma_exporter_params_t *params)
{
    must(ucp_objrdma_exporter_open(params, &handle));
}

exporter::~exporter()
{
    ucp_objrdma_exporter_close(handle);
}

ucp_objrdma_exporter_attr_t exporter::attr() const
{
    ucp_objrdma_exporter_attr_t attr = {};

    attr.field_mask = 2 * UCP_OBJRDMA_EXPORTER_ATTR_FIELD_FEATURES - 1;
    must(ucp_objrdma_exporter_query(handle, &attr));
    return attr;
}

ucp_objrdma_window_params_t range(void *address, size_t length, unsigned access)
{
    ucp_objrdma_window_params_t params = {};

    params.field_mask = UCP_OBJRDMA_WINDOW_FIELD_LENGTH | UCP_OBJRDMA_WINDOW_FIELD_ACCESS |
                        (address != nullptr ? UCP_OBJRDMA_WINDOW_FIELD_ADDRESS : 0);
    params.address = address;
    params.length = length;
    params.access = access;
    return params;
}

window::window(const exporter &owner, const ucp_objrdma_window_params_t &params)
    : m_dialect(owner.dialect), m_length(params.length)
{
    must(ucp_objrdma_window_open(owner.handle, &params, &handle));
}

window::~window()
{
    if (handle != nullptr) {
        EXPECT_OK(ucp_objrdma_window_revoke(handle, 0));
    }
}

std::string window::token() const
{
    return token(0, m_length);
}

std::string window::token(uint64_t offset, uint64_t length) const
{
    const ucp_objrdma_token_params_t params = {2 * UCP_OBJRDMA_TOKEN_FIELD_LENGTH - 1, m_dialect,
                                               offset, length};
    char text[UCP_OBJRDMA_TOKEN_MAX];

    must(ucp_objrdma_window_token(handle, &params, text, sizeof(text)));
    return text;
}

void window::revoke(uint64_t flags)
{
    must(ucp_objrdma_window_revoke(std::exchange(handle, nullptr), flags));
}

open_memory::open_memory(const exporter &owner, const bytes &contents, unsigned access)
    : mapping(contents), window(owner, range(data, size, access))
{
}

ucp_objrdma_task_params_t task_of(const std::string &token, bytes &buffer, uint64_t id,
                                  uint64_t offset)
{
    ucp_objrdma_task_params_t task = {};

    task.field_mask = UCP_OBJRDMA_TASK_FIELD_TOKEN | UCP_OBJRDMA_TASK_FIELD_BUFFER |
                      UCP_OBJRDMA_TASK_FIELD_ID | UCP_OBJRDMA_TASK_FIELD_OFFSET;
    task.token = token.c_str();
    task.buffer = buffer.data();
    task.length = buffer.size();
    task.id = id;
    task.offset = offset;
    return task;
}

importer::importer(importer_options options)
{
    ucp_config_t *config;
    ucp_params_t context_params = {};
    const ucp_worker_params_t worker_params = {};

    require_ok(ucp_config_read(nullptr, nullptr, &config), "ucp_config_read");
    ucp_config_modify(config, "TLS", options.transports);
    ucp_config_modify(config, "NET_DEVICES", test_device().c_str());
    if (options.is_prepared) {
        must(ucp_objrdma_config_prepare(config));
    }
    context_params.field_mask = UCP_PARAM_FIELD_FEATURES;
    context_params.features = options.features;
    const ucs_status_t status = ucp_init(&context_params, config, &context);
    ucp_config_release(config);
    require_ok(status, "ucp_init");
    const on_throw close_context([&] { ucp_cleanup(context); });
    require_ok(ucp_worker_create(context, &worker_params, &worker), "ucp_worker_create");
    const on_throw close_worker([&] { ucp_worker_destroy(worker); });

    options.params.field_mask |= UCP_OBJRDMA_IMPORTER_FIELD_CONTEXT |
                                 UCP_OBJRDMA_IMPORTER_FIELD_WORKER |
                                 UCP_OBJRDMA_IMPORTER_FIELD_CLOCK;
    options.params.context = context;
    options.params.worker = worker;
    options.params.clock = [](void *time) { return *static_cast<double *>(time); };
    options.params.clock_arg = &now;
    must(ucp_objrdma_importer_create(&options.params, &handle));
}

importer::~importer()
{
    destroy();
    ucp_worker_destroy(worker);
    ucp_cleanup(context);
}

unsigned importer::progress()
{
    return handle != nullptr ? ucp_objrdma_importer_progress(handle) : ucp_worker_progress(worker);
}

void importer::destroy()
{
    ucp_objrdma_importer_destroy(handle);
    handle = nullptr;
}

const ucp_objrdma_task_params_t *importer::recorded(ucp_objrdma_task_params_t &task)
{
    task.field_mask |= UCP_OBJRDMA_TASK_FIELD_CALLBACK;
    task.callback_arg = this;
    task.callback = [](const ucp_objrdma_completion_t *done, void *self) {
        const task_result result = {done->status, done->length, done->via, done->message};

        EXPECT_TRUE(static_cast<importer *>(self)->results.emplace(done->id, result).second);
    };
    return &task;
}

ucs_status_t importer::start_read(ucp_objrdma_task_params_t task)
{
    return ucp_objrdma_task_read(handle, recorded(task));
}

ucs_status_t importer::start_write(ucp_objrdma_task_params_t task)
{
    return ucp_objrdma_task_write(handle, recorded(task));
}

task_result importer::wait(uint64_t id)
{
    WAIT_UNTIL(results.count(id) > 0);
    return results.extract(id).mapped();
}

task_result importer::write(const std::string &token, bytes data, uint64_t offset)
{
    must(start_write(task_of(token, data, 0, offset)));
    return wait();
}

task_result importer::read(const std::string &token, bytes &data)
{
    must(start_read(task_of(token, data)));
    return wait();
}

bytes importer::fetch(const std::string &token)
{
    bytes data = zeros(parse(token).length);
    const task_result result = read(token, data);

    require_ok(result.status, result.message);
    return data;
}

remote::remote(const importer &owner, const std::string &token)
{
    must(ucp_objrdma_import(owner.handle, token.c_str(), &m_handle));
}

remote::~remote()
{
    ucp_objrdma_remote_release(m_handle);
}

ucp_objrdma_remote_attr_t remote::attr() const
{
    ucp_objrdma_remote_attr_t attr = {};

    attr.field_mask = 2 * UCP_OBJRDMA_REMOTE_ATTR_FIELD_MESSAGE - 1;
    must(ucp_objrdma_remote_query(m_handle, &attr));
    return attr;
}

ucs_status_t remote::put_and_flush(const bytes &data) const
{
    const ucp_objrdma_remote_attr_t to = attr();
    const ucs_status_t status =
        finish(ucp_put_nbx(to.ep, data.data(), data.size(), to.address, to.rkey, &DEFAULTS));

    return status != UCS_OK ? status : finish(ucp_ep_flush_nbx(to.ep, &DEFAULTS));
}

ucs_status_t remote::get(bytes &data) const
{
    const ucp_objrdma_remote_attr_t from = attr();

    return finish(
        ucp_get_nbx(from.ep, data.data(), data.size(), from.address, from.rkey, &DEFAULTS));
}

void routed_test::SetUp()
{
    checked_test::SetUp();
    if (GetParam() != route::rc) {
        need_dc();
    }
    if (GetParam() != route::cuobject) {
        path.emplace(settings{{"PATH", GetParam() == route::rc ? "rc" : "dc"}});
    }
    owner = std::make_unique<exporter>(dialect());
    holder = std::make_unique<importer>();
}

void routed_test::TearDown()
{
    holder.reset();
    owner.reset();
    checked_test::TearDown();
}

ucp_objrdma_dialect_t routed_test::dialect()
{
    return GetParam() == route::cuobject ? UCP_OBJRDMA_DIALECT_CUOBJECT
                                         : UCP_OBJRDMA_DIALECT_OBJRDMA;
}

ucp_objrdma_via_t routed_test::via()
{
    return GetParam() == route::rc ? UCP_OBJRDMA_VIA_RC : UCP_OBJRDMA_VIA_DC;
}

void routed_test::need_our_dialect()
{
    need(GetParam() != route::cuobject, "cuObject's tokens lack this");
}

void PrintTo(route way, std::ostream *stream)
{
    *stream << (way == route::rc ? "rc" : way == route::dc ? "dc" : "cuobject");
}

} // namespace windows

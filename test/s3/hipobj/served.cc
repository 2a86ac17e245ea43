#include "served.h"

#include <utility>

extern "C" {
#include "s3/common/date.h"
#include "s3/common/sigv4.h"
#include "s3/common/xml.h"
}

namespace hipobj_tests
{

static constexpr const char *SECRET_KEY = "secret";

static size_t take_header(char *line, size_t, size_t length, void *headers)
{
    s3_fields_add_line(static_cast<fields *>(headers), line, length);
    return length;
}

static size_t take_body(char *data, size_t, size_t length, void *body)
{
    static_cast<bytes *>(body)->append(data, length);
    return length;
}

call::call(const std::string &method, const std::string &url, const std::string &path,
           fields headers, const char *access_key, const bytes &content)
{
    const s3_sigv4_request_t request{method.c_str(), path.c_str(), nullptr,
                                     nullptr,        nullptr,      S3_UNSIGNED_PAYLOAD};
    s3_signer_t signer;

    s3_fields_add(&headers, "host", url.substr(url.rfind('/') + 1).c_str());
    require(s3_signer_init(&signer, SECRET_KEY, s3_date_now(), "us-east-1", "s3") &&
                s3_sigv4_authorize(&signer, access_key, &request, &headers),
            "signing");
    for (size_t i = 0; i < headers.count; ++i) {
        const std::string line = headers.items[i].name + std::string(": ") + headers.items[i].value;

        m_headers = curl_slist_append(m_headers, line.c_str());
    }

    curl_easy_setopt(m_easy, CURLOPT_URL, (url + path).c_str());
    curl_easy_setopt(m_easy, CURLOPT_PROXY, "");
    curl_easy_setopt(m_easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(m_easy, CURLOPT_CUSTOMREQUEST, method.c_str());
    curl_easy_setopt(m_easy, CURLOPT_HTTPHEADER, m_headers);
    curl_easy_setopt(m_easy, CURLOPT_POSTFIELDSIZE, long(content.size()));
    curl_easy_setopt(m_easy, CURLOPT_COPYPOSTFIELDS, content.data());
    curl_easy_setopt(m_easy, CURLOPT_HEADERFUNCTION, take_header);
    curl_easy_setopt(m_easy, CURLOPT_HEADERDATA, &m_reply.headers);
    curl_easy_setopt(m_easy, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(m_easy, CURLOPT_WRITEDATA, &body);
    curl_multi_add_handle(m_multi, m_easy);
}

call::~call()
{
    curl_multi_remove_handle(m_multi, m_easy);
    curl_easy_cleanup(m_easy);
    curl_multi_cleanup(m_multi);
    curl_slist_free_all(m_headers);
}

unsigned call::progress()
{
    curl_multi_perform(m_multi, &m_running);
    return 0;
}

bool call::has_ended() const
{
    return m_running == 0;
}

reply call::wait()
{
    const char *why;
    long status = 0;

    WAIT_UNTIL(has_ended());
    curl_easy_getinfo(m_easy, CURLINFO_RESPONSE_CODE, &status);
    m_reply.status = status;

    s3_xml_t *error = status >= 400 ? s3_xml_parse(body.data(), body.size(), &why) : nullptr;
    if (error != nullptr) {
        m_reply.code = s3_xml_text(error, "Code");
        m_reply.message = s3_xml_text(error, "Message");
        s3_xml_free(error);
    }
    return m_reply;
}

void served_test::start(const hipobj_server_params_t &limits, const char *networks)
{
    gateway_params_t params{};

    params.listen = "127.0.0.1:0";
    params.storage = m_shelf.storage();
    params.access_key = ACCESS_KEY;
    params.secret_key = SECRET_KEY;
    params.max_connections = GATEWAY_DEFAULT_CONNECTIONS;
    params.timeout = 3600;
    params.hipobj = &limits;
    params.networks = networks;
    params.log = [](const char *) {};
    m_gateway = gateway_create(&params);
    require(m_gateway != nullptr, ucp_objrdma_last_error());
    m_url = gateway_url(m_gateway);
}

void served_test::stop()
{
    if (m_gateway != nullptr) {
        gateway_destroy(std::exchange(m_gateway, nullptr));
    }
}

void served_test::TearDown()
{
    stop();
    EXPECT_EQ(0, m_shelf.open_handles);
    pairing_test::TearDown();
}

uint64_t served_test::metric(const std::string &name) const
{
    const std::string start = "\nobjrdma_s3_hipobj_" + name + " ";
    const bytes text = fetch("/.objrdma/metrics");

    require(text.find(start) != bytes::npos, "finding the metric " + name);
    return std::stoull(text.substr(text.find(start) + start.size()));
}

std::unique_ptr<call> served_test::send(const std::string &path, const fields &headers,
                                        const char *access_key) const
{
    return std::make_unique<call>("POST", m_url, path, headers, access_key);
}

reply served_test::post(const std::string &path, const fields &headers) const
{
    return send(path, headers)->wait();
}

void served_test::run(exchange &client) const
{
    std::unique_ptr<call> current;

    client.run_until([&] {
        fields headers;

        if (const char *path = hipobj_exchange_next_request(&client, &headers)) {
            current = send(path, headers);
        } else if (current != nullptr && current->has_ended()) {
            client.take(std::exchange(current, nullptr)->wait());
        }
        return hipobj_exchange_has_ended(&client);
    });
}

void served_test::store(const std::string &key, const bytes &data) const
{
    const reply answer = call("PUT", m_url, "/bucket/" + key, fields(), ACCESS_KEY, data).wait();

    require(answer.status == 200, "storing: " + answer.message);
}

bytes served_test::stored(const std::string &key) const
{
    return fetch("/bucket/" + key);
}

bytes served_test::fetch(const std::string &path) const
{
    call get("GET", m_url, path, fields(), ACCESS_KEY);

    require(get.wait().status == 200, "fetching " + path);
    return get.body;
}

} // namespace hipobj_tests

/* A gateway in this process, and signed requests to it. */
#pragma once

#include "parties.h"
#include "shelf.h"

#include <curl/curl.h>

#include <memory>

extern "C" {
#include "s3/gateway/hipobj_server.h"
}

namespace hipobj_tests
{

/** A request that advances in every wait. Destroying it hangs up. */
class call : public progress_source
{
public:
    call(const std::string &method, const std::string &url, const std::string &path, fields headers,
         const char *access_key, const bytes &content = "");
    ~call() override;

    unsigned progress() override;
    bool has_ended() const;
    reply wait();

    bytes body;

private:
    CURLM *const m_multi = curl_multi_init();
    CURL *const m_easy = curl_easy_init();
    curl_slist *m_headers = nullptr;
    int m_running = 1;
    reply m_reply;
};

class served_test : public pairing_test
{
protected:
    static constexpr const char *ACCESS_KEY = "tester";

    void TearDown() override;

    void start(const hipobj_server_params_t &limits, const char *networks);
    void stop();
    uint64_t metric(const std::string &name) const;

    std::unique_ptr<call> send(const std::string &path, const fields &headers,
                               const char *access_key = ACCESS_KEY) const;
    reply post(const std::string &path, const fields &headers) const;

    /** Drives our client to its end. */
    void run(exchange &client) const;

    /** By plain HTTP. The key is percent-encoded. */
    void store(const std::string &key, const bytes &data) const;
    bytes stored(const std::string &key) const;

private:
    bytes fetch(const std::string &path) const;

    shelf m_shelf;
    std::string m_url;
    gateway_t *m_gateway = nullptr;
};

} // namespace hipobj_tests

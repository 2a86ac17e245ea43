/* An S3 server in memory, which treats tokens as one of the known programs does. */
#pragma once

#include "s3_headers.h"
#include "web_server.h"

#include <optional>

namespace client_tests
{

enum class manner {
    FAITHFUL,      /* as the draft has it */
    SEAWEEDFS,     /* ignores tokens and checksums: a token PUT empties the object */
    MINIO,         /* ignores tokens, and holds a checksum against the empty body */
    DRAFT_DECLINE, /* declines with 200 and the reply 501 */
    ELBENCHO_OFF,  /* declines with 501, even a GET */
    CEPH_OFF,      /* 500 */
    ELBENCHO,      /* a range has the status 200, and no Content-Range or ETag */
    VERSITYGW,     /* declines parts, and replies 200 to ranges */
    AISTOR         /* says nothing of a good PUT */
};

/* Reads and writes the windows of tokens. */
class token_holder
{
public:
    token_holder();
    token_holder(const token_holder &) = delete;
    token_holder &operator=(const token_holder &) = delete;
    ~token_holder();

    std::optional<bytes> read(const std::string &token);
    bool write(const std::string &token, bytes data);

private:
    bool run(decltype(ucp_objrdma_task_read) *start, const std::string &token, bytes &data);

    ucp_context_h m_context = nullptr;
    ucp_worker_h m_worker = nullptr;
    ucp_objrdma_importer_h m_importer = nullptr;
};

class mock_s3 : public web_server
{
public:
    using hook = std::function<std::optional<web_reply>(const web_request &)>;

    /* What it would answer. A hook may call it. */
    web_reply act(const web_request &request);
    token_holder &holder();

    void store(const std::string &path, const bytes &data);

    /* Each request in a word, such as "PUT+" for one with a token, or "part". */
    std::string trace() const;

    manner acts_as = manner::FAITHFUL;
    hook intercept;
    std::map<std::string, bytes> objects;
    std::vector<bytes> history; /* all that any object has ever held */
    std::map<std::string, std::map<unsigned, bytes>> uploads;

protected:
    web_reply answer(const web_request &request) override;

private:
    bool moves_bytes(const web_request &request) const;
    std::optional<web_reply> refuse_token(const web_request &request) const;
    web_reply get(const web_request &request);
    web_reply put(const web_request &request);
    web_reply upload(const web_request &request);

    std::optional<token_holder> m_holder;
    unsigned m_upload_count = 0;
};

web_reply s3_error(unsigned status, const std::string &code);
std::string crc32c_text(const bytes &data);
std::string etag_of(const bytes &data);

} // namespace client_tests

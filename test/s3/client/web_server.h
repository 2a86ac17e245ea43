/* An HTTP server on loopback that waits drive, so that a test decides what happens in which order.
 */
#pragma once

#include "common/bytes.h"
#include "common/wait.h"

#include <list>
#include <map>

namespace client_tests
{

using names = std::map<std::string, std::string>;

struct web_request {
    std::string method;
    std::string path; /* decoded */
    names query;
    names headers; /* in lower case */
    bytes body;

    std::string header(const std::string &name) const;
    std::string token() const;
};

struct web_reply {
    enum {
        SILENCE = 0,
        HANG_UP = 1
    };

    unsigned status = 200;
    names headers = {};
    bytes body = {};
};

class web_server : public progress_source
{
public:
    web_server();
    ~web_server() override;
    unsigned progress() override;

    std::string url;
    std::vector<web_request> requests;

protected:
    virtual web_reply answer(const web_request &request) = 0;

private:
    struct connection {
        int fd;
        bytes input = {};
        bytes output = {};
        bool has_continued = false;
    };

    bool serve(connection &peer);
    bool take_request(connection &peer);

    int m_listener;
    std::list<connection> m_connections;
};

} // namespace client_tests

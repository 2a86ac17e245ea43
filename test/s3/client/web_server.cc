#include "web_server.h"

#include "s3_headers.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sstream>
#include <unistd.h>

namespace client_tests
{

std::string web_request::header(const std::string &name) const
{
    return headers.count(name) ? headers.at(name) : "";
}

std::string web_request::token() const
{
    return header("x-amz-rdma-token");
}

web_server::web_server() : m_listener(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0))
{
    sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
    auto *const any = reinterpret_cast<sockaddr *>(&address);
    socklen_t size = sizeof(address);
    const int yes = 1;

    require(setsockopt(m_listener, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof(yes)) == 0 &&
                bind(m_listener, any, size) == 0 && listen(m_listener, 256) == 0 &&
                getsockname(m_listener, any, &size) == 0,
            "listening on loopback");
    url = "http://127.0.0.1:" + std::to_string(ntohs(address.sin_port));
}

web_server::~web_server()
{
    for (const connection &peer : m_connections) {
        close(peer.fd);
    }
    close(m_listener);
}

static web_request parse_head(const std::string &head)
{
    std::istringstream lines(head);
    std::string target, line;
    web_request request;
    s3_fields_t query = {};

    lines >> request.method >> target;
    std::getline(lines, line);
    while (std::getline(lines, line)) {
        std::string name = line.substr(0, line.find(':'));

        for (char &letter : name) {
            letter = char(tolower(letter));
        }
        request.headers[name] = line.substr(name.size() + 2, line.find('\r') - name.size() - 2);
    }

    const size_t mark = std::min(target.find('?'), target.size());
    require(s3_query_parse(target.c_str() + mark + (mark < target.size()), &query), "a query");
    for (size_t i = 0; i < query.count; ++i) {
        request.query[query.items[i].name] = query.items[i].value;
    }
    s3_fields_free(&query);
    target.resize(mark);
    require(s3_uri_decode_path(target.data()), "a path");
    request.path = target.substr(0, target.find('\0'));
    return request;
}

static bytes format_reply(const web_request &request, web_reply reply)
{
    bytes text = "HTTP/1.1 " + std::to_string(reply.status) + " Mock\r\n";

    reply.headers.emplace("Content-Length", std::to_string(reply.body.size()));
    for (const auto &[name, value] : reply.headers) {
        text.append(name).append(": ").append(value).append("\r\n");
    }
    return text + "\r\n" + (request.method == "HEAD" ? "" : reply.body);
}

/* Returns false to hang up. */
bool web_server::take_request(connection &peer)
{
    const size_t end = peer.input.find("\r\n\r\n");

    if (end == bytes::npos) {
        return true;
    }

    web_request request = parse_head(peer.input.substr(0, end));
    const size_t length = std::stoul("0" + request.header("content-length"));

    if (peer.input.size() < end + 4 + length) {
        if (!std::exchange(peer.has_continued, true) && request.headers.count("expect")) {
            peer.output += "HTTP/1.1 100 Continue\r\n\r\n";
        }
        return true;
    }
    request.body = peer.input.substr(end + 4, length);
    peer.input.erase(0, end + 4 + length);
    peer.has_continued = false;
    requests.push_back(request);

    const web_reply reply = answer(request);
    if (reply.status > web_reply::HANG_UP) {
        peer.output += format_reply(request, reply);
    }
    return reply.status != web_reply::HANG_UP;
}

bool web_server::serve(connection &peer)
{
    char buffer[65536];
    ssize_t count;

    while ((count = recv(peer.fd, buffer, sizeof(buffer), 0)) > 0) {
        peer.input.append(buffer, count);
    }
    if (count == 0 || errno != EAGAIN || !take_request(peer)) {
        return false;
    }
    count = send(peer.fd, peer.output.data(), peer.output.size(), MSG_NOSIGNAL);
    peer.output.erase(0, std::max<ssize_t>(count, 0));
    return true;
}

unsigned web_server::progress()
{
    const size_t before = requests.size();

    for (int fd; (fd = accept4(m_listener, nullptr, nullptr, SOCK_NONBLOCK)) >= 0;) {
        m_connections.push_back({fd});
    }
    m_connections.remove_if(
        [this](connection &peer) { return !serve(peer) && close(peer.fd) == 0; });
    return requests.size() - before;
}

} // namespace client_tests

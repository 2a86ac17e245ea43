/* Either side of a control connection, saying whatever a test tells it to. */
#pragma once

#include "object/message.h"
#include "parties.h"

#include <deque>

bytes encoded(const objrdma_wire_message_t &message);

class raw_party : public progress_source
{
public:
    /** Listens on loopback, or else connects to a server there. */
    explicit raw_party(const std::string &server = "");
    ~raw_party() override;
    unsigned progress() override;

    void send_bytes(const bytes &message, unsigned flags = UCP_AM_SEND_FLAG_EAGER,
                    const bytes &header = "");

    /** With no progress, so that nothing is read. `header` must outlive the endpoint's sends. */
    void send_and_forget(const bytes &header, unsigned flags);

    /** In the current session. */
    void send(objrdma_wire_message_t message);

    /** The result lives as long as this party. A challenge sets the session. */
    objrdma_wire_message_t receive();

    /** The next message's header and payload, as they came. */
    std::pair<bytes, bytes> receive_bytes();

    bool has_mail() const;

    std::string address;
    objrdma_session_id_t session = {};
    ucs_status_t error = UCS_OK;

private:
    void connect(ucp_ep_params_t params);
    void listen(const ucs_sock_addr_t &socket);

    ucp_context_h m_context = nullptr;
    ucp_worker_h m_worker = nullptr;
    ucp_listener_h m_listener = nullptr;
    ucp_ep_h m_ep = nullptr;
    std::deque<std::pair<bytes, bytes>> m_mail;
    size_t m_read = 0;
};

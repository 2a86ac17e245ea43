/* Many processes that connect at the same moment. */

#include "fixture.h"

#include <list>

constexpr unsigned MESSAGES_EACH = 8;

/** Waits for the test's next word without spinning, since a crowd has few processors. */
static bytes sleep_until_told(const channel &test, node *worker = nullptr)
{
    while (!readable(test.descriptor, (worker != nullptr) ? 5 : DEADLINE_MS)) {
        while ((worker != nullptr) && (worker->progress() > 0)) {
        }
    }
    return test.read();
}

static std::string check_inbox(node &self, const std::vector<uint8_t> &senders)
{
    const std::vector<bytes> arrived = self.receive(senders.size() * MESSAGES_EACH);
    std::string wrong;

    for (const uint8_t sender : senders) {
        wrong += difference(numbered_messages(MESSAGES_EACH, sender), sent_by(sender, arrived));
    }
    return wrong;
}

/**
 * Dials every address that it is given, and sends there. softnic holds its requests until all
 * members have made theirs. It is told whose messages to expect, and says what was wrong with them.
 */
static const peer_role crowd_member("member", [](const channel &test) {
    const uint8_t number = test.read().at(0);
    node self;
    std::list<endpoint> endpoints;
    std::optional<nic::fault> hold;
    const nic::growth held("faults_fired");

    logged::start_collecting();
    test.write(self.address.wire);
    const bytes addresses = sleep_until_told(test);
    if (nic::is_soft()) {
        hold.emplace("cm_request hold count=all");
    }
    for (size_t at = 0; at < addresses.size(); at += self.address.wire.size()) {
        endpoints.emplace_back(self, iface_address{addresses.substr(at, self.address.wire.size())});
    }
    const auto send_all = [&] {
        for (endpoint &ep : endpoints) {
            for (const bytes &message : numbered_messages(MESSAGES_EACH, number)) {
                ep.send_or_queue(message);
            }
        }
    };
    if (hold) {
        send_all();
        WAIT_UNTIL(held() == static_cast<int64_t>(endpoints.size()));
    }
    test.write("ready");

    const bytes senders = sleep_until_told(test);
    hold ? hold->disarm() : send_all();
    sleep_until_told(test, &self);
    for (endpoint &ep : endpoints) {
        require_ok(ep.flush(), "flushing");
    }
    const std::string wrong = check_inbox(self, {senders.begin(), senders.end()});
    test.write(wrong + logged::unclaimed());
    sleep_until_told(test, &self);
});

namespace
{

struct crowd {
    explicit crowd(unsigned size)
    {
        for (unsigned index = 0; index < size; ++index) {
            numbers.push_back(index);
            members.emplace_back(crowd_member).link.write({static_cast<char>(index)});
        }
        for (const peer_process &member : members) {
            addresses.push_back(member.link.read());
        }
    }

    void tell_all(const bytes &message) const
    {
        for (const peer_process &member : members) {
            member.link.write(message);
        }
    }

    void expect_all_say(const bytes &answer) const
    {
        for (const peer_process &member : members) {
            EXPECT_EQ(answer, member.link.read());
        }
    }

    std::list<peer_process> members;
    std::vector<uint8_t> numbers;
    std::vector<bytes> addresses;
};

} // namespace

class net_crowd : public path_test
{
protected:
    void SetUp() override
    {
        path_test::SetUp();
        need_locked_memory(256 * MIB);
    }
};

ON_BOTH_PATHS(net_crowd);

TEST_P(net_crowd, of_64_processes_connects_to_one_at_once)
{
    node hub;
    const crowd callers(64);
    const nic::growth accepted("cm_accepts");
    std::optional<nic::fault> hold;

    if (nic::is_soft()) {
        hold.emplace("cm_reply hold count=all");
    }
    callers.tell_all(hub.address.wire);
    callers.expect_all_say("ready");
    callers.tell_all("");
    if (hold) {
        WAIT_UNTIL(accepted() == 64); /* every handshake is now half done */
        hold->disarm();
    }

    EXPECT_EQ("", check_inbox(hub, callers.numbers));
    expect_the_path_under_test();
    callers.tell_all("finish");
    callers.expect_all_say("");
}

TEST_P(net_crowd, of_16_processes_connects_all_to_all)
{
    const crowd ranks(16);
    bytes everyone;

    for (const bytes &address : ranks.addresses) {
        everyone += address;
    }
    ranks.tell_all(everyone);
    ranks.expect_all_say("ready");
    ranks.tell_all({ranks.numbers.begin(), ranks.numbers.end()});
    ranks.tell_all("finish");
    ranks.expect_all_say("");
}

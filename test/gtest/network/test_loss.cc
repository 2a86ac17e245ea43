/* Lost packets, on the kernel's devices. */

#include "cable.h"
#include "fixture.h"
#include "object/parties.h"

class net_loss : public checked_test_with<unsigned>
{
protected:
    void SetUp() override
    {
        checked_test::SetUp();
        link.emplace();
        link->lose(GetParam());
    }

    /** Chance decides what is lost, so this goes on until something was. */
    void repeat_until_packets_are_lost(const std::function<void()> &round)
    {
        const unsigned long before = link->packets_lost();

        wait_until(
            [&] {
                round();
                return HasFailure() || (link->packets_lost() >= before + 2);
            },
            "lost packets");
    }

    std::optional<cable> link;
};

INSTANTIATE_TEST_SUITE_P(, net_loss, testing::Values(1U, 5U), testing::PrintToStringParamName());

TEST_P(net_loss, changes_no_byte_of_messages_puts_and_gets)
{
    const size_t size = 512 * KIB / GetParam();
    node_pair pair({}, link->far_end);
    region near(pair.sender.memory, zeros(size)), far(pair.receiver.memory, zeros(size));
    uint64_t seed = 0;

    repeat_until_packets_are_lost([&] {
        const std::vector<bytes> messages = numbered_messages(300 / GetParam());

        pair.ep.send_all(messages);
        EXPECT_SAME(messages, pair.receiver.receive(messages.size()));
    });
    repeat_until_packets_are_lost([&] {
        near.write(pattern(size, ++seed));
        EXPECT_OK(pair.ep.run_and_flush({op::put_zcopy, {near.whole()}, far.remote()}));
        EXPECT_SAME(pattern(size, seed), far.contents());
    });
    repeat_until_packets_are_lost([&] {
        far.write(pattern(size, ++seed));
        EXPECT_OK(pair.ep.start({op::get_zcopy, {near.whole()}, far.remote()}).wait());
        EXPECT_SAME(pattern(size, seed), near.contents());
    });
}

TEST_P(net_loss, changes_no_byte_of_an_object)
{
    const std::string adapter = adapter_of(link->far_end.device);
    const ucp_objrdma_exporter_params_t far = exporter_on(adapter);
    const object_server server;
    const object_client client(server.address, [&](auto &params) { params.exporter = &far; });

    repeat_until_packets_are_lost(
        [&] { EXPECT_EQ("", client.round_trip("key", 400 * KIB / GetParam())); });
}

/* Bad frames that take a real sender to make. cm/test_wire.cc has the others. */

#include "cm/fake_peer.h"
#include "cm/wire.h"
#include "fixture.h"

using net_bad_frame = checked_test;

TEST_F(net_bad_frame, on_dc_is_refused_and_the_target_lives)
{
    need_dc();
    const node_options dc{{"PATH", "dc"}};
    node_pair healthy(dc);
    node rogue(dc.with("SEG_SIZE", "16384"));
    region large(rogue.memory, pattern(12 * KIB));

    /* The receiver's own hello names its DC target. A fake peer passes it on, with two lies. */
    fake_peer listener(healthy.receiver.address), relay(healthy.receiver.address);
    endpoint to_listener(healthy.receiver, listener.address);
    ASSERT_OK(to_listener.check());
    bytes reply = hello::with(listener.take_request(), hello::FLAGS, {1});
    to_listener.destroy();
    reply = hello::with(reply, hello::SOURCE, relay.address.instance());
    reply = hello::with(reply, hello::SEGMENT_UNITS, {1, 0});
    reply = hello::with(reply, hello::CONNECTION, pattern(4));

    endpoint ep(rogue, relay.address);
    ASSERT_OK(ep.check());
    relay.take_request();
    relay.accept(reply);
    ASSERT_OK(ep.send("for no connection"));
    ASSERT_OK(ep.flush());
    EXPECT_WORKS(healthy);

    EXPECT_LT(ep.run_and_flush({op::am_bcopy, {large.whole()}}), UCS_OK);
    expect_failure(ep, UCS_ERR_IO_ERROR, relay.address);
    WAIT_UNTIL(logged::notes({"longer than a segment", "bad frames so far: 1)"}) == 1);
    EXPECT_WORKS(healthy);
}

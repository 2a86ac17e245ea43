/*
 * Whole uses of the product, from opening to closing. A call that fails cleanly throws, after all
 * has been closed. A wrong byte fails the test. `timeout` is the library's, in seconds.
 */
#pragma once

namespace scenario
{

/** Two ifaces that dial each other. */
void uct(double timeout);

/** Tag messages, put and get. */
void ucp(double timeout);

/** An exporter, a window, and tasks of an importer. */
void window(double timeout);

/** Put, get and list. */
void object(double timeout);

/** Appends to a client that the worker reaches through a window, or in its own memory. */
void rdmo(double timeout);
void rdmo_inside(double timeout);

/** Two queue pairs that are paired by hand. */
void pair(double timeout);

} // namespace scenario

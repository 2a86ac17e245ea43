/* A peer in a process of its own, for tests that kill, stop or cut off their peer. */
#pragma once

#include "bytes.h"

#include <sys/types.h>

/** Whole messages between a test and its peer process. */
class channel
{
public:
    explicit channel(int descriptor);
    void write(const bytes &message) const;
    bytes read() const;

    /** Drives this process's workers until there is a message or the other side has gone. */
    bool wait_for_message() const;

    int descriptor;
};

/** Names the main function of a peer process. Define one as a global. */
class peer_role
{
public:
    using function = void (*)(const channel &test);

    peer_role(const char *name, function main) noexcept;

    /** Plays the role that the command line names, if it names one. */
    static bool play(int argc, char **argv);

    const char *const name;

private:
    function m_main;
    const peer_role *m_next;
};

/** This program again, because UCX does not survive a bare fork. It ends with this object. */
class peer_process
{
public:
    explicit peer_process(const peer_role &role);
    peer_process(const peer_process &) = delete;
    ~peer_process();

    void kill();

    /** Returns once every thread of the process has stopped. */
    void stop() const;

    pid_t pid = 0;
    channel link{-1};
};

#include "peer_process.h"

#include "../../softnic/suspend.h"
#include "wait.h"

#include <csignal>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static const char ROLE_OPTION[] = "--peer";
static const peer_role *roles;

channel::channel(int descriptor) : descriptor(descriptor)
{
}

void channel::write(const bytes &message) const
{
    /* The extra byte tells an empty message from the end of the stream. */
    require(send(descriptor, message.c_str(), message.size() + 1, MSG_NOSIGNAL) > 0,
            "writing to the other process");
}

bytes channel::read() const
{
    bytes message = zeros(64 * KIB);

    wait_until([&] { return readable(descriptor, 0); }, "the other process");
    ssize_t length = recv(descriptor, message.data(), message.size(), 0);
    require(length > 0, "reading from the other process");
    return message.substr(0, length - 1);
}

bool channel::wait_for_message() const
{
    char first;

    while (!readable(descriptor, 0)) {
        progress_all();
    }
    return recv(descriptor, &first, 1, MSG_PEEK) > 0;
}

peer_role::peer_role(const char *name, function main) noexcept
    : name(name), m_main(main), m_next(roles)
{
    roles = this;
}

bool peer_role::play(int argc, char **argv)
{
    if ((argc != 3) || (std::string(argv[1]) != ROLE_OPTION)) {
        return false;
    }

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (const peer_role *role = roles; role != nullptr; role = role->m_next) {
        if (std::string(argv[2]) == role->name) {
            role->m_main(channel(STDIN_FILENO));
            return true;
        }
    }
    return false;
}

peer_process::peer_process(const peer_role &role)
{
    int ends[2];
    require(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0, "socketpair");

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);

    const char *arguments[] = {"objrdma_gtest", ROLE_OPTION, role.name, nullptr};
    int error = posix_spawn(&pid, "/proc/self/exe", &actions, nullptr,
                            const_cast<char **>(arguments), environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    link.descriptor = ends[0];
    require(error == 0, "starting a peer process");
}

peer_process::~peer_process()
{
    kill();
    close(link.descriptor);
}

void peer_process::kill()
{
    if (pid > 0) {
        ::kill(pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(pid, nullptr, 0));
        pid = 0;
    }
}

void peer_process::stop() const
{
    require((pid > 0) && (suspend_process(pid) == 0), "stopping the peer");

    /* A peer that has ended instead stays unreaped, so that kill() hits no other process. */
    siginfo_t change = {};
    TEMP_FAILURE_RETRY(waitid(P_PID, pid, &change, WSTOPPED | WEXITED | WNOWAIT));
    require(change.si_code == CLD_STOPPED, "waiting for the peer to stop");
}

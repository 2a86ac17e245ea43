/*
 * Usage: objrdma-run [--soft=PROFILE] -- objrdma_gtest [GTEST_OPTION...]
 * OBJRDMA_TEST_DEVICE=<ibdev>:<port> picks the device. UCX_LOG_LEVEL=diag shows the log lines.
 */

#include "peer_process.h"
#include "test.h"

#include <sys/resource.h>

static void raise_limit(int resource)
{
    rlimit limit = {};

    if (getrlimit(resource, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(resource, &limit);
    }
}

static int run(int argc, char **argv)
{
    raise_limit(RLIMIT_NOFILE);
    raise_limit(RLIMIT_MEMLOCK);
    nic::reset();
    if (peer_role::play(argc, argv)) {
        return EXIT_SUCCESS;
    }

    testing::InitGoogleTest(&argc, argv);
    if (!testing::GTEST_FLAG(list_tests)) {
        printf("Testing on %s\n", test_device().c_str());
        setenv("OBJRDMA_TEST_DEVICE", test_device().c_str(), 1); /* for peer processes */
        logged::start_collecting();
    }
    return RUN_ALL_TESTS();
}

int main(int argc, char **argv)
{
    try {
        return run(argc, argv);
    } catch (const std::exception &error) {
        fprintf(stderr, "objrdma_gtest: %s\n", error.what());
        return EXIT_FAILURE;
    }
}

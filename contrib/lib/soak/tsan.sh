# shellcheck shell=bash disable=SC2034 # The arguments are for the scripts that source this.
# ThreadSanitizer, for contrib/soak and contrib/check.

tsan_arguments=(--disable-s3 ac_cv_header_gtest_gtest_h=no
    "CFLAGS=-O1 -g -fsanitize=thread" LDFLAGS=-fsanitize=thread)

# Prints the words, one on each line, that must go before a command that starts such programs;
# configure is one. GCC 12's runtime fails where the kernel randomizes more than 28 address bits.
tsan_wrapper() {
    local no_random_addresses=0x40000
    if (((0x$(</proc/self/personality) & no_random_addresses) == 0)) && setarch -R true 2>/dev/null; then
        printf '%s\n' setarch -R
    fi
}

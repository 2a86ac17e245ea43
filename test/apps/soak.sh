#!/bin/bash
# Soaks for a minute, and checks that contrib/soak counts what is planted and repeats a schedule.
# usage: test/apps/soak.sh BUILD [UCX_PREFIX]
# shellcheck disable=SC2317 # The cases are called through run_case.
set -u
build=$(readlink -f "${1:?usage: test/apps/soak.sh BUILD [UCX_PREFIX]}") ucx=${2:-}
soak=$(readlink -f "$(dirname "$0")/../../contrib/soak")
# shellcheck source=test/apps/cases.sh
. "$(dirname "$0")/cases.sh"

# soak_ends STATUS ARGUMENT...: sets 'verdict' to its last line.
soak_ends() {
    local status=0
    "$soak" --build "$build" "${@:2}" >report.log 2>faults.log || status=$?
    expect_equal "$1" "$status"
    verdict=$(tail -n 1 report.log)
}

schedule() { grep -E '^(start|kill) ' report.log; }

# The second makes its own build first, which the first runs beside.
a_minute_plain_and_under_tsan() {
    "$soak" --seconds 60 --seed 2 --tsan ${ucx:+"--with-ucx=$ucx"} >tsan.out.log 2>tsan.log &
    soak_ends 0 --seconds 60 --seed 1
    wait $!
}

# One for each kind of operation, whose checks differ.
counts_wrong_bytes() {
    soak_ends 1 --seconds 1 --plant wrong-byte
    expect_match ' 19 wrong bytes, 0 hangs, 0 leaks, 0 errors, 0 crashes, 0 unproven$' "$verdict"
}

counts_a_hang() {
    soak_ends 1 --seconds 60 --plant hang --patience 3
    expect_match ' 0 wrong bytes, [1-9][0-9]* hangs,' "$verdict"
}

counts_a_crash() {
    soak_ends 1 --seconds 60 --plant crash
    expect_match ' 1 crashes,' "$verdict"
    grep -q '^soak: crash: 0\.[0-9]* ended with signal 11$' faults.log
}

counts_leaks() {
    local gauge
    soak_ends 1 --seconds 1 --plant leak --settle 1
    expect_match ' 0 wrong bytes, 0 hangs, [1-9][0-9]* leaks,' "$verdict"
    for gauge in descriptors heap_kib resident_kib pds cm_ids; do
        grep -q "leak: $gauge of process 0 .* between rests" faults.log
        grep -q "leak: $gauge of process 0 .* after closing" faults.log
    done
}

seed_repeats_schedule() {
    local first
    soak_ends 0 --seconds 4 --seed 7 --verbose
    first=$(schedule)
    # Each rest kills six.
    (($(grep -c ^kill <<<"$first") > 12)) || fail "nobody was killed in the traffic"
    soak_ends 0 --seconds 4 --seed 7 --verbose
    expect_equal "$first" "$(schedule)"
    soak_ends 0 --seconds 4 --seed 8 --verbose
    [[ $(schedule | grep ^kill) != "$(grep ^kill <<<"$first")" ]] || fail "the seed changed no kill"
}

refuses_bad_arguments() {
    local arguments
    for arguments in '--seconds 0' '--seconds 1m' '--seed -1' --seed '--plant tree' --tsan extra; do
        # shellcheck disable=SC2086 # They are separate words.
        soak_ends 2 $arguments
        expect_match "^soak: .*${arguments%% *}" "$(<faults.log)"
    done
}

run_case soak.a_minute_plain_and_under_tsan a_minute_plain_and_under_tsan
run_case soak.counts_wrong_bytes counts_wrong_bytes
run_case soak.counts_a_hang counts_a_hang
run_case soak.counts_a_crash counts_a_crash
run_case soak.counts_leaks counts_leaks
run_case soak.seed_repeats_schedule seed_repeats_schedule
run_case soak.refuses_bad_arguments refuses_bad_arguments
finish_cases

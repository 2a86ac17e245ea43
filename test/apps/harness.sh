#!/bin/bash
# Tests the counting of contrib/check, which must never show a broken step as passed.
# shellcheck disable=SC2317 # The cases are called through run_case.
set -u
# shellcheck source=contrib/lib/check/tally.sh
. "$(dirname "$0")/../../contrib/lib/check/tally.sh"
# shellcheck source=test/apps/cases.sh
. "$(dirname "$0")/cases.sh"

# counts PASSED FAILED FORMAT OUTPUT ENDING [SECONDS]
counts() {
    local status=0
    (
        set +e
        tally_start "$PWD/logs"
        tally step "$3" "${6:-60}" sh -c "printf '$4'; $5"
        tally_finish
    ) >tally.log 2>&1 || status=$?
    expect_equal "$1 passed, $2 failed" "$(tail -n 1 tally.log)"
    expect_equal $(($2 > 0)) "$status"
}

good='[       OK ] a.b (1 ms)\n'
bad='[  FAILED  ] x/a.c/0, where GetParam() = 1 (2 ms)\n'
skip='[  SKIPPED ] a.d (0 ms)\n'
end='[==========] 2 tests from 1 test suite ran. (3 ms total)\n'
summary='[  FAILED  ] 1 test, listed below:\n[  FAILED  ] x/a.c/0, where GetParam() = 1\n'

run_case harness.gtest_passes counts 2 0 gtest "$good$skip$good$end" true
run_case harness.gtest_failure_counts_once counts 1 1 gtest "$good$bad$end$summary" false
run_case harness.gtest_crash counts 1 1 gtest "$good" 'kill -KILL $$'
run_case harness.gtest_crash_after_a_failure counts 0 2 gtest "$bad" 'kill -KILL $$'
run_case harness.gtest_early_exit counts 1 1 gtest "$good" true
run_case harness.gtest_fault_at_exit counts 1 1 gtest "$good$end" false
run_case harness.gtest_only_skips counts 0 1 gtest "$skip$end" true
run_case harness.lines_pass counts 2 0 lines 'PASS a\nSKIP b: why\nPASS c\n' true
run_case harness.lines_fail_despite_status counts 1 1 lines 'PASS a\nFAIL b\n' true
run_case harness.lines_none counts 0 1 lines '' true
run_case harness.status_passes counts 1 0 status '' true
run_case harness.status_fails counts 0 1 status '' 'exit 3'
run_case harness.timeout counts 0 1 status '' 'exec sleep 60' 1
finish_cases

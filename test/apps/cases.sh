# shellcheck shell=bash
# Runs test cases and reports each as "PASS name", "FAIL name" or "SKIP name: why".
# A case is a function. It runs under 'set -e', in an empty directory of its own.

# shellcheck source=contrib/lib/jobs.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../contrib/lib/jobs.sh"

cases_dir=$(mktemp -d --tmpdir objrdma-cases.XXXXXX) || exit 1
cases_failed=0
trap 'rm -rf "$cases_dir"' EXIT

fail() {
    echo "$*" >&2
    exit 1
}

expect_equal() { [[ $2 == "$1" ]] || fail "expected '$1', got '$2'"; }

expect_match() { [[ $2 =~ $1 ]] || fail "expected a match of '$1' in: $2"; }

# APPS_FILTER is a regular expression that picks cases by name.
is_chosen() { [[ $1 =~ ${APPS_FILTER:-.} ]]; }

# run_case NAME FUNCTION [ARGUMENT...]. Must not be called in a condition, which disables 'set -e'.
run_case() {
    local name=$1 dir=$cases_dir/case status
    shift
    is_chosen "$name" || return 0
    mkdir "$dir"
    (
        set -e
        trap end_own_jobs EXIT
        cd "$dir"
        "$@"
    ) >"$cases_dir/output" 2>&1 </dev/null
    status=$?
    if ((status == 0)); then
        echo "PASS $name"
    else
        # Servers and clients leave what they printed in *.log.
        tail -n 40 "$cases_dir/output" "$dir"/*.log 2>/dev/null | sed 's/^/    /'
        echo "FAIL $name"
        cases_failed=$((cases_failed + 1))
    fi
    rm -rf "$dir"
}

skip_case() { ! is_chosen "$1" || echo "SKIP $1: $2"; }

finish_cases() { exit $((cases_failed > 0)); }

#!/bin/bash
# What the loader costs a program that does not use it, and what it does to one that holds a
# private, renamed copy of UCX, as Python wheels do.
# usage: test/apps/bystanders.sh PREFIX [UCX_PREFIX]
# shellcheck disable=SC2317 # The cases are called through run_case.
set -u
prefix=$(readlink -f "${1:?usage: test/apps/bystanders.sh PREFIX [UCX_PREFIX]}")
[[ -z ${2:-} ]] || PATH=$2/bin:$PATH
apps_dir=$(dirname "$(readlink -f "$0")")
# shellcheck source=test/apps/cases.sh
. "$apps_dir/cases.sh"

loader=$prefix/lib/libuct_objrdma.so.0
softnic=$prefix/lib/objrdma/libsoftnic.so
libucp=$(ldd "$(command -v ucx_info)" | awk '$1 == "libucp.so.0" { print $3 }')
wheel=$cases_dir/wheel
bounded=(timeout --foreground --kill-after 5 "${APPS_TIMEOUT:-60}")
export SOFTNIC_FABRIC=$cases_dir/fabric UCX_TLS=self,objrdma UCX_WARN_INVALID_CONFIG=n

# count_calls PRELOAD COMMAND...: the system calls of the main thread, but for those that wait.
count_calls() {
    "${bounded[@]}" strace -o trace -e 'trace=!futex,sched_yield,clock_nanosleep' \
        -E "LD_PRELOAD=$1" "${@:2}" >output.log 2>&1 || fail "$2 ended with status $?"
    wc -l <trace
}

# added_calls COMMAND...: how many more it makes with the loader.
added_calls() {
    local without with
    without=$(count_calls '' "$@") && with=$(count_calls "$loader" "$@") || return
    grep -q libuct_objrdma trace || fail "the loader was not loaded"
    echo $((with - without))
}

# costs_at_most CALLS COMMAND...
costs_at_most() {
    local added
    added=$(added_calls "${@:2}")
    ((added <= $1)) || fail "the loader adds $added system calls to: ${*:2}"
}

# Mapping one library takes about ten.
other_program_only_maps_it() { costs_at_most 15 /bin/true; }

program_with_no_device_pays_only_at_the_start() {
    local messages
    for messages in 10 20000; do
        costs_at_most 100 ucx_perftest -l -t tag_bw -f -w 1 -n "$messages"
    done
}

# As auditwheel does it: each library gets a new name, and its users are told.
make_wheel() {
    local name file renames=()
    mkdir -p "$wheel/ucx"
    for name in libucm libucs libuct libucp; do
        cp "${libucp%/*}/$name.so.0" "$wheel/$name-private.so.0"
        patchelf --set-soname "$name-private.so.0" "$wheel/$name-private.so.0"
        renames+=(--replace-needed "$name.so.0" "$name-private.so.0")
    done
    cp "$(command -v ucx_info)" "$(command -v ucx_perftest)" "$wheel"
    # Without modules of its own it would open the installed ones, and with them a second UCX.
    cp "${libucp%/*}"/ucx/*.so.0 "$wheel/ucx"
    for file in "$wheel"/{lib,ucx_,ucx/}*; do
        patchelf "${renames[@]}" "$file"
        patchelf --set-rpath "$wheel:$wheel/ucx:${libucp%/*}" "$file"
    done
    ldd "$wheel/ucx_info" >"$wheel/needs"
    grep -q libuct-private "$wheel/needs" || fail "cannot make a private copy of $libucp"
    ! grep -E 'libuc[mpst]\.so' "$wheel/needs" || fail "the copy uses the installed UCX"
}

# loaded COMMAND...: with a device at hand, and by both of the ways in.
loaded() {
    local plugin=()
    # Older releases would warn of a variable that they do not know.
    ! ucx_info -c | grep -q ^UCX_PLUGIN_PATH= || plugin=("UCX_PLUGIN_PATH=$prefix/lib")
    "${bounded[@]}" env "LD_PRELOAD=$softnic:$loader" "${plugin[@]}" "$@"
}

private_copy_is_left_alone() {
    "$wheel/ucx_info" -d 2>&1 | grep -E 'Transport:|objrdma|WARN|ERROR' >before
    loaded "$wheel/ucx_info" -d 2>&1 | grep -E 'Transport:|objrdma|WARN|ERROR' >after
    grep -q 'Transport: self' after || fail "ucx_info does not list self"
    diff before after
    loaded "$wheel/ucx_perftest" -l -t tag_bw -n 100 -w 1 >perftest.log 2>&1
    expect_match 'Final: +100 ' "$(<perftest.log)"
}

private_copy_gets_no_second_ucx() {
    costs_at_most 60 "$wheel/ucx_info" -p -u t
    loaded LD_DEBUG=files "$wheel/ucx_info" -p -u t >debug 2>&1
    ! grep -E 'calling init: .*/(libuc[mpst]\.so|libuct_objrdma_ucx)' debug ||
        fail "another UCX, or a back end, was loaded"
}

# python_finds EXPECTED SCOPE:FILE...: the copies' transports, with a semicolon between copies.
python_finds() {
    loaded python3 "$apps_dir/open_ucx.py" "${@:2}" >found.log 2>errors.log
    expect_equal "$1" "$(paste -sd ';' found.log)"
    expect_equal '' "$(<errors.log)"
}

run_case bystander.other_program_only_maps_it other_program_only_maps_it
name=program_with_no_device_pays_only_at_the_start
if compgen -G '/sys/class/infiniband/*' >/dev/null; then
    skip_case "bystander.$name" "this machine has an RDMA device"
else
    run_case "bystander.$name" "$name"
fi

make_wheel
private=$wheel/libucp-private.so.0
run_case bystander.private_copy_is_left_alone private_copy_is_left_alone
run_case bystander.private_copy_gets_no_second_ucx private_copy_gets_no_second_ucx
run_case bystander.python_with_a_private_copy python_finds self "local:$private"
run_case bystander.python_with_a_global_private_copy python_finds self "global:$private"
run_case bystander.python_with_the_private_copy_first \
    python_finds 'self;objrdma self' "local:$private" "local:$libucp"
run_case bystander.python_with_the_installed_ucx_first \
    python_finds 'objrdma self;self' "local:$libucp" "local:$private"
finish_cases

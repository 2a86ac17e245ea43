#!/bin/bash
# The loader must do no harm to a program that has no use for it, or no RDMA device.
# usage: test/apps/no-device.sh PREFIX [UCX_PREFIX]
# shellcheck disable=SC2317 # The cases are called through run_case.
set -u
prefix=$(readlink -f "${1:?usage: test/apps/no-device.sh PREFIX [UCX_PREFIX]}")
[[ -z ${2:-} ]] || PATH=$2/bin:$PATH
# shellcheck source=test/apps/cases.sh
. "$(dirname "$0")/cases.sh"
run=(timeout --foreground 60 "$prefix/bin/objrdma-run" --)

other_programs_get_no_ucx() {
    "$prefix/bin/objrdma-run" --load=preload -- cat /proc/self/maps >maps 2>errors.log
    grep -q libuct_objrdma.so maps || fail "the loader is not loaded"
    expect_equal '' "$(grep -E '/lib(uc[mpst]|ibverbs|rdmacm)\.so' maps)"
    expect_equal '' "$(<errors.log)"
}

other_transports_stay() {
    ucx_info -d 2>&1 | grep -E 'Transport:|Device:|WARN|ERROR' >before
    "${run[@]}" ucx_info -d 2>&1 | grep -E 'Transport:|Device:|WARN|ERROR' >after
    grep -q 'Transport: self' after || fail "ucx_info does not list self"
    diff before after
}

other_transports_work() {
    UCX_TLS=objrdma,self "${run[@]}" ucx_perftest -l -t tag_bw -n 100 -w 1 >perftest.log 2>&1
    expect_match 'Final: +100 ' "$(<perftest.log)"
}

asking_for_it_alone_is_an_error() {
    local status=0
    "${run[@]}" ucx_perftest -l -t tag_bw -n 100 -w 1 >perftest.log 2>&1 || status=$?
    # ucx_perftest passes on a negative UCX status; 124 to 192 mean a hang or a signal.
    ((status != 0 && (status < 124 || status > 192))) || fail "ended with status $status"
    expect_match 'objrdma.* not available' "$(<perftest.log)"
}

run_case no_device.other_programs_get_no_ucx other_programs_get_no_ucx
for name in other_transports_stay other_transports_work asking_for_it_alone_is_an_error; do
    if compgen -G '/sys/class/infiniband/*' >/dev/null; then
        skip_case "no_device.$name" "this machine has an RDMA device"
    else
        run_case "no_device.$name" "$name"
    fi
done
finish_cases

# shellcheck shell=bash disable=SC2154 # 'launch' and 'soft_profile' come from fabric.sh.
# The transport beside UCX's own, in one process.

is_iwarp() { [[ $soft_profile == iwarp || $(guest_driver) == siw ]]; }

# Lets stock rc find the device, and keeps TCP on loopback.
open_stock_transports() {
    local device=softnic0
    [[ -n $soft_profile ]] || device=$(guest_driver)0
    export SOFTNIC_STOCK_UCX=y SOFTNIC_MEMLOCK=1G
    export UCX_NET_DEVICES=$device:1,lo UCX_TLS=objrdma,sm,self,tcp
    # UCX 1.13's UD does not connect on Soft-RoCE's other GIDs.
    [[ -n $soft_profile ]] || export UCX_IB_GID_INDEX=0
    is_iwarp || UCX_TLS+=,rc
    # A context with one transport has no use for the other's device.
    export UCX_WARN_INVALID_CONFIG=n
}

# lanes_of PEER: the transports of the endpoint to it, in order of name.
lanes_of() {
    sed -n "/^peer $1 is right/,/^peer /s|^# *lane\[[0-9]*\]: *[0-9]*:\([a-z_0-9]*\)/.*|\1|p" job.log |
        sort -u | paste -sd ' '
}

one_worker_uses_them_all() {
    local peers=(objrdma sm self tcp)
    open_stock_transports
    is_iwarp || peers+=(rc 'objrdma,rc')
    job "$1" "${peers[@]}"
    expect_equal "${#peers[@]}" "$(grep -c '^peer .* is right' job.log)"
    expect_equal objrdma "$(lanes_of objrdma)"
    expect_match 'posix|sysv' "$(lanes_of sm)"
    expect_match self "$(lanes_of self)"
    expect_equal tcp "$(lanes_of tcp)"
    is_iwarp || expect_equal rc_verbs "$(lanes_of rc)"
}

# Two ranks have every transport, and so meet in shared memory. The third has only ours.
ranks_mix_them() {
    open_stock_transports
    job mpirun.openmpi --mca pml ucx -n 2 "$1" collective : -n 1 env UCX_TLS=objrdma "$1" collective
    expect_equal 3 "$(grep -c '^rank [0-2]: collective is right' job.log)"
}

beside_cases() {
    run_case beside.one_worker_uses_them_all expect_carried rdma $((2 << 20)) \
        one_worker_uses_them_all "$1/beside"
    run_host_case beside.ranks_mix_them expect_carried rdma $((1 << 20)) \
        ranks_mix_them "$1/mpi_answers"
}

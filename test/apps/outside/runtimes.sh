# shellcheck shell=bash disable=SC2154 # 'launch' comes from fabric.sh.
# Programs on Open MPI, its OpenSHMEM, and MPICH.

expect_no_complaint() { ! grep -E 'UCX +(WARN|ERROR|FATAL)' "$@" || fail "UCX complained"; }

# job LAUNCHER ARGUMENT...: leaves what the ranks print in job.log.
job() {
    allow_open_mpi
    "${launch[@]}" "$@" >job.log 2>&1 || fail "$1 ended with status $?"
    expect_no_complaint job.log
}

# One problem of size 256 on a grid of 1 by 2. hpcc reads one value from the start of each line.
hpcc_input() {
    local output=(HPL.out 8) sizes=(1 256) blocks=(1 32) grids=(0 1 1 2) threshold=16.0
    local algorithm=(1 2 1 4 1 2 1 1 1 1 1 1 2 64 0 0 1 8) more_for_ptrans=(0 1 0 1)
    printf '%s\n' - - "${output[@]}" "${sizes[@]}" "${blocks[@]}" "${grids[@]}" "$threshold" \
        "${algorithm[@]}" - "${more_for_ptrans[@]}"
}

hpcc_passes_its_checks() {
    local line
    hpcc_input >hpccinf.txt
    job mpirun.openmpi -n 2 --mca pml ucx hpcc
    for line in Success=1 HPL_N=256 CommWorldProcs=2 PTRANS_residual=0 MPIRandomAccess_Errors=0 \
        MPIRandomAccess_LCG_Errors=0; do
        grep -qx "$line" hpccoutf.txt || fail "hpcc's summary lacks $line"
    done
    grep -q 'PASSED' hpccoutf.txt
    ! grep FAILED hpccoutf.txt || fail "a residual check failed"
}

netpipe_finds_no_wrong_byte() {
    job mpirun.openmpi -n 2 --mca pml ucx NPopenmpi -i -n 2 -u 1100000
    expect_match ' 1048577 bytes +2 times --> +Integrity check passed' "$(<job.log)"
    ! grep -i failed job.log || fail "an integrity check failed"
}

openshmem_is_right() {
    # Each of the three pins its heap, of 256 MiB by default. Without 'osc ucx', Open MPI 4.1.4
    # crashes in shmem_finalize, over any transport.
    SHMEM_SYMMETRIC_HEAP_SIZE=8M job oshrun -n 3 --mca pml ucx --mca osc ucx --mca spml ucx "$1"
    expect_equal 3 "$(grep -c '^PE [0-2] is right' job.log)"
}

# mpich_is_right PROGRAM PART
mpich_is_right() {
    # Otherwise MPICH keeps a host's ranks on its own shared memory.
    MPIR_CVAR_NOLOCAL=1 job mpiexec.mpich -launcher fork -iface lo -n 3 "$1" "$2"
    expect_equal 3 "$(grep -c "^rank [0-2]: $2 is right" job.log)"
}

# run_host_case NAME FUNCTION [ARGUMENT...]
run_host_case() {
    if [[ -n $(guest_driver) ]]; then skip_case "$1" "too slow in a guest"; else run_case "$@"; fi
}

runtime_cases() {
    local part mib=$((1 << 20))
    run_host_case hpcc expect_carried rdma $((16 * mib)) hpcc_passes_its_checks
    run_case netpipe.integrity expect_carried rdma $((4 * mib)) netpipe_finds_no_wrong_byte
    run_case openshmem expect_carried write $((3 * mib)) \
        expect_carried read $((3 * mib)) openshmem_is_right "$1/shmem_answers"
    run_case mpich.one_sided expect_carried rdma $((3 * mib)) \
        mpich_is_right "$1/mpich_answers" one_sided
    for part in point_to_point collective; do
        run_host_case "mpich.$part" expect_carried rdma $((3 * mib)) \
            mpich_is_right "$1/mpich_answers" "$part"
    done
}

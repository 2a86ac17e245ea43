# shellcheck shell=bash disable=SC2154 # 'launch' comes from fabric.sh.
# Three ranks under the distribution's Open MPI, with only the options that the README gives.

# These let root and two cores run three ranks, and keep mpirun's own sockets on loopback.
allow_open_mpi() {
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 \
        OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_oob_tcp_if_include=lo \
        OMPI_MCA_btl_tcp_if_include=lo
}

# mpi_ranks PROGRAM UCX PART
mpi_ranks() {
    allow_open_mpi
    "${launch[@]}" mpirun.openmpi -n 3 --mca pml ucx --mca osc ucx \
        ${2:+-x "LD_LIBRARY_PATH=$2/lib"} "$1" "$3" >mpi.log 2>&1 ||
        fail "mpirun ended with status $?"
    expect_equal 3 "$(grep -c "^rank [0-2]: $3 is right" mpi.log)"
}

mpi_cases() {
    local part
    for part in point_to_point collective one_sided; do
        if [[ -z $1 ]]; then
            skip_case "mpi.$part" "no --mpi program given"
        else
            # In every part, each rank receives at least one block of 1 MiB.
            run_case "mpi.$part" expect_carried rdma $((3 << 20)) mpi_ranks "$1" "$2" "$part"
        fi
    done
}

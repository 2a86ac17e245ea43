# shellcheck shell=bash
# Starts programs on the chosen fabric, and counts the bytes that it carried.

# choose_fabric PREFIX PROFILE DEVICE PRELOAD. Sets 'launch', the words that precede a command.
choose_fabric() {
    soft_profile=$2
    export UCX_TLS=objrdma
    [[ -z $3 ]] || export UCX_NET_DEVICES=$3
    # The relative paths give each case, in its own directory, its own fabric and counts.
    # shellcheck disable=SC2016,SC2034 # The inner shell expands; the cases use it.
    launch=(timeout --foreground --kill-after 5 "${APPS_TIMEOUT:-90}"
        sh -c 'SOFTNIC_FABRIC=$PWD/fabric SOFTNIC_STATS=$PWD/stats.log exec "$@"' -
        env ${4:+"LD_PRELOAD=$4"} "$1/bin/objrdma-run" ${2:+"--soft=$2"} --)
}

sum_lines() { awk '{ sum += $1 } END { printf "%.0f\n", sum }'; }

# The guest's devices have these names, and nothing else runs there.
guest_driver() {
    [[ -z $soft_profile && $HOSTNAME == objrdma-vm ]] || return 1
    if [[ -e /sys/class/infiniband/rxe0 ]]; then echo rxe; else echo siw; fi
}

# Prints a running total of the bytes moved in this way: write, read, rdma (either) or any.
# The kernel's devices do not tell these apart, and an adapter's counters miss looped-back traffic.
bytes_carried() {
    local -A totals=([write]=rdma_write [read]=rdma_read [rdma]='rdma_(read|write)'
        [any]='(rdma_read|rdma_write|send)')
    if [[ -n $soft_profile ]]; then
        grep -soE "\"${totals[$1]}_bytes\": *[0-9]+" stats.log | cut -d: -f2 | sum_lines
        return
    fi
    case $(guest_driver) in
    rxe) echo $((4096 * $(cat /sys/class/infiniband/*/ports/1/hw_counters/sent_pkts | sum_lines))) ;;
    siw) cat /sys/class/net/*/statistics/tx_bytes | sum_lines ;;
    esac
}

# expect_carried WAY BYTES COMMAND...: a passing program alone does not show which way its data took.
expect_carried() {
    local before moved
    before=$(bytes_carried "$1")
    "${@:3}"
    ! grep -sqE '"violations": *[1-9]' stats.log || fail "softnic saw a misuse of the device"
    [[ -n $before ]] || return 0
    moved=$(($(bytes_carried "$1") - before))
    ((moved >= $2)) || fail "the device carried $moved bytes ($1), not the $2 of the payload"
}

list_devices() { "${launch[@]}" ucx_info -d | ports_of_transport objrdma; }

# shellcheck shell=bash disable=SC2154 # contenders.sh sets the lists.
# What a worker costs: the time to its first message, its pinned memory, and each further peer.
# Runs on: fabric

# The peers' own buffers are not what is measured, and stock UCX's would fill the guest.
small_peers=(UCX_IB_{RX_QUEUE_LEN,RX_BUFS_GROW,TX_BUFS_GROW}"=64" UCX_UD_RX_QUEUE_LEN_INIT=64)

footprint() {
    local seconds pinned per_peer unloaded=()
    [[ $1 == objrdma ]] || unloaded=(-u LD_PRELOAD -u UCX_PLUGIN_PATH)
    # shellcheck disable=SC2086 # The settings are separate words.
    "${launcher[@]}" -- env "${unloaded[@]}" ${settings_of[$1]} "$programs/footprint" 32 \
        "${small_peers[@]}" >client.log 2>errors.log || return
    read -r seconds pinned per_peer < <(tail -n 1 client.log)
    sample 'A worker' 'ucp_init to the first message' ms lower "$1" "$(calculate "$seconds * 1000")"
    sample 'A worker' 'locked memory with one peer' MiB lower "$1" "$(calculate "$pinned / 1024")"
    sample 'A worker' 'resident memory for each of 32 further peers' KiB lower "$1" "$per_peer"
}

# UCX over TCP on loopback shows how much of the start is UCX's own.
start_of_ucx_alone() {
    local seconds
    UCX_TLS=tcp UCX_NET_DEVICES=lo "$programs/footprint" 1 >client.log 2>errors.log || return
    read -r seconds _ < <(tail -n 1 client.log)
    sample 'A worker' 'ucp_init to the first message' ms lower tcp "$(calculate "$seconds * 1000")"
}

measure_memory() {
    local contender
    for contender in $(in_turn "${ucx_contenders[@]}"); do
        attempt footprint "$contender"
    done
    attempt start_of_ucx_alone
}

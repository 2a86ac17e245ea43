# shellcheck shell=bash disable=SC2154 # contenders.sh sets the launcher.
# A large object over ucx://, from a server's memory, beside plain ucp_get.
# Runs on: fabric

serve_from_memory() {
    local ours plain row=('An object from memory' 'get of 64 MiB' MiB/s higher)
    "${launcher[@]}" -- env -u UCX_NET_DEVICES "$programs/served_objects" large >client.log 2>errors.log || return
    read -r ours plain <client.log
    sample "${row[@]}" objrdma "$ours"
    sample "${row[@]}" ucp_get "$plain"
}

measure_served() { attempt serve_from_memory; }

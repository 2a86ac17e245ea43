# shellcheck shell=bash disable=SC2154 # 'measure' sets the prefix and the device.
# How connecting grows with the number of DC peers, and what an idle one costs, on softnic.
# Runs on: host

connect_peers() {
    local seconds bytes
    SOFTNIC_FABRIC=$PWD/fabric-$repeat-$1 SOFTNIC_MEMLOCK=1G UCX_OBJRDMA_PATH=dc \
        UCX_OBJRDMA_SEG_SIZE=1024 "$prefix/bin/objrdma-run" --soft=connectx -- \
        "$programs/many_peers" "$device" "$1" 0 >client.log 2>&1 || return
    read -r seconds bytes <client.log
    sample 'DC peers on softnic: time to connect and greet, per peer' "$1 peers" µs lower objrdma \
        "$(calculate "$seconds * 1e6 / $1")"
    sample 'DC peers on softnic: our memory per idle peer' "$1 peers" bytes \
        lower objrdma "$bytes"
}

measure_dc() {
    local count
    for count in 100 250 500 1000; do
        attempt connect_peers "$count"
    done
}

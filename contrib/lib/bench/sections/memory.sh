# shellcheck shell=bash disable=SC2154 # contenders.sh sets the list and the process id.
# Memory that a process with one peer has pinned while it exchanges small messages.
# Runs on: fabric

pinned_memory() {
    local perftest kib
    start_ucx_perftest "$1" -t tag_lat -s 8 -n 1000000000 -w 10 -v || return
    # The first progress report shows that messages flow.
    until grep -sqE '[0-9],[0-9]' client.log; do
        kill -0 "$client" 2>/dev/null || return
        sleep 0.2
    done
    # The client is the only child of its 'timeout'.
    read -r perftest _ <"/proc/$client/task/$client/children"
    kib=$(awk '$1 == "VmPin:" { print $2 }' "/proc/$perftest/status") || return
    sample 'Pinned memory' 'a process with one peer, 8 B messages' MiB lower "$1" \
        "$(awk "BEGIN { print $kib / 1024 }")"
}

measure_memory() {
    local contender
    for contender in $(in_turn "${ucx_contenders[@]}"); do
        attempt pinned_memory "$contender"
    done
}

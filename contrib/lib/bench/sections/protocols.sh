# shellcheck shell=bash disable=SC2154 # contenders.sh sets the settings.
# Whether UCP, steered by what the iface reports, picks the faster of its protocols at each size.
# Runs on: fabric

compare_protocols() {
    local ours=${settings_of[objrdma]} size contender time
    take_turns "objrdma $ours" "eager $ours UCX_RNDV_THRESH=inf" \
        "rendezvous $ours UCX_RNDV_THRESH=0" -- tag_lat:{4096,8192,16384,32768,65536,262144} || return
    while read -r _ size contender time; do
        sample 'Choice of protocol' "tag latency, $(size_name "$size")" µs lower "$contender" "$time"
    done <turns.log
}

measure_protocols() { attempt compare_protocols; }

# shellcheck shell=bash disable=SC2154 # 'measure' and contenders.sh set the variables.
# What callgrind and softnic count. These figures hardly vary, so they are taken once.
# Runs on: host

operations=20000

# Reads callgrind's profile. It adds up UCT's, UCS's and the transports' own instructions, and those
# of their calls to the C library. The device's provider, here softnic, is left out.
own_instructions() {
    awk 'function is_ours(object) { return object ~ /\/libuc[st][_.]/ }
        /^ob=/ { object = $0 }
        /^cob=/ { callee = $0 }
        /^calls=/ { is_call = 1 }
        /^[0-9]/ {
            if (is_ours(object) && (!is_call || callee ~ /\/libc\.so/)) sum += $2
            if (is_call) callee = ""
            is_call = 0
        }
        END { print sum }' "$1"
}

# counted PROFILE VARIABLE=VALUE... PROGRAM...
counted() {
    rm -f stats.log
    SOFTNIC_FABRIC=$(mktemp -d "$PWD/fabric.XXXXXX") SOFTNIC_MEMLOCK=1G SOFTNIC_STATS=$PWD/stats.log \
        "${launcher[@]}" "--soft=$1" -- env "${@:2}" >client.log 2>&1
}

callgrind=(valgrind --quiet --tool=callgrind --toggle-collect=measured --compress-strings=no
    --compress-pos=no --child-silent-after-fork=yes --callgrind-out-file=profile.%p)

# record_instructions TABLE ROW CONTENDER: from the profile of the process that was measured.
record_instructions() {
    local count
    count=$(cat profile.* | own_instructions -) && rm profile.* && ((count > 0)) &&
        sample "$1" "$2" instructions lower "$3" "$(calculate "$count / $operations")"
}

# instructions_per_operation PATH put|am BURST ROW
instructions_per_operation() {
    local table='Own instructions per 8 B operation, post plus poll' row="$4, ${1^^}"
    local arguments=("$device" "$2" "$operations" "$3") program=("${callgrind[@]}" "$programs/small_operations")
    counted connectx "UCX_OBJRDMA_PATH=$1" "${program[@]}" objrdma "${arguments[@]}" &&
        record_instructions "$table" "$row" objrdma &&
        counted roce SOFTNIC_STOCK_UCX=y "${program[@]}" rc_verbs "${arguments[@]}" &&
        record_instructions "$table" "$row" rc_verbs
}

# idle_progress PEERS ROW
idle_progress() {
    counted connectx UCX_OBJRDMA_SEG_SIZE=1024 UCX_OBJRDMA_TIMEOUT=300s "${callgrind[@]}" \
        "$programs/many_peers" "$device" "$1" "$operations" &&
        record_instructions 'Own instructions per idle progress call' "$2" objrdma
}

# stream_counts ROW put|am CONTENDER [VARIABLE=VALUE...]: the 2,000 of the warm-up count too.
stream_counts() {
    local counter
    counted roce SOFTNIC_STOCK_UCX=y "${@:4}" "$programs/small_operations" "$3" "$device" "$2" \
        "$operations" 64 || return
    for counter in doorbells:doorbells send_cqes:'send completions'; do
        sample 'A stream of 8 B operations on softnic' "$1: ${counter#*:}" 'per 1,000' lower "$3" \
            "$(jq ".${counter%:*} * 1000 / ($operations + 2000)" stats.log)" || return
    done
}

small_object_counts() {
    local operation requests rdma replies table='A 4 KiB object from a known peer, on softnic'
    counted roce -u UCX_NET_DEVICES "$programs/served_objects" small || return
    while read -r operation requests rdma replies; do
        sample "$table" "$operation: the client's sends" each lower objrdma "$requests"
        sample "$table" "$operation: RDMA reads and writes" each lower objrdma "$rdma"
        sample "$table" "$operation: the server's sends" each lower objrdma "$replies"
    done <client.log
}

measure_counts() {
    local path kind
    local -A names=([put]=put [am]='active message')
    ((repeat == 1)) || return 0
    for kind in put am; do
        for path in rc dc; do
            attempt instructions_per_operation "$path" "$kind" 1 "${names[$kind]}, a poll after each"
            attempt instructions_per_operation "$path" "$kind" 16 "${names[$kind]}, a poll after 16"
        done
        attempt stream_counts "${names[$kind]}" "$kind" objrdma
        attempt stream_counts "${names[$kind]}" "$kind" rc_verbs
        attempt stream_counts "${names[$kind]} with BATCH=y" "$kind" objrdma UCX_OBJRDMA_BATCH=y
    done
    attempt small_object_counts
    attempt idle_progress 1 '1 peer'
    attempt idle_progress 1000 '1,000 peers'
}

# shellcheck shell=bash disable=SC2154 # contenders.sh sets the lists and the scale.
# Latency and throughput of four UCP operations at four sizes.
# Runs on: fabric

transfer_sizes=(8 4096 65536 1048576)
declare -gA size_names=([8]='8 B' [4096]='4 KiB' [65536]='64 KiB' [1048576]='1 MiB')
# About a quarter of a second each in the guest.
declare -gA guest_iterations=([lat8]=2000 [lat4096]=1000 [lat65536]=150 [lat1048576]=12
    [bw8]=6000 [bw4096]=3000 [bw65536]=400 [bw1048576]=24)

iterations() { echo $((${guest_iterations[$1$2]} * iteration_scale)); }

# record_transfer OPERATION lat|bw BYTES CONTENDER MICROSECONDS_PER_MESSAGE
record_transfer() {
    local row="$1, ${size_names[$3]}"
    [[ $5 =~ ^[0-9.]*[1-9][0-9.]*$ ]] || return
    if [[ $2 == lat ]]; then
        sample Latency "$row" µs lower "$4" "$5"
    elif (($3 == 8)); then
        sample Throughput "$row" messages/s higher "$4" "$(awk "BEGIN { print 1e6 / $5 }")"
    else
        sample Throughput "$row" MiB/s higher "$4" "$(awk "BEGIN { print $3 / 1.048576 / $5 }")"
    fi
}

# ucx_transfers CONTENDER OPERATION lat|bw. One pair of processes runs all sizes: starting is slow.
ucx_transfers() {
    local size count test=(-t "${2}_$3") column=5 time
    [[ $2 != ucp_get ]] || test=(-t ucp_get -O "$([[ $3 == lat ]] && echo 1 || echo 32)")
    [[ $3 != lat ]] || column=3
    for size in "${transfer_sizes[@]}"; do
        count=$(iterations "$3" "$size")
        echo "size$size -s $size -n $count -w $((count / 10 + 2))"
    done >sizes
    start_ucx_perftest "$1" "${test[@]}" -b sizes -f -v && finish_pair || return
    for size in "${transfer_sizes[@]}"; do
        # Column 3 is the median time of a message, and column 5 the mean of the whole run.
        time=$(awk -F ', *' "\$1 == \"size$size\" { print \$$column }" client.log)
        record_transfer "$2" "$3" "$size" "$1" "$time" || return
    done
}

# verbs_transfers VERB lat|bw OPERATION...: the limit for each of these operations.
verbs_transfers() {
    local size time operation
    for size in "${transfer_sizes[@]}"; do
        start_verbs_perftest "ib_${1}_$2" -s "$size" -n "$(iterations "$2" "$size")" &&
            finish_pair || return
        # Column 5 is the median latency, or millions of messages a second.
        time=$(awk -v size="$size" -v kind="$2" \
            '$1 == size && $5 > 0 { printf "%.4f", kind == "lat" ? $5 : 1 / $5 }' client.log)
        for operation in "${@:3}"; do
            record_transfer "$operation" "$2" "$size" verbs "$time" || return
        done
    done
}

# compare_transfers VERB OPERATION...
compare_transfers() {
    local kind operation contender
    for kind in lat bw; do
        for operation in "${@:2}"; do
            for contender in $(in_turn "${ucx_contenders[@]}"); do
                attempt ucx_transfers "$contender" "$operation" "$kind"
            done
        done
        ((${#verbs_contenders[@]} == 0)) || attempt verbs_transfers "$1" "$kind" "${@:2}"
    done
}

measure_transfers() {
    compare_transfers send tag ucp_am
    compare_transfers write ucp_put
    compare_transfers read ucp_get
}

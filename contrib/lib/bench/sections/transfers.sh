# shellcheck shell=bash disable=SC2154 # contenders.sh sets the lists and the scale.
# Latency and throughput of four UCP operations at four sizes, and the rate with batching.
# Runs on: fabric

transfer_sizes=(8 4096 65536 1048576)
# For perftest: about a quarter of a second each in the guest.
declare -gA guest_iterations=([lat8]=2000 [lat4096]=1000 [lat65536]=150 [lat1048576]=12
    [bw8]=6000 [bw4096]=3000 [bw65536]=400 [bw1048576]=64)

# record_transfer OPERATION_lat|OPERATION_bw BYTES CONTENDER MICROSECONDS_PER_MESSAGE
record_transfer() {
    local row
    row="${1%_*}, $(size_name "$2")"
    [[ $4 =~ ^[0-9.]*[1-9][0-9.]*$ ]] || return
    if [[ $1 == *_lat ]]; then
        sample Latency "$row" µs lower "$3" "$4"
    elif (($2 == 8)); then
        sample "${table:-Throughput}" "$row" messages/s higher "$3" "$(calculate "1e6 / $4")"
    else
        sample Throughput "$row" MiB/s higher "$3" "$(calculate "$2 / 1.048576 / $4")"
    fi
}

# ucx_transfers PATTERN:SIZE...
ucx_transfers() {
    local words
    take_turns "${entries[@]}" -- "$@" || return
    while read -r -a words; do
        record_transfer "${words[@]}" || return
    done <turns.log
}

# verbs_transfers VERB lat|bw OPERATION...: the limit for each of these operations.
verbs_transfers() {
    local size time operation
    for size in "${transfer_sizes[@]}"; do
        run_verbs_perftest "ib_${1}_$2" -s "$size" \
            -n $((${guest_iterations[$2$size]} * iteration_scale)) || return
        # Column 5 is the median latency, or millions of messages a second.
        time=$(awk -v size="$size" -v kind="$2" \
            '$1 == size && $5 > 0 { printf "%.4f", kind == "lat" ? $5 : 1 / $5 }' client.log)
        for operation in "${@:3}"; do
            record_transfer "${operation}_$2" "$size" verbs "$time" || return
        done
    done
}

# compare_transfers VERB OPERATION...
compare_transfers() {
    local kind operation rows=()
    for kind in lat bw; do
        for operation in "${@:2}"; do
            rows+=("${transfer_sizes[@]/#/${operation}_$kind:}")
        done
    done
    attempt ucx_transfers "${rows[@]}"
    for kind in bw lat; do
        ((${#verbs_contenders[@]} == 0)) || attempt verbs_transfers "$1" "$kind" "${@:2}"
    done
}

measure_transfers() {
    choose_entries
    compare_transfers send tag ucp_am
    compare_transfers write ucp_put
    compare_transfers read ucp_get
    choose_entries UCX_OBJRDMA_BATCH=y
    table='With UCX_OBJRDMA_BATCH=y' attempt ucx_transfers {tag,ucp_am,ucp_put}_bw:8
}

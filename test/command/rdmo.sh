# shellcheck shell=bash disable=SC2154,SC2317 # programs.sh sets variables; run_case calls these.
# RDMO between processes: 'objrdma rdmo', its benchmark, and logs that many initiators share.

has_said() { grep -q "^$2" "$1.out.log"; }

has_said_or_gone() { has_said "$@" || ! kill -0 "${!1}" 2>/dev/null; }

await_line() {
    wait_until has_said_or_gone "$@"
    has_said "$@" || fail "$1 ended before it said '$2'"
}

# start_worker [OPTION...]: sets address.
start_worker() {
    export OBJRDMA_RDMO_SECRET='the secret of the tests'
    start worker "$binary" rdmo --listen 127.0.0.1:0 "$@"
    await_line worker 'objrdma: RDMO worker on '
    address=$(awk '{ print $NF }' worker.out.log)
}

stop_party() {
    kill -TERM "${!1}"
    expect_end "$1" 0
}

# start_log inside|outside INITIATORS RECORDS_OF_EACH
start_log() {
    address=''
    [[ $1 == inside ]] || start_worker
    start owner "${party[@]}" client "$2" "$3" ${address:+"$address"}
    await_line owner bytes
}

# start_initiator NUMBER RECORDS PAUSE_US
start_initiator() {
    local queue
    read -ra queue < <(sed -n "$(($1 + 1))s/^queue //p" owner.out.log)
    start "writer$1" "${party[@]}" initiator "$@" "${queue[@]}"
}

count_of() { jq -s --argjson pid "${!1}" ".[] | select(.pid == \$pid) | $2" stats.log; }

expect_true() { [[ $(count_of "$@") == true ]] || fail "for $1, this is false: $2"; }

# expect_rdma_carried_log inside|outside rc|dc INITIATORS
expect_rdma_carried_log() {
    local eager rendezvous mover=owner i sent=0 path='.reserved_qpns == 0'
    read -r _ eager rendezvous < <(grep ^bytes owner.out.log)
    # A connection takes a reserved number only on DC.
    [[ $2 == rc ]] || path='.reserved_qpns >= .cm_connects and .reserved_qpns > 0'
    for ((i = 0; i < $3; i++)); do
        sent=$((sent + $(count_of "writer$i" .send_bytes)))
        expect_true "writer$i" "$path and .violations == 0"
    done
    ((sent >= eager && sent < 2 * eager)) || fail "sends carried $sent bytes, for $eager eager ones"
    if [[ $1 == outside ]]; then
        mover=worker
        expect_true worker ".rdma_write_bytes >= $((eager + rendezvous))"
        expect_true owner '.send_bytes + .rdma_write_bytes + .rdma_read_bytes < 16384'
    fi
    expect_true "$mover" ".rdma_read_bytes >= $rendezvous and $path"
    expect_true "$mover" '.violations + .qps + .mrs + .cm_ids == 0'
}

# shared_log inside|outside rc|dc INITIATORS RECORDS_OF_EACH
shared_log() {
    local i expected=records
    export UCX_OBJRDMA_PATH=$2
    start_log "$1" "$3" "$4"
    for ((i = 0; i < $3; i++)); do start_initiator "$i" "$4" 0; done
    for ((i = 0; i < $3; i++)); do await_line "writer$i" ready; done
    touch go
    for ((i = 0; i < $3; i++)); do
        expect_end "writer$i" 0
        expected+=" $4"
    done
    stop_party owner
    expect_equal "$expected" "$(grep ^records owner.out.log)"
    [[ $1 == inside ]] || stop_party worker
    [[ -z $soft_profile ]] || expect_rdma_carried_log "$@"
}

# Two initiators that go on for a minute, unless something ends them.
start_busy_log() {
    start_log outside 2 30000
    touch go
    start_initiator 0 30000 200000
    start_initiator 1 30000 200000
    await_line writer0 confirmed
    await_line writer1 confirmed
}

confirmed() { sed -n 's/^confirmed //p' "$1.out.log" | tail -n 1; }

has_confirmed_over() { (($(confirmed "$1") > $2)); }

is_stopped() { grep -q '^State:.T' "/proc/${!1}/status"; }

kill_party() {
    kill -KILL "${!1}"
    expect_end "$1" 137
}

# The log is whole, and holds all that was confirmed.
expect_confirmed_records() {
    local first second
    stop_party owner
    read -r _ first second < <(grep ^records owner.out.log)
    ((first >= $(confirmed writer0) && second >= $(confirmed writer1))) || fail "records are lost"
}

initiator_and_worker_die() {
    start_busy_log
    "${launch[@]}" "$suspend" "$writer0"
    wait_until is_stopped writer0
    wait_until has_confirmed_over writer1 "$(confirmed writer1)"
    kill_party writer0
    wait_until grep -q 'lost an initiator' worker.log
    wait_until has_confirmed_over writer1 "$(confirmed writer1)"
    kill_party worker
    expect_end writer1 5
    expect_match "lost the connection to $address" "$(<writer1.log)"
    expect_confirmed_records
}

client_dies() {
    start_busy_log
    kill_party owner
    expect_end writer0 5
    expect_end writer1 5
    expect_match "closed the stream: the (client has gone|worker cannot reach)" "$(<writer0.log)"
    objrdma bench rdmo --worker "$address" --count 16 --passes 1 | grep out-of-process
    stop_party worker
    [[ -z $soft_profile ]] || expect_true worker '.violations + .qps + .mrs + .cm_ids == 0'
}

worker_usage() {
    unset OBJRDMA_RDMO_SECRET
    refuses 2 'set OBJRDMA_RDMO_SECRET' rdmo
    refuses 1 'cannot read absent' rdmo --secret-file absent
    refuses 2 "'1K' is not a size from 8K" rdmo --max-payload 1K
    refuses 2 "'0' is not a size from 1" bench rdmo --size 0
    printf 'from a file\r\n' >secret
    refuses 2 'has no port' rdmo --secret-file secret --listen 127.0.0.1
    start_worker --secret-file secret --max-payload 8K
    refuses 1 'the secret is wrong' bench rdmo --worker "$address"
    OBJRDMA_RDMO_SECRET='from a file' refuses 1 'above the 8192 bytes' \
        bench rdmo --worker "$address" --size 1K --count 16
    stop_party worker
    expect_match 'refused a client.*admitted a client.*a client has left' "$(<worker.log)"
}

bench_compares() {
    expect_carried any $((2 * 6 * 256 * 64)) objrdma bench rdmo --json --count 250 --passes 1 >bench.log
    jq -e '.count == 256 and .size == 64 and .worker == "in-process" and
        ([.append_speedup * .append_plain_per_second / .append_per_second,
          .scatter_speedup * .scatter_plain_per_second / .scatter_per_second] |
         all(. > 0.999 and . < 1.001))' bench.log
}

# rdmo_cases PROFILE PARTY
rdmo_cases() {
    local place path party=("$2") suspend=${2%/*}/suspend
    run_case rdmo.bench_compares bench_compares
    [[ $1 != connectx ]] || run_case rdmo.worker_usage worker_usage
    if [[ ! -x $2 ]]; then
        skip_case rdmo.shared_log 'needs rdmo_party, beside the program of --rogue'
        return
    fi
    # It is not installed, so only the launcher can show it the transport.
    [[ -n $1 ]] || party=("$binary-run" -- "$2")
    for place in inside outside; do
        if [[ $1 == connectx ]]; then
            for path in rc dc; do
                run_case "rdmo.shared_log.$place.$path" shared_log "$place" "$path" 8 12500
            done
        else
            run_case "rdmo.shared_log.$place" shared_log "$place" rc 2 500
        fi
    done
    # An emulated guest takes seconds to start each process.
    [[ -z $(guest_driver) ]] || return 0
    run_case rdmo.initiator_and_worker_die initiator_and_worker_die
    run_case rdmo.client_dies client_dies
}

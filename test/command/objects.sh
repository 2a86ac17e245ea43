# shellcheck shell=bash disable=SC2154,SC2317 # programs.sh sets variables; run_case calls these.
# Objects come back as they went, by RDMA.

names=('two words' '100%25 %' 'a+b' 'Grüße/данные/数据 🙂' '-?#&=[*]')
sizes=(0 1 4097 65535 1048577)

round_trip() {
    local i
    for i in "${!names[@]}"; do make_file "sent/${names[i]}" "${sizes[i]}"; done
    serve
    objrdma cp -r --json sent "$url/bucket/folder" >put.json
    diff -r sent data/bucket/folder
    objrdma cp -r --json "$url/bucket/folder" received >get.json
    diff -r sent received
    stop_server
    expect_equal '' "$(<server.log)"
}

# sizes_and_names PATH
sizes_and_names() {
    export UCX_OBJRDMA_PATH=$1
    expect_carried rdma 2000000 round_trip
    expect_equal "${sizes[*]}" "$(jq -rs 'map(.bytes) | sort | join(" ")' put.json)"
    expect_equal "$(jq -c '[.bytes, .crc32c]' put.json | sort)" \
        "$(jq -c '[.bytes, .crc32c]' get.json | sort)"
    expect_equal "$1" "$(jq -r 'select(.bytes > 0) | .via' put.json get.json | sort -u)"
}

# count NAME: the sum over the processes that have ended.
count() { jq -s "map(.$1) | add" stats.log; }

payload_moves_by_rdma_alone() {
    export UCX_OBJRDMA_PATH=$1
    make_file sent 3000001
    serve
    objrdma cp sent "$url/b/k"
    objrdma cp "$url/b/k" /dev/null
    objrdma cp "$url/b/k" received
    cmp sent received
    stop_server
    # Flushes on iWARP and keepalives on DC read up to 4 bytes each.
    local extra=$(($(count rdma_read_bytes) - 3000001))
    ((extra >= 0 && extra <= 4 * $(count rdma_reads))) || fail "$extra more bytes were read"
    expect_equal 6000002 "$(count rdma_write_bytes)"
    (($(count send_bytes) < 30000)) || fail "$(count send_bytes) bytes went as messages"
    expect_equal 0 "$(count violations)"
    if [[ $1 == dc ]]; then
        (($(count sends) > 0)) || fail "no message took the device"
        # The server ended last. Only DC takes a number, for each of its 3 clients and 3 tokens.
        tail -n 1 stats.log | jq -e '.reserved_qpns >= 6'
    fi
}

# UCP aborts a server that picks other lanes than its client did.
ends_may_differ_in_ucx_settings() {
    local setting settings=(RNDV_SCHEME=put_zcopy MAX_RNDV_RAILS=1 MAX_EAGER_RAILS=2)
    make_file sent 100000
    serve
    for setting in "${settings[@]}"; do
        (export "UCX_$setting" && objrdma cp sent "$url/b/$setting")
        cmp sent "data/b/$setting"
    done
    stop_server
    UCX_RNDV_SCHEME=put_zcopy UCX_MAX_RNDV_RAILS=1 serve
    objrdma cp "$url/b/${settings[0]}" received
    cmp sent received
    stop_server
}

doctor_moves_bytes() {
    serve
    objrdma doctor --json "${url#ucx://}" >doctor.log
    expect_equal 'true ok' "$(jq -r '"\(.ok) \(.checks[-1].status)"' doctor.log)"
    expect_match '1 MiB went to 127.0.0.1:[0-9]+ and back' "$(<doctor.log)"
    expect_equal '' "$(files_in data)"
}

# Voluntary switches count the sleeps that ended. A process that spins makes none, but is running.
# softnic's thread stands for the adapter.
wake_ups() {
    awk '$1 == "Name:" { name = $2 } /^voluntary/ && name != "softnic" { sum += $2 } END { print sum }' \
        "/proc/$1"/task/*/status
}

is_asleep() { ! grep -qs '^State:.R' "/proc/$1"/task/*/status; }

idle_programs_sleep() {
    local before=() pid start seconds
    serve
    start_stalled_put "$url/b/k"
    for pid in "$server" "$client"; do
        wait_until is_asleep "$pid"
        before[pid]=$(wake_ups "$pid")
    done
    start=$SECONDS
    sleep 1
    seconds=$((SECONDS - start + 1))
    for pid in "$server" "$client"; do
        (($(wake_ups "$pid") - before[pid] <= 25 * seconds)) ||
            fail "$pid woke $(($(wake_ups "$pid") - before[pid])) times in under $seconds s"
        wait_until is_asleep "$pid"
    done
    exec 3>&-
    expect_end client 0
    cmp new data/b/k
}

object_cases() {
    local path paths=(rc)
    [[ $1 != connectx ]] || paths+=(dc)
    for path in "${paths[@]}"; do
        run_case "objects.sizes_and_names.$path" sizes_and_names "$path"
        [[ -z $1 ]] || run_case "objects.by_rdma_alone.$path" payload_moves_by_rdma_alone "$path"
    done
    run_case objects.ends_may_differ_in_ucx_settings ends_may_differ_in_ucx_settings
    run_case objects.doctor_moves_bytes doctor_moves_bytes
    run_case objects.idle_programs_sleep idle_programs_sleep
}

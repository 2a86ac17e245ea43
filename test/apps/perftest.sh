# shellcheck shell=bash disable=SC2154 # 'launch' comes from fabric.sh.
# ucx_perftest, as a server and a client process.

# 'way' is how the payload must travel (see bytes_carried). UCT tests start with uct_ here.
perftest_table() {
    cat <<'END'
# test       variant   bytes    way    options
tag_lat      -         8        any
tag_lat      -         1048576  rdma
tag_bw       -         8        any
tag_bw       -         1048576  rdma
ucp_am_bw    -         8        any
ucp_am_bw    -         1048576  rdma
stream_bw    -         8        any
stream_bw    -         1048576  any
ucp_put_lat  -         8        write
ucp_put_lat  -         1048576  write
ucp_put_bw   -         8        write
ucp_put_bw   -         1048576  write
ucp_get      -         8        read
ucp_get      -         1048576  read
ucp_fadd     -         8        any
tag_bw       errors    1048576  rdma   -e
ucp_put_bw   errors    65536    write  -e
tag_bw       wakeup    8        any    -I
tag_lat      sleep     8        any    -I -E sleep
tag_bw       sleep     1048576  rdma   -I -E sleep
tag_bw       threads   8        any    -T 2 -M multi
ucp_get      threads   65536    read   -T 2 -M multi
uct_am_lat   short     8        any
uct_am_bw    short     8        any
uct_am_bw    bcopy     4096     any    -D bcopy
uct_am_bw    zcopy     4096     any    -D zcopy
uct_put_bw   short     8        write
uct_put_bw   zcopy     1048576  write  -D zcopy
uct_get      bcopy     8        read   -D bcopy
uct_get      zcopy     1048576  read   -D zcopy
END
}

# perftest_pair OPTION... Both get them: the server of UCX 1.22 wants its own -d and -x.
perftest_pair() {
    local port server
    port=$(free_port)
    env ${server_device:+"UCX_NET_DEVICES=$server_device"} \
        "${launch[@]}" ucx_perftest -p "$port" "$@" >server.log 2>&1 &
    server=$!
    wait_for_listener "$port" "$server" || fail "the server ended before it listened"
    "${launch[@]}" ucx_perftest 127.0.0.1 -p "$port" -f "$@" >client.log 2>&1 ||
        fail "the client ended with status $?"
    wait "$server" || fail "the server ended with status $?"
    ! grep -qE 'UCX +(WARN|ERROR|FATAL)' server.log client.log || fail "UCX complained"
}

# perftest_case DEVICE TEST BYTES WAY OPTION...
perftest_case() {
    local device=$1 test=$2 bytes=$3 way=$4 iterations=2000
    shift 4
    # A round trip takes a time slice when both ends share a core. Streams wrap the queues.
    [[ $test != *_lat ]] || iterations=100
    ((bytes <= 4096)) || iterations=$((bytes < 1048576 ? 50 : 8))
    [[ $test != uct_* ]] || set -- -x objrdma -d "$device" "$@"
    expect_carried "$way" $((iterations * bytes)) \
        perftest_pair -t "${test#uct_}" -s "$bytes" -n "$iterations" -w 2 "$@"
    grep -qE "^ +$iterations +[0-9]" client.log || fail "the client gave no result"
}

perftest_between_devices() {
    local server_device=${1}1:1
    UCX_NET_DEVICES=${1}0:1 perftest_case '' tag_bw 1048576 rdma
}

perftest_cases() {
    local device=$1 test variant bytes way options name driver
    [[ -n $device ]] || device=$(cd "$cases_dir" && list_devices | sed -n 1p)
    while read -r test variant bytes way options; do
        name=perftest.$test.$bytes
        [[ $variant == - ]] || name+=.$variant
        # shellcheck disable=SC2086 # The options are separate words.
        run_case "$name" perftest_case "$device" "$test" "$bytes" "$way" $options
    done < <(perftest_table | grep -v '^#')
    if driver=$(guest_driver); then
        run_case perftest.between_devices perftest_between_devices "$driver"
    fi
}

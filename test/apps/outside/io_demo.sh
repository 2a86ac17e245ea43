# shellcheck shell=bash disable=SC2154 # 'launch' and 'soft_profile' come from fabric.sh.
# UCX's io_demo, a storage client and server in peer error mode that check their data.

# Its listener is rdmacm's, which /proc does not show. wait_for_io_demo PID
wait_for_io_demo() {
    until grep -qs 'started listener' server.log; do
        kill -0 "$1" 2>/dev/null || fail "the server ended before it listened"
        sleep 0.1
    done
}

# io_demo_pair ITERATIONS OPTION...
io_demo_pair() {
    local port server iterations=$1
    shift
    port=$(free_port)
    # UCX's own connection manager has to find softnic too.
    export SOFTNIC_STOCK_UCX=y UCX_SOCKADDR_TLS_PRIORITY=rdmacm
    if [[ $soft_profile == iwarp ]]; then
        export UCX_TLS=objrdma,tcp UCX_SOCKADDR_TLS_PRIORITY=tcp SOFTNIC_STOCK_UCX=n
    fi

    "${launch[@]}" io_demo -p "$port" -q "$@" >server.log 2>&1 &
    server=$!
    wait_for_io_demo "$server"
    "${launch[@]}" io_demo -p "$port" -q -o read,write -i "$iterations" -w 4 -c 1 "$@" \
        127.0.0.1 >client.log 2>&1 || fail "the client ended with status $?"
    expect_match "Client exit with status 'OK'" "$(<client.log)"

    # It serves until it is interrupted, and softnic writes its counts at an orderly exit.
    kill -INT "$server"
    wait "$server" || fail "the server ended with status $?"
    expect_no_complaint client.log
}

io_demo_cases() {
    run_case io_demo.tags expect_carried any $((200 * 64)) io_demo_pair 200 -d 64:65536
    run_case io_demo.messages expect_carried any $((200 * 64)) io_demo_pair 200 -d 64:65536 -A
    run_case io_demo.large expect_carried rdma $((16 << 20)) io_demo_pair 16 -d 1048576:1048576
}

#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
#
# Runs unmodified RDMA programs on an installed softnic, and checks by its counters that it did
# their work. Prints "PASS name" or "FAIL name" for each case.
#
# Usage: programs.sh PREFIX [PATTERN]    (PATTERN selects cases by name, as a regular expression)
set -u

if [ $# -lt 1 ] || [ $# -gt 2 ]; then
    echo "usage: $0 PREFIX [PATTERN]" >&2
    exit 2
fi
library=$(realpath -m "$1/lib/objrdma/libsoftnic.so")
pattern=${2:-.}
if [ ! -f "$library" ]; then
    echo "$0: $library does not exist; run 'make install' first" >&2
    exit 2
fi

work=$(mktemp -d)
server_pid=
trap '[ -z "$server_pid" ] || kill "$server_pid" 2>/dev/null; rm -rf "$work"' EXIT
unset "${!SOFTNIC_@}" "${!UCX_@}"
failures=0

# A sanitized softnic needs its runtime loaded first. The programs' own leaks are not ours.
runtimes=$(ldd "$library" | awk '/lib(asan|ubsan)\.so/ { printf "%s ", $3 }')
soft=(timeout --foreground 60 env "LD_PRELOAD=$runtimes$library" "SOFTNIC_FABRIC=$work/fabric"
    "SOFTNIC_STATS=$work/stats" "ASAN_OPTIONS=detect_leaks=0:alloc_dealloc_mismatch=0")

is_listening() {
    grep -qsE "^ *[0-9]+: [0-9A-F]+:$(printf %04X "$1") [0-9A-F:]+ 0A" /proc/net/tcp /proc/net/tcp6
}

choose_port() {
    port=$((20000 + RANDOM % 10000))
    while grep -qs ":$(printf %04X "$port") " /proc/net/tcp /proc/net/tcp6; do
        port=$((20000 + RANDOM % 10000))
    done
}

start_server() {
    "${soft[@]}" "$@" >"$work/server.log" 2>&1 &
    server_pid=$!
}

server_runs() {
    kill -0 "$server_pid" 2>/dev/null
}

# Waits for the server if the client's status, $1, is 0. Else stops it.
finish_server() {
    local status=$1
    [ "$status" -eq 0 ] || kill "$server_pid" 2>/dev/null
    wait "$server_pid" || status=1
    server_pid=
    return "$status"
}

# A pair that meets on a TCP port. The client gets the server's arguments and its address.
tcp_pair() {
    choose_port
    start_server "$@" -p "$port"
    while server_runs && ! is_listening "$port"; do
        sleep 0.02
    done
    "${soft[@]}" "$@" -p "$port" 127.0.0.1 >"$work/client.log" 2>&1
    finish_server $?
}

# Nothing shows that an rdmacm server listens, so a client that was refused tries again.
rdmacm_client() {
    local status refusal=$1
    shift
    for _ in $(seq 200); do
        sleep 0.05
        "${soft[@]}" "$@" >"$work/client.log" 2>&1
        status=$?
        if ! grep -qE "$refusal" "$work/client.log" || ! server_runs; then
            break
        fi
    done
    finish_server "$status"
}

# retry_lost_race TRIES SIGN LOGS COMMAND...: a run that fails with SIGN in those logs is void.
retry_lost_race() {
    local tries=$1 sign=$2 logs=$3
    shift 3
    while ((tries-- > 0)); do
        : >"$work/stats"
        "$@" && return
        grep -rq --include="$logs" "$sign" "$work" || break
    done
    return 1
}

perftest_once() {
    start_server "$@" -R
    rdmacm_client 'Unable to perform rdma_client' "$@" -R 127.0.0.1
}

# perftest dials a second time, perhaps before its server listens again, and then retries with an id
# that it has freed.
perftest_rdmacm() {
    retry_lost_race 10 '^Failed to connect RDMA CM events' client.log perftest_once "$@"
}

rping_once() {
    local address=$1
    shift
    start_server rping -s -a "$address" -C 20 -S 4000 -V "$@"
    rdmacm_client 'RDMA_CM_EVENT_REJECTED|rdma_connect' rping -c -a "$address" -C 20 -S 4000 -V "$@"
}

# As it ends, rping frees its event channel under its own thread.
rping_pair() { retry_lost_race 3 '^rdma_get_cm_event:' '*.log' rping_once "$@"; }

alone() {
    "${soft[@]}" "$@" >"$work/client.log" 2>&1
}

prints() {
    local expected=$1
    shift
    alone "$@" && grep -q -- "$expected" "$work/client.log"
}

total() {
    grep -o "\"$1\": [0-9]*" "$work/stats" | awk '{ sum += $2 } END { print sum + 0 }'
}

# check NAME PROFILE COUNTER LEAST COMMAND...: the command must bring the counter to LEAST.
check() {
    local name=$1/$2 profile=$2 counter=$3 least=$4
    shift 4
    [[ $name =~ $pattern ]] || return 0
    rm -f "$work"/*.log
    : >"$work/stats"
    if SOFTNIC_PROFILE=$profile "$@" && [ "$(total "$counter")" -ge "$least" ] &&
        [ "$(total violations)" -eq 0 ]; then
        echo "PASS $name"
    else
        echo "FAIL $name"
        failures=$((failures + 1))
        echo "$counter is $(total "$counter"); it should reach $least" >&2
        tail -n 25 "$work"/*.log >&2
    fi
}

# io_demo connects through UCX's own rdmacm manager. Its server runs until it is interrupted.
io_demo_pair() {
    local status
    choose_port
    start_server io_demo -p "$port" -q -d 64:65536
    while server_runs && ! grep -qs 'started listener' "$work/server.log"; do
        sleep 0.02
    done
    alone io_demo -p "$port" -q -i 50 -c 1 -o read,write -d 64:65536 127.0.0.1
    status=$?
    kill -INT "$server_pid"
    finish_server "$status"
}

# perftest spends most of its time measuring the clock, so each case has one message size.
bulk=(-F -s 65536 -n 200 -d softnic0)
bytes=$((65536 * 200))

for profile in connectx roce iwarp; do
    check ibv_devinfo "$profile" peak_contexts 1 prints PORT_ACTIVE ibv_devinfo -v -d softnic1
    check rping "$profile" rdma_read_bytes 80000 rping_pair 127.0.0.1
    check ib_write_bw-R "$profile" rdma_write_bytes "$bytes" perftest_rdmacm ib_write_bw "${bulk[@]}"
done
for profile in connectx roce; do
    check rping-outside-qp "$profile" rdma_read_bytes 80000 rping_pair 127.0.0.1 -q
    check ibv_rc_pingpong "$profile" sends 400 tcp_pair ibv_rc_pingpong -g 1 -n 200 -c
    check ib_write_bw "$profile" rdma_write_bytes "$bytes" tcp_pair ib_write_bw "${bulk[@]}"
done
check ibv_rc_pingpong-events connectx cq_events 100 tcp_pair ibv_rc_pingpong -g 1 -n 200 -e -N
check ibv_srq_pingpong roce sends 400 tcp_pair ibv_srq_pingpong -g 1 -n 200 -c
check ibv_ud_pingpong roce sends 400 tcp_pair ibv_ud_pingpong -g 1 -n 200 -c
SOFTNIC_LINK=infiniband check ibv_rc_pingpong-infiniband connectx sends 400 \
    tcp_pair ibv_rc_pingpong -n 200 -c
SOFTNIC_LATE=1 check rping-late iwarp rdma_read_bytes 80000 rping_pair 127.0.0.1
SOFTNIC_LATE=1 check ib_write_lat-late connectx rdma_writes 200 \
    tcp_pair ib_write_lat -F -n 100 -d softnic0
check ib_write_bw-DC connectx dc_qps_created 2 tcp_pair ib_write_bw -c DC "${bulk[@]}"
check ib_read_bw-DC connectx dc_qps_created 2 tcp_pair ib_read_bw -c DC "${bulk[@]}"

export SOFTNIC_STOCK_UCX=y SOFTNIC_MEMLOCK=1G
export UCX_NET_DEVICES=softnic0:1 UCX_TLS=rc_verbs,ud_verbs UCX_SOCKADDR_TLS_PRIORITY=rdmacm
check stock-rc_verbs roce send_bytes 1000000 tcp_pair ucx_perftest -t tag_bw -s 4096 -n 500 -w 10
check stock-rdmacm roce cm_accepts 1 io_demo_pair
UCX_IB_MLX5_DV=n check stock-rdmacm connectx cm_accepts 1 io_demo_pair

[ "$failures" -eq 0 ]

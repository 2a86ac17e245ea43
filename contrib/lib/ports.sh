# shellcheck shell=bash
# TCP ports for the control sockets of benchmark programs.

# port_has_state PORT PATTERN, for the states of /proc/net/tcp.
port_has_state() {
    local hex
    printf -v hex %04X "$1"
    grep -qsE "^ *[0-9]+: [0-9A-F]+:$hex [0-9A-F:]+ $2 " /proc/net/tcp /proc/net/tcp6
}

# Prints an unused port below the range that the kernel hands out.
free_port() {
    local port
    while port=$((20000 + RANDOM % 12000)) && port_has_state "$port" ..; do :; done
    echo "$port"
}

# wait_for_listener PORT PID. Fails if the process ends first; the caller bounds its life.
wait_for_listener() {
    until port_has_state "$1" 0A; do
        kill -0 "$2" 2>/dev/null || return
        sleep 0.1
    done
}

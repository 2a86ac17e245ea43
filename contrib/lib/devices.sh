# shellcheck shell=bash
# The machine's RDMA ports. Needs messages.sh.

# Reads 'ucx_info -d' and prints the ports on which it shows transport $1.
ports_of_transport() {
    awk -v name="$1" '$2 == "Transport:" { ours = $3 == name } ours && $2 == "Device:" { print $3 }'
}

# Prints NAME:PORT for a user's NAME or NAME:PORT, or ends the script if there is no such port.
existing_port() {
    local port=$1 known
    [[ $port == *:* ]] || port+=:1
    if [[ ! -d /sys/class/infiniband/${port%:*}/ports/${port##*:} ]]; then
        known=$(ls -m /sys/class/infiniband 2>/dev/null) || true
        die "there is no RDMA port $port; this machine's devices: ${known:-none}"
    fi
    echo "$port"
}

# shellcheck shell=bash disable=SC2034 # The caller uses url.
# An object server for the scripts.

# start_object_server DIR COMMAND...: COMMAND ends with objrdma's path, and bounds its life.
# Serves DIR/data on loopback. Sets server, the job's process id, and url.
start_object_server() {
    : >"$1/ready.log"
    "${@:2}" serve --listen 127.0.0.1:0 "$1/data" >"$1/ready.log" &
    server=$!
    until url=$(grep -o 'ucx://.*' "$1/ready.log"); do
        kill -0 "$server" 2>/dev/null || return
        sleep 0.05
    done
}

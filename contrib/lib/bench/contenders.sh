# shellcheck shell=bash
# The contenders, and how to run a server and a client of each.

# Pollers that share a core take milliseconds per round trip.
choose_cpus() {
    local range allowed=()
    for range in $(sed -n 's/^Cpus_allowed_list:\s*//p' /proc/self/status | tr , ' '); do
        mapfile -t -O "${#allowed[@]}" allowed < <(seq "${range%-*}" "${range#*-}")
    done
    server_cpu=${allowed[0]} client_cpu=${allowed[1]:-${allowed[0]}}
}

# choose_contenders PREFIX DEVICE:PORT
# shellcheck disable=SC2034 # The sections use these.
choose_contenders() {
    choose_cpus
    objrdma_words=(env UCX_TLS=objrdma "UCX_NET_DEVICES=$2" "$1/bin/objrdma-run" --)
    # rc_verbs connects over UD, and from UCX 1.16 cannot finish ucp_put_bw with a strong fence.
    rc_verbs_words=(env "UCX_TLS=rc_verbs,ud_verbs" "UCX_NET_DEVICES=$2" UCX_FENCE_MODE=weak
        UCX_WARN_UNUSED_ENV_VARS=n)
    verbs_options=(--ib-dev="${2%:*}" --ib-port="${2##*:}" --CPU-freq)
    iteration_scale=50
    if [[ $HOSTNAME == objrdma-vm ]]; then
        # UCX 1.13 hangs on the GID that it picks there.
        rc_verbs_words+=(UCX_IB_GID_INDEX=0)
        verbs_options+=(--gid-index=1)
        iteration_scale=1
    fi

    ucx_contenders=(objrdma) verbs_contenders=()
    if [[ $2 == softnic* ]]; then
        return
    elif ucx_info -d | ports_of_transport rc_verbs | grep -xF "$2" >/dev/null; then
        ucx_contenders+=(rc_verbs) verbs_contenders=(verbs)
    else
        say "rc_verbs does not run on $2: measuring objrdma alone"
    fi
}

# Prints its arguments, starting with another one in each repeat, so that none is always first.
in_turn() {
    # shellcheck disable=SC2154 # 'measure' counts the repeats.
    local first=$(((repeat - 1) % $#))
    echo "${@:first+1}" "${@:1:first}"
}

# start_pair SERVER_WORD... --- CLIENT_WORD...: both take "-p PORT". Sets server and client.
start_pair() {
    local port words=()
    while [[ $1 != --- ]]; do
        words+=("$1")
        shift
    done
    shift
    port=$(free_port)
    timeout --foreground 90 taskset -c "$server_cpu" "${words[@]}" -p "$port" >server.log 2>&1 &
    server=$!
    wait_for_listener "$port" "$server" || return
    timeout --foreground 90 taskset -c "$client_cpu" "$@" -p "$port" 127.0.0.1 >client.log 2>&1 &
    client=$!
}

finish_pair() { wait "$client" && wait "$server"; }

# start_ucx_perftest CONTENDER OPTION...
start_ucx_perftest() {
    local -n launch=${1}_words
    start_pair "${launch[@]}" ucx_perftest "${@:2}" --- "${launch[@]}" ucx_perftest "${@:2}"
}

# start_verbs_perftest PROGRAM OPTION...
start_verbs_perftest() { start_pair "$@" "${verbs_options[@]}" --- "$@" "${verbs_options[@]}"; }

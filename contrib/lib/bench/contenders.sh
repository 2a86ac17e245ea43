# shellcheck shell=bash
# The contenders, and how to run them.

# Pollers that share a core take milliseconds per round trip.
choose_cpus() {
    local range allowed=()
    for range in $(sed -n 's/^Cpus_allowed_list:\s*//p' /proc/self/status | tr , ' '); do
        mapfile -t -O "${#allowed[@]}" allowed < <(seq "${range%-*}" "${range#*-}")
    done
    server_cpu=${allowed[0]} client_cpu=${allowed[1]:-${allowed[0]}}
}

# choose_contenders PREFIX DEVICE:PORT. Sets settings_of, the variables that each one runs with.
# shellcheck disable=SC2034 # The sections use these.
choose_contenders() {
    choose_cpus
    programs=$1/../contrib/lib/bench/programs
    launcher=(env UCX_WARN_UNUSED_ENV_VARS=n "UCX_NET_DEVICES=$2" "$1/bin/objrdma-run")
    # rc_verbs connects over UD, and from UCX 1.16 cannot finish a stream of puts with a strong fence.
    declare -gA settings_of=([objrdma]=UCX_TLS=objrdma
        [rc_verbs]='UCX_TLS=rc_verbs,ud_verbs UCX_FENCE_MODE=weak')
    verbs_options=(--ib-dev="${2%:*}" --ib-port="${2##*:}" --CPU-freq)
    iteration_scale=50
    if [[ $HOSTNAME == objrdma-vm ]]; then
        # All three take the IPv4 GID. UCX 1.13 hangs on it unless this check is off.
        settings_of[rc_verbs]+=' UCX_IB_GID_INDEX=1 UCX_UD_VERBS_ETH_DGID_CHECK=n'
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

# Sets 'entries' to the UCX contenders, as the program 'turns' takes them. Arguments are for objrdma.
# shellcheck disable=SC2034 # The sections use it.
choose_entries() {
    local contender
    entries=()
    for contender in $(in_turn "${ucx_contenders[@]}"); do
        entries+=("$contender ${settings_of[$contender]}")
        [[ $contender != objrdma ]] || entries[-1]+=${*:+ $*}
    done
}

# take_turns ENTRY... -- PATTERN:SIZE...: leaves the figures in turns.log.
take_turns() { "${launcher[@]}" -- "$programs/turns" "$@" >turns.log 2>errors.log; }

# run_verbs_perftest PROGRAM OPTION...: leaves the figures in client.log.
run_verbs_perftest() {
    local server port options
    port=$(free_port)
    options=("${verbs_options[@]}" -p "$port")
    timeout --foreground 90 taskset -c "$server_cpu" "$@" "${options[@]}" >server.log 2>&1 &
    server=$!
    wait_for_listener "$port" "$server" &&
        timeout --foreground 90 taskset -c "$client_cpu" "$@" "${options[@]}" 127.0.0.1 >client.log 2>&1 &&
        wait "$server"
}

size_name() {
    if (($1 < 1024)); then
        echo "$1 B"
    elif (($1 < 1048576)); then
        echo "$(($1 / 1024)) KiB"
    else
        echo "$(($1 / 1048576)) MiB"
    fi
}

calculate() { awk "BEGIN { printf \"%.6g\", $1 }"; }

# shellcheck shell=bash disable=SC2154 # contenders.sh sets the lists.
# How soon an endpoint's error handler runs once its idle peer has been killed.
# Runs on: fabric

failure_patience=5
failure_tuning='UCX_RC_RETRY_COUNT=6 UCX_RC_TIMEOUT=50ms UCX_KEEPALIVE_INTERVAL=1s'

# notice_death CONTENDER NAME [SETTINGS]: one that never notices is given the whole wait.
notice_death() {
    local seconds table="A killed peer (the wait ends after $failure_patience s)"
    # shellcheck disable=SC2086 # The settings are separate words.
    "${launcher[@]}" -- env ${settings_of[$1]} ${3:-} "$programs/killed_peer" "$failure_patience" \
        >client.log 2>errors.log || return
    seconds=$(tail -n 1 client.log)
    if [[ $seconds == never ]]; then
        [[ $1 != objrdma ]] || return
        seconds=$failure_patience
    fi
    sample "$table" 'SIGKILL to the error handler' ms lower "$2" "$(calculate "$seconds * 1000")"
}

measure_failure() {
    local contender
    for contender in $(in_turn "${ucx_contenders[@]}"); do
        attempt notice_death "$contender" "$contender"
        [[ $contender == objrdma ]] ||
            attempt notice_death "$contender" "$contender, tuned" "$failure_tuning"
    done
}

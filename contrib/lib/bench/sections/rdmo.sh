# shellcheck shell=bash disable=SC2154 # contenders.sh sets the launcher.
# RDMO beside plain UCP over the same transport, with 64-byte records and the worker in-process.
# Runs on: fabric

# rdmo_samples OPERATION ROW LEAST_SPEEDUP
rdmo_samples() {
    sample RDMO "$2" 'requests/s' higher objrdma "$(jq ".$1_per_second" rdmo.log)"
    sample RDMO "$2" 'requests/s' higher 'plain UCP' "$(jq ".$1_plain_per_second" rdmo.log)"
    sample RDMO "$2" 'requests/s' higher unbatched "$(jq ".$1_unbatched_per_second" rdmo.log)"
    jq -e ".$1_speedup >= $3" rdmo.log >/dev/null || { say "$1 is not $3 times as fast" && false; }
}

rdmo_beside_plain_ucp() {
    local status=0 append=0 scatter=0
    # The targets are for Soft-RoCE.
    [[ $HOSTNAME != objrdma-vm ]] || append=2 scatter=4
    timeout --foreground 300 "${launcher[@]}" -- "$prefix/bin/objrdma" bench rdmo --json \
        --passes 3 --count $((4096 * iteration_scale)) >rdmo.log 2>errors.log || return
    rdmo_samples append 'append of 64 B' "$append" || status=1
    rdmo_samples scatter 'scatter of 16 times 64 B' "$scatter" || status=1
    return "$status"
}

measure_rdmo() { attempt rdmo_beside_plain_ucp; }

# shellcheck shell=bash disable=SC2154 # 'measure' and start_object_server set the variables.
# The objrdma command on softnic: a 5 GiB object, the memory that it takes, and idle processors.
# It needs 5 GiB in TMPDIR.
# Runs on: host

large_object=$((5 << 30))

# Bytes that never repeat, so that a misplaced piece shows, and that need no file.
large_stream() {
    head -c "$large_object" /dev/zero | openssl enc -aes-128-ctr -K "$(printf %032d 1)" -iv "$(printf %032d 0)"
}

object_sample() { sample 'Objects on softnic' "$1" "$2" "$3" objrdma "$4"; }

only_child() { tr -d ' ' <"/proc/$1/task/$1/children"; }

# resident WHO KIB
resident() {
    object_sample "peak resident memory of the $1" MiB lower $(($2 / 1024))
    (($2 < 256 * 1024)) || { say "the $1 had over 256 MiB resident" && false; }
}

# moved OPERATION: reads what the client left.
moved() {
    [[ $(jq .bytes "$1.log") == "$large_object" ]] || return
    object_sample "$1 of 5 GiB through a pipe" MiB/s higher "$(jq '.bytes / .seconds / 1048576' "$1.log")"
    resident "client, $1" "$(<resident.log)"
}

move_large_object() {
    local client=(command time -o resident.log -f %M "${objrdma[@]}" cp --json)
    large_stream | "${client[@]}" - "$url/b/large" >put.log && moved put &&
        "${client[@]}" "$url/b/large" - 2>get.log | cmp - <(large_stream) && moved get &&
        resident server "$(awk '$1 == "VmHWM:" { print $2 }' "/proc/$(only_child "$server")/status")"
}

nanoseconds_run() { cat "/proc/$1"/task/*/schedstat | awk '{ sum += $1 } END { printf "%.0f", sum }'; }

# idle_share WHO JOB
idle_share() {
    local pid before seconds=5
    pid=$(only_child "$2") && before=$(nanoseconds_run "$pid") && sleep "$seconds" || return
    object_sample "processor time of $1" '% of a core' lower \
        "$(calculate "($(nanoseconds_run "$pid") - $before) / $seconds / 1e7")"
}

idle_shares() {
    idle_share 'an idle server' "$server" || return
    { head -c 9000000 /dev/zero && sleep 10; } | "${objrdma[@]}" cp - "$url/b/slow" &
    sleep 3
    idle_share 'a waiting client' $! && wait $!
}

objects_on_softnic() {
    local status=0 objrdma=(timeout --foreground 900 "$prefix/bin/objrdma-run" --soft -- "$prefix/bin/objrdma")
    local -x AWS_ACCESS_KEY_ID=bench AWS_SECRET_ACCESS_KEY SOFTNIC_FABRIC=$PWD/fabric
    AWS_SECRET_ACCESS_KEY=$(head -c 24 /dev/urandom | base64)
    start_object_server . "${objrdma[@]}" && move_large_object && idle_shares || status=$?
    end_own_jobs
    rm -rf data
    return "$status"
}

measure_objects() { attempt objects_on_softnic; }

# shellcheck shell=bash disable=SC2154 # 'measure' sets the variables.
# objrdma cp through the S3 gateway on softnic: RDMA beside HTTP, and eight clients beside one.
# It needs 5 GiB in TMPDIR.
# Runs on: host

s3_object_mib=256
s3_copies=8

# s3_copy put|get NUMBER OPTION...: appends to copies.log and seconds.log.
s3_copy() {
    local operands=(object "s3://b/$2")
    [[ $1 == put ]] || operands=("s3://b/$2" /dev/null)
    command time -a -o seconds.log -f '%U %S' "${objrdma[@]}" cp --json "${@:3}" "${operands[@]}" >>copies.log
}

# s3_run put|get AT_ONCE VIA OPTION...: the same copies, in turn or together. Sets rate and cost.
s3_run() {
    local number start pids=() mib=$((s3_copies * s3_object_mib))
    rm -f copies.log seconds.log
    [[ $1 == get ]] || rm -f data/b/*
    sync -f .
    start=$EPOCHREALTIME
    for ((number = 1; number <= s3_copies; number++)); do
        s3_copy "$1" "$number" "${@:4}" &
        pids+=($!)
        ((number % $2)) || { wait "${pids[@]}" && pids=(); }
    done
    rate=$(calculate "$mib / ($EPOCHREALTIME - $start)")
    cost=$(awk "{ sum += \$1 + \$2 } END { print 1000 * sum * 1024 / $mib }" seconds.log)
    [[ $(jq -s "map(select(.via == \"$3\").bytes) | add" copies.log) == $((mib << 20)) ]]
}

# s3_contend CONTENDER VIA OPTION...
s3_contend() {
    local operation table='S3 through the gateway, on softnic' alone
    for operation in put get; do
        s3_run "$operation" 1 "${@:2}" || return
        alone=$rate
        sample "$table" "$operation, one client" MiB/s higher "$1" "$rate"
        sample "$table" "$operation, the client's processor time" ms/GiB lower "$1" "$cost"
        s3_run "$operation" "$s3_copies" "${@:2}" || return
        sample "$table" "$operation, eight clients" MiB/s higher "$1" "$rate"
        sample "$table" "$operation, eight clients over one" ratio higher "$1" \
            "$(calculate "$rate / $alone")"
    done
}

s3_start_gateway() {
    mkdir -p data/b
    : >ready.log
    "${objrdma[@]}" serve --s3 127.0.0.1:0 data >ready.log 2>requests.txt &
    until AWS_ENDPOINT_URL=$(grep -o 'http://.*' ready.log); do
        kill -0 $! 2>/dev/null || return
        sleep 0.05
    done
}

s3_on_softnic() {
    local status=0 rate cost objrdma=(timeout --foreground 900 "$prefix/bin/objrdma-run" --soft -- "$prefix/bin/objrdma")
    local -x AWS_ACCESS_KEY_ID=bench AWS_SECRET_ACCESS_KEY AWS_ENDPOINT_URL SOFTNIC_FABRIC=$PWD/fabric
    # Nothing of the user's may lead to another server.
    local -x AWS_ENDPOINT_URL_S3='' AWS_PROFILE='' AWS_DEFAULT_PROFILE='' no_proxy=127.0.0.1
    AWS_SECRET_ACCESS_KEY=$(head -c 24 /dev/urandom | base64)
    head -c $((s3_object_mib << 20)) /dev/urandom >object && s3_start_gateway &&
        s3_contend objrdma rdma --rdma=require && s3_contend HTTP http --rdma=off &&
        cmp object data/b/1 || status=$?
    end_own_jobs
    rm -rf data object
    return "$status"
}

measure_s3() { attempt s3_on_softnic; }

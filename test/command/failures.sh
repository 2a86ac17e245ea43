# shellcheck shell=bash disable=SC2154,SC2317 # programs.sh sets variables; run_case calls these.
# A transfer that is cut short loses nothing and leaves nothing.

serve_an_old_object() {
    mkdir -p data/b
    echo old >data/b/k
    serve
}

expect_only_the_old_object() {
    expect_equal b/k "$(files_in data)"
    expect_equal old "$(objrdma cp "$url/b/k" -)"
}

# client_dies_in_a_put SIGNAL STATUS
client_dies_in_a_put() {
    serve_an_old_object
    start_stalled_put "$url/b/k"
    kill "-$1" "$client"
    expect_end client "$2"
    wait_until has_no_upload
    expect_only_the_old_object
}

server_dies_in_a_put() {
    serve_an_old_object
    start_stalled_put "$url/b/k"
    kill -KILL "$server"
    expect_end server 137
    exec 3>&-
    if wait "$client_job"; then fail "the client saw no failure"; fi
    expect_match "cannot copy - to $url/b/k: ." "$(<client.log)"
    has_upload
    serve
    expect_only_the_old_object
}

sigterm_lets_a_put_end() {
    serve
    start_stalled_put "$url/b/k"
    kill -TERM "$server"
    printf end | tee -a new >&3
    exec 3>&-
    expect_end client 0
    expect_end server 0
    cmp new data/b/k
}

full_disk() {
    mkdir data
    # shellcheck disable=SC2016 # The inner shell expands.
    start server unshare --mount sh -c 'LD_PRELOAD= mount -t tmpfs -o size=1m none data &&
        exec "$0" serve --listen 127.0.0.1:0 data' "$binary"
    await_server server
    make_file large 3000000
    objrdma cp - "$url/b/k" <<<old
    refuses 1 'disk is full.*No space left' cp large "$url/b/k"
    refuses 1 'disk is full.*No space left' cp - "$url/b/k" < <(cat large)
    expect_equal old "$(objrdma cp "$url/b/k" -)"
    wait_until has_no_upload "/proc/$server/cwd/"
    refuses 1 'cannot write the file: No space left' cp "$url/b/k" /dev/full
}

# server_loses_its_device EVENT
server_loses_its_device() {
    SOFTNIC_FAULTS="read $1 min_bytes=4096 nth=3" serve_an_old_object
    make_file new 9000000
    refuses 1 'cannot copy new' cp new "$url/b/k"
    wait_until grep -q 'is out of service' server.log server.out.log
    refuses 5 'cannot connect' cp "$url/b/k" copy
    wait_until has_no_upload
    stop_server
    serve
    expect_only_the_old_object
}

# client_loses_its_device EVENT
client_loses_its_device() {
    serve_an_old_object
    make_file new 9000000
    SOFTNIC_FAULTS="ibv_reg_mr $1 min_bytes=1000000 nth=2" \
        refuses 1 'cannot copy new' cp new "$url/b/k"
    wait_until has_no_upload
    expect_only_the_old_object
}

# failure_cases PROFILE
failure_cases() {
    local event
    for event in ${1:+device_fatal device_remove}; do
        run_case "failures.server_$event" server_loses_its_device "$event"
        run_case "failures.client_$event" client_loses_its_device "$event"
    done
    run_case failures.client_killed_in_a_put client_dies_in_a_put KILL 137
    run_case failures.client_stopped_in_a_put client_dies_in_a_put TERM 143
    run_case failures.server_killed_in_a_put server_dies_in_a_put
    run_case failures.sigterm_lets_a_put_end sigterm_lets_a_put_end
    if unshare --mount true 2>/dev/null; then
        run_case failures.full_disk full_disk
    else
        skip_case failures.full_disk "mounting a small file system needs root"
    fi
}

# shellcheck shell=bash disable=SC2154,SC2317 # programs.sh sets variables; run_case calls these.
# cp, ls and rm.

chatty() { UCX_LOG_LEVEL=debug UCX_PROTO_INFO=y objrdma "$@"; }

pipes() {
    serve
    printf 123456789 | objrdma cp --json - "$url/b/check" >put.json
    expect_equal '9 e3069283 number' "$(jq -r '"\(.bytes) \(.crc32c) \(.seconds | type)"' put.json)"
    refuses 1 'cannot read the file' cp - "$url/b/check" 0>/dev/null
    make_file sent 40000003 # more than the client's staging
    objrdma cp - "$url/b/k" < <(cat sent)
    # UCX's log must not get into the object.
    UCX_MEM_LOG_LEVEL=debug chatty cp --json "$url/b/k" - 2>get.log | cmp - sent
    grep -q '"bytes":40000003' get.log
    expect_equal "$(objrdma ls "$url/b")" "$(chatty ls "$url/b" 2>get.log)"
    objrdma cp "$url/b/k" - 2>get.log | head -c 1 >/dev/null
    expect_equal '' "$(<get.log)"
}

targets_that_are_folders() {
    serve
    make_file in/file 10
    objrdma cp in/file "$url/b"
    objrdma cp in/file "$url/b/sub/"
    expect_equal $'b/file\nb/sub/file' "$(files_in data)"
    objrdma cp "$url/b/sub/file" out/new/
    objrdma cp "$url/b/sub/file" out
    expect_equal $'file\nnew/file' "$(files_in out)"
    refuses 2 'is a directory; -r' cp in "$url/b"
    refuses 3 'cannot open absent: No such file' cp absent "$url/b"
}

between_servers() {
    make_file data/b/tree/large 5000001
    make_file data/b/tree/empty 0
    serve
    objrdma cp -r "$url/b/tree" "$url/c"
    diff -r data/b/tree data/c
    refuses 3 'no such object' cp "$url/b/absent" "$url/c/large"
    diff -r data/b/tree data/c
    refuses 2 'into itself' cp -r "$url/b" "$url/b/tree"
}

failed_download_keeps_the_file() {
    make_file data/b/k 3000000
    mkdir out
    echo old >out/file
    chmod 600 out/file
    SOFTNIC_FAULTS='write status=REM_ACCESS_ERR min_bytes=1000 after=500 count=all' serve_as broken
    refuses 1 "cannot copy $url/b/k to out/file" cp "$url/b/k" out/file
    serve
    refuses 3 'no such object' cp "$url/b/absent" out/file
    expect_equal 'file old' "$(files_in out) $(<out/file)"
    objrdma cp "$url/b/k" out/file
    cmp data/b/k out/file
    expect_equal 600 "$(stat -c %a out/file)"
}

listed_keys_stay_in_the_target() {
    mkdir -p out/target outside
    ln -s ../../outside out/target/link
    ln -s ../../outside/file out/target/to-file
    start server "$1" ../escaped "$PWD/outside/absolute" a/../../escaped good link/escaped to-file
    await_server server
    refuses 1 "has a part '\.\.'.*starts with '/'.*symbolic link" cp -r "$url/b" out/target
    expect_equal $'target/good\ntarget/link\ntarget/to-file' "$(files_in out)"
    expect_equal '' "$(files_in outside)"
}

links_are_not_uploaded_in_silence() {
    make_file in/file 1
    ln -s file in/link
    serve
    refuses 1 'in/link.*symbolic links' cp -r in "$url/b"
    expect_equal b/file "$(files_in data)"
}

listing() {
    local key
    for key in a/x a/y/z a-b a0 empty; do make_file "data/b/$key" 3; done
    mkdir -p data/b-2 data/b/hollow/inside
    serve
    expect_equal 'b b-2' "$(objrdma ls "$url" | xargs)"
    expect_equal 'a-b a/ a0 empty' "$(objrdma ls --json "$url/b" | jq -r '.key // .prefix' | xargs)"
    expect_equal 'a/x a/y/z' "$(objrdma ls -r --json "$url/b/a/" | jq -r .key | xargs)"
    expect_match '^20[-0-9]+T[0-9:]+Z +3 a0$' "$(objrdma ls "$url/b/a0")"
    refuses 3 'no object starts with' ls "$url/b/z"
    refuses 3 'no such bucket' ls "$url/c"
}

listing_in_pages() {
    mkdir -p data/b/d
    (cd data/b && touch {0001..1300} d/{0001..1300})
    serve
    objrdma ls -r --json "$url/b" | jq -r .key | diff - <(files_in data/b)
}

removing() {
    local key
    for key in a/x a/y/z ab k; do make_file "data/b/$key" 1; done
    serve
    refuses 2 'names no key' rm "$url/b"
    refuses 3 'no such object' rm "$url/b/absent" "$url/b/k"
    objrdma rm -r "$url/b/a"
    expect_equal ab "$(ls data/b)"
}

names_stay_text() {
    local key=$'a\e[2J\n\xc2\x9b"\xff' shown='a\x1b[2J\x0a\xc2\x9b"\xff'
    serve --verbose
    objrdma cp --json - "$url/b/$key" <<<text >put.json
    expect_equal text "$(<"data/b/$key")"
    expect_equal "$url/b/$shown" "$(jq -r .target put.json)"
    objrdma ls "$url/b" | grep -F " $shown"
    refuses 3 'no such object' rm "$url/b/$key$key"
    stop_server
    grep -F "b/$shown" refused.log
    grep -F "b/$shown" server.log
    if LC_ALL=C grep '[^ -~]' refused.log server.log put.json; then fail "raw bytes got out"; fi
}

terminal_gets_a_bar() {
    make_file sent 1000
    serve
    TERM=xterm script --quiet --return --command \
        "$(printf '%q ' "${launch[@]}" "$binary" cp sent "$url/b/k")" /dev/null >terminal
    grep -qE '\[[# ]{20}\] +[0-9]+%' terminal
    expect_equal '' "$(objrdma cp sent "$url/b/k" 2>&1)"
}

hang_up_leaves_the_old_object() {
    make_file data/b/k 100
    cp data/b/k old
    serve
    mkfifo input
    exec 3<>input
    start client env --default-signal=HUP "$binary" cp - "$url/b/k"
    head -c 100000 /dev/zero >&3 # more than a pipe holds, so the client is reading by now
    kill -HUP "${client:?}"
    exec 3>&-
    expect_end client 129
    stop_server
    cmp old data/b/k
}

copy_to_the_parent_keeps_every_source() {
    mkdir -p data/o/a/a
    echo inner >data/o/a/a/x
    echo outer >data/o/a/x
    serve
    refuses 1 'inside the folder' cp -r "$url/o/a" "$url/o"
    expect_equal 'inner outer outer' "$(cat data/o/a/a/x data/o/a/x data/o/x | xargs)"
}

redirected_output_is_written_not_replaced() {
    mkdir -p data/b
    echo object >data/b/k
    echo before >log
    serve
    {
        objrdma cp "$url/b/k" /dev/stdout
        objrdma cp "$url/b/k" /dev/fd/1
        echo after
    } >>log
    expect_equal 'before object object after' "$(xargs <log)"
}

private_object_stays_private() {
    make_file data/b/k 10
    make_file sent 20
    chmod 600 data/b/k
    serve
    objrdma cp sent "$url/b/k"
    cmp sent data/b/k
    expect_equal 600 "$(stat -c %a data/b/k)"
}

copying_cases() {
    local name
    for name in pipes targets_that_are_folders between_servers failed_download_keeps_the_file \
        links_are_not_uploaded_in_silence listing listing_in_pages removing names_stay_text \
        terminal_gets_a_bar hang_up_leaves_the_old_object copy_to_the_parent_keeps_every_source \
        redirected_output_is_written_not_replaced private_object_stays_private; do
        run_case "copying.$name" "$name"
    done
    name=listed_keys_stay_in_the_target
    if [[ -n $1 ]]; then
        run_case "copying.$name" "$name" "$1"
    else
        skip_case "copying.$name" "no --rogue"
    fi
}

# shellcheck shell=bash disable=SC2154,SC2317 # programs.sh sets variables; run_case calls these.
# The server's directory.

impossible_keys_are_refused() {
    make_file data/b/dir/file 1
    make_file sent 1
    serve
    refuses 1 "has a part '\.\.'" cp sent "$url/b/../../escaped"
    refuses 1 "starts with '/'" cp sent "$url/b/$PWD/escaped"
    refuses 1 "two '/' in a row" cp sent "$url/b/a//b"
    refuses 1 'more than 255 bytes' cp sent "$url/b/$(printf %0256d 0)"
    refuses 1 'it is a directory' cp sent "$url/b/dir"
    refuses 1 'a leading part of it is a file' cp sent "$url/b/dir/file/below"
    refuses 1 "bucket.*starts with '\.'" cp sent "$url/../escaped"
    refuses 1 "bucket.*starts with '\.'" rm "$url/.objrdma/layout"
    expect_equal b/dir/file "$(files_in data)"
    [[ ! -e escaped ]]
}

links_lead_nowhere() {
    mkdir -p data/b outside
    echo private >outside/file
    ln -s ../outside data/bucket
    ln -s ../../outside data/b/folder
    ln -s ../../outside/file data/b/file
    mkfifo data/b/pipe
    serve
    refuses 1 'symbolic link' cp "$url/bucket/file" -
    refuses 1 'symbolic link' cp "$url/b/file" -
    refuses 1 'symbolic link' cp - "$url/b/folder/new"
    refuses 1 'symbolic link' rm "$url/b/folder/file"
    refuses 1 'a pipe' cp "$url/b/pipe" -
    expect_equal b "$(objrdma ls "$url")$(objrdma ls -r "$url/b")"
    expect_equal 'file private' "$(files_in outside) $(<outside/file)"
}

files_may_be_edited_by_hand() {
    serve
    objrdma cp - "$url/b/k" <<<first
    echo other >data/b/k
    expect_equal other "$(objrdma cp "$url/b/k" -)"
}

rotten_bytes_are_noticed() {
    serve
    objrdma cp - "$url/b/k" <<<first
    touch -r data/b/k stamp
    echo other >data/b/k
    touch -r stamp data/b/k
    refuses 1 'checksum|CRC' cp "$url/b/k" received
    [[ ! -e received ]]
}

two_servers_share_it() {
    serve
    start_stalled_put "$url/b/k"
    serve_as second
    has_upload
    objrdma cp - "$url/b/k" <<<second
    exec 3>&-
    expect_end client 0
    objrdma cp "$url/b/k" - | cmp - new
}

uploads_of_other_machines_have_a_lease() {
    mkdir -p data/.objrdma/uploads
    touch data/.objrdma/uploads/00000000-00000000-fresh
    touch -d '2 hours ago' data/.objrdma/uploads/00000000-00000000-expired
    serve
    expect_equal 00000000-00000000-fresh "$(ls data/.objrdma/uploads)"
}

read_only() {
    make_file data/b/k 5
    serve --read-only
    refuses 4 'read-only' cp - "$url/b/new"
    refuses 4 'read-only' rm "$url/b/k"
    objrdma cp "$url/b/k" - | cmp - data/b/k
    objrdma doctor "$url" | grep "^ok .*read from $url/b/k"
    expect_equal b "$(ls -A data)"
}

later_layout_is_refused() {
    mkdir -p data/.objrdma
    echo 'objrdma layout 2' >data/.objrdma/layout
    refuses 1 "does not say 'objrdma layout 1'" serve --listen 127.0.0.1:0 data
}

has_attributes() { [[ $(stat -f -c %T "$cases_dir") =~ ^(ext2/ext3|xfs|btrfs)$ ]]; }

store_cases() {
    local name
    for name in impossible_keys_are_refused links_lead_nowhere files_may_be_edited_by_hand \
        two_servers_share_it uploads_of_other_machines_have_a_lease read_only \
        later_layout_is_refused; do
        run_case "store.$name" "$name"
    done
    name=rotten_bytes_are_noticed
    if has_attributes; then
        run_case "store.$name" "$name"
    else
        skip_case "store.$name" "TMPDIR may have no extended attributes"
    fi
}

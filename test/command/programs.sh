# shellcheck shell=bash disable=SC2034 # The cases use url, server and client.
# Starts servers and clients, and looks at what they did.

# choose_programs PREFIX PROFILE DEVICE PRELOAD
choose_programs() {
    choose_fabric "$@"
    binary=$1/bin/objrdma
    # On real devices the command needs no launcher and no setting.
    if [[ -z $2 ]]; then
        launch=(timeout --foreground --kill-after 5 "${APPS_TIMEOUT:-90}" env -u UCX_TLS)
    fi
    unset "${!AWS_@}"
    export HOME=/nonexistent AWS_ACCESS_KEY_ID=tester AWS_SECRET_ACCESS_KEY='a/secret+of=the:tests'
}

objrdma() { "${launch[@]}" "$binary" "$@"; }

# wait_until COMMAND...: the bound is only there to end a test that hangs.
wait_until() {
    local end=$((SECONDS + ${APPS_TIMEOUT:-90}))
    until "$@"; do
        ((SECONDS < end)) || fail "this never came true: $*"
        sleep 0.02
    done
}

# start NAME PROGRAM ARGUMENT...: sets NAME to the program's process id, and NAME_job to the one to
# wait for. It reads the file 'input' if there is one, and writes NAME.out.log and NAME.log.
start() {
    local name=$1 input=/dev/null
    [[ $name != client || ! -e input ]] || input=input
    rm -f "$name.pid" "$name.out.log"
    # shellcheck disable=SC2016 # The inner shell expands.
    "${launch[@]}" sh -c 'echo $$ >"$0.pid" && exec <"$1" && shift && exec "$@"' \
        "$name" "$input" "${@:2}" >"$name.out.log" 2>"$name.log" 3>&- &
    printf -v "${name}_job" %s $!
    wait_until test -s "$name.pid"
    printf -v "$name" %s "$(<"$name.pid")"
}

is_ready_or_gone() { grep -q 'on ucx://' "$1.out.log" || ! kill -0 "${!1}" 2>/dev/null; }

# await_server NAME: sets url.
await_server() {
    wait_until is_ready_or_gone "$1"
    url=$(grep -o 'ucx://.*' "$1.out.log") || fail "the server did not start"
}

# serve_as NAME [OPTION...]: serves the directory 'data'.
serve_as() {
    start "$1" "$binary" serve --listen 127.0.0.1:0 "${@:2}" data
    await_server "$1"
}

serve() { serve_as server "$@"; }

# expect_end NAME STATUS
expect_end() {
    local job=${1}_job status=0
    wait "${!job}" || status=$?
    expect_equal "$2" "$status"
}

stop_server() {
    kill -TERM "${server:?}"
    expect_end server 0
}

# refuses STATUS PATTERN ARGUMENT...: objrdma ends so, and says why on standard error.
refuses() {
    local status=0
    objrdma "${@:3}" >refused.out 2>refused.log || status=$?
    expect_match "$2" "$(<refused.log)"
    expect_equal "$1" "$status"
}

make_file() { mkdir -p "$(dirname "$1")" && head -c "$2" /dev/urandom >"$1"; }

# The files below a directory, but for the store's own layout file.
files_in() { find "$1" ! -type d ! -path '*/.objrdma/layout' -printf '%P\n' | LC_ALL=C sort; }

has_upload() { [[ -n $(find data/.objrdma/uploads -type f -size +0) ]]; }

has_no_upload() { [[ -z $(ls -A "${1:-}data/.objrdma/uploads") ]]; }

# start_stalled_put URL: the client has sent some of the file 'new', and descriptor 3 feeds it.
start_stalled_put() {
    make_file new 9000000
    mkfifo input
    exec 3<>input
    start client "$binary" cp - "$1"
    timeout "${APPS_TIMEOUT:-90}" cat new >&3
    wait_until has_upload
}

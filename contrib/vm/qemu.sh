# shellcheck shell=bash
# Hands one command to the guest, boots it, and passes its output and status on.

write_job() {
    local job=$1 fabric=$2 environment=$3 errors=stderr
    shift 3
    # One stream keeps the order of lines when both outputs go to the same place.
    [[ ! /dev/fd/1 -ef /dev/fd/2 ]] || errors=stdout
    mkdir "$job"
    touch "$job/stdout" "$job/stderr"
    printf '%s\n' "$fabric" "$errors" >"$job/settings"
    pwd -P >"$job/cwd"
    {
        printf 'unset HOME TERM\ncd %q || exit 125\n%s\n' "$(pwd -P)" "$environment"
        # shellcheck disable=SC2016 # The guest expands this.
        echo '[[ :$PATH: == *:/usr/sbin:* ]] || export PATH=$PATH:/usr/sbin:/sbin'
        printf 'exec --'
        printf ' %q' "$@"
        echo ' </dev/null'
    } >"$job/command"
}

run_guest() {
    local run=$1 image=$2 limit=$3 cpus=$4 memory=$5
    local guest ended status=0 share=local,security_model=none,multidevs=remap
    local options='console=ttyS0 loglevel=5 panic=-1 mitigations=off tsc=reliable no_timer_check'
    options+=' cryptomgr.notests'
    # Five-level paging (la57) and string-instruction copies (erms) are slow to emulate.
    setpriv --pdeathsig TERM timeout --foreground --kill-after 5 "$limit" \
        qemu-system-x86_64 -nodefaults -no-user-config -no-reboot -display none -nic none \
        -accel tcg,thread=multi,tb-size=256 -cpu max,la57=off,erms=off -smp "$cpus" -m "$memory" \
        -kernel "$image/vmlinux" -initrd "$image/initramfs" -append "$options" \
        -serial "file:$run/console" \
        -virtfs "$share,mount_tag=root,path=/,readonly=on" \
        -virtfs "$share,mount_tag=cwd,path=." \
        -virtfs "$share,mount_tag=job,path=${run//,/,,}/job" </dev/null >"$run/log" 2>&1 &
    guest=$!
    tail -c +1 -f -s 0.05 --pid "$guest" "$run/job/stdout" &
    tail -c +1 -f -s 0.05 --pid "$guest" "$run/job/stderr" >&2 &
    wait -n -p ended || status=$?
    if [[ $ended != "$guest" ]]; then
        ((status == 0)) || exit "$status" # Nobody reads the output any more.
        wait "$guest" || status=$?
    fi
    wait

    if grep -m 1 -A 30 -E 'BUG:|Oops|WARNING: CPU' "$run/console" >&2; then
        say "the guest's kernel reports the fault above"
    fi
    if [[ -s $run/job/status ]]; then
        status=$(<"$run/job/status")
    elif ((status == 124)); then
        say "timed out after $limit s"
    else
        fail "the guest stopped before the command ended"
    fi
    return "$status"
}

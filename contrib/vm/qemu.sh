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

# start_qemu RUN IMAGE SECONDS CPUS MEMORY. Sets $guest.
start_qemu() {
    local run=$1 image=$2 limit=$3 cpus=$4 memory=$5 share=local,security_model=none,multidevs=remap
    local options='console=ttyS0 loglevel=5 panic=-1 mitigations=off tsc=reliable no_timer_check'
    options+=' cryptomgr.notests'
    # The kernel may patch its code only while one CPU runs; see guest/cpus.
    options+=' maxcpus=1 noreplace-smp no_ipi_broadcast=1'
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
}

# ended_stuck_boot JOB SECONDS: waits for the command to start, and ends a guest that takes longer.
# The guest makes 'claim' before it starts the command. Only one side can, so no command runs twice.
# The guest's claim is a directory, and the host's a link.
ended_stuck_boot() {
    local claim=$1/claim deadline=$((SECONDS + $2))
    while ((SECONDS <= deadline)); do
        [[ ! -d $claim ]] && kill -0 "$guest" 2>/dev/null || return 1
        sleep 0.1
    done
    ln -sT /nonexistent "$claim" 2>/dev/null || return 1
    kill "$guest" 2>/dev/null
    wait "$guest"
    rm "$claim"
}

# boot_guest RUN IMAGE SECONDS BOOT_SECONDS CPUS MEMORY. Sets $guest.
boot_guest() {
    local run=$1 image=$2 limit=$3 boot_limit=$4 cpus=$5 memory=$6 deadline=$((SECONDS + $3))
    start_qemu "$run" "$image" "$limit" "$cpus" "$memory"
    ended_stuck_boot "$run/job" "$boot_limit" || return 0

    show_last_words "$run"
    show_kernel_fault "$run"
    say "the guest did not boot in $boot_limit s; trying once more"
    ((limit == 0)) || limit=$((deadline > SECONDS ? deadline - SECONDS : 1))
    start_qemu "$run" "$image" "$limit" "$cpus" "$memory"
    ! ended_stuck_boot "$run/job" "$boot_limit" || fail "the guest did not boot in $boot_limit s, twice"
}

# await_command RUN SECONDS: passes on the output of the command in $guest, and returns its status.
await_command() {
    local run=$1 limit=$2 ended status=0
    tail -c +1 -f -s 0.05 --pid "$guest" "$run/job/stdout" &
    tail -c +1 -f -s 0.05 --pid "$guest" "$run/job/stderr" >&2 &
    wait -n -p ended || status=$?
    if [[ $ended != "$guest" ]]; then
        ((status == 0)) || exit "$status" # Nobody reads the output any more.
        wait "$guest" || status=$?
    fi
    wait

    if [[ -s $run/job/status ]]; then
        status=$(<"$run/job/status")
    elif ((status == 124)); then
        show_progress "$run"
        say "timed out after $limit s"
    else
        fail "the guest stopped before the command ended"
    fi
    return "$status"
}

show_last_words() { tail -qn 40 "$1/log" "$1/console" >&2; }

# For a run that is cut short. A frozen guest may have printed nothing at all.
show_progress() {
    show_last_words "$1"
    if [[ -d $1/job/claim ]]; then say "the command had started"; else say "the guest had not booted"; fi
}

show_kernel_fault() {
    local faults='BUG:|Oops|WARNING: CPU|int3: |detected stall|blocked for more than'
    if grep -m 1 -A 30 -E "$faults" "$1/console" >&2; then
        say "the guest's kernel reports the fault above"
    fi
}

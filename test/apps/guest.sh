#!/bin/bash
# Tests contrib/vm/run: with the real guest, and with a stand-in for QEMU that misbehaves on demand.
# shellcheck disable=SC2317 # The cases are called through run_case.
set -u
vm=$(readlink -f "$(dirname "$0")/../../contrib/vm/run")
# shellcheck source=test/apps/cases.sh
. "$(dirname "$0")/cases.sh"

other_cpus_start_last() {
    "$vm" --timeout 200 --cpus 3 -- sh -c 'dmesg >kernel; getconf _NPROCESSORS_ONLN' >cpus
    expect_equal 3 "$(<cpus)"
    expect_match 'rxe1: added veth1.*Booting Node 0 Processor 1' "$(<kernel)"
}

# Runs in the guest. Prints the kernel's patches to its code: for TCP, then for a switch that needs one.
count_patches() {
    local address
    mount -t tracefs tracefs /sys/kernel/tracing
    cd /sys/kernel/tracing || return
    echo 'p:patch text_poke_bp_batch' >kprobe_events
    echo 1 >events/kprobes/patch/enable
    sleep 1 # The probe itself is patched in late.
    echo >trace
    for address in 192.0.2.2 fd00:1::2; do
        (: <>"/dev/tcp/$address/1") 2>&1 | grep -q refused
    done
    sleep 1
    grep -c ' patch: ' trace || true
    echo 1 >/proc/sys/kernel/sched_schedstats
    grep -c ' patch: ' trace
}

# On one CPU, because tracing patches code too.
first_tcp_patches_nothing() {
    LC_ALL=C "$vm" --timeout 200 --cpus 1 -- bash -ec "$(declare -f count_patches); count_patches" >counts
    expect_match $'^0\n[1-9]' "$(<counts)"
}

# end_run_at FILE COMMAND...: sends SIGTERM as a caller's time limit does, once FILE is there.
end_run_at() {
    local status=0
    mkdir scratch
    TMPDIR=$PWD/scratch timeout 200 "$vm" -- "${@:2}" >output 2>errors.log &
    until [[ -e $1 ]]; do
        kill -0 $! || fail "it ended before its command started"
        sleep 0.1
    done
    kill $!
    wait $! || status=$?
    expect_equal 143 "$status"
    expect_equal '' "$(ls -A scratch)"
}

real_guest_claims_its_command() {
    end_run_at started sh -c 'touch started; sleep 200'
    expect_match 'the command had started' "$(<errors.log)"
}

# stand_in_boots BEHAVIOUR...: one for each boot. 'sticks' never starts the command, and 'hangs' does.
# 'wakes' sticks until it is told to end, and then tries to start it.
stand_in_boots() {
    printf '%s\n' "$@" >behaviours
    mkdir bin
    cat >bin/qemu-system-x86_64 <<'END'
#!/bin/bash
for argument; do
    [[ $argument != *mount_tag=job,path=* ]] || job=${argument##*,path=}
done
echo $$ >>boots
behaviour=$(sed -n "$(wc -l <boots)p" behaviours)
echo "the console of a guest that $behaviour" >"$job/../console"
[[ $behaviour != sticks ]] || exec sleep 100
if [[ $behaviour == wakes ]]; then
    trap 'touch woken' TERM
    until [[ -e woken ]] || ((SECONDS > 100)); do sleep 0.1; done
fi
mkdir "$job/claim" || exit
echo "$behaviour" >>claims
echo output >>"$job/stdout"
if [[ $behaviour == hangs ]]; then
    echo 'watchdog: BUG: soft lockup' >>"$job/../console"
    touch hanging
    exec sleep 100
fi
echo 7 >"$job/status"
END
    chmod +x bin/qemu-system-x86_64
    PATH=$PWD/bin:$PATH
}

expect_ended_boots() {
    local pid
    expect_equal "$1" "$(wc -l <boots)"
    while read -r pid; do [[ ! -e /proc/$pid ]] || fail "a guest still runs"; done <boots
}

# expect_run STATUS BOOTS OPTION...
expect_run() {
    local status=0
    "$vm" "${@:3}" -- true >output 2>errors.log || status=$?
    expect_equal "$1" "$status"
    expect_ended_boots "$2"
}

stuck_boot_is_tried_again() {
    stand_in_boots sticks works
    expect_run 7 2 --boot-timeout 3
    expect_equal output "$(<output)"
    expect_match 'a guest that sticks.*did not boot in 3 s; trying once more' "$(<errors.log)"
}

abandoned_boot_cannot_start_the_command() {
    stand_in_boots wakes works
    expect_run 7 2 --boot-timeout 3
    [[ -e woken ]]
    expect_equal works "$(<claims)"
}

second_stuck_boot_fails() {
    stand_in_boots sticks sticks works
    expect_run 125 2 --boot-timeout 3 --timeout 0
    expect_match 'did not boot in 3 s, twice' "$(<errors.log)"
}

started_command_never_runs_again() {
    stand_in_boots hangs works
    expect_run 124 1 --boot-timeout 3 --timeout 6
    expect_equal output "$(<output)"
    expect_match 'the command had started.*timed out after 6 s' "$(<errors.log)"
}

ended_run_shows_the_kernels_fault() {
    stand_in_boots hangs
    end_run_at hanging true
    expect_ended_boots 1
    expect_match "a guest that hangs.*the command had started.*soft lockup.*the guest's kernel reports the fault above" "$(<errors.log)"
}

run_case guest.other_cpus_start_last other_cpus_start_last
run_case guest.first_tcp_patches_nothing first_tcp_patches_nothing
run_case guest.real_guest_claims_its_command real_guest_claims_its_command
run_case guest.stuck_boot_is_tried_again stuck_boot_is_tried_again
run_case guest.abandoned_boot_cannot_start_the_command abandoned_boot_cannot_start_the_command
run_case guest.second_stuck_boot_fails second_stuck_boot_fails
run_case guest.started_command_never_runs_again started_command_never_runs_again
run_case guest.ended_run_shows_the_kernels_fault ended_run_shows_the_kernels_fault
finish_cases

# shellcheck shell=bash
# Background processes.

# Ends those that this shell started and that still run. Meant for an EXIT trap.
end_own_jobs() {
    local pid
    for pid in $(jobs -pr); do kill "$pid" 2>/dev/null || true; done
    wait
}

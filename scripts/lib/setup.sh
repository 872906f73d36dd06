# shellcheck shell=sh disable=SC2034,SC2154
# What scripts/hoplab and scripts/test share. They set $checkout first.

# A need is PROGRAM:PACKAGE or /FILE:PACKAGE. A test holds these to each PROGRAMS in emu/.
LAB_NEEDS="ovs-vswitchd:openvswitch-switch ip:iproute2 mnexec:mininet ifconfig:net-tools
    ping:iputils-ping iperf3:iperf3 clang:clang"
MPI_NEEDS="mpirun:openmpi-bin mpicc:libopenmpi-dev gcc:gcc /usr/include/stdio.h:libc6-dev"
TEST_NEEDS="smpirun:libsimgrid-dev g++:g++ tcpdump:tcpdump git:git gvpr:graphviz
    tshark:tshark chromium:chromium"
KERNEL_NEEDS="qemu-system-x86_64:qemu-system-x86 depmod:kmod
    /usr/share/doc/busybox-static:busybox-static"

say() {
    printf 'hoplab: %s\n' "$*" >&2
}

die() {
    say "$@"
    exit 3
}

is_root() {
    [ "$user_id" = 0 ]
}

# on_exit COMMAND: runs when this shell ends, also by a signal.
on_exit() {
    # shellcheck disable=SC2064
    trap "$1" EXIT
    trap 'exit 129' HUP
    trap 'exit 130' INT
    trap 'exit 143' TERM
}

# quietly COMMAND...: shows the end of its output only if it fails.
quietly() {
    output=$("$@" 2>&1 </dev/null) && return
    printf '%s\n' "$output" | tail -n 15 >&2
    return 1
}

# beside CODE JOB COMMAND...: runs the function JOB meanwhile, and gives CODE if that fails.
# In a pipeline Ctrl-C reaches both, which it would not in the background.
beside() {
    failure=$1 job=$2
    shift 2
    { "$job" >&2 && echo ok; } | {
        set +e
        (
            set -e
            "$@"
        ) <&7
        code=$?
        read -r verdict
        [ "$verdict" = ok ] || { say "$job failed: see above" && exit "$failure"; }
        exit $code
    }
} 7<&0

# take_turn FOLDER: makes the rest of a subshell wait for any other that holds this folder's lock.
take_turn() {
    command -v flock >/dev/null || return 0 # macOS has none
    exec 9<"$checkout/$1"
    flock -n 9 || { say "waiting for another run to finish setting up" && flock 9; }
}

on_exit : # so that Ctrl-C waits for what a step has to undo
user_id=$(id -u)
# shellcheck source=scripts/lib/packages.sh
. "$checkout/scripts/lib/packages.sh"
# shellcheck source=scripts/lib/python.sh
. "$checkout/scripts/lib/python.sh"

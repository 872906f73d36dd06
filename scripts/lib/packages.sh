# shellcheck shell=sh disable=SC2086,SC2030,SC2031
# Installs Debian packages without questions, and without starting or enabling their services.

SERVICES="openvswitch-switch iperf3" # each package has a service of its own name
POLICY=/usr/sbin/policy-rc.d
LOCK_SECONDS=600

# missing_packages NEEDS
missing_packages() (
    PATH=$PATH:/usr/local/sbin:/usr/sbin:/sbin
    missing=
    for need in $1; do
        case "$missing " in *" ${need#*:} "*) continue ;; esac
        case $need in
        /*) [ -e "${need%:*}" ] ;;
        *) command -v "${need%:*}" >/dev/null ;;
        esac || missing="$missing ${need#*:}"
    done
    printf %s "${missing# }"
)

# install_missing NEEDS: fails, having said why, unless they are all met afterwards.
install_missing() {
    packages=$(missing_packages "$1")
    if [ -z "$packages" ]; then
        return 0
    elif ! command -v apt-get >/dev/null; then
        say "this system has no apt-get: install its equivalents of $packages"
        return 1
    elif ! is_root; then
        say "packages are missing ($packages): run this once with sudo to install them"
        return 1
    fi
    (
        take_turn scripts/lib
        packages=$(missing_packages "$1")
        [ -z "$packages" ] || install_packages $packages
    )
}

install_packages() {
    export DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 LC_ALL=C
    PATH=$PATH:/usr/sbin:/sbin
    say "installing $*"
    hold_services
    update_lists
    quietly apt_install "$@" && return
    say "could not install $*: fix what apt reports above, and run this again"
    return 1
}

# Only a lock is worth waiting for: after any other failure the lists may still be good enough.
update_lists() {
    waited=0
    while apt-get update 2>&1 </dev/null | grep 'Could not get lock' >/dev/null; do
        [ $waited -gt 0 ] || say "waiting for another program that is using apt"
        [ $waited -lt $LOCK_SECONDS ] || break
        sleep 2
        waited=$((waited + 2))
    done
}

apt_install() {
    set -- apt-get install -y -q --no-install-recommends --no-upgrade \
        -o DPkg::Lock::Timeout=$LOCK_SECONDS -o DPkg::Options::=--force-confold "$@"
    [ -z "${CI:-}" ] || set -- "$@" -o DPkg::Options::=--force-unsafe-io # no waiting for the disk
    "$@" && return
    dpkg --force-confold --configure -a # finishes what an interrupted run began
    "$@" --fix-broken
}

is_installed() {
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null)" = installed ]
}

# Labs start their own daemons. Our policy binds only our own apt-get, so it does no harm if a
# `kill -9` leaves it behind. A policy that the machine has already stays in charge.
hold_services() {
    new_services=
    for service in $SERVICES; do
        is_installed "$service" || new_services="$new_services $service"
    done
    on_exit release_services
    export HOPLAB_INSTALLING=1
    if [ ! -e "$POLICY" ] && [ ! -L "$POLICY" ]; then
        # shellcheck disable=SC2016
        printf '#!/bin/sh\n[ -z "$HOPLAB_INSTALLING" ] || exit 101\n' >"$POLICY"
        chmod 755 "$POLICY"
    fi
}

release_services() {
    if grep -qs HOPLAB_INSTALLING "$POLICY"; then
        rm -f "$POLICY"
    fi
    for service in $new_services; do
        if is_installed "$service"; then
            disable_service "$service" >/dev/null 2>&1 || true
        fi
    done
}

# Not stopped, since it never started.
disable_service() {
    [ ! -e "/etc/init.d/$1" ] || update-rc.d "$1" disable
    if command -v systemctl; then
        systemctl disable "$1.service"
    else
        DPKG_MAINTSCRIPT_PACKAGE=$1 deb-systemd-helper disable "$1.service"
    fi
}

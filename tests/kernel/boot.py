"""Runs this folder's tests under Debian's kernel in QEMU: `scripts/test --kernel [PYTEST ARGS]`.

The guest sees this machine's files read-only, below a writable layer in its own memory. It has no
network device. So it tests the checkout and the installed Open vSwitch with another kernel.
"""

import lzma
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from hoplab.common.errors import MachineError
from hoplab.emu.linux.sandbox import search_path

CHECKOUT = Path(__file__).resolve().parents[2]
CACHE = CHECKOUT / ".cache" / "kernel"
BOOT_MODULES = ("virtio_pci", "9pnet_virtio", "9p", "overlay")  # the guest loads others on demand
MAX_SECONDS = 3600
EXIT_DEVICE_PORT = 0xF4  # writing the byte b ends QEMU with the code 2b + 1
EXIT_BASE = 32  # added to pytest's code, to tell it from QEMU's own

INIT = """\
#!/bin/busybox sh
set -e
for module in /modules/*; do busybox insmod "$module"; done
busybox mkdir /host /changes /guest
busybox mount -t 9p -o trans=virtio,version=9p2000.L,ro,cache=loose,msize=512000 host /host
busybox mount -t tmpfs changes /changes
busybox mkdir /changes/upper /changes/work
busybox mount -t overlay -o lowerdir=/host,upperdir=/changes/upper,workdir=/changes/work root /guest
busybox mount -t proc proc /guest/proc
busybox mount -t sysfs sys /guest/sys
busybox mount -t devtmpfs dev /guest/dev
busybox mount -t tmpfs -o mode=0755 run /guest/run
busybox mkdir -p /guest/dev/pts /guest/dev/shm /guest/lib/modules
busybox mount -t devpts pts /guest/dev/pts
busybox cp /session /guest/run/
exec busybox switch_root /guest /bin/sh /run/session
"""

SESSION = """\
export PATH={path} LC_ALL=C.UTF-8 HOME=/root CI=1 COLUMNS=100 TMPDIR=/run/tmp
mkdir -m 1777 "$TMPDIR"
mount --bind {modules} /lib/modules
modprobe tun  # with no udev, only this makes its device
stty -onlcr
cd {checkout}
echo "Linux $(uname -r), $(ovs-vswitchd --version | head -n 1)"
({pytest} </dev/null; echo $? >/run/code) | cat
code=$(($(cat /run/code) + {base}))
stty -onlcr  # waits until the console has sent everything
printf "\\\\$(printf %o "$code")" | dd of=/dev/port bs=1 seek={port} status=none
"""


def output(*command, **keywords):
    done = subprocess.run(command, capture_output=True, text=True, **keywords)
    if done.returncode:
        raise MachineError(f"{command[0]} failed: {done.stderr.strip()}")
    return done.stdout


def kernel_version():
    """That of the package on which `linux-image-amd64` depends."""
    depends = subprocess.run(
        ["apt-cache", "depends", "linux-image-amd64"], capture_output=True, text=True
    )
    found = re.search(r"linux-image-(\d\S+)", depends.stdout)
    if platform.machine() != "x86_64" or not found:
        raise MachineError(
            "--kernel needs Debian's package lists on x86-64. If `hoplab doctor` finds the kernel "
            "datapath here, run the same tests directly: sudo scripts/test tests/kernel"
        )
    return found[1]


def unpacked_kernel(version):
    """A folder with the package's `boot` and `lib/modules`. Nothing is installed."""
    if not (CACHE / version).exists():
        print(f"fetching Linux {version}", file=sys.stderr)
        shutil.rmtree(CACHE, ignore_errors=True)
        CACHE.mkdir(parents=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            tree = Path(scratch, "tree")
            output("apt-get", "download", f"linux-image-{version}", cwd=scratch)
            output("dpkg-deb", "-x", next(Path(scratch).glob("*.deb")), tree)
            if not (tree / "lib").exists():
                (tree / "lib").symlink_to("usr/lib")
            output("depmod", "-b", tree, version)
            tree.rename(CACHE / version)
    return CACHE / version


def boot_modules(kernel):
    """The modules that mount the guest's root, in the order of loading."""
    lines = output(
        "modprobe", "-d", kernel, "-S", kernel.name, "--show-depends", "-a", *BOOT_MODULES
    )
    for path in dict.fromkeys(re.findall(r"^insmod (.+\.ko(?:\.xz)?)", lines, re.MULTILINE)):
        code = Path(path).read_bytes()
        yield lzma.decompress(code) if path.endswith(".xz") else code


def make_initrd(kernel, pytest_arguments, folder):
    pytest = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "-o"]
    pytest += ["testpaths=tests/kernel", "--color=no", "-v", *pytest_arguments]
    session = SESSION.format(
        path=shlex.quote(search_path()),
        modules=shlex.quote(str(kernel / "lib/modules")),
        checkout=shlex.quote(str(CHECKOUT)),
        pytest=shlex.join(pytest),
        base=EXIT_BASE,
        port=EXIT_DEVICE_PORT,
    )
    files = {
        "init": INIT.encode(),
        "session": os.fsencode(session),
        "bin/busybox": Path(shutil.which("busybox")).read_bytes(),
        **{f"modules/{order:02}.ko": code for order, code in enumerate(boot_modules(kernel))},
    }
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)
        (folder / name).chmod(0o755)
    names = "\n".join(["bin", "modules", *files])
    output("busybox", "cpio", "-o", "-H", "newc", "-F", "initrd", input=names, cwd=folder)
    return folder / "initrd"


def boot(kernel, initrd):
    """The exit code of pytest in the guest."""
    command = [
        *("qemu-system-x86_64", "-accel", "tcg", "-m", "2048", "-no-reboot", "-nodefaults"),
        *("-cpu", "Nehalem"),  # the oldest on which NumPy runs
        *("-nic", "none", "-display", "none", "-serial", "stdio"),
        *("-kernel", kernel / "boot" / f"vmlinuz-{kernel.name}", "-initrd", initrd),
        *("-append", "console=ttyS0 quiet loglevel=3 panic=-1 mitigations=off"),
        *("-device", f"isa-debug-exit,iobase={EXIT_DEVICE_PORT},iosize=1"),
        *("-virtfs", "local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap"),
    ]
    try:
        code = subprocess.run(command, stdin=subprocess.DEVNULL, timeout=MAX_SECONDS).returncode
    except subprocess.TimeoutExpired:
        raise MachineError(f"the guest did not finish within {MAX_SECONDS} s") from None
    if code < 2 * EXIT_BASE:
        raise MachineError("the guest stopped before its tests had ended: see the lines above")
    return code // 2 - EXIT_BASE


def main():
    os.environ["PATH"] = search_path()
    try:
        kernel = unpacked_kernel(kernel_version())
        with tempfile.TemporaryDirectory() as folder:
            sys.exit(boot(kernel, make_initrd(kernel, sys.argv[1:], Path(folder))))
    except MachineError as error:
        print(f"hoplab: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()

#!/usr/bin/env bash
# Boots Debian, whose cgroups are v2, in QEMU with no network, and runs TestOnCgroupV2 there.
# It uses software emulation, which works anywhere and is slow.
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/../../scripts/lib.sh"
cd "$root"

[[ $(uname -m) == x86_64 ]] || die "this test is for amd64 hosts"
need_packages qemu-system-x86_64=qemu-system-x86 mke2fs=e2fsprogs
ask_for_root "to assemble the virtual machine's disk, whose files belong to root"

guest=/var/lib/slipway/images/qemu-debian-12
if [[ ! -d $guest ]]; then
  say "Building the guest system (once)"
  as_root rm -rf --one-file-system "$guest.partial"
  as_root unshare --mount mmdebstrap --quiet --mode=root --variant=minbase \
    --include=linux-image-cloud-amd64,systemd-sysv,udev,kmod,dbus,runc,iptables,iproute2 bookworm "$guest.partial"
  as_root mv "$guest.partial" "$guest"
fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
payload=$scratch/payload
mkdir -p "$payload/bin" "$payload/pulumi" "$payload/cache/mirror"
go test -c -tags long -ldflags '-s -w' -o "$payload/bin/tests" ./tests
go build -ldflags '-s -w' -o "$payload/bin/slipway-program" .
cp -L "$private"/bin/{pulumi,slipway,slipway-local,kubectl} "$(dirname "$(realpath "$private/bin/pulumi")")/pulumi-language-go" "$payload/bin"
cp -rL "$PULUMI_HOME/plugins" "$payload/pulumi"
cp tests/cgroup2/guest.sh "$payload/bin"

say "Assembling the disk"
: >"$scratch/disk"
# shellcheck disable=SC2016 # The inner shell expands them.
as_root unshare --mount bash -euc '
  mkdir -p "$1$3"
  mount --bind "$2/payload" "$1/opt"
  mount --bind "$4" "$1/opt/cache/mirror"
  mount --bind "$3" "$1$3"
  mke2fs -q -t ext4 -d "$1" "$2/disk" 12G' bash "$guest" "$scratch" "$(cat "$SLIPWAY_CACHE/mirror/image")" "$SLIPWAY_CACHE/mirror"

say "Booting"
timeout 75m qemu-system-x86_64 -accel tcg,thread=multi -cpu max -smp 2 -m 8G -nographic -no-reboot -nic none \
  -drive "file=$scratch/disk,format=raw,if=virtio,cache=unsafe" -device virtio-rng-pci \
  -kernel "$guest"/boot/vmlinuz-* -initrd "$guest"/boot/initrd.img-* \
  -append "root=/dev/vda rw console=ttyS0 quiet mitigations=off panic=-1 systemd.run=/opt/bin/guest.sh systemd.run_success_action=poweroff-force systemd.run_failure_action=poweroff-force" \
  </dev/null | tee "$scratch/console"
grep -q -- '--- PASS: TestOnCgroupV2' "$scratch/console" || die "the test did not pass"

#!/usr/bin/env bash
# usage: cycles.sh [ROUNDS]
# Brings a copy of the dev stack up and down, and checks each time that the host is as it was.
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/../scripts/lib.sh"
cd "$root"
rounds=${1:-10}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch" Pulumi.cycles.yaml' EXIT
cp Pulumi.dev.yaml Pulumi.cycles.yaml
need_packages ip=iproute2 ps=procps lsns=util-linux
ask_for_root "to read the host's firewall and namespaces"

host_state() {
  echo "processes:"
  # shellcheck disable=SC2009 # pgrep cannot show zombies' names and others' arguments at once.
  ps -eo args= | grep -E '^(\S*/)?(slipway|pulumi|runc|containerd|kube|etcd|systemd |\[exe\])' | sort || true
  echo "namespaces:" && as_root lsns --noheadings --output NS,TYPE | sort
  echo "mounts:" && cut -d' ' -f5 /proc/self/mountinfo | sort
  echo "links:" && ip -brief link && ip -brief address && ip route
  echo "cgroups:" && find /sys/fs/cgroup -type d \( -name '*slipway*' -o -name '*kubepods*' \)
  echo "firewall:" && { as_root iptables-save && as_root ip6tables-save; } | grep -v '^#' | sed 's/\[[0-9:]*\]//' || true
  echo "sysctls:" && as_root sysctl -a 2>/dev/null | grep -E '^(net|vm|fs\.inotify|kernel\.(panic|keys|hostname|core))' | grep -v conntrack_count
  echo "clusters:" && ls /var/lib/slipway/clusters 2>/dev/null || true
}

# logged NAME COMMAND... shows the output only on failure.
logged() {
  local log=$scratch/$1
  shift
  "$@" >"$log" 2>&1 || die "$* failed:"$'\n'"$(cat "$log")"
}

host_state >"$scratch/before"
for ((round = 1; round <= rounds; round++)); do
  started=$SECONDS
  logged up make up STACK=cycles
  took=$((SECONDS - started))
  ready=$(kubectl --kubeconfig kubeconfig.cycles get nodes --no-headers | grep -c ' Ready ' || true)
  ((ready == 3)) || die "round $round: $ready nodes are Ready"
  host_state >"$scratch/during"
  cmp -s "$scratch/before" "$scratch/during" && die "the comparison cannot see a running cluster"

  logged again scripts/stack.sh cycles up --expect-no-changes
  started=$SECONDS
  logged down make down STACK=cycles
  took_down=$((SECONDS - started))
  # The host's init may take a moment to reap the daemons.
  for ((try = 0; try < 10; try++)); do
    host_state >"$scratch/after"
    cmp -s "$scratch/before" "$scratch/after" && break
    sleep 1
  done
  diff "$scratch/before" "$scratch/after" || die "round $round left that behind"
  echo "round $round: 3 nodes Ready in $took s, nothing to change, down in $took_down s, host unchanged"
done

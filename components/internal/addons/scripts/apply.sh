#!/bin/bash
# Gives the host its pool's firewall rules and SSH keys, which come in the environment.
# shellcheck source=/dev/null
. /opt/slipway/lib.sh
. /etc/slipway/host.env
cd /etc/slipway || exit

# The DNS cache's address is a boot setting, so each machine keeps its own.
cache="/$CACHE_STAND_IN/d"
[[ -z $NODE_LOCAL_DNS ]] || cache="s/$CACHE_STAND_IN/$NODE_LOCAL_DNS/"
printf %s "$IPTABLES" | sed "$cache" >iptables.new
printf %s "$IP6TABLES" >ip6tables.new
for tool in iptables ip6tables; do
  if ! cmp -s "$tool.new" "$tool.rules"; then
    echo "loading new rules into $tool"
    # The file that a reboot reads holds only rules that have loaded.
    "$tool-restore" -w 30 --noflush "$tool.new"
    mv "$tool.new" "$tool.rules"
    /opt/slipway/firewall.sh
  fi
  rm -f "$tool.new"
done

printf %s "$SSH_KEYS" | cmp -s - authorized_keys && exit
# cloud-init keeps no other note of the image's default user. Without one, it is the first that was made.
user=$(sed -n 's/^# User rules for //p' /etc/sudoers.d/90-cloud-init-users | head -n 1) || user=$(id -nu 1000)
echo "replacing the SSH keys of $user"
# Keys that Slipway never gave, such as a key pair's, stay.
ours=$({ cat authorized_keys && printf %s "$SSH_KEYS"; } | grep -oE 'AAAA[0-9A-Za-z+/]{30,}')
# As the account itself, so that no link in its home can lead root astray. cloud-init gave root the keys too.
for account in root "$user"; do
  wanted=
  [[ $account != "$user" ]] || wanted=$SSH_KEYS
  # shellcheck disable=SC2016
  runuser -u "$account" -- bash -ec 'umask 077; mkdir -p "$1"; cd "$1"; touch authorized_keys
    { grep -vF -- "$2" authorized_keys || (($? == 1)); printf %s "$3"; } >authorized_keys.new
    mv authorized_keys.new authorized_keys' bash "$(getent passwd "$account" | cut -d: -f6)/.ssh" "$ours" "$wanted"
done
printf %s "$SSH_KEYS" >authorized_keys

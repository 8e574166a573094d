#cloud-config
ssh_authorized_keys:
  - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f ops@example.org
ssh_pwauth: false
bootcmd:
  - - sh
    - -c
    - '[ -e "$1" ] || printf %s "$3" | install -D -m "$2" /dev/stdin "$1"'
    - sh
    - /opt/slipway/lib.sh
    - "0755"
    - |
      #!/bin/bash
      set -euo pipefail
      export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin

      die() {
        echo "$*"
        exit 1
      }

      # retry TIMES COMMAND...
      retry() {
        local try times=$1
        shift
        for ((try = 1; ; try++)); do
          "$@" && return
          ((try < times)) || die "giving up after $try tries"
          sleep $((try * 2))
        done
      }

      # need COMMAND PACKAGE
      need() {
        command -v "$1" >/dev/null && return
        retry 5 apt-get -qq update
        DEBIAN_FRONTEND=noninteractive retry 5 apt-get -qq -y -o DPkg::Lock::Timeout=60 install "$2"
      }
  - - sh
    - -c
    - '[ -e "$1" ] || printf %s "$3" | install -D -m "$2" /dev/stdin "$1"'
    - sh
    - /etc/slipway/iptables.rules
    - "0644"
    - |
      *filter
      :INPUT DROP [0:0]
      :SLIPWAY-INPUT - [0:0]
      -A SLIPWAY-INPUT -i lo -j ACCEPT
      -A SLIPWAY-INPUT -m conntrack --ctstate ESTABLISHED,RELATED -j ACCEPT
      -A SLIPWAY-INPUT -p icmp --icmp-type fragmentation-needed -j ACCEPT
      -A SLIPWAY-INPUT -p udp --sport 67 --dport 68 -j ACCEPT
      -A SLIPWAY-INPUT -s 198.51.100.7/32 -p tcp --dport 22 -j ACCEPT
      -A SLIPWAY-INPUT -s 10.0.1.0/24 -p tcp --dport 10250 -j ACCEPT
      -A SLIPWAY-INPUT -s 10.0.0.0/24 -p tcp --dport 10256 -j ACCEPT
      -A SLIPWAY-INPUT -s 10.0.0.0/16 -p tcp --dport 30000:32767 -j ACCEPT
      -A SLIPWAY-INPUT -s 10.42.0.0/16 -p tcp --dport 30000:32767 -j ACCEPT
      -A SLIPWAY-INPUT -s 10.0.0.0/16 -p udp --dport 30000:32767 -j ACCEPT
      -A SLIPWAY-INPUT -s 10.42.0.0/16 -p udp --dport 30000:32767 -j ACCEPT
      -A SLIPWAY-INPUT -s 10.0.0.0/16 -p udp --dport 8472 -j ACCEPT
      -A SLIPWAY-INPUT -s 10.42.0.0/16 -d 169.254.20.10 -p tcp --dport 53 -j ACCEPT
      -A SLIPWAY-INPUT -s 10.42.0.0/16 -d 169.254.20.10 -p udp --dport 53 -j ACCEPT
      COMMIT
      *mangle
      :SLIPWAY-PREROUTING - [0:0]
      :SLIPWAY-FORWARD - [0:0]
      -A SLIPWAY-FORWARD -d 169.254.169.254 -j DROP
      -A SLIPWAY-PREROUTING -m addrtype ! --dst-type LOCAL -j RETURN
      -A SLIPWAY-PREROUTING -i lo -j RETURN
      -A SLIPWAY-PREROUTING -m conntrack --ctstate ESTABLISHED,RELATED -j RETURN
      -A SLIPWAY-PREROUTING -p icmp --icmp-type fragmentation-needed -j RETURN
      -A SLIPWAY-PREROUTING -p udp --sport 67 --dport 68 -j RETURN
      -A SLIPWAY-PREROUTING -s 198.51.100.7/32 -p tcp --dport 22 -j RETURN
      -A SLIPWAY-PREROUTING -s 10.0.1.0/24 -p tcp --dport 10250 -j RETURN
      -A SLIPWAY-PREROUTING -s 10.0.0.0/24 -p tcp --dport 10256 -j RETURN
      -A SLIPWAY-PREROUTING -s 10.0.0.0/16 -p tcp --dport 30000:32767 -j RETURN
      -A SLIPWAY-PREROUTING -s 10.42.0.0/16 -p tcp --dport 30000:32767 -j RETURN
      -A SLIPWAY-PREROUTING -s 10.0.0.0/16 -p udp --dport 30000:32767 -j RETURN
      -A SLIPWAY-PREROUTING -s 10.42.0.0/16 -p udp --dport 30000:32767 -j RETURN
      -A SLIPWAY-PREROUTING -s 10.0.0.0/16 -p udp --dport 8472 -j RETURN
      -A SLIPWAY-PREROUTING -s 10.42.0.0/16 -d 169.254.20.10 -p tcp --dport 53 -j RETURN
      -A SLIPWAY-PREROUTING -s 10.42.0.0/16 -d 169.254.20.10 -p udp --dport 53 -j RETURN
      -A SLIPWAY-PREROUTING -m conntrack --ctstate NEW -j DROP
      COMMIT
      *raw
      :SLIPWAY-PREROUTING - [0:0]
      :SLIPWAY-OUTPUT - [0:0]
      -A SLIPWAY-PREROUTING -d 169.254.20.10 -p tcp --dport 53 -j NOTRACK
      -A SLIPWAY-OUTPUT -d 169.254.20.10 -p tcp --dport 53 -j NOTRACK
      -A SLIPWAY-OUTPUT -s 169.254.20.10 -p tcp --sport 53 -j NOTRACK
      -A SLIPWAY-PREROUTING -d 169.254.20.10 -p udp --dport 53 -j NOTRACK
      -A SLIPWAY-OUTPUT -d 169.254.20.10 -p udp --dport 53 -j NOTRACK
      -A SLIPWAY-OUTPUT -s 169.254.20.10 -p udp --sport 53 -j NOTRACK
      COMMIT
  - - sh
    - -c
    - '[ -e "$1" ] || printf %s "$3" | install -D -m "$2" /dev/stdin "$1"'
    - sh
    - /etc/slipway/ip6tables.rules
    - "0644"
    - |
      *filter
      :INPUT DROP [0:0]
      :FORWARD DROP [0:0]
      :SLIPWAY-INPUT - [0:0]
      -A SLIPWAY-INPUT -i lo -j ACCEPT
      -A SLIPWAY-INPUT -m conntrack --ctstate ESTABLISHED,RELATED -j ACCEPT
      -A SLIPWAY-INPUT -p ipv6-icmp --icmpv6-type packet-too-big -j ACCEPT
      -A SLIPWAY-INPUT -p ipv6-icmp --icmpv6-type router-advertisement -m hl --hl-eq 255 -j ACCEPT
      -A SLIPWAY-INPUT -p ipv6-icmp --icmpv6-type neighbour-solicitation -m hl --hl-eq 255 -j ACCEPT
      -A SLIPWAY-INPUT -p ipv6-icmp --icmpv6-type neighbour-advertisement -m hl --hl-eq 255 -j ACCEPT
      -A SLIPWAY-INPUT -s fe80::/10 -p ipv6-icmp --icmpv6-type 130 -j ACCEPT
      -A SLIPWAY-INPUT -s fe80::/10 -p udp --sport 547 --dport 546 -j ACCEPT
      -A SLIPWAY-INPUT -s 2001:db8::/32 -p tcp --dport 22 -j ACCEPT
      COMMIT
      *mangle
      :SLIPWAY-PREROUTING - [0:0]
      :SLIPWAY-FORWARD - [0:0]
      -A SLIPWAY-FORWARD -d fd00:ec2::254 -j DROP
      -A SLIPWAY-FORWARD -d fe80::a9fe:a9fe -j DROP
      -A SLIPWAY-PREROUTING -m addrtype ! --dst-type LOCAL -j RETURN
      -A SLIPWAY-PREROUTING -i lo -j RETURN
      -A SLIPWAY-PREROUTING -m conntrack --ctstate ESTABLISHED,RELATED -j RETURN
      -A SLIPWAY-PREROUTING -p ipv6-icmp --icmpv6-type packet-too-big -j RETURN
      -A SLIPWAY-PREROUTING -p ipv6-icmp --icmpv6-type router-advertisement -m hl --hl-eq 255 -j RETURN
      -A SLIPWAY-PREROUTING -p ipv6-icmp --icmpv6-type neighbour-solicitation -m hl --hl-eq 255 -j RETURN
      -A SLIPWAY-PREROUTING -p ipv6-icmp --icmpv6-type neighbour-advertisement -m hl --hl-eq 255 -j RETURN
      -A SLIPWAY-PREROUTING -s fe80::/10 -p ipv6-icmp --icmpv6-type 130 -j RETURN
      -A SLIPWAY-PREROUTING -s fe80::/10 -p udp --sport 547 --dport 546 -j RETURN
      -A SLIPWAY-PREROUTING -s 2001:db8::/32 -p tcp --dport 22 -j RETURN
      -A SLIPWAY-PREROUTING -m conntrack --ctstate NEW -j DROP
      COMMIT
  - - sh
    - -c
    - '[ -e "$1" ] || printf %s "$3" | install -D -m "$2" /dev/stdin "$1"'
    - sh
    - /opt/slipway/firewall.sh
    - "0755"
    - |
      #!/bin/bash
      # Safe to run again: it touches no chain of kube-proxy or the CNI.
      # shellcheck source=/dev/null
      . /opt/slipway/lib.sh
      need iptables iptables

      for tool in iptables ip6tables; do
        "$tool-restore" -w 30 --noflush "/etc/slipway/$tool.rules"
        while read -r word _; do
          case $word in
          \**) table=${word#\*} ;;
          :SLIPWAY-*)
            jump=("${word#:SLIPWAY-}" -j "${word#:}")
            "$tool" -w 30 -t "$table" -C "${jump[@]}" 2>/dev/null || "$tool" -w 30 -t "$table" -A "${jump[@]}"
            ;;
          esac
        done <"/etc/slipway/$tool.rules"
      done
  - - timeout
    - "300"
    - /opt/slipway/firewall.sh
write_files:
  - path: /etc/slipway/step.env
    permissions: "0644"
    content: |
      STEP_TIMEOUT='600'
  - path: /opt/slipway/step.sh
    permissions: "0755"
    content: |
      #!/bin/bash
      # Runs one boot step within its deadline. Slipway reads these lines from the console.
      # shellcheck source=/dev/null
      . /etc/slipway/step.env
      step=$1

      report() {
        while IFS= read -r line || [[ $line ]]; do
          printf '%s\n' "$line"
          printf 'slipway[%s]%s %s\n' "$step" "$1" "$line" 2>/dev/null >>/dev/console
        done
      }

      mkdir -p /var/lib/slipway
      report '!' <<<started
      timeout --verbose -k 5 "$STEP_TIMEOUT" "/opt/slipway/$step.sh" 2>&1 | report :
      if ((PIPESTATUS[0])); then
        report '!' <<<failed
        exit 1
      fi
      sync -f /var/lib/slipway
      touch "/var/lib/slipway/$step.done"
      report '!' <<<"done"
  - path: /etc/systemd/system/slipway-firewall.service
    permissions: "0644"
    content: |
      [Unit]
      Description=Slipway: load the host firewall
      DefaultDependencies=no
      After=local-fs.target
      Wants=network-pre.target
      Before=network-pre.target sysinit.target

      [Service]
      Type=oneshot
      RemainAfterExit=yes
      ExecStart=/opt/slipway/step.sh firewall
      ExecReload=/opt/slipway/step.sh firewall

      [Install]
      WantedBy=multi-user.target
  - path: /etc/slipway/authorized_keys
    permissions: "0644"
    content: |
      ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f ops@example.org
  - path: /etc/sysctl.d/99-slipway.conf
    permissions: "0644"
    content: |
      fs.inotify.max_user_instances=8192
      fs.inotify.max_user_watches=1048576
      net.bridge.bridge-nf-call-ip6tables=1
      net.bridge.bridge-nf-call-iptables=1
      net.ipv4.ip_forward=1
  - path: /etc/slipway/host.env
    permissions: "0600"
    content: |
      NAME_FROM='host'
      NODE_LOCAL_DNS='169.254.20.10'
      PROVIDER_ID_PREFIX='example://'
  - path: /opt/slipway/host.sh
    permissions: "0755"
    content: |
      #!/bin/bash
      # shellcheck source=/dev/null
      . /opt/slipway/lib.sh
      . /etc/slipway/host.env

      # Decided once, so that a reboot brings back the same Node.
      identity=/var/lib/slipway/node.env
      if [[ ! -s $identity ]]; then
        facts=$(cloud-init query -f '{{v1.instance_id}}|{{v1.local_hostname}}|{{ds.meta_data.local_ipv4}}|{{v1.availability_zone}}' || true)
        IFS='|' read -r id name address zone <<<"${facts,,}"
        [[ $id && $id != ci_missing* ]] || die "cloud-init knows no instance id"
        [[ $PROVIDER_ID_PREFIX != *'{zone}'* || $zone == *-* ]] || die "cloud-init knows no availability zone"
        [[ $NAME_FROM == host ]] || name=$id
        [[ $name =~ ^[a-z0-9][a-z0-9.-]*$ && $name != none ]] || name=$(uname -n | tr '[:upper:]' '[:lower:]')
        if [[ $(ip -4 -o address) != *" inet $address/"* ]]; then
          link=$(ip -4 route show default | sed -nE '1s/.* dev ([^ ]+).*/\1/p')
          address=$(ip -4 -o address show dev "$link" | sed -nE '1s|.* inet ([0-9.]+).*|\1|p')
        fi
        [[ $address ]] || die "this machine has no IPv4 address"
        echo "node $name at $address"
        printf 'NODE_NAME=%s\nNODE_IP=%s\nPROVIDER_ID=%s\n' "$name" "$address" "${PROVIDER_ID_PREFIX/\{zone\}/$zone}$id" >"$identity"
      fi

      contained=$(systemd-detect-virt --container || true)
      if [[ $contained == none ]]; then
        modprobe -a overlay br_netfilter nf_conntrack
        # kube-proxy's own measure. It is set here, so that the pool's sysctls have the last word.
        connections=$(($(nproc) * 32768)) limit=net.netfilter.nf_conntrack_max
        (($(sysctl -n $limit) >= connections)) || sysctl -qw "$limit=$connections"
        swapoff -a
      fi

      while IFS= read -r setting; do
        if [[ $contained == none || $setting == net.* ]]; then
          sysctl -qw "$setting"
        else
          echo "leaving ${setting%%=*} to the container's host"
        fi
      done </etc/sysctl.d/99-slipway.conf

      if [[ $NODE_LOCAL_DNS ]]; then
        [[ -e /sys/class/net/nodelocaldns ]] || ip link add nodelocaldns type dummy 2>/dev/null || ip link add nodelocaldns type bridge
        ip address replace "$NODE_LOCAL_DNS/32" dev nodelocaldns scope link
        ip link set nodelocaldns up
      fi
  - path: /etc/systemd/system/slipway-host.service
    permissions: "0644"
    content: |
      [Unit]
      Description=Slipway: prepare the host
      Wants=network-online.target
      After=network-online.target cloud-config.target
      Requires=slipway-firewall.service
      After=slipway-firewall.service

      [Service]
      Type=oneshot
      RemainAfterExit=yes
      ExecStart=/opt/slipway/step.sh host
      ExecReload=/opt/slipway/step.sh host

      [Install]
      WantedBy=multi-user.target
  - path: /etc/slipway/download.env
    permissions: "0600"
    content: |
      CNI_SHA256='0000000000000000000000000000000000000000000000000000000000000000'
      CNI_URL='https://mirror.example.org/cni.tgz'
      CONTAINERD_SHA256='0000000000000000000000000000000000000000000000000000000000000000'
      CONTAINERD_URL='https://mirror.example.org/containerd.tar.gz'
      KUBEADM_SHA256='0000000000000000000000000000000000000000000000000000000000000000'
      KUBEADM_URL='https://mirror.example.org/kubeadm'
      KUBELET_SHA256='0000000000000000000000000000000000000000000000000000000000000000'
      KUBELET_URL='https://mirror.example.org/kubelet'
      MACHINE='aarch64'
      RUNC_SHA256='0000000000000000000000000000000000000000000000000000000000000000'
      RUNC_URL='https://mirror.example.org/runc'
  - path: /opt/slipway/download.sh
    permissions: "0755"
    content: |
      #!/bin/bash
      # shellcheck source=/dev/null
      . /opt/slipway/lib.sh
      . /etc/slipway/download.env
      need curl curl

      [[ $(uname -m) == "$MACHINE" ]] || die "this machine is $(uname -m), but its pool's arch is $MACHINE"
      file=/var/lib/slipway/download

      # fetch URL SHA256
      fetch() {
        local sum
        # A query may hold a signature.
        echo "fetching ${1%%\?*}"
        curl -fsSLg --connect-timeout 8 --speed-limit 1024 --speed-time 30 -o "$file" --url "$1" || return
        sum=$(sha256sum <"$file")
        [[ ${sum%% *} == "$2" ]] && return
        echo "wrong checksum: want sha256 $2, got ${sum%% *}"
        return 1
      }

      # program URL SHA256 PATH
      program() {
        retry 5 fetch "$1" "$2"
        chmod 0755 "$file"
        mv "$file" "$3"
      }

      # archive URL SHA256 FOLDER
      archive() {
        retry 5 fetch "$1" "$2"
        mkdir -p "$3"
        tar -xf "$file" --no-same-owner -C "$3"
        rm "$file"
      }

      program "$RUNC_URL" "$RUNC_SHA256" /usr/local/sbin/runc
      archive "$CONTAINERD_URL" "$CONTAINERD_SHA256" /usr/local
      archive "$CNI_URL" "$CNI_SHA256" /opt/cni/bin
      program "$KUBEADM_URL" "$KUBEADM_SHA256" /usr/local/bin/kubeadm
      program "$KUBELET_URL" "$KUBELET_SHA256" /usr/local/bin/kubelet
  - path: /etc/systemd/system/slipway-download.service
    permissions: "0644"
    content: |
      [Unit]
      Description=Slipway: install the runtime and Kubernetes
      Wants=network-online.target
      After=network-online.target cloud-config.target
      Requires=slipway-host.service
      After=slipway-host.service
      ConditionPathExists=!/var/lib/slipway/download.done

      [Service]
      Type=oneshot
      RemainAfterExit=yes
      ExecStart=/opt/slipway/step.sh download

      [Install]
      WantedBy=multi-user.target
  - path: /etc/containerd/config.toml
    permissions: "0644"
    content: |
      version = 2
      [plugins."io.containerd.grpc.v1.cri"]
      sandbox_image = "registry.k8s.io/pause:3.10.1"
      restrict_oom_score_adj = false
      cni.conf_template = "/etc/containerd/cni.template"
      registry.config_path = "/etc/containerd/certs.d"
      [plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
      runtime_type = "io.containerd.runc.v2"
      options.SystemdCgroup = true
  - path: /etc/containerd/cni.template
    permissions: "0644"
    content: |
      {
        "cniVersion": "1.0.0",
        "name": "pods",
        "plugins": [
          {
            "type": "bridge", "bridge": "cni0", "mtu": 1450, "isDefaultGateway": true, "hairpinMode": true,
            "ipam": {"type": "host-local", "ranges": [[{"subnet": "{{.PodCIDR}}"}]], "dataDir": "/run/cni/networks"}
          },
          {"type": "portmap", "capabilities": {"portMappings": true}}
        ]
      }
  - path: /etc/containerd/certs.d/docker.io/hosts.toml
    permissions: "0644"
    content: |
      [host."https://mirror.example.org"]
      capabilities = ["pull", "resolve"]
  - path: /etc/systemd/system/containerd.service
    permissions: "0644"
    content: |
      [Unit]
      Description=containerd
      Wants=slipway-download.service
      After=slipway-download.service
      ConditionPathExists=/var/lib/slipway/download.done

      [Service]
      Type=notify
      ExecStart=/usr/local/bin/containerd
      Delegate=yes
      KillMode=process
      Restart=always
      RestartSec=2
      TasksMax=infinity
      LimitNOFILE=1048576
      OOMScoreAdjust=-999

      [Install]
      WantedBy=multi-user.target
  - path: /etc/slipway/patches/kubeletconfiguration+merge.yaml
    permissions: "0644"
    content: |
      apiVersion: kubelet.config.k8s.io/v1beta1
      kind: KubeletConfiguration
      authentication:
        anonymous:
          enabled: false
        webhook:
          enabled: true
      authorization:
        mode: Webhook
      readOnlyPort: 0
      cgroupDriver: systemd
      clusterDNS:
        - 169.254.20.10
      clusterDomain: cluster.local
      rotateCertificates: true
      shutdownGracePeriod: 30s
      shutdownGracePeriodCriticalPods: 10s
      registerWithTaints:
        - key: gpu
          effect: NoSchedule
  - path: /etc/systemd/system/kubelet.service
    permissions: "0644"
    content: |
      [Unit]
      Description=kubelet
      Wants=containerd.service
      Requires=slipway-host.service
      After=containerd.service slipway-host.service
      ConditionPathExists=/var/lib/kubelet/config.yaml

      [Service]
      EnvironmentFile=/var/lib/slipway/node.env
      EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
      ExecStart=/usr/local/bin/kubelet --config=/var/lib/kubelet/config.yaml --kubeconfig=/etc/kubernetes/kubelet.conf --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf $KUBELET_KUBEADM_ARGS --hostname-override=${NODE_NAME} --node-ip=${NODE_IP} --address=${NODE_IP} --provider-id=${PROVIDER_ID} "--node-labels=node.kubernetes.io/node=" "--node-labels=node.kubernetes.io/pool=workers" "--max-pods=200"
      Restart=always
      RestartSec=2

      [Install]
      WantedBy=multi-user.target
  - path: /etc/slipway/pki/ca.crt
    permissions: "0644"
    content: |
      (the cluster's CA)
  - path: /etc/slipway/discovery.conf
    permissions: "0600"
    content: |
      apiVersion: v1
      kind: Config
      clusters: [{name: c, cluster: {server: "https://api.example.org:6443", certificate-authority: /etc/slipway/pki/ca.crt}}]
      users: [{name: u, user: {token: "abcdef.0123456789abcdef"}}]
      contexts: [{name: c, context: {cluster: c, user: u}}]
      current-context: c
  - path: /etc/slipway/kubeadm-join.yaml
    permissions: "0600"
    content: |
      apiVersion: kubeadm.k8s.io/v1beta4
      kind: JoinConfiguration
      discovery:
        file:
          kubeConfigPath: /etc/slipway/discovery.conf
      nodeRegistration:
        criSocket: unix:///run/containerd/containerd.sock
        taints: []
      patches:
        directory: /etc/slipway/patches
  - path: /etc/slipway/join.env
    permissions: "0600"
    content: |
      API='https://api.example.org:6443'
      FOUND_UNTIL='0'
  - path: /opt/slipway/join.sh
    permissions: "0755"
    content: |
      #!/bin/bash
      # shellcheck source=/dev/null
      . /opt/slipway/lib.sh
      . /etc/slipway/join.env
      . /var/lib/slipway/node.env
      cd /etc/slipway || exit

      api() { curl -sS --noproxy '*' -m 5 --cacert pki/ca.crt -o /dev/null "$@"; }

      # run init|join FLAG... carries on from an earlier try. It never resets: that could take etcd's quorum.
      run() {
        local skip=()
        [[ -e /var/lib/kubelet/config.yaml || -e /etc/kubernetes/manifests/kube-apiserver.yaml ]] && skip+=(--skip-phases preflight)
        [[ $1 == join && -e /etc/kubernetes/kubelet.conf ]] && skip+=(--skip-phases "kubelet-start,kubelet-wait-bootstrap")
        kubeadm "$@" --config "kubeadm-$1.yaml" --node-name "$NODE_NAME" "${skip[@]}"
      }

      sed -i -E "s/^( +advertiseAddress:) 0\.0\.0\.0$/\1 $NODE_IP/" kubeadm-*.yaml
      if [[ -e pki/ca.key ]]; then
        mkdir -p /etc/kubernetes
        cp -a pki /etc/kubernetes/
      fi

      # Only the named founder, only in time, and only if nothing answers with this cluster's CA.
      founding=/var/lib/slipway/founding
      if (($(date +%s) < FOUND_UNTIL)) && ! api "$API/livez" 2>/dev/null; then
        touch "$founding"
      fi

      if [[ -e $founding ]]; then
        echo "founding the cluster"
        [[ ! -e restore.env || -e /var/lib/etcd/member ]] || /opt/slipway/restore.sh
        retry 3 run init --skip-token-print --skip-phases show-join-command
      else
        # cluster-info is the last thing that the founder writes.
        for ((try = 0; ; try++)); do
          answer=$(api -f "$API/api/v1/namespaces/kube-public/configmaps/cluster-info" 2>&1) && break
          ((try % 30)) || echo "waiting for the API at $API: $answer"
          sleep 1
        done
        retry 5 run join
      fi
  - path: /etc/systemd/system/slipway-join.service
    permissions: "0644"
    content: |
      [Unit]
      Description=Slipway: found or join the cluster
      Wants=network-online.target
      After=network-online.target cloud-config.target
      Requires=slipway-download.service
      After=slipway-download.service
      Wants=containerd.service
      After=containerd.service
      ConditionPathExists=!/var/lib/slipway/join.done

      [Service]
      Type=oneshot
      RemainAfterExit=yes
      ExecStart=/opt/slipway/step.sh join

      [Install]
      WantedBy=multi-user.target
runcmd: [[systemctl, enable, slipway-firewall.service, slipway-host.service, slipway-download.service, containerd.service, kubelet.service, slipway-join.service], [systemctl, start, --no-block, slipway-join.service]]

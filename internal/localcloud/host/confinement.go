//go:build linux

package host

import (
	"path/filepath"

	specs "github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

const (
	memoryLimit  = 4 << 30
	processLimit = 8192
)

// volumes stay off the overlay, because they hold overlays and mounts themselves.
var volumes = []string{"containerd", "kubelet", "etcd"}

// capabilities leaves out those that act on the whole host: SYS_BOOT, SYS_TIME,
// SYS_MODULE, SYS_RAWIO, SYS_PACCT, WAKE_ALARM, BLOCK_SUSPEND, SYSLOG, and control of audit and MAC.
var capabilities = map[string]uintptr{
	"CHOWN": unix.CAP_CHOWN, "DAC_OVERRIDE": unix.CAP_DAC_OVERRIDE, "DAC_READ_SEARCH": unix.CAP_DAC_READ_SEARCH,
	"FOWNER": unix.CAP_FOWNER, "FSETID": unix.CAP_FSETID, "KILL": unix.CAP_KILL, "SETGID": unix.CAP_SETGID,
	"SETUID": unix.CAP_SETUID, "SETPCAP": unix.CAP_SETPCAP, "SETFCAP": unix.CAP_SETFCAP, "MKNOD": unix.CAP_MKNOD,
	"LINUX_IMMUTABLE": unix.CAP_LINUX_IMMUTABLE, "LEASE": unix.CAP_LEASE, "AUDIT_WRITE": unix.CAP_AUDIT_WRITE,
	"NET_BIND_SERVICE": unix.CAP_NET_BIND_SERVICE, "NET_BROADCAST": unix.CAP_NET_BROADCAST,
	"NET_ADMIN": unix.CAP_NET_ADMIN, "NET_RAW": unix.CAP_NET_RAW, "IPC_LOCK": unix.CAP_IPC_LOCK, "IPC_OWNER": unix.CAP_IPC_OWNER,
	"SYS_CHROOT": unix.CAP_SYS_CHROOT, "SYS_PTRACE": unix.CAP_SYS_PTRACE, "SYS_ADMIN": unix.CAP_SYS_ADMIN,
	"SYS_NICE": unix.CAP_SYS_NICE, "SYS_RESOURCE": unix.CAP_SYS_RESOURCE, "SYS_TTY_CONFIG": unix.CAP_SYS_TTY_CONFIG,
	"PERFMON": unix.CAP_PERFMON, "BPF": unix.CAP_BPF,
}

// grantable returns those of the capabilities that this process has to give.
func grantable() []string {
	var names []string
	for name, number := range capabilities {
		if has, err := unix.PrctlRetInt(unix.PR_CAPBSET_READ, number, 0, 0, 0); err == nil && has == 1 {
			names = append(names, "CAP_"+name)
		}
	}
	return names
}

func (c cluster) containerSpec(name, console string) (*specs.Spec, error) {
	var cgroups unix.Statfs_t
	if err := unix.Statfs("/sys/fs/cgroup", &cgroups); err != nil {
		return nil, err
	}
	// On v1 the machine nests in the caller's cgroups. On v2 one with processes can have no children, so it goes at the top.
	cgroupPath := ""
	if cgroups.Type == unix.CGROUP2_SUPER_MAGIC {
		cgroupPath = "/" + c.containerID(name)
	}
	granted := grantable()
	return &specs.Spec{
		Version: "1.0.2", Hostname: "localhost", Root: &specs.Root{Path: "rootfs"}, Mounts: c.mounts(name, console),
		Process: &specs.Process{
			Args: []string{"/usr/sbin/slipway-init"}, Env: []string{systemPath, "container=slipway", "SYSTEMD_COLORS=0"}, Cwd: "/",
			Capabilities: &specs.LinuxCapabilities{Bounding: granted, Effective: granted, Permitted: granted},
		},
		Linux: &specs.Linux{
			CgroupsPath: cgroupPath, RootfsPropagation: "rprivate",
			Namespaces: []specs.LinuxNamespace{
				{Type: specs.PIDNamespace}, {Type: specs.IPCNamespace}, {Type: specs.UTSNamespace},
				{Type: specs.MountNamespace}, {Type: specs.CgroupNamespace},
				{Type: specs.NetworkNamespace, Path: c.MachinePath(name, "netns")},
			},
			ReadonlyPaths: []string{"/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus"},
			Resources: &specs.LinuxResources{
				// Privileged pods ask for every device. The machine's /dev holds only the basic ones.
				Devices: []specs.LinuxDeviceCgroup{{Allow: true, Access: "rwm"}},
				Memory:  &specs.LinuxMemory{Limit: new(int64(memoryLimit))},
				Pids:    &specs.LinuxPids{Limit: new(int64(processLimit))},
			},
		},
	}, nil
}

func (c cluster) mounts(name, console string) []specs.Mount {
	fresh := func(kind, target string, options ...string) specs.Mount {
		return specs.Mount{Type: kind, Source: kind, Destination: target, Options: append(options, "nosuid")}
	}
	bind := func(source, target string) specs.Mount {
		return specs.Mount{Type: "bind", Source: source, Destination: target, Options: []string{"bind", "rprivate"}}
	}
	mounts := []specs.Mount{
		fresh("proc", "/proc", "noexec", "nodev"),
		fresh("tmpfs", "/dev", "mode=755", "size=64m"),
		fresh("devpts", "/dev/pts", "noexec", "newinstance", "ptmxmode=0666", "mode=0620", "gid=5"),
		fresh("tmpfs", "/dev/shm", "nodev", "mode=1777"),
		fresh("mqueue", "/dev/mqueue", "noexec", "nodev"),
		fresh("tmpfs", "/run", "nodev", "mode=755"),
		fresh("sysfs", "/sys", "noexec", "nodev", "ro"),
		fresh("cgroup", "/sys/fs/cgroup", "noexec", "nodev", "rw"),
		bind(console, "/dev/console"),
	}
	for _, volume := range volumes {
		mounts = append(mounts, bind(c.private(name, volume), filepath.Join("/var/lib", volume)))
	}
	return mounts
}

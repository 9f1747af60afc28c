package containers

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"davit.dev/davit/api/provision"
	"davit.dev/davit/internal/topology"
)

// flags are the runtime's arguments for a new container. Docker and Podman spell most of them alike.
func flags(child *provision.Child) []string {
	c, config := child.Container, child.Container.Config
	var args []string
	add := func(forContainerd, forOthers []string) {
		if config.Runtime == "containerd" {
			args = append(args, forContainerd...)
		} else {
			args = append(args, forOthers...)
		}
	}
	args = append(args, "--cpu-period", "100000", "--cpu-quota", strconv.Itoa(config.CPUMillicores*100))
	memory := strconv.FormatInt(int64(config.MemoryMB)<<20, 10)
	add([]string{"--memory-limit", memory}, []string{"--memory", memory})
	podman := config.Runtime == "podman"
	if podman {
		args = append(args, "--http-proxy=false") // the parent's proxy variables may hold a password
	}
	if config.LimitsDisk() {
		add(nil, []string{"--storage-opt", fmt.Sprintf("size=%dG", config.DiskGB)})
	}

	switch namespace := "/run/netns/" + child.ID; {
	case c.HostNetwork:
		// ctr's --net-host would mount the parent's hosts and resolv.conf over ours.
		add([]string{"--with-ns", "network:/proc/self/ns/net"}, []string{"--network", "host"})
	case config.Runtime == "docker":
		args = append(args, "--network", "container:"+child.ID+"-net")
	default:
		add([]string{"--with-ns", "network:" + namespace}, []string{"--network", "ns:" + namespace})
	}

	for _, bind := range binds(child) {
		mount := "type=bind,src=" + bind.Source + ",dst=" + bind.Target
		if bind.Readonly {
			add([]string{"--mount", mount + ",options=rbind:ro"}, []string{"--mount", mount + ",readonly"})
		} else {
			add([]string{"--mount", mount + ",options=rbind:rw"}, []string{"--mount", mount})
		}
	}
	if config.Tmpfs != 0 {
		options := fmt.Sprintf("nosuid,nodev,mode=1777,size=%dm", config.Tmpfs)
		if podman {
			options += ",notmpcopyup" // or it would start with the image's files in it
		}
		add([]string{"--mount", "type=tmpfs,src=tmpfs,dst=/tmp,options=" + strings.ReplaceAll(options, ",", ":")},
			[]string{"--tmpfs", "/tmp:exec," + options})
	}
	for _, name := range slices.Sorted(maps.Keys(config.Environment)) {
		args = append(args, "--env="+name+"="+config.Environment[name])
	}

	add([]string{"--seccomp"}, nil)
	if !c.Hardened {
		add([]string{"--allow-new-privs"}, nil)
		return args
	}
	add(nil, []string{"--security-opt", "no-new-privileges"})
	// Without NET_RAW, a member cannot forge the addresses that rules go by.
	for _, capability := range []string{"NET_RAW", "MKNOD", "SYS_CHROOT", "AUDIT_WRITE", "SETFCAP", "SETPCAP"} {
		args = append(args, "--cap-drop", "CAP_"+capability)
	}
	return args
}

// binds lists all that a container mounts. A trial gets the script's copies in place of its writable volumes.
func binds(child *provision.Child) []provision.Bind {
	c, files := child.Container, path.Join(topology.StateDir, child.Owner)
	all := []provision.Bind{
		{Source: path.Join(files, "hosts", c.Hosts), Target: "/etc/hosts", Readonly: true},
		{Source: path.Join(files, "containers", child.ID+".resolv"), Target: "/etc/resolv.conf", Readonly: true},
	}
	copies := 0
	for _, bind := range c.Binds {
		if c.Trial && !bind.Readonly {
			copies++
			bind.Source = path.Join(files, "containers", child.ID+".trial", strconv.Itoa(copies), "copy")
		}
		all = append(all, bind)
	}
	return all
}

// linkLines has a line for each link, as the script's plumb reads them.
func linkLines(links []provision.Link) []string {
	var lines []string
	for i, link := range links {
		gateway := "-"
		if link.Gateway.IsValid() {
			gateway = link.Gateway.String()
		}
		lines = append(lines, fmt.Sprintf("eth%d %s %s %s %s %s %d %d %d",
			i, link.Port, link.Bridge, link.MAC, link.Address, gateway, link.MTU, link.BandwidthMbps, link.LatencyMS))
	}
	return lines
}

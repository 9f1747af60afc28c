package topology

import (
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation"

	"davit.dev/davit/api/provision"
)

// volumeFields lists, for each type, the fields that it needs and the others that it takes.
func volumeFields(v *provision.Volume) (needs, takes string) {
	switch v.Type {
	case "local":
		return "", "size_gb host iops throughput_mbps"
	case "host":
		return "path", "host"
	case "nfs":
		return "host path", ""
	case "cifs":
		return "host path", "username password"
	}
	takes = "provider host path region username password iops throughput_mbps"
	switch v.Provider {
	case "minio":
		return "bucket host", takes
	case "azure":
		return "bucket username", strings.Replace(takes, "region", "", 1)
	case "gcp":
		return "bucket", strings.Replace(takes, "username", "", 1)
	}
	return "bucket", takes
}

func (m *Model) checkVolumes() {
	for i := range m.Volumes {
		v, field := &m.Volumes[i], item("spec.volumes", i)
		needs, takes := volumeFields(v)
		for _, set := range []setting{
			{"size_gb", v.SizeGB != 0}, {"host", v.Host != ""}, {"path", v.Path != ""}, {"username", v.Username != ""},
			{"password", v.Password+v.PasswordSecret != ""}, {"bucket", v.Bucket != ""}, {"provider", v.Provider != "aws"},
			{"region", v.Region != ""}, {"iops", v.IOPS != 0}, {"throughput_mbps", v.ThroughputMbps != 0},
		} {
			needed := slices.Contains(strings.Fields(needs), set.name)
			if needed && !set.present {
				m.refuse(field+"."+set.name, "required", "a volume of type %s needs %s", v.Type, set.name)
			} else if set.present && !needed && !slices.Contains(strings.Fields(takes), set.name) {
				m.refuse(field+"."+set.name, "not-applicable", "davit cannot enforce %s on this volume of type %s", set.name, v.Type)
			}
		}
		m.checkVolumeValues(field, v)
	}
}

func (m *Model) checkVolumeValues(field string, v *provision.Volume) {
	m.checkMountPath(field+".mount_path", v.MountPath)
	if _, err := strconv.ParseUint(v.MountMode, 8, 12); err != nil || len(v.MountMode) < 3 || len(v.MountMode) > 4 {
		m.refuse(field+".mount_mode", "invalid-value", "%q is not an octal mode such as 755", v.MountMode)
	} else if v.MountMode != "755" && v.Readonly && (v.Type == "nfs" || v.Type == "local") {
		m.refuse(field+".mount_mode", "not-applicable", "the mode of a read-only %s volume cannot be changed", v.Type)
	}
	if v.Password != "" && v.PasswordSecret != "" {
		m.refuse(field+".password_secret", "invalid-value", "give password or password_secret, not both")
	}
	if v.PasswordSecret != "" && len(validation.IsDNS1123Subdomain(v.PasswordSecret)) > 0 {
		m.refuse(field+".password_secret", "invalid-name", "%q cannot be the name of a Secret", v.PasswordSecret)
	}
	if v.Type == "cifs" && v.Username == "" && v.Password+v.PasswordSecret != "" {
		m.refuse(field+".username", "required", "a password needs a username")
	}
	for _, value := range [][2]string{{"path", v.Path}, {"username", v.Username}, {"bucket", v.Bucket}, {"region", v.Region}, {"host", v.Host}} {
		if strings.ContainsFunc(value[1], unicode.IsControl) {
			m.refuse(field+"."+value[0], "invalid-value", "%q holds a control character", value[1])
		}
	}
	if v.Path != "" && (v.Type == "host" || v.Type == "nfs") {
		m.checkPath(field+".path", v.Path)
	} else if v.Type == "cifs" && strings.Contains(v.Path, ",") {
		m.refuse(field+".path", "invalid-value", "a share's name cannot hold a comma")
	}
	if v.Type == "cifs" && strings.Contains(v.Username, ",") {
		m.refuse(field+".username", "invalid-value", "mount.cifs cannot pass on a user's name that holds a comma")
	}
	switch endpoint, err := url.Parse(v.Host); {
	case v.Host == "":
	case onHost(v) && !slices.Contains(m.ParentVMs, v.Host):
		m.refuse(field+".host", "unknown-parent", "%q is not in parent_vms", v.Host)
	case v.Type == "cloud" && err == nil && endpoint.User != nil:
		m.refuse(field+".host", "invalid-value", "an endpoint cannot hold credentials; use username and password")
	case (v.Type == "nfs" || v.Type == "cifs") && !isHostName(v.Host):
		m.refuse(field+".host", "invalid-value", "%q is not a host name or an IP address", v.Host)
	}
}

// checkPath refuses what a list of mount options could not hold.
func (p *problems) checkPath(field, value string) bool {
	climbs := slices.Contains(strings.Split(value, "/"), "..")
	if !path.IsAbs(value) || climbs || strings.ContainsAny(value, `,"`) || strings.ContainsFunc(value, unicode.IsControl) {
		p.refuse(field, "invalid-value", `%q must be an absolute path without "..", commas, double quotes or control characters`, value)
		return false
	}
	return true
}

func (p *problems) checkMountPath(field, value string) {
	if p.checkPath(field, value) && path.Clean(value) == "/" {
		p.refuse(field, "invalid-value", "a volume cannot be mounted over /")
	}
}

// checkSharing keeps each disk with one writer, and each volume on one host.
func (m *Model) checkSharing() {
	for i := range m.Volumes {
		v, field := &m.Volumes[i], item("spec.volumes", i)
		mounters := m.mounters[v.Name]
		if v.FromSnapshot != "" && v.Type != "local" {
			m.checkRestore(field+".from_snapshot", v, mounters)
		}
		if !onHost(v) {
			continue
		}
		if v.Type == "local" && !v.Readonly && len(mounters) > 1 {
			m.refuse(field+".name", "shared-disk",
				"%s would each hold the writable disk %s; make it readonly, or use a volume of type host or nfs", strings.Join(mounters, " and "), v.Name)
			continue
		}
		for _, machine := range mounters {
			if host := m.lineage(machine)[0]; host != m.home(v) && (v.Type == "local" || v.Host != "") {
				m.refuse(field+".name", "shared-disk", "%s lies on %s, and cannot be mounted on %s", v.Name, m.home(v), host)
			}
			if m.vms[machine] != nil {
				continue
			}
			for _, set := range []setting{{"iops", v.IOPS != 0}, {"throughput_mbps", v.ThroughputMbps != 0}} {
				if set.present && v.Type == "local" {
					m.refuse(field+"."+set.name, "not-applicable",
						"davit enforces %s on a local volume only inside a VM, and a container on %s mounts this one", set.name, machine)
				}
			}
		}
	}
}

// checkRestore holds a volume whose files are replaced in place to what davit can keep still meanwhile.
func (m *Model) checkRestore(field string, v *provision.Volume, mounters []string) {
	switch {
	case v.Readonly:
		m.refuse(field, "not-applicable", "a read-only %s volume cannot be restored", v.Type)
	case len(mounters) > 1 || len(mounters) == 1 && m.vms[mounters[0]] != nil:
		m.refuse(field, "not-applicable",
			"a %s volume is restored only while containers on one host are its only users, and %s mount it", v.Type, strings.Join(mounters, " and "))
	}
}

// home is the host that holds a volume's data.
func (m *Model) home(v *provision.Volume) string {
	if onHost(v) && v.Host != "" {
		return v.Host
	}
	if mounters := m.mounters[v.Name]; len(mounters) > 0 {
		return m.lineage(mounters[0])[0]
	}
	return m.ParentVMs[0]
}

package vms

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"strings"

	"github.com/kdomanski/iso9660"
	"golang.org/x/crypto/ssh"

	"davit.dev/davit/api/provision"
	"davit.dev/davit/internal/provision/hosts"
)

type object = map[string]any

// seed is what cloud-init's NoCloud source reads. It is written as JSON, which is YAML too.
type seed struct {
	user, network object
	hostKey       ed25519.PrivateKey
	hostname      string
}

func authorized(key ed25519.PrivateKey) string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(hosts.Signer(key).PublicKey())))
}

func newSeed(child *provision.Child, keys hosts.Keys) seed {
	s := seed{hostKey: keys.HostKey(child.Name), hostname: strings.ReplaceAll(child.Name, "_", "-")}
	s.user = object{
		"users": []any{}, "disable_root": false, "ssh_authorized_keys": []string{authorized(keys.Login())},
		"ssh_keys": object{"ed25519_public": authorized(s.hostKey)},
	}
	if child.VM.Hardened {
		s.user["ssh_pwauth"] = false
	}
	if commands := mountCommands(child.VM.Attachments); len(commands) > 0 {
		s.user["bootcmd"] = commands
	}
	var devices []object
	for i, link := range child.VM.Links {
		subnet := object{"type": "dhcp"}
		if !link.DHCP {
			subnet = object{"type": map[bool]string{false: "static", true: "static6"}[link.Address.Addr().Is6()], "address": link.Address}
			if link.Gateway.IsValid() {
				subnet["gateway"] = link.Gateway
			}
			if len(child.VM.DNS) > 0 {
				subnet["dns_nameservers"] = child.VM.DNS
			}
		}
		devices = append(devices, object{"type": "physical", "name": fmt.Sprintf("eth%d", i), "mac_address": link.MAC, "mtu": link.MTU, "subnets": []object{subnet}})
	}
	s.network = object{"version": 1, "config": devices}
	return s
}

// mountCommands run at every boot. cloud-init quotes each word of a list.
func mountCommands(attachments []provision.Attachment) [][]string {
	var commands [][]string
	for _, volume := range attachments {
		if volume.MountPath == "" {
			continue
		}
		kind, options, source := "ext4", map[bool]string{false: "rw", true: "ro,noload"}[volume.Readonly], "LABEL="+volume.ID
		if volume.Directory != "" {
			kind, options, source = "9p", "trans=virtio,version=9p2000.L,"+options[:2], volume.ID
		}
		commands = append(commands, []string{"mkdir", "-p", volume.MountPath}, []string{"mount", "-t", kind, "-o", options, source, volume.MountPath})
	}
	return commands
}

// instanceID changes with the contents, which has cloud-init apply them again.
func (s seed) instanceID() string {
	data, _ := json.Marshal([]any{s.user, s.network}) // plain data
	return fmt.Sprintf("davit-%.8x", sha256.Sum256(data))
}

func (s seed) image() ([]byte, error) {
	id := s.instanceID()
	// The encoding is salted, so it stays out of the instance's ID.
	private, err := ssh.MarshalPrivateKey(s.hostKey, "")
	if err != nil {
		return nil, err
	}
	s.user["ssh_keys"].(object)["ed25519_private"] = string(pem.EncodeToMemory(private))
	defer delete(s.user["ssh_keys"].(object), "ed25519_private")

	writer, err := iso9660.NewWriter()
	if err != nil {
		return nil, err
	}
	defer func() { _ = writer.Cleanup() }()
	for name, value := range map[string]object{"meta-data": {"instance-id": id, "local-hostname": s.hostname}, "user-data": s.user, "network-config": s.network} {
		data, err := json.Marshal(value)
		if err != nil {
			return nil, err
		}
		if name == "user-data" {
			data = append([]byte("#cloud-config\n"), data...)
		}
		if err := writer.AddFile(bytes.NewReader(data), name); err != nil {
			return nil, err
		}
	}
	var image bytes.Buffer
	err = writer.WriteTo(&image, "cidata")
	return image.Bytes(), err
}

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
	loginCommand := []string{"rm", "-f", noPasswordsFile}
	if child.VM.Hardened {
		s.user["ssh_pwauth"] = false
		loginCommand = []string{"sh", "-c", noPasswordsScript}
	}
	s.user["bootcmd"] = append([][]string{loginCommand}, mountCommands(child.VM.Attachments)...)
	var devices []object
	for i, link := range child.VM.Links {
		devices = append(devices, object{
			"type": "physical", "name": fmt.Sprintf("eth%d", i), "mac_address": link.MAC, "mtu": link.MTU,
			"subnets": []object{subnet(link, child.VM.DNS)},
		})
	}
	s.network = object{"version": 1, "config": devices}
	return s
}

// cloud-init's ssh_pwauth takes effect only after sshd has started, and leaves PAM's password prompt on.
// sshd takes the first value that it reads, so this file's name sorts before the image's own.
const (
	noPasswordsFile   = "/etc/ssh/sshd_config.d/00-davit.conf"
	noPasswordsScript = `mkdir -p /etc/ssh/sshd_config.d && printf '%s no\n' PasswordAuthentication ChallengeResponseAuthentication >` +
		noPasswordsFile
)

func subnet(link provision.Link, nameServers []string) object {
	if link.DHCP {
		return object{"type": "dhcp"}
	}
	static := object{"type": "static", "address": link.Address}
	if link.Address.Addr().Is6() {
		static["type"] = "static6"
	}
	if link.Gateway.IsValid() {
		static["gateway"] = link.Gateway
	}
	if len(nameServers) > 0 {
		static["dns_nameservers"] = nameServers
	}
	return static
}

// mountCommands run at every boot. cloud-init quotes each word of a list.
func mountCommands(attachments []provision.Attachment) [][]string {
	var commands [][]string
	for _, volume := range attachments {
		if volume.MountPath == "" {
			continue
		}
		mount := []string{"mount", "-t", "ext4", "LABEL=" + volume.ID, volume.MountPath}
		readonly := "ro,noload"
		if volume.Directory != "" {
			mount = []string{"mount", "-t", "9p", "-o", "trans=virtio,version=9p2000.L", volume.ID, volume.MountPath}
			readonly = "ro"
		}
		if volume.Readonly {
			mount = append(mount, "-o", readonly)
		}
		commands = append(commands, []string{"mkdir", "-p", volume.MountPath}, mount)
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
	files := map[string]object{
		"meta-data":      {"instance-id": id, "local-hostname": s.hostname},
		"user-data":      s.user,
		"network-config": s.network,
	}
	for name, value := range files {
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

// Package hosts finds the way to a parent: through its Host, and down through each VM.
package hosts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/singleflight"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"davit.dev/davit/api/provision"
	"davit.dev/davit/internal/cluster"
	"davit.dev/davit/internal/provision/shell"
	"davit.dev/davit/internal/topology"
)

// Host is a Host object.
type Host struct {
	Namespace, Name string
	provision.Host
}

// Image finds one of the host's images.
func (h Host) Image(matches func(name string) bool) (provision.Image, bool) {
	for _, image := range h.Images {
		if matches(image.Name) {
			image.SHA256 = strings.ToLower(image.SHA256)
			return image, true
		}
	}
	return provision.Image{}, false
}

// Pool shares one connection for each machine. It is safe for concurrent use.
type Pool struct {
	Cluster    *cluster.Client
	AllowLocal bool

	connecting singleflight.Group
	open       sync.Map // key to *shell.Remote
	// failed spares each of a lost host's children its own wait for the timeout.
	failed sync.Map // key to failure
}

type failure struct {
	error
	at time.Time
}

// Secret reads one key of a Secret.
func (p *Pool) Secret(ctx context.Context, namespace, name, key string) ([]byte, error) {
	secret, err := p.Cluster.Typed.CoreV1().Secrets(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	if len(secret.Data[key]) == 0 {
		return nil, shell.Refuse("the Secret %s has no key %q", name, key)
	}
	return secret.Data[key], nil
}

// Machine connects to a host, or to the last of a deployment's VMs below it.
func (p *Pool) Machine(ctx context.Context, host Host, deployment string, vms []provision.Hop) (shell.Machine, error) {
	if lines := topology.Errors(topology.CheckHost(host.Host)); len(lines) > 0 {
		return nil, shell.Refuse("Host %s: %s", host.Name, lines[0])
	}
	if host.Local && !p.AllowLocal {
		return nil, shell.Refuse("the Host %s is the server's own machine, and davit serve was started without --allow-local-host", host.Name)
	}
	if host.Local && len(vms) == 0 {
		return &shell.Local{}, nil
	}
	key := poolKey(host, deployment, vms)
	remote, err, _ := p.connecting.Do(key, func() (any, error) {
		if remote, found := p.open.Load(key); found && !remote.(*shell.Remote).Closed() {
			return remote, nil
		}
		if last, found := p.failed.Load(key); found && time.Since(last.(failure).at) < 2*time.Second {
			return nil, last.(failure).error
		}
		remote, err := p.connect(ctx, host, deployment, vms)
		if err == nil {
			p.open.Store(key, remote)
		} else if len(vms) == 0 && errors.As(err, new(*shell.UnreachableError)) {
			p.failed.Store(key, failure{err, time.Now()})
		}
		return remote, err
	})
	if err != nil {
		return nil, err
	}
	return remote.(*shell.Remote), nil
}

// poolKey starts with the keys of the machines above.
func poolKey(host Host, deployment string, vms []provision.Hop) string {
	key := fmt.Sprintf("%s/%s %v\n", host.Namespace, host.Name, host.SSH)
	for _, vm := range vms {
		key += fmt.Sprintf("%s %s %s\n", deployment, vm.Name, vm.Address)
	}
	return key
}

func (p *Pool) connect(ctx context.Context, host Host, deployment string, vms []provision.Hop) (*shell.Remote, error) {
	if len(vms) == 0 {
		pem, err := p.Secret(ctx, host.Namespace, host.SSH.KeySecret, corev1.SSHAuthPrivateKey)
		if err != nil {
			return nil, err
		}
		key, err := ssh.ParsePrivateKey(pem)
		if err != nil {
			return nil, shell.Refuse("the Secret %s does not hold a private key without a passphrase", host.SSH.KeySecret)
		}
		hostKey, _, _, _, _ := ssh.ParseAuthorizedKey([]byte(host.SSH.HostKey)) // checked above
		return shell.Connect(ctx, &shell.Local{}, shell.Login{
			Name: host.Name, Address: net.JoinHostPort(host.SSH.Address, strconv.Itoa(cmp.Or(host.SSH.Port, 22))),
			User: cmp.Or(host.SSH.User, "root"), Key: key, HostKey: hostKey,
		})
	}
	vm := vms[len(vms)-1]
	parent, err := p.Machine(ctx, host, deployment, vms[:len(vms)-1])
	if err != nil {
		return nil, err
	}
	keys, err := p.Keys(ctx, host.Namespace, deployment)
	if err != nil {
		return nil, err
	}
	return shell.Connect(ctx, parent, shell.Login{
		Name: vm.Name, Address: netip.AddrPortFrom(vm.Address, 22).String(), User: "root",
		Key: Signer(keys.Login()), HostKey: Signer(keys.HostKey(vm.Name)).PublicKey(),
		Slow: p.Slow(ctx, host.Namespace, deployment, vms),
	})
}

// Forget closes the connections to a machine and to all below it.
func (p *Pool) Forget(host Host, deployment string, vms []provision.Hop) {
	p.closeBelow(poolKey(host, deployment, vms))
}

// Close closes every connection.
func (p *Pool) Close() { p.closeBelow("") }

func (p *Pool) closeBelow(prefix string) {
	for key, remote := range p.open.Range {
		if strings.HasPrefix(key.(string), prefix) {
			p.open.Delete(key)
			_ = remote.(*shell.Remote).Close()
		}
	}
}

// Package volumes makes, mounts, snapshots and restores volumes.
package volumes

import (
	"bytes"
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"

	"davit.dev/davit/api/provision"
	"davit.dev/davit/internal/provision/driver"
	"davit.dev/davit/internal/provision/shell"
)

var (
	//go:embed volume.sh
	volumeScript string
	//go:embed cloud.sh
	cloudScript string
	//go:embed restore.sh
	restoreScript string
)

// Driver is the driver of Volume objects.
type Driver struct{}

// Ensure implements driver.Driver.
func (Driver) Ensure(ctx context.Context, job *driver.Job) (driver.Report, error) {
	v := job.Volume.Config
	if job.Volume.AwaitsUsers {
		return driver.Report{Reason: driver.Waiting, Message: "it is restored once its containers have stopped"}, nil
	}
	password := ""
	if v.PasswordSecret != "" {
		secret, err := job.Pool.Secret(ctx, job.Host.Namespace, v.PasswordSecret, "password")
		if err != nil {
			return driver.Report{}, err
		}
		password = strings.TrimRight(string(secret), "\r\n")
	}
	script, err := newScript(job.Child, password)
	if err != nil {
		return driver.Report{}, err
	}
	script = script.AtBoot("ensure").With(shell.Vars{"changed": job.Changed})
	if v.FromSnapshot != "" {
		// A volume that has been restored no longer needs the snapshot.
		facts, _ := job.Cluster.Facts(ctx, provision.Ref{Kind: provision.KindSnapshot, Name: v.FromSnapshot})
		script = script.With(shell.Vars{"archive": facts["file"], "checksum": checksumOf(facts["file"])})
	}
	if _, err := script.Run(ctx, job.Machine, "ensure"); err != nil {
		return driver.Report{}, without(password, err)
	}
	message := v.Type
	if job.Volume.MountPoint != "" {
		message += " at " + job.Volume.MountPoint
	}
	return driver.Report{Reason: driver.Ready, Message: message}, nil
}

func newScript(child *provision.Child, password string) (shell.Script, error) {
	v := child.Volume.Config
	source, credentials, err := remote(v, password)
	access := "rw"
	if v.Readonly {
		access = "ro"
	}
	// A change in any of these takes a new mount.
	mounted := []any{v.Type, access}
	if source != "" {
		mounted = append(mounted, source, credentials, v.MountMode, v.IOPS, v.ThroughputMbps)
	}
	return shell.For(child, volumeScript+cloudScript+restoreScript, shell.Vars{
		"type":        v.Type,
		"point":       child.Volume.MountPoint,
		"access":      access,
		"mode":        v.MountMode,
		"bytes":       int64(v.SizeGB) << 30,
		"source":      source,
		"credentials": credentials,
		"iops":        v.IOPS,
		"mbps":        v.ThroughputMbps,
		"config":      fmt.Sprintf("%x", sha256.Sum256(fmt.Appendln(nil, mounted...))),
		"snapshot":    v.FromSnapshot,
		"archive":     "",
		"changed":     false,
	}), err
}

// without hides a password that a mount helper has repeated.
func without(password string, err error) error {
	if password == "" || !strings.Contains(err.Error(), password) {
		return err
	}
	return errors.New(strings.ReplaceAll(err.Error(), password, "***"))
}

// remote returns what to mount from a server, and the lines of the file that its mounter logs in with.
func remote(v provision.Volume, password string) (source string, credentials []string, err error) {
	if compact := new(bytes.Buffer); v.Provider == "gcp" && json.Compact(compact, []byte(password)) == nil {
		password = compact.String()
	}
	if strings.ContainsAny(password, "\r\n\x00") {
		return "", nil, shell.Refuse("the password of the volume %s has more than one line", v.Name)
	}
	switch v.Type {
	case "nfs":
		if strings.Contains(v.Host, ":") {
			return "[" + v.Host + "]:" + v.Path, nil, nil
		}
		return v.Host + ":" + v.Path, nil, nil
	case "cifs":
		// mount.cifs does not take a domain from the user's name.
		if domain, user, found := strings.Cut(v.Username, `\`); found {
			credentials = []string{"domain=" + domain, "username=" + user, "password=" + password}
		} else if v.Username != "" {
			credentials = []string{"username=" + v.Username, "password=" + password}
		}
		return "//" + v.Host + "/" + strings.TrimLeft(v.Path, "/"), credentials, nil
	case "cloud":
		return "volume:" + path.Join(v.Bucket, v.Path), rcloneConfig(v, password), nil
	}
	return "", nil, nil
}

func rcloneConfig(v provision.Volume, password string) []string {
	settings := map[string][][2]string{
		"aws":   {{"type", "s3"}, {"provider", "AWS"}, {"access_key_id", v.Username}, {"secret_access_key", password}, {"region", v.Region}},
		"minio": {{"type", "s3"}, {"provider", "Minio"}, {"access_key_id", v.Username}, {"secret_access_key", password}, {"region", v.Region}},
		"azure": {{"type", "azureblob"}, {"account", v.Username}, {"key", password}},
		"gcp":   {{"type", "google cloud storage"}, {"service_account_credentials", password}, {"location", v.Region}, {"bucket_policy_only", "true"}},
	}[v.Provider]
	lines := []string{"[volume]"}
	for _, setting := range append(settings, [2]string{"endpoint", v.Host}) {
		if setting[1] != "" {
			lines = append(lines, setting[0]+" = "+setting[1])
		}
	}
	if password == "" {
		lines = append(lines, "env_auth = true")
	}
	return lines
}

// Remove implements driver.Driver.
func (Driver) Remove(ctx context.Context, job *driver.Job) error {
	_, err := shell.For(job.Child, volumeScript+cloudScript, shell.Vars{"delete_data": job.DeleteData}).Run(ctx, job.Machine, "remove")
	return err
}

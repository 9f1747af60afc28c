package server

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"time"

	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/storage/wal"
)

// etcd listens only on a socket inside its own private directory. The path is
// relative because a socket's path is limited to about 100 bytes.
const (
	etcdDir    = "etcd"
	etcdSocket = etcdDir + "/socket"
)

func startEtcd(durable bool, end func(error)) error {
	if err := os.Mkdir(etcdDir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	config := embed.NewConfig()
	config.Dir = etcdDir
	config.ListenClientUrls = []url.URL{{Scheme: "unix", Path: etcdSocket}}
	config.ListenPeerUrls = nil
	config.EnableGRPCGateway = false
	config.LogLevel = "error"
	config.QuotaBackendBytes = 8 << 30
	config.WatchProgressNotifyInterval = 5 * time.Second
	// A lone member still waits out an election before it leads.
	config.TickMs, config.ElectionMs = 20, 100
	if !durable {
		config.UnsafeNoFsync = true
		wal.SegmentSizeBytes = 4 << 20 // two are allocated in advance, often in a small /tmp
		config.SnapshotCount = 2000    // lets old segments go
	}
	etcd, err := embed.StartEtcd(config)
	if err != nil {
		return err
	}
	go func() {
		select {
		case err := <-etcd.Err():
			end(fmt.Errorf("etcd ended: %w", err))
		case <-etcd.Server.StopNotify():
			end(errors.New("etcd ended"))
		}
	}()
	return nil
}

package testkit

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

// Kafka is one node of Apache Kafka on loopback, private to one test.
type Kafka struct {
	// Address is the broker's HOST:PORT.
	Address string

	program, config string
	daemon          *Daemon
}

// StartKafka starts a broker that ends with the test. Its topics have three partitions.
func StartKafka(t testing.TB) *Kafka {
	t.Helper()
	dir := t.TempDir()
	k := &Kafka{Address: fmt.Sprintf("127.0.0.1:%d", FreePort(t)), program: Program(t, "kafka-run-class"), config: filepath.Join(dir, "server.properties")}
	config := fmt.Sprintf(`process.roles=broker,controller
node.id=1
listeners=PLAINTEXT://%[1]s,CONTROLLER://127.0.0.1:%[2]d
advertised.listeners=PLAINTEXT://%[1]s
controller.listener.names=CONTROLLER
controller.quorum.voters=1@127.0.0.1:%[2]d
log.dirs=%[3]s/data
num.partitions=3
offsets.topic.replication.factor=1
log.cleaner.dedupe.buffer.size=2097152
`, k.Address, FreePort(t), dir)
	if err := os.WriteFile(k.config, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	format := exec.Command(k.program, "kafka.tools.StorageTool", "format", "--cluster-id", "ZGF2aXQtdGVzdC1rYWZrYQ", "--config", k.config)
	if result := Finish(t, format); result.Status != 0 {
		t.Fatalf("format Kafka's storage: %s", result.Output())
	}
	k.Start(t)
	return k
}

// Start starts the broker again, with its data, and returns once it listens.
func (k *Kafka) Start(t testing.TB) {
	t.Helper()
	k.daemon = StartDaemon(t, exec.Command(k.program, "kafka.Kafka", k.config))
	for deadline := time.Now().Add(3 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		connection, err := net.Dial("tcp", k.Address)
		if err == nil {
			_ = connection.Close()
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("Kafka did not start: %v", err)
		}
	}
}

// Stop stops the broker.
func (k *Kafka) Stop() { k.daemon.Stop(syscall.SIGTERM) }

package gen_test

import (
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"davit.dev/davit/internal/testkit"
)

func TestGenCommand(t *testing.T) {
	t.Parallel()
	testkit.Scripts(t, testscript.Params{Dir: "testdata/gen"})
}

func TestPklInput(t *testing.T) {
	t.Parallel()
	testkit.Program(t, "pkl")
	testkit.Scripts(t, testscript.Params{Dir: "testdata/pkl"})
}

func TestNickelInput(t *testing.T) {
	t.Parallel()
	testkit.Program(t, "nickel")
	testkit.Scripts(t, testscript.Params{Dir: "testdata/nickel"})
}

func TestPklReachesNoServerUnlessAllowed(t *testing.T) {
	t.Parallel()
	testkit.Program(t, "pkl")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	var calls atomic.Int32
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			calls.Add(1)
			_ = conn.Close()
		}
	}()
	render := func(expression, flags string) string {
		cmd := testkit.Command(t, "render", testkit.Write(t, filepath.Join(t.TempDir(), "a.pkl"), "x = "+fmt.Sprintf(expression, listener.Addr())))
		cmd.Env = append(cmd.Env, "DAVIT_PKL_FLAGS="+flags)
		return testkit.Finish(t, cmd).Output()
	}
	for _, expression := range []string{
		`import("http://%s/a.pkl")`, `import("https://%s/a.pkl")`, `import("package://%s/a@1.0.0#/a.pkl")`,
		`import("ftp://%s/a.pkl")`, `import("jar:http://%s/a.zip!/a.pkl")`, `read("https://%s/a")`,
	} {
		if output := render(expression, ""); calls.Load() > 0 || !strings.Contains(output, "a.pkl:1:") {
			t.Fatalf("%s made %d connections: %s", expression, calls.Load(), output)
		}
	}
	if render(`read("https://%s/a")`, "--allowed-resources prop:,https:"); calls.Load() == 0 {
		t.Error("no connection, though one was allowed")
	}
}

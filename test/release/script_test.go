package release_test

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/jsonpath"

	"davit.dev/davit/internal/cluster"
	"davit.dev/davit/internal/testkit"
)

// TestScripts runs each script on one built-in control plane, in a namespace of its own name, $NS.
func TestScripts(t *testing.T) { runScripts(t, "testdata") }

func TestWithRealSOPS(t *testing.T) {
	testkit.Program(t, "sops")
	testkit.Program(t, "age-keygen")
	runScripts(t, "testdata/sops")
}

func runScripts(t *testing.T, dir string) {
	kubeconfig := testkit.StartSandbox(t, "--bare")
	client := connect(t, kubeconfig)
	testkit.Scripts(t, testscript.Params{
		Dir: dir,
		Setup: func(env *testscript.Env) error {
			namespace := strings.TrimPrefix(filepath.Base(env.WorkDir), "script-")
			config, err := clientcmd.LoadFromFile(kubeconfig)
			if err != nil {
				return err
			}
			config.Contexts[config.CurrentContext].Namespace = namespace
			env.Setenv("NS", namespace)
			env.Setenv("KUBECONFIG", filepath.Join(env.WorkDir, ".kubeconfig"))
			createNamespace(t, client, namespace)
			return clientcmd.WriteToFile(*config, env.Getenv("KUBECONFIG"))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"api": api(client)},
	})
}

func connect(t testing.TB, kubeconfig string) *cluster.Client {
	t.Helper()
	client, err := cluster.Connect(context.Background(), cluster.Target{Kubeconfig: kubeconfig})
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func createNamespace(t testing.TB, client *cluster.Client, name string) {
	content := map[string]any{"apiVersion": "v1", "kind": "Namespace", "metadata": map[string]any{"name": name}}
	if _, err := client.Apply(context.Background(), cluster.Address{Resource: cluster.Namespaces, Name: name}, content, cluster.Write{}); err != nil {
		t.Error(err)
	}
}

// api is the scripts' own way to the cluster. PATH is [GROUP/]VERSION:RESOURCE/NAME,
// in $NS unless RESOURCE starts with a slash.
//
//	api get PATH [JSONPATH]        print it; negated, it must not exist
//	api save PATH JSONPATH VAR     put a field in a variable
//	api await PATH JSONPATH VALUE  wait for a field
//	api create|patch PATH MANAGER JSON
//	api delete PATH
func api(client *cluster.Client) func(*testscript.TestScript, bool, []string) {
	return func(script *testscript.TestScript, negated bool, args []string) {
		version, rest, _ := strings.Cut(args[1], ":")
		path := "/apis/" + version
		if version == "v1" {
			path = "/api/v1"
		}
		if !strings.HasPrefix(rest, "/") {
			path += "/namespaces/" + script.Getenv("NS") + "/"
		}
		path += rest
		ctx, requests := context.Background(), client.Typed.Discovery().RESTClient()
		read := func() (string, error) {
			body, err := requests.Get().AbsPath(path).SetHeader("Accept", "application/json").DoRaw(ctx)
			if err != nil || len(args) < 3 {
				return string(body), err
			}
			var object any
			script.Check(json.Unmarshal(body, &object))
			query, text := jsonpath.New("").AllowMissingKeys(true), &strings.Builder{}
			script.Check(query.Parse("{" + args[2] + "}"))
			script.Check(query.Execute(text, object))
			return text.String(), nil
		}
		switch args[0] {
		case "get":
			text, err := read()
			if (err != nil) != negated {
				script.Fatalf("get %s: %v %s", path, err, text)
			}
			fmt.Fprintln(script.Stdout(), text)
		case "save":
			text, err := read()
			script.Check(err)
			script.Setenv(args[3], text)
		case "await":
			for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
				if text, err := read(); err == nil && text == args[3] || err != nil && args[3] == "absent" {
					break
				} else if time.Now().After(deadline) {
					script.Fatalf("%s is still %q (%v)", args[2], text, err)
				}
			}
		case "create":
			script.Check(requests.Post().AbsPath(path).Param("fieldManager", args[2]).SetHeader("Content-Type", "application/json").Body([]byte(args[3])).Do(ctx).Error())
		case "patch":
			script.Check(requests.Patch(types.MergePatchType).AbsPath(path).Param("fieldManager", args[2]).Body([]byte(args[3])).Do(ctx).Error())
		case "delete":
			script.Check(requests.Delete().AbsPath(path).Param("propagationPolicy", string(metav1.DeletePropagationBackground)).Do(ctx).Error())
		default:
			script.Fatalf("unknown verb %q", args[0])
		}
	}
}

package release_test

import (
	"encoding/json"
	"path/filepath"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"davit.dev/davit/internal/testkit"
)

// slowLoginIsWaitedFor has a credential plugin take longer than a cluster may take to answer.
func slowLoginIsWaitedFor(p place) {
	config, err := clientcmd.LoadFromFile(p.kubeconfig)
	if err != nil {
		p.Fatal(err)
	}
	user := config.Contexts[config.CurrentContext].AuthInfo
	own := config.AuthInfos[user]
	const version = "client.authentication.k8s.io/v1"
	credential, _ := json.Marshal(map[string]any{"apiVersion": version, "kind": "ExecCredential", "status": map[string]string{
		"token": own.Token, "clientCertificateData": string(own.ClientCertificateData), "clientKeyData": string(own.ClientKeyData),
	}})
	config.AuthInfos[user] = &clientcmdapi.AuthInfo{Exec: &clientcmdapi.ExecConfig{
		APIVersion: version, InteractiveMode: clientcmdapi.NeverExecInteractiveMode,
		Command: testkit.Program(p, "sh"), Args: []string{"-c", `sleep 11; cat "$0"`, p.file(string(credential))},
	}}
	p.kubeconfig = filepath.Join(p.TempDir(), "kubeconfig")
	if err := clientcmd.WriteToFile(*config, p.kubeconfig); err != nil {
		p.Fatal(err)
	}
	p.expect(p.davit(0, "list").Stdout, "NAMESPACE")
}

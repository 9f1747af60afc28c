// This program takes generated types through controller-runtime's client, against the cluster of a kubeconfig.
package main

import (
	"context"
	"encoding/json"
	"log"
	"os"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	gadgets "example.com/bindings/awk-ward.example.com/v1"
	core "example.com/bindings/core/v1"
)

const spec = `{"-": "x", "cleared": null, "default": 0, "free": {"a": [1, null]}, "maxAge": 9007199254740993, "odd": {"a,b": "x"},
	"partly": {"known": 1, "other": true}, "port": 8589934592, "ports": [{"port": 1, "protocol": "UDP"}], "tags": []}`

func must(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func same(got, want any) {
	if !reflect.DeepEqual(got, want) {
		log.Panicf("got %s, want %s", got, want)
	}
}

func text(value any) string {
	data, err := json.Marshal(value)
	must(err)
	return string(data)
}

func main() {
	ctx, scheme := context.Background(), runtime.NewScheme()
	must(gadgets.AddToScheme(scheme))
	must(core.AddToScheme(scheme))
	config, err := clientcmd.BuildConfigFromFlags("", os.Args[1])
	must(err)
	// Otherwise the client speaks protobuf for built-in kinds.
	config.ContentType = runtime.ContentTypeJSON
	cluster, err := client.NewWithWatch(config, client.Options{Scheme: scheme})
	must(err)
	changes, err := cluster.Watch(ctx, &gadgets.GadgetList{})
	must(err)

	gadget := &gadgets.Gadget{ObjectMeta: metav1.ObjectMeta{Name: "g"}}
	must(json.Unmarshal([]byte(spec), &gadget.Spec))
	written := text(gadget.Spec)
	must(cluster.Create(ctx, gadget, client.FieldValidation("Strict")))
	same(text((<-changes.ResultChan()).Object.(*gadgets.Gadget).Spec), written)

	gadget.Spec.Class = new("updated")
	must(cluster.Update(ctx, gadget))
	before := gadget.DeepCopy()
	gadget.Spec.Tags = []string{"patched"}
	must(cluster.Patch(ctx, gadget, client.MergeFrom(before)))
	var list gadgets.GadgetList
	must(cluster.List(ctx, &list))
	same(*list.Items[0].Spec.Class+" "+list.Items[0].Spec.Tags[0], "updated patched")
	must(cluster.Delete(ctx, gadget))

	settings := &core.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "a", Namespace: "default"}, Data: map[string]string{"b": "c"}}
	must(cluster.Create(ctx, settings))
	var stored core.ConfigMap
	must(cluster.Get(ctx, client.ObjectKeyFromObject(settings), &stored))
	same(stored.Data, settings.Data)
}

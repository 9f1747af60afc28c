# The test bed's Kubernetes, and Helm for taking over its releases.
TESTBED_TOOLS=$TOOLS/kubernetes ../shared/testbed/cluster install
[[ -x $TOOLS/helm/bin/helm ]] || micromamba create -qy -p "$TOOLS/helm" -c conda-forge kubernetes-helm=4.2.0
PATH=$PATH:$TOOLS/kubernetes/bin:$TOOLS/helm/bin

# The oldest server that the tests hold davit to. It borrows etcd and kubectl from the other.
export DAVIT_TEST_OLDER_KUBERNETES=$TOOLS/kubernetes-1.29/bin
[[ -x $DAVIT_TEST_OLDER_KUBERNETES/kubelet ]] ||
	micromamba create -qy -p "$TOOLS/kubernetes-1.29" -c conda-forge kubernetes-{server,node}=1.29.4

# The test bed's Kubernetes, and Helm for taking over its releases.
TESTBED_TOOLS=$TOOLS/kubernetes ../shared/testbed/cluster install
[[ -x $TOOLS/helm/bin/helm ]] || micromamba create -qy -p "$TOOLS/helm" -c conda-forge kubernetes-helm=4.2.0
PATH=$PATH:$TOOLS/kubernetes/bin:$TOOLS/helm/bin

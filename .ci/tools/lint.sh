[[ -x $TOOLS/lint/bin/golangci-lint ]] || micromamba create -qy -p "$TOOLS/lint" -c conda-forge --no-deps golangci-lint=2.12.2
PATH=$PATH:$TOOLS/lint/bin

[[ -x $TOOLS/sops/bin/sops ]] || micromamba create -qy -p "$TOOLS/sops" -c conda-forge --no-deps go-sops=3.13.1
PATH=$PATH:$TOOLS/sops/bin
debian age

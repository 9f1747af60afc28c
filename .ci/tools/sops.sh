[[ -x $TOOLS/sops/bin/sops ]] || micromamba create -qy -p "$TOOLS/sops" -c conda-forge --no-deps go-sops
PATH=$PATH:$TOOLS/sops/bin
debian age

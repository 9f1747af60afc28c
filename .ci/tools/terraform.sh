# OpenTofu and Terraform, which run the provider.
[[ -x $TOOLS/opentofu/bin/tofu ]] || micromamba create -qy -p "$TOOLS/opentofu" -c conda-forge --no-deps opentofu=1.11.5
[[ -x $TOOLS/terraform/bin/terraform ]] || micromamba create -qy -p "$TOOLS/terraform" -c conda-forge --no-deps terraform=1.11.4
PATH=$PATH:$TOOLS/opentofu/bin:$TOOLS/terraform/bin
export CHECKPOINT_DISABLE=1

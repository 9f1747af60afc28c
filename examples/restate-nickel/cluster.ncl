# From this directory:
#   davit gen nickel crds --out gen
#   davit apply --sandbox --crds crds cluster.ncl
let { RestateCluster, .. } = import "gen/restate.dev/v1/RestateCluster.ncl" in
let gib = 1024 * 1024 * 1024 in
{
  metadata.name = "orders",
  spec = {
    cluster.autoProvision = true,
    compute = {
      image = "restatedev/restate:1.6.2",
      replicas = 3,
      env = [{ name = "RESTATE_LOG_FORMAT", value = "json" }],
      resources.requests.memory = "2Gi",
    },
    storage.storageRequestBytes = 8 * gib,
  },
} | RestateCluster

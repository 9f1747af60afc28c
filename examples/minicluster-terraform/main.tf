terraform {
  required_providers {
    k8s = {
      source = "davit.dev/davit/davit"
    }
  }
}

variable "size" {
  type    = number
  default = 4
}

data "k8s_flux_framework_org_mini_cluster_v1alpha1_manifest" "simulation" {
  metadata = {
    name      = "simulation"
    namespace = "default"
  }
  spec = {
    size = var.size
    volumes = {
      results = { path = "/tmp/results", storage_class = "hostpath" }
    }
    containers = [{
      image     = "registry.example/simulation:1.0"
      command   = "simulate --out /results"
      ports     = [8080]
      resources = { limits = { cpu = 2, memory = "4Gi" } }
      volumes = {
        results = { path = "/results", read_only = false }
      }
    }]
  }
}

output "yaml" {
  value = data.k8s_flux_framework_org_mini_cluster_v1alpha1_manifest.simulation.yaml
}

# A container on the host shows a page that it fetches from a container inside a VM,
# which reads it from a volume.
let { MultiTierDeployment, .. } = import "../../api/nickel/provision.davit.dev/v1/MultiTierDeployment.ncl" in
let tool = {
  image = "localhost/tool",
  tag = "1",
  memory_mb = 64,
  cpu_millicores = 500,
  health_check = { port = "80", path = "/", start_period = "2m" },
}
in
{
  metadata.name = "three-tier",
  spec = {
    name = "three-tier",
    parent_vms = ["one"],
    networks = [{ name = "site", subnet = "10.10.0.0/24", allow_inbound = true }],
    volumes = [{ name = "pages", size_gb = 1, mount_path = "/www" }],
    nested_vms = [
      {
        name = "app",
        parent_vm = "one",
        base_image = "debian-12",
        cpu = 1,
        memory_mb = 512,
        disk_gb = 4,
        networks = ["site"],
        volumes = ["pages"],
        extra_disks = [{ size_gb = 1 }],
      }
    ],
    containers = [
      tool
      & {
        name = "pages",
        parent_vm = "app",
        volumes = [{ name = "pages" }],
        environment.RUN = "[ -e /www/index.html ] || date '+first served at %s' >/www/index.html; httpd -f -h /www",
      },
      tool
      & {
        name = "front",
        parent_vm = "one",
        expose_ports = [{ container = 80, host = 8080 }],
        environment.RUN = "httpd -h /www; while :; do wget -qO /tmp/page pages && cp /tmp/page /www/index.html; sleep 1; done",
      },
    ],
  },
} | MultiTierDeployment

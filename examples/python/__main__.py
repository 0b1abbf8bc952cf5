import pulumi
import pulumi_kubernetes as k8s
import pulumi_seedbed as seedbed

config = pulumi.Config()
seed = seedbed.SeedArgs(
    kubeconfig=config.require("kubeconfig"),
    system={"reserve_excess_capacity": {"enabled": False}},
)
system = seedbed.SeedSystem("system", seed=seed)

shoot = seedbed.Shoot(
    "web",
    seed=seed,
    version=config.get("version", "1.34.3"),
    workerless=True,
    deletion_protection=False,
    opts=pulumi.ResourceOptions(depends_on=[system]),
)

# With an identifier, a renewed certificate replaces nothing.
inside = k8s.Provider("inside", kubeconfig=shoot.kubeconfig, cluster_identifier="web")
k8s.core.v1.ConfigMap(
    "greeting",
    metadata={"name": "greeting"},
    data={"from": "python"},
    opts=pulumi.ResourceOptions(provider=inside),
)

pulumi.export("endpoint", shoot.endpoint)
pulumi.export("kubeconfig", shoot.kubeconfig)

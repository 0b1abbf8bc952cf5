import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { Seed, SeedSystem, Shoot } from "seedbed";

const config = new pulumi.Config();
const seed = new Seed("seed", { kubeconfig: config.require("kubeconfig"), imageRegistry: config.get("imageRegistry") });
const system = new SeedSystem(
  "seed",
  { system: { reserveExcessCapacity: { enabled: false } } },
  { provider: seed.provider },
);

// With no nodes, the app's pods stay pending. Replace `workerless` with `cloud` and `workers` to run them.
const shoot = new Shoot(
  "web",
  { seed, version: "1.34.3", workerless: true, deletionProtection: false },
  { dependsOn: system.ready },
);

const labels = { app: "hello" };
new k8s.apps.v1.Deployment(
  "hello",
  {
    metadata: { name: "hello", annotations: { "pulumi.com/skipAwait": "true" } },
    spec: {
      selector: { matchLabels: labels },
      template: {
        metadata: { labels },
        spec: {
          containers: [{ name: "hello", image: "registry.k8s.io/e2e-test-images/agnhost:2.53", args: ["netexec"] }],
        },
      },
    },
  },
  shoot.inside,
);

export const { endpoint, kubeconfig } = shoot;

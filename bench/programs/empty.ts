import * as k8s from "@pulumi/kubernetes";

new k8s.Provider("seed", { kubeconfig: process.env.SEEDBED_SEED_KUBECONFIG });

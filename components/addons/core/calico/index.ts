import type * as pulumi from "@pulumi/pulumi";
import type { Component } from "../../../runtime/component";
import { grant, type Rule, serviceAccount } from "../../../runtime/rbac";
import { addDisruptionBudget, addService } from "../../../runtime/workload";
import type { Encapsulation } from "../../../spec/core-addons";
import { SAFE_TO_EVICT } from "../../eviction";
import { AS_ROOT } from "../../workload";
import type { Settings } from "../settings";
import { type Account, addAccount, addClusterService, addNodeAgent, ANY_TAINT, selectorOf } from "../workloads";
import {
  controllers,
  installer,
  nodeAgent,
  PLUGIN_CONFIG_KEY,
  TYPHA,
  typha,
  TYPHA_PORT,
  TYPHA_SHUTDOWN_SECONDS,
} from "./containers";
import { addKinds } from "./kinds";
import { allocatesAddresses, type Network, pluginConfig } from "./network";
import { CNI_ACCOUNT, CONTROLLER_RULES, nodeRules, pluginRules } from "./permissions";

export function addCalico(scope: Component, settings: Settings, encapsulation: Encapsulation): void {
  const network = { ...settings, encapsulation };
  // Calico looks for a missing kind again only after half an hour.
  const dependsOn = addKinds(scope);
  const allow = (name: string, rules: Rule[]): Account => {
    grant(scope, { name, subjects: [serviceAccount(name)] }, rules);
    return addAccount(scope, name);
  };
  const plugin = allow(CNI_ACCOUNT, pluginRules(allocatesAddresses(network)));
  const account = allow("calico-node", nodeRules(allocatesAddresses(network)));
  const config = scope.addConfigMap("calico-config", {
    [PLUGIN_CONFIG_KEY]: JSON.stringify(pluginConfig(network), undefined, 2),
  });

  if (settings.addons.calico.typha.enabled) addTypha(scope, settings, network, { account, dependsOn });
  addNodeAgent(scope, settings, {
    name: "calico-node",
    priority: "system-node-critical",
    account,
    dependsOn: [...dependsOn, plugin.resource],
    initContainers: [installer(settings, config)],
    containers: [nodeAgent(settings, network)],
    // A node's network is not kept up to date until the next pod starts.
    spec: { securityContext: AS_ROOT, terminationGracePeriodSeconds: 5 },
  });
  addClusterService(scope, settings, {
    name: "calico-kube-controllers",
    priority: "system-cluster-critical",
    account: allow("calico-kube-controllers", CONTROLLER_RULES),
    dependsOn,
    annotations: SAFE_TO_EVICT,
    containers: [controllers(settings)],
    // It elects no leader, so two must never run.
    rollout: { replicas: 1, strategy: { type: "Recreate" } },
  });
}

function addTypha(
  scope: Component,
  settings: Settings,
  network: Network,
  shared: { account: Account; dependsOn: pulumi.Resource[] },
): void {
  addClusterService(scope, settings, {
    ...shared,
    name: TYPHA,
    priority: "system-cluster-critical",
    annotations: SAFE_TO_EVICT,
    containers: [typha(settings, network)],
    // No node has a pod network until Typha runs.
    spec: { hostNetwork: true, tolerations: ANY_TAINT, terminationGracePeriodSeconds: TYPHA_SHUTDOWN_SECONDS },
    rollout: {
      replicas: settings.addons.calico.typha.replicas,
      strategy: { type: "RollingUpdate", rollingUpdate: { maxSurge: "100%", maxUnavailable: 1 } },
    },
  });
  addService(scope, { name: TYPHA, selector: selectorOf(TYPHA), ports: { [TYPHA]: TYPHA_PORT } });
  addDisruptionBudget(scope, TYPHA, selectorOf(TYPHA));
}

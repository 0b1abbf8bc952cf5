import { MetricsAccess, Monitoring } from "../monitoring";
import { type Target, TARGETS } from "../monitoring/targets";
import type { ShootSpec } from "../spec/shoot";
import type { RunningPlan } from "./plan";

/** Comes last, so that it knows every certificate and is the first to fall silent when the shoot goes to sleep. */
export function addMonitoring({ name, spec, seed, hosting, pki, sequence, onSeed, inside }: RunningPlan): void {
  if (!seed.monitoring) return;
  sequence.step((after) => [
    new MetricsAccess(name, inside(after)),
    new Monitoring(name, {
      namespace: hosting.namespace,
      pki,
      targets: targetsOf(spec),
      backups: false,
      validity: spec.certificates.validity,
      hibernated: spec.hibernated,
    }, onSeed(after)),
  ]);
}

function targetsOf(spec: ShootSpec): Target[] {
  return [TARGETS.etcd, TARGETS.apiServer, TARGETS.controllerManager, ...(spec.workerless ? [] : [TARGETS.scheduler])];
}

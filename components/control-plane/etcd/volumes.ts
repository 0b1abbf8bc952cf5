import type { V1PersistentVolumeClaim } from "@kubernetes/client-node";
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { claimOf } from "../../kubernetes/etcd";
import type { Hosting } from "../../kubernetes/hosting";
import { SELECTORS } from "../../kubernetes/names";
import { amountOf } from "../../kubernetes/units";
import { type KubeApi, waitUntil } from "../../runtime/api";
import { Component, NO_WAIT } from "../../runtime/component";
import type { EtcdSpec } from "../../spec/etcd";
import { membersOf } from "./member";

const GROWTH_SECONDS = 60;

export interface EtcdVolumesArgs extends Hosting {
  readonly config: EtcdSpec;
  readonly deletionProtection: boolean;
}

export function claimSpec({ storage, storageClass }: EtcdSpec): k8s.types.input.core.v1.PersistentVolumeClaimSpec {
  return { accessModes: ["ReadWriteOnce"], storageClassName: storageClass, resources: { requests: { storage } } };
}

/** The members' claims. A StatefulSet's template cannot change, so they are made here, where they can grow and be protected. */
export class EtcdVolumes extends Component {
  constructor(name: string, args: EtcdVolumesArgs, opts?: pulumi.ComponentResourceOptions) {
    super("EtcdVolumes", name, args.namespace, opts);
    for (const member of membersOf(args)) {
      this.add(
        k8s.core.v1.PersistentVolumeClaim,
        {
          metadata: { name: claimOf(member), namespace: args.namespace, labels: SELECTORS.etcd, annotations: NO_WAIT },
          spec: claimSpec(args.config),
        },
        { protect: args.deletionProtection },
      );
    }
  }
}

/** Undefined once every volume has the size that its claim asks for; otherwise a warning. */
export function waitForGrowth(seed: KubeApi, namespace: string): Promise<string | undefined> {
  return waitUntil(GROWTH_SECONDS, async () => {
    const claims = await seed.list<V1PersistentVolumeClaim>(
      `/api/v1/namespaces/${namespace}/persistentvolumeclaims`,
      SELECTORS.etcd,
    );
    for (const { metadata, spec, status } of claims) {
      const [wanted, actual] = [spec?.resources?.requests?.storage, status?.capacity?.storage];
      if (!wanted || !actual || amountOf(actual) >= amountOf(wanted)) continue;
      return (
        `${metadata?.name} is still ${actual}, not ${wanted}; some drivers grow a volume only when its pod restarts. ` +
        `See \`kubectl --namespace ${namespace} describe pvc ${metadata?.name}\``
      );
    }
    return undefined;
  });
}

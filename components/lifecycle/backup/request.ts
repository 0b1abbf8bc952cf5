/** The state's record of a restore. It outlives the ledger, so that a forgotten block never runs again. */
import * as pulumi from "@pulumi/pulumi";
import type { KubeApi } from "../../runtime/api";
import { hooksBefore } from "../../runtime/callbacks";
import type { Cluster } from "../../runtime/cluster";
import { valueOf } from "../../runtime/barrier";
import { failure } from "../../runtime/mode";
import { type RestoreSpec, targetOf } from "../../spec/backup";
import { entryOf, readLedger, writeLedger } from "./ledger";
import { isEtcdRunning } from "./pause";
import type { Restore, RestoreRequest } from "./procedure";

export interface RecordedRestore extends Restore {
  readonly record: pulumi.Resource;
  /** With what the state knows of it. Call it only once `record` is registered. */
  recall(seed: KubeApi): Promise<RestoreRequest>;
}

interface Home {
  readonly cluster: Cluster;
  readonly namespace: string;
  readonly uid: pulumi.Output<string>;
}

/** The ledger gets its entry just before the state gets the record. So a record without an entry means that the seed has lost it. */
export function askForRestore(
  shoot: string,
  spec: RestoreSpec,
  { cluster, namespace, uid }: Home,
  opts: pulumi.CustomResourceOptions,
): RecordedRestore {
  const restore = { id: spec.id, snapshot: targetOf(spec) };
  const name = `${shoot}/etcd-restore/${restore.id}`;
  let isNew = false;
  const onCreate = async () => {
    isNew = true;
    const seed = await cluster.api();
    if (seed && !pulumi.runtime.isDryRun()) await enter(seed, namespace, restore);
  };
  const record = new pulumi.Stash(
    name,
    { input: { snapshot: restore.snapshot, namespaceUID: uid } },
    {
      ...opts,
      ignoreChanges: ["input"],
      hooks: cluster.isLive ? hooksBefore(name, onCreate, { onDryRun: true }) : undefined,
    },
  );
  return {
    ...restore,
    record,
    async recall(seed) {
      if (isNew) return { ...restore, firstAsked: "now" };
      const first = await valueOf(record.output as pulumi.Output<{ namespaceUID: string }>);
      const home = await seed.get("Namespace", { name: namespace });
      return {
        ...restore,
        firstAsked: first?.namespaceUID === home?.metadata?.uid ? "earlier" : "in a lost namespace",
      };
    },
  };
}

async function enter(seed: KubeApi, namespace: string, { id, snapshot }: Restore): Promise<void> {
  if (!(await seed.get("Namespace", { name: namespace })))
    throw failure(`the seed has no namespace ${namespace}; run \`pulumi up --refresh\` to create it again`);
  const { phase = "asked" } = entryOf(await readLedger(seed, namespace), id) ?? {};
  if (phase !== "asked") return;
  // Snapshots have their times from the seed's nodes, which this machine's clock need not agree with.
  const now = await seed.now(namespace);
  const askedAt = (await isEtcdRunning(seed, namespace)) ? now : undefined;
  await writeLedger(seed, namespace, { [id]: { snapshot, phase, askedAt } });
}

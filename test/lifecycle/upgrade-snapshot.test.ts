import assert from "node:assert/strict";
import { Snapshots } from "../../components/lifecycle/backup/snapshots";
import { fakeApi } from "../support/fake-api";

const deployed = { version: "1.33.4", etcdVersion: "3.6.12" };
const upgraded = { ...deployed, version: "1.34.3" };
const entry = (phase) => JSON.stringify({ snapshot: "latest", phase });

/** By the end of their paths. */
const RUNNING = {
  "configmaps/seedbed-progress": { data: { facts: JSON.stringify(deployed) } },
  "statefulsets/etcd": { spec: { replicas: 1 }, status: { readyReplicas: 1 } },
  "cronjobs/etcd-backup": {},
  "deployments/kube-apiserver": {
    spec: { template: { metadata: { labels: { "app.kubernetes.io/version": deployed.version } } } },
  },
};

describe("an upgrade's snapshot", () => {
  for (const [what, changes, intent, restoreID, expected] of [
    ["is not taken without an upgrade", {}, deployed, undefined, []],
    ["comes first", {}, upgraded, undefined, ["upgrade"]],
    ["comes first for etcd's version too", {}, { ...deployed, etcdVersion: "3.6.13" }, undefined, ["upgrade"]],
    [
      "does not depend on the last run's record",
      { "configmaps/seedbed-progress": undefined },
      upgraded,
      undefined,
      ["upgrade"],
    ],
    [
      "waits for an etcd that is not ready",
      { "statefulsets/etcd": { spec: { replicas: 1 } } },
      upgraded,
      undefined,
      ["upgrade-api"],
    ],
    [
      "waits for backups that this run turns on",
      { "cronjobs/etcd-backup": undefined },
      upgraded,
      undefined,
      ["upgrade-api"],
    ],
    [
      "waits for a restore",
      { "configmaps/etcd-restores": { data: { a: entry("asked") } } },
      upgraded,
      "a",
      ["upgrade-api"],
    ],
    [
      "does not wait for one that is done",
      { "configmaps/etcd-restores": { data: { a: entry("done") } } },
      upgraded,
      "a",
      ["upgrade"],
    ],
    [
      "learns that from the Namespace too",
      { "namespaces/web": { metadata: { annotations: { "restore.seedbed.io/a": entry("done") } } } },
      upgraded,
      "a",
      ["upgrade"],
    ],
  ] as const) {
    it(what, async () => {
      const objects = { ...RUNNING, ...changes };
      const seed = fakeApi({ get: async (path) => objects[path.split("/").slice(-2).join("/")] });
      const snapshots = new Snapshots("web", { namespace: "web" } as any);
      const due = [];
      for (const operation of [
        snapshots.beforeUpgrade(intent as any, restoreID),
        snapshots.beforeAPIUpgrade(intent as any),
      ])
        if (await operation.pending(seed)) due.push(operation.subject);
      assert.deepEqual(due, expected);
    });
  }
});

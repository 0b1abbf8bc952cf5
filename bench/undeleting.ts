import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import { momentAt } from "../agent/layout";
import { KubeApi } from "../components/runtime/api";
import { failOn, waitUntil } from "../components/runtime/wait";
import { CREDENTIALS, peakDuring, shootWith, withStore } from "./backups";
import { run, secondsFor, times } from "./measure";
import { inSeconds, type Row } from "./report";
import { Stack } from "./stack";

const OBJECTS = [200, 2000] as const;
/** For each object, so that the log grows with them. */
const WRITES = 5;

async function fill(api: KubeApi, objects: number): Promise<void> {
  await api.create("Namespace", { metadata: { name: "shop" } });
  await pLimit(8).map([...Array(objects).keys()], async (index) => {
    const metadata = { namespace: "shop", name: `item-${index}` };
    await api.create("ConfigMap", { metadata });
    for (let write = 1; write < WRITES; write++)
      await api.patch("ConfigMap", metadata, { data: { value: String(write).repeat(1000) } });
  });
}

function measure(objects: number, runs: number) {
  return Stack.with(shootWith(true), async (stack) => {
    await stack.configure(shootWith(true), CREDENTIALS).change("up");
    const api = await KubeApi.connect({ kubeconfig: await stack.kubeconfig() });
    await fill(api, objects);
    return times(runs, async () => {
      await sleep(2000);
      const at = momentAt(Date.now());
      await api.delete("Namespace", { name: "shop" });
      failOn(await waitUntil(600, async () => (await api.get("Namespace", { name: "shop" })) && "it is still there"));
      const words = ["undelete", "web", "namespace/shop", "--yes", "--stack", stack.name];
      const undeleting = secondsFor(() => run(["node", "bin/seedbed.js", ...words]));
      const MiB = await peakDuring(stack, "copy-", undeleting);
      const restore = await stack.configure(shootWith(true, { at, id: `at-${Date.now()}` }), CREDENTIALS).change("up");
      return { undelete: await undeleting, MiB, restore: restore.seconds };
    });
  });
}

export function undelete(runs: number): Promise<Row[]> {
  return withStore(async () => {
    const [small, large] = [await measure(OBJECTS[0], runs), await measure(OBJECTS[1], runs)];
    const grown = (key: "undelete" | "MiB") => ({
      values: large.map((result) => result[key]),
      baseline: small.map((result) => result[key]),
      target: 10,
    });
    return [
      {
        work: "`undelete` of 200 objects, against a whole restore",
        ...inSeconds(small, "undelete", "restore"),
        target: 1,
      },
      {
        work: "`undelete` of 2,000 objects, against a whole restore",
        ...inSeconds(large, "undelete", "restore"),
        target: 1,
      },
      { work: "the same, against a tenth of the objects and of the log", unit: "s", ...grown("undelete") },
      { work: "its copy's peak memory", unit: "MiB", ...grown("MiB") },
    ];
  });
}

import type { V1Pod } from "@kubernetes/client-node";
import { routeName, ROUTER_SELECTOR } from "../components/kubernetes/routing";
import { KubeApi } from "../components/runtime/api";
import { addressAnnotation, nameOf, paths } from "../sandbox/layout";
import { Connections } from "../sandbox/support/connections";
import { latenciesOf, singleLoad } from "./load";
import { run, times } from "./measure";
import { median, type Row } from "./report";
import { Stack } from "./stack";
import { privateMemory } from "./usage";

const ADDRESS = "10.40.0.240";
const ROUTER = { domain: nameOf(ADDRESS), annotations: { [addressAnnotation]: ADDRESS }, deletionProtection: false };
const [NAMES, IDLE] = [250, 10_000];

/** One shoot in the middle of a move, so that both ways lead to the same API servers. */
export async function router(runs: number, system: Stack): Promise<Row[]> {
  await run(["npm", "run", "-s", "sandbox", "--", "images", "haproxy"]);
  await system.configure(undefined, undefined, { router: ROUTER }).change("up");
  // Two, as one gate may have too few files for all the connections.
  const shoot = { workerless: true, replicas: { "kube-apiserver": 2 }, endpoint: { shared: true, moving: true } };
  return Stack.with(shoot, async (stack) => {
    await stack.configure(shoot, undefined, { router: ROUTER }).change("up");
    return [await latency(stack, runs), ...(await memory(stack))];
  }).finally(() => system.configure(undefined).change("up"));
}

async function latency(stack: Stack, runs: number): Promise<Row> {
  const path = "--output=jsonpath={.status.loadBalancer.ingress[0].ip}";
  const { stdout: own } = await run([...stack.onSeed, "get", "service", "kube-apiserver", path]);
  const routed = await stack.kubeconfig();
  const kubeconfigs = [routed, routed.replace(/https:\/\/[^:]+/, `https://${own}`)];
  const results = await times(runs, async () => (await latenciesOf(kubeconfigs, singleLoad)).map(median));
  const [values = [], baseline] = [0, 1].map((way) => results.map((pair) => pair[way] ?? NaN));
  return { work: "request latency through the router, against direct", unit: "ms", values, baseline, target: 1.1 };
}

/** The router cannot tell names of one shoot from those of many. */
async function memory(stack: Stack): Promise<Row[]> {
  const seed = await KubeApi.connect({ kubeconfig: paths.seedKubeconfig });
  const names = Array.from({ length: NAMES }, (_, index) => `shoot-${index}.${ROUTER.domain}`);
  const services = "/api/v1/namespaces/garden/services";
  const spec = { type: "ExternalName", externalName: `router-gate.${stack.namespace}.svc.cluster.local` };
  const { length: pods } = await seed.rest.list<V1Pod>("/api/v1/namespaces/garden/pods", ROUTER_SELECTOR);
  const perPod = async (work: string): Promise<Row> => ({
    work,
    unit: "MiB",
    values: [(await privateMemory({ namespace: "garden" }, "router")) / pods],
  });
  const rows = [await perPod("memory of an idle router pod")];
  const connections = new Connections(`${ADDRESS}:443`);
  try {
    for (const name of names) await seed.rest.send("POST", services, { metadata: { name: routeName(name) }, spec });
    // Slowly at first, as the router lets in few names a second that it does not know.
    await connections.open(names, NAMES * 6, 100);
    await connections.open(names, IDLE - NAMES * 6, 1000);
    const alive = await connections.alive();
    if (alive < IDLE) throw new Error(`the router holds only ${alive} of ${IDLE} connections`);
    return [...rows, await perPod(`of each of ${pods} that hold ${NAMES} names and ${IDLE} idle connections`)];
  } finally {
    connections.close();
    for (const name of names) await seed.rest.send("DELETE", `${services}/${routeName(name)}`);
  }
}

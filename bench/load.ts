import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { KubeApi } from "../components/runtime/api";
import { times } from "./measure";

const PATH = "/api/v1/namespaces/default/configmaps";
const REQUESTS_A_VISIT = 4;
/** About half of what two cores can serve. */
export const REQUESTS_A_SECOND = 200;
const ROUNDS = 24;

/** About a second of requests. Returns the latency of each visit, in milliseconds. */
export type Load = (api: KubeApi) => Promise<number[]>;

/** Visits start on time, however long the earlier ones take. */
export const steadyLoad: Load = (api) => {
  const visits = REQUESTS_A_SECOND / REQUESTS_A_VISIT;
  return Promise.all(
    Array.from({ length: visits }, (_, index) => sleep((index * 1000) / visits).then(() => visit(api))),
  );
};

/** One client, so that no request waits for a core. */
export const singleLoad: Load = (api) => times(12, () => visit(api));

/** All of each API's samples. They take short turns, so that the machine's drift reaches them alike. */
export async function latenciesOf(kubeconfigs: readonly string[], load: Load): Promise<number[][]> {
  const apis = await Promise.all(
    kubeconfigs.map(async (kubeconfig) => ({ api: await KubeApi.connect({ kubeconfig }), samples: [] as number[] })),
  );
  for (let round = 0; round < ROUNDS; round++) {
    for (const { api, samples } of apis) samples.push(...(await load(api)));
  }
  return apis.map(({ samples }) => samples);
}

/** The mean latency of a create, get, list and delete. */
async function visit(api: KubeApi): Promise<number> {
  const name = randomUUID();
  const started = performance.now();
  await api.rest.send("POST", PATH, { metadata: { name }, data: { filler: "x".repeat(4096) } });
  await api.rest.get(`${PATH}/${name}`);
  await api.rest.list(PATH);
  await api.rest.send("DELETE", `${PATH}/${name}`);
  return (performance.now() - started) / REQUESTS_A_VISIT;
}

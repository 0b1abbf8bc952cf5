/** Makes a copy of a shoot's past on the seed, and reads it from here. */
import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { createServer, type TLSSocket } from "node:tls";
import { type Answers, type Asked, FRONT_PORT, type Questions, type State, STATE_PATH } from "../agent/copy/order";
import { BACKUP_LOG } from "../components/kubernetes/etcd";
import { base64, kubeconfigFor } from "../components/kubernetes/kubeconfig";
import type { Ref } from "../components/kubernetes/resources";
import { yaml } from "../components/kubernetes/yaml";
import { copyFromBucket } from "../components/lifecycle/copy/from-bucket";
import { newToken } from "../components/lifecycle/copy/upload";
import { createAuthority, issueCertificate } from "../components/pki/certificates";
import { KubeApi } from "../components/runtime/api";
import { forward } from "../components/runtime/port-forward";
import { messageOf } from "../components/runtime/rest";
import { failOn, Hopeless, waitUntil } from "../components/runtime/wait";
import { InputError } from "./command";
import { readShoots, shootNamed } from "./deployed";
import { cleaningUp } from "./signals";
import type { DeployedShoot } from "./state";

const HEARTBEAT_MS = 5000;
const SILENT_SECONDS = 20;

/** A shoot with backups, and what its seed says of them now. */
export interface BackedUp {
  readonly shoot: DeployedShoot;
  readonly seed: KubeApi;
  /** By the seed's clock, which the log's times are from. */
  now(): Promise<number>;
}

export async function backedUp(stack: string | undefined, name: string): Promise<BackedUp> {
  const shoot = shootNamed(await readShoots(stack), name);
  if (!shoot.intent.backups || !shoot.seed)
    throw new InputError(`shoots.${name}.etcd.backup: is not set, so no past is kept; set it, and run \`pulumi up\``);
  const seed = await KubeApi.connect(shoot.seed);
  return { shoot, seed, now: async () => Date.parse(await seed.now(shoot.namespace)) };
}

export interface Copy<Answer> {
  readonly answer: Answer;
  /** It works only while this command runs, and only for the copy. */
  readonly kubeconfig: string;
}

export async function withCopy<Task extends keyof Questions, T>(
  { shoot, seed, now }: BackedUp,
  task: Task,
  question: Questions[Task],
  use: (copy: Copy<Answers[Task]>) => Promise<T>,
): Promise<T> {
  const { name, namespace } = shoot;
  const [{ token, tokenHash }, keeper] = [newToken(), await seed.get("Deployment", { namespace, name: BACKUP_LOG })];
  const common: Omit<Asked["past"], "task" | "at"> = {
    shoot: name,
    tokenHash,
    log: !keeper ? "off" : keeper.status?.readyReplicas ? "running" : "stopped",
    // That clock is read to the second.
    now: (await now()) + 1000,
  };
  const job = await copyFromBucket(seed, namespace, { ...common, ...question, task });
  return cleaningUp(
    () => job.remove(),
    async () => {
      report(`making a copy of ${name} on the seed`);
      await job.start();
      const way = await openWay(seed, await job.running());
      const kubeconfig = yaml(kubeconfigFor(`${name}-past`, way.cluster, { token }));
      const { rest } = await KubeApi.connect({ kubeconfig });
      const ask = () => rest.send<State<Answers[Task]>>("GET", STATE_PATH);
      let heartbeat: NodeJS.Timeout | undefined;
      try {
        const answer = await answerOf(() => ask().catch(way.explain));
        heartbeat = setInterval(() => void ask().catch(() => undefined), HEARTBEAT_MS);
        return await use({ answer, kubeconfig });
      } finally {
        clearInterval(heartbeat);
        way.close();
      }
    },
  );
}

function report(progress: string): void {
  if (process.stderr.isTTY) process.stderr.write(`${progress}\n`);
}

async function answerOf<Answer>(ask: () => Promise<State<Answer>>): Promise<Answer> {
  for (let state: State<Answer> = {}; ; await sleep(200)) {
    const { progress } = state;
    failOn(
      await waitUntil(SILENT_SECONDS, async () => void (state = await ask())),
      (reason) => `the copy does not answer: ${reason}`,
    );
    if (state.answer) return state.answer;
    if (state.error) throw state.isRefusal ? new InputError(state.error) : new Error(state.error);
    if (state.progress && state.progress !== progress) report(state.progress);
  }
}

/** A port on this machine's loopback that leads to the copy's front. It has TLS, since clients send no token without. */
async function openWay(seed: KubeApi, pod: Ref) {
  const authority = await createAuthority("copy");
  const identity = { commonName: "127.0.0.1", hosts: ["127.0.0.1"], usages: ["server"] } as const;
  const { certificate: cert, privateKey: key } = await issueCertificate(authority, identity, 86_400);
  const sockets = new Set<TLSSocket>();
  let failure: string | undefined;
  const server = createServer({ cert, key }, (socket) => {
    sockets.add(socket.on("error", () => undefined).on("close", () => sockets.delete(socket)));
    forward(seed.rest.login, pod, FRONT_PORT, socket).catch((error: unknown) => (failure = messageOf(error)));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  return {
    cluster: { server: `https://127.0.0.1:${port}`, "certificate-authority-data": base64(authority.certificate) },
    explain(error: unknown): never {
      if (!failure?.endsWith(" 403")) throw new Error(failure ?? messageOf(error));
      throw new Hopeless("the seed's user may not use pods/portforward; bind it to the ClusterRole in docs/seeds.md");
    },
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}

import { KubeApi, waitUntil } from "../components/runtime/api";
import { paths } from "../sandbox/layout";
import { replay } from "./kubectl";
import { run, times } from "./measure";
import { record } from "./recording";
import type { Row } from "./report";
import { Stack } from "./stack";

const FLEET = 10;
const AT_ONCE = 3;

/** One `up` from nothing, and then the same objects by kubectl. */
function createOnce(shoot: object): Promise<Record<"up" | "firstAnswer" | "kubectl", number>> {
  return Stack.with(shoot, async (stack) => {
    const [{ seconds }, firstAnswer] = await Promise.all([stack.change("up"), secondsToFirstAnswer(stack)]);
    const recording = await record(stack);
    await stack.removeNamespace();
    return { up: seconds, firstAnswer, kubectl: await replay(recording, stack.folder) };
  });
}

async function secondsToFirstAnswer({ namespace }: Stack): Promise<number> {
  const started = performance.now();
  const seed = await KubeApi.connect({ kubeconfig: paths.seedKubeconfig });
  const missing = await waitUntil(
    300,
    async () =>
      void (await seed.text(`/api/v1/namespaces/${namespace}/services/https:kube-apiserver:https/proxy/readyz`)),
  );
  if (missing) throw new Error(`the shoot never answered: ${missing}`);
  return (performance.now() - started) / 1000;
}

export async function create(runs: number): Promise<Row[]> {
  const workerless = await times(runs, () => createOnce({ workerless: true }));
  const full = await times(runs, () => createOnce({}));
  const row = (work: string, results: typeof full, target: number): Row => ({
    work,
    unit: "s",
    values: results.map(({ up }) => up),
    baseline: results.map(({ kubectl }) => kubectl),
    target,
  });
  return [
    row("`up` of a workerless shoot, against kubectl", workerless, 1.5),
    row("`up` of a full shoot, against kubectl", full, 2),
    {
      work: "from `pulumi up` to the first answer",
      unit: "s",
      values: workerless.map(({ firstAnswer }) => firstAnswer),
    },
  ];
}

/** Three stacks at a time, as a CI matrix would run them. No shoot is removed before all are up. */
export async function fleet(runs: number): Promise<Row[]> {
  const one = () => Stack.with({}, async (stack) => (await stack.change("up")).seconds);
  const upInTurn = async (stacks: Stack[]) => {
    for (let stack = stacks.pop(); stack; stack = stacks.pop()) await stack.change("up");
  };
  const deploy = async (stacks: Stack[]) => {
    const [started, waiting] = [performance.now(), [...stacks]];
    await Promise.all(Array.from({ length: AT_ONCE }, () => upInTurn(waiting)));
    return (performance.now() - started) / 1000;
  };
  const results = await times(runs, async () => ({
    one: await one(),
    ten: await Stack.withMany(Array<object>(FLEET).fill({}), deploy),
  }));
  const [values, baseline] = [results.map(({ ten }) => ten), results.map((result) => result.one)];
  return [
    { work: "ten full shoots, a stack each, three at a time, against one", unit: "s", values, baseline, target: FLEET },
  ];
}

export async function dayTwo(runs: number): Promise<Row[]> {
  await run([
    "npm",
    "run",
    "-s",
    "sandbox",
    "--",
    "images",
    ...["kubeAPIServer", "kubeControllerManager", "kubeScheduler", "konnectivityServer"].map(
      (name) => `${name}@1.33.4`,
    ),
  ]);
  const steps = { "upgrade from 1.33 to 1.34": {}, "fall asleep": { hibernated: true }, wake: {} };
  const results = await times(runs, () =>
    Stack.with({ version: "1.33.4" }, async (stack) => {
      await stack.change("up");
      const seconds: number[] = [];
      for (const shoot of Object.values(steps)) seconds.push((await stack.configure(shoot).change("up")).seconds);
      return seconds;
    }),
  );
  return Object.keys(steps).map((work, index) => ({
    work,
    unit: "s",
    values: results.map((seconds) => seconds[index] ?? NaN),
  }));
}

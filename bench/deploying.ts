import { KubeApi, waitUntil } from "../components/runtime/api";
import { paths } from "../sandbox/layout";
import { replay } from "./kubectl";
import { run, secondsFor, times } from "./measure";
import { inSeconds, type Row } from "./report";
import { Stack } from "./stack";

const FLEET = 10;
const AT_ONCE = 3;

/** One `up` from nothing, and then the same objects by kubectl. */
function createOnce(shoot: object): Promise<Record<"up" | "firstAnswer" | "kubectl", number>> {
  return Stack.with(shoot, async (stack) => {
    const [{ seconds }, firstAnswer] = await Promise.all([stack.change("up"), secondsFor(() => answering(stack))]);
    return { up: seconds, firstAnswer, kubectl: await replay(stack) };
  });
}

async function answering({ namespace }: Stack): Promise<void> {
  const seed = await KubeApi.connect({ kubeconfig: paths.seedKubeconfig });
  const readyz = `/api/v1/namespaces/${namespace}/services/https:kube-apiserver:https/proxy/readyz`;
  const missing = await waitUntil(300, async () => void (await seed.text(readyz)));
  if (missing) throw new Error(`the shoot never answered: ${missing}`);
}

export async function create(runs: number): Promise<Row[]> {
  const workerless = await times(runs, () => createOnce({ workerless: true }));
  const full = await times(runs, () => createOnce({}));
  return [
    { work: "`up` of a workerless shoot, against kubectl", ...inSeconds(workerless, "up", "kubectl"), target: 1.5 },
    { work: "`up` of a full shoot, against kubectl", ...inSeconds(full, "up", "kubectl"), target: 2 },
    { work: "from `pulumi up` to the first answer", ...inSeconds(workerless, "firstAnswer") },
  ];
}

/** Three stacks at a time, as a CI matrix would run them. No shoot is removed before all are up. */
export async function fleet(runs: number): Promise<Row[]> {
  const one = () => Stack.with({}, async (stack) => (await stack.change("up")).seconds);
  const upInTurn = async (stacks: Stack[]) => {
    for (let stack = stacks.pop(); stack; stack = stacks.pop()) await stack.change("up");
  };
  const deploy = ([...waiting]: Stack[]) =>
    secondsFor(() => Promise.all(Array.from({ length: AT_ONCE }, () => upInTurn(waiting))));
  const results = await times(runs, async () => ({
    one: await one(),
    ten: await Stack.withMany(Array<object>(FLEET).fill({}), deploy),
  }));
  const work = "ten full shoots, a stack each, three at a time, against one";
  return [{ work, ...inSeconds(results, "ten", "one"), target: FLEET }];
}

export async function dayTwo(runs: number): Promise<Row[]> {
  const images = ["kubeAPIServer", "kubeControllerManager", "kubeScheduler", "konnectivityServer"];
  await run(["npm", "run", "-s", "sandbox", "--", "images", ...images.map((name) => `${name}@1.33.4`)]);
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

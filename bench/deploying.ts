import { KubeApi } from "../components/runtime/api";
import { waitUntil } from "../components/runtime/wait";
import { paths } from "../sandbox/layout";
import { replay } from "./kubectl";
import { run, secondsFor, times } from "./measure";
import { inSeconds, type Row } from "./report";
import { Stack } from "./stack";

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
  const missing = await waitUntil(300, async () => void (await seed.rest.text(readyz)));
  if (missing) throw new Error(`the shoot never answered: ${missing}`);
}

export async function create(runs: number): Promise<Row[]> {
  const workerless = await times(runs, () => createOnce({ workerless: true }));
  const full = await times(runs, () => createOnce({}));
  return [
    { work: "`up` of a workerless shoot, against kubectl", ...inSeconds(workerless, "up", "kubectl"), target: 1.25 },
    { work: "`up` of a full shoot, against kubectl", ...inSeconds(full, "up", "kubectl"), target: 1.6 },
    {
      work: "its first answer, against kubectl's whole run",
      ...inSeconds(workerless, "firstAnswer", "kubectl"),
      target: 0.9,
    },
  ];
}

export const OLD_VERSION = "1.33.4";

export async function loadOldImages(): Promise<void> {
  const images = ["kubeAPIServer", "kubeControllerManager", "kubeScheduler", "konnectivityServer"];
  await run(["npm", "run", "-s", "sandbox", "--", "images", ...images.map((name) => `${name}@${OLD_VERSION}`)]);
}

export async function dayTwo(runs: number): Promise<Row[]> {
  await loadOldImages();
  const results = await times(runs, () =>
    Stack.with({ version: OLD_VERSION }, async (stack) => {
      const deploy = async (shoot: object) => (await stack.configure(shoot).change("up")).seconds;
      const create = await deploy({ version: OLD_VERSION });
      const upgrade = await deploy({ upgrade: { rehearse: false } });
      const back = await deploy({ version: OLD_VERSION });
      return {
        create,
        upgrade,
        back,
        rehearsed: await deploy({}),
        sleep: await deploy({ hibernated: true }),
        wake: await deploy({}),
      };
    }),
  );
  return [
    {
      work: "upgrade from 1.33 to 1.34, against one without rehearsal",
      ...inSeconds(results, "rehearsed", "upgrade"),
      target: 1.7,
    },
    { work: "going back from 1.34 to 1.33", ...inSeconds(results, "back") },
    { work: "falling asleep", ...inSeconds(results, "sleep") },
    { work: "waking, against creating the same shoot", ...inSeconds(results, "wake", "create"), target: 0.6 },
  ];
}

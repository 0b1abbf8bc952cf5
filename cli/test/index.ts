import { imageFor } from "../../components/kubernetes/images";
import { KubeApi } from "../../components/runtime/api";
import { messageOf } from "../../components/runtime/rest";
import { isReady } from "../../components/runtime/rollout";
import { mirrorsOf } from "../../components/spec/seed";
import type { ShootSpec } from "../../components/spec/shoot";
import { type Command, EXIT, printJSON, secondsOfTTL } from "../command";
import { adminOf, readShoots, settingsOf, shootNamed } from "../deployed";
import { writePrivately } from "../files";
import { CONFIG_FILE_OPTION, STACK_OPTIONS } from "../pulumi";
import { cleaningUp } from "../signals";
import { table } from "../table";
import { CHECKS, Skipped, startServer } from "./checks";
import { reportOn } from "./report";
import { Workspace } from "./workspace";

interface Result {
  readonly name: string;
  readonly result: "passed" | "failed" | "skipped";
  readonly reason?: string;
  readonly cause?: string;
}

function resultOf(name: string, cause: string, running: Promise<unknown>): Promise<Result> {
  return running.then(
    () => ({ name, result: "passed" }),
    (error: unknown) =>
      error instanceof Skipped
        ? { name, result: "skipped", reason: error.message }
        : { name, result: "failed", reason: messageOf(error), cause },
  );
}

async function firstPod(space: Workspace, spec: ShootSpec) {
  if (spec.workerless) throw new Skipped("the shoot is workerless");
  const usable = (await space.api.list("Node")).filter((node) => isReady(node) && !node.spec?.unschedulable);
  const nodes = usable
    .sort((a, b) => (a.spec?.taints?.length ?? 0) - (b.spec?.taints?.length ?? 0))
    .slice(0, 2)
    .map(({ metadata }) => metadata?.name ?? "");
  if (nodes.length === 0) throw new Error("no node is ready");
  await space.open();
  return { space, spec, nodes, server: await startServer(space, "server", nodes[0]) };
}

/** Each of the first two is needed by all that follow. */
async function runChecks(space: Workspace, spec: ShootSpec): Promise<Result[]> {
  const skipping = (names: readonly string[], reason: string) =>
    names.map((name): Result => ({ name, result: "skipped", reason }));
  const names = CHECKS.map(({ name }) => name);
  const api = await resultOf("API", "`seedbed status` follows the way to it", space.api.ready());
  if (api.result !== "passed") return [api, ...skipping(["pod", ...names], "the API does not answer")];
  const starting = firstPod(space, spec);
  const pod = await resultOf(
    "pod",
    "the shoot has no working node, or its scheduler or network plugin is down; see `seedbed status`",
    starting,
  );
  if (pod.result !== "passed")
    return [api, pod, ...skipping(names, pod.result === "skipped" ? (pod.reason ?? "") : "no pod runs")];
  const context = await starting;
  return [api, pod, ...(await Promise.all(CHECKS.map(({ name, cause, run }) => resultOf(name, cause, run(context)))))];
}

const rowsOf = ({ name, result, reason = "", cause }: Result) => [
  [name, result === "failed" ? "FAILED" : result, reason],
  ...(cause ? [["", "", `Likely cause: ${cause}`]] : []),
];

export const command: Command = {
  arguments: ["SHOOT"],
  description:
    "Runs small pods in a namespace of its own, and says what works: DNS, pod to pod across nodes, a Service, a NetworkPolicy,\n" +
    "logs, exec, top, a webhook, and a volume and a load balancer where the shoot has them. Status 1 means that one failed.",
  example: "seedbed test web --report report.json",
  options: {
    ...STACK_OPTIONS,
    ...CONFIG_FILE_OPTION,
    report: {
      value: "FILE",
      description: "Also write versions, status, events and the ends of logs, with no key or credential",
    },
    timeout: { value: "DURATION", description: "How long a pod, a volume or a load balancer may take. Default: 90s" },
    json: { description: 'Print {"ok": true, "checks": [...]} instead of text' },
  },
  async run({ args: [name = ""], values, switches }) {
    const seconds = secondsOfTTL(values.timeout ?? "90s", 5, 600, "between 5s and 10m", "timeout");
    const shoot = shootNamed(await readShoots(values.stack), name);
    const settings = settingsOf(shoot);
    if (!settings) throw new Error(`no run has recorded the settings of shoot ${name} yet; run \`pulumi up\``);
    if (shoot.intent.mode !== "awake") throw new Error(`shoot ${name} sleeps; wake it first`);
    const { spec, seed } = settings;
    const image = imageFor("busybox", { ...spec, ...mirrorsOf(seed) });
    const space = new Workspace(await KubeApi.connect(adminOf(shoot)), image, spec.imagePullSecrets, seconds);
    const cleanUp = () =>
      space
        .remove()
        .catch(
          (error: unknown) =>
            space.owner.uid &&
            process.stderr.write(`warning: delete namespace ${space.namespace}: ${messageOf(error)}\n`),
        );
    return cleaningUp(cleanUp, async () => {
      const checks = await runChecks(space, spec);
      const ok = checks.every(({ result }) => result !== "failed");
      if (switches.has("json")) printJSON({ ok, checks });
      else process.stdout.write(`${table(checks.flatMap(rowsOf))}\n`);
      if (values.report) writePrivately(values.report, await reportOn(shoot, checks, space.namespace), "report");
      return ok ? EXIT.ok : EXIT.failed;
    });
  },
};

/** Upstream's conformance tests, against a shoot with default settings and two workers. */
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { parse, stringify } from "yaml";
import { capture, exec } from "../exec";
import { preloadedImages } from "../images/catalog";
import { buildImages, loadImages } from "../images/load";
import { pushImages } from "../images/push";
import { paths, registry } from "../layout";
import { Machine, seed } from "../machine/machine";
import { type DeployedShoot, deployShoot, joinWorkers } from "../stack";
import { SandboxError } from "../support/errors";
import { writeFile } from "../support/files";
import { readIfPresent, run } from "../support/process";
import { say } from "../support/progress";
import { tool } from "../tools/catalog";
import { kubernetesProgram } from "../tools/kubernetes";
import { up } from "../up";
import { testImages } from "./images";
import { describeTally, type SpecReport, tally } from "./report";

const [OLDER, NEWEST] = ["1.36.3", "1.37.2"];
const STACK = "conformance";
const WORKERS = ["conformance-a", "conformance-b"];
/** The tests mostly wait. Those that need the cluster to themselves run last, one at a time. */
const AT_ONCE = 8;

const folder = join(paths.state, STACK);
const [kubeconfig, report] = [join(folder, "kubeconfig"), join(folder, "report.json")];

/** `focus` narrows the tests by title. After a rollback they are the older minor's. Returns the exit status. */
export async function runConformance(focus = "", afterRollback = false): Promise<number> {
  const versions = afterRollback ? [OLDER, NEWEST, OLDER] : [NEWEST];
  const [version = NEWEST] = versions;
  const suite = await kubernetesProgram("e2e.test", version, "k8s.io/kubernetes/test/e2e");
  const ginkgo = await kubernetesProgram("ginkgo", version, "github.com/onsi/ginkgo/v2/ginkgo");
  const kubectl = await tool("kubectl", version);
  const archives = await testImages((await run([suite, "--list-images"])).split("\n"), version);
  await up();
  await loadImages(seed, await buildImages(versions.flatMap((one) => preloadedImages("seed", one))));
  for (const earlier of versions.slice(0, -1)) await deploy(earlier);
  const shoot = await deploy(version);
  writeFile(kubeconfig, shoot.kubeconfig, 0o600);
  await joinWorkers(shoot, ...WORKERS);
  for (const name of WORKERS) await loadImages(new Machine(name), archives);
  // For the tests that always pull.
  await pushImages(archives);

  rmSync(report, { force: true });
  const choice = ["--label-filter=Conformance", `--focus=${focus || "."}`];
  const flags = [
    `--procs=${AT_ONCE}`,
    "--timeout=3h",
    "--no-color",
    "--silence-skips",
    `--output-dir=${folder}`,
    "--json-report=report.json",
  ];
  const cluster = [
    "--provider=skeleton",
    `--kubeconfig=${kubeconfig}`,
    `--kubectl-path=${kubectl}`,
    "--disable-log-dump",
  ];
  const status = await exec([ginkgo, ...choice, ...flags, suite, "--", ...cluster], folder);
  if (!existsSync(report)) throw new SandboxError("the tests did not start, for the reason above");
  const suites = JSON.parse(readFileSync(report, "utf8")) as { SpecReports: SpecReport[] }[];
  console.log(describeTally(tally(suites.flatMap(({ SpecReports }) => SpecReports))));
  say(`The whole report is ${report}. The shoot keeps running until npm stop.`);
  return status;
}

async function deploy(version: string): Promise<DeployedShoot> {
  const file = join(folder, `Pulumi.${STACK}.yaml`);
  // Beyond the defaults, only what every shoot with the sandbox's workers needs.
  const shoot = {
    version,
    deletionProtection: false,
    kubeProxy: { conntrackMaxPerCore: 0 },
    addons: { networkPlugin: "none" },
  };
  const system = { reserveExcessCapacity: { enabled: false } };
  const config = {
    "seedbed:seed": { kubeconfig: paths.seedKubeconfig, imageRegistry: registry, system },
    "seedbed:shoots": { shoot },
  };
  // Pulumi has added its salt to the file of a stack that exists.
  writeFile(file, stringify({ ...(parse(readIfPresent(file) ?? "{}") as object), config }));
  // A new stack's salt is written beside the project file, so it is made from a project of the same name elsewhere.
  writeFile(join(folder, "Pulumi.yaml"), "name: seedbed\nruntime: nodejs\n");
  await capture(["pulumi", "stack", "select", "--create", "--non-interactive", STACK], folder);
  return deployShoot(STACK, "shoot", `--config-file=${file}`);
}

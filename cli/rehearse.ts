import { randomBytes } from "node:crypto";
import type { Rehearsed } from "../agent/copy/rehearsal";
import { isEtcdUp } from "../components/guards/observe";
import { findingsFor, topicsFor } from "../components/guards/readiness";
import { blocking, describeFinding, describeFindings } from "../components/kubernetes/findings";
import { minorOf } from "../components/kubernetes/versions";
import { rehearse, UNSEEN } from "../components/lifecycle/copy/rehearsal";
import { readSeedRecord } from "../components/records/seed";
import { recordedIn } from "../components/records/state";
import { KubeApi } from "../components/runtime/api";
import { readInside } from "../components/runtime/inside";
import { messageOf } from "../components/runtime/rest";
import { because } from "../components/runtime/wait";
import { asItRuns, effectiveVersion } from "../components/spec/upgrade";
import { hostingOf } from "../components/steps/foundation";
import { type Command, EXIT, printJSON } from "./command";
import { configuredShoot, type ConfiguredShoot } from "./configured";
import { adminOf, readState, shootNamed } from "./deployed";
import { rehearseBeforeImport } from "./import/rehearsal";
import { CONFIG_FILE_OPTION, projectFolder, STACK_OPTIONS } from "./pulumi";
import { type DeployedShoot, shootsIn } from "./state";

async function readiness(shoot: DeployedShoot, version: string) {
  try {
    return findingsFor(await readInside(await KubeApi.connect(adminOf(shoot)), topicsFor(version)), version);
  } catch (error) {
    return [
      { message: `the shoot does not answer, so its readiness is not checked: ${messageOf(error)}`, isWarning: true },
    ];
  }
}

async function rehearseDeployed(configured: ConfiguredShoot, shoot: DeployedShoot): Promise<Rehearsed> {
  const { name, namespace } = shoot;
  const seed = shoot.seed && (await KubeApi.connect(shoot.seed));
  if (!seed || !isEtcdUp(await seed.get("StatefulSet", { namespace, name: "etcd" })))
    throw new Error(
      `the etcd of shoot ${name} is not running, so its data cannot be copied; wake it, or see \`seedbed status\``,
    );
  const { finished = shoot.intent } = await readSeedRecord(seed, namespace);
  const spec = asItRuns(configured.spec, effectiveVersion(configured.spec, [finished.version, finished.upgradedFrom]));
  const subject = {
    spec,
    hosting: hostingOf({ spec, namespace, mode: "awake" }, configured.seed),
    credentials: configured.credentials as Record<string, string>,
  };
  const [rehearsed, ready] = await Promise.all([
    rehearse(seed, subject, randomBytes(3).toString("hex")).catch(because("the rehearsal could not be made")),
    minorOf(spec.version) > minorOf(finished.version) ? readiness(shoot, spec.version) : [],
  ]);
  return { ...rehearsed, findings: [...ready, ...rehearsed.findings] };
}

export const command: Command = {
  arguments: ["SHOOT"],
  description:
    "Starts the stack file's version, with its flags and files, on a copy of the shoot's data, and reports what differs from\n" +
    "today. For a newer minor it also checks the shoot's readiness. It changes nothing. Status 1 means that something breaks.",
  example: "seedbed rehearse web --stack prod",
  options: { ...STACK_OPTIONS, ...CONFIG_FILE_OPTION, json: { description: "Print JSON instead of text" } },
  async run({ args: [name = ""], values, switches }) {
    const [configured, state] = await Promise.all([configuredShoot(name, values), readState(values.stack)]);
    const { imported, data } = recordedIn(state.deployment?.resources ?? [], name) ?? {};
    const { findings, ...rehearsed } = await (imported && !data
      ? rehearseBeforeImport(configured, imported)
      : rehearseDeployed(configured, shootNamed(shootsIn(state, projectFolder()), name)));
    const { spec } = configured;
    const stopping = blocking(findings, spec.upgrade.accept);
    const target = spec.version + (spec.emulatedVersion ? ` as ${spec.emulatedVersion}` : "");
    const lines = [
      stopping.length > 0
        ? `${name} would break on ${target}:\n${describeFindings(stopping)}`
        : `Nothing breaks: ${target} starts on a copy of ${name}, and reads ${rehearsed.objects} objects of ${rehearsed.kinds} kinds.`,
      ...findings
        .filter((finding) => !stopping.includes(finding))
        .map((finding) => `note: ${describeFinding(finding)}`),
      UNSEEN,
    ];
    const marked = findings.map((finding) => ({
      name: finding.name,
      message: finding.message,
      breaks: stopping.includes(finding),
    }));
    if (switches.has("json")) printJSON({ ok: stopping.length === 0, ...rehearsed, findings: marked, unseen: UNSEEN });
    else process.stdout.write(`${lines.join("\n")}\n`);
    return stopping.length > 0 ? EXIT.failed : EXIT.ok;
  },
};

/** Tries another version, or other settings, on a copy of a shoot's live data. It needs no bucket. */
import * as pulumi from "@pulumi/pulumi";
import { randomBytes } from "node:crypto";
import { basename, dirname } from "node:path";
import type { OldKey } from "../../../agent/copy/import";
import { REHEARSAL_FILES } from "../../../agent/copy/order";
import type { Rehearsal, Rehearsed } from "../../../agent/copy/rehearsal";
import type { Facts } from "../../guards/facts";
import { isEtcdUp } from "../../guards/observe";
import { blocking, describeFinding, describeFindings } from "../../kubernetes/findings";
import { type Hosting, rolloutSeconds } from "../../kubernetes/hosting";
import { API_SERVER } from "../../kubernetes/names";
import type { ControlPlanePod, Mount } from "../../kubernetes/pod";
import { minorOf } from "../../kubernetes/versions";
import { createAuthority } from "../../pki/certificates";
import type { KubeApi } from "../../runtime/api";
import type { Operation } from "../../runtime/cluster";
import { jobOf } from "../../runtime/job";
import { because } from "../../runtime/wait";
import type { ShootSpec } from "../../spec/shoot";
import { CopyPod, type ImagedProgram, parseResult, plainServer } from "./job";
import { bareCopyPod } from "./pod";
import { type Credentials, targetPrograms, todaysServer } from "./programs";
import { newToken, upload } from "./upload";

export const UNSEEN = "A rehearsal cannot see nodes and their pods, webhooks, or aggregated APIs.";

export interface Subject {
  /** As it is to run. */
  readonly spec: ShootSpec;
  readonly hosting: Hosting;
  readonly credentials: Credentials;
}

/** Some files of the API server's Secret, by the names that they get. */
function partOfKeys(name: string, files: Record<string, string>): Mount {
  const items = Object.entries(files).map(([path, key]) => ({ key, path }));
  return { volume: { name, secret: { secretName: API_SERVER, defaultMode: 0o640, items } }, readOnly: true };
}

interface Setting {
  /** Ends the job's name. It replaces an earlier one of that name. */
  readonly owner: string;
  readonly pod: ControlPlanePod;
  /** Default: the target's, without the shoot's settings. */
  readonly today?: ImagedProgram;
  readonly imported?: Rehearsal["imported"];
}

async function jobFor(
  seed: KubeApi,
  { spec, hosting, credentials }: Subject,
  { owner, today, imported, ...setting }: Setting,
) {
  const target = await targetPrograms(spec, hosting, credentials, await createAuthority("copy"));
  const pod = new CopyPod(await jobOf(hosting, setting.pod));
  const request: Rehearsal = {
    task: "rehearse",
    minor: `1.${minorOf(spec.version)}`,
    today: pod.lend(today ?? plainServer(target.apiServer)),
    controllerManager: pod.lend(target.controllerManager),
    scheduler: target.scheduler && pod.lend(target.scheduler),
    imported,
  };
  const place = { namespace: hosting.namespace, name: `copy-rehearse-${owner}`, startSeconds: rolloutSeconds(hosting) };
  return pod.job(seed, place, { request, apiServer: pod.lend(target.apiServer) });
}

export async function rehearse(seed: KubeApi, subject: Subject, owner: string): Promise<Rehearsed> {
  const { hosting } = subject;
  const deployment = await seed.require("Deployment", { namespace: hosting.namespace, name: API_SERVER });
  const { encryption } = REHEARSAL_FILES;
  const pod = bareCopyPod(hosting, {
    etcdLogin: partOfKeys("etcd-client", {
      "ca.crt": "etcd-ca.crt",
      "client.crt": "etcd-client.crt",
      "client.key": "etcd-client.key",
    }),
    mounts: { [dirname(encryption)]: partOfKeys("encryption", { [basename(encryption)]: "encryption.yaml" }) },
  });
  const today = await todaysServer(seed, deployment, await createAuthority("copy"));
  return parseResult(await (await jobFor(seed, subject, { owner, pod, today })).run());
}

/** On the snapshot of a kubeadm cluster, which is a file on this machine. */
export async function rehearseImport(
  seed: KubeApi,
  subject: Subject,
  from: { snapshot: string; oldKeys: readonly OldKey[] },
): Promise<Rehearsed> {
  const { token, tokenHash } = newToken();
  const imported = {
    tokenHash,
    oldKeys: from.oldKeys,
    key: { name: "key1", secret: randomBytes(32).toString("base64") },
  };
  const job = await jobFor(seed, subject, { owner: "import", pod: bareCopyPod(subject.hosting), imported });
  return parseResult(await job.run((pod) => upload(seed, pod, token, from.snapshot)));
}

/**
 * The `first` comes before the run changes anything. The `late` one comes once etcd runs, if it was down or asleep, or is
 * restored. Going back is always rehearsed, since nothing else tells whether the older minor can read the data.
 */
export function rehearsals(shoot: Facts & Subject, restores: boolean): Record<"first" | "late", Operation> {
  const { name, spec, intent, step, observed } = shoot;
  const isUpgrade = step.minor === "up" || (!step.minor && step.binaries === "up");
  const isDue = (isUpgrade && spec.upgrade.rehearse) || (step.minor === "back" && !intent.goesBackWith);
  const isFirst = !restores && isEtcdUp(observed.etcd);
  const target = intent.binaries ? `${intent.binaries} as 1.${minorOf(intent.version)}` : intent.version;
  async function run(seed: KubeApi): Promise<void> {
    const remedy = isUpgrade ? "fix that, or set upgrade.rehearse: false" : "fix that, or set version as it was";
    const { findings, kinds, objects } = await rehearse(seed, shoot, "up").catch(
      because("the rehearsal could not be made, and the version is as it was", remedy),
    );
    const stopping = blocking(findings, spec.upgrade.accept);
    if (stopping.length > 0)
      throw new Error(
        `the rehearsal of ${target} has failed, and the version is as it was:\n${describeFindings(stopping)}`,
      );
    const lines = findings.map((finding) => `- ${describeFinding(finding)}`);
    await pulumi.log.info(
      [`shoots.${name}: ${target} starts, and reads ${objects} objects of ${kinds} kinds. ${UNSEEN}`, ...lines].join(
        "\n",
      ),
    );
  }
  const operation = (subject: string, isIts: boolean): Operation => ({
    name: "rehearse",
    subject,
    field: "version",
    isVital: true,
    does: isDue && isIts && `rehearses ${target} on a copy of the data, and stops if that fails`,
    run,
  });
  return { first: operation("first", isFirst), late: operation("late", !isFirst) };
}

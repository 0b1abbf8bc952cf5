/** Tries another version, or other settings, on a copy of a shoot's live data. It needs no bucket. */
import * as pulumi from "@pulumi/pulumi";
import { basename, dirname } from "node:path";
import { REHEARSAL_FILES } from "../../../agent/copy/order";
import type { Rehearsal, Rehearsed } from "../../../agent/copy/rehearsal";
import { PLACES } from "../../../agent/settings";
import type { Facts } from "../../guards/facts";
import { isEtcdUp } from "../../guards/observe";
import { ETCD_TLS, ETCD_URL, etcdctlLogin, etcdScript, lendShell, TOOLS, variables } from "../../kubernetes/etcd";
import { blocking, describeFinding, describeFindings } from "../../kubernetes/findings";
import { type Hosting, rolloutSeconds } from "../../kubernetes/hosting";
import { imageFor } from "../../kubernetes/images";
import { API_SERVER } from "../../kubernetes/names";
import type { ControlPlanePod } from "../../kubernetes/pod";
import { minorOf } from "../../kubernetes/versions";
import { createAuthority } from "../../pki/certificates";
import type { KubeApi } from "../../runtime/api";
import type { Operation } from "../../runtime/cluster";
import { jobOf } from "../../runtime/job";
import { because } from "../../runtime/wait";
import type { ShootSpec } from "../../spec/shoot";
import { CopyPod, parseResult } from "./job";
import { type Credentials, targetPrograms, todaysServer } from "./programs";

export const UNSEEN = "A rehearsal cannot see nodes and their pods, webhooks, or aggregated APIs.";

const SNAPSHOT = `
cp -f /usr/local/bin/etcd /usr/local/bin/etcdutl ${TOOLS}
etcdctl --endpoints="$ENDPOINT" --command-timeout=30m snapshot save ${REHEARSAL_FILES.snapshot}`;

export interface Subject {
  /** As it is to run. */
  readonly spec: ShootSpec;
  readonly hosting: Hosting;
  readonly credentials: Credentials;
}

/** Only the container that takes the snapshot has a credential for etcd, and none has a way out of the namespace. */
function rehearsalPod(hosting: Hosting): ControlPlanePod {
  const part = (name: string, files: Record<string, string>) => {
    const items = Object.entries(files).map(([path, key]) => ({ key, path }));
    return { volume: { name, secret: { secretName: API_SERVER, defaultMode: 0o640, items } }, readOnly: true };
  };
  const work = { [PLACES.work]: { scratch: "work" } };
  const login = { "ca.crt": "etcd-ca.crt", "client.crt": "etcd-client.crt", "client.key": "etcd-client.key" };
  const snapshot = etcdScript(hosting, {
    name: "snapshot",
    script: SNAPSHOT,
    values: { ...etcdctlLogin("client"), ENDPOINT: ETCD_URL },
    mounts: { ...work, [ETCD_TLS]: part("etcd-client", login) },
  });
  const copy = {
    name: "copy",
    image: imageFor("node", hosting),
    env: variables({ PATH: `${TOOLS}:/usr/local/bin`, HOME: PLACES.work, TMPDIR: PLACES.work }),
    workingDir: PLACES.work,
    mounts: {
      ...work,
      [TOOLS]: { scratch: "tools" },
      [dirname(REHEARSAL_FILES.encryption)]: part("encryption", {
        [basename(REHEARSAL_FILES.encryption)]: "encryption.yaml",
      }),
    },
  };
  return {
    selector: { app: "copy" },
    priority: "gardener-system-100",
    network: ["to-dns", "to-etcd"],
    initContainers: [lendShell(hosting), snapshot],
    containers: [copy],
  };
}

/** `owner` ends the job's name. It replaces an earlier one of that name. */
export async function rehearse(
  seed: KubeApi,
  { spec, hosting, credentials }: Subject,
  owner: string,
): Promise<Rehearsed> {
  const { namespace } = hosting;
  const [pair, deployment] = await Promise.all([
    createAuthority("copy"),
    seed.require("Deployment", { namespace, name: API_SERVER }),
  ]);
  const [today, target] = await Promise.all([
    todaysServer(seed, deployment, pair),
    targetPrograms(spec, hosting, credentials, pair),
  ]);
  const pod = new CopyPod(await jobOf(hosting, rehearsalPod(hosting)));
  const request: Rehearsal = {
    task: "rehearse",
    minor: `1.${minorOf(spec.version)}`,
    today: pod.lend(today),
    controllerManager: pod.lend(target.controllerManager),
    scheduler: target.scheduler && pod.lend(target.scheduler),
  };
  const place = { namespace, name: `copy-rehearse-${owner}`, startSeconds: rolloutSeconds(hosting) };
  const job = await pod.job(seed, place, { request, apiServer: pod.lend(target.apiServer) });
  return parseResult(await job.run());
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

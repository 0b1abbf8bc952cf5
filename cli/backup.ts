import { randomBytes } from "node:crypto";
import type { Verification, Verified } from "../agent/copy/tasks";
import { listingOf, TIME_NAME } from "../agent/layout";
import { LATEST } from "../agent/settings";
import { listed } from "../components/kubernetes/names";
import { copyFromBucket } from "../components/lifecycle/copy/from-bucket";
import { parseResult } from "../components/lifecycle/copy/job";
import { BackupJobs, readCronJob } from "../components/lifecycle/backup/jobs";
import { KubeApi } from "../components/runtime/api";
import { messageOf } from "../components/runtime/rest";
import { because } from "../components/runtime/wait";
import { didYouMean, show } from "../components/spec/wording";
import { type Command, EXIT, InputError, type Invocation, printJSON } from "./command";
import { configuredShoot, folderFromHere } from "./configured";
import { readShoots, shootNamed } from "./deployed";
import { CONFIG_FILE_OPTION, STACK_OPTIONS } from "./pulumi";
import type { DeployedShoot } from "./state";

interface Request extends Pick<Invocation, "values"> {
  readonly name: string;
  readonly snapshot: string;
}

interface Answer {
  readonly json: object;
  readonly text: string;
  readonly warnings?: readonly string[];
  readonly failed?: boolean;
}

const NO_KEY_COPY = "the copy of the keys is gone from the bucket; the next `pulumi up` stores it again";

const mebibytes = (bytes = 0) => `${(bytes / 2 ** 20).toFixed(1)} MiB`;

/** Undefined if the seed has no backup job of this shoot. */
async function jobsOf(shoot: DeployedShoot | undefined): Promise<BackupJobs | undefined> {
  if (!shoot?.seed) return undefined;
  const seed = await KubeApi.connect(shoot.seed);
  const cronJob = await readCronJob(seed, shoot.namespace);
  return cronJob && new BackupJobs(seed, shoot.namespace, randomBytes(3).toString("hex"));
}

async function deployed({ name, values }: Request): Promise<{ shoot: DeployedShoot; jobs: BackupJobs }> {
  const shoot = shootNamed(await readShoots(values.stack), name);
  if (!shoot.intent.backups)
    throw new InputError(`shoots.${name}.etcd.backup: is not set; set it, and run \`pulumi up\``);
  const jobs = await jobsOf(shoot);
  if (!jobs) throw new Error(`the seed has no backup job of shoot ${name}; see \`seedbed status\``);
  return { shoot, jobs };
}

const ACTIONS: Readonly<Record<string, (request: Request) => Promise<Answer>>> = {
  async now(request) {
    const { shoot, jobs } = await deployed(request);
    if (shoot.intent.mode !== "awake")
      throw new Error(
        `shoot ${shoot.name} sleeps, so its data does not change; \`seedbed backup list\` shows its last snapshot`,
      );
    const { warnings, ...saved } = await jobs.snapshot().catch(because("no snapshot was taken"));
    return { json: saved, text: `saved ${saved.name ?? "a snapshot"}`, warnings };
  },

  /** The seed is asked while it has the shoot, as the bucket may answer nobody else. */
  async list({ name, values }) {
    const shoot = (await readShoots(values.stack)).find((candidate) => candidate.name === name);
    const jobs = await jobsOf(shoot).catch(() => undefined);
    const json = jobs
      ? await jobs.task("list").catch(because("the bucket cannot be read"))
      : listingOf(
          await folderFromHere(await configuredShoot(name, values), "list it with the store's own tools").list(),
        );
    const lines = json.snapshots.map(
      ({ name: snapshot, bytes, undoes }) =>
        `${snapshot}  ${mebibytes(bytes).padStart(12)}${undoes ? `  undoes restore ${undoes}` : ""}`,
    );
    return { json, text: lines.join("\n") || "The bucket has no snapshot of this shoot." };
  },

  async verify(request) {
    const { shoot, jobs } = await deployed(request);
    const verification: Verification = { task: "verify", target: request.snapshot };
    const copy = await copyFromBucket(jobs.seed, shoot.namespace, verification);
    const result = await copy.run().then(parseResult<Verified>, messageOf);
    if (typeof result === "string")
      return {
        json: { ok: false, problem: result },
        text: `${request.snapshot} cannot be restored: ${result}`,
        failed: true,
      };
    const { snapshot, time, objects, seconds, decrypted, lacksKeyCopy, kinds, unlisted } = result;
    if (lacksKeyCopy) await jobs.forgetCheck();
    const warnings = [...result.warnings, ...(lacksKeyCopy ? [NO_KEY_COPY] : [])];
    const opened = decrypted ? "; all that is encrypted was decrypted" : "";
    const except = unlisted.length > 0 ? `, but not ${listed(unlisted)}, which need their conversion webhooks` : "";
    const served = `an API server started on it, and listed ${kinds} kinds${except}`;
    const text = `restored ${objects} objects as they were at ${time}, from snapshot ${snapshot}, in ${seconds} s${opened}\n${served}`;
    // A restore would get by, but the newest data is not whole.
    const failed = warnings.length > 0;
    return { json: { ok: !failed, ...result, warnings }, text, warnings, failed };
  },
};

export const command: Command = {
  arguments: ["now|list|verify", "SHOOT", "[SNAPSHOT]"],
  description:
    "now     takes a snapshot.\n" +
    "list    shows the snapshots in the bucket, also when the shoot is down, asleep or lost.\n" +
    "verify  restores the newest data, or SNAPSHOT, into a throwaway etcd on the seed, decrypts all that is encrypted,\n" +
    "        and has an API server list every kind. It does not touch the shoot, and ends with status 1 if anything is damaged.",
  example: "seedbed backup verify web --stack prod",
  options: { ...STACK_OPTIONS, ...CONFIG_FILE_OPTION, json: { description: "Print JSON instead of text" } },
  async run({ args: [verb = "", name = "", snapshot], values, switches }) {
    const action = Object.hasOwn(ACTIONS, verb) ? ACTIONS[verb] : undefined;
    if (!action)
      throw new InputError(`seedbed backup: ${show(verb)} is no action; ${didYouMean(verb, Object.keys(ACTIONS))}`);
    if (snapshot && verb !== "verify")
      throw new InputError(`seedbed backup ${verb}: ${show(snapshot)} is one argument too many`);
    if (snapshot && snapshot !== LATEST && !TIME_NAME.test(snapshot))
      throw new InputError(
        `SNAPSHOT: ${show(snapshot)} is not a snapshot's name; take one from \`seedbed backup list\``,
      );
    const { json, text, warnings = [], failed } = await action({ name, snapshot: snapshot ?? LATEST, values });
    for (const warning of warnings) process.stderr.write(`warning: ${warning}\n`);
    if (switches.has("json")) printJSON(json);
    else process.stdout.write(`${text}\n`);
    return failed ? EXIT.failed : EXIT.ok;
  },
};

import { z } from "zod";
import { ADDONS } from "../addons/catalog";
import { type Addon, type AddonCluster, settingsOf } from "../addons/catalog/addon";
import { minorOf } from "../kubernetes/versions";
import { wakingRule } from "./manifest-rules";
import type { Manifest } from "./manifests";
import { chartRepository, ownAddonFields, ownAddonProblems, under } from "./optional-addons-own";
import type { Problem } from "./problems";
import type { ShootRule } from "./rule";

const ALL: readonly Addon[] = ADDONS;

function blockOf<Fields extends z.ZodRawShape>({ description, fields }: { description: string; fields: Fields }) {
  return z.strictObject({ enabled: z.boolean().default(false).describe(description), ...fields });
}

type Blocks = {
  [One in (typeof ADDONS)[number] as One["key"]]: z.ZodPrefault<ReturnType<typeof blockOf<One["fields"]>>>;
};

const blocks = ALL.flatMap((addon) => [
  [addon.key, blockOf(addon).prefault({})],
  ...Object.entries(addon.replaces ?? {}).map(([key, error]) => [
    key,
    z.never({ error }).optional().describe(`Refused: use \`${addon.key}\`.`),
  ]),
]);

/** Keys of a shoot's `addons`. */
export const optionalAddonFields = {
  ...(Object.fromEntries(blocks) as Blocks),
  ...ownAddonFields,
  chartRepository: chartRepository
    .optional()
    .describe("A mirror, `https://…` or `oci://…`, that replaces the repository of every chart that Seedbed pins."),
};

export const optionalAddonsSchema = z.strictObject(optionalAddonFields);

export type OptionalAddonsConfig = z.input<typeof optionalAddonsSchema>;
export type OptionalAddonsSpec = z.output<typeof optionalAddonsSchema>;

/** What the rules validate. */
export interface AddonShoot extends AddonCluster {
  readonly addons: OptionalAddonsSpec;
  readonly workerless: boolean;
  readonly credentials: Readonly<Record<string, unknown>>;
}

export const optionalAddonRules: readonly ShootRule[] = [
  ({ addons, version, cloud, workerless }, { path, credentials }) =>
    optionalAddonProblems(
      { addons, version, cloud: cloud.provider, networkPlugin: addons.networkPlugin, workerless, credentials },
      path,
    ),
  wakingRule,
];

export function enabledAddons(addons: OptionalAddonsSpec): Addon[] {
  return ALL.filter((addon) => settingsOf(addon, { addons }).enabled);
}

export function hasOptionalAddons(addons: OptionalAddonsSpec): boolean {
  return [enabledAddons(addons), addons.charts, addons.manifests, addons.deferredManifests].some(
    (list) => list.length > 0,
  );
}

/** What the addons that are on leave to the Job. */
export function deferredByAddons(shoot: AddonShoot): Manifest[] {
  return enabledAddons(shoot.addons).flatMap((addon) => addon.deferred?.(settingsOf(addon, shoot), shoot) ?? []);
}

/** `path` is the shoot's, and begins that of each problem. */
export function optionalAddonProblems(shoot: AddonShoot, path: string): Problem[] {
  const { addons, credentials, workerless, version } = shoot;
  const running = enabledAddons(addons);
  const own = ownAddonProblems(addons, {
    credentials,
    workerless,
    version,
    releases: running.flatMap(({ chart }) => chart?.release ?? []),
    deferred: deferredByAddons(shoot),
  });
  const found = running.flatMap((addon) => [...problemsOf(addon, shoot)]);
  const problems = under(`${path}.addons`, [...found, ...own]);
  return problems.map((problem) => ({ ...problem, reads: problem.reads?.map((read) => `${path}.${read}`) }));
}

function* problemsOf(addon: Addon, shoot: AddonShoot): Iterable<Problem> {
  const path = `${addon.key}.enabled`;
  if (shoot.workerless)
    return yield { path, message: "needs nodes, and the shoot is workerless; turn one of the two off" };
  if (addon.retired) {
    const { product, newestMinor, successor } = addon.retired;
    const warning = minorOf(shoot.version) <= newestMinor;
    const state = warning
      ? "gets no security fixes"
      : `does not run on Kubernetes ${shoot.version}, only up to 1.${newestMinor}`;
    const message = `${product} is retired and ${state}; move to addons.${successor}`;
    yield { path, message, warning, reads: ["version"] };
  }
  yield* addon.problems?.(settingsOf(addon, shoot), shoot) ?? [];
}

/** `emulatedVersion` and `upgrade`: the two keys beside `version`. */
import { z } from "zod";
import { imageFor } from "../kubernetes/images";
import { minorOf, SUGGESTED_PATCHES } from "../kubernetes/versions";
import { setOf, text } from "./fields";
import type { ShootRule } from "./rule";
import type { ShootSpec } from "./shoot";

export const upgradeFields = {
  emulatedVersion: text(/^1\.[1-9]\d?$/, 'is not a minor; write one such as "1.33", in quotes')
    .optional()
    .describe(
      "The binaries of `version` act as this older minor, and nodes stay on it. Remove it to finish the upgrade.",
    ),
  upgrade: z
    .strictObject({
      rehearse: z.boolean().default(true).describe("Try an upgrade of the minor on a copy of the data first."),
      accept: setOf(
        text(/^[a-z]+\/[^\s*]+$/, "is not the name of a finding; copy one from the refusal, such as pdb/shop/db"),
      )
        .default([])
        .describe("Findings of the readiness check and the rehearsal that shall not stop the run, by name."),
    })
    .prefault({})
    .describe("How a change of minor is checked."),
};

/** By their keys, both as blocks of a shoot and in its `images`. */
export const EMULATING = ["kubeAPIServer", "kubeControllerManager", "kubeScheduler"] as const;

/** The first minor whose API server can also serve the newer versions of its APIs, which its controllers may call. */
const FORWARD_COMPATIBLE_SINCE = 33;

const oldestEmulated = (minor: number) => Math.max(31, minor - 3);

type Versions = Pick<ShootSpec, "version" | "emulatedVersion">;

/** Undefined also if it is one that `version` cannot emulate. */
function emulatedMinor({ version, emulatedVersion }: Versions): number | undefined {
  const minor = Number(emulatedVersion?.slice(2));
  return minor < minorOf(version) && minor >= oldestEmulated(minorOf(version)) ? minor : undefined;
}

/** What nodes and addons run. Under emulation it is the first of `known` that has that minor, so that no node changes. */
export function effectiveVersion(spec: Versions, known: readonly (string | undefined)[] = []): string {
  const minor = emulatedMinor(spec);
  if (minor === undefined) return spec.version;
  return known.find((version) => version && minorOf(version) === minor) ?? SUGGESTED_PATCHES[minor] ?? `1.${minor}.0`;
}

/** A shoot under emulation is one of the effective version, whose three programs have other images and two more flags. */
export function asItRuns(spec: ShootSpec, effective: string): ShootSpec {
  if (effective === spec.version) return spec;
  const flags = { "emulated-version": `1.${minorOf(effective)}` };
  const forward = minorOf(spec.version) >= FORWARD_COMPATIBLE_SINCE && { "emulation-forward-compatible": true };
  const { kubeAPIServer: api, kubeControllerManager: manager, kubeScheduler: scheduler } = spec;
  return {
    ...spec,
    version: effective,
    images: { ...spec.images, ...Object.fromEntries(EMULATING.map((name) => [name, imageFor(name, spec)])) },
    kubeAPIServer: { ...api, extraArgs: { ...flags, ...forward, ...api.extraArgs } },
    kubeControllerManager: { ...manager, extraArgs: { ...manager.extraArgs, ...flags } },
    kubeScheduler: { ...scheduler, extraArgs: { ...scheduler.extraArgs, ...flags } },
  };
}

const emulationIsPossible: ShootRule = function* ({ emulatedVersion }, { binaries: version, error }) {
  if (!emulatedVersion || emulatedMinor({ version, emulatedVersion }) !== undefined) return;
  const [oldest, newest] = [oldestEmulated(minorOf(version)), minorOf(version) - 1];
  const range = oldest === newest ? `only 1.${oldest}` : `1.${oldest} to 1.${newest}`;
  const can =
    newest < oldest
      ? "no older minor; remove it"
      : `${range}; set ${oldest === newest ? "that" : "one of those"}, or remove it`;
  yield error("emulatedVersion", `"${emulatedVersion}" is refused, since ${version} can emulate ${can}`, "version");
};

const flagsKeepTheWayBack: ShootRule = function* (shoot, { error }) {
  for (const block of EMULATING) {
    const { extraArgs, featureGates } = shoot[block];
    if ("emulated-version" in extraArgs)
      yield error(
        `${block}.extraArgs.emulated-version`,
        "would not hold back nodes or addons; set the shoot's emulatedVersion instead",
      );
    if ("min-compatibility-version" in extraArgs)
      yield error(
        `${block}.extraArgs.min-compatibility-version`,
        "can store objects in a form that the previous minor cannot read; remove it",
      );
    const unsupported =
      "turns on what is alpha, which Kubernetes does not support with emulatedVersion; remove one of them";
    if (shoot.emulatedVersion && featureGates.AllAlpha) yield error(`${block}.featureGates.AllAlpha`, unsupported);
    if (shoot.emulatedVersion && /(alpha\d*|api\/all)(=true)?(,|$)/.test(String(extraArgs["runtime-config"])))
      yield error(`${block}.extraArgs.runtime-config`, unsupported);
  }
};

export const upgradeRules: readonly ShootRule[] = [emulationIsPossible, flagsKeepTheWayBack];

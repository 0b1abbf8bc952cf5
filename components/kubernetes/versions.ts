import parse from "semver/functions/parse";

/** The Kubernetes minors that whole shoots run on, each with the patch that error messages suggest. */
export const SUGGESTED_PATCHES: Readonly<Record<number, string>> = {
  30: "1.30.14",
  31: "1.31.14",
  32: "1.32.13",
  33: "1.33.13",
  34: "1.34.11",
  35: "1.35.8",
  36: "1.36.4",
  37: "1.37.2",
};
export const OLDEST_MINOR = 30;
export const NEWEST_MINOR = 37;
/** How many minors a kubelet may lag behind the API server. */
export const MAX_KUBELET_SKEW = 3;
/** From these minors, the kubelet does not start on cgroup v1, or with containerd 1. */
export const [NEEDS_CGROUP_V2, NEEDS_CONTAINERD_2] = [35, 38];

/** `1.34.3` for `1.34.3` or `v1.34.3`; undefined for anything that is not a full version. */
export function normalizeVersion(text: string): string | undefined {
  const version = parse(text);
  return version?.build.length === 0 ? version.version : undefined;
}

/** 34 for `1.34.3`. */
export function minorOf(version: string): number {
  const parsed = parse(version);
  if (!parsed) throw new Error(`"${version}" is not a full version; write one such as "1.34.3"`);
  return parsed.minor;
}

/** The entry with the highest minor that is not above the version's, or the lowest entry for an older version. */
export function byMinor<T>(table: Readonly<Record<number, T>>, version: string): T {
  const minors = Object.keys(table).map(Number);
  const reached = minors.filter((minor) => minor <= minorOf(version));
  return table[reached.length > 0 ? Math.max(...reached) : Math.min(...minors)] as T;
}

/** 34 for an image whose tag is `v1.34.3`, with or without a suffix. Undefined for any other tag. */
export function minorInTag(image = ""): number | undefined {
  const minor = /:v?1\.(\d+)\.\d+[^:/]*(@.*)?$/.exec(image)?.[1];
  return minor === undefined ? undefined : Number(minor);
}

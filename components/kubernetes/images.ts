import { CONTROL_PLANE_IMAGES } from "./images/control-plane";
import { CORE_ADDON_IMAGES } from "./images/core-addons";
import { MACHINE_IMAGES } from "./images/machines";
import type { PinnedImage } from "./images/table";
import { normalizeVersion } from "./versions";

export type { PinnedImage };

const IMAGES = { ...CONTROL_PLANE_IMAGES, ...CORE_ADDON_IMAGES, ...MACHINE_IMAGES };

export type ImageName = keyof typeof IMAGES;
export const IMAGE_NAMES = Object.keys(IMAGES) as ImageName[];

export interface Mirrors {
  /** Replaces the registry host of every image, overrides included. */
  readonly registry?: string;
  /** For each registry host, what replaces it. Wins over `registry`. */
  readonly mirrors?: Readonly<Record<string, string>>;
}

/** What decides an image's reference. */
export interface ImageSettings extends Mirrors {
  /** The shoot's Kubernetes version. */
  readonly version: string;
  /** Whole references by image name. */
  readonly images?: Readonly<Partial<Record<string, string>>>;
}

export function imageFor(name: ImageName, settings: ImageSettings): string {
  return resolveImage(name, IMAGES[name], settings);
}

/** For images that are pinned outside the tables here, such as a cloud's or an optional addon's. */
export function resolveImage(name: string, pinned: PinnedImage, settings: ImageSettings): string {
  const version = normalizeVersion(settings.version) ?? settings.version;
  const reference = settings.images?.[name] ?? (typeof pinned === "string" ? pinned : pinned(version));
  return mirrored(reference, settings);
}

export function mirrored(reference: string, { registry, mirrors = {} }: Mirrors): string {
  const { host, path } = splitRegistry(reference);
  const target = mirrors[host] ?? registry;
  const isMirrored = [registry, ...Object.values(mirrors)].some((one) => one && reference.startsWith(`${one}/`));
  return !target || isMirrored ? reference : `${target}/${path}`;
}

/** Splits as container runtimes do: the first part is a host only if it has a dot or a port, or is `localhost`. */
export function splitRegistry(reference: string): { host: string; path: string } {
  const [first = "", ...rest] = reference.split("/");
  if (rest.length === 0) return { host: "docker.io", path: `library/${reference}` };
  if (/[.:]/.test(first) || first === "localhost") return { host: first, path: rest.join("/") };
  return { host: "docker.io", path: reference };
}

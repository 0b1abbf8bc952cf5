import { createRequire } from "node:module";

interface Manifest {
  readonly version: string;
  readonly peerDependencies: Readonly<Record<string, string>>;
}

/** Seedbed's own package.json. The build is one folder deeper than the sources. */
export function ownPackage(): Manifest {
  return createRequire(__filename)(__filename.endsWith(".ts") ? "../package.json" : "../../package.json") as Manifest;
}

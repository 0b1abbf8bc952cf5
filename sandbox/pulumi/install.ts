/** Gives the sandbox a Pulumi, with a backend, home and passphrase of its own. */
import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { buildSync } from "esbuild";
import { checkout, paths } from "../layout";
import { link, writeFile, writeLauncher } from "../support/files";
import { findOnPath } from "../support/process";
import { pulumiVersion, tool } from "../tools/catalog";

const LANGUAGE_HOST = "pulumi-language-nodejs";
const PROVIDER = "pulumi-resource-kubernetes";

export interface PulumiPrograms {
  readonly pulumi: string;
  readonly provider: string;
  readonly needsLanguageHost: boolean;
}

/** Prefers what the user has installed, and builds the rest. */
export async function pulumiPrograms(): Promise<PulumiPrograms> {
  const installed = installedPulumi();
  return {
    pulumi: installed ?? (await tool("pulumi")),
    provider: installedProvider() ?? (await tool(PROVIDER)),
    needsLanguageHost: !installed,
  };
}

function installedPulumi(): string | undefined {
  const path = (process.env.PATH ?? "").split(delimiter).filter((directory) => resolve(directory) !== paths.bin);
  const pulumi = findOnPath("pulumi", path.join(delimiter));
  if (!pulumi) return undefined;
  return findOnPath(LANGUAGE_HOST, [dirname(realpathSync(pulumi)), ...path].join(delimiter)) ? pulumi : undefined;
}

function installedProvider(): string | undefined {
  const { version } = JSON.parse(readFileSync(require.resolve("@pulumi/kubernetes/package.json"), "utf8")) as {
    version: string;
  };
  const home = process.env.PULUMI_HOME ?? join(homedir(), ".pulumi");
  return findOnPath(PROVIDER, join(home, "plugins", `resource-kubernetes-v${version}`));
}

export function installPulumi({ pulumi, provider, needsLanguageHost }: PulumiPrograms): void {
  for (const directory of [paths.pulumiBackend, paths.pulumiHome]) mkdirSync(directory, { recursive: true });
  if (!existsSync(paths.pulumiPassphrase)) writeFile(paths.pulumiPassphrase, randomBytes(24).toString("hex"), 0o600);
  const stackFiles = [join(checkout, "Pulumi.dev.yaml"), join(paths.state, "Pulumi.dev.yaml")];
  writeLauncher(join(paths.bin, "pulumi"), ["bash", join(__dirname, "pulumi.sh"), ...stackFiles, pulumi]);
  // On PATH it serves whichever version of the SDK a project has.
  link(join(paths.bin, PROVIDER), provider);
  if (needsLanguageHost) installLanguageHost();
}

/** Bundled, because it starts with every Pulumi command and one file loads several times faster than its sources. */
function installLanguageHost(): void {
  const directory = join(paths.pulumiHome, "plugins", `language-nodejs-v${pulumiVersion}`);
  const bundle = join(directory, "language-host.cjs");
  const { outputFiles } = buildSync({
    entryPoints: [join(__dirname, "language-host.ts")],
    bundle: true,
    platform: "node",
    write: false,
  });
  writeFile(bundle, outputFiles.map(({ text }) => text).join(""));
  writeLauncher(join(directory, LANGUAGE_HOST), [process.execPath, bundle]);
}

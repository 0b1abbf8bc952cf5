/** The stack's state as the last run left it. The SDK shows a program only the resources that it declares again. */
import * as pulumi from "@pulumi/pulumi";
import { execFile, execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { promisify } from "node:util";
import { currentPass } from "./pass";

export interface StoredResource {
  readonly urn: string;
  readonly inputs?: Readonly<Record<string, unknown>>;
  readonly retainOnDelete?: boolean;
}

interface Exported {
  readonly deployment?: { readonly resources?: readonly StoredResource[] };
}

/** A URN's parts. `types` are those of its ancestors, and last its own. */
export function partsOf(urn: string): { types: string[]; type: string; name: string } {
  const [, , path = "", ...name] = urn.split("::");
  const types = path.split("$");
  return { types, type: types.at(-1) ?? "", name: name.join("::") };
}

export function shootOf(urn: string): string | undefined {
  const { types, name } = partsOf(urn);
  return types.includes("seedbed:index:Shoot") ? name.split("/")[0] : undefined;
}

function command(...words: string[]) {
  const [organization, name] = [pulumi.getOrganization(), pulumi.getStack()];
  // A file or bucket backend calls its one organization so, and an old one takes no qualified name.
  const stack = currentPass().stack ?? (organization === "organization" ? name : `${organization}/${name}`);
  // A package's plugin is not told the project's folder, but runs in it.
  const cwd = existsSync(pulumi.getRootDirectory()) ? pulumi.getRootDirectory() : undefined;
  const options = { cwd, maxBuffer: 2 ** 29, encoding: "utf8" } as const;
  return ["pulumi", ["stack", ...words, "--non-interactive", `--stack=${stack}`], options] as const;
}

const resourcesIn = (json: string) => (JSON.parse(json) as Exported).deployment?.resources ?? [];

/** Secrets stay encrypted. */
export async function storedResources(): Promise<readonly StoredResource[]> {
  return resourcesIn((await promisify(execFile)(...command("export"))).stdout);
}

/** With their secrets, for a run that cannot declare anything before it has them. */
export function revealedResources(): readonly StoredResource[] {
  return resourcesIn(execFileSync(...command("export", "--show-secrets")));
}

export function revealedOutputs(): unknown {
  return JSON.parse(execFileSync(...command("output", "--json", "--show-secrets")));
}

/** Reads the sandbox's command lines into plain values. */
import { parseArgs } from "node:util";
import { valid } from "semver";
import { kubernetesVersion } from "./layout";
import { FAMILIES } from "./support/addresses";
import { UsageError } from "./support/errors";
import type { Join } from "./worker/spec";

/** NAME or NAME@VERSION. */
export function parseVersioned<Name extends string>(
  text: string,
  names: readonly Name[],
): { name: Name; version?: string } {
  const [given, version, ...rest] = text.split("@");
  const name = names.find((candidate) => candidate === given);
  if (!name) throw new UsageError(`there is no "${given}"; choose from ${names.join(", ")}`);
  if (version === undefined) return { name };
  if (!/^v?\d+(\.\d+){2,}$/.test(version) || rest.length > 0)
    throw new UsageError(`"${text}" needs a full version, such as ${name}@${kubernetesVersion}`);
  return { name, version: version.replace(/^v/, "") };
}

export function parseJoin(args: string[]): Join {
  const { server, token, "ca-cert-hash": caCertHash, version, timeout, families } = joinFlags(args);
  if (!server || !token || !caCertHash) throw new UsageError("worker add needs --server, --token and --ca-cert-hash");
  const fullVersion = valid(version);
  if (!fullVersion) throw new UsageError(`--version needs a full version, such as ${kubernetesVersion}`);
  if (!/^[1-9]\d*s?$/.test(timeout)) throw new UsageError("--timeout needs a number of seconds");
  return {
    server: hostAndPort(server),
    token,
    caCertHash,
    version: fullVersion,
    timeoutSeconds: parseInt(timeout, 10),
    families: families.split(",").map((name) => {
      const family = FAMILIES.find((known) => known === name);
      if (!family) throw new UsageError("--families needs IPv4, IPv6, or both with a comma");
      return family;
    }),
  };
}

export function hostAndPort(server: string): string {
  const url = server.includes("://") ? server : `https://${server}`;
  if (!URL.canParse(url)) throw new UsageError(`"${server}" is not a server; give IP:PORT`);
  const { hostname, port } = new URL(url);
  return `${hostname}:${port || 443}`;
}

function joinFlags(args: string[]): {
  server?: string;
  token?: string;
  "ca-cert-hash"?: string;
  version: string;
  timeout: string;
  families: string;
} {
  const text = { type: "string" } as const;
  const options = {
    server: text,
    token: text,
    "ca-cert-hash": text,
    version: { ...text, default: kubernetesVersion },
    timeout: { ...text, default: "60" },
    families: { ...text, default: "IPv4" },
  };
  try {
    return parseArgs({ args, options }).values;
  } catch (error) {
    throw new UsageError((error as Error).message);
  }
}

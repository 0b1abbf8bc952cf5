import type { V1ConfigMap } from "@kubernetes/client-node";
import { flagsOf, type Pod, podOf, wordsOf } from "../pods";
import { blueprintOf, objectOf, type Resource, UNKNOWN } from "../resource";
import { defineRule } from "../rule";

/** A name that merely ends in "secret" is usually that of a Secret, so only the compounds count. */
const CREDENTIAL_NAME =
  /(password|passwd|passphrase|token|(client|credential|key).?secret|(api|access|private|secret).?key)$/i;
/** etcd calls its cluster's name a token. */
const INNOCENT_NAME = /^initial-cluster-token$/;
/** Nothing, a switch, a path, or a reference to a variable. */
const INNOCENT_VALUE = /^["']?(|true|false|null|\/\S*|\$\(\w+\)|\$\{?\w+\}?|__\w+__|[[{])["']?,?$/;

const CREDENTIAL_TEXT: Readonly<Record<string, RegExp>> = {
  "a private key": /-----BEGIN [A-Z ]*PRIVATE KEY-----|client-key-data"?:\s*\S/,
  "a URL with a password": /:\/\/[^\s/:@]*:(?!\$\(\w+\)@)[^\s/@]+@/,
  "a signed token": /\beyJ[\w-]{8,}\.eyJ[\w-]{8,}\./,
  "an AWS access key": /\b(AKIA|ASIA)[A-Z0-9]{16}\b/,
};

function credentialIn(name: string, value: string): string | undefined {
  if (value === UNKNOWN) return undefined;
  const named = CREDENTIAL_NAME.test(name) && !INNOCENT_NAME.test(name) && !INNOCENT_VALUE.test(value.trim());
  return (
    Object.entries(CREDENTIAL_TEXT).find(([, pattern]) => pattern.test(value))?.[0] ??
    (named ? "a credential, by its name" : undefined)
  );
}

/** Every piece of text that anyone who can read the object sees. */
function* plainTexts(resource: Resource): Generator<[place: string, name: string, value: string]> {
  for (const container of podOf(resource)?.containers ?? []) {
    const where = `of container ${container.name}`;
    const flags = flagsOf(container);
    for (const [name, value] of flags) yield [`flag ${name} ${where}`, name, value];
    for (const word of wordsOf(container)) {
      if (!flags.some(([, value]) => word === value || word.endsWith(`=${value}`)))
        yield [`an argument ${where}`, "", word];
    }
    for (const { name, value } of container.env ?? []) yield [`variable ${name} ${where}`, name, value ?? ""];
  }
  for (const [key, text] of Object.entries(objectOf<V1ConfigMap>(resource, "ConfigMap")?.data ?? {})) {
    yield [`key ${key}`, key, text];
    for (const [, name = "", value = ""] of text.matchAll(/^[ \t-]*"?([\w.-]+)"?[ \t]*[:=][ \t]*(.*)$/gm)) {
      if (CREDENTIAL_NAME.test(name)) yield [`${name} in key ${key}`, name, value];
    }
  }
  // A chart may well put a value into a Secret, so a name proves nothing here.
  for (const [path, { name, value }] of blueprintOf(resource)) {
    if (/env(vars)?\.\d+$/i.test(path) && typeof name === "string" && typeof value === "string")
      yield [`variable ${name} in ${path}`, name, value];
  }
}

export const noPlainCredentials = defineRule({
  name: "no-plain-credentials",
  description: "No credential is in a plain variable, an argument or a ConfigMap.",
  *check(resource) {
    for (const [place, name, value] of plainTexts(resource)) {
      const found = credentialIn(name, value);
      if (found) yield `${place} holds ${found}; put it in a Secret, and mount that or refer to it with secretKeyRef`;
    }
  },
});

function secretsOf({ spec, containers }: Pod): Set<string> {
  const mounted = (spec.volumes ?? []).flatMap(({ secret, projected }) => [
    secret?.secretName,
    ...(projected?.sources ?? []).map((source) => source.secret?.name),
  ]);
  const read = containers.flatMap(({ env = [], envFrom = [] }) => [
    ...env.map(({ valueFrom }) => valueFrom?.secretKeyRef?.name),
    ...envFrom.map(({ secretRef }) => secretRef?.name),
  ]);
  return new Set([...mounted, ...read].filter((name) => name !== undefined));
}

export const secretsHaveChecksums = defineRule({
  name: "secrets-have-checksums",
  description: "A pod restarts when a Secret that it uses changes.",
  *check(resource) {
    const pod = podOf(resource);
    // A chart names such annotations as it likes.
    if (!pod || pod.isJob || resource.partial || resource.isOfChart) return;
    for (const name of secretsOf(pod)) {
      const key = `checksum/secret-${name}`;
      if (pod.template.metadata?.annotations?.[key]) continue;
      yield `the pod would keep using an old Secret ${name}; annotate its template with ${key}, a hash of the content`;
    }
  },
});

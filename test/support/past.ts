import { setTimeout as sleep } from "node:timers/promises";
import { run, succeeds } from "./stack";

/** `seedbed past` on the shoot `web`. Its own options must come before the command. */
export function past(stack, at, ...command) {
  return run("node", ["bin/seedbed.js", "past", "web", "--stack", stack.name, "--at", at, "--", ...command]);
}

export async function jsonOf(running) {
  return JSON.parse((await succeeds(running)).stdout);
}

/** A second in which the test itself writes nothing. */
export async function quietMoment() {
  await sleep(1500);
  const moment = `${new Date().toISOString().slice(0, 19)}Z`;
  await sleep(200);
  return moment;
}

export const definitionOf = (kind, scope = "Namespaced") => ({
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  metadata: { name: `${kind.toLowerCase()}s.example.com` },
  spec: {
    group: "example.com",
    scope,
    names: { kind, plural: `${kind.toLowerCase()}s` },
    versions: [
      {
        name: "v1",
        served: true,
        storage: true,
        subresources: { status: {} },
        schema: { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } },
      },
    ],
  },
});

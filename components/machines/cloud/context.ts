import * as pulumi from "@pulumi/pulumi";
import type { Process } from "../../clouds/parts";
import { secretEntries } from "../../clouds/process";
import { type Hosting, proxyVariables } from "../../kubernetes/hosting";
import type { NetworkPath } from "../../kubernetes/names";
import type { Content } from "../../kubernetes/pod";
import type { Pki } from "../../pki/pki";
import type { Component } from "../../runtime/component";

/** What each of a cloud's controllers on the seed is given. */
export interface CloudContext extends Hosting {
  readonly pki: Pki;
  /** The shoot's API, as pods of its namespace reach it. */
  readonly internalURL: string;
  readonly credentials: Readonly<Record<string, pulumi.Input<string>>>;
  /** The cloud's API may be on a private network. */
  readonly onPremises: boolean;
}

/** The Secret with a process's credentials and files. */
export function addProcessSecret(scope: Component, name: string, process: Process, context: CloudContext): Content {
  const credentials = pulumi.output(context.credentials);
  const data = secretEntries(process).map(([key, make]) => [key, credentials.apply(make)] as const);
  return scope.addSecret(name, Object.fromEntries(data), { salt: context.pki.checksumSalt() });
}

export function pathsToCloud({ onPremises }: Pick<CloudContext, "onPremises">): NetworkPath[] {
  const paths: NetworkPath[] = ["to-dns", "to-shoot-apiserver", "to-public-networks"];
  return onPremises ? [...paths, "to-private-networks"] : paths;
}

export function proxyToCloud({ proxy, internalURL }: CloudContext): { name: string; value: string }[] {
  return proxyVariables(proxy, [new URL(internalURL).hostname]);
}

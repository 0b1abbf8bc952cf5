import { gunzipSync } from "node:zlib";
import { collectionPath } from "../kubernetes/resources";
import type { KubeApi } from "./api";

/** What Helm keeps of a release, as far as Seedbed reads it. */
export interface Release {
  readonly name: string;
  readonly namespace: string;
  /** Its objects, as YAML. It may hold secrets. */
  readonly manifest?: string;
  readonly chart?: { readonly metadata?: { readonly kubeVersion?: string } };
}

/** The revisions that are deployed. One that Helm itself could not read is left out. */
export async function readReleases({ rest }: KubeApi, only?: string): Promise<Release[]> {
  const releases: Release[] = [];
  const secrets = rest.each<{ data?: { release?: string } }>(collectionPath("Secret", only), {
    owner: "helm",
    status: "deployed",
  });
  for await (const { data } of secrets) {
    try {
      const packed = Buffer.from(Buffer.from(data?.release ?? "", "base64").toString(), "base64");
      const { name, namespace, manifest, chart } = JSON.parse(gunzipSync(packed).toString()) as Release;
      releases.push({ name, namespace, manifest, chart: { metadata: chart?.metadata } });
    } catch {
      continue;
    }
  }
  return releases;
}

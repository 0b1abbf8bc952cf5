import { minorOf } from "../../kubernetes/versions";
import type { ApiServerSpec } from "../../spec/control-plane";

const during = (first: number, last: number, api: string) =>
  Object.fromEntries(Array.from({ length: last - first + 1 }, (_, index) => [first + index, api]));

/** Gates whose code waits for an API that is off by default, which leaves the server unusable. By minor up to 1.36, that API. */
const GATED_APIS: Readonly<Record<string, readonly [string, Readonly<Record<number, string>>]>> = {
  MutatingAdmissionPolicy: [
    "admissionregistration.k8s.io",
    { 32: "v1alpha1", 33: "v1alpha1", 34: "v1beta1", 35: "v1beta1" },
  ],
  CoordinatedLeaderElection: ["coordination.k8s.io", { 31: "v1alpha1", 32: "v1alpha2", ...during(33, 36, "v1beta1") }],
  PodCertificateRequest: ["certificates.k8s.io", { 34: "v1alpha1", ...during(35, 36, "v1beta1") }],
  StorageVersionAPI: ["internal.apiserver.k8s.io", during(30, 36, "v1alpha1")],
  MultiCIDRServiceAllocator: ["networking.k8s.io", { 30: "v1alpha1", 31: "v1beta1", 32: "v1beta1" }],
};

/** The value of `--runtime-config`: the user's, after the APIs that their gates need and that it does not name. */
export function runtimeConfig({ featureGates, extraArgs }: ApiServerSpec, version: string): string | undefined {
  const given = [extraArgs["runtime-config"] ?? []].flat().join(",");
  const needed = Object.entries(GATED_APIS).flatMap(([gate, [group, versions]]) => {
    const api = versions[minorOf(version)];
    const isOn = featureGates[gate] ?? featureGates[api?.includes("alpha") ? "AllAlpha" : "AllBeta"];
    return api && isOn && !given.includes(`${group}/${api}`) ? `${group}/${api}=true` : [];
  });
  return [...needed, given].filter(Boolean).join(",") || undefined;
}

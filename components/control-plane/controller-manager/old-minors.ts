/** The command line on minors that no shoot runs, for the library's `KubeControllerManager`. Up to 1.20 it is Gardener's to the letter. */
import type { Flags } from "../../kubernetes/flags";

/** The first Kubernetes minor with each change. */
export const SINCE = {
  oldest: 15,
  endpointAndStatefulSetSyncs: 16,
  ownImage: 17,
  leaderLease: 20,
  /** A client CA of its own, safe ciphers and no profiling. */
  hardening: 21,
  noInsecurePort: 24,
  noPodEvictionTimeout: 27,
} as const;

const CIPHER_SUITES_UNTIL_1_20 = [
  "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256",
  "TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384",
  "TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305",
  "TLS_RSA_WITH_AES_128_CBC_SHA",
  "TLS_RSA_WITH_AES_256_CBC_SHA",
  "TLS_ECDHE_RSA_WITH_AES_256_CBC_SHA",
];

export function programOn(minor: number): string[] {
  return minor < SINCE.ownImage
    ? ["/hyperkube", "kube-controller-manager"]
    : ["/usr/local/bin/kube-controller-manager"];
}

/** Takes today's flags back to a minor. Each keeps its place in the line. */
export function flagsOn(minor: number, today: Flags, old: { signer: string; podEvictionTimeout: string }): Flags {
  const gates = today["feature-gates"];
  return {
    ...today,
    ...(minor < SINCE.noPodEvictionTimeout && { "pod-eviction-timeout": old.podEvictionTimeout }),
    ...(minor < SINCE.noInsecurePort && { port: 0 }),
    ...(minor < SINCE.hardening && {
      "cluster-signing-cert-file": `${old.signer}/ca.crt`,
      "cluster-signing-key-file": `${old.signer}/ca.key`,
      "cluster-signing-duration": undefined,
      "feature-gates": gates && `${String(gates)},`,
      "tls-cipher-suites": CIPHER_SUITES_UNTIL_1_20.join(","),
      profiling: undefined,
    }),
    ...(minor < SINCE.endpointAndStatefulSetSyncs && {
      "concurrent-service-endpoint-syncs": undefined,
      "concurrent-statefulset-syncs": undefined,
    }),
  };
}

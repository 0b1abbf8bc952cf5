import type { V1CertificateSigningRequest } from "@kubernetes/client-node";
import { KeyObject, webcrypto } from "node:crypto";
import { ALGORITHM, type KeyPair } from "../components/pki/certificates";
import { Hopeless, type KubeApi, waitUntil } from "../components/runtime/api";

const REQUESTS = "/apis/certificates.k8s.io/v1/certificatesigningrequests";
const SIGNING_SECONDS = 30;

/** Has a cluster sign a client certificate for a new key, which never leaves this process. */
export async function requestCertificate(
  api: KubeApi,
  { user, group, seconds }: { user: string; group: string; seconds: number },
): Promise<KeyPair> {
  // Loaded late, since few commands need it.
  await import("reflect-metadata");
  const { Pkcs10CertificateRequestGenerator } = await import("@peculiar/x509");
  const keys = await webcrypto.subtle.generateKey(ALGORITHM, true, ["sign", "verify"]);
  const request = await Pkcs10CertificateRequestGenerator.create({
    name: [{ O: [group] }, { CN: [user] }],
    keys: keys as CryptoKeyPair,
    signingAlgorithm: ALGORITHM,
  });
  const created = await api.send<V1CertificateSigningRequest>("POST", REQUESTS, {
    metadata: { generateName: "seedbed-admin-" },
    spec: {
      request: Buffer.from(request.toString("pem")).toString("base64"),
      signerName: "kubernetes.io/kube-apiserver-client",
      expirationSeconds: seconds,
      usages: ["digital signature", "client auth"],
    },
  });
  const path = `${REQUESTS}/${created.metadata?.name}`;
  try {
    await api.send("PATCH", `${path}/approval`, {
      status: { conditions: [{ type: "Approved", status: "True", reason: "SeedbedKubeconfig" }] },
    });
    return {
      certificate: await signed(api, path),
      privateKey: KeyObject.from(keys.privateKey).export({ type: "sec1", format: "pem" }).toString(),
    };
  } finally {
    // One that is left behind holds no secret, and the controller manager removes it within a day.
    await api.send("DELETE", path).catch(() => undefined);
  }
}

async function signed(api: KubeApi, path: string): Promise<string> {
  let certificate = "";
  const missing = await waitUntil(SIGNING_SECONDS, async () => {
    const { status } = await api.send<V1CertificateSigningRequest>("GET", path);
    const refusal = status?.conditions?.find(({ type }) => type === "Failed" || type === "Denied");
    if (refusal) throw new Hopeless(`the request was refused (${refusal.message})`);
    certificate = Buffer.from(status?.certificate ?? "", "base64").toString();
    return certificate ? undefined : `its controller manager did not sign the request within ${SIGNING_SECONDS} s`;
  });
  if (missing) throw new Error(missing);
  return certificate;
}

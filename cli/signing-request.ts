import { KeyObject, webcrypto } from "node:crypto";
import type { Ref } from "../components/kubernetes/resources";
import { ALGORITHM, type KeyPair, nameOf } from "../components/pki/certificates";
import type { KubeApi } from "../components/runtime/api";
import { Hopeless, waitUntil } from "../components/runtime/wait";

const KIND = "CertificateSigningRequest";
const SIGNING_SECONDS = 30;

/** Has a cluster sign a client certificate for a new key, which never leaves this process. */
export async function requestCertificate(
  api: KubeApi,
  { user, group, seconds }: { user: string; group: string; seconds: number },
): Promise<KeyPair> {
  // Loaded late, since few commands need it.
  await import("reflect-metadata");
  const { Name, Pkcs10CertificateRequestGenerator } = await import("@peculiar/x509");
  const keys = await webcrypto.subtle.generateKey(ALGORITHM, true, ["sign", "verify"]);
  const request = await Pkcs10CertificateRequestGenerator.create({
    name: new Name(nameOf({ commonName: user, organizations: [group] })),
    keys: keys as CryptoKeyPair,
    signingAlgorithm: ALGORITHM,
  });
  const { metadata = {} } = await api.create(KIND, {
    metadata: { generateName: "seedbed-admin-" },
    spec: {
      request: Buffer.from(request.toString("pem")).toString("base64"),
      signerName: "kubernetes.io/kube-apiserver-client",
      expirationSeconds: seconds,
      usages: ["digital signature", "client auth"],
    },
  });
  try {
    const conditions = [{ type: "Approved", status: "True", reason: "SeedbedKubeconfig" }];
    await api.patch(KIND, metadata, { status: { conditions } }, "approval");
    return {
      certificate: await signed(api, metadata),
      privateKey: KeyObject.from(keys.privateKey).export({ type: "sec1", format: "pem" }).toString(),
    };
  } finally {
    // One that is left behind holds no secret, and the controller manager removes it within a day.
    await api.delete(KIND, metadata).catch(() => undefined);
  }
}

async function signed(api: KubeApi, request: Ref): Promise<string> {
  let certificate = "";
  const missing = await waitUntil(SIGNING_SECONDS, async () => {
    const { status } = await api.require(KIND, request);
    const refusal = status?.conditions?.find(({ type }) => type === "Failed" || type === "Denied");
    if (refusal) throw new Hopeless(`the request was refused (${refusal.message})`);
    certificate = Buffer.from(status?.certificate ?? "", "base64").toString();
    return certificate ? undefined : `its controller manager did not sign the request within ${SIGNING_SECONDS} s`;
  });
  if (missing) throw new Error(missing);
  return certificate;
}

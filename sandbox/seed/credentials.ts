/** The seed's own keys. They guard a throwaway cluster without an uplink, so one administrator serves every daemon. */
import "reflect-metadata";
import { KeyObject, webcrypto } from "node:crypto";
import * as x509 from "@peculiar/x509";
import { stringify } from "yaml";
import { networks, seedNode } from "../layout";
import { addressIn } from "../support/addresses";

const algorithm = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const authorityName = "CN=seedbed-sandbox";

export interface SeedCredentials {
  readonly kubeconfig: string;
  /** By path in the seed's folder. */
  readonly files: Record<string, string>;
}

export async function createCredentials(): Promise<SeedCredentials> {
  const keys = await newKeys();
  const authority = await x509.X509CertificateGenerator.createSelfSigned({
    name: authorityName,
    keys,
    signingAlgorithm: algorithm,
    extensions: [new x509.BasicConstraintsExtension(true, undefined, true)],
  });
  const addresses = [seedNode.address, addressIn(networks.services, 1)];
  const server = await issue(keys, "CN=seed", [
    new x509.SubjectAlternativeNameExtension([
      ...addresses.map((value) => ({ type: "ip" as const, value })),
      { type: "dns", value: "kubernetes.default.svc" },
    ]),
  ]);
  const admin = await issue(keys, "O=system:masters, CN=admin", []);
  const kubeconfig = kubeconfigFor(authority.toString(), admin);
  const files = {
    kubeconfig,
    "pki/ca.crt": authority.toString(),
    "pki/server.crt": server.certificate,
    "pki/server.key": server.key,
    "pki/admin.crt": admin.certificate,
    "pki/admin.key": admin.key,
    "pki/service-account.key": privatePem(await newKeys()),
  };
  return { kubeconfig, files };
}

interface Identity {
  readonly certificate: string;
  readonly key: string;
}

async function issue(
  authority: webcrypto.CryptoKeyPair,
  subject: string,
  extensions: x509.Extension[],
): Promise<Identity> {
  const keys = await newKeys();
  const certificate = await x509.X509CertificateGenerator.create({
    subject,
    issuer: authorityName,
    publicKey: keys.publicKey,
    signingKey: authority.privateKey,
    signingAlgorithm: algorithm,
    extensions,
  });
  return { certificate: certificate.toString(), key: privatePem(keys) };
}

function newKeys(): Promise<webcrypto.CryptoKeyPair> {
  return webcrypto.subtle.generateKey(algorithm, true, ["sign", "verify"]);
}

/** SEC1, because the API server cannot read a service-account key in PKCS#8. */
function privatePem({ privateKey }: webcrypto.CryptoKeyPair): string {
  return KeyObject.from(privateKey).export({ type: "sec1", format: "pem" }).toString();
}

function kubeconfigFor(authority: string, { certificate, key }: Identity): string {
  const name = "sandbox";
  const server = `https://${seedNode.address}:${seedNode.apiPort}`;
  return stringify({
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name, cluster: { server, "certificate-authority-data": btoa(authority) } }],
    users: [{ name, user: { "client-certificate-data": btoa(certificate), "client-key-data": btoa(key) } }],
    contexts: [{ name, context: { cluster: name, user: name } }],
    "current-context": name,
  });
}

import { createPrivateKey, generateKeyPairSync, randomBytes, webcrypto, X509Certificate } from "node:crypto";
import type * as X509 from "@peculiar/x509";
import { familyOf } from "../kubernetes/addresses";

/** Both in PEM. */
export interface KeyPair {
  readonly certificate: string;
  readonly privateKey: string;
}

export interface Identity {
  readonly commonName: string;
  /** The groups of a Kubernetes user. */
  readonly organizations?: readonly string[];
  /** DNS names and IP addresses. */
  readonly hosts?: readonly string[];
  readonly usages: readonly ("server" | "client")[];
}

export const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const AUTHORITY_SECONDS = 10 * 365 * 86_400;
/** A certificate must be valid at once on a seed whose clock is behind. */
const CLOCK_SKEW_MS = 5 * 60_000;

/** Loaded late, since rendering makes no certificate. */
async function library(): Promise<typeof X509> {
  await import("reflect-metadata");
  return (await import("@peculiar/x509")) as unknown as typeof X509;
}

export async function createAuthority(commonName: string, now = new Date()): Promise<KeyPair> {
  const x509 = await library();
  const { keys, privateKey } = await newKeys();
  const certificate = await x509.X509CertificateGenerator.createSelfSigned({
    name: [{ CN: [commonName] }],
    keys,
    ...validity(now, AUTHORITY_SECONDS),
    signingAlgorithm: ALGORITHM,
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign | x509.KeyUsageFlags.digitalSignature, true),
      await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
    ],
  });
  return { certificate: `${certificate.toString("pem")}\n`, privateKey };
}

/** The certificate never outlives its authority. */
export async function issueCertificate(authority: KeyPair, identity: Identity, seconds: number, now = new Date()): Promise<KeyPair> {
  const x509 = await library();
  const issuer = new x509.X509Certificate(authority.certificate);
  const { keys, privateKey } = await newKeys();
  const hosts = (identity.hosts ?? []).map((value) => ({ type: familyOf(value) ? ("ip" as const) : ("dns" as const), value }));
  const usages = identity.usages.map((usage) => (usage === "server" ? x509.ExtendedKeyUsage.serverAuth : x509.ExtendedKeyUsage.clientAuth));
  const certificate = await x509.X509CertificateGenerator.create({
    subject: [...(identity.organizations ?? []).map((name) => ({ O: [name] })), { CN: [identity.commonName] }],
    issuer: issuer.subjectName,
    publicKey: keys.publicKey,
    signingKey: await signingKey(authority.privateKey),
    ...validity(now, Math.min(seconds, (issuer.notAfter.getTime() - now.getTime()) / 1000)),
    signingAlgorithm: ALGORITHM,
    extensions: [
      new x509.BasicConstraintsExtension(false, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
      new x509.ExtendedKeyUsageExtension(usages),
      await x509.AuthorityKeyIdentifierExtension.create(issuer.publicKey),
      ...(hosts.length > 0 ? [new x509.SubjectAlternativeNameExtension(hosts)] : []),
    ],
  });
  return { certificate: `${certificate.toString("pem")}\n`, privateKey };
}

export function expiryOf(certificate: string): Date {
  return new Date(new X509Certificate(certificate).validTo);
}

/**
 * Counts half-lives of a leaf since its authority was made. A Stash cannot read its own certificate, so this number
 * is in its trigger: it has always changed by the time a leaf is half as old as it may get.
 */
export function renewalPeriod(authorityCertificate: string, seconds: number, now = new Date()): number {
  const made = new Date(new X509Certificate(authorityCertificate).validFrom).getTime() + CLOCK_SKEW_MS;
  return Math.max(0, Math.floor((now.getTime() - made) / (seconds * 500)));
}

/** The private half is SEC1: the API server does not read a PKCS#8 EC key. */
export function createSigningKey(): { publicKey: string; privateKey: string } {
  return generateKeyPairSync("ec", {
    namedCurve: ALGORITHM.namedCurve,
    publicKeyEncoding: { type: "spki", format: "pem" },
    privateKeyEncoding: { type: "sec1", format: "pem" },
  });
}

function validity(now: Date, seconds: number): { serialNumber: string; notBefore: Date; notAfter: Date } {
  return {
    // The leading byte keeps the number positive and its encoding minimal.
    serialNumber: `01${randomBytes(16).toString("hex")}`,
    notBefore: new Date(now.getTime() - CLOCK_SKEW_MS),
    notAfter: new Date(now.getTime() + seconds * 1000),
  };
}

async function newKeys(): Promise<{ keys: CryptoKeyPair; privateKey: string }> {
  const keys = await webcrypto.subtle.generateKey(ALGORITHM, true, ["sign", "verify"]);
  const key = Buffer.from(await webcrypto.subtle.exportKey("pkcs8", keys.privateKey));
  const privateKey = createPrivateKey({ key, format: "der", type: "pkcs8" }).export({ type: "sec1", format: "pem" }).toString();
  return { keys: keys as CryptoKeyPair, privateKey };
}

async function signingKey(pem: string): Promise<CryptoKey> {
  const key = createPrivateKey(pem).export({ type: "pkcs8", format: "der" });
  return (await webcrypto.subtle.importKey("pkcs8", key, ALGORITHM, false, ["sign"])) as CryptoKey;
}

import type { JsonNameParams } from "@peculiar/x509";
import { createPrivateKey, generateKeyPairSync, X509Certificate } from "node:crypto";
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

/** Loaded late, since rendering and mocks make no certificate. */
async function library() {
  await import("reflect-metadata");
  return import("@peculiar/x509");
}

/** Self-signed, and may sign leaves only. */
export async function createAuthority(commonName: string, now = new Date()): Promise<KeyPair> {
  const x509 = await library();
  const { publicKey, privateKey } = createSigningKey();
  const key = new x509.PublicKey(publicKey);
  const name = new x509.Name(nameOf({ commonName }));
  const certificate = await x509.X509CertificateGenerator.create({
    subject: name,
    issuer: name,
    publicKey: key,
    signingKey: await signingKeyOf(privateKey),
    ...validity(now, AUTHORITY_SECONDS),
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign | x509.KeyUsageFlags.digitalSignature, true),
      await x509.SubjectKeyIdentifierExtension.create(key),
    ],
  });
  return { certificate: pemOf(certificate), privateKey };
}

/** The certificate never outlives its CA. */
export async function issueCertificate(
  authority: KeyPair,
  identity: Identity,
  seconds: number,
  now = new Date(),
): Promise<KeyPair> {
  const x509 = await library();
  const { publicKey, privateKey } = createSigningKey();
  const issuer = new x509.X509Certificate(authority.certificate);
  const keyID = issuer.getExtension(x509.SubjectKeyIdentifierExtension)?.keyId;
  const purposes = { server: x509.ExtendedKeyUsage.serverAuth, client: x509.ExtendedKeyUsage.clientAuth };
  const hosts = (identity.hosts ?? []).map((value) => ({ type: familyOf(value) ? "ip" : "dns", value }) as const);
  const certificate = await x509.X509CertificateGenerator.create({
    subject: new x509.Name(nameOf(identity)),
    // Not as text, which would be encoded anew: Go compares the bytes.
    issuer: issuer.subjectName,
    publicKey: new x509.PublicKey(publicKey),
    signingKey: await signingKeyOf(authority.privateKey),
    ...validity(now, Math.min(seconds, (issuer.notAfter.getTime() - now.getTime()) / 1000)),
    extensions: [
      new x509.BasicConstraintsExtension(false, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
      new x509.ExtendedKeyUsageExtension(identity.usages.map((usage) => purposes[usage])),
      // An imported CA may derive its own in another way.
      ...(keyID ? [new x509.AuthorityKeyIdentifierExtension(keyID)] : []),
      ...(hosts.length > 0 ? [new x509.SubjectAlternativeNameExtension(hosts)] : []),
    ],
  });
  return { certificate: pemOf(certificate), privateKey };
}

/** An expired CA serves nobody, and waiting a phase for the new one would keep the rotation from ever finishing. */
export function unlessExpired(authority: KeyPair, successor: KeyPair): KeyPair {
  return expiryOf(authority.certificate) > new Date() ? authority : successor;
}

export function expiryOf(certificate: string): Date {
  return new Date(new X509Certificate(certificate).validTo);
}

/**
 * Counts half-lives of a leaf since its CA was made. A Stash cannot read its own certificate, so this number
 * is in its trigger: it has always changed by the time a leaf is half as old as it may get.
 */
export function renewalPeriod(authorityCertificate: string, seconds: number, now = new Date()): number {
  const made = new Date(new X509Certificate(authorityCertificate).validFrom).getTime() + CLOCK_SKEW_MS;
  return Math.max(0, Math.floor((now.getTime() - made) / (seconds * 500)));
}

/** Both in PEM. The private half is SEC1: the API server does not read a PKCS#8 EC key. */
export function createSigningKey(): { publicKey: string; privateKey: string } {
  return generateKeyPairSync("ec", {
    namedCurve: ALGORITHM.namedCurve,
    publicKeyEncoding: { type: "spki", format: "pem" },
    privateKeyEncoding: { type: "sec1", format: "pem" },
  });
}

function validity(now: Date, seconds: number): { notBefore: Date; notAfter: Date } {
  return { notBefore: new Date(now.getTime() - CLOCK_SKEW_MS), notAfter: new Date(now.getTime() + seconds * 1000) };
}

/** In plain text, the library would read quotes, backslashes and a leading # as syntax. */
export function nameOf({
  commonName,
  organizations = [],
}: Pick<Identity, "commonName" | "organizations">): JsonNameParams {
  return [...organizations.map((name) => ({ O: [{ utf8String: name }] })), { CN: [{ utf8String: commonName }] }];
}

/** Seedbed's own keys are P-256. An imported one may be RSA, or on another curve. */
function signingKeyOf(pem: string): Promise<CryptoKey> {
  const key = createPrivateKey(pem);
  const { crv: namedCurve } = key.export({ format: "jwk" });
  const algorithm = namedCurve ? { ...ALGORITHM, namedCurve } : { name: "RSASSA-PKCS1-v1_5", hash: ALGORITHM.hash };
  return crypto.subtle.importKey("pkcs8", key.export({ type: "pkcs8", format: "der" }), algorithm, false, ["sign"]);
}

/** With a last line end, since bundles join these. */
function pemOf(certificate: { toString(format: "pem"): string }): string {
  return `${certificate.toString("pem")}\n`;
}

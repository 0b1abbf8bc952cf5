import { generateKeyPairSync, X509Certificate } from "node:crypto";
import type * as Encoding from "./encoding";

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
function encoding(): typeof Encoding {
  return require("./encoding") as typeof Encoding;
}

export function createAuthority(commonName: string, now = new Date()): KeyPair {
  const { publicKey, privateKey } = createSigningKey();
  const certificate = encoding().encodeAuthority(commonName, {
    publicKey,
    signingKey: privateKey,
    ...validity(now, AUTHORITY_SECONDS),
  });
  return { certificate, privateKey };
}

/** The certificate never outlives its authority. */
export function issueCertificate(authority: KeyPair, identity: Identity, seconds: number, now = new Date()): KeyPair {
  const { publicKey, privateKey } = createSigningKey();
  const secondsLeft = (expiryOf(authority.certificate).getTime() - now.getTime()) / 1000;
  const signing = { publicKey, signingKey: authority.privateKey, ...validity(now, Math.min(seconds, secondsLeft)) };
  return { certificate: encoding().encodeLeaf(authority.certificate, identity, signing), privateKey };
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

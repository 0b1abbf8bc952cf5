import * as pulumi from "@pulumi/pulumi";
import { randomBytes, X509Certificate } from "node:crypto";
import { isOffline, placeholder, unknownInPreview } from "../runtime/mode";
import { timeOfRun } from "../runtime/pass";
import {
  createAuthority,
  createSigningKey,
  expiryOf,
  type Identity,
  issueCertificate,
  type KeyPair,
  renewalPeriod,
  unlessExpired,
} from "./certificates";

const REAL = {
  authority: (name: string, generation: number) => createAuthority(`seedbed-${name}-${generation}`),
  certificate: (_name: string, issuer: KeyPair, identity: Identity, seconds: number) =>
    issueCertificate(issuer, identity, seconds),
  signingKey: (_generation: number) => createSigningKey(),
  secret: (_what: string) => randomBytes(32).toString("base64"),
  issuer: unlessExpired,
  expiry: (certificate: string) => expiryOf(certificate).toISOString(),
  /** A certificate is issued again when either changes. */
  term: (issuer: string, seconds: number) => ({
    fingerprint: new X509Certificate(issuer).fingerprint256,
    period: renewalPeriod(issuer, seconds, timeOfRun()),
  }),
  /** What the state holds, which is the first candidate that the Stash was given. */
  kept: <T>(stash: pulumi.Stash, _candidate: pulumi.Output<T>) =>
    // A Stash that `--target` or a refresh has left uncreated answers with nothing.
    pulumi.secret(stash.output.apply((kept?: T) => kept ?? unknownInPreview<T>())) as pulumi.Output<T>,
};

export type KeyMaker = typeof REAL;

const pairOf = async (what: string) => ({
  certificate: placeholder(`certificate of ${what}`),
  privateKey: placeholder(`key of ${what}`),
});

const PLACEHOLDERS: KeyMaker = {
  authority: (name, generation) => pairOf(`authority ${name} ${generation}`),
  certificate: (name, issuer, identity) => pairOf(`${name} for ${JSON.stringify(identity)} from ${issuer.certificate}`),
  signingKey: (generation) => ({
    publicKey: placeholder(`public service-account key ${generation}`),
    privateKey: placeholder(`service-account key ${generation}`),
  }),
  secret: placeholder,
  issuer: (usual) => usual,
  expiry: () => placeholder("expiry"),
  term: (issuer) => ({ fingerprint: issuer, period: 0 }),
  kept: (stash, candidate) => stash.urn.apply(() => candidate),
};

/** Offline no key is made, so that a rendering is the same each time and names what would stand there. */
export function keyMaker(): KeyMaker {
  return isOffline() ? PLACEHOLDERS : REAL;
}

/** X.509 in ASN.1. The makers' higher-level package parses each part again after writing it, which every run would pay for twenty times. */
import { AsnConvert, OctetString } from "@peculiar/asn1-schema";
import * as asn from "@peculiar/asn1-x509";
import { createHash, randomBytes, sign, X509Certificate } from "node:crypto";
import { familyOf } from "../kubernetes/addresses";
import type { Identity } from "./certificates";

const ECDSA_WITH_SHA256 = new asn.AlgorithmIdentifier({ algorithm: "1.2.840.10045.4.3.2" });
const [COMMON_NAME, ORGANIZATION] = ["2.5.4.3", "2.5.4.10"];
const PURPOSES = { server: asn.id_kp_serverAuth, client: asn.id_kp_clientAuth };
const parsedAuthorities = new Map<string, asn.TBSCertificate>();

export interface Signing {
  /** The certificate's own, in PEM. */
  readonly publicKey: string;
  /** Its issuer's, in PEM. */
  readonly signingKey: string;
  readonly notBefore: Date;
  readonly notAfter: Date;
}

/** A self-signed authority that may sign leaves only, in PEM. */
export function encodeAuthority(commonName: string, signing: Signing): string {
  const subject = nameOf({ commonName });
  const key = keyInfoOf(signing.publicKey);
  return signed(signing, { subject, issuer: subject, subjectPublicKeyInfo: key }, [
    extension(asn.id_ce_basicConstraints, new asn.BasicConstraints({ cA: true, pathLenConstraint: 0 }), true),
    extension(
      asn.id_ce_keyUsage,
      new asn.KeyUsage(asn.KeyUsageFlags.keyCertSign | asn.KeyUsageFlags.digitalSignature),
      true,
    ),
    extension(asn.id_ce_subjectKeyIdentifier, new asn.SubjectKeyIdentifier(identifierOf(key))),
  ]);
}

export function encodeLeaf(authority: string, identity: Identity, signing: Signing): string {
  const { subject: issuer, subjectPublicKeyInfo: issuerKey } = parsed(authority);
  const hosts = (identity.hosts ?? []).map(
    (host) => new asn.GeneralName(familyOf(host) ? { iPAddress: host } : { dNSName: host }),
  );
  return signed(signing, { subject: nameOf(identity), issuer, subjectPublicKeyInfo: keyInfoOf(signing.publicKey) }, [
    extension(asn.id_ce_basicConstraints, new asn.BasicConstraints({ cA: false }), true),
    extension(asn.id_ce_keyUsage, new asn.KeyUsage(asn.KeyUsageFlags.digitalSignature), true),
    extension(asn.id_ce_extKeyUsage, new asn.ExtendedKeyUsage(identity.usages.map((usage) => PURPOSES[usage]))),
    extension(
      asn.id_ce_authorityKeyIdentifier,
      new asn.AuthorityKeyIdentifier({ keyIdentifier: new asn.KeyIdentifier(identifierOf(issuerKey)) }),
    ),
    ...(hosts.length > 0 ? [extension(asn.id_ce_subjectAltName, new asn.SubjectAlternativeName(hosts))] : []),
  ]);
}

function signed(
  { signingKey, notBefore, notAfter }: Signing,
  fields: Partial<asn.TBSCertificate>,
  extensions: asn.Extension[],
): string {
  const tbsCertificate = new asn.TBSCertificate({
    ...fields,
    version: asn.Version.v3,
    // The leading byte keeps the number positive and its encoding minimal.
    serialNumber: bytes([1, ...randomBytes(16)]),
    signature: ECDSA_WITH_SHA256,
    validity: new asn.Validity({ notBefore, notAfter }),
    extensions: new asn.Extensions(extensions),
  });
  const signatureValue = bytes(sign("sha256", Buffer.from(AsnConvert.serialize(tbsCertificate)), signingKey));
  const certificate = new asn.Certificate({ tbsCertificate, signatureAlgorithm: ECDSA_WITH_SHA256, signatureValue });
  return new X509Certificate(Buffer.from(AsnConvert.serialize(certificate))).toString();
}

function parsed(authority: string): asn.TBSCertificate {
  const fields = parsedAuthorities.get(authority) ?? AsnConvert.parse(derOf(authority), asn.Certificate).tbsCertificate;
  parsedAuthorities.set(authority, fields);
  return fields;
}

function nameOf({ commonName, organizations = [] }: Pick<Identity, "commonName" | "organizations">): asn.Name {
  const part = (type: string, utf8String: string) =>
    new asn.RelativeDistinguishedName([
      new asn.AttributeTypeAndValue({ type, value: new asn.AttributeValue({ utf8String }) }),
    ]);
  return new asn.Name([...organizations.map((name) => part(ORGANIZATION, name)), part(COMMON_NAME, commonName)]);
}

function keyInfoOf(pem: string): asn.SubjectPublicKeyInfo {
  return AsnConvert.parse(derOf(pem), asn.SubjectPublicKeyInfo);
}

/** RFC 5280's first method. */
function identifierOf({ subjectPublicKey }: asn.SubjectPublicKeyInfo): Buffer {
  return createHash("sha1").update(Buffer.from(subjectPublicKey)).digest();
}

function extension(extnID: string, value: object, critical = false): asn.Extension {
  return new asn.Extension({ extnID, critical, extnValue: new OctetString(AsnConvert.serialize(value)) });
}

function derOf(pem: string): Buffer {
  return Buffer.from(pem.replace(/-----[A-Z ]+-----/g, ""), "base64");
}

function bytes(values: Iterable<number>): ArrayBuffer {
  return Uint8Array.from(values).buffer;
}

import assert from "node:assert/strict";
import { createPrivateKey, KeyObject, webcrypto, X509Certificate } from "node:crypto";
import {
  ALGORITHM,
  createAuthority,
  expiryOf,
  issueCertificate,
  renewalPeriod,
} from "../../components/pki/certificates";

const DAY = 86_400;
const YEAR = 365 * DAY;

describe("certificates", () => {
  const made = new Date("2030-01-01T00:00:00Z");
  const later = (seconds) => new Date(made.getTime() + seconds * 1000);
  let authority;
  before(async () => (authority = await createAuthority("test", made)));

  it("are signed by their authority and by no other, and match their key", async () => {
    const pair = await issueCertificate(
      authority,
      { commonName: "api", hosts: ["api.example.com", "192.0.2.1", "2001:db8::1"], usages: ["server"] },
      YEAR,
      made,
    );
    const leaf = new X509Certificate(pair.certificate);
    assert.ok(leaf.verify(new X509Certificate(authority.certificate).publicKey));
    assert.ok(!leaf.verify(new X509Certificate((await createAuthority("test")).certificate).publicKey));
    assert.ok(leaf.checkPrivateKey(createPrivateKey(pair.privateKey)));
    assert.deepEqual(
      [leaf.checkHost("api.example.com"), leaf.checkIP("192.0.2.1"), leaf.checkIP("2001:db8::1")],
      ["api.example.com", "192.0.2.1", "2001:db8::1"],
    );
    assert.deepEqual([leaf.ca, leaf.keyUsage], [false, ["1.3.6.1.5.5.7.3.1"]]);
  });

  it("name their authority exactly as it names itself, however that encoded its name", async () => {
    await import("reflect-metadata");
    const x509 = await import("@peculiar/x509");
    const keys = await webcrypto.subtle.generateKey(ALGORITHM, true, ["sign"]);
    const extensions = [await x509.SubjectKeyIdentifierExtension.create(keys.publicKey)];
    const foreign = await x509.X509CertificateGenerator.createSelfSigned({
      name: "CN=printable",
      keys,
      signingAlgorithm: ALGORITHM,
      extensions,
    });
    const stored = {
      certificate: foreign.toString("pem"),
      privateKey: KeyObject.from(keys.privateKey).export({ type: "sec1", format: "pem" }),
    };
    for (const pair of [stored, await createAuthority("own")]) {
      const [issuer, leaf] = [pair, await issueCertificate(pair, { commonName: "a", usages: ["client"] }, DAY)].map(
        ({ certificate }) => new x509.X509Certificate(certificate),
      );
      // Go compares the bytes.
      assert.deepEqual(Buffer.from(leaf.issuerName.toArrayBuffer()), Buffer.from(issuer.subjectName.toArrayBuffer()));
      assert.equal(
        leaf.getExtension(x509.AuthorityKeyIdentifierExtension).keyId,
        issuer.getExtension(x509.SubjectKeyIdentifierExtension).keyId,
      );
    }
  });

  it("keep a name with commas as one name, so that it cannot add a group", async () => {
    const { certificate } = await issueCertificate(
      authority,
      { commonName: "me,O=system:masters", organizations: ["team"], usages: ["client"] },
      DAY,
      made,
    );
    assert.deepEqual(
      { ...new X509Certificate(certificate).toLegacyObject().subject },
      { O: "team", CN: "me,O=system:masters" },
    );
  });

  it("keep quotes, backslashes and a leading # in a name", async () => {
    const identity = { commonName: 'a"b"\\c', organizations: ["#41"], usages: ["client"] } as const;
    const { certificate } = await issueCertificate(authority, identity, DAY, made);
    assert.deepEqual(
      { ...new X509Certificate(certificate).toLegacyObject().subject },
      { O: "#41", CN: identity.commonName },
    );
  });

  it("end their last line, so that they can be joined into a bundle", () => {
    assert.match(authority.certificate, /[^\n]\n-----END CERTIFICATE-----\n$/);
  });

  it("never outlive their authority", async () => {
    const { certificate } = await issueCertificate(
      authority,
      { commonName: "late", usages: ["client"] },
      YEAR,
      later(9.5 * YEAR),
    );
    assert.deepEqual(expiryOf(certificate), expiryOf(authority.certificate));
  });

  it("are due once half their life has passed, whenever they were issued, and after expiry", () => {
    const period = (seconds) => renewalPeriod(authority.certificate, YEAR, later(seconds));
    assert.equal(period(0), period(YEAR / 2 - 1));
    for (const issued of [0, 100 * DAY, 182 * DAY, 400 * DAY]) {
      assert.notEqual(period(issued + YEAR / 2), period(issued));
      assert.notEqual(period(issued + 3 * YEAR), period(issued));
    }
  });
});

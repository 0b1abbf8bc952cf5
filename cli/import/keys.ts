/** The keys of a kubeadm cluster, as a shoot's first generation. */
import { createPrivateKey, createPublicKey, type KeyObject, randomBytes, X509Certificate } from "node:crypto";
import type { OldKey } from "../../agent/copy/import";
import { createAuthority, type KeyPair } from "../../components/pki/certificates";
import type { ImportedFrom, Recorded } from "../../components/records/format";
import { refusal, type Source } from "./source";

const OWN_AUTHORITIES = ["etcd", "etcd-peer", "metrics-server"];

/** The API server does not read a PKCS#8 EC key. */
const pemOf = (key: KeyObject) =>
  String(key.export({ type: key.asymmetricKeyType === "ec" ? "sec1" : "pkcs1", format: "pem" }));

function keyIn({ folder }: Source, file: string): KeyObject {
  const text = folder.read(file);
  try {
    const key = createPrivateKey(text);
    if (["rsa", "ec"].includes(key.asymmetricKeyType ?? "")) return key;
  } catch {
    // The same to the user.
  }
  throw refusal(`${file} is not an RSA or ECDSA key without a passphrase; copy it again`);
}

function certificateIn({ folder }: Source, file: string): X509Certificate {
  const text = folder.read(file);
  try {
    return new X509Certificate(text);
  } catch {
    throw refusal(`${file} is not a certificate; copy it again`);
  }
}

function authorityIn(source: Source, file: string): KeyPair {
  const certificate = certificateIn(source, file);
  if (source.folder.read(file).match(/BEGIN CERTIFICATE/g)?.length !== 1 || !certificate.checkIssued(certificate))
    throw refusal(
      `${file} is a bundle or an intermediate CA, and a shoot's CAs sign themselves; finish the cluster's rotation, or make a new shoot`,
    );
  const keyFile = file.replace(/\.crt$/, ".key");
  if (!source.folder.has(keyFile))
    throw refusal(
      `${keyFile} is missing, so that CA's key is kept elsewhere, and Seedbed must sign with it; put it there, or make a new shoot`,
    );
  const key = keyIn(source, keyFile);
  if (!certificate.checkPrivateKey(key)) throw refusal(`${keyFile} is not the key of ${file}; copy both again`);
  return { certificate: certificate.toString(), privateKey: pemOf(key) };
}

/** kubeadm has one CA for servers and clients. A rotation gives each its own. */
export async function keysOf(source: Source): Promise<Recorded["keys"]> {
  const { api } = source;
  const [clients = "", proxies = ""] = ["client-ca-file", "requestheader-client-ca-file"].map((flag) =>
    api.takeFile(flag),
  );
  const servers = source.manager.takeFile("root-ca-file") ?? "pki/ca.crt";
  // The nodes would not trust an API server whose certificate came from the clients' CA.
  if (!certificateIn(source, clients).raw.equals(certificateIn(source, servers).raw))
    throw refusal(
      `${clients} is another CA than ${servers}, and an import takes one for servers and clients; make a new shoot`,
    );
  const [cluster, proxy] = [clients, proxies].map((file) => authorityIn(source, file));
  const signing = keyIn(source, api.takeFile("service-account-signing-key-file") ?? "pki/sa.key");
  const publicKey = String(createPublicKey(signing).export({ type: "spki", format: "pem" }));
  const verifying = api
    .takeAll("service-account-key-file")
    .map((path) => source.folder.read(api.fileAt(path, "--service-account-key-file")));
  // Tokens that an earlier key has signed must stay valid.
  const earlier = (verifying.join("").match(/-----BEGIN (RSA )?PUBLIC KEY[^]*?END (RSA )?PUBLIC KEY-----\n?/g) ?? [])
    .map((pem) => String(createPublicKey(pem).export({ type: "spki", format: "pem" })))
    .filter((pem) => pem !== publicKey);
  const own = await Promise.all(
    OWN_AUTHORITIES.map(async (name) => [name, await createAuthority(`seedbed-${name}-1`)] as const),
  );
  return {
    "authorities/1": { cluster, client: cluster, "front-proxy": proxy, ...Object.fromEntries(own) },
    "service-account-key/1": { publicKey: earlier.join("") + publicKey, privateKey: pemOf(signing) },
    "encryption-key/1": randomBytes(32).toString("base64"),
  };
}

/** The names in the API server's certificate. */
export function namesOf(source: Source): string[] {
  const { subjectAltName = "" } = certificateIn(source, source.api.takeFile("tls-cert-file") ?? "pki/apiserver.crt");
  return subjectAltName.split(", ").map((entry) => entry.replace(/^(DNS|IP Address):/, "").toLowerCase());
}

interface EncryptionConfiguration {
  readonly resources?: {
    resources: string[];
    providers: Record<string, { keys?: { name: string; secret: string }[] }>[];
  }[];
}

export function encryptionOf({ api, folder }: Source): { oldKeys: OldKey[]; resources: string[] } {
  const file = api.takeFile("encryption-provider-config");
  const { resources: entries = [] } = (file && folder.yaml<EncryptionConfiguration | null>(file)) || {};
  const providers = entries.flatMap((entry) => entry.providers.flatMap((provider) => Object.entries(provider)));
  if (providers.some(([provider]) => provider === "kms"))
    throw refusal(
      `${file} has a KMS, which a shoot cannot call; first put secretbox before it, store every Secret again, and take the KMS out`,
    );
  return {
    oldKeys: providers.flatMap(([provider, config]) =>
      (config?.keys ?? []).map(({ name, secret }) => ({ provider, name, secret }) as OldKey),
    ),
    resources: entries
      .filter(({ providers: [first = {}] }) => !("identity" in first))
      .flatMap(({ resources }) => resources),
  };
}

/** How a run asks the old etcd for its last write. */
export function etcdOf({ api, etcd, folder }: Source): ImportedFrom["etcd"] {
  if (
    (api.take("etcd-prefix") ?? "/registry") !== "/registry" ||
    api.peek("etcd-servers-overrides")?.replace(/(^|,)\/events#[^,]*/, "")
  )
    throw refusal(
      "its API server keeps objects below another prefix, or in a second etcd, so one snapshot cannot move them; make a new shoot",
    );
  const [ca, cert, key] = ["etcd-cafile", "etcd-certfile", "etcd-keyfile"].map((flag) => {
    const file = api.takeFile(flag);
    return file && folder.read(file);
  });
  // The API server's own flag names loopback, which would be this machine's.
  const servers = api.takeList("etcd-servers").filter((url) => !/\/\/(127\.|localhost|\[::1\])/.test(url));
  return { urls: [...(etcd?.takeList("advertise-client-urls") ?? []), ...servers], login: { ca, cert, key } };
}

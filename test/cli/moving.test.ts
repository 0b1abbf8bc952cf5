import assert from "node:assert/strict";
import { createCipheriv } from "node:crypto";
import { parse, stringify } from "yaml";
import { decryptOld } from "../../agent/copy/import";
import { filesOf } from "../../cli/export/files";
import { withBlock } from "../../cli/import";
import { pruned, Translation } from "../../cli/import/block";
import { encryptionOf, etcdOf, keysOf } from "../../cli/import/keys";
import { kubeletFindings } from "../../cli/import/kubelet";
import { openSource } from "../../cli/import/source";
import { objectionsToImport } from "../../components/guards/old-cluster";
import { createAuthority, createSigningKey, issueCertificate } from "../../components/pki/certificates";
import { authenticatorsOf } from "../../components/spec/authentication";
import { factsOf, specOf } from "../support/facts";
import { writeFiles } from "../support/files";

const PKI = "/etc/kubernetes/pki";
const SECRET = btoa("k".repeat(32));

const manifest = (name, flags) =>
  stringify({ spec: { containers: [{ image: `registry.k8s.io/${name}:v1.33.4`, command: [name, ...flags] }] } });

const encryption = (...providers) => stringify({ resources: [{ resources: ["secrets", "configmaps"], providers }] });

describe("moving a kubeadm cluster", () => {
  let usual;
  function sourceWith(flags = [], files = {}) {
    const api = [
      "--advertise-address=192.0.2.5",
      `--client-ca-file=${PKI}/ca.crt`,
      `--requestheader-client-ca-file=${PKI}/front-proxy-ca.crt`,
      `--service-account-key-file=${PKI}/sa.pub`,
      "--service-cluster-ip-range=10.96.0.0/12",
      "--authorization-mode=Node,RBAC",
      ...flags,
    ];
    const all = { ...usual, "manifests/kube-apiserver.yaml": manifest("kube-apiserver", api), ...files };
    return openSource(writeFiles(Object.fromEntries(Object.entries(all).filter(([, text]) => text))));
  }
  async function imported(flags = [], files = {}): Promise<any> {
    const source = sourceWith(flags, files);
    const [keys, { oldKeys, resources }] = [await keysOf(source), encryptionOf(source), etcdOf(source)];
    const translation = new Translation(source);
    return { keys, oldKeys, block: pruned(translation.block(resources)), notes: translation.notes.join("\n") };
  }

  before(async () => {
    const [ca, proxy, signing] = [
      await createAuthority("kubernetes"),
      await createAuthority("proxy"),
      createSigningKey(),
    ];
    const hosts = ["api.example.com", "master", "kubernetes.default.svc.old.example", "10.96.0.1"];
    const cluster = { server: "https://api.example.com:6443" };
    usual = {
      "pki/ca.crt": ca.certificate,
      "pki/ca.key": ca.privateKey,
      "pki/front-proxy-ca.crt": proxy.certificate,
      "pki/front-proxy-ca.key": proxy.privateKey,
      "pki/sa.key": signing.privateKey,
      "pki/sa.pub": signing.publicKey,
      "pki/apiserver.crt": (await issueCertificate(ca, { commonName: "api", hosts, usages: ["server"] }, 60))
        .certificate,
      "admin.conf": stringify({
        "current-context": "admin",
        contexts: [{ name: "admin", context: { cluster: "old", user: "admin" } }],
        clusters: [{ name: "old", cluster }],
      }),
      "manifests/kube-scheduler.yaml": manifest("kube-scheduler", []),
      "manifests/kube-controller-manager.yaml": manifest("kube-controller-manager", [
        "--allocate-node-cidrs=true",
        "--cluster-cidr=10.244.0.0/16",
      ]),
    };
  });

  it("keeps its ranges, names and behaviour, in a block that is valid", async () => {
    const spec = specOf((await imported(["--event-ttl", "2h"])).block);
    assert.deepEqual(
      [
        spec.version,
        spec.clusterDomain,
        spec.endpoint.host,
        spec.endpoint.port,
        spec.networks.pods,
        spec.networks.services,
      ],
      ["1.33.4", "old.example", "api.example.com", 6443, ["10.244.0.0/16"], ["10.96.0.0/12"]],
    );
    assert.deepEqual(
      [spec.podSecurity.enforce, spec.addons.networkPlugin, spec.kubeAPIServer.extraSANs, spec.kubeAPIServer.extraArgs],
      ["privileged", "none", ["master"], { "event-ttl": "2h" }],
    );
  });

  it("reads files with a byte order mark and CRLF alike", async () => {
    const saved = Object.entries<string>(usual).map(([name, text]) => [name, `\ufeff${text.replaceAll("\n", "\r\n")}`]);
    assert.deepEqual((await imported([], Object.fromEntries(saved))).block, (await imported()).block);
  });

  it("keeps the names that OIDC logins had", async () => {
    const { block } = await imported([
      "--oidc-issuer-url=https://id.example.com",
      "--oidc-client-id=k",
      "--oidc-groups-claim=g",
    ]);
    const [{ claimMappings }] = authenticatorsOf(specOf(block).kubeAPIServer);
    assert.deepEqual([claimMappings.username.prefix, claimMappings.groups.prefix], ["https://id.example.com#", ""]);
  });

  it("keeps the audience of the tokens that pods hold", async () => {
    const { block } = await imported(["--service-account-issuer=https://oidc.example.com"]);
    assert.equal(block.kubeAPIServer.extraArgs["api-audiences"], "https://oidc.example.com");
  });

  it("names what has no equivalent, without its value", async () => {
    const { notes, block } = await imported(["--token-auth-file=/etc/canary.csv"]);
    assert.match(notes, /WHO MAY DO WHAT CHANGES: --token-auth-file/);
    assert.doesNotMatch(notes + JSON.stringify(block), /canary/);
  });

  it("names the kubelets' settings that the shoot lacks, and none that kubeadm writes by itself", async () => {
    const { block } = await imported();
    const config = stringify({
      authentication: {
        anonymous: { enabled: false },
        webhook: { cacheTTL: "0s", enabled: true },
        x509: { clientCAFile: `${PKI}/ca.crt` },
      },
      clusterDNS: ["10.96.0.10"],
      healthzPort: 10248,
      memorySwap: {},
      syncFrequency: "0s",
      maxPods: 200,
      readOnlyPort: 10255,
    });
    const found = (kubelet) => kubeletFindings(config, specOf({ ...block, kubelet }));
    assert.match(found({ maxPods: 50 })[0].message, /set kubelet.maxPods: 200$/);
    assert.deepEqual(
      found({ maxPods: 200 }).map(({ name }) => name),
      ["kubelet/readOnlyPort"],
    );
    assert.deepEqual(kubeletFindings("", specOf(block)), []);
  });

  const encrypted = ["--encryption-provider-config=/etc/kubernetes/enc.yaml"];
  for (const [refusal, flags, files] of [
    [/k3s or RKE2/, [], { "k3s.yaml": "any" }],
    [/that CA's key is kept elsewhere/, [], { "pki/ca.key": "" }],
    [/is another CA than pki\/ca.crt/, [`--client-ca-file=${PKI}/front-proxy-ca.crt`], {}],
    [/has a KMS/, encrypted, { "enc.yaml": encryption({ kms: {} }) }],
    [/names \/etc\/kubernetes\/enc.yaml, which the folder lacks/, encrypted, {}],
    [/below another prefix/, ["--etcd-prefix=/tenant"], {}],
  ] as const)
    it(`refuses with ${refusal}`, () => assert.rejects(imported([...flags], files), refusal));

  it("opens what its old keys have encrypted, and nothing else", async () => {
    const keys = [{ name: "one", secret: SECRET }];
    const { oldKeys, block } = await imported(encrypted, {
      "enc.yaml": encryption({ aesgcm: { keys } }, { identity: {} }),
    });
    const [path, nonce] = [Buffer.from("/registry/secrets/a/b"), Buffer.alloc(12)];
    const cipher = createCipheriv("aes-256-gcm", atob(SECRET), nonce).setAAD(path);
    const value = Buffer.concat([
      Buffer.from("k8s:enc:aesgcm:v1:one:"),
      nonce,
      cipher.update("word"),
      cipher.final(),
      cipher.getAuthTag(),
    ]);
    assert.deepEqual(
      [String(decryptOld(path, value, oldKeys)), block.kubeAPIServer.encryptedResources],
      ["word", ["configmaps"]],
    );
    assert.throws(() => decryptOld(Buffer.from("/registry/secrets/a/c"), value, oldKeys), /cannot be decrypted/);
  });

  it("adds its block to a stack file, in which comments and the user's settings stay", () => {
    const text = "# Ours.\nconfig:\n  seedbed:shoots:\n    web:\n      endpoint: {host: mine}\n";
    const changed = withBlock(text, "web", { version: "1.33.4", endpoint: { host: "theirs", port: 6443 } });
    assert.match(changed, /^# Ours/);
    assert.deepEqual(parse(changed).config["seedbed:shoots"].web, {
      version: "1.33.4",
      endpoint: { host: "mine", port: 6443 },
    });
    assert.throws(
      () => withBlock(changed, "web", { version: "1.32.3" }),
      /version: is 1.33.4, but the cluster has 1.32.3/,
    );
  });

  it("starts neither on another minor nor without its snapshot", () => {
    const facts = factsOf({}, { recorded: { imported: { version: "1.33.4" }, data: undefined } });
    assert.deepEqual(
      objectionsToImport(facts).map(({ path }) => path),
      ["version", "etcd.import.snapshot"],
    );
  });

  it("exports a control plane that trusts both CAs of a shoot", async () => {
    const { keys, block } = await imported();
    const client = await createAuthority("client");
    keys["authorities/1"].client = client;
    const endpoint = { host: "2001:db8::1", port: 443 };
    const files = filesOf({
      spec: specOf(block),
      mirrors: {},
      keys,
      encryptionKeys: [{ name: "key1", secret: SECRET }],
      endpoint,
    });
    assert.deepEqual(
      [files["pki/client-ca.crt"].match(/BEGIN/g).length, files["pki/client-ca.crt"].includes(client.certificate)],
      [2, true],
    );
    const { controlPlaneEndpoint, networking } = parse(files["kubeadm.yaml"]);
    assert.deepEqual([controlPlaneEndpoint, networking.dnsDomain], ["[2001:db8::1]:443", "old.example"]);
    assert.doesNotMatch(files["kubeadm.yaml"], /egress|\/srv\//);
  });
});

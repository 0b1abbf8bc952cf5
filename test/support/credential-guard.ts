import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { authorizationFiles } from "../../components/control-plane/api-server/authorization";
import { KubeApi } from "../../components/runtime/api";
import { startApiServer } from "./api-server";
import { exampleOf } from "./clouds";
import { named, one, renderShoot } from "./render";
import { eventually, succeeds } from "./stack";

const GUARD = "seedbed-credential-guard";
const ADMISSION = "/apis/admissionregistration.k8s.io/v1";
const [POLICIES, BINDINGS] = [
  `${ADMISSION}/validatingadmissionpolicies`,
  `${ADMISSION}/validatingadmissionpolicybindings`,
];
const MACHINES = "/apis/cluster.k8s.io/v1alpha1/namespaces/kube-system";
const DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const DRY = "?dryRun=All";
const ELSEWHERE = "https://elsewhere.example.com";
const disk = (fields) => ({ virtualMachine: { template: { primaryDisk: fields } } });

/** By cloud: what its webhook writes back for fields that are not set, and then settings that must be refused. */
const CLOUDS = {
  aws: [
    { assumeRoleARN: "", accessKeyId: "" },
    { region: "example.com/" },
    { assumeRoleARN: "arn:aws:iam::1:role/admin" },
  ],
  azure: [{ tenantID: "", clientID: "", subscriptionID: "" }, { tenantID: ELSEWHERE }],
  openstack: [
    { identityEndpoint: "" },
    { identityEndpoint: ELSEWHERE },
    { IDENTITYENDPOINT: ELSEWHERE },
    { identityEndpoint: { value: ELSEWHERE } },
    { identityEndpoint: { secretKeyRef: { namespace: "default", name: "a", key: "b" } } },
  ],
  vsphere: [
    { vsphereURL: "", allowInsecure: null },
    { vsphereURL: ELSEWHERE },
    { vſphereURL: ELSEWHERE },
    { allowInsecure: true },
  ],
  gcp: [
    { serviceAccount: "" },
    { serviceAccount: "{}" },
    { disableMachineServiceAccount: false },
    { disableMachineServiceAccount: undefined },
  ],
  kubevirt: [
    { auth: { kubeconfig: "" } },
    { auth: { kubeconfig: "e30=" } },
    { Auth: { KubeConfig: "e30=" } },
    disk({ extraHeadersSecretRef: "token" }),
  ],
  alibaba: [{}, { regionID: "example.com/" }],
  digitalocean: [{ token: "" }],
  hetzner: [{ token: "" }],
};

/** The guard and the authorization file as Seedbed renders them, against a shoot's administrator on a real API server. */
export function describeCredentialGuard(version) {
  describe(`the guard of a cloud's credential, on Kubernetes ${version}`, () => {
    const folder = mkdtempSync(join(tmpdir(), "seedbed-guard-"));
    let server, admin, adminConfig;
    const machine = (spec, name = "one") => ({
      apiVersion: "cluster.k8s.io/v1alpha1",
      kind: "Machine",
      metadata: { name },
      spec,
    });
    const on = (cloudProvider, cloudProviderSpec = {}) => ({
      providerSpec: { value: { cloudProvider, cloudProviderSpec } },
    });
    const create = (path, object) => admin.rest.send("POST", path + DRY, object);
    const refused = (request, pattern) => assert.rejects(request, pattern);

    /** Returns the example's pool once its cloud's policy is in force. */
    async function install(provider) {
      const { shoot, credentials } = exampleOf(provider);
      const { inside } = await renderShoot(shoot, {}, credentials);
      const objects = inside.filter(
        ({ kind, metadata, spec }) =>
          [GUARD, "seedbed:admins"].includes(metadata?.name) ||
          (kind === "CustomResourceDefinition" && spec.group === "cluster.k8s.io"),
      );
      await succeeds(
        server.attempt(
          ["apply", "--server-side", "-f", "-"],
          JSON.stringify({ apiVersion: "v1", kind: "List", items: objects }),
        ),
      );
      const [pool] = named(inside, "MachineDeployment");
      const { cloudProvider } = pool.spec.template.spec.providerSpec.value;
      await eventually(() =>
        refused(
          create(`${MACHINES}/machines`, machine(on("fake"))),
          new RegExp(`must have cloudProvider ${cloudProvider}\\b`),
        ),
      );
      return { pool, inside };
    }

    before(async () => {
      const files = authorizationFiles({ version, config: {}, guardCredential: true } as any, folder);
      for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
      server = await startApiServer({ version, authorization: `--authorization-config=${folder}/authorization.yaml` });
      adminConfig = await server.login("jo", "seedbed:admins");
      admin = await KubeApi.connect({ kubeconfig: adminConfig });
    });

    after(async () => {
      await server?.stop();
      rmSync(folder, { recursive: true });
    });

    for (const [provider, [defaults, ...unsafe]] of Object.entries(CLOUDS)) {
      it(`${provider}: takes the example's machines, also with the webhook's defaults, and none that logs in elsewhere`, async () => {
        const { pool } = await install(provider);
        const { cloudProvider, cloudProviderSpec } = pool.spec.template.spec.providerSpec.value;
        const withFields = (fields) => on(cloudProvider, { ...cloudProviderSpec, ...fields });
        await create(`${MACHINES}/machinedeployments`, pool);
        await create(`${MACHINES}/machines`, machine(withFields(defaults)));
        for (const spec of unsafe.map(withFields)) {
          await refused(create(`${MACHINES}/machines`, machine(spec)), new RegExp(GUARD));
          await refused(
            create(`${MACHINES}/machinedeployments`, { ...pool, spec: { ...pool.spec, template: { spec } } }),
            new RegExp(GUARD),
          );
        }
      });
    }

    it("refuses another cloud under any spelling, and as a change to a machine", async () => {
      const spellings = [
        { ProviderSpec: on("kubevirt").providerSpec },
        { providerSpec: { value: { cloudProvider: "hetzner", CloudProvider: "kubevirt" } } },
      ];
      for (const spec of spellings)
        await refused(
          create(`${MACHINES}/machines`, machine({ ...on("hetzner"), ...spec })),
          /must have cloudProvider/,
        );
      await refused(
        create(`${MACHINES}/machines`, { ...machine(on("hetzner")), Spec: on("kubevirt") }),
        /must have cloudProvider/,
      );
      await admin.rest.send("POST", `${MACHINES}/machines`, machine({ ...on("hetzner"), template: {} }));
      await refused(
        admin.rest.send("PATCH", `${MACHINES}/machines/one`, { spec: on("kubevirt") }),
        /must have cloudProvider/,
      );
    });

    it("lets a machine and a set from before the policy be released and scaled down", async () => {
      await admin.rest.send("POST", `${MACHINES}/machinesets`, {
        ...machine({ replicas: 1, template: { spec: on("hetzner") } }),
        kind: "MachineSet",
      });
      await install("digitalocean");
      assert.equal(
        (await admin.rest.send("PATCH", `${MACHINES}/machinesets/one`, { spec: { replicas: 0 } })).spec.replicas,
        0,
      );
      assert.deepEqual(
        (await admin.rest.send("PATCH", `${MACHINES}/machines/one`, { metadata: { finalizers: ["a.example.com/b"] } }))
          .metadata.finalizers.length,
        1,
      );
    });

    it("keeps the machines' definitions and API groups from an administrator, and leaves others alone", async () => {
      const { inside } = await install("digitalocean");
      const { spec, ...definition } = one(inside, "CustomResourceDefinition", "machines.cluster.k8s.io");
      const inGroup = (group) => ({
        ...definition,
        metadata: { ...definition.metadata, name: `machines.${group}` },
        spec: { ...spec, group },
      });
      await create(DEFINITIONS, inGroup("example.com"));
      await refused(create(DEFINITIONS, inGroup("machine.k8s.io")), /only the stack defines/);
      await refused(
        admin.rest.send("PATCH", `${DEFINITIONS}/machines.cluster.k8s.io`, { spec: { names: { shortNames: ["m"] } } }),
        /only the stack defines/,
      );
      // What an administrator's webhook could make of the stack's own write.
      const versions = [
        {
          ...spec.versions[0],
          schema: { openAPIV3Schema: { type: "object", properties: { spec: { type: "string", default: "a" } } } },
        },
      ];
      await refused(
        server.api.rest.send("PATCH", `${DEFINITIONS}/machines.cluster.k8s.io`, { spec: { versions } }),
        /only the stack defines/,
      );

      const services = "/apis/apiregistration.k8s.io/v1/apiservices";
      const served = { service: { namespace: "default", name: "mine" }, insecureSkipTLSVerify: true };
      await create(services, {
        metadata: { name: "v1.example.org" },
        spec: { ...served, group: "example.org", version: "v1", groupPriorityMinimum: 1, versionPriority: 1 },
      });
      for (const name of ["v1alpha1.cluster.k8s.io", "v1.admissionregistration.k8s.io"]) {
        await refused(
          admin.rest.send("PATCH", `${services}/${name}${DRY}`, { spec: served }),
          /cannot be handed to another server/,
        );
      }
    });

    it("takes an administrator's webhook by Service, and by URL only the stack's", async () => {
      const webhook = { name: "a.example.com", sideEffects: "None", admissionReviewVersions: ["v1"] };
      const calling = (clientConfig) => ({ metadata: { name: "mine" }, webhooks: [{ ...webhook, clientConfig }] });
      for (const path of ["mutating", "validating"].map((kind) => `${ADMISSION}/${kind}webhookconfigurations`)) {
        await create(path, calling({ service: { namespace: "default", name: "mine" } }));
        await refused(create(path, calling({ url: ELSEWHERE })), /name a Service instead/);
        await server.api.rest.send("POST", path + DRY, calling({ url: ELSEWHERE }));
      }
    });

    it("cannot be lifted by an administrator, who can still read it and keep policies of their own", async () => {
      for (const path of [POLICIES, BINDINGS]) {
        const { spec } = await admin.rest.get(`${path}/${GUARD}`);
        await admin.rest.send("POST", path, { metadata: { name: "mine" }, spec });
        await admin.rest.send("DELETE", `${path}/mine`);
        await refused(
          admin.rest.send("PATCH", `${path}/${GUARD}`, { metadata: { labels: { a: "b" } } }),
          /only-the-stack-may-do-this/,
        );
        for (const target of [`${path}/${GUARD}`, path])
          await refused(admin.rest.send("DELETE", target), /only-the-stack-may-do-this/);
      }
      await refused(create(`${ADMISSION}/mutatingadmissionpolicies`, {}), /only-the-stack-may-do-this/);
      const whoAmI = (group) =>
        server.attempt(["--kubeconfig", adminConfig, "auth", "whoami", "--as=someone", `--as-group=${group}`]);
      await succeeds(whoAmI("developers"));
      assert.notEqual((await whoAmI("system:masters")).code, 0);
      await server.api.rest.send("DELETE", `${BINDINGS}/${GUARD}`);
    });
  });
}

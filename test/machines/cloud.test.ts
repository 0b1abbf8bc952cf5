import * as k8s from "@pulumi/kubernetes";
import assert from "node:assert/strict";
import { StorageClasses } from "../../components/addons/storage/classes";
import { CLOUDS } from "../../components/clouds";
import { exampleOf } from "../support/clouds";
import { containerOf, flagsOf, named, one, podOf, renderProgram, renderShoot, secretData } from "../support/render";

const MANAGER = "cloud-controller-manager";
const CONTROLLER = "csi-driver-controller";

function renderExample(provider, { cloud = {}, credentials = {}, seed = {}, ...rest }: any = {}) {
  const { shoot, credentials: given } = exampleOf(provider);
  const keys = JSON.parse(JSON.stringify({ ...given, ...credentials }));
  return renderShoot(
    { ...shoot, workers: {}, addons: { networkPlugin: "none" }, cloud: { ...shoot.cloud, ...cloud }, ...rest },
    seed,
    keys,
  );
}

const pathsOf = (objects, name) =>
  Object.keys(podOf(objects, name).metadata.labels)
    .flatMap((label) => /^networking.*\/(.*)/.exec(label)?.[1] ?? [])
    .sort();
const secretsIn = (objects) =>
  named(objects, "Secret")
    .flatMap(({ data = {} }) => Object.values(data).map((value: string) => atob(value)))
    .join();
const defaults = (objects) =>
  named(objects, "StorageClass").filter(
    ({ metadata }) => metadata.annotations?.["storageclass.kubernetes.io/is-default-class"] === "true",
  );

describe("a cloud whose controllers run on the seed", () => {
  let vsphere, aws, azure;

  before(async () => {
    vsphere = await renderExample("vsphere", {
      highAvailability: "node",
      seed: { proxy: { url: "http://proxy.example.com:3128" } },
    });
    aws = await renderExample("aws", {
      hibernated: true,
      images: { cloudControllerManager: "example.com/ccm:v1" },
      imagePullSecrets: ["pull"],
      seed: { imageRegistry: "mirror.example.com/k8s" },
    });
    azure = await renderExample("azure", {
      cloud: { routeTableName: "web", storage: { enabled: false } },
      addons: { calico: { encapsulation: "none" } },
    });
  });

  it("keeps the credential in Secrets of the seed, and from the sidecars", () => {
    for (const { all, seed, inside } of [vsphere, aws, azure]) {
      assert.match(JSON.stringify(secretData(seed, `${MANAGER}-config`)), /canary/);
      assert.doesNotMatch(JSON.stringify(all) + secretsIn(inside), /canary/);
    }
    const holders = podOf(vsphere.seed, CONTROLLER).spec.containers.filter(({ volumeMounts }) =>
      volumeMounts.some(({ name }) => name === `${CONTROLLER}-config`),
    );
    assert.deepEqual(
      holders.map(({ name }) => name),
      ["csi-driver", "csi-syncer"],
    );
  });

  it("reads each variable from a key that its Secret has, and rolls when that changes", () => {
    for (const [workload, name] of [
      [MANAGER, MANAGER],
      [CONTROLLER, "csi-driver"],
    ]) {
      const { secretKeyRef } = containerOf(aws.seed, workload, name).env.find(
        (variable) => variable.name === "AWS_SECRET_ACCESS_KEY",
      ).valueFrom;
      assert.equal(secretData(aws.seed, secretKeyRef.name)[secretKeyRef.key], "canary-secretAccessKey");
      assert.ok(podOf(aws.seed, workload).metadata.annotations[`checksum/secret-${secretKeyRef.name}`]);
    }
  });

  it("logs in to the shoot as the users that the shoot grants rights to", () => {
    for (const name of [MANAGER, CONTROLLER]) {
      const [subject] = one(vsphere.inside, "ClusterRoleBinding", `system:${name}`).subjects;
      const kubeconfig = secretData(vsphere.seed, name).kubeconfig;
      assert.ok(
        Buffer.from(/client-certificate-data"?: "?([\w+/=]+)/.exec(kubeconfig)[1], "base64").includes(
          `"commonName":"${subject.name}"`,
        ),
      );
    }
  });

  it("reaches private networks only for a cloud on premises, and goes through the seed's proxy", () => {
    assert.deepEqual(pathsOf(aws.seed, CONTROLLER), ["to-dns", "to-public-networks", "to-shoot-apiserver"]);
    assert.deepEqual(pathsOf(vsphere.seed, MANAGER), [
      "from-prometheus",
      "to-dns",
      "to-private-networks",
      "to-public-networks",
      "to-shoot-apiserver",
    ]);
    for (const [workload, name] of [
      [MANAGER, MANAGER],
      [CONTROLLER, "csi-driver"],
    ]) {
      const env = Object.fromEntries(
        containerOf(vsphere.seed, workload, name).env.map((variable) => [variable.name, variable.value]),
      );
      assert.deepEqual([env.HTTPS_PROXY, env.NO_PROXY], ["http://proxy.example.com:3128", "kube-apiserver"]);
    }
  });

  it("runs two pods with high availability, except where no leader can be elected, and none asleep", () => {
    const replicas = ({ seed }) => [MANAGER, CONTROLLER].map((name) => one(seed, "Deployment", name).spec.replicas);
    assert.deepEqual(
      [replicas(vsphere), replicas(aws)],
      [
        [2, 1],
        [0, 0],
      ],
    );
  });

  it("makes routes only for a pod network without an overlay", () => {
    const [routed, overlaid] = [flagsOf(azure.seed, MANAGER), flagsOf(aws.seed, MANAGER)];
    assert.deepEqual(
      [routed["configure-cloud-routes"], routed["cluster-cidr"], overlaid["configure-cloud-routes"]],
      ["true", "100.96.0.0/11", "false"],
    );
    assert.deepEqual(
      [routed, overlaid].map(({ controllers }) => controllers.includes("node-route-controller")),
      [true, false],
    );
  });

  it("takes images from the mirror, in the makers' chart too, which installs the node plugin alone", () => {
    assert.equal(containerOf(aws.seed, MANAGER).image, "mirror.example.com/k8s/ccm:v1");
    const { values } = aws.inside.find(({ chart }) => chart === "aws-ebs-csi-driver");
    const images = [values.image, values.sidecars.nodeDriverRegistrar.image, values.sidecars.livenessProbe.image];
    assert.deepEqual(
      images.filter(({ repository }) => !repository.startsWith("mirror.example.com/k8s/")),
      [],
    );
    assert.deepEqual([values.nodeComponentOnly, values.imagePullSecrets], [true, ["pull"]]);
  });

  it("registers the node plugin at the socket that it serves", () => {
    const socket = podOf(vsphere.inside, "csi-driver-node").spec.volumes.find(({ name }) => name === "socket").hostPath
      .path;
    assert.equal(
      flagsOf(vsphere.inside, "csi-driver-node", "csi-node-registrar")["kubelet-registration-path"],
      `${socket}/csi.sock`,
    );
    const kubelet = containerOf(vsphere.inside, "csi-driver-node", "csi-node-driver").volumeMounts.find(
      ({ mountPath }) => mountPath === "/var/lib/kubelet",
    );
    assert.equal(kubelet.mountPropagation, "Bidirectional");
  });

  it("leaves storage out when it is turned off", () => {
    assert.deepEqual(
      azure.all.filter(
        ({ kind, metadata }) => ["CSIDriver", "StorageClass"].includes(kind) || /csi/.test(metadata?.name),
      ),
      [],
    );
  });
});

describe("a CSI driver that needs a credential inside the shoot", () => {
  it("runs there with its own", async () => {
    const { seed, inside } = await renderExample("digitalocean");
    assert.deepEqual(secretsIn(inside).match(/canary-[a-zA-Z]+/g), ["canary-storageToken"]);
    assert.deepEqual(
      [named(seed, "Deployment", CONTROLLER).length, podOf(inside, CONTROLLER).spec.serviceAccountName],
      [0, CONTROLLER],
    );
  });

  it("is left out, with its classes, when there is none", async () => {
    const { all } = await renderExample("digitalocean", { credentials: { storageToken: undefined } });
    assert.deepEqual(
      ["CSIDriver", "StorageClass"].flatMap((kind) => named(all, kind)),
      [],
    );
    assert.ok(one(all, "Deployment", MANAGER));
  });
});

describe("StorageClasses alone", () => {
  const renderClasses = async (cloud) =>
    (await renderProgram(() => new StorageClasses("web", { cloud }, { provider: new k8s.Provider("own") }))).all;

  it("needs only a provider, and makes exactly one default", async () => {
    for (const [provider, { storage }] of Object.entries(CLOUDS)) {
      assert.deepEqual(
        defaults(await renderClasses({ provider })).map(({ provisioner }) => provisioner),
        [storage.driver],
      );
    }
  });

  it("takes the default and the parameters from the cloud block", async () => {
    assert.deepEqual(
      defaults(await renderClasses({ provider: "gcp", storage: { defaultClass: "gce-sc-fast" } })).map(
        ({ parameters }) => parameters,
      ),
      [{ type: "pd-ssd" }],
    );
    assert.deepEqual((await renderClasses({ provider: "vsphere", storagePolicy: "gold" }))[0].parameters, {
      storagepolicyname: "gold",
    });
  });

  it("refuses what it does not know", async () => {
    await assert.rejects(renderClasses({ provider: "none" }), /cloud\.provider: "none" is not known/);
    await assert.rejects(
      renderClasses({ provider: "vsphere", storagePolicie: "gold" }),
      /cloud\.storagePolicie: .*storagePolicy/,
    );
    await assert.rejects(
      renderClasses({ provider: "aws", storage: { defaultClass: "fast" } }),
      /cloud\.storage\.defaultClass/,
    );
  });
});

describe("a cloud's load balancers", () => {
  it("on Hetzner, keep their private address from IPVS, which would take it for the node's own", async () => {
    const settingFor = async (mode) => {
      const { seed } = await renderExample("hetzner", { kubeProxy: { mode } });
      return containerOf(seed, MANAGER).env.find(({ name }) => name.endsWith("_DISABLE_PRIVATE_INGRESS"))?.value;
    };
    assert.deepEqual([await settingFor("ipvs"), await settingFor("iptables")], ["true", undefined]);
  });

  it("on KubeVirt, send local traffic only to the machines that have a pod for it", async () => {
    const { seed, inside } = await renderExample("kubevirt");
    assert.match(flagsOf(seed, MANAGER).controllers, /service-lb-controller,kubevirt_eps_controller$/);
    assert.equal(
      JSON.parse(secretData(seed, `${MANAGER}-config`)["cloud.conf"] as string).loadBalancer.enableEPSController,
      true,
    );
    const { rules } = one(inside, "ClusterRole", `system:${MANAGER}`);
    assert.ok(rules.some(({ resources, verbs }) => resources.includes("endpointslices") && verbs.includes("watch")));
  });
});

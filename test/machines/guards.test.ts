import assert from "node:assert/strict";
import { objectionsToStorage } from "../../components/guards/cloud";
import { obstacleToRemoval } from "../../components/guards/machines";
import { objectionsToZones } from "../../components/guards/zones";
import { stopMachineController } from "../../components/machines/stopping";
import { shootSchema } from "../../components/spec/shoot";
import { exampleOf } from "../support/clouds";
import { named, renderShoot } from "../support/render";
import { fakeApi } from "../support/fake-api";

const parse = (shoot) => shootSchema.parse({ version: "1.34.3", ...shoot });

describe("a change to a pool's zones", () => {
  const { shoot, credentials } = exampleOf("hetzner");
  const withPool = (location, zones, name = "default") => ({
    ...shoot,
    cloud: { ...shoot.cloud, location: "fsn1" },
    workers: { [name]: { minimum: 4, zones, machine: { serverType: "cx33", ...(location && { location }) } } },
  });
  const [BOTH, KEEP] = [
    ["nbg1", "hel1"],
    /every machine in nbg1.*web-default would become web-default-nbg1; keep {"location":"nbg1"}/,
  ];

  for (const [title, before, now, refusal] of [
    ["the zone leaves machine", withPool("nbg1", BOTH), withPool(undefined, BOTH), KEEP],
    ["it moves from machine to zones", withPool("nbg1", undefined), withPool(undefined, BOTH), KEEP],
    ["machine names one of them", withPool(undefined, BOTH), withPool("hel1", BOTH), /web-default-hel1 would become/],
    ["zones are added", withPool("nbg1", undefined), withPool("nbg1", BOTH)],
    ["a zone is removed", withPool("nbg1", BOTH), withPool("nbg1", ["hel1"])],
    ["the pool really moves", withPool("nbg1", undefined), withPool("hel1", undefined)],
    ["the pool is renamed", withPool("nbg1", BOTH), withPool(undefined, BOTH, "next")],
  ] as const) {
    it(`is ${refusal ? "refused" : "allowed"} when ${title}`, async () => {
      const running = named((await renderShoot(before, {}, credentials)).inside, "MachineDeployment");
      const messages = objectionsToZones("web", parse(now), running).map(({ message }) => message);
      assert.match(messages.join("\n"), refusal ?? /^$/);
      const empty = running.map((one) => ({ ...one, spec: { ...one.spec, replicas: 0 } }));
      assert.deepEqual(objectionsToZones("web", parse(now), empty), []);
    });
  }
});

describe("a storage driver's missing credential", () => {
  const [INSTALLED, NONE, OLDER] = [{ storageDriver: "installed" }, { storageDriver: "none" }, {}];
  const validate = (provider, before, { runs = false, enabled = true, credentials = {} } = {}) => {
    const { shoot } = exampleOf(provider);
    const spec = parse({ ...shoot, cloud: { ...shoot.cloud, storage: { enabled } } });
    return objectionsToStorage({ name: "web", spec, credentials }, before, async () => runs);
  };

  it("is refused where the driver is installed, as the record or else the shoot says", async () => {
    assert.match((await validate("digitalocean", INSTALLED))[0], /^credentials.web.storageToken: is missing/);
    assert.match((await validate("alibaba", OLDER, { runs: true }))[0], /^credentials.web.storageAccessKeyID: /);
  });

  for (const [title, ...args] of [
    ["a new shoot", "digitalocean", undefined, { runs: true }],
    ["a shoot that never had the driver", "digitalocean", NONE, { runs: true }],
    ["an older shoot without it", "digitalocean", OLDER, {}],
    ["storage that is switched off", "digitalocean", INSTALLED, { enabled: false }],
    ["a credential that is there", "digitalocean", INSTALLED, { credentials: { storageToken: "s" } }],
    ["a driver that needs none", "hetzner", INSTALLED, {}],
  ] as const) {
    it(`is no fault for ${title}`, async () => assert.deepEqual(await validate(args[0], args[1], args[2]), []));
  }
});

describe("removing a shoot's cloud", () => {
  const POOL = { machinedeployments: [{ metadata: { name: "web-a", labels: { "seedbed.io/pool": "a" } } }] };
  const OWN = { machines: [{ metadata: { name: "mine-1" } }] };
  const DISK = { persistentvolumes: [{ spec: { csi: { volumeHandle: "vol-1" } } }] };
  const ABANDON = { teardown: { abandon: true } };

  for (const [title, objects, shoot, obstacle] of [
    ["waits for the pools to be removed", POOL, ABANDON, /the pools a; first remove workers/],
    ["waits for machines of the user's own", OWN, {}, /no pool would keep running: mine-1/],
    ["waits for disks first, while nodes can still let go of them", { ...DISK, ...POOL }, {}, /disk vol-1/],
    ["abandons both on request", { ...OWN, ...DISK }, ABANDON, /^$/],
    ["cannot be combined with workerless", {}, { workerless: true }, /workerless is true/],
    ["goes ahead when nothing is left", {}, {}, /^$/],
  ] as const) {
    it(title, async () => {
      const api = fakeApi({ list: async (path) => objects[path.split("/").at(-1)] ?? [] });
      assert.match((await obstacleToRemoval(api, parse(shoot))) ?? "", obstacle);
    });
  }

  it("has work left for as long as a pod with the credential runs, and fails if that stays", async () => {
    let pods = [{ status: { phase: "Running" } }];
    const deleted = [];
    const api = fakeApi({
      get: async (path) => (path.endsWith("/operating-system-manager") ? {} : undefined),
      list: async () => pods,
      send: async (_, path) => deleted.push(path.split("/").at(-1)),
    });
    const operation = stopMachineController("web", "home", "0s");
    assert.match(await operation.pending(api), /deletes machine-controller/);
    assert.match(await operation.run(api), /have not stopped/);
    assert.deepEqual(deleted, ["machine-controller", "machine-controller-webhook"]);
    assert.equal(
      await operation.pending(fakeApi({ ...api.rest, get: async () => undefined })),
      undefined,
      "the user's own",
    );
    pods = [];
    assert.deepEqual([await operation.pending(api), await operation.run(api)], [undefined, undefined]);
  });
});

/** Stores what a checkout's code leaves in the state, in the bucket and on a volume. See docs/development.md. */
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { paths, seedNode } from "../../sandbox/layout";
import { tool } from "./api-server";
import { backUp, startBucket } from "./bucket";
import { ageKey, NEVER } from "./disasters";
import { CREDENTIALS, pool, shootWithStandIns } from "./machines";
import { routerAt } from "./router";
import { kubectl, ROOT, run, sandbox, seed, succeeds } from "./stack";
import { DATA, NAMESPACE, SECRET, STATES, storedStack } from "./stored-state";

const WORKERS = {
  scaled: pool(1, { maximum: 3, readyTimeout: "3m" }),
  fixed: pool(1, {
    readyTimeout: "3m",
    labels: { "example.com/tier": "batch" },
    annotations: { "example.com/owner": "jo" },
    taints: [{ key: "example.com/batch", effect: "NoSchedule" }],
  }),
};
const PREPARED = { generation: 2, phase: "prepare" };
const ROTATION = { authorities: PREPARED, serviceAccountKey: PREPARED, encryptionKey: PREPARED };

/** These hold the recording machine's paths, or only take room. */
const dropSources = (key, value) =>
  ["sourcePosition", "stackTrace", "plugins", "managedFields"].includes(key) ? undefined : value;

async function record(name, project = ROOT) {
  await sandbox("images", "rclone", "node", "haproxy");
  const standIns = await shootWithStandIns();
  const { pulumi, configure, folder } = await storedStack({}, { project });
  const bucket = await startBucket(seedNode.address);
  mkdirSync(join(DATA, name), { recursive: true });
  // Kept with the sample, so that later releases can be asked to open the bucket's copy of the keys.
  const { recipient } = await ageKey(join(DATA, name));
  const backup = {
    schedule: NEVER,
    continuous: true,
    recipients: [recipient],
    s3: { ...bucket.s3, prefix: "snapshots" },
  };

  async function storeState(moment, change = {}) {
    const config = {
      "seedbed:seed": {
        kubeconfig: ".sandbox/seed.kubeconfig",
        imageRegistry: process.env.SEEDBED_SANDBOX_REGISTRY,
        system: { reserveExcessCapacity: { enabled: false } },
        router: routerAt("10.40.0.220"),
      },
      "seedbed:shoots": {
        web: {
          ...standIns,
          version: "1.34.3",
          deletionProtection: false,
          highAvailability: "node",
          endpoint: { shared: true },
          kubeAPIServer: { encryptedResources: ["configmaps"] },
          etcd: { backup },
          workers: WORKERS,
          ...change,
        },
      },
      "seedbed:credentials": { web: { ...CREDENTIALS.web, ...bucket.credentials } },
    };
    configure(config);
    await pulumi("up", ["--yes", "--skip-preview"]);
    const state = JSON.parse((await pulumi("stack", ["export"])).stdout, dropSources);
    writeFileSync(join(STATES, `${name}-${moment}.json.gz`), gzipSync(JSON.stringify({ config, state }), { level: 9 }));
    console.log(`stored the state ${moment}`);
  }

  async function storeFolder(what, from) {
    const archive = join(DATA, name, `${what}.tar.gz`);
    await succeeds(run("tar", ["--numeric-owner", "--sort=name", "-I", "gzip -9", "-cf", archive, "-C", from, "."]));
    console.log(`stored the ${what}`);
  }

  try {
    await storeState("running");
    const { kubeconfigs } = JSON.parse((await pulumi("stack", ["output", "--json", "--show-secrets"])).stdout);
    writeFileSync(join(folder, "kubeconfig"), kubeconfigs.web, { mode: 0o600 });
    const shoot = kubectl(join(folder, "kubeconfig"));
    await shoot.text("create", "secret", "generic", SECRET.name, `--from-literal=${SECRET.key}=${SECRET.value}`);
    await backUp(NAMESPACE);
    await succeeds(run(await tool("rclone"), ["copy", ":s3:", join(folder, "bucket")], { env: bucket.env }));
    await storeFolder("bucket", join(folder, "bucket"));

    await storeState("rotating", { rotation: ROTATION });
    await storeState("asleep", { rotation: ROTATION, hibernated: true });

    // Only a stopped member's files agree with each other.
    await seed.text("-n", NAMESPACE, "wait", "pods", "--selector=app=etcd", "--for=delete", "--timeout=60s");
    const { volumeName } = (await seed.get("-n", NAMESPACE, "pvc", "data-etcd-0")).spec;
    await storeFolder("volume", join(paths.volumes, volumeName));
  } catch (error) {
    // Said now, since the clean-up takes a while and may fail too.
    console.error(error);
    process.exitCode = 1;
  }
  await bucket.stop();
  await pulumi("destroy", ["--yes", "--skip-preview"]);
  rmSync(folder, { recursive: true });
}

void record(process.argv[2], process.argv[3]);

import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { ROOT, run, succeeds } from "./stack";

export const STATES = join(ROOT, "test/fixtures/states");

/** The stored keys never protected anything, so their passphrase is no secret. */
const env = { ...process.env, PULUMI_CONFIG_PASSPHRASE: "stored" };

/** The stack `stored`, in a backend of its own. */
export async function storedStack(config, encryptionsalt = undefined) {
  const folder = mkdtempSync(join(tmpdir(), "seedbed-stored-"));
  const file = join(folder, "Pulumi.stored.yaml");
  const options = { env: { ...env, PULUMI_BACKEND_URL: `file://${folder}` } };
  writeFileSync(join(folder, "Pulumi.yaml"), "name: seedbed\nruntime: nodejs\n");
  writeFileSync(file, JSON.stringify({ encryptionsalt, config }));
  await succeeds(run("pulumi", ["stack", "init", "stored", "--no-select"], { ...options, cwd: folder }));
  return {
    folder,
    pulumi: (verb, args, input = "") =>
      succeeds(
        run("pulumi", [verb, ...args, "--stack=stored", ...(verb === "stack" ? [] : ["--config-file", file])], {
          ...options,
          input,
        }),
      ),
  };
}

export function readState(name) {
  return JSON.parse(gunzipSync(readFileSync(join(STATES, name))).toString());
}

/** Stores what today's code leaves in the state. See docs/development.md. */
async function record(name) {
  const config = {
    "seedbed:seed": {
      kubeconfig: ".sandbox/seed.kubeconfig",
      imageRegistry: process.env.SEEDBED_SANDBOX_REGISTRY,
      system: { reserveExcessCapacity: { enabled: false } },
    },
    "seedbed:shoots": { web: { version: "1.34.3", deletionProtection: false } },
  };
  const { pulumi } = await storedStack(config);
  await pulumi("up", ["--yes", "--skip-preview"]);
  const dropSources = (key, value) =>
    ["sourcePosition", "stackTrace", "plugins", "managedFields"].includes(key) ? undefined : value;
  const state = JSON.parse((await pulumi("stack", ["export"])).stdout, dropSources);
  await pulumi("destroy", ["--yes", "--skip-preview"]);
  writeFileSync(join(STATES, `${name}.json.gz`), gzipSync(JSON.stringify({ config, state })));
}

if (require.main === module) void record(process.argv[2]);

import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { parse, stringify } from "yaml";
import { ROOT, run, succeeds } from "./stack";

export const STATES = join(ROOT, "test/fixtures/states");
/** A folder for each recording, with `bucket.tar.gz` and `volume.tar.gz`. */
export const DATA = join(ROOT, "test/fixtures/data");
export const NAMESPACE = "shoot--stored--web";
/** What a recording puts into the shoot's default namespace, for tests to find again. */
export const SECRET = { name: "stored", key: "kept", value: "through every release" };

/** The stored keys never protected anything, so their passphrase is no secret. */
const env = { ...process.env, PULUMI_CONFIG_PASSPHRASE: "stored" };

/** The stack `stored`, in a backend of its own, run by the checkout in `project`. */
export async function storedStack(config, { encryptionsalt = undefined, project = ROOT } = {}) {
  const folder = mkdtempSync(join(tmpdir(), "seedbed-stored-"));
  const file = join(folder, "Pulumi.stored.yaml");
  const options = { env: { ...env, PULUMI_BACKEND_URL: `file://${folder}` } };
  writeFileSync(join(folder, "Pulumi.yaml"), "name: seedbed\nruntime: nodejs\n");
  writeFileSync(file, JSON.stringify({ encryptionsalt, config }));
  await succeeds(run("pulumi", ["stack", "init", "stored", "--no-select"], { ...options, cwd: folder }));
  return {
    folder,
    configure(changed) {
      const settings = { ...parse(readFileSync(file, "utf8")), config: changed };
      writeFileSync(file, stringify(settings, { aliasDuplicateObjects: false }));
    },
    pulumi: (verb, args, input = "") =>
      succeeds(
        run("pulumi", [verb, ...args, "--stack=stored", ...(verb === "stack" ? [] : ["--config-file", file])], {
          ...options,
          cwd: project,
          input,
        }),
      ),
  };
}

export function readState(name) {
  return JSON.parse(gunzipSync(readFileSync(join(STATES, name))).toString());
}

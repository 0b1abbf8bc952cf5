import assert from "node:assert/strict";
import { CONFIG } from "../../components/control-plane/api-server/flags";
import { WEBHOOKS } from "../../components/control-plane/api-server/webhooks";
import { startApiServer } from "../support/api-server";
import { writeFiles } from "../support/files";
import { IS_LONG } from "../support/long";
import { flagsOf, one, renderShoot, secretData } from "../support/render";
import { NEIGHBOURS } from "../support/versions";

const ALL = [["1.31.4", "1.32.3"], ...NEIGHBOURS];
const PAIRS = IS_LONG ? [...ALL, ...ALL.map((pair) => pair.toReversed())] : [ALL[0], ALL[2]];

async function seedOf(version) {
  const authorization = { webhooks: [{ name: "own", url: "https://127.0.0.1:1" }] };
  return (await renderShoot({ version, workerless: true, kubeAPIServer: { authorization } })).seed;
}

// A change of version changes the files under the old pods, whose containers may restart before a new one is ready.
describe("an API server with the config files of a neighbouring minor", () => {
  for (const [version, next] of PAIRS)
    it(`starts: ${version} with those of ${next}`, async () => {
      const [flags, seed] = [flagsOf(await seedOf(version), "kube-apiserver"), await seedOf(next)];
      const { data } = one(seed, "ConfigMap", "kube-apiserver-config");
      const folder = writeFiles({ ...data, ...secretData(seed, "kube-apiserver-webhooks") });
      writeFiles({ "authorization.yaml": data["authorization.yaml"].replace(WEBHOOKS, folder) }, folder);
      const flag = (name) => `--${name}=${flags[name].replace(CONFIG, folder)}`;
      const server = await startApiServer({
        version,
        authorization: flag("authorization-config"),
        flags: ["authentication-config", "admission-control-config-file"].map(flag),
      });
      const { gitVersion } = await server.api.rest.get<any>("/version").finally(server.stop);
      assert.equal(gitVersion.split(".")[1], version.split(".")[1]);
    });
});

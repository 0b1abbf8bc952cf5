import assert from "node:assert/strict";
import { WEBHOOKS } from "../../components/control-plane/api-server/webhooks";
import { startApiServer } from "../support/api-server";
import { writeFiles } from "../support/files";
import { IS_LONG } from "../support/long";
import { one, renderShoot, secretData } from "../support/render";

const ALL = ["1.32.3", "1.33.4", "1.34.3", "1.35.4", "1.36.3", "1.37.2"];
const VERSIONS = IS_LONG ? ALL : ["1.33.4", "1.34.3"];

// An upgrade changes the files under the old pods, whose containers may restart before a new one is ready.
describe("an API server with the config files of the next minor", () => {
  for (const [version, next] of VERSIONS.slice(1).map((one, index) => [VERSIONS[index], one]))
    it(`starts: ${version} with those of ${next}`, async () => {
      const authorization = { webhooks: [{ name: "own", url: "https://127.0.0.1:1" }] };
      const { seed } = await renderShoot({ version: next, workerless: true, kubeAPIServer: { authorization } });
      const { data } = one(seed, "ConfigMap", "kube-apiserver-config");
      const folder = writeFiles({ ...data, ...secretData(seed, "kube-apiserver-webhooks") });
      writeFiles({ "authorization.yaml": data["authorization.yaml"].replace(WEBHOOKS, folder) }, folder);
      const server = await startApiServer({
        version,
        authorization: `--authorization-config=${folder}/authorization.yaml`,
        flags: [
          `--authentication-config=${folder}/authentication.yaml`,
          `--admission-control-config-file=${folder}/admission.yaml`,
        ],
      });
      const { gitVersion } = await server.api.rest.get<any>("/version").finally(server.stop);
      assert.equal(gitVersion.split(".")[1], version.split(".")[1]);
    });
});

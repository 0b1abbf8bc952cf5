import assert from "node:assert/strict";
import { join } from "node:path";
import { startApiServer } from "../support/api-server";
import { writeFiles } from "../support/files";
import { startProvider } from "../support/identity";
import { one, renderShoot } from "../support/render";
import { eventually } from "../support/stack";

for (const version of ["1.30.3", "1.34.3"]) {
  describe(`a provider whose names get no prefix, on a real API server of ${version}`, () => {
    const people = {
      staff: { groups: ["staff"] },
      loner: {},
      owner: { groups: ["staff", "system:masters"] },
      admin: { groups: ["seedbed:admins"] },
      "system:kube-controller-manager": {},
    };
    let server, provider;
    const isAccepted = async (login) => {
      const spec = { token: await provider.logIn(login) };
      const { status } = await server.api.rest.send("POST", "/apis/authentication.k8s.io/v1/tokenreviews", { spec });
      return status.authenticated === true;
    };

    before(async () => {
      provider = await startProvider("127.0.0.1", people);
      const login = { issuerURL: "https://issuer.example.com", caBundle: provider.caBundle, clientID: "kubernetes" };
      const oidc = { ...login, usernameClaim: "sub", usernamePrefix: "-", groupsClaim: "groups", groupsPrefix: "" };
      const { seed } = await renderShoot({ version, workerless: true, kubeAPIServer: { oidc } });
      const text = one(seed, "ConfigMap", "kube-apiserver-config").data["authentication.yaml"];
      const folder = writeFiles({ "authentication.yaml": text.replace(login.issuerURL, provider.url) });
      server = await startApiServer({
        version,
        flags: [`--authentication-config=${join(folder, "authentication.yaml")}`],
      });
      await eventually(() => isAccepted("staff"));
    });
    after(() => server?.stop());

    it("logs people in, but nobody under a name of Kubernetes' or Seedbed's", async () => {
      assert.deepEqual(await Promise.all(Object.keys(people).map(isAccepted)), [true, true, false, false, false]);
    });
  });
}

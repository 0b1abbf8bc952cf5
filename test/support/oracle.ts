import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startApiServer } from "./api-server";
import { containerOf, one, podOf, renderShoot, secretData } from "./render";

/** These name keys, which a rendering has none of, or addresses. */
const OWN =
  /^--(etcd-(servers|\w+file)|tls-(cert|private-key)-file|(requestheader-)?client-ca-file|proxy-client-|service-account-(signing-)?key-file|secure-port|service-cluster-ip-range)/;

/** Fails unless the real API server starts with the flags and files that a workerless shoot of this config gets, and takes a write. */
export async function provesToStart(shoot, credentials = undefined, seconds = 60) {
  const { seed } = await renderShoot({ ...shoot, workerless: true }, {}, credentials);
  const { command, volumeMounts } = containerOf(seed, "kube-apiserver");
  const root = mkdtempSync(join(tmpdir(), "seedbed-oracle-"));
  const moved = (text) => text.replaceAll(/\/(srv|etc)\/kubernetes\//g, `${root}$&`);
  for (const { name, mountPath } of volumeMounts) {
    const { secret } = podOf(seed, "kube-apiserver").spec.volumes.find((volume) => volume.name === name);
    mkdirSync(moved(mountPath), { recursive: true });
    for (const [file, content] of Object.entries<string>(
      secret ? secretData(seed, name) : one(seed, "ConfigMap", name).data,
    )) {
      const withKey =
        file === "encryption.yaml" ? content.replaceAll(/secret: .*/g, `secret: ${"A".repeat(43)}=`) : content;
      writeFileSync(join(moved(mountPath), file), moved(withKey));
    }
  }
  const flags = command
    .slice(1)
    .filter((flag) => !OWN.test(flag))
    .map(moved);
  try {
    const server = await startApiServer({ version: shoot.version, flags, authorization: "", seconds });
    const path = "/api/v1/namespaces/kube-system/configmaps";
    const written = await server.api.rest.send<any>("POST", path, { metadata: { name: "proof" } }).finally(server.stop);
    assert.ok(written.metadata.uid);
  } finally {
    rmSync(root, { recursive: true });
  }
}

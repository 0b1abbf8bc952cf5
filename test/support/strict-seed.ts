import { storage } from "../../sandbox/layout";
import { isReady } from "./nodes";
import { eventually, seed } from "./stack";

/** Gives the seed's storage class the mark of the default one, or takes it away. */
export const setDefaultClass = (isDefault) =>
  seed.text(
    "annotate",
    "--overwrite",
    "storageclass",
    storage.className,
    `storageclass.kubernetes.io/is-default-class=${isDefault}`,
  );

/** Puts a ResourceQuota or a LimitRange into a namespace. Resolves with the way to remove it. */
export async function limit(namespace, kind, spec) {
  await seed.apply({ apiVersion: "v1", kind, metadata: { name: "strict", namespace }, spec });
  return () => seed.text("delete", kind, "strict", "-n", namespace);
}

/** Makes a namespace that enforces the restricted Pod Security level. */
export const restrictedNamespace = (name) =>
  seed.apply({
    apiVersion: "v1",
    kind: "Namespace",
    metadata: { name, labels: { "pod-security.kubernetes.io/enforce": "restricted" } },
  });

/** A pod on the seed that serves HTTP on 8443. Traffic from the node passes every policy, so only a pod can probe them. */
export async function probePod(namespace, name, labels, image) {
  const securityContext = {
    runAsNonRoot: true,
    runAsUser: 65532,
    allowPrivilegeEscalation: false,
    capabilities: { drop: ["ALL"] },
    seccompProfile: { type: "RuntimeDefault" },
  };
  const containers = [{ name, image, command: ["httpd", "-f", "-p", "8443", "-h", "/etc"], securityContext }];
  await eventually(() =>
    seed.apply({
      apiVersion: "v1",
      kind: "Pod",
      metadata: { name, namespace, labels },
      spec: { containers, terminationGracePeriodSeconds: 0 },
    }),
  );
  await eventually(async () => isReady(await seed.get("pod", "-n", namespace, name)));
  const exec = (...command) => seed.attempt(["exec", "-n", namespace, name, "--", ...command]);
  return {
    exec,
    reaches: async (host, port) => (await exec("nc", "-w", "2", host, `${port}`, "-e", "true")).code === 0,
  };
}

/** Programs of the `k8s.io/kubernetes` Go module: the minors that conda-forge lacks, and upstream's tests. */
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { minorOf } from "../../components/kubernetes/versions";
import { requirePrograms } from "../prerequisites";
import { run } from "../support/process";
import { cached } from "./cache";
import { goBuild } from "./go";

const MODULE = "k8s.io/kubernetes";

/** Halves the build. A sandbox is too small for these to be hot. */
const cold = [
  `${MODULE}/...`,
  "k8s.io/kubectl/...",
  "k8s.io/apiextensions-apiserver/...",
  "k8s.io/kube-aggregator/...",
  "k8s.io/kube-openapi/...",
  "github.com/google/...",
  "go.opentelemetry.io/...",
  "go.etcd.io/...",
];

/** The folder of a release's source. */
export async function kubernetesSource(version: string): Promise<string> {
  requirePrograms("go");
  const download = await run(["go", "mod", "download", "-json", `${MODULE}@v${version}`], { cwd: "/" });
  return (JSON.parse(download) as { Dir: string }).Dir;
}

/** Kubernetes takes its libraries from a folder that its module leaves out, so each is pointed at its published copy. */
export function dependentModule(upstreamGoMod: string, version: string): string {
  const libraries = [...upstreamGoMod.matchAll(/^\s*(\S+) => \.\/staging\//gm)].map(([, name]) => name);
  return [
    "module seedbed.local/release",
    ...(upstreamGoMod.match(/^(go|godebug) .*/gm) ?? []),
    `require ${MODULE} v${version}`,
    ...libraries.map((name) => `replace ${name} => ${name} ${version.replace(/^1\./, "v0.")}`),
    "",
  ].join("\n");
}

/** Without these a program calls itself v0.0.0. */
function versionFlags(version: string): string {
  const values = Object.entries({ gitVersion: `v${version}`, gitMajor: "1", gitMinor: minorOf(version) });
  const packages = ["k8s.io/component-base/version", "k8s.io/client-go/pkg/version"];
  return packages.flatMap((name) => values.map(([key, value]) => `-X ${name}.${key}=${value}`)).join(" ");
}

/** Builds a package of a release, or of a module that it needs. A name that ends in `.test` is that package's test program. */
export async function kubernetesProgram(
  name: string,
  version: string,
  main = `${MODULE}/cmd/${name}`,
): Promise<string> {
  const entry = await cached(`kubernetes-${name}-${version}`, async (directory) => {
    const upstream = readFileSync(join(await kubernetesSource(version), "go.mod"), "utf8");
    writeFileSync(join(directory, "go.mod"), dependentModule(upstream, version));
    await goBuild(join(directory, name), {
      cwd: directory,
      command: [...(name.endsWith(".test") ? ["test", "-c", "-vet=off"] : ["build"]), "-mod=mod"],
      main,
      expected: "10 min for the first program of a version, then 1 min",
      linkerFlags: versionFlags(version),
      cold,
    });
  });
  return join(entry, name);
}

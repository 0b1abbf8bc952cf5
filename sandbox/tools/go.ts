import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { requirePrograms } from "../prerequisites";
import { run } from "../support/process";
import { step } from "../support/progress";
import { cached, fingerprint } from "./cache";

export interface GoProgram {
  /** A folder of sandbox/go. Programs share a module where they can, so that common libraries compile once. */
  readonly module: "pulumi" | "kubernetes" | "cluster";
  readonly main: string;
  /** On two cores, when the programs listed before it in the catalog are already built. */
  readonly expected: string;
  readonly linkerFlags?: string;
}

/** Huge generated packages that are hardly ever hot. Optimising them is most of a build's time. */
const unoptimised = [
  "github.com/pulumi/pulumi-kubernetes/sdk/...",
  "github.com/aws/...",
  "github.com/Azure/...",
  "cloud.google.com/...",
  "google.golang.org/api/...",
  "github.com/hashicorp/vault/...",
  "github.com/envoyproxy/...",
  "k8s.io/client-go/applyconfigurations/...",
  "k8s.io/client-go/informers/...",
  "k8s.io/client-go/listers/...",
  "k8s.io/client-go/kubernetes/...",
  "k8s.io/api/...",
  "github.com/pulumi/pulumi/pkg/v3/codegen/...",
];

const compilerFlags = [
  "-trimpath",
  "-gcflags=all=-dwarf=false",
  ...unoptimised.map((pattern) => `-gcflags=${pattern}=-N -l -dwarf=false`),
];

/** Builds a static program. Go's own cache keeps what an interrupted build had compiled. */
export async function goProgram(
  name: string,
  { module, main, expected, linkerFlags = "" }: GoProgram,
): Promise<string> {
  const cwd = join(__dirname, "..", "go", module);
  const entry = await cached(`go-${name}-${fingerprint(sources(cwd), main, linkerFlags)}`, (directory) => {
    requirePrograms("go");
    const flags = [...compilerFlags, "-buildvcs=false", `-ldflags=-s -w ${linkerFlags}`, "-o", join(directory, name)];
    const env = { ...process.env, CGO_ENABLED: "0", GOGC: "400" };
    return step(`Building ${name} with Go, once`, expected, () => run(["go", "build", ...flags, main], { cwd, env }));
  });
  return join(entry, name);
}

function sources(module: string): string[] {
  const files = readdirSync(module, { recursive: true, encoding: "utf8" }).filter((file) =>
    /\.(go|mod|sum)$/.test(file),
  );
  return files.sort().map((file) => readFileSync(join(module, file), "utf8"));
}

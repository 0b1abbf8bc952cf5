import { readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { requirePrograms } from "../prerequisites";
import { run } from "../support/process";
import { step } from "../support/progress";
import { cached, fingerprint } from "./cache";

export interface GoProgram {
  /** A folder of sandbox/go. Programs share a module where they can, so that common libraries compile once. */
  readonly module: "pulumi" | "kubernetes" | "cluster" | "router";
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

export interface GoBuild extends Omit<GoProgram, "module"> {
  /** The folder of the main module. */
  readonly cwd: string;
  /** `go build` unless given. */
  readonly command?: readonly string[];
  /** More packages to leave unoptimised. */
  readonly cold?: readonly string[];
}

/** Builds a static program into `file`. Go's own cache keeps what an interrupted build had compiled. */
export function goBuild(
  file: string,
  { cwd, main, expected, linkerFlags = "", command = ["build"], cold = [] }: GoBuild,
): Promise<unknown> {
  requirePrograms("go");
  const compilerFlags = [
    "-trimpath",
    "-gcflags=all=-dwarf=false",
    ...[...unoptimised, ...cold].map((pattern) => `-gcflags=${pattern}=-N -l -dwarf=false`),
  ];
  const flags = [...compilerFlags, "-buildvcs=false", `-ldflags=-s -w ${linkerFlags}`, "-o", file];
  const env = { ...process.env, CGO_ENABLED: "0", GOGC: "400" };
  return step(`Building ${basename(file)} with Go, once`, expected, () =>
    run(["go", ...command, ...flags, main], { cwd, env }),
  );
}

export async function goProgram(name: string, { module, ...build }: GoProgram): Promise<string> {
  const cwd = join(__dirname, "..", "go", module);
  const key = `go-${name}-${fingerprint(sources(cwd), build.main, build.linkerFlags ?? "")}`;
  return join(await cached(key, (directory) => goBuild(join(directory, name), { ...build, cwd })), name);
}

function sources(module: string): string[] {
  const files = readdirSync(module, { recursive: true, encoding: "utf8" }).filter((file) =>
    /\.(go|mod|sum)$/.test(file),
  );
  return files.sort().map((file) => readFileSync(join(module, file), "utf8"));
}

import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { stringify } from "yaml";
import { NEWEST_MINOR, SUGGESTED_PATCHES } from "../components/kubernetes/versions";
import { isDNSLabel } from "../components/spec/fields";
import { show } from "../components/spec/wording";
import { type Command, EXIT, InputError, type Invocation, printJSON } from "./command";
import { ownPackage } from "./own-package";
import { OLDEST_PULUMI } from "./pulumi";

const PROGRAM = `const { runtime } = require("@pulumi/pulumi");
const { runStack, stackConfigOf } = require("seedbed");

module.exports = () => runStack(stackConfigOf(runtime.allConfig()));
`;

const POLICY = "--policy-pack node_modules/seedbed/policy --policy-pack-config policy.json";

/** The last three hold keys, under the names that the docs give them. */
const IGNORED = ["node_modules/", "*.kubeconfig", "age.key", "*.snapshot.db"];

/** What to append to a .gitignore, in its own line endings. */
function missingIgnores(text: string): string {
  const lines = text.split("\n").map((line) => line.replace(/ *\r?$/, ""));
  // An exception may undo any line above it.
  const inForce = lines.slice(lines.findLastIndex((line) => line.startsWith("!")) + 1);
  const missing = IGNORED.filter((pattern) => !inForce.includes(pattern));
  const end = text.includes("\r\n") ? "\r\n" : "\n";
  return missing.length === 0 ? "" : (/[^\n]$/.test(text) ? end : "") + missing.join(end) + end;
}

const json = (value: object) => `${JSON.stringify(value, undefined, 2)}\n`;

const isKind = (context = "") => context.startsWith("kind-");

/** As in examples/kind-stack.yaml: kind has no load balancer, and no node could reach this address. */
const ON_KIND = {
  seed: { system: { reserveExcessCapacity: { enabled: false } } },
  shoot: {
    workerless: true,
    deletionProtection: false,
    endpoint: { serviceType: "NodePort", host: "127.0.0.1", nodePort: 30443 },
  },
};

const KIND_NOTE =
  "kind must carry port 30443 to this computer, as `kind create cluster --config node_modules/seedbed/examples/kind.yaml` does.\n";

const isGitURL = (source: unknown) => /^(git[+:@]|(github|gitlab|bitbucket):)|\.git(#|$)/.test(String(source));

function readManifest(path: string): { type?: string; dependencies?: Partial<Record<string, string>> } {
  const text = legacyHookDecode(readFileSync(path), "utf-8");
  try {
    return JSON.parse(text) as object;
  } catch {
    throw new InputError(`seedbed init: ${resolve(path)} is not valid JSON; correct it, or name another folder`);
  }
}

/** The files that must be Seedbed's, by name. */
function projectFiles(stack: string, seed: { kubeconfig?: string; context?: string }): Record<string, string> {
  const runtime = { name: "nodejs", options: { typescript: false } };
  const extras = isKind(seed.context) ? ON_KIND : undefined;
  const web = { version: SUGGESTED_PATCHES[NEWEST_MINOR], ...extras?.shoot };
  const config = { "seedbed:seed": { ...seed, ...extras?.seed }, "seedbed:shoots": { web } };
  return {
    // The project's name is the prefix of its config keys.
    "Pulumi.yaml": stringify({
      name: "seedbed",
      runtime,
      main: "index.js",
      requiredPulumiVersion: `>=${OLDEST_PULUMI}`,
    }),
    "index.js": PROGRAM,
    [`Pulumi.${stack}.yaml`]: `# yaml-language-server: $schema=node_modules/seedbed/schema/stack.schema.json\n${stringify({ config })}`,
    "policy.json": json({ "high-availability": "advisory", backups: "advisory", "deletion-protection": "advisory" }),
  };
}

/** A shell leaves the tilde of `--kubeconfig=~/a` alone, and a run knows it. */
const pathOf = (given: string) => (given.startsWith("~/") ? given : resolve(given));

function run({ args: [folder = "."], values, switches }: Invocation): Promise<number> {
  const { stack = "dev", context, kubeconfig } = values;
  if (!isDNSLabel(stack))
    throw new InputError(
      `--stack: ${show(stack)} cannot be part of a namespace's name; use lower-case letters, digits and inner dashes`,
    );
  const has = (name: string) => existsSync(join(folder, name));
  const own = projectFiles(
    stack,
    context || kubeconfig ? { kubeconfig: kubeconfig && pathOf(kubeconfig), context } : { context: "my-seed" },
  );
  const taken = [...Object.keys(own), "Pulumi.yml"].filter(has);
  if (taken.length > 0)
    throw new InputError(
      `seedbed init: ${resolve(folder)} already has ${taken.join(", ")}, and nothing is overwritten; name an empty folder`,
    );
  const hasManifest = has("package.json");
  if (!hasManifest && !values.package)
    throw new InputError(
      `seedbed init: ${resolve(folder)} has no package.json; run \`npm install\` with Seedbed's git URL or tarball there first, or give that as --package`,
    );
  const manifest = hasManifest ? readManifest(join(folder, "package.json")) : {};
  if (manifest.type === "module")
    throw new InputError(
      'seedbed init: package.json has "type": "module", and the program is CommonJS; remove that, or name another folder',
    );
  const source = values.package && existsSync(values.package) ? `file:${resolve(values.package)}` : values.package;
  const files = {
    ...own,
    // npm 12 installs nothing from git without it, in `npm ci` too.
    ...(isGitURL(source ?? manifest.dependencies?.seedbed) && !has(".npmrc") && { ".npmrc": "allow-git=root\n" }),
    ...(!hasManifest && {
      "package.json": json({ private: true, dependencies: { ...ownPackage().peerDependencies, seedbed: source } }),
    }),
  };
  const ignores = missingIgnores(has(".gitignore") ? readFileSync(join(folder, ".gitignore"), "utf8") : "");
  const written = [...Object.keys(files), ...(ignores ? [".gitignore"] : [])];
  mkdirSync(folder, { recursive: true });
  if (ignores) appendFileSync(join(folder, ".gitignore"), ignores);
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content, { flag: "wx" });

  const next = [
    ...(source ? [hasManifest ? `npm install '${source.replaceAll("'", "'\\''")}'` : "npm install"] : []),
    `npx seedbed preflight Pulumi.${stack}.yaml`,
    `pulumi stack init ${stack}`,
    `pulumi up ${POLICY}`,
  ];
  const edit = context || kubeconfig ? "" : `put your seed's context into Pulumi.${stack}.yaml, and `;
  if (switches.has("json")) printJSON({ folder: resolve(folder), files: written, next });
  else
    console.log(
      `Wrote ${written.join(", ")}.\n${isKind(context) ? KIND_NOTE : ""}\nIn ${resolve(folder)}, ${edit}run:\n  ${next.join("\n  ")}`,
    );
  return Promise.resolve(EXIT.ok);
}

export const command: Command = {
  arguments: ["[FOLDER]"],
  description:
    "Writes a Pulumi project that uses the installed package: its program, a stack file with the editor's schema, and policy settings.",
  example: "seedbed init --context kind-kind",
  options: {
    stack: { value: "NAME", description: "The first stack. Default: dev" },
    context: { value: "NAME", description: "The seed's context" },
    kubeconfig: { value: "FILE", description: "The seed's kubeconfig" },
    package: { value: "SOURCE", description: "Seedbed's git URL or tarball, if it is not installed in the folder yet" },
    json: { description: "Print the files and the next commands as JSON" },
  },
  run,
};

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

/** The last two hold keys, under the names that the docs give them. */
const IGNORED = ["node_modules/", "*.kubeconfig", "age.key"];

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

/** The files that must be Seedbed's, by name. */
function projectFiles(stack: string, seed: object): Record<string, string> {
  const runtime = { name: "nodejs", options: { typescript: false } };
  const config = { "seedbed:seed": seed, "seedbed:shoots": { web: { version: SUGGESTED_PATCHES[NEWEST_MINOR] } } };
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

function run({ args: [folder = "."], values, switches }: Invocation): Promise<number> {
  const { stack = "dev", context, kubeconfig } = values;
  if (!isDNSLabel(stack))
    throw new InputError(
      `--stack: ${show(stack)} cannot be part of a namespace's name; use lower-case letters, digits and inner dashes`,
    );
  const has = (name: string) => existsSync(join(folder, name));
  const own = projectFiles(
    stack,
    context || kubeconfig ? { kubeconfig: kubeconfig && resolve(kubeconfig), context } : { context: "my-seed" },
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
  if (
    hasManifest &&
    (JSON.parse(readFileSync(join(folder, "package.json"), "utf8")) as { type?: string }).type === "module"
  )
    throw new InputError(
      'seedbed init: package.json has "type": "module", and the program is CommonJS; remove that, or name another folder',
    );
  const source = values.package && existsSync(values.package) ? `file:${resolve(values.package)}` : values.package;
  const files = {
    ...own,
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
  else console.log(`Wrote ${written.join(", ")}.\n\nIn ${resolve(folder)}, ${edit}run:\n  ${next.join("\n  ")}`);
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

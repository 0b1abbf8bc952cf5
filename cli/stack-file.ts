import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { readFileSync } from "node:fs";
import { basename, dirname, isAbsolute, join } from "node:path";
import { isPrintableKey } from "../components/spec/credentials";
import { LIMITS, structureProblem } from "../components/spec/limits";
import type { StackConfig } from "../components/spec/parse";
import { dotted, type Problem, SpecError, warning } from "../components/spec/problems";
import { descend } from "../components/spec/references";
import { stackConfigOf } from "../components/spec/stack-config";
import { isMap, mapValues } from "../components/spec/values";
import { didYouMean } from "../components/spec/wording";
import { readYaml } from "./yaml";

export interface StackFile {
  readonly stack: string;
  readonly config: StackConfig;
  /** What is wrong or doubtful in the file, short of its config being unreadable. */
  readonly problems: readonly Problem[];
}

const FILE_KEYS = ["config", "encryptionsalt", "secretsprovider", "encryptedkey", "environment"];

const UNREADABLE: Readonly<Partial<Record<string, string>>> = {
  ENOENT: "does not exist; give the path of a Pulumi.<stack>.yaml",
  EISDIR: "is a folder; give the path of a Pulumi.<stack>.yaml",
};

/** Throws a SpecError. */
export function readStackFile(path: string): StackFile {
  const stack = /^Pulumi\.(.+)\.(?:ya?ml|json)$/.exec(basename(path))?.[1] ?? "dev";
  return { stack, ...readStackText(readText(path), path) };
}

/** `path` is for messages. Throws a SpecError. */
export function readStackText(text: string, path: string): Omit<StackFile, "stack"> {
  const { value, warnings: problems } = readYaml(text, path);
  const file = value ?? {};
  if (!isMap(file) || !isMap(file.config ?? {})) {
    throw refusal(
      path,
      "is not a stack file; begin it with `config:`, and put seedbed:seed and seedbed:shoots under that",
    );
  }
  if ("runtime" in file) throw refusal(path, "is a project file; give the path of a Pulumi.<stack>.yaml");
  for (const key of Object.keys(file).filter((name) => !FILE_KEYS.includes(name))) {
    const remedy = /^(seedbed:|seed$|shoots$|credentials$)/.test(key)
      ? "indent it under config"
      : didYouMean(key, FILE_KEYS);
    problems.push({
      path: key.startsWith("seedbed:") || isPrintableKey(key, file[key]) ? dotted("", key) : path,
      message: `Pulumi ignores this top-level key; ${remedy}`,
    });
  }
  if (Object.keys(file).length === 0)
    problems.push(warning(path, "is empty, so deploying it would remove every shoot; see docs/config.md"));
  if (file.environment) {
    const message = "config from Pulumi ESC is not read here; only `pulumi preview` shows its effect";
    problems.push(warning("environment", message));
  }
  const whole = stackConfigOf((file.config ?? {}) as Record<string, unknown>);
  // Aliases, and blocks that are JSON text, have only now shown their size.
  const excess = structureProblem("", whole);
  if (excess) throw new SpecError([excess]);
  const { credentials, ...rest } = whole;
  const config = mapValues(rest, (block, key) => withStandIns(block, dotted("", key), problems));
  locateManifests(config.shoots, dirname(path));
  return { config: { ...config, credentials: pendingCredentials(credentials, problems) }, problems };
}

/** Makes the paths of manifests' files start at the stack file's folder. */
function locateManifests(shoots: unknown, folder: string): void {
  for (const [keys, entry] of descend(shoots)) {
    const isEntry = /^[^/]+\/addons\/(deferredM|m)anifests\/\d+$/.test(keys.join("/"));
    if (
      isEntry &&
      isMap(entry) &&
      !entry.kind &&
      typeof entry.file === "string" &&
      entry.file &&
      !isAbsolute(entry.file)
    )
      entry.file = join(folder, entry.file);
  }
}

function refusal(path: string, message: string): SpecError {
  return new SpecError([{ path, message }]);
}

function readText(path: string): string {
  let bytes: Buffer;
  try {
    bytes = readFileSync(path);
  } catch (error) {
    const { code = "" } = error as NodeJS.ErrnoException;
    throw refusal(path, UNREADABLE[code] ?? `cannot be read (${code}); check the path and its permissions`);
  }
  if (bytes.length > LIMITS.fileBytes) {
    throw refusal(
      path,
      `is larger than ${LIMITS.fileBytes / 2 ** 20} MiB; share settings with anchors, or split the stack`,
    );
  }
  // The web's standard decoding, which like Pulumi heeds a byte-order mark. It marks bad bytes with U+FFFD.
  const text = legacyHookDecode(bytes, "utf-8");
  if (/\ufffd|[^\P{Cc}\t\n\r\x85]/u.test(text))
    throw refusal(path, "is not UTF-8 text, or holds control characters; save it as UTF-8");
  return text;
}

function isEncrypted(value: unknown): boolean {
  return isMap(value) && Object.keys(value).length === 1 && typeof value.secure === "string";
}

/** There is no passphrase here, so an encrypted setting gets a value of the kind that its key suggests. */
function withStandIns(value: unknown, path: string, problems: Problem[]): unknown {
  if (Array.isArray(value)) return value.map((inner, index) => withStandIns(inner, dotted(path, index), problems));
  if (!isMap(value)) return value;
  if (!isEncrypted(value)) return mapValues(value, (inner, key) => withStandIns(inner, dotted(path, key), problems));
  const message =
    "is encrypted, so a stand-in is rendered; once deployed it is in the state and on the seed in clear, since only credentials stay secret";
  if (path !== "seed.kubeconfig") problems.push(warning(path, message));
  return /(url|proxy|endpoint)$/i.test(path) ? "https://encrypted.invalid" : "encrypted";
}

/** An encrypted credential is there, but cannot be judged. */
function pendingCredentials(block: unknown, problems: Problem[]): unknown {
  const oneByOne =
    "is encrypted as a whole, so its keys cannot be seen; set each with `pulumi config set --secret --path credentials.SHOOT.KEY`";
  if (isEncrypted(block)) throw refusal("credentials", oneByOne);
  if (!isMap(block)) return block;
  return mapValues(block, (keys, shoot) => {
    if (isEncrypted(keys)) return "";
    if (!isMap(keys)) return keys;
    return mapValues(keys, (value, key) => {
      if (isEncrypted(value)) return Promise.resolve("");
      const path = dotted("credentials", shoot, key);
      const message = `is in the file in clear; encrypt it with \`pulumi config set --secret --path ${path}\``;
      if (typeof value === "string" && isPrintableKey(shoot, keys) && isPrintableKey(key, value))
        problems.push(warning(path, message));
      return value;
    });
  });
}

/** The files that a stack's config is written in: its own, its profiles and the project's. */
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { readFileSync } from "node:fs";
import { LIMITS } from "../spec/limits";
import { type Problem, SpecError } from "../spec/problems";
import { settingNameOf, stackConfigOf } from "../spec/stack-config";
import { isMap, mapValues } from "../spec/values";
import { readYaml, type Yaml } from "./yaml";

export interface ConfigFile extends Yaml {
  /** As messages name it. */
  readonly path: string;
  readonly bytes: number;
}

/** A value, and where it is written if that is known. */
export interface Given {
  readonly value: unknown;
  readonly file?: ConfigFile;
  /** From the file's top. */
  readonly keys: readonly string[];
  /** It is the project's, which profiles override. */
  readonly isOfProject?: boolean;
}

/** What one file says, by top-level key. */
export type Layer = Readonly<Record<string, Given>>;

const UNREADABLE: Readonly<Partial<Record<string, string>>> = {
  ENOENT: "does not exist; give the path of a Pulumi.<stack>.yaml",
  EISDIR: "is a folder; give the path of a Pulumi.<stack>.yaml",
};

export function refusal(path: string, message: string, place?: string): SpecError {
  return new SpecError([{ path, message, place }]);
}

/** `spent` is the size of the stack's other files. Throws a SpecError. */
export function readConfigFile(path: string, spent = 0): ConfigFile {
  let bytes: Buffer;
  try {
    bytes = readFileSync(path);
  } catch (error) {
    const { code = "" } = error as NodeJS.ErrnoException;
    throw refusal(path, UNREADABLE[code] ?? `cannot be read (${code}); check the path and its permissions`);
  }
  if (spent + bytes.length > LIMITS.fileBytes) {
    const size = `is larger than ${LIMITS.fileBytes / 2 ** 20} MiB${spent > 0 ? ", with the stack's other files" : ""}`;
    throw refusal(path, `${size}; share settings with anchors, or split the stack`);
  }
  // The web's standard decoding, which like Pulumi heeds a byte-order mark. It marks bad bytes with U+FFFD.
  const text = legacyHookDecode(bytes, "utf-8");
  if (/\ufffd|[^\P{Cc}\t\n\r\x85]/u.test(text))
    throw refusal(path, "is not UTF-8 text, or holds control characters; save it as UTF-8");
  return { path, bytes: bytes.length, ...readYaml(text, path) };
}

/** The top level of a stack file or a profile, and what is under `config`. Throws a SpecError. */
export function partsOf({ path, value }: ConfigFile): Record<"top" | "config", Record<string, unknown>> {
  const top = value ?? {};
  const config = isMap(top) ? (top.config ?? {}) : undefined;
  if (!isMap(top) || !isMap(config)) {
    const remedy = "begin it with `config:`, and put seedbed:seed and seedbed:shoots under that";
    throw refusal(path, `is not a stack file; ${remedy}`);
  }
  if ("runtime" in top) throw refusal(path, "is a project file; give the path of a Pulumi.<stack>.yaml");
  return { top, config };
}

/** Throws a SpecError. */
export function layerOf(file: ConfigFile): Layer {
  const { config } = partsOf(file);
  const spelling = new Map(Object.keys(config).map((key) => [settingNameOf(key), key]));
  return mapValues({ ...stackConfigOf(config) }, (value, name) => ({
    value,
    file,
    keys: ["config", spelling.get(name) ?? name],
  }));
}

export function below({ value, file, keys }: Given, key: string): Given {
  return { value: (value as Record<string, unknown>)[key], file, keys: [...keys, key] };
}

/** As `file:line`. */
export function placeIn(file: ConfigFile, keys: readonly string[]): string {
  return `${file.path}:${file.find(keys).line}`;
}

export function placeOf({ file, keys }: Given): string | undefined {
  return file && placeIn(file, keys);
}

export function problemAt(given: Given, path: string, message: string): Problem {
  return { path, message, place: placeOf(given) };
}

export function isEncrypted(value: unknown): boolean {
  return isMap(value) && Object.keys(value).length === 1 && typeof value.secure === "string";
}

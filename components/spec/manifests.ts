/** The user's own objects, written inline or kept in files. */
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { type Document, LineCounter, parseAllDocuments, Schema, visit } from "yaml";
import { z } from "zod";
import { dnsLabel, stringMap, text } from "./fields";
import { LIMITS, structureProblem } from "./limits";
import type { Problem } from "./problems";
import { salvage } from "./salvage";
import { isMap } from "./values";
import { shortenedNumber } from "./wording";

const manifest = z.looseObject({
  apiVersion: text(
    /^([a-z0-9][a-z0-9.-]*\/)?v\d+((alpha|beta)\d+)?$/,
    "is not an API version; write one such as v1 or apps/v1",
  ).describe("The object's API version."),
  kind: text(
    (value) => /^[A-Z][A-Za-z0-9]*$/.test(value) && value !== "List",
    "is not the kind of one object; write one such as ConfigMap",
  ).describe("The object's kind."),
  metadata: z.looseObject({
    name: text(
      (value) => /^[^\s/%]+$/.test(value),
      "is not an object's name; use no spaces, slashes or percent signs",
    ).describe("The object's name."),
    namespace: dnsLabel.optional().describe("The object's namespace, if its kind has one. Default: `default`."),
    labels: stringMap.optional().describe("The object's labels."),
    annotations: stringMap.optional().describe("The object's annotations."),
  }),
});

const inFile = z.strictObject({
  file: z.string().min(1).describe("In place of an object: a file of documents, or a folder of such files."),
});

export const manifestList = z.array(z.union([manifest, inFile]));

export type Manifest = z.output<typeof manifest>;

/** Empty for the core group. */
export function groupOf({ apiVersion }: Pick<Manifest, "apiVersion">): string {
  return apiVersion.includes("/") ? (apiVersion.split("/")[0] ?? "") : "";
}

/** The same whatever the object's API version: `deployment.apps/default/web`. It is in resources' names, so it cannot change. */
export function identityOf(object: Manifest): string {
  const { name, namespace = "default" } = object.metadata;
  return `${[object.kind.toLowerCase(), groupOf(object)].filter(Boolean).join(".")}/${namespace}/${name}`;
}

export interface Listed {
  /** Below `addons`, with the file and line if it comes from one. */
  readonly path: string;
  readonly object: Manifest;
}

type Lists = Readonly<Record<"manifests" | "deferredManifests", z.output<typeof manifestList>>>;

/** With its files read. Paths are relative to `addons`. */
export function readManifests(addons: Lists, list: keyof Lists): { listed: Listed[]; problems: Problem[] } {
  const found = addons[list].flatMap((entry, index) =>
    "kind" in entry ? [{ path: `${list}.${index}`, object: entry }] : readEntry(`${list}.${index}`, entry.file),
  );
  return { listed: found.filter((one) => "object" in one), problems: found.filter((one) => "message" in one) };
}

export function manifestsOf(addons: Lists, ...lists: (keyof Lists)[]): Manifest[] {
  return lists.flatMap((list) => readManifests(addons, list).listed.map(({ object }) => object));
}

function readEntry(path: string, place: string): (Listed | Problem)[] {
  const refuse = (fault: string) => [{ path: `${path}.file`, message: `${resolve(place)} ${fault}` }];
  let texts: [string, string][];
  try {
    const names = statSync(place).isDirectory()
      ? readdirSync(place).filter((name) => /\.(ya?ml|json)$/i.test(name))
      : [""];
    const files = names.sort().map((name) => join(place, name));
    if (files.reduce((sum, file) => sum + statSync(file).size, 0) > LIMITS.manifestBytes)
      return refuse(`holds more than ${LIMITS.manifestBytes / 2 ** 20} MiB; install it as a chart`);
    texts = files.map((file) => [file, legacyHookDecode(readFileSync(file), "utf-8")]);
  } catch (error) {
    return refuse(`cannot be read (${(error as NodeJS.ErrnoException).code}); check the path`);
  }
  const found = texts.flatMap(([file, content]) =>
    documentsIn(content).map((one) => ({ ...one, path: `${path} (${file}:${one.path})` })),
  );
  // An empty list would delete what the file has held.
  return found.length > 0 ? found : refuse("holds no object; remove the entry, or fill the file");
}

/** kubectl reads the booleans and integers of YAML 1.1, but leaves dates and times as text. */
const KUBECTL_TAGS = new Schema({ schema: "yaml-1.1" }).tags.filter(
  ({ tag, format }) => /:(int|bool)$/.test(tag) && format !== "TIME",
);

/** Rules and components each ask, and a file of CRDs takes a second to parse. */
const parsed = new Map<string, (Listed | Problem)[]>();

/** Each has its line as its path. */
function documentsIn(content: string): (Listed | Problem)[] {
  const lineCounter = new LineCounter();
  const found =
    parsed.get(content) ??
    parseAllDocuments(content, {
      schema: "core",
      customTags: (tags) => [...KUBECTL_TAGS, ...tags],
      merge: true,
      stringKeys: true,
      prettyErrors: false,
      lineCounter,
    }).flatMap((document) => objectsIn(document, (offset = 0) => String(lineCounter.linePos(offset).line)));
  parsed.set(content, found);
  return found;
}

function objectsIn(document: Document.Parsed, lineAt: (offset?: number) => string): (Listed | Problem)[] {
  const [error] = document.errors;
  const path = lineAt(error?.pos[0] ?? document.contents?.range[0]);
  // The library's message would quote the text, which may be a Secret's.
  if (error)
    return [{ path, message: `is not valid YAML (${error.code}); check its quotes, brackets and indentation` }];
  const found: (Listed | Problem)[] = [];
  let value: unknown;
  try {
    value = document.toJS();
  } catch {
    return [{ path, message: "has an alias with no anchor, or too many aliases; quote a value that begins with *" }];
  }
  const excess = structureProblem("", value);
  if (excess) return [{ path, message: excess.message }];
  visit(document, {
    Scalar(_, { value: read, source, range }) {
      const message = shortenedNumber(read, source);
      if (message) found.push({ path: lineAt(range?.[0]), message, warning: true });
    },
  });
  const isList = isMap(value) && String(value.kind).endsWith("List") && Array.isArray(value.items);
  for (const item of isList ? (value as { items: unknown[] }).items : value === null ? [] : [value]) {
    const { value: object, problems } = salvage("", manifest, item);
    if (object && problems.length === 0) found.push({ path, object });
    found.push(
      ...problems.map((problem) => ({ path, message: `${problem.path || "the document"} ${problem.message}` })),
    );
  }
  return found;
}

import {
  type ErrorCode,
  isAlias,
  isMap,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  type Node,
  parseAllDocuments,
  type Scalar,
  type YAMLMap,
} from "yaml";
import { LIMITS } from "../components/spec/limits";
import { isMap as isPlainMap } from "../components/spec/values";
import { goTime, plainScalar } from "./yaml-scalars";

/** Names a place, never what is written there: the line may hold a credential. */
export interface Remark {
  readonly line: number;
  readonly message: string;
}

export class YamlError extends Error {
  constructor(readonly remarks: readonly Remark[]) {
    super(remarks.map(({ line, message }) => `line ${line}: ${message}`).join("\n"));
  }
}

const SYNTAX: Readonly<Partial<Record<ErrorCode, string>>> = {
  TAB_AS_INDENT: "a tab indents this line; use spaces",
  BAD_INDENT: "the indentation does not fit, or a bracket is not closed; line up the keys of each block",
  MISSING_CHAR: "a closing quote, a comma, a colon or a space is missing; add it",
  BAD_DQ_ESCAPE: "a backslash in double quotes starts an escape; use single quotes",
  BAD_SCALAR_START: "an unquoted value cannot begin with this character; put it in quotes",
  BLOCK_AS_IMPLICIT_KEY:
    'a line is indented too far, or a value holds ": "; line up the keys, or put the value in quotes',
  MULTILINE_IMPLICIT_KEY: 'a key lacks its ": "; add the colon and the space',
  RESOURCE_EXHAUSTION: `it is nested more than ${LIMITS.depth} levels deep; flatten it`,
};

/** Reads one document as Pulumi does, with its keys sorted. Throws a YamlError. */
export function readYaml(source: string): { value: unknown; warnings: Remark[] } {
  const text = source.replace(/\r\n?/g, "\n");
  refuseDeepNesting(text);
  const lineCounter = new LineCounter();
  const lineAt = (offset = 0) => lineCounter.linePos(offset).line;
  // The library's own checks of keys and aliases take quadratic time, so `Reader` makes them.
  const documents = parseAllDocuments(text, {
    schema: "failsafe",
    uniqueKeys: false,
    prettyErrors: false,
    lineCounter,
  });
  const [error] = documents.flatMap(({ errors }) => errors);
  if (error) throw new YamlError([syntaxRemark(error.code, text, lineAt(error.pos[0]))]);
  const second = documents.slice(1).find(({ contents }) => contents && !(isScalar(contents) && contents.source === ""));
  if (second) {
    throw new YamlError([
      {
        line: lineAt(second.range[0]),
        message: "a second document begins here, and Pulumi would ignore it; remove the ---",
      },
    ]);
  }
  const reader = new Reader(lineAt);
  const { value } = reader.read(documents[0]?.contents, 0);
  if (reader.errors.length > 0) throw new YamlError(reader.errors);
  return { value, warnings: reader.warnings };
}

function syntaxRemark(code: ErrorCode, text: string, line: number): Remark {
  if (text.split("\n")[line - 1]?.includes("\u00a0")) {
    return { line, message: "this line has a no-break space, as text pasted from a web page does; type a plain one" };
  }
  return { line, message: SYNTAX[code] ?? "this is not valid YAML; check its quotes, brackets and indentation" };
}

/** Before parsing, which takes long over a megabyte of brackets or of `- - -`. */
function refuseDeepNesting(text: string): void {
  let [depth, marks, line] = [0, 0, 1];
  for (const token of new Lexer().lex(text)) {
    if (token === "[" || token === "{") depth++;
    else if (token === "]" || token === "}") depth--;
    else if (token === "-" || token === "?") marks += Number(depth === 0);
    else if (token.includes("\n")) [marks, line] = [0, line + token.split("\n").length - 1];
    if (depth < -LIMITS.depth)
      throw new YamlError([{ line, message: "brackets are closed that were not opened; remove them" }]);
    if (depth + marks > LIMITS.depth) throw new YamlError([{ line, message: SYNTAX.RESOURCE_EXHAUSTION ?? "" }]);
  }
}

/** A value, with the size and height that it has once its aliases are expanded. */
interface Read {
  readonly value: unknown;
  readonly size: number;
  readonly height: number;
}

class Reader {
  readonly errors: Remark[] = [];
  readonly warnings: Remark[] = [];
  private readonly anchors = new Map<string, Read>();

  constructor(private readonly lineAt: (offset?: number) => number) {}

  read(node: unknown, depth: number): Read {
    if (depth > LIMITS.depth) this.stop(node, SYNTAX.RESOURCE_EXHAUSTION ?? "");
    if (isAlias(node)) {
      return (
        this.anchors.get(node.source) ??
        this.stop(
          node,
          "an alias has no complete anchor above it; define the anchor first, or quote a value that begins with *",
        )
      );
    }
    if (!isScalar(node) && !isSeq(node) && !isMap(node)) return { value: null, size: 1, height: 0 };
    if (node.anchor) this.anchors.delete(node.anchor);
    const read = isScalar(node)
      ? { value: this.scalar(node), size: 1, height: 0 }
      : isSeq(node)
        ? this.list(node.items, depth)
        : this.map(node, depth);
    if (read.size > LIMITS.values) {
      this.stop(
        node,
        `with its aliases expanded, this holds more than ${LIMITS.values} values; use fewer, or split the stack`,
      );
    }
    if (read.height > LIMITS.depth) this.stop(node, SYNTAX.RESOURCE_EXHAUSTION ?? "");
    if (node.anchor) this.anchors.set(node.anchor, read);
    return read;
  }

  private scalar(node: Scalar): unknown {
    const text = node.source ?? "";
    const tag = node.tag?.replace("tag:yaml.org,2002:", "");
    if (tag === "str" || (tag === undefined && node.type !== "PLAIN")) return text;
    if (tag !== undefined && !["int", "float", "bool", "null"].includes(tag)) {
      this.errors.push(this.remark(node, "a value that begins with ! is a tag; put it in quotes"));
    }
    if (goTime(text))
      this.warnings.push(
        this.remark(node, 'Pulumi rewrites an unquoted date, as "2026-12-01 00:00:00 +0000 UTC"; put it in quotes'),
      );
    const value = plainScalar(text);
    if (Number.isNaN(value))
      this.errors.push(this.remark(node, "Pulumi cannot pass on an infinite or undefined number; put it in quotes"));
    return value;
  }

  private list(items: readonly unknown[], depth: number): Read {
    const reads = items.map((item) => this.read(item, depth + 1));
    return holding(
      reads.map(({ value }) => value),
      reads,
    );
  }

  private map({ items }: YAMLMap, depth: number): Read {
    const [own, merged] = [new Map<string, unknown>(), new Map<string, unknown>()];
    const lines = new Map<string, number>();
    const reads = items.map(({ key: keyNode, value: valueNode }) => {
      const key = this.read(keyNode, depth + 1).value;
      const read = this.read(valueNode, depth + 1);
      if (typeof key === "object") {
        this.stop(
          keyNode ?? valueNode,
          "a key is empty, or is a list or map, as in a {{ template }} that was not filled in; write a name",
        );
      }
      const name = String(key);
      if (lines.has(name))
        this.errors.push(this.remark(keyNode, `this key is already on line ${lines.get(name)}; merge the two`));
      lines.set(name, this.remark(keyNode, "").line);
      if (name !== "<<" || (keyNode as Scalar).type !== "PLAIN") own.set(name, read.value);
      else this.merge(read, keyNode, merged);
      return read;
    });
    // Pulumi hands a program its config with the keys sorted.
    return holding(Object.fromEntries([...new Map([...merged, ...own])].sort(([a], [b]) => (a < b ? -1 : 1))), reads);
  }

  /** Of several maps, the first that has a key gives its value. */
  private merge({ value }: Read, keyNode: unknown, into: Map<string, unknown>): void {
    for (const source of [value].flat().reverse()) {
      if (!isPlainMap(source)) this.stop(keyNode, "<< takes a map or a list of maps; give it an alias of one");
      for (const [key, inner] of Object.entries(source)) into.set(key, inner);
    }
  }

  private remark(node: unknown, message: string): Remark {
    return { line: this.lineAt((node as Node | null)?.range?.[0]), message };
  }

  private stop(node: unknown, message: string): never {
    throw new YamlError([...this.errors, this.remark(node, message)]);
  }
}

function holding(value: unknown, parts: readonly Read[]): Read {
  return {
    value,
    size: parts.reduce((sum, { size }) => sum + size, 1),
    height: parts.reduce((most, { height }) => Math.max(most, height), 0) + 1,
  };
}

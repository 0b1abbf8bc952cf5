/** etcd's API through its JSON gateway, which needs no client library. Keys and values are in base64, numbers in text. */
import * as http from "node:http";
import * as https from "node:https";
import { json } from "node:stream/consumers";

export interface KeyValue {
  readonly key: string;
  /** Missing if it is empty. */
  readonly value?: string;
  readonly mod_revision: string;
  readonly lease?: string;
}

export interface Range {
  readonly header: { readonly cluster_id: string; readonly revision: string };
  readonly kvs?: readonly KeyValue[];
  readonly count?: string;
  readonly more?: boolean;
}

export interface WatchResponse {
  readonly events?: readonly { readonly type?: "DELETE"; readonly kv: KeyValue }[];
  /** The next response goes on with these events, perhaps in the middle of a revision. */
  readonly fragment?: boolean;
  readonly canceled?: boolean;
  readonly cancel_reason?: string;
  readonly compact_revision?: string;
}

const CALL_TIMEOUT_MS = 30_000;
/** Values have up to 1.5 MB each. */
const PAGE = 20;

export const encode = (bytes: string | Uint8Array) => Buffer.from(bytes).toString("base64");
export const decode = (base64 = "") => Buffer.from(base64, "base64");

/** The range of all keys in a folder, whose name ends in a slash. */
export function under(folder: string): { key: string; range_end: string } {
  return { key: encode(folder), range_end: encode(`${folder.slice(0, -1)}0`) };
}

export class Etcd {
  constructor(
    readonly url: string,
    private readonly tls: https.RequestOptions = {},
  ) {}

  async call<T>(method: string, request: object): Promise<T> {
    return (await json(await this.post(method, request, AbortSignal.timeout(CALL_TIMEOUT_MS)))) as T;
  }

  async put(key: string, value: string): Promise<void> {
    await this.call("kv/put", { key: encode(key), value: encode(value) });
  }

  /** Every key in a folder, at a revision or now. */
  async *scan(folder: string, revision?: number): AsyncGenerator<KeyValue> {
    for (let range = under(folder); ;) {
      const { kvs = [], more } = await this.call<Range>("kv/range", { ...range, revision, limit: PAGE });
      yield* kvs;
      if (!more) return;
      range = { ...range, key: encode(Buffer.concat([decode(kvs.at(-1)?.key), Buffer.of(0)])) };
    }
  }

  /** Every change from a revision on. It ends only with an error, and reads no faster than its caller. */
  async *watch(revision: number, signal: AbortSignal): AsyncGenerator<WatchResponse> {
    const everything = { key: encode("\0"), range_end: encode("\0"), start_revision: revision, fragment: true };
    yield* this.stream("watch", { create_request: everything }, signal);
    throw new Error("etcd ended the watch");
  }

  /** The answers to a call that has many. */
  async *stream<T>(method: string, request: object, signal?: AbortSignal): AsyncGenerator<T> {
    let rest = "";
    for await (const chunk of (await this.post(method, request, signal)).setEncoding("utf8")) {
      const lines = (chunk as string).split("\n");
      lines[0] = rest + lines[0];
      rest = lines.pop() ?? "";
      for (const line of lines) {
        const { result, error } = JSON.parse(line) as { result?: T; error?: { message: string } };
        if (!result) throw new Error(`etcd ended the ${method}: ${error?.message}`);
        yield result;
      }
    }
  }

  private async post(method: string, request: object, signal?: AbortSignal): Promise<http.IncomingMessage> {
    const client = this.url.startsWith("https:") ? https : http;
    const response = await new Promise<http.IncomingMessage>((resolve, reject) => {
      client
        .request(`${this.url}/v3/${method}`, { ...this.tls, method: "POST", signal }, resolve)
        .on("error", reject)
        .end(JSON.stringify(request));
    });
    if (response.statusCode === 200) return response;
    throw new Error(`etcd answers ${response.statusCode}: ${((await json(response)) as { message?: string }).message}`);
  }
}

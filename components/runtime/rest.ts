import * as http from "node:http";
import * as https from "node:https";
import { setTimeout as sleep } from "node:timers/promises";
import type { Authorization, Login } from "./kubeconfig";

export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export type Selector = Readonly<Record<string, string>>;

const REQUEST_TIMEOUT_MS = 15_000;
const PATCH_TYPES: Readonly<Record<string, string>> = { PATCH: "merge-patch+json", APPLY: "apply-patch+yaml" };
/** As many as kubectl makes. */
const RETRIES = 10;
/** Callers take an empty text for success. */
export const NO_REASON = "it failed, and gave no reason";
/** The client library makes an agent, and so a TLS handshake, for every request. */
const KEEP_ALIVE = new https.Agent({ keepAlive: true, timeout: 2000 });

/** Requests by path. `KubeApi` makes the paths, except for kinds that only a cluster's discovery knows. */
export class Rest<Way extends Pick<Login, "server" | "authorize"> = Login> {
  constructor(readonly login: Way) {}

  /** The object at a path, or undefined if there is none. */
  async get<T>(path: string): Promise<T | undefined> {
    try {
      return await this.send<T>("GET", path);
    } catch (error) {
      if (error instanceof ApiError && error.status === 404) return undefined;
      throw error;
    }
  }

  /** Every object of a collection, page by page; none if the kind does not exist. */
  async list<T>(path: string, labels?: Selector, fields?: Selector): Promise<T[]> {
    const items: T[] = [];
    for await (const item of this.each<T>(path, labels, fields)) items.push(item);
    return items;
  }

  /** Likewise, with only one page in memory. */
  async *each<T>(path: string, labels: Selector = {}, fields: Selector = {}): AsyncGenerator<T> {
    const [labelSelector = "", fieldSelector = ""] = [labels, fields].map((selector) =>
      Object.entries(selector)
        .map(([key, value]) => `${key}=${value}`)
        .join(","),
    );
    let next = "";
    do {
      const query = new URLSearchParams({ labelSelector, fieldSelector, limit: "250", continue: next });
      const page = await this.get<{ items: T[] | null; metadata: { continue?: string } }>(
        `${path}?${query.toString()}`,
      );
      yield* page?.items ?? [];
      next = page?.metadata.continue ?? "";
    } while (next);
  }

  /** A PATCH is a JSON merge patch, and an APPLY a server-side apply. */
  async send<T>(
    method: "GET" | "POST" | "PUT" | "PATCH" | "APPLY" | "DELETE",
    path: string,
    body?: unknown,
  ): Promise<T> {
    return JSON.parse(await this.text(path, method, body)) as T;
  }

  /** Asks again when a busy server says when to, and once with a plugin's new credential after a 401. */
  async text(path: string, method = "GET", body?: unknown): Promise<string> {
    const url = new URL(this.login.server + path);
    for (let retries = 0, isRenewed = false; ; retries++) {
      const { options, forget } = await this.login.authorize();
      const { status, retryAfter, text } = await exchange(url, { ...options, method }, body);
      if (status < 300) return text;
      if (status === 401 && forget && !isRenewed) {
        forget();
        isRenewed = true;
      } else if ((status === 429 || status >= 500) && retryAfter >= 0 && retries < RETRIES) {
        await sleep(Math.min(retryAfter * 1000, REQUEST_TIMEOUT_MS));
      } else {
        throw new ApiError(status, `${method} ${url.pathname}: ${status} ${statusMessage(text)}`);
      }
    }
  }
}

async function exchange(url: URL, { headers, agent, ...rest }: Authorization["options"], body: unknown) {
  const patch = PATCH_TYPES[rest.method ?? ""];
  const type = `application/${patch ?? "json"}`;
  const signal = AbortSignal.timeout(REQUEST_TIMEOUT_MS);
  const options = {
    ...rest,
    ...(patch && { method: "PATCH" }),
    headers: { ...headers, "content-type": type, "user-agent": "seedbed" },
    agent: agent?.constructor === https.Agent ? KEEP_ALIVE : agent,
    signal,
    // For a proxy that stays silent: the signal does nothing until there is a tunnel.
    timeout: REQUEST_TIMEOUT_MS,
  };
  try {
    const response = await new Promise<http.IncomingMessage>((resolve, reject) => {
      const request = (url.protocol === "http:" ? http : https).request(url, options, resolve);
      request.on("error", reject).end(body === undefined ? undefined : JSON.stringify(body));
    });
    const text = Buffer.concat((await response.toArray()) as Buffer[]).toString();
    return { status: response.statusCode ?? 0, retryAfter: Number(response.headers["retry-after"]), text };
  } catch (error) {
    throw new Error(signal.aborted ? `${url.host} did not answer in time` : messageOf(error));
  }
}

/** Never empty. Node reports a name whose addresses all fail as an AggregateError with no message of its own. */
export function messageOf(error: unknown): string {
  if (error instanceof AggregateError && error.errors.length > 0) return error.errors.map(messageOf).join("; ");
  return (error instanceof Error ? error.message : String(error)) || NO_REASON;
}

function statusMessage(body: string): string {
  try {
    return (JSON.parse(body) as { message?: string }).message ?? "";
  } catch {
    return body.slice(0, 200).trim();
  }
}

import * as http from "node:http";
import * as https from "node:https";
import { setTimeout as sleep } from "node:timers/promises";
import { type Authorization, type Connection, loadKubeconfig, type Login } from "./kubeconfig";

export type { Connection };

export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** For the `catch` of a write that has nothing left to do if its object is gone. */
export function unlessGone(error: unknown): void {
  if (!(error instanceof ApiError && error.status === 404)) throw error;
}

const REQUEST_TIMEOUT_MS = 15_000;
/** As many as kubectl makes. */
const RETRIES = 10;
/** Callers take an empty text for success. */
const NO_REASON = "it failed, and gave no reason";
/** The client library makes an agent, and so a TLS handshake, for every request. */
const KEEP_ALIVE = new https.Agent({ keepAlive: true, timeout: 2000 });

/** A cluster's REST API, for what the Pulumi provider cannot do: reading live state and waiting on it. */
export class KubeApi {
  private static readonly known = new Map<string, Promise<KubeApi>>();

  private constructor(readonly login: Login) {}

  /** Connections are shared, so that a credential plugin runs once. */
  static connect(connection: Connection): Promise<KubeApi> {
    const key = JSON.stringify([connection.kubeconfig, connection.context]);
    const api = KubeApi.known.get(key) ?? loadKubeconfig(connection).then((login) => new KubeApi(login));
    KubeApi.known.set(key, api);
    return api;
  }

  get context(): string {
    return this.login.context;
  }

  get server(): string {
    return this.login.server;
  }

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
  async list<T>(path: string, labels: Readonly<Record<string, string>> = {}): Promise<T[]> {
    const labelSelector = Object.entries(labels)
      .map(([key, value]) => `${key}=${value}`)
      .join(",");
    const items: T[] = [];
    let next = "";
    do {
      const query = new URLSearchParams({ labelSelector, limit: "250", continue: next });
      const page = await this.get<{ items: T[] | null; metadata: { continue?: string } }>(
        `${path}?${query.toString()}`,
      );
      items.push(...(page?.items ?? []));
      next = page?.metadata.continue ?? "";
    } while (next);
    return items;
  }

  /** A PATCH is a JSON merge patch. */
  async send<T>(method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE", path: string, body?: unknown): Promise<T> {
    return JSON.parse(await this.text(path, method, body)) as T;
  }

  /** Asks again when a busy server says when to, and once with a plugin's new credential after a 401. */
  async text(path: string, method = "GET", body?: unknown): Promise<string> {
    const url = new URL(this.server + path);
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
  const type = rest.method === "PATCH" ? "application/merge-patch+json" : "application/json";
  const signal = AbortSignal.timeout(REQUEST_TIMEOUT_MS);
  const options = {
    ...rest,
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
function messageOf(error: unknown): string {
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

/** Thrown by a check to end the wait at once. */
export class Hopeless extends Error {}

/**
 * Repeats a check until it returns undefined. Anything else, or an error, says what is still missing.
 * Resolves with the last such text if the time runs out, and with undefined on success.
 */
export async function waitUntil(
  seconds: number,
  check: () => Promise<string | undefined>,
): Promise<string | undefined> {
  const started = Date.now();
  for (;;) {
    let missing: string | undefined;
    try {
      missing = await check();
    } catch (error) {
      missing = messageOf(error);
      if (error instanceof Hopeless) return missing;
    }
    const elapsed = Date.now() - started;
    if (missing === undefined) return undefined;
    if (elapsed > seconds * 1000) return missing || NO_REASON;
    await sleep(Math.min(200 + elapsed / 50, 2000));
  }
}

/** What a copy and its maker must agree on. */
import type { Served } from "../../components/runtime/discovery";

/** Where the pod has the program, `copy.js`, and its `order.json`. */
export const ORDER_FOLDER = "/etc/copy";
export const REHEARSAL_FILES = { snapshot: "/work/snapshot.db", encryption: "/etc/encryption/config.yaml" } as const;
/** On the pod's loopback. */
export const FRONT_PORT = 2383;
export const STATE_PATH = "/seedbed/state";
export const SNAPSHOT_PATH = "/seedbed/snapshot";
/** A copy ends when its maker has not asked for its state for so long. */
export const ABANDONED_SECONDS = 45;

/** On an object that `seedbed undelete` has created, until it has its owners again, so that a second call knows it for its own. Its value is the old UID. */
export const UNFINISHED = "seedbed.io/undeleting";

/** A program of Kubernetes, as a pod would run it. */
export interface Program {
  readonly binary: string;
  readonly args: readonly string[];
  /** By the path that the arguments, or other files, know them by. */
  readonly files?: Readonly<Record<string, string>>;
}

export interface Order<Request> {
  readonly request: Request;
  readonly apiServer: Program;
  /** Made for this copy alone. It serves TLS and signs tokens. */
  readonly pair: { readonly certificate: string; readonly privateKey: string };
}

/** Times are in milliseconds, by the seed's clock. */
interface FromBucket {
  /** The SHA-256 of the only token that the front takes. */
  readonly tokenHash: string;
  readonly shoot: string;
  /** `running` has the copy wait for the writes that the log has yet to store. `off` is for snapshots only. */
  readonly log: "running" | "stopped" | "off";
  readonly now: number;
}

/** As a user names it. */
export interface NamedObject {
  readonly kind: string;
  readonly name: string;
  readonly namespace: string;
}

export interface DeletedObject {
  readonly served: Served;
  readonly namespace?: string;
  readonly name: string;
  /** Of the object that has its name now. */
  readonly successor?: { readonly uid: string; readonly created: number };
}

export interface Questions {
  past: { readonly at: number };
  deletion: DeletedObject;
  history: { readonly since: number; readonly namespace?: string; readonly object?: NamedObject };
}

export type Asked = { [Task in keyof Questions]: FromBucket & Questions[Task] & { readonly task: Task } };

export interface Moment {
  /** Of the last write that the copy holds. */
  readonly time: string;
  readonly notes: readonly string[];
}

export interface ObjectChange {
  readonly time: string;
  readonly action: "created" | "changed" | "deleted";
  readonly kind: string;
  /** Empty for an object of the whole cluster. */
  readonly namespace: string;
  readonly name: string;
  /** The field manager. Nothing stored tells who deleted an object, or who only removed a field. */
  readonly manager?: string;
  /** Without the log, all that is known is that it happened between this and `time`. */
  readonly after?: string;
  /** For the history of one object. A Secret's values are masked. */
  readonly versions?: { readonly old?: object; readonly new?: object };
}

export interface Answers {
  past: Moment;
  deletion: Moment;
  history: { readonly since: string; readonly changes: ObjectChange[]; readonly notes: readonly string[] };
}

export interface State<Answer = unknown> {
  readonly progress?: string;
  readonly answer?: Answer;
  readonly error?: string;
  /** The error is about what was asked, and not about the backups. */
  readonly isRefusal?: boolean;
}

/** What was asked cannot be had. */
export class Refusal extends Error {}

/** What a copy that is made from the bucket can be asked. */
import { objectsOf, preferred, resourceOf } from "../../components/runtime/discovery";
import { isKeyCopy, KEYS } from "../layout";
import { reasonOf } from "../programs";
import { type ApiServer, kindsOf } from "./api-server";
import type { Backups } from "./backups";
import { beforeDeletion } from "./deletion";
import { history } from "./history";
import type { Answers, Asked, Questions } from "./order";
import { StartFailure } from "./process";
import { catchUp, spansIn, targetFor } from "./spans";

/** Gives the maker the answer, and the API server if there is one to read. Returns when the maker has gone. */
export type Serve = (answer: Answers[keyof Answers], api?: ApiServer) => Promise<void>;

export async function answer(backups: Backups, asked: Asked[keyof Questions], serve: Serve): Promise<void> {
  if (asked.log === "running") {
    backups.report("waiting for the log to store the newest writes");
    await catchUp(backups.bucket, asked.task === "past" ? asked.at : asked.now);
  }
  const spans = await spansIn(backups.bucket);
  if (asked.task === "history") return serve(await history(backups, spans, asked));
  if (asked.task === "deletion") return beforeDeletion(backups, spans, asked, (api, moment) => serve(moment, api));
  const { target, notes } = targetFor(spans, asked.at, asked.log);
  return backups.withData(target, (etcd, { time, warnings }) =>
    backups.withApiServer(etcd, async (api) => {
      await kindsOf(api);
      await serve({ time, notes: [...notes, ...warnings] }, api);
    }),
  );
}

export interface Verification {
  readonly task: "verify";
  readonly target: string;
}

/** Restores, decrypts, starts an API server on the result, and lists every kind. */
export async function verify(backups: Backups, { target }: Verification, copiesKeys: boolean) {
  const began = Date.now();
  const lacksKeyCopy = copiesKeys && !(await backups.bucket.list(KEYS)).some(isKeyCopy);
  return backups.withData(target, async (etcd, restored) => {
    const { kinds, unlisted, faults } = await backups.withApiServer(etcd, listAll).catch((error: unknown) => {
      throw error instanceof StartFailure ? new Error(`no API server starts on it: ${error.message}`) : error;
    });
    const seconds = Math.round((Date.now() - began) / 100) / 10;
    return { ...restored, warnings: [...restored.warnings, ...faults], kinds, unlisted, lacksKeyCopy, seconds };
  });
}

export type Verified = Awaited<ReturnType<typeof verify>>;

async function listAll(api: ApiServer) {
  const { all, needWebhook } = await kindsOf(api);
  const result = { kinds: 0, unlisted: [] as string[], faults: [] as string[] };
  for (const served of preferred(all)) {
    try {
      for await (const object of objectsOf(api.rest, served)) void object;
      result.kinds++;
    } catch (error) {
      if (needWebhook.has(resourceOf(served))) result.unlisted.push(resourceOf(served));
      else result.faults.push(`${resourceOf(served)} cannot be listed: ${reasonOf(error)}`);
    }
  }
  return result;
}

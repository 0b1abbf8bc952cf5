import type { Bucket } from "./bucket";
import {
  fileOf,
  isBackup,
  isUploaded,
  logFolderOf,
  manifestOf,
  segmentName,
  segmentsIn,
  type Snapshot,
  undoMarkOf,
} from "./layout";
import type { Keep, Settings } from "./settings";

const DAY_MS = 86_400_000;
/** A snapshot may come from a member that lags, and the log's times from another node's clock. */
const LOG_MARGIN_MS = 300_000;

/** What the snapshots of one period have in common, in UTC. Weeks begin on Monday, and 1970 began on a Thursday. */
const PERIODS: Record<keyof Keep, (snapshot: Snapshot) => string | number> = {
  last: ({ name }) => name,
  hourly: ({ name }) => name.slice(0, 13),
  daily: ({ name }) => name.slice(0, 10),
  weekly: ({ time }) => Math.floor((time / DAY_MS + 3) / 7),
  monthly: ({ name }) => name.slice(0, 7),
};

/** Those that stay, of snapshots given newest first. A period without one does not count, so a pause expires nothing. */
export function keptBy(keep: Keep, snapshots: readonly Snapshot[]): Snapshot[] {
  const kept = Object.entries(PERIODS).flatMap(([tier, periodOf]) =>
    snapshots
      .filter((snapshot, index) => index === 0 || periodOf(snapshot) !== periodOf(snapshots[index - 1] ?? snapshot))
      .slice(0, keep[tier as keyof Keep] ?? 0),
  );
  return snapshots.filter((snapshot, index) => index === 0 || kept.includes(snapshot));
}

/**
 * Deletes what `keep` does not cover, after `saved` was stored. It counts and deletes within that one's history only, so an
 * empty etcd, or another shoot in the same folder, never pushes out good snapshots. Returns the names of the deleted ones.
 */
export async function prune(
  bucket: Bucket,
  all: readonly Snapshot[],
  saved: Required<Pick<Snapshot, "name" | "history">>,
  { keep, pinned }: Pick<Settings, "keep" | "pinned">,
): Promise<string[]> {
  const own = all.filter(({ history }) => history === saved.history);
  const whole = own.filter(isBackup);
  if (!whole.some(({ name }) => name === saved.name)) throw new Error(`the bucket does not list ${saved.name}`);
  const stays = [saved.name, pinned, ...keptBy(keep, whole).map(({ name }) => name)];
  const recent = keptBy({ last: keep.last, hourly: keep.hourly }, whole).at(-1)?.time ?? 0;
  // A recent manifest without its file may belong to an upload that still runs, and an undo snapshot to a restore.
  const old = own.filter((one) => !stays.includes(one.name) && (isBackup(one) || one.time < recent - DAY_MS));
  await bucket.remove("", old.filter(isUploaded).map(fileOf));
  await bucket.remove("", [...old.map(manifestOf), ...old.filter(({ undoes }) => undoes).map(undoMarkOf)]);

  const folder = logFolderOf(saved.history);
  const expired = segmentsIn(await bucket.list(folder)).filter(({ time }) => time < recent - LOG_MARGIN_MS);
  await bucket.remove(folder, expired.map(segmentName));
  return old.map(({ name }) => name);
}

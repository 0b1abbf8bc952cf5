/** What `seedbed undelete` tells its user. */
import { listed } from "../../components/kubernetes/names";
import { describe } from "../../components/runtime/discovery";
import { table } from "../table";
import type { Item } from "./plan";

const rowOf = ({ object, notes }: Item) => [describe(object), notes.join("; ")];
const section = (title: string, rows: readonly string[][]) =>
  rows.length > 0 ? [`\n${title}`, table(rows, "  ")] : [];
const isWork = ({ fate }: Item) => fate === "create" || fate === "finish";

export function describePlan(items: readonly Item[]): string {
  const left = items.filter(({ fate, isLost }) => fate === "leave" && !isLost);
  const byReason = [...new Set(left.map(({ notes }) => notes.join()))].map((reason) => {
    const names = left.filter(({ notes }) => notes.join() === reason).map(({ object }) => describe(object));
    return [`${listed(names)}: ${reason}`];
  });
  return [
    ...section("To create:", items.filter(({ fate, isLost }) => fate === "create" && !isLost).map(rowOf)),
    ...section("To finish, from an earlier call:", items.filter(({ fate }) => fate === "finish").map(rowOf)),
    ...section("Left out:", byReason),
    ...section("Cannot be created yet:", items.filter(({ fate }) => fate === "blocked").map(rowOf)),
    ...section("LOST:", items.filter(({ isLost }) => isLost).map(rowOf)),
    "",
  ].join("\n");
}

export function reportOf(items: readonly Item[], failures: ReadonlyMap<Item, string>, hasWritten: boolean) {
  const objects = items.map((item) => {
    const { kind, metadata } = item.object;
    const { fate, notes, isLost = false } = item;
    return {
      kind,
      namespace: metadata.namespace ?? "",
      name: metadata.name,
      fate,
      lost: isLost,
      notes,
      error: failures.get(item),
    };
  });
  const failed = section(
    "Failed:",
    [...failures].map(([{ object }, reason]) => [describe(object), reason]),
  );
  const isWhole = failures.size === 0 && !items.some(({ fate }) => fate === "blocked");
  const [work, lost] = [items.filter(isWork).length, items.filter(({ isLost }) => isLost).length];
  const outcome = hasWritten
    ? `Brought back ${work - failures.size} of ${work} objects${lost > 0 ? `; the disks of ${lost} are lost` : ""}.`
    : work > 0
      ? "Nothing was written. Add --yes to bring this back."
      : "There is nothing to bring back.";
  const summary = [...failed, outcome, ...(isWhole ? [] : ["Remove the causes, and run this again."])].join("\n");
  return { json: { written: hasWritten, objects }, summary, isWhole };
}

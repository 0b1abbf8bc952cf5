import { parseArgs } from "node:util";
import { backups } from "./backups";
import { create, dayTwo } from "./deploying";
import { footprint } from "./footprint";
import { hosts } from "./hosts";
import { reconcile } from "./reconciling";
import { check, manifests, render } from "./rendering";
import { formatRow, HEADER, isMet, type Row } from "./report";
import { router } from "./router";
import { scale } from "./scale";
import { Stack } from "./stack";
import { unchanged } from "./unchanged";
import { undelete } from "./undeleting";

type Part = (runs: number, system: Stack) => Promise<Row[]>;

const PARTS: Record<string, Part> = {
  create,
  unchanged,
  render,
  manifests,
  check,
  footprint,
  "day-two": dayTwo,
  reconcile,
  scale,
  backups,
  undelete,
  router,
  hosts,
};

async function main(): Promise<number> {
  const { values, positionals } = parseArgs({
    options: { runs: { type: "string", default: "3" }, help: { type: "boolean" } },
    allowPositionals: true,
  });
  const runs = Number(values.runs);
  const parts = (positionals.length > 0 ? positionals : Object.keys(PARTS)).map((name) => PARTS[name]);
  if (values.help || !(runs >= 1) || parts.includes(undefined)) {
    console.error(
      `Usage: npm run bench -- [--runs N] [${Object.keys(PARTS).join("|")}]...\nExample: npm run bench -- --runs 5 create`,
    );
    return values.help ? 0 : 2;
  }
  return Stack.with(undefined, async (system) => {
    await system.change("up");
    console.log(HEADER);
    let allMet = true;
    for (const part of parts) {
      const rows = (await part?.(runs, system)) ?? [];
      console.log(rows.map(formatRow).join("\n"));
      allMet &&= rows.every(isMet);
    }
    return allMet ? 0 : 1;
  });
}

void main().then((status) => (process.exitCode = status));

import pLimit from "p-limit";
import { KubeApi } from "../components/runtime/api";
import { TO_DELETE } from "../components/summary/deletions";
import { type Command, EXIT, printJSON } from "./command";
import { adminOf, readShoots, shootNamed } from "./deployed";
import { CONFIG_FILE_OPTION, refuseOneAmongAll, STACK_OPTIONS, stackNames } from "./pulumi";
import type { ComponentHealth } from "./health/components";
import { fleetHealth, SHOOTS_AT_ONCE, type StackHealth } from "./health/fleet";
import { shootHealth, type ShootHealth } from "./health/shoot";
import { askSlowness } from "./health/slowness";
import { nextMinorOf } from "./health/upgrade";
import type { DeployedShoot } from "./state";
import { table } from "./table";

type Row = [label: string, text: string];

export function exitStatusOf(shoots: readonly ShootHealth[]): number {
  if (shoots.some(({ state }) => state === "unhealthy")) return EXIT.failed;
  return shoots.some(({ state }) => state === "unknown") ? EXIT.unavailable : EXIT.ok;
}

export function describeShoot(shoot: ShootHealth, now: Date): string {
  const { version, nodes, nextExpiry } = shoot;
  const { running, wanted, emulated } = version;
  const shown = running === wanted ? wanted : `${running ?? "none known"}, with ${wanted} asked for`;
  const rows: Row[] = [
    ["version", emulated ? `${shown}, acting as ${emulated}` : shown],
    ...nextMinorRows(shoot),
    ["endpoint", shoot.endpoint ?? "none yet"],
    ["namespace", shoot.namespace],
    ["nodes", nodes ? `${nodes.ready} of ${nodes.total} ready` : shoot.state === "hibernated" ? "none" : "unknown"],
    ["next expiry", nextExpiry ? `${when(nextExpiry.at, now)}, certificate ${nextExpiry.certificate}` : "unknown"],
    ["last backup", lastBackup(shoot, now)],
    ...(shoot.isProtected ? rowsOf("protected", TO_DELETE) : []),
    ...unattendedRows(shoot, now),
    ...shoot.rotations.map(({ key, generation, phase }): Row => [
      "rotation",
      `${key} to generation ${generation}, in phase ${phase}`,
    ]),
    ...shoot.next.flatMap((step) => rowsOf("next", step)),
    ...shoot.components.flatMap(componentRows),
    ...(shoot.slow ?? []).flatMap((cause) => rowsOf("slow", cause)),
    ...shoot.problems.flatMap((problem) => rowsOf("problem", problem)),
  ];
  return `${shoot.name}: ${shoot.state}\n${table(rows, "  ")}\n`;
}

function nextMinorRows({ nextMinor }: ShootHealth): Row[] {
  if (!nextMinor) return [];
  const { minor, obstacles } = nextMinor;
  return rowsOf(
    `before ${minor}`,
    obstacles.join("\n") || "nothing is known to be in the way; `seedbed rehearse` tries it",
  );
}

/** It reads much of the shoot, so `--all` goes without. */
async function inDepth(shoot: DeployedShoot, health: ShootHealth): Promise<ShootHealth> {
  if (!health.nodes || !shoot.seed) return health;
  const [seed, api] = await Promise.all([KubeApi.connect(shoot.seed), KubeApi.connect(adminOf(shoot))]);
  const [nextMinor, slow] = await Promise.all([
    nextMinorOf(shoot, api).catch(() => undefined),
    askSlowness(seed, api, shoot.namespace).catch(() => []),
  ]);
  return { ...health, nextMinor, slow };
}

function rowsOf(label: string, text: string): Row[] {
  return text.split("\n").map((line, index) => [index === 0 ? label : "", line]);
}

export function describeFleet(stacks: Readonly<Record<string, StackHealth>>, now: Date): string {
  const rows = Object.entries(stacks).flatMap(([stack, { shoots, error }]) => [
    ...(error ? [[stack, "-", "-", "unknown", "-", "-", "-", error.split("\n")[0] ?? ""]] : []),
    ...Object.values(shoots).map(({ name, version, state, nodes, nextExpiry, backup, ...shoot }) => [
      ...[stack, name, version.running ?? version.wanted, state],
      nodes ? `${nodes.ready}/${nodes.total}` : "-",
      nextExpiry ? relative(nextExpiry.at, now) : "-",
      backup?.last ? relative(backup.last, now) : backup ? "none yet" : state === "unknown" ? "-" : "off",
      noteOn(shoot, now),
    ]),
  ]);
  const head = ["STACK", "SHOOT", "VERSION", "HEALTH", "NODES", "NEXT EXPIRY", "LAST BACKUP", "NOTE"];
  return `${table([head, ...rows])}\n`;
}

/** The first thing that its own status would draw the eye to. */
function noteOn(
  shoot: Pick<ShootHealth, "problems" | "components" | "reconciled" | "nextChange" | "next">,
  now: Date,
): string {
  const failing = shoot.components.find(({ healthy }) => !healthy);
  const notes = [
    failing && `${failing.name}: ${failing.reason}`,
    ...shoot.problems,
    shoot.reconciled?.note,
    ...shoot.next,
  ];
  return notes.find(Boolean)?.split("\n")[0]?.slice(0, 200) ?? describeChange(shoot.nextChange, now, relative);
}

function describeChange(change: ShootHealth["nextChange"], now: Date, word = when): string {
  if (!change) return "";
  return `${change.hibernated ? "sleeps" : "wakes"} ${new Date(change.at) > now ? word(change.at, now) : "with the next run"}`;
}

function unattendedRows({ nextChange, reconciled }: ShootHealth, now: Date): Row[] {
  const rows: Row[] = [
    ["next change", describeChange(nextChange, now)],
    ["reconciled", !reconciled ? "" : reconciled.lastSuccess ? when(reconciled.lastSuccess, now) : "never"],
    ["", reconciled?.note ?? ""],
  ];
  return rows.filter(([, text]) => text);
}

function lastBackup({ backup, state }: ShootHealth, now: Date): string {
  if (!backup) return state === "unknown" ? "unknown" : "backups are off";
  return backup.last ? when(backup.last, now) : "none yet";
}

function componentRows({
  name,
  ready,
  wanted,
  healthy,
  isRollingOut,
  reason,
  cause,
  pod,
  log = [],
}: ComponentHealth): Row[] {
  if (healthy)
    return [[name, wanted === 0 ? "stopped" : `${ready}/${wanted} ready${isRollingOut ? ", rolling out" : ""}`]];
  const details = [...log.map((line) => `| ${line.slice(0, 300)}`), ...(cause ? [`Likely cause: ${cause}`] : [])];
  return [
    [name, `${ready}/${wanted} ready, FAILING: ${pod ? `pod ${pod}: ` : ""}${reason}`],
    ...details.map((detail): Row => ["", detail]),
  ];
}

const MINUTES = { day: 1440, hour: 60, minute: 1 };

function relative(time: string, now: Date): string {
  const minutes = (new Date(time).getTime() - now.getTime()) / 60_000;
  const unit = (["day", "hour"] as const).find((name) => Math.abs(minutes) >= 2 * MINUTES[name]) ?? "minute";
  return new Intl.RelativeTimeFormat("en").format(Math.trunc(minutes / MINUTES[unit]), unit);
}

function when(time: string, now: Date): string {
  return `${time.replace(/\.\d+Z$/, "Z")} (${relative(time, now)})`;
}

async function showFleet(asJSON: boolean): Promise<number> {
  const now = new Date();
  const stacks = await fleetHealth(await stackNames(), readShoots, now);
  if (asJSON) printJSON({ stacks });
  else process.stdout.write(describeFleet(stacks, now));
  const status = exitStatusOf(Object.values(stacks).flatMap(({ shoots }) => Object.values(shoots)));
  return status === EXIT.ok && Object.values(stacks).some(({ error }) => error) ? EXIT.unavailable : status;
}

export const command: Command = {
  arguments: ["[SHOOT]"],
  description:
    "Shows each shoot of a deployed stack: its version, components, nodes, next certificate expiry, last backup and rotations.\n" +
    "Exit status: 0 if all are healthy or hibernated, 1 if one is not, 3 if the state or the seed cannot be reached.",
  example: "seedbed status --stack prod",
  options: {
    all: { description: "One line for each shoot of every stack of the project" },
    ...STACK_OPTIONS,
    ...CONFIG_FILE_OPTION,
    json: {
      description: 'Print {"shoots": {"<name>": {...}}} instead; with --all, that for each stack under "stacks"',
    },
  },
  async run({ args: [name], values, switches }) {
    refuseOneAmongAll(switches, name, values.stack, values["config-file"]);
    if (switches.has("all")) return showFleet(switches.has("json"));
    const deployed = await readShoots(values.stack);
    const waiting = name === undefined ? deployed : [shootNamed(deployed, name)];
    const now = new Date();
    const shoots = await pLimit(SHOOTS_AT_ONCE).map(waiting, async (shoot) =>
      inDepth(shoot, await shootHealth(shoot, now)),
    );
    if (switches.has("json")) printJSON({ shoots: Object.fromEntries(shoots.map((shoot) => [shoot.name, shoot])) });
    else if (shoots.length === 0) process.stdout.write("The stack has no shoots.\n");
    else process.stdout.write(shoots.map((shoot) => describeShoot(shoot, now)).join("\n"));
    return exitStatusOf(shoots);
  },
};

import { LOSS_REPORT } from "../agent/settings";
import { type Command, EXIT, printJSON } from "./command";
import { readShoots, shootNamed } from "./deployed";
import { CONFIG_FILE_OPTION, STACK_OPTIONS } from "./pulumi";
import type { ComponentHealth } from "./health/components";
import { shootHealth, type ShootHealth } from "./health/shoot";

/** Each asks the seed a dozen things at once. */
const SHOOTS_AT_ONCE = 8;

type Row = [label: string, text: string];

export function exitStatusOf(shoots: readonly ShootHealth[]): number {
  if (shoots.some(({ state }) => state === "unhealthy")) return EXIT.failed;
  return shoots.some(({ state }) => state === "unknown") ? EXIT.unavailable : EXIT.ok;
}

export function describeShoot(shoot: ShootHealth, now: Date): string {
  const { version, nodes, nextExpiry } = shoot;
  const { running, wanted } = version;
  const rows: Row[] = [
    ["version", running === wanted ? wanted : `${running ?? "none known"}, with ${wanted} asked for`],
    ["endpoint", shoot.endpoint ?? "none yet"],
    ["namespace", shoot.namespace],
    ["nodes", nodes ? `${nodes.ready} of ${nodes.total} ready` : shoot.state === "hibernated" ? "none" : "unknown"],
    ["next expiry", nextExpiry ? `${when(nextExpiry.at, now)}, certificate ${nextExpiry.certificate}` : "unknown"],
    ["last backup", lastBackup(shoot, now)],
    ...lossRows(shoot),
    ...shoot.rotations.map(({ key, generation, phase }): Row => [
      "rotation",
      `${key} to generation ${generation}, in phase ${phase}`,
    ]),
    ...shoot.next.map((step): Row => ["next", step]),
    ...shoot.components.flatMap(componentRows),
    ...shoot.problems.map((problem): Row => ["problem", problem]),
  ];
  const width = Math.max(...rows.map(([label]) => label.length));
  // Logs and node names come from the cluster, and must not steer the terminal.
  const lines = rows.map(([label, text]) => `  ${label.padEnd(width)}  ${text}`.replace(/\p{Cc}/gu, " "));
  return [`${shoot.name}: ${shoot.state}`, ...lines, ""].join("\n");
}

function lossRows({ dataLoss }: ShootHealth): Row[] {
  const remedy = `run \`pulumi up --refresh\`, and then delete the shoot's ConfigMap kube-system/${LOSS_REPORT} to clear this`;
  return dataLoss
    ? [
        ["data loss", dataLoss],
        ["", remedy],
      ]
    : [];
}

function lastBackup({ backup, state }: ShootHealth, now: Date): string {
  if (!backup) return state === "unknown" ? "unknown" : "backups are off";
  return backup.last ? when(backup.last, now) : "none yet";
}

function componentRows({ name, ready, wanted, healthy, reason, cause, pod, log = [] }: ComponentHealth): Row[] {
  if (healthy) return [[name, wanted === 0 ? "stopped" : `${ready}/${wanted} ready`]];
  const details = [...log.map((line) => `| ${line.slice(0, 300)}`), ...(cause ? [`Likely cause: ${cause}`] : [])];
  return [
    [name, `${ready}/${wanted} ready, FAILING: ${pod ? `pod ${pod}: ` : ""}${reason}`],
    ...details.map((detail): Row => ["", detail]),
  ];
}

const MINUTES = { day: 1440, hour: 60, minute: 1 };

function when(time: string, now: Date): string {
  const minutes = (new Date(time).getTime() - now.getTime()) / 60_000;
  const unit = (["day", "hour"] as const).find((name) => Math.abs(minutes) >= 2 * MINUTES[name]) ?? "minute";
  const relative = new Intl.RelativeTimeFormat("en").format(Math.trunc(minutes / MINUTES[unit]), unit);
  return `${time.replace(/\.\d+Z$/, "Z")} (${relative})`;
}

export const command: Command = {
  arguments: ["[SHOOT]"],
  description:
    "Shows each shoot of a deployed stack: its version, components, nodes, next certificate expiry, last backup and rotations.\n" +
    "Exit status: 0 if all are healthy or hibernated, 1 if one is not, 3 if the state or the seed cannot be reached.",
  example: "seedbed status --stack prod",
  options: {
    ...STACK_OPTIONS,
    ...CONFIG_FILE_OPTION,
    json: { description: 'Print {"shoots": {"<name>": {...}}} instead' },
  },
  async run({ args: [name], values, switches }) {
    const deployed = await readShoots(values.stack);
    const waiting = name === undefined ? deployed : [shootNamed(deployed, name)];
    const now = new Date();
    const shoots: ShootHealth[] = [];
    while (waiting.length > 0)
      shoots.push(...(await Promise.all(waiting.splice(0, SHOOTS_AT_ONCE).map((shoot) => shootHealth(shoot, now)))));
    if (switches.has("json")) printJSON({ shoots: Object.fromEntries(shoots.map((shoot) => [shoot.name, shoot])) });
    else if (shoots.length === 0) process.stdout.write("The stack has no shoots.\n");
    else process.stdout.write(shoots.map((shoot) => describeShoot(shoot, now)).join("\n"));
    return exitStatusOf(shoots);
  },
};

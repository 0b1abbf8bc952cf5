import { type Command, EXIT } from "./command";
import { readDeployed, shootNamed, STACK_OPTIONS } from "./deployed";
import type { ComponentHealth } from "./health/components";
import { shootHealth, type ShootHealth } from "./health/shoot";

/** Each asks the seed a dozen things at once. */
const SHOOTS_AT_ONCE = 8;

export function exitStatusOf(shoots: readonly ShootHealth[]): number {
  if (shoots.some(({ state }) => state === "unhealthy")) return EXIT.failed;
  return shoots.some(({ state }) => state === "unknown") ? EXIT.unavailable : EXIT.ok;
}

export function describeShoot(shoot: ShootHealth, now: Date): string {
  const {
    version: { running, wanted },
    nodes,
    nextExpiry,
    backup,
  } = shoot;
  const rows: (readonly [string, string])[] = [
    ["version", running === wanted ? wanted : `${running ?? "none known"}, with ${wanted} asked for`],
    ["endpoint", shoot.endpoint ?? "none yet"],
    ["namespace", shoot.namespace],
    ["nodes", nodes ? `${nodes.ready} of ${nodes.total} ready` : shoot.state === "hibernated" ? "none" : "unknown"],
    ["next expiry", nextExpiry ? `${when(nextExpiry.at, now)}, certificate ${nextExpiry.certificate}` : "unknown"],
    [
      "last backup",
      backup
        ? backup.last
          ? when(backup.last, now)
          : "none yet"
        : shoot.state === "unknown"
          ? "unknown"
          : "backups are off",
    ],
    ...shoot.rotations.map(
      ({ key, generation, phase }) => ["rotation", `${key} to generation ${generation}, in phase ${phase}`] as const,
    ),
    ...shoot.components.flatMap(componentRows),
    ...shoot.problems.map((problem) => ["problem", problem] as const),
  ];
  const width = Math.max(...rows.map(([label]) => label.length));
  // Logs and node names come from the cluster, and must not steer the terminal.
  const lines = rows.map(([label, text]) => `  ${label.padEnd(width)}  ${text}`.replace(/\p{Cc}/gu, " "));
  return [`${shoot.name}: ${shoot.state}`, ...lines, ""].join("\n");
}

function componentRows({
  name,
  ready,
  wanted,
  healthy,
  reason,
  cause,
  pod,
  log = [],
}: ComponentHealth): (readonly [string, string])[] {
  if (healthy) return [[name, wanted === 0 ? "stopped" : `${ready}/${wanted} ready`]];
  const details = [...log.map((line) => `| ${line.slice(0, 300)}`), ...(cause ? [`Likely cause: ${cause}`] : [])];
  return [
    [name, `${ready}/${wanted} ready, FAILING: ${pod ? `pod ${pod}: ` : ""}${reason}`],
    ...details.map((detail) => ["", detail] as const),
  ];
}

function when(time: string, now: Date): string {
  const minutes = (new Date(time).getTime() - now.getTime()) / 60_000;
  const [unit, size] = (
    [
      ["day", 1440],
      ["hour", 60],
    ] as const
  ).find(([, length]) => Math.abs(minutes) >= 2 * length) ?? ["minute", 1];
  return `${time.replace(/\.\d+Z$/, "Z")} (${new Intl.RelativeTimeFormat("en").format(Math.trunc(minutes / size), unit)})`;
}

export const command: Command = {
  arguments: ["[SHOOT]"],
  description:
    "Shows each shoot of a deployed stack: its version, components, nodes, next certificate expiry, last backup and rotations.\n" +
    "Exit status: 0 if all are healthy or hibernated, 1 if one is not, 3 if the state or the seed cannot be reached.",
  example: "seedbed status --stack prod",
  options: { ...STACK_OPTIONS, json: { description: 'Print {"shoots": {"<name>": {...}}} instead' } },
  async run({ args: [name], values, switches }) {
    const stack = await readDeployed({ values });
    const waiting = name === undefined ? [...stack.shoots] : [shootNamed(stack, name)];
    const now = new Date();
    const shoots: ShootHealth[] = [];
    while (waiting.length > 0)
      shoots.push(...(await Promise.all(waiting.splice(0, SHOOTS_AT_ONCE).map((shoot) => shootHealth(shoot, now)))));
    const json = JSON.stringify(
      { shoots: Object.fromEntries(shoots.map((shoot) => [shoot.name, shoot])) },
      undefined,
      2,
    );
    process.stdout.write(
      switches.has("json")
        ? `${json}\n`
        : shoots.map((shoot) => describeShoot(shoot, now)).join("\n") || "The stack has no shoots.\n",
    );
    return exitStatusOf(shoots);
  },
};

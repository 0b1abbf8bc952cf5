import { preparingScript } from "../components/hosts/user-data";
import { KubeApi } from "../components/runtime/api";
import { mirrorsOf } from "../components/spec/seed";
import { shootSchema } from "../components/spec/shoot";
import { type Command, EXIT, InputError, printJSON, secondsOfTTL } from "./command";
import { adminOf, readShoots, settingsOf, shootNamed } from "./deployed";
import { STACK_OPTIONS } from "./pulumi";
import { issueTicket, type Ticket } from "./join-ticket";
import type { DeployedShoot } from "./state";

export const command: Command = {
  arguments: ["SHOOT"],
  description:
    "Make a token that lets machines of your own join a shoot, and print the kubeadm command and a cloud-init snippet.\n" +
    "The token is kept only in the shoot. Until it expires, whoever has it can add any number of nodes.",
  example: "seedbed join web --stack prod",
  options: {
    ...STACK_OPTIONS,
    ttl: { value: "DURATION", description: "How long the token works, at most 24h. Default: 1h" },
    json: { description: "Print server, token, caCertHash, expires, command and cloudInit as JSON" },
  },
  async run({ args: [name = ""], values, switches }) {
    const seconds = secondsOfTTL(values.ttl ?? "1h", 1, 24 * 3600, "from 1s to 24h; write one such as 30m");
    const shoot = shootNamed(await readShoots(values.stack), name);
    const api = await KubeApi.connect(adminOf(shoot));
    const ticket = await issueTicket(api, new Date(Date.now() + seconds * 1000), preparationOf(shoot)).catch(
      (error: Error) => {
        throw new Error(
          `shoot ${name} gave no token: ${error.message}\nIt must be awake and reachable from here; see \`seedbed status\`.`,
        );
      },
    );
    if (!ticket)
      throw new InputError(
        `shoots.${name}.workerless: this shoot takes no nodes yet; set it to false and run \`pulumi up\` until it succeeds`,
      );
    if (switches.has("json")) printJSON(ticket);
    else process.stdout.write(instructions(ticket, shoot.intent.version));
    return EXIT.ok;
  },
};

/** A state from before settings were recorded gives the defaults. */
function preparationOf(shoot: DeployedShoot): string {
  const [{ spec, seed } = {}, { version, pods, services }] = [settingsOf(shoot), shoot.intent];
  return preparingScript(
    spec ? { ...spec, version } : shootSchema.parse({ version, networks: { pods, services } }),
    seed ? mirrorsOf(seed) : {},
  );
}

function instructions({ command: join, cloudInit, expires }: Ticket, version: string): string {
  return `On a machine with a container runtime, and the kubelet and kubeadm of Kubernetes ${version}, run this as root before ${expires}:

  ${join}

Or start a bare Debian, Ubuntu or Red Hat-like machine with this user data, which installs those first:

${cloudInit}`;
}

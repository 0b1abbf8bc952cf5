import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { isatty } from "node:tty";

/** A user's `exec` in a kubeconfig. */
export interface Exec {
  readonly apiVersion: string;
  readonly command: string;
  readonly args?: readonly string[] | null;
  readonly env?: readonly { readonly name: string; readonly value: string }[] | null;
  readonly installHint?: string;
  readonly interactiveMode?: "Never" | "IfAvailable" | "Always";
  readonly provideClusterInfo?: boolean;
}

export interface Credential {
  readonly token?: string;
  readonly clientCertificateData?: string;
  readonly clientKeyData?: string;
  readonly expirationTimestamp?: string;
}

/**
 * The client library's own runner gives a plugin neither KUBERNETES_EXEC_INFO nor the terminal, starts one for each
 * request that is waiting, and quotes its output when that is not JSON.
 */
export class CredentialPlugin {
  private last: Credential | undefined;
  private running: Promise<Credential> | undefined;

  /** `cluster` is what the plugin is told if it asks. */
  constructor(
    private readonly exec: Exec,
    private readonly cluster?: object,
  ) {}

  /** One with no expiry lasts until it is forgotten. */
  async credential(): Promise<Credential> {
    if (this.last && !(Date.parse(this.last.expirationTimestamp ?? "") <= Date.now())) return this.last;
    return (this.running ??= this.run()
      .then((credential) => (this.last = credential))
      .finally(() => (this.running = undefined)));
  }

  /** Spares a newer one, so that many refusals of one credential cause one login. */
  forget(credential: Credential): void {
    if (this.last === credential) this.last = undefined;
  }

  private async run(): Promise<Credential> {
    const { apiVersion, command, args, env, installHint, interactiveMode } = this.exec;
    const failure = (what: string) => new Error(`the kubeconfig's credential plugin ${command} ${what}`);
    const interactive = interactiveMode !== "Never" && isatty(0);
    if (interactiveMode === "Always" && !interactive) {
      throw failure(
        "must prompt, and has no terminal here; log in with kubectl first, and set its interactiveMode to IfAvailable",
      );
    }
    const info = { apiVersion, kind: "ExecCredential", spec: { interactive, cluster: this.cluster } };
    const variables = Object.fromEntries((env ?? []).map(({ name, value }) => [name, value]));
    const child = spawn(command, args ?? [], {
      env: { ...process.env, ...variables, KUBERNETES_EXEC_INFO: JSON.stringify(info) },
      // Even with no terminal, the user must see a link or a device code while the plugin waits.
      stdio: [interactive ? "inherit" : "ignore", "pipe", "inherit"],
    });
    const [output] = await Promise.all([text(child.stdout), once(child, "exit")]).catch(
      ({ code }: NodeJS.ErrnoException) => {
        throw failure(`cannot be started (${code}); ${installHint?.trim() ?? "install it, or correct its path"}`);
      },
    );
    if (child.exitCode !== 0) throw failure(`failed with ${child.signalCode ?? `exit code ${child.exitCode}`}`);
    const credential = statusIn(output);
    if (!credential?.token && !credential?.clientKeyData) throw failure("gave no token or certificate");
    return credential;
  }
}

function statusIn(output: string): Credential | undefined {
  try {
    return (JSON.parse(output) as { status?: Credential }).status;
  } catch {
    return undefined;
  }
}
